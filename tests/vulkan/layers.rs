//! Beside other layers, and under filters.

use std::sync::{Arc, Mutex};

use tracing::span::{Attributes, Id};
use tracing::{Event, Subscriber, debug_span};
use tracing_subscriber::filter::{LevelFilter, filter_fn};
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, Layer, registry, reload};

use crate::prelude::*;

/// Notes the spans and events that reach it.
#[derive(Clone, Default)]
struct Witness(Arc<Mutex<Vec<&'static str>>>);

impl Witness {
    fn seen(&self) -> String {
        self.0.lock().unwrap().join(",")
    }
}

impl<S: Subscriber> Layer<S> for Witness {
    fn on_new_span(&self, span: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        self.0.lock().unwrap().push(span.metadata().name());
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if event.metadata().target() == module_path!() {
            self.0.lock().unwrap().push("event");
        }
    }
}

fn rig_of(capture: Capture) -> Rig {
    paced(Rig::on(capture, &Config::default()))
}

fn builder() -> Builder {
    patient(GpuLayer::builder())
}

fn scene(rig: &Rig) -> String {
    rig.run(&[rig.record(|cmd| {
        let _frame = info_span!("frame", gpu = true).entered();
        let _cpu = info_span!("cpu").entered();
        tracing::info!("recording");
        debug_span!("detail", gpu = true).in_scope(|| leaf(rig, cmd, "draw"));
    })]);
    rig.tree()
}

#[test]
fn layers_on_both_sides_see_everything() {
    let (inner, outer) = (Witness::default(), Witness::default());
    let rig = rig_of(Capture::with_subscriber(builder(), |layer, _| {
        registry()
            .with(inner.clone())
            .with(layer)
            .with(outer.clone())
    }));
    assert_eq!(scene(&rig), "frame(detail(draw))");
    assert_eq!(
        [inner.seen(), outer.seen()],
        ["frame,cpu,event,detail,leaf"; 2]
    );
}

#[test]
fn an_env_filter_chooses_the_zones() {
    let rig = rig_of(Capture::with_subscriber(builder(), |layer, _| {
        registry().with(layer).with(EnvFilter::new("info"))
    }));
    assert_eq!(scene(&rig), "frame(draw)");
}

#[test]
fn each_layer_keeps_to_its_own_filter() {
    let witness = Witness::default();
    let rig = rig_of(Capture::with_subscriber(builder(), |layer, _| {
        registry()
            .with(layer.with_filter(filter_fn(|span| span.name() != "frame")))
            .with(witness.clone().with_filter(LevelFilter::INFO))
    }));
    assert_eq!(scene(&rig), "detail(draw)");
    assert_eq!(witness.seen(), "frame,cpu,event,leaf");
}

#[test]
fn a_warning_reaches_a_later_layer_that_has_a_filter() {
    let rig = rig_of(Capture::with_subscriber(builder(), |layer, warnings| {
        registry()
            .with(layer)
            .with(warnings.with_filter(LevelFilter::WARN))
    }));
    drop(info_span!("wrong", gpu = 1_u64).entered());
    assert!(rig.capture.wait_for_warning("`wrong`").contains(file!()));
}

fn reload_in_mid_span(rig: &Rig, set: impl Fn(LevelFilter)) {
    rig.run(&[rig.record(|cmd| {
        let enabled = info_span!("enabled", gpu = true).entered();
        leaf(rig, cmd, "a");
        set(LevelFilter::OFF);
        leaf(rig, cmd, "hidden");
        drop(enabled);
        let disabled = info_span!("disabled", gpu = true).entered();
        set(LevelFilter::INFO);
        leaf(rig, cmd, "b");
        drop(disabled);
        leaf(rig, cmd, "c");
    })]);
    assert_eq!(rig.tree(), "enabled(a),b,c");
}

#[test]
fn a_global_filter_may_be_reloaded_in_mid_span() {
    let (filter, handle) = reload::Layer::new(LevelFilter::INFO);
    let rig = rig_of(Capture::with_subscriber(builder(), |layer, _| {
        registry().with(filter).with(layer)
    }));
    reload_in_mid_span(&rig, |level| handle.reload(level).unwrap());
}

#[test]
fn the_filter_of_this_layer_may_be_reloaded_in_mid_span() {
    let (filter, handle) = reload::Layer::new(LevelFilter::INFO);
    let rig = rig_of(Capture::with_subscriber(builder(), |layer, warnings| {
        registry().with(layer.with_filter(filter)).with(warnings)
    }));
    reload_in_mid_span(&rig, |level| handle.reload(level).unwrap());
}

#[test]
fn a_test_for_a_disabled_level_does_not_swallow_the_next_event_of_a_filtered_layer() {
    fn log() {
        // The first round registers the callsites, which hides the fault.
        for _ in 0..3 {
            let _ = tracing::enabled!(Level::DEBUG);
            tracing::error!("must arrive");
        }
    }
    let filtered = || {
        let witness = Witness::default();
        (witness.clone().with_filter(LevelFilter::INFO), witness)
    };
    let (layer, witness) = filtered();
    let gpu_layer = || builder().build().0;
    tracing::subscriber::with_default(registry().with(layer).with(gpu_layer()), log);
    assert_eq!(witness.seen(), "event,event,event");

    // The stack that the manual recommends, whose last filter lets more through than the first.
    let (layer, witness) = filtered();
    let stack = registry().with(layer).with(gpu_layer());
    tracing::subscriber::with_default(stack.with(LevelFilter::DEBUG), log);
    assert_eq!(witness.seen(), "event,event,event");
}
