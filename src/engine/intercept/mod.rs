//! Wrappers around the driver's functions, and amendments at creation.
//!
//! This is a Vulkan layer that lives inside the process. Each wrapper has the safety contract of
//! the command that it wraps, and its `unsafe` blocks lean on that: pointers are as valid, and
//! objects as exclusively held, as Vulkan demands of the application.

mod buffers;
mod chain;
mod commands;
mod counts;
mod create_device;
mod device;
mod device_lost;
mod entry;
#[cfg(unix)]
mod exit;
mod features;
mod forward;
mod generated;
mod instance;
mod objects;
mod passes;
mod pipelines;
mod present;
mod signal;
mod struct_sizes;
mod submit;
mod table;
mod work;

pub use commands::unwatched;
pub(crate) use device::{device_of, monitors};
pub(crate) use entry::{entry, raw};
