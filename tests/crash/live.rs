//! Real marks on the real driver, under validation. All work here is short and finite.

use std::time::{Duration, Instant};

use ash::vk::Handle;
use testkit::rig::{CanvasConfig, Contents, Queue, Rig, Usage};
use tracing::info_span;
use tracing_vulkan::crash::Cause;

use super::*;

/// Runs the test with each of these mechanisms that the device has. Every device has fills.
fn with_each(mechanisms: &[Mechanism], breadcrumbs: &Breadcrumbs, test: impl Fn(&Rig, Mechanism)) {
    for &mechanism in mechanisms {
        let patience = Duration::from_secs(120);
        let builder = GpuLayer::builder()
            .stall_timeout(patience)
            .flush_timeout(patience);
        let rig = Rig::with(builder.breadcrumbs(breadcrumbs.clone().mechanism(mechanism)));
        let used = snapshot(&rig).mechanism();
        assert!(used == mechanism || mechanism != Mechanism::Fills);
        if used == mechanism {
            println!(
                "{mechanism:?} on {}, {} queues",
                rig.name(),
                rig.queues.len()
            );
            test(&rig, mechanism);
            rig.frames();
            rig.capture.assert_no_loss();
        }
    }
}

fn with_readable_marks(test: impl Fn(&Rig, Mechanism)) {
    with_each(&READABLE, &Breadcrumbs::new(), test);
}

const READABLE: [Mechanism; 2] = [Mechanism::BufferMarkers, Mechanism::Fills];

fn snapshot(rig: &Rig) -> Report {
    rig.profiler().crash_snapshot().remove(0)
}

/// The newest submissions of the last queue that has had any.
fn newest(rig: &Rig, count: usize) -> String {
    let outline = queue_outline(snapshot(rig).queues().last().unwrap());
    let all = Vec::from_iter(outline.split_inclusive(']'));
    all[all.len() - count..].concat().trim().to_owned()
}

fn zone(cmd: vk::CommandBuffer, name: &str, work: impl FnOnce()) {
    info_span!("zone", gpu = cmd.as_raw(), gpu.name = name).in_scope(work);
}

/// Runs what `record` makes for a growing load, until a snapshot catches it as `expected`.
///
/// The load stops growing at a fifth of a second, far below any driver's time-out. A busy machine
/// can spoil any number of runs, so only time bounds the tries.
#[track_caller]
fn catch(rig: &Rig, queue: Queue, expected: &str, record: impl Fn(vk::CommandBuffer, u32)) {
    let (mut load, mut seen) = (1, Vec::new());
    let first_try = Instant::now();
    while first_try.elapsed() < testkit::PATIENCE {
        let cmd = rig.record_for(queue, Usage::OneTime, |cmd| record(cmd, load));
        let (start, pending) = (Instant::now(), rig.to(queue).submit(&[cmd]));
        let mut sightings = 0;
        while !pending.is_done() {
            let now = newest(rig, 1);
            sightings += usize::from(now == expected);
            if !seen.contains(&now) {
                seen.push(now);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        pending.wait();
        // Any zone may be caught once in passing. Only the one with the load stays.
        if sightings >= 5 {
            return;
        }
        if start.elapsed() < Duration::from_millis(100) && load < 1 << 10 {
            load *= 2;
        }
    }
    panic!("{expected} did not last; seen were {seen:#?}");
}

#[test]
fn during_a_short_dispatch_or_copy_its_zone_reads_as_running_on_every_family() {
    with_readable_marks(|rig, _| {
        let spinner = rig.spinner();
        for &queue in &rig.queues {
            let size = 16 << 20;
            let [from, to] = [(); 2].map(|()| rig.buffer(size).handle);
            catch(
                rig,
                queue,
                ">[>frame(+before >busy -after)]",
                |cmd, load| {
                    let _frame = info_span!("frame", gpu = cmd.as_raw()).entered();
                    zone(cmd, "before", || rig.work(cmd));
                    zone(cmd, "busy", || {
                        for _ in 0..load {
                            if queue.can_compute() {
                                spinner.spin(cmd, 4, 60_000);
                            } else {
                                rig.barrier(cmd);
                                let region = [vk::BufferCopy::default().size(size)];
                                // SAFETY: the rig's contract; both buffers have this size.
                                unsafe { rig.device.cmd_copy_buffer(cmd, from, to, &region) };
                            }
                        }
                    });
                    zone(cmd, "after", || rig.work(cmd));
                },
            );
        }
    });
}

#[test]
fn during_a_short_draw_its_zone_reads_as_running_or_else_its_whole_pass() {
    with_readable_marks(|rig, mechanism| {
        let expected = match mechanism {
            Mechanism::Fills => ">[+before >quick~ >busy~ -after]",
            _ => ">[+before +quick >busy -after]",
        };
        for config in [CanvasConfig::dynamic(), CanvasConfig::legacy(1)] {
            let (size, instances) = if rig.is_real() { (1024, 64) } else { (256, 4) };
            let canvas = rig.canvas(CanvasConfig { size, ..config });
            catch(rig, rig.queue(), expected, |cmd, load| {
                zone(cmd, "before", || rig.work(cmd));
                canvas.pass(cmd, || {
                    zone(cmd, "quick", || canvas.draw(cmd));
                    zone(cmd, "busy", || canvas.draw_in(cmd, 0, 3, instances * load));
                });
                zone(cmd, "after", || rig.work(cmd));
            });
        }
    });
}

#[test]
fn behind_a_semaphore_earlier_work_reads_as_finished_and_later_work_as_not_started() {
    with_readable_marks(|rig, _| {
        for &queue in &rig.queues {
            let record =
                |name, usage| rig.record_for(queue, usage, |cmd| zone(cmd, name, || rig.work(cmd)));
            let again = record("again", Usage::Reusable);
            rig.to(queue).submit(&[again]).wait();
            rig.frames();

            // The rig signals it if the test fails before it does.
            let gate = rig.timeline();
            let held = rig.to(queue).after(gate, 1).submit(&[again]);
            let later = rig.to(queue).submit(&[record("later", Usage::OneTime)]);
            // A real driver gives no sign that it has come to the wait.
            std::thread::sleep(Duration::from_millis(20));
            let waiting = newest(rig, 3);
            rig.signal(gate, 1);
            held.wait();
            later.wait();

            assert_eq!(waiting, "+[+again] -[-again] -[-later]");
            assert_eq!(newest(rig, 3), "+[+again] +[+again] +[+later]");
        }
    });
}

#[test]
fn the_watchdog_calls_a_real_wait_a_wait() {
    let inbox = Inbox::default();
    let breadcrumbs = inbox.listen(Breadcrumbs::new().watchdog(Duration::from_millis(50)));
    with_each(&READABLE, &breadcrumbs, |rig, _| {
        inbox.0.lock().unwrap().clear();
        let gate = rig.timeline();
        let cmd = rig.record(|cmd| zone(cmd, "held", || rig.work(cmd)));
        let held = rig.to(rig.queue()).after(gate, 1).submit(&[cmd]);
        let report = inbox.wait_for(1);
        rig.signal(gate, 1);
        held.wait();
        assert_eq!(
            (report.cause(), &*outline(&report)),
            (Cause::Wait, "-[-held]")
        );
    });
}

#[test]
fn every_mechanism_is_valid_in_every_kind_of_pass_and_recording_on_every_family() {
    with_each(&MECHANISMS, &Breadcrumbs::new(), |rig, _| {
        let legacy = rig.canvas(CanvasConfig::legacy(2));
        let stereo = rig.canvas(CanvasConfig::dynamic().views(2));
        let plain = rig.canvas(CanvasConfig::dynamic());
        for usage in [Usage::OneTime, Usage::Reusable] {
            let inner = legacy.record_secondary(1, usage, |cmd| {
                zone(cmd, "inner", || legacy.draw_in(cmd, 1, 3, 1));
            });
            let outer = rig.record_secondary(usage, |cmd| zone(cmd, "outer", || rig.work(cmd)));
            let first = rig.record_for(rig.queue(), usage, |cmd| {
                legacy.begin(cmd, Contents::Inline);
                zone(cmd, "inline", || legacy.draw(cmd));
                legacy.next_subpass(cmd, Contents::Secondaries);
                zone(cmd, "calls", || rig.execute(cmd, &[inner]));
                legacy.end(cmd);
                rig.execute(cmd, &[outer]);
                stereo.pass(cmd, || zone(cmd, "stereo", || stereo.draw(cmd)));
                rig.barrier(cmd);
                plain.begin_rendering(cmd, vk::RenderingFlags::SUSPENDING);
                zone(cmd, "suspends", || plain.draw(cmd));
                plain.end(cmd);
            });
            let second = rig.record_for(rig.queue(), usage, |cmd| {
                plain.begin_rendering(cmd, vk::RenderingFlags::RESUMING);
                zone(cmd, "resumes", || plain.draw(cmd));
                plain.end(cmd);
            });
            for _ in 0..if usage == Usage::OneTime { 1 } else { 3 } {
                rig.run(&[first, second]);
                rig.frames();
                let expected = "+[+inline +calls(+inner) +outer +stereo +suspends +resumes]";
                let outline = queue_outline(&snapshot(rig).queues()[0]).replace('~', "");
                assert!(outline.ends_with(expected), "{outline}");
            }
        }
        for &queue in &rig.queues {
            // Enough rounds for the memory of the first marks to be used again.
            for _ in 0..12 {
                let cmd = rig.record_for(queue, Usage::OneTime, |cmd| {
                    zone(cmd, "work", || rig.work(cmd));
                });
                rig.to(queue).submit(&[cmd]).wait();
                rig.frames();
            }
            assert_eq!(newest(rig, 1), "+[+work]");
        }
    });
}
