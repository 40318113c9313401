//! Fits zones onto a track: Tracy searches a track by time, so its times may never go back.

use std::ops::Range;
use std::time::Instant;

use crate::model::{Submission, Zone};

/// One call to Tracy. Each `Begin` and `End` is followed by its `Time`.
#[derive(Clone, Copy)]
pub(super) enum TrackEvent<'a> {
    Begin(Zone<'a>),
    BeginUnzoned,
    End,
    Time(Instant),
}

/// Sends the zones and the unzoned work, with children inside their parents and none before `last_sent`.
///
/// Stops at once when `send` returns `None`.
pub(super) fn fit<'a>(
    submission: Submission<'a>,
    last_sent: &mut Instant,
    mut send: impl FnMut(TrackEvent<'a>) -> Option<()>,
) -> Option<()> {
    let mut send_at = |event, at: Instant| {
        *last_sent = at.max(*last_sent);
        send(event)?;
        send(TrackEvent::Time(*last_sent))
    };
    let exact_starts = exact_starts(submission);
    let mut ends: Vec<Instant> = Vec::new();
    let mut unzoned = submission.unzoned().peekable();
    for zone in submission.zones().map(Some).chain([None]) {
        while ends.len() > zone.map_or(0, Zone::depth) {
            send_at(TrackEvent::End, ends.pop()?)?;
        }
        let is_before = |work: &Range<Instant>| zone.is_none_or(|zone| work.end <= zone.start());
        while let Some(work) = unzoned.next_if(is_before) {
            send_at(TrackEvent::BeginUnzoned, work.start)?;
            send_at(TrackEvent::End, work.end)?;
        }
        let Some(zone) = zone else { break };
        let mut end = ends.last().map_or(zone.end(), |&end| end.min(zone.end()));
        // A widened zone is shortened, so that the exact zone after it keeps its times.
        let after = zone.index + 1 + zone.data().descendants as usize;
        if let (true, Some(&Some(next))) = (zone.is_widened(), exact_starts.get(after)) {
            end = end.min(next);
        }
        send_at(TrackEvent::Begin(zone), zone.start().min(end))?;
        ends.push(end);
    }
    Some(())
}

/// For each zone, the start of the first zone from there on that is not widened. The list is empty
/// if the submission has no widened zone.
fn exact_starts(submission: Submission<'_>) -> Vec<Option<Instant>> {
    if !submission.zones().any(Zone::is_widened) {
        return Vec::new();
    }
    let exact_start = |zone: Zone<'_>| (!zone.is_widened()).then(|| zone.start());
    let mut starts: Vec<_> = submission.zones().map(exact_start).collect();
    for index in (1..starts.len()).rev() {
        starts[index - 1] = starts[index - 1].or(starts[index]);
    }
    starts
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::time::Duration;

    use super::*;
    use crate::model::Frame;
    use crate::model::fixture::{Row, frame_data};

    /// What a viewer that leaves after `events` gets. Names that start with `~` are widened.
    fn sent(rows: &[Row<'_>], last_sent: u64, events: usize) -> String {
        let mut data = frame_data(0, rows);
        for (zone, row) in data.submissions[0].zones.iter_mut().zip(rows) {
            zone.widened = row.1.starts_with('~');
        }
        let frame = Frame(Arc::new(data));
        let submission = frame.zones().next().unwrap().submission();
        let zero = submission.submitted();
        let mut last_sent = zero + Duration::from_micros(last_sent);
        let mut words = Vec::new();
        let mut offered = 0;
        fit(submission, &mut last_sent, |event| {
            // The next viewer is there for all but one event.
            offered += 1;
            (offered - 1 != events).then(|| {
                words.push(match event {
                    TrackEvent::Begin(zone) => format!("{}(", zone.name()),
                    TrackEvent::BeginUnzoned => "?(".to_owned(),
                    TrackEvent::End => ")".to_owned(),
                    TrackEvent::Time(at) => (at - zero).as_micros().to_string(),
                });
            })
        });
        words.join(" ")
    }

    const TREE: [Row<'_>; 3] = [(0, "a", 10, 50), (1, "b", 20, 30), (0, "c", 60, 70)];

    #[test]
    fn zones_that_fit_keep_their_times() {
        assert_eq!(sent(&TREE, 0, 99), "a( 10 b( 20 ) 30 ) 50 c( 60 ) 70");
    }

    #[test]
    fn a_late_tree_starts_where_the_track_has_reached() {
        assert_eq!(sent(&TREE, 40, 99), "a( 40 b( 40 ) 40 ) 50 c( 60 ) 70");
    }

    #[test]
    fn children_stay_inside_their_parent() {
        let rows = [(0, "a", 10, 50), (1, "~b", 5, 60), (1, "~c", 55, 60)];
        assert_eq!(sent(&rows, 0, 99), "a( 10 ~b( 10 ) 50 ~c( 50 ) 50 ) 50");
    }

    #[test]
    fn widened_zones_give_way_to_exact_ones() {
        let rows = [
            (0, "~a", 0, 90),
            (0, "~b", 0, 90),
            (0, "c", 30, 40),
            (0, "~d", 0, 90),
        ];
        let expected = "~a( 0 ) 30 ~b( 30 ) 30 c( 30 ) 40 ~d( 40 ) 90";
        assert_eq!(sent(&rows, 0, 99), expected);
    }

    #[test]
    fn the_rest_of_a_tree_never_reaches_the_next_viewer() {
        for events in 0..12 {
            assert_eq!(sent(&TREE, 0, events).split_whitespace().count(), events);
        }
    }
}
