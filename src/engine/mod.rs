//! From Vulkan calls to frames.

pub(crate) mod device;
pub(crate) mod frames;
pub(crate) mod health;
pub(crate) mod intercept;
pub(crate) mod options;
pub(crate) mod record;
pub(crate) mod resolve;
pub(crate) mod shared;
pub(crate) mod time;
