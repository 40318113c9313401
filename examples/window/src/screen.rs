//! A window with its surface and swapchain.

use std::ffi::CStr;

use ash::{khr, vk};
use testkit::rig::{Config, Gpu};
use winit::dpi::PhysicalSize;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use winit::window::Window;

/// Adds the extensions that presenting needs.
pub fn config(events: &EventLoop<()>, mut config: Config) -> Config {
    let display = events.display_handle().unwrap().as_raw();
    for &name in ash_window::enumerate_required_extensions(display).unwrap() {
        // SAFETY: `ash-window` returns static C strings.
        config
            .instance_extensions
            .push(unsafe { CStr::from_ptr(name) });
    }
    config.device_extensions.push(khr::swapchain::NAME);
    config
}

/// An acquired image.
pub struct Target {
    pub image: vk::Image,
    pub extent: vk::Extent2D,
    pub acquired: vk::Semaphore,
    pub rendered: vk::Semaphore,
    swapchains: khr::swapchain::Device,
    swapchain: vk::SwapchainKHR,
    index: u32,
}

pub struct Screen<'a> {
    gpu: &'a Gpu,
    surfaces: khr::surface::Instance,
    swapchains: khr::swapchain::Device,
    surface: vk::SurfaceKHR,
    swapchain: vk::SwapchainKHR,
    extent: vk::Extent2D,
    /// Each with the semaphore that its present waits on.
    images: Vec<(vk::Image, vk::Semaphore)>,
    acquired: vk::Semaphore,
    pub window: Window,
}

impl<'a> Screen<'a> {
    pub fn open(gpu: &'a Gpu, events: &ActiveEventLoop) -> Self {
        let attributes = Window::default_attributes()
            .with_title("tracing-vulkan")
            .with_inner_size(PhysicalSize::new(256, 256));
        let window = events.create_window(attributes).unwrap();
        let display = window.display_handle().unwrap().as_raw();
        let handle = window.window_handle().unwrap().as_raw();
        let surfaces = khr::surface::Instance::new(&gpu.entry, &gpu.instance);
        // SAFETY: the window outlives the surface, and `config` enabled the extensions.
        let (surface, acquired) = unsafe {
            let surface =
                ash_window::create_surface(&gpu.entry, &gpu.instance, display, handle, None)
                    .unwrap();
            let supported = surfaces.get_physical_device_surface_support(
                gpu.physical,
                gpu.queue().family,
                surface,
            );
            assert!(
                supported.unwrap(),
                "{} cannot present to this display",
                gpu.name()
            );
            (
                surface,
                gpu.device.create_semaphore(&Default::default(), None),
            )
        };
        let mut screen = Self {
            gpu,
            surfaces,
            swapchains: khr::swapchain::Device::new(&gpu.instance, &gpu.device),
            surface,
            swapchain: vk::SwapchainKHR::null(),
            extent: vk::Extent2D::default(),
            images: Vec::new(),
            acquired: gpu.own(acquired, ash::Device::destroy_semaphore),
            window,
        };
        screen.recreate();
        screen
    }

    /// Makes a swapchain of the window's size, which takes over from the old one if there is one.
    pub fn recreate(&mut self) {
        let (gpu, surface) = (self.gpu, self.surface);
        // SAFETY: the swapchain is made to what the surface supports.
        unsafe {
            let limits = self
                .surfaces
                .get_physical_device_surface_capabilities(gpu.physical, surface)
                .unwrap();
            let format = self
                .surfaces
                .get_physical_device_surface_formats(gpu.physical, surface)
                .unwrap()[0];
            let info = vk::SwapchainCreateInfoKHR::default()
                .surface(surface)
                .min_image_count(limits.min_image_count)
                .image_format(format.format)
                .image_color_space(format.color_space)
                .image_extent(limits.current_extent)
                .image_array_layers(1)
                .image_usage(vk::ImageUsageFlags::TRANSFER_DST)
                .pre_transform(limits.current_transform)
                .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
                .present_mode(vk::PresentModeKHR::FIFO)
                .old_swapchain(self.swapchain);
            let new = self.swapchains.create_swapchain(&info, None).unwrap();
            self.destroy_swapchain();
            (self.swapchain, self.extent) = (new, limits.current_extent);
            for image in self.swapchains.get_swapchain_images(new).unwrap() {
                let rendered = gpu.device.create_semaphore(&Default::default(), None);
                self.images.push((image, rendered.unwrap()));
            }
        }
    }

    pub fn destroy_swapchain(&mut self) {
        self.gpu.wait_idle();
        // SAFETY: the device is idle.
        unsafe {
            self.swapchains
                .destroy_swapchain(std::mem::take(&mut self.swapchain), None);
            for (_, rendered) in self.images.drain(..) {
                self.gpu.device.destroy_semaphore(rendered, None);
            }
        }
    }

    /// Waits for an image. The previous one must have been rendered.
    pub fn acquire(&mut self) -> Target {
        loop {
            // SAFETY: the previous wait on the semaphore has finished.
            let result = unsafe {
                self.swapchains.acquire_next_image(
                    self.swapchain,
                    u64::MAX,
                    self.acquired,
                    vk::Fence::null(),
                )
            };
            if result == Err(vk::Result::ERROR_OUT_OF_DATE_KHR) {
                self.recreate();
                continue;
            }
            let (index, _) = result.unwrap();
            let (image, rendered) = self.images[index as usize];
            return Target {
                image,
                extent: self.extent,
                acquired: self.acquired,
                rendered,
                swapchains: self.swapchains.clone(),
                swapchain: self.swapchain,
                index,
            };
        }
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        self.destroy_swapchain();
        // SAFETY: the surface has no swapchain any more.
        unsafe { self.surfaces.destroy_surface(self.surface, None) };
    }
}

/// Presents one or more rendered images in one call.
pub fn present(gpu: &Gpu, targets: &[Target]) {
    let waits: Vec<_> = targets.iter().map(|target| target.rendered).collect();
    let swapchains: Vec<_> = targets.iter().map(|target| target.swapchain).collect();
    let indices: Vec<_> = targets.iter().map(|target| target.index).collect();
    let info = vk::PresentInfoKHR::default()
        .wait_semaphores(&waits)
        .swapchains(&swapchains)
        .image_indices(&indices);
    // SAFETY: each image is acquired, and only this thread uses the queue.
    match unsafe {
        targets[0]
            .swapchains
            .queue_present(gpu.queue().handle, &info)
    } {
        // The next `acquire` replaces a swapchain that is out of date.
        Ok(_) | Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => {}
        Err(error) => panic!("cannot present: {error}"),
    }
}
