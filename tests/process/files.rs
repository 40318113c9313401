//! The layer's files, and the processes that a watched one starts.

use std::os::unix::fs::MetadataExt;

use crate::{again, plain_gpu, render, role, succeed, watching};

#[test]
fn only_the_user_can_reach_the_files_and_the_next_run_removes_those_of_a_killed_one() {
    if let Some(role) = role() {
        let _capture = watching();
        if role == "killed" {
            // SAFETY: it ends only this process.
            unsafe { libc::raise(libc::SIGKILL) };
        }
        return;
    }
    let temporary = tempfile::tempdir().unwrap();
    let modes = || {
        let entries = temporary.path().read_dir().unwrap();
        Vec::from_iter(entries.map(|entry| entry.unwrap().metadata().unwrap().mode() & 0o777))
    };
    assert!(
        !again("killed", temporary.path())
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(modes(), [0o700]);
    succeed(&mut again("next", temporary.path()));
    assert_eq!(modes(), [0; 0]);
}

#[test]
fn a_child_meets_no_layer_and_one_that_watches_itself_leaves_its_parents_alone() {
    let temporary = std::env::temp_dir();
    match role().as_deref() {
        None => drop(succeed(&mut again(
            "parent",
            tempfile::tempdir().unwrap().path(),
        ))),
        Some("parent") => {
            let capture = watching();
            let output =
                succeed(again("plain", &temporary).env("VK_LOADER_DEBUG", "layer,error,warn"));
            let log = String::from_utf8_lossy(&output.stderr);
            assert!(
                log.contains("callstack") && !log.contains("TRACING_VULKAN"),
                "{log}"
            );
            succeed(&mut again("watching", &temporary));
            assert_eq!(render(&plain_gpu(), &capture), "pass,pass");
        }
        Some("plain") => drop(plain_gpu()),
        Some(_) => {
            let capture = watching();
            assert_eq!(render(&plain_gpu(), &capture), "pass,pass");
        }
    }
}
