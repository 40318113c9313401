//! A profiler's frame marks, and its plot of the GPU's frame time.

use std::ffi::CStr;
use std::sync::OnceLock;

use super::client::{Client, TimePlot, leak};
use super::right_of_way::FRAME_MARKS;
use crate::model::Frame;
use crate::model::fork::Mutex;

/// One of Tracy's frame sets. Two profilers in one set would halve its frame times.
#[derive(Clone, Copy)]
struct FrameSet {
    /// The main set has none.
    name: Option<&'static CStr>,
    gpu_time: TimePlot,
}

/// Every frame set so far, the main one first, each with whether a profiler is using it.
static FRAME_SETS: Mutex<Vec<(FrameSet, bool)>> = Mutex::new(Vec::new());

/// One profiler's frames. It takes a frame set when the first one ends.
pub(super) struct Frames {
    client: Client,
    may_use_main_set: bool,
    set: OnceLock<FrameSet>,
}

impl Frames {
    pub(super) fn new(client: Client, may_use_main_set: bool) -> Self {
        Self {
            client,
            may_use_main_set,
            set: OnceLock::new(),
        }
    }

    pub(super) fn mark_end(&self) {
        let name = self.set().name;
        FRAME_MARKS.take(|| self.client.end_frame(name));
    }

    /// Leaves out a frame whose time lacks some of its work, as that would look like a fast one.
    pub(super) fn plot_gpu_time(&self, frame: &Frame) {
        let is_whole = !frame.is_partial() && !frame.is_remainder();
        let is_measured = frame.is_fully_timed() && frame.lost_command_buffers() == 0;
        if is_whole && is_measured && self.client.is_collecting() {
            self.set().gpu_time.add(frame.gpu_time());
        }
    }

    fn set(&self) -> &FrameSet {
        self.set.get_or_init(|| {
            let mut sets = FRAME_SETS.lock();
            let first = usize::from(!self.may_use_main_set);
            loop {
                if let Some((set, held)) = sets.iter_mut().skip(first).find(|(_, held)| !held) {
                    *held = true;
                    return *set;
                }
                let set = FrameSet::new(self.client, sets.len());
                sets.push((set, false));
            }
        })
    }
}

impl Drop for Frames {
    fn drop(&mut self) {
        if let Some(own) = self.set.get()
            && let Some((_, held)) = FRAME_SETS.lock().iter_mut().find(|s| s.0.name == own.name)
        {
            *held = false;
        }
    }
}

impl FrameSet {
    fn new(client: Client, number: usize) -> Self {
        let name = match number {
            0 => None,
            1 => Some("Vulkan".to_owned()),
            _ => Some(format!("Vulkan {number}")),
        };
        Self {
            gpu_time: client.new_time_plot("GPU frame time", name.as_deref()),
            name: name.as_deref().map(leak),
        }
    }
}
