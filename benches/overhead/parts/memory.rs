//! The Rust heap. The driver's own allocations do not pass through it.

use testkit::heap::{self, Scales};
use testkit::rig::Usage;
use testkit::stage::Stage;
use tracing_vulkan::GpuLayer;

use crate::lab::Lab;
use crate::table::Table;

pub fn allocations(lab: &Lab, table: &mut Table) {
    const FRAMES: usize = 20;
    let subject = lab.watched(GpuLayer::builder().tracy());
    let stage = Stage::new(&subject.gpu);
    let _layer = subject.choose_layer();
    let frame = |_| {
        let count = heap::allocations(|| {
            stage.record(Usage::OneTime, || stage.spans(lab.zones()));
            stage.submit();
            subject.end_frame();
            stage.wait();
        });
        // Pools grow to the most that was ever in flight, which this holds steady.
        subject.settle(lab.zones());
        count
    };
    let [cold, warm] = [(); 2].map(|()| (0..FRAMES).map(frame).sum::<u64>());
    table.row(
        &format!("Allocations on the application's thread in {FRAMES} warm frames, Tracy sink"),
        &warm.to_string(),
        &format!("the first {FRAMES} frames: {cold}"),
        "0",
        Some(warm == 0),
    );
}

pub fn in_flight(lab: &Lab, table: &mut Table) {
    const BUFFERS: u32 = 20;
    let subject = lab.watched(GpuLayer::builder());
    let first = Stage::new(&subject.gpu);
    let stages: Vec<_> = (0..BUFFERS).map(|_| first.sibling()).collect();

    let _layer = subject.choose_layer();
    let zones = BUFFERS * lab.zones();

    // The profiler has seen no zone yet, so nothing comes out of a pool that was filled earlier.
    let scales = Scales::start();
    for stage in &stages {
        stage.record(Usage::OneTime, || stage.spans(lab.zones()));
    }
    // A submit adds nothing for each zone: it hands the recording to the resolver as it is.
    let held = scales.growth() as f64 / f64::from(zones);
    for stage in &stages {
        stage.submit();
        stage.wait();
    }
    subject.end_frame();
    subject.settle(zones);
    let peak = scales.peak() as f64 / f64::from(zones);
    drop(scales);

    table.row(
        "Heap per zone in flight, besides one query in the driver",
        &format!("{held:.0} bytes"),
        "",
        "≤ 128 bytes",
        Some(held <= 128.0),
    );
    let what = "The same at its peak, while the zone is also in a `Frame`";
    table.row(what, &format!("{peak:.0} bytes"), "", "", None);
}
