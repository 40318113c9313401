//! The state that the application's threads and the engine's threads share: one type for a
//! profiler, and one for a device.

mod device;
mod heaps;
mod profiler;
mod queue;
mod topology;

pub(crate) use device::{CommandPool, DeviceState, NextTable, ShaderModule, TABLE_LEN};
pub(crate) use profiler::{Outputs, ProfilerShared};
pub(crate) use queue::{InFlight, QueueState, ResultSource, SubmitResources, SubmittedBatch};
pub(crate) use topology::{Pipelines, Topology};
