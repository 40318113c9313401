//! The kinds of command that extensions tell apart.

/// What a wrapped command does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Command {
    Draw,
    MeshDraw,
    Dispatch,
    /// Copies, barriers, and whatever has no kind of its own.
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
        match self {
            Self::Draw | Self::MeshDraw => Some("draw"),
            Self::Dispatch => Some("dispatch"),
            _ => None,
        }
    }
}
