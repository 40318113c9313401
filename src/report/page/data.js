// The report's data, and how its numbers are formatted.

const report = JSON.parse(document.getElementById('data').textContent);
const { rows, metrics, hitch } = report;

rows.forEach((row, index) => {
  const parent = rows[row.parent];
  Object.assign(row, { index, depth: parent ? parent.depth + 1 : 0, children: 0 });
  if (parent) parent.children += 1;
});

const LABELS = new Map([['time', 'Time'], ['epc', 'EPC'], ['fpc', 'FPC'], ['idc', 'IDC']]);
const costs = metrics.filter(metric => LABELS.has(metric.name));
const units = metrics.filter(metric => metric.role === 'throughput');
const traffic = metrics.filter(metric => metric.role?.startsWith('bytes_'));

const labelOf = metric => LABELS.get(metric.name) ?? metric.name;
const valueOf = (item, metric) => item.values[metric.name] ?? { missing: 'not requested' };
// A row has a median and a bucket a total. A missing value has neither.
const numberOf = value => value.median ?? value.total;
const isBounded = value => value.upper_bound !== undefined;
const passFigure = (item, metric) => (metric.name === 'epc' ? item.render_pass_epc : undefined);
const pathOf = row => (row.kind === 'frame' ? 'Whole frame' : row.path);

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const fine = new Intl.NumberFormat('en', { maximumFractionDigits: 3 });
const digits = number => (Math.abs(number) >= 100 ? whole : rough).format(number);
const counted = (count, noun) => `${whole.format(count)} ${noun}${count === 1 ? '' : 's'}`;

const SCALES = new Map([
  ['ns', [1000, ['ns', 'µs', 'ms', 's']]],
  ['bytes', [1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']]],
]);

// The divisor and symbol that suit a number.
function scaleFor(number, unit) {
  if (!SCALES.has(unit)) return [1, { count: '', ratio: '', '%': '%' }[unit] ?? ` ${unit}`];
  const [step, symbols] = SCALES.get(unit);
  let power = 0;
  while (power < symbols.length - 1 && Math.abs(number) >= step ** (power + 1)) power += 1;
  return [step ** power, ` ${symbols[power]}`];
}

function format(number, unit = 'ns') {
  const [divisor, symbol] = scaleFor(number, unit);
  return digits(number / divisor) + symbol;
}

function formatRange(low, high, unit) {
  const [divisor, symbol] = scaleFor(high, unit);
  const ends = [low / divisor, high / divisor];
  const tellsApart = digits(ends[0]) !== digits(ends[1]);
  return ends.map(tellsApart ? digits : fine.format).join('–') + symbol;
}

function formatValue(value, unit) {
  const number = numberOf(value);
  return isBounded(value) ? `[${formatRange(number, value.upper_bound, unit)}]` : format(number, unit);
}

function formatSpread(value, unit) {
  const samples = counted(value.samples, 'sample');
  if (value.min !== value.max) return `spread ${formatRange(value.min, value.max, unit)}, ${samples}`;
  return value.samples > 1 ? `${samples}, no spread` : samples;
}

// The end of the scale that the cost bars of these items share.
function longestCost(items) {
  let longest = 0;
  for (const item of items) {
    for (const metric of costs) {
      const value = passFigure(item, metric) ?? valueOf(item, metric);
      longest = Math.max(longest, value.upper_bound ?? numberOf(value) ?? 0);
    }
  }
  return longest;
}

function matches(item, query) {
  item.searchText ??= [
    item.path ?? item.name, item.queue, item.pipeline, item.render_target, item.busiest_unit,
    ...(item.shaders ?? []), ...(item.fields ?? []).map(field => field.join('=')),
  ].join('\n').toLowerCase();
  return item.searchText.includes(query);
}
