//! What a recording notes for a study, beside its log.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Action, Meter, Pass};
use crate::engine::device::Query;
use crate::engine::record::{Edge, Object};

/// Names a zone while it is recorded, when its place in the frame is not known yet.
///
/// It is a hash of the names and occurrences from the recording's root down. Zones of several
/// primaries may share one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key(pub(super) u64);

#[derive(Clone, Debug)]
pub(crate) struct ProbedZone {
    pub key: Key,
    /// What the pass asks for it, and why that could not be done.
    pub action: Option<Action>,
    pub failure: Option<&'static str>,
    /// How many of the recording's commands come before its start, and before its end.
    pub commands: (u32, u32),
    /// The render pass in which it starts or ends, as an index.
    pub target: Option<usize>,
    /// Whether it starts inside a render pass, after that pass's first draw.
    pub follows_draws: bool,
}

/// One render pass.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub attachments: Arc<Object>,
    pub pixels: u64,
    pub isolated: Option<(Edge, Edge)>,
    /// Why the pipe cannot be drained inside it.
    pub unsplittable: Option<&'static str>,
}

/// A draw or a dispatch, or a row of them that are alike.
#[derive(Clone, Debug)]
pub(crate) struct Use {
    pub zone: Option<u32>,
    pub pipeline: Option<Arc<Object>>,
    pub draws: bool,
    /// `None` in a secondary that continues its caller's render pass.
    pub target: Option<usize>,
}

/// Commands in a row that one query measures, or that none can.
#[derive(Clone)]
pub(crate) struct Segment {
    pub zone: Option<u32>,
    pub query: Result<Query, String>,
    pub edges: Option<(Edge, Edge)>,
}

pub(crate) type Claim = Arc<Arc<dyn Meter>>;

pub(crate) struct Findings {
    pub family: u32,
    /// In the order of the log's zones.
    pub zones: Vec<ProbedZone>,
    pub targets: Vec<Target>,
    pub uses: Vec<Use>,
    pub segments: Vec<Segment>,
    /// For each of the log's calls, the render pass that it is made in.
    pub call_targets: Vec<Option<usize>>,
    /// A primary's first and last timestamp.
    pub ends: (Edge, Edge),
    /// From its first counter query until it is submitted; see `Recorder::claim`.
    pub claim: Mutex<Option<Claim>>,
    /// Last, so that a meter keeps the profiling lock until the segments' pools are destroyed.
    pub pass: Arc<Pass>,
}
