//! The application's handle to a running profiler.

#[cfg(test)]
mod exit_tests;
#[cfg(all(test, feature = "_testkit"))]
mod panic_tests;

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk;

use crate::crash::{CrashReports, Report};
use crate::engine::frames::NextFrame;
use crate::engine::shared::ProfilerShared;
use crate::frontend::entry;
use crate::model::{Ending, Error, Frame, Health};
use crate::study::{self, Metric, Request, Studies, Study};

/// Watches Vulkan for a [`GpuLayer`](crate::GpuLayer), and controls it at run time.
///
/// Dropping the last clone flushes, so a program that ends normally keeps its last frames.
/// Profiling goes on afterwards. In a forked child the profiler is off, and says so.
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
pub struct Profiler(Arc<Parts>);

/// The engine and its extensions. Dropping this flushes.
pub(crate) struct Parts {
    pub shared: Arc<ProfilerShared>,
    pub studies: Arc<Studies>,
    /// `None` unless breadcrumbs are on.
    pub crash_reports: Option<Arc<CrashReports>>,
}

impl fmt::Debug for Parts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shared.fmt(f)
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        self.shared.flusher.flush_quietly();
        self.shared.has_handle.store(false, Relaxed);
    }
}

impl Profiler {
    pub(crate) fn new(parts: Parts) -> Self {
        Self(Arc::new(parts))
    }

    #[cfg(any(feature = "puffin", feature = "reports"))]
    pub(crate) fn parts(&self) -> &Parts {
        &self.0
    }

    fn shared(&self) -> &Arc<ProfilerShared> {
        &self.0.shared
    }

    fn studies(&self) -> Result<&Studies, Error> {
        match self.shared().health.tell_if_forked() {
            true => Err(Error::Forked),
            false => Ok(&self.0.studies),
        }
    }

    fn crash_reports(&self) -> Option<&CrashReports> {
        (self.0.crash_reports.as_deref()).filter(|_| !self.shared().health.is_forked())
    }

    /// Returns an entry from which everything created is profiled.
    ///
    /// The Vulkan loader then stays loaded for the rest of the process. An entry that is watched
    /// already, and any after the thousandth, is returned unchanged, and `health` says so.
    ///
    /// A dynamic library that contains this crate must never be unloaded: the profiler's threads,
    /// its exit handler and the functions that this entry hands out all run that library's code.
    ///
    /// # Safety
    ///
    /// For a command buffer begun through the returned entry, its render-pass boundaries, end,
    /// reset, free, execution and submission must go through that entry too, as must the
    /// destruction of its pool and its device.
    ///
    /// Allocation callbacks of the instance or the device, and debug callbacks, must be thread-safe:
    /// the profiler calls Vulkan from threads of its own.
    #[must_use = "only what is created from the returned entry is profiled"]
    pub unsafe fn watch(&self, entry: ash::Entry) -> ash::Entry {
        // SAFETY: the caller keeps the contract above, and the entry keeps its loader loaded.
        unsafe { entry::watch(self.shared(), entry) }
    }

    /// Like [`watch`](Self::watch), for a program that has only `vkGetInstanceProcAddr`.
    ///
    /// # With vulkano
    ///
    /// Give vulkano 0.35 a loader. It writes labels only if you enable `ext_debug_utils`. This recipe
    /// has run on lavapipe, and gives a zone `scene` with a child `copy`.
    ///
    /// ```ignore
    /// use std::ffi::c_char;
    ///
    /// use ash::vk;
    /// use vulkano::instance::{Instance, InstanceCreateInfo, InstanceExtensions};
    /// use vulkano::library::{Loader, VulkanLibrary};
    ///
    /// struct Watched(vk::PFN_vkGetInstanceProcAddr);
    ///
    /// unsafe impl Loader for Watched {
    ///     unsafe fn get_instance_proc_addr(
    ///         &self,
    ///         instance: vk::Instance,
    ///         name: *const c_char,
    ///     ) -> vk::PFN_vkVoidFunction {
    ///         unsafe { (self.0)(instance, name) }
    ///     }
    /// }
    ///
    /// let (layer, profiler) = GpuLayer::builder().label_zones(true).build();
    /// // Install the layer.
    ///
    /// // Dropping the entry would unload Vulkan.
    /// let entry = Box::leak(Box::new(unsafe { ash::Entry::load()? }));
    /// let watched = unsafe { profiler.watch_raw(entry.static_fn().get_instance_proc_addr) };
    /// let library = VulkanLibrary::with_loader(Watched(watched))?;
    /// let enabled_extensions = InstanceExtensions { ext_debug_utils: true, ..Default::default() };
    /// let instance = Instance::new(library, InstanceCreateInfo { enabled_extensions, ..Default::default() })?;
    /// ```
    ///
    /// `AutoCommandBufferBuilder` records nothing until `build`, so a span around its other calls
    /// makes no zone. Use labels there, and a span around `build`:
    ///
    /// ```ignore
    /// use vulkano::instance::debug::DebugUtilsLabel;
    ///
    /// builder.begin_debug_utils_label(DebugUtilsLabel { label_name: "copy".into(), ..Default::default() })?;
    /// builder.copy_buffer(CopyBufferInfo::buffers(source, destination))?;
    /// unsafe { builder.end_debug_utils_label()? };
    ///
    /// let cmd = info_span!("scene", gpu = true).in_scope(|| builder.build())?;
    /// ```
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
        unsafe { entry::watch_raw(self.shared(), get_instance_proc_addr) }
            .unwrap_or(get_instance_proc_addr)
    }

    /// Like [`watch_raw`](Self::watch_raw), with no type of `ash` 0.38, for other bindings and other
    /// versions of `ash`. It returns a null pointer unchanged.
    ///
    /// # Safety
    ///
    /// As for `watch_raw`.
    #[must_use = "only what is created from the returned function is profiled"]
    pub unsafe fn watch_ptr(&self, get_instance_proc_addr: *const c_void) -> *const c_void {
        type Function = Option<vk::PFN_vkGetInstanceProcAddr>;
        // SAFETY: the caller keeps the contract above, so it is null or such a function.
        unsafe {
            let function = std::mem::transmute::<*const c_void, Function>(get_instance_proc_addr);
            function.map_or(get_instance_proc_addr, |it| self.watch_raw(it) as _)
        }
    }

    /// Watches every instance that this process creates from now on, whoever loads Vulkan: `wgpu`,
    /// any version of `ash`, or a C library.
    ///
    /// It adds a layer to the Vulkan loader, whose files lie in the temporary directory until the
    /// process exits. If several profilers call this, the last one gets the new instances. An instance
    /// from another profiler's [watched entry](Self::watch) stays with that profiler.
    ///
    /// - The profiler usually stands above the program's other layers, so validation checks its
    ///   calls too.
    /// - It adds to `XDG_CONFIG_DIRS`, and to `VK_IMPLICIT_LAYER_PATH` if that is set. On Windows it
    ///   adds to `VK_ADD_LAYER_PATH`, `VK_LAYER_PATH` and `VK_LOADER_LAYERS_ENABLE`, which needs
    ///   loader 1.3.234.
    /// - After a kill, and on Windows, the next watched process removes the layer's files.
    /// - A child process's loader skips the layer. Except on Linux, an old one logs an error then.
    /// - The call fails in a privileged process, with `TRACING_VULKAN_NO_LAYER=1`, if other users can
    ///   change the temporary directory, and if the build had no linker for the target.
    ///
    /// ```no_run
    /// let builder = tracing_vulkan::GpuLayer::builder();
    /// let (layer, profiler) = builder.label_zones(true).auto_zones(true).build();
    /// unsafe { profiler.watch_process() }?;
    /// # Ok::<(), tracing_vulkan::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no loader, if it takes no layers from this process, or if the temporary directory
    /// cannot hold one. The program can then run on unprofiled.
    ///
    /// # Safety
    ///
    /// It sets environment variables, so as for [`std::env::set_var`], no other thread may use the
    /// environment meanwhile. Callbacks must be thread-safe, as for `watch`, and a dynamic library
    /// that contains this crate must never be unloaded.
    #[cfg(feature = "watch-process")]
    pub unsafe fn watch_process(&self) -> Result<(), Error> {
        // SAFETY: the caller keeps the contract above.
        unsafe { crate::frontend::loader::watch_process(self.shared()) }
    }

    /// Ends a frame. From the first call on, presents and `VkFrameBoundaryEXT` end none.
    pub fn end_frame(&self) {
        self.shared().frames.end(Ending::Explicit);
    }

    /// Returns when all that was submitted has reached the sinks and their files are whole.
    ///
    /// If the open frame has work, it is ended and marked partial. This also works after the
    /// device is destroyed.
    ///
    /// # Errors
    ///
    /// If the GPU or a sink takes longer than [`flush_timeout`](crate::Builder::flush_timeout),
    /// if a sink has failed since the last flush, or if called from inside a sink or in a forked
    /// child.
    pub fn flush(&self) -> Result<(), Error> {
        self.shared().flusher.flush()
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
        self.shared().sampling.set_paused(true);
    }

    /// Undoes [`pause`](Self::pause).
    pub fn resume(&self) {
        self.shared().sampling.set_paused(false);
    }

    /// Whether timing is paused.
    pub fn is_paused(&self) -> bool {
        self.shared().sampling.is_paused()
    }

    /// Times only the command buffers begun in one frame out of `frames`. 0 and 1 time them all.
    pub fn time_one_frame_in(&self, frames: u32) {
        self.shared().sampling.set_interval(frames);
    }

    /// Asks for the next fully timed frame that has zones, even while paused.
    ///
    /// A command buffer that was recorded while paused stays untimed, so a program that keeps
    /// submitting one gets no answer until it records it anew.
    pub fn next_frame(&self) -> NextFrame {
        self.shared().frames.request_frame(&self.shared().sampling)
    }

    /// The newest fully timed frame that has zones. Its age is `frame.cpu_end().elapsed()`, or
    /// [`frame_index`](Self::frame_index) less its index.
    pub fn latest_frame(&self) -> Option<Frame> {
        self.shared().latest_frame()
    }

    /// The report of the device that was lost last. It stays after the device is destroyed.
    pub fn crash_report(&self) -> Option<Report> {
        self.crash_reports()?.last_loss()
    }

    /// Where each live device stands now. This is empty unless breadcrumbs are on.
    pub fn crash_snapshot(&self) -> Vec<Report> {
        (self.crash_reports()).map_or_else(Vec::new, CrashReports::snapshot)
    }

    /// The index of the frame that is open now.
    pub fn frame_index(&self) -> u64 {
        self.shared().frames.index()
    }
}

/// Studies.
impl Profiler {
    /// The metrics that a study can take on the device.
    ///
    /// With the feature `nvperf`, on an NVIDIA GPU, this searches for NVIDIA's counter library and
    /// loads it, which runs that library's code.
    ///
    /// # Errors
    ///
    /// If no device is watched.
    pub fn metrics(&self) -> Result<Vec<Metric>, Error> {
        study::metrics(self.studies()?, self.latest_frame().as_ref())
    }

    /// The most frames that a study would measure, if frames stay like the latest one.
    ///
    /// A few more pass while it waits for results, and single draws and dispatches outside every
    /// zone are not counted. With no timed frame yet, it assumes `max_zones` zones. This may load a
    /// counter library.
    ///
    /// # Errors
    ///
    /// If no device is watched, or the request is invalid.
    pub fn frames_needed(&self, request: &Request) -> Result<usize, Error> {
        study::frames_needed(self.studies()?, self.latest_frame().as_ref(), request)
    }

    /// Starts a study, which takes one measurement in each of the frames to come.
    ///
    /// It runs even while paused. Its frames reach the sinks without zones, marked as not fully
    /// timed. With several devices, it is about the one that ran the latest frame's first zone.
    ///
    /// # Errors
    ///
    /// If no device is watched, another study is running on it, or the request is invalid.
    pub fn study(&self, request: Request) -> Result<Study, Error> {
        study::start(self.studies()?, self.latest_frame().as_ref(), request)
    }
}
