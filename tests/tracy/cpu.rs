//! CPU zones and frame marks.

use testkit::Capture;
use testkit::rig::Rig;
use testkit::tracy::{Viewer, outline};
use tracing::field::Empty;
use tracing::info_span;

use crate::{alone, pass, tracy};

#[test]
fn spans_nest_on_their_threads_with_the_applications_own_zones() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let app = Capture::new(tracy());
        info_span!("update", level = "cave", actors = 7).in_scope(|| {
            let _own = tracy_client::span!("physics");
            info_span!("solve").in_scope(|| ());
            app.on_thread("worker", || info_span!("load").in_scope(|| ()));
        });

        let capture = viewer.catch_up();
        let mut threads: Vec<_> = capture.threads.iter().map(outline).collect();
        threads.sort();
        assert_eq!(threads, [&["load"][..], &["update", ".physics", "..solve"]]);
        let zones = capture.cpu_zones();
        assert!(zones.iter().all(|zone| Some(zone.start) <= zone.end));
        let update = zones.iter().find(|zone| zone.at.name == "update").unwrap();
        assert_eq!(update.text, "level = cave\nactors = 7");
        assert_eq!(update.at.file, file!());
    });
}

#[test]
fn fields_recorded_after_entry_reach_the_cpu_zone() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let _app = Capture::new(tracy());
        let span = info_span!(
            "cull",
            gpu.name = Empty,
            gpu.color = Empty,
            stage = "early",
            kept = Empty
        );
        span.in_scope(|| {
            span.record("stage", "late").record("kept", 7);
            span.record("gpu.name", "shadows")
                .record("gpu.color", 0xff8800);
        });

        let capture = viewer.catch_up();
        let zone = capture.cpu_zones()[0];
        assert_eq!(zone.text, "stage = late\nkept = 7");
        assert_eq!(zone.own_name.as_deref(), Some("shadows"));
        assert_eq!(zone.own_color, Some(0xff8800));
    });
}

#[test]
fn deep_zones_with_and_without_fields_keep_their_own_texts() {
    const DEPTH: usize = 80;

    fn nest(depth: usize) {
        let early = depth.is_multiple_of(7).then_some(depth);
        let span = info_span!("nest", early, late = Empty).entered();
        if depth < DEPTH {
            nest(depth + 1);
        }
        span.record("late", depth.is_multiple_of(5).then_some(depth));
    }

    alone(|| {
        let mut viewer = Viewer::connect();
        let _app = Capture::new(tracy());
        nest(1);

        let capture = viewer.catch_up();
        let zones = capture.cpu_zones();
        assert_eq!(zones.len(), DEPTH);
        for (depth, zone) in (1_usize..).zip(zones) {
            let fields = [("early", 7), ("late", 5)].into_iter();
            let fields = fields.filter(|&(_, step)| depth.is_multiple_of(step));
            let lines = Vec::from_iter(fields.map(|(name, _)| format!("{name} = {depth}")));
            assert_eq!((&zone.text, zone.end.is_some()), (&lines.join("\n"), true));
        }
    });
}

#[test]
fn a_span_that_outlives_its_parent_is_split() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let _app = Capture::new(tracy());
        let outer = info_span!("outer").entered();
        let inner = info_span!("inner").entered();
        drop(outer);
        drop(inner);

        let capture = viewer.catch_up();
        assert_eq!(outline(capture.cpu_zones()), ["outer", ".inner", "inner"]);
        assert!(capture.cpu_zones().iter().all(|zone| zone.end.is_some()));
    });
}

#[test]
fn awkward_text_is_cut_to_what_tracy_takes() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let _app = Capture::new(tracy().max_field_len(1 << 20));
        let long = "€".repeat(100_000);
        for name in ["a\0b", "%s%n", &long] {
            info_span!("span", gpu = true, gpu.name = name, long).in_scope(|| ());
        }

        let capture = viewer.catch_up();
        let zones = capture.cpu_zones();
        assert_eq!(zones[0].text, format!("long = {}", "€".repeat(21_842)));
        assert_eq!(outline(zones), ["a\u{fffd}b", "%s%n", &"€".repeat(341)]);
    });
}

#[test]
fn frames_are_marked_where_they_end_and_a_flush_marks_none() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let rig = Rig::with(tracy());
        for _ in 0..3 {
            rig.run(&[rig.record(|cmd| pass(&rig, cmd, "upload"))]);
            rig.frames();
            info_span!("present").in_scope(|| rig.profiler().end_frame());
        }

        let capture = viewer.catch_up();
        let mut presents = capture.cpu_zones();
        presents.retain(|zone| zone.at.name == "present");
        assert_eq!((presents.len(), capture.frames[""].len()), (3, 3));
        for (present, mark) in presents.iter().zip(&capture.frames[""]) {
            assert!((present.start..=present.end.unwrap()).contains(mark));
        }
    });
}

#[cfg(all(feature = "tracy", target_os = "linux"))]
#[test]
fn a_thread_for_each_frame_leaves_memory_flat_and_old_threads_their_fields() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let app = Capture::new(tracy());
        let job = |index: u32| info_span!("job", index).in_scope(|| ());
        job(0);
        let mut run = |threads| {
            for index in 0..threads {
                app.on_thread("job", || job(index));
                if index % 50 == 0 {
                    viewer.catch_up();
                }
            }
            crate::resident_kib()
        };
        let (warm, after) = (run(400), run(1500));
        assert!(after < warm + 8_000, "from {warm} KiB to {after} KiB");

        job(7_000);
        let capture = viewer.catch_up();
        let zones = capture.cpu_zones();
        assert_eq!(zones.len(), 1902);
        assert!(zones.iter().any(|zone| zone.text == "index = 7000"));
        app.frame();
        app.wait_for_warning("use a pool of threads");
    });
}

#[cfg(all(feature = "tracy", target_os = "linux"))]
#[test]
fn a_forked_child_queues_no_zones_for_its_parents_viewer() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let app = Capture::new(tracy());
        let jobs = |count| (0..count).for_each(|_| info_span!("job").in_scope(|| ()));
        let stays_flat = || {
            jobs(1_000);
            let before = crate::resident_kib();
            jobs(200_000);
            crate::resident_kib() < before + 4_000
        };
        jobs(1);
        viewer.catch_up();
        let mut status = 0;
        // SAFETY: the child never returns from here.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(testkit::PATIENCE.as_secs() as u32);
                let is_flat = [stays_flat(), app.on_thread("worker", stays_flat)];
                libc::_exit(i32::from(!is_flat[0]) + 2 * i32::from(!is_flat[1]));
            }
            assert_eq!(libc::waitpid(child, &mut status, 0), child);
        }
        assert_eq!(status, 0, "the wait status of the forked child");
        jobs(1);
        assert_eq!(outline(viewer.catch_up().cpu_zones()), ["job"; 2]);
    });
}

#[test]
fn waits_and_allocations_are_zones_and_memory_is_a_plot() {
    check_calls_and_memory(true);
}

#[test]
fn gpu_only_plots_memory_and_makes_no_zones_of_calls() {
    check_calls_and_memory(false);
}

fn check_calls_and_memory(forwards_spans: bool) {
    alone(|| {
        let builder = tracing_vulkan::GpuLayer::builder();
        let rig = Rig::with(if forwards_spans {
            builder.tracy()
        } else {
            builder.tracy_gpu_only()
        });
        let mut viewer = Viewer::connect();
        crate::frame_of(&rig, "first");
        let _loading = info_span!("loading").entered();
        let info = ash::vk::MemoryAllocateInfo::default().allocation_size(5 << 20);
        // SAFETY: every device has a first memory type, and nothing uses the memory.
        unsafe {
            let memory = rig.device.allocate_memory(&info, None).unwrap();
            rig.device.free_memory(memory, None);
        }

        let capture = viewer.catch_up();
        let has = |name, text| {
            (capture.threads.iter().flatten())
                .any(|z| z.at.name == name && z.text.starts_with(text))
        };
        assert_eq!(has("vkWaitForFences", ""), forwards_spans);
        assert_eq!(
            has("vkAllocateMemory", "bytes = 5242880\nheap = "),
            forwards_spans
        );
        let mut heaps = capture
            .plots
            .iter()
            .filter(|(name, _)| name.starts_with("Memory heap"));
        let drops = |pair: &[f64]| pair[0] - pair[1] == f64::from(5 << 20);
        assert!(heaps.any(|(_, bytes)| bytes.windows(2).any(drops)));
    });
}
