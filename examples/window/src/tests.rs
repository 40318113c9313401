//! Frames that come from presents, with the window example's own code on a private X server.

use std::time::Duration;

use testkit::Capture;
use testkit::Xvfb;
use testkit::rig::{Config, Rig, tree, zone};
use tracing_vulkan::{Bottleneck, Frame, GpuLayer, Value, WaitKind};
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::platform::run_on_demand::EventLoopExtRunOnDemand;
use winit::platform::x11::EventLoopBuilderExtX11;
use winit::window::WindowId;

use crate::app::App;
use crate::scene::Scene;
use crate::screen::{self, Screen};

const PICTURE: &str = "picture(pattern,stripe,blit)";

/// A process has one event loop, so the stories take turns in one test.
#[test]
fn frames_come_from_presents() {
    let (_server, display) = Xvfb::start();
    // SAFETY: this is the binary's only test, and it has started no thread.
    unsafe { std::env::set_var("DISPLAY", display) };
    let mut events = EventLoop::builder().with_any_thread(true).build().unwrap();

    the_example_makes_one_frame_a_round_with_two_windows(&mut events);
    for story in [
        frames_survive_swapchain_recreation,
        a_program_that_sleeps_is_cpu_bound_and_has_the_swapchains_waits,
        one_present_of_two_swapchains_is_one_frame,
        another_swapchain_counts_once_the_first_is_gone,
        another_swapchain_counts_once_the_first_stops_presenting,
        presents_end_no_frame_after_end_frame,
    ] {
        let rig = new_rig(&events);
        events.run_app_on_demand(&mut Story(&rig, story)).unwrap();
        rig.capture.assert_no_loss();
    }
}

fn the_example_makes_one_frame_a_round_with_two_windows(events: &mut EventLoop<()>) {
    let rig = new_rig(events);
    events
        .run_app_on_demand(&mut App::new(&rig, 2, Some(20)))
        .unwrap();
    let frames = rig.frames();
    let pictures: Vec<_> = frames
        .iter()
        .map(|frame| tree(frame).matches(PICTURE).count())
        .collect();
    assert_eq!(pictures.iter().sum::<usize>(), 40);
    assert_eq!(whole(frames).len(), 20, "{pictures:?}");
}

fn frames_survive_swapchain_recreation(rig: &Rig, events: &ActiveEventLoop) {
    let (mut scene, mut screen) = (Scene::new(rig), Screen::open(rig, events));
    for (width, destroy_first) in [(100_u32, false), (200, true), (150, false), (64, true)] {
        let _ = screen
            .window
            .request_inner_size(PhysicalSize::new(width, 64));
        if destroy_first {
            screen.destroy_swapchain();
        }
        screen.recreate();
        (0..3).for_each(|_| show(&mut scene, &mut screen));
        let frames = whole(rig.frames());
        assert_eq!(frames.iter().map(tree).collect::<Vec<_>>(), [PICTURE; 3]);
        assert_eq!(
            zone(&frames[0], "blit").field("width"),
            Some(Value::U64(width.into()))
        );
    }
}

fn a_program_that_sleeps_is_cpu_bound_and_has_the_swapchains_waits(
    rig: &Rig,
    events: &ActiveEventLoop,
) {
    let (mut scene, mut screen) = (Scene::new(rig), Screen::open(rig, events));
    testkit::despite_load(|| {
        for _ in 0..6 {
            std::thread::sleep(Duration::from_millis(200));
            show(&mut scene, &mut screen);
        }
        let frames = &whole(rig.frames())[1..];
        for kind in [WaitKind::Acquire, WaitKind::Present] {
            let has = |frame: &Frame| frame.waits().any(|wait| wait.kind() == kind);
            assert!(frames.iter().all(has), "{kind}");
        }
        // A busy machine can make single frames anything.
        let verdicts = Vec::from_iter(frames.iter().map(Frame::verdict));
        let right = verdicts
            .iter()
            .filter(|v| v.bottleneck() == Bottleneck::Cpu);
        (right.count() >= 3)
            .then_some(())
            .ok_or_else(|| format!("{verdicts:#?}"))
    });
}

fn one_present_of_two_swapchains_is_one_frame(rig: &Rig, events: &ActiveEventLoop) {
    let mut scene = Scene::new(rig);
    let mut screens = [(); 2].map(|()| Screen::open(rig, events));
    for _ in 0..4 {
        let targets = screens.each_mut().map(Screen::acquire);
        scene.show(&targets);
        screens.reverse();
    }
    let trees: Vec<_> = whole(rig.frames()).iter().map(tree).collect();
    assert_eq!(trees, vec![format!("{PICTURE},{PICTURE}"); 4]);
}

fn another_swapchain_counts_once_the_first_is_gone(rig: &Rig, events: &ActiveEventLoop) {
    let mut scene = Scene::new(rig);
    let [mut first, mut second] = [(); 2].map(|()| Screen::open(rig, events));
    show(&mut scene, &mut first);
    show(&mut scene, &mut second);
    drop(first);
    (0..3).for_each(|_| show(&mut scene, &mut second));
    assert_eq!(whole(rig.frames()).len(), 4);
}

/// As when the main window is minimized.
fn another_swapchain_counts_once_the_first_stops_presenting(rig: &Rig, events: &ActiveEventLoop) {
    let mut scene = Scene::new(rig);
    let [mut first, mut second] = [(); 2].map(|()| Screen::open(rig, events));
    show(&mut scene, &mut first);
    (0..100).for_each(|_| show(&mut scene, &mut second));
    let before = rig.profiler().frame_index();
    (0..3).for_each(|_| show(&mut scene, &mut second));
    assert_eq!(rig.profiler().frame_index(), before + 3);
}

fn presents_end_no_frame_after_end_frame(rig: &Rig, events: &ActiveEventLoop) {
    let (mut scene, mut screen) = (Scene::new(rig), Screen::open(rig, events));
    show(&mut scene, &mut screen);
    rig.profiler().end_frame();
    assert_eq!(whole(rig.frames()).len(), 2);
    (0..3).for_each(|_| show(&mut scene, &mut screen));
    assert_eq!(rig.tree(), [PICTURE; 3].join(","));
}

fn new_rig(events: &EventLoop<()>) -> Rig {
    let patience = Duration::from_secs(120);
    let builder = GpuLayer::builder()
        .stall_timeout(patience)
        .flush_timeout(patience);
    Rig::on(
        Capture::new(builder),
        &screen::config(events, Config::default()),
    )
}

fn show(scene: &mut Scene<'_>, screen: &mut Screen<'_>) {
    scene.show(&[screen.acquire()]);
}

/// The frames that the application ended.
fn whole(mut frames: Vec<Frame>) -> Vec<Frame> {
    frames.retain(|frame| !frame.is_partial());
    frames
}

/// Runs a function once windows can be opened.
struct Story<'a>(&'a Rig, fn(&Rig, &ActiveEventLoop));

impl ApplicationHandler for Story<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        self.1(self.0, events);
        events.exit();
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, _: WindowEvent) {}
}
