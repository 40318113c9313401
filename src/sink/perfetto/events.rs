//! The syntax of trace events.

use std::io::Write;
use std::time::{Duration, Instant};

use serde::ser::{Serialize, Serializer};

use crate::model::{Value, Work};
use crate::sink::append_file::FileFormat;

/// A JSON array. The header holds its first elements, so that every later one starts with a comma.
/// Perfetto also reads a trace without the closing bracket, as a pipe gets it.
pub(super) const FORMAT: FileFormat = FileFormat {
    noun: "the trace",
    header: r#"[
{"ph":"M","pid":1,"name":"process_name","args":{"name":"CPU"}},
{"ph":"M","pid":2,"name":"process_name","args":{"name":"GPU"}}"#,
    trailer: "\n]\n",
    end_mark_len: 0,
};

/// Perfetto drops the slices that are nested deeper than this on one track.
pub(super) const MAX_LEVELS: usize = 512;

/// Perfetto groups tracks by process, so the CPU and the GPU each pose as one.
#[derive(Clone, Copy, Debug)]
pub(super) enum Process {
    Cpu = 1,
    Gpu = 2,
}

/// One row in Perfetto's timeline. To the format, it is a thread of one of the two processes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Track {
    process: Process,
    id: u32,
}

/// Events that wait to be written, each with the comma that goes before it.
pub(super) struct EventBuffer {
    pub bytes: Vec<u8>,
    epoch: Instant,
    last_track: u32,
}

impl EventBuffer {
    pub(super) fn new(epoch: Instant) -> Self {
        Self {
            bytes: Vec::new(),
            epoch,
            // A thread with its process's number would be shown as the main thread.
            last_track: Process::Gpu as u32,
        }
    }

    pub(super) fn new_track(&mut self, process: Process) -> Track {
        self.last_track += 1;
        let id = self.last_track;
        Track { process, id }
    }

    pub(super) fn name_track(&mut self, track: Track, name: &str) {
        self.start('M', track, self.epoch)
            .put("name", "thread_name")
            .args()
            .put("name", name);
    }

    /// Starts an event. `phase` is the format's `ph`: `B` begins a slice, `E` ends one, `X` is a
    /// whole slice, `i` an instant, `C` a counter, `s` and `f` the ends of an arrow, and `M` metadata.
    pub(super) fn start(&mut self, phase: char, track: Track, at: Instant) -> EventWriter<'_> {
        let (pid, tid) = (track.process as u32, track.id);
        // Writing to a `Vec` cannot fail, here and below.
        let _ = write!(
            self.bytes,
            ",\n{{\"ph\":\"{phase}\",\"pid\":{pid},\"tid\":{tid}"
        );
        let mut event = EventWriter {
            bytes: &mut self.bytes,
            in_args: false,
        };
        event.time("ts", at.saturating_duration_since(self.epoch));
        event
    }
}

/// Adds keys to one event's JSON object. Dropping the writer closes the object.
pub(super) struct EventWriter<'a> {
    bytes: &'a mut Vec<u8>,
    in_args: bool,
}

impl EventWriter<'_> {
    fn key(&mut self, key: &'static str) {
        if self.bytes.last() != Some(&b'{') {
            self.bytes.push(b',');
        }
        for part in ["\"", key, "\":"] {
            self.bytes.extend_from_slice(part.as_bytes());
        }
    }

    pub(super) fn put(&mut self, key: &'static str, value: impl Serialize) -> &mut Self {
        self.key(key);
        let _ = serde_json::to_writer(&mut *self.bytes, &value);
        self
    }

    pub(super) fn flag(&mut self, key: &'static str, set: bool) -> &mut Self {
        if set { self.put(key, true) } else { self }
    }

    /// Microseconds, exact to the nanosecond.
    pub(super) fn time(&mut self, key: &'static str, time: Duration) -> &mut Self {
        self.key(key);
        let (micros, nanos) = (time.as_micros(), time.subsec_nanos() % 1000);
        let _ = write!(self.bytes, "{micros}.{nanos:03}");
        self
    }

    /// Ties the event to one end of an arrow: `flow_out` or `flow_in`.
    pub(super) fn flow(&mut self, end: &'static str, id: u64) -> &mut Self {
        self.put("bind_id", format_args!("{id:#x}")).put(end, true)
    }

    /// Opens the event's `args` object, which takes all further keys.
    pub(super) fn args(&mut self) -> &mut Self {
        self.key("args");
        self.bytes.push(b'{');
        self.in_args = true;
        self
    }

    pub(super) fn fields<'f>(
        &mut self,
        fields: impl Iterator<Item = (&'f str, Value<'f>)>,
    ) -> &mut Self {
        self.map(
            "fields",
            fields.map(|(name, value)| (name, FieldJson(value))),
        )
    }

    pub(super) fn work(&mut self, key: &'static str, work: Work) -> &mut Self {
        self.map(key, work.counts().filter(|(_, count)| *count > 0))
    }

    fn map<'k>(
        &mut self,
        key: &'static str,
        entries: impl Iterator<Item = (&'k str, impl Serialize)>,
    ) -> &mut Self {
        let mut entries = entries.peekable();
        if entries.peek().is_some() {
            self.key(key);
            let _ = serde_json::Serializer::new(&mut *self.bytes).collect_map(entries);
        }
        self
    }
}

impl Drop for EventWriter<'_> {
    fn drop(&mut self) {
        let end: &[u8] = if self.in_args { b"}}" } else { b"}" };
        self.bytes.extend_from_slice(end);
    }
}

/// A span's field as a JSON value.
struct FieldJson<'a>(Value<'a>);

impl Serialize for FieldJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Bool(value) => serializer.serialize_bool(value),
            Value::I64(value) => serializer.serialize_i64(value),
            Value::U64(value) if i64::try_from(value).is_ok() => serializer.serialize_u64(value),
            Value::F64(value) if value.is_finite() => serializer.serialize_f64(value),
            // JSON has no NaN or infinity, and Perfetto's integers are signed.
            other => serializer.collect_str(&other),
        }
    }
}
