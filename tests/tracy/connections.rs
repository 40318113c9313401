//! Viewers that come late, leave and come back.

use testkit::rig::Rig;
use testkit::tracy::{Viewer, outline};

use crate::{alone, frame_of, tracy};

#[test]
fn a_late_viewer_gets_the_past_unless_the_client_is_on_demand() {
    alone(|| {
        let rig = Rig::with(tracy());
        rig.set_name(rig.queue().handle, "main");
        frame_of(&rig, "early");
        let mut viewer = Viewer::connect();
        frame_of(&rig, "late");

        let capture = viewer.catch_up();
        let expected = &["early", "late"][usize::from(viewer.on_demand)..];
        assert_eq!(capture.tracks[0].name, "main");
        assert_eq!(outline(&capture.tracks[0].zones), expected);
        assert_eq!(outline(capture.cpu_zones()), expected);
        viewer.leave();
        frame_of(&rig, "unseen");
        rig.capture.assert_no_loss();
    });
}

#[cfg(feature = "tracy")]
mod on_demand {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use tracing::info_span;

    use super::*;
    use crate::nest;
    use testkit::Capture;
    use testkit::rig::Usage;
    use testkit::tracy::sockets;
    use testkit::wait_for;

    #[test]
    fn the_client_keeps_to_loopback_and_broadcasts_nothing() {
        alone(|| {
            let _app = Capture::new(tracy());
            // By now a broadcast would have bound a socket to every interface.
            let viewer = Viewer::connect();
            assert!(viewer.on_demand);
            let sockets = sockets();
            assert!(sockets.iter().all(|s| s.ip().is_loopback()), "{sockets:?}");
        });
    }

    #[test]
    fn viewers_may_come_and_go_in_the_middle_of_spans() {
        alone(|| {
            let rig = Rig::with(tracy());
            let unseen = info_span!("before any viewer").entered();
            let mut first = Viewer::connect();
            let halfway = info_span!("under the first viewer").entered();
            frame_of(&rig, "one");
            let capture = first.catch_up();
            assert_eq!(outline(capture.gpu_zones()), ["one"]);
            let cpu = ["under the first viewer", ".one"];
            assert_eq!(outline(capture.cpu_zones()), cpu);
            first.leave();
            frame_of(&rig, "two");

            let mut second = Viewer::connect();
            drop(halfway);
            frame_of(&rig, "three");
            drop(unseen);
            let capture = second.catch_up();
            assert_eq!(outline(capture.gpu_zones()), ["three"]);
            assert_eq!(outline(capture.cpu_zones()), ["three"]);
        });
    }

    #[test]
    fn viewers_may_come_and_go_in_the_middle_of_trees() {
        alone(|| {
            let rig = Rig::with(tracy());
            let cmd = rig.allocate(rig.queue());
            let frames = AtomicUsize::new(0);
            let wait_for_a_whole_frame = || {
                let wanted = frames.load(Ordering::SeqCst) + 2;
                wait_for("frames", || {
                    (frames.load(Ordering::SeqCst) >= wanted).then_some(())
                });
            };
            let run_frame = || {
                rig.record_into(cmd, Usage::OneTime, |cmd| nest(&rig, cmd, 500));
                rig.run(&[cmd]);
                rig.profiler().end_frame();
                rig.frames();
                frames.fetch_add(1, Ordering::SeqCst);
            };
            run_frame();

            let mut last = std::thread::scope(|scope| {
                let visitors = scope.spawn(|| {
                    for _ in 0..20 {
                        let mut viewer = Viewer::connect();
                        viewer.round_trip();
                        viewer.leave();
                        wait_for_a_whole_frame();
                    }
                    let viewer = Viewer::connect();
                    wait_for_a_whole_frame();
                    viewer
                });
                while !visitors.is_finished() {
                    run_frame();
                }
                visitors.join().unwrap()
            });

            let capture = last.catch_up();
            let trees = capture.tracks[0].zones.chunks(500);
            assert!(trees.len() > 0);
            for tree in trees {
                assert!(tree.iter().map(|zone| zone.depth).eq(0..500));
            }
        });
    }
}
