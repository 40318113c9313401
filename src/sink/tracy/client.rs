//! Safe calls into Tracy's C API.
//!
//! The safe API of `tracy-client` has no colours for GPU zones, cannot rename a context, and
//! copies a run-time source location for each zone.

use std::ffi::{CStr, CString};
use std::sync::OnceLock;
use std::time::Duration;

use tracing::Level;
use tracy_client::sys;

/// Tracy asserts that a string is shorter than `u16::MAX`.
pub(super) const MAX_TEXT: usize = u16::MAX as usize - 1;

/// Tracy matches a GPU begin or end with its time by a query id. We send each time at once, which
/// frees the id, so one id is enough.
const QUERY: u16 = 0;

/// The longest start of `text` that has at most `bytes`, and splits no character.
pub(super) fn truncate(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// To Tracy, black means no colour.
pub(super) fn visible(color: u32) -> u32 {
    color.max(1)
}

/// A string for Tracy to read at any later time.
pub(super) fn leak(text: &str) -> &'static CStr {
    let text =
        CString::new(truncate(&text.replace('\0', "\u{fffd}"), MAX_TEXT)).unwrap_or_default();
    Box::leak(text.into_boxed_c_str())
}

/// A zone's name, place in the source and colour. Tracy identifies it by its address.
pub(super) struct SourceLocation(sys::___tracy_source_location_data);

// SAFETY: its pointers are to immutable strings that live for ever.
unsafe impl Send for SourceLocation {}
// SAFETY: nothing ever writes to the location or to its strings.
unsafe impl Sync for SourceLocation {}

impl SourceLocation {
    pub(super) const fn new(
        name: &'static CStr,
        function: &'static CStr,
        file: &'static CStr,
        line: u32,
        color: u32,
    ) -> Self {
        Self(sys::___tracy_source_location_data {
            name: name.as_ptr(),
            function: function.as_ptr(),
            file: file.as_ptr(),
            line,
            color,
        })
    }
}

/// Proof that the client runs. Nothing in `tracy-client` stops it again.
#[derive(Clone, Copy)]
pub(super) struct Client(());

impl Client {
    pub(super) fn start() -> Self {
        tracy_client::Client::start();
        Self(())
    }

    #[inline]
    pub(super) fn is_connected(self) -> bool {
        // SAFETY: the client runs.
        unsafe { sys::___tracy_connected() != 0 }
    }

    /// Whether an event sent now reaches a viewer, at once or when the first one connects.
    #[inline]
    pub(super) fn is_collecting(self) -> bool {
        self.is_connected() || self.keeps_history()
    }

    /// Whether the client stores events while no viewer is connected.
    ///
    /// Any crate in the build can turn on Tracy's `ondemand` feature, which stops that. The only
    /// way to find out is to begin a trial zone with no viewer, and see whether the client refuses
    /// it.
    #[inline]
    fn keeps_history(self) -> bool {
        static KEEPS_HISTORY: OnceLock<bool> = OnceLock::new();
        static TRIAL: SourceLocation = SourceLocation::new(c"tracing-vulkan", c"start", c"", 0, 0);

        if cfg!(feature = "tracy") {
            return false;
        }
        if let Some(&known) = KEEPS_HISTORY.get() {
            return known;
        }
        let taken = self.begin_zone(&TRIAL).end();
        // If a viewer has just connected, the trial proves nothing, so its result is not kept.
        self.is_connected() || *KEEPS_HISTORY.get_or_init(|| taken)
    }

    #[inline]
    pub(super) fn begin_zone(self, location: &'static SourceLocation) -> CpuZone {
        // SAFETY: the client runs, and the location lives for ever.
        CpuZone(unsafe { sys::___tracy_emit_zone_begin(&location.0, 1) })
    }

    /// Ends a frame of the named set, or else of the main one.
    pub(super) fn end_frame(self, set: Option<&'static CStr>) {
        // SAFETY: the client runs, and the name is null or lives for ever.
        unsafe { sys::___tracy_emit_frame_mark(set.map_or(std::ptr::null(), CStr::as_ptr)) }
    }

    /// Lists a message of the calling thread. A warning is yellow, and an error red.
    pub(super) fn message(self, level: Level, text: &str) {
        // The C functions for this differ from version to version.
        let (client, text) = (tracy_client::Client::start(), truncate(text, MAX_TEXT));
        match level {
            Level::ERROR => client.color_message(text, 0xff60_60ff, 0),
            Level::WARN => client.color_message(text, 0xffd0_40ff, 0),
            _ => client.message(text, 0),
        }
    }

    /// Names the calling thread, for the system too. The client never frees the name.
    pub(super) fn name_thread(self, name: &CStr) {
        // SAFETY: the client copies the name.
        unsafe { sys::___tracy_set_thread_name(name.as_ptr()) }
    }

    pub(super) fn plot(self, name: &'static CStr, value: f64) {
        // SAFETY: the client runs, and the name lives for ever.
        unsafe { sys::___tracy_emit_plot(name.as_ptr(), value) }
    }

    /// Has a plot drawn in steps. The client keeps each call for later viewers.
    fn format_plot(self, name: &'static CStr, format: i32) {
        // SAFETY: the client runs, and the name lives for ever.
        unsafe { sys::___tracy_emit_plot_config(name.as_ptr(), format, 1, 1, 0) };
    }

    pub(super) fn format_as_memory(self, name: &'static CStr) {
        self.format_plot(name, sys::TracyPlotFormatEnum_TracyPlotFormatMemory as i32);
    }

    /// A plot of `what`, which the client never frees.
    pub(super) fn new_time_plot(self, what: &str, of: Option<&str>) -> TimePlot {
        let name = leak(&match of {
            Some(of) => format!("{what} (µs): {of}"),
            None => format!("{what} (µs)"),
        });
        self.format_plot(name, sys::TracyPlotFormatEnum_TracyPlotFormatNumber as i32);
        TimePlot(self, name)
    }

    /// A context whose clock counts nanoseconds, and reads `now`. An id may be used once.
    ///
    /// The viewer gives its zones to the calling thread.
    pub(super) fn new_context(self, id: u8, now: i64) -> GpuContext {
        let context = sys::___tracy_gpu_new_context_data {
            gpuTime: now,
            period: 1.0,
            context: id,
            flags: 0,
            type_: tracy_client::GpuContextType::Vulkan as u8,
        };
        // SAFETY: the client runs.
        unsafe { sys::___tracy_emit_gpu_new_context_serial(context) };
        GpuContext(id)
    }
}

/// A plot in whole microseconds. The viewer prints values and their differences with every digit,
/// and the difference of two rounded fractions has sixteen.
#[derive(Clone, Copy)]
pub(super) struct TimePlot(Client, &'static CStr);

impl TimePlot {
    pub(super) fn add(self, time: Duration) {
        self.0.plot(self.1, (time.as_nanos() as f64 / 1e3).round());
    }
}

/// An open CPU zone, or one that the client refused. The client drops all calls for a refused one,
/// and for one whose viewer has changed since. End it once, and use no copy afterwards.
///
/// A stored `Option` of it would be copied through memory, which stalls the processor for longer
/// than Tracy's call takes.
#[derive(Clone, Copy)]
pub(super) struct CpuZone(sys::___tracy_c_zone_context);

impl CpuZone {
    // SAFETY: the struct holds only integers, and 0 for `active` means refused.
    pub(super) const REFUSED: Self = Self(unsafe { std::mem::zeroed() });

    pub(super) fn is_taken(self) -> bool {
        self.0.active != 0
    }

    pub(super) fn text(self, text: &str) {
        let text = truncate(text, MAX_TEXT);
        // SAFETY: the zone is open, and the client copies the text.
        unsafe { sys::___tracy_emit_zone_text(self.0, text.as_ptr().cast(), text.len()) }
    }

    /// Shows this zone alone under another name than its source location's.
    pub(super) fn rename(self, name: &str) {
        let name = truncate(name, MAX_TEXT);
        // SAFETY: the zone is open, and the client copies the name.
        unsafe { sys::___tracy_emit_zone_name(self.0, name.as_ptr().cast(), name.len()) }
    }

    pub(super) fn set_color(self, color: u32) {
        // SAFETY: the zone is open.
        unsafe { sys::___tracy_emit_zone_color(self.0, visible(color)) }
    }

    /// Returns whether the client had taken it.
    #[inline]
    pub(super) fn end(self) -> bool {
        // SAFETY: the zone is open.
        unsafe { sys::___tracy_emit_zone_end(self.0) };
        self.is_taken()
    }
}

/// A GPU context. Its calls are the serial ones, which keep their order from thread to thread.
pub(super) struct GpuContext(u8);

impl GpuContext {
    /// The client keeps every name that it is given, to replay them to later viewers.
    pub(super) fn set_name(&self, name: &str) {
        let name = truncate(name, MAX_TEXT);
        let data = sys::___tracy_gpu_context_name_data {
            context: self.0,
            name: name.as_ptr().cast(),
            len: name.len() as u16,
        };
        // SAFETY: the context exists, and the client copies the name.
        unsafe { sys::___tracy_emit_gpu_context_name_serial(data) }
    }

    /// Says what the context's clock reads during this call.
    pub(super) fn sync(&self, now: i64) {
        let data = sys::___tracy_gpu_time_sync_data {
            gpuTime: now,
            context: self.0,
        };
        // SAFETY: the context exists.
        unsafe { sys::___tracy_emit_gpu_time_sync_serial(data) }
    }

    pub(super) fn begin(&self, location: &'static SourceLocation) {
        let data = sys::___tracy_gpu_zone_begin_data {
            srcloc: std::ptr::from_ref(&location.0).expose_provenance() as u64,
            queryId: QUERY,
            context: self.0,
        };
        // SAFETY: the context exists, and the location lives for ever.
        unsafe { sys::___tracy_emit_gpu_zone_begin_serial(data) }
    }

    pub(super) fn end(&self) {
        let data = sys::___tracy_gpu_zone_end_data {
            queryId: QUERY,
            context: self.0,
        };
        // SAFETY: the context exists.
        unsafe { sys::___tracy_emit_gpu_zone_end_serial(data) }
    }

    /// Gives the time of the last `begin` or `end`.
    pub(super) fn time(&self, time: i64) {
        let data = sys::___tracy_gpu_time_data {
            gpuTime: time,
            queryId: QUERY,
            context: self.0,
        };
        // SAFETY: the context exists.
        unsafe { sys::___tracy_emit_gpu_time_serial(data) }
    }
}
