//! The command as a user runs it, on a real driver and under the validation layer.

#![cfg(target_os = "linux")]

mod compare;
mod endings;
mod layer;
mod processes;
mod programs;
mod run;
mod study;
mod subject;

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;

use tempfile::TempDir;
use testkit::rig::{self, Config, Gpu};
use testkit::wait_for;
use tracing_vulkan::analysis::Summary;

const COMMAND: &str = env!("CARGO_BIN_EXE_tracing-vulkan");
/// Where `run` leaves its results.
const OUT: &str = "tracing-vulkan-run";

/// Whether the subject gets lavapipe, as the machine has no GPU.
fn is_on_lavapipe() -> bool {
    static ANSWER: LazyLock<bool> =
        LazyLock::new(|| !Gpu::new(rig::load(), &Config::unvalidated()).is_real());
    *ANSWER
}

/// A working directory, with a temporary directory of its own that must be left empty.
struct Place(TempDir);

impl Place {
    fn new() -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        fs::create_dir(place.path("tmp")).unwrap();
        place
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn program(&self, program: impl Into<OsString>) -> Command {
        let mut command = Command::new(program.into());
        command.current_dir(&self.0).env("TMPDIR", self.path("tmp"));
        command.env("TRACING_VULKAN", testkit::PATIENT_SETTINGS);
        command.stdin(Stdio::null()).process_group(0);
        // A shell starts a background job with Ctrl-C ignored, and `nohup` ignores `SIGHUP`.
        let hear_all = || {
            for signal in [libc::SIGINT, libc::SIGHUP] {
                // SAFETY: this restores the default.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
            }
            Ok(())
        };
        // SAFETY: `signal` is safe after a fork.
        unsafe { command.pre_exec(hear_all) };
        command
    }

    fn command(&self, args: &str) -> Command {
        let mut command = self.program(COMMAND);
        command.args(args.split_whitespace());
        command
    }

    /// The command with [`subject::program`], which is to do `orders`.
    fn profile(&self, args: &str, orders: &str) -> Command {
        let mut command = self.command(args);
        command.arg("--").args(subject::command_line());
        command.env(subject::ORDERS, orders);
        command
    }

    /// The command with a shell script, in which `"$@"` is the subject.
    fn script(&self, args: &str, script: &str) -> Command {
        let mut command = self.command(args);
        command.args(["--", "sh", "-c", script, "sh"]);
        command.args(subject::command_line());
        command
    }

    fn start(&self, command: &mut Command) -> Running<'_> {
        let [out, err] = ["stdout", "stderr"].map(|name| File::create(self.path(name)).unwrap());
        Running(self, command.stdout(out).stderr(err).spawn().unwrap())
    }

    fn run(&self, command: &mut Command) -> Ended {
        self.start(command).wait()
    }

    fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn summary(&self, directory: impl AsRef<Path>) -> Summary {
        Summary::load(self.path(directory).join("baseline.json")).unwrap()
    }

    fn names_in(&self, directory: &str) -> Vec<String> {
        let entries = self.path(directory).read_dir().unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names = Vec::from_iter(names);
        names.sort();
        names
    }
}

/// A process that leads its own group.
struct Running<'a>(&'a Place, Child);

impl Running<'_> {
    fn id(&self) -> i32 {
        self.1.id().cast_signed()
    }

    fn wait_for_text(&self, stream: &str, text: &str) {
        testkit::wait_until(text, || self.0.read(stream).contains(text));
    }

    fn wait(mut self) -> Ended {
        let status = wait_for("the command to end", || self.1.try_wait().unwrap());
        let left = self.0.names_in("tmp");
        assert!(
            !left.iter().any(|it| it.starts_with("tracing-vulkan")),
            "{left:?}"
        );
        let [out, err] = ["stdout", "stderr"].map(|name| self.0.read(name));
        Ended { status, out, err }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if matches!(self.1.try_wait(), Ok(None)) {
            kill(-self.id(), libc::SIGKILL);
            eprintln!("{}", self.0.read("stderr"));
        }
    }
}

fn kill(process: i32, signal: i32) {
    // SAFETY: this has no preconditions.
    unsafe { libc::kill(process, signal) };
}

#[derive(Debug)]
struct Ended {
    status: ExitStatus,
    out: String,
    err: String,
}

impl Ended {
    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.status.code(), Some(code), "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(self.err.contains(text), "no `{text}` in:\n{}", self.err);
        self
    }

    #[track_caller]
    fn never_says(self, text: &str) -> Self {
        assert!(!self.err.contains(text), "`{text}` in:\n{}", self.err);
        self
    }

    #[track_caller]
    fn prints(self, text: &str) -> Self {
        assert!(
            self.out.contains(text),
            "no `{text}` in:\n{}{}",
            self.out,
            self.err
        );
        self
    }
}

fn paths(summary: &Summary) -> Vec<&str> {
    summary.paths().iter().map(|path| path.path()).collect()
}
