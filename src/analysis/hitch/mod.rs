//! A slow frame, its neighbours, and the zones to blame.

mod causes;
mod detector;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::fmt;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::paths::PathTotals;
use super::text::{Grid, counted, ms};
use crate::model::{Frame, OneLine, Queue, UNZONED, median};
pub(crate) use detector::{HitchDetector, HitchRules};

/// How many zones a printed hitch lists.
const LISTED_ZONES: usize = 20;

/// How much one zone path grew in a [`Hitch`].
///
/// These are self times, so a parent is not blamed for its child.
#[derive(Clone, Debug, PartialEq)]
pub struct Growth {
    path: String,
    self_time: Duration,
    median: Duration,
}

impl Growth {
    /// The zone's [path](super::PathStats::path).
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The self time of all zones with this path in the slow frame.
    pub fn self_time(&self) -> Duration {
        self.self_time
    }

    /// The median of that self time over recent frames. A frame without the path counts as zero.
    pub fn median(&self) -> Duration {
        self.median
    }

    /// The self time less its median.
    pub fn excess(&self) -> Duration {
        self.self_time.saturating_sub(self.median)
    }
}

/// A frame that took too long. It prints as a [verdict](Frame::verdict), a table of the zones that
/// grew, the pipelines, shaders and memory that the frame created, and its waits.
///
/// ```
/// fn report(hitch: &tracing_vulkan::analysis::Hitch) {
///     if let Some(worst) = hitch.grown().first() {
///         println!("{} grew by {:?}", worst.path(), worst.excess());
///     }
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Hitch {
    frames: Vec<Frame>,
    /// Where the slow frame stands in `frames`.
    position: usize,
    gpu_time: Duration,
    limit: Duration,
    median: Option<Duration>,
    /// Set if only the frame's whole time exceeded the limit.
    whole: Option<WholeTime>,
    grown: Vec<Growth>,
}

/// The time from a frame's start to its end, and the median of that over recent frames.
#[derive(Clone, Copy, Debug)]
struct WholeTime {
    time: Duration,
    median: Option<Duration>,
}

impl Hitch {
    /// The slow frame.
    pub fn frame(&self) -> &Frame {
        &self.frames[self.position]
    }

    /// The frames before it, itself, and the frames after it.
    pub fn frames(&self) -> &[Frame] {
        &self.frames
    }

    /// The frame's GPU time, or that of a submission which ran so long that it arrived late with
    /// this frame.
    pub fn gpu_time(&self) -> Duration {
        self.gpu_time
    }

    /// The frame's [whole time](crate::sink::Hitches::whole_frame), if that exceeded the limit and
    /// its GPU time did not.
    pub fn frame_time(&self) -> Option<Duration> {
        self.whole.map(|whole| whole.time)
    }

    /// The limit that was exceeded.
    pub fn limit(&self) -> Duration {
        self.limit
    }

    /// The median GPU time of recent frames, if there were any.
    pub fn median(&self) -> Option<Duration> {
        self.median
    }

    /// The zones that took longer than their own medians, largest excess first.
    pub fn grown(&self) -> &[Growth] {
        &self.grown
    }

    /// The hitch in one line.
    pub(crate) fn headline(&self) -> String {
        let (time, place, median) = match self.whole {
            Some(whole) => (whole.time, "in all", whole.median),
            None => (self.gpu_time, "on the GPU", self.median),
        };
        let (index, limit) = (self.frame().index(), ms(self.limit));
        let mut line = format!(
            "frame {index} took {} ms {place}, over {limit} ms",
            ms(time)
        );
        if let Some(median) = median {
            line += &format!(" (the recent median is {} ms)", ms(median));
        }
        // What explains less than a tenth of the excess would mislead.
        let notable = time.saturating_sub(median.unwrap_or(self.limit)) / 10;
        let creations = self.frame().0.creations.longest.iter();
        if let Some(longest) = creations.max_by_key(|creation| creation.duration)
            && longest.duration >= notable
        {
            line += &format!("; {}", causes::creation(longest));
        }
        if let Some(worst) = self.grown.first()
            && (self.whole.is_none() || worst.excess() >= notable)
        {
            line += &format!(
                "; `{}` grew by {} ms",
                OneLine(&worst.path),
                ms(worst.excess())
            );
        }
        line
    }

    /// The verdict of the frame that was held up. With several frames in flight, slow work on the
    /// GPU holds up a later frame than the one that submitted it.
    pub(crate) fn verdict(&self) -> String {
        let slow = self.frame();
        let work = slow.busy_queues().flat_map(Queue::busy_ranges);
        let done = work
            .map(|busy| busy.end)
            .max()
            .filter(|_| self.whole.is_none());
        let later = self.frames[self.position + 1..].iter();
        let overlapping =
            later.filter(|frame| !frame.is_partial() && Some(frame.cpu_start()) < done);
        let held_up = (overlapping.chain([slow]))
            .max_by_key(|frame| frame.cpu_end() - frame.cpu_start())
            .unwrap_or(slow);
        match held_up.index() {
            index if index == slow.index() => slow.verdict().to_string(),
            index => format!("{} (in frame {index})", held_up.verdict()),
        }
    }

    /// The slow frame's creations and waits, a line for each.
    pub(crate) fn causes(&self) -> Vec<String> {
        causes::causes(self.frame())
    }
}

impl fmt::Display for Hitch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut grid = Grid::default();
        grid.line(&self.verdict());
        grid.line(&self.headline());
        if !self.grown.is_empty() {
            grid.row(["excess ms", "self ms", "median ms"], "path");
        }
        for zone in self.grown.iter().take(LISTED_ZONES) {
            let times = [zone.excess(), zone.self_time, zone.median];
            grid.row(times.map(ms), &zone.path);
        }
        if let more @ 1.. = self.grown.len().saturating_sub(LISTED_ZONES) {
            grid.line(&format!("and {}", counted(more as u64, "more zone")));
        }
        self.causes().iter().for_each(|line| grid.line(line));
        grid.fmt(f)
    }
}

/// The zones of `slow`, and its unzoned work, that grew against the `usual` frames.
fn blame<'a>(slow: &Frame, usual: impl Iterator<Item = &'a Frame>) -> Vec<Growth> {
    let now = PathTotals::of(slow.zones()).paths;
    let mut earlier: FxHashMap<&str, Vec<Duration>> =
        now.iter().map(|total| (&*total.path, Vec::new())).collect();
    let mut unzoned = Vec::new();
    for frame in usual {
        unzoned.push(frame.unzoned_time());
        for total in PathTotals::punctual(frame).paths {
            if let Some(times) = earlier.get_mut(&*total.path) {
                times.extend(total.self_time);
            }
        }
    }
    let zones = now.iter().filter_map(|total| {
        let mut times = earlier.remove(&*total.path)?;
        times.resize(unzoned.len(), Duration::ZERO);
        Some(Growth {
            path: total.path.clone(),
            self_time: total.self_time?,
            median: median_time(times.into_iter()).unwrap_or_default(),
        })
    });
    let late = slow.busy_queues().filter_map(Queue::late_unzoned_time);
    let own = (slow.busy_queues().any(Queue::has_unzoned_work)).then(|| slow.unzoned_time());
    let unzoned = late
        .chain(own)
        .reduce(|a, b| a + b)
        .map(|self_time| Growth {
            path: UNZONED.to_owned(),
            self_time,
            median: median_time(unzoned.iter().copied()).unwrap_or_default(),
        });
    let mut grown: Vec<_> = zones
        .chain(unzoned)
        .filter(|zone| !zone.excess().is_zero())
        .collect();
    grown.sort_by_key(|zone| Reverse(zone.excess()));
    grown
}

fn median_time(times: impl Iterator<Item = Duration>) -> Option<Duration> {
    let nanos = median(times.map(|time| time.as_nanos() as f64).collect())?;
    Some(Duration::from_nanos(nanos as u64))
}
