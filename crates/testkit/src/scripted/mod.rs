//! A Vulkan driver that can be any GPU, with any fault, and that checks what it is asked to do.
//!
//! A [`Gpu`] says what the hardware is. A [`Driver`] is one such GPU, with the switches for its
//! faults. An [`App`] is a profiled application on top of it.
//!
//! The GPU follows a clock, but has no thread: it catches up whenever someone asks how far it
//! is. A dispatch, draw or buffer copy takes the time that its arguments name, and is logged as a
//! [`Run`]. Every other command takes no time.
//!
//! A call that breaks a rule of Vulkan, or one of the profiler's own promises, is a breach.
//! Dropping a driver that has seen one panics.

#[macro_use]
mod state;

mod app;
pub mod breadcrumbs;
mod buffers;
mod clock;
mod commands;
mod context;
mod creation;
mod device;
mod execute;
mod gpu;
mod instance;
mod memory;
pub mod newer;
pub mod performance;
mod queries;
mod scopes;
mod submit;
mod sync;
mod table;
mod time;

use std::time::Instant;

use ash::vk::{self, Handle};
use tracing_vulkan::testing::Clock;

pub use app::App;
pub use buffers::AFTER_BEGIN;
pub use clock::{Calibration, Results};
pub use context::{Commands, Context, create_instance};
pub use creation::Creation;
pub use execute::Run;
pub use gpu::{Family, Features, Gpu};
use state::{Failure, Shared};
pub use submit::BEFORE_SUBMIT;
pub use table::UNKNOWN_COMMAND;
use time::Time;

/// One scripted GPU. Commands are named as in core Vulkan, whichever alias is called.
pub struct Driver(&'static Shared);

impl Driver {
    /// A GPU that runs in real time.
    pub fn new(gpu: Gpu) -> Self {
        Self(Shared::new(gpu, Time::Real))
    }

    /// A GPU that runs on `clock`, which a profiler that watches it must have too. When the
    /// application waits for this GPU, the clock skips to the end of the wait.
    pub fn with_clock(gpu: Gpu, clock: Clock) -> Self {
        Self(Shared::new(gpu, Time::Skipping(clock)))
    }

    /// An entry for this driver, good on this thread until the next call of `entry`.
    ///
    /// What is created from it works on any thread.
    pub fn entry(&self) -> ash::Entry {
        state::CURRENT.set(Some(self.0));
        // SAFETY: the function is a `vkGetInstanceProcAddr`, and lives as long as the process.
        unsafe {
            ash::Entry::from_static_fn(ash::StaticFn {
                get_instance_proc_addr: table::get_instance_proc_addr,
            })
        }
    }

    /// Makes every call of `command` fail. `ERROR_DEVICE_LOST` loses the device for good.
    pub fn fail(&self, command: &'static str, error: vk::Result) {
        self.fail_calls(command, 0..usize::MAX, error);
    }

    /// Makes some calls of `command` fail. The next call has the number 0.
    pub fn fail_calls(
        &self,
        command: &'static str,
        calls: std::ops::Range<usize>,
        error: vk::Result,
    ) {
        assert!(table::has(command), "the driver has no {command}");
        let failure = Failure {
            calls,
            seen: 0,
            error,
        };
        self.0.lock().script.failures.insert(command, failure);
    }

    /// Lets `command` work again.
    pub fn heal(&self, command: &str) {
        self.0.lock().script.failures.remove(command);
    }

    /// Loses every device. Work that has not run by now never does.
    pub fn lose_devices(&self) {
        let mut state = self.0.caught_up();
        state.devices.values_mut().for_each(device::Device::lose);
    }

    /// Stops a queue between two commands.
    pub fn stall(&self, queue: vk::Queue) {
        self.with_queue(queue, |queue| queue.stalled = true);
    }

    /// Lets a stalled queue go on from now.
    pub fn resume(&self, queue: vk::Queue) {
        let now = self.0.time.now();
        self.with_queue(queue, |queue| queue.resume(now));
    }

    fn with_queue(&self, handle: vk::Queue, change: impl FnOnce(&mut execute::Queue)) {
        let mut state = self.0.caught_up();
        let mut queues = state.devices.values_mut().flat_map(|d| &mut d.queues);
        let queue = queues.find(|queue| queue.handle == handle.as_raw());
        change(queue.expect("a queue of this driver"));
    }

    /// Sets what the timestamps that run from now on hold.
    pub fn set_results(&self, results: Results) {
        self.0.caught_up().script.results = results;
    }

    /// Sets how the clock answers when it is read from the host.
    pub fn set_calibration(&self, calibration: Calibration) {
        self.0.lock().script.calibration = calibration;
    }

    /// Steps the GPU's counter, as a suspend or a power state may.
    pub fn jump_clock(&self, seconds: f64) {
        self.0.caught_up().script.counter.jump(seconds);
    }

    /// Changes the nanoseconds per tick, as a power state may. The stated period stays.
    pub fn set_period(&self, period: f32) {
        let counter = &mut self.0.caught_up().script.counter;
        counter.set_period(period, self.0.time.now());
    }

    /// The `VkLatencySubmissionPresentIdNV` of the batches so far. Repeats in a row stand once.
    pub fn present_ids(&self) -> Vec<Option<u64>> {
        self.0.lock().script.present_ids.clone()
    }

    /// When the counter first passes zero, given [`Gpu::wraps_after`].
    pub fn first_wrap(&self) -> Instant {
        self.0.lock().script.counter.zero
    }

    /// The tagged work that has finished, in the order in which it ended.
    pub fn runs(&self) -> Vec<Run> {
        self.0.caught_up().script.runs.clone()
    }

    /// How often `command` has been called.
    pub fn calls(&self, command: &str) -> usize {
        assert!(table::has(command), "the driver has no {command}");
        let state = self.0.lock();
        state.script.calls.get(command).copied().unwrap_or(0)
    }

    /// What each call of `vkCreateDevice` asked for.
    pub fn creations(&self) -> Vec<Creation> {
        self.0.lock().script.creations.clone()
    }

    /// The queries in all pools that exist.
    pub fn queries(&self) -> usize {
        let state = self.0.lock();
        let pools = state.devices.values().flat_map(|d| d.query_pools.values());
        pools.map(Vec::len).sum()
    }

    /// Whether any device holds the profiling lock.
    pub fn is_profiling(&self) -> bool {
        self.0.lock().devices.values().any(|d| d.profiling_lock)
    }

    /// Takes the breaches so far, for a test whose application breaks a rule on purpose.
    pub fn take_breaches(&self) -> Vec<String> {
        std::mem::take(&mut self.0.caught_up().script.breaches)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let breaches = self.take_breaches();
        if std::thread::panicking() {
            breaches.iter().for_each(|breach| eprintln!("{breach}"));
        } else {
            assert!(breaches.is_empty(), "rules were broken: {breaches:#?}");
        }
    }
}
