//! Beside other layers, in any order.

use std::fs;
use std::path::{Path, PathBuf};

use testkit::rig::{Config, Gpu, load};

use crate::{again, render, role, succeed, watching};

const VALIDATION: &str = "VK_LAYER_KHRONOS_validation";
const OVERLAY: &str = "VK_LAYER_MESA_overlay";
const OURS: &str = "VK_LAYER_TRACING_VULKAN_process";
const SYSTEM: &str = "/usr/share/vulkan/explicit_layer.d";

/// The layers of the story's device, from the application down, as the loader logs them.
fn chain(configure: impl FnOnce(&mut std::process::Command, &Path)) -> Vec<String> {
    if role().is_some() {
        let capture = watching();
        let gpu = Gpu::new(load(), &Config::default());
        assert_eq!(render(&gpu, &capture), "pass,pass");
        capture.assert_no_loss();
        drop(gpu);
        std::process::exit(0);
    }
    let temporary = tempfile::tempdir().unwrap();
    let mut command = again("story", temporary.path());
    configure(
        command.env("VK_LOADER_DEBUG", "layer,warn,error"),
        temporary.path(),
    );
    let log = String::from_utf8(succeed(&mut command).stderr).unwrap();
    let is_complaint = |line: &str| line.contains("WARNING") || line.contains("ERROR");
    let mut own = log
        .lines()
        .filter(|line| line.to_lowercase().contains("tracing_vulkan"));
    // Old loaders say this of any implicit layer.
    let is_complaint = |line: &str| is_complaint(line) && !line.contains(r#"resolve symbol """#);
    assert!(!own.any(is_complaint), "{log}");
    let (_, stack) = log.split_once("vkCreateDevice layer callstack").unwrap();
    let lines = stack.lines().take_while(|line| !line.contains("<Device>"));
    let names = lines.filter_map(|line| line.split_whitespace().last());
    names
        .filter(|name| name.starts_with("VK_LAYER_"))
        .map(str::to_owned)
        .collect()
}

fn explicit_layers() -> PathBuf {
    std::env::var_os("VK_LAYER_PATH").map_or(SYSTEM.into(), PathBuf::from)
}

#[test]
fn above_validation_and_mesas_layers_with_the_users_own_variables() {
    let layers = chain(|command, _| {
        let paths = std::env::join_paths([explicit_layers(), SYSTEM.into()]).unwrap();
        command
            .env("VK_LAYER_PATH", paths)
            .env("VK_INSTANCE_LAYERS", OVERLAY);
    });
    assert_eq!(layers[0], OURS);
    assert!(
        layers.ends_with(&[OVERLAY, VALIDATION].map(String::from)),
        "{layers:?}"
    );
}

#[test]
fn below_validation_and_mesas_layers() {
    // Implicit layers in the user's own directory come first.
    let layers = chain(|command, home| {
        let implicit = home.join("vulkan/implicit_layer.d");
        fs::create_dir_all(&implicit).unwrap();
        for manifest in [
            explicit_layers().join("VkLayer_khronos_validation.json"),
            Path::new(SYSTEM).join("VkLayer_MESA_overlay.json"),
            Path::new(SYSTEM).join("../implicit_layer.d/VkLayer_MESA_device_select.json"),
        ] {
            let mut json: serde_json::Value =
                serde_json::from_slice(&fs::read(&manifest).unwrap()).unwrap();
            json["layer"]["disable_environment"] = serde_json::json!({"NEVER": "1"});
            fs::write(
                implicit.join(manifest.file_name().unwrap()),
                json.to_string(),
            )
            .unwrap();
        }
        command.env("XDG_CONFIG_HOME", home);
    });
    assert_eq!(layers.last().unwrap(), OURS, "{layers:?}");
    assert!(
        [VALIDATION, OVERLAY]
            .iter()
            .all(|name| layers.contains(&name.to_string())),
        "{layers:?}"
    );
}
