//! Studies on drivers whose times are known to be wrong in places.

use crate::prelude::*;
use tracing_vulkan::NoticeKind;

#[test]
fn the_results_say_that_the_driver_gives_wrong_times() {
    let app = app_on(scripted::Gpu::lavapipe());
    let results = app.study(quick().metrics(COSTS), |cmd| cmd.zone("blur", 100));
    assert_eq!(results.notes(), app.seen.notices(NoticeKind::WrongTimes));
    assert_note(&results, "lavapipe");
}

/// A split would also discard memoryless attachments there.
#[test]
fn a_tile_based_gpu_has_costs_for_whole_passes_and_none_is_split() {
    let app = app_on(scripted::Gpu::apple());
    let mut passes = 0;
    let results = app.study(quick().metrics(COSTS), |cmd| {
        passes += 1;
        let _pass = cmd.enter("pass");
        cmd.pass(0, vk::RenderingFlags::empty(), || {
            named("sky", || cmd.draw(0, 100));
            named("trees", || cmd.draw(0, 300));
        });
    });
    assert_eq!(app.driver.calls("vkCmdBeginRendering"), passes);
    assert_eq!(costs(row(&results, "pass")), [400; 3]);
    let sky = row(&results, "pass/sky");
    for metric in COSTS {
        assert!(
            why(sky, metric).contains("tile-based"),
            "{}",
            why(sky, metric)
        );
    }
    let whole_pass = sky.render_pass_epc().unwrap().median();
    assert_eq!((whole_pass / 1e3).round(), 400.0);
    assert_note(&results, "widened");
}
