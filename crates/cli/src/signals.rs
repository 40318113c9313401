//! Keeps the command alive through the signals that end its program, so that the summary follows.

pub use system::{
    Signals, describe, end_if_interrupted, exists, is_crash, status_of, was_terminated,
};

#[cfg(unix)]
mod system {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Child, ExitStatus};
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::{SignalsInfo, exfiltrator::WithRawSiginfo};
    use signal_hook::low_level;

    static HAD_CTRL_C: AtomicBool = AtomicBool::new(false);

    pub struct Signals {
        signals: SignalsInfo<WithRawSiginfo>,
        /// How many have asked the run to end.
        pub endings: u32,
    }

    impl Signals {
        pub fn catch() -> std::io::Result<Self> {
            // A program inherits which signals are ignored, as under `nohup`, but not our handlers.
            let is_heard = |&signal: &i32| {
                // SAFETY: all zeros are a valid action, and this only reads the signal's.
                unsafe {
                    let mut action = std::mem::zeroed::<libc::sigaction>();
                    libc::sigaction(signal, std::ptr::null(), &mut action);
                    action.sa_sigaction != libc::SIG_IGN
                }
            };
            let all = [SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2];
            Ok(Self {
                signals: SignalsInfo::new(all.into_iter().filter(is_heard))?,
                endings: 0,
            })
        }

        /// Passes on what has come. `child` must not have been waited for yet.
        pub fn forward(&mut self, child: Option<&Child>) {
            for info in self.signals.pending() {
                let signal = info.si_signo;
                self.endings += u32::from(![SIGUSR1, SIGUSR2].contains(&signal));
                HAD_CTRL_C.fetch_or(signal == SIGINT, Relaxed);
                // The terminal sends its keys' signals to the program too.
                // SAFETY: these signals have a sender, which is 0 for the kernel.
                let is_key = [SIGINT, SIGQUIT].contains(&signal) && unsafe { info.si_pid() } == 0;
                if let Some(child) = child.filter(|_| !is_key) {
                    // SAFETY: this has no preconditions.
                    unsafe { libc::kill(child.id().cast_signed(), signal) };
                }
            }
        }
    }

    /// As a shell gives it.
    pub fn status_of(status: ExitStatus) -> i32 {
        (status.code()).unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
    }

    /// Whether that is the status of a launcher whose program got the signal of `kill`.
    pub fn was_terminated(status: ExitStatus) -> bool {
        status_of(status) == 128 + SIGTERM
    }

    /// Whether that is the status of a program that has crashed, or of its shell.
    pub fn is_crash(status: ExitStatus) -> bool {
        use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};

        [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV].contains(&(status_of(status) - 128))
    }

    /// Whether there is such a process.
    pub fn exists(process: u32) -> bool {
        // SAFETY: signal 0 is not sent.
        let is_found = unsafe { libc::kill(process.cast_signed(), 0) } == 0;
        is_found || std::io::Error::last_os_error().raw_os_error() != Some(libc::ESRCH)
    }

    /// What to say of a program that did not end by itself.
    pub fn describe(status: ExitStatus) -> Option<String> {
        let signal = status.signal()?;
        let name = low_level::signal_name(signal).map_or(format!("signal {signal}"), str::to_owned);
        Some(format!("the program was ended by {name}"))
    }

    /// A shell leaves its loop only if Ctrl-C has ended the command itself.
    pub fn end_if_interrupted(status: i32) {
        if status == 128 + SIGINT && HAD_CTRL_C.load(Relaxed) {
            // If this fails, the status says the same.
            let _ = low_level::emulate_default_handler(SIGINT);
        }
    }
}

#[cfg(windows)]
mod system {
    use std::process::{Child, ExitStatus};
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn SetConsoleCtrlHandler(handler: extern "system" fn(u32) -> i32, add: i32) -> i32;
    }

    static KEYS: AtomicU32 = AtomicU32::new(0);

    pub struct Signals {
        pub endings: u32,
    }

    impl Signals {
        pub fn catch() -> std::io::Result<Self> {
            extern "system" fn on_event(event: u32) -> i32 {
                const CTRL_C_AND_CTRL_BREAK: [u32; 2] = [0, 1];
                let is_key = CTRL_C_AND_CTRL_BREAK.contains(&event);
                KEYS.fetch_add(is_key.into(), Relaxed);
                is_key.into()
            }

            match SetConsoleCtrlHandler(on_event, 1) {
                0 => Err(std::io::Error::last_os_error()),
                _ => Ok(Self { endings: 0 }),
            }
        }

        /// The console sends its keys to the program too.
        pub fn forward(&mut self, _: Option<&Child>) {
            self.endings += KEYS.swap(0, Relaxed);
        }
    }

    pub fn status_of(status: ExitStatus) -> i32 {
        status.code().unwrap_or(1)
    }

    pub fn is_crash(status: ExitStatus) -> bool {
        status_of(status) < 0
    }

    /// No child inherits a lock here, so that tells it.
    pub fn exists(_: u32) -> bool {
        true
    }

    pub fn was_terminated(_: ExitStatus) -> bool {
        false
    }

    pub fn describe(status: ExitStatus) -> Option<String> {
        (status_of(status) < 0).then(|| format!("the program ended with {status}"))
    }

    pub fn end_if_interrupted(_: i32) {}
}
