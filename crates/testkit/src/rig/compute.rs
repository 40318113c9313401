//! Shaders and compute pipelines.

use ash::vk;
use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

use super::{Buffer, Gpu};

/// Compiles WGSL, with all its entry points.
pub fn spirv(wgsl: &str) -> Vec<u32> {
    let module = naga::front::wgsl::parse_str(wgsl)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(&module)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
    let options = spv::Options {
        // Drawing points needs a size.
        flags: spv::WriterFlags::FORCE_POINT_SIZE,
        force_loop_bounding: false,
        ..Default::default()
    };
    spv::write_vec(&module, &info, &options, None).unwrap()
}

/// A compute pipeline with its buffers.
#[derive(Clone, Copy)]
pub struct Compute<'a> {
    gpu: &'a Gpu,
    pub pipeline: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub set: vk::DescriptorSet,
}

/// A dispatch that takes as long as it is told. Two spinners share no memory, so they may overlap.
#[derive(Clone, Copy)]
pub struct Spinner<'a> {
    pub compute: Compute<'a>,
    /// Its first 64 words depend on the number of rounds alone.
    pub output: Buffer,
}

const SPIN: &str = "
    @group(0) @binding(0) var<storage, read_write> output: array<u32>;
    struct Constants { rounds: u32 }
    var<immediate> constants: Constants;

    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3<u32>) {
        var state = id.x + 1u;
        for (var round = 0u; round < constants.rounds; round++) {
            state = (state ^ (state >> 15u)) * 747796405u + 2891336453u;
        }
        // The second test keeps the other workgroups' loops from being optimized away.
        if id.x < 64u || state == 0u {
            output[min(id.x, 64u)] = state;
        }
    }";

impl Gpu {
    pub fn shader(&self, wgsl: &str) -> vk::ShaderModule {
        let code = spirv(wgsl);
        let info = vk::ShaderModuleCreateInfo::default().code(&code);
        // SAFETY: naga validated the code.
        let module = unsafe { self.device.create_shader_module(&info, None) };
        self.own(module, ash::Device::destroy_shader_module)
    }

    /// A pipeline for the shader's `main`, with one or more storage buffers in group 0 and up to
    /// 16 bytes of `var<immediate>`.
    pub fn compute(&self, wgsl: &str, buffers: &[Buffer]) -> Compute<'_> {
        let (kind, stage) = (
            vk::DescriptorType::STORAGE_BUFFER,
            vk::ShaderStageFlags::COMPUTE,
        );
        let count = buffers.len() as u32;
        let bindings: Vec<_> = (0..count)
            .map(|binding| {
                vk::DescriptorSetLayoutBinding::default()
                    .binding(binding)
                    .descriptor_type(kind)
                    .descriptor_count(1)
                    .stage_flags(stage)
            })
            .collect();
        let ranges: Vec<_> = buffers
            .iter()
            .map(|buffer| {
                vk::DescriptorBufferInfo::default()
                    .buffer(buffer.handle)
                    .range(vk::WHOLE_SIZE)
            })
            .collect();
        let sizes = [vk::DescriptorPoolSize::default()
            .ty(kind)
            .descriptor_count(count)];
        let constants = [vk::PushConstantRange::default().stage_flags(stage).size(16)];
        let device = &self.device;
        // SAFETY: the rig's contract; each object is made from those made before it.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let set_layout = device.create_descriptor_set_layout(&info, None);
            let set_layouts = [self.own(set_layout, ash::Device::destroy_descriptor_set_layout)];
            let info = vk::DescriptorPoolCreateInfo::default()
                .max_sets(1)
                .pool_sizes(&sizes);
            let pool = device.create_descriptor_pool(&info, None);
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(self.own(pool, ash::Device::destroy_descriptor_pool))
                .set_layouts(&set_layouts);
            let set = device.allocate_descriptor_sets(&info).unwrap()[0];
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .descriptor_type(kind)
                .buffer_info(&ranges);
            device.update_descriptor_sets(&[write], &[]);

            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&set_layouts)
                .push_constant_ranges(&constants);
            let layout = device.create_pipeline_layout(&info, None);
            let layout = self.own(layout, ash::Device::destroy_pipeline_layout);
            Compute {
                gpu: self,
                pipeline: self.compute_pipeline(self.shader(wgsl), c"main", layout),
                layout,
                set,
            }
        }
    }

    pub fn spinner(&self) -> Spinner<'_> {
        let output = self.buffer(65 * 4);
        let compute = self.compute(SPIN, &[output]);
        Spinner { compute, output }
    }
}

impl Compute<'_> {
    /// Binds the pipeline and its buffers, and sets its constants.
    pub fn bind(&self, cmd: vk::CommandBuffer, constants: [u32; 4]) {
        let (point, stage) = (
            vk::PipelineBindPoint::COMPUTE,
            vk::ShaderStageFlags::COMPUTE,
        );
        let bytes = constants.map(u32::to_ne_bytes);
        let device = &self.gpu.device;
        // SAFETY: the rig's contract.
        unsafe {
            device.cmd_bind_pipeline(cmd, point, self.pipeline);
            device.cmd_bind_descriptor_sets(cmd, point, self.layout, 0, &[self.set], &[]);
            device.cmd_push_constants(cmd, self.layout, stage, 0, bytes.as_flattened());
        }
    }

    /// Binds and dispatches, with no barrier.
    pub fn dispatch(&self, cmd: vk::CommandBuffer, [x, y, z]: [u32; 3], constants: [u32; 4]) {
        self.bind(cmd, constants);
        // SAFETY: the rig's contract.
        unsafe { self.gpu.device.cmd_dispatch(cmd, x, y, z) };
    }
}

impl Spinner<'_> {
    /// Dispatches workgroups of 64 invocations, with no barrier. Lavapipe ends any loop after
    /// 65,535 rounds, so use more groups to go on for longer there.
    pub fn dispatch(&self, cmd: vk::CommandBuffer, groups: u32, rounds: u32) {
        self.compute
            .dispatch(cmd, [groups, 1, 1], [rounds, 0, 0, 0]);
    }

    /// A barrier, then the dispatch. This is free of hazards when repeated on one queue.
    pub fn spin(&self, cmd: vk::CommandBuffer, groups: u32, rounds: u32) {
        self.compute.gpu.barrier(cmd);
        self.dispatch(cmd, groups, rounds);
    }
}
