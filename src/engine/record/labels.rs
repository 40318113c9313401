//! Our debug-utils labels among the application's, and the zones that its labels make.

use std::ffi::CStr;

use super::open_list::are_of_one_list;
use super::stack::{Open, Stack};
use super::{Recorder, ids, thread};
use crate::engine::device::{Cmd, LabelFunctions};
use crate::engine::hint;
use crate::engine::log::{Event, LabelLeftOpen, Log, ZoneKind};
use crate::model::{Bytes, Callsite, FieldKey, PackedFields, SpanId, Value};

/// One of the application's labels, and how ours stood when it began.
#[derive(Clone, Copy, Debug)]
struct Theirs {
    name: Bytes,
    color: [f32; 4],
    below: Ours,
}

/// Our open labels, as seen from the application's innermost one. They belong to the outermost
/// spans, but for those whose zone has ended, which cannot be closed while one of theirs is above.
#[derive(Clone, Copy, Debug, Default)]
struct Ours {
    /// How many lie above that label.
    above: u32,
    /// How many lie below it and belong to a zone that is still open.
    live_below: u32,
}

/// The labels that this command buffer has begun and not ended.
#[derive(Debug, Default)]
pub(super) struct Labels {
    ours: Ours,
    theirs: Vec<Theirs>,
    /// The last run-time name that we wrote, terminated.
    name: Vec<u8>,
}

impl Labels {
    pub(super) fn restart(&mut self) {
        self.ours = Ours::default();
        self.theirs.clear();
    }

    pub(super) fn any_open(&self) -> bool {
        self.ours.above > 0 || !self.theirs.is_empty()
    }

    /// Ends and begins labels of ours, so that they match the open zones.
    #[inline(always)]
    fn follow(&mut self, stack: &mut Stack, log: &Log, driver: &LabelFunctions, cmd: Cmd<'_>) {
        let first = stack.labelled().len();
        let last = stack.labelled().last();
        self.end_beyond(last.map_or(0, |open| open.spans), driver, cmd);
        stack.first_unlabelled = Stack::NONE;
        for open in &mut stack.open[first..] {
            self.begin(open, log, driver, cmd);
            open.spans = self.spans();
        }
    }

    /// How many open spans have a label of ours.
    #[inline]
    pub(super) fn spans(&self) -> u32 {
        self.ours.live_below + self.ours.above
    }

    /// Ends our labels but for those of the outermost `spans`.
    #[inline(always)]
    pub(super) fn end_beyond(&mut self, spans: u32, driver: &LabelFunctions, cmd: Cmd<'_>) {
        self.ours.live_below = self.ours.live_below.min(spans);
        let above = spans - self.ours.live_below;
        while self.ours.above > above {
            self.ours.above -= 1;
            cmd.end_label(driver);
        }
    }

    /// Begins the label of a span's zone. Ours must match the zones around it.
    #[inline(always)]
    pub(super) fn begin(&mut self, open: &Open, log: &Log, driver: &LabelFunctions, cmd: Cmd<'_>) {
        if let Some((_, callsite)) = open.source {
            self.ours.above += 1;
            match open.packed_fields.is_empty() {
                true => cmd.begin_label(driver, callsite.label(), [0.0; 4]),
                false => {
                    hint::rare();
                    let fields = log.packed_fields(open.packed_fields);
                    self.begin_with_fields(callsite, fields, driver, cmd);
                }
            }
        }
    }

    #[inline(never)]
    fn begin_with_fields(
        &mut self,
        callsite: Callsite,
        fields: PackedFields<'_>,
        driver: &LabelFunctions,
        cmd: Cmd<'_>,
    ) {
        self.name.clear();
        self.name
            .extend_from_slice(fields.name(Some(callsite)).as_bytes());
        self.name.push(0);
        let color = fields.color().map_or([0.0; 4], |color| {
            let [_, red, green, blue] = color
                .to_be_bytes()
                .map(|channel| f32::from(channel) / 255.0);
            [red, green, blue, 1.0]
        });
        cmd.begin_label(driver, terminated(&self.name), color);
    }

    /// Call this straight after `follow`.
    fn begin_theirs(&mut self, name: Bytes, color: [f32; 4]) {
        let below = self.ours;
        self.theirs.push(Theirs { name, color, below });
        self.ours = Ours {
            above: 0,
            live_below: below.live_below + below.above,
        };
    }

    /// Ends our labels above the application's innermost one, which it is about to end. Returns
    /// whether this command buffer began that one.
    fn end_theirs(&mut self, stack: &mut Stack, driver: &LabelFunctions, cmd: Cmd<'_>) -> bool {
        (0..self.ours.above).for_each(|_| cmd.end_label(driver));
        let labelled = stack.labelled().iter();
        stack.first_unlabelled = labelled
            .take_while(|open| open.spans <= self.ours.live_below)
            .count();
        let ended = self.theirs.pop();
        let below = ended.map_or(Ours::default(), |theirs| theirs.below);
        self.ours = Ours {
            above: below.above,
            live_below: below.live_below.min(self.ours.live_below),
        };
        ended.is_some()
    }

    /// Ends all of ours. One of theirs that stays open above one of ours is ended and begun again,
    /// as ours would otherwise take its place when a later command buffer ends it.
    pub(super) fn finish(&mut self, bytes: &[u8], driver: &LabelFunctions, cmd: Cmd<'_>) {
        let covers = self
            .theirs
            .iter()
            .skip_while(|theirs| theirs.below.above == 0);
        let covered: u32 = covers.clone().map(|theirs| theirs.below.above + 1).sum();
        (0..covered + self.ours.above).for_each(|_| cmd.end_label(driver));
        for theirs in covers {
            cmd.begin_label(driver, terminated(theirs.name.of(bytes)), theirs.color);
        }
    }
}

fn terminated(name: &[u8]) -> &CStr {
    CStr::from_bytes_until_nul(name).unwrap_or_default()
}

impl Recorder {
    #[inline(always)]
    pub(super) fn write_labels(&mut self, cmd: Cmd<'_>) {
        self.labels
            .follow(&mut self.stack, &self.log, &self.label_functions, cmd);
    }

    /// Brings our labels up to date before one of the application's.
    ///
    /// This writes no timestamp: a label may stand between a suspended pass and its resumption.
    pub(crate) fn before_label(&mut self, cmd: Cmd<'_>) {
        self.catch_up_at_label();
        if self.writes_labels {
            self.write_labels(cmd);
        }
    }

    pub(crate) fn begin_label(&mut self, cmd: Cmd<'_>, name: &CStr, color: [f32; 4]) {
        self.before_label(cmd);
        let bytes = &mut self.log.bytes;
        if self.writes_labels {
            let name = Bytes::store(bytes, name.to_bytes_with_nul());
            self.labels.begin_theirs(name, color);
        }
        if !self.makes_label_zones {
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
        let entry = thread::current().map_or(u64::MAX, |thread| thread.owner.advance());
        let span = SpanId(ids::next().0);
        self.stack
            .push(Open::new(ZoneKind::Label, entry, span, packed_fields));
    }

    pub(crate) fn end_label(&mut self, cmd: Cmd<'_>) {
        self.catch_up_at_label();
        if self.writes_labels {
            let foreign = !(self.labels).end_theirs(&mut self.stack, &self.label_functions, cmd);
            self.writes_labels = !(foreign && self.raw.quirks.no_labels_after_foreign_end);
        }
        if !self.makes_label_zones {
            return;
        }
        let is_label = |open: &Open| open.kind == ZoneKind::Label;
        if let Some(label) = self.stack.open.iter().copied().rfind(is_label) {
            self.stack.close(|open| open.span == label.span);
        } else if self.may_carry_labels() {
            self.stack.end_command_run();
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
            let entries = thread::current()
                .into_iter()
                .flat_map(|thread| thread.entries());
            let earlier = entries
                .filter(|entry| are_of_one_list(entry.id, label.entry) && entry.id < label.entry);
            spans.extend(earlier.map(|entry| entry.span_id));
            log.labels_left_open.push(LabelLeftOpen {
                span: label.span,
                packed_fields: label.packed_fields,
                spans_around: start..spans.len(),
            });
        }
    }
}
