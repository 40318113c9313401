//! Finds out why a queue was idle.
//!
//! Submits note each semaphore's signals and waits, and the resolver gives the signals their times.
//! Causes are looked up last, as a frame is delivered, when its other queues have been resolved too.

mod semaphore;

use std::ops::Range;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

pub(crate) use self::semaphore::{Point, Semaphore};
use crate::model::{GapCause, QueueGap, QueueId};

/// How long a driver may take to start work that is ready. A wait of unknown length is blamed only
/// for a longer delay.
const LATENCY: Duration = Duration::from_micros(200);

pub(crate) type Waits = SmallVec<[Point; 2]>;

/// The time between two batches of a queue, whose causes are not known yet.
#[derive(Debug)]
pub(crate) struct Idle {
    pub during: Range<Instant>,
    /// When the second batch was submitted, and what it waited for.
    pub submitted: Instant,
    pub waits: Waits,
}

impl Idle {
    /// Splits it into gaps with one cause each.
    pub(crate) fn explain(&self, queue: QueueId, gaps: &mut Vec<QueueGap>) {
        let Range { mut start, end } = self.during;
        let ready = self.submitted.clamp(start, end);
        let mut last = None;
        let mut untimed = None;
        for wait in &self.waits {
            match wait.release(end) {
                // The queue's own earlier work has ended before the gap.
                (GapCause::Queue { id, .. }, _) if id == queue => {}
                (cause, Some(at)) if at > last.as_ref().map_or(ready, |&(_, at)| at) => {
                    last = Some((cause, at));
                }
                (_, Some(_)) => {}
                (cause, None) => {
                    // Of several, none is known to be the one.
                    let differs = untimed.is_some_and(|other| other != cause);
                    untimed = Some(if differs { GapCause::Semaphore } else { cause });
                }
            }
        }

        let mut add = |until: Instant, cause, signalled| {
            let during = std::mem::replace(&mut start, until)..until;
            if !during.is_empty() {
                gaps.push(QueueGap {
                    during,
                    cause,
                    signalled,
                });
            }
        };
        add(ready, GapCause::NotSubmitted, None);
        let known = last.as_ref().map_or(ready, |&(_, at)| at);
        let is_prompt = end - known <= LATENCY;
        if let Some((cause, at)) = last {
            add(if is_prompt { end } else { at }, cause, Some(at));
        }
        add(
            end,
            untimed.filter(|_| !is_prompt).unwrap_or(GapCause::Driver),
            None,
        );
    }
}
