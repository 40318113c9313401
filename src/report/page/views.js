
// What each tab lists. A view has columns and items; one with a `sort` can be sorted.

const longestRowCost = longestCost(rows);
const occurrenceTag = row => row.occurrence > 0 && span('tag', `#${row.occurrence + 1}`);
const metricKey = metric => item => numberOf(valueOf(item, metric));

const costColumns = longest => costs.map(metric => ({
  label: labelOf(metric), hint: metric.description, width: 116, grow: 1,
  key: metricKey(metric), cell: item => costBar(item, metric, longest),
}));

function figureColumn(metric, label = metric.name) {
  const width = Math.min(Math.max(label.length * 7 + 32, 92), 280);
  return { label, hint: `${metric.name}: ${metric.description}`, width, key: metricKey(metric), cell: item => figure(item, metric) };
}

const timeColumn = (label, key) => ({
  label, width: 96, key, cell: item => (key(item) === undefined ? '' : format(key(item))),
});
const textColumn = (label, key, width = 140, grow = 0) => ({
  label, width, grow, left: true, key, cell: item => userText(key(item) ?? ''),
});

const trafficLabel = metric => (metric.role === 'bytes_read' ? 'Read' : 'Written');
const ownColumns = hitch ? [timeColumn('Own', row => row.values.time.own)] : [];
const counterColumns = [
  ...units.slice(0, 1).map(() => ({
    label: 'Busiest unit', hint: `From left to right: ${units.map(metric => metric.hardware_unit).join(', ')}`,
    width: units.length * 9 + 140, left: true, key: item => item.busiest_unit, cell: unitBars,
  })),
  ...traffic.map(metric => figureColumn(metric, trafficLabel(metric))),
];
const otherColumns = metrics.filter(metric => !costs.includes(metric) && !traffic.includes(metric)).map(metric => figureColumn(metric));

const tree = {
  name: 'Tree',
  noun: 'row',
  folded: new Set(),
  all: () => rows,
  columns: () => [
    { label: 'Zone', width: 190, grow: 2, left: true, cell: treeCell },
    ...costColumns(longestRowCost), ...ownColumns, ...counterColumns,
  ],
  items(query) {
    const shown = new Set();
    for (const row of rows) {
      if (!query) {
        const parent = rows[row.parent];
        if (!parent || (shown.has(parent) && !this.folded.has(parent))) shown.add(row);
      } else if (matches(row, query)) {
        for (let at = row; at && !shown.has(at); at = rows[at.parent]) shown.add(at);
      }
    }
    return rows.filter(row => shown.has(row));
  },
};

function treeCell(row) {
  const foldable = row.children > 0 && !app.query;
  const folded = tree.folded.has(row);
  const twisty = el('span', {
    className: 'twisty', style: `margin-left:${Math.min(row.depth, 10) * 12}px`,
    onclick: () => foldable && app.fold(row, !folded),
  }, foldable && (folded ? '▸' : '▾'));
  return [twisty, userText(row.kind === 'frame' ? pathOf(row) : row.name), occurrenceTag(row)];
}

const table = {
  name: 'Table',
  noun: 'row',
  sort: {},
  all: () => rows,
  columns: () => [
    { ...textColumn('Path', pathOf, 240, 2), cell: row => [userText(pathOf(row)), occurrenceTag(row)] },
    ...costColumns(longestRowCost), ...ownColumns, ...counterColumns, ...otherColumns,
    timeColumn('Start', row => row.start_ns),
    ...[['Queue', 'queue'], ['Pipeline', 'pipeline'], ['Render target', 'render_target']]
      .filter(([, key]) => rows.some(row => row[key]))
      .map(([label, key]) => textColumn(label, row => row[key] ?? undefined)),
  ],
};

const groupingLabel = ({ by, field }) => (by === 'field' ? `field ${field}` : by.replace('_', ' '));

const buckets = {
  name: 'Buckets',
  noun: 'bucket',
  sort: {},
  grouping: report.groupings.find(grouping => grouping.buckets.length) ?? report.groupings[0],
  whenEmpty: 'No measured row has just one of these. A study with `Request::commands` goes down to single draws and dispatches.',
  all() { return this.grouping.buckets; },
  columns() {
    return [
      textColumn('Bucket', bucket => bucket.name, 190, 2),
      { label: 'Rows', width: 68, key: bucket => bucket.rows.length, cell: bucket => whole.format(bucket.rows.length) },
      ...costColumns(longestCost(this.all())), ...counterColumns, ...otherColumns,
    ];
  },
};

const excessOf = zone => zone.self_time_ns - zone.median_ns;

const grown = {
  name: 'Zones that grew',
  noun: 'path',
  sort: {},
  whenEmpty: 'No zone took longer than its median.',
  all: () => hitch.grown,
  columns: () => [
    textColumn('Path', zone => zone.path, 240, 2),
    {
      label: 'Excess', width: 116, grow: 1, key: excessOf,
      cell: zone => bar('hot', [['', excessOf(zone) / excessOf(hitch.grown[0])]], format(excessOf(zone))),
    },
    timeColumn('Own', zone => zone.self_time_ns),
    timeColumn('Median', zone => zone.median_ns),
  ],
};

const views = hitch ? [grown, tree, table, buckets] : [tree, table, buckets];
const collator = new Intl.Collator(undefined, { numeric: true });

// Items without a value come last in either direction.
function sorted(items, key, descending) {
  const keyed = items.map(item => [key(item), item]);
  keyed.sort(([a], [b]) => {
    if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
    return (typeof a === 'string' ? collator.compare(a, b) : a - b) * (descending ? -1 : 1);
  });
  return keyed.map(([, item]) => item);
}
