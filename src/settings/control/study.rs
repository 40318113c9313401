//! The study that settings ask for.

use std::sync::{Arc, Weak};

use crate::engine::shared::ProfilerShared;
use crate::model::{Error, NoticeKind};
use crate::settings::parse::Settings;
use crate::settings::status::StatusFile;
use crate::study::{self, Metric, Missing, ReportWriter, Request, Results, Studies, Study};

pub(super) fn request(settings: &Settings<'_>) -> Option<Request> {
    let mut request = Request::new()
        .report(ReportWriter::new(settings.study.as_ref()?))
        .commands(settings.study_commands)
        .counters(settings.study_counters);
    request = settings.study_zones.iter().fold(request, Request::zones);
    request = (settings.study_metrics.iter()).fold(request, Request::add_metric);
    Some((settings.study_repeats.into_iter()).fold(request, Request::repeats))
}

pub(super) struct PlannedStudy {
    /// `None` once it has started, and if none was asked for.
    request: Option<Request>,
    started: Option<Study>,
    studies: Weak<Studies>,
    status: Option<Arc<StatusFile>>,
}

impl PlannedStudy {
    pub(super) fn new(
        request: Option<Request>,
        studies: &Arc<Studies>,
        status: Option<Arc<StatusFile>>,
    ) -> Self {
        Self {
            request,
            started: None,
            studies: Arc::downgrade(studies),
            status,
        }
    }

    /// Only the first call has an effect.
    pub(super) fn start(&mut self, profiler: &ProfilerShared) {
        let (Some(request), Some(studies)) = (self.request.take(), self.studies.upgrade()) else {
            return;
        };
        let (status, health) = (self.status.clone(), profiler.health.clone());
        let tell = move |result: &Result<Results, Error>| {
            let table = result.as_ref().map_err(Error::to_string).and_then(table);
            match (&status, table) {
                (Some(status), table) => status.update(|status| status.study = Some(table)),
                (None, Err(error)) => health.notice(NoticeKind::Sink, error),
                (None, Ok(_)) => {}
            }
        };
        let request = request.on_done(tell.clone());
        match study::start(&studies, profiler.latest_frame().as_ref(), request) {
            Ok(study) => self.started = Some(study),
            Err(error) => tell(&Err(error)),
        }
    }

    pub(super) fn show_progress(&self) {
        if let (Some(status), Some(study)) = (&self.status, &self.started) {
            let progress = (study.progress().done(), study.progress().total());
            status.update(|status| status.study_progress = Some(progress));
        }
    }
}

/// The error says why there is no report that is worth opening.
fn table(results: &Results) -> Result<String, String> {
    if let Some(Err(error)) = results.report_dir() {
        return Err(error.to_string());
    }
    let zones = results.rows().iter().skip(1);
    let mut costs = zones.flat_map(|row| [Metric::EPC, Metric::IDC].map(|metric| row.get(metric)));
    if costs.clone().any(|cost| cost.is_ok()) {
        return Ok(results.to_string());
    }
    let why = costs.find_map(|cost| cost.err().filter(|why| *why != Missing::NotRequested));
    let why = match why {
        Some(Missing::FramesDiffer) => "its frames differ; hold the scene still, or if the \
            program ends no frames, give the submits of one iteration as `submits-per-frame=N`"
            .to_owned(),
        Some(why) => why.to_string(),
        None => "no zone was picked; check the patterns, and that the frame has zones".to_owned(),
    };
    let notes = results.notes().iter().map(|note| format!("; note: {note}"));
    let notes = String::from_iter(notes);
    Err(format!("the study measured no cost: {why}{notes}"))
}
