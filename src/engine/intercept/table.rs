//! The one table of wrapped commands. Every other function is the driver's own pointer.

#![allow(
    non_camel_case_types,
    non_snake_case,
    reason = "items are named after Vulkan's commands"
)]

use std::ffi::{CStr, c_void};

use ash::vk::{self, Handle};

use super::commands::count_multi_draw;
use super::forward::{Function, call, with_recorder};
use super::state_commands::is_state_command;
use super::{
    buffers, commands, device, objects, passes, pipelines, present, signal, submit, waits,
};
use crate::engine::health::HealthLog;
use crate::engine::record::{Command, TABLE_LEN, lookup};
use crate::model::NoticeKind;

#[inline]
fn count(counter: &mut u32) {
    *counter = counter.wrapping_add(1);
}

const fn c_name(name: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("a name ends with its only NUL"),
    }
}

/// Names on one row are aliases. Each has its own index, as a driver may offer only one of them.
macro_rules! table {
    (
        by_hand { $($($special:ident)+ => $module:ident::$wrapper:ident;)* }
        work($recorder:ident) {
            $($first:ident $($alias:ident)* ($($argument:ident: $type:ty),*) => $kind:ident, $count:expr;)*
        }
    ) => {
        #[allow(clippy::enum_variant_names, reason = "these are Vulkan's names")]
        enum Index { $($($special,)+)* $($first, $($alias,)*)* }

        pub(super) const NAMES: &[&CStr] = &[
            $($(c_name(concat!(stringify!($special), "\0")),)+)*
            $(c_name(concat!(stringify!($first), "\0")), $(c_name(concat!(stringify!($alias), "\0")),)*)*
        ];

        fn address(name: &str) -> Option<*const ()> {
            Some(match name {
                $($(stringify!($special) => $module::$wrapper::<{ Index::$special as usize }> as _,)+)*
                $(
                    stringify!($first) => $first::<{ Index::$first as usize }> as _,
                    $(stringify!($alias) => $first::<{ Index::$alias as usize }> as _,)*
                )*
                _ => return None,
            })
        }

        $(
            #[allow(clippy::unused_unit, reason = "some commands count as nothing")]
            unsafe extern "system" fn $first<const I: usize>(cmd: vk::CommandBuffer, $($argument: $type),*) {
                type Next = unsafe extern "system" fn(vk::CommandBuffer, $($type),*);

                // Apart, so that the usual path saves no registers and ends in a jump.
                #[inline(never)]
                #[allow(clippy::too_many_arguments, reason = "these are Vulkan's arguments")]
                unsafe extern "system" fn at_edge<const I: usize>(cmd: vk::CommandBuffer, $($argument: $type),*) {
                    // SAFETY: the call has exclusive access to the command buffer, which is
                    // recording, and the application's pointers are valid.
                    let next = unsafe {
                        with_recorder(cmd, I, |$recorder, cmd| {
                            $recorder.before_command(cmd, Command::$kind);
                            $count
                        })
                    };
                    call!(next, Next, cmd, $($argument),*);
                }

                // SAFETY: as in `at_edge`.
                let next = unsafe {
                    match lookup::cached(cmd.as_raw()).map(|slot| (slot, slot.recorder())) {
                        Some((slot, $recorder)) if !slot.has_mail() && $recorder.is_calm() => {
                            let () = $count;
                            $recorder.next[I]
                        }
                        _ => return at_edge::<I>(cmd, $($argument),*),
                    }
                };
                call!(next, Next, cmd, $($argument),*);
            }
        )*
    };
}

const _: () = assert!(NAMES.len() <= TABLE_LEN);

/// Our wrapper for a command that the driver has, if it needs one.
pub(super) fn wrapper(name: &CStr, health: &HealthLog) -> Option<Function> {
    let name = name.to_str().ok()?;
    let address = address(name);
    if address.is_none() && name.starts_with("vkCmd") && !is_state_command(name) {
        let message = format!(
            "{name} is newer than this crate, which does not see the work that it records; \
             put `tracing_vulkan::unwatched` around it"
        );
        // Some bindings load every function, used or not.
        health.quiet_notice(NoticeKind::UnknownCommand, &message);
    }
    // SAFETY: it is the address of an `extern "system"` function.
    address.map(|address| unsafe { std::mem::transmute::<*const (), Function>(address) })
}

table! {
    by_hand {
        vkDestroyDevice => device::destroy;
        vkCreateCommandPool => buffers::create_pool;
        vkDestroyCommandPool => buffers::destroy_pool;
        vkResetCommandPool => buffers::reset_pool;
        vkAllocateCommandBuffers => buffers::allocate;
        vkFreeCommandBuffers => buffers::free;
        vkBeginCommandBuffer => buffers::begin;
        vkEndCommandBuffer => buffers::end;
        vkResetCommandBuffer => buffers::reset;
        vkQueueSubmit => submit::submit1;
        vkQueueSubmit2 vkQueueSubmit2KHR => submit::submit2;
        vkQueuePresentKHR => present::present;
        vkSignalSemaphore vkSignalSemaphoreKHR => signal::signal;
        vkDeviceWaitIdle => waits::device_idle;
        vkQueueWaitIdle => waits::queue_idle;
        vkQueueBindSparse => waits::bind_sparse;
        vkWaitForFences => waits::fences;
        vkGetFenceStatus => waits::fence_status;
        vkGetEventStatus => waits::event_status;
        vkWaitSemaphores vkWaitSemaphoresKHR => waits::semaphores;
        vkGetSemaphoreCounterValue vkGetSemaphoreCounterValueKHR => waits::semaphore_value;
        vkGetQueryPoolResults => waits::query_results;
        vkAcquireNextImageKHR => waits::acquire;
        vkAcquireNextImage2KHR => waits::acquire2;
        vkGetSwapchainStatusKHR => waits::swapchain_status;
        vkWaitForPresentKHR => waits::presented;
        vkCreateSwapchainKHR => objects::create_swapchain;
        vkDestroySwapchainKHR => objects::destroy_swapchain;
        vkCreateRenderPass => objects::create_render_pass;
        vkCreateRenderPass2 vkCreateRenderPass2KHR => objects::create_render_pass2;
        vkDestroyRenderPass => objects::destroy_render_pass;
        vkCreateQueryPool => objects::create_query_pool;
        vkDestroyQueryPool => objects::destroy_query_pool;
        vkCreateGraphicsPipelines => pipelines::create_graphics;
        vkCreateComputePipelines => pipelines::create_compute;
        vkCreateShaderModule => objects::create_shader_module;
        vkDestroyShaderModule => objects::destroy_shader_module;
        vkDestroyImage => objects::destroy_image;
        vkCreateImageView => objects::create_image_view;
        vkDestroyImageView => objects::destroy_image_view;
        vkCreateFramebuffer => objects::create_framebuffer;
        vkDestroyFramebuffer => objects::destroy_framebuffer;
        vkDestroyPipeline => objects::destroy_pipeline;
        vkSetDebugUtilsObjectNameEXT => objects::set_name;
        vkCmdBeginRenderPass => passes::begin_render_pass;
        vkCmdBeginRenderPass2 vkCmdBeginRenderPass2KHR => passes::begin_render_pass2;
        vkCmdNextSubpass => passes::next_subpass;
        vkCmdNextSubpass2 vkCmdNextSubpass2KHR => passes::next_subpass2;
        vkCmdBeginRendering vkCmdBeginRenderingKHR => passes::begin_rendering;
        vkCmdEndRenderPass vkCmdEndRendering vkCmdEndRenderingKHR => passes::end_pass;
        vkCmdEndRenderPass2 vkCmdEndRenderPass2KHR vkCmdEndRendering2EXT vkCmdEndRendering2KHR
            => passes::end_pass2;
        vkCmdBeginPerTileExecutionQCOM => passes::begin_per_tile;
        vkCmdEndPerTileExecutionQCOM => passes::end_per_tile;
        vkCmdExecuteCommands => passes::execute_commands;
        vkCmdBeginDebugUtilsLabelEXT => commands::begin_label;
        vkCmdEndDebugUtilsLabelEXT => commands::end_label;
        vkCmdInsertDebugUtilsLabelEXT => commands::insert_label;
        vkCmdBeginQuery => commands::begin_query;
        vkCmdBeginQueryIndexedEXT => commands::begin_query_indexed;
        vkCmdEndQuery => commands::end_query;
        vkCmdEndQueryIndexedEXT => commands::end_query_indexed;
        vkCmdSetRenderingAttachmentLocations vkCmdSetRenderingAttachmentLocationsKHR
            vkCmdSetRenderingInputAttachmentIndices vkCmdSetRenderingInputAttachmentIndicesKHR
            => commands::remap_attachments;
        vkCmdBeginTransformFeedbackEXT => commands::begin_transform_feedback;
        vkCmdBindPipeline => commands::bind_pipeline;
        vkCmdBindShadersEXT => commands::bind_shaders;
        vkCmdSetPrimitiveTopology vkCmdSetPrimitiveTopologyEXT => commands::set_topology;
        vkCmdSetPrimitiveRestartEnable vkCmdSetPrimitiveRestartEnableEXT => commands::set_restart;
    }
    work(recorder) {
        vkCmdBeginConditionalRenderingEXT (a: *const vk::ConditionalRenderingBeginInfoEXT<'_>)
            => Other, recorder.pin_render_pass();
        vkCmdBeginVideoCodingKHR (a: *const vk::VideoBeginCodingInfoKHR<'_>) => Foreign, ();
        vkCmdBlitImage (a: vk::Image, b: vk::ImageLayout, c: vk::Image, d: vk::ImageLayout, e: u32,
            f: *const vk::ImageBlit, g: vk::Filter) => Other, count(&mut recorder.work.copies);
        vkCmdBlitImage2 vkCmdBlitImage2KHR (a: *const vk::BlitImageInfo2<'_>)
            => Other, count(&mut recorder.work.copies);
        vkCmdBuildAccelerationStructureNV (a: *const vk::AccelerationStructureInfoNV<'_>,
            b: vk::Buffer, c: vk::DeviceSize, d: vk::Bool32, e: vk::AccelerationStructureNV,
            f: vk::AccelerationStructureNV, g: vk::Buffer, h: vk::DeviceSize) => Other, ();
        vkCmdBuildAccelerationStructuresIndirectKHR (a: u32,
            b: *const vk::AccelerationStructureBuildGeometryInfoKHR<'_>,
            c: *const vk::DeviceAddress, d: *const u32, e: *const *const u32) => Other, ();
        vkCmdBuildAccelerationStructuresKHR (a: u32,
            b: *const vk::AccelerationStructureBuildGeometryInfoKHR<'_>,
            c: *const *const vk::AccelerationStructureBuildRangeInfoKHR) => Other, ();
        vkCmdBuildMicromapsEXT (a: u32, b: *const vk::MicromapBuildInfoEXT<'_>) => Other, ();
        vkCmdClearAttachments (a: u32, b: *const vk::ClearAttachment, c: u32,
            d: *const vk::ClearRect) => Other, ();
        vkCmdClearColorImage (a: vk::Image, b: vk::ImageLayout, c: *const vk::ClearColorValue,
            d: u32, e: *const vk::ImageSubresourceRange) => Other, count(&mut recorder.work.copies);
        vkCmdClearDepthStencilImage (a: vk::Image, b: vk::ImageLayout,
            c: *const vk::ClearDepthStencilValue, d: u32, e: *const vk::ImageSubresourceRange)
            => Other, count(&mut recorder.work.copies);
        vkCmdControlVideoCodingKHR (a: *const vk::VideoCodingControlInfoKHR<'_>) => Other, ();
        vkCmdCopyAccelerationStructureKHR (a: *const vk::CopyAccelerationStructureInfoKHR<'_>)
            => Other, count(&mut recorder.work.copies);
        vkCmdCopyAccelerationStructureNV (a: vk::AccelerationStructureNV,
            b: vk::AccelerationStructureNV, c: vk::CopyAccelerationStructureModeKHR)
            => Other, count(&mut recorder.work.copies);
        vkCmdCopyAccelerationStructureToMemoryKHR
            (a: *const vk::CopyAccelerationStructureToMemoryInfoKHR<'_>)
            => Other, count(&mut recorder.work.copies);
        vkCmdCopyBuffer (a: vk::Buffer, b: vk::Buffer, c: u32, d: *const vk::BufferCopy)
            => Other, count(&mut recorder.work.copies);
        vkCmdCopyBuffer2 vkCmdCopyBuffer2KHR (a: *const vk::CopyBufferInfo2<'_>)
            => Other, count(&mut recorder.work.copies);
        vkCmdCopyBufferToImage (a: vk::Buffer, b: vk::Image, c: vk::ImageLayout, d: u32,
            e: *const vk::BufferImageCopy) => Other, count(&mut recorder.work.copies);
        vkCmdCopyBufferToImage2 vkCmdCopyBufferToImage2KHR
            (a: *const vk::CopyBufferToImageInfo2<'_>) => Other, count(&mut recorder.work.copies);
        vkCmdCopyImage (a: vk::Image, b: vk::ImageLayout, c: vk::Image, d: vk::ImageLayout, e: u32,
            f: *const vk::ImageCopy) => Other, count(&mut recorder.work.copies);
        vkCmdCopyImage2 vkCmdCopyImage2KHR (a: *const vk::CopyImageInfo2<'_>)
            => Other, count(&mut recorder.work.copies);
        vkCmdCopyImageToBuffer (a: vk::Image, b: vk::ImageLayout, c: vk::Buffer, d: u32,
            e: *const vk::BufferImageCopy) => Other, count(&mut recorder.work.copies);
        vkCmdCopyImageToBuffer2 vkCmdCopyImageToBuffer2KHR
            (a: *const vk::CopyImageToBufferInfo2<'_>) => Other, count(&mut recorder.work.copies);
        vkCmdCopyMemoryIndirectNV (a: vk::DeviceAddress, b: u32, c: u32)
            => Other, count(&mut recorder.work.copies);
        vkCmdCopyMemoryToAccelerationStructureKHR
            (a: *const vk::CopyMemoryToAccelerationStructureInfoKHR<'_>)
            => Other, count(&mut recorder.work.copies);
        vkCmdCopyMemoryToImageIndirectNV (a: vk::DeviceAddress, b: u32, c: u32, d: vk::Image,
            e: vk::ImageLayout, f: *const vk::ImageSubresourceLayers)
            => Other, count(&mut recorder.work.copies);
        vkCmdCopyMemoryToMicromapEXT (a: *const vk::CopyMemoryToMicromapInfoEXT<'_>)
            => Other, count(&mut recorder.work.copies);
        vkCmdCopyMicromapEXT (a: *const vk::CopyMicromapInfoEXT<'_>)
            => Other, count(&mut recorder.work.copies);
        vkCmdCopyMicromapToMemoryEXT (a: *const vk::CopyMicromapToMemoryInfoEXT<'_>)
            => Other, count(&mut recorder.work.copies);
        vkCmdCopyQueryPoolResults (a: vk::QueryPool, b: u32, c: u32, d: vk::Buffer,
            e: vk::DeviceSize, f: vk::DeviceSize, g: vk::QueryResultFlags)
            => Other, count(&mut recorder.work.copies);
        vkCmdCuLaunchKernelNVX (a: *const vk::CuLaunchInfoNVX<'_>)
            => Other, count(&mut recorder.work.dispatches);
        vkCmdCudaLaunchKernelNV (a: *const vk::CudaLaunchInfoNV<'_>)
            => Other, count(&mut recorder.work.dispatches);
        vkCmdDecodeVideoKHR (a: *const vk::VideoDecodeInfoKHR<'_>) => Other, ();
        vkCmdDecompressMemoryIndirectCountNV (a: vk::DeviceAddress, b: vk::DeviceAddress, c: u32)
            => Other, ();
        vkCmdDecompressMemoryNV (a: u32, b: *const vk::DecompressMemoryRegionNV) => Other, ();
        vkCmdDispatch (a: u32, b: u32, c: u32) => Dispatch, recorder.work.count_dispatch([a, b, c]);
        vkCmdDispatchBase vkCmdDispatchBaseKHR (a: u32, b: u32, c: u32, d: u32, e: u32, f: u32)
            => Dispatch, recorder.work.count_dispatch([d, e, f]);
        vkCmdDispatchGraphAMDX (a: vk::DeviceAddress, b: *const vk::DispatchGraphCountInfoAMDX)
            => Other, count(&mut recorder.work.indirect_dispatches);
        vkCmdDispatchGraphIndirectAMDX (a: vk::DeviceAddress,
            b: *const vk::DispatchGraphCountInfoAMDX)
            => Other, count(&mut recorder.work.indirect_dispatches);
        vkCmdDispatchGraphIndirectCountAMDX (a: vk::DeviceAddress, b: vk::DeviceAddress)
            => Other, count(&mut recorder.work.indirect_dispatches);
        vkCmdDispatchIndirect (a: vk::Buffer, b: vk::DeviceSize)
            => Dispatch, count(&mut recorder.work.indirect_dispatches);
        vkCmdDraw (a: u32, b: u32, c: u32, d: u32) => Draw, recorder.count_draw(false, a, b);
        vkCmdDrawClusterHUAWEI (a: u32, b: u32, c: u32)
            => MeshDraw, recorder.work.count_mesh_draw([a, b, c]);
        vkCmdDrawClusterIndirectHUAWEI (a: vk::Buffer, b: vk::DeviceSize)
            => MeshDraw, count(&mut recorder.work.indirect_draws);
        vkCmdDrawIndexed (a: u32, b: u32, c: u32, d: i32, e: u32)
            => Draw, recorder.count_draw(true, a, b);
        vkCmdDrawIndexedIndirect (a: vk::Buffer, b: vk::DeviceSize, c: u32, d: u32)
            => Draw, count(&mut recorder.work.indirect_draws);
        vkCmdDrawIndexedIndirectCount vkCmdDrawIndexedIndirectCountAMD
            vkCmdDrawIndexedIndirectCountKHR (a: vk::Buffer, b: vk::DeviceSize, c: vk::Buffer,
            d: vk::DeviceSize, e: u32, f: u32) => Draw, count(&mut recorder.work.indirect_draws);
        vkCmdDrawIndirect (a: vk::Buffer, b: vk::DeviceSize, c: u32, d: u32)
            => Draw, count(&mut recorder.work.indirect_draws);
        vkCmdDrawIndirectByteCountEXT (a: u32, b: u32, c: vk::Buffer, d: vk::DeviceSize, e: u32,
            f: u32) => Draw, count(&mut recorder.work.indirect_draws);
        vkCmdDrawIndirectCount vkCmdDrawIndirectCountAMD vkCmdDrawIndirectCountKHR (a: vk::Buffer,
            b: vk::DeviceSize, c: vk::Buffer, d: vk::DeviceSize, e: u32, f: u32)
            => Draw, count(&mut recorder.work.indirect_draws);
        vkCmdDrawMeshTasksEXT (a: u32, b: u32, c: u32)
            => MeshDraw, recorder.work.count_mesh_draw([a, b, c]);
        vkCmdDrawMeshTasksIndirectCountEXT (a: vk::Buffer, b: vk::DeviceSize, c: vk::Buffer,
            d: vk::DeviceSize, e: u32, f: u32)
            => MeshDraw, count(&mut recorder.work.indirect_draws);
        vkCmdDrawMeshTasksIndirectCountNV (a: vk::Buffer, b: vk::DeviceSize, c: vk::Buffer,
            d: vk::DeviceSize, e: u32, f: u32)
            => MeshDraw, count(&mut recorder.work.indirect_draws);
        vkCmdDrawMeshTasksIndirectEXT (a: vk::Buffer, b: vk::DeviceSize, c: u32, d: u32)
            => MeshDraw, count(&mut recorder.work.indirect_draws);
        vkCmdDrawMeshTasksIndirectNV (a: vk::Buffer, b: vk::DeviceSize, c: u32, d: u32)
            => MeshDraw, count(&mut recorder.work.indirect_draws);
        vkCmdDrawMeshTasksNV (a: u32, b: u32) => MeshDraw, recorder.work.count_mesh_draw([a, 1, 1]);
        vkCmdDrawMultiEXT (a: u32, b: *const vk::MultiDrawInfoEXT, c: u32, d: u32, e: u32)
            => Draw, count_multi_draw(recorder, false, (b, a, e), c);
        vkCmdDrawMultiIndexedEXT (a: u32, b: *const vk::MultiDrawIndexedInfoEXT, c: u32, d: u32,
            e: u32, f: *const i32) => Draw, count_multi_draw(recorder, true, (b, a, e), c);
        vkCmdEncodeVideoKHR (a: *const vk::VideoEncodeInfoKHR<'_>) => Other, ();
        vkCmdEndConditionalRenderingEXT () => Other, ();
        vkCmdEndVideoCodingKHR (a: *const vk::VideoEndCodingInfoKHR<'_>) => Other, ();
        vkCmdExecuteGeneratedCommandsNV (a: vk::Bool32, b: *const vk::GeneratedCommandsInfoNV<'_>)
            => Foreign, ();
        vkCmdFillBuffer (a: vk::Buffer, b: vk::DeviceSize, c: vk::DeviceSize, d: u32)
            => Other, count(&mut recorder.work.copies);
        vkCmdInitializeGraphScratchMemoryAMDX (a: vk::DeviceAddress) => Other, ();
        vkCmdOpticalFlowExecuteNV (a: vk::OpticalFlowSessionNV,
            b: *const vk::OpticalFlowExecuteInfoNV<'_>) => Other, ();
        vkCmdPipelineBarrier (a: vk::PipelineStageFlags, b: vk::PipelineStageFlags,
            c: vk::DependencyFlags, d: u32, e: *const vk::MemoryBarrier<'_>, f: u32,
            g: *const vk::BufferMemoryBarrier<'_>, h: u32, i: *const vk::ImageMemoryBarrier<'_>)
            => Other, count(&mut recorder.work.barriers);
        vkCmdPipelineBarrier2 vkCmdPipelineBarrier2KHR (a: *const vk::DependencyInfo<'_>)
            => Other, count(&mut recorder.work.barriers);
        vkCmdPreprocessGeneratedCommandsNV (a: *const vk::GeneratedCommandsInfoNV<'_>) => Other, ();
        vkCmdResetEvent (a: vk::Event, b: vk::PipelineStageFlags) => Other, ();
        vkCmdResetEvent2 vkCmdResetEvent2KHR (a: vk::Event, b: vk::PipelineStageFlags2)
            => Other, ();
        vkCmdResetQueryPool (a: vk::QueryPool, b: u32, c: u32) => Other, ();
        vkCmdResolveImage (a: vk::Image, b: vk::ImageLayout, c: vk::Image, d: vk::ImageLayout,
            e: u32, f: *const vk::ImageResolve) => Other, count(&mut recorder.work.copies);
        vkCmdResolveImage2 vkCmdResolveImage2KHR (a: *const vk::ResolveImageInfo2<'_>)
            => Other, count(&mut recorder.work.copies);
        vkCmdSetCheckpointNV (a: *const c_void) => Other, ();
        vkCmdSetEvent (a: vk::Event, b: vk::PipelineStageFlags) => Other, ();
        vkCmdSetEvent2 vkCmdSetEvent2KHR (a: vk::Event, b: *const vk::DependencyInfo<'_>)
            => Other, ();
        vkCmdSetPerformanceMarkerINTEL (a: *const vk::PerformanceMarkerInfoINTEL<'_>) => Other, ();
        vkCmdSetPerformanceStreamMarkerINTEL (a: *const vk::PerformanceStreamMarkerInfoINTEL<'_>)
            => Other, ();
        vkCmdSubpassShadingHUAWEI () => Other, ();
        vkCmdTraceRaysIndirect2KHR (a: vk::DeviceAddress)
            => Other, count(&mut recorder.work.indirect_dispatches);
        vkCmdTraceRaysIndirectKHR (a: *const vk::StridedDeviceAddressRegionKHR,
            b: *const vk::StridedDeviceAddressRegionKHR,
            c: *const vk::StridedDeviceAddressRegionKHR,
            d: *const vk::StridedDeviceAddressRegionKHR, e: vk::DeviceAddress)
            => Other, count(&mut recorder.work.indirect_dispatches);
        vkCmdTraceRaysKHR (a: *const vk::StridedDeviceAddressRegionKHR,
            b: *const vk::StridedDeviceAddressRegionKHR,
            c: *const vk::StridedDeviceAddressRegionKHR,
            d: *const vk::StridedDeviceAddressRegionKHR, e: u32, f: u32, g: u32)
            => Other, count(&mut recorder.work.dispatches);
        vkCmdTraceRaysNV (a: vk::Buffer, b: vk::DeviceSize, c: vk::Buffer, d: vk::DeviceSize,
            e: vk::DeviceSize, f: vk::Buffer, g: vk::DeviceSize, h: vk::DeviceSize, i: vk::Buffer,
            j: vk::DeviceSize, k: vk::DeviceSize, l: u32, m: u32, n: u32)
            => Other, count(&mut recorder.work.dispatches);
        vkCmdUpdateBuffer (a: vk::Buffer, b: vk::DeviceSize, c: vk::DeviceSize, d: *const c_void)
            => Other, count(&mut recorder.work.copies);
        vkCmdUpdatePipelineIndirectBufferNV (a: vk::PipelineBindPoint, b: vk::Pipeline)
            => Other, ();
        vkCmdWaitEvents (a: u32, b: *const vk::Event, c: vk::PipelineStageFlags,
            d: vk::PipelineStageFlags, e: u32, f: *const vk::MemoryBarrier<'_>, g: u32,
            h: *const vk::BufferMemoryBarrier<'_>, i: u32, j: *const vk::ImageMemoryBarrier<'_>)
            => Other, count(&mut recorder.work.barriers);
        vkCmdWaitEvents2 vkCmdWaitEvents2KHR (a: u32, b: *const vk::Event,
            c: *const vk::DependencyInfo<'_>) => Other, count(&mut recorder.work.barriers);
        vkCmdWriteAccelerationStructuresPropertiesKHR (a: u32,
            b: *const vk::AccelerationStructureKHR, c: vk::QueryType, d: vk::QueryPool, e: u32)
            => Other, ();
        vkCmdWriteAccelerationStructuresPropertiesNV (a: u32, b: *const vk::AccelerationStructureNV,
            c: vk::QueryType, d: vk::QueryPool, e: u32) => Other, ();
        vkCmdWriteBufferMarker2AMD (a: vk::PipelineStageFlags2, b: vk::Buffer, c: vk::DeviceSize,
            d: u32) => Other, ();
        vkCmdWriteBufferMarkerAMD (a: vk::PipelineStageFlags, b: vk::Buffer, c: vk::DeviceSize,
            d: u32) => Other, ();
        vkCmdWriteMicromapsPropertiesEXT (a: u32, b: *const vk::MicromapEXT, c: vk::QueryType,
            d: vk::QueryPool, e: u32) => Other, ();
        vkCmdWriteTimestamp (a: vk::PipelineStageFlags, b: vk::QueryPool, c: u32) => Other, ();
        vkCmdWriteTimestamp2 vkCmdWriteTimestamp2KHR (a: vk::PipelineStageFlags2, b: vk::QueryPool,
            c: u32) => Other, ();
    }
}
