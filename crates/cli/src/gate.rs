//! Loads results, and judges them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tracing_vulkan::Error;
use tracing_vulkan::analysis::{Comparison, Summary, Tolerance};
use tracing_vulkan::command::one_line;

use crate::args::CheckArgs;
use crate::process::BASELINE;
use crate::summary::in_our_words;
use crate::terminal::Terminal;

/// The baselines that these files, run directories and directories of either stand for.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let of_run = |path: &Path| Some(path.join(BASELINE)).filter(|file| file.exists());
    let of_entry = |path: PathBuf| {
        let is_json = path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("json"));
        of_run(&path).or(is_json.then_some(path))
    };
    let mut files = Vec::new();
    for path in paths {
        if let Some(file) = of_run(path).or((!path.is_dir()).then(|| path.clone())) {
            files.push(file);
            continue;
        }
        let entries =
            (path.read_dir()).with_context(|| format!("cannot read {}", path.display()))?;
        let mut found = Vec::from_iter(entries.flatten().filter_map(|it| of_entry(it.path())));
        ensure!(
            !found.is_empty(),
            "{} holds no {BASELINE}; name the --out directory of a run",
            path.display()
        );
        found.sort();
        files.append(&mut found);
    }
    // One run that counted twice would look free of noise.
    let mut seen = std::collections::HashSet::new();
    files.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    Ok(files)
}

pub fn load(files: &[PathBuf]) -> Result<Summary> {
    let runs: Result<Vec<_>, _> = files.iter().map(Summary::load).collect();
    Summary::combine(runs?).with_context(|| {
        let names = Vec::from_iter(files.iter().map(|file| file.display().to_string()));
        format!("cannot use {}", names.join(", "))
    })
}

/// The checks that have failed.
#[derive(Default)]
pub struct Judgement {
    errors: Vec<Error>,
    /// An error repeats them, and the command prints them once.
    remarks: Vec<String>,
}

impl Judgement {
    pub fn add(&mut self, check: Result<(), Error>) {
        self.errors.extend(check.err());
    }

    pub fn compare(
        &mut self,
        old: &Summary,
        new: &Summary,
        args: &CheckArgs,
    ) -> Option<Comparison> {
        let tolerance = args.tolerance.into_iter();
        let tolerance = tolerance.fold(Tolerance::default(), Tolerance::percent);
        let comparison = new.compare_within(old, tolerance);
        let comparison = comparison.map_err(|error| self.errors.push(error)).ok()?;
        self.remarks.extend(
            comparison
                .remarks()
                .map(|it| format!(" ({})", one_line(it))),
        );
        self.add(match args.strict {
            true => comparison.check_strict(),
            false => comparison.check(),
        });
        self.add((args.work_tolerance).map_or(Ok(()), |percent| comparison.check_work(percent)));
        Some(comparison)
    }

    /// A regression is certain, whatever else could not be checked.
    pub fn status(&self) -> i32 {
        let is_too_slow = self
            .errors
            .iter()
            .any(|it| matches!(it, Error::TooSlow { .. }));
        match (is_too_slow, self.errors.is_empty()) {
            (true, _) => crate::TOO_SLOW.into(),
            (false, false) => crate::FAILED.into(),
            (false, true) => 0,
        }
    }

    /// All checks as one.
    pub fn outcome(&self) -> Result<(), Error> {
        match self.errors.is_empty() {
            true => Ok(()),
            false => Err(tracing_vulkan::command::failure(self.failures().join("; "))),
        }
    }

    pub fn failures(&self) -> Vec<String> {
        let brief = |error: &Error| {
            let without = |text: String, remark: &String| text.replace(remark, "");
            in_our_words(&self.remarks.iter().fold(error.to_string(), without))
        };
        let mut failures = Vec::from_iter(self.errors.iter().map(brief));
        failures.dedup();
        failures
    }

    /// The start of `comparison.txt`.
    pub fn lines(&self) -> Vec<String> {
        match self.errors.is_empty() {
            true => vec!["passed".to_owned()],
            false => Vec::from_iter(self.failures().iter().map(|it| format!("failed: {it}"))),
        }
    }

    pub fn print(&self, terminal: &Terminal) {
        for line in self.lines() {
            match self.errors.is_empty() {
                true => terminal.good(&line),
                false => terminal.bad(&line),
            }
        }
    }
}
