//! The paths of a run and of its comparison, as one tree.

use rustc_hash::FxHashMap;

use crate::analysis::{Change, Comparison, History, PathStats, Stats, Summary, last_step, steps};
use crate::model::UNZONED;
use crate::report::document::zone_color;
use crate::report::run::{ChangeJson, PathJson, StatsJson};

/// The rows of the page: the frame, then each path after its parent, and last the unzoned work.
pub(super) struct Rows<'a> {
    pub list: Vec<PathJson<'a>>,
    /// Apart from the paths, as a zone may have its name.
    pub unzoned: Option<usize>,
    by_path: FxHashMap<&'a str, usize>,
}

impl<'a> Rows<'a> {
    pub(super) fn new(
        run: Option<&'a Summary>,
        history: Option<&History>,
        comparison: Option<&'a Comparison>,
    ) -> Self {
        let measured = run.map_or(&[][..], Summary::paths);
        let changes = comparison.map_or(&[][..], Comparison::paths);
        let paths = (measured.iter().map(PathStats::path)).chain(changes.iter().map(Change::path));
        let mut paths = Vec::from_iter(paths);
        paths.sort_by_cached_key(|path| steps(path));
        paths.dedup();

        let frame = PathJson {
            kind: "frame",
            name: "frame".to_owned(),
            per_frame: run.and_then(|run| run.gpu_time().ok()).map(stats_json),
            change: comparison.map(|it| change_json(it.frame())),
            ..PathJson::default()
        };
        let mut rows = Self {
            list: vec![frame],
            unzoned: None,
            by_path: FxHashMap::default(),
        };
        let frames = run.map_or(0, Summary::frame_count).max(1);
        for path in paths {
            let (name, is_mark) = last_step(path);
            let known = history.and_then(|history| history.paths.get(path));
            let row = PathJson {
                kind: if is_mark { "mark" } else { "zone" },
                path,
                parent: Some(rows.parent_of(path)),
                color: (!is_mark).then(|| zone_color(known.and_then(|it| it.color), &name)),
                own: known.filter(|_| !is_mark).map(|it| it.own_nanos / frames),
                name,
                ..PathJson::default()
            };
            rows.by_path.insert(path, rows.list.len());
            rows.list.push(row);
        }
        for stats in measured {
            set_stats(&mut rows.list[rows.by_path[stats.path()]], stats);
        }
        for change in changes {
            rows.list[rows.by_path[change.path()]].change = Some(change_json(change));
        }

        let stats = run.and_then(Summary::unzoned);
        let change = comparison.and_then(Comparison::unzoned);
        if stats.is_some() || change.is_some() {
            let own = history.filter(|_| stats.is_some());
            let mut row = PathJson {
                kind: "unzoned",
                name: UNZONED.to_owned(),
                path: UNZONED,
                parent: Some(0),
                own: own.map(|history| history.unzoned.iter().sum::<u64>() / frames),
                change: change.map(change_json),
                ..PathJson::default()
            };
            stats.inspect(|stats| set_stats(&mut row, stats));
            rows.unzoned = Some(rows.list.len());
            rows.list.push(row);
        }
        rows
    }

    pub(super) fn of_path(&self, path: &str) -> Option<usize> {
        self.by_path.get(path).copied()
    }

    /// The frame stands in for a parent that was taken out of a baseline.
    fn parent_of(&self, path: &str) -> usize {
        let last = steps(path).pop().unwrap_or_default();
        let parent = path[..path.len() - last.len()].strip_suffix('/');
        parent.and_then(|parent| self.of_path(parent)).unwrap_or(0)
    }
}

fn set_stats(row: &mut PathJson<'_>, stats: &PathStats) {
    row.per_frame = Some(stats_json(stats.per_frame()));
    row.per_span = Some(stats_json(stats.per_span()));
    let counts = stats.work().into_iter().flat_map(|work| work.counts());
    row.work = counts.filter(|&(_, count)| count > 0).collect();
}

fn stats_json(stats: &Stats) -> StatsJson {
    StatsJson {
        count: stats.count(),
        mean: stats.mean().as_nanos(),
        min: stats.min().as_nanos(),
        median: stats.median().as_nanos(),
        p95: stats.p95().as_nanos(),
        p99: stats.p99().as_nanos(),
        max: stats.max().as_nanos(),
    }
}

fn change_json(change: &Change) -> ChangeJson {
    ChangeJson {
        verdict: change.verdict().to_string().to_lowercase(),
        baseline: change.baseline().map(stats_json),
        run: change.run().map(stats_json),
        margin_percent: change.margin(),
        work: change.work_changes().map(|it| it.to_string()).collect(),
    }
}
