
// Each queue's zones over time, on a canvas.
//
// It draws a frame: `boxes`, each with its `row`, `queue`, `depth`, `color`, `start_ns` and
// `duration_ns`, and `gaps`, which are idle time if the frame `isWhole`.

const AXIS_HEIGHT = 20;
const QUEUE_HEIGHT = 18;
const LEVEL_HEIGHT = 20;
// Browsers refuse a canvas much taller than this many levels.
const MAX_LEVELS = 100;
const SHORTEST_VIEW_NS = 100;
// The view zooms in on a selected zone that would have fewer pixels than this.
const NARROWEST_SELECTION = 8;

const endOf = ({ start_ns, duration_ns }) => start_ns + duration_ns;

class Timeline {
  constructor(canvas, onSelect) {
    Object.assign(this, { canvas, scroller: canvas.parentNode, boxes: [], selected: [] });
    this.listen(onSelect);
    this.scroller.onscroll = () => this.draw();
    redrawOnChange(canvas, () => this.draw());
  }

  setFrame(frame) {
    this.frame = frame;
    this.length = Math.max(frame.length ?? 0, highest(frame.boxes, endOf), SHORTEST_VIEW_NS);
    this.boxes = frame.boxes.filter(box => box.depth <= MAX_LEVELS);
    this.lanes = [];
    let bottom = AXIS_HEIGHT;
    for (const name of new Set(frame.queues)) {
      const boxes = this.boxes.filter(box => box.queue === name);
      if (!boxes.length) continue;
      this.lanes.push({ name, top: bottom });
      for (const box of boxes) box.y = bottom + QUEUE_HEIGHT + (box.depth - 1) * LEVEL_HEIGHT;
      bottom = highest(boxes, box => box.y) + LEVEL_HEIGHT + 2;
    }
    if (!this.lanes.length) {
      this.lanes.push({ name: 'No zone was timed in this frame.', top: bottom });
      bottom += QUEUE_HEIGHT;
    }
    this.canvas.style.height = `${bottom}px`;
    this.fit(null);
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
      const box = drag && !drag.moved && this.boxAt(event);
      drag = null;
      if (box) onSelect(box.row);
    };
    canvas.onpointercancel = () => { drag = null; };
    canvas.ondblclick = event => this.fit(this.boxAt(event));
    canvas.addEventListener('wheel', event => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(event.deltaY / 300), event.offsetX / canvas.clientWidth);
    }, { passive: false });
  }

  // Returns whether the key is one of the timeline's.
  press(key) {
    const pan = { ArrowLeft: -0.2, ArrowRight: 0.2 }[key];
    const factor = { '+': 0.5, '=': 0.5, '-': 2, 0: Infinity }[key];
    if (pan) this.show(this.start + pan * this.span, this.span);
    if (factor) this.zoom(factor);
    return Boolean(pan || factor);
  }

  x(time) {
    return (time - this.start) / this.span * this.width;
  }

  covers(interval, x, slack) {
    return x >= this.x(interval.start_ns) - slack && x <= this.x(endOf(interval)) + slack;
  }

  boxAt({ offsetX, offsetY }) {
    if (offsetY < this.scroller.scrollTop + AXIS_HEIGHT) return undefined;
    const level = this.boxes.filter(box => offsetY >= box.y && offsetY < box.y + LEVEL_HEIGHT);
    const within = slack => level.find(box => this.covers(box, offsetX, slack));
    return within(0) ?? within(2);
  }

  describe(event) {
    const box = this.boxAt(event);
    if (box) return `${box.row.path}\n${format(box.duration_ns)} in this frame`;
    const gap = this.frame.gaps.find(gap => this.covers(gap, event.offsetX, 1));
    return gap ? `A gap of ${format(gap.duration_ns)}` : '';
  }

  show(start, span) {
    this.span = Math.min(Math.max(span, SHORTEST_VIEW_NS), this.length);
    this.start = Math.min(Math.max(start, 0), this.length - this.span);
    this.followsSelection = false;
    this.draw();
  }

  // `around` is the point that stays still while zooming, as a share of the width.
  zoom(factor, around = 0.5) {
    const span = Math.min(Math.max(this.span * factor, SHORTEST_VIEW_NS), this.length);
    this.show(this.start + (this.span - span) * around, span);
  }

  // Fills the view with a box or a gap, or else the frame.
  fit(what) {
    if (what) this.show(what.start_ns - what.duration_ns * 0.1, what.duration_ns * 1.2);
    else this.show(0, this.length);
  }

  highlight(selected) {
    const wanted = new Set(selected);
    this.selected = this.boxes.filter(box => wanted.has(box.row));
    this.draw();
  }

  // Brings the selected boxes into view. A view that the reader chose stays if it shows them.
  revealSelection() {
    const { selected, scroller } = this;
    if (!selected.length) return;
    const longest = selected.reduce((a, b) => (b.duration_ns > a.duration_ns ? b : a));
    if (longest.y < scroller.scrollTop + AXIS_HEIGHT || longest.y + LEVEL_HEIGHT > scroller.scrollTop + scroller.clientHeight) {
      scroller.scrollTop = longest.y - scroller.clientHeight / 2;
    }
    const start = selected.reduce((first, box) => Math.min(first, box.start_ns), Infinity);
    const end = highest(selected, endOf);
    const isWideIn = span => longest.duration_ns / span * this.width >= NARROWEST_SELECTION;
    if (!this.followsSelection && start >= this.start && end <= this.start + this.span && isWideIn(this.span)) return;
    const span = isWideIn(this.length) ? this.length : Math.max((end - start) * 1.2, longest.duration_ns * 12, SHORTEST_VIEW_NS);
    this.show((start + end - span) / 2, span);
    this.followsSelection = true;
  }

  draw() {
    if (!this.frame) return;
    const { pen, width, height, theme } = startDrawing(this.canvas);
    this.width = width;
    const extent = interval => {
      const left = Math.max(this.x(interval.start_ns), -4);
      return [left, Math.min(this.x(endOf(interval)), width + 4) - left];
    };
    const times = timeTicks(this.start, this.start + this.span, this.span / Math.max(width / 90, 1));

    for (const [left, wide] of this.frame.gaps.map(extent).filter(([, wide]) => wide > 0)) {
      pen.fillStyle = theme('warn-back');
      pen.fillRect(left, AXIS_HEIGHT, Math.max(wide, 1), height);
      pen.fillStyle = theme('warn');
      if (wide > 30) pen.fillText(this.frame.isWhole ? 'idle' : 'gap', left + wide / 2 - 9, height - 12);
    }
    pen.fillStyle = theme('line');
    for (const [time] of times) pen.fillRect(Math.round(this.x(time)), 0, 1, height);
    pen.fillStyle = theme('muted');
    for (const { name, top } of this.lanes) pen.fillText(name, 4, top + QUEUE_HEIGHT / 2);
    for (const box of this.boxes) this.drawBox(pen, box, ...extent(box));

    // An outline of two tones stands out from any colour.
    const outlines = new Path2D();
    const selected = this.selected.map(box => [box.y, ...extent(box)]).filter(([, , wide]) => wide >= 0);
    for (const [y, left, wide] of selected) outlines.rect(left, y, Math.max(wide - 1, 1), LEVEL_HEIGHT - 1);
    for (const [color, lineWidth] of [['card', 5], ['text', 2]]) {
      Object.assign(pen, { strokeStyle: theme(color), lineWidth }).stroke(outlines);
    }

    // The axis stays at the top while the levels scroll, and marks where the selection lies.
    const top = this.scroller.scrollTop;
    pen.fillStyle = theme('card');
    pen.fillRect(0, top, width, AXIS_HEIGHT);
    pen.fillStyle = theme('accent');
    for (const [, left, wide] of selected) pen.fillRect(left, top + AXIS_HEIGHT - 4, Math.max(wide - 1, 3), 4);
    for (const [time, label] of times) {
      const x = Math.round(this.x(time));
      pen.fillStyle = theme('line');
      pen.fillRect(x, top, 1, AXIS_HEIGHT - 4);
      pen.fillStyle = theme('muted');
      if (x + 4 + pen.measureText(label).width <= width) pen.fillText(label, x + 4, top + AXIS_HEIGHT / 2 - 2);
    }
  }

  drawBox(pen, { row, y, color, duration_ns }, left, wide) {
    if (wide < 0) return;
    pen.fillStyle = color;
    pen.fillRect(left, y, Math.max(wide - 1, 1), LEVEL_HEIGHT - 1);
    if (wide < 28) return;
    pen.save();
    pen.beginPath();
    pen.rect(left, y, wide - 4, LEVEL_HEIGHT);
    pen.clip();
    pen.fillStyle = inkOn(color);
    const name = `\u2068${row.name.slice(0, 200)}\u2069`;
    const timed = `${name}  ${format(duration_ns)}`;
    pen.fillText(pen.measureText(timed).width < wide - 10 ? timed : name, Math.max(left, 0) + 5, y + LEVEL_HEIGHT / 2);
    pen.restore();
  }
}
