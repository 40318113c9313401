//! What a recording does when more has happened than entries and exits on its own thread: it has
//! changed threads, another thread's spans name it, a span has a new target, or notes wait.

use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::notes::Note;
use super::open_list::{Entry, OpenList, are_of_one_list};
use super::stack::Open;
use super::thread::ThreadSpans;
use super::{Recorder, ids};
use crate::engine::log::ZoneKind;

/// No list has this version.
const UNREAD: u64 = 0;

/// What reaches a recording from elsewhere.
#[derive(Default)]
pub(super) struct Received {
    /// The lists of the other threads that are subscribed, each with the version last read.
    lists: SmallVec<[(&'static OpenList, u64); 4]>,
    /// Their entries that name the command buffer, as last read.
    entries: Vec<Entry>,
    /// Those whose zones have not started.
    pub notes: Vec<Note>,
}

impl Recorder {
    /// Closes the zones that no longer belong here, and opens those of other threads. The caller
    /// then looks at all of its own thread's entries.
    #[inline(never)]
    pub(super) fn review(&mut self, thread: Option<ThreadSpans>) {
        self.is_plain = false;
        let own_list = thread.map(ThreadSpans::list);
        let is_new_thread =
            std::mem::replace(&mut self.thread, ids::thread_number()) != self.thread;
        if is_new_thread && self.keeps_zones {
            self.log.set_thread(std::thread::current());
        }
        if let Some(thread) = thread.filter(|_| is_new_thread) {
            thread.drop_forgotten(&self.allocation_info.device.profiler);
        }
        if is_new_thread || self.buffer.has_unread_inbox() {
            self.read_inbox(own_list);
        }
        // Other threads' entries change without a note in the inbox, so each command must look.
        self.other_changes = match own_list {
            Some(list) if self.received.lists.is_empty() => list.other_changes(),
            _ => Self::ALWAYS_REVIEW,
        };
        self.sequence = 0;
        self.read_other_lists();
        let (filter, own_id) = (self.filter, own_list.map_or(0, OpenList::sequence));
        let applies = |entry: Entry| {
            entry.is_open()
                && (entry.names(filter.allocation)
                    || are_of_one_list(entry.id, own_id)
                        && entry.passes(filter)
                        && entry.is_alive())
        };
        if !self.keeps_zones {
            if let Some(thread) = thread {
                thread.take_notes(applies, &mut self.received.notes);
            }
            return self.received.notes.clear();
        }
        let is_over = |open: &Open| match open.source {
            Some((cell, _)) => !cell
                .entry()
                .is_some_and(|entry| entry.id == open.entry && applies(entry)),
            None => open.kind == ZoneKind::Command,
        };
        self.stack.reentries.retain(|&reentry| applies(reentry));
        self.pass_to_reentries(is_over);
        self.deliver_notes();
        // An older entry of this thread may apply only now. The newer ones start anew inside it.
        let has_no_zone = |entry: &Entry| {
            self.stack
                .open
                .iter()
                .all(|open| open.span != entry.span_id)
        };
        let mut own = thread.into_iter().flat_map(ThreadSpans::entries);
        let oldest_new = own.find(|entry| applies(*entry) && has_no_zone(entry));
        let is_newer = |open: &Open| {
            let new = oldest_new.filter(|_| open.source.is_some());
            new.is_some_and(|new| are_of_one_list(new.id, open.entry) && new.id < open.entry)
        };
        let must_close = |open: &Open| is_over(open) || is_newer(open);
        if let Some(first) = self.stack.open.iter().position(must_close) {
            self.stack.close_from(first, &must_close);
        }
        // Another thread's span counts as older than this thread's, as it usually waits for our work.
        for &entry in self
            .received
            .entries
            .iter()
            .filter(|&&entry| applies(entry))
        {
            let open = self.stack.zone_for(entry, &mut self.log);
            open.into_iter().for_each(|open| self.stack.push(open));
        }
    }

    fn read_inbox(&mut self, own: Option<&OpenList>) {
        let (received, mut inbox) = (&mut self.received, self.buffer.inbox.lock());
        self.buffer.has_unread_inbox.store(false, Relaxed);
        received.notes.append(&mut inbox.notes.0);
        let is_other = |list: &&OpenList| own.is_none_or(|own| !std::ptr::eq(*list, own));
        received.entries.clear();
        received.lists.clear();
        let others = inbox.lists.iter().copied().filter(is_other);
        received.lists.extend(others.map(|list| (list, UNREAD)));
    }

    fn read_other_lists(&mut self) {
        let Received { lists, entries, .. } = &mut self.received;
        if lists.iter().all(|(list, read)| list.version() == *read) {
            return;
        }
        entries.clear();
        for (list, read) in lists {
            *read = list.version();
            list.read(|entry| {
                if entry.names(self.filter.allocation) {
                    entry.cell.mark_seen_elsewhere(entry.id);
                    entries.push(entry);
                }
            });
        }
    }

    /// Keeps the zone of a span that was entered twice open until both entries are left, and gives
    /// it the notes for both.
    fn pass_to_reentries(&mut self, is_over: impl Fn(&Open) -> bool) {
        let (open, notes) = (&mut self.stack.open, &mut self.received.notes);
        self.stack.reentries.retain(|reentry| {
            let Some(open) = open.iter_mut().find(|open| open.span == reentry.span_id) else {
                return false;
            };
            let both = [Some(open.entry), Some(reentry.id)];
            let takes_over = is_over(open);
            if takes_over {
                open.entry = reentry.id;
                open.source = open.source.map(|(_, callsite)| (reentry.cell, callsite));
            }
            for note in notes.iter_mut().filter(|note| both.contains(&note.entry)) {
                note.entry = Some(open.entry);
            }
            !takes_over
        });
    }
}
