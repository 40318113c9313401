//! The demo, in a process of its own and under the validation layer.

use std::collections::HashSet;
use std::net::TcpListener;
use std::process::Command;

use testkit::puffin::Shown;

/// Whether the demo succeeded, and all that it printed.
fn run(tracy_port: Option<u16>, args: &[&str]) -> (bool, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_demo"))
        .arg("--validate")
        .args(args)
        .envs(tracy_port.map(|port| ("TRACY_PORT", port.to_string())))
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.success(), text)
}

#[test]
fn it_goes_on_past_a_taken_port_prints_a_tree_and_leaves_its_files() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap();
    let directory = tempfile::tempdir().unwrap();
    let out = directory.path().join("new/out");
    let (succeeded, text) = run(
        Some(taken.port()),
        &[
            "--frames=6",
            "--out",
            out.to_str().unwrap(),
            "--puffin",
            &taken.to_string(),
        ],
    );
    assert!(succeeded, "{text}");
    for part in [
        "another port for puffin",
        "puffin_viewer --url 127.0.0.1:",
        "  tonemap",
        "Zones lost: 0.",
    ] {
        assert!(text.contains(part), "no `{part}` in {text}");
    }
    let expected = cfg!(target_os = "linux");
    assert_eq!(text.contains("Going on without Tracy"), expected, "{text}");

    let frames = testkit::puffin::file(&out.join("demo.puffin"));
    let (picture, frames) = frames.split_last().unwrap();
    // If setting up the scene takes a second, the profiler splits the first frame.
    let is_whole = |frame: &Shown| !frame.lane("Frames")[0].text.starts_with("partial");
    let frames = Vec::from_iter(frames.split_inclusive(is_whole));
    assert_eq!(frames.len(), 6);
    assert!(frames[1..].iter().all(|parts| parts.len() == 1));
    assert!(picture.tree("GPU: graphics").starts_with("(unzoned)"));
    for parts in frames {
        let tree = |lane| Vec::from_iter(parts.iter().map(|part| part.tree(lane))).join(" ");
        let queues = ["GPU: transfer", "GPU: compute", "GPU: graphics"];
        // The first frame also sets up the scene.
        let zones = (queues.map(tree).join(" ")).replace("(unzoned)", "");
        assert_eq!(
            zones.split_whitespace().collect::<Vec<_>>().join(" "),
            "upload lights animate shadow(cascade cascade) g-buffer(boxes ground) lighting \
             post(bloom tonemap)"
        );
        assert_eq!(tree("worker 1").trim(), "shadow(cascade cascade)");
        assert_eq!(tree("worker 2").trim(), "g-buffer(boxes ground)");
    }

    let trace = std::fs::read(out.join("trace.json")).unwrap();
    let trace: serde_json::Value = serde_json::from_slice(&trace).unwrap();
    assert!(trace.to_string().matches(r#""name":"lighting""#).count() >= 6);

    let picture = std::fs::read(out.join("frame.ppm")).unwrap();
    let colors: HashSet<_> = picture.rchunks_exact(3).collect();
    assert!(colors.len() > 1000, "only {} colours", colors.len());
}

#[test]
fn a_file_in_the_place_of_the_directory_is_named_and_kept() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "precious").unwrap();
    let path = file.path().to_str().unwrap();
    let (succeeded, text) = run(None, &["--frames=1", "--out", path, "--puffin=127.0.0.1:0"]);
    assert!(
        !succeeded && text.contains(path) && text.contains("--out"),
        "{text}"
    );
    assert!(text.contains("tracy-profiler -a 127.0.0.1 -p "), "{text}");
    assert_eq!(std::fs::read(&file).unwrap(), b"precious");
}

#[cfg(unix)]
#[test]
fn tracys_live_view_has_gpu_zones_even_if_the_driver_cannot_keep_up() {
    use std::process::{Child, Stdio};

    use testkit::rig::{self, Config, Gpu};

    /// The live view shows the last three frames.
    const SHOWN: usize = 3;

    struct Running(Child);

    impl Drop for Running {
        fn drop(&mut self) {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }

    // With no limit, a real GPU would render those three frames in less than a delivery takes.
    let is_real = Gpu::new(rig::load(), &Config::unvalidated()).is_real();
    let fps = if is_real { "--fps=60" } else { "--fps=100000" };
    let (port, _reserved) = testkit::reserve_port();
    let mut command = Command::new(env!("CARGO_BIN_EXE_demo"));
    command
        .args([fps, "--puffin=127.0.0.1:0"])
        .env("TRACY_PORT", port.to_string())
        .stdout(Stdio::null());
    let demo = Running(command.spawn().unwrap());

    let mut viewer = testkit::tracy::Viewer::connect_to_child(&demo.0, port);
    testkit::despite_load(|| {
        let lags = Vec::from_iter((0..200).map(|_| viewer.live_lag()));
        let empty_views = lags.iter().filter(|&&lag| lag > SHOWN).count();
        (empty_views < lags.len() / 4)
            .then_some(())
            .ok_or_else(|| format!("{lags:?}"))
    });
}
