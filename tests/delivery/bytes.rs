//! Long fields fill no buffer beyond its bound, and each zone either arrives or is counted.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use testkit::heap::Scales;
use testkit::wait_until;
use tracing_vulkan::study::Request;
use tracing_vulkan::testing::{Clock, with_clock};
use tracing_vulkan::{GpuLayer, LossReason, NoticeKind, SinkError};

use super::*;

const MIB: isize = 1 << 20;
/// The zones of a recording with 2 MiB of fields.
const ZONES: u64 = 32;
/// Together they have over 1 GiB of fields.
const SUBMITS: u64 = 600;

/// It skips nothing, and serves to wait for the profiler's threads.
static CLOCK: LazyLock<Clock> = LazyLock::new(Clock::skippable);

/// A flush may have a gigabyte to get through.
fn patient() -> Builder {
    with_clock(GpuLayer::builder(), CLOCK.clone()).flush_timeout(testkit::PATIENCE)
}

fn long_fields(cmd: Commands, zones: u64) {
    let text = "x".repeat(65_000);
    for _ in 0..zones {
        tracing::info_span!("pass", gpu = cmd.raw(), text).in_scope(|| cmd.work(0, 0));
    }
}

fn counter() -> (Arc<AtomicU64>, impl FnMut(&Frame) + Send + 'static) {
    let zones = Arc::<AtomicU64>::default();
    let counted = zones.clone();
    let count = move |frame: &Frame| _ = counted.fetch_add(frame.zones().count() as u64, Relaxed);
    (zones, count)
}

#[track_caller]
fn assert_peak_below(scales: &Scales, mib: isize) {
    assert!(scales.peak() < mib * MIB, "{} MiB", scales.peak() / MIB);
}

/// Submits from one command buffer, and lets the resolver and the frame thread keep up.
fn submit_all(program: &Program, after_each: impl Fn()) {
    let cmd = program.context.primary(0);
    for _ in 0..SUBMITS {
        let reads = || program.driver.calls("vkGetQueryPoolResults");
        let before = reads();
        cmd.record(Usage::ONE_TIME_SUBMIT, |cmd| long_fields(cmd, ZONES))
            .submit();
        program.context.wait_idle().unwrap();
        wait_until("the resolver", || reads() > before);
        after_each();
        CLOCK.settle();
    }
}

#[test]
fn a_stalled_sink_misses_frames_past_its_bytes() {
    alone(|| {
        let (arrived, count) = counter();
        let (open, sink) = gated(count);
        let program = Program::new(patient().sink(sink));
        let scales = Scales::start();
        submit_all(&program, || program.profiler.end_frame());
        drop(open);
        program.profiler.flush().unwrap();

        assert_peak_below(&scales, 400);
        let lost = program.profiler.health().lost(LossReason::SinkBehind);
        assert_eq!(arrived.load(Relaxed) + lost, SUBMITS * ZONES);
    });
}

#[test]
fn a_frame_that_never_ends_arrives_in_parts() {
    alone(|| {
        testkit::despite_load(|| {
            let (arrived, count) = counter();
            let program = Program::new(patient().sink(count));
            program.profiler.end_frame();
            let scales = Scales::start();
            submit_all(&program, || {});
            program.profiler.flush().unwrap();

            let health = program.profiler.health();
            if health.lost(LossReason::SinkBehind) > 0 {
                return Err(health.to_string());
            }
            assert_peak_below(&scales, 300);
            assert_eq!(arrived.load(Relaxed), SUBMITS * ZONES);
            Ok(())
        });
    });
}

#[test]
fn a_frame_that_never_ends_ends_a_study_with_the_reason() {
    alone(|| {
        let program = Program::new(patient());
        program.profiler.end_frame();
        let mut study = program.profiler.study(Request::new()).unwrap();
        let scales = Scales::start();
        for _ in (0..SUBMITS).take_while(|_| !study.is_finished()) {
            program.context.render(|cmd| long_fields(cmd, ZONES));
            CLOCK.settle();
        }
        assert_peak_below(&scales, 600);
        let error = study.wait(testkit::PATIENCE).unwrap().unwrap_err();
        assert!(error.to_string().contains("end frames"), "{error}");
    });
}

#[test]
fn a_long_study_keeps_few_frames_and_says_so() {
    alone(|| {
        let program = Program::new(patient());
        program.profiler.end_frame();
        let request = Request::new()
            .metrics(["time"])
            .repeats(SUBMITS as usize / 2);
        let mut study = program.profiler.study(request).unwrap();
        let scales = Scales::start();
        let mut names = 0..;
        let results = wait_for("the study", || {
            program.context.render(|cmd| {
                long_fields(cmd, ZONES);
                let name = format!("job {}", names.next().unwrap());
                tracing::info_span!("job", gpu = cmd.raw(), gpu.name = name)
                    .in_scope(|| cmd.work(0, 0));
            });
            program.profiler.end_frame();
            program.profiler.flush().unwrap();
            study.poll()
        });
        assert_peak_below(&scales, 600);
        let notes = results.unwrap().notes().join("\n");
        assert!(notes.contains("to bound the study's memory"), "{notes}");
        assert_eq!(notes.matches("`job ").count(), 5, "{notes}");
        assert!(notes.contains("` and others"), "{notes}");
    });
}

#[test]
fn submissions_behind_a_stalled_gpu_are_lost_past_their_bytes_and_then_come_back() {
    alone(|| {
        let (arrived, count) = counter();
        let program = Program::new(patient().sink(count));
        let (context, queue) = (&program.context, program.context.queue(0, 0));
        let scales = Scales::start();
        program.driver.stall(queue);
        (0..SUBMITS).for_each(|_| context.run(0, |cmd| long_fields(cmd, ZONES)));
        assert_peak_below(&scales, 300);

        program.driver.resume(queue);
        program.profiler.flush().unwrap();
        let lost = program.profiler.health().lost(LossReason::MemoryLimit);
        assert_eq!(arrived.swap(0, Relaxed) + lost, SUBMITS * ZONES);

        context.render(|cmd| long_fields(cmd, ZONES));
        program.profiler.flush().unwrap();
        assert_eq!(arrived.load(Relaxed), ZONES);
    });
}

#[test]
fn many_runs_of_one_recording_that_complete_at_once_are_not_held_at_once() {
    alone(|| {
        let (arrived, count) = counter();
        let program = Program::new(patient().sink(count));
        let (context, queue) = (&program.context, program.context.queue(0, 0));
        let cmd = context.primary(0);
        cmd.record(Usage::SIMULTANEOUS_USE, |cmd| long_fields(cmd, ZONES));
        let scales = Scales::start();
        program.driver.stall(queue);
        (0..SUBMITS).for_each(|_| cmd.submit());
        program.profiler.end_frame();
        program.driver.resume(queue);
        program.profiler.flush().unwrap();

        assert_peak_below(&scales, 800);
        let lost = program.profiler.health().lost(LossReason::SinkBehind);
        assert_eq!(arrived.load(Relaxed) + lost, SUBMITS * ZONES);
    });
}

#[test]
fn frames_behind_a_stalled_queue_stop_waiting_for_it_past_their_bytes() {
    alone(|| {
        let (arrived, count) = counter();
        let builder = patient().stall_timeout(HOUR).sink(count);
        let program = Program::new(builder);
        let driver = Driver::new(Gpu::default());
        // SAFETY: the context makes all its calls through this entry.
        let entry = unsafe { program.profiler.watch(driver.entry()) };
        let other = Context::new(&entry, &Gpu::default());
        driver.stall(other.queue(0, 0));
        other.run(0, one_zone);

        let scales = Scales::start();
        submit_all(&program, || program.profiler.end_frame());
        driver.resume(other.queue(0, 0));
        program.profiler.flush().unwrap();

        assert_peak_below(&scales, 400);
        let lost = program.profiler.health().lost(LossReason::SinkBehind);
        assert_eq!(arrived.load(Relaxed) + lost, SUBMITS * ZONES + 1);
    });
}

#[test]
fn one_recording_with_too_many_bytes_is_lost_whole() {
    alone(|| {
        let program = Program::new(patient());
        let scales = Scales::start();
        (program.context).render(|cmd| long_fields(cmd, SUBMITS * ZONES));
        program.profiler.flush().unwrap();

        assert_peak_below(&scales, 300);
        let losses = Vec::from_iter(program.profiler.health().losses());
        assert_eq!(losses, [(LossReason::MemoryLimit, SUBMITS * ZONES)]);
    });
}

#[test]
fn one_submission_that_repeats_too_many_bytes_is_lost_whole() {
    alone(|| {
        let program = Program::new(patient());
        let context = &program.context;
        let cmd = context.primary(0);
        cmd.record(Usage::SIMULTANEOUS_USE, |cmd| long_fields(cmd, ZONES));
        let scales = Scales::start();
        let runs = [cmd; SUBMITS as usize];
        context.submit(context.queue(0, 0), &runs).unwrap();
        program.profiler.flush().unwrap();

        assert_peak_below(&scales, 300);
        let losses = Vec::from_iter(program.profiler.health().losses());
        assert_eq!(losses, [(LossReason::MemoryLimit, SUBMITS * ZONES)]);
    });
}

#[test]
fn notices_are_bounded_in_length_and_number_and_the_rest_is_counted() {
    struct Wordy(usize);

    impl Sink for Wordy {
        fn frame(&mut self, _: &Frame) -> Result<(), SinkError> {
            Ok(())
        }

        fn flush(&mut self) -> Result<(), SinkError> {
            self.0 += 1;
            Err(format!("{} {}", self.0, "é".repeat(100_000)).into())
        }
    }

    let (_layer, profiler) = GpuLayer::builder().sink(Wordy(0)).build();
    (0..130).for_each(|_| _ = profiler.flush().unwrap_err());

    let health = profiler.health();
    let notices = health.notices();
    assert!(notices.iter().all(|n| n.kind() == NoticeKind::Sink));
    assert!(notices.iter().all(|n| n.to_string().len() < 5000));
    assert_eq!(notices.len(), 128);
    assert!(health.to_string().contains("2 more notices"));
}

#[cfg(feature = "puffin")]
#[test]
fn the_programs_own_puffin_scopes_do_not_pile_up_while_no_frame_ends() {
    use tracing_vulkan::sink::Puffin;

    alone(|| {
        let mut puffin = Puffin::new();
        let view = puffin.view();
        let program = Program::new(GpuLayer::builder().puffin(puffin));
        let cuts = Arc::<AtomicU64>::default();
        let counted = cuts.clone();
        let count = move |_| _ = counted.fetch_add(1, Relaxed);
        puffin::GlobalProfiler::lock().add_sink(Box::new(count));

        let text = "x".repeat(120);
        let scales = Scales::start();
        for _ in 0..8 {
            for _ in 0..200 {
                puffin::profile_scope!("load");
                for _ in 0..1000 {
                    puffin::profile_scope!("asset", text.as_str());
                }
            }
            let before = cuts.load(Relaxed);
            wait_until("puffin to hand its scopes over", || {
                puffin::profile_scope!("idle");
                cuts.load(Relaxed) > before
            });
        }
        assert_peak_below(&scales, 200);

        program.profiler.end_frame();
        program.profiler.flush().unwrap();
        let frame = view.lock().latest_frame().unwrap().unpacked().unwrap();
        let (_, lane) = frame.thread_streams.first_key_value().unwrap();
        let scope = puffin::Reader::from_start(&lane.stream).next().unwrap();
        assert!(scope.unwrap().record.data.contains("CPU scopes left out"));
    });
}
