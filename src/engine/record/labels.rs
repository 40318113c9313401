//! Our debug-utils labels among the application's, and the zones that its labels make.

use std::ffi::CStr;

use super::open_list::OpenList;
use super::stack::{Open, Stack};
use super::{Recorder, ids, thread};
use crate::engine::device::{Cmd, RawDevice};
use crate::engine::log::{Event, LabelLeftOpen, Log, ZoneKind};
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
    open: Vec<Label>,
    /// The open zones before this index have their label.
    written: usize,
    /// The last run-time name that we wrote, terminated.
    name: Vec<u8>,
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
    #[inline(always)]
    fn follow(&mut self, stack: &mut Stack, log: &Log, raw: &RawDevice, cmd: Cmd<'_>) {
        let unchanged = std::mem::replace(&mut stack.labelled, stack.open.len()).min(self.written);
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
                match open.callsite.filter(|_| open.packed_fields.is_empty()) {
                    Some(callsite) => {
                        cmd.begin_label(raw, callsite.label().to_bytes_with_nul(), [0.0; 4])
                    }
                    None => self.begin_with_fields(open, log, raw, cmd),
                }
                self.open.push(Label::Ours(index));
            }
        }
        self.written = stack.open.len();
    }

    #[inline(never)]
    fn begin_with_fields(&mut self, open: &Open, log: &Log, raw: &RawDevice, cmd: Cmd<'_>) {
        self.name.clear();
        self.name.extend_from_slice(open.name(log).as_bytes());
        self.name.push(0);
        let color = log
            .packed_fields(open.packed_fields)
            .color()
            .map_or([0.0; 4], |color| {
                let [_, red, green, blue] = color
                    .to_be_bytes()
                    .map(|channel| f32::from(channel) / 255.0);
                [red, green, blue, 1.0]
            });
        cmd.begin_label(raw, &self.name, color);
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

impl Recorder {
    #[inline(always)]
    pub(super) fn write_labels(&mut self, cmd: Cmd<'_>) {
        if self.writes_labels {
            let raw = &self.allocation_info.device.raw;
            self.labels.follow(&mut self.stack, &self.log, raw, cmd);
        }
    }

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
        let bytes = &mut self.log.bytes;
        if self.writes_labels {
            let name = Bytes::store(bytes, name.to_bytes_with_nul());
            self.labels.open.push(Label::Theirs { name, color });
        }
        if !self.makes_label_zones() {
            return;
        }
        let max_len = self.allocation_info.device.profiler.options.max_field_len;
        let packed_fields = Bytes::write(&mut self.log.bytes, |bytes| {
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
        let entry = thread::with(|thread| thread.owner.advance()).unwrap_or(u64::MAX);
        let span = SpanId(ids::next().0);
        self.stack
            .open
            .push(Open::new(ZoneKind::Label, entry, span, None, packed_fields));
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
        let is_label = |open: &Open| open.kind == ZoneKind::Label;
        if let Some(index) = self.stack.open.iter().rposition(is_label) {
            self.stack.close(index, |_| false);
        } else if self.may_carry_labels() {
            self.log.events.push(Event::EndCarriedLabel);
            self.log.flags.ends_carried_label = true;
            self.has_unended = true;
        }
    }

    /// Notes the labels that stay open as the recording ends, each with the spans that hold it.
    pub(super) fn note_labels_left_open(&mut self) {
        let (open, log) = (&self.stack.open, &mut self.log);
        let labels = open
            .iter()
            .enumerate()
            .filter(|(_, open)| open.kind == ZoneKind::Label);
        for (index, label) in labels {
            let spans = &mut log.spans_around_labels;
            let start = spans.len();
            spans.extend(open[..index].iter().map(|outer| outer.span));
            // A span that names a later command buffer has no zone here, and may still hold it.
            thread::with(|thread| {
                let earlier = thread
                    .entries()
                    .filter(|entry| OpenList::is_earlier(entry.id, label.entry));
                spans.extend(earlier.map(|entry| entry.span_id));
            });
            log.labels_left_open.push(LabelLeftOpen {
                span: label.span,
                packed_fields: label.packed_fields,
                spans_around: start..spans.len(),
            });
        }
    }
}
