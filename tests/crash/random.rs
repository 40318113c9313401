//! Random frames that hang at a random command.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use ash::vk::RenderingFlags as Flags;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[derive(Clone, Debug)]
enum Node {
    Work,
    Span(Vec<Node>),
    Pass(Vec<Node>),
    Secondary(Vec<Node>),
    PassOfSecondaries(Vec<Node>),
}

fn nodes() -> impl Strategy<Value = Vec<Node>> {
    let node = Just(Node::Work).prop_recursive(4, 24, 3, |inner| {
        let some = || prop::collection::vec(inner.clone(), 1..4);
        prop_oneof![
            4 => some().prop_map(Node::Span),
            1 => some().prop_map(Node::Pass),
            1 => some().prop_map(Node::Secondary),
            1 => some().prop_map(Node::PassOfSecondaries),
        ]
    });
    prop::collection::vec(node, 1..4)
}

fn count(nodes: &[Node]) -> usize {
    let one = |node: &Node| match node {
        Node::Work => 1,
        Node::Span(it) | Node::Pass(it) | Node::Secondary(it) | Node::PassOfSecondaries(it) => {
            count(it)
        }
    };
    nodes.iter().map(one).sum()
}

struct Scene<'a> {
    app: &'a App,
    hangs_at: usize,
    commands: Cell<usize>,
    truth: RefCell<HashMap<String, State>>,
}

impl Scene<'_> {
    /// What is illegal where it stands is recorded as its children.
    fn record(&self, cmd: Commands, nodes: &[Node], in_pass: bool, secondary: bool) {
        for node in nodes {
            match node {
                Node::Work => {
                    let hangs = self.commands.replace(self.commands.get() + 1) == self.hangs_at;
                    match (hangs, in_pass) {
                        (true, true) => cmd.hang_in_pass(),
                        (true, false) => cmd.hang(),
                        (false, true) => cmd.draw(0, 1),
                        (false, false) => cmd.work(0, 1),
                    }
                }
                Node::Span(children) => {
                    let commands = self.commands.get()..self.commands.get() + count(children);
                    let name = self.truth.borrow().len().to_string();
                    let state = match () {
                        () if commands.end <= self.hangs_at => State::Finished,
                        () if commands.start <= self.hangs_at => State::Running,
                        () => State::NotStarted,
                    };
                    self.truth.borrow_mut().insert(name.clone(), state);
                    let _span = cmd.enter(&name);
                    self.record(cmd, children, in_pass, secondary);
                }
                Node::Pass(children) if !in_pass && !secondary => {
                    cmd.pass(0, Flags::empty(), || {
                        self.record(cmd, children, true, false);
                    });
                }
                Node::Secondary(children) if !in_pass && !secondary => {
                    let record = |cmd: Commands| self.record(cmd, children, false, true);
                    cmd.execute(self.app.secondary(0).record(ONCE, record));
                }
                Node::PassOfSecondaries(children) if !in_pass && !secondary => {
                    cmd.pass(0, Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS, || {
                        for child in children.chunks(1) {
                            let record = |cmd: Commands| self.record(cmd, child, true, true);
                            cmd.execute(runs::in_pass(self.app, record));
                        }
                    });
                }
                Node::Pass(children)
                | Node::Secondary(children)
                | Node::PassOfSecondaries(children) => {
                    self.record(cmd, children, in_pass, secondary);
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_zone_reads_as_it_truly_stands_or_is_widened_and_running(
        submissions in prop::collection::vec(nodes(), 1..4),
        at: prop::sample::Index,
        mechanism in prop::sample::select(&MECHANISMS[..]),
        paused: bool,
    ) {
        let app = app(mechanism);
        if paused {
            app.seen.profiler.pause();
        }
        let scene = Scene {
            app: &app,
            hangs_at: at.index(submissions.iter().map(|nodes| count(nodes)).sum()),
            commands: Cell::new(0),
            truth: RefCell::default(),
        };
        for nodes in &submissions {
            app.run(0, |cmd| scene.record(cmd, nodes, false, false));
        }
        let report = crash(&app);
        let mut truth = scene.truth.take();
        for zone in report.queues()[0].submissions().iter().flat_map(|it| it.zones()) {
            let right = truth.remove(zone.name()) == Some(zone.state());
            let widened = zone.is_widened() && zone.state() == State::Running;
            prop_assert!(right || widened, "{zone} in {report}");
            prop_assert!(!zone.is_widened() || mechanism == Mechanism::Fills);
        }
        prop_assert!(truth.is_empty(), "{truth:?} is missing from {report}");
    }
}
