//! Runs the queues up to the present, command by command, in the order of time.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use ash::vk::{self, Handle as _};

use super::breadcrumbs::Checkpoints;
use super::clock::Results;
use super::commands::Op;
use super::device::Device;
use super::queries::{Content, encode};
use super::state::{Outcome, Script, known};

/// The true times of one run of a piece of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub tag: u32,
    pub queue: vk::Queue,
    pub start: Instant,
    pub end: Instant,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub semaphore: u64,
    pub value: u64,
}

pub struct Batch {
    pub waits: Vec<Point>,
    /// Secondaries too.
    pub buffers: Vec<u64>,
    pub ops: Vec<Op>,
    pub signals: Vec<Point>,
    pub fence: u64,
    ready: Instant,
    began: Option<Instant>,
    done: usize,
}

impl Batch {
    pub fn new(ready: Instant) -> Self {
        Self {
            waits: Vec::new(),
            buffers: Vec::new(),
            ops: Vec::new(),
            signals: Vec::new(),
            fence: 0,
            ready,
            began: None,
            done: 0,
        }
    }

    pub fn ran(&self) -> &[Op] {
        &self.ops[..self.done]
    }

    /// The command that it is in, and those after it. Empty until it has begun.
    pub fn ahead(&self) -> &[Op] {
        self.began.map_or(&[], |_| &self.ops[self.done..])
    }
}

pub struct Queue {
    pub handle: u64,
    pub family: u32,
    pub index: u32,
    pub flags: vk::DeviceQueueCreateFlags,
    pub batches: VecDeque<Batch>,
    pub stalled: bool,
    pub checkpoints: Checkpoints,
    /// When the last command ended.
    reached: Instant,
    open_labels: u32,
}

impl Queue {
    pub fn new(handle: u64, info: &vk::DeviceQueueCreateInfo, index: u32, now: Instant) -> Self {
        Self {
            handle,
            family: info.queue_family_index,
            index,
            flags: info.flags,
            batches: VecDeque::new(),
            stalled: false,
            checkpoints: Checkpoints::default(),
            reached: now,
            open_labels: 0,
        }
    }

    pub fn resume(&mut self, now: Instant) {
        if std::mem::take(&mut self.stalled) {
            self.reached = now;
        }
    }
}

impl Device {
    pub fn catch_up(&mut self, now: Instant, script: &mut Script) {
        while self.step_by(now, script).is_some() {}
    }

    /// Takes the earliest step of any queue, unless it ends after `limit`. Returns when it ended.
    pub fn step_by(&mut self, limit: Instant, script: &mut Script) -> Option<Instant> {
        let steps = (0..self.queues.len()).filter_map(|q| Some((self.next_step(q)?, q)));
        let (at, queue) = steps.min().filter(|&(at, _)| at <= limit)?;
        let outcome = self.step(queue, at, script);
        _ = script.settle("on the GPU", outcome);
        Some(at)
    }

    /// Completes every batch without running the rest of it.
    pub fn abandon_work(&mut self, now: Instant) {
        for queue in 0..self.queues.len() {
            for batch in std::mem::take(&mut self.queues[queue].batches) {
                _ = self.finish(&batch, now);
            }
        }
    }

    /// When the queue's next step ends, unless it is idle or waiting.
    fn next_step(&self, queue: usize) -> Option<Instant> {
        let queue = &self.queues[queue];
        let batch = queue.batches.front().filter(|_| !queue.stalled)?;
        if batch.began.is_some() {
            let next = batch.ops.get(batch.done);
            return Some(queue.reached + next.map_or(Duration::ZERO, |op| op.duration()));
        }
        let free = queue.reached.max(batch.ready);
        batch.waits.iter().try_fold(free, |at, wait| {
            let semaphore = self.semaphores.get(&wait.semaphore)?;
            (semaphore.value >= wait.value).then(|| at.max(semaphore.signalled_at))
        })
    }

    fn step(&mut self, index: usize, at: Instant, script: &mut Script) -> Outcome {
        let queue = &mut self.queues[index];
        queue.reached = at;
        let batch = &mut queue.batches[0];
        if batch.began.is_none() {
            batch.began = Some(at);
        } else if let Some(&op) = batch.ops.get(batch.done) {
            batch.done += 1;
            self.run(op, index, at, script)?;
        } else if let Some(batch) = queue.batches.pop_front() {
            self.finish(&batch, at)?;
        }
        Ok(())
    }

    fn run(&mut self, op: Op, index: usize, at: Instant, script: &mut Script) -> Outcome {
        let queue = &mut self.queues[index];
        match op {
            Op::EndQuery(slots) => self.end_performance_query(slots, index)?,
            Op::Work { tag, duration } if tag != 0 => script.runs.push(Run {
                tag,
                queue: vk::Queue::from_raw(queue.handle),
                start: at - duration,
                end: at,
            }),
            Op::Timestamp(slots) => {
                let (mut ticks, available_from) = timestamp(queue, at, script);
                for query in self.queries(slots)? {
                    let reset = query.content == Content::Reset;
                    rule!(reset, "a query is written without a reset (00830)");
                    query.content = Content::Written {
                        // The other views get zero, as on NVIDIA's GPUs.
                        ticks: std::mem::take(&mut ticks),
                        available_from,
                    };
                }
            }
            Op::Reset(slots) => {
                for query in self.queries(slots)? {
                    query.content = Content::Reset;
                }
            }
            Op::CopyResults {
                slots,
                buffer,
                offset,
                stride,
                flags,
            } => {
                let waits = flags.contains(vk::QueryResultFlags::WAIT);
                for (query, index) in self.queries(slots)?.to_vec().into_iter().zip(0..) {
                    let hangs = waits && query.content == Content::Reset;
                    rule!(!hangs, "a copy waits for a query that was not written");
                    let patience = Duration::from_secs(if waits { 3600 } else { 0 });
                    let words = encode(query.result(at + patience)?, flags)?;
                    for (word, within) in words.into_iter().zip([0, 8]) {
                        if let Some(word) = word {
                            let at = offset + index * stride + within;
                            self.write(buffer, at, &word.to_ne_bytes())?;
                        }
                    }
                }
            }
            Op::Fill {
                buffer,
                offset,
                size,
                word,
            } => {
                for at in (offset..offset + size).step_by(4) {
                    self.write(buffer, at, &word.to_ne_bytes())?;
                }
            }
            Op::Checkpoint(value) => {
                (queue.checkpoints.top, queue.checkpoints.bottom) = (Some(value), Some(value));
            }
            Op::BeginLabel => queue.open_labels += 1,
            Op::EndLabel => {
                let open = queue.open_labels.checked_sub(1);
                queue.open_labels = known(open, "label that is ended (01912)")?;
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, batch: &Batch, at: Instant) -> Outcome {
        for signal in &batch.signals {
            let semaphore = known(self.semaphores.get_mut(&signal.semaphore), "semaphore")?;
            semaphore.value = signal.value;
            semaphore.signalled_at = at;
        }
        if batch.fence != 0 {
            *known(self.fences.get_mut(&batch.fence), "fence")? = true;
        }
        for slots in batch.ops.iter().filter_map(|op| op.slots()) {
            let queries = self.queries(slots)?;
            queries.iter_mut().for_each(|query| query.in_flight -= 1);
        }
        Ok(())
    }
}

/// What a timestamp written now holds, and from when it can be read.
fn timestamp(queue: &Queue, at: Instant, script: &Script) -> (u64, Option<Instant>) {
    let bits = script.gpu.families[queue.family as usize].valid_bits;
    let read = |at| script.counter.read(at, 0.0, bits);
    let batch = &queue.batches[0];
    let began = batch.began.unwrap_or(at);
    let at = match script.gpu.tile_based {
        true => at + rest_of_pass(batch.ahead()),
        false => at,
    };
    match script.results {
        Results::Right => (read(at), Some(at)),
        Results::Late(delay) => (read(at), Some(at + delay)),
        Results::Never => (0, None),
        Results::Zero => (0, Some(at)),
        Results::Equal => (read(began), Some(at)),
        Results::Backwards => {
            let to_come = batch.ops[batch.done..].iter().map(|op| op.duration());
            (read(began + to_come.sum()), Some(at))
        }
    }
}

/// How long these commands stay in the render pass that they start in.
fn rest_of_pass(ops: &[Op]) -> Duration {
    let is_boundary = |op: &Op| matches!(op, Op::BeginPass(_) | Op::EndPass(_));
    match ops.iter().position(is_boundary).map(|at| ops.split_at(at)) {
        Some((inside, [Op::EndPass(_), ..])) => inside.iter().map(|op| op.duration()).sum(),
        _ => Duration::ZERO,
    }
}
