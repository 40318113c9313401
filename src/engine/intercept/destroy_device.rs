//! `vkDestroyDevice`: delivers the last zones, and destroys the profiler's own objects.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ash::vk::{self, Handle};

use super::forward::call;
use super::{buffers, device};
use crate::engine::resolve::stop_resolver;
use crate::model::NoticeKind;

/// How long to wait at least for our other threads to leave the driver. A study's thread may be
/// starting a counter library, which is slow.
const MIN_RETIRE_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) unsafe extern "system" fn destroy<const I: usize>(
    handle: vk::Device,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    if handle == vk::Device::null() {
        return;
    }
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(handle, I) };
    let destroy = || call!(next, vk::PFN_vkDestroyDevice, handle, allocator);
    let Some(device) = device else {
        // In a forked child, it may be listed all the same.
        device::get(handle.as_raw()).inspect(device::unregister);
        return destroy();
    };

    let profiler = &device.profiler;
    device::unregister(&device);
    let timeout = profiler.options.flush_timeout;
    if stop_resolver(&device, timeout) && device.raw.retire(timeout.max(MIN_RETIRE_TIMEOUT)) {
        // SAFETY: the resolver has ended. The application has exclusive access to the device, and
        // its work has completed.
        device.guard(|| unsafe {
            for pool in std::mem::take(&mut *device.command_pools.write()).into_values() {
                drop(buffers::release_all(&pool));
            }
            profiler.health.fail_point("destroy device");
        });
        // SAFETY: as above.
        device.guard(|| unsafe { device.destroy_objects() });
        destroy();
    } else {
        let message = "a device was leaked, as the driver never returned from a call that the profiler made on it";
        profiler.health.notice(NoticeKind::Driver, message);
    }
    device.tell_extensions(|extension| extension.detach());
    if profiler.live_devices.fetch_sub(1, Relaxed) == 1 {
        device.guard(|| {
            profiler.health.fail_point("last flush");
            profiler.flusher.flush_quietly();
        });
    }
}
