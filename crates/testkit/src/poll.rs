//! Waiting for what another thread or process does, and trying again on a busy machine.

use std::process::Command;
use std::time::{Duration, Instant};

/// Long enough for a loaded machine, and short enough to tell a hang.
pub const PATIENCE: Duration = Duration::from_secs(120);
/// Settings with which a loaded machine costs no frame.
pub const PATIENT_SETTINGS: &str = "stall-timeout=600s,flush-timeout=60s,max-queued-frames=1000000";

/// Polls until there is an answer, and panics with `what` once [`PATIENCE`] has run out.
#[track_caller]
pub fn wait_for<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = poll() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting: {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// [`wait_for`] a condition.
#[track_caller]
pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    wait_for(what, || done().then_some(()));
}

/// Runs a trial until it succeeds, at most six times, and panics with the last one's complaint.
///
/// This is for results that depend on real time, which a busy machine can spoil. A trial asserts
/// everything else as usual, so that no other fault gets a second chance.
#[track_caller]
pub fn despite_load(mut trial: impl FnMut() -> Result<(), String>) {
    for _ in 0..5 {
        match trial() {
            Ok(()) => return,
            Err(complaint) => println!("trying again after: {complaint}"),
        }
    }
    if let Err(complaint) = trial() {
        panic!("{complaint}");
    }
}

const SPOILED: &str = "a busy machine may be the cause";

/// Runs one test in a process of its own, and panics unless it passes. A failure of
/// [`assert_unless_busy`] gets more trials, as with [`despite_load`], each in a new process.
#[track_caller]
pub fn pass_in_child(child: &mut Command) {
    despite_load(|| {
        let output = child.output().unwrap_or_else(|error| {
            panic!("cannot start {child:?}: {error}; run scripts/install.sh")
        });
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if output.status.success() && text.contains(" 1 passed") {
            return Ok(());
        }
        // A crash after the failure gives another status than the test harness's 101.
        let is_spoiled = output.status.code() == Some(101) && text.contains(SPOILED);
        assert!(is_spoiled, "{}\n{text}", output.status);
        Err(text)
    });
}

/// Asserts a result that depends on real time, in a test that [`pass_in_child`] runs.
#[track_caller]
pub fn assert_unless_busy(holds: bool, complaint: &str) {
    assert!(holds, "{complaint} ({SPOILED})");
}
