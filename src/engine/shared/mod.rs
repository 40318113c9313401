//! The state that the threads of the application and of the engine share.

mod profiler;

pub(crate) use profiler::{Outputs, ProfilerShared};
