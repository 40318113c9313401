//! The end of a process on Windows.
//!
//! `ExitProcess` ends all other threads before it tells any library. The C runtime's handlers come
//! too late for a DLL, and `std::process::exit` runs none at all. So on request, the handlers also
//! run from the one call that `ExitProcess` makes, by way of its entry in `kernel32`'s imports.

use std::ffi::{CStr, c_char, c_void};
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::ptr::null_mut;
use std::sync::{Once, OnceLock};

use parking_lot::Mutex;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetModuleHandleA(name: *const c_char) -> *mut c_void;
    fn GetModuleHandleExW(flags: u32, name: *const c_void, module: *mut *mut c_void) -> i32;
    fn GetProcAddress(module: *mut c_void, name: *const c_char) -> *mut c_void;
    fn VirtualProtect(address: *mut c_void, size: usize, new: u32, old: *mut u32) -> i32;
}

type Exit = unsafe extern "system" fn(status: u32);

static HANDLERS: Mutex<Vec<extern "C" fn()>> = Mutex::new(Vec::new());
/// What `ExitProcess` called before. That may be another copy of this crate, as in the layer.
static NEXT_EXIT: OnceLock<Exit> = OnceLock::new();

/// Has `exit` call the handler, before those that were registered earlier.
pub(crate) fn at_exit(handler: extern "C" fn()) {
    stay_loaded();
    HANDLERS.lock().push(handler);
    // A program's handlers must also come before its static destructors, such as Tracy's.
    super::register_with_c_runtime(run_newest);
}

/// Has `ExitProcess` call the handlers too. A game's guard against cheats may object to a changed
/// import, so this is never done unasked.
#[cfg_attr(not(any(feature = "reports", feature = "_testkit")), allow(dead_code))]
pub(crate) fn precede_exit_process() {
    static FIRST: Once = Once::new();
    FIRST.call_once(|| {
        stay_loaded();
        // If that fails, a program's `exit` still runs the handlers.
        replace_import();
    });
}

extern "C" fn run_newest() {
    if !are_threads_gone() {
        let newest = HANDLERS.lock().pop();
        newest.inspect(|handler| handler());
    }
}

unsafe extern "system" fn exit(status: u32) {
    while !are_threads_gone() && !HANDLERS.lock().is_empty() {
        run_newest();
    }
    // SAFETY: this is the call that `ExitProcess` was about to make.
    unsafe { NEXT_EXIT.wait()(status) };
}

/// Whether the process has ended its other threads, so that a handler would wait for them in vain.
fn are_threads_gone() -> bool {
    type Ask = unsafe extern "system" fn() -> u8;
    // SAFETY: every process has this library, whose function has this type.
    unsafe {
        let library = GetModuleHandleA(c"ntdll.dll".as_ptr());
        let ask = GetProcAddress(library, c"RtlDllShutdownInProgress".as_ptr());
        std::mem::transmute::<*mut c_void, Option<Ask>>(ask).is_some_and(|ask| ask() != 0)
    }
}

/// Keeps a DLL that holds this crate from being unloaded, as the exit will call into it.
fn stay_loaded() {
    const PIN: u32 = 1;
    const FROM_ADDRESS: u32 = 4;
    let address = stay_loaded as *const c_void;
    // SAFETY: with these flags, the name is any address in the module.
    unsafe { GetModuleHandleExW(PIN | FROM_ADDRESS, address, &mut null_mut()) };
}

fn replace_import() -> Option<()> {
    const PAGE_READWRITE: u32 = 4;
    // SAFETY: every process has this library for good. The entry holds a function of that type, and
    // an aligned word is written in one piece, so a thread that exits meanwhile calls one of the two.
    unsafe {
        let library = GetModuleHandleA(c"kernel32.dll".as_ptr());
        let entry = import_entry(library.cast(), c"RtlExitUserProcess")?.cast::<Exit>();
        let (size, mut protection) = (size_of::<Exit>(), 0);
        (VirtualProtect(entry.cast(), size, PAGE_READWRITE, &mut protection) != 0).then_some(())?;
        NEXT_EXIT.get_or_init(|| entry.read());
        entry.write_volatile(exit);
        VirtualProtect(entry.cast(), size, protection, &mut protection);
    }
    Some(())
}

/// Where a module keeps the address of a function that it imports by name.
///
/// # Safety
///
/// The module is loaded.
unsafe fn import_entry(module: *mut u8, function: &CStr) -> Option<*mut usize> {
    // The layout is that of the PE format. All addresses in it are relative to the module.
    const HEADERS: usize = 0x3c;
    const IMPORT_DIRECTORY: usize = if size_of::<usize>() == 8 { 144 } else { 128 };
    const DESCRIPTOR_SIZE: usize = 20;
    const DESCRIPTOR_ENTRIES: usize = 16;
    const HINT_SIZE: usize = 2;

    // SAFETY: Windows has loaded the module by these same tables, each of which ends with zeros.
    unsafe {
        let address_at = |offset| module.add(offset).cast::<u32>().read_unaligned() as usize;
        let first = address_at(address_at(HEADERS) + IMPORT_DIRECTORY);
        let descriptors = (first..).step_by(DESCRIPTOR_SIZE);
        let mut tables = descriptors
            .map(|at| [at, at + DESCRIPTOR_ENTRIES].map(address_at))
            .take_while(|&[names, _]| first != 0 && names != 0);
        tables.find_map(|[names, entries]| {
            let name_at = |index| {
                module
                    .add(names)
                    .cast::<isize>()
                    .add(index)
                    .read_unaligned()
            };
            let mut names = (0..).map(name_at).take_while(|&name| name != 0);
            // The top bit marks an import by number.
            let index = names.position(|name| {
                name > 0 && CStr::from_ptr(module.offset(name).add(HINT_SIZE).cast()) == function
            })?;
            Some(module.add(entries).cast::<usize>().add(index))
        })
    }
}

/// Takes no lock, and does not wait long for a stream that nobody reads.
pub(super) fn write_line(line: &str) {
    const PATIENCE: std::time::Duration = std::time::Duration::from_secs(1);

    // Windows cannot say whether a write would block, so a thread that the exit may end makes it.
    let (running, ended) = std::sync::mpsc::channel::<()>();
    let write = |line: &str| {
        // SAFETY: the handle is never closed through this, and a write to no stream only fails.
        let stream = unsafe { std::fs::File::from_raw_handle(std::io::stderr().as_raw_handle()) };
        // A failure cannot be told to anyone.
        let _ = ManuallyDrop::new(stream).write_all(line.as_bytes());
    };
    let copy = line.to_owned();
    let thread = std::thread::Builder::new().spawn(move || {
        write(&copy);
        drop(running);
    });
    match thread {
        Ok(_) => _ = ended.recv_timeout(PATIENCE),
        Err(_) => write(line),
    }
}
