//! What the command does on every system, with neither a shell nor another program.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;
use testkit::rig::{self, Config, Gpu};
use tracing_vulkan::analysis::Summary;

const PROGRAM: [&str; 4] = ["program", "--exact", "--ignored", "--nocapture"];
/// How the program is to end.
const ENDING: &str = "SUBJECT_ENDING";
const SUBMITS: u64 = 30;
/// Names that break careless quoting and encoding.
const OUT: &str = "résultats 結果";
const TEMPORARY: &str = "témp 一時";

#[test]
#[ignore = "the other tests run it"]
fn program() {
    let ending = std::env::var(ENDING).unwrap_or_default();
    if ending.is_empty() {
        return;
    }
    #[cfg(windows)]
    windows::prepare(&ending);
    let gpu = Gpu::new(rig::load(), &Config::default());
    for _ in 0..if ending == "never" { u64::MAX } else { SUBMITS } {
        gpu.render(|cmd| {
            gpu.begin_label(cmd, "solve");
            gpu.work(cmd);
            gpu.end_label(cmd);
        });
    }
    match &*ending {
        "return" => std::mem::forget(gpu),
        "exit" => std::process::exit(7),
        #[cfg(windows)]
        "ctrl-c" | "handled" | "crash" => windows::end(&ending),
        _ => drop(gpu),
    }
}

/// A working directory, with a temporary directory of its own that must be left empty.
struct Place(TempDir);

impl Place {
    fn new() -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        fs::create_dir(place.path(TEMPORARY)).unwrap();
        place
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs the command, which must end with `status`, and returns what it has printed.
    #[track_caller]
    fn run(&self, args: &[&str], ending: &str, status: i32) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tracing-vulkan"));
        command.args(args).current_dir(&self.0).env(ENDING, ending);
        command.env("TRACING_VULKAN", testkit::PATIENT_SETTINGS);
        command.envs(["TMP", "TMPDIR"].map(|name| (name, self.path(TEMPORARY))));
        #[cfg(windows)]
        windows::give_own_console(&mut command);
        let output = command.stdin(Stdio::null()).output().unwrap();
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into();
        assert_eq!(output.status.code(), Some(status), "{printed}");
        let left = Vec::from_iter(self.path(TEMPORARY).read_dir().unwrap());
        assert!(left.is_empty(), "{left:?}");
        printed
    }

    #[track_caller]
    fn profile(&self, args: &str, ending: &str, status: i32) -> String {
        let own = std::env::current_exe().unwrap();
        let args = (args.split(' ')).chain(["--out", OUT, "--", own.to_str().unwrap()]);
        self.run(&Vec::from_iter(args.chain(PROGRAM)), ending, status)
    }

    fn summary(&self) -> Summary {
        Summary::load(self.path(OUT).join("baseline.json")).unwrap()
    }
}

#[track_caller]
fn assert_keeps_every_frame(ending: &str, status: i32) -> String {
    let place = Place::new();
    let printed = place.profile("run --warm-up 0", ending, status);
    let summary = place.summary();
    assert_eq!(summary.frame_count(), SUBMITS, "{printed}");
    assert!(summary.paths().iter().any(|it| it.path() == "solve"));
    assert!(place.path(OUT).join("report.html").exists());
    let is_marked = printed.contains("had not ended");
    assert_eq!(is_marked, ending == "crash", "{printed}");
    printed
}

#[test]
fn a_program_that_destroys_its_device() {
    assert_keeps_every_frame("destroy", 0);
}

#[test]
fn a_program_that_returns_with_its_device_alive() {
    assert_keeps_every_frame("return", 0);
}

#[test]
fn a_program_that_exits_with_its_device_alive() {
    assert_keeps_every_frame("exit", 7);
}

#[test]
fn a_limit_ends_an_endless_program_and_a_second_run_replaces_the_first() {
    let place = Place::new();
    for frames in [33, 12] {
        place.profile(&format!("run --frames {frames}"), "never", 0);
        assert_eq!(place.summary().frame_count(), frames);
    }
    assert!(place.run(&["compare", OUT, OUT], "", 0).contains("passed"));
}

#[test]
fn a_study_writes_its_report() {
    let place = Place::new();
    place.profile("study --after 5 --repeats 1 --exit", "never", 0);
    let table = fs::read_to_string(place.path(OUT).join("report.csv"));
    assert!(table.unwrap().contains("solve"));
}

#[test]
fn the_doctor_finds_no_fault() {
    let printed = Place::new().run(&["doctor"], "", 0);
    assert!(printed.contains("timestamps"), "{printed}");
}

#[cfg(windows)]
mod windows {
    use std::os::windows::process::CommandExt;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use super::*;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn SetConsoleCtrlHandler(handler: Option<extern "system" fn(u32) -> i32>, add: i32) -> i32;
        fn GenerateConsoleCtrlEvent(event: u32, group: u32) -> i32;
        fn SetErrorMode(mode: u32) -> u32;
        fn RaiseException(code: u32, flags: u32, count: u32, arguments: *const usize);
    }

    const CTRL_C: u32 = 0;
    const ILLEGAL_INSTRUCTION: u32 = 0xc000_001d;

    static HAD_KEY: AtomicBool = AtomicBool::new(false);

    /// The program's keys then reach only it and the command.
    pub fn give_own_console(command: &mut Command) {
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        command.creation_flags(CREATE_NO_WINDOW);
    }

    /// Runs before the layer is loaded, whose handler therefore comes before the program's.
    pub fn prepare(ending: &str) {
        extern "system" fn on_key(_: u32) -> i32 {
            HAD_KEY.store(true, Relaxed);
            1
        }
        const NO_ERROR_DIALOG: u32 = 2;
        // SAFETY: the handler only sets a flag. Removing none undoes an inherited deafness to Ctrl-C.
        unsafe {
            SetConsoleCtrlHandler(None, 0);
            SetErrorMode(NO_ERROR_DIALOG);
            if ending == "handled" {
                SetConsoleCtrlHandler(Some(on_key), 1);
            }
        }
    }

    pub fn end(ending: &str) {
        // SAFETY: nothing handles the exception, and an event goes only to this console.
        unsafe {
            match ending {
                "crash" => RaiseException(ILLEGAL_INSTRUCTION, 1, 0, std::ptr::null()),
                _ => _ = GenerateConsoleCtrlEvent(CTRL_C, 0),
            }
        }
        testkit::wait_until("the key", || HAD_KEY.load(Relaxed));
        std::process::exit(3);
    }

    /// Wine delivers no Ctrl-Break, which takes the same way.
    #[test]
    fn ctrl_c_leaves_whole_results_and_the_summary() {
        let mut alone = Command::new(std::env::current_exe().unwrap());
        give_own_console(alone.args(PROGRAM).env(ENDING, "ctrl-c"));
        let unprofiled = alone.output().unwrap().status.code().unwrap();
        let printed = assert_keeps_every_frame("ctrl-c", unprofiled);
        assert!(printed.contains("solve"), "{printed}");
    }

    #[test]
    fn a_program_that_handles_ctrl_c_keeps_its_way_out() {
        assert_keeps_every_frame("handled", 3);
    }

    #[test]
    fn a_run_with_no_results_names_elevation_if_that_is_so() {
        #[link(name = "shell32")]
        unsafe extern "system" {
            safe fn IsUserAnAdmin() -> i32;
        }

        let printed = Place::new().profile("run", "", 0);
        let is_elevated = IsUserAnAdmin() != 0;
        assert_eq!(printed.contains("elevated"), is_elevated, "{printed}");
    }

    #[test]
    fn a_crash_leaves_every_frame() {
        assert_keeps_every_frame("crash", ILLEGAL_INSTRUCTION.cast_signed());
    }
}
