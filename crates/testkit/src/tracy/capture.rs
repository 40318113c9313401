//! What a viewer would show. Times are nanoseconds on its timeline.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug)]
pub struct Capture {
    pub tracks: Vec<Track>,
    /// Each thread's CPU zones, parents before children.
    pub threads: Vec<Vec<Zone>>,
    /// The names of those threads, in the same order.
    pub thread_names: Vec<String>,
    /// In the order of their arrival.
    pub messages: Vec<Message>,
    /// The marks of each frame set. The main set's name is empty.
    pub frames: BTreeMap<String, Vec<i64>>,
    pub plots: BTreeMap<String, Vec<f64>>,
    /// The names of the plots that are drawn in steps.
    pub stepped_plots: BTreeSet<String>,
    pub source_locations: usize,
    pub(super) on_demand: bool,
}

#[derive(Debug)]
pub struct Message {
    pub thread: String,
    pub text: String,
    pub color: Option<u32>,
}

#[derive(Debug)]
pub struct Track {
    pub name: String,
    /// What the tooltip of its zones says, which is `???` for a thread that has sent nothing.
    pub thread: String,
    /// Parents before children.
    pub zones: Vec<Zone>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Location {
    pub name: String,
    pub function: String,
    pub file: String,
    pub line: u32,
    pub color: u32,
}

#[derive(Clone, Debug)]
pub struct Zone {
    pub at: Location,
    pub depth: usize,
    pub start: i64,
    /// `None` while it is open.
    pub end: Option<i64>,
    pub text: String,
    /// What the viewer shows in place of the location's name and colour.
    pub own_name: Option<String>,
    pub own_color: Option<u32>,
}

impl Capture {
    pub fn gpu_zones(&self) -> Vec<&Zone> {
        self.tracks.iter().flat_map(|track| &track.zones).collect()
    }

    /// Without Vulkan's calls, and the zone by which the crate finds out that the client is not
    /// on-demand.
    pub fn cpu_zones(&self) -> Vec<&Zone> {
        let zones = self.threads.iter().flatten();
        zones
            .filter(|zone| self.on_demand || zone.at.name != "tracing-vulkan")
            .filter(|zone| !zone.at.name.starts_with("vk"))
            .collect()
    }
}

/// The names, each after a dot for each of its ancestors.
pub fn outline<'a>(zones: impl IntoIterator<Item = &'a Zone>) -> Vec<String> {
    let line = |zone: &Zone| ".".repeat(zone.depth) + &zone.at.name;
    zones.into_iter().map(line).collect()
}
