//! Keeps the counts behind `Health`, and the warnings that wait for a background thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use tracing::dispatcher::{Dispatch, WeakDispatch};

use crate::engine::time::Wakeup;
use crate::model::{
    Callsite, CallsiteIndex, DeviceSupport, Health, LossReason, Notice, NoticeKind,
};

/// Bounds the list when a message holds a value that keeps changing.
const MAX_NOTICES_OF_A_KIND: usize = 128;

/// Where every part of one profiler reports losses, notices and its own panics.
#[derive(Debug)]
pub(crate) struct HealthLog {
    state: Mutex<State>,
    /// Wakes the frame thread, which emits the warnings. The thread that finds a fault may be
    /// inside a `tracing` layer, where an event would deadlock other layers.
    emitter: Arc<Wakeup>,
    /// Whether `State::unknown_commands` has any, so that leaving a span need not lock.
    has_unknown_commands: AtomicBool,
    pub holder: Mutex<Option<Holder>>,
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
    warnings: Vec<String>,
    /// Loaded commands that are in no table, and that no warning has named yet.
    unknown_commands: Vec<String>,
    /// The fail points that will panic when they are next reached.
    #[cfg(test)]
    armed: Vec<&'static str>,
    #[cfg(test)]
    repeating: Option<&'static str>,
}

impl HealthLog {
    pub(crate) fn new(emitter: Arc<Wakeup>) -> Self {
        Self {
            state: Mutex::default(),
            emitter,
            has_unknown_commands: AtomicBool::new(false),
            holder: Mutex::default(),
        }
    }

    /// Counts lost zones, and warns once for each callsite and reason.
    #[cold]
    pub(crate) fn record_loss(&self, reason: LossReason, callsite: Option<Callsite>, zones: u64) {
        if zones == 0 {
            return;
        }
        let mut state = self.state.lock();
        *state.health.losses.entry(reason).or_default() += zones;
        if state.warned.insert((callsite.map(|c| c.index()), reason)) {
            let what = callsite.map_or_else(
                || "GPU zones were".to_owned(),
                |callsite| format!("the GPU zone of {} was", describe(callsite)),
            );
            let warning = format!("{what} lost because {reason}; {}", reason.remedy());
            state.warnings.push(warning);
            self.emitter.notify();
        }
    }

    #[cold]
    pub(crate) fn record_lost_marks(&self, marks: u64) {
        self.state.lock().health.lost_marks += marks;
    }

    /// Lists a notice and warns about it, unless it is listed already.
    #[cold]
    pub(crate) fn notice(&self, kind: NoticeKind, message: impl Into<String>) {
        let message = message.into();
        let mut state = self.state.lock();
        if state.list(kind, &message) {
            state.warnings.push(message);
            self.emitter.notify();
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
        let mut state = self.state.lock();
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
        let mut state = self.state.lock();
        self.has_unknown_commands.store(false, Relaxed);
        let names = std::mem::take(&mut state.unknown_commands).join(", ");
        if !names.is_empty() {
            state.warnings.push(format!(
                "the span {} made no GPU zone, and the program has loaded commands that this crate \
                 does not see: {names}; if the span records one, its time goes to the zone before, \
                 so put `tracing_vulkan::unwatched` around it",
                describe(callsite)
            ));
            self.emitter.notify();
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
        let devices = &mut self.state.lock().health.devices;
        if !devices.contains(device) {
            devices.push(device.clone());
        }
    }

    pub(crate) fn snapshot(&self) -> Health {
        self.state.lock().health.clone()
    }

    /// Runs `emit` so that its events reach the subscriber that holds the layer.
    ///
    /// Never call this from inside the layer.
    pub(crate) fn with_dispatch<R>(&self, emit: impl FnOnce() -> R) -> R {
        let holder = self.holder.lock().clone();
        // While any thread has a scoped subscriber, every span in the process costs more.
        let is_default = |holder: &Holder| {
            tracing::dispatcher::get_default(|default| (holder.holds)(default, self))
        };
        let scoped = holder.filter(|holder| !is_default(holder));
        match scoped.and_then(|holder| holder.dispatch.upgrade()) {
            Some(dispatch) => tracing::dispatcher::with_default(&dispatch, emit),
            None => emit(),
        }
    }

    pub(crate) fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().warnings)
    }
}

impl State {
    fn list(&mut self, kind: NoticeKind, message: &str) -> bool {
        let mut alike = self
            .health
            .notices
            .iter()
            .filter(|notice| notice.kind == kind);
        let new = alike.clone().count() < MAX_NOTICES_OF_A_KIND
            && alike.all(|notice| notice.message != message);
        if new {
            let message = message.to_owned();
            self.health.notices.push(Notice { kind, message });
        }
        new
    }
}

/// A callsite as a message names it.
pub(crate) fn describe(callsite: Callsite) -> String {
    format!(
        "`{}` at {}:{}",
        callsite.name(),
        callsite.file().unwrap_or("an unknown file"),
        callsite.line().unwrap_or(0)
    )
}

/// The message of a caught panic.
pub(crate) fn panic_text(payload: &(dyn std::any::Any + Send)) -> &str {
    payload
        .downcast_ref::<&str>()
        .copied()
        .or(payload.downcast_ref::<String>().map(String::as_str))
        .unwrap_or("no message")
}
