
// The page of a hitch.

function grownView() {
  const groups = hitch.grown.map(zone => ({
    ...zone,
    excess: zone.self_time_ns - zone.median_ns,
    members: sorted(zone.rows.map(index => rows[index]), row => row.own, true),
    address: ['grown', zone.path],
    searchText: zone.path,
  }));
  // A path may have no row, if all of its time came late or lies past a limit.
  const rowOf = zone => zone.members[0] ?? { name: zone.path };
  const figures = [
    { label: 'Count', hint: 'The zones with this path in the slow frame.', key: zone => zone.members.length, write: whole.format },
    { label: 'Total', hint: 'Their own times, added up.', key: zone => zone.self_time_ns },
    {
      label: 'Median', hint: 'The median of that total over recent frames.',
      key: zone => (hitch.median_ns === null ? undefined : zone.median_ns), why: () => 'no earlier frame was measured',
    },
    { label: 'Excess', hint: 'The total less its median.', key: zone => zone.excess, color: 'hot' },
  ];
  return {
    name: 'Zones that grew',
    noun: 'path',
    whenEmpty: 'No zone took longer than its median.',
    defaultSort: { label: 'Excess', descending: true },
    rowOf,
    all: () => groups,
    columns: once(() => [
      nameColumn(groups, 'Path', zone => zone.path, zone => pathText(rowOf(zone), zone.path)),
      ...figures.map(column => numberColumn(groups, column)),
    ]),
    legend: () => [span('', 'Own times of all zones with one path, against the median of recent frames')],
    adopt: row => groups.find(zone => zone.members.includes(row)) ?? groups[0],
    panel(zone) {
      const entry = ({ label, key, why, write = format }) => [label.toLowerCase(), key(zone) === undefined ? span('missing', why()) : write(key(zone))];
      const growth = section('Growth of its own time', definitions(figures.map(entry)));
      if (zone.members.length === 1) return measuredPanel(zone.members[0], growth);
      return [
        el('h2', {}, rowOf(zone).name),
        paragraph('hint', `${counted(zone.members.length, 'zone')} with the path `, el('bdi', {}, zone.path)),
        ...growth,
        ...section('Each, longest first', memberList(zone.members, (row, open) => [link(`#${row.occurrence + 1}`, open), ` ${format(row.own)}`])),
      ];
    },
  };
}

function neighboursCard() {
  const time = frame => (hitch.frame_time_ns ? frame.frame_time_ns : frame.gpu_time_ns);
  const slowest = highest(hitch.frames, time) || 1;
  const strip = hitch.frames.map(frame => el('i', {
    className: frame.index === hitch.frame ? 'slow' : frame.fully_timed ? '' : 'untimed',
    style: `height:${100 * time(frame) / slowest}%`,
    title: `frame ${frame.index}: ${format(time(frame))}${frame.fully_timed ? '' : ', not fully timed'}`,
  }));
  return card('neighbours', `Frames ${hitch.frames[0].index} to ${hitch.frames.at(-1).index}`, el('div', { className: 'strip' }, strip));
}

function hitchPage() {
  const views = measuredViews();
  const grown = grownView();
  const [worst] = grown.all();
  const median = hitch.median_ns === null ? '' : `; the recent median is ${format(hitch.median_ns)}`;
  const count = worst?.members.length > 1 ? `, in ${counted(worst.members.length, 'zone')}` : '';
  return {
    title: `Hitch in frame ${hitch.frame}`,
    facts: [],
    cards: [
      verdictCard(hitch.verdict),
      hitch.frame_time_ns
        ? card('slow', 'Frame time', format(hitch.frame_time_ns), `over ${format(hitch.limit_ns)}; the GPU time is ${format(hitch.gpu_time_ns)}`)
        : card('slow', 'GPU time', format(hitch.gpu_time_ns), `over ${format(hitch.limit_ns)}${median}`),
      worst && card('blame', 'Grew most', grown.rowOf(worst).name, `by ${format(worst.excess)} of its own time${count}`),
      neighboursCard(),
      gapsCard(),
    ],
    views: [grown, ...views],
    frames: [measuredFrame('The slow frame.')],
    panel: measuredPanel,
    first: worst ? { row: worst.members[0] ?? rows[0], why: 'Selected first, as it grew most.' } : mostOwnTime(),
  };
}
