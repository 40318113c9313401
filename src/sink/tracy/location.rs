//! A bounded table of source locations, which threads read without writing to anything shared.

use std::hash::BuildHasher;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxBuildHasher;

use super::client::{SourceLocation, cut, leak};
use crate::model::{Callsite, FieldKey, PackedFields, Value};

/// A capture fails at 32,767 locations, and the application needs some of those.
static CALLSITES: Quota = Quota::new(16_384);
static RUN_TIME: Quota = Quota::new(8_192);

/// More than both quotas, so that a search always comes to a free slot.
const SLOTS: usize = 1 << 15;
const MAX_NAME: usize = 1024;

static TABLE: [OnceLock<&Entry>; SLOTS] = [const { OnceLock::new() }; SLOTS];
static OTHER: SourceLocation = SourceLocation::new(c"other", c"", c"", 0, 0);

/// Where a span or a label stands. Past the quota, it loses its run-time name and colour.
#[inline]
pub(super) fn locate(
    callsite: Option<Callsite>,
    packed_fields: PackedFields<'_>,
) -> &'static SourceLocation {
    let plain = Key {
        callsite: callsite.map_or(0, |callsite| std::ptr::from_ref(callsite).addr()),
        name: None,
        color: None,
    };
    let mut full = plain;
    for extra in packed_fields {
        match extra {
            (FieldKey::Name, Value::Text(name)) => full.name = Some(cut(name, MAX_NAME)),
            (FieldKey::Color, Value::U64(color)) => full.color = Some(color as u32 & 0xff_ffff),
            _ => {}
        }
    }
    if full != plain
        && let Some(location) = find_or_add(full, callsite, &RUN_TIME)
    {
        return location;
    }
    find_or_add(plain, callsite, &CALLSITES).unwrap_or(&OTHER)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key<'a> {
    callsite: usize,
    name: Option<&'a str>,
    color: Option<u32>,
}

struct Entry {
    key: Key<'static>,
    location: SourceLocation,
}

#[inline]
fn find_or_add(
    key: Key<'_>,
    callsite: Option<Callsite>,
    quota: &Quota,
) -> Option<&'static SourceLocation> {
    let mut index = FxBuildHasher.hash_one(key) as usize;
    loop {
        let slot = &TABLE[index % SLOTS];
        let entry = match slot.get() {
            Some(entry) => entry,
            None if quota.take() => *slot.get_or_init(|| Entry::leak(key, callsite)),
            None => return None,
        };
        if entry.key == key {
            return Some(&entry.location);
        }
        index = index.wrapping_add(1);
    }
}

impl Entry {
    #[cold]
    fn leak(key: Key<'_>, callsite: Option<Callsite>) -> &'static Self {
        let name = key.name.or(callsite.map(|callsite| callsite.name()));
        let location = SourceLocation::new(
            leak(name.unwrap_or("label")),
            leak(callsite.map_or("label", |callsite| callsite.target())),
            leak(callsite.and_then(|c| c.file()).unwrap_or_default()),
            callsite.and_then(|c| c.line()).unwrap_or(0),
            // To Tracy, black means no colour.
            key.color.map_or(0, |color| color.max(1)),
        );
        let key = Key {
            callsite: key.callsite,
            name: key.name.map(|name| &*name.to_owned().leak()),
            color: key.color,
        };
        Box::leak(Box::new(Self { key, location }))
    }
}

struct Quota(AtomicUsize);

impl Quota {
    const fn new(entries: usize) -> Self {
        Self(AtomicUsize::new(entries))
    }

    /// Only reads, once the quota is spent.
    fn take(&self) -> bool {
        self.0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |n| n.checked_sub(1))
            .is_ok()
    }
}
