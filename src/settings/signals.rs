//! Delays the signals that would end the process, so that a flush can come first.

#[cfg(windows)]
mod windows;

#[cfg(not(windows))]
pub(super) use system::{Signals, terminate};
#[cfg(windows)]
pub(super) use windows::{Signals, terminate};

#[cfg(unix)]
mod system {
    use std::ffi::c_int;
    use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering::Relaxed};
    use std::time::{Duration, Instant};

    use crate::engine::intercept::exit;

    const SIGNALS: [c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];
    const CRASHES: [c_int; 5] = [
        libc::SIGSEGV,
        libc::SIGBUS,
        libc::SIGILL,
        libc::SIGFPE,
        libc::SIGABRT,
    ];
    /// A thread that has crashed may hold a lock that the flush needs, so it waits only this long.
    const CRASH_PATIENCE: Duration = Duration::from_secs(3);
    /// After this, a thread that a signal has interrupted runs on, as the flush may be waiting for it.
    const PATIENCE: Duration = Duration::from_millis(500);
    /// How long a program may take over its own way out.
    const GRACE: Duration = Duration::from_secs(5);

    static CAUGHT: AtomicI32 = AtomicI32::new(0);
    /// The process that took the signals. A forked child has only the handler.
    static OWNER: AtomicU32 = AtomicU32::new(0);
    /// Whether a flush is still to come.
    static IS_DELAYING: AtomicBool = AtomicBool::new(false);

    /// Dropping it gives the signals back, and lets one that was caught end the process.
    pub(in crate::settings) struct Signals(());

    impl Signals {
        /// Takes those that the program neither handles nor ignores.
        pub(in crate::settings) fn delay() -> Self {
            OWNER.store(std::process::id(), Relaxed);
            exit::AFTER_FINISH.get_or_init(|| after_last_flush);
            IS_DELAYING.store(true, Relaxed);
            all().for_each(|signal| replace(signal, libc::SIG_DFL, own()));
            Self(())
        }

        pub(in crate::settings) fn has_caught(&self) -> bool {
            CAUGHT.load(Relaxed) != 0
        }

        pub(in crate::settings) fn has_crashed(&self) -> bool {
            CRASHES.contains(&CAUGHT.load(Relaxed))
        }
    }

    impl Drop for Signals {
        fn drop(&mut self) {
            all().for_each(|signal| replace(signal, own(), libc::SIG_DFL));
            IS_DELAYING.store(false, Relaxed);
            let signal = CAUGHT.load(Relaxed);
            if SIGNALS.contains(&signal) {
                send(signal);
            }
        }
    }

    /// Asks the process to end, as `kill` does, and then makes sure of it.
    pub(in crate::settings) fn terminate() {
        send(libc::SIGTERM);
        std::thread::sleep(GRACE);
        send(libc::SIGKILL);
    }

    fn own() -> libc::sighandler_t {
        on_signal as extern "C" fn(c_int) as _
    }

    fn all() -> impl Iterator<Item = c_int> {
        SIGNALS.into_iter().chain(CRASHES)
    }

    fn is_owner() -> bool {
        OWNER.load(Relaxed) == std::process::id()
    }

    /// After the last flush, a signal must end the program's exit handlers at once, even if
    /// `delay` came later.
    fn is_delaying() -> bool {
        is_owner() && IS_DELAYING.load(Relaxed) && !exit::HAS_FINISHED.load(Relaxed)
    }

    extern "C" fn on_signal(signal: c_int) {
        let is_crash = CRASHES.contains(&signal);
        // Some programs add a handler later, and have it call the earlier one.
        if !is_crash && handler(signal) != own() {
            return;
        }
        if is_owner() {
            CAUGHT.store(signal, Relaxed);
        }
        if wait_for_flush(if is_crash { CRASH_PATIENCE } else { PATIENCE }) || is_crash {
            raise(signal);
        }
    }

    /// A program that has run on after a signal must not get another exit status than it would have.
    fn after_last_flush() {
        // A signal may keep the exit handler that unlocks the GPU's clocks from running.
        #[cfg(feature = "nvperf")]
        crate::study::release_counters();
        // In this order, so that a signal is either read here or raised by its handler.
        IS_DELAYING.store(false, Relaxed);
        let signal = CAUGHT.load(Relaxed);
        if signal != 0 && is_owner() {
            raise(signal);
            unblock(signal);
        }
    }

    /// Lets this thread take a signal that the program leaves to other threads.
    fn unblock(signal: c_int) {
        // SAFETY: the set is initialized before it is read.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::sigemptyset(&mut set);
            libc::sigaddset(&mut set, signal);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
        }
    }

    /// Returns whether it is done.
    fn wait_for_flush(patience: Duration) -> bool {
        let deadline = Instant::now() + patience;
        while is_delaying() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
        !is_delaying()
    }

    fn raise(signal: c_int) {
        // SAFETY: both calls are safe in a handler. There the signal arrives once the handler has
        // returned, so a core dump shows where the thread crashed.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }

    fn handler(signal: c_int) -> libc::sighandler_t {
        // SAFETY: all zeros are a valid action, and this only reads the signal's.
        unsafe {
            let mut action = std::mem::zeroed::<libc::sigaction>();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction
        }
    }

    fn replace(signal: c_int, old: libc::sighandler_t, new: libc::sighandler_t) {
        if handler(signal) == old {
            // SAFETY: our handler makes only calls that are safe in one.
            unsafe { libc::signal(signal, new) };
        }
    }

    fn send(signal: c_int) {
        // SAFETY: these calls have no preconditions.
        unsafe { libc::kill(libc::getpid(), signal) };
    }
}

#[cfg(not(any(unix, windows)))]
mod system {
    pub(in crate::settings) struct Signals(());

    impl Signals {
        pub(in crate::settings) fn delay() -> Self {
            Self(())
        }

        pub(in crate::settings) fn has_caught(&self) -> bool {
            false
        }

        pub(in crate::settings) fn has_crashed(&self) -> bool {
            false
        }
    }

    pub(in crate::settings) fn terminate() {
        std::process::exit(0);
    }
}
