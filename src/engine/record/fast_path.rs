//! The usual edge, in one straight run: spans of one kind, left in the order of their entry.
//!
//! It does what `Recorder::flush_edges` would, and leaves every other case to that.

use ash::vk;

use super::entry::Entry;
use super::stack::Open;
use super::{Recorder, lookup, thread};
use crate::engine::device::Cmd;
use crate::engine::log::{QuerySlot, RecordedZone, ZoneKind};
use crate::model::{Bytes, Work};

/// How many zones were closed, and the index of the first that was opened.
type Change = (usize, usize);

impl Recorder {
    /// Returns `false`, having changed nothing, if this is not the usual edge.
    #[inline]
    pub(super) fn flush_edges_fast(&mut self, cmd: Cmd<'_>) -> bool {
        let Some((edge, block, slot)) = self.stack.log.slots.peek_next().filter(|_| self.is_plain)
        else {
            return false;
        };
        let Some((closed, first_opened)) = self.follow_quickly(edge) else {
            return false;
        };
        let (stack, raw) = (&mut self.stack, &*self.allocation_info.device.raw);
        if closed == 0 && first_opened == stack.open.len() {
            return true;
        }
        if self.writes_labels {
            self.labels
                .follow_quickly(closed, first_opened, stack, raw, cmd);
        }
        stack.log.slots.take_next();
        cmd.timestamp(raw, vk::PipelineStageFlags::BOTTOM_OF_PIPE, block, slot);
        true
    }

    #[inline]
    fn follow_quickly(&mut self, edge: QuerySlot) -> Option<Change> {
        let (slot, epoch) = (self.slot, thread::epoch());
        let change = if epoch == 0 {
            let mut buffer_spans = slot.buffer_spans.lock();
            let change = buffer_spans
                .notes
                .0
                .is_empty()
                .then(|| self.follow_in_order(buffer_spans.entries.open(), edge))??;
            slot.clear_mail();
            change
        } else if slot.has_mail() || self.stack.has_named {
            return None;
        } else {
            let profiler = self.allocation_info.device.profiler.id;
            thread::with_thread_spans(|thread_spans| {
                let entries = thread_spans.entries.open();
                let usual = thread_spans.notes.0.is_empty()
                    && entries.iter().all(|entry| entry.profiler == profiler);
                usual.then(|| self.follow_in_order(entries, edge))?
            })??
        };
        self.stack.has_named = epoch == 0 && !self.stack.open.is_empty();
        self.up_to_date_at = epoch;
        Some(change)
    }

    #[inline(always)]
    fn follow_in_order(&mut self, entries: &mut [Entry], edge: QuerySlot) -> Option<Change> {
        let stack = &mut self.stack;
        let (open, log) = (&mut stack.open, &mut stack.log);
        let same = open
            .iter()
            .zip(&*entries)
            .take_while(|(open, entry)| open.entry == entry.id)
            .count();
        let (over, new) = (&open[same..], &mut entries[same..]);
        let survives = |open: &Open| new.iter().any(|entry| entry.id == open.entry);
        if over.iter().any(survives)
            || stack.thread.0 != thread::number()
            || log.zones.capacity() - log.zones.len() < new.len()
        {
            return None;
        }

        let work = std::mem::take(&mut self.work);
        match open.last().and_then(|open| open.zone) {
            Some(zone) => log.zones[zone as usize].own_work += work,
            None => log.loose_work += work,
        }
        for zone in over.iter().filter_map(|open| open.zone) {
            log.zones[zone as usize].end = edge;
        }
        let closed = over.len();
        open.truncate(same);
        for entry in new {
            entry.hold();
            let (span, callsite, kind) = (entry.span, Some(entry.callsite), ZoneKind::Span);
            let packed_fields = Bytes::store(&mut log.bytes, &entry.packed_fields);
            let zone = Some(log.zones.len() as u32);
            log.zones.push(RecordedZone {
                callsite,
                span,
                own_work: Work::new(),
                packed_fields,
                start: edge,
                end: QuerySlot::UNSET,
                depth: open.len() as u32,
                thread: stack.thread.1,
                kind,
                widened: false,
            });
            open.push(Open {
                entry: entry.id,
                span,
                callsite,
                packed_fields,
                kind,
                zone,
            });
        }
        lookup::prefetch_spare(&log.zones);
        stack.depth = open.len() as u32;
        stack.unchanged = open.len();
        stack.first_unstarted = log.zones.len();
        Some((closed, same))
    }
}
