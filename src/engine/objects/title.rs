//! What automatic zones call an object. Unlike its name, that is the same in every run.

use std::sync::Arc;

use ash::vk;

use super::{Description, Object};

/// The most bytes that a title keeps of one name.
const MAX_LEN: usize = 96;

/// A short name for an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Title {
    pub text: String,
    /// Whether the application chose it, as a debug name.
    pub is_given: bool,
}

impl Title {
    pub(crate) fn new(text: &str, is_given: bool) -> Self {
        let text = text[..text.floor_char_boundary(MAX_LEN)].to_owned();
        Self { text, is_given }
    }

    /// Images and command buffers take turns from frame to frame, as `swapchain 0` and `swapchain 1`.
    pub(crate) fn without_number(mut self) -> Self {
        let stem = self.text.trim_end_matches([']', ')']);
        let start = stem.trim_end_matches(|c: char| c.is_ascii_digit());
        let name = start.trim_end_matches([' ', '_', '-', '#', '[', '(', '.', ':']);
        if self.is_given && !name.is_empty() && name.len() < start.len() && start.len() < stem.len()
        {
            self.text.truncate(name.len());
        }
        self
    }
}

impl Object {
    pub(crate) fn has_debug_name(&self) -> bool {
        !self.debug_name.lock().is_empty()
    }

    /// `None` if only its handle is known.
    pub(crate) fn title(&self) -> Option<Title> {
        let debug_name = self.debug_name.lock();
        if !debug_name.is_empty() {
            return Some(Title::new(&debug_name, true));
        }
        drop(debug_name);
        // A pipeline goes by its fragment shader, if it has one.
        let is_fragment = |part: &&Arc<Object>| {
            matches!(
                part.description,
                Description::Stage(vk::ShaderStageFlags::FRAGMENT, _)
            )
        };
        let part = self.parts.iter().find(is_fragment).or(self.parts.first());
        let part = part.and_then(|part| part.title());
        match &self.description {
            Description::Handle(..) | Description::Parts => part,
            Description::View(format) => {
                part.or_else(|| Some(Title::new(&format!("{format:?}"), false)))
            }
            Description::Code(hash, name) => Some(match name.is_empty() {
                true => Title::new(&format!("shader {:08x}", hash >> 32), false),
                false => Title::new(name, false),
            }),
            Description::Stage(_, entry) => Some(of_stage(&entry.to_string_lossy(), part)),
        }
    }
}

fn of_stage(entry: &str, module: Option<Title>) -> Title {
    const USUAL: [&str; 11] = [
        "", "main", "vs", "fs", "ps", "cs", "vert", "frag", "vertex", "fragment", "compute",
    ];
    let words = entry.to_ascii_lowercase().replace("main", "");
    let says_nothing = words.split('_').all(|word| USUAL.contains(&word));
    match module {
        Some(module) if says_nothing => module,
        Some(module) if module.is_given => Title::new(&format!("{}:{entry}", module.text), true),
        _ => Title::new(entry, false),
    }
}

#[test]
fn an_entry_point_counts_unless_every_shader_could_have_it() {
    let title = |entry, module, is_given| of_stage(entry, Some(Title::new(module, is_given))).text;
    for entry in ["main", "cs_main", "PSMain", "fragment"] {
        assert_eq!(title(entry, "blur.comp", false), "blur.comp");
    }
    assert_eq!(title("horizontal", "blur.comp", false), "horizontal");
    assert_eq!(title("horizontal", "blur", true), "blur:horizontal");
}

#[test]
fn only_a_number_that_stands_apart_is_dropped() {
    let title = |text| Title::new(text, true).without_number().text;
    for text in ["frame 0", "frame_12", "frame[2]", "frame (#3)"] {
        assert_eq!(title(text), "frame");
    }
    for text in ["rgba16", "7", "#7", "depth (main)", "post-"] {
        assert_eq!(title(text), text);
    }
}
