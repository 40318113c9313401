//! Where any thread notes the spans that name a command buffer.

use std::sync::atomic::Ordering::Relaxed;

use super::Slot;
use super::entry::{Entries, Note, NoteKind, Notes, Span};
use crate::model::SpanId;

#[derive(Debug, Default)]
pub(super) struct Mailbox {
    pub entries: Entries,
    pub notes: Notes,
}

/// One allocation of a command buffer. It goes dead when that is freed, even if the handle returns.
#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub slot: &'static Slot,
    /// Unique in the process.
    pub allocation: u64,
}

impl PartialEq for Binding {
    fn eq(&self, other: &Self) -> bool {
        self.allocation == other.allocation
    }
}

impl Binding {
    #[inline(always)]
    fn change<R>(self, change: impl FnOnce(&mut Mailbox) -> R) -> Option<R> {
        let mut mailbox = self.slot.mailbox.lock();
        (self.slot.allocation.load(Relaxed) == self.allocation).then(|| {
            // Whoever must see this change is ordered after it by the application's own means.
            self.slot.has_mail.store(true, Relaxed);
            change(&mut mailbox)
        })
    }

    /// While an untimed recording is under way, a value that `timed_since` can be asked about.
    #[inline]
    pub(crate) fn untimed(self) -> Option<u32> {
        self.slot
            .untimed
            .load(Relaxed)
            .then(|| self.slot.timed_recordings.load(Relaxed))
    }

    #[inline]
    pub(crate) fn timed_since(self, untimed: u32) -> bool {
        self.slot.timed_recordings.load(Relaxed) != untimed
            && self.slot.allocation.load(Relaxed) == self.allocation
    }

    #[inline(always)]
    pub(crate) fn enter(self, span: Span<'_>) {
        self.change(|mailbox| mailbox.entries.enter(0, span));
    }

    /// If this closes the span's entry, returns whether a recording saw it.
    #[inline(always)]
    pub(crate) fn exit(self, span: SpanId) -> Option<bool> {
        self.change(|mailbox| {
            let used = mailbox.entries.exit(span)?;
            if !used {
                mailbox.notes.forget(span);
            }
            Some(used)
        })?
    }

    pub(crate) fn amend(self, span: SpanId, extras: &[u8]) {
        self.change(|mailbox| {
            if mailbox.entries.amend(span, extras) {
                mailbox.notes.push(Note {
                    span: Some(span),
                    kind: NoteKind::Extras(extras.into()),
                });
            }
        });
    }

    /// Leaves a note. One with no span goes to the newest open span, if there is one.
    pub(crate) fn note(self, mut note: Note) {
        self.change(|mailbox| {
            note.span = note
                .span
                .or(mailbox.entries.open().last().map(|entry| entry.span));
            mailbox.notes.push(note);
        });
    }
}
