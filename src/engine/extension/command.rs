//! The kinds of command that extensions and automatic zones tell apart.

use crate::engine::log::WorkKind;

/// What a wrapped command does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Command {
    Draw,
    MeshDraw,
    Dispatch,
    TraceRays,
    /// Copies, fills, clears, blits and resolves.
    Copy,
    /// Builds acceleration structures.
    Build,
    Video,
    /// Work that has no kind of its own.
    Job,
    Barrier,
    /// Events, timestamps, and whatever else takes next to no time.
    Other,
    /// The begin or the end of one of the application's queries.
    Query,
    /// Begins, advances or ends a render pass.
    Boundary,
    /// Begins a render pass that may be suspended, or may run secondaries.
    OpaquePass,
    Execute,
    /// Work that no query of ours may enclose, as we do not know what it holds.
    Foreign,
}

impl Command {
    /// The name of the command's own zone, where draws and dispatches are zones.
    pub(crate) fn name(self) -> Option<&'static str> {
        let is_named = matches!(self, Self::Draw | Self::MeshDraw | Self::Dispatch);
        self.work().filter(|_| is_named).map(WorkKind::word)
    }

    /// The work that it does, if it does any.
    #[inline]
    pub(crate) fn work(self) -> Option<WorkKind> {
        Some(match self {
            Self::Draw | Self::MeshDraw => WorkKind::Draw,
            Self::Dispatch => WorkKind::Dispatch,
            Self::TraceRays => WorkKind::TraceRays,
            Self::Copy => WorkKind::Copy,
            Self::Build => WorkKind::Build,
            Self::Video => WorkKind::Video,
            Self::Job | Self::Foreign => WorkKind::Other,
            _ => return None,
        })
    }
}
