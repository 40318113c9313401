//! A frame's zones as a string to compare.

use tracing_vulkan::{Frame, Zone};

/// Gives `frame(shadow,gbuffer(draw))`, with ` | ` between queues and `~` after a widened zone.
///
/// It also checks that depths and parents agree, that each zone lies inside its parent, and that
/// the siblings of one submission follow each other.
#[track_caller]
pub fn tree(frame: &Frame) -> String {
    let mut count = 0;
    let mut queues = Vec::new();
    for queue in frame.queues() {
        let submissions: Vec<_> = queue
            .submissions()
            .map(|submission| siblings(submission.roots().collect(), None, &mut count))
            .collect();
        queues.push(submissions.join(","));
    }
    assert_eq!(count, frame.zones().count(), "zones are outside the tree");
    queues.join(" | ")
}

/// The first zone of this name.
#[track_caller]
pub fn zone<'a>(frame: &'a Frame, name: &str) -> Zone<'a> {
    match frame.zones().find(|zone| zone.name() == name) {
        Some(zone) => zone,
        None => panic!("no zone `{name}` in `{}`", tree(frame)),
    }
}

fn siblings(zones: Vec<Zone<'_>>, parent: Option<Zone<'_>>, count: &mut usize) -> String {
    for pair in zones.windows(2) {
        let (first, second) = (pair[0], pair[1]);
        let overlap = first.is_widened() || second.is_widened();
        let reached = if overlap { first.start() } else { first.end() };
        assert!(reached <= second.start(), "out of order: {pair:?}");
    }
    let mut texts = Vec::new();
    for zone in zones {
        *count += 1;
        assert!(zone.start() <= zone.end(), "{zone:?} runs backwards");
        assert_eq!(zone.depth(), parent.map_or(0, |parent| parent.depth() + 1));
        assert_eq!(zone.parent().map(Zone::start), parent.map(Zone::start));
        if let Some(parent) = parent {
            let inside = parent.start() <= zone.start() && zone.end() <= parent.end();
            assert!(inside, "{zone:?} leaves {parent:?}");
        }
        let (name, widened) = (zone.name(), if zone.is_widened() { "~" } else { "" });
        let before = *count;
        let children = siblings(zone.children().collect(), Some(zone), count);
        texts.push(if *count == before {
            format!("{name}{widened}")
        } else {
            format!("{name}{widened}({children})")
        });
    }
    texts.join(",")
}
