//! However a run ends, its results and its summary are there.

use std::os::unix::process::ExitStatusExt;

use crate::{OUT, Place, kill};

const UNFINISHED: &str = "had not ended when this was saved";

#[test]
fn a_limit_ends_an_endless_program_with_exactly_those_frames() {
    let place = Place::new();
    let ended = place.run(&mut place.profile("run --frames 33 --warm-up 4", ""));
    ended
        .exits(0)
        .says("33 frames on ")
        .never_says(UNFINISHED)
        .never_says("SIGTERM");
    assert_eq!(
        place
            .read(format!("{OUT}/frames.csv"))
            .matches(",frame,")
            .count(),
        37
    );

    let ended = place.run(&mut place.script("run --seconds 0.2", r#""$@"; exit $?"#));
    ended.exits(0).says("  solve\n").never_says(UNFINISHED);
}

#[test]
fn a_limit_lets_the_program_take_its_own_way_out_or_else_kills_it() {
    let place = Place::new();
    let ended = place.run(&mut place.profile("run --frames 5", "handler"));
    ended.exits(0).prints("saved the game").says("5 frames on ");
    let ended = place.run(&mut place.profile("run --frames 5", "handler=deaf"));
    ended.exits(0).says("5 frames on ").never_says(UNFINISHED);
}

#[test]
fn a_signal_to_the_command_or_its_group_leaves_whole_results() {
    for (signal, sign) in [(libc::SIGINT, -1), (libc::SIGTERM, 1), (libc::SIGHUP, 1)] {
        let place = Place::new();
        let running = place.start(&mut place.profile("run --runs 3", "awaits"));
        running.wait_for_text("stdout", "is ready");
        kill(sign * running.id(), signal);
        let ended = running
            .wait()
            .says("  solve\n")
            .never_says(UNFINISHED)
            .never_says("run 2 of");
        assert!(place.summary(OUT).frame_count() > 30, "{ended:?}");
        match signal {
            libc::SIGINT => assert_eq!(ended.status.signal(), Some(signal)),
            _ => drop(ended.exits(128 + signal)),
        }
    }
}

#[test]
fn a_program_that_handles_a_signal_keeps_its_way_out() {
    let place = Place::new();
    let running = place.start(&mut place.profile("run", "handler"));
    running.wait_for_text("stdout", "is ready");
    kill(running.id(), libc::SIGTERM);
    running
        .wait()
        .exits(3)
        .prints("saved the game")
        .says("  solve\n");
}

#[test]
fn a_signal_that_ends_only_a_launcher_ends_its_program_too() {
    let place = Place::new();
    let running = place.start(&mut place.script("run", r#""$@"; exit $?"#));
    running.wait_for_text("stdout", "is ready");
    kill(running.id(), libc::SIGTERM);
    running
        .wait()
        .exits(143)
        .says("  solve\n")
        .never_says(UNFINISHED);
}

#[test]
fn a_crash_leaves_every_frame() {
    // A crash waits only 3 s for the files, and a busy disk can take longer.
    testkit::despite_load(|| {
        let (place, start) = (Place::new(), std::time::Instant::now());
        let ended = place.run(&mut place.profile("run", "submits=50 abort"));
        let ended = ended.exits(134).says("ended by SIGABRT");
        if !ended.err.contains("40 frames on ") && start.elapsed().as_secs() >= 3 {
            return Err(ended.err);
        }
        ended.says("40 frames on ").says(UNFINISHED);
        Ok(())
    });
}

#[test]
fn a_kill_leaves_the_last_save_and_says_so() {
    let place = Place::new();
    let running = place.start(&mut place.profile("run", "awaits"));
    running.wait_for_text("stdout", "is ready");
    testkit::wait_until("a save", || {
        let mut own = place.path(OUT).read_dir().unwrap();
        own.any(|it| it.unwrap().path().join("report.html").exists())
    });
    let id = place
        .read("stdout")
        .split(' ')
        .find_map(|word| word.parse().ok().filter(|&id| id > 1));
    kill(id.unwrap(), libc::SIGKILL);
    running.wait().exits(137).says("  solve\n").says(UNFINISHED);
}

#[test]
fn a_process_that_ends_with_no_exit_handlers_keeps_the_frames_before_its_pause() {
    let place = Place::new();
    let ended = place.run(&mut place.profile("run --out out", "submits=50 vanish=40"));
    ended.exits(0).says("40 frames on ").says("`_exit`");
}

#[test]
fn a_signal_that_the_program_raises_or_waits_for_does_what_it_would_alone() {
    let place = Place::new();
    let ended = place.run(&mut place.profile("run", "submits=50 raise"));
    ended.exits(143).says("40 frames on ");
    for when in ["at-exit", "in-old-exit-handler", "in-new-exit-handler"] {
        let ended = place.run(&mut place.profile("run", &format!("submits=50 raise={when}")));
        ended
            .exits(143)
            .says("40 frames on ")
            .never_says(UNFINISHED);
    }

    let out = place
        .run(&mut place.profile("run", "submits=50 masks"))
        .exits(0)
        .out;
    assert!(
        out.contains("gpu-resolver blocks: true") && !out.contains("blocks: false"),
        "{out}"
    );
}

#[test]
fn a_limit_hides_no_crash_and_outlasts_a_launchers_complaint() {
    let place = Place::new();
    let ended = place.run(&mut place.profile("run --frames 5", "handler=crash"));
    ended.exits(134).says("ended by SIGABRT");
    let ended = place.run(&mut place.script("run --frames 5 --runs 2", r#""$@" || exit 2"#));
    ended
        .exits(0)
        .says("the launcher gave exit status: 2")
        .says("in 2 runs");
}

#[test]
fn a_limit_that_ends_a_helper_does_not_hide_the_programs_own_failure() {
    let place = Place::new();
    let script = r#""$@"; SUBJECT="submits=2 status=7" exec "$@""#;
    place
        .run(&mut place.script("run --frames 5", script))
        .exits(7);
}

#[test]
fn a_forked_child_that_lives_on_is_not_waited_for() {
    let place = Place::new();
    let running = place.start(&mut place.profile("run", "submits=12 fork"));
    let group = running.id();
    let ended = running.wait();
    kill(-group, libc::SIGKILL);
    ended.exits(0).never_says("left running");
}
