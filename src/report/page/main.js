
// Puts the page together, and connects its controls.
//
// Each kind of page gives its `title`, `facts`, `cards`, `views`, the `frames` for the timeline, a
// row's `panel`, and the row that is selected `first`.

const page = run || comparison ? runPage() : hitch ? hitchPage() : studyPage();
const tree = page.views.find(view => view.folded);
for (const view of page.views) view.sort = view.defaultSort;

document.title = [page.title, report.device].filter(Boolean).join(': ');
byId('header').append(el('h1', {}, page.title), ...[report.device && fact('Device', report.device), ...page.facts].filter(Boolean));
byId('notes').append(...[...(page.notes ?? []), ...report.notes].filter(Boolean).map(note => el('li', {}, note)));
byId('summary').append(...page.cards.filter(Boolean));
byId('timeline-card').hidden = !page.frames.length;
byId('charts').hidden = !run?.columns;
if (run?.columns) {
  showFrameTimes(run, rows[0].per_frame);
  showDistribution(run.distribution, rows[0].per_frame);
}

const timeline = new Timeline(byId('timeline'), row => app.reveal(row, true));
const list = new List(item => { app.select(item); writeAddress('push'); }, column => app.sortBy(column));

byId('tabs').append(...page.views.map(view => el('button', { role: 'tab', onclick: () => app.open(view) }, view.name)));
byId('frames').append(...page.frames.filter(frame => frame.name)
  .map(frame => el('button', { role: 'tab', onclick: () => app.showFrame(frame) }, frame.name)));
byId('grouping').append(...page.views.flatMap(view => view.groupings ?? []).map(({ label }) => el('option', {}, `By ${label}`)));
byId('grouping').onchange = event => {
  app.view.grouping = app.view.groupings[event.target.selectedIndex];
  app.open(app.view);
};
byId('filter').oninput = () => app.filter();
byId('zoom-in').onclick = () => timeline.zoom(0.5);
byId('zoom-out').onclick = () => timeline.zoom(2);
byId('zoom-all').onclick = () => timeline.fit(null);

// A run of moves by key is one step in the history. Browsers limit how often the address may
// change, so a key that is held down changes it when it is let go.
let isMovingByKey = false;
function onKeys(element, pressOwn) {
  element.onkeydown = event => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (!pressOwn?.(event.key)) {
      if (!app.press(event.key)) return;
      list.bringSelectionIntoWindow();
      element.onkeyup = event.repeat ? () => writeAddress('replace') : null;
      if (!event.repeat) writeAddress(isMovingByKey ? 'replace' : 'push');
      isMovingByKey = true;
    }
    event.preventDefault();
  };
}
onKeys(byId('list'));
onKeys(byId('timeline'), key => timeline.press(key));
for (const name of ['click', 'input', 'popstate']) addEventListener(name, () => { isMovingByKey = false; });

addEventListener('popstate', readAddress);
readAddress();
