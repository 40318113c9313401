
// What the timeline and the charts share.

// Clears the canvas, and gives a pen that draws in CSS pixels.
function startDrawing(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext('2d');
  const style = getComputedStyle(canvas);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${style.fontFamily}`;
  pen.textBaseline = 'middle';
  return { pen, width, height, theme: name => style.getPropertyValue(`--${name}`) };
}

function redrawOnChange(canvas, draw) {
  new ResizeObserver(draw).observe(canvas);
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', draw);
}

const UNZONED_COLOR = '#b4b8c2';
const colorOf = row => row.color ?? UNZONED_COLOR;
const channels = color => [1, 3, 5].map(at => parseInt(color.slice(at, at + 2), 16));

// Black or white, whichever has more contrast with the colour.
function inkOn(color) {
  const [red, green, blue] = channels(color).map(channel => (channel / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.18 ? '#000' : '#fff';
}

// Widths are measured at this size, and the list scales them to the size of its text.
const RULER_FONT_SIZE = 13;
const ruler = document.createElement('canvas').getContext('2d');

function textWidth(text, weight = 400) {
  ruler.font = `${weight} ${RULER_FONT_SIZE}px ${getComputedStyle(document.body).fontFamily}`;
  // The page gives every digit the width of a zero, which a canvas cannot do.
  return Math.ceil(ruler.measureText(text.replace(/\d/g, '0')).width);
}
