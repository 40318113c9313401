//! The waits of the frame that is open. A wait that outlasts the frame is split at its end.

use std::ops::Range;
use std::thread::Thread;
use std::time::{Duration, Instant};

use crate::model::{Wait, WaitKind};

/// Beyond this many in a frame, a wait is added to its thread's last one of the same kind.
const MAX_SEPARATE: usize = 256;
/// Only a frame in which hundreds of threads wait has this many.
const MAX_IN_FRAME: usize = 1024;

/// How a wait came to be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Evidence {
    Blocked,
    /// The thread polled in a tight loop until the object was ready.
    Polled,
    /// It polled so seldom that it may have worked in between.
    SeldomPolled,
}

/// A stretch of one frame in which a thread waited.
#[derive(Clone, Debug)]
pub(super) struct WaitPiece {
    pub thread: Thread,
    pub kind: WaitKind,
    pub evidence: Evidence,
    pub during: Range<Instant>,
    /// Less than all of `during`, if several waits were added up.
    pub duration: Duration,
}

impl WaitPiece {
    /// A wait of the calling thread.
    pub(super) fn new(kind: WaitKind, evidence: Evidence, during: Range<Instant>) -> Self {
        Self {
            thread: std::thread::current(),
            kind,
            evidence,
            duration: during.end - during.start,
            during,
        }
    }

    fn until(self, end: Instant) -> Self {
        Self {
            duration: end - self.during.start,
            during: self.during.start..end,
            ..self
        }
    }
}

/// Names a wait that has begun.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WaitId(u64);

/// Waits on their way from the application's threads to the assembler.
pub(super) struct WaitLog {
    last_id: u64,
    under_way: Vec<(WaitId, WaitPiece)>,
    /// Those of ended frames that the assembler has not taken, and then those of the open frame.
    pieces: Vec<WaitPiece>,
    in_open_frame: usize,
    dropped: u64,
}

impl WaitLog {
    /// With room for usual programs, so that their waits never allocate.
    pub(super) fn new() -> Self {
        Self {
            last_id: 0,
            under_way: Vec::with_capacity(16),
            pieces: Vec::with_capacity(MAX_SEPARATE),
            in_open_frame: 0,
            dropped: 0,
        }
    }

    pub(super) fn begin(&mut self, kind: WaitKind, now: Instant) -> WaitId {
        self.last_id += 1;
        let (id, piece) = (
            WaitId(self.last_id),
            WaitPiece::new(kind, Evidence::Blocked, now..now),
        );
        self.under_way.push((id, piece));
        id
    }

    pub(super) fn end(&mut self, id: WaitId, now: Instant) {
        if let Some(index) = self.under_way.iter().position(|wait| wait.0 == id) {
            let (_, piece) = self.under_way.swap_remove(index);
            self.push(piece.until(now));
        }
    }

    pub(super) fn push(&mut self, piece: WaitPiece) {
        let first = self.pieces.len() - self.in_open_frame;
        let key = |piece: &WaitPiece| (piece.thread.id(), piece.kind, piece.evidence);
        if self.in_open_frame >= MAX_SEPARATE
            && let Some(last) = (self.pieces[first..].iter_mut()).rfind(|p| key(p) == key(&piece))
        {
            last.during.end = piece.during.end;
            last.duration += piece.duration;
        } else if self.in_open_frame < MAX_IN_FRAME {
            self.pieces.push(piece);
            self.in_open_frame += 1;
        } else {
            self.dropped += 1;
        }
    }

    /// Returns how many pieces the frame has, and how many found no room.
    pub(super) fn end_frame(&mut self, now: Instant) -> (usize, u64) {
        for index in 0..self.under_way.len() {
            let rest = &mut self.under_way[index].1;
            let piece = rest.clone().until(now);
            rest.during = now..now;
            self.push(piece);
        }
        (
            std::mem::take(&mut self.in_open_frame),
            std::mem::take(&mut self.dropped),
        )
    }

    /// Takes the pieces of the frames that have ended, oldest first.
    pub(super) fn take_ended(&mut self) -> impl Iterator<Item = WaitPiece> {
        self.pieces.drain(..self.pieces.len() - self.in_open_frame)
    }
}

/// The time that each thread was blocked in each kind of wait.
pub(super) fn totals(pieces: &[WaitPiece]) -> Vec<Wait> {
    let mut totals = Vec::<Wait>::new();
    for piece in pieces.iter().filter(|p| p.evidence == Evidence::Blocked) {
        let is_alike =
            |total: &&mut Wait| total.kind == piece.kind && total.thread.id() == piece.thread.id();
        match totals.iter_mut().find(is_alike) {
            Some(total) => total.duration += piece.duration,
            None => totals.push(Wait {
                thread: piece.thread.clone(),
                kind: piece.kind,
                duration: piece.duration,
            }),
        }
    }
    totals
}
