//! The compile-time off switch. CI runs this with `TRACING_VULKAN_OFF=1` and without.

use std::ffi::c_char;
use std::sync::mpsc;

use ash::vk;
use tracing_subscriber::prelude::*;
use tracing_vulkan::{Frame, GpuLayer};

fn is_off() -> bool {
    option_env!("TRACING_VULKAN_OFF").is_some_and(|value| !matches!(value, "" | "0"))
}

extern "system" fn no_driver(_: vk::Instance, _: *const c_char) -> vk::PFN_vkVoidFunction {
    None
}

#[test]
fn watch_returns_its_argument_only_when_off() {
    let (_layer, profiler) = GpuLayer::builder().build();
    let given: vk::PFN_vkGetInstanceProcAddr = no_driver;
    // SAFETY: the function stays callable, and nothing is created from it.
    let returned = unsafe { profiler.watch_raw(given) };
    assert_eq!(std::ptr::fn_addr_eq(given, returned), is_off());
}

#[test]
fn spans_and_frames_come_to_nothing_only_when_off() {
    let (sender, frames) = mpsc::channel();
    let sink = move |frame: &Frame| sender.send(frame.index()).unwrap();
    let (layer, profiler) = GpuLayer::builder().sink(sink).build();
    let _subscriber = tracing_subscriber::registry().with(layer).set_default();

    tracing::info_span!("pass", gpu = 1_u64).in_scope(|| {});
    profiler.end_frame();
    profiler.flush().unwrap();

    let expected = u64::from(!is_off());
    assert_eq!(profiler.lost_zones(), expected);
    assert_eq!(frames.try_iter().count() as u64, expected);
}
