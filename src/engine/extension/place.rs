//! Where Vulkan allows a timestamp.

/// Where a recording stands with regard to render passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Outside,
    /// A timestamp takes one slot for each view.
    Inline {
        views: u32,
    },
    /// As `Inline`, but on a tile-based GPU, where a timestamp would have a wrong time.
    Tiled,
    /// In a subpass with secondary contents, or in per-tile execution.
    Forbidden,
    /// Between a suspended pass and its resumption. `clean` if no work has followed the last
    /// place where a timestamp was legal.
    Suspended {
        clean: bool,
    },
}

impl Place {
    /// The slots that a timestamp takes here, if one may stand here.
    #[inline]
    pub(crate) fn slots(self) -> Option<u32> {
        match self {
            Self::Outside => Some(1),
            Self::Inline { views } => Some(views),
            Self::Tiled | Self::Forbidden | Self::Suspended { .. } => None,
        }
    }

    #[inline]
    pub(crate) fn takes_labels(self) -> bool {
        !matches!(self, Self::Forbidden | Self::Suspended { .. })
    }
}
