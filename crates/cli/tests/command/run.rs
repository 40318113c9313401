//! What `run` measures, prints and leaves.

use std::fs;

use crate::{OUT, Place, paths};

const FILES: [&str; 4] = ["baseline.json", "frames.csv", "report.html", "summary.txt"];

#[test]
fn a_program_that_never_presents_has_a_frame_for_each_submit() {
    let place = Place::new();
    let ended = place.run(&mut place.profile("run", "submits=25")).exits(0);
    let ended = ended
        .says("15 frames on ")
        .says("a frame ends at each submit");
    let ended = ended.says("GPU busy").says("  solve\n").never_says("\x1b");
    assert!(!ended.out.contains("solve"), "{ended:?}");
    assert_eq!(place.names_in(OUT), FILES);
    assert_eq!(paths(&place.summary(OUT)), ["solve"]);
    let table = place.summary(OUT).to_string();
    assert!(table.contains("each frame is 1 submit"), "{table}");
    assert!(place.read(format!("{OUT}/report.html")).contains("solve"));
}

#[test]
fn a_program_that_ends_in_the_warm_up_still_has_results() {
    let place = Place::new();
    let ended = place.run(&mut place.profile("run", "submits=1")).exits(0);
    ended
        .says("1 frame on ")
        .says("ended during the warm-up")
        .says("  solve\n");
    assert_eq!(place.names_in(OUT), FILES);
    assert_eq!(place.summary(OUT).frame_count(), 1);
}

#[test]
fn the_program_keeps_its_streams_arguments_and_status() {
    let place = Place::new();
    fs::write(place.path("input"), "typed\n").unwrap();
    let mut command = place.command("run --out results sh -c");
    command.args([
        r#"cat; printf '<%s>' "$@"; echo own >&2; exit 7"#,
        "sh",
        "a b",
        "--out",
        "",
    ]);
    command.stdin(fs::File::open(place.path("input")).unwrap());
    let ended = place.run(&mut command).exits(7).says("own\n");
    assert_eq!(ended.out, "typed\n<a b><--out><>");
}

#[test]
fn flags_turn_on_each_output_in_a_directory_of_any_name() {
    let place = Place::new();
    let out = "a, \"b\" = ü";
    let mut command = place.command("run --perfetto --hitch-budget 1ns --breadcrumbs --warm-up 2");
    command.args([
        "--granularity",
        "commands",
        "--puffin=127.0.0.1:0",
        "--out",
        out,
        "--",
    ]);
    command.args(["sh", "-c", r#"cd / && exec "$@""#, "sh"]);
    command.args(crate::subject::command_line());
    place
        .run(command.env("SUBJECT", "submits=12 dispatches=2"))
        .exits(0);
    let summary = place.summary(out);
    assert_eq!(summary.frame_count(), 10);
    assert_eq!(summary.paths()[1].per_span().count(), 20, "{summary}");
    assert!(place.read(format!("{out}/trace.json")).contains("solve"));
    assert_eq!(place.names_in(&format!("{out}/hitches")).len(), 1);
}

#[test]
fn a_rolling_table_appears_while_the_program_runs() {
    let place = Place::new();
    let running = place.start(&mut place.profile("run --table-every 100ms", ""));
    running.wait_for_text("stderr", "), the last ");
    running.wait_for_text("stderr", "  solve\n");
    crate::kill(running.id(), libc::SIGTERM);
    running.wait().exits(143);
}

#[test]
fn a_zones_name_cannot_steer_the_terminal() {
    let place = Place::new();
    let ended = place.run(&mut place.profile("run", "submits=12 label=\x1b[2Jx"));
    ended.exits(0).says("\\u{1b}[2Jx").never_says("\x1b");
}

#[test]
fn output_fits_a_terminal_and_has_colour_unless_that_is_refused() {
    let place = Place::new();
    let subject = crate::subject::command_line().map(|it| it.into_string().unwrap());
    let line = format!(
        "stty cols 50 rows 24; '{}' run -- '{}' 2>&1 >/dev/null",
        crate::COMMAND,
        subject.join("' '")
    );
    for has_colour in [true, false] {
        let mut script = place.program("script");
        script
            .args(["-qec", &line, "/dev/null"])
            .env("TERM", "xterm")
            .env_remove("NO_COLOR");
        script.env(
            "SUBJECT",
            format!("submits=12 label={}_end", "x".repeat(80)),
        );
        script.envs((!has_colour).then_some(("NO_COLOR", "1")));
        let out = place.run(&mut script).exits(0).out;
        assert_eq!(out.contains('\x1b'), has_colour, "{out}");
        // The program's own process prints the warnings before that.
        let summary = &out[out.rfind("tracing-vulkan: ").unwrap()..];
        let widest = summary.lines().map(console::measure_text_width).max();
        assert!(widest <= Some(50) && summary.contains("xxx_end"), "{out}");
    }
}

#[test]
fn budgets_and_baselines_gate_the_exit_status() {
    let place = Place::new();
    let run = |args: &str, orders| place.run(&mut place.profile(&format!("run {args}"), orders));
    run("--out old --runs 2 --frames 8", "")
        .exits(0)
        .says("16 frames in 2 runs");
    assert_eq!(place.summary("old").runs().len(), 2);
    assert_eq!(place.summary("old/run-2").frame_count(), 8);

    let gate = "--frames 8 --baseline old --tolerance 1000000 --work-tolerance 0";
    run(&format!("{gate} --budget solve=10s --frame-budget 10s"), "")
        .exits(0)
        .says("passed");
    assert!(
        place
            .read(format!("{OUT}/comparison.txt"))
            .starts_with("passed\n")
    );
    run(&format!("{gate} --runs 2"), "dispatches=2")
        .exits(1)
        .says("more work than the baseline");
    assert!(
        place
            .read(format!("{OUT}/comparison.txt"))
            .starts_with("failed: ")
    );

    run("--frames 8 --budget solve=1ns", "")
        .exits(1)
        .says("the median of `solve`");
    run("--frames 8 --budget slove=1s", "")
        .exits(2)
        .says("the paths are `solve`");
    run("--out old --baseline old", "")
        .exits(2)
        .says("would replace its own baseline");
    run("--frames 50 --frame-budget 1s --out early", "submits=20")
        .exits(2)
        .says("ended too soon");
    run("--frame-budget 1s --out early", "submits=3")
        .exits(2)
        .says("ended too soon");
    run("--frames 8 --baseline old --submits-per-frame 2", "")
        .exits(2)
        .says("record them alike");
    run("--seconds 600 --frame-budget 1s --out early", "submits=20")
        .exits(2)
        .says("ended too soon");
    run("--seconds 0.1 --frame-budget 10s --out early", "")
        .exits(0)
        .says("passed");
    let mut ignored = place.profile("run --frames 8", "submits=20");
    ignored.env("TRACING_VULKAN", "baseline=old/baseline.json");
    place.run(&mut ignored).exits(2).says("use --baseline");
    run("--baseline gone", "").exits(2).says("gone");

    let ended = place.run(&mut place.command("run --frame-budget 1s true"));
    ended.exits(2).says("the gate lacks the results");
    assert!(!place.path(OUT).join("comparison.txt").exists());
    assert_eq!(
        place.summary(OUT).frame_count(),
        8,
        "the earlier results stay"
    );
}

#[test]
fn help_has_examples_and_completions_have_the_flags() {
    let place = Place::new();
    for command in ["", "run", "study", "compare"] {
        let ended = place.run(&mut place.command(&format!("{command} --help")));
        ended
            .exits(0)
            .prints(&format!("Examples:\n  tracing-vulkan {command}"));
    }
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let ended = place.run(&mut place.command(&format!("completions {shell}")));
        ended.exits(0).prints("frame-budget");
    }
}

#[test]
fn a_program_with_several_submits_an_iteration_is_told_their_number() {
    let place = Place::new();
    let ended =
        place.run(&mut place.profile("run --frames 60", "copies=2 rounds=30000 dispatches=20"));
    ended.exits(0).says("try `--submits-per-frame=3`");
    let ended = place.run(&mut place.profile("run --frames 20 --submits-per-frame=3", "copies=2"));
    ended.exits(0).never_says("try `--submit");
    assert_eq!(
        place
            .summary(OUT)
            .find("solve")
            .unwrap()
            .per_frame()
            .count(),
        20
    );
}

#[test]
fn the_variable_tunes_what_the_flags_turn_on() {
    let place = Place::new();
    let mut command = place.profile("run --hitches --warm-up 9", "");
    command.env(
        "TRACING_VULKAN",
        "hitch-multiple=3,warm-up=2,exit-after=7,benchmark=elsewhere",
    );
    place
        .run(&mut command)
        .exits(0)
        .says("7 frames on ")
        .says("2 warm-up");
}

#[test]
fn a_taken_puffin_port_costs_only_that_viewer() {
    let place = Place::new();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let args = format!("run --puffin={}", taken.local_addr().unwrap());
    let ended = place.run(&mut place.profile(&args, "submits=12"));
    ended
        .exits(0)
        .says("serves no puffin viewer")
        .says("  solve\n");
}
