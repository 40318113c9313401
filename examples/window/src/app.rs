//! The event loop. Nothing here or below it knows the profiler.

use testkit::rig::Gpu;
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow};
use winit::window::WindowId;

use crate::scene::Scene;
use crate::screen::Screen;

pub struct App<'a> {
    gpu: &'a Gpu,
    scene: Scene<'a>,
    screens: Vec<Screen<'a>>,
    windows: u8,
    frames_left: u64,
}

impl<'a> App<'a> {
    pub fn new(gpu: &'a Gpu, windows: u8, frames: Option<u64>) -> Self {
        Self {
            gpu,
            scene: Scene::new(gpu),
            screens: Vec::new(),
            windows,
            frames_left: frames.unwrap_or(u64::MAX),
        }
    }
}

impl ApplicationHandler for App<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        events.set_control_flow(ControlFlow::Poll);
        self.screens = (0..self.windows)
            .map(|_| Screen::open(self.gpu, events))
            .collect();
    }

    fn window_event(&mut self, _: &ActiveEventLoop, id: WindowId, event: WindowEvent) {
        let Some(index) = self
            .screens
            .iter()
            .position(|screen| screen.window.id() == id)
        else {
            return;
        };
        match event {
            WindowEvent::Resized(_) => self.screens[index].recreate(),
            WindowEvent::CloseRequested => drop(self.screens.remove(index)),
            _ => {}
        }
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        if self.screens.is_empty() || self.frames_left == 0 {
            self.screens.clear();
            return events.exit();
        }
        self.frames_left -= 1;
        for screen in &mut self.screens {
            let target = screen.acquire();
            self.scene.show(&[target]);
        }
    }
}
