//! CPU zones and frame marks, sent from the application's threads.

use std::cell::RefCell;
use std::ffi::CStr;
use std::fmt::Write;
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::client::{Client, CpuZone, leak};
use super::location::locate;
use crate::engine::frames::{CpuHook, CpuSpan};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coverage {
    Everything,
    GpuOnly,
}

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

/// Shared by all profilers, as Tracy has one stack of zones for each thread.
struct Local {
    /// `None` for a span that was entered while nothing recorded.
    open: Vec<Option<CpuZone>>,
    text: String,
}

thread_local! {
    static LOCAL: RefCell<Local> = const {
        RefCell::new(Local { open: Vec::new(), text: String::new() })
    };
}

/// Skips both edges of a span in a thread's last destructors, or inside the allocator.
#[inline]
fn with_local(run: impl FnOnce(&mut Local)) {
    let _ = LOCAL.try_with(|local| local.try_borrow_mut().map(|mut local| run(&mut local)));
}

impl CpuHook for TracyHook {
    fn wants_spans(&self) -> bool {
        self.coverage == Coverage::Everything
    }

    fn begin(&self, span: CpuSpan<'_>) {
        with_local(|local| {
            if !self.client.is_recording() {
                return local.open.push(None);
            }
            let location = locate(Some(span.callsite), span.packed_fields);
            let zone = self.client.begin_zone(location);
            if let Some(zone) = &zone
                && !span.packed_fields.0.is_empty()
            {
                send_fields(zone, span, &mut local.text);
            }
            local.open.push(zone);
        });
    }

    fn end(&self) {
        with_local(|local| {
            if let Some(Some(zone)) = local.open.pop() {
                zone.end();
            }
        });
    }

    fn frame_ended(&self, _index: u64, partial: bool) {
        // A flush would otherwise cut the application's frame in two.
        if !partial {
            let set = self.frames.get_or_init(|| FrameSet::claim(self.coverage));
            self.client.mark_frame(set.0);
        }
    }
}

/// As text, since in the name each value would take a source location and split the statistics.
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

/// The main set first, each with whether a profiler holds it.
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
