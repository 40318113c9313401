
// The top of the page: the device, the notes and the frame's figures.

const fact = (label, ...text) => el('div', {}, el('div', { className: 'label' }, label), el('bdi', {}, ...text));

function card(id, label, headline, detail) {
  const value = typeof headline === 'string' ? el('div', { className: 'figure clip' }, headline) : headline;
  return el('div', { id, className: 'card' }, el('h3', {}, label), value, paragraph('hint', detail));
}

function frameCard(id, label, value) {
  if (value?.median === undefined) return card(id, label, 'Not measured', value?.missing ?? 'No such frame could be timed.');
  return card(id, label, format(value.median), [formatSpread(value, 'ns'), warningMark(value)]);
}

function observerCard() {
  const [bare, timed] = [report.frame_without_zones?.median, report.frame_with_zones?.median];
  if (!bare || !timed) return null;
  const sign = timed >= bare ? '+' : '−';
  const change = Math.abs(timed - bare);
  const overlap = report.frame_with_zones.min <= report.frame_without_zones.max
    && report.frame_without_zones.min <= report.frame_with_zones.max;
  const detail = `${sign}${format(change)} ${overlap ? 'is within the spread' : 'from timing every zone'}`;
  return card('observer', 'Observer effect', `${sign}${(100 * change / bare).toFixed(1)}%`, detail);
}

function gapsCard() {
  const label = 'GPU idle';
  if (!report.gaps.length) return card('gaps', label, 'No gaps', 'From the first timestamp to the last');
  const total = report.gaps.reduce((sum, gap) => sum + gap.duration_ns, 0);
  const longest = report.gaps.reduce((a, b) => (b.duration_ns > a.duration_ns ? b : a));
  const where = link(`${format(longest.duration_ns)} at ${format(longest.start_ns)}`, () => timeline.fit(longest));
  return card('gaps', label, format(total), [`${counted(report.gaps.length, 'gap')}, the longest `, where]);
}

function hitchCards() {
  const time = frame => (hitch.frame_time_ns ? frame.frame_time_ns : frame.gpu_time_ns);
  const slowest = hitch.frames.reduce((most, frame) => Math.max(most, time(frame)), 1);
  const strip = hitch.frames.map(frame => el('i', {
    className: frame.index === hitch.frame ? 'slow' : frame.fully_timed ? '' : 'untimed',
    style: `height:${100 * time(frame) / slowest}%`,
    title: `frame ${frame.index}: ${format(time(frame))}${frame.fully_timed ? '' : ', not fully timed'}`,
  }));
  const median = hitch.median_ns === null ? '' : `; the recent median is ${format(hitch.median_ns)}`;
  const [worst] = hitch.grown;
  return [
    card('verdict', 'Verdict', ...hitch.verdict.split(': ')),
    hitch.frame_time_ns
      ? card('slow', 'Frame time', format(hitch.frame_time_ns), `over ${format(hitch.limit_ns)}; the GPU time is ${format(hitch.gpu_time_ns)}`)
      : card('slow', 'GPU time', format(hitch.gpu_time_ns), `over ${format(hitch.limit_ns)}${median}`),
    worst && card('blame', 'Grew most', worst.path, `by ${format(worst.self_time_ns - worst.median_ns)} of its own time`),
    card('neighbours', `Frames ${hitch.frames[0].index} to ${hitch.frames.at(-1).index}`, el('div', { className: 'strip' }, strip)),
  ];
}

function showSummary() {
  const title = hitch ? `Hitch in frame ${hitch.frame}` : 'GPU study';
  document.title = `${title}: ${report.device}`;
  const files = report.attachments.join(', ');
  const facts = hitch ? [] : [
    fact('Driver', report.driver),
    fact('Clocks', report.clock_state ?? 'Unknown, so times may vary with them'),
    fact('Measured', counted(report.frames, 'frame')),
    files && el('div', { title: files }, fact('Beside this page', counted(report.attachments.length, 'raw file'))),
  ];
  byId('header').append(el('h1', {}, title), fact('Device', report.device), ...facts.filter(Boolean));
  byId('notes').append(...report.notes.map(note => el('li', {}, note)));
  const cards = hitch ? hitchCards() : [
    frameCard('without-zones', 'Frame without zones', report.frame_without_zones),
    frameCard('with-zones', 'Frame with every zone timed', report.frame_with_zones),
    observerCard(),
  ];
  byId('summary').append(...cards.filter(Boolean), gapsCard());
}
