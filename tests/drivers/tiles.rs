//! Render passes in which a timestamp would be wrong or illegal: tile-based GPUs, and per-tile
//! execution.

use ash::vk::{self, RenderingFlags as Flags};
use testkit::scripted::newer::TileShading;
use testkit::scripted::{App, Commands, Gpu};
use tracing_vulkan::{LossReason, NoticeKind, Zone};

/// Each zone's path and microseconds, with `~` if it is widened.
fn times(app: &App) -> Vec<String> {
    let describe = |zone: Zone<'_>| {
        let micros = (zone.duration().as_secs_f64() * 1e6).round();
        let widened = if zone.is_widened() { "~" } else { "" };
        format!("{} {widened}{micros}", zone.path())
    };
    app.seen.frame().zones().map(describe).collect()
}

fn draws(cmd: Commands) {
    cmd.enter("sky").in_scope(|| cmd.draw(0, 100));
    cmd.enter("trees").in_scope(|| cmd.draw(0, 300));
}

fn scene(cmd: Commands) {
    cmd.zone("cull", 50);
    cmd.enter("pass")
        .in_scope(|| cmd.pass(0, Flags::empty(), || draws(cmd)));
    cmd.zone("post", 70);
}

const WIDENED: [&str; 5] = [
    "cull 50",
    "pass 400",
    "pass/sky ~400",
    "pass/trees ~400",
    "post 70",
];

#[test]
fn zones_inside_a_pass_are_widened_to_it_on_every_tile_based_gpu() {
    let by_vendor = [0x106b, 0x5143, 0x13b5, 0x1010, 0x14e4].map(|vendor_id| Gpu {
        vendor_id,
        ..Gpu::default()
    });
    // Qualcomm's under Windows and Mesa's Honeykrisp have other vendors' numbers.
    let by_driver = [8, 26].map(|id| Gpu {
        driver_id: vk::DriverId::from_raw(id),
        ..Gpu::default()
    });
    for gpu in by_vendor.into_iter().chain(by_driver).chain([Gpu::apple()]) {
        let app = App::new(Gpu {
            tile_based: true,
            ..gpu
        });
        app.render(scene);
        assert_eq!(times(&app), WIDENED);
        app.seen.assert_no_loss();
        let notices = app.seen.notices(NoticeKind::WrongTimes);
        assert!(
            matches!(&notices[..], [only] if only.contains("widened")),
            "{notices:?}"
        );
        assert_eq!(app.driver.calls("vkCmdBeginDebugUtilsLabelEXT"), 5);
    }
}

#[test]
fn other_gpus_time_each_zone_inside_a_pass() {
    for gpu in [Gpu::default(), Gpu::intel_mac()] {
        let app = App::new(gpu);
        // The Mac's period is measured between two readings, which must lie far enough apart.
        app.advance(crate::ms(1000));
        app.render(scene);
        assert_eq!(times(&app)[2..4], ["pass/sky 100", "pass/trees 300"]);
    }
}

fn execute(cmd: Commands, secondary: Commands) {
    cmd.pass(0, Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS, || {
        cmd.execute(secondary);
    });
}

#[test]
fn the_zones_of_a_secondary_are_widened_to_the_pass_of_its_primary() {
    let app = App::new(Gpu::apple());
    let secondary = || app.secondary(0).record_in_pass(Default::default(), draws);
    let (first, second, third) = (secondary(), secondary(), secondary());
    app.render(|cmd| {
        cmd.zone("cull", 50);
        cmd.enter("pass").in_scope(|| execute(cmd, first));
        cmd.zone("post", 70);
    });
    assert_eq!(times(&app), WIDENED);

    // No zone of the primary's own asks for a timestamp here.
    app.render(|cmd| {
        execute(cmd, second);
        cmd.work(0, 20);
        execute(cmd, third);
    });
    assert_eq!(times(&app), ["sky ~400", "trees ~400"].repeat(2));
    app.seen.assert_no_loss();
}

#[test]
fn a_secondary_has_no_zones_and_no_losses_in_a_primary_that_is_not_timed() {
    let app = App::new(Gpu::apple());
    let secondary = app.secondary(0).record_in_pass(Default::default(), draws);
    app.seen.profiler.pause();
    app.render(|cmd| execute(cmd, secondary));
    assert_eq!(app.seen.paths(), [""; 0]);
    app.seen.assert_no_loss();
}

#[test]
fn a_pass_that_crosses_command_buffers_loses_its_zones_on_a_tile_based_gpu() {
    let app = App::new(Gpu::apple());
    let part = |flags| {
        app.primary(0)
            .record(crate::ONCE, |cmd| cmd.pass(0, flags, || draws(cmd)))
    };
    let parts = [part(Flags::SUSPENDING), part(Flags::RESUMING)];
    app.submit(app.queue(0, 0), &parts).unwrap();
    app.wait_idle().unwrap();
    assert_eq!(app.seen.paths(), [""; 0]);
    assert_eq!(app.seen.losses(), [(LossReason::NoLegalPlace, 4)]);
}

#[test]
fn a_secondary_for_per_tile_execution_gets_no_timestamp() {
    let exact = ["sky 100", "trees 300"];
    for (per_tile, expected) in [(true, ["sky ~400", "trees ~400"]), (false, exact)] {
        let app = App::new(Gpu::default());
        let mut tiles = TileShading::new(per_tile);
        let inheritance = vk::CommandBufferInheritanceInfo::default().push_next(&mut tiles);
        let secondary = app.secondary(0).record_in_pass(inheritance, draws);
        app.render(|cmd| execute(cmd, secondary));
        assert_eq!(times(&app), expected);
    }
}

#[test]
fn automatic_zones_leave_a_tilers_pass_whole() {
    let builder =
        tracing_vulkan::GpuLayer::builder().auto_zones(tracing_vulkan::AutoZones::Commands);
    let app = App::with(Gpu::apple(), builder, |_| {});
    app.render(|cmd| {
        cmd.pass(0, Default::default(), || {
            (0..3).for_each(|_| cmd.draw(0, 10));
        });
    });
    let frame = app.seen.frame();
    let zones = frame
        .zones()
        .map(|zone| (zone.work().draws(), zone.is_widened()));
    assert_eq!(Vec::from_iter(zones), [(3, false)]);
}
