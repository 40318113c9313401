//! What a row of the generated table of wrappers expands to.

/// Defines `NAMES` and `WRAPPERS` from rows of a command, its wrapper and its type.
///
/// A wrapper takes its row's index as a constant, and finds the driver's function by it. Each alias
/// has its own row, as a driver may offer only one of them.
macro_rules! wrappers {
    ($($name:ident => $($path:ident)::+ as $type:ty;)*) => {
        enum Index { $($name,)* }

        pub(crate) const NAMES: &[&std::ffi::CStr] = &[$(
            match std::ffi::CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                Ok(name) => name,
                Err(_) => panic!("a name ends with its only NUL"),
            },
        )*];

        pub(in crate::engine::intercept) static WRAPPERS: &[$crate::engine::intercept::forward::Function] = &[$({
            // A wrapper whose signature is not the command's fails to compile here.
            let wrapper: $type = $($path)::+::<{ Index::$name as usize }>;
            // SAFETY: it is handed out only for this command, and so is called with this type.
            unsafe { $crate::engine::intercept::forward::cast(wrapper) }
        },)*];
    };
}
pub(super) use wrappers;
