//! Builds the library of `watch_process`, and looks for a second Tracy client in the build.

use std::env::var;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

// Only so that rustfmt and clippy see it.
#[cfg(clippy)]
mod shim;

fn main() {
    println!("cargo::rerun-if-changed=build");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets it"));
    if cfg!(feature = "watch-process") {
        // Linkers for Windows add an extension to a name that has none.
        let shim = out.join("shim.bin");
        // `cargo check` for another system has no linker, and must still pass.
        let failure = build_shim(&shim).err().unwrap_or_default();
        if !failure.is_empty() {
            println!("cargo::warning=`watch_process` will fail in this build: {failure}");
            // A path that does not exist has the next build try again.
            println!("cargo::rerun-if-changed=build/failed");
            fs::write(shim, "").expect("the build's directory can be written");
        }
        println!("cargo::rustc-env=SHIM_FAILURE={failure}");
    }
    if cfg!(feature = "tracy-custom") {
        let clients = tracy_clients(&out).unwrap_or_default();
        println!("cargo::rustc-env=TRACY_CLIENTS={clients}");
    }
}

fn build_shim(library: &Path) -> Result<(), String> {
    let cargo = |name| var(name).map_err(|error| format!("{name}: {error}"));
    let mut rustc = Command::new(cargo("RUSTC")?);
    rustc.args(["build/shim.rs", "--edition=2024", "--crate-type=cdylib"]);
    rustc.args(["-Copt-level=s", "-Cpanic=abort", "-Cstrip=symbols"]);
    rustc
        .args(["--target", &cargo("TARGET")?, "-o"])
        .arg(library);
    rustc.args(cargo("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    // The others, such as a sanitizer, would need more than the program has.
    let flags = cargo("CARGO_ENCODED_RUSTFLAGS")?.replace("-C\x1f", "-C");
    rustc.args(
        flags
            .split('\x1f')
            .filter(|flag| flag.starts_with("-Clink") || flag.contains("-crt-static")),
    );

    // With a static C runtime, `rustc` succeeds and writes nothing.
    let _ = fs::remove_file(library);
    let output = rustc.output().map_err(|error| error.to_string())?;
    let errors = String::from_utf8_lossy(&output.stderr);
    let first = errors
        .lines()
        .find(|line| line.starts_with("error"))
        .or(errors.lines().next());
    (library.is_file().then_some(())).ok_or(first.unwrap_or("rustc failed").to_owned())
}

/// The versions of `tracy-client` in the lock file, oldest first, if it has several of Tracy itself.
///
/// They link into one with no error, and nothing else shows it. The file is found only if the
/// target directory lies in the workspace.
fn tracy_clients(out: &Path) -> Option<String> {
    let mut files = out
        .ancestors()
        .map(|directory| directory.join("Cargo.lock"));
    let file = files.find(|file| file.is_file())?;
    println!("cargo::rerun-if-changed={}", file.display());
    let lock = fs::read_to_string(file).ok()?;
    let versions = |package: &str| {
        let name = format!("name = \"{package}\"");
        let pairs = lock.lines().zip(lock.lines().skip(1));
        let found = pairs.filter(|&(first, _)| first == name);
        Vec::from_iter(found.filter_map(|(_, version)| version.split('"').nth(1)))
    };
    (versions("tracy-client-sys").len() > 1).then(|| versions("tracy-client").join(" "))
}
