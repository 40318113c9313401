//! The sink behind `table-every`.

use std::time::{Duration, Instant};

use crate::analysis::Summary;
use crate::model::{Frame, SinkError};
use crate::sink::{Benchmark, Sink};

type Show = Box<dyn FnMut(&Summary) -> Result<(), SinkError> + Send>;

/// Shows the statistics of each interval that has a whole frame.
pub(super) struct RollingTable {
    interval: Duration,
    start: Option<Instant>,
    benchmark: Benchmark,
    show: Show,
}

impl RollingTable {
    pub(super) fn new(interval: Duration, show: Show) -> Self {
        Self {
            interval,
            start: None,
            benchmark: Benchmark::new().warm_up(0),
            show,
        }
    }
}

impl Sink for RollingTable {
    fn frame(&mut self, frame: &Frame) -> Result<(), SinkError> {
        self.benchmark.frame(frame)?;
        let now = frame.cpu_end();
        if now - *self.start.get_or_insert(now) < self.interval {
            return Ok(());
        }
        self.start = Some(now);
        let summary = std::mem::replace(&mut self.benchmark, Benchmark::new().warm_up(0)).summary();
        match summary.frame_count() {
            0 => Ok(()),
            _ => (self.show)(&summary),
        }
    }
}
