//! What Tracy never frees stays bounded, and forwarding a span allocates nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use testkit::Capture;
use testkit::rig::{Config, Gpu, Rig, load};
use testkit::tracy::{Viewer, outline};
use tracing::info_span;
use tracing_subscriber::prelude::*;

use crate::{alone, frame_of, pass, tracy};

#[test]
fn three_hundred_devices_all_get_their_zones_onto_truthful_tracks() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let app = Capture::new(tracy());
        let entry = app.watch(load());
        let run_device = |name: &str| {
            let gpu = Gpu::new(entry.clone(), &Config::unvalidated());
            gpu.set_name(gpu.queue().handle, name);
            gpu.run(&[gpu.record(|cmd| pass(&gpu, cmd, name))]);
            app.profiler.end_frame();
            app.take_flushed();
        };

        (0..150).for_each(|_| run_device("again"));
        let tracks = viewer.catch_up().tracks.len();
        assert!(tracks < 10, "{tracks} tracks for one queue at a time");

        (0..150).for_each(|index| run_device(&format!("queue {index}")));
        let capture = viewer.catch_up();
        assert_eq!(
            (capture.tracks.len(), capture.gpu_zones().len()),
            (128, 300)
        );
        for track in &capture.tracks {
            let own = track.zones.iter().all(|zone| zone.at.name == track.name);
            assert!(own || track.name == "several queues", "{track:?}");
        }
        app.assert_no_loss();
    });
}

#[test]
fn past_the_limit_new_run_time_names_give_way_to_the_spans_own() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let rig = Rig::with(tracy());
        frame_of(&rig, "known");
        for index in 0..40_000 {
            let name = format!("mesh {index}");
            info_span!("mesh", gpu = true, gpu.name = name).in_scope(|| ());
        }
        frame_of(&rig, "known");
        rig.render(|cmd| (0..4096).for_each(|index| pass(&rig, cmd, &format!("draw {index}"))));
        rig.frames();

        let capture = viewer.catch_up();
        let gpu = outline(capture.gpu_zones());
        assert_eq!(gpu[..3], ["known", "known", "draw 0"]);
        assert_eq!(gpu[4096..], ["draw 4094", "pass"]);
        let cpu = outline(capture.cpu_zones());
        assert_eq!(cpu[8191..8193], ["mesh 8190", "mesh"]);
        assert_eq!(cpu.len(), 40_002 + 4096);
        // Two spans and two Vulkan commands have their own.
        assert_eq!(capture.source_locations, 8192 + 4096 + 4);
    });
}

#[test]
fn past_the_limit_on_derived_colours_a_gpu_zone_shares_the_location_of_its_cpu_zone() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let rig = Rig::with(tracy());
        let names = Vec::from_iter((0..5000).map(|index| format!("draw {index}")));
        rig.render(|cmd| names.iter().for_each(|name| pass(&rig, cmd, name)));
        rig.frames();

        let capture = viewer.catch_up();
        let zones = capture.gpu_zones();
        let colored = zones.iter().filter(|zone| zone.at.color != 0).count();
        assert_eq!((outline(zones), colored), (names, 4096));
        // Two Vulkan commands have their own.
        assert_eq!(capture.source_locations, 5000 + 4096 + 2);
    });
}

#[cfg(all(feature = "tracy", target_os = "linux"))]
#[test]
fn a_million_frames_with_no_viewer_leave_memory_flat() {
    use crate::{nest, resident_kib};
    use testkit::rig::Usage;

    alone(|| {
        let (layer, profiler) = tracy().build();
        let _subscriber = tracing_subscriber::registry().with(layer).set_default();
        // SAFETY: a `Gpu` makes every call through its entry.
        let gpu = Gpu::new(unsafe { profiler.watch(load()) }, &Config::unvalidated());
        let cmd = gpu.allocate(gpu.queue());
        let run_thousands = |thousands| {
            for _ in 0..thousands {
                gpu.record_into(cmd, Usage::OneTime, |cmd| nest(&gpu, cmd, 100));
                gpu.run(&[cmd]);
                for _ in 0..1000 {
                    info_span!("frame").in_scope(|| profiler.end_frame());
                }
                profiler.flush().unwrap();
            }
        };

        run_thousands(50);
        let warm = resident_kib();
        run_thousands(950);
        let growth = resident_kib().saturating_sub(warm);
        assert!(growth < 4096, "grew by {growth} KiB");
        assert_eq!(profiler.frame_index(), 1_000_000);
        let health = profiler.health();
        assert_eq!(health.lost_zones(), 0, "{health}");
    });
}

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it forwards to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn forwarding_a_span_or_an_event_allocates_nothing_once_warm() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let (layer, _profiler) = tracy().build();
        let _subscriber = tracing_subscriber::registry().with(layer).set_default();
        let spans = || {
            let _plain = info_span!("plain").entered();
            let _counted = info_span!("counted", draws = 12).entered();
            let _named = info_span!("named", gpu = false, gpu.name = "bloom").entered();
            tracing::info!(draws = 12, "culled");
        };

        (0..100).for_each(|_| spans());
        let warm = ALLOCATIONS.get();
        (0..1000).for_each(|_| spans());
        assert_eq!(ALLOCATIONS.get(), warm);
        assert_eq!(viewer.catch_up().cpu_zones().len(), 3 * 1100);
    });
}
