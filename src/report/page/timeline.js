
// Each queue's zones over time, on a canvas.

const AXIS_HEIGHT = 20;
const QUEUE_HEIGHT = 18;
const LEVEL_HEIGHT = 20;
// Browsers refuse a canvas much taller than this many levels.
const MAX_LEVELS = 100;
const SHORTEST_VIEW_NS = 100;

function hueOf(name) {
  let hash = 7;
  for (const letter of name) hash = (hash * 131 + letter.codePointAt(0)) % 3607;
  return (hash * 47) % 360;
}

class Timeline {
  constructor(canvas, onSelect) {
    this.canvas = canvas;
    this.layOut();
    this.listen(onSelect);
    this.fit(null);
    new ResizeObserver(() => this.draw()).observe(canvas);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.draw());
  }

  layOut() {
    const queues = new Map();
    this.length = Math.max(rows[0].duration_ns ?? 0, SHORTEST_VIEW_NS);
    for (const row of rows) {
      if (row.queue === null || row.start_ns === undefined || row.depth > MAX_LEVELS) continue;
      if (!queues.has(row.queue)) queues.set(row.queue, []);
      queues.get(row.queue).push(row);
      this.length = Math.max(this.length, row.start_ns + row.duration_ns);
    }
    this.lanes = [];
    this.boxes = [];
    this.height = AXIS_HEIGHT;
    for (const [name, zones] of queues) {
      const top = this.height;
      this.lanes.push({ name, top });
      for (const row of zones) {
        const y = top + QUEUE_HEIGHT + (row.depth - 1) * LEVEL_HEIGHT;
        this.boxes.push({ row, y, color: `hsl(${hueOf(row.name)} ${row.kind === 'unzoned' ? 0 : 58}% 76%)` });
        this.height = Math.max(this.height, y + LEVEL_HEIGHT + 2);
      }
    }
    if (!queues.size) {
      this.lanes.push({ name: 'No zone was timed in this frame.', top: this.height });
      this.height += QUEUE_HEIGHT;
    }
    this.canvas.style.height = `${this.height}px`;
  }

  listen(onSelect) {
    const { canvas } = this;
    let drag = null;
    canvas.onpointerdown = event => {
      drag = { x: event.offsetX, start: this.start, moved: false };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = event => {
      if (!drag) {
        canvas.title = this.describe(event);
      } else if ((drag.moved ||= Math.abs(event.offsetX - drag.x) > 3)) {
        this.show(drag.start - (event.offsetX - drag.x) * this.span / canvas.clientWidth, this.span);
      }
    };
    canvas.onpointerup = event => {
      const row = drag && !drag.moved && this.rowAt(event);
      drag = null;
      if (row) onSelect(row);
    };
    canvas.onpointercancel = () => { drag = null; };
    canvas.ondblclick = event => this.fit(this.rowAt(event));
    canvas.addEventListener('wheel', event => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(event.deltaY / 300), event.offsetX / canvas.clientWidth);
    }, { passive: false });
  }

  x(time) {
    return (time - this.start) / this.span * this.canvas.clientWidth;
  }

  covers({ start_ns, duration_ns }, x, slack) {
    return x >= this.x(start_ns) - slack && x <= this.x(start_ns + duration_ns) + slack;
  }

  rowAt({ offsetX, offsetY }) {
    const level = this.boxes.filter(box => offsetY >= box.y && offsetY < box.y + LEVEL_HEIGHT);
    const within = slack => level.find(box => this.covers(box.row, offsetX, slack));
    return (within(0) ?? within(2))?.row;
  }

  describe(event) {
    const row = this.rowAt(event);
    if (row) return `${row.path}\n${format(row.duration_ns)}`;
    const gap = report.gaps.find(gap => this.covers(gap, event.offsetX, 1));
    return gap ? `A gap of ${format(gap.duration_ns)}` : '';
  }

  show(start, span) {
    this.span = Math.min(Math.max(span, SHORTEST_VIEW_NS), this.length);
    this.start = Math.min(Math.max(start, 0), this.length - this.span);
    this.draw();
  }

  // `around` is the point that stays still while zooming, as a share of the width.
  zoom(factor, around = 0.5) {
    const span = Math.max(this.span * factor, SHORTEST_VIEW_NS);
    this.show(this.start + (this.span - span) * around, span);
  }

  // Fills the view with a row or a gap, or else the frame.
  fit(what) {
    if (what) this.show(what.start_ns - what.duration_ns * 0.1, what.duration_ns * 1.2);
    else this.show(0, this.length);
  }

  highlight(selected) {
    this.selected = new Set(selected);
    this.draw();
  }

  draw() {
    const { canvas, height, start, span } = this;
    const width = canvas.clientWidth;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext('2d');
    const style = getComputedStyle(canvas);
    const theme = name => style.getPropertyValue(`--${name}`);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${style.fontFamily}`;
    pen.textBaseline = 'middle';
    const extent = ({ start_ns, duration_ns }) => {
      const left = Math.max((start_ns - start) / span * width, -2);
      return [left, Math.min((start_ns + duration_ns - start) / span * width, width + 2) - left];
    };

    for (const [left, wide] of report.gaps.map(extent).filter(([, wide]) => wide > 0)) {
      pen.fillStyle = theme('warn-back');
      pen.fillRect(left, AXIS_HEIGHT, Math.max(wide, 1), height);
      pen.fillStyle = theme('warn');
      if (wide > 30) pen.fillText(hitch ? 'gap' : 'idle', left + wide / 2 - 9, height - 12);
    }
    this.drawAxis(pen, width, theme);
    for (const { name, top } of this.lanes) pen.fillText(name, 4, top + QUEUE_HEIGHT / 2);

    const outlines = new Path2D();
    for (const { row, y, color } of this.boxes) {
      const [left, wide] = extent(row);
      if (wide < 0) continue;
      pen.fillStyle = color;
      pen.fillRect(left, y, Math.max(wide - 1, 1), LEVEL_HEIGHT - 1);
      if (this.selected?.has(row)) outlines.rect(left + 0.5, y + 0.5, Math.max(wide - 2, 1), LEVEL_HEIGHT - 2);
      if (wide < 28) continue;
      pen.save();
      pen.beginPath();
      pen.rect(left, y, wide - 4, LEVEL_HEIGHT);
      pen.clip();
      pen.fillStyle = '#1b2130';
      const name = `\u2068${row.name.slice(0, 200)}\u2069`;
      const timed = `${name}  ${format(row.duration_ns)}`;
      pen.fillText(pen.measureText(timed).width < wide - 10 ? timed : name, Math.max(left, 0) + 5, y + LEVEL_HEIGHT / 2);
      pen.restore();
    }
    pen.strokeStyle = theme('text');
    pen.lineWidth = 1.5;
    pen.stroke(outlines);
  }

  drawAxis(pen, width, theme) {
    const least = this.span / Math.max(width / 90, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].find(factor => factor * power >= least) * power;
    const [divisor, symbol] = scaleFor(this.start + this.span, 'ns');
    const decimals = Math.max(0, Math.ceil(-Math.log10(step / divisor) - 1e-9));
    for (let time = Math.ceil(this.start / step) * step; time <= this.start + this.span; time += step) {
      const x = Math.round(this.x(time));
      pen.fillStyle = theme('line');
      pen.fillRect(x, 0, 1, this.height);
      pen.fillStyle = theme('muted');
      const label = (time / divisor).toFixed(decimals) + symbol;
      if (x + 4 + pen.measureText(label).width <= width) pen.fillText(label, x + 4, AXIS_HEIGHT / 2 - 2);
    }
    pen.fillStyle = theme('muted');
  }
}
