
// What the reader has chosen, and the steps that change it.
//
// `selected` is the item in the list and the panel. `row` is that row, or one of that group's, and
// carries the selection from tab to tab.

const app = {
  get query() {
    return byId('filter').value.trim().toLowerCase();
  },

  // Brings the tabs and the list in line with a view. `showSelected` does the rest.
  show(view, item) {
    this.view = view;
    page.views.forEach((other, index) => { byId('tabs').children[index].ariaSelected = other === view; });
    byId('grouping').hidden = !view.groupings;
    if (view.groupings) byId('grouping').selectedIndex = view.groupings.indexOf(view.grouping);
    byId('legend').replaceChildren(...view.legend().filter(Boolean));
    list.setColumns(view.columns(), view.sort);
    list.box.scrollTo(0, 0);
    this.selected = item ?? view.adopt?.(this.row) ?? this.row;
    if (!this.selected.members) this.row = this.selected;
    this.refresh();
  },

  refresh() {
    const { view, query } = this;
    if (view === tree) ancestorsOf(this.row).forEach(row => tree.folded.delete(row));
    const key = view.columns().find(column => column.label === view.sort?.label)?.key;
    const order = items => (key ? sorted(items, key, view.sort.descending) : items);
    const all = view.all();
    const items = view.items?.(query, order) ?? order(query ? all.filter(item => matches(item, query)) : all);
    const total = counted(all.length, view.noun);
    byId('count').textContent = items.length < all.length ? `${whole.format(items.length)} of ${total}` : total;
    list.setItems(items, view.sums?.() ?? [], all.length ? 'Nothing fits the filter.' : view.whenEmpty);
  },

  showSelected(remark, movesTimeline = true) {
    const { selected } = this;
    const content = selected.members ? this.view.panel(selected) : page.panel(selected);
    byId('panel').replaceChildren(...[remark && paragraph('remark', remark), ...content].filter(Boolean));
    byId('panel').scrollTop = 0;
    list.select(selected);
    timeline.highlight(selected.members ?? [selected]);
    if (movesTimeline) timeline.revealSelection();
  },

  setFrame(frame) {
    if (frame === this.frame) return;
    this.frame = frame;
    [...byId('frames').children].forEach((tab, index) => { tab.ariaSelected = page.frames[index] === frame; });
    byId('caption').replaceChildren(span('', frame.caption));
    timeline.setFrame(frame);
  },

  showFrame(frame) {
    this.setFrame(frame);
    timeline.highlight(this.selected.members ?? [this.selected]);
    writeAddress('push');
  },

  open(view) {
    this.show(view);
    this.showSelected();
    writeAddress('push');
  },

  sortBy(column) {
    const { label, key, left } = column;
    const { view } = this;
    view.sort = key && { label, descending: view.sort?.label === label ? !view.sort.descending : !left };
    list.setColumns(view.columns(), view.sort);
    list.head.children[view.columns().indexOf(column)].focus({ preventScroll: true });
    list.box.scrollTop = 0;
    this.refresh();
    writeAddress('push');
  },

  // The first letter is a step that Back undoes, and the others are part of it.
  filter() {
    list.box.scrollTop = 0;
    this.refresh();
    if (!this.query) list.select(this.selected);
    writeAddress(new URLSearchParams(location.hash.slice(1)).has('filter') ? 'replace' : 'push');
  },

  // The folded row takes the selection, which could otherwise be hidden inside it.
  fold(row, folded) {
    tree.folded[folded ? 'add' : 'delete'](row);
    this.row = row;
    this.refresh();
  },

  select(item) {
    this.selected = item;
    if (!item.members) this.row = item;
    else if (!item.members.includes(this.row)) this.row = item.members[0] ?? this.row;
    this.showSelected();
  },

  // Selects a row, and first leaves any tab or filter that hides it.
  reveal(row, fromTimeline) {
    const view = this.view.all().includes(row) ? this.view : tree;
    if (!matches(row, this.query)) byId('filter').value = '';
    Object.assign(this, { row, selected: row });
    if (view === this.view) this.refresh();
    else this.show(view, row);
    this.showSelected(null, !fromTimeline);
    if (!fromTimeline) {
      list.box.focus({ preventScroll: true });
      list.bringSelectionIntoWindow();
    }
    writeAddress('push');
  },

  // Returns whether the key is one of the list's.
  press(key) {
    const { row } = this;
    let next = list.itemAfter(key);
    if (this.view === tree && ['ArrowLeft', 'ArrowRight'].includes(key)) {
      const folds = key === 'ArrowLeft';
      const changes = row.children.length > 0 && !this.query && tree.folded.has(row) !== folds;
      if (changes) this.fold(row, folds);
      next = (folds && !changes && row.parent) || row;
    }
    if (next) this.select(next);
    return Boolean(next);
  },
};
