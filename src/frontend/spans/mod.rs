//! Spans to edges, and CPU spans and events to the outputs that show them.
//!
//! The layer never calls Vulkan and never emits an event.

mod callsites;
mod choice;
mod empty;
mod entered;
mod interest;
mod live;
mod values;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::Interest;
use tracing::{Dispatch, Event, Metadata, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::Context;

use self::callsites::Callsites;
use self::empty::EmptySpans;
pub use self::entered::add_work;
use self::interest::CallsiteInterest;
use self::live::{LiveSpan, LiveSpans};
use self::values::{Gpu, Values};
use crate::engine::frames::CpuHook;
use crate::engine::health::Holder;
use crate::engine::intercept::is_physical_device;
use crate::engine::no_zones::Mistake;
use crate::engine::options::COMPILED_OUT;
use crate::engine::record::{Target, Update, lookup, thread};
use crate::engine::shared::ProfilerShared;
use crate::model::{Callsite, LossReason};

/// The [`Layer`] that turns spans with a `gpu` field into GPU zones.
///
/// It disables no callsite, so give the subscriber a [filter](crate::manual::filters).
///
/// ```
/// use tracing_subscriber::prelude::*;
///
/// let (layer, profiler) = tracing_vulkan::GpuLayer::builder().build();
/// tracing_subscriber::registry().with(layer).init();
/// ```
pub struct GpuLayer {
    profiler: Arc<ProfilerShared>,
    spans: LiveSpans,
    callsites: Callsites,
    empty_spans: EmptySpans,
    interest: CallsiteInterest,
    /// Whether spans with no `gpu` field matter.
    follows_all: bool,
    /// What each span needs of the profiler, at hand.
    id: u32,
    max_field_len: usize,
    cpu_hook: Option<Arc<dyn CpuHook>>,
}

impl GpuLayer {
    pub(crate) fn new(profiler: Arc<ProfilerShared>) -> Self {
        Self {
            follows_all: choice::may_imply_gpu(&profiler.options) || profiler.span_hook.is_some(),
            id: profiler.id,
            max_field_len: profiler.options.max_field_len,
            cpu_hook: profiler.span_hook.clone(),
            spans: LiveSpans::default(),
            callsites: Callsites::default(),
            empty_spans: EmptySpans::default(),
            interest: CallsiteInterest::default(),
            profiler,
        }
    }

    /// What a `gpu` value points at.
    #[inline(always)]
    fn target(&self, gpu: Gpu, span: &LiveSpan, callsite: Callsite) -> Target {
        let Gpu::Handle(handle) = gpu else {
            return self.target_without_handle(gpu, callsite);
        };
        let buffer = lookup::bind(self.id, handle);
        buffer.map_or_else(|| self.miss(handle, span, callsite), Target::Buffer)
    }

    #[inline(never)]
    fn target_without_handle(&self, gpu: Gpu, callsite: Callsite) -> Target {
        let profiler = self.id;
        let implied = match gpu {
            Gpu::Thread => false,
            Gpu::Unset | Gpu::Other if choice::implies_gpu(&self.profiler.options, callsite) => {
                true
            }
            Gpu::Unset | Gpu::Other if callsite.mentions_gpu() => {
                return self.suspect(gpu, callsite);
            }
            _ => return Target::Cpu,
        };
        Target::Thread { profiler, implied }
    }

    #[cold]
    fn suspect(&self, gpu: Gpu, callsite: Callsite) -> Target {
        let mistake = match (gpu, callsite.gpu_field()) {
            (_, None) => Mistake::MissingField,
            (Gpu::Unset, _) => Mistake::Unset,
            _ => Mistake::NotHandle,
        };
        self.profiler.health.suspect(callsite, mistake);
        Target::Cpu
    }

    /// A number that names no command buffer is one loss for the span.
    #[cold]
    fn miss(&self, number: u64, span: &LiveSpan, callsite: Callsite) -> Target {
        /// A smaller number is no stale handle. It may be an argument: the index of a GPU, or -1.
        const MIN_HANDLE: u64 = 4096;

        if self.profiler.is_replaced.load(Relaxed) {
            return Target::Cpu;
        }
        if is_physical_device(number) {
            return self.suspect(Gpu::Other, callsite);
        }
        if !span.counted_as_lost.swap(true, Relaxed) {
            let reason = LossReason::UnknownCommandBuffer;
            self.profiler.health.record_loss(reason, Some(callsite), 1);
            if number.cast_signed().unsigned_abs() >= MIN_HANDLE || self.empty_spans.knows(callsite)
            {
                self.profiler.frames.note_lost_zone();
            }
            self.empty_spans.check_for_device(&self.profiler);
        }
        Target::Cpu
    }

    #[inline]
    fn new_span(&self, attributes: &Attributes<'_>, id: &Id, callsite: Callsite) {
        let mut values = Values::new(callsite.gpu_field(), self.max_field_len);
        attributes.record(&mut values);
        let span = self.spans.insert(id);
        span.state.start(callsite);
        span.state
            .set_target(self.target(values.gpu, span, callsite));
        if values.has_fields() {
            self.set_fields(&mut values, span, callsite);
        }
    }

    #[inline(never)]
    fn set_fields(&self, values: &mut Values, span: &LiveSpan, callsite: Callsite) {
        values.take_name_from(&self.profiler.options.name_fields, callsite);
        span.state.set_fields(values.packed_fields());
    }

    #[inline(never)]
    fn mark(&self, event: &Event<'_>) {
        let callsite = self.callsites.of(event.metadata());
        let mut values = Values::new(callsite.gpu_field(), self.max_field_len);
        event.record(&mut values);
        let buffer = match values.gpu {
            Gpu::Unset | Gpu::Other | Gpu::Off => return,
            Gpu::Thread => None,
            Gpu::Handle(handle) => match lookup::bind(self.id, handle) {
                None => return,
                buffer => buffer,
            },
        };
        let name = values.event_name(callsite);
        let mark = Update::Mark(name.as_bytes().into());
        if let Some(Err(_)) = thread::current().map(|thread| thread.update(self.id, buffer, mark)) {
            self.profiler.health.record_lost_marks(1);
        }
    }
}

impl<S: Subscriber> Layer<S> for GpuLayer {
    fn on_register_dispatch(&self, dispatch: &Dispatch) {
        self.interest.follow(dispatch);
        *self.profiler.health.holder.lock() = Some(Holder {
            dispatch: dispatch.downgrade(),
            holds: |dispatch, health| {
                let layer = dispatch.downcast_ref::<Self>();
                layer.is_some_and(|layer| std::ptr::eq(&*layer.profiler.health, health))
            },
        });
    }

    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        self.callsites.refresh(metadata);
        self.interest.get()
    }

    #[inline]
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, _: Context<'_, S>) {
        if COMPILED_OUT {
            return;
        }
        let callsite = self.callsites.of(attributes.metadata());
        if self.follows_all || callsite.mentions_gpu() {
            self.new_span(attributes, id, callsite);
        }
    }

    fn on_record(&self, id: &Id, record: &Record<'_>, _: Context<'_, S>) {
        let Some(span) = self.spans.get(id) else {
            return;
        };
        let Some(callsite) = span.state.callsite() else {
            return;
        };
        let mut values = Values::new(callsite.gpu_field(), self.max_field_len);
        record.record(&mut values);
        values.take_name_from(&self.profiler.options.name_fields, callsite);
        let target = match values.gpu {
            Gpu::Unset => None,
            Gpu::Other => {
                self.suspect(Gpu::Other, callsite);
                None
            }
            gpu => Some(self.target(gpu, span, callsite)),
        };
        let Some(thread) = thread::current() else {
            return;
        };
        if !values.packed_fields().0.is_empty() {
            thread.amend(&span.state, values.packed_fields());
        }
        if let Some(target) = target.filter(|&target| target != span.state.target()) {
            thread.retarget(&span.state, target);
        }
    }

    #[inline]
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if COMPILED_OUT {
            return;
        }
        if event.metadata().fields().field("gpu").is_some() {
            self.mark(event);
        }
        self.tell(|hook| hook.event(event));
    }

    #[inline]
    fn on_enter(&self, id: &Id, _: Context<'_, S>) {
        if let Some(span) = self.spans.get(id) {
            self.enter(&span.state);
        }
    }

    #[inline]
    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        if let Some(span) = self.spans.get(id) {
            self.exit(&span.state);
        }
    }

    #[inline]
    fn on_close(&self, id: Id, _: Context<'_, S>) {
        if let Some(span) = self.spans.get(&id) {
            if span.state.is_entered() {
                self.exit_for_good(&span.state);
            }
            self.spans.remove(span);
        }
    }
}

impl fmt::Debug for GpuLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GpuLayer")
            .field("options", &self.profiler.options)
            .finish_non_exhaustive()
    }
}
