//! The CPU's clock, as the driver sees it.

use std::time::{Duration, Instant};

use tracing_vulkan::testing::Clock;

#[derive(Clone)]
pub enum Time {
    Real,
    /// Whatever takes time moves this clock forward, and returns at once.
    Skipping(Clock),
}

impl Time {
    pub fn now(&self) -> Instant {
        match self {
            Self::Real => Instant::now(),
            Self::Skipping(clock) => clock.now(),
        }
    }

    /// Makes the current call take this long.
    pub fn spend(&self, duration: Duration) {
        match self {
            Self::Real => std::thread::sleep(duration),
            Self::Skipping(clock) => clock.skip(duration),
        }
    }
}
