//! A thread's open CPU zones that began with no text, which is most of them.
//!
//! They stand apart from the others, as a thread-local with no destructor is cheaper to reach.

use std::cell::Cell;

use super::client::CpuZone;

/// Any more stand with those that have text.
const CAPACITY: usize = 32;

struct Stack {
    zones: [Cell<CpuZone>; CAPACITY],
    len: Cell<usize>,
    /// How many lie below the innermost other zone, or [`CLOSED`].
    floor: Cell<usize>,
}

const CLOSED: usize = usize::MAX;

thread_local! {
    static STACK: Stack = const {
        Stack {
            zones: [const { Cell::new(CpuZone::REFUSED) }; CAPACITY],
            len: Cell::new(0),
            floor: Cell::new(CLOSED),
        }
    };
}

/// Adds the zone that `begin` makes. Returns `false`, and does not call it, if the stack is closed
/// or full.
#[inline(always)]
pub(super) fn push(begin: impl FnOnce() -> CpuZone) -> bool {
    STACK.with(|stack| match stack.zones.get(stack.len.get()) {
        Some(place) if stack.floor.get() != CLOSED => {
            stack.len.set(stack.len.get() + 1);
            place.set(begin());
            true
        }
        _ => false,
    })
}

/// Removes the thread's innermost zone, if that is here and the stack is open.
#[inline(always)]
pub(super) fn pop() -> Option<CpuZone> {
    pop_above(STACK.with(|stack| stack.floor.get()))
}

/// Removes the last zone, if there are more than `floor`.
#[inline(always)]
pub(super) fn pop_above(floor: usize) -> Option<CpuZone> {
    STACK.with(|stack| {
        let last = Some(stack.len.get()).filter(|&len| len > floor)? - 1;
        stack.len.set(last);
        Some(stack.zones[last % CAPACITY].get())
    })
}

pub(super) fn len() -> usize {
    STACK.with(|stack| stack.len.get())
}

/// Makes `push` and `pop` fail. Each thread starts so.
pub(super) fn close() {
    open(CLOSED);
}

/// Lets `push` add zones, and `pop` remove all but the first `floor`.
pub(super) fn open(floor: usize) {
    STACK.with(|stack| stack.floor.set(floor));
}
