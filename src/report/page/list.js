
// A list of any length, which holds elements only for the lines in view.

// Must equal a line's height in the style sheet.
const LINE_HEIGHT = 26;
const SPARE_LINES = 8;
const NARROWEST_NAMES = 140;

class List {
  constructor(onSelect, onSort) {
    Object.assign(this, { onSelect, onSort, items: [], sums: [], columns: [], lines: new Map() });
    [this.box, this.head, this.body, this.foot] = ['list', 'list-head', 'list-body', 'list-foot'].map(byId);
    this.box.onscroll = () => this.fill();
    new ResizeObserver(() => { this.layOut(); this.fill(); }).observe(this.box);
  }

  setColumns(columns, sort) {
    this.columns = columns;
    this.head.replaceChildren(...columns.map(column => el('button', {
      role: 'columnheader', className: `clip ${column.left ? 'left' : ''}`, title: column.hint ?? '',
      ariaSort: sort?.label === column.label ? (sort.descending ? 'descending' : 'ascending') : null,
      onclick: () => this.onSort(column),
    }, column.label)));
    this.layOut();
  }

  // The names get the room that they need, as far as the main columns stay in view.
  layOut() {
    const [names, ...others] = this.columns;
    if (!names) return;
    const scale = parseFloat(getComputedStyle(this.box).fontSize) / RULER_FONT_SIZE;
    const widthOf = column => Math.ceil(column.width * scale);
    const room = this.box.clientWidth - sum(others.filter(column => !column.isExtra), widthOf);
    const most = others.some(column => column.isExtra) ? Math.min(room, this.box.clientWidth / 2) : room;
    const widths = [Math.max(Math.min(widthOf(names), most), NARROWEST_NAMES), ...others.map(widthOf)];
    this.box.style.setProperty('--columns', widths.map((width, index) => `minmax(${width}px, ${this.columns[index].grow ?? 0}fr)`).join(' '));
    this.box.style.setProperty('--width', `${sum(widths, width => width)}px`);
  }

  // `sums` are lines that stay at the bottom.
  setItems(items, sums, whenEmpty) {
    Object.assign(this, { items, sums });
    this.lines.clear();
    this.box.ariaRowCount = items.length + sums.length + 1;
    this.body.style.height = `${(items.length || 2) * LINE_HEIGHT}px`;
    this.body.replaceChildren(items.length ? '' : paragraph('missing', whenEmpty));
    this.foot.replaceChildren(...sums.map((item, index) => this.line(item, items.length + index, 'sum')));
    this.fill();
  }

  get room() {
    return this.box.clientHeight - this.head.offsetHeight - this.foot.offsetHeight;
  }

  // Selects an item and scrolls to it. One that is far away comes into the upper part of the list.
  select(item) {
    this.selected = item;
    const top = this.items.indexOf(item) * LINE_HEIGHT;
    const nearest = Math.min(top, Math.max(this.box.scrollTop, top + LINE_HEIGHT - this.room));
    const isFar = Math.abs(nearest - this.box.scrollTop) > 2 * LINE_HEIGHT;
    if (top >= 0) this.box.scrollTop = isFar ? top - Math.floor(this.room / 3 / LINE_HEIGHT) * LINE_HEIGHT : nearest;
    this.fill();
  }

  // The list may reach below the window, so the page has to scroll too.
  bringSelectionIntoWindow() {
    const { top, bottom } = this.box.querySelector('[aria-selected=true]')?.getBoundingClientRect() ?? {};
    if (top < 0) scrollBy(0, top);
    else if (bottom > innerHeight) scrollBy(0, bottom - innerHeight + LINE_HEIGHT);
  }

  // The item that a key moves the selection to, if it is such a key.
  itemAfter(key) {
    const all = [...this.items, ...this.sums];
    const page = Math.max(Math.floor(Math.min(this.room, innerHeight) / LINE_HEIGHT) - 1, 1);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }[key];
    return step && all[Math.min(Math.max(all.indexOf(this.selected) + step, 0), all.length - 1)];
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
      if (!this.lines.has(index)) this.lines.set(index, this.body.insertBefore(this.line(this.items[index], index, 'row'), next));
      next = this.lines.get(index);
      next.ariaSelected = this.items[index] === this.selected;
    }
    this.sums.forEach((item, index) => { this.foot.children[index].ariaSelected = item === this.selected; });
    this.box.setAttribute('aria-activedescendant', this.box.querySelector('[aria-selected=true]')?.id ?? '');
  }

  line(item, index, className) {
    const cells = this.columns.map(column => el('div', { role: 'gridcell', className: column.left ? 'left' : '' }, column.cell(item)));
    return el('div', {
      id: `line-${index}`, className, role: 'row', ariaRowIndex: index + 2, style: `top:${index * LINE_HEIGHT}px`, onclick: () => this.onSelect(item),
    }, cells);
  }
}
