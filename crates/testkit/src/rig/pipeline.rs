//! Graphics and compute pipelines.

use std::ffi::CStr;

use ash::vk;

use super::{Gpu, Image};

/// A graphics pipeline with no vertex input and no blending, for [`Gpu::graphics_pipeline`].
///
/// Change it with `PipelineConfig { colors: 2, ..PipelineConfig::new(module) }`.
#[derive(Clone, Copy, Debug)]
pub struct PipelineConfig<'a> {
    pub module: vk::ShaderModule,
    pub vertex: &'a CStr,
    pub fragment: Option<&'a CStr>,
    /// Without one, the shaders may use no resources.
    pub layout: Option<vk::PipelineLayout>,
    pub topology: vk::PrimitiveTopology,
    pub primitive_restart: bool,
    /// Fixes the viewport and the scissor. Without it, both are dynamic state.
    pub extent: Option<vk::Extent2D>,
    /// Dynamic state besides the viewport and the scissor.
    pub dynamic_states: &'a [vk::DynamicState],
    /// How many colour attachments there are, each of [`Image::FORMAT`].
    pub colors: usize,
    pub depth: Option<Depth>,
    /// A legacy render pass and its subpass. Without one, the pipeline is for dynamic rendering.
    pub subpass: Option<(vk::RenderPass, u32)>,
    /// The views of dynamic rendering with multiview.
    pub view_mask: u32,
}

/// A depth attachment that is both tested and written.
#[derive(Clone, Copy, Debug)]
pub struct Depth {
    pub format: vk::Format,
    pub compare: vk::CompareOp,
}

impl PipelineConfig<'_> {
    /// Draws triangles to one colour attachment, with the entry points `vertex` and `fragment`.
    pub fn new(module: vk::ShaderModule) -> Self {
        Self {
            module,
            vertex: c"vertex",
            fragment: Some(c"fragment"),
            layout: None,
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            primitive_restart: false,
            extent: None,
            dynamic_states: &[],
            colors: 1,
            depth: None,
            subpass: None,
            view_mask: 0,
        }
    }
}

impl Gpu {
    pub fn graphics_pipeline(&self, config: PipelineConfig<'_>) -> vk::Pipeline {
        use vk::ShaderStageFlags as Stage;
        let mut stages = vec![stage(config.module, Stage::VERTEX, config.vertex)];
        stages.extend((config.fragment).map(|name| stage(config.module, Stage::FRAGMENT, name)));
        let input = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(config.topology)
            .primitive_restart_enable(config.primitive_restart);

        // Vulkan ignores these two where they are dynamic.
        let extent = config.extent.unwrap_or_default();
        let scissors = [extent.into()];
        let viewports = [vk::Viewport::default()
            .width(extent.width as f32)
            .height(extent.height as f32)
            .max_depth(1.0)];
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewports(&viewports)
            .scissors(&scissors);
        let mut states = config.dynamic_states.to_vec();
        if config.extent.is_none() {
            states.extend([vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
        }
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&states);

        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let opaque = vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA);
        let blends = vec![opaque; config.colors];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let formats = vec![Image::FORMAT; config.colors];
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .view_mask(config.view_mask)
            .color_attachment_formats(&formats);
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(config.layout.unwrap_or_else(|| self.empty_layout()));

        let depth_state;
        if let Some(depth) = config.depth {
            depth_state = vk::PipelineDepthStencilStateCreateInfo::default()
                .depth_test_enable(true)
                .depth_write_enable(true)
                .depth_compare_op(depth.compare);
            info = info.depth_stencil_state(&depth_state);
            rendering = rendering.depth_attachment_format(depth.format);
        }
        let info = match config.subpass {
            Some((pass, subpass)) => info.render_pass(pass).subpass(subpass),
            None => info.push_next(&mut rendering),
        };
        let cache = vk::PipelineCache::null();
        // SAFETY: the rig's contract; `info` borrows all it points to.
        let made = unsafe { self.device.create_graphics_pipelines(cache, &[info], None) };
        self.own(Ok(made.unwrap()[0]), ash::Device::destroy_pipeline)
    }

    pub fn compute_pipeline(
        &self,
        module: vk::ShaderModule,
        entry_point: &CStr,
        layout: vk::PipelineLayout,
    ) -> vk::Pipeline {
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stage(module, vk::ShaderStageFlags::COMPUTE, entry_point))
            .layout(layout);
        let cache = vk::PipelineCache::null();
        // SAFETY: the rig's contract; `info` borrows all it points to.
        let made = unsafe { self.device.create_compute_pipelines(cache, &[info], None) };
        self.own(Ok(made.unwrap()[0]), ash::Device::destroy_pipeline)
    }

    fn empty_layout(&self) -> vk::PipelineLayout {
        let info = vk::PipelineLayoutCreateInfo::default();
        // SAFETY: an empty layout is always valid.
        let layout = unsafe { self.device.create_pipeline_layout(&info, None) };
        self.own(layout, ash::Device::destroy_pipeline_layout)
    }
}

fn stage(
    module: vk::ShaderModule,
    stage: vk::ShaderStageFlags,
    entry_point: &CStr,
) -> vk::PipelineShaderStageCreateInfo<'_> {
    vk::PipelineShaderStageCreateInfo::default()
        .stage(stage)
        .module(module)
        .name(entry_point)
}
