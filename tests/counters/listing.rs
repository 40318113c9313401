//! What is offered, what is taken by default, and what is said of the rest.

use ash::vk;
use testkit::scripted::performance::{Flags, Scope, Storage};
use tracing_vulkan::study::{Metric, Unit as Shown};

use crate::*;

fn names(metrics: &[Metric]) -> Vec<&str> {
    let counters = metrics.iter().filter(|m| m.description().contains("About"));
    counters.map(Metric::name).collect()
}

#[test]
fn counters_are_listed_with_their_units_and_limits() {
    let units = [
        ("count", Unit::GENERIC, Shown::Count),
        ("share", Unit::PERCENTAGE, Shown::Percent),
        ("elapsed", Unit::NANOSECONDS, Shown::Nanoseconds),
        ("traffic", Unit::BYTES, Shown::Bytes),
        ("speed", Unit::BYTES_PER_SECOND, Shown::Other("bytes/s")),
        ("heat", Unit::KELVIN, Shown::Other("K")),
        ("power", Unit::WATTS, Shown::Other("W")),
        ("voltage", Unit::VOLTS, Shown::Other("V")),
        ("current", Unit::AMPS, Shown::Other("A")),
        ("clock", Unit::HERTZ, Shown::Other("Hz")),
        ("active", Unit::CYCLES, Shown::Cycles),
        ("L0 cache hit ratio", Unit::BYTES, Shown::Ratio),
        ("Operations", Unit::GENERIC, Shown::Count),
        ("future", Unit::from_raw(99), Shown::Other("?")),
    ];
    let mut counters = Vec::from(units.map(|(name, unit, _)| Counter::new(name, unit, micros)));
    counters.push(Counter {
        scope: Scope::RENDER_PASS,
        flags: Flags::PERFORMANCE_IMPACTING | Flags::CONCURRENTLY_IMPACTED,
        ..counter("count")
    });
    let app = app(counters);
    let metrics = app.seen.profiler.metrics().unwrap();
    let find = |name| metrics.iter().find(|m| m.name() == name).expect(name);
    for (name, _, shown) in units {
        assert_eq!(find(name).unit(), shown, "{name}");
    }
    assert_eq!(
        find("count #2").description(),
        "About count (whole render passes only; slows the GPU down; disturbed by other work)"
    );
    assert_eq!(app.driver.calls("vkAcquireProfilingLockKHR"), 0);
}

#[test]
fn the_defaults_name_the_busiest_unit() {
    let app = app([
        counter("GDS Instructions"),
        counter("Instructions"),
        Counter::new("VALU Busy", Unit::PERCENTAGE, mean_tag),
        Counter::new("SALU Busy", Unit::PERCENTAGE, |_| 70.0),
        Counter::new("VRAM read size", Unit::BYTES, micros),
    ]);
    let results = study(&app, request(&[]).counters(true), scene);
    let defaults = ["Instructions", "VALU Busy", "SALU Busy", "VRAM read size"];
    assert_eq!(names(results.metrics()), defaults);
    let busiest = |path| results.row(path, 0).unwrap().busiest_unit();
    assert_eq!(busiest("frame/shadow"), Some("VALU"));
    assert_eq!(busiest("frame/light"), Some("SALU"));
}

#[test]
fn an_unknown_driver_gives_its_first_counters_by_default() {
    let all = ["a", "b", "c", "d", "e", "f", "g", "h", "i"];
    let app = app(all.map(counter));
    let results = study(&app, request(&[]).counters(true), scene);
    assert_eq!(names(results.metrics()), all[..8]);
    assert_eq!(results.row("frame", 0).unwrap().busiest_unit(), None);
}

#[test]
fn a_wrong_name_gets_near_matches_and_no_number() {
    let app = app(["Waves", "VALU Instructions", "LDS Instructions"].map(counter));
    let asked = ["valu_instrutions", "zzz", "Waves", "Waves"];
    let results = study(&app, request(&asked), scene);
    assert_note(&results, &["`valu_instrutions`", "try `VALU Instructions`"]);
    assert_note(&results, &["`zzz` is no metric"]);
    assert_eq!(names(results.metrics()), ["Waves"]);
    assert_eq!(value(&results, "frame", "Waves"), 1000.0);
}

#[test]
fn counters_that_cannot_be_taken_are_named_with_the_reason() {
    let app = app([
        Counter {
            scope: Scope::COMMAND_BUFFER,
            ..counter("whole")
        },
        Counter {
            passes: 2,
            ..counter("derived")
        },
        Counter {
            storage: Storage::from_raw(99),
            ..counter("future")
        },
        counter("Waves"),
    ]);
    assert_eq!(names(&app.seen.profiler.metrics().unwrap()), ["Waves"]);
    let asked = ["whole", "derived", "future", "Waves"];
    let results = study(&app, request(&asked), scene);
    assert_note(&results, &["`whole`", "whole command buffers"]);
    assert_note(&results, &["`derived`", "several times"]);
    assert_note(&results, &["`future`", "newer"]);
    assert_eq!(value(&results, "frame", "Waves"), 1000.0);
}

#[test]
fn a_device_without_counters_says_why_and_the_study_goes_on() {
    let offering = || Gpu::default().performance_counters(vec![counter("Waves")]);
    let check = |app: App, reason| {
        let results = study(&app, request(&[]).counters(true), scene);
        assert_note(&results, &[reason]);
        assert!(measured(&results, "frame", Metric::TIME).median() > 9e5);
    };
    check(App::new(offering()), "`Builder::performance_queries(true)`");
    check(app_on(Gpu::default()), "no hardware counters");
    check(app([]), "lists none");
    let whole = Counter {
        scope: Scope::COMMAND_BUFFER,
        ..counter("whole")
    };
    check(app([whole]), "whole command buffers");
    let old = Gpu::vulkan(1).performance_counters(vec![counter("Waves")]);
    check(app_on(old), "they need the feature `hostQueryReset`");

    let failing = app_on(offering());
    let command = "vkEnumeratePhysicalDeviceQueueFamilyPerformanceQueryCountersKHR";
    (failing.driver).fail(command, vk::Result::ERROR_INITIALIZATION_FAILED);
    check(failing, "ERROR_INITIALIZATION_FAILED");
}
