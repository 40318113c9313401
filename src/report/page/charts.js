
// A run's frame times: over the run, and as a distribution.

const CHART_LEFT = 52;
const CHART_TOP = 14;
const CHART_BOTTOM = 18;
const OTHER_ZONES_COLOR = '#6d7485';
// Mid-tones that stand out on light and dark, and from one another.
const SPARE_COLORS = ['#2791dc', '#d3654a', '#25a462', '#9f71d0', '#a38906', '#06a093', '#d1607f', '#53752a'];

// Each band has its zone's colour, or a spare one if a costlier band looks much the same.
function colorBands(bands) {
  const taken = [UNZONED_COLOR, OTHER_ZONES_COLOR];
  const distance = color => Math.min(...taken.map(other => Math.hypot(...channels(color).map((channel, at) => channel - channels(other)[at]))));
  const take = color => { taken.push(color); return color; };
  const colored = bands.map(({ row: index, means }) => {
    const row = rows[index];
    if (!row?.color) return { row, means, color: row ? UNZONED_COLOR : OTHER_ZONES_COLOR };
    return { row, means, color: distance(row.color) > 50 ? take(row.color) : undefined };
  });
  for (const band of colored) band.color ??= take(sorted(SPARE_COLORS, distance, true)[0]);
  return colored;
}

function showFrameTimes({ columns, bands: plainBands }, stats) {
  const canvas = byId('frame-times');
  const bands = colorBands(plainBands);
  const stacks = columns.map((_, at) => sum(bands, band => band.means[at]));
  const peaks = columns.map((column, at) => Math.max(column.max, stacks[at]));
  // One very slow frame must not flatten all the others.
  const usual = Math.max(stats.p95, sorted(stacks, stack => stack)[Math.floor(0.95 * (stacks.length - 1))]);
  const top = Math.min(highest(peaks, peak => peak), 2 * usual) || 1;
  const isGrouped = columns[0].frames > 1;
  const overlaps = columns.some((column, at) => stacks[at] > 1.02 * column.mean);
  const edge = at => CHART_LEFT + Math.round(at / columns.length * (canvas.clientWidth - CHART_LEFT));

  redrawOnChange(canvas, () => {
    const { pen, width, height, theme } = startDrawing(canvas);
    const floor = height - CHART_BOTTOM;
    const y = time => floor - Math.min(time / top, 1) * (floor - CHART_TOP);
    for (const [time, label] of timeTicks(0, top, top / 5)) {
      Object.assign(pen, { fillStyle: theme('line') }).fillRect(CHART_LEFT, Math.round(y(time)), width, 1);
      Object.assign(pen, { fillStyle: theme('muted'), textAlign: 'right' }).fillText(label, CHART_LEFT - 6, y(time));
    }
    columns.forEach((column, at) => {
      const wide = edge(at + 1) - edge(at);
      const fill = (fillStyle, upper, lower) => Object.assign(pen, { fillStyle }).fillRect(edge(at), upper, wide > 5 ? wide - 1 : wide, lower - upper);
      if (isGrouped) fill(theme('faint'), y(column.max), floor);
      let below = 0;
      for (const { color, means } of bands) {
        fill(color, Math.round(y(below + means[at])), Math.round(y(below)));
        below += means[at];
      }
      if (overlaps) fill(theme('text'), y(column.mean) - 1, y(column.mean) + 1);
    });
    Object.assign(pen, { fillStyle: theme('hot'), textAlign: 'center' });
    peaks.forEach((peak, at) => peak > top && pen.fillText('▲', (edge(at) + edge(at + 1)) / 2, CHART_TOP / 2));
    Object.assign(pen, { fillStyle: theme('muted'), textAlign: 'left' });
    for (const at of ticks(0, columns.length - 1, columns.length / Math.max(width / 110, 1)).values) {
      const label = (at ? '' : 'frame ') + whole.format(columns[at].first);
      if (edge(at) + pen.measureText(label).width < width) pen.fillText(label, edge(at), floor + CHART_BOTTOM / 2 + 1);
    }
  });

  const nameOfBand = band => (band.row ? band.row.name : 'other zones');
  canvas.onpointermove = ({ offsetX }) => {
    const at = Math.floor((offsetX - CHART_LEFT) / (canvas.clientWidth - CHART_LEFT) * columns.length);
    if (!columns[at]) return canvas.removeAttribute('title');
    const { first, last, mean, max, slowest } = columns[at];
    const heading = isGrouped
      ? `Frames ${first} to ${last}: mean ${format(mean)}\nThe slowest is frame ${slowest}: ${format(max)}`
      : `Frame ${first}: ${format(mean)}`;
    canvas.title = [heading, ...bands.toReversed().map(band => `${format(band.means[at])}  ${nameOfBand(band)}`)].join('\n');
  };

  byId('frame-times-hint').textContent = `The own time of the costliest zones${isGrouped ? `, as means of ${counted(columns[0].frames, 'frame')}` : ''}`;
  byId('bands').append(...[
    ...bands.map(band => el('span', { title: band.row?.path ?? '' },
      swatch(band.color), band.row ? link(band.row.name, () => app.reveal(band.row)) : nameOfBand(band))),
    isGrouped && span('', swatch('var(--faint)'), 'slowest frame'),
    overlaps && span('', el('b', {}, '━'), 'GPU time, which is less where work overlaps'),
    peaks.some(peak => peak > top) && span('', span('slower', '▲'), 'above the scale'),
  ].filter(Boolean));
}

function showDistribution({ start, width: step, counts, above }, stats) {
  const canvas = byId('distribution');
  const end = start + step * counts.length;
  // The frames above the last bin get a bar that stands apart.
  const slots = counts.length + (above ? Math.ceil(counts.length / 20) + 1 : 0);
  const most = Math.max(...counts, above);

  redrawOnChange(canvas, () => {
    const { pen, width, height, theme } = startDrawing(canvas);
    const floor = height - CHART_BOTTOM;
    const x = time => (time - start) / step / slots * width;
    const column = (slot, count, color) => {
      const tall = count && Math.max(count / most * (floor - 2 * CHART_TOP), 2);
      Object.assign(pen, { fillStyle: theme(color) }).fillRect(slot / slots * width, floor - tall, Math.max(width / slots - 1, 1), tall);
    };
    counts.forEach((count, slot) => column(slot, count, 'time'));
    column(slots - 1, above, 'hot');
    Object.assign(pen, { fillStyle: theme('line') }).fillRect(0, floor, width, 1);
    pen.fillStyle = theme('muted');
    for (const [time, label] of timeTicks(start, end, (end - start) / Math.max(width / 70, 2))) {
      pen.fillRect(x(time), floor, 1, 4);
      if (x(time) + 3 + pen.measureText(label).width < width) pen.fillText(label, x(time) + 3, floor + CHART_BOTTOM / 2 + 1);
    }
    pen.fillStyle = theme('text');
    ['median', 'p95'].forEach((name, line) => {
      const [at, top] = [Math.min(x(stats[name]), width - 1), line * CHART_TOP];
      const isLeft = at > width - 50 || (name === 'median' && at > 50);
      pen.fillRect(at, top, 1, floor - top);
      Object.assign(pen, { textAlign: isLeft ? 'right' : 'left' }).fillText(name, at + (isLeft ? -4 : 4), top + CHART_TOP / 2);
    });
  });

  const slower = `${counted(above, 'frame')} over ${format(end)}`;
  canvas.onpointermove = ({ offsetX }) => {
    const slot = Math.floor(offsetX / canvas.clientWidth * slots);
    canvas.title = slot in counts ? `${counted(counts[slot], 'frame')} in ${formatRange(start + slot * step, start + (slot + 1) * step)}` : slower;
  };
  byId('distribution-legend').append(
    span('', swatch('var(--time)'), counted(sum(counts, count => count), 'frame')), above ? span('', swatch('var(--hot)'), slower) : '');
}
