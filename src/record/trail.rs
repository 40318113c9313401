//! The crash breadcrumbs of one recording: one mark for all the edges between two commands.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use smallvec::SmallVec;

use super::passes::Place;
use super::{Recorder, Usage, ZoneKind};
use crate::model::QueueKind;
use crate::vulkan::{Cmd, Gpu, Mechanism, Page};

/// A checkpoint is a trail's number, and a mark's in these low bits.
const MARK_BITS: u32 = usize::BITS * 3 / 8;

/// Marks count from 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Marks {
    pub start: u32,
    pub end: u32,
    pub widened: bool,
}

pub(crate) struct Trail {
    /// In the order of the log's zones. `None` for one that lies too deep.
    pub zones: Vec<Option<Marks>>,
    /// For each of the log's calls, how many marks come before it.
    pub calls: Vec<u32>,
    /// The mark after the last command, which may never have found a legal place.
    pub end: u32,
    pub(super) pages: Vec<Page>,
    /// `None` where no mark is legal, or where runs would overwrite each other's.
    mechanism: Option<Mechanism>,
    number: usize,
    depth: u32,
    written: u32,
    /// A zone has ended since the last mark.
    owed: bool,

    runs: AtomicU32,
}

impl Trail {
    /// Wipes the marks of the last run, which has completed, and returns the new run's number.
    pub(crate) fn start_run(&self) -> u32 {
        let run = self.runs.fetch_add(1, Relaxed);
        if run > 0 {
            self.pages.iter().for_each(Page::clear_words);
        }
        run.wrapping_add(1)
    }

    /// How many marks a run has left in memory, or `u32::MAX` if a later run has followed it.
    pub(crate) fn reached(&self, run: u32) -> Option<u32> {
        self.mechanism
            .filter(|&mechanism| mechanism != Mechanism::Checkpoints && self.written > 0)?;
        let is_set = |&mark: &u32| {
            self.pages[mark as usize / Page::WORDS].word(mark as usize % Page::WORDS) != 0
        };
        let reached = (0..self.written).rfind(is_set).map_or(0, |last| last + 1);
        Some(if self.runs.load(Relaxed) == run {
            reached
        } else {
            u32::MAX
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
        match self.mechanism {
            Some(Mechanism::Fills) => place == Place::Outside,
            Some(_) => place.slots().is_some(),
            None => false,
        }
    }

    /// Returns whether a mark stands here now.
    fn mark(&mut self, gpu: &Gpu, cmd: Cmd, place: Place) -> bool {
        if !self.is_legal(place) || self.written + 1 == 1 << MARK_BITS {
            return false;
        }
        if self.mechanism == Some(Mechanism::Checkpoints) {
            cmd.checkpoint(gpu, self.number << MARK_BITS | (self.written + 1) as usize);
        } else {
            // Each mark has a word of its own, as two writes of one word are a hazard.
            let (page, word) = (
                self.written as usize / Page::WORDS,
                self.written as usize % Page::WORDS,
            );
            self.pages.extend(
                (page == self.pages.len())
                    .then(|| gpu.take_page().ok())
                    .flatten(),
            );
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
        let settings = device.hub.options.breadcrumbs.as_ref()?;
        let usable = |&mechanism: &Mechanism| {
            let queue_allows = match gpu.family(self.origin.family).kind() {
                QueueKind::Graphics | QueueKind::Compute => true,
                // Vulkan 1.0 has no fill on a transfer queue.
                QueueKind::Transfer => {
                    mechanism != Mechanism::Fills
                        || gpu.handles.api_version >= ash::vk::API_VERSION_1_1
                }
                _ => false,
            };
            queue_allows
                && !self.origin.protected
                && (usage != Usage::Simultaneous || mechanism == Mechanism::Checkpoints)
        };
        Some(Box::new(Trail {
            zones: Vec::new(),
            calls: Vec::new(),
            end: u32::MAX,
            pages: Vec::new(),
            mechanism: Some(gpu.mechanism()).filter(usable),
            number: NEXT_NUMBER.fetch_add(1, Relaxed) % (1 << (usize::BITS - MARK_BITS)),
            depth: settings.depth.try_into().unwrap_or(u32::MAX),
            written: 0,
            owed: true,

            runs: AtomicU32::new(0),
        }))
    }

    pub(super) fn stop_marking(&mut self) {
        if let Some(trail) = &mut self.stack.log.trail {
            trail.mechanism = None;
        }
    }

    /// Leaves one mark for the edges here, before a command that leads to `next`, or at the end.
    ///
    /// Where no mark is legal, a zone starts at the last one and ends at the next.
    pub(super) fn leave_mark(&mut self, cmd: Cmd, next: Option<Place>) {
        let (unended, log) = self.stack.unended_and_log();
        let Some(trail) = log.trail.as_deref_mut() else {
            return;
        };
        // Labels of earlier command buffers take no level.
        let base = u32::from(log.zones.first().is_some_and(|zone| !zone.is_real()));
        let is_marked = |zone: &super::Recorded| {
            matches!(zone.kind, ZoneKind::Span | ZoneKind::Label) && zone.depth - base < trail.depth
        };
        let starting: SmallVec<[bool; 16]> = log.zones[trail.zones.len()..]
            .iter()
            .map(is_marked)
            .collect();
        let is_open = |marks: &Marks| marks.end == u32::MAX;
        let ends = unended.iter().any(|&zone| {
            trail
                .zones
                .get(zone as usize)
                .and_then(Option::as_ref)
                .is_some_and(is_open)
        });

        trail.owed |= ends || next.is_none_or(|next| !trail.is_legal(next));
        let exact = (trail.owed || starting.contains(&true))
            && trail.mark(&self.origin.device.gpu, cmd, self.pass.place);
        let (start, end) = (trail.written, trail.written + u32::from(!exact));
        for &zone in unended {
            if let Some(marks) = trail
                .zones
                .get_mut(zone as usize)
                .and_then(Option::as_mut)
                .filter(|marks| is_open(marks))
            {
                (marks.end, marks.widened) = (end, marks.widened || !exact);
            }
        }
        let marks = Marks {
            start,
            end: u32::MAX,
            widened: !exact,
        };
        trail
            .zones
            .extend(starting.into_iter().map(|marked| marked.then_some(marks)));
        trail.end = end;
    }
}
