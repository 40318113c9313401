//! The layer's library and manifest.

use std::env::consts::DLL_SUFFIX;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use crate::files::replace;
use crate::frontend::loader::directory::Directory;
use crate::frontend::loader::{DISABLE, environment};
use crate::frontend::outer_layer;
use crate::model::Error;
use crate::settings::protocol::RUN_VARIABLE;

/// The layer's name.
pub const LAYER: &str = "VK_LAYER_TRACING_VULKAN_profiler";
/// The variable that turns it on.
pub const ENABLE: &str = outer_layer::ENABLE;
/// The variable that chooses where a [`RunDirectory`] lies.
pub const TEMPORARY_VARIABLE: &str = if cfg!(windows) { "TMP" } else { "TMPDIR" };
const MANIFEST: &str = "tracing_vulkan_layer.json";

/// Writes the library and its manifest to `directory`, and returns their paths.
///
/// # Errors
///
/// If a file cannot be written.
pub fn write_layer(directory: &Path, library: &[u8]) -> Result<[PathBuf; 2], Error> {
    let name = format!("tracing_vulkan_layer{DLL_SUFFIX}");
    let manifest = serde_json::json!({
        "file_format_version": "1.1.2",
        "layer": {
            "name": LAYER,
            "type": "GLOBAL",
            "library_path": Path::new(".").join(&name),
            "api_version": "1.4.0",
            "implementation_version": "1",
            "description": "The profiler tracing-vulkan, set up by TRACING_VULKAN",
            "enable_environment": { ENABLE: "1" },
            "disable_environment": { DISABLE: "1" },
        },
    });
    let paths = [&name, MANIFEST].map(|name| directory.join(name));
    replace(&paths[0], library)?;
    replace(&paths[1], format!("{manifest:#}\n"))?;
    Ok(paths)
}

/// A directory that only this user can change, with the layer in it. Dropping it removes it.
pub struct RunDirectory {
    directory: Directory,
    /// The layer's library.
    pub library: PathBuf,
    /// The variables that put a process and its children under the layer.
    pub variables: Vec<(&'static str, OsString)>,
}

impl RunDirectory {
    /// Creates one in the temporary directory.
    ///
    /// # Errors
    ///
    /// If that cannot be written, or other users can change it.
    pub fn create(library: &[u8]) -> Result<Self, Error> {
        let temporary = std::env::temp_dir();
        let failure = |source: io::Error| Error::Io {
            action: format!(
                "put the layer in {} (set `{TEMPORARY_VARIABLE}` to a directory of your own)",
                temporary.display()
            ),
            source,
        };
        let directory = Directory::create(&temporary).map_err(failure)?;
        let root = directory.path();
        let [library, _] = write_layer(&root.join(environment::MANIFESTS), library)?;
        let mut variables = environment::values(root, LAYER, MANIFEST).map_err(failure)?;
        variables.extend([(ENABLE, "1".into()), (RUN_VARIABLE, root.into())]);
        Ok(Self {
            directory,
            library,
            variables,
        })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.directory.path()
    }
}

impl std::fmt::Debug for RunDirectory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path().fmt(f)
    }
}
