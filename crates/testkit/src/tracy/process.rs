//! Gives each test a process and a port of its own, as Tracy reads its port before `main`.

use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;

const IN_CHILD: &str = "TRACING_VULKAN_TEST_CHILD";

/// Runs the calling test again in a new process, where it runs `story`.
///
/// The client is told to keep to loopback, unless its features are to see to that.
pub fn alone(has_only_localhost: bool, story: impl FnOnce()) {
    let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = free.local_addr().unwrap().port();
    drop(free);
    alone_at(port, has_only_localhost, story);
}

/// Like [`alone`], with this `TRACY_PORT`. 0 leaves the choice to the client.
pub fn alone_at(port: u16, has_only_localhost: bool, story: impl FnOnce()) {
    if std::env::var_os(IN_CHILD).is_some() {
        return story();
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child
        .args(["--exact", "--nocapture", "--include-ignored"])
        .arg(std::thread::current().name().unwrap())
        .env(IN_CHILD, "1")
        .env("TRACY_PORT", port.to_string());
    if !has_only_localhost {
        child.env("TRACY_ONLY_LOCALHOST", "1");
    }
    let output = child.output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    let passed = output.status.success() && stdout.contains(" 1 passed");
    assert!(passed, "{}\n{stdout}{stderr}", output.status);
}
