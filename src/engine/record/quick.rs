//! The usual edge, in one straight run: spans of one kind, left in the order of their entry.
//!
//! It does what `Recorder::settle` would, and leaves every other case to that.

use ash::vk;

use super::entry::Entry;
use super::stack::Open;
use super::{Edge, Recorded, Recorder, ZoneKind, lookup, thread};
use crate::engine::device::Cmd;
use crate::model::{Bytes, Work};

/// How many zones were closed, and the index of the first that was opened.
type Change = (usize, usize);

impl Recorder {
    /// Returns `false`, having changed nothing, if this is not the usual edge.
    #[inline]
    pub(super) fn settle_quickly(&mut self, cmd: Cmd) -> bool {
        let Some((edge, block, slot)) = self.stack.log.next_slot().filter(|_| self.is_plain) else {
            return false;
        };
        let Some((closed, first_opened)) = self.follow_quickly(edge) else {
            return false;
        };
        let (stack, gpu) = (&mut self.stack, &*self.origin.device.gpu);
        if closed == 0 && first_opened == stack.open.len() {
            return true;
        }
        if self.writes_labels {
            self.labels
                .follow_quickly(closed, first_opened, stack, gpu, cmd);
        }
        stack.log.take_next_slot();
        cmd.timestamp(gpu, vk::PipelineStageFlags::BOTTOM_OF_PIPE, block, slot);
        true
    }

    #[inline]
    fn follow_quickly(&mut self, edge: Edge) -> Option<Change> {
        let (slot, epoch) = (self.slot, thread::epoch());
        let change = if epoch == 0 {
            let mut mailbox = slot.mailbox.lock();
            let change = mailbox
                .notes
                .0
                .is_empty()
                .then(|| self.follow_in_order(mailbox.entries.open(), edge))??;
            slot.clear_mail();
            change
        } else if slot.has_mail() || self.stack.has_named {
            return None;
        } else {
            let profiler = self.origin.device.profiler.id;
            thread::with_ambient(|ambient| {
                let entries = ambient.entries.open();
                let usual = ambient.notes.0.is_empty()
                    && entries.iter().all(|entry| entry.profiler == profiler);
                usual.then(|| self.follow_in_order(entries, edge))?
            })??
        };
        self.stack.has_named = epoch == 0 && !self.stack.open.is_empty();
        self.calm_at = epoch;
        Some(change)
    }

    #[inline(always)]
    fn follow_in_order(&mut self, entries: &mut [Entry], edge: Edge) -> Option<Change> {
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
            log.zones.push(Recorded {
                callsite,
                span,
                own_work: Work::new(),
                packed_fields,
                start: edge,
                end: Edge::UNSET,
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
