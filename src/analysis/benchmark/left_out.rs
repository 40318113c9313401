//! What a benchmark did not measure, and what that means for its gates.

use super::Summary;
use crate::analysis::text::counted;
use crate::model::Error;

impl Summary {
    /// Whether frames came, and none of them was whole.
    pub(crate) fn has_only_partial_frames(&self) -> bool {
        let out = self.left_out;
        let whole = [
            self.frame_count(),
            out.warm_up,
            out.not_fully_timed,
            out.empty,
        ];
        out.partial > 0 && whole == [0; 4]
    }

    pub(super) fn why_empty(&self) -> String {
        let out = self.left_out;
        let reason = if out.warm_up > 0 {
            "the run ended during its warm-up; run more frames, or lower `Benchmark::warm_up`"
        } else if out.not_fully_timed > 0 {
            "none was fully timed; resume the profiler before recording, and look for stalled \
             submissions"
        } else if out.empty > 0 {
            "none that the application ended had timed work; see `Profiler::health`"
        } else if out.partial > 0 {
            "all were partial, which do not count; call `Profiler::end_frame` after each \
             iteration of the work, and flush only after that"
        } else {
            "none has arrived; end frames, and call `Profiler::flush` before asking"
        };
        format!("no frame was measured, as {reason}")
    }

    /// All that its table says besides figures and the verdict.
    pub(crate) fn notes(&self) -> Vec<String> {
        let empty = self.gpu_time.is_none().then(|| self.why_empty());
        let notes = empty.into_iter().chain(self.wrong_times.iter().cloned());
        notes.chain(self.remarks()).collect()
    }

    fn remarks(&self) -> Vec<String> {
        let out = self.left_out;
        let frames = [
            (out.warm_up, "warm-up"),
            (out.partial, "partial"),
            (out.not_fully_timed, "not fully timed"),
            (out.empty, "empty"),
        ];
        let frames = frames.iter().filter(|(count, _)| *count > 0);
        let frames: Vec<_> = frames.map(|(n, why)| format!("{n} {why}")).collect();
        let mut remarks = Vec::new();
        remarks.extend(self.submits_remark());
        if !frames.is_empty() {
            remarks.push(format!("frames left out: {}", frames.join(", ")));
        }
        remarks.extend(self.missing_data(true));
        remarks.extend(self.untimed_work());
        if self.frame_count() > 0 && self.paths.is_empty() {
            remarks.push("no frame had zones; see `Profiler::health`".to_owned());
        }
        remarks
    }

    /// Says that frames are submits, and how many an iteration of the program seems to take.
    fn submits_remark(&self) -> Option<String> {
        let submits = Some(u64::from(self.submits_per_frame)).filter(|&submits| submits > 0)?;
        let each = counted(submits, "submit");
        let mut remark = format!("each frame is {each}, as the program ends no frames");
        let all = self.paths.iter().map(|path| path.per_frame);
        let costliest =
            all.max_by_key(|stats| (stats.mean.as_nanos()).saturating_mul(stats.count.into()));
        if let Some(count) = costliest
            .map(|stats| stats.count)
            .filter(|&count| count > 2)
            && let period @ 2.. = self.frame_count().saturating_add(count / 2) / count
        {
            let submits = submits.saturating_mul(period);
            remark += &format!(
                "; its costliest zone comes once in {submits} submits, so try `submits-per-frame={submits}`"
            );
        }
        Some(remark)
    }

    /// A remark on command buffers whose time the frames lack.
    ///
    /// That is not [`missing_data`](Self::missing_data), which fails every gate: a program that
    /// uses a queue with no timestamps can do nothing about it, and its zones' times are right.
    pub(super) fn untimed_work(&self) -> Option<String> {
        let buffers = Some(self.left_out.lost_command_buffers).filter(|&count| count > 0)?;
        let buffers = counted(buffers, "command buffer");
        Some(format!("{buffers} not timed; see `Profiler::health`"))
    }

    /// Whether over a tenth more of its command buffers per frame were not timed.
    pub(super) fn has_more_untimed_work_than(&self, other: &Self) -> bool {
        let per_frame =
            |run: &Self| run.left_out.lost_command_buffers as f64 / run.frame_count() as f64;
        per_frame(self) > 1.1 * per_frame(other)
    }

    /// A remark for each kind of data that the statistics should have, and lack.
    ///
    /// The limit on paths takes nothing from a path that has statistics, so it counts only if
    /// `needs_every_path`.
    pub(super) fn missing_data(&self, needs_every_path: bool) -> Vec<String> {
        let out = self.left_out;
        let gaps = [
            (out.lost_zones, "zone", "lost; see `Profiler::health`"),
            (
                if needs_every_path {
                    out.past_path_limit
                } else {
                    0
                },
                "sample",
                "past the limit on paths; raise `Benchmark::max_paths`",
            ),
            (
                out.stalled,
                "frame",
                "stalled; raise `Builder::stall_timeout`",
            ),
            (
                out.oversized,
                "frame",
                "grew too large; end frames more often, or use fewer zones",
            ),
            (
                out.missed,
                "frame",
                "missed by the benchmark; raise `Builder::max_queued_frames`",
            ),
        ];
        let unfinished = "the run had not ended when this was saved; let it exit, or call \
                          `Profiler::flush`";
        (gaps.into_iter().filter(|(count, ..)| *count > 0))
            .map(|(count, noun, rest)| format!("{} {rest}", counted(count, noun)))
            .chain(self.is_unfinished.then(|| unfinished.to_owned()))
            .collect()
    }
}

/// Fails a gate that found nothing too slow, if what is too slow could be in the `gaps`.
pub(super) fn require_all_data(what: &str, gaps: &[String]) -> Result<(), Error> {
    if gaps.is_empty() {
        return Ok(());
    }
    Err(Error::Invalid {
        what: what.to_owned(),
        cause: format!("it lacks data that the gate needs ({})", gaps.join(") (")),
    })
}
