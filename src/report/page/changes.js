
// A run against its baseline.

const VERDICTS = {
  same: 'It moved by no more than the tolerance.',
  faster: 'It fell by more than the tolerance and the noise.',
  slower: 'It rose by more than the tolerance and the noise.',
  unsure: 'It moved by more than the tolerance, but noise, too few frames or a removed span could explain that.',
  new: 'Only the run has it.',
  missing: 'Only the baseline has it.',
};

const isCompared = Boolean(rows[0].change);
// A side that lacks a path spent no time in it.
const changeOf = ({ change }) => (change ? (change.run?.median ?? 0) - (change.baseline?.median ?? 0) : undefined);
const shareOf = ({ change }) => (change?.run && change.baseline?.median ? change.run.median / change.baseline.median - 1 : undefined);
const hasChanged = row => row.change && row.change.verdict !== 'same';
const verdictText = ({ change }) => el('b', { className: change.verdict, title: VERDICTS[change.verdict] }, change.verdict);

// The row whose change its children explain least, so that a parent is not blamed for its child.
function changedMost() {
  const inner = row => sum(row.children.filter(child => child.kind === 'zone'), child => changeOf(child) ?? 0);
  const changed = rows.filter(row => hasChanged(row) && ['zone', 'unzoned'].includes(row.kind));
  return sorted(changed, row => Math.abs(changeOf(row) - inner(row)), true)[0];
}

function firstChange([largest]) {
  const row = changedMost();
  if (row) return { row, why: 'Selected first, as it changed most, apart from the zones in it.' };
  return largest ? { row: largest, why: 'Selected first, as it moved most. No zone changed by more than the tolerance.' } : { row: rows[0] };
}

function changeColumn(items) {
  const size = row => row.change && Math.abs(changeOf(row));
  const longest = highest(items, size);
  const text = row => row.change && formatChange(changeOf(row));
  const color = row => ({ slower: 'hot', faster: 'idc' }[row.change.verdict] ?? 'time');
  return sized(items, {
    label: 'Change', hint: 'Of the median time per frame, against the baseline.', grow: 1, padding: BAR_PADDING, key: size, text,
    cell: row => (row.change ? bar(color(row), [['', size(row) / longest]], text(row)) : dash('it was not compared')),
  });
}

function changesView() {
  const bySize = sorted(rows.slice(1).filter(row => row.change), row => Math.abs(changeOf(row)), true);
  const items = [...bySize.filter(hasChanged), ...bySize.filter(row => !hasChanged(row))];
  const why = row => VERDICTS[row.change.verdict];
  const workTag = row => row.change.work.length > 0 && el('span', { className: 'tag', title: row.change.work.join('\n') }, 'work');
  return {
    name: 'Changes',
    noun: 'path',
    whenEmpty: 'Neither side has zones.',
    all: () => items,
    columns: once(() => [
      pathColumn(items),
      numberColumn(items, { label: 'Baseline', key: row => row.change.baseline?.median, why }),
      numberColumn(items, { label: 'Run', key: row => row.change.run?.median, why }),
      changeColumn(items),
      numberColumn(items, {
        label: '%', key: shareOf, write: formatPercentChange, why: row => (row.change.run && row.change.baseline ? 'The baseline is zero.' : why(row)),
      }),
      sized(items, {
        label: 'Verdict', left: true, key: row => row.change.verdict, padding: 24,
        text: row => row.change.verdict + (row.change.work.length ? ' work' : ''), cell: row => [verdictText(row), workTag(row)],
      }),
    ]),
    legend: () => [
      span('', 'Median time per frame. What changed comes first, largest first.'),
      span('', `The tolerance is ${fine.format(comparison.tolerance_percent)}% or ${format(comparison.tolerance)}, whichever is larger.`),
    ],
    adopt: row => (items.includes(row) ? row : items[0]),
  };
}

function changeSection(row) {
  const { change } = row;
  if (!change) return [];
  const share = shareOf(row) === undefined ? '' : ` (${formatPercentChange(shareOf(row))})`;
  return section('Against the baseline',
    paragraph('', verdictText(row), ` ${formatChange(changeOf(row))}${share}. ${VERDICTS[change.verdict]}`),
    change.margin_percent !== null && paragraph('hint', `The noise between runs explains up to ${change.margin_percent.toFixed(1)}%.`),
    change.work.map(line => paragraph('caveat', line.replaceAll('_', ' '))),
    statisticsTable([['baseline', change.baseline], ['run', change.run]]));
}

function comparisonCards() {
  const { failure } = comparison;
  const counts = Object.keys(VERDICTS)
    .map(verdict => [rows.slice(1).filter(row => row.change?.verdict === verdict).length, verdict])
    .filter(([count]) => count > 0).map(([count, verdict]) => `${whole.format(count)} ${verdict}`);
  const outcome = el('div', { className: `figure ${failure ? 'slower' : 'faster'}` }, failure ? 'failed' : 'passed');
  const check = card('check', 'Check', outcome, counts.join(', '));
  if (!isCompared) return [check];
  const [frame, most] = [rows[0], changedMost()];
  const medians = ({ change }) => [change.baseline, change.run].map(side => (side ? format(side.median) : 'nothing')).join(' to ');
  const share = shareOf(frame) === undefined ? formatChange(changeOf(frame)) : formatPercentChange(shareOf(frame));
  return [
    check,
    card('frame-change', 'Whole frame', share, [verdictText(frame), `: ${medians(frame)}`]),
    most && card('blame', 'Changed most', most.name, [verdictText(most), `: ${medians(most)}`]),
  ];
}
