//! Launchers, programs that have the crate inside, and programs that give no results.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use tracing_vulkan::analysis::Summary;

use crate::{OUT, Place, paths};

#[test]
fn each_process_that_did_gpu_work_has_a_result() {
    let place = Place::new();
    let script = r#"SUBJECT=submits=0 "$@" &
        SUBJECT="submits=11 label=small" "$@" &
        SUBJECT="submits=60 dispatches=20 label=large" "$@"; wait"#;
    let ended = place.run(&mut place.script("run --warm-up 0", script));
    let ended = ended.exits(0).says("  small\n").says("  large\n");
    assert_eq!(ended.err.matches("(process ").count(), 2, "{ended:?}");
    let mut others = place.names_in(OUT);
    others.retain(|name| !name.contains('.'));
    assert_eq!(others.len(), 1, "{others:?}");
    // On a loaded machine, the small one can take longer.
    let [main, other] = [OUT, &format!("{OUT}/{}", others[0])].map(|out| place.summary(out));
    let total = |run: &Summary| run.gpu_time().unwrap().mean() * run.frame_count() as u32;
    assert!(total(&main) >= total(&other), "{ended:?}");
    assert_ne!(paths(&main), paths(&other));
}

#[test]
fn a_program_that_its_launcher_leaves_running_is_waited_for() {
    let place = Place::new();
    let script = r#""$@" & until grep -q ready stdout; do sleep 0.05; done"#;
    let running = place.start(&mut place.script("run", script));
    running.wait_for_text("stderr", "which the program left running");
    crate::kill(running.id(), libc::SIGINT);
    running.wait().exits(0).says("  solve\n");
}

#[test]
fn a_program_with_the_crate_inside_keeps_its_spans_and_frames_if_it_calls_with_env() {
    let place = Place::new();
    let orders = "inside=env uploads=30 submits=25";
    let ended = place
        .run(&mut place.profile("run --warm-up 3", orders))
        .exits(0);
    ended.prints("own zones: true").says("calls of `end_frame`");
    let summary = place.summary(OUT);
    assert_eq!(paths(&summary), ["span", "span/solve"]);
    // Its first frame was taken for a submit, and so its first `end_frame` ended an empty one.
    assert_eq!(summary.frame_count(), 21);
    assert_eq!(summary.find("solve").unwrap().per_span().count(), 21);
    assert!(!place.read(format!("{OUT}/frames.csv")).contains("copy"));
}

#[test]
fn without_with_env_the_layer_alone_times_it() {
    let place = Place::new();
    let ended = place
        .run(&mut place.profile("run", "inside submits=25"))
        .exits(0);
    ended
        .prints("own zones: false")
        .prints("call `Builder::with_env`");
    assert_eq!(paths(&place.summary(OUT)), ["solve"]);
}

#[test]
fn a_program_that_gives_no_results_gets_the_cause_and_no_table() {
    let place = Place::new();
    let write = |name, bytes: &[u8], mode| {
        fs::write(place.path(name), bytes).unwrap();
        fs::set_permissions(place.path(name), fs::Permissions::from_mode(mode)).unwrap();
    };
    let mut program = fs::read("/bin/true").unwrap();
    write("private", &program, 0o644);
    write("privileged", &program, 0o4755);
    // The machine in its ELF header becomes IBM's S/390.
    program[18..20].copy_from_slice(&22_u16.to_le_bytes());
    write("foreign", &program, 0o755);
    write("script", b"#!/bin/sh\r\n", 0o755);

    let mut disabled = place.profile("run", "submits=1");
    disabled.env("TRACING_VULKAN_NO_LAYER", "1");
    let mut mistyped = place.profile("run", "submits=1");
    mistyped.env("TRACING_VULKAN", "max-dept=3");
    let hidden = r#"unset TRACING_VULKAN_LAYER; SUBJECT=submits=20 "$@""#;
    for (mut command, status, cause) in [
        (
            place.command("run no-such-program"),
            127,
            "there is no such program",
        ),
        (place.command("run privileged"), 127, "write `./privileged`"),
        (
            place.command("run ./script"),
            127,
            "its interpreter is missing",
        ),
        (place.command("run ./private"), 126, "may be executed"),
        (place.command("run ./foreign"), 126, "architecture is S390x"),
        (place.command("run ./privileged"), 0, "set-user-ID"),
        (place.command("run true"), 0, "`true` never used Vulkan"),
        (place.script("run", hidden), 0, "ignores the layer"),
        (place.profile("run", "submits=0"), 0, "finished no GPU work"),
        (
            disabled,
            0,
            "`TRACING_VULKAN_NO_LAYER` has the loader ignore",
        ),
        (mistyped, 2, "`max-dept` is not a setting"),
    ] {
        place
            .run(&mut command)
            .exits(status)
            .says(cause)
            .never_says("ms/frame");
        assert!(!place.path(OUT).exists(), "{cause}");
    }
}
