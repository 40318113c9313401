//! Deals each thread's spans and puffin scopes out to the frames during which they ran.

use std::collections::{BTreeMap, VecDeque};

use puffin::{NanoSecond, Reader, ScopeId, Stream, ThreadInfo};
use rustc_hash::FxHashSet;

use super::lane::{CpuScope, Lane, Window, nest};
use super::scopes::{Scopes, Side, Text};
use super::tap::{self, Reported};
use crate::sink::span_buffer::{SpanEvent, SpanReader};

/// The end of a span that is still open.
const OPEN: NanoSecond = NanoSecond::MAX;
/// puffin profiles its own unpacking, which we cause on this thread.
const SINK_THREAD: &str = "gpu-sink";

struct Spans {
    reader: SpanReader<NanoSecond>,
    lane: ThreadInfo,
    /// The spans that were open at the last frame's end, outermost first.
    open: Vec<CpuScope>,
}

impl Spans {
    fn take(&mut self, until: NanoSecond, scopes: &mut Scopes) -> Vec<CpuScope> {
        let mut spans = std::mem::take(&mut self.open);
        let mut open: Vec<_> = (0..spans.len()).collect();
        while let Some(event) = self.reader.next(until) {
            match event {
                SpanEvent::Begin(start, span) => {
                    let (id, text) = scopes.of(
                        Side::Cpu,
                        Some(span.callsite),
                        span.packed_fields,
                        Text::default(),
                    );
                    open.push(spans.len());
                    spans.push(CpuScope {
                        id,
                        text,
                        start,
                        end: OPEN,
                    });
                }
                SpanEvent::End(end) => {
                    if let Some(index) = open.pop() {
                        spans[index].end = end;
                    }
                }
            }
        }
        self.open = open.iter().map(|&index| spans[index].clone()).collect();
        spans
    }
}

#[derive(Default)]
pub(super) struct Threads {
    /// By each thread's [`tap::identity`].
    spans: BTreeMap<String, Spans>,
    /// The application's own scopes, in the order in which they began.
    reported: BTreeMap<ThreadInfo, VecDeque<CpuScope>>,
    seen: FxHashSet<ScopeId>,
    /// Scopes that no frame shows: theirs was dropped, or had gone out before they were reported.
    pub left_out: u64,
}

impl Threads {
    pub(super) fn add_threads(&mut self, readers: Vec<SpanReader<NanoSecond>>) {
        self.spans.extend(readers.into_iter().map(|reader| {
            let open = Vec::new();
            // The lane of a thread whose identity scope never arrives.
            let lane = ThreadInfo {
                start_time_ns: Some(reader.since),
                name: reader.thread.name().unwrap_or_default().to_owned(),
            };
            (tap::identity(&reader.thread), Spans { reader, lane, open })
        }));
    }

    /// Returns whether a scope has come whose name is not known.
    pub(super) fn add_reported(&mut self, reported: Reported, scopes: &mut Scopes) -> bool {
        self.left_out += reported.dropped_scopes;
        for details in reported.names {
            scopes.table.insert(details);
        }
        let mut lacks_names = false;
        for cut in reported.cuts.into_iter().filter_map(tap::unpack) {
            let now = puffin::now_ns();
            for (lane, info) in &cut.thread_streams {
                if lane.name == SINK_THREAD {
                    continue;
                }
                let waiting = self.reported.entry(lane.clone()).or_default();
                for scope in flatten(&info.stream) {
                    if tap::is_identity_scope(scope.id) {
                        if let Some(spans) = self.spans.get_mut(&scope.text.0) {
                            spans.lane = lane.clone();
                        }
                    } else if scope.end > now {
                        // It is on a clock of the application's own, and no frame would take it.
                        self.left_out += 1;
                    } else {
                        lacks_names |= self.seen.insert(scope.id)
                            && scopes.table.all.fetch_by_id(&scope.id).is_none();
                        waiting.push_back(scope);
                    }
                }
            }
        }
        lacks_names
    }

    /// Whether anything has begun or ended since the last frame.
    pub(super) fn has_news(&self) -> bool {
        self.reported.values().any(|waiting| !waiting.is_empty())
            || self.spans.values().any(|spans| !spans.reader.is_idle())
    }

    pub(super) fn lanes(&mut self, window: Window, scopes: &mut Scopes) -> Vec<(ThreadInfo, Lane)> {
        let mut lanes = BTreeMap::new();
        self.reported.retain(|lane, waiting| {
            let begun = waiting.iter().take_while(|s| s.start <= window.end).count();
            let begun: Vec<_> = waiting.drain(..begun).collect();
            for unfinished in begun.iter().rev().filter(|scope| scope.end > window.end) {
                waiting.push_front(unfinished.clone());
            }
            lanes.insert(lane.clone(), begun);
            !waiting.is_empty()
        });
        self.spans.retain(|_, spans| {
            let lane = lanes.entry(spans.lane.clone()).or_default();
            lane.append(&mut spans.take(window.end, scopes));
            !spans.reader.is_finished()
        });

        let lanes = lanes.into_iter().filter_map(|(mut lane, mut shown)| {
            let all = shown.len();
            shown.retain(|scope| scope.end >= window.start);
            self.left_out += (all - shown.len()) as u64;
            if lane.name.is_empty() {
                lane.name = "unnamed thread".to_owned();
            }
            (!shown.is_empty()).then(|| (lane, nest(shown, window)))
        });
        lanes.collect()
    }
}

/// A stream's scopes, parents before children. A broken part of it is skipped.
fn flatten(stream: &Stream) -> impl Iterator<Item = CpuScope> {
    let mut readers = vec![Reader::from_start(stream)];
    std::iter::from_fn(move || {
        loop {
            let Some(Ok(scope)) = readers.last_mut()?.next() else {
                readers.pop();
                continue;
            };
            readers.extend(Reader::with_offset(stream, scope.child_begin_position));
            return Some(CpuScope {
                id: scope.id,
                text: Text(scope.record.data.to_owned()),
                start: scope.record.start_ns,
                end: scope.record.stop_ns(),
            });
        }
    })
}
