//! Who has signalled one of the application's semaphores, and when.
//!
//! A binary semaphore is treated as a timeline, whose value counts its signals.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::model::GapCause;

/// How many signals a semaphore remembers.
const MAX_SIGNALS: usize = 1024;
/// How far apart two readings of the GPU's clock may place one moment.
const CLOCK_ERROR: Duration = Duration::from_micros(500);

/// One signal of a semaphore, or what a wait asks of it.
#[derive(Clone, Debug)]
pub(crate) struct Point {
    semaphore: Arc<Semaphore>,
    value: u64,
}

#[derive(Debug)]
struct Signal {
    value: u64,
    /// What a queue that waits for it is waiting for.
    source: GapCause,
    at: Option<Instant>,
}

/// One of the application's semaphores.
#[derive(Debug)]
pub(crate) struct Semaphore {
    /// The value that a timeline starts with. `None` for a binary semaphore.
    initial: Option<u64>,
    history: Mutex<History>,
}

#[derive(Debug, Default)]
struct History {
    /// By value.
    signals: VecDeque<Signal>,
    /// The highest value among the signals that have been dropped from the list.
    forgotten: u64,
    /// A value that it is known to have had, and since when at the latest.
    reached: Option<(u64, Instant)>,
    /// For a binary semaphore: its value, and whether a wait has yet to take that signal.
    count: u64,
    is_pending: bool,
}

impl Semaphore {
    pub(crate) fn new(initial: Option<u64>) -> Arc<Self> {
        let history = Mutex::default();
        Arc::new(Self { initial, history })
    }

    /// Notes a signal that has been asked for. A binary semaphore ignores `value`.
    pub(crate) fn signal(
        self: Arc<Self>,
        value: u64,
        source: GapCause,
        at: Option<Instant>,
    ) -> Point {
        let mut history = self.history.lock();
        (history.count, history.is_pending) = (history.count + 1, true);
        let value = self.initial.map_or(history.count, |_| value);
        if history.signals.len() == MAX_SIGNALS
            && let Some(oldest) = history.signals.pop_front()
        {
            history.forgotten = oldest.value;
        }
        let (index, signal) = (history.index_of(value), Signal { value, source, at });
        match history.signals.get_mut(index) {
            // A submit that failed is being repeated.
            Some(same) if same.value == value => *same = signal,
            _ => history.signals.insert(index, signal),
        }
        drop(history);
        Point {
            semaphore: self,
            value,
        }
    }

    /// Notes a wait. `None` if it cannot block. A binary semaphore ignores `value`.
    pub(crate) fn wait(self: Arc<Self>, value: u64) -> Option<Point> {
        let value = match self.initial {
            Some(initial) => (value > initial).then_some(value)?,
            None => {
                let mut history = self.history.lock();
                // With no signal that we saw, it waits for one that we did not see.
                history.count += u64::from(!std::mem::take(&mut history.is_pending));
                history.count
            }
        };
        Some(Point {
            semaphore: self,
            value,
        })
    }
}

impl History {
    /// Where the first signal with at least this value is.
    fn index_of(&self, value: u64) -> usize {
        self.signals.partition_point(|signal| signal.value < value)
    }
}

impl Point {
    /// Says when a queue's signal happened, and after which zone.
    pub(crate) fn set_signalled(&self, time: Instant, last_zone: Option<Arc<str>>) {
        let mut history = self.semaphore.history.lock();
        let index = history.index_of(self.value);
        if let Some(Signal {
            value,
            source: GapCause::Queue { zone, .. },
            at,
        }) = history.signals.get_mut(index)
            && *value == self.value
        {
            (*at, *zone) = (Some(time), last_zone);
        }
    }

    /// What ended this wait, and when, if that is known. The work that waited ran from `started` on.
    pub(super) fn release(&self, started: Instant) -> (GapCause, Option<Instant>) {
        let mut history = self.semaphore.history.lock();
        let earlier = history.reached.filter(|&(value, _)| value >= self.value);
        // A timeline may skip values, but a signal that came after the work did not release it.
        let may_skip = self.semaphore.initial.is_some() && self.value > history.forgotten;
        let latest = started + CLOCK_ERROR;
        let fits = |signal: &&Signal| {
            signal.value == self.value || (may_skip && signal.at.is_none_or(|at| at <= latest))
        };
        let signal = history
            .signals
            .get(history.index_of(self.value))
            .filter(fits);
        let (source, at) = signal.map_or((GapCause::Semaphore, None), |signal| {
            (signal.source.clone(), signal.at)
        });
        if earlier.is_none() && self.semaphore.initial.is_some() {
            history.reached = Some((self.value, started));
        }
        let at = at.map(|at| at.min(started));
        (
            source,
            at.or(earlier.map(|(_, at)| at).filter(|&at| at < started)),
        )
    }
}

#[test]
fn a_higher_value_releases_a_wait_unless_it_clearly_came_after_the_work() {
    for (late_by, cause) in [(20, GapCause::Host), (5000, GapCause::Semaphore)] {
        let (timeline, started) = (Semaphore::new(Some(0)), Instant::now());
        let at = started + Duration::from_micros(late_by);
        timeline.clone().signal(5, GapCause::Host, Some(at));
        assert_eq!(timeline.wait(3).unwrap().release(started).0, cause);
    }
}
