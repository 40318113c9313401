//! Faults of known drivers and layers, which the profiler steps around.

use crate::model::DeviceSupport;

/// The workarounds that one device needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quirks {
    /// Mesa 22.3 pops an empty stack when a label from an earlier command buffer is ended, and
    /// crashes at the next label that is begun. Versions before 24 are taken to do the same.
    pub no_labels_after_foreign_end: bool,
    /// The validation layer forgets a reset in the batch that wrote the query, and reports VUID
    /// 00830 when the command buffer runs again. A second reset, before that run, keeps it quiet.
    pub reset_queries_twice: bool,
}

impl Quirks {
    pub(super) fn of(support: &DeviceSupport, validated: bool) -> Self {
        let lavapipe = support.name.starts_with("llvmpipe");
        let mesa = (support.driver.split_once("Mesa "))
            .and_then(|(_, version)| version.split('.').next()?.parse::<u32>().ok());
        Self {
            no_labels_after_foreign_end: mesa.map_or(lavapipe, |major| major < 24),
            reset_queries_twice: validated,
        }
    }
}
