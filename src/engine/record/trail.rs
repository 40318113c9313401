//! The crash breadcrumbs of one recording: one mark for all the edges between two commands.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize, fence};

use ash::vk;
use smallvec::SmallVec;

use super::passes::Place;
use super::{Recorded, Recorder, Usage, ZoneKind};
use crate::engine::device::{Cmd, Gpu, Mechanism, Page};
use crate::model::QueueKind;

/// A checkpoint is a trail's number, and a mark's in these low bits.
const MARK_BITS: u32 = usize::BITS * 3 / 8;

/// The marks around a zone. They count from 1, so a start of 0 lies before the recording, and an
/// end beyond its last mark lies after it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Marks {
    pub start: u32,
    pub end: u32,
    pub widened: bool,
}

impl Marks {
    const OPEN: u32 = u32::MAX;
    const NONE: Self = Self {
        start: 0,
        end: Self::OPEN,
        widened: true,
    };
}

pub(crate) struct Trail {
    /// In the order of the log's zones. `None` for one that lies too deep.
    pub zones: Vec<Option<Marks>>,
    /// For each of the log's calls, how many marks come before it.
    pub calls: Vec<u32>,
    /// Around all of its commands.
    pub whole: Marks,
    pub(super) pages: Vec<Page>,
    mechanism: Mechanism,
    /// Not where no mark is legal, or where runs would overwrite each other's.
    may_mark: bool,
    simultaneous: bool,
    number: usize,
    depth: u32,
    written: u32,
    /// The next legal place needs a mark.
    owed: bool,
    runs: AtomicU32,
    /// How many marks the run before the latest left.
    previous: AtomicU32,
}

impl Trail {
    pub(crate) fn written(&self) -> u32 {
        self.written
    }

    /// Wipes the marks of the last run, which is over, and returns the new run's number.
    pub(crate) fn start_run(&self) -> u32 {
        let repeats = self.runs.load(Relaxed) > 0;
        if repeats {
            self.previous.store(self.landed(), Relaxed);
        }
        let run = self.runs.fetch_add(1, Release).wrapping_add(1);
        if repeats {
            // A reader that sees a wiped word must see the new run too.
            fence(Release);
            self.pages.iter().for_each(Page::clear_words);
        }
        run
    }

    /// Whether a later run proves that this one is over.
    pub(crate) fn has_run_since(&self, run: u32) -> bool {
        !self.simultaneous && self.runs.load(Relaxed) != run
    }

    /// The last mark that stands in memory, or 0.
    fn landed(&self) -> u32 {
        let has_landed = |&index: &u32| {
            let page = self.pages.get(index as usize / Page::WORDS);
            page.is_some_and(|page| page.has_mark(index as usize % Page::WORDS))
        };
        (0..self.written)
            .rfind(has_landed)
            .map_or(0, |last| last + 1)
    }

    /// The last mark that a run has left, or 0. `None` if it leaves none in memory.
    pub(crate) fn reached(&self, run: u32) -> Option<u32> {
        if self.pages.is_empty() {
            return None;
        }
        let landed = self.landed();
        fence(Acquire);
        Some(match self.runs.load(Acquire).wrapping_sub(run) {
            0 => landed,
            1 => self.previous.load(Relaxed),
            _ => self.written,
        })
    }

    /// Which of this trail's marks a checkpoint is.
    pub(crate) fn mark_of(&self, checkpoint: usize) -> Option<u32> {
        (checkpoint >> MARK_BITS == self.number).then_some((checkpoint % (1 << MARK_BITS)) as u32)
    }

    pub(super) fn note_call(&mut self) {
        self.calls.push(self.written);
    }

    fn is_legal(&self, place: Place) -> bool {
        self.may_mark
            && match self.mechanism {
                Mechanism::Fills => place == Place::Outside,
                Mechanism::BufferMarkers | Mechanism::Checkpoints => place.slots().is_some(),
            }
    }

    /// Returns whether a mark stands here now.
    fn mark(&mut self, gpu: &Gpu, cmd: Cmd, place: Place) -> bool {
        if !self.is_legal(place) || self.written + 1 == 1 << MARK_BITS {
            return false;
        }
        if self.mechanism == Mechanism::Checkpoints {
            cmd.checkpoint(gpu, self.number << MARK_BITS | (self.written + 1) as usize);
        } else {
            // Each mark has a word of its own, as two writes of one word are a hazard.
            let (page, word) = (
                self.written as usize / Page::WORDS,
                self.written as usize % Page::WORDS,
            );
            if page == self.pages.len() {
                self.pages.extend(gpu.take_page().ok());
            }
            let Some(page) = self.pages.get(page) else {
                return false;
            };
            cmd.mark_in_memory(gpu, page, word);
        }
        self.written += 1;
        self.owed = false;
        true
    }
}

impl Recorder {
    pub(super) fn new_trail(&self, usage: Usage) -> Option<Box<Trail>> {
        static NEXT_NUMBER: AtomicUsize = AtomicUsize::new(1);

        let (device, gpu) = (&self.origin.device, &self.origin.device.gpu);
        let settings = device.profiler.options.breadcrumbs.as_ref()?;
        let (mechanism, family) = (gpu.mechanism(), gpu.family(self.origin.family));
        let video = vk::QueueFlags::VIDEO_DECODE_KHR | vk::QueueFlags::VIDEO_ENCODE_KHR;
        let family_allows = match family.kind() {
            // No mark is legal in a video coding scope, which we do not follow.
            _ if family.flags.intersects(video) => false,
            QueueKind::Graphics | QueueKind::Compute => true,
            // Vulkan 1.0 has no fill on a transfer queue.
            QueueKind::Transfer => {
                mechanism != Mechanism::Fills || gpu.handles.api_version >= vk::API_VERSION_1_1
            }
            _ => false,
        };
        let simultaneous = usage == Usage::Simultaneous;
        Some(Box::new(Trail {
            zones: Vec::new(),
            calls: Vec::new(),
            whole: Marks::NONE,
            pages: Vec::new(),
            mechanism,
            may_mark: family_allows
                && !self.origin.protected
                && (!simultaneous || mechanism == Mechanism::Checkpoints),
            simultaneous,
            number: NEXT_NUMBER.fetch_add(1, Relaxed) % (1 << (usize::BITS - MARK_BITS)),
            depth: settings.depth.try_into().unwrap_or(u32::MAX),
            written: 0,
            owed: true,
            runs: AtomicU32::new(0),
            previous: AtomicU32::new(0),
        }))
    }

    pub(super) fn stop_marking(&mut self) {
        if let Some(trail) = &mut self.stack.log.trail {
            trail.may_mark = false;
        }
    }

    /// Leaves one mark for the edges here, before a command that leads to `next`, or at the end.
    ///
    /// Where no mark is legal, a zone starts at the last one and ends at the next.
    pub(super) fn leave_mark(&mut self, cmd: Cmd, next: Option<Place>) {
        let open_zones = self.stack.depth;
        let (unended, log) = self.stack.unended_and_log();
        let Some(trail) = log.trail.as_deref_mut() else {
            return;
        };
        // Labels of earlier command buffers take no level.
        let base = u32::from(log.zones.first().is_some_and(|zone| !zone.is_real()));
        let levels = trail.depth.saturating_add(base);
        let is_marked = |zone: &Recorded| {
            matches!(zone.kind, ZoneKind::Span | ZoneKind::Label) && zone.depth < levels
        };
        let starting = &log.zones[trail.zones.len()..];
        let is_open = |&&zone: &&u32| {
            let marks = trail.zones.get(zone as usize).copied().flatten();
            marks.is_some_and(|marks| marks.end == Marks::OPEN)
        };
        let ending: SmallVec<[u32; 16]> = unended.iter().filter(is_open).copied().collect();

        // A zone may yet start where no mark is legal, unless it would lie too deep.
        let goes_dark = next.is_none_or(|next| open_zones < levels && !trail.is_legal(next));
        trail.owed |= goes_dark || !ending.is_empty();
        let exact = (trail.owed || starting.iter().any(is_marked))
            && trail.mark(&self.origin.device.gpu, cmd, self.pass.place);

        let end = trail.written + u32::from(!exact);
        for zone in ending {
            if let Some(marks) = &mut trail.zones[zone as usize] {
                marks.end = end;
                marks.widened |= !exact;
            }
        }
        let marks = Marks {
            start: trail.written,
            end: Marks::OPEN,
            widened: !exact,
        };
        let marked = starting.iter().map(|zone| is_marked(zone).then_some(marks));
        trail.zones.extend(marked);
        if trail.whole.end == Marks::OPEN {
            trail.whole.start = trail.written;
        }
        trail.whole.end = end;
        if trail.owed && next.is_some_and(|next| trail.is_legal(next)) {
            self.disturb();
        }
    }
}
