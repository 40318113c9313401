//! The names of threads, and the thread of GPU zones.

use testkit::rig::Rig;
use testkit::tracy::Viewer;

use crate::{alone, frame_of, tracy};

#[test]
fn each_viewer_can_name_the_thread_of_gpu_zones_whichever_profiler_made_the_track() {
    alone(|| {
        frame_of(&Rig::with(tracy()), "first");
        let rig = Rig::with(tracing_vulkan::GpuLayer::builder().tracy_gpu_only());
        for _ in 0..3 {
            let mut viewer = Viewer::connect();
            frame_of(&rig, "later");
            let tracks = viewer.catch_up().tracks;
            assert_eq!((tracks.len(), &*tracks[0].thread), (1, "Vulkan GPU"));
            if !viewer.on_demand {
                break;
            }
            viewer.leave();
            crate::await_departure(rig.profiler());
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn threads_that_end_before_the_viewer_asks_have_their_names() {
    use testkit::thread::{set_system_name, system_name};

    const LONG: &str = "Compute Task Pool (12)";

    alone(|| {
        let mut viewer = Viewer::connect();
        let app = testkit::Capture::new(tracy());
        let job = || tracing::info_span!("job").in_scope(system_name);
        assert_eq!(app.on_thread("loader", job), "loader");
        assert_eq!(app.on_thread(LONG, job), LONG[..15]);
        let native = std::thread::spawn(app.carry(move || {
            job();
            set_system_name("audio");
        }));
        native.join().unwrap();
        app.on_thread("Compute Task Pool (13)", || {
            set_system_name("renamed by hand");
            assert_eq!(job(), "renamed by hand");
        });
        app.on_thread("logger", || tracing::info!("no span"));

        let mut capture = viewer.catch_up();
        capture.thread_names.sort();
        assert_eq!(
            capture.thread_names,
            [LONG, "audio", "loader", "renamed by hand"]
        );
        assert!(capture.messages.iter().any(|it| it.thread == "logger"));
    });
}
