//! The lock that `VK_KHR_performance_query` demands around its queries.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use ash::khr::performance_query::DeviceFn;
use ash::prelude::VkResult;
use ash::vk;
use parking_lot::Mutex;

/// A device's profiling lock. Vulkan does not count acquisitions, so this does.
#[derive(Default)]
pub(crate) struct ProfilingLock {
    held: Mutex<Option<(usize, vk::PFN_vkReleaseProfilingLockKHR)>>,
    contested: AtomicBool,
}

impl ProfilingLock {
    /// The application has created a pool of performance queries, so it will want the lock.
    pub(crate) fn leave_to_application(&self) {
        self.contested.store(true, SeqCst);
    }

    pub(crate) fn is_left_to_application(&self) -> bool {
        self.contested.load(SeqCst)
    }

    /// Acquires the lock, or joins those who hold it.
    ///
    /// # Safety
    ///
    /// `device` is this lock's, is alive, and has these functions.
    pub(crate) unsafe fn acquire(
        &self,
        device: vk::Device,
        functions: &DeviceFn,
        info: &vk::AcquireProfilingLockInfoKHR<'_>,
    ) -> VkResult<()> {
        let mut held = self.held.lock();
        if let Some((holds, _)) = &mut *held {
            *holds += 1;
        } else {
            // SAFETY: as the caller promises.
            unsafe { (functions.acquire_profiling_lock_khr)(device, info) }.result()?;
            *held = Some((1, functions.release_profiling_lock_khr));
        }
        Ok(())
    }

    /// Gives up `holds`, and releases the lock with the last.
    ///
    /// # Safety
    ///
    /// `device` is this lock's, and is alive.
    pub(crate) unsafe fn release(&self, device: vk::Device, holds: usize) {
        let mut held = self.held.lock();
        if let Some((left, release)) = &mut *held {
            *left = left.saturating_sub(holds);
            if *left == 0 {
                // SAFETY: as the caller promises, and the lock was acquired (VUID 03235).
                unsafe { release(device) };
                *held = None;
            }
        }
    }
}
