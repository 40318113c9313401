//! Records on three threads, and submits to up to three queues with two frames in flight.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::Scope;

use ash::vk;
use testkit::rig::{Pending, Queue, Usage};
use tracing::{info_span, instrument};

use super::passes;
use super::scene::{IN_FLIGHT, Scene, Step};

type Pass = fn(&Scene<'_>, vk::CommandBuffer, Step);

/// Records some passes, into one command buffer for each frame in flight.
struct Recorder {
    queue: Queue,
    passes: &'static [Pass],
    buffers: [vk::CommandBuffer; IN_FLIGHT],
}

impl Recorder {
    fn new(scene: &Scene<'_>, queue: Queue, passes: &'static [Pass]) -> Self {
        Self {
            queue,
            passes,
            buffers: std::array::from_fn(|_| scene.gpu.allocate(queue)),
        }
    }

    fn record(&self, scene: &Scene<'_>, step: Step) -> vk::CommandBuffer {
        let record = |cmd| self.passes.iter().for_each(|pass| pass(scene, cmd, step));
        let cmd = self.buffers[step.slot()];
        scene.gpu.record_into(cmd, Usage::OneTime, record)
    }
}

/// A recorder on a thread of its own, which ends when this is dropped.
struct Worker {
    steps: Sender<Step>,
    recorded: Receiver<vk::CommandBuffer>,
}

impl Worker {
    fn spawn<'a>(
        threads: &'a Scope<'a, '_>,
        name: &str,
        scene: &'a Scene<'a>,
        passes: &'static [Pass],
    ) -> std::io::Result<Self> {
        let (steps, inbox) = mpsc::channel();
        let (outbox, recorded) = mpsc::channel();
        let thread = std::thread::Builder::new().name(name.to_owned());
        thread.spawn_scoped(threads, move || {
            let recorder = Recorder::new(scene, scene.gpu.queue(), passes);
            (inbox.iter()).try_for_each(|step| outbox.send(recorder.record(scene, step)))
        })?;
        Ok(Self { steps, recorded })
    }
}

pub struct Renderer<'a> {
    scene: &'a Scene<'a>,
    workers: [Worker; 2],
    /// What runs ahead of the graphics queue, each with the timeline that it signals.
    early: [(Recorder, vk::Semaphore); 2],
    shading: Recorder,
    in_flight: [Vec<Pending<'a>>; IN_FLIGHT],
}

impl<'a> Renderer<'a> {
    pub fn new(scene: &'a Scene<'a>, threads: &'a Scope<'a, '_>) -> std::io::Result<Self> {
        let gpu = scene.gpu;
        gpu.set_name(gpu.queue().handle, "graphics");
        let early = |name: &str, computes: bool, passes: &'static [Pass]| {
            let special = gpu.queues[1..].iter().find(|q| q.can_compute() == computes);
            let queue = special.inspect(|queue| gpu.set_name(queue.handle, name));
            let queue = queue.copied().unwrap_or(gpu.queue());
            (Recorder::new(scene, queue, passes), gpu.timeline())
        };
        Ok(Self {
            scene,
            workers: [
                Worker::spawn(threads, "worker 1", scene, &[passes::shadow])?,
                Worker::spawn(threads, "worker 2", scene, &[passes::g_buffer])?,
            ],
            early: [
                early("transfer", false, &[passes::upload]),
                early("compute", true, &[passes::animate]),
            ],
            shading: Recorder::new(scene, gpu.queue(), &[passes::lighting, passes::post]),
            in_flight: Default::default(),
        })
    }

    #[instrument(skip_all)]
    pub fn render(&mut self, index: u64) {
        let (scene, gpu, step) = (self.scene, self.scene.gpu, Step(index));
        let pending = &mut self.in_flight[step.slot()];
        info_span!("wait for GPU").in_scope(|| pending.drain(..).for_each(Pending::wait));

        for worker in &self.workers {
            worker.steps.send(step).expect("a worker has panicked");
        }
        let early = self.early.each_ref().map(|e| e.0.record(scene, step));
        let shading = self.shading.record(scene, step);
        let [shadow, g_buffer] = (self.workers.each_ref())
            .map(|worker| worker.recorded.recv().expect("a worker has panicked"));

        let _submit = info_span!("submit").entered();
        let mut graphics = gpu.to(gpu.queue());
        for ((recorder, timeline), cmd) in self.early.iter().zip(early) {
            let submit = gpu.to(recorder.queue).signal(*timeline, index + 1);
            pending.push(submit.submit(&[cmd]));
            graphics = graphics.after(*timeline, index + 1);
        }
        pending.push(graphics.submit(&[shadow, g_buffer, shading]));
    }
}
