//! The time inside `vkQueueSubmit`.

use tracing_vulkan::GpuLayer;

use crate::lab::Lab;
use crate::rig::Usage;
use crate::samples::{interleave, time, turn};
use crate::stage::Stage;
use crate::table::Table;

pub fn run(lab: &Lab, table: &mut Table) {
    let subjects = [lab.unwatched(), lab.watched(GpuLayer::builder())];
    let stages = subjects.each_ref().map(|it| Stage::new(&it.gpu));
    for (usage, kind, limit) in [
        (Usage::OneTime, "one-time", Some(1000.0)),
        (Usage::Reusable, "reusable", None),
    ] {
        for zones in [10, lab.zones()] {
            let samples = interleave(lab.budget(1.0), subjects.len(), |at| {
                let (subject, stage) = (&subjects[at], &stages[at]);
                let _subscriber = tracing::dispatcher::set_default(&subject.dispatch);
                let mut is_recorded = false;
                let figures = turn(|| {
                    if !is_recorded {
                        stage.record(usage, || stage.spans(zones));
                        is_recorded = usage == Usage::Reusable;
                    }
                    let nanos = time(|| stage.submit());
                    subject.end_frame();
                    stage.wait();
                    [nanos]
                });
                subject.settle(zones);
                figures
            });
            table.excess(
                &format!("`vkQueueSubmit` of a {kind} buffer with {zones} zones"),
                samples.above(1, 0)[0],
                ("unwatched", samples.median(0)[0]),
                limit,
            );
        }
    }
}
