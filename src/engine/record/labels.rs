//! Our debug-utils labels among the application's, and the zones that its labels make.

use std::ffi::CStr;

use smallvec::SmallVec;

use super::stack::{Open, Stack};
use super::{Recorder, thread};
use crate::engine::device::{Cmd, RawDevice};
use crate::engine::log::{Log, ZoneKind};
use crate::model::{Bytes, FieldKey, SpanId, Value};

#[derive(Clone, Copy, Debug)]
enum Label {
    /// For the open zone at this index of the stack.
    Ours(usize),
    /// Ours, for a zone that has ended. It cannot be closed while one of theirs is above it.
    Over,
    Theirs {
        name: Bytes,
        color: [f32; 4],
    },
}

/// The labels that this command buffer has begun and not ended.
#[derive(Debug, Default)]
pub(super) struct Labels {
    open: SmallVec<[Label; 16]>,
    /// The open zones before this index have their label.
    written: usize,
    name: Name,
}

impl Labels {
    pub(super) fn restart(&mut self) {
        self.open.clear();
        self.written = 0;
    }

    pub(super) fn any_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// Ends and begins labels of ours, so that they match the open zones.
    #[inline]
    pub(super) fn follow(&mut self, stack: &mut Stack, raw: &RawDevice, cmd: Cmd<'_>) {
        let unchanged = std::mem::replace(&mut stack.unchanged, stack.open.len()).min(self.written);
        if unchanged < self.written {
            for label in self.open.iter_mut().rev() {
                match *label {
                    Label::Ours(index) if index >= unchanged => *label = Label::Over,
                    Label::Ours(_) => break,
                    _ => {}
                }
            }
        }
        while let Some(Label::Over) = self.open.last() {
            self.open.pop();
            cmd.end_label(raw);
        }
        for (index, open) in stack.open.iter().enumerate().skip(unchanged) {
            if open.kind == ZoneKind::Span {
                self.name.begin_label(open, &stack.log, raw, cmd);
                self.open.push(Label::Ours(index));
            }
        }
        self.written = stack.open.len();
    }

    /// Whether the open labels are just those of the open zones.
    pub(super) fn is_plain(&self, stack: &Stack) -> bool {
        let is_ours = |label: &Label| matches!(label, Label::Ours(_));
        self.open.len() == stack.open.len() && self.open.iter().all(is_ours)
    }

    /// `follow`, while `is_plain` holds.
    #[inline]
    pub(super) fn follow_quickly(
        &mut self,
        closed: usize,
        first_opened: usize,
        stack: &Stack,
        raw: &RawDevice,
        cmd: Cmd<'_>,
    ) {
        (0..closed).for_each(|_| cmd.end_label(raw));
        for open in &stack.open[first_opened..] {
            self.name.begin_label(open, &stack.log, raw, cmd);
        }
        // A sibling takes the place of the last one as it is.
        if self.written != stack.open.len() {
            self.open.truncate(first_opened);
            self.open
                .extend((first_opened..stack.open.len()).map(Label::Ours));
            self.written = stack.open.len();
        }
    }

    /// Ends our labels above the application's innermost one, which it is about to end. Returns
    /// whether this command buffer began that one.
    fn uncover_theirs(&mut self, raw: &RawDevice, cmd: Cmd<'_>) -> bool {
        while let Some(label) = self.open.pop() {
            match label {
                Label::Theirs { .. } => return true,
                Label::Ours(index) => self.written = index,
                Label::Over => {}
            }
            cmd.end_label(raw);
        }
        false
    }

    /// Ends all of ours. One of theirs that stays open above one of ours is ended and begun again,
    /// as ours would otherwise take its place when a later command buffer ends it.
    pub(super) fn finish(&mut self, bytes: &[u8], raw: &RawDevice, cmd: Cmd<'_>) {
        let is_theirs = |label: &&Label| matches!(label, Label::Theirs { .. });
        let covered = &self.open[self.open.iter().take_while(is_theirs).count()..];
        covered.iter().for_each(|_| cmd.end_label(raw));
        for label in covered {
            if let Label::Theirs { name, color } = *label {
                cmd.begin_label(raw, name.of(bytes), color);
            }
        }
    }
}

/// The name of our last label, terminated, and its callsite if that alone gave the name.
#[derive(Debug, Default)]
struct Name {
    bytes: SmallVec<[u8; 256]>,
    callsite: usize,
}

impl Name {
    #[inline(always)]
    fn begin_label(&mut self, open: &Open, log: &Log, raw: &RawDevice, cmd: Cmd<'_>) {
        let callsite = open
            .callsite
            .map_or(0, |callsite| std::ptr::from_ref(callsite).addr());
        let color = if open.packed_fields.is_empty() && callsite == self.callsite {
            [0.0; 4]
        } else {
            self.set(open, log, callsite)
        };
        cmd.begin_label(raw, &self.bytes, color);
    }

    /// Returns the colour.
    #[inline(never)]
    fn set(&mut self, open: &Open, log: &Log, callsite: usize) -> [f32; 4] {
        let packed_fields = log.packed_fields(open.packed_fields);
        self.bytes.clear();
        self.bytes
            .extend_from_slice(packed_fields.name(open.callsite).as_bytes());
        self.bytes.push(0);
        self.callsite = if open.packed_fields.is_empty() {
            callsite
        } else {
            0
        };
        packed_fields.color().map_or([0.0; 4], |color| {
            let [_, red, green, blue] = color
                .to_be_bytes()
                .map(|channel| f32::from(channel) / 255.0);
            [red, green, blue, 1.0]
        })
    }
}

impl Recorder {
    /// Brings our labels up to date before one of the application's.
    ///
    /// This writes no timestamp: a label may stand between a suspended pass and its resumption.
    pub(crate) fn before_label(&mut self, cmd: Cmd<'_>) {
        self.catch_up();
        self.write_labels(cmd);
        self.invalidate();
    }

    pub(crate) fn begin_label(&mut self, cmd: Cmd<'_>, name: &CStr, color: [f32; 4]) {
        self.before_label(cmd);
        let bytes = &mut self.stack.log.bytes;
        if self.writes_labels {
            let name = Bytes::store(bytes, name.to_bytes_with_nul());
            self.labels.open.push(Label::Theirs { name, color });
        }
        if !self.makes_label_zones() {
            return;
        }
        let max_len = self.allocation_info.device.profiler.options.max_field_len;
        let packed_fields = Bytes::write(&mut self.stack.log.bytes, |bytes| {
            if name.count_bytes() > max_len {
                return FieldKey::Overlong.push(bytes, Value::Bool(true));
            }
            FieldKey::Name.push(bytes, Value::Text(&name.to_string_lossy()));
            if color != [0.0; 4] {
                let [red, green, blue, _] = color.map(|channel| (channel * 255.0).round() as u8);
                FieldKey::Color.push(
                    bytes,
                    Value::U64(u32::from_be_bytes([0, red, green, blue]).into()),
                );
            }
        });
        self.stack.push(
            0,
            SpanId(thread::next_id().0),
            None,
            packed_fields,
            ZoneKind::Label,
        );
    }

    pub(crate) fn end_label(&mut self, cmd: Cmd<'_>) {
        self.catch_up();
        self.invalidate();
        if self.writes_labels {
            let raw = &self.allocation_info.device.raw;
            let foreign = !self.labels.uncover_theirs(raw, cmd);
            self.writes_labels = !(foreign && raw.quirks.no_labels_after_foreign_end);
        }
        if !self.makes_label_zones() {
            return;
        }
        let stack = &mut self.stack;
        if let Some(index) = stack
            .open
            .iter()
            .rposition(|open| open.kind == ZoneKind::Label)
        {
            let label = stack.open[index].span;
            stack.split(index, |open| open.span == label);
        } else if !self.allocation_info.secondary {
            stack.split(0, |_| false);
            let reopened = stack.depth as usize;
            stack
                .log
                .labels_closed
                .push(stack.log.zones.len() - reopened);
        }
    }
}
