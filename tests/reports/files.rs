//! Files stay whole and in place, whatever else happens to the process.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use testkit::scripted::{App, Gpu};
use tracing_vulkan::analysis::{Statistic, Summary};
use tracing_vulkan::{Builder, GpuLayer, NoticeKind};

use crate::{again_with, is_child, perfetto, succeed};

fn app(builder: Builder) -> App {
    let app = App::with(Gpu::default(), builder, |_| {});
    app.seen.profiler.end_frame();
    app
}

fn render(app: &App, name: &str, frames: usize) {
    for _ in 0..frames {
        app.run(0, |cmd| cmd.zone(name, 10));
        app.seen.profiler.end_frame();
    }
}

/// Settings for each output that replaces its files.
fn outputs(directory: &Path) -> String {
    let directory = directory.display();
    let mut settings =
        format!("perfetto=\"{directory}/t.json\",benchmark=\"{directory}\",warm-up=2");
    if cfg!(feature = "puffin") {
        settings += &format!(",puffin-file=\"{directory}/t.puffin\"");
    }
    settings
}

fn contents(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(directory).unwrap().map(|e| e.unwrap().path());
    // Windows may list a deleted file until it is closed.
    let is_deleted =
        |p: &PathBuf| cfg!(windows) && p.to_string_lossy().contains(".tracing-vulkan-");
    let paths = paths.filter(|p| !is_deleted(p));
    paths.map(|p| (p.clone(), fs::read(p).unwrap())).collect()
}

/// Runs the test's child part, which renders as many frames as it is told.
fn run_child(settings: &str, frames: usize) {
    succeed(again_with(settings).env("FRAMES", frames.to_string()));
}

fn child_app() -> App {
    let app = app(GpuLayer::builder().with_env().unwrap());
    let frames = std::env::var("FRAMES").unwrap().parse().unwrap();
    render(&app, "child", frames);
    app
}

fn zones_in_trace(path: &Path) -> Vec<String> {
    let events = perfetto::events(path).into_iter();
    let zones = events.filter(|event| event["cat"] == "gpu");
    Vec::from_iter(zones.map(|zone| zone["name"].as_str().unwrap().to_owned()))
}

fn zones_in_log(path: &Path) -> Vec<String> {
    let rows = csv::Reader::from_path(path).unwrap().into_records();
    let zones = rows.map(Result::unwrap).filter(|row| &row[2] == "zone");
    zones.map(|row| row[3].to_owned()).collect()
}

#[test]
fn a_child_that_inherits_the_settings_writes_files_of_its_own_and_says_so() {
    if is_child() {
        let app = child_app();
        app.seen.flushed();
        let notices = app.seen.notices(NoticeKind::Sink).join("\n");
        let id = std::process::id();
        for name in [format!("t-{id}.json"), format!("frames-{id}.csv")] {
            assert!(notices.contains(&name), "{notices}");
        }
        return;
    }
    let out = tempfile::tempdir().unwrap();
    let (out, settings) = (out.path(), outputs(out.path()));
    let app = app(GpuLayer::builder().with_settings(&settings).unwrap());
    render(&app, "parent", 5);
    app.seen.flushed();
    let own = contents(out);
    run_child(&settings, 9);
    render(&app, "parent", 1);
    app.seen.flushed();

    let mut others = contents(out);
    others.retain(|path, _| !own.contains_key(path));
    assert_eq!(others.len(), own.len());
    for (files, name, frames) in [(own, "parent", 6), (others, "child", 9)] {
        for path in files.keys() {
            let file = path.file_name().unwrap().to_str().unwrap();
            let zones = match file.rsplit_once('.').unwrap() {
                (_, "csv") => zones_in_log(path),
                (stem, "json") if stem.starts_with('t') => zones_in_trace(path),
                (_, "json") => {
                    let summary = Summary::load(path).unwrap();
                    assert_eq!(summary.find(name).unwrap().per_span().count() + 2, frames);
                    continue;
                }
                #[cfg(feature = "puffin")]
                (_, "puffin") => (testkit::puffin::file(path).iter().skip(1))
                    .map(|frame| frame.tree("GPU: "))
                    .collect(),
                _ => continue,
            };
            assert_eq!(zones, vec![name; frames as usize], "{file}");
        }
    }
}

#[test]
fn a_change_of_directory_moves_no_output() {
    if is_child() {
        let builder = GpuLayer::builder().with_env().unwrap();
        std::env::set_current_dir("elsewhere").unwrap();
        let app = app(builder);
        render(&app, "pass", 1);
        app.seen.flushed();
        app.driver.lose_devices();
        assert!(app.submit(app.queue(0, 0), &[]).is_err());
        return;
    }
    let out = tempfile::tempdir().unwrap();
    let out = out.path();
    fs::create_dir(out.join("elsewhere")).unwrap();
    let settings = "benchmark,warm-up=0,hitches,hitch-budget=0ms,breadcrumbs=crash.txt";
    succeed(again_with(settings).current_dir(out));

    assert_eq!(fs::read_dir(out.join("elsewhere")).unwrap().count(), 0);
    for name in [
        "benchmark/baseline.json",
        "hitches/hitch-0001-frame-1/hitch.txt",
        "crash.txt",
    ] {
        assert!(out.join(name).exists(), "{name}");
    }
}

#[test]
fn a_run_with_no_results_replaces_no_file_and_the_next_with_results_replaces_all() {
    if is_child() {
        if std::env::var("FRAMES").unwrap() == "0" {
            let (_layer, profiler) = GpuLayer::builder().with_env().unwrap().build();
            return profiler.flush().unwrap();
        }
        return drop(child_app());
    }
    let out = tempfile::tempdir().unwrap();
    let (out, settings) = (out.path(), outputs(out.path()));
    run_child(&settings, 20);
    let earlier = contents(out);

    run_child(&settings, 0);
    assert!(contents(out) == earlier);

    let only_benchmark = format!("benchmark=\"{}\"", out.display());
    let warming_up = app(GpuLayer::builder().with_settings(&only_benchmark).unwrap());
    render(&warming_up, "short", 10);
    warming_up.seen.flushed();
    assert!(contents(out) == earlier);
    warming_up.seen.wait_for_warning("an earlier run");
    drop(warming_up);

    run_child(&settings, 3);
    assert_eq!(contents(out).len(), earlier.len());
    assert_eq!(zones_in_trace(&out.join("t.json")), ["child"; 3]);
    assert_eq!(zones_in_log(&out.join("frames.csv")), ["child"; 3]);
    let summary = Summary::load(out.join("baseline.json")).unwrap();
    assert_eq!(summary.frame_count(), 1);
}

#[test]
fn a_run_that_is_killed_leaves_its_own_summary_which_passes_no_gate() {
    let frame_count = |path: &Path| Summary::load(path).map_or(0, |run| run.frame_count());
    if is_child() {
        let app = child_app();
        if std::env::var_os("HANG").is_some() {
            app.seen.wait_for_frame(|frame| frame.index() == 9);
            app.advance(Duration::from_secs(3600));
            render(&app, "child", 1);
            // This returns only if the parent is gone.
            std::io::stdin().lines().for_each(drop);
        }
        return;
    }
    let out = tempfile::tempdir().unwrap();
    let (baseline, settings) = (out.path().join("baseline.json"), outputs(out.path()));
    run_child(&settings, 20);
    let earlier = Summary::load(&baseline).unwrap();

    let mut command = again_with(&settings);
    command.env("FRAMES", "9").env("HANG", "1");
    let mut child = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
    let log = out.path().join("frames.csv");
    testkit::wait_until("the last frame is saved", || {
        frame_count(&baseline) == 8 && fs::read_to_string(&log).unwrap().contains("\n10,measured")
    });
    child.kill().unwrap();
    child.wait().unwrap();

    let run = Summary::load(&baseline).unwrap();
    assert_eq!(zones_in_log(&log).len(), 10);
    for message in [
        run.to_string(),
        fs::read_to_string(out.path().join("report.html")).unwrap(),
        (run.compare(&earlier).unwrap().check().unwrap_err()).to_string(),
        (earlier.compare(&run).unwrap().check().unwrap_err()).to_string(),
        (run.check_frame_budget(Statistic::Max, Duration::MAX))
            .unwrap_err()
            .to_string(),
    ] {
        assert!(message.contains("had not ended"), "{message}");
    }
}

#[cfg(unix)]
#[test]
fn a_directory_that_cannot_be_written_is_an_error_at_set_up() {
    use std::os::unix::fs::PermissionsExt;

    if is_child() {
        // Root may write anywhere. For other users this fails, and is not needed.
        // SAFETY: the call takes no pointer.
        unsafe { libc::setuid(65534) };
        for settings in [
            "hitches=.",
            "benchmark=.",
            "perfetto",
            "breadcrumbs=crash.txt",
            "breadcrumbs=new/crash.txt",
            "breadcrumbs=.",
        ] {
            let error = GpuLayer::builder().with_settings(settings).err();
            assert!(
                matches!(error, Some(tracing_vulkan::Error::Io { .. })),
                "{settings}: {error:?}"
            );
        }
        let breadcrumbs = tracing_vulkan::crash::Breadcrumbs::new().file("crash.txt");
        let app = app(GpuLayer::builder().breadcrumbs(breadcrumbs));
        assert!(app.seen.notices(NoticeKind::Sink)[0].contains("crash.txt"));
        return;
    }
    let out = tempfile::tempdir().unwrap();
    let set_mode = |path: &Path, mode| fs::set_permissions(path, PermissionsExt::from_mode(mode));
    // The log can be written, and the summaries beside it cannot.
    let log = out.path().join("frames.csv");
    fs::write(&log, "").unwrap();
    set_mode(&log, 0o666).unwrap();
    set_mode(out.path(), 0o555).unwrap();
    succeed(again_with("").current_dir(&out));
    set_mode(out.path(), 0o755).unwrap();
}

/// Past a limit on the size of files, the system cuts a write short and then kills the process.
#[cfg(all(unix, feature = "puffin"))]
#[test]
fn a_kill_in_mid_write_leaves_a_puffin_file_with_the_frames_before() {
    use std::os::unix::process::ExitStatusExt;

    if is_child() {
        for (resource, bytes) in [(libc::RLIMIT_FSIZE, 5000), (libc::RLIMIT_CORE, 0)] {
            let limit = libc::rlimit {
                rlim_cur: bytes,
                rlim_max: bytes,
            };
            // SAFETY: the pointer is valid during the call.
            assert_eq!(unsafe { libc::setrlimit(resource, &limit) }, 0);
        }
        return drop(child_app());
    }
    let out = tempfile::tempdir().unwrap();
    let mut command = again_with("puffin-file=new/t.puffin");
    let output = command.env("FRAMES", "200").current_dir(&out).output();
    assert_eq!(output.unwrap().status.signal(), Some(libc::SIGXFSZ));

    let frames = testkit::puffin::file(&out.path().join("new/t.puffin"));
    assert_eq!(frames.last().unwrap().tree("GPU: "), "child");
}

#[test]
fn a_benchmark_that_is_kept_for_its_summary_leaves_its_files_to_the_next_run() {
    use tracing_vulkan::sink::Benchmark;

    let out = tempfile::tempdir().unwrap();
    let create = || Benchmark::create(out.path()).unwrap().warm_up(0);
    let run = |benchmark: &Benchmark, name| {
        let app = app(GpuLayer::builder().sink(benchmark.clone()));
        render(&app, name, 1);
        let flushed = app.seen.profiler.flush();
        drop(app);
        testkit::wait_until("the log is free", || {
            // Windows keeps a second writer out with no lock.
            let log = fs::File::options()
                .write(true)
                .open(out.path().join("frames.csv"));
            log.is_ok_and(|log| cfg!(windows) || (log.try_lock().is_ok() && log.unlock().is_ok()))
        });
        flushed.map(|()| zones_in_log(&out.path().join("frames.csv")))
    };
    let first = create();
    assert_eq!(run(&first, "a").unwrap(), ["a"]);
    assert_eq!(run(&first, "b").unwrap(), ["a", "b"]);
    assert_eq!(run(&create(), "c").unwrap(), ["c"]);
    let error = run(&first, "d").unwrap_err().to_string();
    assert!(error.contains("another run has taken it over"), "{error}");
    Summary::load(out.path().join("baseline.json"))
        .unwrap()
        .find("c")
        .unwrap();
}
