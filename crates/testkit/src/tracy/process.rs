//! Gives each test a process and a port of its own, as Tracy reads its port before `main`.

use std::process::Command;

use crate::{pass_in_child, reserve_port};

const IN_CHILD: &str = "TRACING_VULKAN_TEST_CHILD";

/// Runs the calling test again in a new process, where it runs `story`.
///
/// The client is told to keep to loopback, unless its features are to see to that.
pub fn alone(has_only_localhost: bool, story: impl FnOnce()) {
    if std::env::var_os(IN_CHILD).is_some() {
        return story();
    }
    let (port, _reserved) = reserve_port();
    alone_at(port, has_only_localhost, story);
}

/// Like [`alone`], with this `TRACY_PORT`. 0 leaves the choice to the client.
pub fn alone_at(port: u16, has_only_localhost: bool, story: impl FnOnce()) {
    if std::env::var_os(IN_CHILD).is_some() {
        return story();
    }
    let child = Command::new(std::env::current_exe().unwrap());
    run_again(child, port, has_only_localhost);
}

/// Like [`alone`] with the feature `tracy`, on an emulated CPU whose time-stamp counter is not
/// invariant, as in many virtual machines.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub fn alone_without_invariant_tsc(story: impl FnOnce()) {
    const INVARIANT_TSC: u32 = 1 << 8;

    if std::env::var_os(IN_CHILD).is_some() {
        #[allow(unused_unsafe, reason = "the function is safe from Rust 1.94")]
        // SAFETY: every x86-64 CPU has this instruction.
        let power_features = unsafe { std::arch::x86_64::__cpuid(0x8000_0007) }.edx;
        assert_eq!(power_features & INVARIANT_TSC, 0);
        return story();
    }
    let mut child = Command::new("qemu-x86_64");
    child.arg(std::env::current_exe().unwrap());
    let (port, _reserved) = reserve_port();
    run_again(child, port, true);
}

fn run_again(mut child: Command, port: u16, has_only_localhost: bool) {
    child
        .args(["--exact", "--nocapture", "--include-ignored"])
        .arg(std::thread::current().name().unwrap())
        .env(IN_CHILD, "1")
        .env("TRACY_PORT", port.to_string());
    if !has_only_localhost {
        child.env("TRACY_ONLY_LOCALHOST", "1");
    }
    pass_in_child(&mut child);
}
