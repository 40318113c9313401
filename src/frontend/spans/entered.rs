//! Entering and leaving a span, for recordings and for the outputs that show CPU spans.

use smallvec::SmallVec;

use super::GpuLayer;
use crate::engine::frames::CpuSpan;
use crate::engine::record::thread::{self, ThreadSpans};
use crate::engine::record::{EntryCell, SpanState, Target, Update};
use crate::model::Work;

/// Shows a span as it is now.
#[inline]
fn show(span: &SpanState, to: impl FnOnce(CpuSpan<'_>)) {
    if let (id, Some(callsite)) = (span.id(), span.callsite()) {
        span.with_fields(|packed_fields| {
            to(CpuSpan {
                id,
                callsite,
                packed_fields,
            })
        });
    }
}

impl GpuLayer {
    #[inline(never)]
    pub(super) fn enter(&self, span: &'static SpanState) {
        thread::with(|thread| {
            self.remove_left(thread);
            thread.enter(self.profiler.id, span);
            if self.shows_cpu_spans {
                self.begin_on_cpu(span);
            }
        });
    }

    #[inline(never)]
    pub(super) fn exit(&self, span: &SpanState) {
        thread::with(|thread| {
            self.remove_left(thread);
            let open = thread.open();
            let Some(index) = open.iter().rposition(|cell| cell.span_id() == span.id()) else {
                return thread.exit_elsewhere(span);
            };
            if let Target::Buffer(_) | Target::Thread { implied: false, .. } = span.target()
                && let Some(callsite) = span.callsite()
            {
                // Entering an open span again is no sign of a mistake.
                let is_seen = |cell: &EntryCell| cell.is_seen() && cell.span_id() == span.id();
                let used = open[..=index].iter().rev().any(is_seen);
                self.empty_spans.note(&self.profiler, callsite, used);
            }
            self.remove(thread, index);
        });
    }

    /// Removes the entries that were left on another thread, or found to be forgotten.
    #[inline]
    fn remove_left(&self, thread: ThreadSpans<'_>) {
        #[cold]
        fn remove(layer: &GpuLayer, thread: ThreadSpans<'_>, index: usize) {
            layer.remove(thread, index);
        }
        while let Some(index) = thread.owner.find_left(self.profiler.id) {
            remove(self, thread, index);
        }
    }

    #[inline(always)]
    fn remove(&self, thread: ThreadSpans<'_>, index: usize) {
        if self.shows_cpu_spans {
            match &thread.open()[index..] {
                [innermost] => self.end_on_cpu(innermost),
                from_outer => self.end_outer_on_cpu(from_outer),
            }
        }
        thread.exit(index);
    }

    #[inline(never)]
    fn begin_on_cpu(&self, span: &SpanState) {
        show(span, |span| {
            self.profiler
                .span_hooks
                .iter()
                .for_each(|hook| hook.begin(span));
        });
    }

    #[inline(never)]
    fn end_on_cpu(&self, cell: &EntryCell) {
        let end = |amended: Option<CpuSpan<'_>>| {
            self.profiler
                .span_hooks
                .iter()
                .rev()
                .for_each(|hook| hook.end(amended));
        };
        match cell.entry() {
            Some(entry)
                if entry.span.amendments() != cell.origin().amendments && entry.is_alive() =>
            {
                show(entry.span, |span| end(Some(span)));
            }
            _ => end(None),
        }
    }

    /// Ends the first of these entries. Viewers need strict nesting, so the others are split there.
    #[cold]
    fn end_outer_on_cpu(&self, cells: &[EntryCell]) {
        let own = cells
            .iter()
            .filter(|cell| cell.origin().profiler == self.profiler.id);
        own.clone().rev().for_each(|cell| self.end_on_cpu(cell));
        for entry in own.skip(1).filter_map(EntryCell::entry) {
            self.begin_on_cpu(entry.span);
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
    thread::with(|thread| {
        let mut profilers = SmallVec::<[u32; 4]>::new();
        for profiler in thread.open().iter().map(|cell| cell.origin().profiler) {
            if !profilers.contains(&profiler) {
                profilers.push(profiler);
                // Only a mark can be refused.
                let _ = thread.update(profiler, None, Update::Work(work));
            }
        }
    });
}
