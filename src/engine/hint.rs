//! Tells the compiler which branches recording rarely takes, so that the usual path runs straight.

/// Marks the branch that calls it as rare.
#[cold]
#[inline]
pub(crate) fn rare() {}

/// `Vec::push`, for a vector that rarely has to grow.
#[inline(always)]
pub(crate) fn push<T>(items: &mut Vec<T>, item: T) {
    #[cold]
    #[inline(never)]
    fn grow<T>(items: &mut Vec<T>) {
        items.reserve(1);
    }

    // After a loop, the compiler knows that `push` has room.
    while items.len() == items.capacity() {
        grow(items);
    }
    items.push(item);
}
