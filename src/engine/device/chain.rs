//! Reads `pNext` chains, and amends copies of them: the application's memory is `const`.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use ash::vk::{self, TaggedStructure};

use super::generated::structs;
use super::loader::LayerCreateInfo;

fn size_of_struct(tag: vk::StructureType) -> Option<usize> {
    match tag {
        vk::StructureType::LOADER_DEVICE_CREATE_INFO => Some(size_of::<LayerCreateInfo>()),
        _ => structs::size_of_struct(tag),
    }
}

/// # Safety
///
/// The chain is valid for `'a`.
unsafe fn links<'a>(head: *const c_void) -> impl Iterator<Item = &'a vk::BaseInStructure<'a>> {
    // SAFETY: as the caller promises; every struct in a chain starts with these two members.
    let follow = |link: *const vk::BaseInStructure<'a>| unsafe { link.as_ref() };
    std::iter::successors(follow(head.cast()), move |link| follow(link.p_next))
}

/// # Safety
///
/// The chain is valid for `'a`.
pub(crate) unsafe fn find<'a, T: TaggedStructure>(head: *const c_void) -> Option<&'a T> {
    let mut link = head.cast::<vk::BaseInStructure<'_>>();
    // SAFETY: as the caller promises; the tag says which struct a link is.
    unsafe {
        while !link.is_null() && (*link).s_type != T::STRUCTURE_TYPE {
            link = (*link).p_next;
        }
        link.cast::<T>().as_ref()
    }
}

/// The copy of one struct, aligned for any member. Its padding is uninitialized.
type Words = Vec<MaybeUninit<u64>>;

/// A chain whose first structs are our own copies, and whose rest is the application's.
pub(crate) struct Chain {
    own: Vec<Words>,
    rest: *const c_void,
}

impl Chain {
    /// # Safety
    ///
    /// The chain is valid for as long as the result is used.
    pub(crate) unsafe fn new(head: *const c_void) -> Self {
        Self {
            own: Vec::new(),
            rest: head,
        }
    }

    fn own_index<T: TaggedStructure>(&self) -> Option<usize> {
        // SAFETY: each of our own starts with its tag.
        self.own.iter().position(
            |own| unsafe { own.as_ptr().cast::<vk::StructureType>().read() } == T::STRUCTURE_TYPE,
        )
    }

    pub(crate) fn has<T: TaggedStructure>(&self) -> bool {
        // SAFETY: see `new`.
        self.own_index::<T>().is_some() || unsafe { find::<T>(self.rest) }.is_some()
    }

    /// Whether `amend` would succeed.
    pub(crate) fn can_amend<T: TaggedStructure>(&self) -> bool {
        // SAFETY: see `new`.
        let mut before =
            unsafe { links(self.rest) }.take_while(|link| link.s_type != T::STRUCTURE_TYPE);
        self.own_index::<T>().is_some()
            || (self.has::<T>() && before.all(|link| size_of_struct(link.s_type).is_some()))
    }

    /// Our copy of the chain's `T`. `None` if it has none, or if a struct of unknown size comes
    /// first.
    pub(crate) fn amend<T: TaggedStructure>(&mut self) -> Option<&mut T> {
        if !self.can_amend::<T>() {
            return None;
        }
        while self.own_index::<T>().is_none() {
            let link = self.rest;
            // SAFETY: see `new`; `can_amend` found that this link exists and has a known size.
            unsafe {
                let base = link.cast::<vk::BaseInStructure<'_>>().read();
                self.own
                    .push(copy_words(link, size_of_struct(base.s_type)?));
                self.rest = base.p_next.cast();
            }
        }
        let index = self.own_index::<T>()?;
        // SAFETY: those words hold a `T`.
        unsafe { self.own[index].as_mut_ptr().cast::<T>().as_mut() }
    }

    /// Like `amend`, but adds a `T` to a chain that has none.
    pub(crate) fn amend_or_add<T: TaggedStructure + Default>(&mut self) -> Option<&mut T> {
        if !self.has::<T>() {
            let new = T::default();
            // SAFETY: it is a struct of that size.
            self.own
                .push(unsafe { copy_words((&raw const new).cast(), size_of::<T>()) });
        }
        self.amend()
    }

    /// Links the structs, and returns the first. It is valid until the chain changes or drops.
    pub(crate) fn head(&mut self) -> *const c_void {
        self.own.iter_mut().rfold(self.rest, |next, own| {
            let link = own.as_mut_ptr().cast::<vk::BaseInStructure<'_>>();
            // SAFETY: each of our own starts with these two members.
            unsafe { (*link).p_next = next.cast() };
            link.cast()
        })
    }
}

/// # Safety
///
/// `from` points at `size` bytes.
unsafe fn copy_words(from: *const c_void, size: usize) -> Words {
    let mut words = vec![MaybeUninit::uninit(); size.div_ceil(8)];
    // SAFETY: as the caller promises, and the new words hold at least as many bytes.
    unsafe { std::ptr::copy_nonoverlapping(from.cast::<u8>(), words.as_mut_ptr().cast(), size) };
    words
}
