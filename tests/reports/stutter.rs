//! Waits, pipelines, shaders and memory, in traces and in hitch captures.

use std::fs;
use std::sync::mpsc;
use std::time::Duration;

use ash::vk;
use serde_json::{Value, json};
use testkit::rig::{CanvasConfig, Rig, spirv};
use tracing_vulkan::GpuLayer;
use tracing_vulkan::sink::{Hitches, Perfetto};
use tracing_vulkan::testing::{Clock, with_clock};

use crate::{frame, paced, perfetto};

const SHADER: &str = "@compute @workgroup_size(1) fn main() {}";

fn create_pipeline(rig: &Rig) {
    let module = rig.shader(SHADER);
    rig.set_name(module, "blur.wgsl");
    // SAFETY: an empty layout is valid.
    let layout = unsafe { rig.device.create_pipeline_layout(&Default::default(), None) };
    let layout = rig.own(layout, ash::Device::destroy_pipeline_layout);
    rig.set_name(rig.compute_pipeline(module, c"main", layout), "blur\npass");
}

fn allocate(rig: &Rig, bytes: u64) -> vk::DeviceMemory {
    let info = vk::MemoryAllocateInfo::default().allocation_size(bytes);
    // SAFETY: every device has a first memory type.
    unsafe { rig.device.allocate_memory(&info, None) }.unwrap()
}

fn free(rig: &Rig, memory: vk::DeviceMemory) {
    // SAFETY: nothing uses the memory.
    unsafe { rig.device.free_memory(memory, None) };
}

#[test]
fn a_trace_has_the_applications_calls_as_spans_and_its_memory_as_a_counter() {
    let out = tempfile::tempdir().unwrap();
    let path = out.path().join("trace.json");
    let rig = paced(GpuLayer::builder().perfetto(Perfetto::create(&path).unwrap()));
    let count = || perfetto::events(&path).len();
    rig.frame();
    let before = count();
    create_pipeline(&rig);
    let [first, second] = [1 << 20, 3 << 20].map(|bytes| allocate(&rig, bytes));
    free(&rig, first);
    // The profiler allocates memory of its own for a reusable command buffer.
    let cmd = rig.record_into(
        rig.allocate(rig.queue()),
        testkit::rig::Usage::Reusable,
        |cmd| {
            tracing::info_span!("zone", gpu = true).in_scope(|| rig.barrier(cmd));
        },
    );
    let pending = rig.submit(&[cmd]);
    for _ in 0..100 {
        // SAFETY: the fence is this device's.
        let _ = unsafe { rig.device.wait_for_fences(&[pending.fence], true, 0) };
    }
    pending.wait();
    free(&rig, second);
    rig.frame();

    let events = &perfetto::events(&path)[before..];
    let calls = events.iter().filter(|event| event["cat"] == "vulkan");
    let calls =
        Value::from_iter(calls.map(|event| json!([event["name"], event["args"]["fields"]])));
    let code = spirv(SHADER).len() * 4;
    // SAFETY: the physical device is the instance's.
    let memory = unsafe {
        rig.instance
            .get_physical_device_memory_properties(rig.physical)
    };
    let heap = memory.memory_types[0].heap_index;
    let expected = json!([
        ["vkCreateShaderModule", {"bytes": code}],
        ["vkCreateComputePipelines", {"bytes": code, "shaders": "blur.wgsl:main"}],
        ["vkAllocateMemory", {"bytes": 1 << 20, "heap": heap}],
        ["vkAllocateMemory", {"bytes": 3 << 20, "heap": heap}],
        ["vkWaitForFences", null],
    ]);
    assert_eq!(calls, expected);

    let name = format!("Memory heap {heap} ");
    let of_heap =
        |event: &&Value| event["ph"] == "C" && event["name"].as_str().unwrap().starts_with(&name);
    let bytes = |event: &Value| event["args"]["bytes"].as_u64().unwrap();
    let all = Vec::from_iter(perfetto::events(&path).iter().filter(of_heap).map(bytes));
    let (earlier, last) = all.split_at(all.len() - 4);
    let base = earlier.last().unwrap_or(&0);
    assert_eq!(last, [1, 4, 3, 0].map(|mebibytes| base + (mebibytes << 20)));

    rig.canvas(CanvasConfig::dynamic());
    rig.frame();
    let events = perfetto::events(&path);
    let is_graphics = |event: &&Value| event["name"] == "vkCreateGraphicsPipelines";
    let fields = &events.iter().find(is_graphics).unwrap()["args"]["fields"];
    assert_eq!(
        fields["shaders"].as_str().unwrap().split(", ").count(),
        2,
        "{fields}"
    );
}

#[test]
fn a_frame_that_is_slow_on_the_cpu_is_captured_with_what_it_created() {
    const BUDGET: Duration = Duration::from_secs(100);
    let out = tempfile::tempdir().unwrap();
    let (whole, gpu_only) = (out.path().join("whole"), out.path().join("gpu"));
    let (sender, captured) = mpsc::channel();
    let hitches = Hitches::over_budget(BUDGET)
        .whole_frame(true)
        .on_hitch(move |hitch| sender.send(hitch.clone()).unwrap());
    let clock = Clock::skippable();
    let settings = format!(
        "hitches={},hitch-budget=100s,hitch-whole-frame",
        whole.display()
    );
    let builder = GpuLayer::builder()
        .sink(hitches)
        .sink(Hitches::over_budget(BUDGET).save_to(&gpu_only).unwrap())
        .stall_timeout(BUDGET * 10);
    let rig = Rig::with(with_clock(
        builder.with_settings(&settings).unwrap(),
        clock.clone(),
    ));
    // A slow start is no hitch.
    clock.skip(BUDGET * 2);
    rig.frame();
    frame(&rig, |cmd| rig.work(cmd));
    rig.frames();
    create_pipeline(&rig);
    let memory = allocate(&rig, 3 << 20);
    rig.set_name(memory, "terrain");
    free(&rig, memory);
    clock.skip(BUDGET * 2);
    frame(&rig, |cmd| rig.work(cmd));
    rig.frames();

    let [hitch] = &Vec::from_iter(captured.try_iter())[..] else {
        panic!("not one hitch")
    };
    assert!(hitch.frame_time().unwrap() >= BUDGET * 2 && hitch.gpu_time() < BUDGET);
    assert_eq!(fs::read_dir(gpu_only).unwrap().count(), 0);
    let directory = whole.join(format!("hitch-0001-frame-{}", hitch.frame().index()));
    let read = |name| fs::read_to_string(directory.join(name)).unwrap();
    assert!(read("hitch.txt").contains(" ms in all, over 100000.000 ms"));
    assert!(read("hitch.txt").contains("vkCreateComputePipelines `blur\\npass` (blur.wgsl:main; "));
    for cited in [
        "vkAllocateMemory `terrain` (3145728 bytes) took",
        "fence wait took",
    ] {
        assert!(
            read("hitch.txt").contains(cited) && read("report.html").contains(cited),
            "{cited}"
        );
    }
    let events = perfetto::events(&directory.join("trace.json"));
    assert!(
        events
            .iter()
            .any(|event| event["args"]["object"] == "blur\npass")
    );
}
