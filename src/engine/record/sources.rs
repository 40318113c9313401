//! Gathers what a recording must follow: the open entries of its spans, and the notes for them.

use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::CommandBufferState;
use super::notes::Note;
use super::open_list::{Entry, OpenList};
use super::span::TargetFilter;
use super::thread::ThreadSpans;

/// A list's version before it has been read.
const UNREAD: u64 = u64::MAX;

#[derive(Default)]
pub(super) struct Sources {
    /// Outermost first. Another thread's span counts as older than this thread's, as it usually
    /// waits for this thread's work.
    pub entries: Vec<Entry>,
    /// How many of `entries` are other threads'.
    foreign: usize,
    /// The lists of the other threads that are subscribed, each with the version last read.
    lists: SmallVec<[(&'static OpenList, u64); 4]>,
    pub notes: Vec<Note>,
}

impl Sources {
    /// Whether another thread's entries can change with no news.
    #[inline]
    pub(super) fn needs_polling(&self) -> bool {
        !self.lists.is_empty()
    }

    /// Takes a command buffer's news. `own` is the list of the thread that records it.
    #[inline(never)]
    pub(super) fn read_inbox(&mut self, buffer: &CommandBufferState, own: Option<&OpenList>) {
        let mut inbox = buffer.inbox.lock();
        buffer.has_news.store(false, Relaxed);
        self.notes.append(&mut inbox.notes.0);
        let others = inbox
            .lists
            .iter()
            .filter(|&&list| own.is_none_or(|own| !std::ptr::eq(list, own)));
        self.lists.clear();
        self.lists.extend(others.map(|&list| (list, UNREAD)));
        self.foreign = 0;
    }

    #[inline(always)]
    pub(super) fn gather(&mut self, thread: Option<ThreadSpans<'_>>, filter: TargetFilter) {
        if self.needs_polling() {
            self.poll(filter.allocation);
        }
        self.entries.truncate(self.foreign);
        let Some(thread) = thread else { return };
        for cell in thread.open() {
            if let Some(entry) = cell.entry().filter(|entry| entry.passes(filter)) {
                cell.seen.store(true, Relaxed);
                self.entries.push(entry);
            }
        }
        thread.take_notes(&self.entries, &mut self.notes);
    }

    #[inline(never)]
    fn poll(&mut self, allocation: u64) {
        if self
            .lists
            .iter()
            .all(|(list, read)| list.version() == *read)
        {
            return;
        }
        self.entries.clear();
        for (list, read) in &mut self.lists {
            *read = list.version();
            list.read(|entry| {
                let is_wanted = entry.names(allocation);
                self.entries.extend(is_wanted.then_some(entry));
                is_wanted
            });
        }
        self.foreign = self.entries.len();
    }
}
