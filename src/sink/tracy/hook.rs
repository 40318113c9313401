//! CPU zones and frame ends, sent from the application's threads.

use std::cell::RefCell;
use std::ffi::CStr;
use std::fmt::Write;
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::client::{Client, CpuZone, leak};
use super::location::locate;
use crate::engine::frames::{CpuHook, CpuSpan};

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
    frames: OnceLock<FrameSet>,
}

impl TracyHook {
    pub(super) fn new(client: Client, coverage: Coverage) -> Self {
        Self {
            client,
            coverage,
            frames: OnceLock::new(),
        }
    }
}

/// One thread's open CPU zones. All profilers share it, as Tracy has one stack for each thread.
struct ThreadZones {
    /// `None` for a span that was entered while Tracy was not collecting.
    open: Vec<Option<CpuZone>>,
    text: String,
}

thread_local! {
    static THREAD_ZONES: RefCell<ThreadZones> = const {
        RefCell::new(ThreadZones { open: Vec::new(), text: String::new() })
    };
}

/// Does nothing in a thread's last destructors, or for a span that `run` itself enters, as an
/// instrumented allocator would.
#[inline]
fn with_thread_zones(run: impl FnOnce(&mut ThreadZones)) {
    let _ = THREAD_ZONES.try_with(|zones| zones.try_borrow_mut().map(|mut zones| run(&mut zones)));
}

impl CpuHook for TracyHook {
    fn wants_spans(&self) -> bool {
        self.coverage == Coverage::Everything
    }

    fn begin(&self, span: CpuSpan<'_>) {
        with_thread_zones(|zones| {
            if !self.client.is_collecting() {
                return zones.open.push(None);
            }
            let location = locate(Some(span.callsite), span.packed_fields);
            let zone = self.client.begin_zone(location);
            if let Some(zone) = &zone
                && !span.packed_fields.0.is_empty()
            {
                send_fields(zone, span, &mut zones.text);
            }
            zones.open.push(zone);
        });
    }

    fn end(&self) {
        with_thread_zones(|zones| {
            if let Some(Some(zone)) = zones.open.pop() {
                zone.end();
            }
        });
    }

    fn frame_ended(&self, _index: u64, partial: bool) {
        // Tracy is not told of a partial frame, or a flush would split the application's frame.
        if !partial {
            let set = self.frames.get_or_init(|| FrameSet::claim(self.coverage));
            self.client.end_frame(set.0);
        }
    }
}

/// Sends the span's fields as the zone's text. In the zone's name, each value would use up a source
/// location and split Tracy's statistics.
#[inline(never)]
fn send_fields(zone: &CpuZone, span: CpuSpan<'_>, text: &mut String) {
    text.clear();
    for (name, value) in span.packed_fields.fields(Some(span.callsite)) {
        text.extend([name, " = "]);
        let _ = write!(text, "{value}");
        text.push('\n');
    }
    if text.pop().is_some() {
        zone.text(text);
    }
}

/// One of Tracy's frame sets, by name. Two profilers in one set would halve its frame times.
struct FrameSet(Option<&'static CStr>);

/// Every frame set so far, the main one first, each with whether a profiler is using it.
static FRAME_SETS: Mutex<Vec<(Option<&CStr>, bool)>> = Mutex::new(Vec::new());

impl FrameSet {
    fn claim(coverage: Coverage) -> Self {
        let mut sets = FRAME_SETS.lock();
        let first = usize::from(coverage == Coverage::GpuOnly);
        loop {
            if let Some((name, held)) = sets.iter_mut().skip(first).find(|(_, held)| !held) {
                *held = true;
                return Self(*name);
            }
            let name = match sets.len() {
                0 => None,
                1 => Some(c"Vulkan"),
                number => Some(leak(&format!("Vulkan {number}"))),
            };
            sets.push((name, false));
        }
    }
}

impl Drop for FrameSet {
    fn drop(&mut self) {
        if let Some((_, held)) = FRAME_SETS.lock().iter_mut().find(|set| set.0 == self.0) {
            *held = false;
        }
    }
}
