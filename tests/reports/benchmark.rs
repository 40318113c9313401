use std::fs;
use std::time::Duration;

use testkit::rig::Rig;
use tracing::{info, info_span};
use tracing_vulkan::analysis::{Statistic, Summary, Verdict};
use tracing_vulkan::sink::Benchmark;
use tracing_vulkan::{Error, GpuLayer};

use crate::{ODD_NAME, frame, paced};

#[test]
fn a_run_leaves_a_log_and_a_baseline_that_agree_with_its_frames() {
    let out = tempfile::tempdir().unwrap();
    let benchmark = Benchmark::create(out.path()).unwrap().warm_up(2);
    let rig = paced(GpuLayer::builder().sink(benchmark.clone()));
    for _ in 0..8 {
        let span = info_span!("pass", gpu = true, gpu.name = ODD_NAME);
        let cmds = span.in_scope(|| {
            let first = rig.record(|cmd| rig.work(cmd));
            let second = rig.record(|cmd| {
                rig.work(cmd);
                info!(gpu = true, "copied");
            });
            [first, second]
        });
        rig.run(&cmds);
        rig.profiler().end_frame();
    }
    let frames = rig.frames();
    let times = frames[3..]
        .iter()
        .map(|frame| frame.zones().map(|zone| zone.duration()).sum());
    let times: Vec<Duration> = times.collect();

    let summary = Summary::load(out.path().join("baseline.json")).unwrap();
    assert_eq!(summary, benchmark.summary());
    let path = "=\"影\",\n\\/ظل\\\\";
    let stats = summary.find(path).unwrap().per_span();
    assert_eq!(stats.count(), 6, "two zones of one span are one sample");
    assert_eq!(stats.mean(), times.iter().sum::<Duration>() / 6);
    assert_eq!(summary.find("@copied").unwrap().per_span().count(), 6);
    summary
        .check_budget(path, Statistic::P95, stats.max())
        .unwrap();
    let table = fs::read_to_string(out.path().join("summary.txt")).unwrap();
    assert_eq!(table, format!("{summary}\n"));

    let log = csv::Reader::from_path(out.path().join("frames.csv")).unwrap();
    let rows: Vec<_> = log.into_records().map(Result::unwrap).collect();
    let measured = rows
        .iter()
        .filter(|row| &row[1] == "measured" && &row[2] == "zone");
    let logged = measured.map(|row| {
        assert_eq!(row[3], format!("'{path}"));
        Duration::from_secs_f64(row[5].parse::<f64>().unwrap() / 1e3)
    });
    assert_eq!(logged.collect::<Vec<_>>(), times);
}

/// The margin is wide because a busy machine is. A scripted GPU holds the gate to 20%.
#[test]
fn a_run_passes_against_itself_and_fails_once_a_zone_has_far_more_work() {
    let run = |dispatches| {
        let benchmark = Benchmark::new().warm_up(1);
        let rig = paced(GpuLayer::builder().sink(benchmark.clone()));
        let spinner = rig.spinner();
        for _ in 0..40 {
            frame(&rig, |cmd| {
                let _shadow = info_span!("shadow", gpu = true).entered();
                (0..dispatches).for_each(|_| spinner.spin(cmd, 1, 5000));
            });
        }
        rig.profiler().flush().unwrap();
        benchmark.summary()
    };
    testkit::despite_load(|| {
        let (baseline, slower) = (run(1), run(100));
        baseline.compare(&baseline).unwrap().check().unwrap();
        let comparison = slower.compare(&baseline).unwrap();
        if comparison.paths()[0].verdict() != Verdict::Slower {
            return Err(comparison.to_string());
        }
        assert!(matches!(comparison.check(), Err(Error::TooSlow { .. })));
        Ok(())
    });
}

#[test]
fn a_compute_job_that_ends_no_frame_is_told_why_its_benchmark_is_empty() {
    let out = tempfile::tempdir().unwrap();
    let rig = Rig::with(GpuLayer::builder().sink(Benchmark::create(out.path()).unwrap()));
    rig.run(&[rig.record(|cmd| info_span!("job", gpu = true).in_scope(|| rig.work(cmd)))]);
    rig.profiler().flush().unwrap();

    let remedy = "call `Profiler::end_frame`";
    rig.capture.wait_for_warning(remedy);
    let read = |name| fs::read_to_string(out.path().join(name)).unwrap();
    assert!(read("summary.txt").contains(remedy));
    assert!(read("frames.csv").contains("\n0,partial,zone,job,1,"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_named_by_flush_and_health_and_the_run_goes_on() {
    let out = tempfile::tempdir().unwrap();
    let baseline = out.path().join("baseline.json");
    std::os::unix::fs::symlink("/dev/full", &baseline).unwrap();
    let benchmark = Benchmark::create(out.path()).unwrap().warm_up(0);
    let rig = paced(GpuLayer::builder().sink(benchmark.clone()));
    let pass = |cmd| info_span!("pass", gpu = true).in_scope(|| rig.work(cmd));

    frame(&rig, pass);
    let expected = format!("cannot write {}: No space left", baseline.display());
    let error = rig.profiler().flush().unwrap_err().to_string();
    assert!(error.contains(&expected), "{error}");
    assert!(rig.profiler().health().to_string().contains(&expected));

    fs::remove_file(&baseline).unwrap();
    frame(&rig, pass);
    rig.profiler().flush().unwrap();
    assert_eq!(Summary::load(&baseline).unwrap().frame_count(), 2);
}

#[test]
fn a_bad_directory_is_named_at_once() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = Benchmark::create(file.path()).unwrap_err().to_string();
    let expected = format!("cannot create the log {}", file.path().display());
    assert!(error.starts_with(&expected), "{error}");
}
