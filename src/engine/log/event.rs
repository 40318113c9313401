//! The events that a recording thread appends to its log.

use super::QuerySlot;
use crate::model::{Bytes, CallsiteIndex, SpanId, Work};

/// What made a zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ZoneKind {
    Span,
    Label,
    /// The automatic zone of a render pass.
    Pass,
    /// The automatic zone of any other commands. It ends where a span or a label starts or ends.
    CommandRun,
    /// A single draw or dispatch, in a study.
    Command,
}

impl ZoneKind {
    pub(crate) fn is_automatic(self) -> bool {
        matches!(self, Self::Pass | Self::CommandRun)
    }
}

/// One step of a recording. Zones are numbered from 0, in the order of their `Open…` events.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Event {
    /// A zone that starts at the next edge, inside those opened before it.
    OpenSpan(CallsiteIndex, SpanId),
    OpenLabel(SpanId),
    /// The one at this index of `Log::auto`.
    OpenAuto(u32, SpanId),
    OpenCommand,
    /// The `keep` outermost zones go on, the others end, and those just opened start.
    Edge {
        keep: u32,
        at: QuerySlot,
        placement: Placement,
    },
    /// All zones end, those of earlier command buffers' labels too.
    End {
        at: QuerySlot,
        placement: Placement,
    },
    /// All of a zone's values, packed. It replaces earlier ones.
    Fields {
        zone: u32,
        packed: Bytes,
    },
    /// A mark. It takes the time of the next edge, and is left out if no timestamp is legal there.
    Mark {
        zone: u32,
        name: Bytes,
    },
    /// The application's own counts, at this index of `Log::added_work`.
    AddWork {
        zone: u32,
        index: u32,
    },
    /// The next of `Log::calls` runs in the innermost zone.
    Execute,
    /// The thread at this index of `Log::threads` records from here on.
    Thread(u16),
    /// The innermost label that an earlier command buffer left open ends at the next edge.
    EndCarriedLabel,

    // The rest are commands in the innermost zone, with the arguments that `Work` counts.
    Draw {
        assembly: Assembly,
        vertices: u32,
        instances: u32,
    },
    MeshDraw([u32; 3]),
    IndirectDraw,
    Dispatch([u32; 3]),
    IndirectDispatch,
    Copy,
    Barrier,
}

const _: () = assert!(size_of::<Event>() == 16);

/// How well an edge's timestamp fits the place where its zones start and end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    Exact,
    /// It stands at the nearest legal place.
    Moved,
    /// No timestamp is legal here. Zones start at an earlier one, and end at the next legal edge.
    Deferred,
}

/// How a draw's vertices make primitives: a `VkPrimitiveTopology`, or an unknown way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Assembly(pub u8);

impl Assembly {
    pub(crate) const UNKNOWN: Self = Self(u8::MAX);

    /// What patches become depends on tessellation, so they are unknown too.
    fn primitives(self, vertices: u32) -> Option<u32> {
        // For each topology: how many leading vertices complete no primitive, and how many each
        // primitive then takes.
        const SKIP: [u32; 10] = [0, 0, 1, 0, 2, 2, 0, 3, 0, 4];
        const STEP: [u32; 10] = [1, 2, 1, 3, 1, 1, 4, 1, 6, 2];
        let topology = usize::from(self.0);
        Some(vertices.saturating_sub(*SKIP.get(topology)?) / STEP[topology])
    }
}

impl Event {
    /// What it adds to the innermost zone.
    pub(super) fn work(self) -> Work {
        let groups = |size: [u32; 3]| size.into_iter().map(u64::from).fold(1, u64::wrapping_mul);
        let none = Work::new();
        match self {
            Self::Draw {
                assembly,
                vertices,
                instances,
            } => {
                let (primitives, instances) = (assembly.primitives(vertices), u64::from(instances));
                none.with_draws(1)
                    .with_instances(instances)
                    .with_vertices(u64::from(vertices) * instances)
                    .with_primitives(u64::from(primitives.unwrap_or(0)) * instances)
                    .with_draws_of_unknown_topology(primitives.is_none().into())
            }
            Self::MeshDraw(size) => none
                .with_draws(1)
                .with_draws_of_unknown_topology(1)
                .with_workgroups(groups(size)),
            Self::IndirectDraw => none.with_indirect_draws(1),
            Self::Dispatch(size) => none.with_dispatches(1).with_workgroups(groups(size)),
            Self::IndirectDispatch => none.with_indirect_dispatches(1),
            Self::Copy => none.with_copies(1),
            Self::Barrier => none.with_barriers(1),
            _ => none,
        }
    }
}
