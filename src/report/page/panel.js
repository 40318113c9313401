
// All that is known of one row or bucket.

const LISTED_MEMBERS = 50;

const section = (title, ...content) => (content.flat().some(Boolean) ? [el('h3', {}, title), ...content.flat()] : []);

function definitions(pairs) {
  const known = pairs.filter(([, value]) => value !== undefined && value !== null);
  const entries = known.flatMap(([term, value]) => [el('dt', {}, term), el('dd', {}, el('bdi', {}, value))]);
  return known.length > 0 && el('dl', {}, entries);
}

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
  const busiest = units.find(metric => metric.hardware_unit === item.busiest_unit);
  const verdict = busiest && paragraph('verdict',
    el('b', {}, `${item.busiest_unit} is the busiest unit, at ${formatValue(valueOf(item, busiest), '%')} of its peak. `), busiest.advice);
  const unitBar = metric => {
    const share = numberOf(valueOf(item, metric));
    return bar(unitColor(item, metric), [['', share / 100]], format(share, '%'));
  };
  const plain = (metric, label) => metricBlock(item, metric, label, () => figure(item, metric));
  const others = metrics.filter(metric => !metric.role && !costs.includes(metric));
  return [
    verdict,
    section('Cost', costs.map(metric => metricBlock(item, metric, labelOf(metric), () => costBar(item, metric, longest)))),
    section('Hardware units', units.map(metric => metricBlock(item, metric, metric.hardware_unit, () => unitBar(metric)))),
    section('Memory traffic', traffic.map(metric => plain(metric, trafficLabel(metric)))),
    section('Statistics and counters', others.map(metric => plain(metric, metric.name))),
  ].flat();
}

function rowPanel(row) {
  const occurrence = row.occurrence > 0 ? `, occurrence ${row.occurrence + 1}` : '';
  const work = Object.entries(row.work).map(([name, count]) => [name.replaceAll('_', ' '), whole.format(count)]);
  return [
    el('h2', {}, row.kind === 'frame' ? pathOf(row) : row.name),
    row.kind === 'unzoned' && paragraph('hint', 'Work outside every zone. Put a span around it to learn more.'),
    !['frame', 'unzoned'].includes(row.kind) && paragraph('hint', `${row.kind} `, el('bdi', {}, row.path), occurrence),
    ...metricSections(row),
    ...section('Where', definitions([
      ['queue', row.queue], ['start', row.start_ns === undefined ? null : format(row.start_ns)],
      ['pipeline', row.pipeline], ['shaders', row.shaders?.join('\n')], ['render target', row.render_target], ['source', row.source],
    ])),
    ...section('Span fields', definitions(row.fields)),
    ...section('Recorded work', definitions(work)),
  ];
}

function bucketPanel(bucket) {
  const members = bucket.rows.slice(0, LISTED_MEMBERS).map(index => rows[index]);
  const more = bucket.rows.length - members.length;
  return [
    el('h2', {}, bucket.name),
    paragraph('hint', `${counted(bucket.rows.length, 'row')} with this ${groupingLabel(buckets.grouping)}. Medians are added up, and shares are weighted by time.`),
    ...metricSections(bucket),
    ...section('Rows',
      members.map(row => paragraph('', link(row.path, () => app.reveal(row)), ' ', occurrenceTag(row))),
      more > 0 && paragraph('hint', `and ${whole.format(more)} more`)),
  ];
}

function showPanel(item) {
  const panel = byId('panel');
  panel.replaceChildren(...(item.kind ? rowPanel(item) : bucketPanel(item)).filter(Boolean));
}
