//! The ways in: how spans and Vulkan calls reach the engine.

pub(crate) mod entry;
#[cfg(feature = "watch-process")]
pub(crate) mod loader;
pub(crate) mod outer_layer;
pub(crate) mod spans;
