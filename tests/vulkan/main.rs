//! The profiler on a real driver, under the validation layer.

#[path = "../rig/mod.rs"]
mod rig;

mod harness;
