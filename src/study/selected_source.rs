//! Runs the frames that one source needs, and collects its readings.

use super::Missing;
use super::frames::FrameRunner;
use super::plan::FramePlan;
use super::reference::ReferenceFrame;
use super::samples::Samples;
use super::source::{Method, Selection, Source};
use crate::model::Error;

/// A source, and what it takes of the request.
pub(super) struct SelectedSource {
    pub source: Box<dyn Source>,
    pub selection: Selection,
}

/// One metric's samples: the frame's, and then each item's.
pub(super) type Column = Vec<Samples>;

impl SelectedSource {
    pub(super) fn take(
        &mut self,
        frames: &mut FrameRunner<'_>,
        reference: &mut ReferenceFrame,
        repeats: usize,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Column>, Error> {
        let mut columns =
            vec![vec![Samples::default(); reference.len() + 1]; self.selection.metrics.len()];
        let mut failure = None;
        let earlier_give_ups = frames.give_ups;
        for set in 0..self.selection.sets {
            // The levels to isolate, last first.
            let levels = 0..reference.isolation_plans().len();
            let mut bursts: Vec<Option<usize>> = match self.selection.isolates {
                true => (0..repeats)
                    .flat_map(|_| levels.clone().rev())
                    .map(Some)
                    .collect(),
                false => vec![None],
            };
            while let Some(burst) = bursts.pop() {
                let method = failure.clone().map_or_else(|| self.source.begin(set), Err);
                let plans = match method {
                    Ok(Method::Isolate) => (burst.into_iter())
                        .map(|level| reference.isolation_plans().swap_remove(level))
                        .collect(),
                    Ok(Method::Queries(query_source)) => (0..repeats)
                        .map(|_| FramePlan {
                            query_source: Some(query_source.clone()),
                            ..reference.plan([])
                        })
                        .collect(),
                    Err(reason) => {
                        frames
                            .shared
                            .advance(if burst.is_some() { 1 } else { repeats });
                        failure = Some(reason);
                        continue;
                    }
                };
                frames.run(plans, |frame| {
                    let items = reference.match_frame(frame);
                    let readings = self.source.read(set, frame).unwrap_or_else(|reason| {
                        failure = Some(reason);
                        Vec::new()
                    });
                    for reading in readings {
                        if let Some(row) =
                            reading.node.map_or(Some(0), |node| Some(items[node]? + 1))
                        {
                            columns[reading.metric][row].add(reading.sample);
                        }
                    }
                })?;
                if self.source.wants_again() {
                    frames.shared.add_to_total(1);
                    bursts.push(burst);
                }
            }
        }
        let reason = (failure.as_deref().map(Missing::because))
            .or((frames.give_ups > earlier_give_ups).then_some(Missing::NotRecordedAnew));
        for column in &mut columns {
            column[0].add(Err(reason
                .clone()
                .unwrap_or_else(|| Missing::because("it is measured for zones only"))));
            column[1..]
                .iter_mut()
                .filter_map(|samples| Some((samples, reason.clone()?)))
                .for_each(|(samples, reason)| samples.add(Err(reason)));
        }
        notes.extend(failure);
        Ok(columns)
    }
}
