//! Adds the puffin output to a [`Builder`].

use super::Builder;
use crate::sink::Puffin;

impl Builder {
    /// Sends zones, spans and the application's own puffin scopes to puffin.
    ///
    /// This calls `puffin::set_scopes_on(true)`, and setting that to `false` pauses the output.
    /// The application may call puffin's `new_frame` itself, and need not.
    pub fn puffin(self, puffin: Puffin) -> Self {
        let (sink, hook) = puffin.start();
        self.cpu_hook(hook).sink(sink)
    }
}
