//! The wrapper of every command that does work. This is the hot path of recording.

/// Defines a wrapper for each row of a signature, a kind of `Command`, and a function of `counts`.
macro_rules! work_wrappers {
    ($(
        $name:ident($cmd:ident: $handle:ty $(, $argument:ident: $type:ty)*) $(-> $result:ty)?
            => $kind:ident, $count:ident($($counted:expr),*);
    )*) => {
        use $crate::engine::intercept::counts;
        use $crate::engine::intercept::forward::{call, with_recorder};
        use $crate::engine::extension::Command;

        $(pub(super) unsafe extern "system" fn $name<const I: usize>(
            $cmd: $handle, $($argument: $type),*
        ) $(-> $result)? {
            type Next = unsafe extern "system" fn($handle, $($type),*) $(-> $result)?;

            // SAFETY: the call has exclusive access to the command buffer, which is recording, and
            // the application's pointers are valid.
            let next = unsafe {
                with_recorder($cmd, I, |recorder, cmd| {
                    recorder.before_command(cmd, Command::$kind);
                    counts::$count(recorder, $($counted),*);
                })
            };
            call!(next, Next, $cmd, $($argument),*)
        })*
    };
}
pub(super) use work_wrappers;
