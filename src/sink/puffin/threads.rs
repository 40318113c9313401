//! Assigns each thread's spans and puffin scopes to the frames during which they ran.

use std::collections::{BTreeMap, VecDeque};

use puffin::{NanoSecond, Reader, ScopeId, Stream, ThreadInfo};
use rustc_hash::FxHashSet;

use super::global::{self, ReportedScopes};
use super::scopes::{ScopeRegistry, ScopeText, Side};
use super::stream::{CpuScope, LaneWriter, TimeRange, nest};
use crate::engine::frames::CpuSpan;
use crate::sink::span_buffer::{SpanEvent, SpanReader};

/// The end of a span that is still open.
const OPEN: NanoSecond = NanoSecond::MAX;
/// The name of the sink's thread. Its lane is hidden, as it holds only the scopes with which puffin
/// profiles its own unpacking.
const SINK_THREAD: &str = "gpu-sink";

/// Turns one thread's buffered spans into scopes, frame by frame.
struct SpanScopes {
    reader: SpanReader<NanoSecond>,
    lane: ThreadInfo,
    /// The spans that were open at the last frame's end, outermost first.
    open: Vec<CpuScope>,
}

impl SpanScopes {
    fn take(&mut self, until: NanoSecond, scopes: &mut ScopeRegistry) -> Vec<CpuScope> {
        let mut spans = std::mem::take(&mut self.open);
        let mut open: Vec<_> = (0..spans.len()).collect();
        let mut describe = |span: CpuSpan<'_>| {
            let text = ScopeText::default();
            scopes.of(Side::Cpu, Some(span.callsite), span.packed_fields, text)
        };
        while let Some(event) = self.reader.next(until) {
            match event {
                SpanEvent::Begin(start, span) => {
                    let (id, text) = describe(span);
                    open.push(spans.len());
                    spans.push(CpuScope {
                        id,
                        text,
                        start,
                        end: OPEN,
                    });
                }
                SpanEvent::End(end, amended) => {
                    if let Some(index) = open.pop() {
                        let scope = &mut spans[index];
                        scope.end = end;
                        if let Some(span) = amended {
                            (scope.id, scope.text) = describe(span);
                        }
                    }
                }
            }
        }
        self.open = open.iter().map(|&index| spans[index].clone()).collect();
        spans
    }
}

/// The spans and puffin scopes of all threads that no frame has shown yet.
#[derive(Default)]
pub(super) struct ThreadLanes {
    /// By each thread's [`global::identity`].
    spans: BTreeMap<String, SpanScopes>,
    /// The application's own scopes, in the order in which they began.
    reported: BTreeMap<ThreadInfo, VecDeque<CpuScope>>,
    seen: FxHashSet<ScopeId>,
    /// Counts the scopes that no frame shows, as their frame was dropped or was sent before they
    /// came.
    pub left_out: u64,
}

impl ThreadLanes {
    pub(super) fn add_threads(&mut self, readers: Vec<SpanReader<NanoSecond>>) {
        self.spans.extend(readers.into_iter().map(|reader| {
            let open = Vec::new();
            // The lane of a thread whose identity scope never arrives.
            let lane = ThreadInfo {
                start_time_ns: Some(reader.since),
                name: reader.name.clone().unwrap_or_default(),
            };
            (
                global::identity(&reader.thread),
                SpanScopes { reader, lane, open },
            )
        }));
    }

    /// Returns whether a scope has come whose name is not known.
    pub(super) fn add_reported(
        &mut self,
        reported: ReportedScopes,
        scopes: &mut ScopeRegistry,
    ) -> bool {
        self.left_out += reported.dropped_scopes;
        for details in reported.names {
            scopes.table.insert(details);
        }
        let mut lacks_names = false;
        for cut in reported.cuts.into_iter().filter_map(global::unpack) {
            let now = puffin::now_ns();
            for (lane, info) in &cut.thread_streams {
                if lane.name == SINK_THREAD {
                    continue;
                }
                let waiting = self.reported.entry(lane.clone()).or_default();
                for scope in flatten(&info.stream) {
                    if global::is_identity_scope(scope.id) {
                        if let Some(spans) = self.spans.get_mut(&scope.text.0) {
                            spans.lane = lane.clone();
                        }
                    } else if scope.end > now {
                        // The scope ends in the future, so the application timed it on another
                        // clock. No frame would ever take it.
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
    pub(super) fn has_unshown_scopes(&self) -> bool {
        self.reported.values().any(|waiting| !waiting.is_empty())
            || self.spans.values().any(|spans| !spans.reader.is_idle())
    }

    pub(super) fn lanes(
        &mut self,
        window: TimeRange,
        scopes: &mut ScopeRegistry,
    ) -> Vec<(ThreadInfo, LaneWriter)> {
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
        // puffin knows only the names that Rust gave.
        let mut system_names = BTreeMap::new();
        self.spans.retain(|_, spans| {
            if spans.lane.name.is_empty() {
                system_names.insert(spans.lane.clone(), spans.reader.name.clone());
            }
            let lane = lanes.entry(spans.lane.clone()).or_default();
            lane.append(&mut spans.take(window.end, scopes));
            !spans.reader.is_finished()
        });

        let lanes = lanes.into_iter().filter_map(|(mut lane, mut shown)| {
            let all = shown.len();
            shown.retain(|scope| scope.end >= window.start);
            self.left_out += (all - shown.len()) as u64;
            if lane.name.is_empty() {
                let name = system_names.remove(&lane).flatten();
                lane.name = name.unwrap_or_else(|| "unnamed thread".to_owned());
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
                text: ScopeText(scope.record.data.to_owned()),
                start: scope.record.start_ns,
                end: scope.record.stop_ns(),
            });
        }
    })
}
