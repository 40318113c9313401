//! From Vulkan calls to frames. It imports nothing of the crate but `model`.
//!
//! The data goes through [`intercept`], [`record`], [`resolve`] and [`frames`], in that order.
//! `docs/architecture.md` follows one span along that way, and has the order of the locks.

pub(crate) mod device;
pub(crate) mod extension;
pub(crate) mod frames;
pub(crate) mod gaps;
pub(crate) mod hash;
pub(crate) mod health;
mod hint;
pub(crate) mod intercept;
pub(crate) mod log;
pub(crate) mod no_zones;
pub(crate) mod objects;
pub(crate) mod options;
mod prefetch;
pub(crate) mod process;
pub(crate) mod record;
pub(crate) mod resolve;
pub(crate) mod shared;
pub(crate) mod thread_name;
pub(crate) mod threads;
pub(crate) mod time;
mod waitable;
pub(crate) mod warnings;
