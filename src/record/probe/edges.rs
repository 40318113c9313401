//! What is written at a zone's edges in a study's frame.

use std::hash::BuildHasher;
use std::sync::Arc;

use ash::vk::{self, AccessFlags, PipelineStageFlags as Stage};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::findings::{ProbedZone, Use};
use super::{Action, Findings, Key, Pass, Target};
use crate::model::{Bytes, Extra, SpanId, Value};
use crate::record::passes::Place;
use crate::record::{Command, Edge, Log, Object, Recorder, ZoneKind};
use crate::vulkan::{Cmd, Rendering};

const NO_LEGAL_PLACE: &str = "Vulkan allows no timestamp at one of its edges";
const NOT_DYNAMIC: &str =
    "it lies in a render pass that cannot be split: only dynamic rendering in a primary can";

pub(in crate::record) struct Probe {
    pub findings: Findings,
    /// The keys of the started zones around the next one, by depth.
    path: Vec<Key>,
    occurrences: FxHashMap<Key, u32>,
    commands: u32,
    /// The open render pass, whether it has drawn, and how to split it.
    pub(super) target: Option<usize>,
    has_drawn: bool,
    rendering: Option<Rendering>,
    /// What `describe_target` said of the pass that is about to begin.
    next_target: Option<(Target, Option<Rendering>)>,
    /// The bound graphics and compute pipelines.
    pipelines: [Option<Arc<Object>>; 2],
    /// The kind of command that the open segment began with.
    pub(super) segment: Option<Command>,
    /// The application's own queries that ours may not overlap.
    pub(super) rival_queries: u32,
}

impl Probe {
    pub(in crate::record) fn new(pass: Arc<Pass>, family: u32) -> Box<Self> {
        Box::new(Self {
            findings: Findings {
                pass,
                family,
                zones: Vec::new(),
                targets: Vec::new(),
                uses: Vec::new(),
                segments: Vec::new(),
                call_targets: Vec::new(),
                ends: (Edge::UNSET, Edge::UNSET),
                claim: Default::default(),
            },
            path: Vec::new(),
            occurrences: FxHashMap::default(),
            commands: 0,
            target: None,
            has_drawn: false,
            rendering: None,
            next_target: None,
            pipelines: [None, None],
            segment: None,
            rival_queries: 0,
        })
    }

    fn next_key(&mut self, name: &str, depth: u32, kind: ZoneKind) -> Key {
        self.path.truncate(depth as usize);
        let parent = self.path.last().copied().unwrap_or_default();
        let named = Key(FxBuildHasher.hash_one((parent, name)));
        let count = |occurrences: &mut FxHashMap<Key, u32>| {
            *occurrences
                .entry(named)
                .and_modify(|count| *count += 1)
                .or_default()
        };
        let key = match kind {
            ZoneKind::Stretch => Key::default(),
            _ if parent == Key::default() => {
                Key(FxBuildHasher.hash_one((named, count(&mut self.findings.pass.roots.lock()))))
            }
            _ => Key(FxBuildHasher.hash_one((named, count(&mut self.occurrences)))),
        };
        self.path.push(key);
        key
    }

    pub(in crate::record) fn note_call(&mut self, zone: Option<u32>, secondary: &Log) {
        if secondary.matters() {
            self.findings.call_targets.push(self.target);
        } else if secondary.traits.has_commands {
            self.miss(
                zone,
                "it runs a secondary command buffer that was not recorded anew",
            );
        }
    }

    fn unsplittable(&self) -> Option<&'static str> {
        self.target.map_or(Some(NOT_DYNAMIC), |target| {
            self.findings.targets[target].unsplittable
        })
    }
}

impl Recorder {
    #[inline]
    pub(crate) fn is_probed(&self) -> bool {
        self.probe.is_some()
    }

    pub(in crate::record) fn study_pass(&self) -> Option<Arc<Pass>> {
        let finished = self
            .recording()
            .and_then(|recording| recording.log.findings.as_deref());
        Some(
            self.probe
                .as_ref()
                .map(|probe| &probe.findings)
                .or(finished)?
                .pass
                .clone(),
        )
    }

    pub(in crate::record) fn with_probe<R>(
        &mut self,
        part: impl FnOnce(&mut Self, &mut Probe) -> R,
    ) -> Option<R> {
        let mut probe = self.probe.take()?;
        let result = part(self, &mut probe);
        self.probe = Some(probe);
        Some(result)
    }

    #[cold]
    pub(in crate::record) fn probe_pipeline(
        &mut self,
        compute: bool,
        pipeline: Option<vk::Pipeline>,
    ) {
        if let Some(probe) = &mut self.probe {
            probe.pipelines[usize::from(compute)] =
                pipeline.map(|pipeline| self.origin.device.objects.get(pipeline));
        }
    }

    /// Describes the render pass that is about to begin. Returns what to begin it with instead.
    pub(crate) fn describe_target(
        &mut self,
        attachments: Arc<Object>,
        pixels: u64,
        rendering: Option<Result<Rendering, &'static str>>,
    ) -> Option<Rendering> {
        let splits = self.is_timed();
        let probe = self.probe.as_mut()?;
        let rendering = rendering.unwrap_or(Err(NOT_DYNAMIC));
        let target = Target {
            attachments,
            pixels,
            isolated: None,
            unsplittable: rendering.as_ref().err().copied(),
        };
        let rendering = rendering
            .ok()
            .filter(|_| splits && probe.findings.pass.splits_render_passes());
        probe.next_target = Some((target, rendering.clone()));
        rendering
    }

    /// After a command whose effect a split of the open render pass would cut off.
    pub(crate) fn pin_render_pass(&mut self) {
        if let Some(Probe {
            target: Some(target),
            findings,
            ..
        }) = self.probe.as_deref_mut()
        {
            let reason = "its render pass has a query, transform feedback, a condition or remapped attachments, and cannot be split";
            findings.targets[*target].unsplittable.get_or_insert(reason);
        }
    }

    pub(super) fn drain(&self, cmd: Cmd) {
        if self.is_timed() {
            let everything = (
                Stage::ALL_COMMANDS,
                AccessFlags::MEMORY_READ | AccessFlags::MEMORY_WRITE,
            );
            cmd.barrier(
                &self.origin.device.gpu,
                (Stage::ALL_COMMANDS, AccessFlags::MEMORY_WRITE),
                everything,
            );
        }
    }

    /// Drains the pipe where the recording stands, or says why it cannot.
    fn drain_here(&self, probe: &mut Probe, cmd: Cmd) -> Option<&'static str> {
        if self.pass.place == Place::Outside {
            self.drain(cmd);
            return None;
        }
        let failure = probe.unsplittable();
        if let (None, Some(rendering), true) = (failure, &mut probe.rendering, self.is_timed()) {
            rendering.split(&self.origin.device.gpu, cmd, || self.drain(cmd));
        }
        failure
    }

    /// `settle`, for a study's frame. `command` is `None` at the end of the recording.
    #[cold]
    pub(in crate::record) fn probe_edge(
        &mut self,
        probe: &mut Probe,
        cmd: Cmd,
        command: Option<Command>,
        widened: bool,
    ) {
        if let Some(name) = command
            .and_then(Command::name)
            .filter(|_| probe.findings.pass.commands)
        {
            let extras = Bytes::write(&mut self.stack.log.bytes, |bytes| {
                Extra::Name.push(bytes, Value::Text(name))
            });
            self.stack
                .push(0, SpanId(0), None, extras, ZoneKind::Command);
        }
        let slots = self.pass.place.slots();
        let (ending, starting) = (self.stack.unended().to_vec(), self.start_zones(probe));
        let touched = || {
            ending
                .iter()
                .map(|&zone| zone as usize)
                .chain(starting.clone())
        };
        for index in touched() {
            let zone = &mut probe.findings.zones[index];
            zone.commands.1 = probe.commands;
            zone.target = zone.target.or(probe.target);
            let moved = widened || slots.is_none();
            zone.failure = zone
                .failure
                .or((moved && zone.action != Some(Action::Time)).then_some(NO_LEGAL_PLACE));
        }
        probe.commands += 1;
        let Some(slots) = slots else {
            self.stack.start_at(self.pass.anchor, true);
            self.stack.end_at(None, true);
            return;
        };

        self.close_segment(probe, cmd, command, touched());
        self.write_labels(cmd);
        if !self.origin.secondary && probe.findings.ends.0 == Edge::UNSET {
            probe.findings.ends.0 = self.write_timestamp(cmd, slots);
        }
        let action = |zone: usize| probe.findings.zones[zone].action;
        let ends_timed = ending
            .iter()
            .any(|&zone| action(zone as usize).is_some_and(|action| action != Action::Before));
        let start_action = starting.clone().find_map(action);
        let isolated: Vec<_> = touched()
            .filter(|&zone| action(zone) == Some(Action::Isolate))
            .collect();

        let end = ends_timed.then(|| self.write_timestamp(cmd, slots));
        if !isolated.is_empty()
            && let Some(failure) = self.drain_here(probe, cmd)
        {
            isolated
                .into_iter()
                .for_each(|zone| probe.findings.zones[zone].failure = Some(failure));
        }
        let start = match start_action {
            Some(Action::Time) if end.is_some() => end,
            Some(Action::Span) => Some(self.write_timestamp_at(cmd, Stage::TOP_OF_PIPE, slots)),
            Some(_) => Some(self.write_timestamp(cmd, slots)),
            None => None,
        };
        self.stack.end_at(Some(end.unwrap_or(Edge::UNSET)), widened);
        self.stack.start_at(start.unwrap_or(Edge::UNSET), widened);
        match command {
            Some(command) => {
                self.note_use(probe, command);
                self.open_segment(probe, cmd, command, slots);
            }
            None if !self.origin.secondary => {
                probe.findings.ends.1 = end.unwrap_or_else(|| self.write_timestamp(cmd, slots))
            }
            None => {}
        }
    }

    /// Gives keys and actions to the zones that start here, and returns their indices.
    fn start_zones(&self, probe: &mut Probe) -> std::ops::Range<usize> {
        let log = &self.stack.log;
        let starting = probe.findings.zones.len()..log.zones.len();
        for zone in &log.zones[starting.clone()] {
            let key = probe.next_key(
                log.extras(zone.extras).name(zone.callsite),
                zone.depth,
                zone.kind,
            );
            let pass = &probe.findings.pass;
            let timed =
                pass.time_all_zones && matches!(zone.kind, ZoneKind::Span | ZoneKind::Label);
            probe.findings.zones.push(ProbedZone {
                key,
                action: pass
                    .actions
                    .get(&key)
                    .copied()
                    .or(timed.then_some(Action::Time)),
                failure: None,
                commands: (probe.commands, probe.commands),
                target: None,
                follows_draws: self.pass.place != Place::Outside
                    && (probe.has_drawn || probe.target.is_none()),
            });
        }
        starting
    }

    fn note_use(&self, probe: &mut Probe, command: Command) {
        let draws = match command {
            Command::Draw | Command::MeshDraw => true,
            Command::Dispatch => false,
            _ => return,
        };
        probe.has_drawn |= draws;
        let new = Use {
            zone: self.stack.innermost(),
            pipeline: probe.pipelines[usize::from(!draws)].clone(),
            draws,
            target: probe.target,
        };
        let identity = |used: &Use| {
            (
                used.zone,
                used.pipeline.as_ref().map(Arc::as_ptr),
                used.target,
            )
        };
        if probe.findings.uses.last().map(identity) != Some(identity(&new)) {
            probe.findings.uses.push(new);
        }
    }

    /// Just before the driver begins a render pass.
    pub(in crate::record) fn probe_pass_begins(&mut self, probe: &mut Probe, cmd: Cmd) {
        let Some((mut target, rendering)) = probe.next_target.take() else {
            return;
        };
        if probe.findings.pass.isolate_render_passes && self.pass.place == Place::Outside {
            self.drain(cmd);
            target.isolated = Some((self.write_timestamp(cmd, 1), Edge::UNSET));
        }
        (probe.target, probe.rendering, probe.has_drawn) =
            (Some(probe.findings.targets.len()), rendering, false);
        probe.findings.targets.push(target);
    }

    /// Just after the driver has ended a render pass.
    pub(in crate::record) fn probe_pass_ended(&mut self, probe: &mut Probe, cmd: Cmd) {
        probe.rendering = None;
        let target = probe
            .target
            .take()
            .map(|target| &mut probe.findings.targets[target]);
        if let (
            Some(Target {
                isolated: Some((_, end)),
                ..
            }),
            Place::Outside,
        ) = (target, self.pass.place)
        {
            *end = self.write_timestamp(cmd, 1);
            self.drain(cmd);
        }
    }
}
