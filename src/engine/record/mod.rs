//! What each command buffer holds, and what to write at an edge.
//!
//! The layer notes which spans are open, in a command buffer's [`buffer_spans`] or on its own
//! [`thread`]. Inside the application's next command, the [`Recorder`] compares those with the
//! zones that it has open, and writes one timestamp for all that changed.

mod assembly;
mod buffer_spans;
mod entry;
mod fast_path;
mod labels;
pub(crate) mod lookup;
mod passes;
mod recorder;
mod stack;
pub(crate) mod thread;

pub(crate) use buffer_spans::Binding;
pub(crate) use entry::{Span, Update};
pub(crate) use lookup::{CommandBufferState, StaticRef};
pub(crate) use passes::{Boundary, Contents, Inherited};
pub(crate) use recorder::{AllocationInfo, Recorder};
