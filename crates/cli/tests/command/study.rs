//! `study`.

use crate::Place;

#[test]
fn a_study_writes_its_report_while_the_program_goes_on() {
    let place = Place::new();
    let args = "study --out report --after 5 --repeats 2 --commands --counters --zones solve";
    let running = place.start(&mut place.profile(args, "dispatches=2 handler"));
    running.wait_for_text("stderr", "Report: report/report.html");
    assert_eq!(
        place.names_in("report"),
        ["report.csv", "report.html", "report.json"]
    );
    assert!(place.read("report/report.csv").contains("solve"));
    crate::kill(running.id(), libc::SIGTERM);
    let ended = running.wait().exits(3).prints("saved the game");
    let ended = ended.says("EPC").says("  solve");
    if crate::is_on_lavapipe() {
        ended.says("offers no hardware counters");
    }
}

#[test]
fn it_can_wait_for_a_time_and_then_end_the_program() {
    let place = Place::new();
    let ended = place.run(&mut place.profile("study --after 100ms --repeats 1 --exit", ""));
    ended
        .exits(0)
        .says("Report: tracing-vulkan-study/report.html");
}

#[test]
fn a_program_that_ends_too_soon_is_told_what_to_change() {
    let place = Place::new();
    let ended = place.run(&mut place.profile("study --after 100", "submits=20"));
    ended
        .exits(2)
        .says("ended after 20 frames, before its study; lower --after");
    assert!(!place.path("tracing-vulkan-study").exists());
}

#[test]
fn a_program_that_records_once_gets_the_cause_and_no_empty_table() {
    let (place, (_server, display)) = (Place::new(), testkit::Xvfb::start());
    let mut command = place.command("study --exit vkcube");
    let ended = place.run(command.env("DISPLAY", display)).exits(2);
    ended.says("not recorded anew").never_says("EPC");
}

#[test]
fn a_study_takes_frames_of_several_submits_and_fails_if_it_picks_no_zone() {
    let place = Place::new();
    let study = |args| {
        let args = format!("study --exit --repeats 1 --after 5 --submits-per-frame 2 {args}");
        place.run(&mut place.profile(&args, "copies=1 label=a+b,c"))
    };
    // Only `*` is special in a pattern.
    let unpicked = study("--zones a+c").exits(2);
    unpicked.says("no zone was picked").says("no zone fits");
    study("--zones a+b,c").exits(0).says("  a+b,c");
}
