//! Submissions to frames.
//!
//! A [`Plan`] is made inside the application's submit, and waits in its queue's [`Lane`]. Each
//! device's [`Resolver`] reads the timestamps of those that have completed and builds their zones,
//! and the profiler's clerk puts those together into frames.

mod clerk;
mod clock;
mod frames;
mod lane;
mod observe;
mod plan;
mod presents;
mod readback;
mod resolver;
mod running;
mod sampling;
mod traced;
mod tree;

pub(crate) use frames::{Ending, Frames};
pub(crate) use lane::Lane;
pub(crate) use plan::Plan;
pub(crate) use presents::Presents;
pub(crate) use resolver::Resolver;
pub(crate) use running::Running;
pub use sampling::NextFrame;
use sampling::{FrameRequest, Sampling};
pub(crate) use traced::Traced;
