//! The variables that make the loader find the layer, and how to put them back.
//!
//! The layer is an implicit one where the loader lets a program add those. That leaves the user's
//! explicit layers alone, and a child that cannot find it hears nothing of it.

use std::env::{self, var_os};
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

pub(super) const LAYER: &str = "VK_LAYER_TRACING_VULKAN_process";
pub(super) const MANIFEST: &str = "tracing_vulkan.json";
/// Where the manifest lies in the layer's directory.
pub(crate) const MANIFESTS: &str = "vulkan/implicit_layer.d";

/// The values that variables had before. Dropping this restores them.
pub(super) struct Changes(Vec<(&'static str, Option<OsString>)>);

impl Changes {
    /// # Safety
    ///
    /// No other thread uses the environment, now and if the result is dropped.
    pub(super) unsafe fn make(directory: &Path) -> io::Result<Self> {
        let mut changes = Self(Vec::new());
        for (name, value) in values(directory, LAYER, MANIFEST)? {
            changes.0.push((name, var_os(name)));
            // SAFETY: as the caller promises.
            unsafe { env::set_var(name, value) };
        }
        Ok(changes)
    }
}

impl Drop for Changes {
    fn drop(&mut self) {
        for (name, value) in &self.0 {
            // SAFETY: see `make`.
            unsafe {
                match value {
                    Some(value) => env::set_var(name, value),
                    None => env::remove_var(name),
                }
            }
        }
    }
}

/// The variables with which the loader takes the layer of this name from `directory`.
pub(crate) fn values(
    directory: &Path,
    layer: &str,
    manifest: &str,
) -> io::Result<Vec<(&'static str, OsString)>> {
    let mut manifests = directory.join(MANIFESTS);
    // On Windows the path names the manifest itself. The loader there can list a directory only if
    // its path is ASCII, and a user's name need not be.
    manifests.extend(cfg!(windows).then_some(manifest));
    let mut values = Vec::new();
    // `replacing` overrides the loader's search, so it gets our path only if it is set already.
    let (replacing, added) = if cfg!(windows) {
        let mut enabled = OsString::from(layer);
        enabled.extend(
            var_os("VK_LOADER_LAYERS_ENABLE")
                .iter()
                .flat_map(|it| [OsStr::new(","), it]),
        );
        values.push(("VK_LOADER_LAYERS_ENABLE", enabled));
        (
            "VK_LAYER_PATH",
            prepend("VK_ADD_LAYER_PATH", manifests.clone(), None)?,
        )
    } else {
        let added = prepend("XDG_CONFIG_DIRS", directory.to_owned(), Some("/etc/xdg"))?;
        ("VK_IMPLICIT_LAYER_PATH", added)
    };
    values.push(added);
    if var_os(replacing).is_some() {
        values.push(prepend(replacing, manifests, None)?);
    }
    Ok(values)
}

/// `default` is what the list means if it is not set.
fn prepend(
    name: &'static str,
    path: PathBuf,
    default: Option<&str>,
) -> io::Result<(&'static str, OsString)> {
    let list = var_os(name)
        .filter(|list| !list.is_empty())
        .or(default.map(Into::into));
    let paths = [path]
        .into_iter()
        .chain(list.iter().flat_map(env::split_paths));
    Ok((name, env::join_paths(paths).map_err(io::Error::other)?))
}
