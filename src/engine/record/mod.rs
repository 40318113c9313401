//! What each command buffer holds, and what to write at an edge.
//!
//! The layer notes which spans are open, in a command buffer's [`mailbox`] or on its own
//! [`thread`]. Inside the application's next command, the [`Recorder`] compares those with the
//! zones that it has open, and writes one timestamp for all that changed.

mod assembly;
mod command;
mod device;
mod entry;
mod labels;
mod log;
pub(crate) mod lookup;
mod mailbox;
mod objects;
mod passes;
pub(crate) mod probe;
mod quick;
mod recorder;
mod stack;
pub(crate) mod thread;
mod trail;

pub(crate) use assembly::Topology;
pub(crate) use command::Command;
pub(crate) use device::{Device, NextTable, StudyLink, TABLE_LEN};
pub(crate) use entry::{NoteKind, Span};
pub(crate) use log::{Edge, Log, Recorded, Recording, ZoneKind};
pub(crate) use lookup::{Slot, StaticRef};
pub(crate) use mailbox::Binding;
pub(crate) use objects::Object;
pub(crate) use passes::{Boundary, Contents, Inherited};
pub(crate) use recorder::{Origin, Recorder, Usage};
pub(crate) use trail::Trail;
