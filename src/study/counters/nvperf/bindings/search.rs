//! The usual places of the library.

use std::env::{split_paths, var_os};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub(super) fn file_name() -> OsString {
    libloading::library_filename("nvperf_host")
}

/// Directories below a CUDA toolkit or a Python prefix. A trailing `*` stands for any text.
const PLACES: [&str; 7] = [
    "lib/python3*/site-packages/nvidia/cu*/lib",
    "lib/python3*/dist-packages/nvidia/cu*/lib",
    "Lib/site-packages/nvidia/cu*/bin/x86_64",
    "Lib/site-packages/nvidia/cu*/bin",
    "extras/CUPTI/lib64",
    "lib64",
    "lib",
];

/// The files to try, in order. The first is a bare name, for the system's own search.
pub(super) fn candidates() -> Vec<PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"];
    let path = var_os("PATH").unwrap_or_default();
    let roots = (named.into_iter().filter_map(var_os).map(PathBuf::from))
        .chain(var_os("HOME").map(|home| Path::new(&home).join(".local")))
        .chain(split_paths(&path).filter_map(|bin| Some(bin.parent()?.to_owned())))
        .chain(expand(Path::new("/"), "usr/local/cuda*"))
        .chain(["/opt/cuda", "/usr/local", "/usr"].map(PathBuf::from));
    let mut files = vec![PathBuf::from(file_name())];
    // A relative root would run code from wherever the application happens to be started.
    for file in roots.filter(|root| root.is_absolute()).flat_map(below) {
        if !files.contains(&file) {
            files.push(file);
        }
    }
    files
}

fn below(root: PathBuf) -> impl Iterator<Item = PathBuf> {
    (PLACES.into_iter())
        .flat_map(move |place| expand(&root, place))
        .filter_map(|directory| directory.join(file_name()).canonicalize().ok())
}

fn expand(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let step = |directory: &PathBuf, part: &str| {
        let Some(start) = part.strip_suffix('*') else {
            return vec![directory.join(part)];
        };
        let mut found: Vec<_> = (directory.read_dir().into_iter().flatten().flatten())
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(start))
            .map(|entry| entry.path())
            .collect();
        found.sort();
        found
    };
    pattern.split('/').fold(vec![root.into()], |found, part| {
        found.iter().flat_map(|path| step(path, part)).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_package_and_the_toolkit_are_found_below_a_root() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        let files = [
            "lib/python3.12/site-packages/nvidia/cu13/lib",
            "lib/python3.12/site-packages/nvidia/cuda_cupti/lib",
            "extras/CUPTI/lib64",
            "lib/python3.12/site-packages/triton/lib",
        ]
        .map(|directory| root.join(directory).join(file_name()));
        for file in &files {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        assert_eq!(below(root).collect::<Vec<_>>(), files[..3]);
    }
}
