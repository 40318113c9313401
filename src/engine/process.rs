//! The end of the process, and the last way to reach its user.

#[cfg(windows)]
pub(crate) mod windows;

#[cfg(windows)]
pub(crate) use windows::at_exit;
#[cfg(windows)]
use windows::write_line;

/// Has `exit` call the handler, before those that were registered earlier.
#[cfg(not(windows))]
pub(crate) fn at_exit(handler: extern "C" fn()) {
    register_with_c_runtime(handler);
}

fn register_with_c_runtime(handler: extern "C" fn()) {
    unsafe extern "C" {
        fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    // SAFETY: a handler of this type cannot unwind. If the C library has no room for it, there is
    // nothing else to try.
    unsafe { atexit(handler) };
}

/// Writes a line where no subscriber can be relied on: at the exit, and after a fork.
///
/// It takes no lock, and does not wait for a stream that nobody reads.
pub(crate) fn write_to_stderr(message: &str) {
    let line = format!("tracing-vulkan: {}\n", crate::model::OneLine(message));
    write_line(&line);
}

#[cfg(unix)]
fn write_line(line: &str) {
    /// What fits into any pipe that has room.
    const MAX_LINE: usize = 512;

    for part in line.as_bytes().chunks(MAX_LINE) {
        if is_writable(libc::STDERR_FILENO) {
            // SAFETY: the bytes are readable. A failure cannot be told to anyone.
            unsafe { libc::write(libc::STDERR_FILENO, part.as_ptr().cast(), part.len()) };
        }
    }
}

/// Whether a short write to the file or socket would return at once.
#[cfg(unix)]
pub(crate) fn is_writable(fd: std::os::fd::RawFd) -> bool {
    let mut asked = libc::pollfd {
        fd,
        events: libc::POLLOUT,
        revents: 0,
    };
    // SAFETY: this is one valid `pollfd`.
    unsafe { libc::poll(&mut asked, 1, 0) != 0 }
}

#[cfg(not(any(unix, windows)))]
fn write_line(line: &str) {
    eprint!("{line}");
}
