//! Writes each command buffer's log, and says where a timestamp or a label may stand.
//!
//! The layer only notes which spans each [`thread`] has entered. Inside the application's next
//! command, the [`Recorder`] compares those with the zones that it has open, writes one timestamp
//! for all that changed, and appends events to its log.

mod assembly;
mod auto;
mod deliver;
mod edge;
mod forgotten;
mod ids;
mod inbox;
mod labels;
pub(crate) mod lookup;
#[cfg(test)]
mod model_check;
mod notes;
mod open_list;
mod passes;
mod recorder;
mod review;
mod span;
mod stack;
mod static_ref;
pub(crate) mod thread;
mod updates;

pub(crate) use inbox::Binding;
pub(crate) use lookup::CommandBufferState;
pub(crate) use notes::Update;
pub(crate) use open_list::EntryCell;
pub(crate) use passes::{Boundary, Contents, Inherited};
pub(crate) use recorder::{AllocationInfo, Recorder};
pub(crate) use span::{SpanState, Target};
pub(crate) use static_ref::StaticRef;

/// What the lock-free parts are built from. `model_check` replaces it.
mod sync {
    pub(super) use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, fence};

    pub(super) use parking_lot::Mutex;
}
