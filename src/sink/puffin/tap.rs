//! Collects the application's own puffin scopes from puffin's global profiler.
//!
//! That gives them up only in `new_frame`, a *cut* here. We cut unless the application does, since
//! extra cuts would split the frames in its own puffin viewers.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::Instant;

use parking_lot::Mutex;
use puffin::{
    FrameData, FrameSinkId, GlobalProfiler, ScopeDetails, ScopeId, ThreadProfiler,
    UnpackedFrameData,
};

use crate::engine::frames::is_own_thread;

/// Beyond this, the oldest cuts that the sink has not taken are dropped.
const MAX_BYTES: usize = 64 << 20;

// Like puffin's profiler these belong to the process, and they change only under its lock.
static OUR_CUTS: AtomicU64 = AtomicU64::new(0);
static CUT_IS_OURS: AtomicBool = AtomicBool::new(false);

static IDENTITY_SCOPE: OnceLock<ScopeId> = OnceLock::new();

/// Reports an empty scope whose text identifies the calling thread.
///
/// puffin knows a lane only by a name and a start time. This scope tells the sink which lane holds
/// the thread's own puffin scopes, so that the thread's spans can join them.
pub(super) fn identify_thread() {
    // Reporting locks the global profiler, which we hold while a cut runs the application's sinks.
    if is_own_thread() {
        return;
    }
    let identity = identity(&std::thread::current());
    // puffin panics if the thread is being torn down. The thread then gets a lane of its own.
    let _ = std::panic::catch_unwind(|| {
        ThreadProfiler::call(|thread| {
            let register = || thread.register_named_scope("new thread", module_path!(), "", 0);
            let id = *IDENTITY_SCOPE.get_or_init(register);
            let scope = thread.begin_scope(id, &identity);
            thread.end_scope(scope);
        });
    });
}

/// The text of the scope that [`identify_thread`] reports on `thread`.
pub(super) fn identity(thread: &Thread) -> String {
    format!("{:?}", thread.id())
}

pub(super) fn is_identity_scope(id: ScopeId) -> bool {
    IDENTITY_SCOPE.get() == Some(&id)
}

#[derive(Default)]
struct Inbox {
    cuts: VecDeque<(Instant, Arc<FrameData>)>,
    bytes: usize,
    names: puffin::ScopeCollection,
    has_all_names: bool,
    dropped_scopes: u64,
    last_cut: Option<Instant>,
    application_cuts: bool,
    /// How many cuts the application had made by the last one that we saw.
    their_cuts: Option<u64>,
}

impl Inbox {
    fn receive(&mut self, frame: Arc<FrameData>) {
        // An empty cut reaches no sink, but leaves a gap in the numbers.
        let cuts = frame.frame_index().wrapping_add(1);
        let theirs = cuts.wrapping_sub(OUR_CUTS.load(Ordering::Relaxed));
        let has_gap = self.their_cuts.replace(theirs).is_some_and(|n| n != theirs);
        self.application_cuts |= has_gap || !CUT_IS_OURS.load(Ordering::Relaxed);

        self.has_all_names |= frame.full_delta;
        for details in &frame.scope_delta {
            self.names.insert(details.clone());
        }
        while self.bytes > MAX_BYTES
            && let Some(oldest) = self.pop()
        {
            self.dropped_scopes += oldest.1.meta().num_scopes as u64;
        }
        let now = Instant::now();
        self.last_cut = Some(now);
        self.bytes += weight(&frame);
        self.cuts.push_back((now, frame));
    }

    fn pop(&mut self) -> Option<(Instant, Arc<FrameData>)> {
        let cut = self.cuts.pop_front()?;
        self.bytes -= weight(&cut.1);
        Some(cut)
    }
}

/// Roughly the memory that a cut holds.
fn weight(frame: &FrameData) -> usize {
    frame.meta().num_bytes + 1024
}

/// Reads a cut, through a copy if others hold it too.
///
/// `unpacked` keeps a frame locked while it locks it again, or locks the global profiler. Either
/// deadlocks with a view that packs the frame inside the application's `new_frame`.
pub(super) fn unpack(cut: Arc<FrameData>) -> Option<Arc<UnpackedFrameData>> {
    let own = Arc::try_unwrap(cut).map_or_else(|shared| copy(&shared), Some)?;
    own.unpacked().ok()
}

fn copy(frame: &FrameData) -> Option<FrameData> {
    let mut bytes = Vec::new();
    frame.write_into(None, &mut bytes).ok()?;
    FrameData::read_next(&mut bytes.as_slice()).ok()?
}

/// What the application has reported.
pub(super) struct Reported {
    pub cuts: Vec<Arc<FrameData>>,
    pub names: Vec<Arc<ScopeDetails>>,
    pub dropped_scopes: u64,
}

pub(super) struct Tap {
    id: FrameSinkId,
    inbox: Arc<Mutex<Inbox>>,
    /// The time of the last cut that was taken.
    taken: Option<Instant>,
}

impl Tap {
    pub(super) fn install() -> Self {
        let inbox = Arc::<Mutex<Inbox>>::default();
        let receiver = inbox.clone();
        let mut puffin = GlobalProfiler::lock();
        puffin.emit_scope_snapshot();
        Self {
            id: puffin.add_sink(Box::new(move |frame| receiver.lock().receive(frame))),
            inbox,
            taken: None,
        }
    }

    pub(super) fn application_cuts(&self) -> bool {
        self.inbox.lock().application_cuts
    }

    /// Cuts from now on, until the application is seen to do so again.
    pub(super) fn take_over(&self) {
        self.inbox.lock().application_cuts = false;
    }

    pub(super) fn has_cut_since(&self, time: Instant) -> bool {
        self.inbox.lock().last_cut >= Some(time)
    }

    pub(super) fn cut(&self) {
        let mut puffin = GlobalProfiler::lock();
        OUR_CUTS.fetch_add(1, Ordering::Relaxed);
        CUT_IS_OURS.store(true, Ordering::Relaxed);
        self.inbox.lock().last_cut = Some(Instant::now());
        self.repeat_request(&mut puffin);
        puffin.new_frame();
        CUT_IS_OURS.store(false, Ordering::Relaxed);
    }

    /// Asks for all names. puffin announces each once, and not at all in an empty cut.
    pub(super) fn request_names(&self) {
        self.inbox.lock().has_all_names = false;
        GlobalProfiler::lock().emit_scope_snapshot();
    }

    /// An empty cut also swallows a request for all names.
    fn repeat_request(&self, puffin: &mut GlobalProfiler) {
        if !self.inbox.lock().has_all_names {
            puffin.emit_scope_snapshot();
        }
    }

    /// Takes the cuts that hold all that was reported by `until`, and no more.
    pub(super) fn take(&mut self, until: Instant) -> Reported {
        if !self.inbox.lock().has_all_names {
            self.repeat_request(&mut GlobalProfiler::lock());
        }
        let mut inbox = self.inbox.lock();
        let mut cuts = Vec::new();
        while self.taken < Some(until)
            && let Some((time, cut)) = inbox.pop()
        {
            self.taken = Some(time);
            cuts.push(cut);
        }
        let names = std::mem::take(&mut inbox.names);
        Reported {
            cuts,
            names: names.scopes_by_id().values().cloned().collect(),
            dropped_scopes: std::mem::take(&mut inbox.dropped_scopes),
        }
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        GlobalProfiler::lock().remove_sink(self.id);
    }
}
