//! The sizes of the structs that may extend `VkDeviceCreateInfo` or `VkSubmitInfo`.

/// Defines `size_of_struct` from rows of an `sType`, a struct's fields, and its type in `ash`.
///
/// The rows give fields and not sizes, so that the compiler lays them out for the target.
macro_rules! struct_sizes {
    ($($tag:literal => $name:ident($($field:ty),*) $(as $ash:ty)?;)*) => {
        $(
            #[repr(C)]
            struct $name($($field),*);

            $(const _: () = assert!(
                size_of::<$name>() == size_of::<$ash>()
                    && <$ash as vk::TaggedStructure>::STRUCTURE_TYPE.as_raw() == $tag,
                concat!("vk.xml and ash disagree about ", stringify!($name)),
            );)?
        )*

        pub(crate) fn size_of_struct(tag: vk::StructureType) -> Option<usize> {
            match tag.as_raw() {
                $($tag => Some(size_of::<$name>()),)*
                _ => None,
            }
        }
    };
}
pub(super) use struct_sizes;
