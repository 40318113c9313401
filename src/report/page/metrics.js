
// The metrics of a study or a hitch, as cells of a list and as parts of the panel.

const LABELS = new Map([['time', 'Time'], ['epc', 'EPC'], ['fpc', 'FPC'], ['idc', 'IDC']]);
const costs = metrics.filter(metric => LABELS.has(metric.name));
const units = metrics.filter(metric => metric.role === 'throughput');
const traffic = metrics.filter(metric => metric.role?.startsWith('bytes_'));

const labelOf = metric => LABELS.get(metric.name) ?? metric.name;
const trafficLabel = metric => (metric.role === 'bytes_read' ? 'Read' : 'Written');
const valueOf = (item, metric) => item.values[metric.name] ?? { missing: 'not requested' };
const passFigure = (item, metric) => (metric.name === 'epc' ? item.render_pass_epc : undefined);
const isZero = value => numberOf(value) === 0 && !value.max && !value.upper_bound;

const alwaysZero = metrics.filter(metric => {
  const values = rows.map(row => valueOf(row, metric)).filter(value => !value.missing);
  return !metric.role && !costs.includes(metric) && values.length > 0 && values.every(isZero);
});

// The end of the scale that the cost bars of these items share.
const longestCost = items => highest(items, item => highest(costs, metric => {
  const value = passFigure(item, metric) ?? valueOf(item, metric);
  return value.upper_bound ?? numberOf(value);
}));

const warningMark = value =>
  value.caveat && !isBounded(value) && el('span', { className: 'caveat', title: value.caveat }, '⚠ ');

function cellText(item, metric) {
  const [value, pass] = [valueOf(item, metric), passFigure(item, metric)];
  if (value.missing) return pass && `pass: ${format(pass.median)}`;
  return (value.caveat && !isBounded(value) ? '⚠ ' : '') + formatValue(value, metric.unit);
}

function costBar(item, metric, longest) {
  const value = valueOf(item, metric);
  const number = numberOf(value);
  const pass = passFigure(item, metric);
  if (number === undefined && pass) {
    const borrowed = bar(metric.name, [['pass', pass.median / longest]], cellText(item, metric));
    return Object.assign(borrowed, { title: `The figure of its whole render pass, as ${value.missing}` });
  }
  if (number === undefined) return dash(value.missing);
  const parts = [['', number / longest]];
  if (isBounded(value)) parts.push(['bounds', (value.upper_bound - number) / longest]);
  const drawn = bar(metric.name, parts, warningMark(value), formatValue(value, metric.unit));
  return Object.assign(drawn, { title: value.caveat ?? '' });
}

function figure(item, metric) {
  const value = valueOf(item, metric);
  if (numberOf(value) === undefined) return dash(value.missing);
  const text = formatValue(value, metric.unit);
  return el('span', { className: 'number clip', title: value.caveat ?? text }, warningMark(value), text);
}

const unitColor = (item, metric) => (metric.hardware_unit === item.busiest_unit ? 'hot' : 'unit');
const busiestOf = item => units.find(metric => metric.hardware_unit === item.busiest_unit);

// One upright bar for each hardware unit, and the busiest one's name.
function unitBars(item) {
  const busiest = busiestOf(item);
  if (!busiest) return dash(valueOf(item, units[0]).missing);
  const bars = units.map(metric => {
    const value = valueOf(item, metric);
    const share = numberOf(value);
    return el('i', {
      className: share === undefined ? 'none' : '',
      style: `--share:${share ?? 0}%;--color:var(--${unitColor(item, metric)})`,
      title: `${metric.hardware_unit}: ${value.missing ?? format(share, '%')}`,
    });
  });
  return [span('units', bars), el('b', { title: busiest.advice }, item.busiest_unit), figure(item, busiest)];
}

const metricColumn = (items, metric, column) => sized(items, {
  key: item => numberOf(valueOf(item, metric)), text: item => cellText(item, metric), ...column,
});

function costColumns(items) {
  const longest = longestCost(items);
  return costs.map(metric => metricColumn(items, metric, {
    label: labelOf(metric), hint: metric.description, grow: 1, padding: BAR_PADDING, cell: item => costBar(item, metric, longest),
  }));
}

const figureColumn = (items, metric, label = metric.name) => metricColumn(items, metric, {
  label, hint: `${metric.name}: ${metric.description}`, isExtra: true, cell: item => figure(item, metric),
});

const counterColumns = items => [
  ...units.slice(0, 1).map(() => ({
    label: 'Busiest unit', hint: `From left to right: ${units.map(metric => metric.hardware_unit).join(', ')}`,
    width: units.length * 9 + 140, left: true, isExtra: true, key: item => item.busiest_unit, cell: unitBars,
  })),
  ...traffic.map(metric => figureColumn(items, metric, trafficLabel(metric))),
];

const statisticColumns = items => metrics
  .filter(metric => ![costs, traffic, alwaysZero].some(list => list.includes(metric)))
  .map(metric => figureColumn(items, metric));

const costLegend = once(() => {
  const names = { time: hitch ? 'in the slow frame' : 'with every zone timed', epc: 'alone', fpc: 'with its neighbours', idc: 'what it adds' };
  const entries = costs.map(metric => span('', bar(metric.name, [['', 1]]), `${labelOf(metric)}: ${names[metric.name]}`));
  if (rows.some(row => Object.values(row.values).some(isBounded))) entries.push(span('', bar('fpc', [['bounds', 1]]), '[bounds]: somewhere in between'));
  if (rows.some(row => row.render_pass_epc)) entries.push(span('', bar('epc', [['pass', 1]]), 'pass: its whole render pass'));
  return entries;
});

const zeroLegend = () => alwaysZero.length > 0
  && el('span', { title: alwaysZero.map(labelOf).join(', ') }, `No column for ${counted(alwaysZero.length, 'statistic')} with only zeros`);

// `draw` shows the number, if there is one.
function metricBlock(item, metric, label, draw) {
  const value = valueOf(item, metric);
  const pass = passFigure(item, metric);
  const details = [
    isBounded(value) && `bounds: at least ${format(numberOf(value), metric.unit)}, at most ${format(value.upper_bound, metric.unit)}`,
    value.own !== undefined && `own ${format(value.own, metric.unit)}, inclusive ${format(value.median, metric.unit)}`,
    value.samples !== undefined && formatSpread(value, metric.unit),
    pass && `The figure is its whole render pass's: ${formatSpread(pass, metric.unit)}`,
  ].filter(Boolean);
  const block = el('div', { className: 'metric' },
    el('div', { className: 'line' }, el('b', {}, label), value.missing && !pass ? span('missing', value.missing) : draw()),
    details.length > 0 && paragraph('details', details.join(' · ')),
    pass && paragraph('missing', value.missing),
    value.caveat && paragraph('caveat', `⚠ ${value.caveat}`),
    paragraph('hint', metric.description));
  block.dataset.metric = metric.name;
  return block;
}

function metricSections(item) {
  const longest = longestCost([item]);
  const busiest = busiestOf(item);
  const verdict = busiest && paragraph('verdict',
    el('b', {}, `${item.busiest_unit} is the busiest unit, at ${formatValue(valueOf(item, busiest), '%')} of its peak. `), busiest.advice);
  const unitBar = metric => {
    const share = numberOf(valueOf(item, metric));
    return bar(unitColor(item, metric), [['', share / 100]], format(share, '%'));
  };
  const plain = (metric, label = metric.name) => metricBlock(item, metric, label, () => figure(item, metric));
  const others = metrics.filter(metric => !metric.role && !costs.includes(metric));
  const zeros = others.filter(metric => isZero(valueOf(item, metric)));
  const folded = zeros.length > 0
    && el('details', {}, el('summary', {}, `${counted(zeros.length, 'statistic')} at zero`), zeros.map(metric => plain(metric)));
  return [
    verdict,
    section('Cost', costs.map(metric => metricBlock(item, metric, labelOf(metric), () => costBar(item, metric, longest)))),
    section('Hardware units', units.map(metric => metricBlock(item, metric, metric.hardware_unit, () => unitBar(metric)))),
    section('Memory traffic', traffic.map(metric => plain(metric, trafficLabel(metric)))),
    section('Statistics and counters', others.filter(metric => !zeros.includes(metric)).map(metric => plain(metric)), folded),
  ].flat();
}
