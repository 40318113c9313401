//! Packs metrics into as few passes as it can.

use super::catalog::{Catalog, Entry};
use super::defaults::DEFAULTS;
use crate::study::counters::nvperf::bindings::{Chip, Config, Formula};
use crate::study::source::Selection;

/// Metrics that share a configuration.
pub(super) struct Group {
    pub config: Config,
    pub formulas: Vec<Formula>,
    /// For each formula, its index in the selection.
    pub metrics: Vec<usize>,
}

/// Takes from `names` those that are or look like the chip's.
pub(super) fn plan(
    catalog: &Catalog,
    names: &mut Vec<String>,
    defaults: bool,
) -> (Vec<Group>, Selection) {
    let standard = DEFAULTS.iter().filter(|_| defaults);
    let wanted: Vec<_> = (standard.map(|known| known.name.to_owned()))
        .chain(names.drain(..))
        .collect();
    let (mut groups, mut selection) = (Vec::new(), Selection::default());
    for (index, name) in wanted.iter().enumerate() {
        if wanted[..index].contains(name) {
            continue;
        }
        let Some(Entry { metric, formula }) = catalog.find(name) else {
            match catalog.explain(name) {
                Some(note) => selection.notes.push(note),
                None => names.push(name.clone()),
            }
            continue;
        };
        match add(&catalog.chip, &mut groups, formula, selection.metrics.len()) {
            Ok(()) => selection.metrics.push(metric),
            Err(reason) => selection
                .notes
                .push(format!("`{name}` is left out: {reason}")),
        }
    }
    selection.sets = groups.iter().map(|group| group.config.passes).sum();
    selection.isolates = true;
    (groups, selection)
}

fn add(
    chip: &Chip,
    groups: &mut Vec<Group>,
    formula: Formula,
    metric: usize,
) -> Result<(), String> {
    let alone = chip.configure(&[formula])?;
    // What fits one pass stays in one, so that all of its counters come from the same frame.
    let alike = |group: &&mut Group| (group.config.passes == 1) == (alone.passes <= 1);
    for group in groups.iter_mut().filter(alike) {
        let formulas = [&group.formulas[..], &[formula]].concat();
        if let Ok(config) = chip.configure(&formulas)
            && config.passes < group.config.passes + alone.passes.max(1)
        {
            (group.config, group.formulas) = (config, formulas);
            group.metrics.push(metric);
            return Ok(());
        }
    }
    if alone.passes == 0 {
        return Err("it needs no counter of its own; ask for another metric before it".into());
    }
    groups.push(Group {
        config: alone,
        formulas: vec![formula],
        metrics: vec![metric],
    });
    Ok(())
}
