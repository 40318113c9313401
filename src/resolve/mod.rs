//! Submissions to frames.

mod clerk;
mod frames;
mod sampling;

pub(crate) use frames::{Ending, Frames, Resolved};
pub use sampling::NextFrame;
use sampling::{FrameRequest, Sampling};
