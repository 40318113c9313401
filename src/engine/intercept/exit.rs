//! Delivers the last frames and stops our threads when the process exits, and tells what is lost.
//!
//! `exit` runs the destructors of drivers, layers and Tracy while other threads go on.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Once, OnceLock, Weak, mpsc};
use std::thread::ThreadId;
use std::time::Duration;

use super::device;
use crate::engine::frames::{SinkQueue, finish_sinks};
use crate::engine::process::{at_exit, write_to_stderr};
use crate::engine::resolve::stop_resolver;
use crate::engine::shared::ProfilerShared;
use crate::engine::threads::{is_own_thread, spawn_helper};
use crate::model::LossReason;
use crate::model::fork::{FOREIGN_LOCKS, Mutex, Origin};

/// How long an exit waits for the GPU.
const GPU_TIMEOUT: Duration = Duration::from_secs(1);
/// What an exit waits beyond the flush time-out. That matters only if a thread of ours hangs, as
/// on a lock that the exiting thread holds.
const MARGIN: Duration = Duration::from_secs(10);
/// What our threads get to end in. Windows stops a thread wherever it is, and one that was halfway
/// through its own end can leave a lock that the exit then waits for.
const TEARDOWN: Duration = Duration::from_millis(50);

/// The process that has the threads. A child that it forks has the handler, but not them.
static OWNER: AtomicU32 = AtomicU32::new(0);
static PROFILERS: Mutex<Vec<Listed>> = Mutex::new(Vec::new());
/// What the exiting thread calls once the last frames are out.
pub(crate) static AFTER_FINISH: OnceLock<fn()> = OnceLock::new();
/// Whether it is past that call.
pub(crate) static HAS_FINISHED: AtomicBool = AtomicBool::new(false);

/// A profiler, whose sinks may still be taking frames after it has been dropped.
struct Listed {
    profiler: Weak<ProfilerShared>,
    sinks: Vec<Weak<SinkQueue>>,
    flush_timeout: Duration,
    origin: Origin,
}

/// Has the end of the process finish this profiler.
pub(crate) fn add_profiler(profiler: &Arc<ProfilerShared>) {
    static FIRST: Once = Once::new();
    FIRST.call_once(|| {
        arm();
        if cfg!(panic = "abort") {
            finish_at_panic();
        }
    });
    let mut profilers = PROFILERS.lock();
    profilers.retain(|listed| {
        listed.profiler.strong_count() > 0 || listed.sinks.iter().any(|s| s.strong_count() > 0)
    });
    profilers.push(Listed {
        profiler: Arc::downgrade(profiler),
        sinks: profiler.flusher.sinks.iter().map(Arc::downgrade).collect(),
        flush_timeout: profiler.options.flush_timeout,
        origin: Origin::default(),
    });
    OWNER.store(std::process::id(), Relaxed);
}

/// Puts our handler ahead of all that exist, as handlers run newest first. Call this for each new
/// device, whose driver may have added some.
pub(super) fn arm() {
    /// With glibc, `exit` destroys its thread's thread-locals before it runs any handler. So a
    /// handler that one of them adds runs first, however young the others are.
    struct ArmAtThreadEnd;

    impl Drop for ArmAtThreadEnd {
        fn drop(&mut self) {
            arm_again();
        }
    }

    thread_local!(static ARM: ArmAtThreadEnd = const { ArmAtThreadEnd });
    at_exit(finish_all);
    let _ = ARM.try_with(|_| ());
}

/// Drivers and layers add the destructor of each static when they first use it, so this is for
/// when a resolver has made new kinds of call.
///
/// On Windows a DLL's destructors come last anyway, and the call would block during an exit.
pub(super) fn arm_again() {
    if cfg!(unix) {
        let _no_fork = FOREIGN_LOCKS.enter();
        at_exit(finish_all);
    }
}

/// For a program in which a panic ends the process, with neither destructors nor exit handlers.
pub(crate) fn finish_at_panic() {
    if !std::thread::panicking() {
        let earlier = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            earlier(panic);
            finish_all();
        }));
    }
}

extern "C" fn finish_all() {
    // The handler is registered many times. Only its first call does the work.
    if OWNER.swap(0, Relaxed) != std::process::id() {
        return;
    }
    let exiting = is_own_thread().then(|| std::thread::current().id());
    let (running, ended) = mpsc::channel::<()>();
    let mut timeout = Duration::ZERO;
    let all = std::mem::take(&mut *PROFILERS.lock());
    for listed in all.into_iter().filter(|l| !l.origin.is_inherited()) {
        timeout = timeout.max(listed.flush_timeout.saturating_add(MARGIN));
        let running = running.clone();
        let finish = move || {
            listed.finish(exiting);
            drop(running);
        };
        if let Err(error) = spawn_helper("gpu-exit", finish) {
            write_to_stderr(&format!("the last frames are lost: {error}"));
        }
    }
    drop(running);
    if ended.recv_timeout(timeout) == Err(mpsc::RecvTimeoutError::Timeout) {
        write_to_stderr("the last frames may be lost, as one of the profiler's threads hangs");
    }
    if cfg!(windows) {
        std::thread::sleep(TEARDOWN);
    }
    AFTER_FINISH.get().inspect(|call| call());
    HAS_FINISHED.store(true, Relaxed);
}

impl Listed {
    fn finish(self, exiting: Option<ThreadId>) {
        let sinks = Vec::from_iter(self.sinks.iter().filter_map(Weak::upgrade));
        let profiler = self.profiler.upgrade();
        let mut missed = Vec::from_iter(profiler.as_ref().and_then(|p| stop(p, exiting)));
        missed.extend(finish_sinks(&sinks, self.flush_timeout, exiting));
        // Nobody is left to ask for `health`, and the subscriber may be gone or blocked.
        for what in missed {
            write_to_stderr(&format!("at the end of the process, {what}"));
        }
        if let Some(profiler) = profiler {
            profiler.health.warn_if_no_zones(true);
            profiler.health.warnings.wait();
        }
    }
}

/// Ends the resolvers, and sends the last frames to the sinks' queues. Returns what was lost.
fn stop(profiler: &Arc<ProfilerShared>, exiting: Option<ThreadId>) -> Option<String> {
    let unfinished = || (profiler.health.snapshot()).lost(LossReason::DeviceDestroyed);
    let before = unfinished();
    for device in device::all() {
        // A crash report's callback may have ended the process from the resolver's thread.
        let is_exiting = exiting.is_some() && device.resolver.thread.get() == exiting.as_ref();
        let is_own = Arc::ptr_eq(&device.profiler, profiler);
        if is_own && !is_exiting && !stop_resolver(&device, 2 * GPU_TIMEOUT) {
            write_to_stderr(
                "the last frames may be lost, as a call to the driver has not returned",
            );
        }
    }
    let frames = &profiler.frames;
    if !frames.is_stopped() {
        // Only what other threads are still submitting can be missing now.
        frames.deliver_all(profiler.options.clock.deadline(GPU_TIMEOUT / 4));
        // Otherwise the outputs have had their last flush, and the program may have moved them.
        if profiler.has_handle.load(Relaxed) || profiler.live_devices.load(Relaxed) > 0 {
            profiler
                .flusher
                .sinks
                .iter()
                .for_each(|sink| _ = sink.flush());
        }
        frames.stop_and_wait(GPU_TIMEOUT);
    }
    let zones = unfinished() - before;
    (zones > 0).then(|| {
        format!("{zones} zones were lost, as the GPU was still busy; wait for it to be idle first")
    })
}
