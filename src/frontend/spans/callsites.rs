//! From the address of a span's metadata to our copy of it, without a lock.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tracing::Metadata;

use super::live::boxed_array;
use crate::engine::hash::spread;
use crate::engine::record::StaticRef;
use crate::model::{Callsite, CallsiteInfo};

const BITS: u32 = 12;
const PROBES: usize = 32;

/// One place in the table. Once it has an address, it keeps that.
#[derive(Default)]
struct Known {
    address: AtomicUsize,
    callsite: StaticRef<CallsiteInfo>,
}

/// The callsites that a layer has met. One that finds no place is described anew each time.
pub(super) struct Callsites(Box<[Known; (1 << BITS) + PROBES]>);

impl Default for Callsites {
    fn default() -> Self {
        Self(boxed_array())
    }
}

#[inline]
fn address(metadata: &Metadata<'_>) -> usize {
    std::ptr::from_ref(metadata).addr()
}

impl Callsites {
    #[inline]
    fn probes(&self, metadata: &Metadata<'_>) -> &[Known] {
        let first = spread(address(metadata) as u64) >> (64 - BITS);
        &self.0[first as usize..][..PROBES]
    }

    #[inline]
    fn find(&self, metadata: &Metadata<'_>) -> Option<&Known> {
        let mut probes = self.probes(metadata).iter();
        probes.find(|known| known.address.load(Relaxed) == address(metadata))
    }

    #[inline]
    pub(super) fn of(&self, metadata: &Metadata<'_>) -> Callsite {
        let first = &self.probes(metadata)[0];
        let known = match first.address.load(Relaxed) == address(metadata) {
            true => first.callsite.get(),
            false => self.search(metadata),
        };
        known.unwrap_or_else(|| self.add(metadata))
    }

    #[cold]
    fn search(&self, metadata: &Metadata<'_>) -> Option<Callsite> {
        self.find(metadata)?.callsite.get()
    }

    #[cold]
    fn add(&self, metadata: &Metadata<'_>) -> Callsite {
        let (callsite, address) = (CallsiteInfo::of(metadata), address(metadata));
        let claim = |known: &&Known| {
            let before = known.address.compare_exchange(0, address, Relaxed, Relaxed);
            before.err().is_none_or(|other| other == address)
        };
        if let Some(known) = self.probes(metadata).iter().find(claim) {
            known.callsite.set(callsite);
        }
        callsite
    }

    /// A callsite has been registered. After a plug-in was unloaded, it may have an old address.
    pub(super) fn refresh(&self, metadata: &Metadata<'_>) {
        if let Some(known) = self.find(metadata) {
            known.callsite.set(CallsiteInfo::of(metadata));
        }
    }
}
