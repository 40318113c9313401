//! Turns puffin's frames back into trees.

use std::sync::Arc;
use std::time::Duration;

use puffin::{FrameView, Reader, ScopeDetails, Stream};

#[derive(Debug)]
pub struct Scope {
    pub details: Arc<ScopeDetails>,
    pub text: String,
    pub start: i64,
    pub end: i64,
    pub children: Vec<Scope>,
}

#[derive(Debug)]
pub struct Shown {
    pub index: u64,
    pub duration: Duration,
    pub lanes: Vec<(String, Vec<Scope>)>,
}

impl Shown {
    /// The one lane whose name starts like this, or nothing.
    #[track_caller]
    pub fn lane(&self, name: &str) -> &[Scope] {
        let mut lanes = self.lanes.iter().filter(|lane| lane.0.starts_with(name));
        let lane = lanes.next();
        assert!(lanes.next().is_none(), "two lanes `{name}` in {self:#?}");
        lane.map_or(&[], |lane| &lane.1)
    }

    /// Such a lane as `a(b c) d`.
    #[track_caller]
    pub fn tree(&self, name: &str) -> String {
        tree(self.lane(name))
    }

    /// The tree of the calling thread.
    #[track_caller]
    pub fn own_tree(&self) -> String {
        self.tree(std::thread::current().name().unwrap())
    }
}

pub fn tree(scopes: &[Scope]) -> String {
    let one = |scope: &Scope| match &*scope.children {
        [] => scope.details.name().to_string(),
        children => format!("{}({})", scope.details.name(), tree(children)),
    };
    scopes.iter().map(one).collect::<Vec<_>>().join(" ")
}

/// Fails on a broken stream, and on a scope without a name.
pub fn frames(view: &FrameView) -> Vec<Shown> {
    // Or else puffin would profile its own unpacking on the test's thread.
    let was_on = puffin::are_scopes_on();
    puffin::set_scopes_on(false);
    let frames = view.recent_frames().map(|frame| {
        let unpacked = frame.unpacked().unwrap();
        let lanes = unpacked.thread_streams.iter();
        Shown {
            index: frame.frame_index(),
            duration: Duration::from_nanos(frame.duration_ns().try_into().unwrap()),
            lanes: lanes
                .map(|(lane, info)| (lane.name.clone(), scopes(view, &info.stream, 0)))
                .collect(),
        }
    });
    let frames = frames.collect();
    puffin::set_scopes_on(was_on);
    frames
}

pub fn file(path: &std::path::Path) -> Vec<Shown> {
    frames(&FrameView::read(&mut &*std::fs::read(path).unwrap()).unwrap())
}

fn scopes(view: &FrameView, stream: &Stream, offset: u64) -> Vec<Scope> {
    let reader = Reader::with_offset(stream, offset).unwrap();
    let read = |scope: puffin::Scope<'_>| Scope {
        details: (view.scope_collection().fetch_by_id(&scope.id))
            .expect("a scope has no name")
            .clone(),
        text: scope.record.data.to_owned(),
        start: scope.record.start_ns,
        end: scope.record.stop_ns(),
        children: scopes(view, stream, scope.child_begin_position),
    };
    reader.map(Result::unwrap).map(read).collect()
}
