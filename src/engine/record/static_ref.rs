//! A reference that one thread replaces while others read it.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::sync::AtomicPtr;

/// An `Option<&'static T>` that can be replaced through a shared reference.
pub(crate) struct StaticRef<T: 'static>(AtomicPtr<T>, PhantomData<&'static T>);

impl<T> Default for StaticRef<T> {
    fn default() -> Self {
        Self(AtomicPtr::default(), PhantomData)
    }
}

impl<T> StaticRef<T> {
    #[inline]
    pub(crate) fn set(&self, value: &'static T) {
        self.0.store(std::ptr::from_ref(value).cast_mut(), Release);
    }

    #[inline]
    pub(crate) fn get(&self) -> Option<&'static T> {
        // SAFETY: the pointer is null, or came from a `&'static T`.
        unsafe { self.0.load(Acquire).as_ref() }
    }
}
