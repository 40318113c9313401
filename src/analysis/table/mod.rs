//! One frame as an aligned tree.

mod rows;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use super::text::{Grid, counted, ms};
use crate::model::{Frame, Queue, Submission, Work, Zone};
use rows::TableRow;

/// Deeper rows state their depth, as their indentation would fill the screen.
const MAX_INDENT: usize = 32;
/// How many causes of a queue's gaps are named.
const MAX_CAUSES: usize = 3;

/// How a [`Table`] orders the zones that share a parent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Order {
    /// As the GPU ran them.
    #[default]
    Gpu,
    /// Longest first.
    Time,
    /// Longest self time first.
    SelfTime,
    /// By name.
    Name,
}

/// Prints a frame's [verdict](Frame::verdict), and a tree per queue: time, self time, share of the
/// frame and work counts.
///
/// A row `@name` is a mark, and `(4 small zones)` comes from [`fold_below`](Self::fold_below). A
/// count that is zero in the whole frame has no column, and a late zone has no share.
///
/// ```
/// use std::time::Duration;
/// use tracing_vulkan::analysis::{Order, Table};
///
/// fn print(frame: &tracing_vulkan::Frame) {
///     let table = Table::new(frame)
///         .sort_by(Order::Time)
///         .fold_repeats(true)
///         .fold_below(Duration::from_micros(50));
///     println!("{table}");
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use = "a table does nothing until it is printed"]
pub struct Table {
    frame: Frame,
    order: Order,
    fold_repeats: bool,
    fold_below: Duration,
    own_work: bool,
}

impl Table {
    /// A table with a row for each zone and mark, in GPU order.
    pub fn new(frame: &Frame) -> Self {
        Self {
            frame: frame.joined(),
            order: Order::Gpu,
            fold_repeats: false,
            fold_below: Duration::ZERO,
            own_work: false,
        }
    }

    /// Orders the zones that share a parent.
    pub fn sort_by(mut self, order: Order) -> Self {
        self.order = order;
        self
    }

    /// Whether zones with the same parent and name are added up in one row. Off by default.
    pub fn fold_repeats(mut self, on: bool) -> Self {
        self.fold_repeats = on;
        self
    }

    /// Adds up the rows shorter than `time` in one row for each parent.
    pub fn fold_below(mut self, time: Duration) -> Self {
        self.fold_below = time;
        self
    }

    /// Whether a row's work counts leave out those of the rows under it. Off by default.
    pub fn own_work(mut self, on: bool) -> Self {
        self.own_work = on;
        self
    }

    fn heading(&self) -> String {
        let frame = &self.frame;
        let mut heading = format!(
            "frame {}: GPU {} ms, whole frame {} ms",
            frame.index(),
            ms(frame.gpu_time()),
            ms(frame.cpu_end() - frame.cpu_start())
        );
        let lost = format!("{} lost", counted(frame.lost_zones(), "zone"));
        let lost_buffers = format!(
            "{} not timed",
            counted(frame.lost_command_buffers(), "command buffer")
        );
        for (applies, remark) in [
            (frame.is_partial(), "partial"),
            (frame.is_remainder(), "the rest of a partial frame"),
            (!frame.is_fully_timed(), "not fully timed"),
            (frame.lost_zones() > 0, &lost),
            (frame.lost_command_buffers() > 0, &lost_buffers),
            (frame.zones().next().is_none(), "no zones"),
        ] {
            if applies {
                heading = heading + ", " + remark;
            }
        }
        heading
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gpu_time = self.frame.gpu_time();
        let all_work: Work = self.frame.zones().map(Zone::own_work).sum();
        // A count that is zero throughout the frame gets no column.
        let shown = |work: Work| {
            let pairs = work.counts().zip(all_work.counts());
            pairs.filter_map(|(count, (_, all))| (all > 0).then_some(count))
        };

        let mut grid = Grid::default();
        grid.line(&self.frame.verdict().to_string());
        grid.line(&self.heading());
        for queue in self.frame.busy_queues() {
            grid.line("");
            grid.line(&queue_heading(queue));
            let counts = shown(all_work).map(|(name, _)| column_title(name));
            let titles = ["ms", "self ms", "share"].map(String::from);
            grid.row(titles.into_iter().chain(counts), "zone");
            for row in rows::of(self, queue) {
                let own = row.self_time.map(ms).unwrap_or_default();
                let counts = shown(row.work).map(|(_, count)| match count {
                    0 => String::new(),
                    count => count.to_string(),
                });
                let times = [ms(row.time), own, share(&row, gpu_time)];
                grid.row(times.into_iter().chain(counts), &indented(&row));
            }
            if let Some(gaps) = gap_causes(queue) {
                grid.line(&gaps);
            }
        }
        for caveat in BTreeSet::from_iter(self.frame.busy_queues().filter_map(Queue::wrong_times)) {
            grid.line(caveat);
        }
        grid.fmt(f)
    }
}

fn column_title(count: &str) -> String {
    match count {
        "draws_of_unknown_topology" => "unknown topology".to_owned(),
        count => count.replace('_', " "),
    }
}

fn share(row: &TableRow, gpu_time: Duration) -> String {
    if row.late {
        "late".to_owned()
    } else if gpu_time.is_zero() {
        String::new()
    } else {
        format!("{:.1}%", 100.0 * row.time.div_duration_f64(gpu_time))
    }
}

fn indented(row: &TableRow) -> String {
    let indent = "  ".repeat(row.depth.min(MAX_INDENT));
    if row.depth > MAX_INDENT {
        format!("{indent}[{}] {}", row.depth, row.label)
    } else {
        indent + &row.label
    }
}

fn queue_heading(queue: Queue<'_>) -> String {
    let delays = queue.all_submissions().map(Submission::work_delay);
    let least = ms(delays.clone().min().unwrap_or_default());
    let most = ms(delays.clone().max().unwrap_or_default());
    let delay = if least == most {
        least
    } else {
        format!("{least} to {most}")
    };
    format!(
        "{}: busy {} ms, idle {} ms, {}, started {delay} ms after submit",
        queue.name(),
        ms(queue.busy()),
        ms(queue.idle()),
        counted(delays.count() as u64, "submission"),
    )
}

/// The main causes of a queue's gaps, longest first.
fn gap_causes(queue: Queue<'_>) -> Option<String> {
    let mut times = BTreeMap::<String, Duration>::new();
    for gap in queue.gaps() {
        *times.entry(gap.cause().to_string()).or_default() += gap.duration();
    }
    let mut causes = Vec::from_iter(times);
    causes.sort_by_key(|&(_, time)| Reverse(time));
    if causes.len() > MAX_CAUSES {
        let rest = causes.drain(MAX_CAUSES..).map(|(_, time)| time).sum();
        causes.push(("for other reasons".to_owned(), rest));
    }
    let causes = Vec::from_iter(
        causes
            .iter()
            .map(|(cause, time)| format!("{} ms {cause}", ms(*time))),
    );
    (!causes.is_empty()).then(|| format!("gaps since its earlier work: {}", causes.join(", ")))
}
