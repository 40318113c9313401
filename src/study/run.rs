//! A study from start to end, on its own thread.

use std::sync::Arc;

use super::choice::Choice;
use super::costs::{CostFrames, Costs};
use super::device::StudyDevice;
use super::frames::FrameRunner;
use super::reference::{NAMED_STRAYS, ReferenceFrame};
use super::selected_source::Column;
use super::survey::{self, Survey};
use super::{Measurement, Metric, Missing, Request, Results, Row, RowKind};
use crate::model::{Error, UNZONED};

pub(super) fn run(
    device: &Arc<StudyDevice>,
    request: &Request,
    frames: &mut FrameRunner<'_>,
) -> Result<Results, Error> {
    device.raw.health.fail_point("study");
    let mut choice = Choice::new(device, request);
    choice
        .notes
        .extend(device.raw.quirks.wrong_times.map(String::from));
    for selected in &mut choice.sources {
        choice.notes.extend(selected.source.start().err());
    }
    let survey = Survey::take(request, frames)?;
    let typical = survey.typical().ok_or_else(|| {
        let idle = "nothing was submitted while it ran; keep rendering until it is done";
        Error::Study(missed_frames(frames).unwrap_or_else(|| idle.into()))
    })?;
    let mut reference = ReferenceFrame::new(typical.clone(), request);
    let mut costs = Costs::new(&reference);
    for frame in &survey.0 {
        costs.take(&mut reference, frame);
    }

    let needs = CostFrames::of(&choice.costs);
    let per_repeat = choice.frames(
        costs.plans(&reference, needs).len(),
        reference.isolation_plans().len(),
    );
    frames.shared.set_total(per_repeat * request.repeats);
    let plans = (0..request.repeats)
        .flat_map(|_| costs.plans(&reference, needs))
        .collect();
    frames.run(plans, |frame| costs.take(&mut reference, frame))?;

    let mut columns = Vec::new();
    for selected in &mut choice.sources {
        columns.extend(selected.take(
            frames,
            &mut reference,
            request.repeats,
            &mut choice.notes,
        )?);
    }
    let mut results = merge(device, &choice, &reference, &costs, &columns);
    results.frames = frames.taken;
    results.rows[0].values[0] = survey.frame_time(true);
    [results.frame_without_zones, results.frame_with_zones] =
        [false, true].map(|timed| survey.frame_time(timed).ok());
    results.timeline_gpu_time = survey::gpu_time(&reference.frame);
    match survey::gaps(&reference.frame) {
        Ok(gaps) => results.gaps = gaps,
        Err(why) => results
            .notes
            .push(format!("the frame's gaps are unknown: {why}")),
    }
    if !results.gaps.is_empty() && !device.raw.support.calibrated_timestamps {
        let note =
            "the GPU's clock cannot be calibrated, so gaps between submissions are estimates";
        results.notes.push(note.into());
    }
    if reference
        .frame
        .primaries
        .iter()
        .any(|primary| primary.has_unzoned)
    {
        results.unzoned = Some(unzoned_row(&results, &survey));
    }
    if frames.give_ups > 0 {
        let note = "the study stopped waiting for new recordings, so rows may rest on fewer \
                    repeats or have no value; record the scene in every frame while it runs";
        results.notes.push(note.into());
    }
    results.notes.extend(missed_frames(frames));
    results.notes.extend(notes(&reference, request));
    for selected in &mut choice.sources {
        selected.source.finish(&mut results);
    }
    Ok(results)
}

fn missed_frames(frames: &FrameRunner<'_>) -> Option<String> {
    let missed = frames.inbox.missed_frames;
    (missed > 0).then(|| {
        format!(
            "frames left out to bound the study's memory: {missed}, so rows may rest on fewer \
             repeats or have no value; give spans shorter fields, or study fewer commands"
        )
    })
}

fn unzoned_row(results: &Results, survey: &Survey) -> Row {
    let value = |(metric, frame): (&Metric, &Result<Measurement, Missing>)| {
        if metric.name() == Metric::TIME {
            return survey.unzoned_time();
        }
        // What the frame has without its children.
        let frame = frame.as_ref().map_err(Missing::clone)?;
        let own = frame
            .own
            .ok_or_else(|| Missing::because("it cannot be told apart from the zones'"))?;
        Ok(Measurement {
            median: own,
            min: own,
            max: own,
            own: None,
            upper_bound: None,
            caveat: frame
                .caveat
                .clone()
                .or(Some("its spread is not known".into())),
            samples: frame.samples,
        })
    };
    Row {
        path: UNZONED.to_owned(),
        parent: Some(0),
        values: results
            .metrics
            .iter()
            .zip(&results.rows[0].values)
            .map(value)
            .collect(),
        ..Row::new(RowKind::Unzoned, UNZONED, &results.metrics)
    }
}

/// What the user should know about zones that have no row, or were not picked.
fn notes(reference: &ReferenceFrame, request: &Request) -> impl Iterator<Item = String> {
    let (fitting, cap) = (reference.fitting, request.max_zones);
    let picks = match fitting {
        0 if reference.len() == 0 => Some(
            "the frame has no zones; give spans a `gpu` field, and record their command buffers in every frame".into(),
        ),
        0 => Some("no zone fits the request; compare its patterns with the paths of the rows".into()),
        _ => (fitting > cap).then(|| {
            format!("{cap} of the {fitting} zones that fit the request were measured; raise `Request::max_zones`")
        }),
    };
    let strays = &reference.strays;
    let strays = (!strays.is_empty()).then(|| {
        let named: Vec<_> = strays
            .iter()
            .take(NAMED_STRAYS)
            .map(|path| format!("`{path}`"))
            .collect();
        let more = if strays.len() > named.len() {
            " and others"
        } else {
            ""
        };
        format!(
            "only some frames have {}{more}, so there is no row for that; hold the scene still",
            named.join(", ")
        )
    });
    picks.into_iter().chain(strays)
}

fn merge(
    device: &StudyDevice,
    choice: &Choice,
    reference: &ReferenceFrame,
    costs: &Costs,
    columns: &[Column],
) -> Results {
    let taken = choice
        .sources
        .iter()
        .flat_map(|selected| &selected.selection.metrics);
    let metrics: Arc<[Metric]> = choice.costs.iter().chain(taken).cloned().collect();
    let mut rows = reference.rows(&metrics);
    for (index, row) in rows.iter_mut().enumerate() {
        let item = index.checked_sub(1);
        let spoiled = item.and_then(|item| reference.spoiled[item].clone());
        let if_picked = |measure: &dyn Fn() -> Result<Measurement, Missing>| match item
            .is_none_or(|item| reference.picked[item])
        {
            true => measure(),
            false => Err(Missing::NotRequested),
        };
        let cost = |metric: &Metric| match (item, metric.name()) {
            (None, _) => Err(Missing::because("it is measured for zones only")),
            (Some(_), Metric::TIME) if row.kind != RowKind::Zone => {
                Err(Missing::because("ordinary profiling times zones only"))
            }
            (Some(item), Metric::TIME) => costs.time(item),
            (Some(item), Metric::EPC) => if_picked(&|| costs.epc(item)),
            (Some(item), Metric::FPC) => if_picked(&|| costs.fpc(reference, item)),
            (Some(item), _) => if_picked(&|| costs.idc(item)),
        };
        let values = choice.costs.iter().map(cost).chain(
            columns
                .iter()
                .map(|column| if_picked(&|| column[index].measurement())),
        );
        row.values = values
            .map(|value| spoiled.clone().map_or(value, Err))
            .collect();
        if item.is_some_and(|item| reference.varies[item]) {
            for value in row.values.iter_mut().flatten() {
                value
                    .caveat
                    .get_or_insert("its work was not the same in every frame".into());
            }
        }
        row.render_pass_epc = item
            .filter(|_| row.picked && spoiled.is_none())
            .and_then(|item| costs.render_pass_epc(item));
    }
    Results {
        notes: choice.notes.clone(),
        ..Results::new(
            &device.raw.support.name,
            &device.raw.support.driver,
            metrics,
            rows,
        )
    }
}
