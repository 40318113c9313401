//! Render passes, multiview, and the places where no timestamp is legal.

use vk::RenderingFlags as Flags;

use crate::prelude::*;
use crate::spy::{self, Call};

fn draw(canvas: &Canvas<'_>, cmd: vk::CommandBuffer, subpass: usize, name: &str) {
    info_span!("draw", gpu = true, gpu.name = name).in_scope(|| canvas.draw_in(cmd, subpass, 3, 1));
}

#[test]
fn zones_lie_around_inside_and_across_the_subpasses_of_a_legacy_pass() {
    let rig = rig();
    for views in [1, 2, 3] {
        let canvas = rig.canvas(CanvasConfig::legacy(3).views(views));
        rig.run(&[rig.record(|cmd| {
            let _pass = info_span!("pass", gpu = true).entered();
            canvas.begin(cmd, Contents::Inline);
            draw(&canvas, cmd, 0, "a");
            canvas.next_subpass(cmd, Contents::Inline);
            let _across = info_span!("across", gpu = true).entered();
            draw(&canvas, cmd, 1, "b");
            canvas.next_subpass(cmd, Contents::Inline);
            draw(&canvas, cmd, 2, "c");
            canvas.end(cmd);
            leaf(&rig, cmd, "outside");
        })]);
        assert_eq!(rig.tree(), "pass(a,across(b,c,outside))", "{views} views");
    }
}

#[test]
fn zones_lie_around_and_inside_dynamic_rendering() {
    let rig = rig();
    for views in [1, 2, 3] {
        let canvas = rig.canvas(CanvasConfig::dynamic().views(views));
        rig.run(&[rig.record(|cmd| {
            info_span!("pass", gpu = true).in_scope(|| {
                canvas.pass(cmd, || {
                    ["a", "b"]
                        .into_iter()
                        .for_each(|name| draw(&canvas, cmd, 0, name));
                });
            });
            info_span!("clear", gpu = true).in_scope(|| canvas.pass(cmd, || ()));
        })]);
        assert_eq!(rig.tree(), "pass(a,b),clear", "{views} views");
    }
}

#[test]
fn the_other_names_of_the_pass_commands_are_watched_too() {
    let rig = rig();
    let legacy = rig.canvas(CanvasConfig::legacy(2).views(2));
    let dynamic = rig.canvas(CanvasConfig::dynamic().views(2));
    let khr = ash::khr::dynamic_rendering::Device::new(&rig.instance, &rig.device);
    let clear = [vk::ClearValue::default()];
    let pass = vk::RenderPassBeginInfo::default()
        .render_pass(legacy.render_pass)
        .framebuffer(legacy.framebuffer)
        .render_area(legacy.image.extent.into())
        .clear_values(&clear);
    let colors = [vk::RenderingAttachmentInfo::default()
        .image_view(dynamic.image.view)
        .image_layout(vk::ImageLayout::GENERAL)
        .load_op(vk::AttachmentLoadOp::CLEAR)];
    let rendering = vk::RenderingInfo::default()
        .render_area(dynamic.image.extent.into())
        .layer_count(1)
        .view_mask(0b11)
        .color_attachments(&colors);
    let (inline, end) = (
        vk::SubpassBeginInfo::default(),
        vk::SubpassEndInfo::default(),
    );
    // SAFETY: the command buffer is recording, and each pass is ended.
    rig.run(&[rig.record(|cmd| unsafe {
        rig.device.cmd_begin_render_pass2(cmd, &pass, &inline);
        draw(&legacy, cmd, 0, "a");
        rig.device.cmd_next_subpass2(cmd, &inline, &end);
        draw(&legacy, cmd, 1, "b");
        rig.device.cmd_end_render_pass2(cmd, &end);
        khr.cmd_begin_rendering(cmd, &rendering);
        draw(&dynamic, cmd, 0, "c");
        khr.cmd_end_rendering(cmd);
        leaf(&rig, cmd, "d");
    })]);
    assert_eq!(rig.tree(), "a,b,c,d");
}

#[test]
fn multiview_timestamps_fit_at_the_last_slots_of_a_pool() {
    // Three slots each: more than the largest pool holds, from each of the three alignments.
    const DRAWS: usize = 1_400;
    for kind in [CanvasConfig::legacy(1), CanvasConfig::dynamic()] {
        let rig = rig();
        let canvas = rig.canvas(kind.views(3));
        for (offset, usage) in [
            (0, Usage::OneTime),
            (1, Usage::Reusable),
            (2, Usage::OneTime),
        ] {
            rig.run(&[rig.record_for(rig.queue(), usage, |cmd| {
                (0..offset).for_each(|_| leaf(&rig, cmd, "zone"));
                canvas.pass(cmd, || {
                    (0..DRAWS).for_each(|_| draw(&canvas, cmd, 0, "zone"));
                });
            })]);
            assert_eq!(rig.tree(), vec!["zone"; offset + DRAWS].join(","));
        }
    }
}

/// Where no timestamp is legal, a zone is either widened and marked, or counted as lost.
#[track_caller]
fn assert_widened_or_lost(rig: &Rig, widened: &str, without: &str) {
    let frame = rig.frame();
    let lost = rig.profiler().health().lost(LossReason::NoLegalPlace);
    assert_eq!(rig.profiler().health().lost_zones(), lost);
    let missing = widened.matches('~').count() as u64;
    let outcome = (tree(&frame), lost);
    assert!(
        outcome == (widened.into(), 0) || outcome == (without.into(), missing),
        "{outcome:?}"
    );
}

#[test]
fn a_span_in_a_subpass_of_secondaries_is_widened_or_lost() {
    for kind in [CanvasConfig::legacy(1), CanvasConfig::dynamic()] {
        let rig = rig();
        let canvas = rig.canvas(kind);
        let [a, b] = ["a", "b"].map(|name| {
            canvas.record_secondary(0, Usage::OneTime, |cmd| draw(&canvas, cmd, 0, name))
        });
        rig.run(&[rig.record(|cmd| {
            let _frame = info_span!("frame", gpu = true).entered();
            canvas.begin(cmd, Contents::Secondaries);
            info_span!("first", gpu = true).in_scope(|| rig.execute(cmd, &[a]));
            info_span!("second", gpu = true).in_scope(|| rig.execute(cmd, &[b]));
            canvas.end(cmd);
            leaf(&rig, cmd, "after");
        })]);
        assert_widened_or_lost(
            &rig,
            "frame(first~(a),second~(b),after)",
            "frame(a,b,after)",
        );
    }
}

#[test]
fn inline_subpasses_stay_exact_on_both_sides_of_one_of_secondaries() {
    let rig = rig();
    let canvas = rig.canvas(CanvasConfig::legacy(3));
    let secondary = canvas.record_secondary(1, Usage::OneTime, |cmd| draw(&canvas, cmd, 1, "b"));
    rig.run(&[rig.record(|cmd| {
        canvas.begin(cmd, Contents::Inline);
        draw(&canvas, cmd, 0, "a");
        canvas.next_subpass(cmd, Contents::Secondaries);
        info_span!("middle", gpu = true).in_scope(|| rig.execute(cmd, &[secondary]));
        canvas.next_subpass(cmd, Contents::Inline);
        draw(&canvas, cmd, 2, "c");
        canvas.end(cmd);
    })]);
    assert_widened_or_lost(&rig, "a,middle~(b),c", "a,b,c");
}

fn part(canvas: &Canvas<'_>, cmd: vk::CommandBuffer, flags: Flags, name: &str, inner: &str) {
    let _part = info_span!("part", gpu = true, gpu.name = name).entered();
    canvas.begin_rendering(cmd, flags);
    draw(canvas, cmd, 0, inner);
    canvas.end(cmd);
}

#[test]
fn spans_that_meet_between_a_suspended_pass_and_its_resumption_are_widened_or_lost() {
    let rig = rig();
    let canvas = rig.canvas(CanvasConfig::dynamic());
    rig.run(&[rig.record(|cmd| {
        part(&canvas, cmd, Flags::SUSPENDING, "first", "a");
        part(&canvas, cmd, Flags::RESUMING, "second", "b");
        leaf(&rig, cmd, "after");
    })]);
    assert_widened_or_lost(&rig, "first~(a),second~(b),after", "a,b,after");
}

#[test]
fn a_pass_suspended_across_command_buffers_gets_nothing_in_between() {
    for usage in [Usage::OneTime, Usage::Reusable] {
        let rig = spy::rig(GpuLayer::builder());
        let canvas = rig.canvas(CanvasConfig::dynamic());
        let parts = [
            (Flags::SUSPENDING, "first", "a"),
            (Flags::RESUMING | Flags::SUSPENDING, "second", "b"),
            (Flags::RESUMING, "third", "c"),
        ];
        let cmds = parts.map(|(flags, name, inner)| {
            rig.record_for(rig.queue(), usage, |cmd| {
                part(&canvas, cmd, flags, name, inner);
            })
        });
        // Validation layers miss some timestamps in the gaps, so the spy looks there.
        let mut calls = cmds.map(spy::calls).concat();
        calls.retain(|call| !matches!(call, Call::BeginLabel(_) | Call::EndLabel));
        let gap = [Call::EndRendering, Call::BeginRendering];
        assert_eq!(
            calls.windows(2).filter(|pair| **pair == gap).count(),
            2,
            "{calls:?}"
        );
        rig.run(&cmds);
        assert_widened_or_lost(&rig, "first~(a),second~(b),third~(c)", "a,b,c");
    }
}

#[test]
fn each_simultaneous_run_of_a_suspended_pass_is_a_zone_or_a_counted_loss() {
    let rig = rig();
    let canvas = rig.canvas(CanvasConfig::dynamic());
    let [first, second] = [Flags::SUSPENDING, Flags::RESUMING].map(|flags| {
        rig.record_for(rig.queue(), Usage::Simultaneous, |cmd| {
            if flags == Flags::SUSPENDING {
                rig.barrier(cmd);
            }
            canvas.begin_rendering(cmd, flags);
            draw(&canvas, cmd, 0, "draw");
            canvas.end(cmd);
        })
    });
    rig.run(&[first, second, first, second]);
    let zones = rig.frame().zones().count() as u64;
    let lost = rig.profiler().health().lost(LossReason::SimultaneousUse);
    assert_eq!(zones + lost, 4, "{}", rig.profiler().health());
}

/// The spy hides the flag from the driver, since lavapipe has no protected memory.
#[test]
fn a_protected_command_buffer_gets_no_timestamp_and_its_zones_are_counted() {
    let rig = spy::rig(GpuLayer::builder());
    let info = vk::CommandPoolCreateInfo::default()
        .flags(vk::CommandPoolCreateFlags::PROTECTED)
        .queue_family_index(rig.queue().family);
    // SAFETY: the driver sees an ordinary pool.
    let pool = unsafe { rig.device.create_command_pool(&info, None) };
    let pool = rig.own(pool, ash::Device::destroy_command_pool);
    let cmd = rig.allocate_from(pool, rig.queue(), vk::CommandBufferLevel::PRIMARY);
    rig.run(&[rig.record_into(cmd, Usage::OneTime, |cmd| leaf(&rig, cmd, "secret"))]);
    run_leaf(&rig, "plain");
    assert_eq!(spy::timestamps(cmd), 0);
    assert_eq!(tree(&rig.frame()), "plain");
    assert_eq!(rig.capture.losses(), [(LossReason::Protected, 1)]);
}
