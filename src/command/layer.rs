//! The whole profiler as a layer, which the loader opens in a program that knows nothing of it.

use std::ffi::c_void;
use std::io::Write;
use std::panic::catch_unwind;

use ash::vk;

use crate::frontend::loader::layer;
use crate::frontend::spans::GpuLayer;
use crate::model::fork::Mutex;
use crate::model::{Error, OneLine};
use crate::settings::command::Process;
use crate::settings::protocol::{PLAN, RUN_VARIABLE};

/// The process that has had its chance to start a profiler. A forked child gets one too.
static STARTED: Mutex<u32> = Mutex::new(0);

/// `vkNegotiateLoaderLayerInterfaceVersion`. The first call in a process starts its profiler, and
/// gives that profiler's layer to `install`.
///
/// # Safety
///
/// `negotiation` is the loader's.
pub unsafe fn negotiate(negotiation: *mut c_void, install: fn(GpuLayer)) -> vk::Result {
    let mut started = STARTED.lock();
    if std::mem::replace(&mut *started, std::process::id()) != std::process::id()
        // The panic has been printed, and the program runs on.
        && let Ok(Err(error)) = catch_unwind(|| start(install))
    {
        let error = error.to_string();
        let message = format!("this process is not profiled: {}", OneLine(&error));
        // A failure cannot be told to anyone.
        let _ = writeln!(std::io::stderr(), "tracing-vulkan: {message}");
    }
    // SAFETY: as the caller promises.
    unsafe { layer::negotiate(negotiation, layer::get_instance_proc_addr) }
}

fn start(install: fn(GpuLayer)) -> Result<(), Error> {
    crate::engine::threads::BLOCKS_SIGNALS.store(true, std::sync::atomic::Ordering::Relaxed);
    #[cfg(windows)]
    crate::engine::process::windows::precede_exit_process();
    let builder = GpuLayer::builder().label_zones(true).auto_zones(true);
    let builder = builder.submits_per_frame(1).write_labels(false);
    let refusal = |what: &str, cause: &str| Error::Invalid {
        what: what.to_owned(),
        cause: cause.to_owned(),
    };
    let builder = match (Process::claim(true), std::env::var_os(RUN_VARIABLE)) {
        (Some(process), _) => process.configure(builder)?,
        // A profiler inside the program has the process.
        (None, Some(run)) if std::path::Path::new(&run).join(PLAN).exists() => return Ok(()),
        (None, Some(_)) => {
            let cause = "its files are gone, or out of this process's reach";
            return Err(refusal("the command `tracing-vulkan`", cause));
        }
        (None, None) if std::env::var_os("TRACING_VULKAN").is_none() => {
            let cause = "it is not set; name an output in it, such as `benchmark=DIR` or `tracy`";
            return Err(refusal("TRACING_VULKAN", cause));
        }
        (None, None) => builder.with_variable()?,
    };
    let (gpu_layer, profiler) = builder.build();
    install(gpu_layer);
    layer::set_profiler(&profiler.parts().shared);
    // The exit flushes it.
    std::mem::forget(profiler);
    Ok(())
}
