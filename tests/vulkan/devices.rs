//! Devices from creation to destruction, and several of them.

use std::sync::mpsc;

use tracing_subscriber::prelude::*;

use crate::prelude::*;

#[test]
fn every_version_has_zones_with_no_feature_asked_for() {
    for minor in 0..=3 {
        let rig = rig_on(&Config::bare(vk::make_api_version(0, 1, minor, 0)));
        for usage in [Usage::OneTime, Usage::Reusable] {
            for _ in 0..3 {
                rig.run(&[rig.record_for(rig.queue(), usage, |cmd| leaf(&rig, cmd, "zone"))]);
                assert_eq!(rig.tree(), "zone", "Vulkan 1.{minor}");
            }
        }
    }
}

#[test]
fn feature_structs_of_the_application_are_amended_and_not_doubled() {
    for versioned_features in [false, true] {
        for on in [false, true] {
            let rig = rig_on(&Config {
                versioned_features,
                timeline: on,
                host_query_reset: on,
                ..Config::default()
            });
            let canvas = rig.canvas(CanvasConfig::dynamic().views(2));
            rig.run(&[rig.record(|cmd| {
                info_span!("pass", gpu = true).in_scope(|| canvas.pass(cmd, || canvas.draw(cmd)));
            })]);
            assert_eq!(rig.tree(), "pass");
            let health = rig.profiler().health();
            let device = &health.devices()[0];
            assert_eq!(device.name(), rig.name());
            assert!(
                device.host_query_reset() && device.timeline_semaphores(),
                "{health}"
            );
            assert!(device.calibrated_timestamps(), "{health}");
            assert_eq!(device.debug_labels(), rig.takes_labels(), "{health}");
        }
    }
}

#[test]
fn one_span_reaches_two_devices_in_one_frame() {
    let rig = rig();
    let second = Gpu::new(rig.entry.clone(), &Config::default());
    info_span!("both", gpu = true).in_scope(|| {
        run_leaf(&rig, "first");
        run_leaf(&second, "second");
    });
    assert_eq!(rig.tree(), "both(first) | both(second)");

    drop(second);
    run_leaf(&rig, "survivor");
    assert_eq!(rig.tree(), "survivor");
}

#[test]
fn two_profilers_on_one_thread_keep_to_their_own_devices() {
    let (first, second) = (rig(), rig());
    tracing::dispatcher::with_default(&first.capture.dispatch, || {
        let _span = info_span!("of_first", gpu = true).entered();
        run_leaf(&first, "a");
        tracing::dispatcher::with_default(&second.capture.dispatch, || run_leaf(&second, "b"));
    });
    assert_eq!([first.tree(), second.tree()], ["of_first(a)", "b"]);
}

#[test]
fn destroying_the_last_device_delivers_its_zones_and_profiling_goes_on() {
    let Rig { gpu, capture } = rig();
    let entry = gpu.entry.clone();
    let cmd = gpu.record(|cmd| leaf(&gpu, cmd, "last"));
    gpu.submit(&[cmd]);
    let open = info_span!("open", gpu = cmd.as_raw()).entered();
    let unentered = info_span!("unentered", gpu = cmd.as_raw());
    leaf(&gpu, gpu.begun(), "unfinished");
    drop(gpu);
    assert_eq!(trees(&capture.take_received()), ["last"]);
    capture.assert_no_loss();

    drop(open);
    drop(unentered.entered());
    drop(info_span!("dangling", gpu = cmd.as_raw()).entered());
    drop(info_span!("thread", gpu = true).entered());
    assert!(capture.take_flushed().is_empty());

    let gpu = Gpu::new(entry, &Config::default());
    run_leaf(&gpu, "again");
    assert_eq!(tree(&capture.frame()), "again");
}

#[test]
fn dropping_the_last_profiler_flushes_and_profiling_goes_on() {
    let (frames, received) = mpsc::channel();
    let sink = move |frame: &Frame| frames.send(tree(frame)).unwrap();
    let (layer, profiler) = patient(GpuLayer::builder()).sink(sink).build();
    let _default = tracing_subscriber::registry().with(layer).set_default();
    // SAFETY: a `Gpu` makes every call through its entry.
    let gpu = Gpu::new(unsafe { profiler.watch(load()) }, &Config::default());
    profiler.end_frame();
    run_leaf(&gpu, "before");
    drop(profiler.clone());
    run_leaf(&gpu, "still_before");
    drop(profiler);
    assert_eq!(
        received.try_iter().collect::<Vec<_>>(),
        ["", "before,still_before"]
    );

    run_leaf(&gpu, "after");
    drop(gpu);
    assert_eq!(received.try_iter().collect::<Vec<_>>(), ["after"]);
}

#[test]
fn a_raw_function_is_watched_like_an_entry() {
    let capture = Capture::new(patient(GpuLayer::builder()));
    // SAFETY: `load` keeps the loader loaded, and a `Gpu` makes every call through its entry.
    let entry = unsafe {
        assert!(capture.profiler.watch_ptr(std::ptr::null()).is_null());
        let watched = (capture.profiler).watch_ptr(load().static_fn().get_instance_proc_addr as _);
        let get_instance_proc_addr =
            std::mem::transmute::<*const std::ffi::c_void, vk::PFN_vkGetInstanceProcAddr>(watched);
        ash::Entry::from_static_fn(ash::StaticFn {
            get_instance_proc_addr,
        })
    };
    let rig = paced(Rig {
        gpu: Gpu::new(entry, &Config::default()),
        capture,
    });
    run_leaf(&rig, "zone");
    assert_eq!(rig.tree(), "zone");
}

#[test]
fn watching_twice_doubles_nothing_and_health_says_so() {
    let capture = Capture::new(patient(GpuLayer::builder()));
    let gpu = Gpu::new(capture.watch(capture.watch(load())), &Config::default());
    let rig = paced(Rig { gpu, capture });
    run_leaf(&rig, "once");
    assert_eq!(rig.tree(), "once");
    assert_eq!(rig.capture.notices(NoticeKind::NotWatched).len(), 1);
}

#[test]
fn spans_with_no_watched_device_are_listed_and_warned_about_once() {
    let capture = Capture::new(GpuLayer::builder());
    let gpu = Gpu::new(load(), &Config::default());
    for _ in 0..3 {
        gpu.run(&[gpu.record(|cmd| {
            (0..500).for_each(|_| info_span!("unseen", gpu = true).in_scope(|| gpu.barrier(cmd)));
        })]);
        assert_eq!(tree(&capture.frame()), "");
    }
    let listed = capture.notices(NoticeKind::NoWatchedDevice);
    assert_eq!(listed.len(), 1, "{}", capture.profiler.health());
    capture.wait_for_warning(&listed[0]);
    assert_eq!(capture.warnings().len(), 1, "{:?}", capture.warnings());
    capture.assert_no_loss();
}

#[test]
fn an_instance_made_elsewhere_is_forwarded_and_health_says_why_it_has_no_zones() {
    let capture = Capture::new(GpuLayer::builder());
    let mut gpu = Gpu::new(load(), &Config::default());
    // SAFETY: the handles are alive, and the watched entry wraps the loader that made them.
    unsafe {
        gpu.instance =
            ash::Instance::load(capture.watch(load()).static_fn(), gpu.instance.handle());
        gpu.device = ash::Device::load(gpu.instance.fp_v1_0(), gpu.device.handle());
    }
    let spinner = gpu.spinner();
    gpu.run(&[
        gpu.record(|cmd| info_span!("foreign", gpu = true).in_scope(|| spinner.spin(cmd, 1, 0)))
    ]);
    assert_eq!(gpu.read(spinner.output)[..3], [1, 2, 3]);
    assert_eq!(tree(&capture.frame()), "");
    assert!(!capture.notices(NoticeKind::UnknownHandle).is_empty());
}

#[test]
fn lavapipe_alone_is_said_to_give_wrong_times() {
    let rig = rig();
    let notices = rig.capture.notices(NoticeKind::WrongTimes);
    let is_named = notices.iter().any(|notice| notice.contains("lavapipe"));
    assert_eq!(is_named, rig.name().starts_with("llvmpipe"), "{notices:?}");
}
