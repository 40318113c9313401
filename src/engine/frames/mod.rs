//! Where frames begin and end, and how they reach the sinks. Nothing here knows Vulkan.

mod assembler;
mod boundaries;
mod cpu;
mod presents;
mod sampling;
mod sink;
mod worker;

pub(crate) use boundaries::{Ending, Frames, Resolved};
pub(crate) use cpu::{CpuHook, CpuSpan};
pub(crate) use presents::Presents;
pub use sampling::NextFrame;
use sampling::{FrameRequest, Sampling};
pub use sink::Sink;
pub(crate) use worker::{Worker, is_own_thread, spawn_own_thread};
