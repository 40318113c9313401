//! `tracing` events as messages.

use std::fmt::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tracing::Event;
use tracing::field::{Field, Visit};

use super::backlog;
use super::client::{Client, MAX_TEXT, truncate};
use super::heaps::ThreadHeap;
use crate::engine::threads::is_own_thread;

/// What the client queues and allocates for a message, beside its text.
const MESSAGE_BYTES: usize = 48;

static LEFT_OUT: AtomicU64 = AtomicU64::new(0);

/// How many events so far were not sent, to bound the client's memory.
pub(super) fn left_out() -> u64 {
    LEFT_OUT.load(Relaxed)
}

/// Sends `LEVEL target: message field=value`. `text` is the thread's room for that.
pub(super) fn send(client: Client, event: &Event<'_>, text: &mut String, heap: &mut ThreadHeap) {
    let (level, target) = (*event.metadata().level(), event.metadata().target());
    // The profiler's warnings reach the viewer as notices.
    if target == "tracing_vulkan" && is_own_thread() {
        return;
    }
    if heap.claim() {
        text.clear();
        text.extend([level.as_str(), " "]);
        let target_start = text.len();
        text.extend([target, ":"]);
        let target = target_start..text.len() - 1;
        event.record(&mut Line { text, target });
        if backlog::admit_text(client, text.len() + MESSAGE_BYTES) {
            return client.message(level, text);
        }
    }
    LEFT_OUT.fetch_add(1, Relaxed);
}

/// An event's text, which stops growing at the length that Tracy takes.
struct Line<'a> {
    text: &'a mut String,
    target: std::ops::Range<usize>,
}

impl Write for Line<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fits = truncate(text, MAX_TEXT.saturating_sub(self.text.len()));
        self.text.push_str(fits);
        (fits.len() == text.len()).then_some(()).ok_or(fmt::Error)
    }
}

impl Visit for Line<'_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        // `tracing-log` gives every record the target `log`, and its own as a field.
        if field.name() == "log.target" {
            self.text.replace_range(self.target.clone(), value);
            self.target.end = self.target.start + value.len();
        } else {
            self.record_debug(field, &format_args!("{value}"));
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        // A value that is cut, or whose `Debug` fails, keeps what it wrote.
        let _ = match field.name() {
            "message" => write!(self, " {value:?}"),
            "log.module_path" | "log.file" | "log.line" => Ok(()),
            name => write!(self, " {name}={value:?}"),
        };
    }
}
