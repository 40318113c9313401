
// The report's data. A list shows rows, or groups of them, which have `members`.

const report = JSON.parse(document.getElementById('data').textContent);
const { rows, metrics = [], hitch, run, comparison } = report;

const rowsByPath = new Map();
for (const row of rows) {
  const parent = rows[row.parent];
  if (!rowsByPath.has(row.path)) rowsByPath.set(row.path, []);
  Object.assign(row, { parent, depth: parent ? parent.depth + 1 : 0, children: [], namesakes: rowsByPath.get(row.path) });
  row.namesakes.push(row);
  parent?.children.push(row);
}

const nameOf = row => (row.kind === 'frame' ? 'Whole frame' : row.name);
const pathOf = row => (row.kind === 'frame' ? nameOf(row) : row.path);
const sum = (items, key) => items.reduce((total, item) => total + key(item), 0);
const highest = (items, key) => items.reduce((most, item) => Math.max(most, key(item) ?? 0), 0);

function ancestorsOf(row) {
  const ancestors = [];
  for (let at = row.parent; at; at = at.parent) ancestors.push(at);
  return ancestors;
}

function rowMatches(row, query) {
  row.searchText ??= [
    row.path, row.name, row.queue, row.pipeline, row.render_target, row.busiest_unit, row.change?.verdict,
    ...(row.shaders ?? []), ...(row.fields ?? []).map(field => field.join('=')),
  ].join('\n').toLowerCase();
  return row.searchText.includes(query);
}

// A group has no fields of its own, so `field=value` looks at those of its members.
function matches(item, query) {
  if (!item.members) return rowMatches(item, query);
  return item.searchText.toLowerCase().includes(query) || (query.includes('=') && item.members.some(row => rowMatches(row, query)));
}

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
