//! Watches frames for one that is too slow.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Hitch, WholeTime, blame, median_time};
use crate::analysis::FrameStatus;
use crate::model::{Frame, Queue, RunEnding, total_time};

/// How many measured frames the medians are taken over.
const WINDOW: usize = 120;
/// The trigger on the median waits for this many measured frames, as a median of fewer is
/// unreliable.
const SETTLING_FRAMES: usize = 10;
/// Bounds each list of frames: the window, and a capture's frames before and after the slow one.
pub(super) const MAX_LIST_BYTES: usize = 32 << 20;

/// When a frame is a hitch, and how many frames around it a capture holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HitchRules {
    pub budget: Option<Duration>,
    /// Finite, and above 1.
    pub multiple: Option<f64>,
    /// Whether the limits hold for a frame's whole time too.
    pub whole_frame: bool,
    pub before: usize,
    pub after: usize,
    pub debounce: u64,
}

impl Default for HitchRules {
    fn default() -> Self {
        Self {
            budget: None,
            multiple: None,
            whole_frame: false,
            before: 5,
            after: 5,
            debounce: 60,
        }
    }
}

/// Compares each frame with the budget and the recent median, and collects a slow one's neighbours.
#[derive(Debug, Default)]
pub(crate) struct HitchDetector {
    pub rules: HitchRules,
    /// The last frames of any status, to become the frames before a hitch.
    recent: LastFrames,
    /// The last frames that count for statistics, against which a slow one's zones are held.
    window: LastFrames,
    /// The GPU times of a whole window, however few of its frames have room.
    times: VecDeque<Duration>,
    /// The whole times of the last frames that have one.
    whole_times: VecDeque<Duration>,
    /// Whether the application has ended a frame. Its first holds all of its start-up.
    has_started: bool,
    ending: RunEnding,
    last_hitch: Option<u64>,
    /// Hitches that wait for the frames after them, oldest first.
    waiting: VecDeque<Hitch>,
}

impl HitchDetector {
    /// Takes the next frame, and returns the hitch that it completes.
    pub(crate) fn add(&mut self, frame: &Frame) -> Option<Hitch> {
        if self.ending.starts_anew_at(frame) {
            (self.window, self.times, self.whole_times) = Default::default();
        }
        for hitch in &mut self.waiting {
            hitch.frames.push(frame.clone());
        }
        if let Some(hitch) = self.judge(frame) {
            self.last_hitch = Some(frame.index());
            self.waiting.push_back(hitch);
        }
        self.remember(frame);
        let oldest = self.waiting.front()?;
        let after = &oldest.frames[oldest.position + 1..];
        let complete = after.len() >= self.rules.after
            || after.iter().map(Frame::heap_bytes).sum::<usize>() >= MAX_LIST_BYTES;
        complete.then(|| self.waiting.pop_front())?
    }

    /// Returns the waiting hitches, with the later frames that they have so far.
    pub(crate) fn finish(&mut self) -> VecDeque<Hitch> {
        std::mem::take(&mut self.waiting)
    }

    fn judge(&self, frame: &Frame) -> Option<Hitch> {
        let since = |last| frame.index().saturating_sub(last);
        if self
            .last_hitch
            .is_some_and(|last| since(last) <= self.rules.debounce)
        {
            return None;
        }
        let gpu_time = known_time(frame);
        let (median, limit) = self.median_and_limit(&self.times);
        let (limit, whole) = match limit.filter(|&limit| gpu_time > limit) {
            Some(limit) => (limit, None),
            None => {
                let time = self.whole_time(frame)?;
                let (median, limit) = self.median_and_limit(&self.whole_times);
                let limit = limit.filter(|&limit| time > limit)?;
                (limit, Some(WholeTime { time, median }))
            }
        };
        Some(Hitch {
            whole,
            frames: self.recent.frames.iter().chain([frame]).cloned().collect(),
            position: self.recent.frames.len(),
            gpu_time,
            limit,
            median,
            grown: blame(frame, self.window.frames.iter()),
        })
    }

    fn median_and_limit(&self, times: &VecDeque<Duration>) -> (Option<Duration>, Option<Duration>) {
        let median = median_time(times.iter().copied());
        let relative = median
            .filter(|_| times.len() >= SETTLING_FRAMES)
            .zip(self.rules.multiple)
            .and_then(|(median, by)| Duration::try_from_secs_f64(median.as_secs_f64() * by).ok());
        (median, self.rules.budget.into_iter().chain(relative).min())
    }

    fn whole_time(&self, frame: &Frame) -> Option<Duration> {
        let is_whole = self.has_started && !frame.is_partial() && !frame.is_remainder();
        (self.rules.whole_frame && is_whole).then(|| frame.cpu_end() - frame.cpu_start())
    }

    fn remember(&mut self, frame: &Frame) {
        if let Some(time) = self.whole_time(frame) {
            push_time(&mut self.whole_times, time);
        }
        self.has_started |= !frame.is_partial();
        self.recent.push(frame, self.rules.before);
        if FrameStatus::of(frame) == FrameStatus::Measured {
            self.window.push(frame, WINDOW);
            push_time(&mut self.times, frame.gpu_time());
        }
    }
}

fn push_time(times: &mut VecDeque<Duration>, time: Duration) {
    times.push_back(time);
    if times.len() > WINDOW {
        times.pop_front();
    }
}

/// The newest frames of a run, as far as they fit in [`MAX_LIST_BYTES`].
#[derive(Debug, Default)]
struct LastFrames {
    frames: VecDeque<Frame>,
    bytes: usize,
}

impl LastFrames {
    /// The newest frame stays whatever its size.
    fn push(&mut self, frame: &Frame, max_frames: usize) {
        self.frames.push_back(frame.clone());
        self.bytes += frame.heap_bytes();
        while self.frames.len() > max_frames
            || (self.bytes > MAX_LIST_BYTES && self.frames.len() > 1)
        {
            self.bytes -= self.frames.pop_front().map_or(0, |old| old.heap_bytes());
        }
    }
}

/// The GPU time that is compared with the limit: the longest that one frame's work is known to
/// take.
///
/// A partial frame may hold many iterations of the work, and late submissions may come from many
/// frames, so each such submission is judged alone. A frame that was not fully timed is judged too,
/// as the missing zones could only make it longer.
fn known_time(frame: &Frame) -> Duration {
    let submissions = frame.busy_queues().flat_map(Queue::all_submissions);
    let alone = submissions
        .filter(|submission| frame.is_partial() || submission.data.late)
        .map(|submission| total_time(submission.busy()));
    let whole = (!frame.is_partial()).then(|| frame.gpu_time());
    alone.chain(whole).max().unwrap_or_default()
}
