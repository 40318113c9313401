//! What each contender adds to a frame, for each zone.

use testkit::rig::Usage;
use testkit::stage::{Queries, Stage};

use crate::contenders::{
    self, BARE, CPP, CPP_SCOPED, Contender, FLOOR, NO_SINK, PAIR, PAUSED, TRACY, TRACY_GPU_ONLY,
    UNPROFILED,
};
use crate::lab::Lab;
use crate::samples::{interleave, time, turn};
use crate::table::{Table, added, duration};

struct Runner {
    contender: Contender,
    stage: Stage,
    /// Around the whole command buffer.
    bracket: Queries,
}

impl Runner {
    fn new(contender: Contender) -> Self {
        Self {
            stage: Stage::new(&contender.subject.gpu),
            bracket: Queries::new(&contender.subject.gpu, 2),
            contender,
        }
    }

    /// Nanoseconds for each zone, on this thread and on the GPU.
    fn turn(&mut self, zones: u32) -> [f64; 2] {
        let (stage, bracket) = (&self.stage, &mut self.bracket);
        let (subject, method) = (&self.contender.subject, &mut self.contender.method);
        let _subscriber = tracing::dispatcher::set_default(&subject.dispatch);
        let figures = turn(|| {
            let recording = time(|| {
                stage.gpu.record_into(stage.cmd, Usage::OneTime, |cmd| {
                    bracket.write(cmd, 0);
                    method.prepare(stage);
                    stage.pass(|| method.zones(stage, zones));
                    bracket.write(cmd, 1);
                });
                stage.submit();
                subject.end_frame();
            });
            stage.wait();
            let collecting = time(|| method.collect());
            method.tidy();
            [recording + collecting, bracket.take_interval()]
        });
        subject.settle(zones);
        figures.map(|nanos| nanos / f64::from(zones))
    }
}

pub fn run(lab: &Lab, table: &mut Table) {
    let zones = lab.zones();
    let mut runners: Vec<_> = contenders::all(lab).into_iter().map(Runner::new).collect();
    for runner in runners.iter_mut().filter(|it| it.contender.feeds_tracy) {
        lab.viewer.expect_zones(runner.contender.name, zones, || {
            runner.turn(zones);
        });
    }
    let samples = interleave(lab.budget(12.0), runners.len(), |at| {
        runners[at].turn(zones)
    });

    let find = |name| runners.iter().position(|it| it.contender.name == name);
    let above = |name, baseline| samples.above(find(name).unwrap(), find(baseline).unwrap());
    let cpu = |name| above(name, UNPROFILED)[0];
    let gpu = |name| above(name, UNPROFILED)[1];

    for Runner { contender, .. } in &runners {
        let [cpu, gpu] = match contender.name {
            UNPROFILED => samples.median(find(UNPROFILED).unwrap()).map(duration),
            name => above(name, UNPROFILED).map(added),
        };
        table.contender(contender.name, cpu, gpu);
    }
    for (what, ours, theirs, limit) in [
        ("GPU-only Tracy sink", TRACY_GPU_ONLY, CPP, 0.8),
        ("Tracy sink with CPU zones", TRACY, CPP_SCOPED, 0.9),
    ] {
        let what = format!("Application-thread time per zone, {what}");
        if find(theirs).is_some() {
            table.ratio(&what, cpu(ours), (theirs, cpu(theirs)), limit);
        } else {
            let missing = "none: only `scripts/bench.sh` builds the C++";
            table.row(&what, &duration(cpu(ours)), missing, "", None);
        }
    }
    table.excess(
        "Our own share of a zone, no sink",
        above(NO_SINK, FLOOR)[0],
        ("bare span and one timestamp", cpu(FLOOR)),
        Some(50.0),
    );
    table.excess(
        "A span and its draw in an untimed recording",
        above(PAUSED, BARE)[0],
        ("bare span", cpu(BARE)),
        Some(15.0),
    );
    table.ratio(
        "GPU time added per zone around small draws",
        gpu(NO_SINK),
        ("hand-written pair", gpu(PAIR)),
        0.7,
    );
}
