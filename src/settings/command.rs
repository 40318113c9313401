//! Sets a profiler up as the command `tracing-vulkan` asks.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::count::Until;
use super::parse::Settings;
use super::protocol::{BASELINE, LOCK, PLAN, PROCESSES, Plan, RUN_VARIABLE, WARM_UP};
use super::status::StatusFile;
use super::words::Length;
use super::{VARIABLE, control, outputs};
use crate::builder::Builder;
use crate::engine::options::COMPILED_OUT;
use crate::frontend::outer_layer::HAS_PROCESS;
use crate::model::Error;
use crate::sink::Benchmark;

/// The right to time this process for the command.
pub(crate) struct Process {
    plan: Plan,
    /// Where its results go.
    out: PathBuf,
    status: Arc<StatusFile>,
}

impl Process {
    /// `None` if no command has started the process, if this build cannot do what it asks, or if
    /// another profiler was first. That may be one in another copy of the crate, so a lock decides.
    pub(crate) fn claim(is_layer: bool) -> Option<Self> {
        let run = PathBuf::from(std::env::var_os(RUN_VARIABLE).filter(|_| !COMPILED_OUT)?);
        let plan: Plan = serde_json::from_slice(&fs::read(run.join(PLAN)).ok()?).ok()?;
        if !is_layer {
            Settings::parse(&[&plan.settings, &variable()], &mut Builder::default()).ok()?;
        }
        let (executable, id) = (std::env::current_exe().ok(), std::process::id());
        let program = executable.as_deref().and_then(Path::file_name);
        let program = program.map_or("program".into(), |name| name.to_string_lossy());
        let program = program.strip_suffix(".exe").unwrap_or(&program);
        let name = format!("{program}-{id}");
        let directory = run.join(PROCESSES).join(&name);
        fs::create_dir_all(&directory).ok()?;
        let lock = File::create(directory.join(LOCK)).ok()?;
        if matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            return None;
        }
        HAS_PROCESS.store(true, Relaxed);
        let status = Arc::new(StatusFile {
            run,
            directory,
            is_layer,
            status: Default::default(),
            _lock: lock,
        });
        status.update(|status| (status.program, status.id) = (program.to_owned(), id));
        let out = Path::new(&plan.out).join(name);
        Some(Self { plan, out, status })
    }

    /// If it fails, the command hears why.
    pub(crate) fn configure(&self, builder: Builder) -> Result<Builder, Error> {
        let tell = |error: &Error| self.status.update(|it| it.error = Some(error.to_string()));
        self.open(builder).inspect_err(tell)
    }

    fn open(&self, mut builder: Builder) -> Result<Builder, Error> {
        let invalid = |cause| Error::Invalid {
            what: VARIABLE.to_owned(),
            cause,
        };
        let (own, variable) = (&*self.plan.settings, variable());
        let planned = Settings::parse(&[own], &mut Builder::default()).map_err(invalid)?;
        let mut settings = Settings::parse(&[own, &variable], &mut builder).map_err(invalid)?;
        // The command judges by its flags, so it would not know of a change to these.
        let gate = |it: &Settings<'_>| {
            let length = it.exit_after.filter(|_| planned.exit_after.is_some());
            (
                it.baseline.clone(),
                it.tolerance,
                it.strict,
                it.work_tolerance,
                length,
            )
        };
        if gate(&settings) != gate(&planned) {
            let cause = "under the command, its flags set the gate and a run's length; use \
                --baseline, --tolerance, --strict, --work-tolerance and --frames instead";
            return Err(invalid(cause.to_owned()));
        }
        // The command must find its results, wherever the variable would put them.
        settings.benchmark = planned.benchmark.or(settings.benchmark);
        settings.study = planned.study.or(settings.study);
        settings
            .study_zones
            .extend_from_slice(&self.plan.study_zones);
        settings
            .study_metrics
            .extend_from_slice(&self.plan.study_metrics);
        settings.is_command = true;
        let outputs = [
            &mut settings.benchmark,
            &mut settings.study,
            &mut settings.perfetto,
            &mut settings.crash_file,
        ];
        for path in outputs.into_iter().flatten() {
            *path = self.out.join(&path).components().collect();
        }
        // A capture's warning gives its path, so it must stay where it is.
        settings.hitches = (settings.hitches).map(|path| Path::new(&self.plan.out).join(path));
        if planned.baseline.is_some() {
            settings.baseline = Some(self.status.run.join(BASELINE));
        }

        let mut builder = outputs::open(builder, &mut settings)?;
        if settings.warm_up() > 0 {
            let early = Benchmark::create(self.status.directory.join(WARM_UP))?.warm_up(0);
            settings.opened.push(early.clone());
            let length = Some(Length::Frames(settings.warm_up()));
            builder = builder.sink(Until::new(early, 0, length, &settings.is_process_ending));
        }
        Ok(control::add(builder, &settings, Some(self.status.clone())))
    }
}

/// The user's own settings, which come on top of the command's.
fn variable() -> String {
    let text = std::env::var_os(VARIABLE).unwrap_or_default();
    text.to_string_lossy().into_owned()
}
