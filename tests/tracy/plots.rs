//! The plots of times.

use std::time::Duration;

use testkit::rig::Rig;
use testkit::tracy::Viewer;
use tracing_vulkan::GpuLayer;

use crate::{alone, pass, tracy};

const GPU_TIME: &str = "GPU frame time (µs)";

fn micros(time: Duration) -> f64 {
    ((time.as_nanos() + 500) / 1000) as f64
}

fn submit(rig: &Rig) {
    rig.run(&[rig.record(|cmd| pass(rig, cmd, "work"))]);
}

#[test]
fn a_late_viewer_gets_one_step_a_frame_of_the_longest_delay_and_of_the_gpu_time() {
    const DELAY: &str = "Submit to execution (µs): main";

    alone(|| {
        let rig = Rig::with(tracy());
        rig.set_name(rig.queue().handle, "main");
        rig.profiler().end_frame();
        submit(&rig);
        rig.frame();
        let mut viewer = Viewer::connect();
        let (mut delays, mut times) = (Vec::new(), Vec::new());
        for _ in 0..4 {
            (0..3).for_each(|_| submit(&rig));
            let frame = rig.frame();
            let submissions = frame.queues().flat_map(|queue| queue.submissions());
            delays.push(micros(submissions.map(|it| it.delay()).max().unwrap()));
            times.push(micros(frame.gpu_time()));
        }

        let mut capture = viewer.catch_up();
        for (name, expected) in [(DELAY, delays), (GPU_TIME, times)] {
            let points = capture.plots.get_mut(name).unwrap();
            if !viewer.on_demand {
                points.drain(..points.len() - 4);
            }
            assert_eq!(*points, expected, "{name}");
            assert!(capture.stepped_plots.contains(name), "{name}");
        }
    });
}

#[test]
fn a_frame_that_is_split_or_not_timed_has_no_gpu_time() {
    alone(|| {
        let rig = Rig::with(tracy());
        rig.frame();
        let mut viewer = Viewer::connect();
        let before = viewer.catch_up().plots.get(GPU_TIME).map_or(0, Vec::len);

        submit(&rig);
        rig.frames();
        submit(&rig);
        rig.profiler().end_frame();
        rig.profiler().pause();
        submit(&rig);
        rig.profiler().end_frame();
        rig.profiler().resume();
        rig.capture.take_flushed();
        submit(&rig);
        let whole = rig.frame();

        let points = &viewer.catch_up().plots[GPU_TIME][before..];
        assert_eq!(points, [micros(whole.gpu_time())]);
    });
}

#[test]
fn each_profiler_plots_its_gpu_time_under_the_name_of_its_frame_set() {
    alone(|| {
        let mut viewer = Viewer::connect();
        let rigs = [tracy(), GpuLayer::builder().tracy_gpu_only()].map(Rig::with);
        for (rig, frames) in rigs.iter().zip([2, 3]) {
            (0..frames).for_each(|_| rig.profiler().end_frame());
            rig.frames();
        }

        let plots = viewer.catch_up().plots;
        let second = &plots[&format!("{GPU_TIME}: Vulkan")];
        assert_eq!((plots[GPU_TIME].len(), second.len()), (2, 3));
    });
}
