//! Spans to edges, and CPU spans to the outputs that show them.
//!
//! The layer never calls Vulkan and never emits an event.

mod callsites;
mod empty;
mod entered;
mod state;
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
use self::state::{SpanState, SpanTarget, Spans};
use self::values::{Gpu, Values};
use crate::engine::options::COMPILED_OUT;
use crate::engine::record::{Update, lookup, thread};
use crate::engine::shared::ProfilerShared;
use crate::model::{Callsite, LossReason};

/// The [`Layer`] that turns spans with a `gpu` field into GPU zones.
///
/// It disables no callsite, so other layers see what they saw without it.
///
/// ```
/// use tracing_subscriber::prelude::*;
///
/// let (layer, profiler) = tracing_vulkan::GpuLayer::builder().build();
/// tracing_subscriber::registry().with(layer).init();
/// ```
pub struct GpuLayer {
    profiler: Arc<ProfilerShared>,
    spans: Spans,
    callsites: Callsites,
    empty_spans: EmptySpans,
    /// Whether spans with no `gpu` field matter.
    follows_all: bool,
    shows_cpu_spans: bool,
}

impl GpuLayer {
    pub(crate) fn new(profiler: Arc<ProfilerShared>) -> Self {
        Self {
            follows_all: profiler.options.all_spans || !profiler.span_hooks.is_empty(),
            shows_cpu_spans: !profiler.span_hooks.is_empty(),
            spans: Spans::default(),
            callsites: Callsites::default(),
            empty_spans: EmptySpans::default(),
            profiler,
        }
    }

    /// What a `gpu` value points at. A number that names nothing is one loss for the span.
    #[inline(always)]
    fn target(&self, gpu: Gpu, callsite: Callsite, state: &SpanState) -> SpanTarget {
        match gpu {
            Gpu::Unset if self.profiler.options.all_spans => SpanTarget::Thread { implied: true },
            Gpu::Unset | Gpu::Off => SpanTarget::Cpu,
            Gpu::Thread => SpanTarget::Thread { implied: false },
            Gpu::Handle(handle) => lookup::bind(self.profiler.id, handle)
                .map_or_else(|| self.miss(callsite, state), SpanTarget::Buffer),
        }
    }

    #[cold]
    fn miss(&self, callsite: Callsite, state: &SpanState) -> SpanTarget {
        if !state.counted_as_lost.swap(true, Relaxed) {
            self.profiler
                .health
                .record_loss(LossReason::UnknownCommandBuffer, Some(callsite), 1);
            self.empty_spans.check_for_device(&self.profiler);
        }
        SpanTarget::Cpu
    }

    #[inline(never)]
    fn new_span(&self, attributes: &Attributes<'_>, id: &Id) {
        let callsite = self.callsites.of(attributes.metadata());
        let mut values = Values::new(self.profiler.options.max_field_len);
        attributes.record(&mut values);
        self.spans.insert(id, |state| {
            state.start(callsite, values.packed_fields());
            state.set_target(self.target(values.gpu, callsite, state));
        });
    }

    #[inline(never)]
    fn mark(&self, event: &Event<'_>) {
        let mut values = Values::new(self.profiler.options.max_field_len);
        event.record(&mut values);
        let buffer = match values.gpu {
            Gpu::Unset | Gpu::Off => return,
            Gpu::Thread => None,
            Gpu::Handle(handle) => match lookup::bind(self.profiler.id, handle) {
                None => return,
                buffer => buffer,
            },
        };
        let name = values.event_name(self.callsites.of(event.metadata()));
        entered::note(
            self.profiler.id,
            buffer,
            Update::Mark(name.as_bytes().into()),
        );
    }
}

#[inline]
fn has_gpu_field(metadata: &Metadata<'_>) -> bool {
    metadata.fields().field("gpu").is_some()
}

impl<S: Subscriber> Layer<S> for GpuLayer {
    fn on_register_dispatch(&self, dispatch: &Dispatch) {
        *self.profiler.health.dispatch.lock() = Some(dispatch.downgrade());
    }

    /// Asking for `sometimes` makes `tracing` call `enabled` before each span and event. Without
    /// that, a verdict which `enabled!` left in another layer's filter would swallow the next one.
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        self.callsites.refresh(metadata);
        Interest::sometimes()
    }

    #[inline]
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, _: Context<'_, S>) {
        if !COMPILED_OUT && (self.follows_all || has_gpu_field(attributes.metadata())) {
            self.new_span(attributes, id);
        }
    }

    fn on_record(&self, id: &Id, record: &Record<'_>, _: Context<'_, S>) {
        self.spans.with(id, |state| {
            let mut values = Values::new(self.profiler.options.max_field_len);
            record.record(&mut values);
            if !values.packed_fields().0.is_empty() {
                state.amend(values.packed_fields());
                state.view(|span| match state.target() {
                    SpanTarget::Buffer(buffer) => buffer.amend(span.id, span.packed_fields),
                    SpanTarget::Thread { .. } => thread::amend(span.id, span.packed_fields),
                    SpanTarget::Cpu => {}
                });
            }
            if let Some(callsite) = state.callsite().filter(|_| values.gpu != Gpu::Unset) {
                self.retarget(id, state, self.target(values.gpu, callsite, state));
            }
        });
    }

    #[inline]
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if !COMPILED_OUT && has_gpu_field(event.metadata()) {
            self.mark(event);
        }
    }

    #[inline]
    fn on_enter(&self, id: &Id, _: Context<'_, S>) {
        self.spans.with(id, |state| self.enter(id, state));
    }

    #[inline]
    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        self.spans.with(id, |state| self.exit(id, state));
    }

    #[inline]
    fn on_close(&self, id: Id, _: Context<'_, S>) {
        self.spans.remove(&id);
    }
}

impl fmt::Debug for GpuLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GpuLayer")
            .field("options", &self.profiler.options)
            .finish_non_exhaustive()
    }
}
