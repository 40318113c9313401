//! Gives each test a process and a port of its own, as Tracy reads its port before `main`.

use std::mem::ManuallyDrop;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::FromRawFd;
use std::process::Command;
use std::time::{Duration, Instant};

pub const PATIENCE: Duration = Duration::from_secs(120);

const IN_CHILD: &str = "TRACING_VULKAN_TEST_CHILD";

/// Runs the calling test again in a new process, where it runs `story`.
pub fn alone(story: impl FnOnce()) {
    if std::env::var_os(IN_CHILD).is_some() {
        return story();
    }
    let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = free.local_addr().unwrap().port();
    drop(free);

    let mut child = Command::new(std::env::current_exe().unwrap());
    child
        .args(["--exact", "--nocapture"])
        .arg(std::thread::current().name().unwrap())
        .env(IN_CHILD, "1")
        .env("TRACY_PORT", port.to_string());
    // With `tracy`, keeping to loopback is the feature's job, and under test.
    if !cfg!(feature = "tracy") {
        child.env("TRACY_ONLY_LOCALHOST", "1");
    }
    let output = child.output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    let passed = output.status.success() && stdout.contains(" 1 passed");
    assert!(passed, "{}\n{stdout}{stderr}", output.status);
}

/// The local addresses of this process's IP sockets.
pub fn sockets() -> Vec<SocketAddr> {
    let descriptors = std::fs::read_dir("/dev/fd").unwrap();
    descriptors
        .filter_map(|entry| {
            let fd = entry.ok()?.file_name().to_str()?.parse().ok()?;
            // SAFETY: it is never closed, and asking its address fails if it is not a socket.
            let socket = ManuallyDrop::new(unsafe { TcpListener::from_raw_fd(fd) });
            socket.local_addr().ok()
        })
        .collect()
}

/// Where this process's own client listens.
pub fn client_address() -> SocketAddr {
    let port: u16 = std::env::var("TRACY_PORT").unwrap().parse().unwrap();
    wait_for("the client's socket", || {
        sockets().into_iter().find(|socket| socket.port() == port)
    })
}

pub fn wait_for<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = poll() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}
