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
use super::{control, outputs};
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
            Settings::parse(&plan.settings, &mut Builder::default()).ok()?;
        }
        let (executable, id) = (std::env::current_exe().ok(), std::process::id());
        let program = executable.as_deref().and_then(Path::file_stem);
        let program = program.map_or("program".into(), |name| name.to_string_lossy());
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
        status.update(|status| (status.program, status.id) = (program.into_owned(), id));
        let out = Path::new(&plan.out).join(name);
        Some(Self { plan, out, status })
    }

    /// Tells the command why the process is not profiled.
    pub(crate) fn fail(&self, error: &Error) {
        (self.status).update(|status| status.error = Some(error.to_string()));
    }

    pub(crate) fn configure(&self, builder: Builder) -> Result<Builder, Error> {
        self.open(builder).inspect_err(|error| self.fail(error))
    }

    fn open(&self, mut builder: Builder) -> Result<Builder, Error> {
        let parsed = Settings::parse(&self.plan.settings, &mut builder);
        let mut settings = parsed.map_err(|cause| Error::Invalid {
            what: "the command's settings".to_owned(),
            cause,
        })?;
        let own = [
            &mut settings.benchmark,
            &mut settings.study,
            &mut settings.perfetto,
            &mut settings.crash_file,
        ];
        for path in own.into_iter().flatten() {
            *path = self.out.join(&path).components().collect();
        }
        // A capture's warning gives its path, so it must stay where it is.
        settings.hitches = (settings.hitches).map(|path| Path::new(&self.plan.out).join(path));
        settings.baseline = settings.baseline.map(|_| self.status.run.join(BASELINE));

        let mut builder = outputs::open(builder, &settings)?;
        if settings.warm_up() > 0 {
            let early = Benchmark::create(self.status.directory.join(WARM_UP))?.warm_up(0);
            builder = builder.sink(Until::new(early, 0, Length::Frames(settings.warm_up())));
        }
        Ok(control::add(builder, &settings, Some(self.status.clone())))
    }
}
