//! Entering and leaving a span, for recordings and for the outputs that show CPU spans.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::GpuLayer;
use crate::engine::frames::{CpuHook, CpuSpan};
use crate::engine::record::thread::{self, ThreadSpans};
use crate::engine::record::{EntryCell, SpanState, Target, Update};
use crate::model::Work;

/// Shows a span as it is now.
#[inline(always)]
fn show(span: &SpanState, to: impl FnOnce(CpuSpan<'_>)) {
    span.with_fields(move |packed_fields| {
        if let (id, Some(callsite)) = (span.id(), span.callsite()) {
            to(CpuSpan {
                id,
                callsite,
                packed_fields,
            });
        }
    });
}

impl GpuLayer {
    #[inline]
    pub(super) fn enter(&self, span: &'static SpanState) {
        let Some(thread) = self.thread() else { return };
        let cell = thread.enter(self.id, span);
        if self.cpu_hook.is_some() {
            self.begin_on_cpu(cell, span);
        }
    }

    #[inline]
    pub(super) fn exit(&self, span: &SpanState) {
        let Some(thread) = self.thread() else { return };
        let top = thread.owner.top();
        if top.span_id() != span.id() {
            return self.exit_out_of_order(thread, span);
        }
        if self.cpu_hook.is_some() {
            self.end_on_cpu(top, span);
        }
        self.note_use(thread, top, span);
        thread.exit_top(top, span);
    }

    /// A span has closed although it is entered, as its guard was forgotten.
    #[cold]
    pub(super) fn exit_for_good(&self, span: &SpanState) {
        if let Some(thread) = thread::current() {
            while thread.exit_anywhere(span) {}
            self.remove_left(thread);
        }
    }

    /// This thread's spans, without those that were left from outside.
    #[inline(always)]
    fn thread(&self) -> Option<ThreadSpans> {
        let thread = thread::current()?;
        if thread.owner.may_have_left() {
            self.remove_left(thread);
        }
        Some(thread)
    }

    #[cold]
    fn remove_left(&self, thread: ThreadSpans) {
        while let Some(cell) = thread.owner.find_left(self.id) {
            self.remove(thread, cell);
        }
    }

    #[cold]
    fn exit_out_of_order(&self, thread: ThreadSpans, span: &SpanState) {
        match thread
            .owner
            .newest_first()
            .find(|cell| cell.span_id() == span.id())
        {
            Some(cell) => {
                self.note_use(thread, cell, span);
                self.remove(thread, cell);
            }
            // The guard was sent from the thread that entered the span.
            None => drop(thread.exit_anywhere(span)),
        }
    }

    /// Removes any entry. Viewers need strict nesting, so the CPU spans inside it are split there.
    fn remove(&self, thread: ThreadSpans, cell: &'static EntryCell) {
        let own =
            |cell: &'static EntryCell| cell.last_entry().filter(|_| cell.profiler() == self.id);
        let inside = thread
            .owner
            .newest_first()
            .take_while(|&other| !std::ptr::eq(other, cell));
        for entry in inside.chain([cell]).filter_map(own) {
            self.end_on_cpu(entry.cell, entry.span);
        }
        for entry in cell.newer().filter_map(own) {
            self.begin_on_cpu(entry.cell, entry.span);
        }
        thread.exit(cell);
    }

    /// Notes whether a command was recorded during an entry that is about to be left.
    #[inline(always)]
    fn note_use(&self, thread: ThreadSpans, cell: &'static EntryCell, span: &SpanState) {
        match span.callsite() {
            Some(callsite) if cell.is_seen() => {
                self.empty_spans.note(&self.profiler, callsite, true);
            }
            _ if span.is_cpu_only() => {}
            _ => self.note_empty(thread, cell),
        }
    }

    #[inline(never)]
    fn note_empty(&self, thread: ThreadSpans, cell: &'static EntryCell) {
        let Some(entry) = cell.entry() else { return };
        thread.withdraw_notes(entry);
        // Entering an open span again is no sign of a mistake.
        let is_like = |other: &&EntryCell| other.span_id() == entry.span_id;
        if let Target::Buffer(_) | Target::Thread { implied: false, .. } = entry.span.target()
            && let Some(callsite) = entry.span.callsite()
            && thread.owner.newest_first().filter(is_like).count() == 1
        {
            self.empty_spans.note(&self.profiler, callsite, false);
        }
    }

    #[inline(always)]
    fn begin_on_cpu(&self, cell: &EntryCell, span: &SpanState) {
        cell.amendments.store(span.amendments(), Relaxed);
        show(span, move |span| {
            self.tell(|hook| hook.begin(span));
        });
    }

    /// Hooks call other libraries, whose panics must not reach the application. Unlike
    /// `HealthLog::guard`, this reads the profiler only after one, as it runs twice for each span.
    #[inline(always)]
    pub(super) fn tell(&self, call: impl FnOnce(&dyn CpuHook)) {
        if let Some(hook) = &self.cpu_hook
            && let Err(panic) = catch_unwind(AssertUnwindSafe(|| call(&**hook)))
        {
            self.profiler.health.report_panic("an output", &*panic);
        }
    }

    #[inline(always)]
    fn end_on_cpu(&self, cell: &EntryCell, span: &SpanState) {
        if span.amendments() != cell.amendments.load(Relaxed) && span.id() == cell.span_id() {
            return self.end_amended_on_cpu(span);
        }
        self.tell(|hook| hook.end(None));
    }

    #[cold]
    fn end_amended_on_cpu(&self, span: &SpanState) {
        show(span, |span| {
            self.tell(|hook| hook.end(Some(span)));
        });
    }
}

/// Adds work to the zone of the innermost `gpu` span that this thread has entered.
///
/// Use it for what the commands do not tell, such as the draws behind an indirect command. With
/// no such span, or none in which a command is recorded, it does nothing.
///
/// In a `gpu = true` span, it goes to the same command buffer as a [`Mark`](crate::Mark) would.
///
/// ```
/// use tracing_vulkan::Work;
///
/// let _span = tracing::info_span!("grass", gpu = true).entered();
/// // Record an indirect draw.
/// tracing_vulkan::add_work(Work::new().with_instances(50_000));
/// ```
pub fn add_work(work: Work) {
    let Some(thread) = thread::current() else {
        return;
    };
    let mut profilers = SmallVec::<[u32; 4]>::new();
    for profiler in thread.owner.oldest_first().map(EntryCell::profiler) {
        if !profilers.contains(&profiler) {
            profilers.push(profiler);
            // Only a mark can be refused.
            let _ = thread.update(profiler, None, Update::Work(work));
        }
    }
}
