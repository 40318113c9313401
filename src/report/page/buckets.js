
// Rows in buckets, by what they have in common, and the two lines that sum them up.

const groupingLabel = ({ by, field }) => (by === 'field' ? `field ${field}` : by.replace('_', ' '));

const OVERLAPS = {
  shader: 'The GPU does not time stages apart, so each shader gets the whole cost of its draws. The total counts each draw once.',
  zone: 'A zone inside another counts in both buckets. The total counts it once.',
};

function addUp(members, metric) {
  if (!metric.additive) return { missing: 'its values do not add up' };
  const values = members.map(row => valueOf(row, metric));
  const missing = values.find(value => value.missing);
  if (missing) return { missing: `one of its rows has no number: ${missing.missing}` };
  return {
    total: sum(values, numberOf),
    upper_bound: values.some(isBounded) ? sum(values, value => value.upper_bound ?? value.median) : undefined,
    caveat: values.find(value => value.caveat)?.caveat,
  };
}

// What lies in any bucket, with nothing counted twice, and all the rest of the frame.
function sumLines(buckets) {
  const inBucket = new Set(buckets.flatMap(bucket => bucket.members));
  const inside = [...inBucket].filter(row => !ancestorsOf(row).some(ancestor => inBucket.has(ancestor)));
  const partly = new Set(inside.flatMap(ancestorsOf));
  const outside = rows.filter(row => partly.has(row.parent) && !partly.has(row) && !inBucket.has(row));
  const rest = metric => {
    const isKnown = row => row.kind !== 'unzoned' || !valueOf(row, metric).missing;
    // A zone with only some of its rows in buckets also has work of its own, which is in no row.
    const splitsZones = partly.size > 1;
    const parts = splitsZones ? rows[0].children : outside;
    const all = addUp(parts.some(isKnown) ? parts.filter(isKnown) : parts, metric);
    if (!outside.every(isKnown) && !all.missing) all.caveat = 'it lacks the work outside every zone';
    if (!splitsZones || all.missing) return all;
    if (['epc', 'fpc'].includes(metric.name)) return { missing: 'some zones are only partly in buckets, and this cost cannot be split' };
    const taken = addUp(inside, metric);
    if (taken.missing) return taken;
    if (taken.total > all.total) return { missing: 'the medians in the buckets add up to more than those of the zones around them' };
    return { total: all.total - taken.total, caveat: all.caveat ?? taken.caveat };
  };
  const line = (name, members, about, value) => ({
    name, members, about, address: ['line', name], values: Object.fromEntries(metrics.map(metric => [metric.name, value(metric)])),
  });
  return [
    line('Total', inside, 'All that is in any bucket, counted once.', metric => addUp(inside, metric)),
    line('In no bucket', outside, 'The rest of the frame: these rows, and what zones do besides their rows that are in buckets.', rest),
  ];
}

function prepareGrouping(grouping) {
  const label = groupingLabel(grouping);
  const buckets = grouping.buckets.map(bucket => ({
    ...bucket,
    members: bucket.rows.map(index => rows[index]),
    address: ['bucket', bucket.name],
    searchText: [bucket.name, bucket.busiest_unit].join('\n'),
    about: `${counted(bucket.rows.length, 'row')} with this ${label}. Medians are added up, and shares are weighted by time. ${OVERLAPS[grouping.by] ?? ''}`,
  }));
  const sums = buckets.length ? sumLines(buckets) : [];
  const items = [...buckets, ...sums];
  const columns = [
    nameColumn(items, 'Bucket', bucket => bucket.name, bucket => userText(bucket.name)),
    numberColumn(items, { label: 'Rows', key: bucket => bucket.members.length, write: whole.format }),
    ...costColumns(items), ...counterColumns(items), ...statisticColumns(items),
  ];
  return { buckets, sums, columns };
}

function bucketsView() {
  const groupings = report.groupings.map(grouping => ({ ...grouping, label: groupingLabel(grouping), prepared: once(() => prepareGrouping(grouping)) }));
  const defaultGrouping = groupings.find(grouping => grouping.buckets.length) ?? groupings[0];
  return {
    name: 'Buckets',
    noun: 'bucket',
    groupings,
    defaultGrouping,
    grouping: defaultGrouping,
    whenEmpty: 'No measured row has just one of these. A study with `Request::commands` goes down to single draws and dispatches.',
    all() { return this.grouping.prepared().buckets; },
    sums() { return this.grouping.prepared().sums; },
    columns() { return this.grouping.prepared().columns; },
    legend() { return [OVERLAPS[this.grouping.by] && span('remark', OVERLAPS[this.grouping.by]), ...costLegend(), zeroLegend()]; },
    adopt(row) {
      const holding = row => this.all().find(bucket => bucket.members.includes(row));
      return [row, ...ancestorsOf(row)].map(holding).find(Boolean) ?? this.all()[0];
    },
    panel: bucket => [
      el('h2', {}, bucket.name),
      paragraph('hint', bucket.about),
      ...metricSections(bucket),
      ...section('Rows', memberList(bucket.members, (row, open) => [link(row.path, open), ' ', occurrenceTag(row)])),
    ],
  };
}
