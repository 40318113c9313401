//! GPU tracks and their zones.

use std::time::Instant;

use ash::vk::Handle;
use testkit::Capture;
use testkit::rig::{Config, Gpu, Rig, Usage, load};
use testkit::tracy::{Viewer, outline};
use tracing::info_span;
use tracing_subscriber::prelude::*;
use tracing_vulkan::GpuLayer;

use crate::{alone, frame_of, pass, tracy};

#[test]
fn a_tree_arrives_with_its_times_locations_and_colours() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let rig = Rig::with(tracy());
        rig.profiler().end_frame();
        let line = line!() + 2;
        let cmd = rig.record(|cmd| {
            let _frame = info_span!("frame", gpu = ?cmd, gpu.color = 0x11_22_33).entered();
            pass(&rig, cmd, "shadow");
            let _lighting = info_span!("lighting", gpu = true, lights = 3).entered();
            pass(&rig, cmd, "tiles");
            rig.work(cmd);
        });
        rig.run(&[cmd]);
        let frame = rig.frame();

        let capture = viewer.catch_up();
        let seen = capture.gpu_zones();
        let tree = ["frame", ".shadow", ".lighting", "..tiles"];
        assert_eq!(outline(seen.clone()), tree);
        let first = frame.zones().next().unwrap().start();
        let on_timeline = |at: Instant| seen[0].start + (at - first).as_nanos() as i64;
        for (seen, zone) in seen.iter().zip(frame.zones()) {
            assert_eq!(seen.start, on_timeline(zone.start()));
            assert_eq!(seen.end, Some(on_timeline(zone.end())));
        }
        let at = &seen[0].at;
        assert_eq!((&*at.file, at.line), (file!(), line));
        assert_eq!((&*at.function, at.color), (module_path!(), 0x11_22_33));
    });
}

#[test]
fn a_zone_without_a_colour_has_its_nearest_ancestors_or_else_one_from_its_name() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let rig = Rig::with(tracy());
        rig.render(|cmd| {
            info_span!("lighting", gpu = true).in_scope(|| {
                pass(&rig, cmd, "bloom");
                info_span!("red", gpu = true, gpu.color = 0xff_0000).in_scope(|| {
                    info_span!("plain", gpu = true).in_scope(|| pass(&rig, cmd, "bloom"));
                    info_span!("blue", gpu = true, gpu.color = 0xff)
                        .in_scope(|| pass(&rig, cmd, "bloom"));
                    pass(&rig, cmd, "bloom");
                });
                pass(&rig, cmd, "lighting");
            });
        });
        rig.frames();

        let capture = viewer.catch_up();
        let zones = capture.gpu_zones().into_iter();
        let colors = Vec::from_iter(zones.map(|zone| (&*zone.at.name, zone.at.color)));
        let (lighting, bloom) = (0x7a_7b27, 0xd3_654a);
        let expected = [
            ("lighting", lighting),
            ("bloom", bloom),
            ("red", 0xff_0000),
            ("plain", 0xff_0000),
            ("bloom", 0xff_0000),
            ("blue", 0xff),
            ("bloom", 0xff),
            ("bloom", 0xff_0000),
            ("lighting", lighting),
        ];
        assert_eq!(colors, expected);
        let mut colored = capture.cpu_zones();
        colored.retain(|zone| zone.at.color != 0);
        assert_eq!(outline(colored), [".red", "..blue"], "on the CPU");
    });
}

#[test]
fn a_gpu_zone_lies_inside_the_cpu_zone_that_waits_for_it() {
    // Tracy measures its own clock's rate only once, and badly on a busy machine.
    alone(|| gpu_zones_lie_inside_their_waits(200_000));
}

#[cfg(all(feature = "tracy", target_os = "linux", target_arch = "x86_64"))]
#[test]
fn without_an_invariant_tsc_the_program_starts_and_the_clocks_agree() {
    // The emulator may translate code between the readings of two clocks.
    testkit::tracy::alone_without_invariant_tsc(|| gpu_zones_lie_inside_their_waits(100_000_000));
}

/// `slack` is in nanoseconds.
fn gpu_zones_lie_inside_their_waits(slack: i64) {
    let mut viewer = Viewer::connect();
    let rig = Rig::with(tracy());
    for _ in 0..20 {
        let cmd = rig.record(|cmd| pass(&rig, cmd, "work"));
        info_span!("wait").in_scope(|| rig.run(&[cmd]));
        rig.profiler().end_frame();
        rig.frames();
    }

    let capture = viewer.catch_up();
    let mut waits = capture.cpu_zones();
    waits.retain(|zone| zone.at.name == "wait");
    assert_eq!((waits.len(), capture.gpu_zones().len()), (20, 20));
    let pairs = waits.iter().zip(capture.gpu_zones());
    let outside = Vec::from_iter(pairs.filter(|(wait, work)| {
        work.start < wait.start - slack || work.end > wait.end.map(|end| end + slack)
    }));
    // A busy machine can spoil a frame's reading of the clocks.
    testkit::assert_unless_busy(outside.is_empty(), &format!("{outside:?}"));
}

#[test]
fn each_queue_has_a_named_track() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let rig = Rig::with(tracy());
        let second = Gpu::new(rig.capture.watch(load()), &Config::default());
        second.set_name(second.queue().handle, "uploads");
        rig.profiler().end_frame();
        for gpu in [&rig.gpu, &second, &second] {
            for &queue in &gpu.queues {
                let cmd = gpu.record_for(queue, Usage::OneTime, |cmd| pass(gpu, cmd, "copy"));
                gpu.to(queue).submit(&[cmd]).wait();
            }
        }
        let frame = rig.frame();

        let capture = viewer.catch_up();
        assert_eq!(capture.tracks.len(), 2 * rig.queues.len());
        for (track, queue) in capture.tracks.iter().zip(frame.queues()) {
            assert_eq!(track.name, queue.name());
            assert_eq!(track.zones.len(), queue.zones().count());
        }
    });
}

#[test]
fn a_renamed_queue_keeps_its_track() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let rig = Rig::with(tracy());
        frame_of(&rig, "before");
        rig.set_name(rig.queue().handle, "main");
        frame_of(&rig, "after");

        let capture = viewer.catch_up();
        assert_eq!(capture.tracks[0].name, "main");
        assert_eq!(outline(&capture.tracks[0].zones), ["before", "after"]);
    });
}

#[test]
fn a_label_is_a_zone_with_no_file() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let rig = Rig::with(tracy().label_zones(true));
        rig.run(&[rig.record(|cmd| {
            rig.begin_label(cmd, "graph node");
            pass(&rig, cmd, "blur");
            rig.end_label(cmd);
        })]);
        rig.frames();

        let capture = viewer.catch_up();
        assert_eq!(outline(capture.gpu_zones()), ["graph node", ".blur"]);
        assert_eq!(capture.gpu_zones()[0].at.file, "");
    });
}

#[test]
fn beside_tracing_tracy_no_cpu_zone_or_frame_mark_is_doubled() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let builder = GpuLayer::builder().tracy_gpu_only();
        let capture = Capture::with_subscriber(builder, |layer, _| {
            let cpu = tracing_tracy::TracyLayer::default();
            tracing_subscriber::registry().with(layer).with(cpu)
        });
        let rig = Rig::on(capture, &Config::default());
        for _ in 0..3 {
            let _update = info_span!("update").entered();
            let shadow = |cmd| info_span!("shadow", gpu = true).in_scope(|| rig.work(cmd));
            rig.run(&[rig.record(shadow)]);
            tracing::info!(tracy.frame_mark = true);
            rig.profiler().end_frame();
        }
        rig.frames();

        let capture = viewer.catch_up();
        assert_eq!(outline(capture.gpu_zones()), ["shadow"; 3]);
        let cpu = ["update", ".shadow{gpu=true}"].repeat(3);
        assert_eq!(outline(capture.cpu_zones()), cpu);
        let marks = (capture.frames[""].len(), capture.frames["Vulkan"].len());
        assert_eq!(marks, (3, 3));
    });
}

#[test]
fn two_profilers_and_the_applications_own_context_share_the_client() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let vulkan = tracy_client::GpuContextType::Vulkan;
        let own = tracy_client::Client::start().new_gpu_context(Some("own"), vulkan, 0, 1.0);
        own.unwrap();
        let rigs = ["left", "right"].map(|name| (name, Rig::with(tracy())));
        std::thread::scope(|scope| {
            for (name, rig) in &rigs {
                rig.set_name(rig.queue().handle, name);
                scope.spawn(
                    rig.capture
                        .carry(|| (0..30).for_each(|_| frame_of(rig, name))),
                );
            }
        });

        let capture = viewer.catch_up();
        assert_eq!(capture.tracks.len(), 3);
        for name in ["left", "right"] {
            let track = capture.tracks.iter().find(|track| track.name == name);
            assert_eq!(outline(&track.unwrap().zones), [name; 30]);
        }
        let marks = (capture.frames[""].len(), capture.frames["Vulkan"].len());
        assert_eq!(marks, (30, 30));
    });
}

#[test]
fn handles_and_fields_take_no_source_locations() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let rig = Rig::with(tracy());
        for index in 0..50 {
            rig.run(&[rig.record(|cmd| {
                info_span!("draw", gpu = cmd.as_raw(), index).in_scope(|| rig.work(cmd));
            })]);
        }
        rig.frames();

        let capture = viewer.catch_up();
        assert_eq!(outline(capture.gpu_zones()), ["draw"; 50]);
        assert_eq!(outline(capture.cpu_zones()), ["draw"; 50]);
        assert_eq!(capture.cpu_zones()[49].text, "index = 49");
        // The span's on the CPU and on the GPU, `vkAllocateMemory`'s and `vkWaitForFences`'s.
        assert_eq!(capture.source_locations, 4);
    });
}

#[test]
fn work_outside_every_span_is_on_the_track_in_its_place() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let rig = Rig::with(tracy());
        rig.profiler().end_frame();
        rig.render(|cmd| {
            rig.work(cmd);
            pass(&rig, cmd, "a");
        });
        let [b, c] = ["b", "c"].map(|name| rig.record(|cmd| pass(&rig, cmd, name)));
        rig.run(&[b, c]);
        rig.render(|cmd| rig.work(cmd));
        rig.frame();
        let shown = outline(viewer.catch_up().gpu_zones());
        assert_eq!(shown, ["(unzoned)", "a", "b", "c", "(unzoned)"]);
    });
}
