//! What a study learns from one frame.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::plan::{Action, FramePlan, Key};
use crate::engine::objects::Object;
use crate::model::{Callsite, QueueInfo, Work};

/// One timestamp.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timestamp {
    pub at: Instant,
    /// As the GPU wrote it.
    #[cfg_attr(
        not(feature = "nvperf"),
        allow(dead_code, reason = "only the sampler needs it")
    )]
    pub ticks: u64,
}

/// The pipeline or render target that all of a zone's commands use, if they agree on one.
#[derive(Clone, Debug, Default)]
pub(crate) enum CommonObject {
    #[default]
    None,
    One(Arc<Object>),
    Several,
}

impl CommonObject {
    pub(crate) fn add(&mut self, object: Option<&Arc<Object>>) {
        *self = match (&*self, object) {
            (Self::None, Some(object)) => Self::One(object.clone()),
            (Self::One(one), Some(object))
                if Arc::ptr_eq(one, object) || one.is_made_like(object) =>
            {
                return;
            }
            _ => Self::Several,
        };
    }

    pub(crate) fn one(&self) -> Option<&Object> {
        match self {
            Self::One(object) => Some(object),
            _ => None,
        }
    }
}

/// What one segment's query has counted.
#[derive(Clone, Debug)]
pub(crate) struct SegmentValues {
    /// What the query source decoded, added up over the views.
    pub values: Vec<f64>,
    /// How long the segment's commands took, for a query source that encloses all commands.
    pub nanos: Option<f64>,
}

/// A point between two commands of one run of a recording.
pub(crate) type Position = (usize, u32);

/// A zone, draw or dispatch.
#[derive(Clone)]
#[cfg_attr(test, derive(Default))]
pub(crate) struct ObservedZone {
    pub name: String,
    pub callsite: Option<Callsite>,
    /// The colour that the application gave it, or else its nearest ancestor.
    pub color: Option<u32>,
    pub fields: Vec<(String, String)>,
    pub is_command: bool,
    pub parent: Option<usize>,
    /// An index into the frame's primaries.
    pub primary: usize,
    /// Children included.
    pub work: Work,
    pub pipeline: CommonObject,
    pub attachments: CommonObject,
    /// The render areas of the passes that it draws in.
    pub pixels: u64,
    /// Whether its recording has run before.
    pub replayed: bool,
    /// Whether a label of an earlier command buffer makes it or splits it. Where that label ends
    /// was not known while recording, so nothing was measured for it.
    pub crosses_command_buffers: bool,
    /// `None` unless it was recorded for the study, and this is its first run.
    pub planned: Option<PlannedZone>,
    /// Its own segments, without its children's.
    pub segments: Vec<Result<SegmentValues, String>>,
}

/// What a frame's plan asked for one zone, and what came of it.
#[derive(Clone)]
pub(crate) struct PlannedZone {
    pub plan: Arc<FramePlan>,
    pub key: Key,
    pub action: Option<Action>,
    /// Why the action could not be carried out.
    pub failure: Option<String>,
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    pub position: Range<Position>,
    pub follows_draws: bool,
    /// Whether it starts or ends in a render pass that can be split, and in one that cannot.
    pub in_split_pass: bool,
    pub in_whole_pass: bool,
    /// That render pass's time in nanoseconds, if the plan isolates render passes.
    pub render_pass_nanos: Option<f64>,
}

impl ObservedZone {
    /// Its start and end, if `action` was carried out for it.
    pub(crate) fn interval(&self, action: Action) -> Option<(Timestamp, Timestamp)> {
        let planned = self
            .planned
            .as_ref()
            .filter(|planned| planned.action == Some(action) && planned.failure.is_none())?;
        planned.start.zip(planned.end)
    }
}

/// One run of a primary command buffer.
#[derive(Clone)]
pub(crate) struct Primary {
    pub queue: Arc<QueueInfo>,
    /// The number of its run, which is the first part of each position in it.
    pub run: usize,
    /// The plan that it was recorded for, if this is its first run.
    pub plan: Option<Arc<FramePlan>>,
    /// Its first and last timestamp.
    pub ends: Option<(Timestamp, Timestamp)>,
    /// Whether it runs commands outside every zone.
    pub has_unzoned: bool,
    /// The segments outside every node.
    pub segments: Vec<Result<SegmentValues, String>>,
    pub pixels: u64,
}

/// The sums of a query source's values.
#[derive(Clone, Debug)]
pub(crate) struct Totals {
    pub own: Vec<f64>,
    /// Children included.
    pub all: Vec<f64>,
}

/// One frame, or one submission of it.
#[derive(Clone, Default)]
pub(crate) struct Observed {
    pub primaries: Vec<Primary>,
    /// Queue by queue, in GPU order, parents before children.
    pub nodes: Vec<ObservedZone>,
}

impl Observed {
    pub(crate) fn append(&mut self, mut other: Self) {
        for node in &mut other.nodes {
            node.parent = node.parent.map(|parent| parent + self.nodes.len());
            node.primary += self.primaries.len();
        }
        self.nodes.append(&mut other.nodes);
        self.primaries.append(&mut other.primaries);
    }

    /// Roughly what it takes on the heap.
    pub(crate) fn heap_bytes(&self) -> usize {
        let of_zone = |zone: &ObservedZone| {
            let texts =
                (zone.fields.iter()).map(|(name, value)| name.capacity() + value.capacity());
            let lists = size_of_val(&*zone.fields) + size_of_val(&*zone.segments);
            zone.name.capacity() + texts.sum::<usize>() + lists
        };
        let zones = self.nodes.iter().map(of_zone).sum::<usize>();
        size_of::<Self>()
            + self.primaries.capacity() * size_of::<Primary>()
            + self.nodes.capacity() * size_of::<ObservedZone>()
            + zones
    }

    pub(crate) fn pixels(&self) -> u64 {
        self.primaries.iter().map(|primary| primary.pixels).sum()
    }

    /// Adds up `len` terms of each segment, for the frame (`None`) and for each node.
    ///
    /// A node has no totals if one of its segments, or of its children's, was not measured.
    pub(crate) fn totals(
        &self,
        len: usize,
        term: impl Fn(&SegmentValues, usize) -> f64,
    ) -> Vec<(Option<usize>, Result<Totals, String>)> {
        let own = |segments: &mut dyn Iterator<Item = &Result<SegmentValues, String>>| {
            let mut own = vec![0.0; len];
            for segment in segments {
                let segment = segment.as_ref().map_err(String::clone)?;
                own.iter_mut()
                    .enumerate()
                    .for_each(|(index, sum)| *sum += term(segment, index));
            }
            Ok(Totals {
                all: own.clone(),
                own,
            })
        };
        let frame = own(&mut self.primaries.iter().flat_map(|primary| &primary.segments));
        let mut totals = vec![(None, frame)];
        totals.extend(
            self.nodes
                .iter()
                .enumerate()
                .map(|(index, node)| (Some(index), own(&mut node.segments.iter()))),
        );
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let child = totals[index + 1].1.clone();
            match (
                &mut totals[node.parent.map_or(0, |parent| parent + 1)].1,
                child,
            ) {
                (Ok(parent), Ok(child)) => parent
                    .all
                    .iter_mut()
                    .zip(child.all)
                    .for_each(|(sum, value)| *sum += value),
                (parent @ Ok(_), Err(reason)) => *parent = Err(reason),
                (Err(_), _) => {}
            }
            if let Some(failure) = node
                .planned
                .as_ref()
                .and_then(|planned| planned.failure.clone())
            {
                totals[index + 1].1 = Err(failure);
            }
        }
        totals
    }
}
