//! Where frames begin and end, and how they reach the sinks. Nothing here knows Vulkan.

mod clerk;
mod frames;
mod presents;
mod sampling;

pub(crate) use frames::{Ending, Frames, Resolved};
pub(crate) use presents::Presents;
pub use sampling::NextFrame;
use sampling::{FrameRequest, Sampling};
