//! Locked clocks are unlocked on every way out. Only the stand-in is ever asked to lock them.

use std::panic::catch_unwind;
use std::path::Path;
use std::process::Command;

use testkit::rig::Rig;
use tracing_vulkan::Error;
use tracing_vulkan::study::Study;

use crate::stage::{PATIENCE, StandIn, assert_noted, log, render_until, request, scene, study};

/// Leaves a study in the middle of its sampling.
fn interrupted(rig: &Rig, stand_in: &Path) -> Study {
    let request = request(stand_in).lock_clocks(true).repeats(20);
    let study = rig.profiler().study(request).unwrap();
    render_until(rig, scene(rig), || {
        log(stand_in).contains("begin").then_some(())
    });
    assert!(!log(stand_in).contains("unlock"));
    study
}

#[track_caller]
fn assert_undone(library: &StandIn) {
    let log = library.log();
    assert!(
        log.starts_with("lock, begin") && log.ends_with("unlock, end"),
        "{log}"
    );
}

#[test]
fn they_are_locked_for_the_whole_study_and_the_results_say_so() {
    let library = StandIn::with(&[]);
    let results = study(library.request().lock_clocks(true));
    assert_eq!(
        results.clock_state(),
        Some("locked to the rated base for this study")
    );
    assert_undone(&library);
}

#[test]
fn they_are_locked_for_a_study_without_counters_too() {
    let library = StandIn::with(&[]);
    study(library.request().counters(false).lock_clocks(true));
    assert_eq!(library.log(), "lock, unlock");
}

#[test]
fn counting_frames_locks_nothing() {
    let (library, rig) = (StandIn::with(&[]), Rig::new());
    let request = library.request().lock_clocks(true);
    assert!(rig.profiler().frames_needed(&request).unwrap() > 0);
    assert_eq!(library.log(), "");
}

#[test]
fn somebody_elses_lock_is_left_alone() {
    let library = StandIn::with(&["CLOCKS=1"]);
    let results = study(library.request().counters(false).lock_clocks(true));
    assert_eq!(results.clock_state(), Some("locked to the rated base"));
    assert_eq!(library.log(), "");
}

#[test]
fn a_refused_lock_or_unlock_is_noted() {
    let library = StandIn::with(&["LOCK_STATUS=17"]);
    let results = study(library.request().lock_clocks(true));
    assert_noted(&results, &["the clocks are not locked", "no permission"]);
    assert_eq!(results.clock_state(), Some("not locked, boost on"));

    let library = StandIn::with(&["UNLOCK_STATUS=1"]);
    let results = study(library.request().lock_clocks(true));
    assert_noted(&results, &["still locked", "--clock-control reset"]);
}

#[test]
fn a_failing_sampler_unlocks_them() {
    let library = StandIn::with(&["SESSION_STATUS=20"]);
    assert_noted(&study(library.request().lock_clocks(true)), &["in use"]);
    assert_eq!(library.log(), "lock, unlock");
}

#[test]
fn cancelling_unlocks_them() {
    let (library, rig) = (StandIn::with(&[]), Rig::new());
    let mut study = interrupted(&rig, &library.path());
    study.cancel();
    assert!(matches!(study.wait(PATIENCE), Some(Err(Error::Cancelled))));
    assert_undone(&library);
}

#[test]
fn they_are_unlocked_by_the_time_the_device_is_destroyed() {
    let (library, rig) = (StandIn::with(&["STALL"]), Rig::new());
    let _study = interrupted(&rig, &library.path());
    render_until(&rig, scene(&rig), || {
        library.log().contains("stall").then_some(())
    });
    drop(rig.gpu);
    assert_undone(&library);
}

#[test]
fn a_panic_of_the_application_unlocks_them() {
    let library = StandIn::with(&[]);
    let path = library.path();
    let application = || {
        let rig = Rig::new();
        let _study = interrupted(&rig, &path);
        panic!("the application fails");
    };
    assert!(catch_unwind(application).is_err());
    assert_undone(&library);
}

#[test]
fn an_exit_of_the_process_unlocks_them() {
    const CHILD: &str = "NVPERF_STAND_IN";
    if let Some(stand_in) = std::env::var_os(CHILD) {
        let rig = Rig::new();
        let _study = interrupted(&rig, stand_in.as_ref());
        std::process::exit(0);
    }
    let library = StandIn::with(&[]);
    Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "clocks::an_exit_of_the_process_unlocks_them"])
        .env(CHILD, library.path())
        // The layer's own exit handlers do not expect a live device.
        .env("RIG_VALIDATION", "0")
        .output()
        .unwrap();
    assert_undone(&library);
}

#[test]
fn the_exit_of_a_forked_child_leaves_its_parents_session_alone() {
    const CHILD: &str = "NVPERF_STAND_IN";
    const TEST: &str = "clocks::the_exit_of_a_forked_child_leaves_its_parents_session_alone";
    extern "C" fn leave() {
        // SAFETY: this ends the process at once.
        unsafe { libc::_exit(0) }
    }

    if let Some(stand_in) = std::env::var_os(CHILD) {
        let rig = Rig::new();
        // SAFETY: the function lives as long as the process. It runs before the driver's handlers,
        // which would wait for threads that the child lacks.
        unsafe { libc::atexit(leave) };
        let _study = interrupted(&rig, stand_in.as_ref());
        // SAFETY: the child only exits, or is ended if a handler hangs.
        unsafe {
            match libc::fork() {
                0 => {
                    libc::alarm(10);
                    libc::exit(0)
                }
                child => libc::waitpid(child, std::ptr::null_mut(), 0),
            };
        }
        leave();
    }
    let library = StandIn::with(&[]);
    Command::new(std::env::current_exe().unwrap())
        .args(["--exact", TEST])
        .env(CHILD, library.path())
        .env("RIG_VALIDATION", "0")
        .output()
        .unwrap();
    let log = library.log();
    assert!(
        log.starts_with("lock, begin") && !log.contains("unlock"),
        "{log}"
    );
}
