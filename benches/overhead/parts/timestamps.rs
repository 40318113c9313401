//! Counts the timestamps that reach the driver, from between the profiler and the loader.

use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ash::vk;
use testkit::rig::{self, Usage};
use testkit::stage::Stage;
use tracing::info_span;
use tracing_vulkan::GpuLayer;

use crate::lab::Lab;
use crate::table::Table;

type Erased = unsafe extern "system" fn();

static WRITTEN: AtomicU32 = AtomicU32::new(0);
static DEVICE_PROC_ADDR: OnceLock<Erased> = OnceLock::new();
static WRITE_TIMESTAMP: OnceLock<Erased> = OnceLock::new();

unsafe extern "system" fn instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the arguments are the caller's, and the stand-in has the type of its original.
    unsafe {
        let real = rig::load().get_instance_proc_addr(instance, name)?;
        if CStr::from_ptr(name) != c"vkGetDeviceProcAddr" {
            return Some(real);
        }
        DEVICE_PROC_ADDR.get_or_init(|| real);
        Some(transmute::<vk::PFN_vkGetDeviceProcAddr, Erased>(
            device_proc_addr,
        ))
    }
}

unsafe extern "system" fn device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: as above.
    unsafe {
        let real = transmute::<Erased, vk::PFN_vkGetDeviceProcAddr>(*DEVICE_PROC_ADDR.get()?);
        let real = real(device, name)?;
        if CStr::from_ptr(name) != c"vkCmdWriteTimestamp" {
            return Some(real);
        }
        WRITE_TIMESTAMP.get_or_init(|| real);
        Some(transmute::<vk::PFN_vkCmdWriteTimestamp, Erased>(
            write_timestamp,
        ))
    }
}

unsafe extern "system" fn write_timestamp(
    cmd: vk::CommandBuffer,
    stage: vk::PipelineStageFlags,
    pool: vk::QueryPool,
    query: u32,
) {
    WRITTEN.fetch_add(1, Relaxed);
    let real = *WRITE_TIMESTAMP.wait();
    // SAFETY: the arguments are the caller's, and this is the function's own type.
    unsafe { transmute::<Erased, vk::PFN_vkCmdWriteTimestamp>(real)(cmd, stage, pool, query) }
}

pub fn run(lab: &Lab, table: &mut Table) {
    const ZONES: u32 = 100;
    let functions = ash::StaticFn {
        get_instance_proc_addr: instance_proc_addr,
    };
    // SAFETY: the function forwards to the loader, which stays loaded.
    let entry = unsafe { ash::Entry::from_static_fn(functions) };
    let subject = lab.watched_over(entry, GpuLayer::builder());
    let stage = Stage::new(&subject.gpu);
    let _layer = subject.choose_layer();

    let before = WRITTEN.load(Relaxed);
    stage.record(Usage::OneTime, || {
        let _outer = info_span!("outer", gpu = true).entered();
        let _inner = info_span!("inner", gpu = true).entered();
        stage.spans(ZONES);
    });
    stage.submit();
    stage.wait();
    subject.end_frame();
    subject.settle(ZONES + 2);
    let written = WRITTEN.load(Relaxed) - before;
    table.row(
        &format!("Timestamps for {ZONES} zones in a row, inside 2 parents"),
        &written.to_string(),
        &format!("a pair for each: {}", 2 * (ZONES + 2)),
        "",
        None,
    );
}
