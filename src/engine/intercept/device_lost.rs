//! Wrappers that only look for `VK_ERROR_DEVICE_LOST`, so that it is reported before they return.

/// Defines a wrapper for each signature, whose first parameter is a device or a queue.
macro_rules! device_lost_wrappers {
    ($($name:ident($handle:ident: $owner:ty $(, $argument:ident: $type:ty)*) -> $result:ty;)*) => {
        use $crate::engine::intercept::device;
        use $crate::engine::intercept::forward::call;

        $(pub(super) unsafe extern "system" fn $name<const I: usize>(
            $handle: $owner, $($argument: $type),*
        ) -> $result {
            type Next = unsafe extern "system" fn($owner, $($type),*) -> $result;
            // SAFETY: the application's handle is valid.
            let (watched, next) = unsafe { device::find($handle, I) };
            let result = call!(next, Next, $handle, $($argument),*);
            watched.map_or(result, |watched| watched.observe(result))
        })*
    };
}
pub(super) use device_lost_wrappers;
