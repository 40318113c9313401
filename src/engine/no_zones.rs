//! Explains why a program that submits work gets no zones.
//!
//! A program may load for a while before its first zone. So the explanation stands in `health` only
//! until a zone is made, and becomes a warning only at a flush or after some seconds of frames.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::dispatcher::{self, Dispatch, WeakDispatch};
use tracing::level_filters::{LevelFilter, STATIC_MAX_LEVEL};

use crate::model::Callsite;

/// How long a program may submit frames with no zone before it is warned.
const WARN_AFTER: Duration = Duration::from_secs(5);
/// The same for a program that has not ended a frame, and so may still be loading.
const WARN_AFTER_LOADING: Duration = Duration::from_secs(60);
/// How many spans one explanation names.
const MAX_SUSPECTS: usize = 4;

/// What is wrong with a span that may have been meant to make a zone. The likeliest come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mistake {
    Empty,
    Unset,
    MissingField,
    NotHandle,
}

impl Mistake {
    fn text(self) -> &'static str {
        match self {
            Self::Empty => {
                "had no command recorded in it; enter it around the commands, and check that it \
                 names their command buffer"
            }
            Self::Unset => {
                "has no value for `gpu`, as after a bare `fields(gpu)`; write `gpu = cmd.as_raw()` \
                 or `gpu = true`"
            }
            Self::MissingField => {
                "has `gpu.name` or `gpu.color`, but no `gpu`; add `gpu = cmd.as_raw()` or \
                 `gpu = true`"
            }
            Self::NotHandle => {
                "has a `gpu` value that is no command buffer's handle; write `gpu = cmd.as_raw()` \
                 with the `vk::CommandBuffer` itself, or `gpu = true`, and put a name in `gpu.name`"
            }
        }
    }
}

/// What is known of the program at a submit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Program {
    pub ends_frames: bool,
    pub expects_labels: bool,
}

/// What one profiler has seen while it has had no zone.
#[derive(Debug, Default)]
pub(crate) struct NoZones {
    is_over: AtomicBool,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    work: Option<FirstWork>,
    suspects: BTreeMap<(Mistake, usize), Callsite>,
    has_warned: bool,
    /// Whether the process is watched, and has created no instance since.
    awaits_instance: bool,
}

/// The first timed work that had no zone.
#[derive(Debug)]
struct FirstWork {
    submitted: Instant,
    /// The first such submit after a frame had ended.
    in_frames: Option<Instant>,
    /// The subscriber of the thread that submitted it.
    subscriber: WeakDispatch,
    has_layer: bool,
    expects_labels: bool,
}

impl NoZones {
    /// Whether there has been a zone, or another message has said why there is none.
    #[inline]
    pub(crate) fn is_over(&self) -> bool {
        self.is_over.load(Relaxed)
    }

    pub(crate) fn end(&self) {
        self.is_over.store(true, Relaxed);
    }

    pub(crate) fn await_instance(&self, on: bool) {
        self.state.lock().awaits_instance = on;
    }

    pub(super) fn add_suspect(&self, callsite: Callsite, mistake: Mistake) {
        let suspects = &mut self.state.lock().suspects;
        suspects.insert((mistake, callsite.index().get()), callsite);
        if suspects.len() > MAX_SUSPECTS {
            suspects.pop_last();
        }
    }

    /// This thread is submitting timed work that has no zone. Returns whether a warning is due.
    pub(super) fn add_work(&self, now: Instant, has_layer: bool, program: Program) -> bool {
        let mut state = self.state.lock();
        let work = state.work.get_or_insert_with(|| FirstWork {
            submitted: now,
            in_frames: None,
            subscriber: dispatcher::get_default(Dispatch::downgrade),
            has_layer,
            expects_labels: program.expects_labels,
        });
        work.has_layer |= has_layer;
        match program.ends_frames {
            true => now - *work.in_frames.get_or_insert(now) >= WARN_AFTER,
            false => now - work.submitted >= WARN_AFTER_LOADING,
        }
    }

    /// The subscriber to tell if none holds the layer.
    pub(super) fn subscriber(&self) -> Option<Dispatch> {
        let subscriber = self.state.lock().work.as_ref()?.subscriber.clone();
        subscriber.upgrade()
    }

    /// The explanation, the first time that there is one. Before the exit, an instance may yet come.
    pub(super) fn take_warning(&self, is_exit: bool) -> Option<String> {
        let mut state = self.state.lock();
        if self.is_over() || state.has_warned || (state.work.is_none() && !is_exit) {
            return None;
        }
        let warning = state.explanation();
        state.has_warned = warning.is_some();
        warning
    }

    pub(super) fn explanation(&self) -> Option<String> {
        (!self.is_over()).then(|| self.state.lock().explanation())?
    }
}

impl State {
    fn explanation(&self) -> Option<String> {
        let Some(work) = &self.work else {
            let text = "No Vulkan instance has been created since `watch_process`. Call that before \
                        the program or its library creates one, and with wgpu, choose its Vulkan backend.";
            return self.awaits_instance.then(|| text.to_owned());
        };
        let mut text = "GPU work was submitted, but there has been no zone.".to_owned();
        if work.expects_labels {
            text += " `label_zones` is on, but no debug-utils label has arrived; enable \
                     `VK_EXT_debug_utils` and the labels of the library that records, and load the \
                     label commands through the watched entry.";
        }
        for (&(mistake, _), callsite) in &self.suspects {
            text += &format!(" The span {} {}.", callsite.describe(), mistake.text());
        }
        if !work.has_layer {
            text += " No subscriber holds the `GpuLayer`, so it sees no spans; install it, as in \
                     `tracing_subscriber::registry().with(layer).init()`.";
        } else if self.suspects.is_empty() {
            text += " No span with `gpu = cmd.as_raw()` or `gpu = true` has reached the layer. Add \
                     one, or let it through the subscriber's filter: an `EnvFilter` needs \
                     `RUST_LOG=info` for an `info_span!`, unless it is only on the log layer, as in \
                     `fmt::layer().with_filter(filter)`.";
        }
        if work.has_layer {
            text.extend(disabled_levels(STATIC_MAX_LEVEL, LevelFilter::current()));
        }
        Some(text)
    }
}

/// Says what disables an `info_span!`, if the build's most verbose level does, or the filter's.
fn disabled_levels(built: LevelFilter, filtered: LevelFilter) -> Option<String> {
    if built < LevelFilter::INFO {
        return Some(format!(
            " This build has no span below the level `{built}`, whatever the filter; remove the \
             feature `max_level_{built}` or `release_max_level_{built}` of `tracing`."
        ));
    }
    (filtered < LevelFilter::INFO)
        .then(|| format!(" The filter now disables every span below the level `{filtered}`."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_that_the_build_lacks_are_not_blamed_on_the_filter() {
        let [warn, info] = [LevelFilter::WARN, LevelFilter::INFO];
        let text = |built, filtered| disabled_levels(built, filtered).unwrap_or_default();
        assert!(text(warn, info).contains("`release_max_level_warn`"));
        assert!(text(info, warn).starts_with(" The filter now disables"));
        assert_eq!(text(info, info), "");
    }
}
