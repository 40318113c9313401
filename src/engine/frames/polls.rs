//! Finds the loops in which a thread waits by polling.
//!
//! Such a loop asks about one object again and again until it is ready, and meanwhile the thread
//! begins or ends no command buffer, and neither submits, blocks nor ends a frame. A poll touches
//! nothing that threads share.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use super::waits::{Evidence, WaitPiece};
use crate::model::WaitKind;

/// Fewer polls than this are checks, not a loop.
const MIN_POLLS: u32 = 3;
/// The longest mean time between the polls of a tight loop. It allows for a sleep of 1 ms.
const TIGHT: Duration = Duration::from_millis(2);

/// What a poll found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Polled {
    Ready,
    NotReady,
    /// A timeline's value. Only the application knows which it wants, so each change ends a loop.
    Value(u64),
}

/// Polls of one object that all found the same.
#[derive(Clone, Copy)]
struct PollLoop {
    object: u64,
    found: Polled,
    since: Instant,
    polls: u32,
}

thread_local! {
    /// The objects that this thread may be polling in a loop.
    static LOOPS: RefCell<[Option<PollLoop>; 4]> = const { RefCell::new([None; 4]) };
}

/// The calling thread does something else than wait in a loop.
#[inline]
pub(crate) fn interrupt() {
    LOOPS.with_borrow_mut(|loops| loops.fill(None));
}

/// Notes a poll by the calling thread. Returns the wait that it ends.
pub(super) fn note(
    kind: WaitKind,
    object: u64,
    found: Polled,
    now: impl Fn() -> Instant,
) -> Option<WaitPiece> {
    LOOPS.with_borrow_mut(|loops| {
        let known = (loops.iter_mut()).find(|it| it.is_some_and(|it| it.object == object));
        let ended = match known {
            Some(Some(it)) if it.found == found => {
                it.polls = it.polls.saturating_add(1);
                return None;
            }
            known => known.and_then(Option::take),
        };
        if found != Polled::Ready
            && let Some(least) = loops.iter_mut().min_by_key(|it| it.map(|it| it.polls))
        {
            *least = Some(PollLoop {
                object,
                found,
                since: now(),
                polls: 1,
            });
        }
        let (ended, now) = (ended.filter(|it| it.polls >= MIN_POLLS)?, now());
        // A loop may poll several objects, and its time counts once.
        loops.iter_mut().flatten().for_each(|it| it.since = now);
        let evidence = match now - ended.since <= TIGHT * ended.polls {
            true => Evidence::Polled,
            false => Evidence::SeldomPolled,
        };
        Some(WaitPiece::new(kind, evidence, ended.since..now))
    })
}
