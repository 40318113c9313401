//! What puffin's output holds on to, as the allocator sees it.

use testkit::Capture;
use testkit::heap::{Counting, Scales, allocations};
use tracing::info_span;
use tracing_subscriber::prelude::*;
use tracing_vulkan::GpuLayer;
use tracing_vulkan::sink::Puffin;

use crate::{alone, viewed};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// `SOAK_FRAMES=1000000` makes this the long run.
#[test]
fn frames_with_no_viewer_leave_memory_flat() {
    let _alone = alone();
    let frames = std::env::var("SOAK_FRAMES").map_or(10_000, |n| n.parse().unwrap());
    let directory = tempfile::tempdir().unwrap();
    let puffin = Puffin::new().serve_at("127.0.0.1:0").unwrap();
    let (builder, view) = viewed(puffin.file(directory.path().join("a.puffin")).unwrap());
    // The slowest frames are bounded too, but their size depends on the machine's load.
    view.lock().set_max_slow(0);
    let (layer, profiler) = builder.build();
    let _subscriber = tracing_subscriber::registry().with(layer).set_default();
    let _main = info_span!("main").entered();

    let scales = Scales::start();
    let live_bytes_after = |frames: usize| {
        for index in 1..=frames {
            info_span!("update", index).in_scope(|| {
                puffin::profile_scope!("physics");
            });
            if index % 20 == 0 {
                let dispatch = tracing::dispatcher::get_default(Clone::clone);
                let job = || drop(info_span!("job").entered());
                let job = move || tracing::dispatcher::with_default(&dispatch, job);
                std::thread::spawn(job).join().unwrap();
            }
            profiler.end_frame();
            if index % 200 == 0 {
                profiler.flush().unwrap();
            }
        }
        scales.growth()
    };
    let warm = live_bytes_after(3000);
    let later = live_bytes_after(frames);
    println!("{warm} bytes when warm, {later} after {frames} more frames");
    assert!(later < warm + (100 << 10));
}

#[test]
fn a_warm_thread_allocates_no_more_for_puffin_than_without_it() {
    let _alone = alone();
    let warm_allocations = |builder| {
        let capture = Capture::new(builder);
        let frame = || {
            let spans = || (0..500).for_each(|index| drop(info_span!("span", index).entered()));
            let count = allocations(spans);
            capture.frame();
            count
        };
        (0..8).map(|_| frame()).skip(4).sum::<u64>()
    };
    let without = warm_allocations(GpuLayer::builder());
    assert_eq!(warm_allocations(viewed(Puffin::new()).0), without);
}
