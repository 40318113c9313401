//! Checks submits, and puts their batches on a queue.

use std::cell::Cell;

use ash::vk::{self, Handle as _};

use super::buffers::Phase;
use super::commands::Op;
use super::device::Device;
use super::execute::{Batch, Point};
use super::state::{Chain, Handle, Outcome, Script, array, known};

thread_local! {
    /// Runs once, before this thread's next `vkQueueSubmit` reaches its queue.
    pub static BEFORE_SUBMIT: Cell<Option<Box<dyn FnOnce()>>> = const { Cell::new(None) };
}

/// A batch of either kind of submit. A semaphore may come without a value.
#[derive(Default)]
struct Request {
    waits: Vec<(vk::Semaphore, Option<u64>)>,
    buffers: Vec<vk::CommandBuffer>,
    signals: Vec<(vk::Semaphore, Option<u64>)>,
    protected: bool,
    present_id: Option<u64>,
}

impl Device {
    fn submit(
        &mut self,
        queue: &Handle,
        mut requests: Vec<Request>,
        fence: u64,
        script: &mut Script,
    ) -> Outcome {
        let thread = std::thread::current().id();
        self.application_threads.insert(thread);
        self.require_alive()?;
        let ready = queue.now() + script.gpu.latency;
        script
            .present_ids
            .extend(requests.iter().map(|request| request.present_id));
        script.present_ids.dedup();
        let queue = self.queues.iter().position(|q| q.handle == queue.raw());
        let queue = known(queue, "queue")?;
        if fence != 0 {
            self.require_submittable_fence(fence)?;
            if requests.is_empty() {
                requests.push(Request::default());
            }
        }
        for (index, request) in requests.iter().enumerate() {
            let mut batch = Batch::new(ready);
            for &wait in &request.waits {
                batch.waits.push(self.point(wait, false)?);
            }
            for buffer in &request.buffers {
                self.flatten(&mut batch, buffer.as_raw(), queue, request.protected)?;
            }
            for &signal in &request.signals {
                batch.signals.push(self.point(signal, true)?);
            }
            check_suspensions(&batch.ops)?;
            for slots in batch.ops.iter().filter_map(|op| op.slots()) {
                let queries = self.queries(slots)?;
                queries.iter_mut().for_each(|query| query.in_flight += 1);
            }
            if index + 1 == requests.len() {
                batch.fence = fence;
            }
            self.queues[queue].batches.push_back(batch);
        }
        Ok(())
    }

    fn point(&mut self, asked: (vk::Semaphore, Option<u64>), signals: bool) -> Outcome<Point> {
        let semaphore = asked.0.as_raw();
        let state = known(self.semaphores.get_mut(&semaphore), "semaphore")?;
        let value = match state.timeline {
            true => known(asked.1, "timeline's value")?,
            false => state.promised + u64::from(signals),
        };
        if signals {
            rule!(value > state.promised, "a timeline's value does not rise");
            state.promised = value;
        }
        Ok(Point { semaphore, value })
    }

    fn flatten(&mut self, batch: &mut Batch, raw: u64, queue: usize, protected: bool) -> Outcome {
        use vk::CommandBufferUsageFlags as Usage;
        let again = self.is_pending(raw) || batch.buffers.contains(&raw);
        let family = self.queues[queue].family;
        let buffer = self.command_buffer(raw)?;
        let phase = buffer.phase;
        rule!(phase == Phase::Executable, "a command buffer is {phase:?}");
        let allowed = !again || buffer.usage.contains(Usage::SIMULTANEOUS_USE);
        rule!(allowed, "a command buffer is in flight already (00071)");
        let at_home = buffer.pool.family_index == family;
        rule!(at_home, "a command buffer is of another family (00074)");
        let alike = buffer.pool.is_protected() == protected;
        rule!(alike, "protected and unprotected are mixed (04120, 04148)");
        if buffer.usage.contains(Usage::ONE_TIME_SUBMIT) {
            buffer.phase = Phase::Invalid;
        }
        batch.buffers.push(raw);
        for op in buffer.ops.clone() {
            match op {
                Op::Execute(secondary) => self.flatten(batch, secondary, queue, protected)?,
                op => batch.ops.push(op),
            }
        }
        Ok(())
    }
}

fn present_id(chain: &Chain) -> Option<u64> {
    let latency = chain.get::<vk::LatencySubmissionPresentIdNV>();
    latency.map(|latency| latency.present_id)
}

fn check_suspensions(ops: &[Op]) -> Outcome {
    let mut suspended = false;
    for op in ops {
        match op {
            Op::BeginPass(pass) => {
                let resumes = pass.flags.contains(vk::RenderingFlags::RESUMING);
                rule!(resumes == suspended, "suspend and resume do not pair up");
                suspended = false;
            }
            Op::EndPass(pass) => suspended = pass.flags.contains(vk::RenderingFlags::SUSPENDING),
            Op::BeginLabel | Op::EndLabel => {}
            _ => rule!(!suspended, "an action follows a suspended pass (06015)"),
        }
    }
    rule!(!suspended, "the batch ends with a suspended pass (06014)");
    Ok(())
}

/// # Safety
///
/// The pointers of `info` must be valid.
unsafe fn request(info: &vk::SubmitInfo) -> Outcome<Request> {
    let pair = |semaphores: &[vk::Semaphore], values: &[u64]| {
        let pair = |(index, &semaphore)| (semaphore, values.get::<usize>(index).copied());
        semaphores.iter().enumerate().map(pair).collect()
    };
    // SAFETY: the caller vouches for the pointers, and each array has its own count.
    unsafe {
        let chain = Chain::new(info.p_next)?;
        let values: vk::TimelineSemaphoreSubmitInfo = chain.get().copied().unwrap_or_default();
        let protection = chain.get::<vk::ProtectedSubmitInfo>();
        Ok(Request {
            waits: pair(
                array(info.p_wait_semaphores, info.wait_semaphore_count),
                array(
                    values.p_wait_semaphore_values,
                    values.wait_semaphore_value_count,
                ),
            ),
            buffers: array(info.p_command_buffers, info.command_buffer_count).to_vec(),
            signals: pair(
                array(info.p_signal_semaphores, info.signal_semaphore_count),
                array(
                    values.p_signal_semaphore_values,
                    values.signal_semaphore_value_count,
                ),
            ),
            protected: protection.is_some_and(|info| info.protected_submit == vk::TRUE),
            present_id: present_id(&chain),
        })
    }
}

/// # Safety
///
/// The pointers of `info` must be valid.
unsafe fn request2(info: &vk::SubmitInfo2) -> Outcome<Request> {
    // SAFETY: the caller vouches for the pointers, and each array has its own count.
    let (chain, waits, buffers, signals) = unsafe {
        (
            Chain::new(info.p_next)?,
            array(info.p_wait_semaphore_infos, info.wait_semaphore_info_count),
            array(info.p_command_buffer_infos, info.command_buffer_info_count),
            array(
                info.p_signal_semaphore_infos,
                info.signal_semaphore_info_count,
            ),
        )
    };
    let whole = |signal: &vk::SemaphoreSubmitInfo| {
        let stages = signal.stage_mask;
        stages.contains(vk::PipelineStageFlags2::ALL_COMMANDS)
    };
    rule!(
        signals.iter().all(whole),
        "a signal covers only some stages"
    );
    let pair = |info: &vk::SemaphoreSubmitInfo| (info.semaphore, Some(info.value));
    Ok(Request {
        waits: waits.iter().map(pair).collect(),
        buffers: buffers.iter().map(|info| info.command_buffer).collect(),
        signals: signals.iter().map(pair).collect(),
        protected: info.flags.contains(vk::SubmitFlags::PROTECTED),
        present_id: present_id(&chain),
    })
}

pub unsafe extern "system" fn submit(
    queue: &Handle,
    count: u32,
    infos: *const vk::SubmitInfo,
    fence: u64,
) -> vk::Result {
    BEFORE_SUBMIT.take().into_iter().for_each(|delay| delay());
    queue.on_device("vkQueueSubmit", |device, script| {
        // SAFETY: Vulkan requires `count` valid infos.
        let requests = unsafe { array(infos, count).iter().map(|info| request(info)) };
        device.submit(queue, requests.collect::<Outcome<_>>()?, fence, script)
    })
}

pub unsafe extern "system" fn submit2(
    queue: &Handle,
    count: u32,
    infos: *const vk::SubmitInfo2,
    fence: u64,
) -> vk::Result {
    queue.on_device("vkQueueSubmit2", |device, script| {
        let enabled = device.enabled.features.synchronization2;
        rule!(enabled, "synchronization2 is not enabled (03866)");
        // SAFETY: Vulkan requires `count` valid infos.
        let requests = unsafe { array(infos, count).iter().map(|info| request2(info)) };
        device.submit(queue, requests.collect::<Outcome<_>>()?, fence, script)
    })
}
