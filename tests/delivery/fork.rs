//! A forked child is told at once that its parent's profiler is off, and may build its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tracing_vulkan::study::Request;
use tracing_vulkan::{Error, GpuLayer, NoticeKind};

use super::*;

const TOLD: &str = "build the profiler after the fork";

/// Runs `story` in a forked child, which then leaves through `exit`, and must not hang.
fn fork(story: impl FnOnce()) {
    let mut status = 0;
    // SAFETY: the child runs on its one thread, and never returns from here.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(testkit::PATIENCE.as_secs() as u32 / 2);
            libc::exit(catch_unwind(AssertUnwindSafe(story)).is_err().into());
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    assert_eq!(status, 0, "the wait status of the forked child");
}

fn patient() -> Builder {
    let print = |frame: &Frame| {
        frame
            .zones()
            .for_each(|zone| println!("kept {}", zone.name()));
    };
    GpuLayer::builder().flush_timeout(HOUR).sink(print)
}

#[track_caller]
fn assert_off(profiler: &Profiler) {
    profiler.end_frame();
    assert!(matches!(profiler.flush(), Err(Error::Forked)));
    assert!(matches!(profiler.study(Request::new()), Err(Error::Forked)));
    assert!(profiler.next_frame().wait(HOUR).is_none());
    assert!(profiler.latest_frame().is_none());
    let health = profiler.health();
    assert_eq!(health.notices()[0].kind(), NoticeKind::NoZones);
    assert!(health.to_string().contains(TOLD), "{health}");
}

#[test]
fn a_child_that_creates_its_device_from_an_inherited_entry_is_told_once_and_never_waits() {
    let child = alone(|| {
        let (layer, profiler) = patient().build();
        let _subscriber = tracing_subscriber::registry().with(layer).set_default();
        let driver = Driver::new(Gpu::default());
        // SAFETY: the context makes all its calls through this entry.
        let entry = unsafe { profiler.watch(driver.entry()) };
        fork(|| {
            let context = Context::new(&entry, &Gpu::default());
            eprintln!("created");
            context.render(one_zone);
            assert_off(&profiler);
            drop((context, profiler));
            assert_eq!(driver.take_breaches(), [""; 0]);
        });
    });
    let Some(child) = child else { return };
    assert_eq!(child.stderr.matches(TOLD).count(), 1, "{child:?}");
    assert!(child.stderr.ends_with("created\n"), "{child:?}");
    assert!(!child.stdout.contains("kept"), "{child:?}");
}

#[test]
fn a_child_that_goes_on_with_the_device_leaves_the_parents_outputs_alone() {
    let child = alone(|| {
        let mut program = Some(Program::new(patient()));
        program.as_ref().unwrap().frames(2);
        program.as_ref().unwrap().profiler.flush().unwrap();
        program.as_ref().unwrap().context.render(one_zone);
        // The driver is the test's, and must not be locked by our resolver at the fork.
        program.as_ref().unwrap().profiler.flush().unwrap();
        fork(|| {
            let program = program.take().unwrap();
            program.frames(5);
            assert_eq!(program.driver.calls("vkCmdDispatch"), 8);
            assert_off(&program.profiler);
            drop((program.context, program.profiler));
            // The parent's queries were left alone, which the driver takes for a leak.
            std::mem::forget(program.driver);
        });
        program.unwrap().frames(1);
    });
    let Some(child) = child else { return };
    assert_eq!(child.stdout.matches("kept pass").count(), 4, "{child:?}");
    assert_eq!(child.stderr.matches(TOLD).count(), 1, "{child:?}");
}

#[test]
fn a_child_that_never_uses_vulkan_hears_nothing() {
    let child = alone(|| {
        let program = Program::new(patient());
        program.frames(1);
        fork(|| tracing::info_span!("helper").in_scope(|| {}));
    });
    let Some(child) = child else { return };
    assert_eq!(child.stderr, "");
    assert_eq!(child.stdout.matches("kept pass").count(), 1, "{child:?}");
}

#[cfg(all(feature = "tracy-custom", target_os = "linux", target_env = "gnu"))]
#[test]
fn a_child_that_asks_for_tracy_is_told_and_its_other_outputs_work() {
    let child = alone(|| fork(|| Program::new(patient().tracy()).frames(1)));
    let Some(child) = child else { return };
    assert!(
        child.stderr.contains("does not survive a fork"),
        "{child:?}"
    );
    assert_eq!(child.stdout.matches("kept pass").count(), 1, "{child:?}");
}

#[test]
fn whatever_other_threads_hold_at_the_fork_the_child_is_told_and_its_own_profiler_works() {
    alone(|| {
        let directory = tempfile::tempdir().unwrap();
        let builder = GpuLayer::builder();
        #[cfg(feature = "puffin")]
        let builder = builder.puffin(tracing_vulkan::sink::Puffin::new());
        #[cfg(feature = "reports")]
        let builder = {
            let trace = tracing_vulkan::sink::Perfetto::create(directory.path().join("t.json"));
            builder.perfetto(trace.unwrap())
        };
        let program = Program::new(builder);
        let (context, profiler) = (&program.context, &program.profiler);
        let dispatch = tracing::dispatcher::get_default(Clone::clone);
        let mistake = || tracing::info_span!("mistake", gpu = 1_u64).in_scope(|| {});
        let work: [&(dyn Fn() + Sync); 3] = [
            &|| {
                context.render(one_zone);
                profiler.end_frame();
            },
            &|| drop((profiler.health(), profiler.latest_frame())),
            &mistake,
        ];
        // `tracing` takes locks of its own for a new callsite and a new thread.
        let (done, warm) = (AtomicBool::new(false), std::sync::Barrier::new(4));
        std::thread::scope(|scope| {
            for work in work {
                let (dispatch, done, warm) = (&dispatch, &done, &warm);
                scope.spawn(move || {
                    let _subscriber = tracing::dispatcher::set_default(dispatch);
                    work();
                    warm.wait();
                    while !done.load(Relaxed) {
                        work();
                    }
                });
            }
            warm.wait();
            let forks = catch_unwind(AssertUnwindSafe(|| {
                for _ in 0..50 {
                    mistake();
                    fork(|| {
                        mistake();
                        assert_off(profiler);
                        let app = App::new(Gpu::default());
                        app.render(one_zone);
                        assert_eq!(app.seen.paths(), ["pass"]);
                    });
                }
            }));
            done.store(true, Relaxed);
            forks.unwrap();
        });
        drop((program, directory));
    });
}

#[cfg(feature = "reports")]
#[test]
fn a_child_neither_frees_its_parents_file_nor_keeps_it_locked() {
    use std::io::Read;

    use tracing_vulkan::sink::Benchmark;

    alone(|| {
        let out = tempfile::tempdir().unwrap();
        let logs_after_another_writer = || {
            drop(Benchmark::create(out.path()).unwrap());
            out.path().read_dir().unwrap().count()
        };
        let mut first = Benchmark::create(out.path()).ok();
        fork(|| drop(first.take()));
        assert_eq!(logs_after_another_writer(), 2);

        // Any child has copies of the descriptors until it calls `exec`.
        let (mut reader, writer) = std::io::pipe().unwrap();
        // SAFETY: the child only waits for the pipe to close.
        unsafe {
            if libc::fork() == 0 {
                drop(writer);
                libc::_exit(reader.read(&mut [0]).is_err().into());
            }
        }
        drop(first);
        assert_eq!(logs_after_another_writer(), 2);
    });
}
