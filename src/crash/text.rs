//! A report as text.

use std::fmt;

use super::{Cause, Mechanism, Report, State, ZoneReport};
use crate::model::{OneLine, join_path};

/// How many running zones the summary names. A widened pass may hold thousands.
const MAX_PATHS: usize = 4;

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Finished => "finished",
            Self::Running => "RUNNING",
            Self::NotStarted => "not started",
            Self::Unknown => "unknown",
        })
    }
}

impl fmt::Display for ZoneReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", OneLine(&self.name))?;
        for (name, value) in self.fields() {
            write!(f, " {name}={}", OneLine(value))?;
        }
        if let Some((file, line)) = self.file().zip(self.line()) {
            write!(f, " ({file}:{line})")?;
        }
        f.write_str(if self.widened { " [widened]" } else { "" })
    }
}

fn describe_mechanism(mechanism: Mechanism, lost: bool) -> &'static str {
    match (mechanism, lost) {
        (Mechanism::Checkpoints, true) => {
            "VK_NV_device_diagnostic_checkpoints, which the driver keeps across a loss"
        }
        (Mechanism::Checkpoints, false) => {
            "VK_NV_device_diagnostic_checkpoints, which can be read only after a loss"
        }
        (Mechanism::BufferMarkers, true) => {
            "VK_AMD_buffer_marker; memory is undefined after a loss, so the last breadcrumbs may be missing"
        }
        (Mechanism::BufferMarkers, false) => {
            "VK_AMD_buffer_marker; a breadcrumb may land a little late"
        }
        (Mechanism::Fills, true) => {
            "vkCmdFillBuffer between barriers, with none inside render passes; memory is undefined \
             after a loss, so the last breadcrumbs may be missing"
        }
        (Mechanism::Fills, false) => {
            "vkCmdFillBuffer between barriers, with none inside render passes"
        }
    }
}

impl Report {
    /// The summary that opens a report: the path of each running zone that has no running child.
    fn write_innermost(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut path, mut paths) = (Vec::new(), Vec::new());
        let mut running = self.running().peekable();
        while let Some(zone) = running.next() {
            path.truncate(zone.depth);
            path.push(zone.name.as_str());
            if running.peek().is_none_or(|next| next.depth <= zone.depth) {
                paths.push(OneLine(&join_path(path.iter().copied())).to_string());
            }
        }
        if !paths.is_empty() {
            write!(
                f,
                "\nin: {}",
                paths[..paths.len().min(MAX_PATHS)].join(", ")
            )?;
        }
        if paths.len() > MAX_PATHS {
            write!(f, " and {} more", paths.len() - MAX_PATHS)?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headline = match self.cause {
            Cause::DeviceLost => "GPU device lost",
            Cause::Snapshot => "GPU snapshot",
            Cause::Hang => "GPU hang: a command buffer has started and makes no progress",
            Cause::Wait => {
                "GPU stall: a submission does not start, so a semaphore that it waits for is probably never signalled"
            }
            Cause::Stall => "GPU stall: a submission makes no progress, by a hang or by a wait",
        };
        f.write_str(headline)?;
        self.write_innermost(f)?;
        write!(f, "\ndevice: {} ({})", self.device, self.driver.trim())?;
        write!(
            f,
            "\nbreadcrumbs: {}",
            describe_mechanism(self.mechanism, self.cause == Cause::DeviceLost)
        )?;
        if let Some(fault) = &self.fault {
            write!(f, "\nfault: {}", OneLine(&fault.description))?;
            for detail in &fault.details {
                write!(f, "\n  {}", OneLine(detail))?;
            }
        }
        for queue in &self.queues {
            write!(f, "\nqueue {}", OneLine(&queue.name))?;
            for submission in &queue.submissions {
                write!(
                    f,
                    "\n  submission in frame {}, {:.1?} ago: {}",
                    submission.frame, submission.age, submission.state
                )?;
                for zone in &submission.zones {
                    write!(
                        f,
                        "\n    {:<12}{}{zone}",
                        zone.state,
                        "  ".repeat(zone.depth)
                    )?;
                }
            }
        }
        Ok(())
    }
}
