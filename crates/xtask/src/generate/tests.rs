//! The generator on a small invented registry.

use anyhow::Result;

use super::ash::Ash;
use super::registry::Registry;
use super::rules::{Rules, Work};
use super::tables;

const SAMPLE: &str = include_str!("sample.xml");
const ASH: &str = "
    define_handle!(Device, DEVICE);
    define_handle!(CommandBuffer, COMMAND_BUFFER);
    pub struct PaintFeaturesEXT<'a> {}
    pub type PFN_vkCmdPaintEXT = fn();
";
const RULES: Rules = Rules {
    by_hand: &[],
    work: &[Work {
        kind: "Draw",
        count: "paint(flag)",
        commands: "vkCmdPaint*",
    }],
    state: "vkCmdSet*",
};

fn generate(xml: &str, rules: &Rules, file: &str) -> Result<String> {
    let mut ash = Ash::default();
    ash.scan(ASH);
    let files = tables::files(&Registry::parse(xml)?, &ash, rules)?;
    Ok(files
        .into_iter()
        .find(|(name, _)| name.ends_with(file))
        .unwrap()
        .1)
}

fn rows(rules: &Rules, file: &str) -> Vec<String> {
    let text = generate(SAMPLE, rules, file).unwrap();
    let rows = text.lines().filter(|line| line.starts_with(' '));
    rows.map(|row| row.trim().to_owned()).collect()
}

fn error(xml: &str, rules: &Rules) -> String {
    format!("{:#}", generate(xml, rules, "work.rs").unwrap_err())
}

#[test]
fn a_work_command_keeps_its_signature_and_a_provisional_one_is_left_out() {
    let signature = "vkCmdPaint(commandBuffer: vk::CommandBuffer, flag: u64, \
                     ppPairs: *const *const c_void, pId: *mut u32) -> vk::Result";
    assert_eq!(
        rows(&RULES, "work.rs"),
        [signature, "=> Draw, paint(flag);"]
    );
}

#[test]
fn every_alias_has_a_row_with_the_type_from_ash_or_else_from_the_registry() {
    let expected = [
        "vkCmdPaint => generated::work::vkCmdPaint as vk::PFN_vkCmdPaintEXT;",
        "vkCmdPaintEXT => generated::work::vkCmdPaint as vk::PFN_vkCmdPaintEXT;",
        "vkWaitToDry => generated::device_lost::vkWaitToDry as \
         unsafe extern \"system\" fn(vk::Device, u64) -> vk::Result;",
    ];
    assert_eq!(rows(&RULES, "wrappers.rs"), expected);
    assert_eq!(rows(&RULES, "state.rs"), ["c\"vkCmdSetBrush\","]);
}

#[test]
fn a_hand_written_wrapper_replaces_the_generated_one() {
    let rules = Rules {
        by_hand: &[("vkWaitToDry", "paint::wait")],
        ..RULES
    };
    assert_eq!(rows(&rules, "device_lost.rs"), [""; 0]);
    assert!(rows(&rules, "wrappers.rs")[2].starts_with("vkWaitToDry => paint::wait as "));
}

#[test]
fn a_struct_has_its_tag_and_a_layout_for_any_pointer_width() {
    let row = "1000002005 => VkPaintFeatures(i32, *const c_void, [u32; 3], usize, u64) \
               as vk::PaintFeaturesEXT;";
    assert_eq!(rows(&RULES, "structs.rs"), [row]);
}

#[test]
fn the_header_names_the_version() {
    let text = generate(SAMPLE, &RULES, "state.rs").unwrap();
    assert!(text.contains("vk.xml 1.4.7."), "{text}");
}

#[test]
fn a_command_without_a_rule_stops_the_generator() {
    let message = error(SAMPLE, &Rules { work: &[], ..RULES });
    assert!(
        message.contains("no rule covers [\"vkCmdPaint\"]"),
        "{message}"
    );
}

#[test]
fn a_command_that_does_work_is_not_taken_for_state_by_its_name() {
    let message = error(&SAMPLE.replace("\"state\"", "\"action,state\""), &RULES);
    assert!(
        message.contains("no rule covers [\"vkCmdSetBrush\"]"),
        "{message}"
    );
}

#[test]
fn a_rule_for_a_provisional_command_stops_the_generator() {
    let message = error(
        SAMPLE,
        &Rules {
            by_hand: &[("vkCmdPaintDraft", "paint::draft")],
            ..RULES
        },
    );
    assert!(
        message.contains("{\"vkCmdPaintDraft\"} cover no command"),
        "{message}"
    );
}

#[test]
fn a_member_of_unknown_size_stops_the_generator() {
    let message = error(&SAMPLE.replace("size</name>", "size</name>[2]"), &RULES);
    assert!(
        message.contains("VkPaintFeatures: `size` is an array"),
        "{message}"
    );
}
