//! Job systems and fibres give their work little stack.

use testkit::scripted::{App, Gpu};
use tracing_vulkan::GpuLayer;

use crate::{ONCE, REUSABLE, SCENE, scene};

#[test]
fn a_whole_program_runs_on_a_thread_with_64_kib_of_stack() {
    let program = || {
        let builder = GpuLayer::builder()
            .label_zones(true)
            .breadcrumbs(Default::default());
        #[cfg(feature = "puffin")]
        let builder = builder.puffin(tracing_vulkan::sink::Puffin::new());
        let app = App::with(Gpu::default(), builder, |_| {});
        for usage in [ONCE, REUSABLE] {
            app.primary(0).record(usage, scene).submit();
            app.wait_idle().unwrap();
            app.seen.profiler.end_frame();
        }
        app.seen.paths()
    };
    let thread = std::thread::Builder::new()
        .stack_size(64 << 10)
        .spawn(program);
    assert_eq!(thread.unwrap().join().unwrap(), SCENE.repeat(2));
}
