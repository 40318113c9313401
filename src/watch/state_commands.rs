//! The commands in `ash` that only set state, and so need no wrapper.

/// Without their `vkCmd`.
const NAMES: &str = "
    BindDescriptorBufferEmbeddedSamplers2EXT
    BindDescriptorBufferEmbeddedSamplersEXT BindDescriptorBuffersEXT BindDescriptorSets
    BindDescriptorSets2KHR BindIndexBuffer BindIndexBuffer2KHR BindInvocationMaskHUAWEI
    BindPipelineShaderGroupNV BindShadingRateImageNV BindTransformFeedbackBuffersEXT
    BindVertexBuffers BindVertexBuffers2 BindVertexBuffers2EXT DebugMarkerBeginEXT DebugMarkerEndEXT
    DebugMarkerInsertEXT EndTransformFeedbackEXT PushConstants PushConstants2KHR
    PushDescriptorSet2KHR PushDescriptorSetKHR PushDescriptorSetWithTemplate2KHR
    PushDescriptorSetWithTemplateKHR SetAlphaToCoverageEnableEXT SetAlphaToOneEnableEXT
    SetAttachmentFeedbackLoopEnableEXT SetBlendConstants SetCoarseSampleOrderNV
    SetColorBlendAdvancedEXT SetColorBlendEnableEXT SetColorBlendEquationEXT SetColorWriteEnableEXT
    SetColorWriteMaskEXT SetConservativeRasterizationModeEXT SetCoverageModulationModeNV
    SetCoverageModulationTableEnableNV SetCoverageModulationTableNV SetCoverageReductionModeNV
    SetCoverageToColorEnableNV SetCoverageToColorLocationNV SetCullMode SetCullModeEXT SetDepthBias
    SetDepthBias2EXT SetDepthBiasEnable SetDepthBiasEnableEXT SetDepthBounds
    SetDepthBoundsTestEnable SetDepthBoundsTestEnableEXT SetDepthClampEnableEXT
    SetDepthClipEnableEXT SetDepthClipNegativeOneToOneEXT SetDepthCompareOp SetDepthCompareOpEXT
    SetDepthTestEnable SetDepthTestEnableEXT SetDepthWriteEnable SetDepthWriteEnableEXT
    SetDescriptorBufferOffsets2EXT SetDescriptorBufferOffsetsEXT SetDeviceMask SetDeviceMaskKHR
    SetDiscardRectangleEXT SetDiscardRectangleEnableEXT SetDiscardRectangleModeEXT
    SetExclusiveScissorEnableNV SetExclusiveScissorNV SetExtraPrimitiveOverestimationSizeEXT
    SetFragmentShadingRateEnumNV SetFragmentShadingRateKHR SetFrontFace SetFrontFaceEXT
    SetLineRasterizationModeEXT SetLineStippleEXT SetLineStippleEnableEXT SetLineStippleKHR
    SetLineWidth SetLogicOpEXT SetLogicOpEnableEXT SetPatchControlPointsEXT
    SetPerformanceOverrideINTEL SetPolygonModeEXT SetProvokingVertexModeEXT
    SetRasterizationSamplesEXT SetRasterizationStreamEXT SetRasterizerDiscardEnable
    SetRasterizerDiscardEnableEXT SetRayTracingPipelineStackSizeKHR
    SetRepresentativeFragmentTestEnableNV SetSampleLocationsEXT SetSampleLocationsEnableEXT
    SetSampleMaskEXT SetScissor SetScissorWithCount SetScissorWithCountEXT
    SetShadingRateImageEnableNV SetStencilCompareMask SetStencilOp SetStencilOpEXT
    SetStencilReference SetStencilTestEnable SetStencilTestEnableEXT SetStencilWriteMask
    SetTessellationDomainOriginEXT SetVertexInputEXT SetViewport SetViewportShadingRatePaletteNV
    SetViewportSwizzleNV SetViewportWScalingEnableNV SetViewportWScalingNV SetViewportWithCount
    SetViewportWithCountEXT
";

pub(super) fn is_state_command(name: &str) -> bool {
    name.strip_prefix("vkCmd")
        .is_some_and(|name| NAMES.split_whitespace().any(|known| known == name))
}
