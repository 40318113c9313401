//! The structs that the profiler reads, and that are newer than `ash`.

use std::ffi::c_void;

use ash::vk::{self, StructureType, TaggedStructure};

/// `VkPipelineBinaryInfoKHR`
#[repr(C)]
pub(crate) struct PipelineBinaryInfo {
    s_type: StructureType,
    p_next: *const c_void,
    pub binary_count: u32,
    p_pipeline_binaries: *const u64,
}

// SAFETY: it has the layout that goes with this tag.
unsafe impl TaggedStructure for PipelineBinaryInfo {
    const STRUCTURE_TYPE: StructureType = StructureType::from_raw(1_000_483_002);
}

/// `VkRenderPassTileShadingCreateInfoQCOM`
#[repr(C)]
pub(crate) struct TileShadingInfo {
    s_type: StructureType,
    p_next: *const c_void,
    flags: u32,
    tile_apron_size: vk::Extent2D,
}

// SAFETY: it has the layout that goes with this tag.
unsafe impl TaggedStructure for TileShadingInfo {
    const STRUCTURE_TYPE: StructureType = StructureType::from_raw(1_000_309_002);
}

impl TileShadingInfo {
    pub(crate) fn is_per_tile(&self) -> bool {
        const PER_TILE_EXECUTION: u32 = 1 << 1;
        self.flags & PER_TILE_EXECUTION != 0
    }
}
