//! A panic that aborts. Cargo builds no test with `panic = "abort"`, so this asks for its hook.

use std::process::Command;
use std::time::Duration;

use crate::{Frame, GpuLayer};

#[test]
fn a_panic_that_aborts_keeps_the_last_frames() {
    const IN_CHILD: &str = "TRACING_VULKAN_TEST_CHILD";

    if std::env::var_os(IN_CHILD).is_some() {
        let slow = |_: &Frame| {
            std::thread::sleep(Duration::from_millis(20));
            println!("kept");
        };
        let (_layer, profiler) = GpuLayer::builder().sink(slow).build();
        crate::engine::intercept::exit::finish_at_panic();
        (0..20).for_each(|_| profiler.end_frame());
        let _ = std::panic::catch_unwind(|| panic!("a bug of the program's"));
        // SAFETY: like an abort, this ends the process at once, but it leaves no core file.
        unsafe { libc::_exit(1) }
    }
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "--nocapture"])
        .arg(std::thread::current().name().unwrap())
        .env(IN_CHILD, "1")
        .env("RUST_BACKTRACE", "0")
        .output()
        .unwrap();
    let kept = String::from_utf8_lossy(&child.stdout)
        .matches("kept\n")
        .count();
    assert_eq!(kept, 20, "{child:?}");
}
