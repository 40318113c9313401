//! Tells a number that should have named a command buffer from an argument that happens to be named
//! `gpu`, which `#[instrument]` turns into the same field.

use rustc_hash::FxHashMap;

use crate::engine::intercept::is_physical_device;
use crate::model::fork::Mutex;
use crate::model::{Callsite, CallsiteIndex};

/// A smaller number may be the index of a GPU.
const MAX_INDEX: u64 = 64;

/// The callsites whose `gpu` has named no command buffer.
#[derive(Default)]
pub(super) struct Strays {
    /// How many spans have had what may be an index, or `None` once one has had a larger number.
    indices: Mutex<FxHashMap<CallsiteIndex, Option<u64>>>,
}

impl Strays {
    /// How many lost zones such a number proves, those of earlier spans included.
    pub(super) fn losses(&self, callsite: Callsite, number: u64, has_had_handles: bool) -> u64 {
        if is_physical_device(number) {
            return 0;
        }
        let mut indices = self.indices.lock();
        match indices.entry(callsite.index()).or_insert(Some(0)) {
            Some(spans) if number < MAX_INDEX && !has_had_handles => {
                *spans += 1;
                0
            }
            earlier => 1 + earlier.take().unwrap_or(0),
        }
    }
}
