//! Pipeline statistics for work whose counts are known.

use ash::vk::QueryPipelineStatisticFlags as Statistic;

use crate::prelude::*;

const PIXELS: f64 = 16.0 * 16.0;

fn counts() -> Request {
    let metrics = [
        "input_vertices",
        "input_primitives",
        "vertex_invocations",
        "clipping_invocations",
        "fragment_invocations",
        "compute_invocations",
        "vertex_reuse",
        "fragments_per_pixel",
    ];
    quick().metrics(metrics)
}

/// A count with the children's, and without.
#[track_caller]
fn all_and_own(row: &Row, metric: &str) -> (f64, f64) {
    (median(row, metric), row.get(metric).unwrap().own().unwrap())
}

fn counting_rig() -> Rig {
    rig_on(
        patient(),
        &Config {
            statistics: true,
            ..Config::default()
        },
    )
}

/// One query of the application's own, which counts `statistics`, or else samples.
fn own_pool(rig: &Rig, statistics: Statistic) -> vk::QueryPool {
    let kind = match statistics.is_empty() {
        true => vk::QueryType::OCCLUSION,
        false => vk::QueryType::PIPELINE_STATISTICS,
    };
    let info = vk::QueryPoolCreateInfo::default()
        .query_type(kind)
        .query_count(1)
        .pipeline_statistics(statistics);
    // SAFETY: the feature is enabled.
    let pool = unsafe { rig.device.create_query_pool(&info, None) };
    rig.own(pool, ash::Device::destroy_query_pool)
}

fn read(rig: &Rig, pool: vk::QueryPool) -> f64 {
    let mut count = [0_u64];
    let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
    // SAFETY: the query has run.
    unsafe {
        rig.device
            .get_query_pool_results(pool, 0, &mut count, flags)
    }
    .unwrap();
    count[0] as f64
}

/// What the driver counts for a triangle that covers a canvas. It may add helper invocations.
fn fragments_of_one_triangle(rig: &Rig) -> f64 {
    let canvas = rig.canvas(CanvasConfig::dynamic());
    let pool = own_pool(rig, Statistic::FRAGMENT_SHADER_INVOCATIONS);
    // SAFETY: the query is reset, and then begun and ended in one pass.
    rig.render(|cmd| unsafe {
        rig.device.cmd_reset_query_pool(cmd, pool, 0, 1);
        canvas.pass(cmd, || {
            rig.device.cmd_begin_query(cmd, pool, 0, Default::default());
            canvas.draw(cmd);
            rig.device.cmd_end_query(cmd, pool, 0);
        });
    });
    let fragments = read(rig, pool);
    assert!(fragments >= PIXELS);
    fragments
}

#[test]
fn nested_zones_have_exact_own_and_inclusive_counts() {
    let rig = counting_rig();
    let fragments = fragments_of_one_triangle(&rig);
    let spinner = rig.spinner();
    for config in [CanvasConfig::dynamic(), CanvasConfig::legacy(1)] {
        let canvas = rig.canvas(config);
        let results = rig.study(counts(), |cmd| {
            spinner.spin(cmd, 7, 1);
            let _frame = info_span!("frame", gpu = true).entered();
            spinner.spin(cmd, 1, 1);
            named("compute", || spinner.spin(cmd, 2, 1));
            canvas.pass(cmd, || {
                canvas.draw(cmd);
                named("props", || {
                    canvas.draw_in(cmd, 0, 6, 1);
                    named("inner", || canvas.draw_in(cmd, 0, 12, 1));
                    canvas.draw(cmd);
                });
            });
        });
        let [frame, props, inner] =
            ["frame", "frame/props", "frame/props/inner"].map(|path| row(&results, path));
        assert_eq!(
            all_and_own(&results.rows()[0], "compute_invocations"),
            (640.0, 448.0)
        );
        assert_eq!(all_and_own(frame, "compute_invocations"), (192.0, 64.0));
        assert_eq!(all_and_own(frame, "input_vertices"), (24.0, 3.0));
        assert_eq!(all_and_own(props, "input_vertices"), (21.0, 9.0));
        assert_eq!(all_and_own(props, "input_primitives"), (7.0, 3.0));
        assert_eq!(all_and_own(props, "vertex_invocations"), (21.0, 9.0));
        assert_eq!(all_and_own(props, "clipping_invocations"), (7.0, 3.0));
        assert_eq!(all_and_own(props, "compute_invocations"), (0.0, 0.0));
        assert_eq!(
            all_and_own(inner, "fragment_invocations"),
            (4.0 * fragments, 4.0 * fragments)
        );
        assert_eq!(
            median(frame, "fragments_per_pixel"),
            8.0 * fragments / PIXELS
        );
        assert_eq!(
            median(inner, "fragments_per_pixel"),
            4.0 * fragments / PIXELS
        );
        assert!(why(row(&results, "frame/compute"), "vertex_reuse").contains("no vertex"));
    }
}

#[test]
fn a_zone_may_start_in_one_subpass_or_pass_and_end_in_another() {
    let rig = counting_rig();
    let fragments = fragments_of_one_triangle(&rig);
    let (legacy, dynamic) = (
        rig.canvas(CanvasConfig::legacy(2)),
        rig.canvas(CanvasConfig::dynamic()),
    );
    let results = rig.study(counts(), |cmd| {
        legacy.begin(cmd, Contents::Inline);
        legacy.draw(cmd);
        named("across", || {
            legacy.draw_in(cmd, 0, 6, 1);
            legacy.next_subpass(cmd, Contents::Inline);
            legacy.draw_in(cmd, 1, 9, 1);
            legacy.end(cmd);
            dynamic.begin(cmd, Contents::Inline);
            dynamic.draw(cmd);
        });
        dynamic.draw(cmd);
        dynamic.end(cmd);
    });
    assert_eq!(
        all_and_own(row(&results, "across"), "input_vertices"),
        (18.0, 18.0)
    );
    assert_eq!(
        all_and_own(&results.rows()[0], "input_vertices"),
        (24.0, 6.0)
    );
    // Six triangles on two passes' pixels.
    assert_eq!(
        median(row(&results, "across"), "fragments_per_pixel"),
        3.0 * fragments / PIXELS
    );
}

/// One triangle, in a piece of a render pass.
fn draw_piece(canvas: &Canvas<'_>, cmd: vk::CommandBuffer, flags: vk::RenderingFlags) {
    canvas.begin_rendering(cmd, flags);
    canvas.draw(cmd);
    canvas.end(cmd);
}

#[test]
fn the_pieces_of_a_suspended_pass_share_their_pixels() {
    let rig = counting_rig();
    let fragments = fragments_of_one_triangle(&rig);
    let canvas = rig.canvas(CanvasConfig::dynamic());
    let (first, last) = (vk::RenderingFlags::SUSPENDING, vk::RenderingFlags::RESUMING);
    let results = rig.study(counts(), |cmd| {
        named("all", || {
            for flags in [first, first | last, last] {
                draw_piece(&canvas, cmd, flags);
            }
        });
    });
    for row in [&results.rows()[0], row(&results, "all")] {
        assert_eq!(median(row, "fragments_per_pixel"), 3.0 * fragments / PIXELS);
    }
}

#[test]
fn secondaries_that_resume_one_pass_share_their_pixels() {
    let rig = counting_rig();
    let fragments = fragments_of_one_triangle(&rig);
    let canvas = rig.canvas(CanvasConfig::dynamic());
    let (first, last) = (vk::RenderingFlags::SUSPENDING, vk::RenderingFlags::RESUMING);
    let results = rig.study(counts(), |cmd| {
        let pieces = [first, last].map(|flags| {
            rig.record_secondary(Usage::OneTime, |cmd| draw_piece(&canvas, cmd, flags))
        });
        named("all", || rig.execute(cmd, &pieces));
    });
    for row in [&results.rows()[0], row(&results, "all")] {
        assert_eq!(median(row, "fragments_per_pixel"), 2.0 * fragments / PIXELS);
    }
}

#[test]
fn a_secondary_resumes_the_pass_that_came_before_its_call() {
    let rig = counting_rig();
    let fragments = fragments_of_one_triangle(&rig);
    let canvas = rig.canvas(CanvasConfig::dynamic());
    let results = rig.study(counts(), |cmd| {
        let rest = rig.record_secondary(Usage::OneTime, |cmd| {
            draw_piece(&canvas, cmd, vk::RenderingFlags::RESUMING);
        });
        named("all", || {
            canvas.begin_rendering(cmd, vk::RenderingFlags::SUSPENDING);
            canvas.end(cmd);
            rig.execute(cmd, &[rest]);
            canvas.pass(cmd, || canvas.draw(cmd));
        });
    });
    let overdraw = median(row(&results, "all"), "fragments_per_pixel");
    assert_eq!(overdraw, fragments / PIXELS);
}

#[test]
fn multiview_counts_add_up_over_the_views() {
    let rig = counting_rig();
    let fragments = fragments_of_one_triangle(&rig);
    for config in [CanvasConfig::dynamic(), CanvasConfig::legacy(1)] {
        let canvas = rig.canvas(config.views(3));
        let results = rig.study(counts(), |cmd| {
            canvas.pass(cmd, || {
                named("one", || canvas.draw(cmd));
                named("two", || canvas.draw_in(cmd, 0, 3, 2));
            });
        });
        let (one, two) = (row(&results, "one"), row(&results, "two"));
        assert_eq!(median(one, "fragment_invocations"), 3.0 * fragments);
        assert_eq!(median(two, "fragment_invocations"), 6.0 * fragments);
        assert_eq!(median(one, "fragments_per_pixel"), fragments / PIXELS);
    }
}

#[test]
fn indices_that_repeat_show_as_vertex_reuse() {
    let rig = rig();
    let canvas = rig.canvas(CanvasConfig::dynamic());
    let indices = rig.buffer_of(&[0, 1, 2].repeat(4));
    let results = rig.study(counts(), |cmd| {
        canvas.pass(cmd, || {
            named("plain", || canvas.draw_in(cmd, 0, 12, 1));
            // SAFETY: a pipeline is bound, and the buffer holds twelve indices.
            named("indexed", || unsafe {
                rig.device
                    .cmd_bind_index_buffer(cmd, indices.handle, 0, vk::IndexType::UINT32);
                rig.device.cmd_draw_indexed(cmd, 12, 1, 0, 0, 0);
            });
        });
    });
    assert_eq!(median(row(&results, "plain"), "vertex_reuse"), 1.0);
    assert_eq!(median(row(&results, "indexed"), "input_vertices"), 12.0);
    assert_eq!(median(row(&results, "indexed"), "vertex_reuse"), 4.0);
}

/// Lavapipe has one queue. A real GPU has a compute-only one, and a transfer-only one.
#[test]
fn every_queue_counts_what_it_can_run() {
    let rig = rig();
    let spinner = rig.spinner();
    let results = run(rig.profiler(), quick(), || {
        for &queue in &rig.queues {
            let cmd = rig.record_for(queue, Usage::OneTime, |cmd| {
                named("job", || match queue.can_compute() {
                    true => spinner.spin(cmd, 3, 1),
                    false => rig.work(cmd),
                });
            });
            rig.to(queue).submit(&[cmd]).wait();
        }
    });
    for queue in &rig.queues {
        let job = results.row("job", queue.index).unwrap();
        let expected = if queue.can_compute() { 192.0 } else { 0.0 };
        assert_eq!(median(job, "compute_invocations"), expected);
        assert_eq!(median(job, "input_vertices"), 0.0);
        assert!(COSTS.iter().all(|cost| job.get(cost).is_ok()));
    }
}

#[test]
fn more_draws_than_one_pool_holds_are_counted_singly() {
    let rig = rig();
    let canvas = rig.canvas(CanvasConfig::dynamic());
    let request = Request::new()
        .metrics(["input_vertices"])
        .repeats(1)
        .commands(true);
    let results = rig.study(request.max_zones(2000), |cmd| {
        canvas.pass(cmd, || {
            (0..1100).for_each(|draw| canvas.draw_in(cmd, 0, 3, 1 + draw % 2));
        });
    });
    let vertices = results.rows()[1..]
        .iter()
        .map(|row| median(row, "input_vertices"));
    assert_eq!(Vec::from_iter(vertices), [3.0, 6.0].repeat(550));
}

#[test]
fn the_applications_own_queries_keep_their_results() {
    let rig = counting_rig();
    let (canvas, device) = (rig.canvas(CanvasConfig::dynamic()), &rig.device);
    let statistics = own_pool(&rig, Statistic::INPUT_ASSEMBLY_VERTICES);
    let occlusion = own_pool(&rig, Statistic::empty());
    // SAFETY: each query is reset, then begun and ended in one pass.
    let results = run(rig.profiler(), quick(), || unsafe {
        rig.render(|cmd| {
            device.cmd_reset_query_pool(cmd, statistics, 0, 1);
            device.cmd_reset_query_pool(cmd, occlusion, 0, 1);
            canvas.pass(cmd, || {
                named("before", || canvas.draw(cmd));
                for (name, pool) in [("counted", statistics), ("occluded", occlusion)] {
                    device.cmd_begin_query(cmd, pool, 0, Default::default());
                    named(name, || canvas.draw_in(cmd, 0, 6, 1));
                    device.cmd_end_query(cmd, pool, 0);
                }
                named("after", || canvas.draw(cmd));
            });
        });
        assert_eq!(read(&rig, statistics), 6.0);
    });
    let vertices =
        ["before", "occluded", "after"].map(|path| median(row(&results, path), "input_vertices"));
    assert_eq!(vertices, [3.0, 6.0, 3.0]);
    assert!(why(row(&results, "counted"), "input_vertices").contains("own queries"));
    assert!(why(row(&results, "occluded"), Metric::EPC).contains("has a query"));
    assert!(results.rows()[0].get("input_vertices").is_err());
}

#[test]
fn the_counts_outside_every_zone_are_in_the_unzoned_row() {
    let rig = counting_rig();
    let spinner = rig.spinner();
    let results = rig.study(counts(), |cmd| {
        named("a", || spinner.spin(cmd, 2, 1));
        spinner.spin(cmd, 3, 1);
    });
    assert_eq!(
        median(results.unzoned().unwrap(), "compute_invocations"),
        192.0
    );
}
