//! CPU zones, events and frame ends, sent from the application's threads.

use std::cell::RefCell;
use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tracing::Event;

use super::client::{Client, CpuZone, truncate};
use super::frames::Frames;
use super::heaps::ThreadHeap;
use super::location::{MAX_NAME, known_location, locate};
use super::thread_name::ThreadName;
use super::{backlog, events, memory, plain};
use crate::engine::frames::{CpuHook, CpuSpan};
use crate::model::Value;

/// Whether we send CPU zones and own Tracy's main frame set, or leave both to the application.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coverage {
    Everything,
    GpuOnly,
}

/// Sends CPU zones and frame ends to Tracy as they happen, since Tracy stamps them with its own
/// clock.
pub(crate) struct TracyHook {
    client: Client,
    coverage: Coverage,
    frames: Arc<Frames>,
}

impl TracyHook {
    pub(super) fn new(client: Client, coverage: Coverage, frames: Arc<Frames>) -> Self {
        #[cfg(unix)]
        stop_at_fork();
        Self {
            client,
            coverage,
            frames,
        }
    }

    /// Begins a thread's first zone, one that finds no room in [`plain`], or that of a span that
    /// has fields, or whose callsite has no location yet. With no viewer, it spends neither time nor
    /// a source location on it.
    #[inline(never)]
    fn describe_and_begin(&self, span: &CpuSpan<'_>) {
        with_thread_zones(|zones| {
            zones.name.introduce(self.client);
            let text_start = zones.texts.len();
            let zone = match self.client.is_collecting() {
                true => self
                    .client
                    .begin_zone(locate(Some(span.callsite), span.packed_fields)),
                false => CpuZone::REFUSED,
            };
            if zone.is_taken() {
                write_fields(*span, &mut zones.texts);
            }
            zones.open.push(OpenZone {
                zone,
                text_start,
                plain_below: plain::len(),
            });
        });
    }

    /// Ends the innermost zone, with its text if it has any.
    #[inline(never)]
    fn describe_and_end(&self, amended: Option<&CpuSpan<'_>>) {
        with_thread_zones(|zones| {
            let plain = plain::pop_above(zones.plain_below()).map(|zone| (zone, zones.texts.len()));
            let described = || zones.open.pop().map(|open| (open.zone, open.text_start));
            let Some((zone, text_start)) = plain.or_else(described) else {
                return;
            };
            if (amended.is_some() || zones.texts.len() > text_start) && zone.is_taken() {
                zones.send_fields(self.client, (zone, text_start), amended);
            }
            zone.end();
        });
    }
}

/// One thread's open CPU zones. All profilers share it, as Tracy has one stack for each thread.
struct ThreadZones {
    /// Those that are not in [`plain`].
    open: Vec<OpenZone>,
    /// The texts of the open zones, outermost first. Tracy can only add to a zone's text, so each
    /// is held until its zone ends, when no field can change any more.
    texts: String,
    /// The text of the last event, kept for its memory.
    message: String,
    heap: ThreadHeap,
    name: ThreadName,
}

impl Drop for ThreadZones {
    fn drop(&mut self) {
        plain::close();
        if !IS_FORKED.load(Relaxed) {
            self.name.leave_behind();
        }
    }
}

struct OpenZone {
    zone: CpuZone,
    /// Where its text starts in [`ThreadZones::texts`].
    text_start: usize,
    plain_below: usize,
}

thread_local! {
    static THREAD_ZONES: RefCell<ThreadZones> = {
        let zones = RefCell::new(ThreadZones {
            open: Vec::new(),
            texts: String::new(),
            message: String::new(),
            heap: ThreadHeap::NONE,
            name: ThreadName::Unknown,
        });
        close_if_forked(&zones);
        zones
    };
}

/// Whether this process was forked while the client ran.
static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// In a forked child nothing empties the client's queue. A borrow that never ends keeps a thread
/// from sending zones there, and costs other processes nothing.
fn close_if_forked(zones: &RefCell<ThreadZones>) {
    if IS_FORKED.load(Relaxed) {
        plain::close();
        std::mem::forget(zones.try_borrow_mut());
    }
}

/// Has each child that is forked from now on send no CPU zones.
#[cfg(unix)]
fn stop_at_fork() {
    extern "C" fn in_child() {
        IS_FORKED.store(true, Relaxed);
        let _ = THREAD_ZONES.try_with(close_if_forked);
    }

    static ARMED: std::sync::Once = std::sync::Once::new();
    // SAFETY: the handler cannot unwind. If there is no room for it, nothing else can be tried.
    ARMED.call_once(|| unsafe {
        libc::pthread_atfork(None, None, Some(in_child));
    });
}

/// Does nothing in a thread's last destructors, in a forked child, or for a span that `run` itself
/// enters, as an instrumented allocator would.
#[inline]
fn with_thread_zones(run: impl FnOnce(&mut ThreadZones)) {
    let _ = THREAD_ZONES.try_with(|zones| {
        if let Ok(mut zones) = zones.try_borrow_mut() {
            plain::close();
            run(&mut zones);
            // `open` has memory only after a first zone, which introduced the thread.
            if zones.open.capacity() > 0 {
                plain::open(zones.plain_below());
            }
        }
    });
}

impl CpuHook for TracyHook {
    fn wants_spans(&self) -> bool {
        self.coverage == Coverage::Everything
    }

    fn begin(&self, span: CpuSpan<'_>) {
        let location = known_location(span.callsite).filter(|_| span.packed_fields.0.is_empty());
        // The client itself refuses the zone if it is not collecting.
        if !location.is_some_and(|location| plain::push(|| self.client.begin_zone(location))) {
            self.describe_and_begin(&span);
        }
    }

    fn end(&self, amended: Option<CpuSpan<'_>>) {
        match amended.is_none().then(plain::pop).flatten() {
            Some(zone) => drop(zone.end()),
            None => self.describe_and_end(amended.as_ref()),
        }
    }

    fn event(&self, event: &Event<'_>) {
        if self.client.is_collecting() {
            with_thread_zones(|zones| {
                zones.name.introduce(self.client);
                events::send(self.client, event, &mut zones.message, &mut zones.heap);
            });
        }
    }

    fn heap_changed(&self, heap: &Arc<str>, bytes: u64) {
        memory::set(self.client, heap, bytes);
    }

    fn frame_ended(&self, _index: u64, partial: bool) {
        // Tracy is not told of a partial frame, or a flush would split the application's frame.
        if !partial {
            self.frames.mark_end();
        }
    }
}

impl ThreadZones {
    /// How many plain zones lie below the innermost of `open`.
    fn plain_below(&self) -> usize {
        self.open.last().map_or(0, |open| open.plain_below)
    }

    /// Sends the span's fields as the zone's text. In the zone's name, each value would use up a
    /// source location and split Tracy's statistics.
    fn send_fields(
        &mut self,
        client: Client,
        (zone, text_start): (CpuZone, usize),
        amended: Option<&CpuSpan<'_>>,
    ) {
        let Self { texts, heap, .. } = self;
        if let Some(&span) = amended {
            texts.truncate(text_start);
            write_fields(span, texts);
            if let Some(name) = span.packed_fields.dynamic_name()
                && heap.claim()
            {
                zone.rename(truncate(name, MAX_NAME));
            }
            if let Some(color) = span.packed_fields.color() {
                zone.set_color(color);
            }
        }
        if let Some(text) = texts[text_start..].strip_suffix('\n')
            && heap.claim()
        {
            zone.text(match backlog::admit_text(client, text.len()) {
                true => text,
                false => "fields left out",
            });
        }
        texts.truncate(text_start);
    }
}

/// Appends a line for each field.
fn write_fields(span: CpuSpan<'_>, text: &mut String) {
    for (name, value) in span.packed_fields.fields(Some(span.callsite)) {
        text.extend([name, " = "]);
        match value {
            Value::Text(value) => text.push_str(value),
            _ => drop(write!(text, "{value}")),
        }
        text.push('\n');
    }
}
