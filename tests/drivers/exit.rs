//! A process that exits with its device alive, and so tears the driver down under our threads.

use std::process::{Command, Output};
use std::sync::OnceLock;

use testkit::scripted::{App, Driver, Gpu};
use testkit::wait_until;
use tracing_vulkan::testing::Clock;
use tracing_vulkan::{Frame, GpuLayer};

use crate::{ms, scene};

/// Runs `body` in a child process that runs only this test, and that exits right after it.
fn exit_after(test: &str, body: impl FnOnce()) -> Output {
    const CHILD: &str = "DRIVERS_TEST_EXITS";
    if std::env::var_os(CHILD).is_some() {
        tracing_vulkan::testing::finish_at_any_exit();
        body();
        std::process::exit(0);
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    let child = child.args([test, "--nocapture"]).env(CHILD, "1");
    child.output().unwrap()
}

#[test]
fn an_exit_keeps_the_last_frame() {
    keeps_the_last_frame("an_exit_keeps_the_last_frame", || {});
}

/// Windows' C runtime holds a lock while its handlers run, so our threads must add none then.
#[test]
fn the_c_runtimes_exit_keeps_the_only_frame() {
    keeps_the_last_frame("the_c_runtimes_exit_keeps_the_only_frame", exit);
}

fn keeps_the_last_frame(test: &str, leave: fn()) {
    let child = exit_after(test, || {
        let print = |frame: &Frame| frame.zones().for_each(|zone| println!("{}", zone.path()));
        let app = App::with(Gpu::default(), GpuLayer::builder().sink(print), |_| {});
        app.seen.profiler.end_frame();
        app.run(0, scene);
        std::mem::forget(app);
        leave();
    });
    let printed = String::from_utf8_lossy(&child.stdout);
    assert!(printed.contains("frame/light"), "{child:?}");
}

const POLL: &str = "vkWaitSemaphores";
const LEFT_ALONE: i32 = 42;
static DRIVER: OnceLock<(&Driver, &Clock)> = OnceLock::new();

/// Stands for a static of a driver or layer, whose destructor is registered when it is first used.
fn make_static() {
    extern "C" fn tear_down() {
        let (driver, clock) = DRIVER.get().unwrap();
        let polls = || driver.calls(POLL);
        let before = polls();
        clock.skip(ms(200));
        clock.settle();
        // SAFETY: this ends the process at once.
        unsafe { libc::_exit(if polls() == before { LEFT_ALONE } else { 1 }) }
    }
    // SAFETY: the function lives as long as the process.
    unsafe { libc::atexit(tear_down) };
}

fn lasting_app() -> &'static App {
    let app = &*Box::leak(Box::new(App::new(Gpu::default())));
    DRIVER.get_or_init(|| (&app.driver, &app.clock));
    app
}

fn run_once(app: &App) {
    app.run(0, scene);
}

/// Leaves work in flight, which the resolver polls.
fn keep_polling(app: &App, run: fn(&App)) {
    let before = app.driver.calls(POLL);
    app.driver.stall(app.queue(0, 0));
    run(app);
    wait_until("a poll", || app.driver.calls(POLL) > before);
}

fn exit() {
    // SAFETY: no other thread exits. On Windows, Rust's own `exit` runs no such destructors.
    unsafe { libc::exit(0) }
}

#[test]
fn no_thread_of_ours_calls_the_driver_during_an_exit() {
    let child = exit_after("no_thread_of_ours_calls_the_driver_during_an_exit", || {
        make_static();
        keep_polling(lasting_app(), run_once);
        exit();
    });
    assert_eq!(child.status.code(), Some(LEFT_ALONE), "{child:?}");
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_static_of_any_age_outlives_our_threads_if_the_devices_thread_exits() {
    let child = exit_after("a_static_of_any_age", || {
        let app = lasting_app();
        app.run(0, scene);
        app.seen.profiler.flush().unwrap();
        keep_polling(app, run_once);
        make_static();
        exit();
    });
    assert_eq!(child.status.code(), Some(LEFT_ALONE), "{child:?}");
}

/// Makes a static between two submits, and has another thread exit.
#[cfg(unix)]
fn outlives_our_threads(test: &str, before: fn(&App), after: fn(&App)) {
    let child = exit_after(test, || {
        let app = lasting_app();
        before(app);
        app.advance(ms(100));
        make_static();
        after(app);
        app.seen.profiler.flush().unwrap();
        keep_polling(app, after);
        std::thread::spawn(exit).join().unwrap();
    });
    assert_eq!(child.status.code(), Some(LEFT_ALONE), "{child:?}");
}

#[cfg(unix)]
fn run_reusable(app: &App) {
    app.primary(0).record(Default::default(), scene).submit();
}

#[cfg(unix)]
#[test]
fn a_static_of_the_first_timed_submit_outlives_our_threads_whichever_thread_exits() {
    let signal_only = |app: &App| {
        // SAFETY: the semaphore is new, and the batch is valid.
        unsafe {
            let done = [app
                .device
                .create_semaphore(&Default::default(), None)
                .unwrap()];
            let batch = ash::vk::SubmitInfo::default().signal_semaphores(&done);
            (app.device
                .queue_submit(app.queue(0, 0), &[batch], ash::vk::Fence::null()))
            .unwrap();
        }
    };
    outlives_our_threads("a_static_of_the_first_timed", signal_only, run_reusable);
}

#[cfg(unix)]
#[test]
fn a_static_of_the_first_query_read_outlives_our_threads_whichever_thread_exits() {
    outlives_our_threads("a_static_of_the_first_query", run_reusable, run_once);
}
