//! What each contender adds to a frame, for each zone.

use testkit::rig::Usage;
use testkit::stage::{Queries, Stage};

use crate::contenders::{
    self, AUTO, BARE, CPP, CPP_FIELDS, CPP_SCOPED, Contender, FLOOR, NO_SINK, PAIR, PAUSED, TRACY,
    TRACY_FIELDS, TRACY_GPU_ONLY, TRACY_GPU_ONLY_FIELDS, UNPROFILED,
};
use crate::lab::Lab;
use crate::samples::{Samples, interleave, long_turn, time};
use crate::table::{Table, added, duration};

/// The zones of a small frame, in which the costs of the frame itself weigh more.
const FEW_ZONES: u32 = 100;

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
    fn turn(&mut self, zones: u32, factor: usize) -> [f64; 2] {
        let (stage, bracket) = (&self.stage, &mut self.bracket);
        let (subject, method) = (&self.contender.subject, &mut self.contender.method);
        let _layer = subject.choose_layer();
        let figures = long_turn(factor, || {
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
        // The pass is an automatic zone too.
        subject.settle(zones + u32::from(self.contender.name == AUTO));
        figures.map(|nanos| nanos / f64::from(zones))
    }
}

/// Every contender's nanoseconds for each zone, in frames of one size.
struct Results {
    zones: u32,
    names: Vec<&'static str>,
    samples: Samples<2>,
}

impl Results {
    fn measure(lab: &Lab, zones: u32, seconds: f64) -> Self {
        let contenders = contenders::all(lab, zones);
        let mut runners: Vec<_> = contenders.into_iter().map(Runner::new).collect();
        for runner in runners.iter_mut().filter(|it| it.contender.feeds_tracy) {
            lab.viewer.expect_zones(runner.contender.name, zones, || {
                runner.turn(zones, 1);
            });
        }
        Self {
            zones,
            names: runners.iter().map(|it| it.contender.name).collect(),
            samples: interleave(lab.budget(seconds), runners.len(), |at| {
                runners[at].turn(zones, (lab.zones() / zones) as usize)
            })
            .by_trimmed_mean(),
        }
    }

    fn index(&self, name: &str) -> usize {
        self.names.iter().position(|&it| it == name).unwrap()
    }

    fn above(&self, name: &str, baseline: &str) -> [f64; 2] {
        self.samples.above(self.index(name), self.index(baseline))
    }

    fn cpu(&self, name: &str) -> f64 {
        self.above(name, UNPROFILED)[0]
    }

    fn gpu(&self, name: &str) -> f64 {
        self.above(name, UNPROFILED)[1]
    }

    fn cells(&self, name: &str) -> [String; 2] {
        match name {
            UNPROFILED => self.samples.average(self.index(name)).map(duration),
            _ => self.above(name, UNPROFILED).map(added),
        }
    }

    fn label(&self, what: &str) -> String {
        format!("{what}, {} zones a frame", self.zones)
    }

    fn against_cpp(
        &self,
        table: &mut Table,
        what: &str,
        [ours, theirs]: [&str; 2],
        limit: Option<f64>,
    ) {
        let what = self.label(&format!("Application-thread time per zone, {what}"));
        if self.names.contains(&theirs) {
            table.ratio(&what, self.cpu(ours), (theirs, self.cpu(theirs)), limit);
        } else {
            let missing = "none: only `scripts/bench.sh` builds the C++";
            table.row(&what, &duration(self.cpu(ours)), missing, "", None);
        }
    }

    fn excess(&self, table: &mut Table, what: &str, [ours, base]: [&str; 2], limit: Option<f64>) {
        let more = self.above(ours, base)[0];
        table.excess(&self.label(what), more, (base, self.cpu(base)), limit);
    }
}

pub fn run(lab: &Lab, table: &mut Table) {
    let large = Results::measure(lab, lab.zones(), 12.0);
    let small = Results::measure(lab, FEW_ZONES, 40.0);

    for name in &large.names {
        let ([cpu, gpu], [cpu_in_small_frame, _]) = (large.cells(name), small.cells(name));
        table.contender(name, cpu, cpu_in_small_frame, gpu);
    }
    for (what, pair, limit) in [
        ("GPU-only Tracy sink", [TRACY_GPU_ONLY, CPP], Some(0.85)),
        ("automatic, GPU-only Tracy sink", [AUTO, CPP], Some(0.6)),
        ("Tracy sink with CPU zones", [TRACY, CPP_SCOPED], Some(0.95)),
        (
            "the same with one numeric and one text field",
            [TRACY_FIELDS, CPP_FIELDS],
            None,
        ),
    ] {
        large.against_cpp(table, what, pair, limit);
        small.against_cpp(table, what, pair, limit);
    }
    for (what, pair, limit) in [
        (
            "One numeric and one text field, GPU-only Tracy sink",
            [TRACY_GPU_ONLY_FIELDS, TRACY_GPU_ONLY],
            None,
        ),
        (
            "Our own share of a zone, no sink",
            [NO_SINK, FLOOR],
            Some(130.0),
        ),
        (
            "A span and its draw in an untimed recording",
            [PAUSED, BARE],
            Some(50.0),
        ),
    ] {
        large.excess(table, what, pair, limit);
        small.excess(table, what, pair, None);
    }
    table.ratio(
        "GPU time added per zone around small draws",
        large.gpu(NO_SINK),
        ("hand-written pair", large.gpu(PAIR)),
        Some(0.7),
    );
}
