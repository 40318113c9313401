//! Tracy: a GPU track for each queue, CPU zones, frame ends and a plot of each queue's delay.
//!
//! The process has one Tracy client, and its viewer forgets nothing. So source locations, tracks
//! and frame sets are shared by all profilers, and each is bounded.

mod client;
mod fit;
mod hook;
mod location;
#[cfg(all(test, unix, feature = "_testkit"))]
mod tests;
mod track;

use std::sync::Arc;

use self::client::Client;
pub(crate) use self::hook::{Coverage, TracyHook};
pub(crate) use self::track::TracySink;

/// Starts the process's Tracy client if need be, and returns one profiler's sink and hook.
pub(crate) fn start(coverage: Coverage) -> (TracySink, Arc<TracyHook>) {
    let client = Client::start();
    (
        TracySink::new(client),
        Arc::new(TracyHook::new(client, coverage)),
    )
}
