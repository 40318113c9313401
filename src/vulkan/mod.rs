//! The Vulkan objects and commands that are the profiler's own.

mod commands;
mod completion;
mod gpu;
mod helper;
mod pages;
mod queries;
mod quirks;
mod resets;

pub(crate) use commands::Cmd;
pub(crate) use completion::{Completion, Signal};
pub(crate) use gpu::{Family, Functions, Gpu};
pub(crate) use helper::Helpers;
pub(crate) use pages::Page;
pub(crate) use queries::{BLOCK, Block, QueryResult};
