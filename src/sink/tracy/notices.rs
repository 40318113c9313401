//! The profilers' warnings and counts of losses, as messages that each viewer gets once.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use tracing::Level;

use super::client::Client;
use super::{backlog, events};
use crate::engine::health::HealthLog;
use crate::engine::process::write_to_stderr;
use crate::engine::warnings::Severity;
use crate::model::fork::Mutex;
use crate::model::{Health, NoticeKind};

/// Further warnings are counted, and not kept.
const MAX_BYTES: usize = 1 << 20;
/// How often a count that keeps rising is sent.
const COUNT_INTERVAL: Duration = Duration::from_secs(1);

static LOG: Mutex<Log> = Mutex::new(Log {
    warnings: Vec::new(),
    bytes: 0,
    left_out: 0,
    profilers: Vec::new(),
});

struct Log {
    /// From the start of the process, as most come before any viewer.
    warnings: Vec<(Level, Arc<str>)>,
    bytes: usize,
    left_out: u64,
    profilers: Vec<Weak<HealthLog>>,
}

pub(super) fn follow(health: &Arc<HealthLog>) {
    health.warnings.listener.get_or_init(|| keep);
    let profilers = &mut LOG.lock().profilers;
    profilers.retain(|health| health.strong_count() > 0);
    profilers.push(Arc::downgrade(health));
}

/// Lists a notice in each profiler that sends to Tracy, or prints it if none is left.
pub(super) fn tell_profilers(message: &str) {
    // The notice comes back through `keep`, which takes the lock.
    let profilers = LOG.lock().profilers.clone();
    let profilers = Vec::from_iter(profilers.iter().filter_map(Weak::upgrade));
    if profilers.is_empty() {
        write_to_stderr(message);
    }
    for health in profilers {
        health.notice(NoticeKind::Sink, message);
    }
}

fn keep(severity: Severity, message: &str) {
    let level = match severity {
        Severity::Error => Level::ERROR,
        Severity::Warning | Severity::Unfiltered => Level::WARN,
    };
    let mut log = LOG.lock();
    if log.bytes < MAX_BYTES {
        log.bytes += message.len();
        log.warnings.push((level, message.into()));
    } else {
        log.left_out += 1;
    }
}

/// What one viewer has been told.
pub(super) struct Told {
    client: Client,
    warnings: usize,
    /// How many warnings came before the viewer. Tracy can only list them at the present time.
    earlier_warnings: usize,
    counts: Vec<String>,
    counted_at: Option<Instant>,
}

impl Told {
    /// `earlier_warnings` is what [`warnings_so_far`] said when there was no such viewer yet.
    pub(super) fn nothing(client: Client, earlier_warnings: usize) -> Self {
        Self {
            client,
            warnings: 0,
            earlier_warnings,
            counts: Vec::new(),
            counted_at: None,
        }
    }

    /// Sends what is new. What a slow viewer has no room for waits for a later call.
    pub(super) fn update(&mut self, is_flush: bool) -> Option<()> {
        let warnings = LOG.lock().warnings[self.warnings..].to_vec();
        for (level, message) in warnings {
            let is_earlier = self.warnings < self.earlier_warnings;
            let when = if is_earlier { "Earlier: " } else { "" };
            self.send(level, &format!("{when}{message}"))?;
            self.warnings += 1;
        }
        if is_flush
            || self
                .counted_at
                .is_none_or(|at| at.elapsed() >= COUNT_INTERVAL)
        {
            self.counted_at = Some(Instant::now());
            let counts = counts();
            for count in counts.iter().filter(|count| !self.counts.contains(count)) {
                self.send(Level::WARN, count)?;
            }
            self.counts = counts;
        }
        Some(())
    }

    fn send(&self, level: Level, text: &str) -> Option<()> {
        backlog::admit_text(self.client, text.len()).then(|| self.client.message(level, text))
    }
}

pub(super) fn warnings_so_far() -> usize {
    LOG.lock().warnings.len()
}

/// A line for each kind of loss that there has been.
fn counts() -> Vec<String> {
    let (profilers, warnings) = {
        let log = LOG.lock();
        (log.profilers.clone(), log.left_out)
    };
    let mut sum = Health::default();
    for health in profilers.iter().filter_map(Weak::upgrade) {
        let health = health.snapshot();
        sum.lost_marks += health.lost_marks;
        for (reason, zones) in health.losses() {
            *sum.losses.entry(reason).or_default() += zones;
        }
    }
    let zones = (sum.losses())
        .map(|(reason, zones)| format!("GPU zones lost so far because {reason}: {zones}"));
    let others = [
        ("Marks lost so far", sum.lost_marks),
        (
            "Events left out so far, to bound Tracy's memory",
            events::left_out(),
        ),
        (
            "Warnings left out so far, to bound Tracy's memory",
            warnings,
        ),
    ];
    let others = others.into_iter().filter(|(_, count)| *count > 0);
    Vec::from_iter(zones.chain(others.map(|(what, count)| format!("{what}: {count}"))))
}
