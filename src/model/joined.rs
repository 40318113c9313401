//! A frame as tables and viewers show it: a label that crosses command buffers is one zone, where
//! its parts adjoin.

use std::sync::Arc;

use super::{Frame, FrameData, SubmissionData, ZoneData};

impl Frame {
    pub(crate) fn joined(&self) -> Self {
        if !self.zones().any(|zone| zone.data().is_carried) {
            return self.clone();
        }
        let mut data = FrameData::clone(&self.0);
        data.submissions.iter_mut().for_each(join);
        Self(Arc::new(data))
    }
}

/// A joined zone that holds the part being looked at.
struct Ancestor {
    index: usize,
    /// If its latest part was joined to an earlier one: where that ended, and the latest starts.
    seam: Option<(u64, u64)>,
}

fn join(data: &mut SubmissionData) {
    let parts = std::mem::take(&mut data.zones);
    let mut zones = Vec::<ZoneData>::with_capacity(parts.len());
    let mut places = Vec::with_capacity(parts.len());
    // By depth, and it may go deeper than the part: a join leaves the earlier part's last children.
    let mut path = Vec::<Ancestor>::new();
    for (number, part) in parts.iter().enumerate() {
        let depth = part.depth as usize;
        let parent = depth.checked_sub(1).map(|depth| &path[depth]);
        let earlier = path.get(depth).map(|it| it.index).filter(|&earlier| {
            let (earlier, start) = (&zones[earlier], part.start);
            let adjoins = match parent {
                Some(parent) => parent.seam == Some((earlier.end, start)),
                None => is_seam(data, earlier.end, start),
            };
            earlier.span == part.span && adjoins && starts_with_carried(&parts[number..])
        });
        let to_parent = parent.map_or(0, |parent| zones.len() - parent.index);
        if let Some(index) = earlier {
            let zone = &mut zones[index];
            path[depth].seam = Some((std::mem::replace(&mut zone.end, part.end), part.start));
            zone.own_work += part.own_work;
            zone.widened |= part.widened;
        } else {
            path.truncate(depth);
            path.iter().for_each(|it| zones[it.index].descendants += 1);
            path.push(Ancestor {
                index: zones.len(),
                seam: None,
            });
            zones.push(ZoneData {
                descendants: 0,
                to_parent: to_parent as u32,
                ..part.clone()
            });
        }
        places.push(path[depth].index as u32);
    }
    for mark in &mut data.marks {
        mark.zone = places[mark.zone as usize];
    }
    data.marks.sort_by_key(|mark| (mark.zone, mark.at));
    data.zones = zones;
}

/// Whether the queue went from one command buffer straight to the next.
fn is_seam(data: &SubmissionData, end: u64, start: u64) -> bool {
    let first_after = |ranges: &[std::ops::Range<u64>]| {
        ranges
            .get(ranges.partition_point(|it| it.end <= end))
            .cloned()
    };
    end <= start
        && first_after(&data.busy).is_some_and(|busy| busy.start <= end)
        && first_after(&data.unzoned).is_none_or(|unzoned| start <= unzoned.start)
}

/// Whether the first zone, or one of those that start with it, goes on from an earlier one.
fn starts_with_carried(zones: &[ZoneData]) -> bool {
    let first = &zones[0];
    ((first.depth..).zip(zones))
        .take_while(|&(depth, zone)| (zone.depth, zone.start) == (depth, first.start))
        .any(|(_, zone)| zone.is_carried)
}
