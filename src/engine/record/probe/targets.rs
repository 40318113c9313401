//! Render passes in a study's frame, and how the pipe is drained inside and around them.

use std::sync::Arc;

use ash::vk::{AccessFlags, PipelineStageFlags as Stage};

use super::{Probe, Target};
use crate::engine::device::{Cmd, Rendering};
use crate::engine::record::passes::Place;
use crate::engine::record::{Edge, Object, Recorder};

const NOT_DYNAMIC: &str =
    "it lies in a render pass that cannot be split: only dynamic rendering in a primary can";

impl Probe {
    fn unsplittable(&self) -> Option<&'static str> {
        self.target.map_or(Some(NOT_DYNAMIC), |target| {
            self.findings.targets[target].unsplittable
        })
    }
}

impl Recorder {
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
            .filter(|_| splits && probe.findings.pass.splits_render_passes);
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
    pub(super) fn drain_here(&self, probe: &mut Probe, cmd: Cmd) -> Option<&'static str> {
        if self.pass.place == Place::Outside {
            self.drain(cmd);
            return None;
        }
        match (probe.unsplittable(), &mut probe.rendering) {
            (None, Some(rendering)) if self.is_timed() => {
                rendering.split(&self.origin.device.gpu, cmd, || self.drain(cmd));
                None
            }
            (failure, _) => failure.or(Some("its render pass was not prepared for a split")),
        }
    }

    /// Just before the driver begins a render pass.
    pub(in crate::engine::record) fn probe_pass_begins(&mut self, probe: &mut Probe, cmd: Cmd) {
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
    pub(in crate::engine::record) fn probe_pass_ended(&mut self, probe: &mut Probe, cmd: Cmd) {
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
