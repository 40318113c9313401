//! The Vulkan objects and commands that are the profiler's own.

mod commands;
mod completion;
mod gpu;
mod helper;
mod markers;
mod pages;
mod performance;
mod pool;
mod queries;
mod quirks;
mod rendering;
mod resets;

pub(crate) use commands::Cmd;
pub(crate) use completion::{Completion, Signal};
pub(crate) use gpu::{Family, Functions, Gpu, Handles};
pub(crate) use helper::Helpers;
pub(crate) use markers::Checkpoints;
pub use markers::Mechanism;
pub(crate) use pages::Page;
pub(crate) use performance::{Counter, Hold, Performance, ProfilingLock};
pub(crate) use pool::{Query, QueryPool};
pub(crate) use queries::{BLOCK, Block, QueryResult};
pub(crate) use rendering::Rendering;
