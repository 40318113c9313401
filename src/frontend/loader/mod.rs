//! Has the Vulkan loader take this process's own profiler as a layer.
//!
//! The loader opens only libraries. So the crate holds a tiny one, `build/shim.rs`, which jumps back
//! to [`layer`].

pub(crate) mod directory;
pub(crate) mod environment;
pub(crate) mod layer;

use std::env::consts::DLL_SUFFIX;
use std::ffi::c_void;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use ash::vk;
use libloading::Library;

use self::directory::Directory;
use self::environment::{Changes, LAYER, MANIFEST, MANIFESTS};
use crate::engine::options::COMPILED_OUT;
use crate::engine::process::at_exit;
use crate::engine::shared::ProfilerShared;
use crate::model::fork::Mutex;
use crate::model::{Error, NoticeKind};

const SHIM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/shim.bin"));
/// The loader demands a variable that turns an implicit layer off.
pub(crate) const DISABLE: &str = "TRACING_VULKAN_NO_LAYER";
const LOADER: &str = match () {
    () if cfg!(windows) => "vulkan-1.dll",
    () if cfg!(target_vendor = "apple") => "libvulkan.1.dylib",
    () => "libvulkan.so.1",
};

/// The layer's files, and the process that wrote them. A forked child leaves those alone.
static INSTALLED: Mutex<Vec<(u32, Directory)>> = Mutex::new(Vec::new());

/// # Safety
///
/// As for `Profiler::watch_process`.
pub(crate) unsafe fn watch_process(profiler: &Arc<ProfilerShared>) -> Result<(), Error> {
    if COMPILED_OUT || super::outer_layer::replaces(profiler) {
        return Ok(());
    }
    if profiler.health.tell_if_forked() {
        return Err(Error::Forked);
    }
    let (mut installed, process) = (INSTALLED.lock(), std::process::id());
    if !installed.iter().any(|&(owner, _)| owner == process) {
        let had_driver = is_driver_loaded();
        // SAFETY: as the caller promises.
        installed.push((process, unsafe { install() }?));
        at_exit(remove_files);
        if had_driver {
            let message = "a Vulkan driver was loaded before `watch_process`, and an instance that \
                exists already is not watched by it; call it before the program first uses Vulkan";
            profiler.health.notice(NoticeKind::NotWatched, message);
        }
    }
    layer::set_profiler(profiler);
    Ok(())
}

extern "C" fn remove_files() {
    let mut installed = INSTALLED.lock();
    for (_, directory) in installed.extract_if(.., |(owner, _)| *owner == std::process::id()) {
        directory.remove(&Path::new(MANIFESTS).join(MANIFEST));
    }
}

fn refusal(cause: String) -> Error {
    let what = "the process cannot be watched".to_owned();
    Error::Invalid { what, cause }
}

/// If it fails, nothing has changed.
unsafe fn install() -> Result<Directory, Error> {
    if SHIM.is_empty() {
        return Err(refusal(format!(
            "its layer could not be built ({}); install the target's linker, and build again",
            env!("SHIM_FAILURE")
        )));
    }
    if std::env::var_os(DISABLE).is_some() {
        return Err(refusal(format!("`{DISABLE}` is set; unset it")));
    }
    // SAFETY: the loader's initializers have no preconditions.
    let loader = unsafe { Library::new(LOADER) }.map_err(|error| {
        refusal(format!(
            "there is no Vulkan loader ({error}); install one, or use `Profiler::watch`"
        ))
    })?;
    let temporary = std::env::temp_dir();
    let failure = |source| Error::Io {
        action: format!(
            "load the profiler's layer from {} (set `{}` to a directory of your own in which programs may run)",
            temporary.display(),
            if cfg!(windows) { "TMP" } else { "TMPDIR" }
        ),
        source,
    };
    let directory = Directory::create(&temporary).map_err(failure)?;
    let shim = write_layer(directory.path()).map_err(failure)?;
    // SAFETY: the caller promises that no other thread uses the environment.
    let changes = unsafe { Changes::make(&directory.private_path()) }.map_err(failure)?;
    if !lists_layer(&loader) {
        return Err(refusal(
            "the Vulkan loader does not take its layer, as in a set-user-ID, elevated or otherwise \
             privileged process, or with `VK_LOADER_LAYERS_DISABLE`; run the program without those, \
             or use `Profiler::watch`"
                .to_owned(),
        ));
    }
    std::mem::forget((shim, changes));
    Ok(directory)
}

/// Writes the library and its manifest, and tells the library where to jump.
fn write_layer(directory: &Path) -> io::Result<Library> {
    let (manifests, name) = (
        directory.join(MANIFESTS),
        format!("tracing_vulkan{DLL_SUFFIX}"),
    );
    let path = format!(".{}{name}", std::path::MAIN_SEPARATOR);
    let manifest = format!(
        r#"{{"file_format_version": "1.1.2", "layer": {{
            "name": "{LAYER}", "type": "GLOBAL", "library_path": {path:?},
            "api_version": "1.4.0", "implementation_version": "1",
            "description": "The profiler inside this process",
            "disable_environment": {{"{DISABLE}": "1"}}
        }}}}"#
    );
    fs::create_dir_all(&manifests)?;
    fs::write(manifests.join(MANIFEST), manifest)?;
    fs::write(manifests.join(&name), SHIM)?;

    type GetProcAddr = vk::PFN_vkGetInstanceProcAddr;
    type Negotiate = unsafe extern "system" fn(*mut c_void, GetProcAddr) -> vk::Result;
    type Connect = extern "C" fn(Negotiate, GetProcAddr);
    // SAFETY: this is our own library, and its function has this type.
    unsafe {
        let shim = Library::new(manifests.join(name)).map_err(io::Error::other)?;
        let connect = shim.get::<Connect>(b"tracing_vulkan_connect");
        connect.map_err(io::Error::other)?(layer::negotiate, layer::get_instance_proc_addr);
        Ok(shim)
    }
}

fn lists_layer(loader: &Library) -> bool {
    // SAFETY: the loader exports this function, and stays loaded while the entry lives.
    let layers = unsafe {
        loader
            .get(b"vkGetInstanceProcAddr")
            .ok()
            .and_then(|function| {
                let get_instance_proc_addr = *function;
                let entry = ash::Entry::from_static_fn(ash::StaticFn {
                    get_instance_proc_addr,
                });
                entry.enumerate_instance_layer_properties().ok()
            })
    };
    let is_ours = |layer: &vk::LayerProperties| {
        (layer.layer_name_as_c_str()).is_ok_and(|name| name.to_bytes() == LAYER.as_bytes())
    };
    layers.iter().flatten().any(is_ours)
}

/// The loader cannot list its instances, but it keeps their drivers loaded.
#[cfg(target_os = "linux")]
fn is_driver_loaded() -> bool {
    use libloading::os::unix::{Library, RTLD_LAZY};

    let maps = fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let code = maps
        .lines()
        .filter(|line| line.contains(" r-xp ") && line.contains(".so"));
    code.filter_map(|line| Some(&line[line.find('/')?..]))
        .any(|path| {
            // SAFETY: this loads nothing, and the symbol is not used.
            unsafe {
                let library = Library::open(Some(path), RTLD_LAZY | libc::RTLD_NOLOAD);
                library.is_ok_and(|it| {
                    it.get::<*const c_void>(b"vk_icdGetInstanceProcAddr")
                        .is_ok()
                })
            }
        })
}

#[cfg(windows)]
fn is_driver_loaded() -> bool {
    type Handle = *mut c_void;
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetCurrentProcess() -> Handle;
        fn K32EnumProcessModules(process: Handle, all: *mut Handle, size: u32, _: *mut u32) -> i32;
        fn GetProcAddress(module: Handle, name: *const std::ffi::c_char) -> *mut c_void;
    }

    let mut modules = [std::ptr::null_mut(); 1024];
    let size = size_of_val(&modules) as u32;
    // SAFETY: the list has that size. Asking a module that has gone since only fails.
    unsafe {
        K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), size, &mut 0);
        let mut modules = modules.into_iter().take_while(|module| !module.is_null());
        modules.any(|it| !GetProcAddress(it, c"vk_icdGetInstanceProcAddr".as_ptr()).is_null())
    }
}

#[cfg(not(any(target_os = "linux", windows)))]
fn is_driver_loaded() -> bool {
    false
}
