//! Reports of real studies, hitches and benchmarks: their files, and their page in headless Chromium.

#![cfg(all(feature = "reports", unix))]

mod files;
mod hitch;
mod layout;
mod page;
mod run;
mod selection;
mod state;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ash::vk;
use testkit::browser::Page;
use testkit::rig::{Canvas, CanvasConfig, Rig, Spinner};
use testkit::scripted::{App, Commands, Gpu};
use tracing::info_span;
use tracing_vulkan::study::{ReportWriter, Request, Results};
use tracing_vulkan::{Builder, GpuLayer, Profiler};

/// Names that would be markup, script, formulas or separators if they were not kept as text.
const HOSTILE: [&str; 9] = [
    "</script><script>alert(1)</script>",
    "<!--<script>",
    "<img src=x onerror=alert(1)>",
    "=1+1",
    "say \"hi\", 'you'\nnext line",
    "影 ظل 🌑\u{2028}\u{202e}",
    "__proto__",
    "${alert(1)} &amp; \\u003c",
    "a/b\\",
];

/// Ends frame 0 at once, so that a slow machine never gets a partial frame from the clock.
fn paced(builder: Builder) -> Rig {
    let rig = Rig::with(builder.stall_timeout(Duration::from_secs(600)));
    rig.profiler().end_frame();
    rig
}

fn plain_rig() -> Rig {
    paced(GpuLayer::builder())
}

fn frame(rig: &Rig, body: impl FnOnce(vk::CommandBuffer)) {
    rig.render(body);
    rig.profiler().end_frame();
}

/// Renders `scene` until the study is done.
fn study(rig: &Rig, request: Request, scene: impl Fn(vk::CommandBuffer)) -> Results {
    study_frames(rig.profiler(), request, || rig.render(&scene))
}

/// Ends a frame after each call of `render`, until the study is done.
fn study_frames(profiler: &Profiler, request: Request, render: impl Fn()) -> Results {
    let mut study = profiler.study(request).unwrap();
    let started = Instant::now();
    loop {
        render();
        profiler.end_frame();
        if let Some(results) = study.wait(Duration::from_millis(2)) {
            return results.unwrap();
        }
        assert!(started.elapsed().as_secs() < 600, "{:?}", study.progress());
    }
}

fn hostile_scene(rig: &Rig, cmd: vk::CommandBuffer) {
    for name in HOSTILE {
        info_span!("zone", gpu = true, gpu.name = name, tag = name).in_scope(|| rig.work(cmd));
    }
}

/// The zones around most of an engine's passes.
const ROOTS: [&str; 2] = ["render_frame", "deferred_renderer_main_view"];
const EFFECTS: &str = "screen_space_effects_half_res";
const OCCLUSION: &str = "ground_truth_ambient_occlusion";

/// A frame as an engine has it: long names, a repeated zone, and work outside every zone.
struct Engine<'a> {
    rig: &'a Rig,
    canvas: Canvas<'a>,
    spinner: Spinner<'a>,
}

impl<'a> Engine<'a> {
    fn new(rig: &'a Rig) -> Self {
        Self {
            rig,
            canvas: rig.canvas(CanvasConfig::legacy(1)),
            spinner: rig.spinner(),
        }
    }

    fn record(&self, cmd: vk::CommandBuffer) {
        let enter = |name: &str| info_span!("zone", gpu = true, gpu.name = name).entered();
        self.rig.work(cmd);
        let _roots = ROOTS.map(enter);
        for index in 0..4 {
            let _cascade = info_span!("shadow_cascade", gpu = true, index).entered();
            self.spinner.spin(cmd, 1, 300);
        }
        self.canvas.pass(cmd, || {
            for (name, material) in [("terrain", "rock"), ("foliage", "leaf")] {
                let _mesh = info_span!("mesh", gpu = true, gpu.name = name, material).entered();
                self.canvas.draw_in(cmd, 0, 30, 1);
            }
        });
        let _effects = enter(EFFECTS);
        for name in [OCCLUSION, "reflections_trace", "reflections_denoise"] {
            let _effect = enter(name);
            self.spinner.spin(cmd, 1, 1000);
        }
    }
}

/// Studies an [`Engine`] on the real driver, and opens the page.
fn engine_study(out: &Path) -> Page {
    let rig = plain_rig();
    let engine = Engine::new(&rig);
    let request = Request::new().repeats(1).commands(true);
    study(&rig, request.report(ReportWriter::new(out)), |cmd| {
        engine.record(cmd);
    });
    Page::open(&out.join("report.html"))
}

fn scripted_app(builder: Builder) -> App {
    let app = App::with(Gpu::default(), builder, |_| {});
    app.seen.profiler.end_frame();
    app
}

/// Runs frames 1 to `frames` on the scripted GPU, whose times are exact.
fn scripted(builder: Builder, frames: u32, record: impl Fn(Commands, u32)) {
    let app = scripted_app(builder);
    for index in 1..=frames {
        app.render(|cmd| record(cmd, index));
        app.seen.profiler.end_frame();
        // The sink's queue must not overflow on a busy machine.
        if index % 32 == 0 {
            app.seen.profiler.flush().unwrap();
        }
    }
    app.seen.flushed();
}

/// The page of the first hitch that was saved in a directory.
fn first_hitch(out: &Path) -> PathBuf {
    let captures = std::fs::read_dir(out).unwrap().map(|it| it.unwrap().path());
    captures.min().unwrap().join("report.html")
}
