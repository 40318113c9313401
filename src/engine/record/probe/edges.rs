//! What is written at a zone's edges in a study's frame.

use std::hash::BuildHasher;
use std::sync::Arc;

use ash::vk::{self, PipelineStageFlags as Stage};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::findings::{ProbedZone, Use};
use super::{Action, Findings, Key, Pass, Scope, Target};
use crate::engine::device::{Cmd, Rendering};
use crate::engine::record::passes::Place;
use crate::engine::record::{Command, Edge, Log, Object, Recorder, ZoneKind};
use crate::model::{Bytes, FieldKey, SpanId, Value};

const NO_LEGAL_PLACE: &str = "Vulkan allows no timestamp at one of its edges";

pub(in crate::engine::record) struct Probe {
    pub findings: Findings,
    /// The keys of the started zones around the next one, by depth.
    path: Vec<Key>,
    occurrences: FxHashMap<Key, u32>,
    commands: u32,
    /// The open render pass, whether it has drawn, and how to split it.
    pub(super) target: Option<usize>,
    pub(super) has_drawn: bool,
    pub(super) rendering: Option<Rendering>,
    /// What `describe_target` said of the pass that is about to begin.
    pub(super) next_target: Option<(Target, Option<Rendering>)>,
    /// The bound graphics and compute pipelines.
    pipelines: [Option<Arc<Object>>; 2],
    /// The kind of command that the open segment began with.
    pub(super) segment: Option<Command>,
    /// The application's own queries that ours may not overlap.
    pub(super) rival_queries: u32,
}

impl Probe {
    pub(in crate::engine::record) fn new(pass: Arc<Pass>, family: u32) -> Box<Self> {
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

    fn next_key(&mut self, name: &str, depth: u32, kind: ZoneKind, secondary: bool) -> Key {
        self.path.truncate(depth as usize);
        let parent = self.path.last().copied().unwrap_or_default();
        let named = Key(FxBuildHasher.hash_one((parent, name, secondary)));
        let count = |occurrences: &mut FxHashMap<Key, u32>| {
            *occurrences
                .entry(named)
                .and_modify(|count| *count += 1)
                .or_default()
        };
        let key = match kind {
            ZoneKind::Stretch => Key::default(),
            // Primaries are measured apart, so theirs may be alike, whichever is recorded first.
            _ if secondary && parent == Key::default() => {
                Key(FxBuildHasher.hash_one((named, count(&mut self.findings.pass.roots.lock()))))
            }
            _ => Key(FxBuildHasher.hash_one((named, count(&mut self.occurrences)))),
        };
        self.path.push(key);
        key
    }

    pub(in crate::engine::record) fn note_call(&mut self, zone: Option<u32>, secondary: &Log) {
        if secondary.matters() {
            self.findings.call_targets.push(self.target);
        } else if secondary.traits.has_commands {
            self.miss(
                zone,
                "it runs a secondary command buffer that was not recorded anew",
            );
        }
    }
}

impl Recorder {
    #[inline]
    pub(crate) fn is_probed(&self) -> bool {
        self.probe.is_some()
    }

    pub(in crate::engine::record) fn study_pass(&self) -> Option<Arc<Pass>> {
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

    pub(in crate::engine::record) fn with_probe<R>(
        &mut self,
        part: impl FnOnce(&mut Self, &mut Probe) -> R,
    ) -> Option<R> {
        let mut probe = self.probe.take()?;
        let result = part(self, &mut probe);
        self.probe = Some(probe);
        Some(result)
    }

    #[cold]
    pub(in crate::engine::record) fn probe_pipeline(
        &mut self,
        compute: bool,
        pipeline: Option<vk::Pipeline>,
    ) {
        if let Some(probe) = &mut self.probe {
            probe.pipelines[usize::from(compute)] =
                pipeline.map(|pipeline| self.origin.device.objects.get(pipeline));
        }
    }

    /// `settle`, for a study's frame. `command` is `None` at the end of the recording.
    #[cold]
    pub(in crate::engine::record) fn probe_edge(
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
            let packed_fields = Bytes::write(&mut self.stack.log.bytes, |bytes| {
                FieldKey::Name.push(bytes, Value::Text(name));
            });
            self.stack
                .push(0, SpanId(0), None, packed_fields, ZoneKind::Command);
        }
        let slots = self.pass.place.slots();
        let (ending, starting) = (self.stack.unended().to_vec(), self.start_zones(probe));
        let touched = || {
            ending
                .iter()
                .map(|&zone| zone as usize)
                .chain(starting.clone())
        };
        let meter_is_timed = probe
            .scope()
            .is_some_and(|scope| scope != Scope::DrawsAndDispatches);
        for index in touched() {
            let zone = &mut probe.findings.zones[index];
            zone.commands.1 = probe.commands;
            zone.target = zone.target.or(probe.target);
            let exact = zone
                .action
                .map_or(meter_is_timed, |action| action != Action::Time);
            if exact && (widened || slots.is_none()) {
                zone.failure.get_or_insert(NO_LEGAL_PLACE);
            }
        }
        probe.commands += 1;
        let Some(slots) = slots else {
            self.stack.start_at(self.pass.anchor, true);
            self.stack.end_at(None, true);
            if let Some(command) = command.filter(|command| command.name().is_some()) {
                self.note_use(probe, command);
                probe.miss(
                    self.stack.innermost(),
                    "Vulkan allows no query around its work",
                );
            }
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
                probe.findings.ends.1 = end.unwrap_or_else(|| self.write_timestamp(cmd, slots));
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
                log.packed_fields(zone.packed_fields).name(zone.callsite),
                zone.depth,
                zone.kind,
                self.origin.secondary,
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
}
