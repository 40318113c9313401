// How numbers are written.

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const fourDigits = new Intl.NumberFormat('en', { maximumSignificantDigits: 4 });
const fine = new Intl.NumberFormat('en', { maximumFractionDigits: 3 });
const digits = number => (Math.abs(number) >= 100 ? whole : threeDigits).format(number);
const counted = (count, noun) => `${whole.format(count)} ${noun}${count === 1 ? '' : 's'}`;
const signOf = number => (number < 0 ? '−' : number > 0 ? '+' : '');
const formatPercentChange = share => `${signOf(Math.round(1000 * share))}${(Math.abs(Math.round(1000 * share)) / 10).toFixed(1)}%`;
const formatChange = time => signOf(time) + format(Math.abs(time));

const SCALES = new Map([
  ['ns', [1000, ['ns', 'µs', 'ms', 's']]],
  ['bytes', [1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']]],
]);

// The divisor and symbol that suit a number, once it is rounded.
function scaleFor(number, unit) {
  if (!SCALES.has(unit)) return [1, { count: '', ratio: '', '%': '%' }[unit] ?? ` ${unit}`];
  const [step, symbols] = SCALES.get(unit);
  let power = 0;
  while (power < symbols.length - 1 && Math.round(Math.abs(number) / step ** power) >= step) power += 1;
  return [step ** power, ` ${symbols[power]}`];
}

function format(number, unit = 'ns') {
  const [divisor, symbol] = scaleFor(number, unit);
  return digits(number / divisor) + symbol;
}

// With as few digits as tell its ends apart.
function formatRange(low, high, unit = 'ns') {
  const [divisor, symbol] = scaleFor(high, unit);
  const ends = [low / divisor, high / divisor];
  const write = [digits, fourDigits.format, fine.format].find(write => write(ends[0]) !== write(ends[1]));
  return (write ? ends.map(end => write(end)).join('–') : digits(ends[0])) + symbol;
}

// A row has a median and a bucket a total. A missing value has neither.
const numberOf = value => value.median ?? value.total;
const isBounded = value => value.upper_bound !== undefined;

function formatValue(value, unit) {
  const number = numberOf(value);
  return isBounded(value) ? `[${formatRange(number, value.upper_bound, unit)}]` : format(number, unit);
}

function formatSpread(value, unit) {
  const samples = counted(value.samples, 'sample');
  if (value.min !== value.max) return `spread ${formatRange(value.min, value.max, unit)}, ${samples}`;
  return value.samples > 1 ? `${samples}, no spread` : samples;
}

// The round numbers from `start` to `end`, at least `least` apart.
function ticks(start, end, least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  const step = [1, 2, 5, 10].find(factor => factor * power >= least) * power;
  const values = [];
  for (let value = Math.ceil(start / step) * step; value <= end; value += step) values.push(value);
  return { step, values };
}

// The same for times, each with its label, and all in one unit.
function timeTicks(start, end, least) {
  const { step, values } = ticks(start, end, least);
  const [divisor, symbol] = scaleFor(end, 'ns');
  const decimals = Math.max(0, Math.ceil(-Math.log10(step / divisor) - 1e-9));
  return values.map(time => [time, (time / divisor).toFixed(decimals) + symbol]);
}
