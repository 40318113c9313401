//! Chooses the one swapchain whose presents end frames.

use parking_lot::Mutex;
use smallvec::SmallVec;

/// Presents of another swapchain, with none of the chosen one between, before it takes over.
/// That happens when the chosen one's window is minimized.
const TAKEOVER: u32 = 4;

/// Tells whether a present ends a frame, in a program that may have several windows.
#[derive(Debug, Default)]
pub(crate) struct Presents(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    chosen: Option<u64>,
    /// The other swapchains, and how often each has presented in this frame.
    others: SmallVec<[(u64, u32); 8]>,
}

impl Presents {
    pub(crate) fn ends_frame(&self, mut swapchains: impl Iterator<Item = u64>) -> bool {
        let mut state = self.0.lock();
        let ends = swapchains.any(|swapchain| state.counts(swapchain));
        if ends {
            state.others.clear();
        }
        ends
    }

    /// A swapchain was recreated, or destroyed.
    pub(crate) fn replace(&self, old: u64, new: Option<u64>) {
        let mut state = self.0.lock();
        if state.chosen == Some(old) {
            state.chosen = new;
        }
    }
}

impl State {
    fn counts(&mut self, swapchain: u64) -> bool {
        if *self.chosen.get_or_insert(swapchain) == swapchain {
            return true;
        }
        let Some((_, presents)) = self
            .others
            .iter_mut()
            .find(|(other, _)| *other == swapchain)
        else {
            self.others.push((swapchain, 1));
            return false;
        };
        *presents += 1;
        if *presents == TAKEOVER {
            self.chosen = Some(swapchain);
        }
        self.chosen == Some(swapchain)
    }
}
