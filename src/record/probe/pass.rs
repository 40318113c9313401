//! What a study measures in one frame, and the order of its frames.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Key;
use crate::record::Command;
use crate::vulkan::Query;

/// What is written around one zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// The timestamps of ordinary profiling.
    Time,
    /// Timestamps, with the pipe drained before and after.
    Isolate,
    /// A timestamp as its first command is reached, and one when it has finished.
    Span,
    /// One timestamp, when all before it has finished.
    Before,
}

/// Which commands a [`Meter`]'s queries enclose, and where they may begin and end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// Pipeline statistics, which would count clears and blits on some drivers only.
    DrawsAndDispatches,
    /// All commands, timed, with the pipe drained between queries outside render passes.
    Commands,
    /// As `Commands`, but a query begins and ends only outside render passes.
    RenderPasses,
}

/// Hands out queries. They cannot nest, so a recording is cut into segments with one query each.
///
/// Every recording that uses a meter holds it until it is reset or freed and its runs are over.
pub(crate) trait Meter: Send + Sync {
    fn scope(&self) -> Scope;

    /// A reset query for a segment that starts with `command`, or why there is none.
    ///
    /// This runs inside the application's `vkCmd*` call, on any thread.
    fn take(&self, family: u32, command: Command, slots: u32) -> Result<Query, String>;

    /// The values of one slot's words.
    fn decode(&self, family: u32, words: &[u64]) -> Vec<f64>;
}

/// One frame's measurements. Each primary also gets a timestamp at both ends.
#[derive(Default)]
pub(crate) struct Pass {
    pub actions: FxHashMap<Key, Action>,
    pub time_all_zones: bool,
    pub isolate_render_passes: bool,
    /// Whether each draw and dispatch is a zone of its own.
    pub commands: bool,
    pub meter: Option<Arc<dyn Meter>>,
    /// How often each root zone has been recorded in this pass, in any command buffer.
    pub roots: Mutex<FxHashMap<Key, u32>>,
}

impl Pass {
    pub(super) fn splits_render_passes(&self) -> bool {
        self.actions
            .values()
            .any(|&action| action == Action::Isolate)
    }
}

/// The passes that wait for a frame.
#[derive(Default)]
pub(crate) struct Schedule(Mutex<State>);

#[derive(Default)]
struct State {
    waiting: VecDeque<Arc<Pass>>,
    /// No pass starts in the middle of a frame.
    first_frame: u64,
    /// The last pass that got a frame, and that frame.
    current: Option<(u64, Arc<Pass>)>,
}

impl Schedule {
    pub(crate) fn add(&self, passes: impl IntoIterator<Item = Arc<Pass>>, first_frame: u64) {
        let mut state = self.0.lock();
        state.waiting.extend(passes);
        state.first_frame = first_frame;
    }

    /// Drops the passes that have not begun, and lets go of the last one that has.
    pub(crate) fn clear(&self) {
        let _passes = std::mem::take(&mut *self.0.lock());
    }

    /// The pass for a recording that is begun in `frame`.
    pub(crate) fn pass_for(&self, frame: u64) -> Option<Arc<Pass>> {
        let mut state = self.0.lock();
        if frame >= state.first_frame
            && state
                .current
                .as_ref()
                .is_none_or(|(current, _)| *current < frame)
        {
            state.current = Some((frame, state.waiting.pop_front()?));
        }
        state.current.as_ref().map(|(_, pass)| pass.clone())
    }

    /// Whether passes are waiting, and the frame that the last one got.
    pub(crate) fn position(&self) -> (bool, Option<u64>) {
        let state = self.0.lock();
        (
            !state.waiting.is_empty(),
            state.current.as_ref().map(|(frame, _)| *frame),
        )
    }
}
