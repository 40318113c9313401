
// What a tab lists.
//
// A view has a `name`, a `noun` for its items, `all()` of them and their `columns()`. A view of
// groups can `adopt` a row, and gives the group that stands for it.

const CELL_PADDING = 16;
const BAR_PADDING = 26;
const RARITY_WIDTH = 70;

function once(compute) {
  let value;
  return () => (value ??= compute());
}

// The width of the longest text. Measuring each of thousands would be slow.
function widest(items, text, indent = () => 0) {
  const candidates = sorted(items, item => (text(item)?.length ?? 0) * 7 + indent(item), true).slice(0, 20);
  return highest(candidates, item => textWidth(text(item) ?? '') + indent(item));
}

// A column that is as wide as its heading and as the `text` of each item, so that none is cut.
function sized(items, { text, padding = CELL_PADDING, ...column }) {
  return { ...column, width: Math.max(Math.min(textWidth(column.label, 600) + 28, 280), widest(items, text) + padding) };
}

// A number for each item, or else a dash and `why`. With a `color`, the numbers are bars.
function numberColumn(items, { label, key, why, color, longest = highest(items, key), write = format, ...rest }) {
  const text = item => (key(item) === undefined ? undefined : write(key(item)));
  const cell = item => {
    if (key(item) === undefined) return dash(why?.(item));
    return color ? bar(color, [['', key(item) / longest]], text(item)) : text(item);
  };
  return sized(items, { label, key, text, cell, ...(color && { grow: 1, padding: BAR_PADDING }), ...rest });
}

const rarityWidth = row => (row.rarity ? RARITY_WIDTH : 0);
const nameColumn = (items, label, key, cell) => ({ label, key, cell, left: true, grow: 3, width: widest(items, key, rarityWidth) + 50 });

// Rows in tree order. Sorting keeps each among its siblings.
function treeView(columns, legend, defaultSort) {
  const indent = row => Math.min(row.depth, 10) * 12;
  const view = {
    name: 'Tree', noun: 'row', legend, defaultSort, folded: new Set(), all: () => rows,
    columns: once(() => [{ label: 'Zone', left: true, grow: 3, width: widest(rows, nameOf, row => indent(row) + rarityWidth(row)) + 86, cell }, ...columns()]),
    items(query, order) {
      const wanted = new Set();
      for (const row of query ? rows.filter(row => matches(row, query)) : []) {
        for (let at = row; at && !wanted.has(at); at = at.parent) wanted.add(at);
      }
      const shown = [];
      for (const waiting = [rows[0]]; waiting.length;) {
        const row = waiting.pop();
        if (query && !wanted.has(row)) continue;
        shown.push(row);
        if (query || !view.folded.has(row)) order(row.children).toReversed().forEach(child => waiting.push(child));
      }
      return shown;
    },
  };
  function cell(row) {
    const foldable = row.children.length > 0 && !app.query;
    const folded = view.folded.has(row);
    const twisty = el('span', {
      className: 'twisty', style: `margin-left:${indent(row)}px`, onclick: () => foldable && app.fold(row, !folded),
    }, foldable && (folded ? '▸' : '▾'));
    return [twisty, row.color && swatch(row.color), userText(nameOf(row)), occurrenceTag(row), row.kind === 'mark' && span('tag', 'mark'), rarityTag(row)];
  }
  return view;
}

const pathColumn = items => nameColumn(items, 'Path', pathOf, row => [pathText(row), occurrenceTag(row), rarityTag(row)]);

function tableView(columns, legend) {
  return { name: 'Table', noun: 'row', legend, all: () => rows, columns: once(() => [pathColumn(rows), ...columns()]) };
}
