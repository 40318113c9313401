
// The page of a benchmark's run, or of a comparison alone.

const STATISTICS = ['median', 'p95', 'p99', 'max', 'mean', 'min'];
const RUN_OWN_HINT = 'Its time outside the zones in it, as a mean over all measured frames.';

// Each of `sides` is a heading and its statistics, if it has any.
function statisticsTable(sides) {
  const known = sides.filter(([, stats]) => stats);
  const line = (name, text) => el('tr', {}, el('th', {}, name), known.map(side => el('td', {}, text(...side))));
  return known.length > 0 && el('table', {},
    line('', heading => heading),
    STATISTICS.map(name => line(name, (_, stats) => format(stats[name]))),
    line('samples', (_, stats) => whole.format(stats.count)));
}

// With no run, the figures are those of the comparison's newer side.
const statsOf = row => (run ? row.per_frame : row.change?.run) ?? undefined;

// A path's figures are those of the frames that have it, so a rare one would pass for a steady cost.
function rarityOf(row) {
  const side = statsOf(row) ? statsOf : row => row.change?.baseline;
  const share = side(row)?.count / side(rows[0])?.count;
  return share < 1 ? `${Math.floor(100 * share + 1e-9) || '<1'}% of frames` : undefined;
}

function whereDrawn(row) {
  if (!row.per_frame || !['zone', 'unzoned'].includes(row.kind)) return undefined;
  const frames = page.frames.filter(frame => frame.boxes.some(box => box.row === row));
  return ['in neither frame', `only in the ${frames[0]?.name.toLowerCase()} frame`][frames.length];
}

function whyNoFigure(row) {
  if (!statsOf(row)) return row.kind === 'frame' ? 'no frame was measured' : 'this run does not have it';
  return row.kind === 'frame' ? 'it is measured for zones only' : 'a mark has no time of its own';
}

function runColumns(statistics) {
  const longest = highest(rows, row => Math.max(statsOf(row)?.median ?? 0, row.own ?? 0));
  const column = properties => numberColumn(rows, { why: whyNoFigure, longest, ...properties });
  const statistic = name => column({
    label: name.startsWith('p') ? name : name[0].toUpperCase() + name.slice(1), hint: 'Of its time per frame, in the frames that have it.',
    key: row => statsOf(row)?.[name], color: name === 'median' && 'time', isExtra: !STATISTICS.slice(0, 4).includes(name),
  });
  return [
    run && column({ label: 'Mean own', hint: RUN_OWN_HINT, color: 'epc', key: row => row.own }),
    ...statistics.map(statistic),
    isCompared && changeColumn(rows),
    statistics === STATISTICS && column({ label: 'Frames', hint: 'The frames that have it.', key: row => statsOf(row)?.count, write: whole.format, isExtra: true }),
  ].filter(Boolean);
}

function runPanel(row) {
  const isRepeated = row.per_span?.count > row.per_frame?.count;
  const perFrame = isRepeated && `${digits(row.per_span.count / row.per_frame.count)} in a frame that has it`;
  return [
    ...rowHeading(row),
    ...changeSection(row),
    ...section('In this run',
      definitions([
        ['own time', row.own === undefined ? null : el('span', { title: RUN_OWN_HINT }, `${format(row.own)} in the mean frame`)],
        [row.kind === 'mark' ? 'marks' : 'spans', perFrame || null],
        ['frames', row.rarity && row.per_frame ? `${whole.format(row.per_frame.count)} of ${whole.format(rows[0].per_frame.count)}` : null],
        ['on the timeline', whereDrawn(row)],
      ]),
      statisticsTable([['per frame', row.per_frame], [row.kind === 'mark' ? 'per mark' : 'per span', isRepeated && row.per_span]])),
    ...section('Most work in one frame', workList(row)),
  ];
}

function runFrame(name, { frame, gpu_time, is_whole, gaps, queues, boxes, left_out }) {
  const { median } = rows[0].per_frame;
  const caption = [
    `Frame ${frame} took `,
    name === 'Typical' ? againstMedian(gpu_time, median) : `${format(gpu_time)}; the median is ${format(median)}.`,
    left_out > 0 && ` Not drawn: ${whole.format(left_out)} zones and gaps, which are the shortest or past the limit on paths.`,
  ];
  const drawn = boxes.map(box => ({ ...box, row: rows[box.row], queue: queues[box.queue], color: box.color ?? colorOf(rows[box.row]) }));
  return { name, caption, gaps, queues, boxes: drawn, isWhole: is_whole };
}

function runCards() {
  const stats = rows[0].per_frame;
  if (!stats) return [card('gpu-time', 'GPU time', 'Not measured', 'No frame counted.')];
  const [costliest] = sorted(rows.filter(row => row.own > 0), row => row.own, true);
  const worst = link(`frame ${run.worst.frame}`, () => app.showFrame(page.frames[1]));
  return [
    run.verdict && verdictCard(run.verdict, ` (means). Frames: ${run.verdict_counts}`),
    card('gpu-time', 'Median GPU time', format(stats.median), [`p95 ${format(stats.p95)}, p99 ${format(stats.p99)}; the worst is `, worst, ` with ${format(stats.max)}`]),
    !isCompared && costliest && card('costliest', 'Most own time', costliest.name, `${format(costliest.own)} in the mean frame of ${format(stats.mean)}`),
  ];
}

function runPage() {
  for (const row of rows) row.rarity = rarityOf(row);
  const stats = statsOf(rows[0]);
  const legend = () => [span('', 'Times per frame, with a path\'s spans added up.'), run && span('', 'Own time leaves out the zones inside.')];
  const changes = isCompared && changesView();
  const measured = (stats, runs) => counted(stats?.count ?? 0, 'frame') + (runs > 1 ? ` in ${runs} runs` : '');
  const otherDevice = comparison?.baseline_device && comparison.baseline_device !== report.device ? ` on ${comparison.baseline_device}` : '';
  return {
    title: run ? 'GPU benchmark' : 'GPU comparison',
    facts: [
      fact('Measured', measured(stats, run ? 1 : comparison.runs)),
      isCompared && fact('Baseline', measured(rows[0].change.baseline, comparison.baseline_runs), otherDevice),
    ],
    notes: [
      comparison?.failure && `The check failed: ${comparison.failure}`,
      run && comparison?.runs > 1 && `The changes are those of the last ${comparison.runs} runs together. All else is from this run alone.`,
    ],
    cards: [...(run ? runCards() : []), ...(comparison ? comparisonCards() : [])],
    views: [
      ...(changes ? [changes] : []),
      treeView(() => runColumns(STATISTICS.slice(0, 4)), legend, { label: 'Median', descending: true }),
      tableView(() => runColumns(STATISTICS), legend),
    ],
    frames: run?.columns ? [runFrame('Typical', run.typical), runFrame('Worst', run.worst)] : [],
    panel: runPanel,
    first: changes ? firstChange(changes.all()) : mostOwnTime(),
  };
}
