//! Cuts a recording into segments for a meter, whose queries can neither nest nor cross a pass.

use std::sync::Arc;

use super::{Meter, Probe, Scope, Segment};
use crate::engine::device::Cmd;
use crate::engine::record::passes::Place;
use crate::engine::record::{Command, Edge, Recorder, Usage};

impl Scope {
    /// Whether a query that began with `first` may stay active for `next`.
    fn goes_on(self, first: Command, next: Command) -> bool {
        match self {
            Self::DrawsAndDispatches => first == next,
            Self::Commands => matches!(
                next,
                Command::Draw | Command::MeshDraw | Command::Dispatch | Command::Other
            ),
            Self::RenderPasses => !matches!(
                next,
                Command::OpaquePass | Command::Execute | Command::Query | Command::Foreign
            ),
        }
    }

    /// Whether `command` is measured; if it cannot be although it does work, why not.
    fn measures(self, command: Command) -> Result<bool, &'static str> {
        match (self, command) {
            (_, Command::Foreign) => Err(
                "it holds work that a query may not enclose, or that was recorded past the watched entry",
            ),
            (Self::DrawsAndDispatches, Command::MeshDraw) => {
                Err("it holds mesh draws, which these statistics may not count")
            }
            (Self::DrawsAndDispatches, command) => {
                Ok(matches!(command, Command::Draw | Command::Dispatch))
            }
            (Self::RenderPasses, Command::OpaquePass) => {
                Err("its render pass is suspended or runs secondary command buffers")
            }
            (scope, command) => Ok(scope.goes_on(command, command)),
        }
    }
}

impl Probe {
    pub(super) fn scope(&self) -> Option<Scope> {
        Some(self.findings.pass.meter.as_ref()?.scope())
    }

    /// Notes that a zone's own commands were not all measured.
    pub(in crate::engine::record) fn miss(&mut self, zone: Option<u32>, reason: &str) {
        let repeats = |last: &Segment| last.zone == zone && last.query.is_err();
        if self.scope().is_some() && !self.findings.segments.last().is_some_and(repeats) {
            // Before the open segment, which stays the last.
            let index = self.findings.segments.len() - usize::from(self.segment.is_some());
            self.findings.segments.insert(
                index,
                Segment {
                    zone,
                    query: Err(reason.to_owned()),
                    edges: None,
                },
            );
        }
    }
}

impl Recorder {
    /// The application has begun or ended a query of a type that a meter uses.
    pub(crate) fn count_rival_query(&mut self, begun: bool) {
        if let Some(probe) = &mut self.probe {
            probe.rival_queries =
                probe
                    .rival_queries
                    .saturating_add_signed(if begun { 1 } else { -1 });
        }
    }

    /// Ends the open segment, unless it goes on past these zones' edges and the next command.
    pub(super) fn close_segment(
        &mut self,
        probe: &mut Probe,
        cmd: Cmd,
        next: Option<Command>,
        mut edges: impl Iterator<Item = usize>,
    ) {
        let Some(scope) = probe.scope() else { return };
        if scope == Scope::RenderPasses && self.pass.place != Place::Outside {
            let reason = "these counters are taken for whole render passes, and it starts or ends inside one";
            return edges.for_each(|zone| probe.findings.zones[zone].failure = Some(reason));
        }
        let Some(first) = probe.segment else { return };
        if edges.next().is_none() && next.is_some_and(|next| scope.goes_on(first, next)) {
            return;
        }
        probe.segment = None;
        if let Some(Segment {
            query: Ok(query),
            edges,
            ..
        }) = probe.findings.segments.last_mut()
        {
            if let Some((_, end)) = edges {
                *end = self.write_timestamp(cmd, query.slots);
            }
            query.end(cmd);
        }
    }

    /// A primary and its secondaries may use only one pool of counters (VUID 03226). Any two
    /// recordings that have not run may yet meet in one primary, so they must share their meter.
    fn claim(&self, probe: &mut Probe, meter: &Arc<dyn Meter>) -> Result<(), String> {
        let own = probe.findings.claim.get_mut();
        if own.is_some() || meter.scope() == Scope::DrawsAndDispatches {
            return Ok(());
        }
        if self.origin.secondary && self.usage != Usage::OneTime {
            return Err(
                "counters are taken in a secondary command buffer only if it is `ONE_TIME_SUBMIT`"
                    .into(),
            );
        }
        // Another thread may end a frame while the driver begins this recording (VUID 03223).
        if self.lock_acquisitions != self.origin.device.gpu.profiling_lock.acquisitions() {
            return Err("its command buffer was begun before the profiling lock was held".into());
        }
        let mut shared = self.origin.device.claim.lock();
        let claim = shared.upgrade().unwrap_or_else(|| Arc::new(meter.clone()));
        if !Arc::ptr_eq(&*claim, meter) {
            return Err(
                "a command buffer that was recorded for other counters has not run; submit or reset it"
                    .into(),
            );
        }
        *shared = Arc::downgrade(own.insert(claim));
        Ok(())
    }

    pub(super) fn open_segment(
        &mut self,
        probe: &mut Probe,
        cmd: Cmd,
        command: Command,
        slots: u32,
    ) {
        let Some(meter) = probe
            .findings
            .pass
            .meter
            .clone()
            .filter(|_| probe.segment.is_none())
        else {
            return;
        };
        let (zone, outside) = (self.stack.innermost(), self.pass.place == Place::Outside);
        let query = match meter.scope().measures(command) {
            Ok(false) => return,
            Err(reason) => Err(reason.to_owned()),
            Ok(true) if probe.rival_queries > 0 => {
                Err("one of the application's own queries is active in it".to_owned())
            }
            Ok(true) if !self.may_hold_meter() => {
                Err("its command buffer is `SIMULTANEOUS_USE`, or cannot be timed".to_owned())
            }
            Ok(true) if meter.scope() == Scope::RenderPasses && !outside => {
                Err("these counters cannot start inside a render pass".to_owned())
            }
            Ok(true) => self
                .claim(probe, &meter)
                .and_then(|()| meter.take(self.origin.family, command, slots)),
        };
        let query = match query {
            Ok(query) => query,
            Err(reason) => return probe.miss(zone, &reason),
        };
        let timed = meter.scope() != Scope::DrawsAndDispatches;
        if timed && outside {
            self.drain(cmd);
        }
        query.begin(cmd);
        let edges = timed.then(|| (self.write_timestamp(cmd, slots), Edge::UNSET));
        probe.segment = Some(command);
        probe.findings.segments.push(Segment {
            zone,
            query: Ok(query),
            edges,
        });
    }
}
