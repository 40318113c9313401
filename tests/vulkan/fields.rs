//! The forms of the `gpu` field, and what a zone knows about its span.

use tracing::field::Empty;
use tracing::instrument;
use tracing_vulkan::Value;

use crate::prelude::*;

#[test]
fn a_raw_handle_a_debug_handle_and_true_each_make_a_zone() {
    #[instrument(skip_all, fields(gpu = cmd.as_raw()))]
    fn instrumented(rig: &Rig, cmd: vk::CommandBuffer) {
        rig.work(cmd);
    }
    let rig = rig();
    rig.run(&[rig.record(|cmd| {
        info_span!("raw", gpu = cmd.as_raw()).in_scope(|| rig.work(cmd));
        info_span!("debug", gpu = ?cmd).in_scope(|| rig.work(cmd));
        info_span!("thread", gpu = true).in_scope(|| rig.work(cmd));
        instrumented(&rig, cmd);
    })]);
    assert_eq!(rig.tree(), "raw,debug,thread,instrumented");
}

#[test]
fn false_empty_absent_and_plain_text_are_cpu_only() {
    #[instrument(skip(rig, cmd))]
    fn argument(rig: &Rig, cmd: vk::CommandBuffer, gpu: &str) {
        leaf(rig, cmd, "inner");
    }
    let rig = rig();
    rig.run(&[rig.record(|cmd| {
        let _off = info_span!("off", gpu = false).entered();
        let _empty = info_span!("empty", gpu = Empty).entered();
        let _absent = info_span!("absent").entered();
        let _debug = info_span!("debug", gpu = ?Some("adapter")).entered();
        argument(&rig, cmd, "the fast one");
    })]);
    assert_eq!(rig.tree(), "inner");
}

#[test]
fn a_value_recorded_later_counts_from_then_on() {
    let rig = rig();
    rig.run(&[rig.record(|cmd| {
        let before = info_span!("before_entry", gpu = Empty);
        before.record("gpu", cmd.as_raw());
        before.in_scope(|| rig.work(cmd));

        let raw = info_span!("raw", gpu = Empty).entered();
        leaf(&rig, cmd, "a");
        raw.record("gpu", cmd.as_raw());
        leaf(&rig, cmd, "b");
        drop(raw);

        let thread = info_span!("thread", gpu = false).entered();
        leaf(&rig, cmd, "c");
        thread.record("gpu", true);
        leaf(&rig, cmd, "d");
    })]);
    assert_eq!(rig.tree(), "before_entry,a,raw(b),c,thread(d)");
}

#[test]
fn a_name_and_a_colour_can_be_given_at_run_time() {
    let rig = rig();
    let name = format!("bloom \"{}\", ночь", 3);
    rig.run(&[rig.record(|cmd| {
        info_span!("pass", gpu = true, gpu.name = name, gpu.color = 0xff_8000)
            .in_scope(|| rig.work(cmd));
        info_span!("pass", gpu = true, gpu.name = %7).in_scope(|| rig.work(cmd));
    })]);
    let frame = rig.frame();
    let zones: Vec<_> = frame
        .zones()
        .map(|zone| (zone.name(), zone.color()))
        .collect();
    assert_eq!(zones, [(name.as_str(), Some(0xff_8000)), ("7", None)]);
    assert_eq!(frame.zones().flat_map(Zone::fields).count(), 0);
}

#[test]
fn other_fields_ride_along_and_stay_out_of_the_name() {
    let rig = rig();
    rig.run(&[rig.record(|cmd| {
        let span = info_span!(
            "shadow",
            lights = 3_u64,
            gpu = cmd.as_raw(),
            bias = -1,
            scale = 0.5,
            soft = true,
            kind = "spot",
            size = ?(2, 2),
            later = Empty,
            never = Empty,
        );
        span.record("later", 9_u64);
        span.in_scope(|| rig.work(cmd));
    })]);
    let frame = rig.frame();
    let expected = [
        ("lights", Value::U64(3)),
        ("bias", Value::I64(-1)),
        ("scale", Value::F64(0.5)),
        ("soft", Value::Bool(true)),
        ("kind", Value::Text("spot")),
        ("size", Value::Text("(2, 2)")),
        ("later", Value::U64(9)),
    ];
    assert_eq!(
        zone(&frame, "shadow").fields().collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn a_zone_knows_its_source_its_thread_and_its_submit() {
    let rig = rig();
    let gpu = &rig.gpu;
    let (cmd, span) = rig.capture.on_thread("recorder", || {
        let span = tracing::debug_span!(target: "engine::sky", "clouds", gpu = true);
        (gpu.record(|cmd| span.in_scope(|| gpu.work(cmd))), span)
    });
    let before = Instant::now();
    let pending = rig.submit(&[cmd]);
    let after = Instant::now();
    pending.wait();

    let frame = rig.frame();
    let clouds = zone(&frame, "clouds");
    assert_eq!(clouds.target(), Some("engine::sky"));
    assert_eq!(clouds.level(), Some(Level::DEBUG));
    assert_eq!(clouds.file(), Some(file!()));
    assert_eq!(clouds.line(), span.metadata().unwrap().line());
    assert_eq!(clouds.thread().name(), Some("recorder"));
    assert!((before..=after).contains(&clouds.submitted()));
}

#[test]
fn a_number_that_names_no_command_buffer_is_one_loss_a_span_and_one_warning() {
    let rig = rig();
    let mut line = None;
    rig.run(&[rig.record(|cmd| {
        for number in [0, 1, 0xdead_beef, u64::MAX] {
            let span = info_span!("wrong", gpu = number);
            line = span.metadata().unwrap().line();
            span.in_scope(|| rig.work(cmd));
            span.in_scope(|| rig.work(cmd));
        }
        leaf(&rig, cmd, "right");
    })]);
    assert_eq!(tree(&rig.frame()), "right");
    let reason = LossReason::UnknownCommandBuffer;
    assert_eq!(rig.capture.losses(), [(reason, 4)]);

    let warning = rig.capture.wait_for_warning("`wrong`");
    assert!(
        warning.contains(&format!("{}:{}", file!(), line.unwrap())),
        "{warning}"
    );
    assert!(warning.contains(reason.remedy()), "{warning}");
    let warnings = rig.capture.warnings();
    assert_eq!(
        warnings
            .iter()
            .filter(|text| text.contains("`wrong`"))
            .count(),
        1
    );
}

#[test]
fn all_spans_makes_zones_of_an_engine_without_annotations() {
    let rig = rig_with(GpuLayer::builder().all_spans(true));
    let _idle = info_span!("physics").in_scope(Instant::now);
    rig.run(&[rig.record(|cmd| {
        let _frame = info_span!("frame").entered();
        info_span!("shadow", cascade = 2).in_scope(|| rig.work(cmd));
        info_span!("opted_out", gpu = false).in_scope(|| leaf(&rig, cmd, "named"));
    })]);
    assert_eq!(rig.tree(), "frame(shadow,named)");
}

#[test]
fn all_spans_does_not_warn_about_spans_that_record_nothing() {
    let rig = rig_with(GpuLayer::builder().all_spans(true));
    for _ in 0..2_000 {
        drop(info_span!("physics").entered());
    }
    run_leaf(&rig, "drawn");
    assert_eq!(rig.tree(), "drawn");
    assert_eq!(rig.capture.notices(NoticeKind::EmptyCallsite), [""; 0]);
}
