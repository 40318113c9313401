//! Folds and sorts a queue's zones into rows.

use std::cmp::Reverse;
use std::hash::Hash;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::{Order, Table};
use crate::analysis::text::counted;
use crate::model::{Queue, UNZONED, Work, Zone};

/// One line of a table: a zone or a mark, or several that were folded together.
pub(super) struct TableRow {
    pub depth: usize,
    pub label: String,
    pub time: Duration,
    /// `None` for marks, and for the row that adds up small zones.
    pub self_time: Option<Duration>,
    pub work: Work,
    pub late: bool,
}

/// A row, and the zones whose marks and children go under it.
type Branch<'a> = (TableRow, Vec<Zone<'a>>);

pub(super) fn of(table: &Table, queue: Queue<'_>) -> Vec<TableRow> {
    // Zones may nest thousands deep, which rules out recursion.
    let mut pending = Vec::new();
    for late in [false, true] {
        let roots = queue.roots().filter(|zone| zone.is_late() == late);
        let unzoned = match late {
            true => queue.late_unzoned_time(),
            false => queue.has_unzoned_work().then(|| queue.unzoned_time()),
        };
        let unzoned = unzoned.map(|time| unzoned_row(time, late));
        pending.extend(siblings(table, roots, unzoned).into_iter().rev());
    }
    let mut rows = Vec::new();
    while let Some((row, zones)) = pending.pop() {
        let marks = marks(table, &row, &zones);
        rows.push(row);
        rows.extend(marks);
        let children = zones.iter().flat_map(|zone| zone.children());
        pending.extend(siblings(table, children, None).into_iter().rev());
    }
    rows
}

fn siblings<'a>(
    table: &Table,
    zones: impl Iterator<Item = Zone<'a>>,
    unzoned: Option<TableRow>,
) -> Vec<Branch<'a>> {
    let (small, mut branches): (Vec<_>, Vec<_>) =
        groups(zones, table.fold_repeats, |zone| zone.name())
            .into_iter()
            .map(|zones| (zone_row(table, &zones), zones))
            .partition(|(row, _)| row.time < table.fold_below);
    branches.extend(unzoned.map(|row| (row, Vec::new())));
    match table.order {
        Order::Gpu => {}
        Order::Time => branches.sort_by_key(|(row, _)| Reverse(row.time)),
        Order::SelfTime => branches.sort_by_key(|(row, _)| Reverse(row.self_time)),
        Order::Name => branches
            .sort_by_key(|(_, zones)| (zones.is_empty(), zones.first().map(|zone| zone.name()))),
    }
    let small: Vec<_> = small.into_iter().flat_map(|(_, zones)| zones).collect();
    if !small.is_empty() {
        let row = TableRow {
            label: format!("({})", counted(small.len() as u64, "small zone")),
            self_time: None,
            work: small.iter().map(|zone| zone.work()).sum(),
            ..zone_row(table, &small)
        };
        branches.push((row, Vec::new()));
    }
    branches
}

fn unzoned_row(time: Duration, late: bool) -> TableRow {
    TableRow {
        depth: 0,
        label: UNZONED.to_owned(),
        time,
        self_time: Some(time),
        work: Work::new(),
        late,
    }
}

fn zone_row(table: &Table, zones: &[Zone<'_>]) -> TableRow {
    let mut label = repeated(zones[0].name(), zones.len());
    if zones.iter().any(|zone| zone.is_widened()) {
        label += " (widened)";
    }
    let work = if table.own_work {
        Zone::own_work
    } else {
        Zone::work
    };
    TableRow {
        depth: zones[0].depth(),
        label,
        time: zones.iter().map(|zone| zone.duration()).sum(),
        self_time: Some(zones.iter().map(|zone| zone.self_time()).sum()),
        work: zones.iter().copied().map(work).sum(),
        late: zones[0].is_late(),
    }
}

fn marks(table: &Table, parent: &TableRow, zones: &[Zone<'_>]) -> Vec<TableRow> {
    let marks = zones.iter().flat_map(|zone| zone.marks());
    groups(marks, table.fold_repeats, |mark| mark.name())
        .into_iter()
        .map(|marks| TableRow {
            depth: parent.depth + 1,
            label: format!("@{}", repeated(marks[0].name(), marks.len())),
            time: marks.iter().map(|mark| mark.duration()).sum(),
            self_time: None,
            work: Work::new(),
            late: parent.late,
        })
        .filter(|row| row.time >= table.fold_below)
        .collect()
}

fn repeated(name: &str, times: usize) -> String {
    match times {
        1 => name.to_owned(),
        _ => format!("{name} ×{times}"),
    }
}

/// Groups in order of first appearance. Unless `fold` is set, each item stands alone.
fn groups<T, K: Hash + Eq>(
    items: impl Iterator<Item = T>,
    fold: bool,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut indices = FxHashMap::default();
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        let mut index = groups.len();
        if fold {
            index = *indices.entry(key(&item)).or_insert(index);
        }
        match groups.get_mut(index) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}
