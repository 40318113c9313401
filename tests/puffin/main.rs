//! What puffin receives: from the file, through `puffin_http::Client`, and in the view.

#![cfg(feature = "puffin")]

mod cpu;
mod gpu;
mod memory;
mod outputs;

use std::sync::{Mutex, MutexGuard, PoisonError};

use tracing_vulkan::sink::{Puffin, PuffinView};
use tracing_vulkan::{Builder, GpuLayer};

/// puffin's profiler and its switch belong to the process, so tests take turns.
fn alone() -> MutexGuard<'static, ()> {
    static PUFFIN: Mutex<()> = Mutex::new(());
    let turn = PUFFIN.lock().unwrap_or_else(PoisonError::into_inner);
    puffin::GlobalProfiler::lock().new_frame();
    turn
}

fn patient() -> Builder {
    GpuLayer::builder().flush_timeout(testkit::PATIENCE)
}

fn viewed(mut puffin: Puffin) -> (Builder, PuffinView) {
    let view = puffin.view();
    (patient().puffin(puffin), view)
}
