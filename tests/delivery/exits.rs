//! Each way out of a process keeps what was measured, or says what it did not.

use std::io::{BufWriter, Stdout, Write};

use tracing_vulkan::{GpuLayer, SinkError};

use super::*;

/// Waits for the standard output, takes its time over each frame, and prints nothing until it is flushed.
struct Slow(Duration, BufWriter<Stdout>);

impl Sink for Slow {
    fn frame(&mut self, frame: &Frame) -> Result<(), SinkError> {
        drop(self.1.get_ref().lock());
        std::thread::sleep(self.0);
        Ok(writeln!(self.1, "kept {}", frame.zones().count())?)
    }

    fn flush(&mut self) -> Result<(), SinkError> {
        Ok(self.1.flush()?)
    }
}

fn slow(millis: u64) -> Slow {
    let buffered = BufWriter::with_capacity(1 << 20, std::io::stdout());
    Slow(Duration::from_millis(millis), buffered)
}

/// Runs 400 frames, which from then on take the sink two seconds.
fn behind_with(builder: Builder) -> Program {
    let held = std::io::stdout().lock();
    let program = Program::new(builder.flush_timeout(HOUR).sink(slow(5)));
    program.frames(400);
    drop(held);
    program
}

fn behind() -> Program {
    behind_with(GpuLayer::builder())
}

#[track_caller]
fn assert_keeps_all(child: Option<Ended>) {
    let Some(child) = child else { return };
    assert_eq!(child.stdout.matches("kept 1").count(), 400, "{child:?}");
    assert!(!child.stderr.contains("tracing-vulkan:"), "{child:?}");
}

#[test]
fn a_return_from_main_with_everything_alive() {
    assert_keeps_all(in_child(|| std::mem::forget(behind())));
}

#[test]
fn a_call_of_exit() {
    assert_keeps_all(in_child(|| {
        let _program = behind();
        std::process::exit(0);
    }));
}

#[test]
fn a_panic() {
    assert_keeps_all(in_child(|| {
        std::mem::forget(behind());
        panic!("a bug of the program's");
    }));
}

#[test]
fn dropping_the_profiler() {
    assert_keeps_all(in_child(|| {
        let program = behind();
        drop(program.profiler);
        // SAFETY: this ends the process at once, with no exit handler.
        unsafe { libc::_exit(0) }
    }));
}

#[test]
fn destroying_the_device() {
    assert_keeps_all(in_child(|| {
        let program = behind();
        drop(program.context);
        // SAFETY: this ends the process at once, with no exit handler.
        unsafe { libc::_exit(0) }
    }));
}

#[test]
fn an_exit_from_inside_another_sink() {
    let child = in_child(|| {
        let (open, exits) = gated(|_| std::process::exit(0));
        let _program = behind_with(GpuLayer::builder().sink(exits));
        drop(open);
        std::thread::sleep(HOUR);
    });
    let Some(child) = child else { return };
    assert_eq!(child.stdout.matches("kept 1").count(), 400, "{child:?}");
    assert!(child.stderr.contains("gated"), "{child:?}");
}

#[test]
fn an_exit_with_no_device() {
    let child = in_child(|| {
        let (_layer, profiler) = GpuLayer::builder().sink(slow(0)).build();
        (0..10).for_each(|_| profiler.end_frame());
        std::process::exit(0);
    });
    let Some(child) = child else { return };
    assert_eq!(child.stdout.matches("kept 0").count(), 10, "{child:?}");
}

#[test]
fn a_sink_that_is_too_slow_saves_what_it_has_and_the_rest_is_told() {
    let child = in_child(|| {
        let builder = GpuLayer::builder().flush_timeout(Duration::from_secs(5));
        let program = Program::new(builder.sink(slow(50)));
        program.profiler.end_frame();
        program.frames(399);
        std::process::exit(0);
    });
    let Some(child) = child else { return };
    let kept = child.stdout.matches("kept ").count();
    let told = format!("Slow` missed its last {} frames", 400 - kept);
    assert!(kept > 0 && child.stderr.contains(&told), "{child:?}");
}

#[test]
fn a_sink_that_waits_for_a_stream_which_the_exiting_thread_holds_is_told() {
    let child = in_child(|| {
        let builder = GpuLayer::builder().flush_timeout(Duration::from_secs(1));
        let program = Program::new(builder.sink(|_: &Frame| eprintln!("a frame")));
        let _held = (std::io::stdout().lock(), std::io::stderr().lock());
        program.profiler.end_frame();
        program.frames(2);
        std::process::exit(0);
    });
    let Some(child) = child else { return };
    assert!(
        child.stderr.contains("missed its last 3 frames"),
        "{child:?}"
    );
}

#[test]
fn work_that_the_gpu_has_not_finished_is_told_and_the_frames_behind_it_are_kept() {
    let child = in_child(|| {
        let program = Program::new(GpuLayer::builder().stall_timeout(HOUR).sink(slow(0)));
        program.frames(1);
        program.driver.stall(program.context.queue(0, 0));
        for _ in 0..3 {
            program.context.run(0, one_zone);
            program.profiler.end_frame();
        }
        std::process::exit(0);
    });
    let Some(child) = child else { return };
    assert_eq!(child.stdout.matches("kept 0").count(), 3, "{child:?}");
    assert!(child.stderr.contains("3 zones"), "{child:?}");
}

#[test]
fn a_sink_that_fails_in_the_last_flush_is_told() {
    struct Full;

    impl Sink for Full {
        fn frame(&mut self, _: &Frame) -> Result<(), SinkError> {
            Ok(())
        }

        fn flush(&mut self) -> Result<(), SinkError> {
            Err("the disk is full".into())
        }
    }

    let child = in_child(|| Program::new(GpuLayer::builder().sink(Full)).frames(1));
    let Some(child) = child else { return };
    assert!(child.stdout.contains("the disk is full"), "{child:?}");
}

#[test]
fn a_sink_that_saves_as_it_is_dropped_is_not_cut_off() {
    struct SavesAtTheEnd;

    impl Sink for SavesAtTheEnd {
        fn frame(&mut self, _: &Frame) -> Result<(), SinkError> {
            Ok(())
        }
    }

    impl Drop for SavesAtTheEnd {
        fn drop(&mut self) {
            println!("opened");
            std::thread::sleep(Duration::from_secs(1));
            println!("saved");
        }
    }

    let child = in_child(|| {
        let program = Program::new(GpuLayer::builder().flush_timeout(HOUR).sink(SavesAtTheEnd));
        program.frames(1);
        std::process::exit(0);
    });
    let Some(child) = child else { return };
    assert!(child.stdout.contains("opened\nsaved"), "{child:?}");
}

#[cfg(all(unix, feature = "reports"))]
#[test]
fn a_signal_during_a_slow_last_flush_ends_the_process_after_it() {
    use std::os::unix::process::ExitStatusExt;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    static IS_EXITING: AtomicBool = AtomicBool::new(false);

    let interrupted = |_: &Frame| {
        if IS_EXITING.load(Relaxed) {
            // SAFETY: these calls have no preconditions.
            unsafe { libc::kill(libc::getpid(), libc::SIGTERM) };
            // That is longer than the handler waits.
            std::thread::sleep(Duration::from_secs(1));
            println!("kept the last frame");
        }
    };
    let is_caught = || {
        // SAFETY: all zeros are a valid action, and this only reads the signal's.
        unsafe {
            let mut action = std::mem::zeroed::<libc::sigaction>();
            libc::sigaction(libc::SIGTERM, std::ptr::null(), &mut action);
            action.sa_sigaction != libc::SIG_DFL
        }
    };
    let child = in_child(|| {
        let builder = GpuLayer::builder().with_settings("flush-on-signal");
        let program = Program::new(builder.unwrap().flush_timeout(HOUR).sink(interrupted));
        program.frames(1);
        program.profiler.flush().unwrap();
        testkit::wait_until("the handler", is_caught);
        IS_EXITING.store(true, Relaxed);
        program.context.render(one_zone);
        std::thread::spawn(|| std::process::exit(0)).join().unwrap();
    });
    let Some(child) = child else { return };
    assert_eq!(child.status.signal(), Some(libc::SIGTERM), "{child:?}");
    assert!(child.stdout.contains("kept the last frame"), "{child:?}");
}
