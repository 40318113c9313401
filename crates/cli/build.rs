//! Builds the layer, which the command embeds. Cargo cannot yet make one package's library an input
//! of another, so this runs a second Cargo.

use std::env::var;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    let cargo = |name: &str| var(name).unwrap_or_else(|error| panic!("{name}: {error}"));
    for input in [
        "../layer/src",
        "../../src",
        "../../build",
        "../../Cargo.toml",
    ] {
        println!("cargo::rerun-if-changed={input}");
    }
    for file in ["Cargo.toml", "Cargo.lock", "build.rs"] {
        println!("cargo::rerun-if-changed=../layer/{file}");
    }
    if cfg!(clippy) {
        // Nothing is run, so any file will do.
        println!("cargo::rustc-env=LAYER=../build.rs");
        return;
    }

    let (target, profile) = (cargo("TARGET"), cargo("PROFILE"));
    // Tests name one directory for all builds, as each set of features has another `OUT_DIR`.
    println!("cargo::rerun-if-env-changed=LAYER_TARGET_DIR");
    let directory = PathBuf::from(var("LAYER_TARGET_DIR").unwrap_or_else(|_| cargo("OUT_DIR")));
    let mut build = Command::new(cargo("CARGO"));
    build.args(["build", "--locked"]);
    build.args(["--manifest-path=../layer/Cargo.toml", "--target", &target]);
    build.args((profile == "release").then_some("--release"));
    // A directory that both Cargos lock would have them wait for each other.
    build.env("CARGO_TARGET_DIR", &directory);
    build.env("CARGO_BUILD_BUILD_DIR", &directory);
    if cargo("CARGO_CFG_TARGET_OS") != "windows" {
        // Tracy's allocator asks for static thread-local storage, of which a process has too little
        // left by the time that it loads a layer.
        build.env("TRACY_CLIENT_SYS_CXXFLAGS", "-Dtls_model(model)=");
    }
    let status = build.status().expect("Cargo can start itself");
    assert!(status.success(), "the layer could not be built");

    let name = match &*cargo("CARGO_CFG_TARGET_OS") {
        "windows" => "tracing_vulkan_layer.dll",
        "macos" => "libtracing_vulkan_layer.dylib",
        _ => "libtracing_vulkan_layer.so",
    };
    let library = directory.join(target).join(profile).join(name);
    println!("cargo::rustc-env=LAYER={}", library.display());
}
