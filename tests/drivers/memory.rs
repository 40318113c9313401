//! A long run leaves memory flat.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use testkit::heap::{Counting, Scales};
use testkit::scripted::{Context, Driver, Gpu};
use tracing_subscriber::prelude::*;
use tracing_vulkan::{Frame, GpuLayer};

use crate::{ONCE, REUSABLE};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Runs the calling test again in a process of its own, where no other test allocates.
/// Returns whether this is that process.
fn alone(test: &str) -> bool {
    const ALONE: &str = "TRACING_VULKAN_TEST_ALONE";
    if std::env::var_os(ALONE).is_some() {
        return true;
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    testkit::pass_in_child(child.args(["--exact", test, "--nocapture"]).env(ALONE, "1"));
    false
}

/// Every frame has a CPU span. One in `BUSY` has GPU zones, which keeps a debug build quick.
#[test]
fn a_million_frames_leave_memory_flat() {
    const BUSY: usize = 25;
    const ROUND: usize = 1000;
    static FRAMES: AtomicUsize = AtomicUsize::new(0);
    static ZONES: AtomicUsize = AtomicUsize::new(0);
    if !alone("memory::a_million_frames_leave_memory_flat") {
        return;
    }
    let count = |frame: &Frame| {
        FRAMES.fetch_add(1, Ordering::Relaxed);
        ZONES.fetch_add(frame.zones().count(), Ordering::Relaxed);
    };
    let (layer, profiler) = GpuLayer::builder().sink(count).build();
    let _default = tracing_subscriber::registry().with(layer).set_default();
    let driver = Driver::new(Gpu {
        latency: std::time::Duration::ZERO,
        ..Gpu::default()
    });
    // SAFETY: the context makes all its calls through this entry.
    let context = Context::new(&unsafe { profiler.watch(driver.entry()) }, &Gpu::default());
    let fresh = context.primary(0);
    let reused = context.primary(0).record(REUSABLE, |cmd| {
        cmd.enter("reused").in_scope(|| cmd.work(0, 0));
    });

    let mut live = Vec::with_capacity(1000);
    let scales = Scales::start();
    for index in 0..1_000_000 {
        let _frame = tracing::info_span!("frame").entered();
        if index % BUSY == 0 {
            fresh.record(ONCE, |cmd| {
                let _span = cmd.enter(&format!("a new name {index}"));
                cmd.work(0, 0);
            });
            context
                .submit(context.queue(0, 0), &[fresh, reused])
                .unwrap();
            context.wait_idle().unwrap();
        }
        profiler.end_frame();
        if index % ROUND == ROUND - 1 {
            profiler.flush().unwrap();
            live.push(scales.growth());
        }
    }

    assert_eq!(profiler.health().lost_zones(), 0, "{}", profiler.health());
    assert_eq!(FRAMES.load(Ordering::Relaxed), 1_000_000);
    assert_eq!(ZONES.load(Ordering::Relaxed), 2_000_000 / BUSY);
    // The table of names fills in the first half, and then only turns over.
    let peak = |rounds: &[isize]| rounds.iter().copied().max().unwrap();
    let (early, late) = (peak(&live[..500]), peak(&live[500..]));
    // A thread that stands still in the second half grows the queues for good.
    testkit::assert_unless_busy(
        late <= early + 256 * 1024,
        &format!("{early} bytes in the first half, and {late} in the second"),
    );
}
