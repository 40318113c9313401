//! Keeps a program that has this crate inside from being timed twice, where the layer of the command
//! `tracing-vulkan` is on. That layer is another copy of the crate, with statics of its own.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::engine::shared::ProfilerShared;
use crate::model::NoticeKind;

/// The loader takes the layer if this is `1`.
pub(crate) const ENABLE: &str = "TRACING_VULKAN_LAYER";

/// Whether this copy of the crate has settled with the other that it times the process.
pub(crate) static HAS_PROCESS: AtomicBool = AtomicBool::new(false);

/// Whether the command's layer times this process, so that this copy of the crate must not.
pub(crate) fn times_process() -> bool {
    !HAS_PROCESS.load(Relaxed) && std::env::var_os(ENABLE).is_some_and(|value| value == "1")
}

/// Like [`times_process`], and tells the profiler why it will watch nothing.
pub(super) fn replaces(profiler: &ProfilerShared) -> bool {
    let is_replaced = times_process();
    if is_replaced {
        let message = format!(
            "`{ENABLE}=1` has the layer of `tracing-vulkan` time this process, so this profiler \
             watches nothing; to keep the program's spans under that command, turn on the \
             feature `reports`, and `tracy` or `puffin` if the command uses that viewer, and \
             call `Builder::with_env` before Vulkan is used"
        );
        profiler.health.notice(NoticeKind::NotWatched, message);
        // No instance will ever be this profiler's, and the notice says why.
        profiler.health.no_zones.end();
        profiler.is_replaced.store(true, Relaxed);
    }
    is_replaced
}
