//! Spans, and the application's own use of puffin.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use puffin::{GlobalProfiler, profile_scope};
use testkit::Capture;
use testkit::puffin::{self as read, Shown};
use testkit::wait_until;
use tracing::field::Empty;
use tracing::info_span;
use tracing_vulkan::sink::{Puffin, PuffinView};

use crate::{alone, viewed};

fn start(puffin: Puffin) -> (Capture, PuffinView) {
    let (builder, view) = viewed(puffin);
    (Capture::new(builder), view)
}

fn shown(capture: &Capture, view: &PuffinView) -> Vec<Shown> {
    capture.profiler.flush().unwrap();
    read::frames(&view.lock())
}

fn own_trees(capture: &Capture, view: &PuffinView) -> Vec<String> {
    shown(capture, view).iter().map(Shown::own_tree).collect()
}

/// The frames' clock and puffin's are matched only to some nanoseconds, so keep clear of the edge.
fn end_frame(capture: &Capture) {
    std::thread::sleep(Duration::from_micros(50));
    capture.profiler.end_frame();
    std::thread::sleep(Duration::from_micros(50));
}

fn mixed_work() {
    let _update = info_span!("update").entered();
    profile_scope!("physics");
    info_span!("solve").in_scope(|| {
        profile_scope!("island");
    });
}

const MIXED: &str = "update(physics(solve(island)))";

#[test]
fn spans_and_puffin_scopes_nest_in_a_program_that_never_calls_new_frame() {
    let _alone = alone();
    let (capture, view) = start(Puffin::new());
    for _ in 0..3 {
        mixed_work();
        end_frame(&capture);
    }
    assert_eq!(own_trees(&capture, &view), [MIXED; 3]);
}

#[test]
fn fields_recorded_after_entry_reach_the_scope() {
    let _alone = alone();
    let (capture, view) = start(Puffin::new());
    let span = info_span!("cull", gpu.name = Empty, stage = "early", kept = Empty);
    span.in_scope(|| {
        span.record("stage", "late").record("kept", 7);
        span.record("gpu.name", "shadows");
    });
    end_frame(&capture);

    let frames = shown(&capture, &view);
    assert_eq!(frames[0].own_tree(), "shadows");
    let lane = frames[0].lane(std::thread::current().name().unwrap());
    assert_eq!(lane[0].text, "stage=late, kept=7");
}

#[test]
fn a_program_that_calls_new_frame_keeps_its_own_frames_whole() {
    let _alone = alone();
    let (capture, view) = start(Puffin::new());
    let theirs = Arc::new(Mutex::new(Vec::new()));
    let inbox = theirs.clone();
    let sink = Box::new(move |frame: Arc<puffin::FrameData>| {
        inbox.lock().unwrap().push(frame.frame_index());
    });
    let sink = GlobalProfiler::lock().add_sink(sink);

    for index in 0..40 {
        mixed_work();
        GlobalProfiler::lock().new_frame();
        end_frame(&capture);
        capture.wait_for_frame(|frame| frame.index() == index);
    }
    GlobalProfiler::lock().remove_sink(sink);

    let theirs = theirs.lock().unwrap();
    assert_eq!(*theirs, Vec::from_iter(theirs[0]..theirs[0] + 40));
    assert_eq!(own_trees(&capture, &view), [MIXED; 40]);
}

#[test]
fn frames_keep_coming_when_the_program_stops_calling_new_frame() {
    let _alone = alone();
    let (capture, view) = start(Puffin::new());
    mixed_work();
    GlobalProfiler::lock().new_frame();
    for _ in 0..30 {
        end_frame(&capture);
        mixed_work();
    }
    wait_until("the frames", || view.lock().recent_frames().count() == 29);
    assert_eq!(own_trees(&capture, &view), [MIXED; 30]);
}

#[test]
fn a_span_around_the_main_loop_is_in_every_frame_and_hides_nothing() {
    let _alone = alone();
    let (capture, view) = start(Puffin::new());
    let _main = info_span!("main").entered();
    for _ in 0..3 {
        mixed_work();
        end_frame(&capture);
    }
    let frames = shown(&capture, &view);
    let trees: Vec<_> = frames.iter().map(Shown::own_tree).collect();
    assert_eq!(trees, vec![format!("main({MIXED})"); 3]);
    let main = &frames[1].lane(std::thread::current().name().unwrap())[0];
    assert_eq!(
        (main.end - main.start) as u128,
        frames[1].duration.as_nanos()
    );
}

#[test]
fn a_puffin_scope_around_the_end_of_a_frame_is_in_that_frame() {
    let _alone = alone();
    let (capture, view) = start(Puffin::new());
    {
        profile_scope!("frame");
        mixed_work();
        end_frame(&capture);
        capture.wait_for_frame(|_| true);
    }
    end_frame(&capture);
    let expected = [format!("frame({MIXED})"), "frame".to_owned()];
    assert_eq!(own_trees(&capture, &view), expected);
}

#[test]
fn a_span_that_outlives_a_puffin_scope_is_split_there() {
    let _alone = alone();
    let (capture, view) = start(Puffin::new());
    let span = {
        profile_scope!("load");
        info_span!("job").entered()
    };
    mixed_work();
    drop(span);
    end_frame(&capture);
    assert_eq!(
        own_trees(&capture, &view),
        [format!("load(job) job({MIXED})")]
    );
}

/// The lane of a thread that this one starts without a name. Linux gives it this one's.
fn lane_of_unnamed() -> String {
    #[cfg(target_os = "linux")]
    return testkit::thread::system_name();
    #[cfg(not(target_os = "linux"))]
    "unnamed thread".to_owned()
}

#[cfg(target_os = "linux")]
#[test]
fn a_thread_that_only_the_system_has_a_name_for_is_shown_under_that() {
    let _alone = alone();
    let (capture, view) = start(Puffin::new());
    let native = std::thread::spawn(capture.carry(|| {
        testkit::thread::set_system_name("audio");
        mixed_work();
    }));
    native.join().unwrap();
    end_frame(&capture);
    assert_eq!(shown(&capture, &view)[0].tree("audio"), MIXED);
}

#[test]
fn threads_without_names_keep_their_scopes_apart() {
    let _alone = alone();
    let (capture, view) = start(Puffin::new());
    std::thread::scope(|threads| {
        for _ in 0..3 {
            threads.spawn(capture.carry(mixed_work));
        }
    });
    end_frame(&capture);
    let frames = shown(&capture, &view);
    let threads = frames[0].lanes.iter().filter(|l| l.0 == lane_of_unnamed());
    let trees: Vec<_> = threads.map(|lane| read::tree(&lane.1)).collect();
    assert_eq!(trees, [MIXED; 3]);
}

#[test]
fn scopes_that_puffin_knew_before_the_profiler_was_built_have_names() {
    let _alone = alone();
    let early = || {
        profile_scope!("early");
    };
    puffin::set_scopes_on(true);
    early();
    GlobalProfiler::lock().new_frame();

    let (capture, view) = start(Puffin::new());
    GlobalProfiler::lock().new_frame();
    early();
    end_frame(&capture);
    assert_eq!(own_trees(&capture, &view), ["early"]);
}

#[test]
fn puffins_switch_pauses_the_output() {
    let _alone = alone();
    let (capture, view) = start(Puffin::new());
    for on in [true, false, false, true] {
        puffin::set_scopes_on(on);
        mixed_work();
        end_frame(&capture);
    }
    puffin::set_scopes_on(false);
    let frames = shown(&capture, &view);
    let frames: Vec<_> = frames.iter().map(|f| (f.index, f.own_tree())).collect();
    assert_eq!(frames, [(0, MIXED.to_owned()), (3, MIXED.to_owned())]);
}

#[test]
fn without_cpu_spans_only_puffins_own_scopes_remain() {
    let _alone = alone();
    let (capture, view) = start(Puffin::new().cpu_spans(false));
    mixed_work();
    end_frame(&capture);
    assert_eq!(own_trees(&capture, &view), ["physics(island)"]);
}

#[test]
fn a_flush_shows_the_spans_of_a_program_that_has_no_frames() {
    let _alone = alone();
    let (capture, view) = start(Puffin::new());
    mixed_work();
    assert_eq!(own_trees(&capture, &view), [MIXED]);
    assert_eq!(own_trees(&capture, &view), [MIXED]);
    mixed_work();
    assert_eq!(own_trees(&capture, &view), [MIXED; 2]);
}

#[test]
fn a_first_span_under_puffins_own_lock_does_not_wait_for_that() {
    let _alone = alone();
    let (capture, view) = start(Puffin::new());
    let (done, finished) = std::sync::mpsc::channel();
    std::thread::spawn(capture.carry(move || {
        let _puffin = GlobalProfiler::lock();
        info_span!("locked").in_scope(|| done.send(()).unwrap());
    }));
    if finished.recv_timeout(testkit::PATIENCE).is_err() {
        eprintln!("the span waits for the lock that its thread holds");
        std::process::abort();
    }
    drop(GlobalProfiler::lock());
    end_frame(&capture);
    let frames = shown(&capture, &view);
    assert_eq!(read::tree(frames[0].lane(&lane_of_unnamed())), "locked");
}

#[cfg(unix)]
#[test]
fn a_first_span_in_a_thread_locals_destructor_causes_no_panic() {
    use std::cell::Cell;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    struct Cleanup(tracing::Span);

    impl Drop for Cleanup {
        fn drop(&mut self) {
            self.0.in_scope(|| ());
        }
    }

    thread_local!(static CLEANUP: Cell<Option<Cleanup>> = const { Cell::new(None) });
    static HAS_PANICKED: AtomicBool = AtomicBool::new(false);

    let _alone = alone();
    let earlier = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        HAS_PANICKED.fetch_or(std::thread::current().name() == Some("ending"), SeqCst);
        earlier(panic);
    }));
    let (capture, view) = start(Puffin::new());
    let span = info_span!("cleanup");
    let thread = std::thread::Builder::new().name("ending".into());
    let body = move || {
        // Destructors run newest first, so puffin's thread-local is gone before this one.
        CLEANUP.set(Some(Cleanup(span)));
        profile_scope!("work");
    };
    thread.spawn(body).unwrap().join().unwrap();
    end_frame(&capture);

    assert!(!HAS_PANICKED.load(SeqCst));
    let frames = shown(&capture, &view);
    let lanes = frames[0].lanes.iter().filter(|lane| lane.0 == "ending");
    let trees = Vec::from_iter(lanes.map(|lane| read::tree(&lane.1)));
    assert_eq!(trees, ["work", "cleanup"]);
}
