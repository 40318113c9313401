
// Small pieces that every view shares. A string only ever becomes a text node.

const byId = id => document.getElementById(id);

function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(child => child || child === 0));
  return element;
}

const span = (className, ...children) => el('span', { className }, ...children);
const paragraph = (className, ...children) => el('p', { className }, ...children);
// A right-to-left name must not reorder what stands beside it.
const userText = text => el('bdi', { className: 'clip', title: text }, text);
const link = (text, onclick) => el('button', { className: 'link', onclick }, el('bdi', {}, text));
const reason = text => el('span', { className: 'missing clip', title: text }, text);
const warningMark = value =>
  value.caveat && !isBounded(value) && el('span', { className: 'caveat', title: value.caveat }, '⚠ ');

// Each of `parts` is one segment of the bar: its CSS class, and its share of the full width.
function bar(color, parts, ...label) {
  const stretches = parts.map(([className, share]) => el('i', { className, style: `width:${100 * (share || 0)}%` }));
  return el('span', { className: 'bar', style: `--color:var(--${color})` }, stretches, span('clip', ...label));
}

function costBar(item, metric, longest) {
  const value = valueOf(item, metric);
  const number = numberOf(value);
  const pass = passFigure(item, metric);
  if (number === undefined && pass) {
    const borrowed = bar(metric.name, [['pass', pass.median / longest]], `pass: ${format(pass.median)}`);
    return Object.assign(borrowed, { title: `The figure of its whole render pass, as ${value.missing}` });
  }
  if (number === undefined) return reason(value.missing);
  const parts = [['', number / longest]];
  if (isBounded(value)) parts.push(['bounds', (value.upper_bound - number) / longest]);
  const drawn = bar(metric.name, parts, warningMark(value), formatValue(value, metric.unit));
  return Object.assign(drawn, { title: value.caveat ?? '' });
}

function figure(item, metric) {
  const value = valueOf(item, metric);
  if (numberOf(value) === undefined) return reason(value.missing);
  const text = formatValue(value, metric.unit);
  return el('span', { className: 'number clip', title: value.caveat ?? text }, warningMark(value), text);
}

const unitColor = (item, metric) => (metric.hardware_unit === item.busiest_unit ? 'hot' : 'unit');

// One upright bar for each hardware unit, and the busiest one's name.
function unitBars(item) {
  const busiest = units.find(metric => metric.hardware_unit === item.busiest_unit);
  if (!busiest) return reason(valueOf(item, units[0]).missing);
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
