//! The time inside `vkQueueSubmit`.

use testkit::rig::Usage;
use testkit::stage::{Queries, Stage};
use tracing_vulkan::GpuLayer;

use crate::lab::Lab;
use crate::samples::{interleave, time, turn};
use crate::table::Table;

/// The subject that shows what the driver itself takes, at the submit, for each timestamp.
const BY_HAND: usize = 2;

/// The size of buffer that the targets are for.
const FEW_ZONES: u32 = 10;

fn stamped_draws(stage: &Stage, queries: &Queries, zones: u32) {
    for zone in 0..zones {
        queries.write(stage.cmd, zone);
        stage.draw();
    }
    queries.write(stage.cmd, zones);
}

pub fn run(lab: &Lab, table: &mut Table) {
    let subjects = [
        lab.unwatched(),
        lab.watched(GpuLayer::builder()),
        lab.unwatched(),
    ];
    let stages = subjects.each_ref().map(|it| Stage::new(&it.gpu));
    for (usage, kind, limit) in [
        (Usage::OneTime, "one-time", 1500.0),
        (Usage::Reusable, "reusable", 8000.0),
    ] {
        for zones in [FEW_ZONES, lab.zones()] {
            let queries = Queries::new(&subjects[BY_HAND].gpu, zones + 1);
            let samples = interleave(lab.budget(1.0), subjects.len(), |at| {
                let (subject, stage) = (&subjects[at], &stages[at]);
                let _layer = subject.choose_layer();
                let mut is_recorded = false;
                let figures = turn(|| {
                    if !is_recorded {
                        stage.record(usage, || match at {
                            BY_HAND => stamped_draws(stage, &queries, zones),
                            _ => stage.spans(zones),
                        });
                        is_recorded = usage == Usage::Reusable;
                    }
                    let nanos = time(|| stage.submit());
                    subject.end_frame();
                    stage.wait();
                    if at == BY_HAND {
                        queries.reset();
                    }
                    [nanos]
                });
                subject.settle(zones);
                figures
            });
            table.excess(
                &format!("`vkQueueSubmit` of a {kind} buffer with {zones} zones"),
                samples.above(1, 0)[0],
                ("unwatched", samples.average(0)[0]),
                None,
            );
            table.excess(
                "The same, above a buffer with as many timestamps written by hand",
                samples.above(1, BY_HAND)[0],
                ("by hand", samples.average(BY_HAND)[0]),
                (zones == FEW_ZONES).then_some(limit),
            );
        }
    }
}
