
// A list of any length, which holds elements only for the lines in view.

// Must equal a line's height in the style sheet.
const LINE_HEIGHT = 26;
const SPARE_LINES = 8;

class List {
  constructor(onSelect, onSort) {
    Object.assign(this, { onSelect, onSort, items: [], columns: [], lines: new Map() });
    [this.box, this.head, this.body] = ['list', 'list-head', 'list-body'].map(byId);
    this.box.onscroll = () => this.fill();
    new ResizeObserver(() => this.fill()).observe(this.box);
  }

  setColumns(columns, sort) {
    this.columns = columns;
    this.box.style.setProperty('--columns', columns.map(({ width, grow }) => `minmax(${width}px, ${grow ?? 0}fr)`).join(' '));
    this.box.style.setProperty('--width', `${columns.reduce((sum, { width }) => sum + width, 0)}px`);
    this.head.replaceChildren(...columns.map(column => {
      const properties = { role: 'columnheader', className: `clip ${column.left ? 'left' : ''}`, title: column.hint ?? '' };
      if (!sort) return el('span', properties, column.label);
      const ariaSort = sort.label === column.label ? (sort.descending ? 'descending' : 'ascending') : null;
      return el('button', { ...properties, ariaSort, onclick: () => this.onSort(column) }, column.label);
    }));
  }

  setItems(items, whenEmpty) {
    this.items = items;
    this.lines.clear();
    this.box.ariaRowCount = items.length + 1;
    this.body.style.height = `${items.length * LINE_HEIGHT}px`;
    this.body.replaceChildren(items.length ? '' : paragraph('missing', whenEmpty));
    this.fill();
  }

  select(item) {
    this.selected = item;
    const top = this.items.indexOf(item) * LINE_HEIGHT;
    const room = this.box.clientHeight - this.head.offsetHeight - LINE_HEIGHT;
    if (top >= 0) this.box.scrollTop = Math.min(top, Math.max(this.box.scrollTop, top - room));
    this.fill();
  }

  fill() {
    const first = Math.max(Math.floor(this.box.scrollTop / LINE_HEIGHT) - SPARE_LINES, 0);
    const end = Math.min(first + Math.ceil(this.box.clientHeight / LINE_HEIGHT) + 2 * SPARE_LINES, this.items.length);
    for (const [index, line] of this.lines) {
      if (index >= first && index < end) continue;
      line.remove();
      this.lines.delete(index);
    }
    // Each line is inserted before its successor, so that the DOM keeps the list's order.
    let next = null;
    for (let index = end - 1; index >= first; index -= 1) {
      if (!this.lines.has(index)) this.lines.set(index, this.body.insertBefore(this.line(index), next));
      next = this.lines.get(index);
      next.ariaSelected = this.items[index] === this.selected;
    }
  }

  line(index) {
    const item = this.items[index];
    const cells = this.columns.map(column => el('div', { role: 'gridcell', className: column.left ? 'left' : '' }, column.cell(item)));
    return el('div', {
      className: 'row', role: 'row', ariaRowIndex: index + 2, style: `top:${index * LINE_HEIGHT}px`, onclick: () => this.onSelect(item),
    }, cells);
  }
}
