//! The ways in: how spans and Vulkan calls reach the engine.

pub(crate) mod entry;
pub(crate) mod spans;
