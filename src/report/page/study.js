
// The page of a study, most of which a hitch shares.

// A frame that is further than this share from the median is not called typical.
const TYPICAL_WITHIN = 0.1;

// A row's time outside the zones in it. A study has only medians to take it from.
function ownTime(row) {
  const time = row.values.time ?? { missing: 'not requested' };
  if (row.kind === 'frame') return { missing: 'what lies outside the frame\'s zones has a row of its own' };
  if (time.missing) return time;
  if (time.own !== undefined) return { median: time.own };
  const inner = row.children.filter(child => child.kind === 'zone').map(child => child.values.time?.median);
  if (inner.includes(undefined)) return { missing: 'a zone inside it has no time' };
  return { median: Math.max(time.median - sum(inner, median => median), 0) };
}

const OWN_HINT = hitch ? 'Its time outside the zones in it.' : 'Its median time, less those of the zones in it.';

function rowColumns() {
  const [time, ...others] = costColumns(rows);
  const own = numberColumn(rows, { label: 'Own', hint: OWN_HINT, key: row => row.own, why: row => ownTime(row).missing });
  return [time, own, ...others, ...counterColumns(rows)];
}

function textColumn(label, name) {
  const key = row => row[name] ?? undefined;
  return { label, key, left: true, isExtra: true, width: Math.min(widest(rows, key) + 24, 300), cell: row => userText(key(row) ?? '') };
}

function measuredViews() {
  for (const row of rows) row.own = ownTime(row).median;
  const extraColumns = () => [
    ...statisticColumns(rows),
    numberColumn(rows, { label: 'Start', isExtra: true, key: row => row.start_ns, why: () => 'it is not on the timeline' }),
    ...[['Queue', 'queue'], ['Pipeline', 'pipeline'], ['Render target', 'render_target']]
      .filter(([, name]) => rows.some(row => row[name]))
      .map(([label, name]) => textColumn(label, name)),
  ];
  return [
    treeView(rowColumns, costLegend),
    tableView(() => [...rowColumns(), ...extraColumns()], () => [...costLegend(), zeroLegend()]),
    ...(report.groupings.length ? [bucketsView()] : []),
  ];
}

function measuredPanel(row, lead = []) {
  const times = row.namesakes.map(other => other.values.time?.median);
  const together = times.length > 1 && !times.includes(undefined) && `${format(sum(times, time => time))} for all ${whole.format(times.length)}`;
  return [
    ...rowHeading(row),
    definitions([['own time', row.own === undefined ? span('missing', ownTime(row).missing) : format(row.own)], ['with this path', together || null]]),
    ...lead,
    ...metricSections(row),
    ...section('Where', definitions([
      ['queue', row.queue],
      ['on the timeline', row.start_ns === undefined ? null : `${format(row.duration_ns)} from ${format(row.start_ns)}`],
      ['pipeline', row.pipeline], ['shaders', row.shaders?.join('\n')], ['render target', row.render_target], ['source', row.source],
    ])),
    ...section('Span fields', definitions(row.fields)),
    ...section('Recorded work', workList(row)),
  ];
}

function measuredFrame(caption) {
  const drawn = rows.filter(row => row.queue !== null && row.start_ns !== undefined);
  const boxes = drawn.map(row => ({ row, queue: row.queue, depth: row.depth, color: colorOf(row), start_ns: row.start_ns, duration_ns: row.duration_ns }));
  return { caption, boxes, queues: drawn.map(row => row.queue), gaps: report.gaps, isWhole: !report.gaps_unknown, length: rows[0].duration_ns };
}

// The likeliest suspect, and why it is that.
function mostOwnTime() {
  const [row] = sorted(rows.filter(row => row.own > 0), row => row.own, true);
  return row ? { row, why: 'Selected first, as it has the most time of its own.' } : { row: rows[0] };
}

function gapsCard() {
  const label = 'GPU idle';
  if (report.gaps_unknown) return card('gaps', label, 'Not measured', report.gaps_unknown);
  if (!report.gaps.length) return card('gaps', label, 'No gaps', 'In the frame on the timeline');
  const longest = report.gaps.reduce((a, b) => (b.duration_ns > a.duration_ns ? b : a));
  const where = link(`${format(longest.duration_ns)} at ${format(longest.start_ns)}`, () => timeline.fit(longest));
  return card('gaps', label, format(sum(report.gaps, gap => gap.duration_ns)), [`${counted(report.gaps.length, 'gap')}, the longest `, where]);
}

function frameCard(id, label, value) {
  if (value?.median === undefined) return card(id, label, 'Not measured', value?.missing ?? 'No such frame could be timed.');
  return card(id, label, format(value.median), [formatSpread(value, 'ns'), warningMark(value)]);
}

function observerCard() {
  const [bare, timed] = [report.frame_without_zones, report.frame_with_zones];
  if (!bare?.median || !timed?.median) return null;
  const change = timed.median - bare.median;
  const cause = timed.min <= bare.max && bare.min <= timed.max ? 'is within the spread' : 'from timing every zone';
  return card('observer', 'Observer effect', formatPercentChange(change / bare.median), `${formatChange(change)} ${cause}`);
}

// How a frame on the timeline compares with the median that the figures around it give.
function againstMedian(time, median) {
  const share = time / median - 1;
  if (!median || Math.abs(share) <= TYPICAL_WITHIN) return `${format(time)}; the median is ${format(median)}.`;
  return span('caveat', `⚠ ${format(time)}, which is not typical: ${formatPercentChange(share)} against the median of ${format(median)}.`);
}

function studyPage() {
  const [time, median] = [report.timeline_gpu_time_ns, report.frame_with_zones?.median];
  const caption = time === undefined || median === undefined
    ? 'One frame, which may not be typical. The list has medians.'
    : ['One frame of ', againstMedian(time, median), ' The list has medians.'];
  const files = report.attachments.join(', ');
  return {
    title: 'GPU study',
    facts: [
      fact('Driver', report.driver),
      fact('Clocks', report.clock_state ?? 'Unknown, so times may vary with them'),
      fact('Measured', counted(report.frames, 'frame')),
      files && el('div', { title: files }, fact('Beside this page', counted(report.attachments.length, 'raw file'))),
    ],
    cards: [
      frameCard('without-zones', 'Frame without zones', report.frame_without_zones),
      frameCard('with-zones', 'Frame with zones timed', report.frame_with_zones),
      observerCard(),
      gapsCard(),
    ],
    views: measuredViews(),
    frames: [measuredFrame(caption)],
    panel: measuredPanel,
    first: mostOwnTime(),
  };
}
