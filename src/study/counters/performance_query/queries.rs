//! The queries of one set of counters, and the way from their results to a zone's value.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::catalog::{CounterMetric, Flags};
use super::vulkan::{Counter, Performance, ProfilingLockGuard};
use crate::engine::extension::Command;
use crate::study::Missing;
use crate::study::observed::{Observed, SegmentValues};
use crate::study::plan::{QuerySource, Scope};
use crate::study::profiling_lock::ProfilingLock;
use crate::study::query_pool::{Query, QueryPool};
use crate::study::source::{Reading, Sample};

/// A primary and its secondaries may use only one pool (VUID 03226), so it can never grow.
const POOL_LEN: u32 = 8192;

pub(super) const APPLICATION_HAS_LOCK: &str = "the application makes performance queries of its own, and \
    Vulkan has one profiling lock for both; turn those off to take hardware counters";
const NOT_ON_QUEUE: &str = "the queue family that runs it does not have this counter";

struct Pool {
    family: u32,
    pool: Arc<QueryPool>,
    next: AtomicU32,
    /// For each counter of the set. The family's results leave out those that it lacks.
    counters: Vec<Option<Counter>>,
}

/// Hands out the queries of one set of counters, from one pool for each queue family.
pub(super) struct Pools {
    scope: Scope,
    pools: Vec<Pool>,
    lock: Arc<ProfilingLock>,
    /// Dropped last: the profiling lock must be held while a command buffer that uses a pool is
    /// valid, and destroying the pools ends that.
    _hold: Arc<ProfilingLockGuard>,
}

impl Pools {
    pub(super) fn new(
        performance: &Performance,
        families: &[u32],
        (scope, set): (Scope, &[&CounterMetric]),
        (lock, hold): (Arc<ProfilingLock>, Arc<ProfilingLockGuard>),
    ) -> Result<Self, String> {
        let mut pools = Vec::new();
        for &family in families {
            let counters = Vec::from_iter(set.iter().map(|entry| entry.on(family).cloned()));
            let present = Vec::from_iter(counters.iter().flatten());
            if !present.is_empty() {
                pools.push(Pool {
                    family,
                    pool: performance.pool(family, &present, POOL_LEN)?,
                    next: AtomicU32::new(0),
                    counters,
                });
            }
        }
        Ok(Self {
            scope,
            pools,
            lock,
            _hold: hold,
        })
    }

    fn of(&self, family: u32) -> Option<&Pool> {
        self.pools.iter().find(|pool| pool.family == family)
    }
}

impl QuerySource for Pools {
    fn scope(&self) -> Scope {
        self.scope
    }

    fn take(&self, family: u32, _: Command, slots: u32) -> Result<Query, String> {
        if self.lock.is_left_to_application() {
            return Err(APPLICATION_HAS_LOCK.into());
        }
        let Pool { pool, next, .. } = self.of(family).ok_or(NOT_ON_QUEUE)?;
        let fit = |next: u32| Some(next + slots).filter(|&end| end <= POOL_LEN);
        let first = next.fetch_update(Relaxed, Relaxed, fit).map_err(|_| {
            format!("the {POOL_LEN} counter queries of its queue family ran out; make fewer zones")
        })?;
        let pool = pool.clone();
        Ok(Query { pool, first, slots })
    }

    /// For each counter its value and whether the family lacks it, and last whether any counted.
    fn decode(&self, family: u32, words: &[u64]) -> Vec<f64> {
        let mut words = words.iter();
        let counters = self.of(family).into_iter().flat_map(|pool| &pool.counters);
        let mut values = Vec::from_iter(counters.flat_map(|counter| {
            let value = counter.as_ref().and_then(|c| c.value(*words.next()?));
            [value.unwrap_or(0.0), value.is_none().into()]
        }));
        // A driver may spread a query over its views, or leave all but the first at zero.
        let counted = values.iter().step_by(2).any(|value| value.abs() > 0.0);
        values.push(counted.into());
        values
    }
}

/// How many numbers one segment adds to one counter's totals. They are its value, the time by which
/// that is weighted, 1 to count the segments, and 1 if the queue family lacks the counter.
const TERMS: usize = 4;

fn terms(segment: &SegmentValues, place: usize, entry: &CounterMetric) -> [f64; TERMS] {
    let (value, lacking) = (segment.values[2 * place], segment.values[2 * place + 1]);
    if entry.metric.unit.is_additive() {
        return [value, 0.0, 1.0, lacking];
    }
    // NaN is a ratio of zero to zero. It gets no weight, so that it cannot spoil the average.
    if value.is_nan() {
        return [0.0, 0.0, 0.0, lacking];
    }
    let views = segment.values.last().map_or(1.0, |views| views.max(1.0));
    let nanos = segment.nanos.map_or(f64::NAN, |nanos| nanos.max(1.0));
    [value / views * nanos, nanos, 1.0, lacking]
}

/// The values of a set in one frame. `first` is the index of its first metric.
pub(super) fn readings(set: &[&CounterMetric], first: usize, frame: &Observed) -> Vec<Reading> {
    let term = |segment: &SegmentValues, term: usize| {
        terms(segment, term / TERMS, set[term / TERMS])[term % TERMS]
    };
    let overlapped = overlapped(frame);
    let mut readings = Vec::new();
    for (node, totals) in frame.totals(set.len() * TERMS, term) {
        let overlapped = match node {
            Some(node) => overlapped[frame.nodes[node].primary],
            None => overlapped.contains(&true),
        };
        for (place, entry) in set.iter().enumerate() {
            let at = place * TERMS;
            let totals = totals.as_ref().map_err(Missing::because);
            readings.push(Reading {
                node,
                metric: first + place,
                sample: totals.and_then(|totals| {
                    let all = std::array::from_fn(|term| totals.all[at + term]);
                    sample(entry, all, totals.own[at], overlapped)
                }),
            });
        }
    }
    readings
}

fn sample(
    entry: &CounterMetric,
    all: [f64; TERMS],
    own: f64,
    overlapped: bool,
) -> Result<Sample, Missing> {
    let [sum, nanos, segments, lacking] = all;
    let additive = entry.metric.unit.is_additive();
    let value = if additive { sum } else { sum / nanos };
    if lacking > 0.0 {
        return Err(Missing::because(NOT_ON_QUEUE));
    }
    if !value.is_finite() {
        return Err(Missing::because(match nanos.is_nan() {
            true => "it is averaged by time, and a timestamp was lost",
            false => "the driver gave no number for its commands",
        }));
    }
    let caveats = [
        (
            entry.flags.contains(Flags::CONCURRENTLY_IMPACTED) && overlapped,
            "another queue was busy beside its command buffer, which disturbs this counter",
        ),
        (
            entry.flags.contains(Flags::PERFORMANCE_IMPACTING),
            "taking this counter slows the GPU down",
        ),
        (
            !additive && entry.is_quotient() && segments > 1.0,
            "its parts are averaged by their time, as their traffic is not known",
        ),
    ];
    let caveats = Vec::from_iter(caveats.iter().filter(|c| c.0).map(|caveat| caveat.1));
    Ok(Sample {
        value,
        own: additive.then_some(own),
        count: 1,
        caveat: (!caveats.is_empty()).then(|| caveats.join("; ")),
    })
}

/// For each primary, whether another queue ran one at the same time.
fn overlapped(frame: &Observed) -> Vec<bool> {
    let primaries = frame.primaries.iter();
    Vec::from_iter(primaries.clone().map(|own| {
        primaries.clone().any(|other| {
            let ends = own.ends.zip(other.ends);
            other.queue.id != own.queue.id
                && ends.is_some_and(|(a, b)| a.0.at < b.1.at && b.0.at < a.1.at)
        })
    }))
}
