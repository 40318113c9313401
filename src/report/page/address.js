
// The reader's choices in the page's address, so that they last and can be linked to.

// `how` is `push` for a step that Back should undo, or else `replace`.
function writeAddress(how) {
  const { view, row, selected, frame } = app;
  const sort = view.sort === view.defaultSort ? undefined : view.sort ?? { label: '' };
  const choices = [
    ['tab', view.name],
    ['by', view.grouping?.label],
    ['sort', sort?.label],
    ['order', sort?.label ? (sort.descending ? 'down' : 'up') : undefined],
    ['filter', byId('filter').value || undefined],
    ['frame', frame === page.frames[0] ? undefined : frame.name],
    ['zone', row.path],
    ['n', row.namesakes.indexOf(row) > 0 ? row.namesakes.indexOf(row) + 1 : undefined],
    selected.address ?? [],
  ];
  const hash = `#${new URLSearchParams(choices.filter(([, value]) => value !== undefined))}`.replaceAll('%2F', '/');
  // Folds may be thousands, and are of no use in a link.
  const folded = rows.flatMap((row, index) => (tree.folded.has(row) ? [index] : []));
  history[how === 'push' && hash !== location.hash ? 'pushState' : 'replaceState']({ folded }, '', hash);
}

// What the address lacks, or names and this report does not have, gets its default.
function readAddress() {
  const choices = new URLSearchParams(location.hash.slice(1));
  const named = (items, key, choice) => items.find(item => item[key] === choices.get(choice));
  const row = rowsByPath.get(choices.get('zone'))?.[(choices.get('n') ?? 1) - 1];
  // A link that names no tab must not open one that would show another zone in its place.
  const holdsRow = item => item === row || (!choices.has('n') && item.members?.includes(row));
  const view = named(page.views, 'name', 'tab') ?? (!row || page.views[0].all().some(holdsRow) ? page.views[0] : tree);
  if (view.groupings) view.grouping = named(view.groupings, 'label', 'by') ?? view.defaultGrouping;
  const column = named(view.columns(), 'label', 'sort');
  view.sort = column?.key && { label: column.label, descending: choices.get('order') !== 'up' };
  if (!choices.has('sort')) view.sort = view.defaultSort;
  tree.folded = new Set(history.state?.folded.map(index => rows[index]));
  byId('filter').value = choices.get('filter') ?? '';
  const group = [...view.all(), ...(view.sums?.() ?? [])].find(({ address }) => address && choices.get(address[0]) === address[1]);
  const lost = choices.has('zone') && !row && `This report has no zone ${choices.get('zone')}.`;
  app.row = row ?? page.first.row;
  app.setFrame(named(page.frames, 'name', 'frame') ?? page.frames[0]);
  app.show(view, group);
  const isFirst = !row && !group && (view === page.views[0] || app.selected === page.first.row);
  app.showSelected([lost, isFirst && page.first.why].filter(Boolean).join(' '));
  // A run's verdict and charts matter more than a selection that the reader did not make.
  if (row || !run) list.bringSelectionIntoWindow();
}
