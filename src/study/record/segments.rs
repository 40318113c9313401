//! Cuts a recording into segments with one query each, as queries can neither nest nor cross
//! the boundary of a render pass.

use std::sync::Arc;

use ash::vk::PipelineStageFlags as Stage;

use super::passes::drain;
use super::{Segment, StudyLog};
use crate::engine::extension::{BeginInfo, Command, Place, Usage, Writer};
use crate::engine::log::QuerySlot;
use crate::study::device::StudyDevice;
use crate::study::plan::{QuerySource, Scope};

impl Scope {
    /// Whether a query that began with `first` may stay active for `next`.
    fn goes_on(self, first: Command, next: Command) -> bool {
        match self {
            Self::DrawsAndDispatches => first == next,
            Self::Commands => matches!(
                next,
                Command::Draw
                    | Command::MeshDraw
                    | Command::Dispatch
                    | Command::TraceRays
                    | Command::Copy
                    | Command::Build
                    | Command::Video
                    | Command::Job
                    | Command::Barrier
                    | Command::Other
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

/// Begins and ends the queries of one recording.
pub(super) struct Segments {
    info: BeginInfo,
    /// The kind of command that the open segment began with.
    open: Option<Command>,
    /// How many of the application's own queries are active that ours may not overlap.
    application_queries: u32,
}

impl Segments {
    pub(super) fn new(info: &BeginInfo) -> Self {
        Self {
            info: *info,
            open: None,
            application_queries: info.inherits_statistics.into(),
        }
    }

    pub(super) fn count_application_query(&mut self, begins: bool) {
        self.application_queries =
            self.application_queries
                .saturating_add_signed(if begins { 1 } else { -1 });
    }

    /// Notes that a zone's own commands were not all measured.
    pub(super) fn miss(&self, log: &mut StudyLog, zone: Option<u32>, reason: &str) {
        let repeats = |last: &Segment| last.zone == zone && last.query.is_err();
        if log.scope().is_some() && !log.segments.last().is_some_and(repeats) {
            // Insert it before the open segment, which must stay the last.
            let index = log.segments.len() - usize::from(self.open.is_some());
            log.segments.insert(
                index,
                Segment {
                    zone,
                    query: Err(reason.to_owned()),
                    slots: None,
                },
            );
        }
    }

    /// Ends the open segment, unless no zone starts or ends here and it can enclose `next` too.
    pub(super) fn close(
        &mut self,
        log: &mut StudyLog,
        writer: &mut Writer<'_>,
        next: Option<Command>,
        zones: &[usize],
    ) {
        let Some(scope) = log.scope() else { return };
        if scope == Scope::RenderPasses && writer.place != Place::Outside {
            let reason = "these counters are taken for whole render passes, and it starts or ends inside one";
            return zones
                .iter()
                .for_each(|&zone| log.zones[zone].failure = Some(reason));
        }
        let Some(first) = self.open else { return };
        if zones.is_empty() && next.is_some_and(|next| scope.goes_on(first, next)) {
            return;
        }
        self.open = None;
        if let Some(Segment {
            query: Ok(query),
            slots,
            ..
        }) = log.segments.last_mut()
        {
            if let Some((_, end)) = slots {
                *end = writer.timestamp(Stage::BOTTOM_OF_PIPE);
            }
            query.end(writer.cmd);
        }
    }

    /// A primary and its secondaries may use only one pool of counters (VUID 03226). Any two
    /// recordings that have not run may yet meet in one primary, so they must share their source.
    fn claim(
        &self,
        device: &StudyDevice,
        log: &mut StudyLog,
        source: &Arc<dyn QuerySource>,
    ) -> Result<(), String> {
        let own = log.claim.get_mut();
        if own.is_some() || source.scope() == Scope::DrawsAndDispatches {
            return Ok(());
        }
        if self.info.secondary && self.info.usage != Usage::OneTime {
            return Err(
                "counters are taken in a secondary command buffer only if it is `ONE_TIME_SUBMIT`"
                    .into(),
            );
        }
        let mut shared = device.claim.lock();
        let claim = shared.upgrade().unwrap_or_else(|| Arc::new(source.clone()));
        if !Arc::ptr_eq(&*claim, source) {
            return Err(
                "a command buffer that was recorded for other counters has not run; submit or reset it"
                    .into(),
            );
        }
        *shared = Arc::downgrade(own.insert(claim));
        Ok(())
    }

    /// Begins a segment before `command`, which lies in `zone`, unless one is open.
    pub(super) fn open(
        &mut self,
        device: &StudyDevice,
        log: &mut StudyLog,
        writer: &mut Writer<'_>,
        command: Command,
        zone: Option<u32>,
    ) {
        let (Some(source), None, Some(views)) = (
            log.plan.query_source.clone(),
            self.open,
            writer.place.slots(),
        ) else {
            return;
        };
        let outside = writer.place == Place::Outside;
        let query = match source.scope().measures(command) {
            Ok(false) => return,
            Err(reason) => Err(reason.to_owned()),
            Ok(true) if self.application_queries > 0 => {
                Err("one of the application's own queries is active in it".to_owned())
            }
            // The host resets these queries, so two runs may not overlap.
            Ok(true) if !writer.is_timed() || self.info.usage == Usage::Simultaneous => {
                Err("its command buffer is `SIMULTANEOUS_USE`, or cannot be timed".to_owned())
            }
            Ok(true) if source.scope() == Scope::RenderPasses && !outside => {
                Err("these counters cannot start inside a render pass".to_owned())
            }
            Ok(true) => self
                .claim(device, log, &source)
                .and_then(|()| source.take(self.info.family, command, views)),
        };
        let query = match query {
            Ok(query) => query,
            Err(reason) => return self.miss(log, zone, &reason),
        };
        let timed = source.scope() != Scope::DrawsAndDispatches;
        if timed && outside {
            drain(device, writer);
        }
        query.begin(writer.cmd);
        let slots = timed.then(|| (writer.timestamp(Stage::BOTTOM_OF_PIPE), QuerySlot::UNSET));
        self.open = Some(command);
        log.segments.push(Segment {
            zone,
            query: Ok(query),
            slots,
        });
    }
}
