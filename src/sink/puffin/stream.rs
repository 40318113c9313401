//! Writes scopes into one of puffin's streams, which must nest strictly.

use std::time::Instant;

use puffin::{NanoSecond, ScopeId, StreamInfo};

use super::scopes::ScopeText;

/// Converts to puffin's clock, which runs at a constant offset from `Instant`.
#[derive(Clone, Copy)]
pub(super) struct PuffinClock(Instant, NanoSecond);

impl PuffinClock {
    /// Takes the tightest of a few readings, as the thread may be preempted during any one.
    pub(super) fn measure() -> Self {
        let read = || {
            let (before, instant, after) = (puffin::now_ns(), Instant::now(), puffin::now_ns());
            (after - before, Self(instant, before.midpoint(after)))
        };
        let readings: [_; 16] = std::array::from_fn(|_| read());
        let tighter = |a: (NanoSecond, Self), b: (NanoSecond, Self)| if b.0 < a.0 { b } else { a };
        readings.into_iter().fold(read(), tighter).1
    }

    pub(super) fn nanos(self, time: Instant) -> NanoSecond {
        let after = time.saturating_duration_since(self.0).as_nanos() as NanoSecond;
        let before = self.0.saturating_duration_since(time).as_nanos() as NanoSecond;
        self.1 + after - before
    }
}

/// The stretch of time that one frame shows of the CPU.
#[derive(Clone, Copy)]
pub(super) struct TimeRange {
    pub start: NanoSecond,
    pub end: NanoSecond,
}

/// Builds the stream of one lane in one frame, from begins and ends in order.
#[derive(Default)]
pub(super) struct LaneWriter {
    info: StreamInfo,
    /// The offset in the stream and the start of each open scope.
    open: Vec<(usize, NanoSecond)>,
}

impl LaneWriter {
    pub(super) fn begin(&mut self, id: ScopeId, text: &ScopeText, at: NanoSecond) {
        let scope = self.info.stream.begin_scope(|| at, id, &text.0);
        self.open.push(scope);
        self.info.num_scopes += 1;
        self.info.depth = self.info.depth.max(self.open.len());
    }

    pub(super) fn end(&mut self, at: NanoSecond) {
        if let Some((offset, start)) = self.open.pop() {
            // A scope that ends before it starts crashes the viewer.
            self.info.stream.end_scope(offset, at.max(start));
        }
    }

    /// puffin takes a frame's duration from its lanes' ranges, not from their scopes. Stating the
    /// frame's own range keeps GPU work that ran after the frame's end out of that figure.
    pub(super) fn finish(mut self, frame: TimeRange) -> StreamInfo {
        self.info.range_ns = (frame.start, frame.end);
        self.info
    }
}

/// A span, or one of the application's own scopes.
#[derive(Clone)]
pub(super) struct CpuScope {
    pub id: ScopeId,
    pub text: ScopeText,
    pub start: NanoSecond,
    pub end: NanoSecond,
}

/// Nests one thread's scopes by time, and clips them to the window.
///
/// A scope that outlives the one in which it began is split there.
pub(super) fn nest(mut scopes: Vec<CpuScope>, window: TimeRange) -> LaneWriter {
    scopes.sort_by_key(|scope| scope.start);
    let mut nesting = Nesting {
        lane: LaneWriter::default(),
        open: Vec::new(),
        window,
    };
    for scope in &scopes {
        let start = scope.start.max(window.start);
        nesting.end_until(start);
        nesting.begin(scope, start);
    }
    nesting.end_until(window.end);
    nesting.lane
}

/// The state of [`nest`] as it goes through the scopes by their start.
struct Nesting<'a> {
    lane: LaneWriter,
    /// Each open scope, with the time at which it or one around it ends.
    open: Vec<(&'a CpuScope, NanoSecond)>,
    window: TimeRange,
}

impl<'a> Nesting<'a> {
    fn begin(&mut self, scope: &'a CpuScope, at: NanoSecond) {
        let limit = self.open.last().map_or(self.window.end, |outer| outer.1);
        self.open.push((scope, scope.end.min(limit)));
        self.lane.begin(scope.id, &scope.text, at);
    }

    fn end_until(&mut self, time: NanoSecond) {
        while let Some(&(_, at)) = self.open.last().filter(|inner| inner.1 <= time) {
            let mut split = Vec::new();
            while let Some((scope, _)) = self.open.pop_if(|inner| inner.1 == at) {
                self.lane.end(at);
                if scope.end.min(self.window.end) > at {
                    split.push(scope);
                }
            }
            for scope in split.into_iter().rev() {
                self.begin(scope, at);
            }
        }
    }
}
