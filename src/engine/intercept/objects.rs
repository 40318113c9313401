//! Wrappers that learn what the application's objects are, and what they are named.

use std::sync::atomic::Ordering::Relaxed;

use ash::vk::{self, Handle};
use smallvec::SmallVec;

use super::forward::{array, call, string};
use super::{creation, device};
use crate::engine::device::chain;
use crate::engine::gaps::Semaphore;
use crate::engine::objects::NewObject;
use crate::engine::record::lookup;
use crate::engine::shared::DeviceState;

/// # Safety
///
/// The object's create info is valid.
pub(super) unsafe fn created(device: &DeviceState, object: NewObject<'_>) {
    // SAFETY: as the caller promises.
    unsafe {
        device.objects.learn(object);
        device.tell_extensions(|extension| extension.object_created(object));
    }
}

/// Wraps a call that creates one object, with our part once it has succeeded.
macro_rules! create {
    ($($wrapper:ident($info:ty, $object:ty) => $part:expr;)*) => {$(
        pub(super) unsafe extern "system" fn $wrapper<const I: usize>(
            handle: vk::Device,
            info: *const $info,
            allocator: *const vk::AllocationCallbacks<'_>,
            object: *mut $object,
        ) -> vk::Result {
            // SAFETY: the application's handle is valid.
            let (device, next) = unsafe { device::find(handle, I) };
            let result = call!(
                next,
                unsafe extern "system" fn(vk::Device, *const $info, *const vk::AllocationCallbacks<'_>, *mut $object) -> vk::Result,
                handle, info, allocator, object
            );
            let result = device.as_ref().map_or(result, |device| device.observe(result));
            if let (Some(device), vk::Result::SUCCESS) = (device, result) {
                // SAFETY: the create info is valid, and the driver has written the handle.
                device.guard(|| unsafe {
                    device.raw.health.fail_point("create object");
                    let part: fn(&DeviceState, &$info, $object) = $part;
                    part(&device, &*info, *object);
                });
            }
            result
        }
    )*};
}

/// Wraps a call that destroys one object, with our part first: the driver may reuse the handle.
macro_rules! destroy {
    ($($wrapper:ident($object:ty) => $part:expr;)*) => {$(
        pub(super) unsafe extern "system" fn $wrapper<const I: usize>(
            handle: vk::Device,
            object: $object,
            allocator: *const vk::AllocationCallbacks<'_>,
        ) {
            // SAFETY: the application's handle is valid.
            let (device, next) = unsafe { device::find(handle, I) };
            if let Some(device) = device {
                let part: fn(&DeviceState, $object) = $part;
                device.guard(|| {
                    device.raw.health.fail_point("destroy object");
                    part(&device, object);
                    device.objects.remove(<$object>::TYPE, object.as_raw());
                });
                device.tell_extensions(|extension| extension.object_destroyed(<$object>::TYPE, object.as_raw()));
            }
            call!(next, unsafe extern "system" fn(vk::Device, $object, *const vk::AllocationCallbacks<'_>), handle, object, allocator);
        }
    )*};
}

create! {
    create_render_pass(vk::RenderPassCreateInfo<'_>, vk::RenderPass) => |device, info, pass| {
        let multiview = chain::find::<vk::RenderPassMultiviewCreateInfo<'_>>(info.p_next);
        let mut masks = SmallVec::from_slice(multiview.map_or(&[], |views| array(views.p_view_masks, views.subpass_count)));
        masks.resize(info.subpass_count as usize, 0);
        device.render_passes.write().insert(pass, masks);
    };
    create_render_pass2(vk::RenderPassCreateInfo2<'_>, vk::RenderPass) => |device, info, pass| {
        let masks = array(info.p_subpasses, info.subpass_count).iter().map(|subpass| subpass.view_mask).collect();
        device.render_passes.write().insert(pass, masks);
    };
    create_query_pool(vk::QueryPoolCreateInfo<'_>, vk::QueryPool) => |device, info, pool| {
        if info.query_type == vk::QueryType::PERFORMANCE_QUERY_KHR {
            device.performance_query_pools.write().insert(pool);
        }
        created(device, NewObject::QueryPool(pool, info));
    };
    create_image_view(vk::ImageViewCreateInfo<'_>, vk::ImageView)
        => |device, info, view| created(device, NewObject::ImageView(view, info));
    create_framebuffer(vk::FramebufferCreateInfo<'_>, vk::Framebuffer)
        => |device, info, framebuffer| created(device, NewObject::Framebuffer(framebuffer, info));
    create_semaphore(vk::SemaphoreCreateInfo<'_>, vk::Semaphore) => |device, info, semaphore| {
        let timeline = chain::find::<vk::SemaphoreTypeCreateInfo<'_>>(info.p_next)
            .filter(|kind| kind.semaphore_type == vk::SemaphoreType::TIMELINE);
        device.semaphores.write().insert(semaphore, Semaphore::new(timeline.map(|kind| kind.initial_value)));
    };
    create_swapchain(vk::SwapchainCreateInfoKHR<'_>, vk::SwapchainKHR) => |device, info, new| {
        device.profiler.presents.replace(info.old_swapchain.as_raw(), Some(new.as_raw()));
        device.profiler.frames.swapchain_created();
    };
}

destroy! {
    destroy_render_pass(vk::RenderPass) => |device, pass| drop(device.render_passes.write().remove(&pass));
    destroy_query_pool(vk::QueryPool) => |device, pool| {
        device.performance_query_pools.write().remove(&pool);
    };
    destroy_pipeline(vk::Pipeline) => |device, pipeline| device.pipelines.remove(pipeline);
    destroy_shader_module(vk::ShaderModule) => |device, module| drop(device.shader_modules.write().remove(&module));
    destroy_shader(vk::ShaderEXT) => |_, _| ();
    destroy_image(vk::Image) => |_, _| ();
    destroy_image_view(vk::ImageView) => |_, _| ();
    destroy_framebuffer(vk::Framebuffer) => |_, _| ();
    destroy_semaphore(vk::Semaphore) => |device, semaphore| drop(device.semaphores.write().remove(&semaphore));
    destroy_swapchain(vk::SwapchainKHR) => |device, old| {
        device.profiler.presents.replace(old.as_raw(), None);
        device.objects.remove_images_of(old);
    };
}

pub(super) unsafe extern "system" fn swapchain_images<const I: usize>(
    handle: vk::Device,
    swapchain: vk::SwapchainKHR,
    count: *mut u32,
    images: *mut vk::Image,
) -> vk::Result {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(handle, I) };
    let result = call!(
        next,
        vk::PFN_vkGetSwapchainImagesKHR,
        handle,
        swapchain,
        count,
        images
    );
    let has_images =
        !images.is_null() && matches!(result, vk::Result::SUCCESS | vk::Result::INCOMPLETE);
    if let Some(device) = device.filter(|_| has_images) {
        // SAFETY: the driver has written the count, and that many images.
        let images = unsafe { array(images, *count) };
        device.guard(|| device.objects.add_images_of(swapchain, images));
    }
    result
}

pub(super) unsafe extern "system" fn set_name<const I: usize>(
    handle: vk::Device,
    info: *const vk::DebugUtilsObjectNameInfoEXT<'_>,
) -> vk::Result {
    // SAFETY: the application's handle and name info are valid; the name is null or a C string.
    let ((device, next), object, name) = unsafe {
        (
            device::find(handle, I),
            &*info,
            string((*info).p_object_name),
        )
    };
    if let Some(device) = device {
        let (kind, raw, name) = (
            object.object_type,
            object.object_handle,
            name.to_string_lossy(),
        );
        device.guard(|| {
            device.has_debug_names.store(true, Relaxed);
            creation::named(&device, kind, raw, &name);
            device.objects.rename(kind, raw, &name);
            if kind == vk::ObjectType::QUEUE
                && let Some(queue) = device.queue_index(vk::Queue::from_raw(raw))
            {
                device.raw.queues[queue].rename(&name);
            } else if kind == vk::ObjectType::COMMAND_BUFFER
                && let Some(state) = lookup::find(raw)
            {
                state.rename(&name);
            }
        });
    }
    call!(next, vk::PFN_vkSetDebugUtilsObjectNameEXT, handle, info)
}
