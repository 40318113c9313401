//! The watchdog, on a GPU that hangs, waits, or is merely slow.

use std::time::Duration;

use tracing_vulkan::crash::Cause;

use super::*;

const TIMEOUT: Duration = Duration::from_millis(100);

fn watched(mechanism: Mechanism) -> (App, Inbox) {
    let inbox = Inbox::default();
    let breadcrumbs = inbox.listen(Breadcrumbs::new().watchdog(TIMEOUT));
    (app_on(gpu_with(mechanism), breadcrumbs), inbox)
}

/// Leaves only what the watchdog says about a GPU that has settled, however slow this machine is.
#[track_caller]
fn settled(app: &App, inbox: &Inbox, expected: &str) -> Vec<Report> {
    let matching = || {
        let reports = inbox.reports().into_iter();
        Vec::from_iter(reports.filter(|report| outline(report) == expected))
    };
    testkit::wait_until(expected, || {
        app.advance(TIMEOUT);
        !matching().is_empty()
    });
    (0..3).for_each(|_| app.advance(TIMEOUT));
    matching()
}

#[test]
fn a_hang_is_reported_once_and_a_later_loss_still_is() {
    for mechanism in [Mechanism::BufferMarkers, Mechanism::Fills] {
        let (app, inbox) = watched(mechanism);
        // Long enough for the watchdog to fall asleep.
        app.advance(TIMEOUT);
        let start = app.clock.now();
        app.run(0, doomed);
        app.driver.wait_for_hang(app.queue(0, 0));
        // No skip here, as a skip wakes the watchdog, and the submit must do that.
        inbox.wait_for(1);
        assert!(app.clock.now() - start >= TIMEOUT);

        let mut reports = settled(&app, &inbox, DOOMED);
        reports.retain(|report| report.cause() == Cause::Hang);
        assert_eq!(reports.len(), 1);
        assert!(app.seen.warnings().contains(&reports[0].to_string()));
        assert!(app.seen.profiler.crash_report().is_none());
        assert_eq!(crash(&app).cause(), Cause::DeviceLost);
    }
}

#[test]
fn a_wait_that_is_never_signalled_is_told_from_a_hang() {
    for (mechanism, cause, expected) in [
        (
            Mechanism::BufferMarkers,
            Cause::Wait,
            "+[+earlier] -[-held]",
        ),
        (Mechanism::Fills, Cause::Wait, "+[+earlier] -[-held]"),
        (Mechanism::Checkpoints, Cause::Stall, "+[+earlier] ?[?held]"),
    ] {
        let (app, inbox) = watched(mechanism);
        app.run(0, |cmd| cmd.zone("earlier", 10));
        app.seen.flushed();

        let cmds = [app
            .primary(0)
            .record(ONCE, |cmd| cmd.zone("held", 10))
            .handle];
        let stages = [vk::PipelineStageFlags::ALL_COMMANDS];
        // SAFETY: the infos are valid.
        let semaphore = unsafe {
            let mut kind =
                vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
            let semaphores = [app.device.create_semaphore(&info, None).unwrap()];
            let mut values = vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&[1]);
            let batch = vk::SubmitInfo::default()
                .command_buffers(&cmds)
                .wait_semaphores(&semaphores)
                .wait_dst_stage_mask(&stages)
                .push_next(&mut values);
            app.device
                .queue_submit(app.queue(0, 0), &[batch], vk::Fence::null())
                .unwrap();
            semaphores[0]
        };
        let causes = Vec::from_iter(settled(&app, &inbox, expected).iter().map(Report::cause));
        assert_eq!(causes, [cause]);

        let signal = vk::SemaphoreSignalInfo::default()
            .semaphore(semaphore)
            .value(1);
        // SAFETY: the value rises, and the device is idle before the semaphore goes.
        unsafe {
            app.device.signal_semaphore(&signal).unwrap();
            app.wait_idle().unwrap();
            app.device.destroy_semaphore(semaphore, None);
        }
        assert_eq!(app.seen.paths(), ["earlier", "held"]);
    }
}

#[test]
fn a_long_submission_that_makes_progress_is_left_alone_and_so_is_an_idle_queue() {
    let inbox = Inbox::default();
    let breadcrumbs = Breadcrumbs::new().watchdog(Duration::from_secs(1));
    let app = app_on(Gpu::default(), inbox.listen(breadcrumbs));
    app.run(0, |cmd| (0..150).for_each(|_| cmd.zone("step", 10_000)));
    (0..30).for_each(|_| app.advance(Duration::from_millis(50)));
    app.wait_idle().unwrap();
    app.advance(Duration::from_millis(1300));
    assert_eq!(Vec::from_iter(inbox.reports().iter().map(outline)), [""; 0]);
}
