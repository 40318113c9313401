//! A bounded table of source locations, which threads read without writing to anything shared.

use std::hash::BuildHasher;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxBuildHasher;

use super::client::{SourceLocation, leak, truncate, visible};
use crate::model::{Callsite, FieldKey, PackedFields, Value, Zone, color_of_name};

const MAX_CALLSITES: usize = 16_384;

/// A Tracy capture fails at 32,767 source locations. The quotas leave a quarter to the application.
static CALLSITES: Quota = Quota::new(12_288);
static RUN_TIME: Quota = Quota::new(8_192);
/// For GPU zones whose colour is not their own, and which so cannot share their CPU zone's location.
static DERIVED_COLORS: Quota = Quota::new(4_096);

/// Over twice all quotas together, so that a search soon comes to a free slot.
const SLOTS: usize = 1 << 16;
pub(super) const MAX_NAME: usize = 1024;

static TABLE: [OnceLock<&StoredLocation>; SLOTS] = [const { OnceLock::new() }; SLOTS];
static OTHER: SourceLocation = SourceLocation::new(c"other", c"", c"", 0, 0);
pub(super) static UNZONED: SourceLocation =
    SourceLocation::new(c"(unzoned)", c"", c"", 0, 0x70_7070);

/// The plain locations in `TABLE` by callsite index, which spares most zones the search.
static BY_INDEX: [OnceLock<&SourceLocation>; MAX_CALLSITES] =
    [const { OnceLock::new() }; MAX_CALLSITES];

/// The callsite's plain location, if it can be had without a search.
#[inline]
pub(super) fn known_location(callsite: Callsite) -> Option<&'static SourceLocation> {
    BY_INDEX.get(callsite.index().get())?.get().copied()
}

/// The source location of a span or a label. Once the quota for run-time names and colours is
/// spent, a new one gets its callsite's plain location.
///
/// Without a colour, the viewer shows a CPU zone in that of its parent or its thread.
#[inline]
pub(super) fn locate(
    callsite: Option<Callsite>,
    packed_fields: PackedFields<'_>,
) -> &'static SourceLocation {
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
        && let Some(location) = find_or_add(full, callsite, &RUN_TIME)
    {
        return location;
    }
    let search = || find_or_add(plain, callsite, &CALLSITES).unwrap_or(&OTHER);
    match callsite.and_then(|callsite| BY_INDEX.get(callsite.index().get())) {
        Some(known) => known.get_or_init(search),
        None => search(),
    }
}

/// Like `locate`, for a GPU zone whose own or inherited colour is `color`.
///
/// The viewer paints every GPU zone without a colour dark red, so it gets one while the quota lasts.
pub(super) fn locate_gpu(zone: Zone<'_>, color: Option<u32>) -> &'static SourceLocation {
    let (callsite, packed_fields) = (zone.data().callsite, zone.packed_fields());
    let derive = || {
        let key = LocationKey {
            name: (packed_fields.dynamic_name()).map(|name| truncate(name, MAX_NAME)),
            color: Some(color.unwrap_or_else(|| color_of_name(zone.name()))),
            ..LocationKey::plain(callsite)
        };
        find_or_add(key, callsite, &DERIVED_COLORS)
    };
    let derived = zone.color().is_none().then(derive).flatten();
    derived.unwrap_or_else(|| locate(callsite, packed_fields))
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
        let name = key.name.or(callsite.map(|callsite| callsite.name()));
        let location = SourceLocation::new(
            leak(name.unwrap_or("label")),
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
