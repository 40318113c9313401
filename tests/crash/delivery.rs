//! Where a report goes, and what happens afterwards.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{fs, thread};

use testkit::scripted::{Context, Driver};
use tracing_subscriber::prelude::*;
use tracing_vulkan::{NoticeKind, Profiler};

use super::*;

fn logged(app: &App) -> Vec<String> {
    let mut events = app.seen.warnings();
    events.retain(|event| event.starts_with("GPU device lost"));
    events
}

#[test]
fn the_log_the_file_and_the_callback_have_the_report_when_the_failing_call_returns() {
    let (dir, inbox) = (tempfile::tempdir().unwrap(), Inbox::default());
    let path = dir.path().join("new/crash.txt");
    let app = app_on(Gpu::default(), inbox.listen(Breadcrumbs::new().file(&path)));
    app.run(0, doomed);
    assert!(!path.exists());
    let text = crash(&app).to_string();

    for _ in 0..2 {
        assert_eq!(fs::read_to_string(&path).unwrap(), format!("{text}\n\n"));
        assert_eq!(logged(&app), [&*text]);
        assert_eq!(
            Vec::from_iter(inbox.reports().iter().map(Report::to_string)),
            [&*text]
        );
        assert_eq!(app.submit(app.queue(0, 0), &[]), Err(LOST));
    }
}

#[test]
fn the_event_is_an_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (layer, profiler) = GpuLayer::builder().breadcrumbs(Breadcrumbs::new()).build();
    let log = tracing_subscriber::fmt::layer()
        .with_ansi(false)
        .with_writer(file.reopen().unwrap());
    let _default =
        tracing::subscriber::set_default(tracing_subscriber::registry().with(layer).with(log));
    let driver = Driver::new(Gpu::default());
    // SAFETY: a `Context` makes all its calls through the entry that it was given.
    let context = Context::new(&unsafe { profiler.watch(driver.entry()) }, &Gpu::default());
    driver.lose_devices();
    assert_eq!(context.wait_idle(), Err(LOST));
    let log = fs::read_to_string(file.path()).unwrap();
    assert!(
        log.contains("ERROR tracing_vulkan: GPU device lost"),
        "{log}"
    );
}

#[test]
fn threads_that_fail_at_once_all_wait_for_the_one_report() {
    let delivered = Arc::new(AtomicUsize::new(0));
    let all_failed = Arc::new(OnceLock::new());
    let (counted, gate) = (delivered.clone(), all_failed.clone());
    let slow = move |_: &Report| {
        gate.wait();
        counted.fetch_add(1, SeqCst);
    };
    let app = app_on(Gpu::default(), Breadcrumbs::new().on_report(slow));
    app.run(0, doomed);
    app.driver.wait_for_hang(app.queue(0, 0));

    let device = &app.device;
    app.driver.lose_devices();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                // SAFETY: the scripted driver lets several threads wait at once.
                assert_eq!(unsafe { device.device_wait_idle() }, Err(LOST));
                assert_eq!(delivered.load(SeqCst), 1);
            });
        }
        let waits = || app.driver.calls("vkDeviceWaitIdle");
        testkit::wait_until("every thread has met the loss", || waits() == 4);
        all_failed.set(()).unwrap();
    });
    assert_eq!(logged(&app).len(), 1);
}

#[test]
fn the_callback_may_call_vulkan_and_the_profiler() {
    let tools = Arc::<OnceLock<(ash::Device, Profiler)>>::default();
    let seen = Arc::<Mutex<Vec<_>>>::default();
    let (weak, noted) = (Arc::downgrade(&tools), seen.clone());
    let callback = move |_: &Report| {
        let tools = weak.upgrade().unwrap();
        let (device, profiler) = tools.get().unwrap();
        // SAFETY: the device is not destroyed yet.
        let result = unsafe { device.device_wait_idle() };
        let reports = [profiler.crash_report(), profiler.crash_snapshot().pop()];
        let outlines = reports.map(|report| outline(&report.unwrap()));
        noted.lock().unwrap().push((result, outlines));
    };
    let app = app_on(Gpu::default(), Breadcrumbs::new().on_report(callback));
    tools.get_or_init(|| (app.device.clone(), app.seen.profiler.clone()));
    app.run(0, doomed);
    crash(&app);
    assert_eq!(
        *seen.lock().unwrap(),
        [(Err(LOST), [DOOMED, DOOMED].map(String::from))]
    );
}

#[test]
fn a_callback_that_panics_costs_nothing_else() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let breadcrumbs = Breadcrumbs::new().file(file.path());
    let app = app_on(
        Gpu::default(),
        breadcrumbs.on_report(|_| panic!("no uplink")),
    );
    app.run(0, doomed);
    assert_eq!(outline(&crash(&app)), DOOMED);
    assert!(fs::read_to_string(file.path()).unwrap().contains("RUNNING"));
    assert_eq!(logged(&app).len(), 1);
    assert!(app.seen.notices(NoticeKind::Sink)[0].contains("panicked: no uplink"));
}

#[test]
fn a_file_that_cannot_be_written_is_named_and_costs_nothing_else() {
    let (file, inbox) = (tempfile::NamedTempFile::new().unwrap(), Inbox::default());
    let path = file.path().join("crash.txt");
    let app = app_on(Gpu::default(), inbox.listen(Breadcrumbs::new().file(&path)));
    app.run(0, doomed);
    crash(&app);
    assert_eq!((inbox.reports().len(), logged(&app).len()), (1, 1));
    let notice = &app.seen.notices(NoticeKind::Sink)[0];
    assert!(notice.contains(path.to_str().unwrap()) && notice.contains("choose another"));
}

#[test]
fn a_new_device_is_profiled_and_its_own_loss_is_reported_as_well() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let gpu = gpu_with(Mechanism::BufferMarkers);
    let mut app = app_on(gpu.clone(), Breadcrumbs::new().file(file.path()));
    app.run(0, doomed);
    crash(&app);

    app.context = Context::new(&app.seen.watch(app.driver.entry()), &gpu);
    assert_eq!(outline(&app.seen.profiler.crash_report().unwrap()), DOOMED);
    app.run(0, |cmd| cmd.zone("reborn", 10));
    assert_eq!(app.seen.paths(), ["reborn"]);
    let live = Vec::from_iter(app.seen.profiler.crash_snapshot().iter().map(outline));
    assert_eq!(live, ["+[+reborn]"]);

    app.run(0, doomed);
    assert_eq!(outline(&crash(&app)), format!("+[+reborn] {DOOMED}"));
    let text = fs::read_to_string(file.path()).unwrap();
    assert_eq!(text.matches("GPU device lost").count(), 2);
}

#[test]
fn a_snapshot_goes_to_the_caller_alone() {
    let inbox = Inbox::default();
    let app = app_on(Gpu::default(), inbox.listen(Breadcrumbs::new()));
    app.run(0, doomed);
    app.driver.wait_for_hang(app.queue(0, 0));
    assert_eq!(outline(&app.seen.profiler.crash_snapshot()[0]), DOOMED);
    assert!(inbox.reports().is_empty() && app.seen.profiler.crash_report().is_none());
    crash(&app);
}

#[test]
fn settings_turn_breadcrumbs_on_and_keep_the_programs_callback() {
    let (file, inbox) = (tempfile::NamedTempFile::new().unwrap(), Inbox::default());
    let settings = format!(
        "breadcrumbs={},breadcrumb-depth=1,watchdog=20ms",
        file.path().display()
    );
    let builder = GpuLayer::builder().breadcrumbs(inbox.listen(Breadcrumbs::new()));
    let app = App::with(
        Gpu::default(),
        builder.with_settings(&settings).unwrap(),
        |_| {},
    );
    app.run(0, doomed);
    inbox.wait_for(1);
    assert_eq!(outline(&crash(&app)), ">[>frame]");
    assert!(
        fs::read_to_string(file.path())
            .unwrap()
            .contains("GPU device lost")
    );

    let bare = GpuLayer::builder().with_settings("breadcrumbs").unwrap();
    assert_eq!(
        App::with(Gpu::default(), bare, |_| {})
            .seen
            .profiler
            .crash_snapshot()
            .len(),
        1
    );
    let error = GpuLayer::builder()
        .with_settings("watchdog=1s")
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("does nothing without `breadcrumbs`")
    );
}
