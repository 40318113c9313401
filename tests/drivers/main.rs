//! Hardware and faults that only a scripted driver can give, and the profiler's limits.

mod calibration;
mod carried;
mod counters;
mod creation;
mod endless;
mod entries;
mod exit;
mod exits;
mod failures;
mod followers;
mod gaps;
mod ignored;
mod latency;
mod limits;
mod memory;
mod no_zones;
mod notes;
mod plugins;
mod presents;
mod queues;
mod quirks;
mod random;
mod results;
mod reuse;
mod rules;
mod shared_queue;
mod sinks;
mod small_stack;
mod tables;
mod tiles;
mod unzoned;
mod verdicts;
mod versions;
mod waits;
mod watching;

use std::time::Duration;

use ash::vk::CommandBufferUsageFlags as Usage;
use testkit::scripted::Commands;

const ONCE: Usage = Usage::ONE_TIME_SUBMIT;
const REUSABLE: Usage = Usage::empty();
const SIMULTANEOUS: Usage = Usage::SIMULTANEOUS_USE;

/// For zones that are placed by estimate, whose true start only the driver knows.
const ANYWHERE: Duration = Duration::MAX;

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Records a parent with two children, whose paths are [`SCENE`].
fn scene(cmd: Commands) {
    let _frame = cmd.enter("frame");
    cmd.zone("shadow", 700);
    cmd.zone("light", 1300);
}

const SCENE: [&str; 3] = ["frame", "frame/shadow", "frame/light"];
