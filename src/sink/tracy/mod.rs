//! Tracy: a GPU track for each queue, CPU zones, frame ends, messages, and plots of times and memory.
//!
//! The process has one Tracy client, and its viewer forgets nothing. So source locations, tracks
//! and frame sets are shared by all profilers, and each is bounded.

#[cfg(all(unix, feature = "tracy"))]
mod backlog;
mod client;
mod events;
mod fit;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod forked_exit;
mod frames;
mod gpu_thread;
mod heaps;
mod hook;
mod location;
mod memory;
mod notices;
mod plain;
mod right_of_way;
#[cfg(unix)]
mod socket;
#[cfg(all(test, unix, feature = "_testkit"))]
mod tests;
mod thread_name;
mod track;

use std::io::Write;
use std::sync::Arc;

use self::client::Client;
use self::frames::Frames;
pub(crate) use self::hook::{Coverage, TracyHook};
pub(crate) use self::track::TracySink;
use crate::engine::health::HealthLog;
use crate::model::NoticeKind;
use crate::model::fork::Origin;

/// Where the viewer's connection is not watched, the client gets everything.
#[cfg(not(all(unix, feature = "tracy")))]
mod backlog {
    use super::client::Client;

    pub(super) fn admit(_: Client, _: usize) -> bool {
        true
    }

    pub(super) use admit as admit_text;

    pub(super) fn drop_stalled_viewer(_: Client) -> Option<String> {
        None
    }

    pub(super) fn bound_exit() {}
}

/// Starts the process's Tracy client if need be, and returns one profiler's sink and hook.
pub(crate) fn start(coverage: Coverage) -> (TracySink, Arc<TracyHook>) {
    let client = Client::start();
    backlog::bound_exit();
    let frames = Arc::new(Frames::new(client, coverage == Coverage::Everything));
    (
        TracySink::new(client, frames.clone()),
        Arc::new(TracyHook::new(client, coverage, frames)),
    )
}

/// Has viewers told of this profiler's warnings and losses.
pub(crate) fn send_notices(health: &Arc<HealthLog>) {
    notices::follow(health);
    gpu_thread::start(Client::start());
}

/// Lists a notice if no viewer will find the client.
pub(crate) fn check_port(_health: &Arc<HealthLog>) {
    #[cfg(unix)]
    socket::check_port(_health);
}

/// Lists a notice if the build's lock file has two of Tracy's clients.
pub(crate) fn check_versions(health: &Arc<HealthLog>) {
    if let [older, .., newer] = Vec::from_iter(env!("TRACY_CLIENTS").split(' '))[..] {
        let message = format!(
            "`Cargo.lock` has `tracy-client` {older} and {newer}. If this build uses both, they are \
             linked into one, which can crash the program or the viewer; run \
             `cargo update tracy-client@{newer} --precise {older}`"
        );
        health.notice(NoticeKind::Sink, &message);
        // The crash may come before any subscriber does.
        let _ = writeln!(std::io::stderr(), "tracing-vulkan: {message}");
    }
}

/// Whether the client's threads, and its viewer, belong to a process that forked this one.
pub(crate) fn is_inherited() -> bool {
    let is_forked = Origin::FIRST.is_inherited();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    let is_forked = is_forked || forked_exit::is_forked();
    is_forked && tracy_client::Client::is_running()
}

pub(crate) fn tell_of_fork(health: &Arc<HealthLog>) {
    let message = "Tracy's client does not survive a fork, so it shows nothing of this process; \
                   use another output, or start the process with `exec`";
    health.notice(NoticeKind::Sink, message);
    crate::engine::process::write_to_stderr(message);
}
