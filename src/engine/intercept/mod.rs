//! Wrappers around the driver's functions, and amendments at creation.
//!
//! This is a Vulkan layer that lives inside the process. Each wrapper has the safety contract of
//! the command that it wraps, and its `unsafe` blocks lean on that: pointers are as valid, and
//! objects as exclusively held, as Vulkan demands of the application.

mod buffers;
mod call_span;
mod commands;
mod counts;
mod create_device;
mod create_instance;
mod creation;
mod destroy_device;
mod device;
mod device_lost;
pub(crate) mod exit;
#[cfg(unix)]
pub(crate) mod fork;
mod forward;
mod frame_boundary;
mod generated;
mod instance;
mod memory;
mod objects;
mod passes;
mod pipelines;
mod present;
mod rows;
mod shaders;
mod signal;
mod submit;
mod table;
mod timeline;
mod waits;
mod work;

pub use commands::unwatched;
pub(crate) use create_instance::{create as create_instance, wrapper};
pub(crate) use device::note_unknown_handle;
pub(crate) use forward::Function;
pub(crate) use instance::{is_physical_device, is_watched};
#[cfg(feature = "watch-process")]
pub(crate) use {create_device::create_in_layer, table::get_proc_addr as get_device_proc_addr};
