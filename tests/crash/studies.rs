//! Breadcrumbs while a study runs.

use std::time::Duration;

use tracing_vulkan::study::{Metric, Request};

use super::*;

fn frame(app: &App) {
    app.run(0, |cmd| {
        let _frame = cmd.enter("frame");
        ["shadow", "light", "post"]
            .into_iter()
            .for_each(|name| cmd.zone(name, 10));
    });
    app.wait_idle().unwrap();
    app.seen.profiler.end_frame();
    app.seen.flushed();
}

#[test]
fn a_study_ends_as_usual_and_its_submissions_are_not_kept() {
    let app = app(Mechanism::Fills);
    let request = Request::new().commands(true).repeats(1);
    let mut study = app.seen.profiler.study(request).unwrap();
    let mut results = None;
    testkit::wait_until("the study ends", || {
        frame(&app);
        // Frames that follow the study's last are ordinary ones, and would be kept.
        let progress = study.progress();
        results = study.wait(match progress.total() == Some(progress.done()) {
            true => testkit::PATIENCE,
            false => Duration::from_millis(1),
        });
        results.is_some()
    });
    let results = results.unwrap().unwrap();
    assert!(
        results
            .row("frame/light", 0)
            .unwrap()
            .get(Metric::IDC)
            .is_ok()
    );
    let snapshot = app.seen.profiler.crash_snapshot().remove(0);
    let kept = snapshot.queues().iter().flat_map(QueueReport::submissions);
    assert!(kept.count() < 4, "{snapshot}");
}

#[test]
fn a_loss_in_any_frame_of_a_study_is_reported_as_in_any_other() {
    for frames in 0..8 {
        let app = app(Mechanism::BufferMarkers);
        let mut study = app
            .seen
            .profiler
            .study(Request::new().commands(true))
            .unwrap();
        (0..frames).for_each(|_| frame(&app));
        app.run(0, doomed);
        let report = crash(&app);
        assert!(outline(&report).ends_with(DOOMED), "{report}");
        assert!(study.wait(Duration::from_secs(30)).unwrap().is_err());
    }
}
