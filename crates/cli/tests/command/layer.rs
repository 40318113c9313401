//! The layer without the command, and `doctor`.

use std::process::Command;

use testkit::PATIENT_SETTINGS;

use crate::{Place, paths, subject};

fn installed() -> Place {
    let place = Place::new();
    let mut install = place.command("install-layer");
    let ended = place.run(install.env("XDG_DATA_HOME", place.path("data")));
    ended.exits(0).prints("TRACING_VULKAN_LAYER=1");
    place
}

fn subject(place: &Place, settings: &str, orders: &str) -> Command {
    let [program, args @ ..] = subject::command_line();
    let mut command = place.program(program);
    command.args(args).env("XDG_DATA_HOME", place.path("data"));
    command
        .env("TRACING_VULKAN_LAYER", "1")
        .env("TRACING_VULKAN", format!("{PATIENT_SETTINGS},{settings}"));
    command.env(subject::ORDERS, orders);
    command
}

#[test]
fn the_manifest_and_the_variables_are_enough() {
    let place = installed();
    let settings = "benchmark=out,exit-after=20,table-every=1us";
    let ended = place
        .run(&mut subject(&place, settings, "handler"))
        .exits(3);
    let ended = ended.says("  solve\n");
    if crate::is_on_lavapipe() {
        ended.says("tracing-vulkan: times can be wrong on lavapipe");
    }
    assert_eq!(place.summary("out").frame_count(), 20);

    let running = place.start(&mut subject(
        &place,
        "study=report,study-after=3,study-repeats=1",
        "handler",
    ));
    testkit::wait_until("the report", || place.path("report/report.csv").exists());
    crate::kill(running.id(), libc::SIGTERM);
    running.wait().exits(3);
    assert!(place.read("report/report.csv").contains("solve"));
}

#[test]
fn it_is_off_until_it_is_asked_for_and_a_mistake_costs_only_the_profile() {
    let place = installed();
    let mut off = subject(&place, "benchmark=out", "submits=12");
    assert_eq!(
        place
            .run(off.env_remove("TRACING_VULKAN_LAYER"))
            .exits(0)
            .err,
        ""
    );
    assert!(!place.path("out").exists());
    let ended = place
        .run(&mut subject(&place, "bench", "submits=12"))
        .exits(0);
    ended.says("this process is not profiled: TRACING_VULKAN: `bench` is not a setting");
}

#[test]
fn a_program_with_the_crate_inside_is_timed_once() {
    let place = installed();
    let mut command = subject(&place, "benchmark=out", "inside=env submits=12");
    place.run(&mut command).exits(0).prints("own zones: false");
    assert_eq!(place.names_in("out").len(), 4);
    assert_eq!(paths(&place.summary("out")), ["solve"]);

    let mut both = place.profile("run --out both", "submits=12");
    place
        .run(both.env("XDG_DATA_HOME", place.path("data")))
        .exits(0)
        .never_says("not profiled");
    assert_eq!(
        place
            .summary("both")
            .find("solve")
            .unwrap()
            .per_span()
            .count(),
        2
    );
}

#[test]
fn doctor_describes_the_machine_and_fails_without_a_driver() {
    let place = Place::new();
    let ended = place.run(&mut place.command("doctor")).exits(0);
    let ended = ended
        .prints("Loader 1.")
        .prints("it takes the profiler's layer");
    let ended = ended
        .prints("VK_LAYER_KHRONOS_validation")
        .prints("needs viewer 0.");
    let ended = ended.prints("hardware counters: ");
    if crate::is_on_lavapipe() {
        let ended = ended.prints("hardware counters: none, as llvmpipe");
        ended.prints("known fault: times can be wrong on lavapipe");
    }

    let mut doctor = place.command("doctor");
    doctor.envs([
        ("VK_DRIVER_FILES", "none.json"),
        ("VK_ICD_FILENAMES", "none.json"),
    ]);
    place
        .run(&mut doctor)
        .exits(2)
        .prints("No device can be timed");
}
