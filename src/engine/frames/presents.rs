//! Tells which presents end frames, in a program that may have several windows.
//!
//! There are as many frames as the busiest swapchain has presents. So a present ends a frame unless
//! its swapchain is only catching up with frames that another has ended.

use parking_lot::Mutex;
use smallvec::SmallVec;

/// The most frames that a swapchain has to catch up with. A slow window can present this often in a
/// row without ending a frame, and takes this long to count once the others are minimized.
const MAX_BEHIND: u32 = 3;
/// How many frames a present may come after the submit that marks the same end.
const MAX_MARKED: usize = 8;

/// The swapchains of one profiler's devices, and the frame ends that the program has marked.
#[derive(Debug, Default)]
pub(crate) struct Presents(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    swapchains: SmallVec<[Swapchain; 8]>,
    /// The program's ids of the last frames whose ends it marked, and where it did so.
    marked: SmallVec<[(u64, MarkedIn); MAX_MARKED]>,
}

#[derive(Debug)]
struct Swapchain {
    handle: u64,
    /// The frames that have ended without a present of its own.
    behind: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum MarkedIn {
    Submit,
    Present,
}

impl Presents {
    /// Counts one call that presents these swapchains.
    pub(crate) fn ends_frame(&self, presented: impl Iterator<Item = u64> + Clone) -> bool {
        self.0.lock().count(presented)
    }

    /// Like `ends_frame`, for a present that the program marks as the end of the frame `id`.
    ///
    /// A program may mark one frame in its last submit and in each window's present. It may also
    /// give all frames one id, so a repeated id alone does not show that the frame has ended.
    pub(crate) fn ends_marked_frame(
        &self,
        presented: impl Iterator<Item = u64> + Clone,
        id: u64,
    ) -> bool {
        let mut state = self.0.lock();
        let leads = state.count(presented);
        if state.marked.contains(&(id, MarkedIn::Submit)) {
            return false;
        }
        let is_repeat = state.marked.last() == Some(&(id, MarkedIn::Present));
        state.mark(id, MarkedIn::Present);
        leads || !is_repeat
    }

    /// A submit or a sparse bind has ended the frame `id`.
    pub(crate) fn marked_in_submit(&self, id: u64) {
        self.0.lock().mark(id, MarkedIn::Submit);
    }

    /// A swapchain was recreated, or destroyed.
    pub(crate) fn replace(&self, old: u64, new: Option<u64>) {
        let swapchains = &mut self.0.lock().swapchains;
        let Some(index) = swapchains.iter().position(|known| known.handle == old) else {
            return;
        };
        if let Some(new) = new {
            swapchains[index].handle = new;
            return;
        }
        swapchains.remove(index);
        // The busiest of the rest counts from its next present on.
        let least = swapchains.iter().map(|rest| rest.behind).min().unwrap_or(0);
        swapchains.iter_mut().for_each(|rest| rest.behind -= least);
    }
}

impl State {
    fn mark(&mut self, id: u64, place: MarkedIn) {
        if self.marked.len() == MAX_MARKED {
            self.marked.remove(0);
        }
        self.marked.push((id, place));
    }

    fn count(&mut self, presented: impl Iterator<Item = u64> + Clone) -> bool {
        // A new window's first present belongs to the frame that the others have just ended.
        let behind = u32::from(!self.swapchains.is_empty());
        for handle in presented.clone() {
            if !self.swapchains.iter().any(|known| known.handle == handle) {
                self.swapchains.push(Swapchain { handle, behind });
            }
        }
        let presents = |known: &Swapchain| presented.clone().any(|handle| handle == known.handle);
        let ends = (self.swapchains.iter()).any(|known| known.behind == 0 && presents(known));
        for known in &mut self.swapchains {
            let behind = known.behind + u32::from(ends) - u32::from(presents(known));
            known.behind = behind.min(MAX_BEHIND);
        }
        ends
    }
}
