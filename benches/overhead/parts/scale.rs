//! How time and memory grow with the zones in one frame.

use testkit::heap::Scales;
use testkit::rig::Usage;
use testkit::stage::Stage;
use tracing_vulkan::GpuLayer;

use crate::lab::Lab;
use crate::samples::{interleave, time};
use crate::table::{Table, duration};

const SIZES: [u32; 2] = [10_000, 100_000];

pub fn run(lab: &Lab, table: &mut Table) {
    let subjects = SIZES.map(|_| lab.watched(GpuLayer::builder()));
    let stages = subjects.each_ref().map(|it| Stage::new(&it.gpu));
    // From the begin to the delivery of the frame, in nanoseconds for each zone.
    let frame = |at: usize| {
        let (subject, stage, zones) = (&subjects[at], &stages[at], SIZES[at]);
        let _layer = subject.choose_layer();
        let nanos = time(|| {
            stage.record(Usage::OneTime, || stage.spans(zones));
            stage.submit();
            subject.end_frame();
            stage.wait();
            subject.settle(zones);
        });
        nanos / f64::from(zones)
    };
    let [few_bytes, many_bytes] = [0, 1].map(|at| {
        let scales = Scales::start();
        frame(at);
        scales.peak() as f64 / f64::from(SIZES[at])
    });
    let samples = interleave(lab.budget(2.0), SIZES.len(), |at| [frame(at)]);
    let [few, many] = [0, 1].map(|at| duration(samples.average(at)[0]));
    table.row(
        "Time from begin to delivery, and peak heap, per zone in a frame of 100,000",
        &format!("{many}, {many_bytes:.0} bytes"),
        &format!("in one of 10,000: {few}, {few_bytes:.0} bytes"),
        "",
        None,
    );
}
