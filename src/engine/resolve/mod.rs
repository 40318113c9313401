//! From submissions to zones.
//!
//! A [`SubmitPlan`] is made inside the application's submit, and leaves the submission in its
//! queue's list. Each device's resolver thread reads the timestamps of those that have completed
//! and builds their zones, which `frames` puts together into frames.

mod batches;
mod clock;
mod plan;
mod readback;
mod resolver;
mod reuse;
mod stand_in;
mod zones;

pub(crate) use plan::{Insertions, SubmitPlan, resets_only};
pub(crate) use resolver::{start_resolver, stop_resolver};
pub(crate) use stand_in::BatchEnd;
