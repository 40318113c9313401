//! The commands that do work.
//!
//! Written by `cargo xtask generate` from vk.xml 1.4.366. Do not edit.

use std::ffi::c_void;

use ash::vk;

crate::engine::intercept::work::work_wrappers! {
    vkCmdBeginConditionalRendering2EXT(commandBuffer: vk::CommandBuffer, pConditionalRenderingBegin: *const c_void)
        => Other, pin_render_pass();
    vkCmdBeginConditionalRenderingEXT(commandBuffer: vk::CommandBuffer, pConditionalRenderingBegin: *const vk::ConditionalRenderingBeginInfoEXT)
        => Other, pin_render_pass();
    vkCmdBeginCustomResolveEXT(commandBuffer: vk::CommandBuffer, pBeginCustomResolveInfo: *const c_void)
        => Other, pin_render_pass();
    vkCmdBeginGpaSampleAMD(commandBuffer: vk::CommandBuffer, gpaSession: u64, pGpaSampleBeginInfo: *const c_void, pSampleID: *mut u32) -> vk::Result
        => Other, pin_render_pass();
    vkCmdBeginGpaSessionAMD(commandBuffer: vk::CommandBuffer, gpaSession: u64) -> vk::Result
        => Other, nothing();
    vkCmdBeginShaderInstrumentationARM(commandBuffer: vk::CommandBuffer, instrumentation: u64)
        => Other, pin_render_pass();
    vkCmdBeginVideoCodingKHR(commandBuffer: vk::CommandBuffer, pBeginInfo: *const vk::VideoBeginCodingInfoKHR)
        => Foreign, nothing();
    vkCmdBlitImage(commandBuffer: vk::CommandBuffer, srcImage: vk::Image, srcImageLayout: vk::ImageLayout, dstImage: vk::Image, dstImageLayout: vk::ImageLayout, regionCount: u32, pRegions: *const vk::ImageBlit, filter: vk::Filter)
        => Copy, copy();
    vkCmdBlitImage2(commandBuffer: vk::CommandBuffer, pBlitImageInfo: *const vk::BlitImageInfo2)
        => Copy, copy();
    vkCmdBuildAccelerationStructureNV(commandBuffer: vk::CommandBuffer, pInfo: *const vk::AccelerationStructureInfoNV, instanceData: vk::Buffer, instanceOffset: vk::DeviceSize, update: vk::Bool32, dst: vk::AccelerationStructureNV, src: vk::AccelerationStructureNV, scratch: vk::Buffer, scratchOffset: vk::DeviceSize)
        => Build, nothing();
    vkCmdBuildAccelerationStructuresIndirectKHR(commandBuffer: vk::CommandBuffer, infoCount: u32, pInfos: *const vk::AccelerationStructureBuildGeometryInfoKHR, pIndirectDeviceAddresses: *const vk::DeviceAddress, pIndirectStrides: *const u32, ppMaxPrimitiveCounts: *const *const u32)
        => Build, nothing();
    vkCmdBuildAccelerationStructuresKHR(commandBuffer: vk::CommandBuffer, infoCount: u32, pInfos: *const vk::AccelerationStructureBuildGeometryInfoKHR, ppBuildRangeInfos: *const *const vk::AccelerationStructureBuildRangeInfoKHR)
        => Build, nothing();
    vkCmdBuildClusterAccelerationStructureIndirectNV(commandBuffer: vk::CommandBuffer, pCommandInfos: *const c_void)
        => Build, nothing();
    vkCmdBuildMicromapsEXT(commandBuffer: vk::CommandBuffer, infoCount: u32, pInfos: *const vk::MicromapBuildInfoEXT)
        => Build, nothing();
    vkCmdBuildPartitionedAccelerationStructuresNV(commandBuffer: vk::CommandBuffer, pBuildInfo: *const c_void)
        => Build, nothing();
    vkCmdClearAttachments(commandBuffer: vk::CommandBuffer, attachmentCount: u32, pAttachments: *const vk::ClearAttachment, rectCount: u32, pRects: *const vk::ClearRect)
        => Other, nothing();
    vkCmdClearColorImage(commandBuffer: vk::CommandBuffer, image: vk::Image, imageLayout: vk::ImageLayout, pColor: *const vk::ClearColorValue, rangeCount: u32, pRanges: *const vk::ImageSubresourceRange)
        => Copy, copy();
    vkCmdClearDepthStencilImage(commandBuffer: vk::CommandBuffer, image: vk::Image, imageLayout: vk::ImageLayout, pDepthStencil: *const vk::ClearDepthStencilValue, rangeCount: u32, pRanges: *const vk::ImageSubresourceRange)
        => Copy, copy();
    vkCmdControlVideoCodingKHR(commandBuffer: vk::CommandBuffer, pCodingControlInfo: *const vk::VideoCodingControlInfoKHR)
        => Other, nothing();
    vkCmdConvertCooperativeVectorMatrixNV(commandBuffer: vk::CommandBuffer, infoCount: u32, pInfos: *const c_void)
        => Job, nothing();
    vkCmdCopyAccelerationStructureKHR(commandBuffer: vk::CommandBuffer, pInfo: *const vk::CopyAccelerationStructureInfoKHR)
        => Copy, copy();
    vkCmdCopyAccelerationStructureNV(commandBuffer: vk::CommandBuffer, dst: vk::AccelerationStructureNV, src: vk::AccelerationStructureNV, mode: vk::CopyAccelerationStructureModeKHR)
        => Copy, copy();
    vkCmdCopyAccelerationStructureToMemoryKHR(commandBuffer: vk::CommandBuffer, pInfo: *const vk::CopyAccelerationStructureToMemoryInfoKHR)
        => Copy, copy();
    vkCmdCopyBuffer(commandBuffer: vk::CommandBuffer, srcBuffer: vk::Buffer, dstBuffer: vk::Buffer, regionCount: u32, pRegions: *const vk::BufferCopy)
        => Copy, copy();
    vkCmdCopyBuffer2(commandBuffer: vk::CommandBuffer, pCopyBufferInfo: *const vk::CopyBufferInfo2)
        => Copy, copy();
    vkCmdCopyBufferToImage(commandBuffer: vk::CommandBuffer, srcBuffer: vk::Buffer, dstImage: vk::Image, dstImageLayout: vk::ImageLayout, regionCount: u32, pRegions: *const vk::BufferImageCopy)
        => Copy, copy();
    vkCmdCopyBufferToImage2(commandBuffer: vk::CommandBuffer, pCopyBufferToImageInfo: *const vk::CopyBufferToImageInfo2)
        => Copy, copy();
    vkCmdCopyGpaSessionResultsAMD(commandBuffer: vk::CommandBuffer, gpaSession: u64)
        => Copy, copy();
    vkCmdCopyImage(commandBuffer: vk::CommandBuffer, srcImage: vk::Image, srcImageLayout: vk::ImageLayout, dstImage: vk::Image, dstImageLayout: vk::ImageLayout, regionCount: u32, pRegions: *const vk::ImageCopy)
        => Copy, copy();
    vkCmdCopyImage2(commandBuffer: vk::CommandBuffer, pCopyImageInfo: *const vk::CopyImageInfo2)
        => Copy, copy();
    vkCmdCopyImageToBuffer(commandBuffer: vk::CommandBuffer, srcImage: vk::Image, srcImageLayout: vk::ImageLayout, dstBuffer: vk::Buffer, regionCount: u32, pRegions: *const vk::BufferImageCopy)
        => Copy, copy();
    vkCmdCopyImageToBuffer2(commandBuffer: vk::CommandBuffer, pCopyImageToBufferInfo: *const vk::CopyImageToBufferInfo2)
        => Copy, copy();
    vkCmdCopyImageToMemoryKHR(commandBuffer: vk::CommandBuffer, pCopyMemoryInfo: *const c_void)
        => Copy, copy();
    vkCmdCopyMemoryIndirectKHR(commandBuffer: vk::CommandBuffer, pCopyMemoryIndirectInfo: *const c_void)
        => Copy, copy();
    vkCmdCopyMemoryIndirectNV(commandBuffer: vk::CommandBuffer, copyBufferAddress: vk::DeviceAddress, copyCount: u32, stride: u32)
        => Copy, copy();
    vkCmdCopyMemoryKHR(commandBuffer: vk::CommandBuffer, pCopyMemoryInfo: *const c_void)
        => Copy, copy();
    vkCmdCopyMemoryToAccelerationStructureKHR(commandBuffer: vk::CommandBuffer, pInfo: *const vk::CopyMemoryToAccelerationStructureInfoKHR)
        => Copy, copy();
    vkCmdCopyMemoryToImageIndirectKHR(commandBuffer: vk::CommandBuffer, pCopyMemoryToImageIndirectInfo: *const c_void)
        => Copy, copy();
    vkCmdCopyMemoryToImageIndirectNV(commandBuffer: vk::CommandBuffer, copyBufferAddress: vk::DeviceAddress, copyCount: u32, stride: u32, dstImage: vk::Image, dstImageLayout: vk::ImageLayout, pImageSubresources: *const vk::ImageSubresourceLayers)
        => Copy, copy();
    vkCmdCopyMemoryToImageKHR(commandBuffer: vk::CommandBuffer, pCopyMemoryInfo: *const c_void)
        => Copy, copy();
    vkCmdCopyMemoryToMicromapEXT(commandBuffer: vk::CommandBuffer, pInfo: *const vk::CopyMemoryToMicromapInfoEXT)
        => Copy, copy();
    vkCmdCopyMicromapEXT(commandBuffer: vk::CommandBuffer, pInfo: *const vk::CopyMicromapInfoEXT)
        => Copy, copy();
    vkCmdCopyMicromapToMemoryEXT(commandBuffer: vk::CommandBuffer, pInfo: *const vk::CopyMicromapToMemoryInfoEXT)
        => Copy, copy();
    vkCmdCopyQueryPoolResults(commandBuffer: vk::CommandBuffer, queryPool: vk::QueryPool, firstQuery: u32, queryCount: u32, dstBuffer: vk::Buffer, dstOffset: vk::DeviceSize, stride: vk::DeviceSize, flags: vk::QueryResultFlags)
        => Copy, copy();
    vkCmdCopyQueryPoolResultsToMemoryKHR(commandBuffer: vk::CommandBuffer, queryPool: vk::QueryPool, firstQuery: u32, queryCount: u32, pDstRange: *const c_void, dstFlags: u32, queryResultFlags: vk::QueryResultFlags)
        => Copy, copy();
    vkCmdCopyTensorARM(commandBuffer: vk::CommandBuffer, pCopyTensorInfo: *const c_void)
        => Copy, copy();
    vkCmdCuLaunchKernelNVX(commandBuffer: vk::CommandBuffer, pLaunchInfo: *const vk::CuLaunchInfoNVX)
        => Job, launch();
    vkCmdDecodeVideoKHR(commandBuffer: vk::CommandBuffer, pDecodeInfo: *const vk::VideoDecodeInfoKHR)
        => Video, nothing();
    vkCmdDecompressMemoryEXT(commandBuffer: vk::CommandBuffer, pDecompressMemoryInfoEXT: *const c_void)
        => Job, nothing();
    vkCmdDecompressMemoryIndirectCountEXT(commandBuffer: vk::CommandBuffer, decompressionMethod: vk::MemoryDecompressionMethodFlagsNV, indirectCommandsAddress: vk::DeviceAddress, indirectCommandsCountAddress: vk::DeviceAddress, maxDecompressionCount: u32, stride: u32)
        => Job, nothing();
    vkCmdDecompressMemoryIndirectCountNV(commandBuffer: vk::CommandBuffer, indirectCommandsAddress: vk::DeviceAddress, indirectCommandsCountAddress: vk::DeviceAddress, stride: u32)
        => Job, nothing();
    vkCmdDecompressMemoryNV(commandBuffer: vk::CommandBuffer, decompressRegionCount: u32, pDecompressMemoryRegions: *const vk::DecompressMemoryRegionNV)
        => Job, nothing();
    vkCmdDispatch(commandBuffer: vk::CommandBuffer, groupCountX: u32, groupCountY: u32, groupCountZ: u32)
        => Dispatch, dispatch([groupCountX, groupCountY, groupCountZ]);
    vkCmdDispatchBase(commandBuffer: vk::CommandBuffer, baseGroupX: u32, baseGroupY: u32, baseGroupZ: u32, groupCountX: u32, groupCountY: u32, groupCountZ: u32)
        => Dispatch, dispatch([groupCountX, groupCountY, groupCountZ]);
    vkCmdDispatchDataGraphARM(commandBuffer: vk::CommandBuffer, session: u64, pInfo: *const c_void)
        => Job, launch();
    vkCmdDispatchIndirect(commandBuffer: vk::CommandBuffer, buffer: vk::Buffer, offset: vk::DeviceSize)
        => Dispatch, indirect_dispatch();
    vkCmdDispatchIndirect2KHR(commandBuffer: vk::CommandBuffer, pInfo: *const c_void)
        => Dispatch, indirect_dispatch();
    vkCmdDispatchTileQCOM(commandBuffer: vk::CommandBuffer, pDispatchTileInfo: *const c_void)
        => Job, launch();
    vkCmdDraw(commandBuffer: vk::CommandBuffer, vertexCount: u32, instanceCount: u32, firstVertex: u32, firstInstance: u32)
        => Draw, draw(vertexCount, instanceCount);
    vkCmdDrawClusterHUAWEI(commandBuffer: vk::CommandBuffer, groupCountX: u32, groupCountY: u32, groupCountZ: u32)
        => MeshDraw, mesh_draw([groupCountX, groupCountY, groupCountZ]);
    vkCmdDrawClusterIndirectHUAWEI(commandBuffer: vk::CommandBuffer, buffer: vk::Buffer, offset: vk::DeviceSize)
        => MeshDraw, indirect_draw();
    vkCmdDrawIndexed(commandBuffer: vk::CommandBuffer, indexCount: u32, instanceCount: u32, firstIndex: u32, vertexOffset: i32, firstInstance: u32)
        => Draw, indexed_draw(indexCount, instanceCount);
    vkCmdDrawIndexedIndirect(commandBuffer: vk::CommandBuffer, buffer: vk::Buffer, offset: vk::DeviceSize, drawCount: u32, stride: u32)
        => Draw, indirect_draw();
    vkCmdDrawIndexedIndirect2KHR(commandBuffer: vk::CommandBuffer, pInfo: *const c_void)
        => Draw, indirect_draw();
    vkCmdDrawIndexedIndirectCount(commandBuffer: vk::CommandBuffer, buffer: vk::Buffer, offset: vk::DeviceSize, countBuffer: vk::Buffer, countBufferOffset: vk::DeviceSize, maxDrawCount: u32, stride: u32)
        => Draw, indirect_draw();
    vkCmdDrawIndexedIndirectCount2KHR(commandBuffer: vk::CommandBuffer, pInfo: *const c_void)
        => Draw, indirect_draw();
    vkCmdDrawIndirect(commandBuffer: vk::CommandBuffer, buffer: vk::Buffer, offset: vk::DeviceSize, drawCount: u32, stride: u32)
        => Draw, indirect_draw();
    vkCmdDrawIndirect2KHR(commandBuffer: vk::CommandBuffer, pInfo: *const c_void)
        => Draw, indirect_draw();
    vkCmdDrawIndirectByteCount2EXT(commandBuffer: vk::CommandBuffer, instanceCount: u32, firstInstance: u32, pCounterInfo: *const c_void, counterOffset: u32, vertexStride: u32)
        => Draw, indirect_draw();
    vkCmdDrawIndirectByteCountEXT(commandBuffer: vk::CommandBuffer, instanceCount: u32, firstInstance: u32, counterBuffer: vk::Buffer, counterBufferOffset: vk::DeviceSize, counterOffset: u32, vertexStride: u32)
        => Draw, indirect_draw();
    vkCmdDrawIndirectCount(commandBuffer: vk::CommandBuffer, buffer: vk::Buffer, offset: vk::DeviceSize, countBuffer: vk::Buffer, countBufferOffset: vk::DeviceSize, maxDrawCount: u32, stride: u32)
        => Draw, indirect_draw();
    vkCmdDrawIndirectCount2KHR(commandBuffer: vk::CommandBuffer, pInfo: *const c_void)
        => Draw, indirect_draw();
    vkCmdDrawMeshTasksEXT(commandBuffer: vk::CommandBuffer, groupCountX: u32, groupCountY: u32, groupCountZ: u32)
        => MeshDraw, mesh_draw([groupCountX, groupCountY, groupCountZ]);
    vkCmdDrawMeshTasksIndirect2EXT(commandBuffer: vk::CommandBuffer, pInfo: *const c_void)
        => MeshDraw, indirect_draw();
    vkCmdDrawMeshTasksIndirectCount2EXT(commandBuffer: vk::CommandBuffer, pInfo: *const c_void)
        => MeshDraw, indirect_draw();
    vkCmdDrawMeshTasksIndirectCountEXT(commandBuffer: vk::CommandBuffer, buffer: vk::Buffer, offset: vk::DeviceSize, countBuffer: vk::Buffer, countBufferOffset: vk::DeviceSize, maxDrawCount: u32, stride: u32)
        => MeshDraw, indirect_draw();
    vkCmdDrawMeshTasksIndirectCountNV(commandBuffer: vk::CommandBuffer, buffer: vk::Buffer, offset: vk::DeviceSize, countBuffer: vk::Buffer, countBufferOffset: vk::DeviceSize, maxDrawCount: u32, stride: u32)
        => MeshDraw, indirect_draw();
    vkCmdDrawMeshTasksIndirectEXT(commandBuffer: vk::CommandBuffer, buffer: vk::Buffer, offset: vk::DeviceSize, drawCount: u32, stride: u32)
        => MeshDraw, indirect_draw();
    vkCmdDrawMeshTasksIndirectNV(commandBuffer: vk::CommandBuffer, buffer: vk::Buffer, offset: vk::DeviceSize, drawCount: u32, stride: u32)
        => MeshDraw, indirect_draw();
    vkCmdDrawMeshTasksNV(commandBuffer: vk::CommandBuffer, taskCount: u32, firstTask: u32)
        => MeshDraw, mesh_draw([taskCount, 1, 1]);
    vkCmdDrawMultiEXT(commandBuffer: vk::CommandBuffer, drawCount: u32, pVertexInfo: *const vk::MultiDrawInfoEXT, instanceCount: u32, firstInstance: u32, stride: u32)
        => Draw, multi_draw(false, (pVertexInfo, drawCount, stride), instanceCount);
    vkCmdDrawMultiIndexedEXT(commandBuffer: vk::CommandBuffer, drawCount: u32, pIndexInfo: *const vk::MultiDrawIndexedInfoEXT, instanceCount: u32, firstInstance: u32, stride: u32, pVertexOffset: *const i32)
        => Draw, multi_draw(true, (pIndexInfo, drawCount, stride), instanceCount);
    vkCmdEncodeVideoKHR(commandBuffer: vk::CommandBuffer, pEncodeInfo: *const vk::VideoEncodeInfoKHR)
        => Video, nothing();
    vkCmdEndConditionalRenderingEXT(commandBuffer: vk::CommandBuffer)
        => Other, nothing();
    vkCmdEndGpaSampleAMD(commandBuffer: vk::CommandBuffer, gpaSession: u64, sampleID: u32)
        => Other, nothing();
    vkCmdEndGpaSessionAMD(commandBuffer: vk::CommandBuffer, gpaSession: u64) -> vk::Result
        => Other, nothing();
    vkCmdEndShaderInstrumentationARM(commandBuffer: vk::CommandBuffer)
        => Other, nothing();
    vkCmdEndVideoCodingKHR(commandBuffer: vk::CommandBuffer, pEndCodingInfo: *const vk::VideoEndCodingInfoKHR)
        => Other, nothing();
    vkCmdExecuteGeneratedCommandsEXT(commandBuffer: vk::CommandBuffer, isPreprocessed: vk::Bool32, pGeneratedCommandsInfo: *const c_void)
        => Foreign, nothing();
    vkCmdExecuteGeneratedCommandsNV(commandBuffer: vk::CommandBuffer, isPreprocessed: vk::Bool32, pGeneratedCommandsInfo: *const vk::GeneratedCommandsInfoNV)
        => Foreign, nothing();
    vkCmdFillBuffer(commandBuffer: vk::CommandBuffer, dstBuffer: vk::Buffer, dstOffset: vk::DeviceSize, size: vk::DeviceSize, data: u32)
        => Copy, copy();
    vkCmdFillMemoryKHR(commandBuffer: vk::CommandBuffer, pDstRange: *const c_void, dstFlags: u32, data: u32)
        => Copy, copy();
    vkCmdOpticalFlowExecuteNV(commandBuffer: vk::CommandBuffer, session: vk::OpticalFlowSessionNV, pExecuteInfo: *const vk::OpticalFlowExecuteInfoNV)
        => Job, nothing();
    vkCmdPipelineBarrier(commandBuffer: vk::CommandBuffer, srcStageMask: vk::PipelineStageFlags, dstStageMask: vk::PipelineStageFlags, dependencyFlags: vk::DependencyFlags, memoryBarrierCount: u32, pMemoryBarriers: *const vk::MemoryBarrier, bufferMemoryBarrierCount: u32, pBufferMemoryBarriers: *const vk::BufferMemoryBarrier, imageMemoryBarrierCount: u32, pImageMemoryBarriers: *const vk::ImageMemoryBarrier)
        => Barrier, barrier();
    vkCmdPipelineBarrier2(commandBuffer: vk::CommandBuffer, pDependencyInfo: *const vk::DependencyInfo)
        => Barrier, barrier();
    vkCmdPreprocessGeneratedCommandsEXT(commandBuffer: vk::CommandBuffer, pGeneratedCommandsInfo: *const c_void, stateCommandBuffer: vk::CommandBuffer)
        => Job, nothing();
    vkCmdPreprocessGeneratedCommandsNV(commandBuffer: vk::CommandBuffer, pGeneratedCommandsInfo: *const vk::GeneratedCommandsInfoNV)
        => Job, nothing();
    vkCmdResetEvent(commandBuffer: vk::CommandBuffer, event: vk::Event, stageMask: vk::PipelineStageFlags)
        => Other, nothing();
    vkCmdResetEvent2(commandBuffer: vk::CommandBuffer, event: vk::Event, stageMask: vk::PipelineStageFlags2)
        => Other, nothing();
    vkCmdResetQueryPool(commandBuffer: vk::CommandBuffer, queryPool: vk::QueryPool, firstQuery: u32, queryCount: u32)
        => Other, nothing();
    vkCmdResolveImage(commandBuffer: vk::CommandBuffer, srcImage: vk::Image, srcImageLayout: vk::ImageLayout, dstImage: vk::Image, dstImageLayout: vk::ImageLayout, regionCount: u32, pRegions: *const vk::ImageResolve)
        => Copy, copy();
    vkCmdResolveImage2(commandBuffer: vk::CommandBuffer, pResolveImageInfo: *const vk::ResolveImageInfo2)
        => Copy, copy();
    vkCmdSetCheckpointNV(commandBuffer: vk::CommandBuffer, pCheckpointMarker: *const c_void)
        => Other, nothing();
    vkCmdSetEvent(commandBuffer: vk::CommandBuffer, event: vk::Event, stageMask: vk::PipelineStageFlags)
        => Other, nothing();
    vkCmdSetEvent2(commandBuffer: vk::CommandBuffer, event: vk::Event, pDependencyInfo: *const vk::DependencyInfo)
        => Other, nothing();
    vkCmdSetPerformanceMarkerINTEL(commandBuffer: vk::CommandBuffer, pMarkerInfo: *const vk::PerformanceMarkerInfoINTEL) -> vk::Result
        => Other, nothing();
    vkCmdSetPerformanceStreamMarkerINTEL(commandBuffer: vk::CommandBuffer, pMarkerInfo: *const vk::PerformanceStreamMarkerInfoINTEL) -> vk::Result
        => Other, nothing();
    vkCmdSubpassShadingHUAWEI(commandBuffer: vk::CommandBuffer)
        => Other, nothing();
    vkCmdTraceRaysIndirect2KHR(commandBuffer: vk::CommandBuffer, indirectDeviceAddress: vk::DeviceAddress)
        => TraceRays, indirect_dispatch();
    vkCmdTraceRaysIndirectKHR(commandBuffer: vk::CommandBuffer, pRaygenShaderBindingTable: *const vk::StridedDeviceAddressRegionKHR, pMissShaderBindingTable: *const vk::StridedDeviceAddressRegionKHR, pHitShaderBindingTable: *const vk::StridedDeviceAddressRegionKHR, pCallableShaderBindingTable: *const vk::StridedDeviceAddressRegionKHR, indirectDeviceAddress: vk::DeviceAddress)
        => TraceRays, indirect_dispatch();
    vkCmdTraceRaysKHR(commandBuffer: vk::CommandBuffer, pRaygenShaderBindingTable: *const vk::StridedDeviceAddressRegionKHR, pMissShaderBindingTable: *const vk::StridedDeviceAddressRegionKHR, pHitShaderBindingTable: *const vk::StridedDeviceAddressRegionKHR, pCallableShaderBindingTable: *const vk::StridedDeviceAddressRegionKHR, width: u32, height: u32, depth: u32)
        => TraceRays, launch();
    vkCmdTraceRaysNV(commandBuffer: vk::CommandBuffer, raygenShaderBindingTableBuffer: vk::Buffer, raygenShaderBindingOffset: vk::DeviceSize, missShaderBindingTableBuffer: vk::Buffer, missShaderBindingOffset: vk::DeviceSize, missShaderBindingStride: vk::DeviceSize, hitShaderBindingTableBuffer: vk::Buffer, hitShaderBindingOffset: vk::DeviceSize, hitShaderBindingStride: vk::DeviceSize, callableShaderBindingTableBuffer: vk::Buffer, callableShaderBindingOffset: vk::DeviceSize, callableShaderBindingStride: vk::DeviceSize, width: u32, height: u32, depth: u32)
        => TraceRays, launch();
    vkCmdUpdateBuffer(commandBuffer: vk::CommandBuffer, dstBuffer: vk::Buffer, dstOffset: vk::DeviceSize, dataSize: vk::DeviceSize, pData: *const c_void)
        => Copy, copy();
    vkCmdUpdateMemoryKHR(commandBuffer: vk::CommandBuffer, pDstRange: *const c_void, dstFlags: u32, dataSize: vk::DeviceSize, pData: *const c_void)
        => Copy, copy();
    vkCmdUpdatePipelineIndirectBufferNV(commandBuffer: vk::CommandBuffer, pipelineBindPoint: vk::PipelineBindPoint, pipeline: vk::Pipeline)
        => Other, nothing();
    vkCmdWaitEvents(commandBuffer: vk::CommandBuffer, eventCount: u32, pEvents: *const vk::Event, srcStageMask: vk::PipelineStageFlags, dstStageMask: vk::PipelineStageFlags, memoryBarrierCount: u32, pMemoryBarriers: *const vk::MemoryBarrier, bufferMemoryBarrierCount: u32, pBufferMemoryBarriers: *const vk::BufferMemoryBarrier, imageMemoryBarrierCount: u32, pImageMemoryBarriers: *const vk::ImageMemoryBarrier)
        => Barrier, barrier();
    vkCmdWaitEvents2(commandBuffer: vk::CommandBuffer, eventCount: u32, pEvents: *const vk::Event, pDependencyInfos: *const vk::DependencyInfo)
        => Barrier, barrier();
    vkCmdWriteAccelerationStructuresPropertiesKHR(commandBuffer: vk::CommandBuffer, accelerationStructureCount: u32, pAccelerationStructures: *const vk::AccelerationStructureKHR, queryType: vk::QueryType, queryPool: vk::QueryPool, firstQuery: u32)
        => Other, nothing();
    vkCmdWriteAccelerationStructuresPropertiesNV(commandBuffer: vk::CommandBuffer, accelerationStructureCount: u32, pAccelerationStructures: *const vk::AccelerationStructureNV, queryType: vk::QueryType, queryPool: vk::QueryPool, firstQuery: u32)
        => Other, nothing();
    vkCmdWriteBufferMarker2AMD(commandBuffer: vk::CommandBuffer, stage: vk::PipelineStageFlags2, dstBuffer: vk::Buffer, dstOffset: vk::DeviceSize, marker: u32)
        => Other, nothing();
    vkCmdWriteBufferMarkerAMD(commandBuffer: vk::CommandBuffer, pipelineStage: vk::PipelineStageFlags, dstBuffer: vk::Buffer, dstOffset: vk::DeviceSize, marker: u32)
        => Other, nothing();
    vkCmdWriteMarkerToMemoryAMD(commandBuffer: vk::CommandBuffer, pInfo: *const c_void)
        => Other, nothing();
    vkCmdWriteMicromapsPropertiesEXT(commandBuffer: vk::CommandBuffer, micromapCount: u32, pMicromaps: *const vk::MicromapEXT, queryType: vk::QueryType, queryPool: vk::QueryPool, firstQuery: u32)
        => Other, nothing();
    vkCmdWriteTimestamp(commandBuffer: vk::CommandBuffer, pipelineStage: vk::PipelineStageFlags, queryPool: vk::QueryPool, query: u32)
        => Other, nothing();
    vkCmdWriteTimestamp2(commandBuffer: vk::CommandBuffer, stage: vk::PipelineStageFlags2, queryPool: vk::QueryPool, query: u32)
        => Other, nothing();
}
