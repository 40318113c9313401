//! What the profiler does with each command. This is the one table that is kept by hand.
//!
//! A rule names a command as `vk.xml` defines it, and holds for its aliases too. A final `*` stands
//! for any ending. The generator stops at a `vkCmd*` that no rule covers, and at a rule that covers
//! nothing.

pub struct Rules {
    /// Commands, and their hand-written wrappers in `src/engine/intercept`.
    pub by_hand: &'static [(&'static str, &'static str)],
    /// Commands that do work. The first rule that covers one counts.
    pub work: &'static [Work],
    /// Commands that need no wrapper, provided that `vk.xml` says that they only set state.
    pub state: &'static str,
}

pub struct Work {
    /// A variant of the recorder's `Command`.
    pub kind: &'static str,
    /// A call to a function of `src/engine/intercept/counts.rs`, without its first argument. The
    /// others are the command's parameters, by their names in `vk.xml`.
    pub count: &'static str,
    pub commands: &'static str,
}

const fn work(kind: &'static str, count: &'static str, commands: &'static str) -> Work {
    Work {
        kind,
        count,
        commands,
    }
}

/// The pattern in a list, separated by spaces, that covers a command.
pub fn covering<'a>(patterns: &'a str, command: &str) -> Option<&'a str> {
    patterns
        .split_whitespace()
        .find(|pattern| match pattern.strip_suffix('*') {
            Some(start) => command.starts_with(start),
            None => command == *pattern,
        })
}

#[rustfmt::skip]
pub const RULES: Rules = Rules {
    by_hand: &[
        ("vkDestroyDevice", "destroy_device::destroy"),
        ("vkCreateCommandPool", "buffers::create_pool"),
        ("vkDestroyCommandPool", "buffers::destroy_pool"),
        ("vkResetCommandPool", "buffers::reset_pool"),
        ("vkAllocateCommandBuffers", "buffers::allocate"),
        ("vkFreeCommandBuffers", "buffers::free"),
        ("vkBeginCommandBuffer", "buffers::begin"),
        ("vkEndCommandBuffer", "buffers::end"),
        ("vkResetCommandBuffer", "buffers::reset"),
        ("vkQueueBindSparse", "frame_boundary::bind_sparse"),
        ("vkQueueSubmit", "submit::submit1"),
        ("vkQueueSubmit2", "submit::submit2"),
        ("vkQueuePresentKHR", "present::present"),
        ("vkSignalSemaphore", "signal::signal"),
        ("vkWaitForFences", "waits::wait_for_fences"),
        ("vkGetFenceStatus", "waits::fence_status"),
        ("vkWaitSemaphores", "waits::wait_semaphores"),
        ("vkGetSemaphoreCounterValue", "waits::semaphore_value"),
        ("vkQueueWaitIdle", "waits::queue_wait_idle"),
        ("vkDeviceWaitIdle", "waits::device_wait_idle"),
        ("vkGetQueryPoolResults", "waits::query_results"),
        ("vkAcquireNextImageKHR", "waits::acquire"),
        ("vkAcquireNextImage2KHR", "waits::acquire2"),
        ("vkWaitForPresentKHR", "waits::wait_for_present"),
        ("vkWaitForPresent2KHR", "waits::wait_for_present2"),
        ("vkAllocateMemory", "memory::allocate"),
        ("vkFreeMemory", "memory::free"),
        ("vkCreateSwapchainKHR", "objects::create_swapchain"),
        ("vkDestroySwapchainKHR", "objects::destroy_swapchain"),
        ("vkGetSwapchainImagesKHR", "objects::swapchain_images"),
        ("vkCreateRenderPass", "objects::create_render_pass"),
        ("vkCreateRenderPass2", "objects::create_render_pass2"),
        ("vkDestroyRenderPass", "objects::destroy_render_pass"),
        ("vkCreateQueryPool", "objects::create_query_pool"),
        ("vkDestroyQueryPool", "objects::destroy_query_pool"),
        ("vkCreateGraphicsPipelines", "pipelines::create_graphics"),
        ("vkCreateComputePipelines", "pipelines::create_compute"),
        ("vkCreateRayTracingPipelinesKHR", "pipelines::create_ray_tracing"),
        ("vkCreateRayTracingPipelinesNV", "pipelines::create_ray_tracing_nv"),
        ("vkCreateShadersEXT", "shaders::create_objects"),
        ("vkCreateShaderModule", "shaders::create_module"),
        ("vkDestroyShaderModule", "objects::destroy_shader_module"),
        ("vkDestroyShaderEXT", "objects::destroy_shader"),
        ("vkDestroyImage", "objects::destroy_image"),
        ("vkCreateImageView", "objects::create_image_view"),
        ("vkDestroyImageView", "objects::destroy_image_view"),
        ("vkCreateFramebuffer", "objects::create_framebuffer"),
        ("vkDestroyFramebuffer", "objects::destroy_framebuffer"),
        ("vkCreateSemaphore", "objects::create_semaphore"),
        ("vkDestroySemaphore", "objects::destroy_semaphore"),
        ("vkDestroyPipeline", "objects::destroy_pipeline"),
        ("vkSetDebugUtilsObjectNameEXT", "objects::set_name"),
        ("vkCmdBeginRenderPass", "passes::begin_render_pass"),
        ("vkCmdBeginRenderPass2", "passes::begin_render_pass2"),
        ("vkCmdNextSubpass", "passes::next_subpass"),
        ("vkCmdNextSubpass2", "passes::next_subpass2"),
        ("vkCmdBeginRendering", "passes::begin_rendering"),
        ("vkCmdEndRenderPass", "passes::end_pass"),
        ("vkCmdEndRendering", "passes::end_pass"),
        ("vkCmdEndRenderPass2", "passes::end_pass2"),
        ("vkCmdEndRendering2KHR", "passes::end_rendering2"),
        ("vkCmdBeginPerTileExecutionQCOM", "passes::begin_per_tile"),
        ("vkCmdEndPerTileExecutionQCOM", "passes::end_per_tile"),
        ("vkCmdExecuteCommands", "passes::execute_commands"),
        ("vkCmdBeginDebugUtilsLabelEXT", "commands::begin_label"),
        ("vkCmdEndDebugUtilsLabelEXT", "commands::end_label"),
        ("vkCmdInsertDebugUtilsLabelEXT", "commands::insert_label"),
        ("vkCmdBeginQuery", "commands::begin_query"),
        ("vkCmdBeginQueryIndexedEXT", "commands::begin_query_indexed"),
        ("vkCmdEndQuery", "commands::end_query"),
        ("vkCmdEndQueryIndexedEXT", "commands::end_query_indexed"),
        ("vkCmdSetRenderingAttachmentLocations", "commands::set_attachment_locations"),
        ("vkCmdSetRenderingInputAttachmentIndices", "commands::set_input_attachment_indices"),
        ("vkCmdBeginTransformFeedbackEXT", "commands::begin_transform_feedback"),
        ("vkCmdBeginTransformFeedback2EXT", "commands::begin_transform_feedback2"),
        ("vkCmdBindPipeline", "commands::bind_pipeline"),
        ("vkCmdBindShadersEXT", "commands::bind_shaders"),
        ("vkCmdSetPrimitiveTopology", "commands::set_topology"),
        ("vkCmdSetPrimitiveRestartEnable", "commands::set_restart"),
    ],
    work: &[
        work("Draw", "draw(vertexCount, instanceCount)", "vkCmdDraw"),
        work("Draw", "indexed_draw(indexCount, instanceCount)", "vkCmdDrawIndexed"),
        work("Draw", "multi_draw(false, (pVertexInfo, drawCount, stride), instanceCount)",
            "vkCmdDrawMultiEXT"),
        work("Draw", "multi_draw(true, (pIndexInfo, drawCount, stride), instanceCount)",
            "vkCmdDrawMultiIndexedEXT"),
        work("Draw", "indirect_draw()", "vkCmdDrawIndirect* vkCmdDrawIndexedIndirect*"),

        work("MeshDraw", "mesh_draw([groupCountX, groupCountY, groupCountZ])",
            "vkCmdDrawMeshTasksEXT vkCmdDrawClusterHUAWEI"),
        work("MeshDraw", "mesh_draw([taskCount, 1, 1])", "vkCmdDrawMeshTasksNV"),
        work("MeshDraw", "indirect_draw()",
            "vkCmdDrawMeshTasksIndirect* vkCmdDrawClusterIndirect*"),

        work("Dispatch", "dispatch([groupCountX, groupCountY, groupCountZ])",
            "vkCmdDispatch vkCmdDispatchBase"),
        work("Dispatch", "indirect_dispatch()", "vkCmdDispatchIndirect*"),

        // These count as dispatches, but a study does not measure them as compute shaders.
        work("TraceRays", "launch()", "vkCmdTraceRaysKHR vkCmdTraceRaysNV"),
        work("TraceRays", "indirect_dispatch()", "vkCmdTraceRaysIndirect*"),
        work("Job", "launch()",
            "vkCmdCuLaunchKernelNVX vkCmdDispatchTileQCOM vkCmdDispatchDataGraphARM"),

        work("Copy", "copy()", "vkCmdCopy* vkCmdBlitImage* vkCmdResolveImage* vkCmdFill*
            vkCmdUpdateBuffer vkCmdUpdateMemoryKHR vkCmdClearColorImage
            vkCmdClearDepthStencilImage"),
        work("Barrier", "barrier()", "vkCmdPipelineBarrier* vkCmdWaitEvents*"),

        // What these begin would be cut off if a study split the render pass.
        work("Other", "pin_render_pass()", "vkCmdBeginConditionalRendering*
            vkCmdBeginCustomResolveEXT vkCmdBeginGpaSampleAMD vkCmdBeginShaderInstrumentationARM"),

        // No query of the profiler's may be active during these.
        work("Foreign", "nothing()", "vkCmdExecuteGeneratedCommands* vkCmdBeginVideoCodingKHR"),

        work("Build", "nothing()", "vkCmdBuild*"),
        work("Video", "nothing()", "vkCmdDecodeVideoKHR vkCmdEncodeVideoKHR"),
        work("Job", "nothing()", "vkCmdDecompressMemory* vkCmdPreprocessGeneratedCommands*
            vkCmdConvertCooperativeVectorMatrixNV vkCmdOpticalFlowExecuteNV"),

        work("Other", "nothing()", "vkCmdWrite* vkCmdClearAttachments vkCmdSetEvent*
            vkCmdResetEvent* vkCmdResetQueryPool vkCmdEndConditionalRenderingEXT
            vkCmdUpdatePipelineIndirectBufferNV vkCmdControlVideoCodingKHR
            vkCmdEndVideoCodingKHR vkCmdSubpassShadingHUAWEI
            vkCmdSetCheckpointNV vkCmdSetPerformanceMarkerINTEL vkCmdSetPerformanceStreamMarkerINTEL
            vkCmdBeginGpaSessionAMD vkCmdEndGpaSessionAMD vkCmdEndGpaSampleAMD
            vkCmdEndShaderInstrumentationARM"),
    ],
    // No `vkCmdBegin*` is here, as whatever is begun inside a render pass has to pin it.
    state: "vkCmdSet* vkCmdBind* vkCmdPush* vkCmdDebugMarker* vkCmdEndTransformFeedback*",
};
