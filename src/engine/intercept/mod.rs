//! Wrappers around the driver's functions, and amendments at creation.
//!
//! This is a Vulkan layer that lives inside the process. Each wrapper has the safety contract of
//! the command that it wraps, and its `unsafe` blocks lean on that: pointers are as valid, and
//! objects as exclusively held, as Vulkan demands of the application.

mod buffers;
mod commands;
mod counts;
mod create_device;
mod device;
mod device_lost;
#[cfg(unix)]
mod exit;
mod forward;
mod generated;
mod instance;
mod objects;
mod passes;
mod pipelines;
mod present;
mod signal;
mod submit;
mod table;
mod timeline;
mod work;

pub use commands::unwatched;
pub(crate) use forward::{Function, note_unknown_handle};
pub(crate) use instance::{create as create_instance, is_watched, wrapper};
