//! Puts marks, added work and changed fields into the log, each for its entry's zone.

use super::notes::{Note, Update};
use super::{Recorder, thread};
use crate::engine::log::Event;
use crate::model::Bytes;

impl Recorder {
    /// Logs the notes whose entry has a zone, and keeps the others.
    #[cold]
    pub(super) fn deliver_notes(&mut self) {
        let (log, stack, notes) = (&mut self.log, &mut self.stack, &mut self.received.notes);
        let has_started = |entry| stack.started().iter().any(|open| open.entry == entry);
        let has_more = thread::current()
            .is_some_and(|thread| thread.take_notes(|entry| has_started(entry.id), notes));
        notes.retain(|Note { entry, update }| {
            let index = stack
                .open
                .iter()
                .rposition(|open| Some(open.entry) == *entry);
            let started = index.filter(|&index| index < stack.first_waiting);
            let running =
                started.and_then(|index| stack.open[..=index].iter().rfind(|open| !open.is_merged));
            let running = running.map(|open| open.zone);
            match (update, running.or_else(|| stack.last_zone(*entry))) {
                (_, None) => return true,
                (Update::Work(work), Some(zone)) => log.add_work(zone, *work),
                // A mark needs a time, which a zone that has ended cannot give.
                (Update::Mark(_), _) if running.is_none() => return true,
                (Update::Mark(name), Some(zone)) => {
                    let name = Bytes::store(&mut log.bytes, name);
                    log.events.push(Event::Mark { zone, name });
                    self.waiting_marks += 1;
                }
                (Update::Fields(packed), Some(zone)) => {
                    let packed = Bytes::store(&mut log.bytes, packed);
                    log.events.push(Event::Fields { zone, packed });
                    if let Some(index) = index {
                        stack.open[index].packed_fields = packed;
                    }
                }
            }
            false
        });
        self.has_notes = has_more || !notes.is_empty();
    }

    /// Gives the notes that have no entry to the innermost zone, and delivers what it can.
    #[cold]
    pub(super) fn address_notes(&mut self) {
        let innermost = self.stack.open.last().map(|open| open.entry);
        for note in &mut self.received.notes {
            note.entry = note.entry.or(innermost);
        }
        self.deliver_notes();
    }

    /// Drops the notes that have found no zone. Marks of a span that has had one count as lost.
    #[cold]
    pub(super) fn drop_notes(&mut self) {
        let is_lost = |note: &Note| {
            matches!(note.update, Update::Mark(_)) && self.stack.last_zone(note.entry).is_some()
        };
        let lost = self.received.notes.drain(..).filter(is_lost).count();
        self.lose_marks(lost as u64);
        self.has_notes = false;
    }

    pub(super) fn lose_marks(&self, marks: u64) {
        if marks > 0 && self.is_timed() {
            self.raw.health.record_lost_marks(marks);
        }
    }
}
