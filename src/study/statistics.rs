//! Pipeline statistics as a source of metrics.

use std::sync::Arc;

use ash::vk::{self, QueryPipelineStatisticFlags as Flags};
use parking_lot::Mutex;

use super::device::StudyDevice;
use super::observed::Observed;
use super::plan::{QuerySource, Scope};
use super::query_pool::{Query, QueryPool};
use super::source::{Method, Reading, Sample, Selection, Source};
use super::{Metric, Missing, Unit};
use crate::engine::extension::Command;

const POOL_LEN: u32 = 1024;

/// In the order of their bits, which is the order of the results. The last is for dispatches.
const COUNTERS: [(Flags, &str, &str); 7] = [
    (
        Flags::INPUT_ASSEMBLY_VERTICES,
        "input_vertices",
        "Vertices or indices read by input assembly.",
    ),
    (
        Flags::INPUT_ASSEMBLY_PRIMITIVES,
        "input_primitives",
        "Primitives put together by input assembly.",
    ),
    (
        Flags::VERTEX_SHADER_INVOCATIONS,
        "vertex_invocations",
        "Runs of the vertex shader.",
    ),
    (
        Flags::CLIPPING_INVOCATIONS,
        "clipping_invocations",
        "Primitives that reached clipping.",
    ),
    (
        Flags::CLIPPING_PRIMITIVES,
        "clipping_primitives",
        "Primitives that left clipping.",
    ),
    (
        Flags::FRAGMENT_SHADER_INVOCATIONS,
        "fragment_invocations",
        "Runs of the fragment shader.",
    ),
    (
        Flags::COMPUTE_SHADER_INVOCATIONS,
        "compute_invocations",
        "Runs of the compute shader.",
    ),
];
const GRAPHICS: usize = 6;
const VERTEX_REUSE: usize = 7;
const FRAGMENTS_PER_PIXEL: usize = 8;

pub(super) fn metrics() -> Vec<Metric> {
    let counters = COUNTERS
        .iter()
        .map(|(_, name, description)| Metric::new(name, Unit::Count, description));
    let derived = [
        (
            "vertex_reuse",
            "Vertices read for each run of the vertex shader. Higher is better.",
        ),
        (
            "fragments_per_pixel",
            "Runs of the fragment shader for each pixel of the render area.",
        ),
    ];
    counters
        .chain(derived.map(|(name, description)| Metric::new(name, Unit::Ratio, description)))
        .collect()
}

/// The source of the metrics that come from pipeline statistics queries.
pub(super) struct Statistics {
    device: Arc<StudyDevice>,
    /// Indices into the list.
    selected: Vec<usize>,
}

impl Statistics {
    pub(super) fn open(device: &Arc<StudyDevice>) -> Result<Box<dyn Source>, String> {
        if !device.raw.support.pipeline_statistics || !device.raw.support.host_query_reset {
            return Err(format!(
                "{} has no pipeline statistics, which need the features `pipelineStatisticsQuery` and `hostQueryReset`",
                device.raw.support.name
            ));
        }
        Ok(Box::new(Self {
            device: device.clone(),
            selected: Vec::new(),
        }))
    }
}

impl Source for Statistics {
    fn list(&mut self) -> Vec<Metric> {
        metrics()
    }

    fn select(&mut self, names: &mut Vec<String>, defaults: bool) -> Selection {
        let wanted = |(_, metric): &(usize, Metric)| defaults || names.contains(&metric.name);
        let metrics: Vec<_>;
        (self.selected, metrics) = self.list().into_iter().enumerate().filter(wanted).unzip();
        names.retain(|name| metrics.iter().all(|metric| metric.name != *name));
        Selection {
            sets: metrics.len().min(1),
            metrics,
            ..Selection::default()
        }
    }

    fn begin(&mut self, _: usize) -> Result<Method, String> {
        Ok(Method::Queries(Arc::new(Pools {
            device: self.device.clone(),
            open: Mutex::default(),
        })))
    }

    fn read(&mut self, _: usize, frame: &Observed) -> Result<Vec<Reading>, String> {
        let mut readings = Vec::new();
        for (node, totals) in
            frame.totals(COUNTERS.len(), |segment, counter| segment.values[counter])
        {
            let pixels = node.map_or_else(|| frame.pixels(), |node| frame.nodes[node].pixels);
            for (metric, &index) in self.selected.iter().enumerate() {
                let sample = totals
                    .as_ref()
                    .map_err(Missing::because)
                    .and_then(|totals| {
                        let ratio = |above: f64, below: f64, why: &str| match below > 0.0 {
                            true => Ok((above / below, None)),
                            false => Err(Missing::because(why)),
                        };
                        let (value, own) = match index {
                            VERTEX_REUSE => {
                                ratio(totals.all[0], totals.all[2], "no vertex was shaded")?
                            }
                            FRAGMENTS_PER_PIXEL => {
                                ratio(totals.all[5], pixels as f64, "nothing was drawn")?
                            }
                            counter => (totals.all[counter], Some(totals.own[counter])),
                        };
                        Ok(Sample {
                            value,
                            own,
                            count: 1,
                            caveat: None,
                        })
                    });
                readings.push(Reading {
                    node,
                    metric,
                    sample,
                });
            }
        }
        Ok(readings)
    }
}

/// Draws and dispatches have pools apart, as a compute queue may not use graphics counters.
struct Pools {
    device: Arc<StudyDevice>,
    open: Mutex<[Option<OpenPool>; 2]>,
}

/// The pool being filled, and its next slot.
type OpenPool = (Arc<QueryPool>, u32);

fn counters(dispatch: bool) -> std::ops::Range<usize> {
    if dispatch {
        GRAPHICS..COUNTERS.len()
    } else {
        0..GRAPHICS
    }
}

impl QuerySource for Pools {
    fn scope(&self) -> Scope {
        Scope::DrawsAndDispatches
    }

    fn take(&self, _: u32, command: Command, slots: u32) -> Result<Query, String> {
        let dispatch = command == Command::Dispatch;
        let open = &mut self.open.lock()[usize::from(dispatch)];
        let (pool, first) = match open.take().filter(|(_, next)| next + slots <= POOL_LEN) {
            Some(open) => open,
            None => {
                let flags = COUNTERS[counters(dispatch)]
                    .iter()
                    .fold(Flags::empty(), |flags, counter| flags | counter.0);
                let info = vk::QueryPoolCreateInfo::default()
                    .query_type(vk::QueryType::PIPELINE_STATISTICS)
                    .query_count(POOL_LEN)
                    .pipeline_statistics(flags);
                (
                    QueryPool::new(&self.device.own_pools, &info, counters(dispatch).len())?,
                    0,
                )
            }
        };
        *open = Some((pool.clone(), first + slots));
        Ok(Query { pool, first, slots })
    }

    fn decode(&self, _: u32, words: &[u64]) -> Vec<f64> {
        let mut values = vec![0.0; COUNTERS.len()];
        for (value, &word) in values[counters(words.len() != GRAPHICS)]
            .iter_mut()
            .zip(words)
        {
            *value = word as f64;
        }
        values
    }
}
