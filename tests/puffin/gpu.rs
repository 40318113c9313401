//! Zones from a real device.

use std::time::Duration;

use ash::vk::{self, Handle};
use testkit::puffin::{self as read, Scope};
use testkit::rig::{Rig, Usage};
use testkit::{despite_load, wait_until};
use tracing::info_span;
use tracing_vulkan::sink::Puffin;

use crate::{alone, viewed};

pub fn pass(rig: &Rig, name: &str) -> vk::CommandBuffer {
    rig.record(|cmd| {
        let _pass = info_span!("pass", gpu = cmd.as_raw(), gpu.name = name).entered();
        info_span!("copy", gpu = true).in_scope(|| rig.work(cmd));
    })
}

#[test]
fn a_zone_has_its_name_place_fields_and_times_beside_its_span() {
    despite_load(show_a_zone_beside_its_span);
}

fn show_a_zone_beside_its_span() -> Result<(), String> {
    let _alone = alone();
    let (builder, view) = viewed(Puffin::new());
    let rig = Rig::with(builder);
    rig.profiler().end_frame();
    let line = line!() + 2;
    let cmd = rig.record(|cmd| {
        let _shadow = info_span!("shadow", gpu = cmd.as_raw(), cascade = 2, sun = "low").entered();
        info_span!("near", gpu = true).in_scope(|| rig.work(cmd));
        info_span!("far", gpu = true).in_scope(|| rig.work(cmd));
    });
    info_span!("run").in_scope(|| rig.run(&[cmd]));
    let frame = rig.frame();

    let shown = read::frames(&view.lock()).pop().unwrap();
    let cpu = "shadow(near(vkAllocateMemory) far) run(vkWaitForFences)";
    assert_eq!(shown.own_tree(), cpu);
    assert_eq!(shown.tree("GPU: "), "shadow(near far)");
    let zone = &shown.lane("GPU: ")[0];
    assert_eq!(zone.text, "cascade=2, sun=low");
    assert_eq!(zone.details.location(), format!("{}:{line}", file!()));

    let nanos = |scope: &Scope| (scope.end - scope.start) as u128;
    let durations: Vec<_> = frame.zones().map(|z| z.duration().as_nanos()).collect();
    let scopes = [zone, &zone.children[0], &zone.children[1]];
    assert_eq!(durations, scopes.map(nanos));

    let spans = shown.lane(std::thread::current().name().unwrap());
    assert_ne!(spans[0].details, zone.details);
    let outside = (spans[1].start - zone.start).max(zone.end - spans[1].end);
    let complaint = format!("the zone reaches {outside} ns out of the span that waits for it");
    // On a busy machine, the profiler accepts readings of the clocks that are up to 200 µs apart.
    assert!(outside <= 250_000, "{complaint}");
    (outside <= 10_000).then_some(()).ok_or(complaint)
}

#[test]
fn each_queue_has_a_lane_with_its_name() {
    let _alone = alone();
    let (builder, view) = viewed(Puffin::new());
    let rig = Rig::with(builder);
    rig.profiler().end_frame();
    for &queue in &rig.queues {
        rig.set_name(queue.handle, &format!("queue {}", queue.index));
        let cmd = rig.record_for(queue, Usage::OneTime, |cmd| {
            info_span!("copy", gpu = true, queue = queue.index).in_scope(|| rig.work(cmd));
        });
        rig.to(queue).submit(&[cmd]).wait();
    }
    rig.frame();

    let shown = read::frames(&view.lock()).pop().unwrap();
    for index in 0..rig.queues.len() {
        let lane = shown.lane(&format!("GPU: queue {index}"));
        let texts: Vec<_> = lane.iter().map(|zone| zone.text.clone()).collect();
        assert_eq!(texts, [format!("queue={index}")]);
    }
}

#[test]
fn zones_that_run_two_frames_late_are_in_their_own_frame_and_do_not_lengthen_it() {
    let _alone = alone();
    let (builder, view) = viewed(Puffin::new());
    let rig = Rig::with(builder.stall_timeout(Duration::from_secs(60)));
    let gate = rig.timeline();
    rig.profiler().end_frame();
    for index in 1..=8 {
        let cmd = pass(&rig, &format!("pass {index}"));
        rig.to(rig.queue()).after(gate, index + 2).submit(&[cmd]);
        rig.signal(gate, index);
        std::thread::sleep(Duration::from_millis(5));
        rig.profiler().end_frame();
    }
    rig.signal(gate, 10);
    let frames = rig.frames();

    let shown = read::frames(&view.lock());
    assert_eq!(shown.len(), 9);
    for (shown, frame) in shown.iter().zip(&frames).skip(1) {
        assert_eq!(shown.tree("GPU: "), format!("pass {}(copy)", frame.index()));
        // The rig allocates when it is first used.
        let cpu = shown.own_tree().replace("(vkAllocateMemory)", "");
        assert_eq!(cpu, shown.tree("GPU: "));
        assert_eq!(shown.duration, frame.cpu_end() - frame.cpu_start());
    }
    assert!(shown[1].lane("GPU: ")[0].start > shown[2].lane("Frames")[0].end);
}

#[test]
fn a_program_that_never_ends_a_frame_streams_without_a_flush() {
    let _alone = alone();
    let (builder, view) = viewed(Puffin::new());
    let rig = Rig::with(builder);
    let _job = info_span!("job").entered();
    rig.run(&[pass(&rig, "step")]);
    wait_until("a frame", || !view.lock().is_empty());

    let shown = read::frames(&view.lock()).remove(0);
    assert_eq!(shown.tree("GPU: "), "step(copy)");
    assert_eq!(
        shown.own_tree(),
        "job(step(copy(vkAllocateMemory)) vkWaitForFences)"
    );
    assert_eq!(shown.lane("Frames")[0].text, "partial");
}

#[test]
fn work_outside_every_span_is_in_the_lane_in_its_place() {
    let _alone = alone();
    let (builder, view) = viewed(Puffin::new());
    let rig = Rig::with(builder);
    rig.profiler().end_frame();
    let bare = || rig.record(|cmd| rig.work(cmd));
    rig.run(&[bare(), bare(), pass(&rig, "a"), pass(&rig, "b"), bare()]);
    rig.frame();
    let shown = read::frames(&view.lock()).pop().unwrap();
    assert_eq!(shown.tree("GPU: "), "(unzoned) a(copy) b(copy) (unzoned)");
}
