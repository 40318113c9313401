//! A bounded table of source locations, which threads read without writing to anything shared.

use std::hash::BuildHasher;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxBuildHasher;

use super::client::{SourceLocation, leak, truncate, visible};
use crate::model::{Callsite, FieldKey, PackedFields, Value, Zone, color_of_name};

const MAX_CALLSITES: usize = 16_384;

/// A Tracy capture fails at 32,767 source locations. The quotas leave some to the application.
static CALLSITES: Quota = Quota::new(12_288);
static RUN_TIME_CPU: Quota = Quota::new(8_192);
static RUN_TIME_GPU: Quota = Quota::new(8_192);

/// Over twice all quotas together, so that a search soon comes to a free slot.
const SLOTS: usize = 1 << 16;
pub(super) const MAX_NAME: usize = 1024;

static TABLE: [OnceLock<&StoredLocation>; SLOTS] = [const { OnceLock::new() }; SLOTS];
static OTHER: SourceLocation = SourceLocation::new(c"other", c"", c"", 0, 0);
pub(super) static UNZONED: SourceLocation =
    SourceLocation::new(c"(unzoned)", c"", c"", 0, 0x70_7070);

/// The plain locations in `TABLE` by callsite index, which spares most zones the search.
type ByIndex = [OnceLock<&'static SourceLocation>; MAX_CALLSITES];
static PLAIN_CPU: ByIndex = [const { OnceLock::new() }; MAX_CALLSITES];
static PLAIN_GPU: ByIndex = [const { OnceLock::new() }; MAX_CALLSITES];

/// The callsite's plain location for CPU zones, if it can be had without a search.
#[inline]
pub(super) fn known_location(callsite: Callsite) -> Option<&'static SourceLocation> {
    PLAIN_CPU.get(callsite.index().get())?.get().copied()
}

/// The source location of a CPU zone. Once the quota for run-time names and colours is spent, a new
/// one gets its callsite's plain location.
///
/// Without a colour, the viewer shows the zone in that of its parent or its thread.
#[inline]
pub(super) fn locate_cpu(
    callsite: Callsite,
    packed_fields: PackedFields<'_>,
) -> &'static SourceLocation {
    let callsite = Some(callsite);
    let plain = LocationKey::plain(callsite);
    let mut full = plain;
    for extra in packed_fields {
        match extra {
            (FieldKey::Name, Value::Text(name)) => full.name = Some(truncate(name, MAX_NAME)),
            (FieldKey::Color, Value::U64(color)) => full.color = Some(color as u32 & 0xff_ffff),
            _ => {}
        }
    }
    if full != plain
        && let Some(location) = find_or_add(full, callsite, &RUN_TIME_CPU)
    {
        return location;
    }
    plain_location(&PLAIN_CPU, callsite, || plain)
}

/// Like `locate_cpu`, for a GPU zone whose own or inherited colour is `color`.
///
/// The location always has a colour, as the viewer paints every GPU zone without one dark red.
pub(super) fn locate_gpu(zone: Zone<'_>, color: Option<u32>) -> &'static SourceLocation {
    let (callsite, name) = (zone.data().callsite, zone.packed_fields().dynamic_name());
    let plain = LocationKey::plain(callsite);
    if let Some(color) = color.or_else(|| name.map(color_of_name)) {
        let full = LocationKey {
            name: name.map(|name| truncate(name, MAX_NAME)),
            color: Some(color),
            ..plain
        };
        if let Some(location) = find_or_add(full, callsite, &RUN_TIME_GPU) {
            return location;
        }
    }
    plain_location(&PLAIN_GPU, callsite, || LocationKey {
        color: Some(color_of_name(plain_name(callsite))),
        ..plain
    })
}

#[inline]
fn plain_location(
    known: &ByIndex,
    callsite: Option<Callsite>,
    key: impl FnOnce() -> LocationKey<'static>,
) -> &'static SourceLocation {
    let search = || find_or_add(key(), callsite, &CALLSITES).unwrap_or(&OTHER);
    match callsite.and_then(|callsite| known.get(callsite.index().get())) {
        Some(known) => known.get_or_init(search),
        None => search(),
    }
}

fn plain_name(callsite: Option<Callsite>) -> &'static str {
    callsite.map_or("label", |callsite| callsite.name())
}

/// What makes two source locations differ. `callsite` is an address, or 0 for a label.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct LocationKey<'a> {
    callsite: usize,
    name: Option<&'a str>,
    color: Option<u32>,
}

impl LocationKey<'_> {
    #[inline]
    fn plain(callsite: Option<Callsite>) -> Self {
        Self {
            callsite: callsite.map_or(0, |callsite| std::ptr::from_ref(callsite).addr()),
            name: None,
            color: None,
        }
    }
}

/// One slot's contents in the table, leaked because Tracy may read the location at any later time.
struct StoredLocation {
    key: LocationKey<'static>,
    location: SourceLocation,
}

#[inline]
fn find_or_add(
    key: LocationKey<'_>,
    callsite: Option<Callsite>,
    quota: &Quota,
) -> Option<&'static SourceLocation> {
    let mut index = FxBuildHasher.hash_one(key) as usize;
    loop {
        let slot = &TABLE[index % SLOTS];
        let stored = match slot.get() {
            Some(stored) => stored,
            None if quota.take() => *slot.get_or_init(|| StoredLocation::leak(key, callsite)),
            None => return None,
        };
        if stored.key == key {
            return Some(&stored.location);
        }
        index = index.wrapping_add(1);
    }
}

impl StoredLocation {
    #[cold]
    fn leak(key: LocationKey<'_>, callsite: Option<Callsite>) -> &'static Self {
        let location = SourceLocation::new(
            leak(key.name.unwrap_or(plain_name(callsite))),
            leak(callsite.map_or("label", |callsite| callsite.target())),
            leak(callsite.and_then(|c| c.file()).unwrap_or_default()),
            callsite.and_then(|c| c.line()).unwrap_or(0),
            key.color.map_or(0, visible),
        );
        let key = LocationKey {
            callsite: key.callsite,
            name: key.name.map(|name| &*name.to_owned().leak()),
            color: key.color,
        };
        Box::leak(Box::new(Self { key, location }))
    }
}

/// How many more source locations of one kind may be made.
struct Quota(AtomicUsize);

impl Quota {
    const fn new(locations: usize) -> Self {
        Self(AtomicUsize::new(locations))
    }

    /// Takes one, if any is left. A spent quota is only read, so threads do not contend for it.
    fn take(&self) -> bool {
        self.0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |n| n.checked_sub(1))
            .is_ok()
    }
}
