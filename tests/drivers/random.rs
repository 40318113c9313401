//! Plays random legal programs, and holds their zones against a simple model.

use std::collections::BTreeMap;

use ash::vk;
use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use testkit::scripted::{App, Commands, Family, Gpu};
use tracing::{Span, info_span};
use tracing_vulkan::{AutoZones, GpuLayer, LossReason, Zone};

use crate::{ONCE, REUSABLE, SIMULTANEOUS};

const BUFFERS: usize = 3;

/// A step that is not legal in the state that it meets is skipped.
#[derive(Clone, Debug)]
enum Step {
    /// Also on a buffer that holds a recording, which is then dropped.
    Begin(vk::CommandBufferUsageFlags),
    /// A span that names the buffer, or else one with `gpu = true`.
    Enter {
        named: bool,
    },
    /// Leaves any open span, not only the innermost.
    Leave {
        back: usize,
        on_other_thread: bool,
    },
    Work {
        micros: u32,
        on_other_thread: bool,
    },
    /// A pass with this view mask, and one span in it.
    Pass(u32),
    /// A secondary with one span in it.
    Execute,
    End,
    /// Ends the recording first. With `twice`, it stands twice in the batch if it may.
    Submit {
        twice: bool,
    },
    FailedSubmit,
    Reset,
    ResetPool,
    /// The new buffer has the old one's handle.
    FreeAndAllocate,
    EndFrame,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => prop::sample::select(vec![ONCE, REUSABLE, SIMULTANEOUS]).prop_map(Step::Begin),
        10 => weighted(0.8).prop_map(|named| Step::Enter { named }),
        8 => (0..4_usize, weighted(0.1)).prop_map(|(back, on_other_thread)| Step::Leave { back, on_other_thread }),
        12 => (1..40_u32, weighted(0.1)).prop_map(|(micros, on_other_thread)| Step::Work { micros, on_other_thread }),
        2 => prop::sample::select(vec![0, 0b11, 0b10101]).prop_map(Step::Pass),
        2 => Just(Step::Execute),
        1 => Just(Step::End),
        6 => any::<bool>().prop_map(|twice| Step::Submit { twice }),
        1 => Just(Step::FailedSubmit),
        1 => prop::sample::select(vec![Step::Reset, Step::ResetPool, Step::FreeAndAllocate]),
        2 => Just(Step::EndFrame),
    ]
}

/// A zone's depth, name and microseconds.
type Row = (usize, String, u32);

/// The model of a recording: each command, with the spans that were open around it.
type Recording = Vec<(Vec<String>, u32)>;

/// A zone is a run of commands that have the same spans from the root down to it.
fn zones(recording: &Recording) -> Vec<Row> {
    let (mut rows, mut open) = (Vec::<Row>::new(), Vec::<usize>::new());
    for (spans, micros) in recording {
        let same = |&(&row, span): &(&usize, &String)| rows[row].1 == *span;
        open.truncate(open.iter().zip(spans).take_while(same).count());
        for span in &spans[open.len()..] {
            rows.push((open.len(), span.clone(), 0));
            open.push(rows.len() - 1);
        }
        open.iter().for_each(|&row| rows[row].2 += micros);
    }
    rows
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Empty,
    Recording,
    Executable,
}

struct Buffer<'a> {
    cmd: Commands<'a>,
    phase: Phase,
    usage: vk::CommandBufferUsageFlags,
    /// Differs for each allocation, even with the same handle.
    allocation: usize,
    recording: Recording,
}

/// An entry that the player has made with no guard, so that any thread can leave it.
struct Entered {
    name: String,
    /// The allocation that it names.
    target: Option<usize>,
    span: Span,
}

impl Drop for Entered {
    fn drop(&mut self) {
        self.span
            .with_subscriber(|(id, dispatch)| dispatch.exit(id));
    }
}

impl Buffer<'_> {
    /// Notes a command.
    fn note<'s>(
        &mut self,
        entered: impl Iterator<Item = &'s Entered>,
        inner: Option<&str>,
        micros: u32,
    ) {
        let own = entered.filter(|span| span.target.is_none_or(|target| target == self.allocation));
        let mut spans = Vec::from_iter(own.map(|span| span.name.clone()));
        spans.extend(inner.map(String::from));
        self.recording.push((spans, micros));
    }

    fn begin(&mut self, usage: vk::CommandBufferUsageFlags) {
        self.end();
        self.cmd.begin(usage);
        (self.phase, self.usage) = (Phase::Recording, usage);
        self.recording.clear();
    }

    fn end(&mut self) {
        if self.phase == Phase::Recording {
            self.cmd.end();
            self.phase = Phase::Executable;
        }
    }
}

/// The rows of each frame and family.
type Frames = BTreeMap<(u64, u32), Vec<Row>>;

struct Player<'a> {
    app: &'a App,
    passes: bool,
    expected: Frames,
    failed: u64,
    /// They outlive recordings. One whose buffer is freed must not bind to the handle's next owner.
    spans: Vec<Entered>,
    allocations: usize,
}

impl<'a> Player<'a> {
    fn run(&self, on_other_thread: bool, body: impl FnOnce() + Send) {
        match on_other_thread {
            true => self.app.seen.on_thread("other", body),
            false => body(),
        }
    }

    fn record(&self, buffer: &mut Buffer<'a>, step: &Step, name: &str) {
        if buffer.phase == Phase::Empty {
            self.app.wait_idle().unwrap();
            buffer.begin(ONCE);
        }
        let cmd = buffer.cmd;
        match *step {
            _ if buffer.phase != Phase::Recording => {}
            Step::Work {
                micros,
                on_other_thread,
            } => {
                self.run(on_other_thread, || cmd.work(0, micros));
                let applies = |span: &&Entered| !on_other_thread || span.target.is_some();
                buffer.note(self.spans.iter().filter(applies), None, micros);
            }
            Step::Pass(views) if self.passes && cmd.family == 0 => {
                cmd.pass(views, vk::RenderingFlags::empty(), || {
                    let _span = cmd.enter(name);
                    cmd.draw(0, 7);
                });
                buffer.note(self.spans.iter(), Some(name), 7);
            }
            Step::Execute if buffer.usage != SIMULTANEOUS => {
                let secondary = self.app.secondary(cmd.family);
                cmd.execute(secondary.record(buffer.usage, |cmd| cmd.zone(name, 11)));
                buffer.note(self.spans.iter(), Some(name), 11);
            }
            _ => {}
        }
    }

    fn submit(&mut self, buffer: &mut Buffer<'a>, runs: usize, fails: bool) {
        buffer.end();
        if buffer.phase != Phase::Executable {
            return;
        }
        let (app, cmd, rows) = (self.app, buffer.cmd, zones(&buffer.recording));
        if buffer.usage == REUSABLE {
            app.wait_idle().unwrap();
        }
        if fails {
            let error = vk::Result::ERROR_OUT_OF_HOST_MEMORY;
            app.driver.fail_calls("vkQueueSubmit", 0..1, error);
            assert_eq!(app.submit(app.queue(cmd.family, 0), &[cmd]), Err(error));
            self.failed += rows.len() as u64;
            return;
        }
        app.submit(app.queue(cmd.family, 0), &vec![cmd; runs])
            .unwrap();
        for row in rows.iter().cycle().take(rows.len() * runs) {
            let key = (app.seen.profiler.frame_index(), cmd.family);
            self.expected.entry(key).or_default().push(row.clone());
        }
        if buffer.usage == ONCE {
            buffer.phase = Phase::Empty;
        }
    }

    fn discard(&mut self, buffer: &mut Buffer<'a>, step: &Step) {
        self.app.wait_idle().unwrap();
        buffer.phase = Phase::Empty;
        let (device, cmd) = (&self.app.device, buffer.cmd);
        // SAFETY: the device is idle, and a freed handle is replaced at once.
        unsafe {
            match step {
                Step::Reset => device.reset_command_buffer(cmd.handle, Default::default()),
                Step::ResetPool => device.reset_command_pool(cmd.pool, Default::default()),
                _ => {
                    device.free_command_buffers(cmd.pool, &[cmd.handle]);
                    Ok(())
                }
            }
        }
        .unwrap();
        if let Step::FreeAndAllocate = step {
            buffer.cmd = self.app.primary(cmd.family);
            buffer.allocation = self.allocations;
            self.allocations += 1;
        }
    }

    fn play(&mut self, buffer: &mut Buffer<'a>, step: &Step, name: String) {
        match *step {
            Step::Begin(usage) => {
                self.app.wait_idle().unwrap();
                buffer.begin(usage);
            }
            Step::Enter { named } => {
                let span = match named {
                    true => info_span!("named", gpu = buffer.cmd.raw(), gpu.name = name),
                    false => info_span!("thread", gpu = true, gpu.name = name),
                };
                span.with_subscriber(|(id, dispatch)| dispatch.enter(id));
                let target = named.then_some(buffer.allocation);
                self.spans.push(Entered { name, target, span });
            }
            Step::Leave {
                back,
                on_other_thread,
            } => {
                if let Some(index) = self.spans.len().checked_sub(back + 1) {
                    let span = self.spans.remove(index);
                    self.run(on_other_thread, || drop(span));
                }
            }
            Step::Work { .. } | Step::Pass(_) | Step::Execute => self.record(buffer, step, &name),
            Step::End => buffer.end(),
            Step::Submit { twice } => {
                let twice = twice && buffer.usage == SIMULTANEOUS;
                self.submit(buffer, 1 + usize::from(twice), false);
            }
            Step::FailedSubmit => self.submit(buffer, 1, true),
            Step::Reset | Step::ResetPool | Step::FreeAndAllocate => self.discard(buffer, step),
            Step::EndFrame => self.app.seen.profiler.end_frame(),
        }
    }
}

/// Automatic zones must change none of the others, and leave no work out.
fn check(gpu: Gpu, auto: AutoZones, steps: &[(usize, Step)]) {
    let passes = gpu.features().dynamic_rendering;
    let gpu = gpu.families(&[Family::GRAPHICS, Family::COMPUTE]);
    let builder = GpuLayer::builder().stall_timeout(std::time::Duration::MAX);
    let app = App::with(gpu, builder.auto_zones(auto), |_| {});
    // From here on, the passing of time ends no frame.
    app.seen.profiler.end_frame();
    let mut player = Player {
        app: &app,
        passes,
        expected: Frames::new(),
        failed: 0,
        spans: Vec::new(),
        allocations: BUFFERS,
    };
    let mut buffers: [Buffer; BUFFERS] = std::array::from_fn(|index| Buffer {
        cmd: app.primary(index as u32 % 2),
        phase: Phase::Empty,
        usage: ONCE,
        allocation: index,
        recording: Recording::new(),
    });
    for (index, (buffer, step)) in steps.iter().enumerate() {
        player.play(&mut buffers[*buffer], step, format!("step {index}"));
    }

    let mut found = Frames::new();
    for frame in app.seen.flushed() {
        assert!(auto == AutoZones::Off || frame.unzoned_time().as_micros() < 5);
        let is_span = |zone: &Zone| zone.target() != Some("vulkan");
        for zone in frame.zones().filter(is_span) {
            let depth = std::iter::successors(zone.parent(), |it| it.parent())
                .filter(is_span)
                .count();
            let micros = (zone.duration().as_secs_f64() * 1e6).round() as u32;
            let rows = found.entry((frame.index(), zone.queue().family()));
            rows.or_default().push((depth, zone.name().into(), micros));
        }
    }
    assert_eq!(found, player.expected);
    let health = app.seen.profiler.health();
    let failed = health.lost(LossReason::SubmitFailed);
    assert!(failed == player.failed || auto != AutoZones::Off && failed > player.failed);
    assert_eq!(health.lost_zones(), failed, "{health}");
}

proptest! {
    #![proptest_config(Config {
        cases: 144,
        rng_seed: RngSeed::Fixed(0x5eed),
        // Each try uses up one of the process's thousand watched entries.
        max_shrink_iters: 200,
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn random_programs_give_the_zones_of_the_model(
        gpu in prop::sample::select(vec![
            Gpu::default(),
            Gpu::default().counter(36, 52.08),
            Gpu::vulkan(0),
        ]),
        auto in prop::sample::select(vec![
            AutoZones::Off,
            AutoZones::Off,
            AutoZones::Passes,
            AutoZones::Commands,
        ]),
        steps in vec((0..BUFFERS, step()), 0..400),
    ) {
        check(gpu, auto, &steps);
    }
}
