//! A counter of the live bytes of each memory heap.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::events::{EventBuffer, Track};

/// While this many changes wait for the writer, a new one replaces the last of its heap.
const MAX_CHANGES: usize = 1 << 16;

struct Change {
    heap: Arc<str>,
    at: Instant,
    bytes: u64,
}

/// Carries changes from the application's threads to the file.
#[derive(Default)]
pub(super) struct HeapChanges(Mutex<Vec<Change>>);

impl HeapChanges {
    pub(super) fn push(&self, heap: &Arc<str>, bytes: u64) {
        let (heap, at) = (heap.clone(), Instant::now());
        let mut changes = self.0.lock();
        if changes.len() >= MAX_CHANGES
            && let Some(last) = changes.iter().rposition(|change| change.heap == heap)
        {
            changes.remove(last);
        }
        changes.push(Change { heap, at, bytes });
    }

    /// A counter belongs to the process of `track`.
    pub(super) fn write(&self, track: Track, events: &mut EventBuffer) {
        let changes = Vec::from_iter(self.0.lock().drain(..));
        for change in changes {
            events
                .start('C', track, change.at)
                .put("name", &*change.heap)
                .args()
                .put("bytes", change.bytes);
        }
    }
}
