//! An ordinary `wgpu` renderer, which knows nothing of the profiler. It times its own passes.

use std::error::Error;
use std::time::Duration;

pub const PASSES: [&str; 3] = ["particles", "lighting", "post"];

const GROUPS: u32 = 4;
const QUERIES: u32 = 2 * PASSES.len() as u32;

pub struct Scene {
    device: wgpu::Device,
    queue: wgpu::Queue,
    simulate: wgpu::ComputePipeline,
    particles: wgpu::BindGroup,
    draws: [(wgpu::RenderPipeline, wgpu::TextureView); 2],
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    readable: wgpu::Buffer,
}

impl Scene {
    /// `wgpu` passes labels on to Vulkan only with `InstanceFlags::DEBUG`.
    pub fn new(flags: wgpu::InstanceFlags) -> Result<Self, Box<dyn Error>> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends: wgpu::Backends::VULKAN,
            flags,
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let adapter = pollster::block_on(instance.request_adapter(&wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        }))?;
        let (device, queue) =
            pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
                required_features: wgpu::Features::TIMESTAMP_QUERY,
                required_limits: adapter.limits(),
                ..Default::default()
            }))?;

        let module = device.create_shader_module(wgpu::include_wgsl!("scene.wgsl"));
        let simulate = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("simulate"),
            layout: None,
            module: &module,
            entry_point: Some("simulate"),
            compilation_options: Default::default(),
            cache: None,
        });
        let buffer = |size: u32, usage| {
            device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: size.into(),
                usage,
                mapped_at_creation: false,
            })
        };
        use wgpu::BufferUsages as Usage;
        let particles = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &simulate.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: buffer(GROUPS * 64 * 4, Usage::STORAGE).as_entire_binding(),
            }],
        });
        Ok(Self {
            simulate,
            particles,
            draws: [
                draw(&device, &module, "shade", wgpu::TextureFormat::Rgba16Float),
                draw(&device, &module, "tonemap", wgpu::TextureFormat::Rgba8Unorm),
            ],
            queries: device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count: QUERIES,
            }),
            resolved: buffer(8 * QUERIES, Usage::QUERY_RESOLVE | Usage::COPY_SRC),
            readable: buffer(8 * QUERIES, Usage::MAP_READ | Usage::COPY_DST),
            device,
            queue,
        })
    }

    /// Renders a frame, and returns the time of each pass by `wgpu`'s own timestamps.
    pub fn render(&self) -> Result<Vec<Duration>, Box<dyn Error>> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some(PASSES[0]),
            timestamp_writes: Some(wgpu::ComputePassTimestampWrites {
                query_set: &self.queries,
                beginning_of_pass_write_index: Some(0),
                end_of_pass_write_index: Some(1),
            }),
        });
        pass.set_pipeline(&self.simulate);
        pass.set_bind_group(0, &self.particles, &[]);
        pass.dispatch_workgroups(GROUPS, 1, 1);
        drop(pass);
        for (index, (pipeline, view)) in (1..).zip(&self.draws) {
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                label: Some(PASSES[index as usize]),
                color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                    view,
                    depth_slice: None,
                    resolve_target: None,
                    ops: Default::default(),
                })],
                timestamp_writes: Some(wgpu::RenderPassTimestampWrites {
                    query_set: &self.queries,
                    beginning_of_pass_write_index: Some(2 * index),
                    end_of_pass_write_index: Some(2 * index + 1),
                }),
                ..Default::default()
            });
            pass.set_pipeline(pipeline);
            pass.draw(0..3, 0..1);
        }
        encoder.resolve_query_set(&self.queries, 0..QUERIES, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.readable, 0, None);
        self.queue.submit([encoder.finish()]);

        self.readable
            .map_async(wgpu::MapMode::Read, .., Result::unwrap);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        let bytes = self.readable.get_mapped_range(..)?.to_vec();
        self.readable.unmap();
        let ticks = Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| u64::from_ne_bytes(it)));
        let period = f64::from(self.queue.get_timestamp_period());
        let time = |pair: &[u64]| {
            Duration::from_secs_f64(pair[1].wrapping_sub(pair[0]) as f64 * period / 1e9)
        };
        Ok(ticks.chunks(2).map(time).collect())
    }
}

fn draw(
    device: &wgpu::Device,
    module: &wgpu::ShaderModule,
    entry_point: &str,
    format: wgpu::TextureFormat,
) -> (wgpu::RenderPipeline, wgpu::TextureView) {
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some(entry_point),
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: Some("cover"),
            compilation_options: Default::default(),
            buffers: &[],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: Some(entry_point),
            compilation_options: Default::default(),
            targets: &[Some(format.into())],
        }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    });
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: 256,
            height: 256,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    (pipeline, texture.create_view(&Default::default()))
}
