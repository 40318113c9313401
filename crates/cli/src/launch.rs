//! Runs the program under the layer, and follows the processes that it starts.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;
use std::{fmt, fs, io};

use anyhow::{Context, Result};
use tracing_vulkan::command::{EXIT, PLAN, Plan, RunDirectory};

use crate::args::ProgramArgs;
use crate::diagnosis::{self, Sightings};
use crate::process::Process;
use crate::signals::{self, Signals};
use crate::terminal::Terminal;

const POLL: Duration = Duration::from_millis(50);

/// One run of the program.
pub struct Launch<'a> {
    program: &'a [OsString],
    out: PathBuf,
    /// Whether that directory is our own, to be removed if it stays empty.
    has_created_out: bool,
    pub directory: RunDirectory,
}

pub struct Outcome {
    /// The program's, or 0 if the profiler has ended it.
    pub status: i32,
    /// Those that did GPU work, with the busiest first. Their private files last with the `Launch`.
    pub processes: Vec<Process>,
    /// Whether a process could not be profiled.
    pub has_failed: bool,
}

impl<'a> Launch<'a> {
    /// Completes `plan` with `out`, and with the settings that every subcommand has.
    pub fn new(args: &'a ProgramArgs, out: &Path, mut plan: Plan) -> Result<Self> {
        plan.settings += &format!(
            ",auto-zones={},submits-per-frame={},label-zones,flush-on-signal",
            args.granularity, args.submits_per_frame
        );
        let has_created_out = !out.exists();
        // A program may change its directory.
        let absolute = (fs::create_dir_all(out).and_then(|()| std::path::absolute(out)))
            .with_context(|| format!("cannot create {}; choose another --out", out.display()))?;
        plan.out = absolute.into();
        let directory = RunDirectory::create(crate::LIBRARY)?;
        fs::write(directory.path().join(PLAN), serde_json::to_vec(&plan)?)?;
        Ok(Self {
            program: &args.program,
            out: out.to_owned(),
            has_created_out,
            directory,
        })
    }

    /// Has every process flush and end.
    pub fn end_processes(&self) -> Result<()> {
        Ok(fs::write(self.directory.path().join(EXIT), "")?)
    }

    /// Returns once the program and each profiled process have ended. `watch` sees those meanwhile.
    pub fn run(&self, signals: &mut Signals, watch: impl FnMut(&mut [Process])) -> Result<Outcome> {
        let terminal = Terminal::stderr();
        let mut child = Command::new(&self.program[0])
            .args(&self.program[1..])
            .envs(self.directory.variables.iter().cloned())
            .spawn()
            .map_err(|error| NotStarted(self.program[0].clone(), error))?;
        let mut sightings = Sightings::default();
        let (exit, processes) = self.wait(&mut child, signals, &mut sightings, watch)?;
        signals.forward(None);

        let status = exit_status(exit, child.id(), &processes, signals);
        for process in &processes {
            if let Some(error) = &process.status.error {
                terminal.error(&format!("{} was not profiled: {error}", process.name()));
            }
        }
        let has_failed = processes.iter().any(|it| it.status.error.is_some());
        let (busy, idle): (Vec<_>, Vec<_>) =
            processes.into_iter().partition(|it| it.status.has_work);
        idle.iter().for_each(Process::remove_empty_results);
        if busy.is_empty() && !has_failed {
            let mut why = diagnosis::no_work(&self.program[0], &idle, sightings, &self.directory);
            if let Some(code @ 1..) = exit.code() {
                why = format!(
                    "the program failed with status {code}, so see that it runs alone; {why}"
                );
            }
            terminal.error(&format!("there are no results: {why}"));
            let warnings = idle.iter().flat_map(|process| &process.status.warnings);
            warnings.for_each(|warning| terminal.note(warning));
        }
        Ok(Outcome {
            status,
            processes: busy,
            has_failed,
        })
    }

    fn wait(
        &self,
        child: &mut Child,
        signals: &mut Signals,
        sightings: &mut Sightings,
        mut watch: impl FnMut(&mut [Process]),
    ) -> Result<(ExitStatus, Vec<Process>)> {
        let (mut exit, mut has_told) = (None, false);
        loop {
            signals.forward(exit.is_none().then_some(child));
            if exit.is_none() {
                exit = child.try_wait()?;
            }
            let mut processes = Process::all(self.directory.path(), &self.out);
            watch(&mut processes);
            let left = processes.iter().find(|process| process.is_running);
            match (exit, left) {
                (None, _) if processes.is_empty() => sightings.look_at(child.id()),
                (None, _) => {}
                (Some(exit), None) => return Ok((exit, processes)),
                // A process that could not be profiled has no thread that would end it on request.
                (Some(exit), Some(left)) if signals.endings > 1 || left.status.error.is_some() => {
                    return Ok((exit, processes));
                }
                (Some(_), Some(_)) if signals.endings > 0 => self.end_processes()?,
                (Some(_), Some(left)) if !std::mem::replace(&mut has_told, true) => {
                    let name = left.name();
                    Terminal::stderr().note(&format!(
                        "waiting for {name}, which the program left running"
                    ));
                }
                (Some(_), Some(_)) => {}
            }
            std::thread::sleep(POLL);
        }
    }
}

/// The program's status, or 0 if that comes from the profiler ending it. Notes an unusual end.
fn exit_status(exit: ExitStatus, program: u32, processes: &[Process], signals: &Signals) -> i32 {
    let terminal = Terminal::stderr();
    let own = || processes.iter().filter(|it| it.status.id == program);
    let was_ended = |process: &Process| process.status.was_ended;
    // A launcher passes on how its program ended. A process with GPU work of its own is no launcher.
    let is_launcher = !own().any(|it| it.status.has_work || was_ended(it));
    let is_from_profiler = match is_launcher || signals::was_terminated(exit) {
        true => processes.iter().any(was_ended),
        false => own().any(was_ended),
    };
    if !is_from_profiler || signals.endings > 0 || signals::is_crash(exit) {
        signals::describe(exit).inspect(|how| terminal.note(how));
        return signals::status_of(exit);
    }
    if is_launcher && !exit.success() && !signals::was_terminated(exit) {
        terminal.note(&format!(
            "the launcher gave {exit}, after its program was ended"
        ));
    }
    0
}

impl Drop for Launch<'_> {
    fn drop(&mut self) {
        if self.has_created_out {
            let _ = fs::remove_dir(&self.out);
        }
    }
}

/// The program, and why it could not be started.
#[derive(Debug)]
pub struct NotStarted(OsString, io::Error);

impl NotStarted {
    /// As a shell gives it.
    pub fn status(&self) -> i32 {
        match self.1.kind() {
            io::ErrorKind::NotFound => 127,
            _ => 126,
        }
    }
}

impl fmt::Display for NotStarted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = diagnosis::not_started(&self.0, &self.1);
        write!(f, "cannot start `{}`: {why}", self.0.display())
    }
}

impl std::error::Error for NotStarted {}
