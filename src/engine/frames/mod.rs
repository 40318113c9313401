//! Where frames begin and end, and how they reach the sinks. Nothing here knows Vulkan.

mod arrivals;
mod assembler;
mod boundaries;
mod cpu;
mod flush;
mod polls;
mod presents;
mod sampling;
mod sink;
pub(crate) mod sink_context;
mod sink_queue;
mod verdict;
mod waits;

pub(crate) use arrivals::ResolvedSubmission;
pub(crate) use assembler::FrameAssembler;
pub(crate) use boundaries::FrameBoundaries;
pub(crate) use cpu::{CpuHook, CpuSpan, span_hook};
pub(crate) use flush::{Flusher, finish_sinks};
pub(crate) use polls::{Polled, interrupt as interrupt_polls};
pub(crate) use presents::Presents;
pub use sampling::NextFrame;
pub(crate) use sampling::Sampling;
pub use sink::Sink;
pub(crate) use sink_queue::SinkQueue;
