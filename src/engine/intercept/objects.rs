//! Wrappers that learn what the application's objects are, and what they are named.

use std::ffi::CStr;

use ash::vk::{self, Handle};
use smallvec::SmallVec;

use super::device::{self, Device};
use super::forward::{array, call};
use super::{chain, pipelines};
use crate::engine::record::Object;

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
                    let part: fn(&Device, &$info, $object) = $part;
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
                let part: fn(&Device, $object) = $part;
                device.guard(|| part(&device, object));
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
        device.shared.render_passes.write().insert(pass, masks);
    };
    create_render_pass2(vk::RenderPassCreateInfo2<'_>, vk::RenderPass) => |device, info, pass| {
        let masks = array(info.p_subpasses, info.subpass_count).iter().map(|subpass| subpass.view_mask).collect();
        device.shared.render_passes.write().insert(pass, masks);
    };
    create_query_pool(vk::QueryPoolCreateInfo<'_>, vk::QueryPool) => |device, info, pool| {
        if let kind @ (vk::QueryType::PERFORMANCE_QUERY_KHR | vk::QueryType::PIPELINE_STATISTICS) = info.query_type {
            device.shared.query_pools.write().insert(pool, kind);
        }
        if info.query_type == vk::QueryType::PERFORMANCE_QUERY_KHR {
            device.shared.gpu.profiling_lock.leave_to_application();
        }
    };
    create_shader_module(vk::ShaderModuleCreateInfo<'_>, vk::ShaderModule)
        => |device, info, module| device.shared.objects.insert(module, pipelines::module(info));
    create_image_view(vk::ImageViewCreateInfo<'_>, vk::ImageView) => |device, info, view| {
        let objects = &device.shared.objects;
        objects.insert(view, Object::new(String::new(), vec![objects.get(info.image)]));
    };
    create_framebuffer(vk::FramebufferCreateInfo<'_>, vk::Framebuffer) => |device, info, framebuffer| {
        let objects = &device.shared.objects;
        let imageless = info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS);
        let views = array(info.p_attachments, if imageless { 0 } else { info.attachment_count });
        let parts = views.iter().map(|&view| objects.get(view)).collect();
        objects.insert(framebuffer, Object::new(String::new(), parts));
    };
    create_swapchain(vk::SwapchainCreateInfoKHR<'_>, vk::SwapchainKHR)
        => |device, info, new| device.shared.profiler.presents.replace(info.old_swapchain.as_raw(), Some(new.as_raw()));
}

destroy! {
    destroy_render_pass(vk::RenderPass) => |device, pass| drop(device.shared.render_passes.write().remove(&pass));
    destroy_query_pool(vk::QueryPool) => |device, pool| {
        device.shared.query_pools.write().remove(&pool);
    };
    destroy_pipeline(vk::Pipeline) => |device, pipeline| {
        device.shared.pipelines.remove(pipeline);
        device.shared.objects.remove(pipeline);
    };
    destroy_shader_module(vk::ShaderModule) => |device, module| device.shared.objects.remove(module);
    destroy_image(vk::Image) => |device, image| device.shared.objects.remove(image);
    destroy_image_view(vk::ImageView) => |device, view| device.shared.objects.remove(view);
    destroy_framebuffer(vk::Framebuffer) => |device, object| device.shared.objects.remove(object);
    destroy_swapchain(vk::SwapchainKHR) => |device, old| device.shared.profiler.presents.replace(old.as_raw(), None);
}

pub(super) unsafe extern "system" fn set_name<const I: usize>(
    handle: vk::Device,
    info: *const vk::DebugUtilsObjectNameInfoEXT<'_>,
) -> vk::Result {
    // SAFETY: the application's handle and name info are valid; the name is null or a C string.
    let ((device, next), object, name) = unsafe {
        let name = (*info).p_object_name;
        (
            device::find(handle, I),
            &*info,
            if name.is_null() {
                c""
            } else {
                CStr::from_ptr(name)
            },
        )
    };
    if let Some(device) = device {
        let (kind, raw, name) = (
            object.object_type,
            object.object_handle,
            name.to_string_lossy(),
        );
        device.guard(|| {
            match device
                .lane(vk::Queue::from_raw(raw))
                .filter(|_| kind == vk::ObjectType::QUEUE)
            {
                Some(lane) => lane.rename(&name),
                None => device.shared.objects.rename(kind, raw, &name),
            }
        });
    }
    call!(next, vk::PFN_vkSetDebugUtilsObjectNameEXT, handle, info)
}
