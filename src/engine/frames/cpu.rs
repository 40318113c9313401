//! The private way in which CPU spans, events, frame ends and memory use reach the outputs.

use std::sync::Arc;

use crate::engine::health::HealthLog;
use crate::model::{Callsite, PackedFields, SpanId};

/// A span as it is entered or left.
#[derive(Clone, Copy, Debug)]
#[allow(dead_code, reason = "only outputs behind features show CPU spans")]
pub(crate) struct CpuSpan<'a> {
    /// Shared with the GPU zones that the span makes.
    pub id: SpanId,
    pub callsite: Callsite,
    /// The run-time name, colour and fields. The `gpu` value is never among them.
    pub packed_fields: PackedFields<'a>,
}

impl CpuSpan<'_> {
    /// The id of each span that stands for a Vulkan call, and so has no zones.
    pub(crate) const OF_CALL: SpanId = SpanId(0);
}

/// Called on the application's threads, so it must be quick, and never wait or emit events.
///
/// On each thread, `begin` and `end` nest strictly: when spans are left out of order, the layer
/// ends the inner ones and begins them again.
pub(crate) trait CpuHook: Send + Sync + 'static {
    /// Whether `begin`, `end` and `event` are wanted. Asked once, when the layer is built.
    fn wants_spans(&self) -> bool {
        true
    }

    fn begin(&self, span: CpuSpan<'_>);

    /// Ends the innermost span that this thread began.
    ///
    /// `amended` is that span with all of its current fields, if any has changed since `begin`.
    fn end(&self, amended: Option<CpuSpan<'_>>);

    /// An event has passed the subscriber's filters.
    fn event(&self, _event: &tracing::Event<'_>) {}

    /// A frame has just ended, and its zones are still to come.
    ///
    /// Calls come in order and never overlap. A partial frame may end on a background thread.
    fn frame_ended(&self, _index: u64, _partial: bool) {}

    /// The application now holds this many bytes of a memory heap. Calls for one heap come in order.
    fn heap_changed(&self, _heap: &Arc<str>, _bytes: u64) {}
}

/// The hooks that show CPU spans, as one. `None` if there are none.
pub(crate) fn span_hook(
    hooks: &[Arc<dyn CpuHook>],
    health: &Arc<HealthLog>,
) -> Option<Arc<dyn CpuHook>> {
    let mut hooks = Vec::from_iter(hooks.iter().filter(|hook| hook.wants_spans()).cloned());
    match hooks.len() {
        0 | 1 => hooks.pop(),
        _ => Some(Arc::new(Several(hooks, health.clone()))),
    }
}

/// A panic in one of them keeps none of the others from its call.
struct Several(Vec<Arc<dyn CpuHook>>, Arc<HealthLog>);

impl CpuHook for Several {
    fn begin(&self, span: CpuSpan<'_>) {
        for hook in &self.0 {
            self.1.guard("an output", || hook.begin(span));
        }
    }

    fn end(&self, amended: Option<CpuSpan<'_>>) {
        for hook in self.0.iter().rev() {
            self.1.guard("an output", || hook.end(amended));
        }
    }

    fn event(&self, event: &tracing::Event<'_>) {
        for hook in &self.0 {
            self.1.guard("an output", || hook.event(event));
        }
    }
}
