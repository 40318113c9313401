//! What a study measures in one frame, and the order of its frames.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::query_pool::Query;
use crate::engine::extension::Command;

/// Names a zone while it is recorded, when its place in the frame is not known yet.
///
/// It is a hash of the names and occurrences from the recording's root down. Zones of several
/// primaries may share one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key(pub(super) u64);

/// What is written around one zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    /// The timestamps of ordinary profiling.
    Time,
    /// Timestamps, with the pipe drained before and after.
    Isolate,
    /// A timestamp as its first command is reached, and one when it has finished.
    InFlight,
    /// One timestamp, when all before it has finished.
    Before,
}

/// Which commands a [`QuerySource`]'s queries enclose, and where they may begin and end.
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
/// Every recording that uses a query source holds it until the recording is reset or freed and its
/// runs are over.
pub(crate) trait QuerySource: Send + Sync {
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
pub(crate) struct FramePlan {
    pub actions: FxHashMap<Key, Action>,
    pub time_all_zones: bool,
    pub isolate_render_passes: bool,
    /// Whether a zone is isolated inside a render pass. All passes then store their attachments.
    pub splits_render_passes: bool,
    /// Whether each draw and dispatch is a zone of its own.
    pub commands: bool,
    pub query_source: Option<Arc<dyn QuerySource>>,
    /// How often each root zone has been recorded in this plan, in any secondary.
    pub roots: Mutex<FxHashMap<Key, u32>>,
}

/// The plans that wait for a frame.
pub(crate) struct Schedule {
    state: Mutex<State>,
    /// For the frames between plans. It measures nothing, but a frame that runs one of its
    /// recordings beside a plan's is still seen whole, even while profiling is paused.
    idle: Arc<FramePlan>,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Arc<FramePlan>>,
    /// Earlier frames may still run what was recorded before the study, or for its last stage.
    first_frame: Option<u64>,
    /// The last frame that began a recording, and its plan. No plan starts in mid-frame.
    current: Option<(u64, Arc<FramePlan>)>,
    /// The last frame that got one of the waiting plans.
    last_begun: Option<u64>,
}

impl Schedule {
    pub(crate) fn new(commands: bool) -> Self {
        Self {
            state: Mutex::default(),
            idle: Arc::new(FramePlan {
                commands,
                ..FramePlan::default()
            }),
        }
    }

    pub(crate) fn add(&self, plans: impl IntoIterator<Item = Arc<FramePlan>>) {
        self.state.lock().waiting.extend(plans);
    }

    /// Drops the plans that have not begun, and lets go of the last one that has.
    pub(crate) fn clear(&self) {
        let mut state = self.state.lock();
        let next = state.last_begun.take().map(|frame| frame + 2);
        state.first_frame = next.or(state.first_frame);
        let current = state.current.as_mut();
        let last = current.map(|(_, plan)| std::mem::replace(plan, self.idle.clone()));
        let waiting = std::mem::take(&mut state.waiting);
        // Dropping a query source destroys its pools. That happens outside the lock, so that no
        // recording waits for it.
        drop(state);
        drop((last, waiting));
    }

    /// The plan for a recording that is begun in `frame`.
    pub(crate) fn plan_for(&self, frame: u64) -> Option<Arc<FramePlan>> {
        let mut state = self.state.lock();
        let first_frame = *state.first_frame.get_or_insert(frame + 2);
        if state.current.as_ref().is_none_or(|(last, _)| *last < frame) {
            let plan = (frame >= first_frame)
                .then(|| state.waiting.pop_front())
                .flatten();
            state.last_begun = plan.as_ref().map(|_| frame).or(state.last_begun);
            state.current = Some((frame, plan.unwrap_or_else(|| self.idle.clone())));
        }
        state.current.as_ref().map(|(_, plan)| plan.clone())
    }

    /// Whether plans are waiting, and the frame that the last one got.
    pub(crate) fn position(&self) -> (bool, Option<u64>) {
        let state = self.state.lock();
        (!state.waiting.is_empty(), state.last_begun)
    }
}
