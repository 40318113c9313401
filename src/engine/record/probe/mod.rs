//! How a recording is made while a study runs.
//!
//! The zones are kept as always, but get timestamps only where the frame's [`Pass`] says so.

mod edges;
mod findings;
mod observed;
mod pass;
mod segments;
mod targets;

pub(super) use edges::Probe;
pub(crate) use findings::{Findings, Key, Segment, Target};
pub(crate) use observed::{
    Event, Metered, Moment, Node, Observed, Position, Primary, Probed, Uniform,
};
pub(crate) use pass::{Action, Meter, Pass, Schedule, Scope};
