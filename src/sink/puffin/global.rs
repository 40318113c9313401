//! Collects the application's own puffin scopes from puffin's global profiler.
//!
//! That profiler hands scopes over only when its `new_frame` is called. Such a call, and the scopes
//! that it hands over, are a *cut* here, to tell them from our frames. The sink makes cuts only
//! while the application makes none, since extra cuts would split the frames in the application's
//! own puffin viewers.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use puffin::{
    FrameData, FrameSinkId, GlobalProfiler, ScopeDetails, ScopeId, ThreadProfiler,
    UnpackedFrameData,
};

use crate::engine::threads::{is_own_thread, spawn_helper};
use crate::model::fork::FOREIGN_LOCKS;

/// When the cuts that wait for the sink exceed this size, the oldest are dropped.
const MAX_BYTES: usize = 64 << 20;
/// How long puffin may go without a cut: while scopes are coming, and otherwise.
const BUSY_INTERVAL: Duration = Duration::from_millis(250);
const IDLE_INTERVAL: Duration = Duration::from_secs(10);

// How many cuts our sinks have made, and whether one is making a cut now. Like puffin's global
// profiler these belong to the process, and they change only under that profiler's lock.
static OUR_CUTS: AtomicU64 = AtomicU64::new(0);
static CUT_IS_OURS: AtomicBool = AtomicBool::new(false);

/// puffin itself offers only a `lock` that waits for ever.
static GLOBAL_LOCK: OnceLock<&Mutex<GlobalProfiler>> = OnceLock::new();
/// After this time, a thread takes it that it holds that lock itself.
const LOCK_TIMEOUT: Duration = Duration::from_millis(100);

static IDENTITY_SCOPE: OnceLock<ScopeId> = OnceLock::new();

/// Reports an empty scope whose text identifies the calling thread.
///
/// puffin knows a lane only by a name and a start time. This scope tells the sink which lane holds
/// the thread's own puffin scopes, so that the thread's spans can join them.
pub(super) fn identify_thread() {
    if is_own_thread() || !can_report() {
        return;
    }
    let identity = identity(&std::thread::current());
    // Where `can_report` cannot tell that the thread is being torn down, puffin panics.
    let _ = std::panic::catch_unwind(|| {
        ThreadProfiler::call(|thread| {
            let register = || thread.register_named_scope("new thread", module_path!(), "", 0);
            let id = *IDENTITY_SCOPE.get_or_init(register);
            let scope = thread.begin_scope(id, &identity);
            thread.end_scope(scope);
        });
    });
}

/// Whether this thread can report a scope. If not, its spans get a lane of their own.
///
/// Reporting locks the global profiler, which this very thread may hold, and uses a thread-local,
/// which may have been destroyed.
fn can_report() -> bool {
    let is_free = |lock: &&Mutex<_>| lock.try_lock_for(LOCK_TIMEOUT).is_some();
    !may_be_ending() && GLOBAL_LOCK.get().is_some_and(is_free)
}

/// Whether this thread may be running the destructors of its thread-locals.
///
/// A Rust program gives each of its threads a stack for signals, and takes it away before those run.
#[cfg(unix)]
fn may_be_ending() -> bool {
    fn has_signal_stack() -> bool {
        // SAFETY: the struct is plain data, and with no new stack the call only fills it in.
        unsafe {
            let mut stack: libc::stack_t = std::mem::zeroed();
            libc::sigaltstack(std::ptr::null(), &raw mut stack) == 0
                && stack.ss_flags & libc::SS_DISABLE == 0
        }
    }
    let threads_have_one = || {
        let probe = std::thread::Builder::new().spawn(has_signal_stack);
        probe.is_ok_and(|probe| probe.join().unwrap_or(false))
    };
    static THREADS_HAVE_ONE: OnceLock<bool> = OnceLock::new();
    !has_signal_stack() && *THREADS_HAVE_ONE.get_or_init(threads_have_one)
}

#[cfg(not(unix))]
fn may_be_ending() -> bool {
    cfg!(panic = "abort")
}

/// The text of the scope that [`identify_thread`] reports on `thread`.
pub(super) fn identity(thread: &Thread) -> String {
    format!("{:?}", thread.id())
}

pub(super) fn is_identity_scope(id: ScopeId) -> bool {
    IDENTITY_SCOPE.get() == Some(&id)
}

/// What puffin has delivered and the sink has not yet taken. Filled on whichever thread makes a
/// cut.
#[derive(Default)]
struct ReceivedCuts {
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

impl ReceivedCuts {
    fn receive(&mut self, frame: Arc<FrameData>) {
        // puffin delivers no empty cut, but still numbers it. A gap in the numbers that our own
        // cuts do not explain therefore shows that the application makes cuts.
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
        self.bytes += memory_size(&frame);
        self.cuts.push_back((now, frame));
    }

    fn pop(&mut self) -> Option<(Instant, Arc<FrameData>)> {
        let cut = self.cuts.pop_front()?;
        self.bytes -= memory_size(&cut.1);
        Some(cut)
    }
}

/// Roughly the memory that a cut holds.
fn memory_size(frame: &FrameData) -> usize {
    frame.meta().num_bytes + 1024
}

/// Decompresses a cut, through a copy if the application's own puffin sinks hold it too.
///
/// puffin's `unpacked` holds the cut's lock while it takes that lock again, or takes the global
/// profiler's. Either deadlocks with a view that packs the same cut inside the application's
/// `new_frame`.
pub(super) fn unpack(cut: Arc<FrameData>) -> Option<Arc<UnpackedFrameData>> {
    let own = Arc::try_unwrap(cut).map_or_else(|shared| copy(&shared), Some)?;
    own.unpacked().ok()
}

fn copy(frame: &FrameData) -> Option<FrameData> {
    let mut bytes = Vec::new();
    frame.write_into(None, &mut bytes).ok()?;
    FrameData::read_next(&mut bytes.as_slice()).ok()?
}

/// The application's own scopes and their names, as the sink takes them for one frame.
pub(super) struct ReportedScopes {
    pub cuts: Vec<Arc<FrameData>>,
    pub names: Vec<Arc<ScopeDetails>>,
    pub dropped_scopes: u64,
}

/// A subscription to puffin's global profiler, which ends when this is dropped.
pub(super) struct GlobalScopes {
    id: FrameSinkId,
    received: Arc<Mutex<ReceivedCuts>>,
    /// The time of the last cut that was taken.
    taken: Option<Instant>,
    /// Dropping this ends the thread of [`cut_when_nobody_does`].
    _alive: Sender<()>,
}

impl GlobalScopes {
    pub(super) fn install() -> Self {
        let received = Arc::<Mutex<ReceivedCuts>>::default();
        let (receiver, cuts) = (received.clone(), received.clone());
        let (_alive, alive) = mpsc::channel();
        // Without the thread, cuts are still made for each frame.
        let _ = spawn_helper("gpu-puffin-cuts", move || {
            cut_when_nobody_does(&cuts, &alive);
        });
        let mut puffin = GlobalProfiler::lock();
        GLOBAL_LOCK.get_or_init(|| MutexGuard::mutex(&puffin));
        puffin.emit_scope_snapshot();
        Self {
            id: puffin.add_sink(Box::new(move |frame| receiver.lock().receive(frame))),
            received,
            taken: None,
            _alive,
        }
    }

    pub(super) fn application_cuts(&self) -> bool {
        self.received.lock().application_cuts
    }

    /// Lets the sink make the cuts, until the application is seen to make one again.
    pub(super) fn take_over(&self) {
        self.received.lock().application_cuts = false;
    }

    pub(super) fn has_cut_since(&self, time: Instant) -> bool {
        self.received.lock().last_cut >= Some(time)
    }

    pub(super) fn cut(&self) {
        cut(&self.received);
    }

    /// Asks puffin to send all scope names again. It sends each only once, and loses those that
    /// fall into an empty cut.
    pub(super) fn request_names(&self) {
        self.received.lock().has_all_names = false;
        with_puffin(GlobalProfiler::emit_scope_snapshot);
    }

    /// Takes the waiting cuts, up to the first that was made at or after `until`.
    pub(super) fn take(&mut self, until: Instant) -> ReportedScopes {
        if !self.received.lock().has_all_names {
            with_puffin(|puffin| repeat_request(&self.received, puffin));
        }
        let mut received = self.received.lock();
        let mut cuts = Vec::new();
        while self.taken < Some(until)
            && let Some((time, cut)) = received.pop()
        {
            self.taken = Some(time);
            cuts.push(cut);
        }
        let names = std::mem::take(&mut received.names);
        ReportedScopes {
            cuts,
            names: names.scopes_by_id().values().cloned().collect(),
            dropped_scopes: std::mem::take(&mut received.dropped_scopes),
        }
    }
}

impl Drop for GlobalScopes {
    fn drop(&mut self) {
        with_puffin(|puffin| puffin.remove_sink(self.id));
    }
}

/// A forked child's own scopes need puffin's lock too.
fn with_puffin<R>(run: impl FnOnce(&mut GlobalProfiler) -> R) -> R {
    let _no_fork = FOREIGN_LOCKS.enter();
    run(&mut GlobalProfiler::lock())
}

fn cut(received: &Mutex<ReceivedCuts>) {
    with_puffin(|puffin| {
        OUR_CUTS.fetch_add(1, Ordering::Relaxed);
        CUT_IS_OURS.store(true, Ordering::Relaxed);
        received.lock().last_cut = Some(Instant::now());
        repeat_request(received, puffin);
        puffin.new_frame();
        CUT_IS_OURS.store(false, Ordering::Relaxed);
    });
}

/// Asks for all names again until they have come, as an empty cut loses the request too.
fn repeat_request(received: &Mutex<ReceivedCuts>, puffin: &mut GlobalProfiler) {
    if !received.lock().has_all_names {
        puffin.emit_scope_snapshot();
    }
}

/// We have turned puffin's scopes on, and it keeps them without bound until the next cut. The sink
/// makes none while no frame ends, or while it is held up.
fn cut_when_nobody_does(received: &Mutex<ReceivedCuts>, alive: &Receiver<()>) {
    let mut interval = IDLE_INTERVAL;
    while alive.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
        let (now, state) = (Instant::now(), received.lock());
        let is_due =
            !state.application_cuts && state.last_cut.is_none_or(|at| now - at >= interval);
        drop(state);
        if is_due {
            cut(received);
        }
        let newest = received.lock().cuts.back().map(|(at, _)| *at);
        interval = match is_due && newest >= Some(now) {
            true => BUSY_INTERVAL,
            false => IDLE_INTERVAL,
        };
    }
}
