//! The commands that only set state, and so need no wrapper.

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

/// Newer than `ash`, and loaded by other bindings. The first eight are those of Vulkan 1.4.
const NEWER: &str = "
    BindDescriptorSets2 BindIndexBuffer2 PushConstants2 PushDescriptorSet PushDescriptorSet2
    PushDescriptorSetWithTemplate PushDescriptorSetWithTemplate2 SetLineStipple
    BeginTransformFeedback2EXT BindIndexBuffer3KHR BindResourceHeapEXT BindSamplerHeapEXT
    BindTileMemoryQCOM BindTransformFeedbackBuffers2EXT BindVertexBuffers3KHR
    EndTransformFeedback2EXT PushDataEXT SetComputeOccupancyPriorityNV SetDepthClampRangeEXT
    SetDispatchParametersARM SetPrimitiveRestartIndexEXT
";

fn names() -> impl Iterator<Item = &'static str> {
    NAMES.split_whitespace().chain(NEWER.split_whitespace())
}

pub(super) fn is_state_command(name: &str) -> bool {
    name.strip_prefix("vkCmd")
        .is_some_and(|name| names().any(|known| known == name))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::{Path, PathBuf};
    use std::process::Command;

    use super::super::table;
    use super::{NAMES, is_state_command};

    /// Boundaries and pins that are wrapped although `ash` lacks them.
    const WRAPPED_AHEAD: [&str; 6] = [
        "vkCmdBeginPerTileExecutionQCOM",
        "vkCmdEndPerTileExecutionQCOM",
        "vkCmdEndRendering2EXT",
        "vkCmdEndRendering2KHR",
        "vkCmdSetRenderingAttachmentLocations",
        "vkCmdSetRenderingInputAttachmentIndices",
    ];

    fn cargo(arguments: &[&str]) -> String {
        let mut cargo = Command::new(env!("CARGO"));
        let output = cargo
            .args(arguments)
            .current_dir(env!("CARGO_MANIFEST_DIR"));
        let output = output.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn source_of_ash() -> PathBuf {
        // Without the filter, cargo would fetch the dependencies of every platform.
        let version = cargo(&["-vV"]);
        let host = version.lines().find_map(|line| line.strip_prefix("host: "));
        let filter = format!("--filter-platform={}", host.unwrap());
        let metadata = cargo(&["metadata", "--format-version=1", &filter]);
        let metadata: serde_json::Value = serde_json::from_str(&metadata).unwrap();
        let packages = metadata["packages"].as_array().unwrap();
        let ash = packages.iter().find(|package| package["name"] == "ash");
        Path::new(ash.unwrap()["manifest_path"].as_str().unwrap()).with_file_name("src")
    }

    /// Every name that `ash` passes to a `vkGet*ProcAddr`.
    fn commands_of_ash() -> BTreeSet<String> {
        let source = source_of_ash();
        let read = |file| std::fs::read_to_string(source.join(file)).unwrap();
        let text = read("tables.rs") + &read("extensions_generated.rs");
        let literals = text.split('"').filter(|part| part.starts_with("vk"));
        let names = literals.map(|literal| literal.trim_end_matches("\\0").to_owned());
        names.collect()
    }

    #[test]
    fn every_command_of_ash_is_either_wrapped_or_known_to_set_only_state() {
        let ash = commands_of_ash();
        let wrapped = table::NAMES.iter().map(|name| name.to_str().unwrap());
        let wrapped = BTreeSet::from_iter(wrapped);

        let recorded = ash.iter().filter(|name| name.starts_with("vkCmd"));
        assert!(recorded.clone().count() > 250);
        let unplaced = |name: &&String| wrapped.contains(name.as_str()) == is_state_command(name);
        assert_eq!(Vec::from_iter(recorded.filter(unplaced)), [""; 0]);

        // A misspelt name would match nothing.
        let state = NAMES.split_whitespace().map(|name| format!("vkCmd{name}"));
        let listed = wrapped.into_iter().map(str::to_owned).chain(state);
        let strangers = Vec::from_iter(listed.filter(|name| !ash.contains(name)));
        assert_eq!(strangers, WRAPPED_AHEAD);
    }
}
