//! Tracy moves on to another port when its own is taken, and tells nobody. Linux can tell us.

use std::fs;
use std::time::Duration;

const DEFAULT_PORT: u16 = 8086;

/// Says how to connect. Call it while Tracy's is the only socket on which this process listens.
pub fn announce() {
    let chosen = std::env::var("TRACY_PORT").ok();
    let chosen = chosen.and_then(|port| port.parse().ok());
    let chosen = chosen.filter(|&port| port != 0);
    let wanted = chosen.unwrap_or(DEFAULT_PORT);
    if !cfg!(target_os = "linux") {
        return println!("Tracy:  tracy-profiler -a 127.0.0.1 -p {wanted} (or the next free port)");
    }
    // Tracy starts to listen on a thread of its own.
    let port = (0..100).find_map(|_| {
        std::thread::sleep(Duration::from_millis(20));
        // It tries no other port than one that was chosen.
        listening_port().filter(|&port| chosen.is_none() || port == wanted)
    });
    let Some(port) = port else {
        return println!(
            "Going on without Tracy, as port {wanted} seems taken; try another TRACY_PORT."
        );
    };
    if port != wanted {
        println!("Going on with another port for Tracy, as {wanted} is taken.");
    }
    println!("Tracy:  tracy-profiler -a 127.0.0.1 -p {port}");
}

fn listening_port() -> Option<u16> {
    const LISTENING: &str = "0A";
    let files = fs::read_dir("/proc/self/fd").ok()?;
    let files: Vec<_> = files
        .filter_map(|file| fs::read_link(file.ok()?.path()).ok())
        .collect();
    let sockets = fs::read_to_string("/proc/self/net/tcp").ok()?;
    sockets.lines().find_map(|line| {
        let columns: Vec<_> = line.split_whitespace().collect();
        let &[_, address, _, LISTENING, _, _, _, _, _, inode, ..] = &columns[..] else {
            return None;
        };
        let port = u16::from_str_radix(address.split_once(':')?.1, 16).ok()?;
        let is_ours = files.contains(&format!("socket:[{inode}]").into());
        is_ours.then_some(port)
    })
}
