//! Where Vulkan allows a timestamp.

/// Where a recording stands with regard to render passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Outside,
    /// A timestamp takes one slot for each view.
    Inline {
        views: u32,
    },
    /// In a subpass with secondary contents, or in per-tile execution.
    Forbidden,
    /// Between a suspended pass and its resumption. `clean` if no work has followed the last
    /// place where a timestamp was legal.
    Suspended {
        clean: bool,
    },
}

impl Place {
    /// The slots that a timestamp takes here, if one is legal.
    #[inline]
    pub(crate) fn slots(self) -> Option<u32> {
        match self {
            Self::Outside => Some(1),
            Self::Inline { views } => Some(views),
            Self::Forbidden | Self::Suspended { .. } => None,
        }
    }
}
