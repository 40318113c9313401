//! Checks [`super::open_list`] under every order of its atomic steps that the memory model allows.

#![allow(
    dead_code,
    reason = "the model leaves out what only a list's owner touches"
)]
#![allow(
    clippy::duplicate_mod,
    reason = "the same source must meet `loom`'s atomics"
)]

#[path = "open_list.rs"]
mod open_list;
#[path = "static_ref.rs"]
mod static_ref;

use loom::thread::spawn;

use self::open_list::{EntryCell, OpenList, Owner};
use crate::model::SpanId;

mod sync {
    pub(super) use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, fence};

    pub(super) struct Mutex<T>(loom::sync::Mutex<T>);

    impl<T> Mutex<T> {
        pub(super) fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        pub(super) fn lock(&self) -> loom::sync::MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }
    }
}

/// Holds its span's id.
pub(crate) struct SpanState(u64);

static SPANS: [SpanState; 4] = [SpanState(0), SpanState(1), SpanState(2), SpanState(3)];

fn model(scenario: impl Fn(Owner, &'static OpenList) + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(move || {
        let list = &*Box::leak(Box::new(OpenList::new(0)));
        scenario(Owner(list), list);
    });
}

fn enter(owner: Owner, span: usize) -> &'static EntryCell {
    owner.push(&SPANS[span], SpanId(span as u64), 0)
}

fn remove(owner: Owner, cell: &'static EntryCell) {
    owner.raise(cell);
    owner.pop(cell);
}

/// The spans that another thread sees, each with its entry's id.
fn read(list: &OpenList) -> Vec<(u64, u64)> {
    let mut seen = Vec::new();
    list.read(|entry| {
        assert_eq!(
            entry.span.0, entry.span_id.0,
            "an entry is half of one and half of another"
        );
        seen.push((entry.span.0, entry.id));
    });
    seen
}

fn spans(list: &OpenList) -> Vec<u64> {
    read(list).into_iter().map(|(span, _)| span).collect()
}

fn own_spans(owner: Owner) -> Vec<u64> {
    owner.oldest_first().map(|cell| cell.span_id().0).collect()
}

#[test]
fn a_reader_sees_whole_entries_while_one_replaces_another() {
    model(|owner, list| {
        enter(owner, 1);
        let first = read(list)[0];
        let reader = spawn(move || read(list));
        owner.pop(owner.top());
        enter(owner, 2);
        let (seen, second) = (reader.join().unwrap(), read(list)[0]);
        assert!(
            [&[][..], &[first], &[second]].contains(&&seen[..]),
            "{seen:?}"
        );
    });
}

#[test]
fn a_reader_never_misses_an_entry_that_stays_while_the_list_grows_and_closes_a_gap() {
    model(|owner, list| {
        let oldest = enter(owner, 1);
        enter(owner, 2);
        let reader = spawn(move || spans(list));
        enter(owner, 3);
        remove(owner, oldest);
        let seen = reader.join().unwrap();
        assert!(seen.contains(&2), "{seen:?}");
    });
}

#[test]
fn a_reader_with_the_latest_version_has_the_latest_entries() {
    model(|owner, list| {
        enter(owner, 1);
        let reader = spawn(move || (list.version(), spans(list)));
        owner.pop(owner.top());
        enter(owner, 2);
        let (version, seen) = reader.join().unwrap();
        assert!(version != list.version() || seen == [2], "{seen:?}");
    });
}

#[test]
fn an_exit_from_outside_is_never_lost_and_takes_no_other_entry() {
    model(|owner, list| {
        // The span is entered twice, and each thread leaves it once.
        enter(owner, 1);
        enter(owner, 1);
        let other = spawn(move || list.leave(SpanId(1)));
        owner.pop(owner.top());
        enter(owner, 2);
        let early = owner.find_left(0).inspect(|cell| remove(owner, cell));
        assert!(other.join().unwrap());
        let late = owner.find_left(0).inspect(|cell| remove(owner, cell));
        assert!(early.is_some() != late.is_some());
        assert_eq!(own_spans(owner), [2]);
    });
}
