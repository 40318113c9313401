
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
const dash = reason => el('span', { className: 'dash', title: reason ?? '', ariaLabel: reason }, '–');
const swatch = color => el('i', { className: 'swatch', style: `background:${color}` });
const occurrenceTag = row => row.occurrence > 0 && span('tag', `#${row.occurrence + 1}`);
const rarityTag = row => row.rarity && el('span', { className: 'tag', title: 'Its median and percentiles are those of these frames.' }, row.rarity);

// A path that loses its start when there is no room, and keeps the row's own name.
function pathText(row, path = pathOf(row)) {
  const cut = path.endsWith(row.name) ? path.length - row.name.length : row.parent?.path.length + 1;
  const start = row.depth > 1 ? cut : 0;
  const above = start > 0 && span('above clip', el('span', { dir: 'ltr' }, path.slice(0, start)));
  return el('bdi', { className: 'path', dir: 'ltr', title: path }, above, span('name clip', path.slice(start)));
}

// Each of `parts` is one segment of the bar: its CSS class, and its share of the full width.
function bar(color, parts, ...label) {
  const stretches = parts.map(([className, share]) => el('i', { className, style: `width:${100 * (share || 0)}%` }));
  return el('span', { className: 'bar', style: `--color:var(--${color})` }, stretches, span('clip', ...label));
}

const fact = (label, ...text) => el('div', {}, el('div', { className: 'label' }, label), el('bdi', {}, ...text));

function card(id, label, headline, detail) {
  const value = typeof headline === 'string' ? el('div', { className: `figure ${headline.length > 12 ? 'long' : ''}`, title: headline }, headline) : headline;
  return el('div', { id, className: 'card' }, el('h3', {}, label), value, paragraph('hint', detail));
}

// A verdict is the bottleneck, a colon, and the figures.
const verdictCard = (verdict, more = '') => card('verdict', 'Verdict', verdict.split(': ')[0], verdict.split(': ')[1] + more);

const section = (title, ...content) => (content.flat().some(Boolean) ? [el('h3', {}, title), ...content.flat()] : []);

function definitions(pairs) {
  const known = pairs.filter(([, value]) => value !== undefined && value !== null);
  const entries = known.flatMap(([term, value]) => [el('dt', {}, term), el('dd', {}, el('bdi', {}, value))]);
  return known.length > 0 && el('dl', {}, entries);
}

const workList = row => definitions(Object.entries(row.work).map(([name, count]) => [name.replaceAll('_', ' '), whole.format(count)]));

const rowHeading = row => [
  el('h2', {}, nameOf(row)),
  row.kind === 'unzoned' && paragraph('hint', 'Work outside every zone. Put a span around it to learn more.'),
  !['frame', 'unzoned'].includes(row.kind)
    && paragraph('hint', `${row.kind} `, el('bdi', {}, row.path), row.occurrence > 0 && `, occurrence ${row.occurrence + 1}`),
];

const LISTED_MEMBERS = 50;

function memberList(members, label) {
  const lines = members.slice(0, LISTED_MEMBERS).map(row => paragraph('', label(row, () => app.reveal(row))));
  const more = members.length - lines.length;
  return [...lines, more > 0 && paragraph('hint', `and ${whole.format(more)} more`)];
}
