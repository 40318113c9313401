//! The layer's files, and the processes that a watched one starts.

use crate::{again, plain_gpu, render, role, succeed, watching};

#[cfg(windows)]
#[test]
fn the_next_run_removes_the_files_of_one_that_has_ended_and_not_those_of_one_that_runs() {
    let count = |directory: &std::path::Path| directory.read_dir().unwrap().count();
    match role().as_deref() {
        None => {
            let temporary = tempfile::tempdir().unwrap();
            succeed(&mut again("parent", temporary.path()));
            assert_eq!(count(temporary.path()), 2);
            succeed(&mut again("single", temporary.path()));
            assert_eq!(count(temporary.path()), 1);
        }
        Some("parent") => {
            let capture = watching();
            succeed(&mut again("single", &std::env::temp_dir()));
            assert_eq!(render(&plain_gpu(), &capture), "pass,pass");
        }
        Some(_) => drop(watching()),
    }
}

#[cfg(unix)]
#[test]
fn only_the_user_can_reach_the_files_and_the_next_run_removes_those_of_a_killed_one() {
    use std::os::unix::fs::MetadataExt;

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
            // On Windows a child finds the layer, which declines.
            let is_unseen = log.contains("callstack") && !log.contains("TRACING_VULKAN");
            assert!(cfg!(windows) || is_unseen, "{log}");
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
