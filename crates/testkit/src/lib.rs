//! What the tests, examples and benchmarks of `tracing-vulkan` share.
//!
//! | Module | Feature | What it is |
//! |---|---|---|
//! | `rig` | `rig` | Vulkan boilerplate for a real driver, under the validation layer |
//! | `stage` | `rig` | Small draws on the rig that allocate nothing, for measuring overhead |
//! | `scripted` | `scripted` | A driver that can be any GPU, with any fault |
//! | `tracy`, `puffin`, `browser` | the same | Readers of what the viewers would be shown |
//! | `display` | | A shim whose acquire and present block as they are told |
//! | `heap` | | An allocator that counts |
//! | `thread` | | Names a thread for the system alone, on Linux |
//!
//! The library's unit tests are another build of `tracing-vulkan` than the one that this crate
//! links. They can use what names none of its types: `scripted::{Driver, Context}`, `rig::Gpu` and
//! the readers, but not [`Capture`], `rig::Rig`, `scripted::App` or `Driver::with_clock`.

#![allow(
    missing_docs,
    missing_debug_implementations,
    clippy::new_without_default,
    reason = "these serve a published API, and this crate has none"
)]

#[cfg(all(feature = "browser", unix))]
pub mod browser;
mod capture;
pub mod display;
pub mod heap;
mod poll;
mod port;
#[cfg(feature = "puffin")]
pub mod puffin;
#[cfg(feature = "rig")]
pub mod rig;
#[cfg(feature = "scripted")]
pub mod scripted;
#[cfg(feature = "rig")]
pub mod stage;
#[cfg(target_os = "linux")]
pub mod thread;
#[cfg(feature = "tracy")]
pub mod tracy;
mod xvfb;

pub use capture::{Capture, Warnings};
pub use poll::{
    PATIENCE, PATIENT_SETTINGS, assert_unless_busy, despite_load, pass_in_child, wait_for,
    wait_until,
};
pub use port::reserve_port;
pub use xvfb::Xvfb;
