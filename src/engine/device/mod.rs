//! The Vulkan side of a device: what it is created with, and the objects that are the profiler's
//! own.

mod block;
pub(crate) mod chain;
mod commands;
mod completion;
mod copies;
pub(crate) mod ffi;
mod generated;
mod instance;
mod internal_buffers;
pub(crate) mod loader;
pub(crate) mod newer;
mod pages;
mod physical;
mod queries;
mod queue;
mod quirks;
mod raw;
mod request;
mod resets;
mod struct_sizes;

pub(crate) use block::{BLOCK, Block, QueryResult};
pub(crate) use commands::{Cmd, LabelFunctions};
pub(crate) use completion::{Completion, Signal};
pub(crate) use copies::{CopyCache, CopyKey, CopyParts, ResultCopy};
pub(crate) use instance::{ExtensionNames, Position, RawInstance};
pub(crate) use internal_buffers::InternalCommandBuffers;
pub(crate) use pages::{Page, Pages};
pub(crate) use physical::PhysicalDevice;
pub(crate) use queries::QueryPools;
pub(crate) use queue::{Family, RawQueue};
pub(crate) use raw::RawDevice;
pub(crate) use request::DeviceRequest;
