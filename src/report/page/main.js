
// What the reader has chosen, and the controls that change it.

// A hitch's paths have a backslash before what could be taken for a separator or a mark.
function rowThatGrew({ path }) {
  const plain = path.replace(/\\(.)/gs, '$1');
  const [longest] = sorted(rows.filter(row => row.index > 0 && row.path === plain), row => row.values.time.own, true);
  return longest ?? rows[0];
}

const app = {
  view: views[0],
  query: '',

  open(view) {
    this.view = view;
    views.forEach((other, index) => { byId('tabs').children[index].ariaSelected = other === view; });
    byId('grouping').hidden = view !== buckets;
    list.setColumns(view.columns(), view.sort);
    this.refresh();
    list.box.scrollTo(0, 0);
    list.select(list.selected);
  },

  refresh() {
    const { view, query } = this;
    const all = view.all();
    let items = view.items?.(query) ?? (query ? all.filter(item => matches(item, query)) : all);
    if (view.sort?.key) items = sorted(items, view.sort.key, view.sort.descending);
    const total = counted(all.length, view.noun);
    byId('count').textContent = items.length < all.length ? `${whole.format(items.length)} of ${total}` : total;
    list.setItems(items, all.length ? 'Nothing fits the filter.' : view.whenEmpty);
  },

  sortBy(column) {
    const { label, key, left } = column;
    const { sort } = this.view;
    Object.assign(sort, { label, key, descending: sort.label === label ? !sort.descending : !left });
    list.setColumns(list.columns, sort);
    list.head.children[list.columns.indexOf(column)].focus({ preventScroll: true });
    list.box.scrollTop = 0;
    this.refresh();
  },

  filter(text) {
    byId('filter').value = text;
    this.query = text.trim().toLowerCase();
    list.box.scrollTop = 0;
    this.refresh();
  },

  fold(row, folded) {
    tree.folded[folded ? 'add' : 'delete'](row);
    this.refresh();
  },

  select(item) {
    const shown = item.values ? item : rowThatGrew(item);
    list.select(item);
    showPanel(shown);
    timeline.highlight(shown.kind ? [shown] : shown.rows.map(index => rows[index]));
  },

  // Selects a row, and first undoes any filter or fold that hides it.
  reveal(row) {
    for (let at = rows[row.parent]; at; at = rows[at.parent]) tree.folded.delete(at);
    if (this.query && !matches(row, this.query)) this.filter('');
    if (this.view === table) this.refresh();
    else this.open(tree);
    this.select(row);
  },

  press(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const fold = { ArrowLeft: true, ArrowRight: false }[event.key];
    const next = step && list.items[list.items.indexOf(list.selected) + step];
    if (next) this.select(next);
    else if (fold !== undefined && this.view === tree && list.selected.children) this.fold(list.selected, fold);
    else return;
    event.preventDefault();
  },
};

function showLegend() {
  const names = { time: 'with every zone timed', epc: 'alone', fpc: 'with its neighbours', idc: 'what it adds' };
  const entries = costs.map(metric => span('', bar(metric.name, [['', 1]]), `${labelOf(metric)}: ${names[metric.name]}`));
  if (rows.some(row => Object.values(row.values).some(isBounded))) entries.push(span('', bar('fpc', [['bounds', 1]]), '[bounds]: somewhere in between'));
  if (rows.some(row => row.render_pass_epc)) entries.push(span('', bar('epc', [['pass', 1]]), 'pass: its whole render pass'));
  byId('legend').append(...entries);
}

showSummary();
showLegend();
const timeline = new Timeline(byId('timeline'), row => app.reveal(row));
const list = new List(item => app.select(item), column => app.sortBy(column));

byId('tabs').append(...views.map(view => el('button', { role: 'tab', onclick: () => app.open(view) }, view.name)));
for (const grouping of report.groupings) {
  byId('grouping').append(el('option', { selected: grouping === buckets.grouping }, `By ${groupingLabel(grouping)}`));
}
byId('grouping').onchange = event => {
  buckets.grouping = report.groupings[event.target.selectedIndex];
  app.open(buckets);
};
byId('filter').oninput = event => app.filter(event.target.value);
byId('list').onkeydown = event => app.press(event);
byId('zoom-in').onclick = () => timeline.zoom(0.5);
byId('zoom-out').onclick = () => timeline.zoom(2);
byId('zoom-all').onclick = () => timeline.fit(null);

// The panel starts on the likeliest suspect: the costliest zone that holds no other.
function firstSuspect() {
  const parents = new Set(rows.filter(row => row.kind === 'zone').map(row => row.parent));
  const leaves = rows.filter(row => row.kind === 'zone' && !parents.has(row.index));
  return sorted(leaves, row => row.values.idc?.median ?? row.values.time?.median, true)[0] ?? rows[0];
}

app.open(views[0]);
app.select(hitch?.grown[0] ?? firstSuspect());
list.box.scrollTop = 0;
