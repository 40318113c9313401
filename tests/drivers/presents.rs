//! Frames that come from presents, with any number of swapchains.

use ash::prelude::VkResult;
use ash::{khr, vk};
use testkit::scripted::{App, Gpu};

struct Windows {
    swapchains: khr::swapchain::Device,
    app: App,
}

impl Windows {
    fn new() -> Self {
        let app = App::new(Gpu::default());
        let swapchains = khr::swapchain::Device::new(&app.instance, &app.device);
        Self { swapchains, app }
    }

    fn open(&self, replaces: vk::SwapchainKHR) -> vk::SwapchainKHR {
        let info = vk::SwapchainCreateInfoKHR::default().old_swapchain(replaces);
        // SAFETY: the scripted driver needs no surface.
        unsafe { self.swapchains.create_swapchain(&info, None) }.unwrap()
    }

    fn open_two(&self) -> [vk::SwapchainKHR; 2] {
        [vk::SwapchainKHR::null(); 2].map(|none| self.open(none))
    }

    fn close(&self, swapchains: &[vk::SwapchainKHR]) {
        for &swapchain in swapchains {
            // SAFETY: the swapchain is of this device.
            unsafe { self.swapchains.destroy_swapchain(swapchain, None) };
        }
    }

    fn present(&self, swapchains: &[vk::SwapchainKHR]) -> VkResult<bool> {
        let info = vk::PresentInfoKHR::default()
            .swapchains(swapchains)
            .image_indices(&[0; 2][..swapchains.len()]);
        // SAFETY: the info is valid.
        unsafe { self.swapchains.queue_present(self.app.queue(0, 0), &info) }
    }

    /// Draws one zone, and makes one call of `vkQueuePresentKHR` for each list.
    fn show(&self, presents: &[&[vk::SwapchainKHR]]) {
        self.app.run(0, |cmd| cmd.zone("draw", 20));
        for swapchains in presents {
            self.present(swapchains).unwrap();
        }
    }

    /// How many zones each frame that the application ended holds.
    fn frames(&self) -> Vec<usize> {
        let frames = self.app.seen.flushed();
        let whole = frames.iter().filter(|frame| !frame.is_partial());
        whole.map(|frame| frame.zones().count()).collect()
    }
}

#[test]
fn two_swapchains_do_not_multiply_frames() {
    let windows = Windows::new();
    let [a, b] = windows.open_two();
    for _ in 0..5 {
        windows.show(&[&[a], &[b]]);
        windows.show(&[&[b, a]]);
        windows.show(&[&[b], &[a]]);
    }
    windows.close(&[a, b]);
    assert_eq!(windows.frames(), [1; 15]);
}

#[test]
fn frames_go_on_when_the_swapchain_that_counts_is_recreated_or_closed() {
    let windows = Windows::new();
    let [a, b] = windows.open_two();
    windows.show(&[&[a], &[b]]);
    let resized = windows.open(a);
    windows.show(&[&[resized], &[b]]);
    windows.close(&[a]);
    windows.show(&[&[resized], &[b]]);
    windows.close(&[resized]);
    windows.show(&[&[b]]);
    windows.show(&[&[b]]);
    windows.close(&[b]);
    assert_eq!(windows.frames(), [1; 5]);
}

#[test]
fn frames_go_on_when_the_window_that_counts_is_minimized() {
    let windows = Windows::new();
    let [a, b] = windows.open_two();
    windows.show(&[&[a], &[b]]);
    testkit::wait_until("the other swapchain takes over", || {
        windows.show(&[&[b]]);
        windows.app.seen.profiler.frame_index() > 1
    });
    let before = windows.frames().len();
    (0..5).for_each(|_| windows.show(&[&[b]]));
    windows.close(&[a, b]);
    assert_eq!(windows.frames()[before..], [1; 5]);
}

#[test]
fn after_the_first_end_frame_presents_end_none() {
    let windows = Windows::new();
    let [a, b] = windows.open_two();
    windows.app.seen.profiler.end_frame();
    (0..3).for_each(|_| windows.show(&[&[a], &[b]]));
    windows.app.seen.profiler.end_frame();
    windows.close(&[a, b]);
    assert_eq!(windows.frames(), [0, 3]);
}

#[test]
fn the_application_sees_the_drivers_own_result() {
    let windows = Windows::new();
    let [a, b] = windows.open_two();
    let driver = &windows.app.driver;
    driver.fail("vkQueuePresentKHR", vk::Result::SUBOPTIMAL_KHR);
    assert_eq!(windows.present(&[a]), Ok(true));
    for error in [
        vk::Result::ERROR_OUT_OF_DATE_KHR,
        vk::Result::ERROR_DEVICE_LOST,
    ] {
        driver.fail("vkQueuePresentKHR", error);
        assert_eq!(windows.present(&[a]), Err(error));
    }
    windows.close(&[a, b]);
}
