//! Keeps the counts behind `Health`, and turns losses and notices into warnings.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashSet;
use tracing::dispatcher::{Dispatch, WeakDispatch};

use crate::engine::no_zones::{Mistake, NoZones, Program};
use crate::engine::time::Parker;
use crate::engine::warnings::{Severity, Warnings};
use crate::model::fork::{self, FOREIGN_LOCKS, Origin};
use crate::model::{
    Callsite, CallsiteIndex, DeviceSupport, Error, Health, LossReason, Notice, NoticeKind,
};

/// Bounds the list when a message holds a value that keeps changing.
const MAX_NOTICES_OF_A_KIND: usize = 128;
/// Bounds a notice that quotes an error or a panic.
const MAX_NOTICE_LEN: usize = 4096;

/// Where every part of one profiler reports losses, notices and its own panics.
#[derive(Debug, Default)]
pub(crate) struct HealthLog {
    state: Mutex<State>,
    pub warnings: Warnings,
    pub no_zones: NoZones,
    origin: Origin,
    told_of_fork: AtomicBool,
    /// Whether `State::unknown_commands` has any, so that leaving a span need not lock.
    has_unknown_commands: AtomicBool,
    pub holder: fork::Mutex<Option<Holder>>,
}

/// The subscriber that holds the layer.
#[derive(Clone, Debug)]
pub(crate) struct Holder {
    pub dispatch: WeakDispatch,
    /// Whether a subscriber holds the layer that reports to this log.
    pub holds: fn(&Dispatch, &HealthLog) -> bool,
}

#[derive(Debug, Default)]
struct State {
    health: Health,
    warned: FxHashSet<(Option<CallsiteIndex>, LossReason)>,
    /// Loaded commands that are in no table, and that no warning has named yet.
    unknown_commands: Vec<String>,
    /// The fail points that will panic when they are next reached.
    #[cfg(test)]
    armed: Vec<&'static str>,
    #[cfg(test)]
    repeating: Option<&'static str>,
}

impl HealthLog {
    /// Whether this is a forked child of the profiler's process. The profiler is off there, and
    /// none of its locks may be taken, as a thread of the parent may have held them.
    #[inline]
    pub(crate) fn is_forked(&self) -> bool {
        self.origin.is_inherited()
    }

    /// Like `is_forked`, where the program shows that it expects to be profiled.
    #[inline]
    pub(crate) fn tell_if_forked(&self) -> bool {
        self.is_forked() && {
            self.tell_of_fork();
            true
        }
    }

    #[cold]
    fn tell_of_fork(&self) {
        if !self.told_of_fork.swap(true, Relaxed) {
            super::process::write_to_stderr(&Error::Forked.to_string());
        }
    }

    fn state(&self) -> Option<MutexGuard<'_, State>> {
        (!self.is_forked()).then(|| self.state.lock())
    }

    fn warn(&self, severity: Severity, message: String) {
        if self.holder.lock().is_some() {
            self.warnings.stop_holding();
        }
        self.warnings.push(severity, message);
    }

    /// Counts lost zones, and warns once for each callsite and reason.
    #[cold]
    pub(crate) fn record_loss(&self, reason: LossReason, callsite: Option<Callsite>, zones: u64) {
        if zones == 0 {
            return;
        }
        let Some(mut state) = self.state() else {
            return;
        };
        self.no_zones.end();
        *state.health.losses.entry(reason).or_default() += zones;
        if state.warned.insert((callsite.map(|c| c.index()), reason)) {
            let what = callsite.map_or_else(
                || "GPU zones were".to_owned(),
                |callsite| format!("the GPU zone of {} was", callsite.describe()),
            );
            let warning = format!("{what} lost because {reason}; {}", reason.remedy());
            self.warn(Severity::Warning, warning);
        }
    }

    /// Says why a command buffer could not be timed, where no lost zone does. Its frame counts it.
    #[cold]
    pub(crate) fn note_lost_buffer(&self, reason: LossReason) {
        let why = match reason {
            LossReason::NoLegalPlace => "Vulkan allows no timestamp at their ends; begin a \
                performance query after the first command, if its scope allows that"
                .to_owned(),
            reason => format!("{reason}; {}", reason.remedy()),
        };
        let message = format!("the GPU time lacks some command buffers, because {why}");
        self.notice(NoticeKind::UntimedWork, message);
    }

    #[cold]
    pub(crate) fn record_lost_marks(&self, marks: u64) {
        if let Some(mut state) = self.state() {
            state.health.lost_marks += marks;
        }
    }

    /// Lists a notice and warns about it, unless it is listed already.
    #[cold]
    pub(crate) fn notice(&self, kind: NoticeKind, message: impl Into<String>) {
        let mut message = message.into();
        message.truncate(message.floor_char_boundary(MAX_NOTICE_LEN));
        message.shrink_to_fit();
        let Some(mut state) = self.state() else {
            return;
        };
        if state.list(kind, &message) {
            self.warn(Severity::Warning, message);
        }
    }

    /// Lists a loaded command that is in no table. It warns only once a span stays empty, as some
    /// bindings load every function, used or not.
    #[cold]
    pub(crate) fn note_unknown_command(&self, name: &str) {
        let message = format!(
            "{name} is provisional or newer than this crate, which does not see the work that it \
             records; put `tracing_vulkan::unwatched` around it"
        );
        let Some(mut state) = self.state() else {
            return;
        };
        if state.list(NoticeKind::UnknownCommand, &message) {
            state.unknown_commands.push(name.to_owned());
            self.has_unknown_commands.store(true, Relaxed);
        }
    }

    /// Notes that a `gpu` span was left with no known command recorded in it.
    #[inline]
    pub(crate) fn note_empty_span(&self, callsite: Callsite) {
        if self.has_unknown_commands.load(Relaxed) {
            self.warn_of_unknown_commands(callsite);
        }
    }

    #[cold]
    fn warn_of_unknown_commands(&self, callsite: Callsite) {
        let Some(mut state) = self.state() else {
            return;
        };
        self.has_unknown_commands.store(false, Relaxed);
        let names = std::mem::take(&mut state.unknown_commands).join(", ");
        if !names.is_empty() {
            let warning = format!(
                "the span {} made no GPU zone, and the program has loaded commands that this crate \
                 does not see: {names}; if the span records one, its time goes to the zone before, \
                 so put `tracing_vulkan::unwatched` around it",
                callsite.describe()
            );
            self.warn(Severity::Warning, warning);
        }
    }

    /// Notes a span that may be the reason if the program gets no zones.
    #[inline]
    pub(crate) fn suspect(&self, callsite: Callsite, mistake: Mistake) {
        if !self.no_zones.is_over() && !self.is_forked() {
            self.no_zones.add_suspect(callsite, mistake);
        }
    }

    /// Notes timed work, in a program that has had no zone.
    #[cold]
    pub(crate) fn note_work_without_zones(&self, now: Instant, program: Program) {
        let has_layer = self.holding_subscriber().is_some();
        if self.no_zones.add_work(now, has_layer, program) {
            self.warn_if_no_zones(false);
        }
    }

    pub(crate) fn warn_if_no_zones(&self, is_exit: bool) {
        if let Some(warning) = self.no_zones.take_warning(is_exit) {
            self.warn(Severity::Unfiltered, warning);
        }
    }

    /// Runs a part of the profiler, so that a bug in it cannot unwind into the application or end
    /// a background thread. `None` means that it panicked, which is then listed as a notice.
    #[inline]
    pub(crate) fn guard<R>(&self, part: &str, run: impl FnOnce() -> R) -> Option<R> {
        catch_unwind(AssertUnwindSafe(run))
            .map_err(|panic| self.report_panic(part, &*panic))
            .ok()
    }

    #[cold]
    pub(crate) fn report_panic(&self, part: &str, panic: &(dyn std::any::Any + Send)) {
        let message = format!("{part} panicked: {}", panic_text(panic));
        self.notice(NoticeKind::Internal, message);
    }

    /// A place where the crate's unit tests can cause a panic. It is empty in any other build.
    #[inline(always)]
    pub(crate) fn fail_point(&self, _name: &str) {
        #[cfg(test)]
        {
            let mut state = self.state.lock();
            let once = state.armed.extract_if(.., |name| *name == _name).count() > 0;
            assert!(!once && state.repeating != Some(_name), "{_name}");
        }
    }

    #[cfg(all(test, feature = "_testkit"))]
    pub(crate) fn arm(&self, fail_point: &'static str) {
        self.state.lock().armed.push(fail_point);
    }

    /// Has a fail point panic every time, until the next call.
    #[cfg(all(test, feature = "_testkit"))]
    pub(crate) fn repeat(&self, fail_point: Option<&'static str>) {
        self.state.lock().repeating = fail_point;
    }

    pub(crate) fn add_device(&self, device: &DeviceSupport) {
        self.warnings.stop_holding();
        let devices = &mut self.state.lock().health.devices;
        if !devices.contains(device) {
            devices.push(device.clone());
        }
    }

    pub(crate) fn snapshot(&self) -> Health {
        let (mut health, reason) = match self.state().map(|state| state.health.clone()) {
            Some(health) => (health, self.no_zones.explanation()),
            None => (Health::default(), Some(Error::Forked.to_string())),
        };
        let kind = NoticeKind::NoZones;
        (health.notices).extend(reason.map(|message| Notice { kind, message }));
        health
    }

    fn holding_subscriber(&self) -> Option<Dispatch> {
        let holder = self.holder.lock().clone();
        holder?.dispatch.upgrade()
    }

    /// Runs `emit` so that its events reach the subscriber that holds the layer, or else that of
    /// the thread which submits.
    ///
    /// Never call this from inside the layer.
    pub(crate) fn with_dispatch<R>(&self, emit: impl FnOnce() -> R) -> R {
        let holder = self.holder.lock().clone();
        // While any thread has a scoped subscriber, every span in the process costs more.
        let is_default = |holder: &Holder| {
            tracing::dispatcher::get_default(|default| (holder.holds)(default, self))
        };
        if holder.as_ref().is_some_and(is_default) {
            return emit();
        }
        match (self.holding_subscriber()).or_else(|| self.no_zones.subscriber()) {
            Some(dispatch) => tracing::dispatcher::with_default(&dispatch, emit),
            None => emit(),
        }
    }

    /// The `gpu-warnings` thread.
    pub(crate) fn emit_warnings(&self, parker: Parker) {
        self.warnings.run(parker, |severity, message| {
            let emit = || self.with_dispatch(|| severity.emit(message));
            let _no_fork = FOREIGN_LOCKS.enter();
            // Another layer's panic must not end the thread.
            let _ = catch_unwind(AssertUnwindSafe(emit));
        });
    }
}

impl State {
    fn list(&mut self, kind: NoticeKind, message: &str) -> bool {
        let notices = &mut self.health.notices;
        let alike = notices.iter().filter(|notice| notice.kind == kind);
        if alike.clone().any(|notice| notice.message == message) {
            return false;
        }
        if alike.count() == MAX_NOTICES_OF_A_KIND {
            self.health.unlisted_notices += 1;
            return false;
        }
        let message = message.to_owned();
        notices.push(Notice { kind, message });
        true
    }
}

/// The message of a caught panic.
pub(crate) fn panic_text(payload: &(dyn std::any::Any + Send)) -> &str {
    payload
        .downcast_ref::<&str>()
        .copied()
        .or(payload.downcast_ref::<String>().map(String::as_str))
        .unwrap_or("no message")
}
