//! The spans that this thread has entered, and what each entry opened.

use std::cell::RefCell;

use smallvec::SmallVec;
use tracing::span::Id;

use super::GpuLayer;
use super::state::{SpanState, SpanTarget};
use crate::engine::frames::CpuSpan;
use crate::engine::record::{Binding, Span, Update, thread};
use crate::model::{LossReason, PackedFields, SpanId, Work};

/// What must be undone when an entry ends.
#[derive(Clone, Copy)]
enum Opened {
    /// Nothing, and its callsite has no `gpu` field that could change that.
    Nothing,
    /// Counted in the span's state, where a later `gpu` value finds it.
    Waiting,
    Thread {
        implied: bool,
    },
    Buffer(Binding),
    /// Nothing, as the command buffer's recording is untimed.
    Skipped(Binding, u32),
}

#[derive(Clone, Copy)]
struct Entered {
    profiler: u32,
    key: u64,
    span: SpanId,
    opened: Opened,
}

thread_local! {
    static ENTERED: RefCell<Vec<Entered>> = const { RefCell::new(Vec::new()) };
}

/// Gives `None` while the thread is being torn down.
#[inline(always)]
fn with_entered<R>(change: impl FnOnce(&mut Vec<Entered>) -> Option<R>) -> Option<R> {
    ENTERED
        .try_with(|entered| change(&mut *entered.try_borrow_mut().ok()?))
        .ok()?
}

impl GpuLayer {
    #[inline(never)]
    pub(super) fn enter(&self, id: &Id, state: &SpanState) {
        with_entered(|entered| {
            let entry = Entered {
                profiler: self.profiler.id,
                key: id.into_u64(),
                span: state.id(),
                opened: self.open(state),
            };
            entered.push(entry);
            if self.shows_cpu_spans {
                self.begin_on_cpu(state);
            }
            Some(())
        });
    }

    #[inline(never)]
    pub(super) fn exit(&self, id: &Id, state: &SpanState) {
        let (profiler, key) = (self.profiler.id, id.into_u64());
        let innermost = with_entered(|entered| {
            entered
                .pop_if(|last| last.key == key && last.profiler == profiler)
                .map(|last| last.opened)
        });
        match innermost {
            Some(Opened::Buffer(buffer)) => self.note_use(state, buffer.exit(state.id())),
            Some(Opened::Skipped(buffer, recording)) if !buffer.timed_since(recording) => {}
            Some(opened) => self.close(state, opened),
            None => return self.exit_out_of_order(key, state),
        }
        if self.shows_cpu_spans {
            self.profiler
                .span_hooks
                .iter()
                .rev()
                .for_each(|hook| hook.end(None));
        }
    }

    #[cold]
    fn exit_out_of_order(&self, key: u64, state: &SpanState) {
        let profiler = self.profiler.id;
        with_entered(|entered| {
            let index = entered
                .iter()
                .rposition(|entry| entry.key == key && entry.profiler == profiler)?;
            let entry = entered.remove(index);
            if self.shows_cpu_spans {
                self.end_on_cpu(&entered[index..]);
            }
            self.close(state, entry.opened);
            Some(())
        });
    }

    #[inline(never)]
    fn begin_on_cpu(&self, state: &SpanState) {
        state.view(
            |Span {
                 id,
                 callsite,
                 packed_fields,
             }| {
                let packed_fields = PackedFields(packed_fields);
                self.profiler.span_hooks.iter().for_each(|hook| {
                    hook.begin(CpuSpan {
                        id,
                        callsite,
                        packed_fields,
                    });
                });
            },
        );
    }

    /// Viewers need strict nesting, so spans that outlive an older one are split there.
    fn end_on_cpu(&self, younger: &[Entered]) {
        let end = || {
            self.profiler
                .span_hooks
                .iter()
                .rev()
                .for_each(|hook| hook.end(None));
        };
        let younger = younger
            .iter()
            .filter(|entry| entry.profiler == self.profiler.id);
        younger.clone().for_each(|_| end());
        end();
        for entry in younger {
            self.spans
                .with(&Id::from_u64(entry.key), |state| self.begin_on_cpu(state));
        }
    }

    #[inline(always)]
    fn open(&self, state: &SpanState) -> Opened {
        match state.target() {
            SpanTarget::Buffer(buffer) => match buffer.untimed() {
                Some(recording) => Opened::Skipped(buffer, recording),
                None => {
                    state.view(|span| buffer.enter(span));
                    Opened::Buffer(buffer)
                }
            },
            target => self.open_unnamed(state, target),
        }
    }

    #[inline(never)]
    fn open_unnamed(&self, state: &SpanState, target: SpanTarget) -> Opened {
        match target {
            SpanTarget::Thread { implied } => {
                state.view(|span| thread::enter(self.profiler.id, span));
                Opened::Thread { implied }
            }
            SpanTarget::Cpu if state.callsite().is_some_and(|c| c.has_gpu_field()) => {
                state.cold.lock().waiting += 1;
                Opened::Waiting
            }
            SpanTarget::Cpu | SpanTarget::Buffer(_) => Opened::Nothing,
        }
    }

    #[inline(never)]
    fn close(&self, state: &SpanState, opened: Opened) {
        let used = match opened {
            Opened::Buffer(buffer) => buffer.exit(state.id()),
            Opened::Thread { implied } => thread::exit(state.id()).filter(|_| !implied),
            Opened::Waiting => {
                let mut cold = state.cold.lock();
                cold.waiting -= 1;
                let last = cold.waiting == 0;
                cold.opened_late
                    .take_if(|_| last)
                    .and_then(|buffer| buffer.exit(state.id()))
            }
            Opened::Skipped(buffer, recording) if buffer.timed_since(recording) => {
                return self.profiler.health.record_loss(
                    LossReason::EnteredUntimed,
                    state.callsite(),
                    1,
                );
            }
            Opened::Skipped(..) | Opened::Nothing => None,
        };
        self.note_use(state, used);
    }

    /// `used` is present if an entry has closed, and says whether a recording saw it.
    #[inline(always)]
    fn note_use(&self, state: &SpanState, used: Option<bool>) {
        if let (Some(used), Some(callsite)) = (used, state.callsite()) {
            self.empty_spans.note(&self.profiler, callsite, used);
        }
    }

    /// Gives a span a new `gpu` value, which also applies to its open entries.
    pub(super) fn retarget(&self, id: &Id, state: &SpanState, target: SpanTarget) {
        if target == state.target() {
            return;
        }
        state.set_target(target);
        with_entered(|entered| {
            let own = |entry: &&mut Entered| {
                entry.key == id.into_u64() && entry.profiler == self.profiler.id
            };
            for entry in entered.iter_mut().filter(own) {
                self.close(state, entry.opened);
                entry.opened = self.open(state);
            }
            Some(())
        });

        // Those that still wait are on other threads.
        let mut cold = state.cold.lock();
        if let Some(buffer) = cold.opened_late.take() {
            buffer.exit(state.id());
        }
        if let (SpanTarget::Buffer(buffer), Some(span)) = (target, state.view_with(Some(&cold)))
            && cold.waiting > 0
        {
            buffer.enter(span);
            cold.opened_late = Some(buffer);
        }
    }
}

/// Sends a note to the innermost zone of a command buffer, or else of this thread.
pub(super) fn note(profiler: u32, buffer: Option<Binding>, kind: Update) {
    let applies = |entry: &&Entered| {
        profiler == entry.profiler
            && match entry.opened {
                Opened::Thread { .. } => true,
                Opened::Buffer(own) | Opened::Skipped(own, _) => {
                    buffer.is_none_or(|buffer| buffer == own)
                }
                Opened::Nothing | Opened::Waiting => false,
            }
    };
    let innermost = with_entered(|entered| entered.iter().rfind(applies).copied());
    let span = innermost.map(|entry| entry.span);
    match (innermost.map(|entry| entry.opened), buffer) {
        (Some(Opened::Skipped(..)), _) => {}
        (Some(Opened::Buffer(buffer)), _) | (_, Some(buffer)) => buffer.note(span, kind),
        // With no span, nothing says which command buffer it is for.
        (_, None) => {
            if let Some(span) = span {
                thread::note(span, kind);
            }
        }
    }
}

/// Adds work to the zone of the innermost `gpu` span that this thread has entered.
///
/// Use it for what the commands do not tell, such as the draws behind an indirect command. With
/// no such span, or none in which a command is recorded, it does nothing.
///
/// ```
/// use tracing_vulkan::Work;
///
/// let _span = tracing::info_span!("grass", gpu = true).entered();
/// // Record an indirect draw.
/// tracing_vulkan::add_work(Work::new().with_instances(50_000));
/// ```
pub fn add_work(work: Work) {
    let profilers = with_entered(|entered| {
        let mut profilers = SmallVec::<[u32; 4]>::new();
        for entry in entered.iter() {
            if !profilers.contains(&entry.profiler) {
                profilers.push(entry.profiler);
            }
        }
        Some(profilers)
    });
    for profiler in profilers.unwrap_or_default() {
        note(profiler, None, Update::Work(work));
    }
}
