//! Reports of real studies and hitches: their files, and their page in headless Chromium.

#![cfg(all(feature = "reports", unix))]

mod files;
mod page;

use std::time::{Duration, Instant};

use ash::vk;
use testkit::rig::Rig;
use tracing::info_span;
use tracing_vulkan::study::{Request, Results};
use tracing_vulkan::{Builder, GpuLayer};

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
    let mut study = rig.profiler().study(request).unwrap();
    let started = Instant::now();
    loop {
        frame(rig, &scene);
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
