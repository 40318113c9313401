//! The faults of lavapipe, MoltenVK and the validation layer. `tiles` has the tile-based GPUs.

use ash::vk;
use testkit::scripted::{App, Gpu};
use tracing_vulkan::{GpuLayer, LossReason, NoticeKind};

use crate::{ONCE, SCENE, ms, scene};

#[test]
fn lavapipe_is_said_to_give_wrong_times() {
    let app = App::new(Gpu::lavapipe());
    let notices = app.seen.notices(NoticeKind::WrongTimes);
    assert!(
        matches!(&notices[..], [only] if only.contains("lavapipe")),
        "{notices:?}"
    );
    app.seen.wait_for_warning(&notices[0]);

    let radv = Gpu {
        driver_id: vk::DriverId::MESA_RADV,
        ..Gpu::default()
    };
    assert_eq!(App::new(radv).seen.profiler.health().notices(), []);
}

#[cfg(feature = "reports")]
#[test]
fn tables_summaries_and_comparisons_repeat_that_times_are_wrong() {
    use tracing_vulkan::analysis::{Summary, Table};
    use tracing_vulkan::sink::Benchmark;

    let measure = |gpu| {
        let benchmark = Benchmark::new().warm_up(0);
        let app = App::with(gpu, GpuLayer::builder().sink(benchmark.clone()), |_| {});
        let frames = Vec::from_iter((0..5).map(|_| {
            app.render(scene);
            app.seen.frame()
        }));
        let notices = app.seen.notices(NoticeKind::WrongTimes);
        (
            notices,
            Table::new(&frames[0]).to_string(),
            benchmark.summary(),
        )
    };
    let (notices, table, wrong) = measure(Gpu::lavapipe());
    let (_, right_table, right) = measure(Gpu::default());
    let says = |text: String| text.contains(&notices[0]);
    assert!(says(table) && says(wrong.to_string()));
    assert!(!says(right_table) && !says(right.to_string()));

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("baseline.json");
    wrong.save(&file).unwrap();
    let stored = Summary::load(&file).unwrap();
    assert!(says(right.compare(&stored).unwrap().to_string()));
    assert!(says(wrong.compare(&right).unwrap().to_string()));
    assert!(!says(right.compare(&right).unwrap().to_string()));
}

#[test]
fn zones_get_no_labels_under_a_validation_layer_that_would_crash() {
    for (patch, labels) in [(239, 0), (241, 0), (242, 3)] {
        let validation_layer = Some(vk::make_api_version(0, 1, 3, patch));
        let builder = GpuLayer::builder().label_zones(true);
        let app = App::with(
            Gpu {
                validation_layer,
                ..Gpu::default()
            },
            builder,
            |_| {},
        );
        app.render(scene);
        assert_eq!(app.driver.calls("vkCmdBeginDebugUtilsLabelEXT"), labels);
        assert_eq!(
            app.seen.profiler.health().devices()[0].debug_labels(),
            labels > 0
        );

        app.render(|cmd| {
            cmd.begin_label("theirs");
            cmd.work(0, 10);
            cmd.end_label();
        });
        assert_eq!(app.driver.calls("vkCmdBeginDebugUtilsLabelEXT"), labels + 1);
        assert_eq!(app.seen.paths(), [&SCENE[..], &["theirs"]].concat());
    }
}

#[test]
fn durations_follow_the_changing_period_of_an_intel_mac() {
    // The stated period is never the true one.
    let app = App::with(Gpu::intel_mac(), GpuLayer::builder(), |driver| {
        driver.set_period(0.4);
    });
    let render = || {
        // Over this long, the slowest reading that is accepted still gives the period to 0.2%.
        app.advance(ms(300));
        app.render(scene);
        app.seen.flushed();
    };
    render();
    for period in [2.5, 0.8] {
        // One frame sees both periods, and may be off or lost.
        app.assert_true_times(App::CALIBRATED);
        app.driver.set_period(period);
        render();
        app.seen.take_flushed();
        render();
        assert_eq!(app.seen.paths(), SCENE);
    }
    app.assert_true_times(App::CALIBRATED);
    assert_eq!(app.seen.notices(NoticeKind::WrongTimes).len(), 1);
}

#[test]
fn half_of_metals_query_pools_are_left_to_the_application() {
    const BLOCKS: u64 = 16 * 64;
    let app = App::new(Gpu::apple());
    let record = |_| app.primary(0).record(ONCE, |cmd| cmd.zone("small", 1));
    let buffers = Vec::from_iter((0..BLOCKS + 5).map(record));
    app.submit(app.queue(0, 0), &buffers).unwrap();
    app.wait_idle().unwrap();
    assert_eq!(app.seen.paths().len() as u64, BLOCKS);
    assert_eq!(app.driver.calls("vkCreateQueryPool"), 16);
    assert_eq!(app.seen.losses(), [(LossReason::QueryLimit, 5)]);
    let notices = app.seen.notices(NoticeKind::Unsupported);
    assert!(
        matches!(&notices[..], [only] if only.contains("max_queries")),
        "{notices:?}"
    );
}
