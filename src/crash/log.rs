//! The crash breadcrumbs of one recording: one marker for all the edges between two commands.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize, fence};

use ash::vk;

use super::Mechanism;
use super::markers::{Markers, clear_markers, last_marker};
use crate::engine::device::{Page, Pages};
use crate::engine::extension::{BeginInfo, Edge, Place, RecordingExtension, Usage, Writer};
use crate::engine::log::{Log, ZoneKind};
use crate::model::QueueKind;

/// A checkpoint's value has its marker's number in this many low bits, and its recording's number
/// above them.
const MARKER_BITS: u32 = usize::BITS * 3 / 8;

/// The markers around a zone. They count from 1, so a start of 0 lies before the recording, and an
/// end beyond its last marker lies after it.
#[derive(Clone, Copy, Debug)]
pub(super) struct MarkerRange {
    pub start: u32,
    pub end: u32,
    pub widened: bool,
}

impl MarkerRange {
    const OPEN: u32 = u32::MAX;
    const NONE: Self = Self {
        start: 0,
        end: Self::OPEN,
        widened: true,
    };
}

/// Which markers one recording writes, and which zones lie between them.
pub(super) struct BreadcrumbLog {
    /// In the order of the log's zones. `None` for one that lies too deep.
    pub zones: Vec<Option<MarkerRange>>,
    /// For each of the log's calls, how many markers come before it.
    pub calls: Vec<u32>,
    /// Around all of its commands.
    pub whole: MarkerRange,
    pages: Vec<Page>,
    page_pool: Arc<Pages>,
    markers: Arc<Markers>,
    /// False where no marker is legal, and where overlapping runs would overwrite each other's.
    may_write: bool,
    simultaneous: bool,
    /// Tells its checkpoints from those of other recordings.
    number: usize,
    /// How many levels of zones get markers.
    levels: u32,
    written: u32,
    /// The next legal place needs a marker.
    owed: bool,
    runs: AtomicU32,
    /// How many markers the run before the latest left.
    previous: AtomicU32,
}

impl BreadcrumbLog {
    pub(super) fn new(
        markers: &Arc<Markers>,
        pages: &Arc<Pages>,
        levels: usize,
        info: &BeginInfo,
    ) -> Self {
        static NEXT_NUMBER: AtomicUsize = AtomicUsize::new(1);

        let (mechanism, family) = (markers.mechanism(), markers.raw.family(info.family));
        let video = vk::QueueFlags::VIDEO_DECODE_KHR | vk::QueueFlags::VIDEO_ENCODE_KHR;
        let family_allows = match family.kind() {
            // No marker is legal in a video coding scope, which we do not follow.
            _ if family.flags.intersects(video) => false,
            QueueKind::Graphics | QueueKind::Compute => true,
            // Vulkan 1.0 has no fill on a transfer queue.
            QueueKind::Transfer => {
                mechanism != Mechanism::Fills || markers.api_version >= vk::API_VERSION_1_1
            }
            _ => false,
        };
        let simultaneous = info.usage == Usage::Simultaneous;
        Self {
            zones: Vec::new(),
            calls: Vec::new(),
            whole: MarkerRange::NONE,
            pages: Vec::new(),
            page_pool: pages.clone(),
            markers: markers.clone(),
            may_write: family_allows
                && !info.protected
                && (!simultaneous || mechanism == Mechanism::Checkpoints),
            simultaneous,
            number: NEXT_NUMBER.fetch_add(1, Relaxed) % (1 << (usize::BITS - MARKER_BITS)),
            levels: levels.try_into().unwrap_or(u32::MAX),
            written: 0,
            owed: true,
            runs: AtomicU32::new(0),
            previous: AtomicU32::new(0),
        }
    }

    pub(super) fn of(log: &Log) -> Option<&Self> {
        log.extension_data()
    }

    pub(super) fn written(&self) -> u32 {
        self.written
    }

    /// Wipes the markers of the last run, which is over, and returns the new run's number.
    pub(super) fn start_run(&self) -> u32 {
        let repeats = self.runs.load(Relaxed) > 0;
        if repeats {
            self.previous.store(self.landed(), Relaxed);
        }
        let run = self.runs.fetch_add(1, Release).wrapping_add(1);
        if repeats {
            // A reader that sees a wiped word must see the new run too.
            fence(Release);
            self.pages.iter().for_each(clear_markers);
        }
        run
    }

    /// Whether a later run proves that this one is over.
    pub(super) fn has_run_since(&self, run: u32) -> bool {
        !self.simultaneous && self.runs.load(Relaxed) != run
    }

    /// The last marker that stands in memory, or 0.
    fn landed(&self) -> u32 {
        let mut pages = self.pages.iter().enumerate().rev();
        let last = pages.find_map(|(index, page)| Some(index * Page::WORDS + last_marker(page)?));
        (last.unwrap_or(0) as u32).min(self.written)
    }

    /// The last marker that a run has left, or 0. `None` if it leaves none in memory.
    pub(super) fn reached(&self, run: u32) -> Option<u32> {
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

    /// Which of this recording's markers a checkpoint is.
    pub(super) fn marker_of(&self, checkpoint: usize) -> Option<u32> {
        (checkpoint >> MARKER_BITS == self.number)
            .then_some((checkpoint % (1 << MARKER_BITS)) as u32)
    }

    fn is_legal(&self, place: Place) -> bool {
        self.may_write
            && match self.markers.mechanism() {
                Mechanism::Fills => place == Place::Outside,
                Mechanism::BufferMarkers | Mechanism::Checkpoints => place.slots().is_some(),
            }
    }

    /// Returns whether a marker stands here now.
    fn write_marker(&mut self, writer: &Writer<'_>) -> bool {
        if !self.is_legal(writer.place) || self.written + 1 == 1 << MARKER_BITS {
            return false;
        }
        if self.markers.mechanism() == Mechanism::Checkpoints {
            self.markers.write_checkpoint(
                writer.cmd,
                self.number << MARKER_BITS | (self.written + 1) as usize,
            );
        } else {
            // Each marker has a word of its own, as two writes of one word are a hazard.
            let (page, word) = (
                self.written as usize / Page::WORDS,
                self.written as usize % Page::WORDS,
            );
            if page == self.pages.len() {
                self.pages.extend(self.page_pool.take().ok());
            }
            let Some(page) = self.pages.get(page) else {
                return false;
            };
            self.markers.write_to_memory(writer.cmd, page, word);
        }
        self.written += 1;
        self.owed = false;
        true
    }
}

impl RecordingExtension for BreadcrumbLog {
    /// Where no marker is legal, a zone starts at the last one and ends at the next.
    fn at_edge(&mut self, edge: &Edge<'_>, writer: &mut Writer<'_>) -> bool {
        let levels = self.levels;
        let starting =
            (edge.started.iter()).map(|zone| zone.kind != ZoneKind::Command && zone.depth < levels);
        let next = edge.next.map(|(_, place)| place);

        // A zone may yet start where no marker is legal, unless it would lie too deep.
        let is_last_chance = next.is_none_or(|next| edge.depth < levels && !self.is_legal(next));
        self.owed |= is_last_chance
            || edge
                .ended
                .iter()
                .any(|&zone| self.zones[zone as usize].is_some());
        let exact =
            (self.owed || starting.clone().any(|wanted| wanted)) && self.write_marker(writer);

        let end = self.written + u32::from(!exact);
        for &zone in edge.ended {
            if let Some(markers) = &mut self.zones[zone as usize] {
                markers.end = end;
                markers.widened |= !exact;
            }
        }
        let markers = MarkerRange {
            start: self.written,
            end: MarkerRange::OPEN,
            widened: !exact,
        };
        self.zones
            .extend(starting.map(|wanted| wanted.then_some(markers)));
        if self.whole.end == MarkerRange::OPEN {
            self.whole.start = self.written;
        }
        self.whole.end = end;
        self.owed && next.is_some_and(|next| self.is_legal(next))
    }

    fn executes(&mut self, _: &Log, _: Option<u32>) {
        self.calls.push(self.written);
    }

    fn stop_writing(&mut self) {
        self.may_write = false;
    }

    fn finish(self: Box<Self>) -> Box<dyn Any + Send + Sync> {
        self
    }
}

impl Drop for BreadcrumbLog {
    fn drop(&mut self) {
        self.page_pool.give_back(&mut self.pages);
    }
}
