//! Zones that the commands themselves make.

use tracing_vulkan::AutoZones;

use crate::prelude::*;
use crate::spy;

/// Named pipelines and targets.
struct Scene<'a> {
    rig: &'a Rig,
    canvas: Canvas<'a>,
    second: vk::Pipeline,
    blur: Spinner<'a>,
    sharpen: Spinner<'a>,
}

impl<'a> Scene<'a> {
    fn new(rig: &'a Rig, config: CanvasConfig<'_>) -> Self {
        let (canvas, blur, sharpen) = (rig.canvas(config), rig.spinner(), rig.spinner());
        let second = canvas.pipeline(config, 0);
        rig.set_name(canvas.image.handle, "color 1");
        rig.set_name(canvas.pipelines[0], "sky");
        rig.set_name(second, "grass");
        rig.set_name(blur.compute.pipeline, "blur");
        rig.set_name(sharpen.compute.pipeline, "sharpen");
        rig.render(|cmd| rig.work(cmd));
        rig.frame();
        Self {
            rig,
            canvas,
            second,
            blur,
            sharpen,
        }
    }

    fn draws(&self, cmd: vk::CommandBuffer) {
        self.canvas.draw(cmd);
        self.canvas.draw(cmd);
        self.canvas.bind(cmd, self.second);
        // SAFETY: a pass is open, and the pipeline fits it.
        unsafe { self.rig.device.cmd_draw(cmd, 3, 1, 0, 0) };
    }

    fn whole(&self, cmd: vk::CommandBuffer) {
        self.rig.work(cmd);
        self.canvas.pass(cmd, || self.draws(cmd));
        self.blur.spin(cmd, 1, 10);
        self.sharpen.dispatch(cmd, 1, 10);
        self.blur.spin(cmd, 1, 10);
        self.canvas.pass(cmd, || self.canvas.draw(cmd));
    }

    #[track_caller]
    fn tree(&self, record: impl FnOnce(vk::CommandBuffer)) -> String {
        self.rig.render(record);
        self.rig.tree()
    }
}

fn auto(zones: impl Into<AutoZones>) -> Builder {
    GpuLayer::builder().auto_zones(zones).label_zones(true)
}

fn span<R>(name: &str, body: impl FnOnce() -> R) -> R {
    info_span!("span", gpu = true, gpu.name = name).in_scope(body)
}

#[test]
fn each_level_makes_its_zones_in_either_kind_of_pass() {
    for (level, expected) in [
        (AutoZones::Off, ""),
        (AutoZones::Passes, "copy,color,blur + sharpen,blur,color"),
        (
            AutoZones::Pipelines,
            "copy,color(sky,grass),blur,sharpen,blur,color(sky)",
        ),
        (
            AutoZones::Commands,
            "copy,color(sky,sky,grass),blur,sharpen,blur,color(sky)",
        ),
    ] {
        let rig = rig_with(auto(level));
        for config in [CanvasConfig::dynamic(), CanvasConfig::legacy(1)] {
            let scene = Scene::new(&rig, config);
            assert_eq!(scene.tree(|cmd| scene.whole(cmd)), expected, "{level:?}");
        }
        assert_eq!(rig.capture.notices(NoticeKind::NoNames), [""; 0]);
    }
}

#[test]
fn a_run_outlasts_an_unused_pipeline_and_ends_at_a_barrier() {
    for (level, expected) in [
        (AutoZones::Passes, "blur,blur + sharpen"),
        (AutoZones::Pipelines, "blur,blur,sharpen,blur"),
    ] {
        let rig = rig_with(auto(level));
        let scene = Scene::new(&rig, CanvasConfig::dynamic());
        let tree = scene.tree(|cmd| {
            scene.blur.spin(cmd, 1, 10);
            scene.sharpen.compute.bind(cmd, [0; 4]);
            // With no workgroups, it needs no barrier after the first.
            scene.blur.dispatch(cmd, 0, 10);
            scene.blur.spin(cmd, 1, 10);
            scene.sharpen.dispatch(cmd, 1, 10);
            scene.blur.dispatch(cmd, 0, 10);
        });
        assert_eq!(tree, expected, "{level:?}");
    }
}

#[test]
fn zones_in_a_row_share_their_timestamps_and_count_their_work() {
    let rig = spy::rig(auto(true));
    let scene = Scene::new(&rig, CanvasConfig::dynamic());
    let cmd = rig.record(|cmd| {
        spy::calls(cmd);
        scene.whole(cmd);
    });
    // One more stands before the first barrier.
    assert_eq!(spy::timestamps(cmd), 5 + 2);
    rig.run(&[cmd]);
    let frame = rig.frame();
    let counts = frame
        .zones()
        .map(|zone| zone.work().draws() + zone.work().dispatches());
    assert_eq!(Vec::from_iter(counts), [0, 3, 2, 1, 1]);
    assert!(frame.zones().all(|zone| zone.target() == Some("vulkan")));
}

#[test]
fn they_nest_under_spans_and_labels_unless_one_holds_nothing_else() {
    let rig = rig_with(auto(true));
    let scene = Scene::new(&rig, CanvasConfig::dynamic());
    let tree = scene.tree(|cmd| {
        let _frame = info_span!("frame", gpu = true).entered();
        span("shadow", || scene.canvas.pass(cmd, || scene.draws(cmd)));
        rig.begin_label(cmd, "post");
        scene.blur.spin(cmd, 1, 10);
        scene.sharpen.spin(cmd, 1, 10);
        rig.end_label(cmd);
        rig.begin_label(cmd, "upload");
        rig.work(cmd);
        rig.end_label(cmd);
        scene.blur.spin(cmd, 1, 10);
        span("beside it", || scene.sharpen.dispatch(cmd, 1, 10));
        scene
            .canvas
            .pass(cmd, || span("inside", || scene.draws(cmd)));
    });
    assert_eq!(
        tree,
        "frame(shadow,post(blur,sharpen),upload,blur,beside it,color(inside))"
    );
}

#[test]
fn a_span_over_several_command_buffers_keeps_the_one_zone_of_each() {
    let rig = rig_with(auto(true));
    let scene = Scene::new(&rig, CanvasConfig::dynamic());
    let record = |spinner: Spinner<'_>| rig.record(|cmd| spinner.spin(cmd, 1, 10));
    rig.run(&span("finish", || [scene.blur, scene.sharpen].map(record)));
    assert_eq!(rig.tree(), "finish(blur),finish(sharpen)");
}

#[test]
fn secondaries_subpasses_and_suspended_passes_are_one_zone() {
    let rig = rig_with(auto(true));
    let scene = Scene::new(&rig, CanvasConfig::legacy(2));
    let canvas = &scene.canvas;
    let inner = canvas.record_secondary(1, Usage::OneTime, |cmd| canvas.draw_in(cmd, 1, 3, 1));
    let outer = rig.record_secondary(Usage::OneTime, |cmd| scene.blur.spin(cmd, 1, 10));
    let tree = scene.tree(|cmd| {
        canvas.pass(cmd, || {
            canvas.draw(cmd);
            canvas.next_subpass(cmd, Contents::Secondaries);
            rig.execute(cmd, &[inner]);
        });
        rig.execute(cmd, &[outer]);
        scene.sharpen.spin(cmd, 1, 10);
    });
    assert_eq!(tree, "color,blur,sharpen");

    let scene = Scene::new(&rig, CanvasConfig::dynamic());
    let tree = scene.tree(|cmd| {
        rig.barrier(cmd);
        for flags in [vk::RenderingFlags::SUSPENDING, vk::RenderingFlags::RESUMING] {
            scene.canvas.begin_rendering(cmd, flags);
            scene.draws(cmd);
            scene.canvas.end(cmd);
        }
        rig.work(cmd);
    });
    assert_eq!(tree, "color,copy");
}

#[test]
fn with_no_debug_names_they_go_by_shaders_and_formats_alike_in_every_run() {
    let run = |buffer_name: Option<&str>| {
        let rig = rig_with(auto(true));
        let (canvas, spinner) = (rig.canvas(CanvasConfig::dynamic()), rig.spinner());
        let module = rig.shader("@compute @workgroup_size(1) fn cull() {}");
        let cull = rig.compute_pipeline(module, c"cull", spinner.compute.layout);
        rig.frame();
        rig.render(|cmd| {
            buffer_name.inspect(|name| rig.set_name(cmd, name));
            canvas.pass(cmd, || ());
            spinner.spin(cmd, 1, 10);
            rig.barrier(cmd);
            // SAFETY: the pipeline uses no resources.
            unsafe {
                (rig.device).cmd_bind_pipeline(cmd, vk::PipelineBindPoint::COMPUTE, cull);
                rig.device.cmd_dispatch(cmd, 1, 1, 1);
            }
        });
        let names = Vec::from_iter(rig.frame().zones().map(|zone| zone.name().to_owned()));
        let notices = rig.capture.notices(NoticeKind::NoNames).concat();
        assert_eq!(notices.contains("WGPU_DEBUG=1"), buffer_name.is_none());
        names
    };
    let names = run(None);
    assert_eq!(
        [&names[0], &names[1][..7], &names[2]],
        ["R8G8B8A8_UNORM 16×16", "shader ", "cull"]
    );
    assert_eq!(
        run(Some("main")),
        Vec::from_iter(names.iter().map(|it| format!("main: {it}")))
    );
}

#[test]
fn past_the_limit_on_names_they_go_by_their_kind() {
    let rig = rig_with(auto(true).max_names(1));
    let scene = Scene::new(&rig, CanvasConfig::dynamic());
    let tree = scene.tree(|cmd| scene.whole(cmd));
    assert_eq!(tree, "copy,render pass,commands,commands,render pass");
}

#[test]
fn the_setting_chooses_the_level() {
    for (setting, expected) in [
        ("auto-zones", "blur + sharpen"),
        ("auto-zones=pipelines", "blur,sharpen"),
    ] {
        let rig = rig_with(GpuLayer::builder().with_settings(setting).unwrap());
        let scene = Scene::new(&rig, CanvasConfig::dynamic());
        let record = |cmd| {
            [scene.blur, scene.sharpen]
                .iter()
                .for_each(|it| it.dispatch(cmd, 1, 10));
        };
        assert_eq!(scene.tree(record), expected);
    }
    let error = GpuLayer::builder()
        .with_settings("auto-zones=draws")
        .unwrap_err();
    assert!(error.to_string().contains("`commands`"), "{error}");
}
