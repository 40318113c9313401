//! Marks, added work and changed fields, which wait for their command buffer's next command.

use smallvec::SmallVec;

use crate::model::Work;

/// What a note does to a zone.
#[derive(Debug)]
pub(crate) enum Update {
    /// The span's values have changed to these, packed.
    Fields(SmallVec<[u8; 96]>),
    Mark(SmallVec<[u8; 96]>),
    Work(Work),
}

#[derive(Debug)]
pub(super) struct Note {
    /// The id of an entry, as a span may have a zone for each of several. `None` means the
    /// innermost zone.
    pub entry: Option<u64>,
    pub update: Update,
}

/// A mark that found no room.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TooManyMarks;

/// Notes in the order in which they were made.
#[derive(Debug, Default)]
pub(super) struct Notes(pub Vec<Note>);

impl Notes {
    /// Bounds the marks that no command ever comes for. Other notes merge.
    const MAX: usize = 1024;

    pub(super) fn push(&mut self, note: Note) -> Result<(), TooManyMarks> {
        let is_like = |old: &&mut Note| {
            old.entry == note.entry
                && std::mem::discriminant(&old.update) == std::mem::discriminant(&note.update)
        };
        if let Update::Mark(_) = note.update {
            if self.0.len() >= Self::MAX {
                return Err(TooManyMarks);
            }
        } else if let Some(old) = self.0.iter_mut().rfind(is_like) {
            match (&mut old.update, note.update) {
                (Update::Work(sum), Update::Work(work)) => *sum += work,
                (old, new) => *old = new,
            }
            return Ok(());
        }
        self.0.push(note);
        Ok(())
    }

    /// Takes out the notes for one entry.
    pub(super) fn take_for(&mut self, entry: u64) -> impl Iterator<Item = Note> {
        self.0.extract_if(.., move |note| note.entry == Some(entry))
    }
}
