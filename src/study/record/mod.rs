//! How a recording is made while a study runs.
//!
//! The engine keeps the zones as always, but they get timestamps only where the frame's
//! [`FramePlan`] says so.

mod log;
mod passes;
mod segments;

use std::any::Any;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use ash::vk::{self, PipelineStageFlags as Stage};
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::log::{PipelineUse, RecordedStudyZone};
pub(super) use self::log::{Segment, StudiedPass, StudyLog};
use self::passes::{OpenPass, TILED};
use self::segments::Segments;
use super::device::StudyDevice;
use super::plan::{Action, FramePlan, Key, Scope};
use crate::engine::extension::{
    BeginInfo, Command, Edge, Needs, PassInfo, Place, RecordingExtension, Writer,
};
use crate::engine::log::{Log, QuerySlot, ZoneKind};
use crate::engine::objects::Object;

const NO_LEGAL_PLACE: &str = "Vulkan allows no timestamp at one of its edges";

/// Writes what one frame's plan asks for into one recording.
pub(super) struct StudyRecorder {
    device: Arc<StudyDevice>,
    info: BeginInfo,
    /// The keys of the started zones around the next one, by depth.
    path: Vec<Key>,
    occurrences: FxHashMap<Key, u32>,
    /// How many commands have been recorded so far.
    commands: u32,
    /// The timestamp written just before the last place where none is legal.
    anchor: QuerySlot,
    /// The zones that have ended, and wait for a place where a timestamp is legal.
    ending: Vec<usize>,
    /// The bound graphics and compute pipelines.
    pipelines: [Option<Arc<Object>>; 2],
    pass: OpenPass,
    segments: Segments,
    study_log: StudyLog,
}

impl StudyRecorder {
    pub(super) fn new(device: Arc<StudyDevice>, plan: Arc<FramePlan>, info: &BeginInfo) -> Self {
        Self {
            device,
            info: *info,
            path: Vec::new(),
            occurrences: FxHashMap::default(),
            commands: 0,
            anchor: QuerySlot::NO_LEGAL_PLACE,
            ending: Vec::new(),
            pipelines: [None, None],
            pass: OpenPass::default(),
            segments: Segments::new(info),
            study_log: StudyLog::new(plan, info.family),
        }
    }

    fn next_key(&mut self, name: &str, depth: u32) -> Key {
        let secondary = self.info.secondary;
        self.path.truncate(depth as usize);
        let parent = self.path.last().copied().unwrap_or_default();
        let named = Key(FxBuildHasher.hash_one((parent, name, secondary)));
        let count = |occurrences: &mut FxHashMap<Key, u32>| {
            *occurrences
                .entry(named)
                .and_modify(|count| *count += 1)
                .or_default()
        };
        // Secondaries may meet in one primary, so their roots are counted over the whole frame.
        // Each primary is measured by itself, and may share its keys with another.
        let occurrence = match secondary && depth == 0 {
            true => count(&mut self.study_log.plan.roots.lock()),
            false => count(&mut self.occurrences),
        };
        let key = Key(FxBuildHasher.hash_one((named, occurrence)));
        self.path.push(key);
        key
    }

    /// Gives keys and actions to the zones that start here, and returns their numbers.
    fn start_zones(&mut self, edge: &Edge<'_>, place: Place) -> Range<usize> {
        let first = self.study_log.zones.len();
        for zone in edge.started {
            let key = self.next_key(zone.name, zone.depth);
            let plan = &self.study_log.plan;
            let timed = plan.time_all_zones && zone.kind != ZoneKind::Command;
            self.study_log.zones.push(RecordedStudyZone {
                key,
                action: plan
                    .actions
                    .get(&key)
                    .copied()
                    .or(timed.then_some(Action::Time)),
                failure: None,
                slots: (self.anchor, QuerySlot::UNSET),
                commands: (self.commands, self.commands),
                pass: None,
                follows_draws: place != Place::Outside
                    && (self.pass.has_drawn || self.pass.index.is_none()),
            });
        }
        first..self.study_log.zones.len()
    }

    /// Notes where these zones start or end, and fails those that need an exact edge and have none.
    fn note_edge(&mut self, zones: &[usize], is_exact: bool) {
        let queries_are_timed =
            (self.study_log.scope()).is_some_and(|scope| scope != Scope::DrawsAndDispatches);
        let reason = if self.device.raw.quirks.tile_based {
            TILED
        } else {
            NO_LEGAL_PLACE
        };
        for &index in zones {
            let zone = &mut self.study_log.zones[index];
            zone.commands.1 = self.commands;
            zone.pass = zone.pass.or(self.pass.index);
            let needs_exact = zone
                .action
                .map_or(queries_are_timed, |action| action != Action::Time);
            if needs_exact && !is_exact {
                zone.failure.get_or_insert(reason);
            }
        }
    }

    fn end_zones(&mut self, slot: QuerySlot) {
        for zone in self.ending.drain(..) {
            self.study_log.zones[zone].slots.1 = slot;
        }
    }

    /// Writes the timestamps and barriers of the zones that end and start at a legal place.
    /// Returns the timestamp that ends zones, if there is one.
    fn write_actions(
        &mut self,
        starting: Range<usize>,
        edge_zones: &[usize],
        writer: &mut Writer<'_>,
    ) -> Option<QuerySlot> {
        let action = |zone: usize| self.study_log.zones[zone].action;
        let ends_timed = (self.ending.iter())
            .any(|&zone| action(zone).is_some_and(|action| action != Action::Before));
        let start_action = starting.clone().find_map(action);
        let isolated = Vec::from_iter(
            edge_zones
                .iter()
                .copied()
                .filter(|&zone| action(zone) == Some(Action::Isolate)),
        );

        let end = ends_timed.then(|| writer.timestamp(Stage::BOTTOM_OF_PIPE));
        if !isolated.is_empty()
            && let Err(failure) = self.pass.drain(&self.device, &self.study_log, writer)
        {
            for zone in isolated {
                self.study_log.zones[zone].failure = Some(failure);
            }
        }
        let start = match (start_action, end) {
            (Some(Action::Time), Some(end)) => end,
            (Some(Action::InFlight), _) => writer.timestamp(Stage::TOP_OF_PIPE),
            (Some(_), _) => writer.timestamp(Stage::BOTTOM_OF_PIPE),
            (None, _) => QuerySlot::UNSET,
        };
        self.end_zones(end.unwrap_or(QuerySlot::UNSET));
        self.study_log.zones[starting]
            .iter_mut()
            .for_each(|zone| zone.slots.0 = start);
        end
    }

    fn note_use(&mut self, command: Command, zone: Option<u32>) {
        let draws = match command {
            Command::Draw | Command::MeshDraw => true,
            Command::Dispatch => false,
            _ => return,
        };
        self.pass.has_drawn |= draws;
        let new = PipelineUse {
            zone,
            pipeline: self.pipelines[usize::from(!draws)].clone(),
            draws,
            pass: self.pass.index,
        };
        let identity = |used: &PipelineUse| {
            (
                used.zone,
                used.pipeline.as_ref().map(Arc::as_ptr),
                used.pass,
            )
        };
        if self.study_log.uses.last().map(identity) != Some(identity(&new)) {
            self.study_log.uses.push(new);
        }
    }
}

impl RecordingExtension for StudyRecorder {
    fn needs(&self) -> Needs {
        Needs {
            own_timestamps: true,
            command_zones: self.study_log.plan.commands,
        }
    }

    fn counts_inside_passes(&self) -> bool {
        matches!(
            self.study_log.scope(),
            Some(Scope::DrawsAndDispatches | Scope::RenderPasses)
        )
    }

    fn at_edge(&mut self, edge: &Edge<'_>, writer: &mut Writer<'_>) -> bool {
        let (command, is_legal) = (
            edge.next.map(|(command, _)| command),
            writer.place.slots().is_some(),
        );
        self.ending
            .extend(edge.ended.iter().map(|&zone| zone as usize));
        let starting = self.start_zones(edge, writer.place);
        let edge_zones = Vec::from_iter(self.ending.iter().copied().chain(starting.clone()));
        self.note_edge(&edge_zones, is_legal && !edge.widened);
        self.commands += 1;
        if let Some(command) = command {
            self.note_use(command, edge.innermost);
            self.study_log.has_unzoned |= edge.depth == 0 && command != Command::Execute;
        }
        if !is_legal {
            match (command, writer.place) {
                (Some(command), _) if command.name().is_some() => {
                    let reason = match writer.place {
                        Place::Tiled => "a tile-based GPU cannot time work inside a render pass",
                        _ => "Vulkan allows no query around its work",
                    };
                    self.segments
                        .miss(&mut self.study_log, edge.innermost, reason);
                }
                (Some(_), _) => {}
                (None, Place::Suspended { clean: true }) => self.end_zones(self.anchor),
                (None, _) => self.end_zones(QuerySlot::NO_LEGAL_PLACE),
            }
            return true;
        }

        self.segments
            .close(&mut self.study_log, writer, command, &edge_zones);
        let is_primary = !self.info.secondary;
        if is_primary && self.study_log.ends.0 == QuerySlot::UNSET {
            self.study_log.ends.0 = writer.timestamp(Stage::BOTTOM_OF_PIPE);
        }
        let end = self.write_actions(starting, &edge_zones, writer);
        match edge.next {
            Some((command, next)) => {
                self.segments.open(
                    &self.device,
                    &mut self.study_log,
                    writer,
                    command,
                    edge.innermost,
                );
                if next.slots().is_none() && self.study_log.plan.time_all_zones {
                    self.anchor = writer.timestamp(Stage::BOTTOM_OF_PIPE);
                }
            }
            None if is_primary => {
                self.study_log.ends.1 =
                    end.unwrap_or_else(|| writer.timestamp(Stage::BOTTOM_OF_PIPE));
            }
            None => {}
        }
        true
    }

    unsafe fn before_pass(
        &mut self,
        info: PassInfo<'_>,
        writer: &mut Writer<'_>,
    ) -> Option<vk::RenderingInfo<'_>> {
        // SAFETY: the caller promises a valid info.
        unsafe {
            self.pass
                .begin(&self.device, &mut self.study_log, info, writer)
        }
    }

    fn after_pass(&mut self, writer: &mut Writer<'_>) {
        self.pass.end(&self.device, &mut self.study_log, writer);
    }

    fn pin_render_pass(&mut self) {
        self.pass.pin(&mut self.study_log);
    }

    fn executes(&mut self, secondary: &Log, zone: Option<u32>) {
        self.study_log.calls.push(log::StudiedCall {
            in_pass: self.pass.index,
            passes_begun: self.study_log.passes.len(),
        });
        if !secondary.matters() {
            let reason = "it runs a secondary command buffer that was not recorded anew";
            self.segments.miss(&mut self.study_log, zone, reason);
        }
    }

    fn bind_pipeline(&mut self, point: vk::PipelineBindPoint, pipeline: Option<vk::Pipeline>) {
        if let vk::PipelineBindPoint::GRAPHICS | vk::PipelineBindPoint::COMPUTE = point {
            self.pipelines[usize::from(point == vk::PipelineBindPoint::COMPUTE)] =
                pipeline.map(|pipeline| self.device.objects.get(pipeline));
        }
    }

    fn application_query(&mut self, pool: vk::QueryPool, begins: bool) {
        if begins {
            self.pin_render_pass();
        }
        if self.device.application_pools.read().contains(&pool) {
            self.segments.count_application_query(begins);
        }
    }

    fn finish(self: Box<Self>) -> Box<dyn Any + Send + Sync> {
        Box::new(self.study_log)
    }
}
