//! What a recording notes of its automatic zones, and the names that are made of that.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use smallvec::SmallVec;

use crate::engine::objects::{Object, Title};
use crate::model::{Callsite, CallsiteInfo};

/// The most render targets that a name lists.
const MAX_TARGETS: usize = 3;

/// The work of a command, as far as a zone's name tells it apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WorkKind {
    Draw,
    Dispatch,
    TraceRays,
    Copy,
    Build,
    Video,
    Other,
}

impl WorkKind {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Draw => "draw",
            Self::Dispatch => "dispatch",
            Self::TraceRays => "trace rays",
            Self::Copy => "copy",
            Self::Build => "build",
            Self::Video => "video",
            Self::Other => "other work",
        }
    }
}

/// What some of an automatic zone's commands did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Activity {
    /// It names them if they have no pipeline with a name.
    pub kind: WorkKind,
    /// An index into [`AutoLog::objects`].
    pub pipeline: Option<u32>,
}

/// The attachments of a render pass, as a range of [`AutoLog::objects`], and the size of its area.
#[derive(Clone, Debug)]
pub(crate) struct Targets {
    pub views: Range<u32>,
    pub size: [u32; 2],
}

/// A render pass, or a run of other commands.
#[derive(Clone, Debug)]
pub(crate) struct AutoZone {
    pub targets: Option<Targets>,
    /// The first two that differ.
    pub activities: [Option<Activity>; 2],
    pub has_more: bool,
}

impl AutoZone {
    #[inline]
    pub(crate) fn add(&mut self, activity: Activity) {
        let fits = |place: &&mut Option<Activity>| place.is_none_or(|known| known == activity);
        match self.activities.iter_mut().find(fits) {
            Some(place) => *place = Some(activity),
            None => self.has_more = true,
        }
    }

    pub(super) fn callsite(&self) -> Callsite {
        static CALLSITES: LazyLock<[Callsite; 2]> = LazyLock::new(|| {
            ["commands", "render pass"].map(|name| CallsiteInfo::of_command(name, &[]))
        });
        CALLSITES[usize::from(self.targets.is_some())]
    }
}

/// The automatic zones of one recording.
#[derive(Default)]
pub(crate) struct AutoLog {
    pub zones: Vec<AutoZone>,
    pub objects: Vec<Arc<Object>>,
    /// The command buffer's debug name.
    pub buffer_name: String,
}

impl AutoLog {
    pub(super) fn clear(&mut self) {
        self.zones.clear();
        self.objects.clear();
        self.buffer_name.clear();
    }

    pub(super) fn footprint(&self) -> usize {
        self.zones.capacity() * size_of::<AutoZone>() + self.objects.capacity() * size_of::<usize>()
    }

    pub(super) fn name(&self, zone: &AutoZone) -> String {
        let title = |activity: &Activity| {
            let pipeline = activity.pipeline.map(|index| &self.objects[index as usize]);
            let title = pipeline.and_then(|pipeline| pipeline.title());
            title.unwrap_or_else(|| Title::new(activity.kind.word(), false))
        };
        let activities = zone.activities.iter().flatten();
        let name = match (&zone.targets, zone.activities) {
            (None, _) => list(activities.map(title), zone.has_more),
            (Some(targets), [Some(only), None]) if !zone.has_more => {
                match (title(&only), self.targets(targets)) {
                    (_, targets) if targets.is_given => targets,
                    (pipeline, targets) => Title {
                        text: format!("{} → {}", pipeline.text, targets.text),
                        is_given: pipeline.is_given,
                    },
                }
            }
            (Some(targets), _) => self.targets(targets),
        };
        match name.is_given || self.buffer_name.is_empty() {
            true => name.text,
            false => format!(
                "{}: {}",
                Title::new(&self.buffer_name, true).without_number().text,
                name.text
            ),
        }
    }

    fn targets(&self, targets: &Targets) -> Title {
        let views = &self.objects[targets.views.start as usize..targets.views.end as usize];
        let titles = views
            .iter()
            .filter_map(|view| Some(view.title()?.without_number()));
        let mut title = list(titles.take(MAX_TARGETS), views.len() > MAX_TARGETS);
        if !title.is_given {
            let [width, height] = targets.size;
            title.text = format!("{} {width}×{height}", title.text)
                .trim_start()
                .to_owned();
        }
        title
    }
}

fn list(titles: impl Iterator<Item = Title>, has_more: bool) -> Title {
    let mut titles = SmallVec::<[Title; MAX_TARGETS]>::from_iter(titles);
    // Depth and stencil are usually one image.
    titles.dedup();
    let texts = titles.iter().map(|title| title.text.as_str());
    Title {
        text: SmallVec::<[&str; 4]>::from_iter(texts.chain(has_more.then_some("…"))).join(" + "),
        is_given: titles.iter().any(|title| title.is_given),
    }
}
