//! The check on a small crate, to which each test adds code.

const CRATE: [(&str, &str); 7] = [
    (
        "lib.rs",
        "mod engine; mod model; mod sink; mod study; pub use study::Study;",
    ),
    ("model.rs", "use std::fmt;"),
    ("sink.rs", "use crate::{engine::record, model};"),
    ("study.rs", "use crate::sink::Sink;"),
    (
        "engine/mod.rs",
        "mod device; mod record; pub use self::record::Recorder;",
    ),
    ("engine/device.rs", "use crate::model::Frame;"),
    ("engine/record.rs", "use super::device::Gpu;"),
];

/// The faults of the crate, with `code` from the second line of `file` on.
fn faults(file: &str, code: &str) -> Vec<String> {
    let read = |wanted: &str| {
        let (_, text) = CRATE.iter().find(|(name, _)| *name == wanted)?;
        Some(format!(
            "{text}\n{}",
            if wanted == file { code } else { "" }
        ))
    };
    super::faults(&read).unwrap()
}

#[test]
fn the_engine_may_not_reach_a_study_however_it_spells_the_path() {
    for code in [
        "use crate::study::Study;",
        "use crate::{model::Zone, study::{self as other}};",
        "use super::super::study::*;",
        "use crate::Study;",
        "fn f() { crate::study::start(); }",
        "fn f() { use crate::study; }",
        "fn f(_: Vec<crate::study::Study>) {}",
        "fn f() { assert!(matches!(x, a | crate::study::Kind::A)); }",
        "macro_rules! m { ($f:ident) => { $crate::study::$f() }; }",
        "m! { use crate::{model, study::Study}; }",
        "m! { field: crate::study::Study }",
        "mod inner { use super::super::super::study; }",
        "#[cfg(not(test))] use crate::study;",
        "#[cfg(any(test, unix))] use crate::study;",
    ] {
        let faults = faults("engine/device.rs", code);
        let found = faults.iter().any(|fault| {
            fault.starts_with("src/engine/device.rs:2: ")
                && fault.ends_with("`engine` may import only `model`, but this is in `study`.")
        });
        assert!(found, "{code}: {faults:#?}");
    }
}

#[test]
fn docs_tests_strings_and_other_crates_do_not_count() {
    for code in [
        "/// See [`crate::study::Study`].\nfn f() {}",
        "#[cfg(test)] mod tests;",
        "#[cfg(all(test, unix))] mod tests { use crate::study; }",
        "impl Gpu { #[cfg(test)] fn f() { crate::study::start() } }",
        "const TEXT: &str = \"crate::study\";",
        "use other::study::Study; use name::name; fn f() { name::g() }",
        "pub(in crate::engine) fn f() {} pub(crate) fn g() {}",
    ] {
        assert_eq!(faults("engine/device.rs", code), [""; 0], "{code}");
    }
}

#[test]
fn the_model_imports_nothing() {
    let expected = "src/model.rs:2: crate::VERSION\n  \
                    `model` may import no other module, but this is in `crate`.";
    assert_eq!(faults("model.rs", "use crate::VERSION;"), [expected]);
}

#[test]
fn a_cycle_at_the_top_is_reported_once_with_its_imports() {
    let expected = "a cycle in src: sink -> study -> sink\n  \
                    src/sink.rs:2: crate::Study\n  \
                    src/study.rs:1: crate::sink::Sink";
    assert_eq!(faults("sink.rs", "use crate::Study;"), [expected]);
}

#[test]
fn a_cycle_in_the_engine_is_found_through_re_exports_and_aliases() {
    for code in [
        "use super::record::Recorder;",
        "use super::Recorder;",
        "use crate::engine::{self}; fn f() { engine::record::start() }",
    ] {
        let faults = faults("engine/device.rs", code);
        let start = "a cycle in src/engine: device -> record -> device\n";
        assert!(
            matches!(&faults[..], [only] if only.starts_with(start)),
            "{code}: {faults:#?}"
        );
    }
}

#[test]
fn a_cycle_is_found_at_any_depth() {
    let code = "mod outer { mod a { use super::B; } mod b { use super::a::A; } use self::b::B; }";
    let faults = faults("engine/device.rs", code);
    let start = "a cycle in src/engine/device/outer: a -> b -> a\n";
    assert!(
        matches!(&faults[..], [only] if only.starts_with(start)),
        "{faults:#?}"
    );
}

#[test]
fn a_glob_that_could_hide_a_cycle_is_refused() {
    let faults = faults("engine/device.rs", "use super::*;");
    assert!(
        matches!(&faults[..], [only] if only.contains("glob")),
        "{faults:#?}"
    );
}
