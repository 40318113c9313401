//! What happens to a span between its entry and its exit: new values, a new target, marks and work.

use super::notes::{Note, TooManyMarks, Update};
use super::open_list::{Entry, EntryCell, OpenList};
use super::thread::ThreadSpans;
use super::{Binding, SpanState, Target};
use crate::model::PackedFields;

/// The oldest entry of a span in another thread's list.
fn find_in(list: &OpenList, span: &SpanState) -> Option<Entry> {
    let mut found = None;
    list.read(|entry| {
        found = found.or((entry.span_id == span.id()).then_some(entry));
    });
    found
}

impl ThreadSpans {
    /// Of a span that this thread has entered twice, the first entry has the zone.
    fn first_entry_of(self, span: &SpanState) -> Option<Entry> {
        self.entries().find(|entry| entry.span_id == span.id())
    }

    /// Drops the notes for an entry in which nothing was recorded.
    pub(crate) fn withdraw_notes(self, entry: Entry) {
        if let Target::Buffer(buffer) = entry.target() {
            buffer.withdraw(entry.id);
        }
    }

    /// Gives a span new values, which reach its open zones too.
    pub(crate) fn amend(self, span: &SpanState, changes: PackedFields<'_>) {
        span.amend(changes);
        let post = |buffer: Binding, entry: Entry| {
            let update = span.with_fields(|packed| Update::Fields(packed.0.into()));
            // Only a mark can be refused.
            let _ = buffer.post(Note {
                entry: Some(entry.id),
                update,
            });
        };
        let own = self.first_entry_of(span);
        match (span.target(), own) {
            (Target::Buffer(buffer), _) => {
                let others = self
                    .other_lists_of(span)
                    .filter_map(|list| find_in(list, span));
                own.into_iter()
                    .chain(others)
                    .for_each(|entry| post(buffer, entry));
            }
            (Target::Thread { .. }, Some(entry)) => {
                self.holders(entry)
                    .into_iter()
                    .for_each(|buffer| post(buffer, entry));
            }
            _ => {}
        }
    }

    /// Gives a span a new target, which also applies to its open entries on every thread.
    pub(crate) fn retarget(self, span: &SpanState, target: Target) {
        let before = span.target();
        span.set_target(target);
        if self.first_entry_of(span).is_some() {
            self.list().note_other_change();
            if let Target::Buffer(buffer) = before {
                self.unsubscribe(buffer);
            }
            self.subscribe(span);
        }
        for list in self
            .other_lists_of(span)
            .filter(|list| find_in(list, span).is_some())
        {
            list.note_other_change();
            if let Target::Buffer(buffer) = target {
                buffer.subscribe(list);
            }
        }
    }

    /// Sends an update to the innermost zone of a command buffer, or else of this thread.
    pub(crate) fn update(
        self,
        profiler: u32,
        buffer: Option<Binding>,
        update: Update,
    ) -> Result<(), TooManyMarks> {
        let applies = |target| match target {
            Target::Cpu => false,
            Target::Thread { .. } => true,
            Target::Buffer(own) => buffer.is_none_or(|buffer| buffer == own),
        };
        let own = self
            .owner
            .newest_first()
            .filter(|cell| cell.profiler() == profiler);
        let innermost = (own.filter_map(EntryCell::entry))
            .find(|entry| applies(entry.target()))
            .and_then(|entry| self.first_entry_of(entry.span));
        let entry = innermost.map(|entry| entry.id);
        match (innermost.map(Entry::target), buffer) {
            (Some(Target::Buffer(buffer)), _) | (_, Some(buffer)) => {
                let entry = entry.or_else(|| buffer.newest_entry());
                buffer.post(Note { entry, update })
            }
            (Some(_), None) => self.keep(Note { entry, update }),
            // With no span, nothing says which command buffer it is for.
            (None, None) => Ok(()),
        }
    }
}
