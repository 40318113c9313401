//! Fences, semaphores and waiting.

use std::time::{Duration, Instant};

use ash::vk::{self, Handle as _};

use super::device::Device;
use super::state::{Chain, Handle, Ignored, Out, Outcome, Stop, array, known};
use super::time::Time;

/// A binary semaphore is a timeline whose values the driver picks.
pub struct Semaphore {
    pub timeline: bool,
    pub value: u64,
    pub signalled_at: Instant,
    /// The highest value that has been signalled or submitted.
    pub promised: u64,
}

impl Device {
    fn require_unused_fence(&self, fence: u64) -> Outcome {
        let idle = self.pending().all(|batch| batch.fence != fence);
        rule!(idle, "the fence is in flight");
        Ok(())
    }

    pub fn require_submittable_fence(&self, fence: u64) -> Outcome {
        let signalled = *known(self.fences.get(&fence), "fence")?;
        rule!(!signalled, "the fence is signalled already");
        self.require_unused_fence(fence)
    }

    fn timeline(&mut self, semaphore: vk::Semaphore) -> Outcome<&mut Semaphore> {
        let semaphore = known(self.semaphores.get_mut(&semaphore.as_raw()), "semaphore")?;
        rule!(semaphore.timeline, "the semaphore is not a timeline");
        Ok(semaphore)
    }
}

/// A wait that lasts longer than this would never end.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

fn wait(
    handle: &Handle,
    command: &'static str,
    nanos: u64,
    mut done: impl FnMut(&mut Device) -> Outcome<bool>,
) -> vk::Result {
    let (time, timeout) = (&handle.driver.time, Duration::from_nanos(nanos));
    let (start, real_start) = (time.now(), Instant::now());
    let mut poll = |device: &mut Device, script: &mut _| {
        let now = time.now();
        device.catch_up(now, script);
        device.require_alive()?;
        // The profiler's own waits must leave time alone, or a test could not hold the GPU still.
        if let Time::Skipping(clock) = time
            && (device.application_threads).contains(&std::thread::current().id())
        {
            let (limit, mut reached) = (start + timeout.min(LONGEST_WAIT), now);
            while !done(device)?
                && let Some(at) = device.step_by(limit, script)
            {
                reached = at;
            }
            if reached > now {
                clock.skip(reached - time.now());
            }
        }
        let timeout = Stop::With(vk::Result::TIMEOUT);
        done(device)?.then_some(()).ok_or(timeout)
    };
    let mut result = handle.on_device(command, &mut poll);
    while result == vk::Result::TIMEOUT && time.now() - start < timeout {
        std::thread::sleep(Duration::from_micros(200));
        result = handle.on_device("a wait", |device, script| {
            rule!(real_start.elapsed() < LONGEST_WAIT, "{command} hangs");
            poll(device, script)
        });
    }
    result
}

pub extern "system" fn device_wait_idle(device: &Handle) -> vk::Result {
    wait(device, "vkDeviceWaitIdle", u64::MAX, |device| {
        Ok(device.pending().next().is_none())
    })
}

pub extern "system" fn queue_wait_idle(queue: &Handle) -> vk::Result {
    wait(queue, "vkQueueWaitIdle", u64::MAX, |device| {
        let found = device.queues.iter().find(|q| q.handle == queue.raw());
        Ok(known(found, "queue")?.batches.is_empty())
    })
}

pub extern "system" fn create_fence(
    device: &Handle,
    info: &vk::FenceCreateInfo,
    _: Ignored,
    out: Out<u64>,
) -> vk::Result {
    device.on_device("vkCreateFence", |device, _| {
        let id = device.new_id(out);
        let signalled = info.flags.contains(vk::FenceCreateFlags::SIGNALED);
        device.fences.insert(id, signalled);
        Ok(())
    })
}

pub extern "system" fn destroy_fence(device: &Handle, fence: u64, _: Ignored) {
    _ = device.on_device("vkDestroyFence", |device, _| {
        if fence != 0 {
            device.require_unused_fence(fence)?;
            known(device.fences.remove(&fence), "fence")?;
        }
        Ok(())
    });
}

pub unsafe extern "system" fn reset_fences(
    device: &Handle,
    count: u32,
    fences: *const u64,
) -> vk::Result {
    device.on_device("vkResetFences", |device, _| {
        rule!(count > 0, "no fence is given");
        // SAFETY: Vulkan requires `count` fences.
        for fence in unsafe { array(fences, count) } {
            device.require_unused_fence(*fence)?;
            *known(device.fences.get_mut(fence), "fence")? = false;
        }
        Ok(())
    })
}

pub extern "system" fn get_fence_status(device: &Handle, fence: u64) -> vk::Result {
    match wait(device, "vkGetFenceStatus", 0, |device| {
        known(device.fences.get(&fence).copied(), "fence")
    }) {
        vk::Result::TIMEOUT => vk::Result::NOT_READY,
        result => result,
    }
}

pub unsafe extern "system" fn wait_for_fences(
    device: &Handle,
    count: u32,
    fences: *const u64,
    all: vk::Bool32,
    timeout: u64,
) -> vk::Result {
    // SAFETY: Vulkan requires `count` fences.
    let fences = unsafe { array(fences, count) };
    wait(device, "vkWaitForFences", timeout, |device| {
        let mut signalled = 0;
        for fence in fences {
            signalled += u32::from(*known(device.fences.get(fence), "fence")?);
        }
        Ok(signalled >= if all == vk::TRUE { count } else { 1 })
    })
}

pub unsafe extern "system" fn create_semaphore(
    device: &Handle,
    info: &vk::SemaphoreCreateInfo,
    _: Ignored,
    out: Out<u64>,
) -> vk::Result {
    let now = device.now();
    device.on_device("vkCreateSemaphore", |device, _| {
        // SAFETY: Vulkan requires a valid chain.
        let chain = unsafe { Chain::new(info.p_next)? };
        let kind = chain.get::<vk::SemaphoreTypeCreateInfo>();
        let timeline = kind.filter(|kind| kind.semaphore_type == vk::SemaphoreType::TIMELINE);
        let allowed = timeline.is_none() || device.enabled.features.timeline_semaphores;
        rule!(allowed, "timelineSemaphore is not enabled (03252)");
        let value = timeline.map_or(0, |kind| kind.initial_value);
        let semaphore = Semaphore {
            timeline: timeline.is_some(),
            value,
            signalled_at: now,
            promised: value,
        };
        let id = device.new_id(out);
        device.semaphores.insert(id, semaphore);
        Ok(())
    })
}

pub extern "system" fn destroy_semaphore(device: &Handle, semaphore: u64, _: Ignored) {
    _ = device.on_device("vkDestroySemaphore", |device, _| {
        let used = device
            .pending()
            .flat_map(|batch| batch.waits.iter().chain(&batch.signals))
            .any(|point| point.semaphore == semaphore);
        rule!(!used, "the semaphore is in flight");
        let existed = semaphore == 0 || device.semaphores.remove(&semaphore).is_some();
        known(existed.then_some(()), "semaphore")
    });
}

pub extern "system" fn get_semaphore_value(
    device: &Handle,
    semaphore: vk::Semaphore,
    out: Out<u64>,
) -> vk::Result {
    wait(device, "vkGetSemaphoreCounterValue", 0, |device| {
        out.write(device.timeline(semaphore)?.value);
        Ok(true)
    })
}

pub extern "system" fn signal_semaphore(
    device: &Handle,
    info: &vk::SemaphoreSignalInfo,
) -> vk::Result {
    let time = &device.driver.time;
    device.on_device("vkSignalSemaphore", |device, _| {
        let semaphore = device.timeline(info.semaphore)?;
        rule!(info.value > semaphore.value, "the value does not rise");
        semaphore.value = info.value;
        semaphore.promised = semaphore.promised.max(info.value);
        semaphore.signalled_at = time.now();
        Ok(())
    })
}

pub unsafe extern "system" fn wait_semaphores(
    device: &Handle,
    info: &vk::SemaphoreWaitInfo,
    timeout: u64,
) -> vk::Result {
    let count = info.semaphore_count;
    // SAFETY: Vulkan requires `count` semaphores and as many values.
    let (semaphores, values) =
        unsafe { (array(info.p_semaphores, count), array(info.p_values, count)) };
    let any = info.flags.contains(vk::SemaphoreWaitFlags::ANY);
    wait(device, "vkWaitSemaphores", timeout, |device| {
        let mut reached = 0;
        for (&semaphore, &value) in semaphores.iter().zip(values) {
            reached += u32::from(device.timeline(semaphore)?.value >= value);
        }
        Ok(reached >= if any { 1 } else { count })
    })
}
