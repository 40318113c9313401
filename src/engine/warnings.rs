//! The events that wait for the `gpu-warnings` thread.
//!
//! The thread that finds a fault may be inside a `tracing` layer, where an event would deadlock
//! other layers. And a subscriber may block for ever, so it gets a thread that does nothing else.

use std::io::Write;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tracing::subscriber::NoSubscriber;
use tracing::{Event, Level, Metadata};
use tracing_core::callsite::DefaultCallsite;
use tracing_core::field::Value;
use tracing_core::metadata::Kind;

use super::time::{Parker, Wakeup};
use super::waitable::Waitable;

/// Further events are counted, and not kept.
const MAX_BYTES: usize = 1 << 20;
/// After this time, a subscriber counts as blocked and nobody waits for it.
const BLOCKED_AFTER: Duration = Duration::from_millis(500);

/// How long a program may take from building a profiler to installing its subscriber.
const SET_UP: Duration = Duration::from_secs(1);

/// How a message is emitted.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Severity {
    Error,
    Warning,
    /// A warning whose cause may be the subscriber's filter, or that there is no subscriber.
    Unfiltered,
}

impl Severity {
    /// Sends a message to this thread's subscriber.
    pub(crate) fn emit(self, message: &str) {
        match self {
            Self::Error => tracing::error!(target: "tracing_vulkan", "{message}"),
            Self::Warning => tracing::warn!(target: "tracing_vulkan", "{message}"),
            Self::Unfiltered => emit_unfiltered(message),
        }
    }
}

/// The macros ask the filters first, so this builds the event itself.
fn emit_unfiltered(message: &str) {
    static CALLSITE: DefaultCallsite = DefaultCallsite::new(&METADATA);
    static METADATA: Metadata<'static> = tracing_core::metadata! {
        name: "no zones",
        target: "tracing_vulkan",
        level: Level::WARN,
        fields: &["message"],
        callsite: &CALLSITE,
        kind: Kind::EVENT,
    };

    if tracing::dispatcher::get_default(|subscriber| subscriber.is::<NoSubscriber>()) {
        // A failure cannot be told to anyone.
        let _ = writeln!(std::io::stderr(), "tracing-vulkan: {message}");
    } else if let Some(field) = METADATA.fields().iter().next() {
        CALLSITE.interest();
        let values = [(&field, Some(&format_args!("{message}") as &dyn Value))];
        Event::dispatch(&METADATA, &METADATA.fields().value_set(&values));
    }
}

/// One profiler's queue of events.
#[derive(Debug, Default)]
pub(crate) struct Warnings {
    state: Waitable<State>,
    pub wakeup: Arc<Wakeup>,
    /// An output that gets each event at once, whatever the subscriber does. It must not wait.
    pub listener: OnceLock<fn(Severity, &str)>,
}

#[derive(Debug, Default)]
struct State {
    waiting: Vec<(Severity, String)>,
    bytes: usize,
    left_out: u64,
    /// How many events have been pushed, and how many of them are done with.
    pushed: u64,
    done: u64,
    /// When the subscriber got the first of the events that it is busy with, or should have.
    busy_since: Option<Instant>,
    stopped: bool,
    /// Whether the program has had its chance to install a subscriber.
    may_emit: bool,
}

impl Warnings {
    pub(crate) fn push(&self, severity: Severity, message: String) {
        if let Some(listener) = self.listener.get() {
            listener(severity, &message);
        }
        let mut state = self.state.lock();
        state.pushed += 1;
        if state.bytes < MAX_BYTES {
            state.bytes += message.len();
            state.waiting.push((severity, message));
        } else {
            state.left_out += 1;
        }
        drop(state);
        self.wakeup.wake();
    }

    /// Events from a profiler's set-up wait for this call, or for [`SET_UP`] to pass, as there is
    /// no subscriber yet.
    pub(crate) fn stop_holding(&self) {
        if !std::mem::replace(&mut self.state.lock().may_emit, true) {
            self.wakeup.wake();
        }
    }

    /// Returns once the subscriber has had the events so far, or has turned out to be blocked.
    pub(crate) fn wait(&self) {
        self.stop_holding();
        let mut state = self.state.lock();
        let pushed = state.pushed;
        // The thread may never wake: Windows ends it before the last destructors run.
        if state.done < pushed {
            state.busy_since.get_or_insert_with(Instant::now);
        }
        drop(state);
        drop(self.state.wait(|state| match state.busy_since {
            _ if state.done >= pushed || state.stopped => Duration::ZERO,
            Some(since) => BLOCKED_AFTER.saturating_sub(since.elapsed()),
            None => Duration::MAX,
        }));
    }

    /// Ends the thread, once it has emitted what is waiting.
    pub(crate) fn stop(&self) {
        self.state
            .update(|state| (state.stopped, state.may_emit) = (true, true));
        self.wakeup.wake();
    }

    /// The thread. `emit` must not unwind.
    pub(crate) fn run(&self, mut parker: Parker, emit: impl Fn(Severity, &str)) {
        let due = parker.clock.deadline(SET_UP);
        while !self.state.lock().may_emit && parker.clock.now() < due {
            parker.park(Duration::MAX, Some(due));
        }
        loop {
            let (events, pushed, stopped) = self.state.update(|state| {
                state.busy_since = Some(Instant::now());
                (state.take(), state.pushed, state.stopped)
            });
            for (severity, message) in events {
                emit(severity, &message);
            }
            (self.state).update(|state| (state.done, state.busy_since) = (pushed, None));
            if stopped {
                return;
            }
            parker.park(Duration::MAX, None);
        }
    }
}

impl State {
    fn take(&mut self) -> Vec<(Severity, String)> {
        self.bytes = 0;
        let left_out = std::mem::take(&mut self.left_out);
        if left_out > 0 {
            let message = format!(
                "{left_out} warnings were left out, as the subscriber did not keep up; \
                 see `Profiler::health`"
            );
            self.waiting.push((Severity::Warning, message));
        }
        std::mem::take(&mut self.waiting)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn events_past_the_bound_are_counted_in_a_last_one() {
        let (warnings, seen) = (Warnings::default(), RefCell::new(Vec::new()));
        (0..10).for_each(|_| warnings.push(Severity::Warning, "x".repeat(MAX_BYTES / 4)));
        warnings.stop();
        let parker = Parker::new(&warnings.wakeup, &Default::default());
        warnings.run(parker, |_, text| seen.borrow_mut().push(text.to_owned()));

        let seen = seen.into_inner();
        assert_eq!(seen.len(), 5);
        assert!(seen[4].starts_with("6 warnings were left out"));
    }

    /// Windows ends the thread before it runs the main thread's thread-local destructors.
    #[test]
    fn nobody_waits_for_ever_for_a_thread_that_is_gone() {
        let warnings = Warnings::default();
        warnings.push(Severity::Warning, "unheard".to_owned());
        let (returned, has_returned) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            warnings.wait();
            returned.send(warnings.state.lock().done)
        });
        assert_eq!(has_returned.recv_timeout(20 * BLOCKED_AFTER), Ok(0));
    }
}
