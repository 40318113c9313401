//! Frames that come from presents, with any number of swapchains, and from `VkFrameBoundaryEXT`.

use ash::prelude::VkResult;
use ash::vk::FrameBoundaryFlagsEXT as Flags;
use ash::{khr, vk};
use testkit::scripted::{App, Gpu};
use tracing_vulkan::GpuLayer;

#[derive(Clone, Copy)]
enum Call {
    Submit,
    Submit2,
    BindSparse,
    Present(vk::SwapchainKHR),
}

struct Windows {
    swapchains: khr::swapchain::Device,
    app: App,
}

impl Windows {
    fn new() -> Self {
        Self::of(App::new(Gpu::default()))
    }

    fn of(app: App) -> Self {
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

    /// Draws one zone, and then makes each call with a boundary that has this id and these flags.
    fn mark(&self, calls: &[Call], id: u64, flags: Flags) -> VkResult<()> {
        self.app.run(0, |cmd| cmd.zone("draw", 20));
        let (device, queue, fence) = (&self.app.device, self.app.queue(0, 0), vk::Fence::null());
        for call in calls {
            let mark = &mut vk::FrameBoundaryEXT::default().frame_id(id).flags(flags);
            // SAFETY: the infos are valid.
            unsafe {
                match call {
                    Call::Submit => {
                        let batch = vk::SubmitInfo::default();
                        device.queue_submit(queue, &[batch, batch.push_next(mark)], fence)?;
                    }
                    Call::Submit2 => {
                        let batch = vk::SubmitInfo2::default().push_next(mark);
                        device.queue_submit2(queue, &[batch], fence)?;
                    }
                    Call::BindSparse => {
                        let bind = vk::BindSparseInfo::default().push_next(mark);
                        device.queue_bind_sparse(queue, &[bind], fence)?;
                    }
                    Call::Present(swapchain) => {
                        let info = vk::PresentInfoKHR::default()
                            .swapchains(std::slice::from_ref(swapchain))
                            .image_indices(&[0]);
                        self.swapchains
                            .queue_present(queue, &info.push_next(mark))?;
                    }
                }
            }
        }
        Ok(())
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
fn a_slower_window_takes_no_frame_away_and_adds_none_whichever_presents_first() {
    for (period, tool_is_first) in [(2, true), (2, false), (3, true), (10, true)] {
        let windows = Windows::new();
        let [main, tool] = windows.open_two();
        for index in 0..30 {
            match (index % period, tool_is_first) {
                (0, true) => windows.show(&[&[tool], &[main]]),
                (0, false) => windows.show(&[&[main], &[tool]]),
                _ => windows.show(&[&[main]]),
            }
        }
        // As when the tool's window is resized.
        if period > 3 {
            (0..2).for_each(|_| assert_eq!(windows.present(&[tool]), Ok(false)));
        }
        windows.close(&[main, tool]);
        assert_eq!(windows.frames(), [1; 30], "every {period} frames");
    }
}

#[test]
fn a_frame_boundary_in_any_call_ends_the_frame_and_presents_then_end_none() {
    let windows = Windows::new();
    let [a, b] = windows.open_two();
    let calls = [
        Call::Submit,
        Call::Submit2,
        Call::BindSparse,
        Call::Present(b),
    ];
    for (id, call) in (0..).zip(calls) {
        windows.mark(&[call], id, Flags::empty()).unwrap();
        windows.mark(&[call], id, Flags::FRAME_END).unwrap();
        windows.present(&[a]).unwrap();
    }
    windows.close(&[a, b]);
    assert_eq!(windows.frames(), [2; 4]);
}

#[test]
fn the_submit_that_marks_the_end_is_in_the_frame() {
    let app = App::new(Gpu::default());
    let usage = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
    let cmd = app.primary(0).record(usage, |cmd| cmd.zone("last", 20));
    let (cmds, mark) = ([cmd.handle], vk::FrameBoundaryEXT::default());
    let mark = &mut mark.flags(Flags::FRAME_END);
    let batch = vk::SubmitInfo::default().command_buffers(&cmds);
    let (queue, batches) = (app.queue(0, 0), [batch.push_next(mark)]);
    // SAFETY: the batch is valid.
    unsafe { app.device.queue_submit(queue, &batches, vk::Fence::null()) }.unwrap();
    let frames = app.seen.flushed();
    let found = frames.iter().map(|f| (f.is_partial(), f.zones().count()));
    assert_eq!(Vec::from_iter(found), [(false, 1)]);
}

#[test]
fn a_frame_that_is_marked_in_several_calls_ends_once_even_if_ids_are_reused() {
    for (skipped, step) in [(0, 1), (0, 0), (1, 1), (1, 0)] {
        let windows = Windows::new();
        let [a, b] = windows.open_two();
        let calls = &[Call::Submit, Call::Present(a), Call::Present(b)][skipped..];
        (0..4).for_each(|index| windows.mark(calls, index * step, Flags::FRAME_END).unwrap());
        windows.close(&[a, b]);
        assert_eq!(windows.frames(), [1; 4]);
    }
}

#[test]
fn a_marked_present_that_lags_behind_its_submit_ends_no_second_frame() {
    let windows = Windows::new();
    let swapchain = windows.open(vk::SwapchainKHR::null());
    let mark = |call, id| windows.mark(&[call], id, Flags::FRAME_END).unwrap();
    mark(Call::Submit, 0);
    for id in 0..3 {
        mark(Call::Submit, id + 1);
        mark(Call::Present(swapchain), id);
    }
    windows.close(&[swapchain]);
    assert_eq!(windows.frames(), [1, 1, 2, 2]);
}

#[test]
fn a_boundary_ends_no_frame_if_its_call_fails_or_end_frame_was_called() {
    let windows = Windows::new();
    let mark = || windows.mark(&[Call::Submit2], 0, Flags::FRAME_END);
    let error = vk::Result::ERROR_OUT_OF_HOST_MEMORY;
    windows.app.driver.fail("vkQueueSubmit2", error);
    assert_eq!(mark(), Err(error));
    windows.app.driver.heal("vkQueueSubmit2");
    mark().unwrap();
    windows.app.seen.profiler.end_frame();
    (0..3).for_each(|_| mark().unwrap());
    windows.app.seen.profiler.end_frame();
    assert_eq!(windows.frames(), [2, 0, 3]);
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

#[test]
fn submits_end_frames_until_the_program_shows_frames_of_its_own() {
    let start = || {
        let builder = GpuLayer::builder().submits_per_frame(1);
        let windows = Windows::of(App::with(Gpu::default(), builder, |_| {}));
        windows.show(&[]);
        // A submit with no work ends none.
        windows.mark(&[Call::Submit], 0, Flags::empty()).unwrap();
        windows
    };
    let windows = start();
    let swapchain = windows.open(vk::SwapchainKHR::null());
    windows.show(&[&[swapchain]]);
    windows.show(&[]);
    windows.show(&[&[swapchain]]);
    windows.close(&[swapchain]);
    assert_eq!(windows.frames(), [1, 1, 1, 0, 2]);

    let windows = start();
    windows.mark(&[Call::Submit], 1, Flags::FRAME_END).unwrap();
    windows.show(&[]);
    windows.mark(&[Call::Submit], 2, Flags::FRAME_END).unwrap();
    assert_eq!(windows.frames(), [1, 1, 1, 0, 2]);
}
