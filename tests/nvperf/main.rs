//! NVIDIA's counters in studies: against a stand-in library on any device, and on a real GPU.

#![cfg(all(feature = "nvperf", target_os = "linux", target_pointer_width = "64"))]

mod clocks;
mod hardware;
mod refusals;
mod stage;
mod values;
