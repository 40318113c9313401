//! Two zones whose bottlenecks are known: one waits for memory, and one for arithmetic.

use ash::vk::{self, Handle};
use testkit::rig::{Buffer, Gpu};
use tracing::info_span;

use super::scenes::Scene;

const BYTES: u64 = 128 << 20;
const GROUP: u32 = 256;
/// So many in a row that the loop around them adds about 1% to the instructions.
const UNROLLED: u32 = 256;

const COPY: &str = "
    @group(0) @binding(0) var<storage, read> input: array<vec4<u32>>;
    @group(0) @binding(1) var<storage, read_write> output: array<vec4<u32>>;

    @compute @workgroup_size(256)
    fn main(@builtin(global_invocation_id) id: vec3<u32>) {
        output[id.x] = input[id.x];
    }";

fn arithmetic() -> String {
    let steps = "a = fma(a, scale, b); b = fma(b, scale, a);".repeat(UNROLLED as usize / 2);
    format!(
        "@group(0) @binding(0) var<storage, read_write> output: array<f32>;
        struct Constants {{ rounds: u32, scale: f32 }}
        var<immediate> constants: Constants;

        @compute @workgroup_size(256)
        fn main(@builtin(global_invocation_id) id: vec3<u32>) {{
            let scale = constants.scale;
            var a = f32(id.x);
            var b = 1.0;
            for (var round = 0u; round < constants.rounds; round++) {{ {steps} }}
            // Never true, but it keeps the loop from being optimized away.
            if b < 0.0 {{ output[0] = a; }}
        }}"
    )
}

/// A buffer in the GPU's own memory, where the rig's would be read across the bus.
fn local_buffer(gpu: &Gpu) -> Buffer {
    let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::TRANSFER_DST;
    let info = vk::BufferCreateInfo::default().size(BYTES).usage(usage);
    let mut buffer = gpu.buffer(4);
    // SAFETY: the buffer is new, its memory is made to its requirements, and it is never mapped.
    unsafe {
        let handle = gpu.device.create_buffer(&info, None);
        let handle = gpu.own(handle, ash::Device::destroy_buffer);
        let needs = gpu.device.get_buffer_memory_requirements(handle);
        let memory = gpu.memory(needs, vk::MemoryPropertyFlags::DEVICE_LOCAL);
        gpu.device.bind_buffer_memory(handle, memory, 0).unwrap();
        let fill = |cmd| {
            gpu.device
                .cmd_fill_buffer(cmd, handle, 0, BYTES, 0x1234_5678);
        };
        gpu.run(&[gpu.record(fill)]);
        (buffer.handle, buffer.size) = (handle, BYTES);
    }
    buffer
}

pub fn scene(gpu: &Gpu) -> Scene<'_> {
    let copy = gpu.compute(COPY, &[local_buffer(gpu), local_buffer(gpu)]);
    let arithmetic = gpu.compute(&arithmetic(), &[gpu.buffer(4)]);
    gpu.set_name(copy.pipeline, "copy");
    gpu.set_name(arithmetic.pipeline, "arithmetic");
    let (groups, rounds) = (if gpu.is_real() { 4096 } else { 4 }, 64);
    // A warp of 32 invocations runs each of these as one instruction.
    let multiply_adds = u64::from(groups * GROUP) * u64::from(rounds * UNROLLED);

    Box::new(move |cmd| {
        let _scene = info_span!("scene", gpu = cmd.as_raw()).entered();
        gpu.barrier(cmd);
        info_span!("copy", gpu = true, bytes = BYTES)
            .in_scope(|| copy.dispatch(cmd, [(BYTES / 16) as u32 / GROUP, 1, 1], [0; 4]));
        gpu.barrier(cmd);
        info_span!("arithmetic", gpu = true, multiply_adds).in_scope(|| {
            arithmetic.dispatch(cmd, [groups, 1, 1], [rounds, 0.5_f32.to_bits(), 0, 0]);
        });
    })
}
