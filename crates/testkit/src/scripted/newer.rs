//! Structs of Vulkan that are newer than `ash`.

use std::ffi::c_void;

use ash::vk::{self, TaggedStructure};

/// `VkRenderPassTileShadingCreateInfoQCOM`
#[repr(C)]
pub struct TileShading(vk::StructureType, *const c_void, u32, vk::Extent2D);

// SAFETY: it has the layout that goes with this tag.
unsafe impl TaggedStructure for TileShading {
    const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw(1_000_309_002);
}

// SAFETY: Vulkan allows it there.
unsafe impl vk::ExtendsCommandBufferInheritanceInfo for TileShading {}

impl TileShading {
    pub fn new(per_tile: bool) -> Self {
        let flags = if per_tile { 0b11 } else { 0b01 };
        Self(
            Self::STRUCTURE_TYPE,
            std::ptr::null(),
            flags,
            vk::Extent2D::default(),
        )
    }

    pub(super) fn is_per_tile(&self) -> bool {
        self.2 & 0b10 != 0
    }
}

/// `VkPipelineBinaryInfoKHR`
#[repr(C)]
pub struct PipelineBinaries(vk::StructureType, *const c_void, u32, *const u64);

// SAFETY: Vulkan allows it there.
unsafe impl vk::ExtendsGraphicsPipelineCreateInfo for PipelineBinaries {}

impl PipelineBinaries {
    pub fn new(binaries: &'static [u64]) -> Self {
        let tag = vk::StructureType::from_raw(1_000_483_002);
        Self(
            tag,
            std::ptr::null(),
            binaries.len() as u32,
            binaries.as_ptr(),
        )
    }
}
