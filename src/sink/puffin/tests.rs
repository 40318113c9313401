//! What needs chosen times or a small budget. Everything else is tested on a real device.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use proptest::prelude::*;
use puffin::{Reader, Stream, StreamInfo};

use super::hook::BUDGET;
use super::scopes::{MAX_NAMES, ScopeText};
use super::stream::{CpuScope, TimeRange, nest};
use super::*;
use crate::engine::frames::{CpuHook, CpuSpan, Sink};
use crate::model::{FieldKey, Frame, PackedFields, SpanId, Value, fixture};

/// A scope's name, text, start and duration, with times in microseconds into the frame.
type Row = (String, String, i64, i64);

struct Bench {
    hook: Arc<PuffinHook>,
    sink: PuffinSink,
    view: PuffinView,
    _alone: MutexGuard<'static, ()>,
}

impl Bench {
    fn new(mut puffin: Puffin, budget: usize) -> Self {
        static PUFFIN: Mutex<()> = Mutex::new(());
        let _alone = PUFFIN.lock();
        puffin::set_scopes_on(true);
        let view = puffin.view();
        let hook = Arc::new(PuffinHook::new(true, budget));
        let sink = PuffinSink::new(hook.clone(), puffin);
        Self {
            hook,
            sink,
            view,
            _alone,
        }
    }

    fn show(&mut self, frame: crate::model::FrameData) -> Arc<FrameData> {
        self.sink.frame(&Frame(Arc::new(frame))).unwrap();
        self.sink.flush().unwrap();
        self.view.lock().latest_frame().unwrap()
    }

    /// The outermost scopes of the lanes whose name starts like this.
    fn roots(&self, frame: &FrameData, lane: &str) -> Vec<Row> {
        let view = self.view.lock();
        let micros = |nanos: i64| (nanos + 500).div_euclid(1000);
        let unpacked = frame.unpacked().unwrap();
        let lanes = unpacked.thread_streams.iter();
        lanes
            .filter(|(info, _)| info.name.starts_with(lane))
            .flat_map(|(_, info)| Reader::from_start(&info.stream).map(Result::unwrap))
            .map(|scope| {
                let name = view
                    .scope_collection()
                    .fetch_by_id(&scope.id)
                    .unwrap()
                    .name();
                let start = micros(scope.record.start_ns - frame.range_ns().0);
                let duration = micros(scope.record.duration_ns);
                row(name, scope.record.data, start, duration)
            })
            .collect()
    }

    fn spans(&self, count: usize) {
        for _ in 0..count {
            self.hook.begin(span(&[]));
            self.hook.end(None);
        }
    }
}

static CALLSITE: tracing::callsite::DefaultCallsite =
    tracing::callsite::DefaultCallsite::new(&SPAN);
static SPAN: tracing::Metadata<'static> = tracing::metadata! {
    name: "span",
    target: "test",
    level: tracing::Level::INFO,
    fields: &["kept"],
    callsite: &CALLSITE,
    kind: tracing::metadata::Kind::SPAN,
};

fn span(packed_fields: &[u8]) -> CpuSpan<'_> {
    CpuSpan {
        id: SpanId(1),
        callsite: crate::model::CallsiteInfo::of(&SPAN),
        packed_fields: PackedFields(packed_fields),
    }
}

fn row(name: &str, text: &str, start: i64, duration: i64) -> Row {
    (name.to_owned(), text.to_owned(), start, duration)
}

fn frame_since(index: u64, cpu_start: Instant) -> crate::model::FrameData {
    crate::model::FrameData {
        cpu_start,
        cpu_end: Instant::now(),
        ..fixture::frame_data(index, &[])
    }
}

#[test]
fn a_span_shows_its_last_name_and_fields_from_the_frame_in_which_it_ends() {
    let mut bench = Bench::new(Puffin::new(), BUDGET);
    let kept = |count| (FieldKey::Field(0), Value::U64(count));
    let start = Instant::now();
    let show = |bench: &mut Bench, index| {
        // The frames' clock and puffin's are matched only to some nanoseconds.
        std::thread::sleep(Duration::from_millis(1));
        let frame = bench.show(frame_since(index, start));
        let roots = bench.roots(&frame, std::thread::current().name().unwrap());
        Vec::from_iter(roots.iter().map(|row| format!("{}: {}", row.0, row.1)))
    };
    bench.hook.begin(span(&fixture::pack(&[kept(1)])));
    assert_eq!(show(&mut bench, 0), ["span: kept=1"]);

    let late = fixture::pack(&[kept(2), (FieldKey::Name, Value::Text("shadows"))]);
    bench.hook.end(Some(span(&late)));
    assert_eq!(show(&mut bench, 1), ["shadows: kept=2"]);
}

#[test]
fn zones_that_run_two_frames_later_keep_their_times_and_leave_the_frame_time_alone() {
    let mut bench = Bench::new(Puffin::new(), BUDGET);
    let frame = bench.show(fixture::frame_data(0, &[(0, "pass", 32_000, 47_000)]));
    assert_eq!(frame.duration_ns(), 16_000_000);
    assert_eq!(
        bench.roots(&frame, "GPU"),
        [row("pass", "", 32_000, 15_000)]
    );
    let note = "the GPU ends later: zoom out";
    assert_eq!(bench.roots(&frame, "Frames")[0].1, note);
}

#[test]
fn a_stretched_frame_lasts_until_its_last_zone_ends() {
    let mut bench = Bench::new(Puffin::new().stretch_frames(true), BUDGET);
    let frame = bench.show(fixture::frame_data(0, &[(0, "pass", 32_000, 47_000)]));
    assert_eq!(frame.duration_ns(), 47_000_000);
}

#[test]
fn a_late_zone_is_marked_and_stretches_nothing() {
    let mut bench = Bench::new(Puffin::new().stretch_frames(true), BUDGET);
    let mut frame = fixture::frame_data(200, &[(0, "pass", 100, 200)]);
    let long_ago = frame.cpu_start - Duration::from_secs(3);
    let mut late = fixture::submission(0, long_ago, &[(0, "stalled", 0, 4_000_000)]);
    late.late = true;
    frame.submissions.insert(0, late);

    let frame = bench.show(frame);
    assert_eq!(frame.frame_index(), 200);
    assert_eq!(frame.duration_ns(), 16_000_000);
    let stalled = row("stalled", "late", -3_000_000, 4_000_000);
    assert_eq!(
        bench.roots(&frame, "GPU"),
        [stalled, row("pass", "", 100, 100)]
    );
}

#[test]
fn widened_siblings_that_overlap_stay_siblings_with_their_own_times() {
    let mut bench = Bench::new(Puffin::new(), BUDGET);
    let mut frame = fixture::frame_data(0, &[(0, "a", 10, 90), (0, "b", 10, 60)]);
    frame.submissions[0].zones[1].widened = true;
    let frame = bench.show(frame);
    let expected = [row("a", "", 10, 80), row("b", "widened", 10, 50)];
    assert_eq!(bench.roots(&frame, "GPU"), expected);
}

#[test]
fn two_queues_of_one_name_get_a_lane_each() {
    let mut bench = Bench::new(Puffin::new(), BUDGET);
    let mut frame = fixture::frame_data(0, &[(0, "a", 0, 1)]);
    let mut twin = fixture::submission(1, frame.cpu_start, &[(0, "b", 0, 1)]);
    Arc::make_mut(&mut twin.queue).name = "queue 0".into();
    frame.submissions.push(twin);
    let frame = bench.show(frame).unpacked().unwrap();
    let lanes: Vec<_> = frame.thread_streams.keys().map(|l| &*l.name).collect();
    assert_eq!(lanes, ["Frames", "GPU: queue 0", "GPU: queue 0"]);
}

#[test]
fn names_past_the_limit_become_text_and_known_names_stay() {
    let mut bench = Bench::new(Puffin::new(), BUDGET);
    let names: Vec<_> = (0..MAX_NAMES).map(|n| format!("pass {n}")).collect();
    for (index, names) in (0..).zip(names.chunks(128)) {
        let rows: Vec<_> = names.iter().map(|name| (0, &**name, 0, 1)).collect();
        bench.show(fixture::frame_data(index, &rows));
    }
    let rows = [(0, "one too many", 0, 1), (0, "pass 7", 1, 2)];
    let frame = bench.show(fixture::frame_data(1000, &rows));
    let expected = [row("label", "one too many", 0, 1), row("pass 7", "", 1, 1)];
    assert_eq!(bench.roots(&frame, "GPU"), expected);
}

#[test]
fn spans_that_find_no_room_are_counted_and_the_log_recovers() {
    let mut bench = Bench::new(Puffin::new(), 16 << 10);
    let thread = std::thread::current();
    let thread = thread.name().unwrap();
    let start = Instant::now();
    bench.spans(1000);
    let full = bench.show(frame_since(0, start));
    let shown = bench.roots(&full, thread).len();
    assert!((100..1000).contains(&shown), "{shown}");
    let note = format!("CPU scopes left out: {}", 1000 - shown);
    assert_eq!(bench.roots(&full, "Frames")[0].1, note);

    for index in 1..5 {
        bench.spans(10);
        let next = bench.show(frame_since(index, start));
        assert_eq!(bench.roots(&next, thread).len(), 10);
    }
}

#[test]
fn the_spans_of_dropped_frames_do_not_pile_into_the_next() {
    let mut bench = Bench::new(Puffin::new(), BUDGET);
    bench.spans(30);
    std::thread::sleep(Duration::from_millis(1));
    let start = Instant::now();
    std::thread::sleep(Duration::from_millis(1));
    bench.spans(2);
    let frame = bench.show(frame_since(9, start));
    let thread = std::thread::current();
    assert_eq!(bench.roots(&frame, thread.name().unwrap()).len(), 2);
    assert_eq!(
        bench.roots(&frame, "Frames")[0].1,
        "CPU scopes left out: 30"
    );
}

#[test]
fn text_is_cut_between_characters() {
    let mut text = ScopeText::default();
    text.add("é".repeat(100));
    assert_eq!(text.0, "é".repeat(63));
}

/// Checks that siblings are in order inside their parent, and adds up each scope's pieces.
fn add_up(stream: &Stream, offset: u64, (mut from, to): (i64, i64), totals: &mut [i64]) {
    for scope in Reader::with_offset(stream, offset)
        .unwrap()
        .map(Result::unwrap)
    {
        let (start, end) = (scope.record.start_ns, scope.record.stop_ns());
        assert!(from <= start && end <= to);
        from = end;
        totals[scope.record.data.parse::<usize>().unwrap()] += end - start;
        add_up(stream, scope.child_begin_position, (start, end), totals);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_scopes_nest_strictly_and_keep_their_time_inside_the_frame(
        times in prop::collection::vec((0..=80i64, 20..100i64), 0..20),
    ) {
        let window = TimeRange { start: 20, end: 80 };
        let scopes: Vec<_> = (times.iter().enumerate())
            .map(|(index, &(start, end))| CpuScope {
                id: puffin::ScopeId(std::num::NonZero::<u32>::MIN),
                text: ScopeText(index.to_string()),
                start,
                end: end.max(start),
            })
            .collect();
        let expected: Vec<_> = scopes.iter().map(|s| s.end.min(80) - s.start.max(20)).collect();

        let lane = nest(scopes, window).finish(window);
        let mut totals = vec![0; times.len()];
        add_up(&lane.stream, 0, (20, 80), &mut totals);
        prop_assert_eq!(totals, expected);
        let parsed = StreamInfo::parse(lane.stream).unwrap();
        prop_assert_eq!((parsed.num_scopes, parsed.depth), (lane.num_scopes, lane.depth));
    }
}

/// Whether `body` ends on a thread of the crate's own, in a time that no load can explain.
fn ends(body: impl FnOnce() + Send + 'static) -> bool {
    let (running, ended) = std::sync::mpsc::channel::<()>();
    let health = Arc::new(crate::engine::health::HealthLog::default());
    crate::engine::threads::spawn_own_thread("test", &health, move || {
        body();
        running.send(()).unwrap();
    });
    ended.recv_timeout(Duration::from_secs(10)).is_ok()
}

#[test]
fn reading_a_cut_never_holds_up_a_view_that_packs_it_inside_new_frame() {
    let mut bench = Bench::new(Puffin::new(), BUDGET);
    let cut = bench.show(fixture::frame_data(0, &[(0, "zone", 10, 20)]));
    cut.pack();

    let in_new_frame = puffin::GlobalProfiler::lock();
    let shared = cut.clone();
    let reader = std::thread::Builder::new().name("gpu-sink".to_owned());
    let reader = reader.spawn(move || global::unpack(shared)).unwrap();
    // It gets as far as reporting puffin's own scopes, which waits for that lock.
    std::thread::sleep(Duration::from_millis(200));
    let packed = ends(move || cut.pack());
    drop(in_new_frame);

    assert!(packed);
    assert_eq!(reader.join().unwrap().unwrap().thread_streams.len(), 2);
}

#[test]
fn a_puffin_sink_of_the_application_may_enter_a_span_during_our_cut() {
    let bench = Bench::new(Puffin::new(), BUDGET);
    let hook = bench.hook.clone();
    let _in_new_frame = puffin::GlobalProfiler::lock();
    assert!(ends(move || {
        hook.begin(span(&[]));
        hook.end(None);
    }));
}
