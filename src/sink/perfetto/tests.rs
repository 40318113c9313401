use serde_json::{Value as Json, json};

use super::*;
use crate::engine::frames::CpuSpan;
use crate::model::{Callsite, CallsiteInfo, FieldKey, PackedFields, SpanId, Value, Work, fixture};

const ODD_NAME: &str = "a \"b\",\n\\ 影 </script>";

struct Rig {
    _directory: tempfile::TempDir,
    sink: Perfetto,
    callsite: Callsite,
}

impl Rig {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let callsite = tracing::subscriber::with_default(tracing_subscriber::registry(), || {
            CallsiteInfo::of(tracing::info_span!("pass", size = 0).metadata().unwrap())
        });
        Self {
            sink: Perfetto::create(directory.path().join("new/trace.json")).unwrap(),
            _directory: directory,
            callsite,
        }
    }

    fn begin(&self, id: u64, size: Value<'_>) {
        let mut packed_fields = Vec::new();
        FieldKey::Field(0).push(&mut packed_fields, size);
        self.sink.hook.begin(CpuSpan {
            id: SpanId(id),
            callsite: self.callsite,
            packed_fields: PackedFields(&packed_fields),
        });
    }

    /// A frame that is submitted now, whose zones belong to the spans 0, 1 and so on.
    fn submit(rows: &[fixture::Row<'_>]) -> crate::model::FrameData {
        let mut data = fixture::frame_data(0, rows);
        data.submissions[0].submitted = Instant::now();
        data
    }

    fn events(&self, phase: &str) -> Vec<Json> {
        let _no_write_under_way = self.sink.trace.lock();
        let text = std::fs::read(&self.sink.path).unwrap();
        let mut events: Vec<Json> = serde_json::from_slice(&text).unwrap();
        events.retain(|event| event["ph"] == phase && event["cat"] != "frame");
        events
    }
}

#[test]
fn a_zone_has_its_counts_and_an_arrow_from_the_last_entry_before_its_submit() {
    let mut rig = Rig::new();
    let enter = |rig: &Rig, size| {
        rig.begin(0, size);
        rig.sink.hook.end(None);
    };
    enter(&rig, Value::F64(f64::NAN));
    enter(&rig, Value::Text(ODD_NAME));
    let mut data = Rig::submit(&[(0, ODD_NAME, 10, 30), (1, "label", 10, 20)]);
    data.submissions[0].zones[1].own_work = Work::new().with_draws(3);
    std::thread::sleep(Duration::from_millis(1));
    enter(&rig, Value::U64(7));
    rig.sink.frame(&Frame(Arc::new(data))).unwrap();

    let (entries, zones) = (rig.events("B"), rig.events("X"));
    let sizes: Vec<_> = entries
        .iter()
        .map(|e| &e["args"]["fields"]["size"])
        .collect();
    assert_eq!(json!(sizes), json!(["NaN", ODD_NAME, 7]));
    assert_eq!(zones[0]["name"], ODD_NAME);
    assert_eq!(zones[0]["dur"], 20.0);
    assert_eq!(zones[0]["args"]["work"], json!({"draws": 3}));
    assert_eq!(zones[0]["bind_id"], entries[1]["bind_id"]);
    assert_eq!(zones[1]["bind_id"], Json::Null);
}

#[test]
fn the_end_of_an_amended_span_has_its_last_fields_and_name_as_arguments() {
    let mut rig = Rig::new();
    let late = fixture::pack(&[
        (FieldKey::Field(0), Value::U64(2)),
        (FieldKey::Name, Value::Text(ODD_NAME)),
    ]);
    rig.begin(0, Value::U64(1));
    rig.begin(1, Value::U64(1));
    rig.sink.hook.end(Some(CpuSpan {
        id: SpanId(1),
        callsite: rig.callsite,
        packed_fields: PackedFields(&late),
    }));
    rig.sink.hook.end(None);
    rig.sink.flush().unwrap();

    let ends = rig.events("E");
    assert_eq!(
        ends[0]["args"],
        json!({"fields": {"size": 2}, "name": ODD_NAME})
    );
    assert_eq!([&ends[0]["name"], &ends[1]["args"]], [&Json::Null; 2]);
}

#[test]
fn a_zone_that_overlaps_its_sibling_moves_to_another_track_with_its_children() {
    let mut rig = Rig::new();
    let data = Rig::submit(&[
        (0, "pass", 0, 100),
        (1, "a", 0, 60),
        (1, "widened", 40, 80),
        (2, "inner", 40, 50),
        (1, "b", 80, 100),
        (0, "next", 90, 120),
    ]);
    rig.sink.frame(&Frame(Arc::new(data))).unwrap();

    let names = rig.events("M");
    let track = |zone: &Json| {
        let named = names.iter().find(|name| name["tid"] == zone["tid"]);
        named.unwrap()["args"]["name"].clone()
    };
    let tracks: Vec<_> = rig.events("X").iter().map(track).collect();
    let (main, extra) = ("queue 0", "queue 0 (overlap 1)");
    assert_eq!(tracks, [main, main, extra, extra, main, extra]);
}

#[test]
fn past_the_limit_on_queues_one_that_lives_on_gets_new_tracks_of_the_same_names() {
    let mut rig = Rig::new();
    let mut run = |queues: std::ops::Range<u64>, index: u64, name| {
        let mut data = fixture::frame_data(index, &[]);
        let rows = [(0, name, 0, 10), (0, "after a gap", 20, 30)];
        data.submissions =
            Vec::from_iter(queues.map(|id| fixture::submission(id, data.cpu_start, &rows)));
        rig.sink.frame(&Frame(Arc::new(data))).unwrap();
    };
    let limit = trace::MAX_QUEUES as u64;
    run(0..1, 0, "lasting");
    run(1..limit, 1, "brief");
    run(0..1, 2, "lasting");
    run(limit..limit + 1, 3, "brief");
    run(0..1, 4, "lasting");

    let names = rig.events("M");
    let tracks = |name: &str| {
        let named = names.iter().filter(|it| it["args"]["name"] == name);
        Vec::from_iter(named.map(|it| it["tid"].clone()))
    };
    let (work, idle) = (tracks("queue 0"), tracks("queue 0 (idle)"));
    assert_eq!((work.len(), idle.len()), (2, 2));
    let mut zones = rig.events("X");
    zones.retain(|zone| zone["name"] == "lasting");
    assert_eq!(
        Vec::from_iter(zones.iter().map(|it| &it["tid"])),
        [&work[0], &work[0], &work[1]]
    );
}

#[test]
fn spans_reach_the_file_with_no_frame_and_no_flush_even_from_a_thread_that_is_gone() {
    let rig = Rig::new();
    std::thread::scope(|scope| {
        scope.spawn(|| rig.begin(0, Value::Bool(true)));
    });
    let deadline = Instant::now() + Duration::from_secs(60);
    while rig.events("B").is_empty() {
        assert!(Instant::now() < deadline, "the span was never written");
        std::thread::sleep(WRITE_INTERVAL);
    }
}

#[test]
fn spans_that_outrun_the_writer_are_dropped_whole_and_counted() {
    let mut rig = Rig::new();
    let large = "x".repeat(1 << 20);
    let stalled_writer = rig.sink.trace.lock();
    rig.begin(0, Value::Bool(true));
    for id in 1..=20 {
        rig.begin(id, Value::Text(&large));
        rig.sink.hook.end(None);
    }
    rig.sink.hook.end(None);
    drop(stalled_writer);

    let error = rig.sink.flush().unwrap_err().to_string();
    assert!(error.starts_with("8 CPU spans are missing"), "{error}");
    assert_eq!((rig.events("B").len(), rig.events("E").len()), (13, 13));
    rig.sink.flush().unwrap();
}

#[test]
fn the_spans_of_all_threads_together_have_a_limit() {
    let mut rig = Rig::new();
    let large = "x".repeat(1 << 20);
    let stalled_writer = rig.sink.trace.lock();
    for _ in 0..24 {
        let spans = || (0..7).for_each(|id| rig.begin(id, Value::Text(&large)));
        std::thread::scope(|scope| scope.spawn(spans).join().unwrap());
    }
    assert!(rig.sink.hook.spans.take_dropped() >= 24 * 7 - 128);
    drop(rig.sink.hook.spans.take_new_readers());
    drop(stalled_writer);
    rig.sink.flush().unwrap();
}

#[test]
fn on_a_coarse_clock_each_event_of_a_thread_still_comes_after_the_last() {
    use crate::sink::span_buffer::{BufferPolicy, SpanBuffers};

    struct StoppedClock(Instant);

    impl BufferPolicy for StoppedClock {
        type Time = Instant;

        fn now(&self) -> Instant {
            self.0
        }
    }

    let (rig, now) = (Rig::new(), Instant::now());
    let buffers = SpanBuffers::new(StoppedClock(now), usize::MAX);
    let span = CpuSpan {
        id: SpanId(0),
        callsite: rig.callsite,
        packed_fields: PackedFields::default(),
    };
    (0..2).for_each(|_| buffers.begin(span));
    (0..2).for_each(|_| buffers.end(None));
    let written = rig.sink.trace.lock().write(|trace| {
        let reader = buffers.take_new_readers().remove(0);
        let mut track = thread::ThreadTrack::new(reader, &mut trace.events);
        track.add_spans(now, &mut Default::default(), &mut trace.events);
    });
    written.unwrap();

    let edges = [rig.events("B"), rig.events("E")].concat();
    let times = Vec::from_iter(edges.iter().map(|edge| edge["ts"].as_f64().unwrap()));
    assert!(
        times.len() == 4 && times.is_sorted_by(|a, b| a < b),
        "{times:?}"
    );
}

#[test]
fn no_track_is_deeper_than_perfetto_keeps_and_every_zone_is_on_one() {
    let mut rig = Rig::new();
    (0..600).for_each(|id| rig.begin(id, Value::Bool(true)));
    (0..599).for_each(|_| rig.sink.hook.end(None));
    let rows = Vec::from_iter((0..1100).map(|depth| (depth, "zone", 0, 10)));
    rig.sink
        .frame(&Frame(Arc::new(Rig::submit(&rows))))
        .unwrap();

    assert_eq!((rig.events("B").len(), rig.events("E").len()), (512, 511));
    let zones = rig.events("X");
    let tracks = zones.chunk_by(|a, b| a["tid"] == b["tid"]).map(<[_]>::len);
    assert_eq!(Vec::from_iter(tracks), [511, 511, 78]);
}

#[test]
fn a_panic_while_writing_is_an_error_and_the_trace_goes_on_whole() {
    let mut rig = Rig::new();
    let written = rig.sink.trace.lock().write(|trace| {
        trace.events.bytes.extend(b",{\"half an event");
        panic!("a bug");
    });
    let error = written.unwrap_err().to_string();
    assert!(error.ends_with("the writer panicked: a bug"), "{error}");

    rig.begin(0, Value::Bool(true));
    rig.sink.flush().unwrap();
    assert_eq!(rig.events("B").len(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_and_a_bad_path_are_named() {
    let error = |path| Perfetto::create(path).unwrap_err().to_string();
    assert!(error("/dev/full").starts_with("cannot write the trace /dev/full: No space left"));
    assert!(error("/dev/null/a.json").starts_with("cannot create the trace /dev/null/a.json"));
}

#[test]
fn the_file_is_free_once_the_sink_is_dropped_even_in_mid_write() {
    let directory = tempfile::tempdir().unwrap();
    let create = || Perfetto::create(directory.path().join("trace.json")).unwrap();
    let first = create();
    let in_writer = first.trace.clone();
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(200));
        drop(in_writer);
    });
    drop(first);
    drop(create());
    assert_eq!(directory.path().read_dir().unwrap().count(), 1);
}
