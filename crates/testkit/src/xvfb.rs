//! An X server with no screen.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

/// Dropping it ends it.
pub struct Xvfb(Child);

impl Xvfb {
    /// Starts a server on a free display, and returns that display's name once it is ready.
    pub fn start() -> (Self, String) {
        let mut child = Command::new("Xvfb")
            .args([
                "-displayfd",
                "1",
                "-screen",
                "0",
                "640x480x24",
                "-noreset",
                "-nolisten",
                "tcp",
            ])
            .stdout(Stdio::piped())
            // It complains of each display that is taken.
            .stderr(Stdio::null())
            .spawn()
            .expect("cannot start Xvfb; `scripts/install.sh` installs it");
        let output = child.stdout.take().unwrap();
        let server = Self(child);
        let number = BufReader::new(output)
            .lines()
            .next()
            .expect("Xvfb ended early")
            .unwrap();
        (server, format!(":{number}"))
    }
}

impl Drop for Xvfb {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
