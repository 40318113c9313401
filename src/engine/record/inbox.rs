//! How any thread reaches the recording of a command buffer that its spans name.

use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::CommandBufferState;
use super::notes::{Note, Notes, TooManyMarks};
use super::open_list::OpenList;

pub(super) type Lists = SmallVec<[&'static OpenList; 4]>;

/// What waits for a command buffer's next command.
#[derive(Default)]
pub(super) struct Inbox {
    /// The lists of the threads that may have entered a span which names it, oldest first.
    pub lists: Lists,
    pub notes: Notes,
}

/// One allocation of a command buffer. It goes dead when that is freed, even if the handle returns.
#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub(super) state: &'static CommandBufferState,
    /// Unique in the process.
    pub(super) allocation: u64,
}

impl PartialEq for Binding {
    fn eq(&self, other: &Self) -> bool {
        self.allocation == other.allocation
    }
}

impl Binding {
    fn change<R>(self, change: impl FnOnce(&mut Inbox) -> R) -> Option<R> {
        let mut inbox = self.state.inbox.lock();
        (self.state.allocation.load(Relaxed) == self.allocation).then(|| {
            // Whoever must see this change is ordered after it by the application's own means.
            self.state.has_unread_inbox.store(true, Relaxed);
            change(&mut inbox)
        })
    }

    /// Makes the command buffer's recordings read a thread's list, whichever thread records them.
    pub(super) fn subscribe(self, list: &'static OpenList) {
        self.change(|inbox| {
            if !inbox.lists.iter().any(|&known| std::ptr::eq(known, list)) {
                inbox.lists.push(list);
            }
        });
    }

    /// Undoes `subscribe`, unless the list is still needed. That is asked under the lock, as
    /// another thread may give one of the list's spans this target, and then subscribe.
    pub(super) fn unsubscribe(self, list: &OpenList, is_needed: impl FnOnce() -> bool) {
        self.change(|inbox| {
            if !is_needed() {
                inbox.lists.retain(|known| !std::ptr::eq(*known, list));
            }
        });
    }

    pub(super) fn post(self, note: Note) -> Result<(), TooManyMarks> {
        self.change(|inbox| inbox.notes.push(note))
            .unwrap_or(Ok(()))
    }

    /// Adds notes that were counted against a limit already.
    pub(super) fn forward(self, notes: impl Iterator<Item = Note>) {
        self.change(|inbox| inbox.notes.0.extend(notes));
    }

    /// Drops the notes for an entry that made no zone.
    pub(super) fn withdraw(self, entry: u64) {
        self.change(|inbox| inbox.notes.take_for(entry).for_each(drop));
    }

    /// The newest entry, on any thread, of a span that names the command buffer.
    pub(super) fn newest_entry(self) -> Option<u64> {
        let mut newest = None;
        for list in self.change(|inbox| inbox.lists.clone())? {
            list.read(|entry| {
                newest = entry.names(self.allocation).then_some(entry.id).or(newest);
            });
        }
        newest
    }
}
