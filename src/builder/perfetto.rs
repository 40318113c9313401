//! Adds the Perfetto output to a [`Builder`].

use super::Builder;
use crate::sink::Perfetto;

impl Builder {
    /// Writes CPU spans, GPU zones and frames to a Perfetto trace.
    pub fn perfetto(self, trace: Perfetto) -> Self {
        self.cpu_hook(trace.cpu_hook()).sink(trace)
    }
}
