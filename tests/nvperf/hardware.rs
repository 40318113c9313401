//! Known work on a real NVIDIA GPU, with the library from its usual places.
//!
//! `--ignored` runs it, and `--nocapture` shows the figures.

use std::time::Duration;

use ash::vk::{self, Handle};
use testkit::rig::{Buffer, Rig};
use tracing::info_span;
use tracing_vulkan::study::{Metric, Request, Results};

use crate::stage::{assert_near, get, render_until, study_of};

const MIB: u32 = 1 << 20;
const GROUP: u32 = 256;
const GROUPS: u32 = 4096;
const ROUNDS: u32 = 64;
const UNROLLED: u32 = 256;

const HEAD: &str = "
    @group(0) @binding(0) var<storage, read> input: array<vec4<f32>>;
    @group(0) @binding(1) var<storage, read_write> output: array<vec4<f32>>;
    struct Constants { count: u32, scale: f32 }
    var<immediate> constants: Constants;
    @compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3<u32>)";

fn local_buffer(rig: &Rig, size: u32) -> Buffer {
    let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::TRANSFER_DST;
    let (size, device) = (size.into(), &rig.device);
    let info = vk::BufferCreateInfo::default().size(size).usage(usage);
    // SAFETY: the buffer is new, and its memory is made to its requirements.
    unsafe {
        let handle = rig.own(
            device.create_buffer(&info, None),
            ash::Device::destroy_buffer,
        );
        let needs = device.get_buffer_memory_requirements(handle);
        let memory = rig.memory(needs, vk::MemoryPropertyFlags::DEVICE_LOCAL);
        device.bind_buffer_memory(handle, memory, 0).unwrap();
        rig.run(&[rig.record(|cmd| device.cmd_fill_buffer(cmd, handle, 0, size, 0x3f12_3456))]);
        let mut buffer = rig.buffer(4);
        (buffer.handle, buffer.size) = (handle, size);
        buffer
    }
}

/// A zone with one dispatch: its name, its shader's body, its workgroups and its `count`.
type Zone<'a> = (&'a str, &'a str, u32, u32);

const COPY: &str = "let i = id.x & (constants.count - 1u); output[i] = input[i];";
const READ: &str = "if input[id.x & (constants.count - 1u)].x < 0.0 { output[0].x = 1.0; }";

/// Goes through `total` bytes, in a loop over the first `distinct` of the buffers.
fn sweep<'a>(name: &'a str, body: &'a str, total: u32, distinct: u32) -> Zone<'a> {
    (name, body, total / 16 / GROUP, distinct / 16)
}

fn scene(rig: &Rig, zones: &[Zone<'_>]) -> impl Fn(vk::CommandBuffer) {
    let buffers = [256, 128].map(|size| local_buffer(rig, size * MIB));
    let compile = |zone: &Zone<'_>| rig.compute(&format!("{HEAD} {{ {} }}", zone.1), &buffers);
    let computes: Vec<_> = zones.iter().map(compile).collect();
    move |cmd| {
        let _frame = info_span!("frame", gpu = cmd.as_raw()).entered();
        for (&(name, _, groups, count), compute) in zones.iter().zip(&computes) {
            rig.barrier(cmd);
            let _zone = info_span!("zone", gpu = true, gpu.name = name).entered();
            compute.dispatch(cmd, [groups, 1, 1], [count, 0.5_f32.to_bits(), 0, 0]);
        }
    }
}

/// Studies the zones after a warm-up, with a pause before each frame.
fn measure(rig: &Rig, zones: &[Zone<'_>], pause: Duration, more: &[&str]) -> Results {
    let scene = scene(rig, zones);
    let mut frames = 0..200;
    render_until(rig, &scene, || frames.next().is_none().then_some(()));
    let paused = |cmd| {
        std::thread::sleep(pause);
        scene(cmd);
    };
    let names = [&[Metric::TIME], more].concat();
    let results = study_of(rig, paused, Request::new().metrics(names).counters(true));

    println!(
        "{}, {} frames",
        results.device_name(),
        results.frame_count()
    );
    for row in &results.rows()[1..] {
        println!("{}: {:?}", row.path(), row.busiest_unit());
        for metric in results.metrics() {
            let value = get(&results, row.path(), metric.name());
            let (name, median, samples) = (metric.name(), value.median(), value.samples());
            println!("  {name} {median:.3}, {samples} samples");
        }
    }
    results
}

fn value(results: &Results, zone: &str, metric: &str) -> f64 {
    get(results, &format!("frame/{zone}"), metric).median()
}

fn copy_and_arithmetic(rig: &Rig, pause: Duration) {
    let arithmetic = format!(
        "let scale = constants.scale; var a = f32(id.x); var b = 1.0;
        for (var round = 0u; round < constants.count; round++) {{ {} }}
        if b < 0.0 {{ output[0].x = a; }}",
        "a = fma(a, scale, b); b = fma(b, scale, a);".repeat(UNROLLED as usize / 2)
    );
    let zones = [
        sweep("copy", COPY, 128 * MIB, 128 * MIB),
        ("arithmetic", &arithmetic, GROUPS, ROUNDS),
    ];
    let results = measure(rig, &zones, pause, &[]);
    let busiest = |path| results.row(path, 0)?.busiest_unit();
    assert_eq!(busiest("frame/arithmetic"), Some("SM"));

    let known = f64::from(GROUPS * GROUP / 32 * ROUNDS * UNROLLED);
    assert_near(value(&results, "arithmetic", "instructions"), known, 0.02);
    // A GPU that is mostly idle lowers its clocks, and then the copy no longer waits for memory.
    if pause.is_zero() {
        assert_eq!(busiest("frame/copy"), Some("DRAM"));
        for metric in ["bytes_read", "bytes_written"] {
            assert_near(value(&results, "copy", metric), f64::from(128 * MIB), 0.02);
        }
        for metric in ["bytes_read", "bytes_written", "instructions"] {
            let children = ["copy", "arithmetic"].map(|zone| value(&results, zone, metric));
            assert_near(
                children.iter().sum(),
                get(&results, "frame", metric).median(),
                0.02,
            );
        }
    }
}

fn caches(rig: &Rig) {
    let zones = [
        sweep("read once", READ, 256 * MIB, 256 * MIB),
        sweep("read 4 MiB often", READ, 256 * MIB, 4 * MIB),
        sweep("read 16 KiB often", READ, 256 * MIB, 16 << 10),
        sweep("copy 2 MiB often", COPY, 256 * MIB, 2 * MIB),
    ];
    let more = [
        "lts__average_t_sector_hit_rate_realtime",
        "zrop__cycles_elapsed",
    ];
    let results = measure(rig, &zones, Duration::ZERO, &more);
    assert!(value(&results, "read once", "l1_hit_rate") < 0.05);
    assert!(value(&results, "read 16 KiB often", "l1_hit_rate") > 0.95);
    assert!(value(&results, "read once", "l2_hit_rate") < 0.05);
    for zone in ["read 4 MiB often", "copy 2 MiB often"] {
        assert_near(value(&results, zone, "l2_hit_rate"), 1.0, 0.05);
    }
    assert!(value(&results, "read once", "zrop__cycles_elapsed") > 0.0);
}

/// Counters cover the whole GPU, so this is one test, to be run with nothing beside it.
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn known_work_gets_its_known_counts() {
    let rig = Rig::new();
    assert_eq!(
        rig.properties.vendor_id,
        0x10de,
        "{} is not NVIDIA's",
        rig.name()
    );
    copy_and_arithmetic(&rig, Duration::ZERO);
    caches(&rig);
    // At this pace the first burst overflows.
    copy_and_arithmetic(&rig, Duration::from_millis(16));
}
