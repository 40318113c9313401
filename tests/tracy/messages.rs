//! Notices, losses and events.

use std::fmt;

use testkit::Capture;
use testkit::tracy::{self, Viewer};
use tracing::{debug, error, info, info_span, warn};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;
use tracing_vulkan::{GpuLayer, LossReason};

use crate::{alone, tracy};

/// With no device, no number names a command buffer.
fn lose_zones(count: usize) {
    (0..count).for_each(|_| info_span!("stale", gpu = 0xdead_0000_u64).in_scope(|| ()));
}

fn count_of_lost(count: usize) -> String {
    let reason = LossReason::UnknownCommandBuffer;
    format!("GPU zones lost so far because {reason}: {count}")
}

fn having<'a>(capture: &'a tracy::Capture, part: &str) -> Vec<&'a str> {
    let texts = capture.messages.iter().map(|message| &*message.text);
    texts.filter(|text| text.contains(part)).collect()
}

fn events(capture: &tracy::Capture) -> Vec<&tracy::Message> {
    let messages = capture.messages.iter();
    messages.filter(|it| it.thread != "Vulkan GPU").collect()
}

#[test]
fn each_notice_and_loss_is_one_message_and_the_count_follows() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let app = Capture::new(tracy());
        lose_zones(1);
        app.flushed();
        app.flushed();
        lose_zones(4);
        app.flushed();

        let capture = viewer.catch_up();
        for part in ["no device is watched", "`stale` at"] {
            assert_eq!(having(&capture, part), [app.wait_for_warning(part)]);
        }
        let counts = having(&capture, "lost so far");
        assert_eq!(counts[0], count_of_lost(1));
        assert_eq!(counts[counts.len() - 1], count_of_lost(5));
        assert!(counts.is_sorted_by(|a, b| a < b), "{counts:?}");
    });
}

#[test]
fn late_viewers_hear_of_losses_with_no_frame_no_flush_and_warnings_filtered_out() {
    alone(|| {
        let (layer, profiler) = GpuLayer::builder().tracy_gpu_only().build();
        let spans_only = tracing_subscriber::filter::filter_fn(|callsite| callsite.is_span());
        let _subscriber =
            (tracing_subscriber::registry().with(layer).with(spans_only)).set_default();
        lose_zones(3);
        profiler.flush().unwrap();
        for _ in 0..2 {
            let mut viewer = Viewer::connect();
            let capture = testkit::wait_for("the count", || {
                Some(viewer.catch_up()).filter(|it| !having(it, &count_of_lost(3)).is_empty())
            });
            let notices = having(&capture, "no device is watched");
            assert_eq!(notices.len(), 1);
            assert_eq!(notices[0].starts_with("Earlier: "), viewer.on_demand);
            if !viewer.on_demand {
                break;
            }
            viewer.leave();
            crate::await_departure(&profiler);
        }
    });
}

#[test]
fn an_event_is_a_message_of_its_thread_with_its_level_target_and_fields() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let app = Capture::new(tracy());
        app.on_thread("loader", || {
            info!(target: "assets", file = "cave.glb", meshes = 7, "loaded in {} ms", 12);
            warn!(target: "log", { log.target = "wgpu_core", log.line = 3 }, "slow");
            error!(target: "assets", "{}", "€".repeat(100_000));
        });

        let capture = viewer.catch_up();
        let [info, warning, error] = events(&capture)[..] else {
            panic!("{:?}", capture.messages);
        };
        assert_eq!(
            info.text,
            "INFO assets: loaded in 12 ms file=cave.glb meshes=7"
        );
        assert_eq!(warning.text, "WARN wgpu_core: slow");
        assert_eq!(error.text, format!("ERROR assets: {}", "€".repeat(21_840)));
        assert_eq!(info.thread, "loader");
        let colors = [info.color, warning.color, error.color];
        assert_eq!(colors, [None, Some(0xff_d040), Some(0xff_6060)]);
    });
}

#[test]
fn filters_keep_events_from_tracy_and_other_layers_lose_none() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let app = Capture::with_subscriber(tracy(), |layer, warnings| {
            let quiet = tracing_subscriber::filter::filter_fn(|it| it.target() != "quiet");
            let layers = layer.with_filter(quiet).and_then(warnings);
            (tracing_subscriber::registry().with(layers)).with(LevelFilter::INFO)
        });
        let never = || -> u32 { panic!("an event that is off was evaluated") };
        debug!(value = never());
        warn!(target: "quiet", "one");
        warn!(target: "loud", "two");

        let capture = viewer.catch_up();
        let texts = Vec::from_iter(events(&capture).into_iter().map(|it| &it.text));
        assert_eq!(texts, ["WARN loud: two"]);
        assert_eq!(app.warnings(), ["one", "two"]);
    });
}

#[test]
fn beside_tracing_tracy_an_event_is_one_message() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let _app = Capture::with_subscriber(GpuLayer::builder().tracy_gpu_only(), |layer, _| {
            let cpu = tracing_tracy::TracyLayer::default();
            tracing_subscriber::registry().with(layer).with(cpu)
        });
        info!("level loaded");
        assert_eq!(having(&viewer.catch_up(), "level loaded").len(), 1);
    });
}

#[test]
fn a_field_is_formatted_only_for_a_viewer_and_may_make_spans_and_events_or_panic() {
    struct Awkward;

    impl fmt::Debug for Awkward {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            info_span!("inside").in_scope(|| info!(again = ?Self));
            f.write_str("half")?;
            panic!("in `Debug`");
        }
    }

    alone(|| {
        let (layer, profiler) = tracy().build();
        tracing_subscriber::registry().with(layer).init();
        if cfg!(feature = "tracy") {
            info!(value = ?Awkward);
            assert_eq!(profiler.health().notices(), []);
        }
        let mut viewer = Viewer::connect();
        info_span!("outer").in_scope(|| {
            info!(value = ?Awkward);
            info!(target: "app", "next");
        });
        profiler.flush().unwrap();

        let capture = viewer.catch_up();
        assert_eq!(having(&capture, "INFO"), ["INFO app: next"]);
        assert_eq!(having(&capture, "panicked: in `Debug`").len(), 1);
        let outer = capture.cpu_zones()[0];
        assert!(outer.end.is_some() && outer.text.is_empty(), "{outer:?}");
    });
}

#[cfg(all(feature = "tracy", target_os = "linux"))]
#[test]
fn the_events_of_ever_new_threads_leave_memory_flat_and_are_sent_or_counted() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let app = Capture::new(tracy());
        let mut run = |threads| {
            for index in 0..threads {
                app.on_thread("job", || info!("done"));
                if index % 50 == 0 {
                    viewer.catch_up();
                }
            }
            crate::resident_kib()
        };
        let (warm, after) = (run(400), run(1000));
        assert!(after < warm + 8_000, "from {warm} KiB to {after} KiB");
        app.flushed();

        let capture = viewer.catch_up();
        let left_out = 1400 - having(&capture, ": done").len();
        let count = having(&capture, "Events left out").pop().unwrap();
        assert!(count.ends_with(&format!(": {left_out}")), "{count}");
    });
}
