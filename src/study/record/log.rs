//! What a recording notes for a study, beside its log.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::engine::log::QuerySlot;
use crate::engine::objects::Object;
use crate::study::plan::{Action, FramePlan, Key, QuerySource, Scope};
use crate::study::query_pool::Query;

/// What a study notes of one zone.
#[derive(Clone, Debug)]
pub(crate) struct RecordedStudyZone {
    pub key: Key,
    /// What the plan asks for it, and why that could not be done.
    pub action: Option<Action>,
    pub failure: Option<&'static str>,
    /// The timestamps at its start and its end.
    pub slots: (QuerySlot, QuerySlot),
    /// How many of the recording's commands come before its start, and before its end.
    pub commands: (u32, u32),
    /// The render pass in which it starts or ends, as an index.
    pub pass: Option<usize>,
    /// Whether it starts inside a render pass, after that pass's first draw.
    pub follows_draws: bool,
}

/// One render pass.
#[derive(Clone, Debug)]
pub(crate) struct StudiedPass {
    pub attachments: Arc<Object>,
    pub pixels: u64,
    /// Whether it goes on with a suspended pass, and so draws on the same pixels.
    pub resumes: bool,
    pub isolated: Option<(QuerySlot, QuerySlot)>,
    /// Why the pipe cannot be drained inside it.
    pub unsplittable: Option<&'static str>,
}

/// Where a secondary command buffer runs, among its caller's render passes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StudiedCall {
    pub in_pass: Option<usize>,
    pub passes_begun: usize,
}

/// A draw or a dispatch, or a row of them that are alike.
#[derive(Clone, Debug)]
pub(crate) struct PipelineUse {
    pub zone: Option<u32>,
    pub pipeline: Option<Arc<Object>>,
    pub draws: bool,
    /// `None` in a secondary that continues its caller's render pass.
    pub pass: Option<usize>,
}

/// Commands in a row that one query measures, or that none can.
#[derive(Clone)]
pub(crate) struct Segment {
    pub zone: Option<u32>,
    pub query: Result<Query, String>,
    pub slots: Option<(QuerySlot, QuerySlot)>,
}

/// Held by each recording that has counter queries and has not been submitted. While one lives, no
/// recording may use another source of them.
pub(crate) type Claim = Arc<Arc<dyn QuerySource>>;

/// All that a study has noted for one recording.
pub(crate) struct StudyLog {
    pub family: u32,
    /// In the order of the log's zones.
    pub zones: Vec<RecordedStudyZone>,
    pub passes: Vec<StudiedPass>,
    pub uses: Vec<PipelineUse>,
    pub segments: Vec<Segment>,
    /// One for each of the log's calls.
    pub calls: Vec<StudiedCall>,
    /// A primary's first and last timestamp.
    pub ends: (QuerySlot, QuerySlot),
    /// Whether it has a command that lies in none of its zones.
    pub has_unzoned: bool,
    /// From its first counter query until it is submitted; see `Segments::claim`.
    pub claim: Mutex<Option<Claim>>,
    /// How often it has been submitted. Held while its queries are read or reset.
    pub submits: Mutex<u32>,
    /// Last, as its query source must keep the profiling lock until the segments' pools are gone.
    pub plan: Arc<FramePlan>,
}

impl StudyLog {
    pub(super) fn new(plan: Arc<FramePlan>, family: u32) -> Self {
        Self {
            family,
            zones: Vec::new(),
            passes: Vec::new(),
            uses: Vec::new(),
            segments: Vec::new(),
            calls: Vec::new(),
            ends: (QuerySlot::UNSET, QuerySlot::UNSET),
            has_unzoned: false,
            claim: Mutex::default(),
            submits: Mutex::default(),
            plan,
        }
    }

    pub(super) fn scope(&self) -> Option<Scope> {
        Some(self.plan.query_source.as_ref()?.scope())
    }
}
