//! The application's handle to a running profiler.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::vk;

use crate::crash::{Cause, Report};
use crate::engine::frames::{Ending, NextFrame};
use crate::engine::intercept;
use crate::engine::shared::ProfilerShared;
use crate::model::Error;
use crate::model::{Frame, Health};

/// Watches Vulkan for a [`GpuLayer`](crate::GpuLayer), and controls it at run time.
///
/// Dropping the last clone flushes, so a program that ends normally keeps its last frames.
/// Profiling goes on afterwards.
///
/// ```no_run
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let (layer, profiler) = tracing_vulkan::GpuLayer::builder().build();
/// let entry = unsafe { profiler.watch(ash::Entry::load()?) };
/// // Create the instance from `entry`, record and submit.
/// profiler.end_frame();
/// profiler.flush()?;
/// println!("{}", profiler.health());
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Profiler(Arc<FlushOnDrop>);

#[derive(Debug)]
struct FlushOnDrop(Arc<ProfilerShared>);

impl Drop for FlushOnDrop {
    fn drop(&mut self) {
        self.0.frames.flush_quietly();
    }
}

impl Profiler {
    pub(crate) fn new(profiler: Arc<ProfilerShared>) -> Self {
        Self(Arc::new(FlushOnDrop(profiler)))
    }

    pub(crate) fn shared(&self) -> &Arc<ProfilerShared> {
        &self.0.0
    }

    /// Returns an entry from which everything created is profiled.
    ///
    /// The Vulkan loader then stays loaded for the rest of the process. An entry that is watched
    /// already, and any after the thousandth, is returned unchanged, and `health` says so.
    ///
    /// # Safety
    ///
    /// For a command buffer begun through the returned entry, its render-pass boundaries, end,
    /// reset, free, execution and submission must go through that entry too, as must the
    /// destruction of its pool and its device.
    #[must_use = "only what is created from the returned entry is profiled"]
    pub unsafe fn watch(&self, entry: ash::Entry) -> ash::Entry {
        // SAFETY: the caller keeps the contract above, and the entry keeps its loader loaded.
        unsafe { intercept::entry(self.shared(), entry) }
    }

    /// Like [`watch`](Self::watch), for other bindings and other versions of `ash`.
    ///
    /// # Safety
    ///
    /// As for `watch`. The function must be a `vkGetInstanceProcAddr` that stays callable for as
    /// long as the returned one is used.
    #[must_use = "only what is created from the returned function is profiled"]
    pub unsafe fn watch_raw(
        &self,
        get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    ) -> vk::PFN_vkGetInstanceProcAddr {
        // SAFETY: the caller keeps the contract above.
        unsafe { intercept::raw(self.shared(), get_instance_proc_addr) }
            .unwrap_or(get_instance_proc_addr)
    }

    /// Ends a frame. From the first call on, presents end none.
    pub fn end_frame(&self) {
        self.shared().frames.end(Ending::Explicit);
    }

    /// Returns when all that was submitted has reached the sinks and their files are whole.
    ///
    /// If the open frame has zones, it is ended and marked partial. This also works after the
    /// device is destroyed.
    ///
    /// # Errors
    ///
    /// If the GPU or a sink takes longer than [`flush_timeout`](crate::Builder::flush_timeout),
    /// if a sink has failed since the last flush, or if called from inside a sink.
    pub fn flush(&self) -> Result<(), Error> {
        self.shared().frames.flush()
    }

    /// Every loss by reason, likely mistakes, and what each device supports.
    pub fn health(&self) -> Health {
        self.shared().health.snapshot()
    }

    /// The number of zones lost so far, for whatever reason.
    pub fn lost_zones(&self) -> u64 {
        self.health().lost_zones()
    }

    /// Stops timing the command buffers begun from now on. Frames and CPU spans go on.
    pub fn pause(&self) {
        self.shared()
            .frames
            .sampling
            .paused
            .store(true, Ordering::Relaxed);
    }

    /// Undoes [`pause`](Self::pause).
    pub fn resume(&self) {
        self.shared()
            .frames
            .sampling
            .paused
            .store(false, Ordering::Relaxed);
    }

    /// Whether timing is paused.
    pub fn is_paused(&self) -> bool {
        self.shared().frames.sampling.paused.load(Ordering::Relaxed)
    }

    /// Times only the command buffers begun in one frame out of `frames`. 0 and 1 time them all.
    pub fn time_one_frame_in(&self, frames: u32) {
        self.shared()
            .frames
            .sampling
            .interval
            .store(frames, Ordering::Relaxed);
    }

    /// Asks for the next fully timed frame that has zones, even while paused.
    ///
    /// A command buffer that was recorded while paused stays untimed, so a program that keeps
    /// submitting one gets no answer until it records it anew.
    pub fn next_frame(&self) -> NextFrame {
        NextFrame::request(&self.shared().frames)
    }

    /// The newest fully timed frame that has zones. Its age is `frame.cpu_end().elapsed()`, or
    /// [`frame_index`](Self::frame_index) less its index.
    pub fn latest_frame(&self) -> Option<Frame> {
        self.shared().frames.latest.lock().clone()
    }

    /// The report of the device that was lost last. It stays after the device is destroyed.
    pub fn crash_report(&self) -> Option<Report> {
        self.shared()
            .options
            .breadcrumbs
            .as_ref()?
            .last_crash
            .lock()
            .clone()
    }

    /// Where each live device stands now. This is empty unless breadcrumbs are on.
    pub fn crash_snapshot(&self) -> Vec<Report> {
        intercept::monitors(self.shared())
            .iter()
            .filter_map(|monitor| monitor.report(Cause::Snapshot))
            .collect()
    }

    /// The index of the frame that is open now.
    pub fn frame_index(&self) -> u64 {
        self.shared().frames.index()
    }
}
