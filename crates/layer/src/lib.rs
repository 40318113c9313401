//! The profiler as a Vulkan layer, set up by `TRACING_VULKAN` or by the command that embeds it.

use std::ffi::c_void;
use std::fmt::Debug;
use std::io::Write;

use ash::vk;
use tracing::{Event, Level, Subscriber, field::Field};
use tracing_subscriber::{Layer, layer::Context, prelude::*};
use tracing_vulkan::{GpuLayer, command};

#[unsafe(no_mangle)]
unsafe extern "system" fn vkNegotiateLoaderLayerInterfaceVersion(
    negotiation: *mut c_void,
) -> vk::Result {
    // SAFETY: the loader's argument, unchanged.
    unsafe { command::negotiate(negotiation, install) }
}

/// This library has a copy of `tracing` to itself, so the program's own subscriber is not touched.
fn install(layer: GpuLayer) {
    // A forked child has its parent's, which still prints.
    let _ = tracing_subscriber::registry()
        .with(Warnings)
        .with(layer)
        .try_init();
}

/// Prints the profiler's warnings to the standard error.
struct Warnings;

impl<S: Subscriber> Layer<S> for Warnings {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if *event.metadata().level() <= Level::WARN {
            event.record(&mut |_: &Field, message: &dyn Debug| {
                let lines = Vec::from_iter(format!("{message:?}").lines().map(command::one_line));
                let text = format!("tracing-vulkan: {}\n", lines.join("\n"));
                // A failure cannot be told to anyone.
                let _ = std::io::stderr().write_all(text.as_bytes());
            });
        }
    }
}
