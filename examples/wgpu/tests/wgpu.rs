//! The example as a user runs it, under the validation layer.

use std::process::Command;

/// What it prints, and what it logs.
fn run(more: &[&str]) -> (String, String) {
    let mut output = Default::default();
    testkit::despite_load(|| {
        output = run_once(more);
        compare_times(&output.0)
    });
    output
}

fn run_once(more: &[&str]) -> (String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wgpu-example"));
    // Old validation layers do not know that a shader's source can be WGSL, nor all the properties
    // that wgpu asks of a newer driver.
    let unknown = std::env::join_paths([
        "UNASSIGNED-CoreValidation-Shader-InconsistentSpirv",
        "VUID-VkPhysicalDeviceProperties2-pNext-pNext",
    ]);
    command.env("VK_LAYER_MESSAGE_ID_FILTER", unknown.unwrap());
    let output = command
        .args(["--validate", "--study"])
        .args(more)
        .output()
        .unwrap();
    let [text, log] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(
        output.status.success() && text.contains("Zones lost: 0."),
        "{text}{log}"
    );
    assert!(
        !(text.clone() + &log).to_lowercase().contains("validation"),
        "{text}{log}"
    );
    (text, log)
}

fn compare_times(text: &str) -> Result<(), String> {
    let passes = Vec::from_iter(
        text.lines()
            .filter(|line| line.contains("wgpu's timestamps")),
    );
    assert_eq!(passes.len(), 3);
    // The first pass is a dispatch.
    let wrong = usize::from(text.contains("times can be wrong on lavapipe"));
    for line in &passes[wrong..] {
        let times = Vec::from_iter(line.split(' ').filter_map(|word| word.parse::<f64>().ok()));
        // A busy machine may pause lavapipe between wgpu's timestamp and ours in most frames.
        let gap = match text.contains("llvmpipe") {
            true => times[2],
            false => (times[0] - times[1]).abs(),
        };
        if gap > (0.02 * times[1]).max(5.0) {
            return Err(text.to_owned());
        }
    }
    Ok(())
}

fn assert_studied(text: &str, zones: [&str; 3]) {
    for zone in zones {
        let is_row = |line: &str| line.ends_with(&format!("  {zone}"));
        assert!(
            text.lines().any(is_row) && text.contains(&format!("`{zone}` costs")),
            "{text}"
        );
    }
}

#[test]
fn with_labels_each_pass_is_one_zone_of_its_name() {
    let (text, log) = run(&["--labels"]);
    assert_studied(&text, ["particles", "lighting", "post"]);
    assert!(
        !text.contains("simulate") && !log.contains("WGPU_DEBUG"),
        "{text}{log}"
    );
}

#[test]
fn with_no_labels_each_pass_is_a_zone_and_a_notice_says_how_to_name_them() {
    let (text, log) = run(&[]);
    let shade = "shade → R16G16B16A16_SFLOAT 256×256";
    assert_studied(
        &text,
        ["simulate", shade, "tonemap → R8G8B8A8_UNORM 256×256"],
    );
    assert!(log.contains("WGPU_DEBUG=1"), "{log}");
}
