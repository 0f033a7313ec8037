// The timeline: for each GPU and pixel, how much of the time each kernel ran. Drag to move it; the wheel zooms.

const SPAN_FIELDS = 6;
const LANE_LABEL_WIDTH = 130;
const AXIS_HEIGHT = 20;
const SHORTEST_VIEW_NS = 500;

function readLanes() {
  const lanes = report.timeline.lanes.map(name => ({name, spans: []})), numbers = report.timeline.spans;
  for (let i = 0; i < numbers.length; i += SPAN_FIELDS) {
    const [lane, kernel, start, length, busy, count] = numbers.slice(i, i + SPAN_FIELDS);
    lanes[lane].spans.push({kernel, start, end: start + Math.max(length, 1), busy: Math.max(busy, 1), count});
  }
  return lanes.sort((a, b) => a.name.localeCompare(b.name, "en", {numeric: true}));
}

// For each pixel and colour, the busy part of the pixel's time.
function laneLoads(lane, view, pixels) {
  const loads = new Float32Array(pixels * COLOURS.length), scale = pixels / view.length;
  for (const span of lane.spans) {
    // A wide span gets clean edges.
    const snap = (span.end - span.start) * scale > 3 ? Math.round : x => x;
    const from = Math.max(0, snap((span.start - view.start) * scale));
    const to = Math.min(pixels, snap((span.end - view.start) * scale));
    const density = span.busy / (span.end - span.start), colour = Math.min(span.kernel, COLOURS.length - 1);
    for (let pixel = Math.floor(from); from < to && pixel < to; pixel++)
      loads[pixel * COLOURS.length + colour] += density * (Math.min(to, pixel + 1) - Math.max(from, pixel));
  }
  return loads;
}

// A pixel with any work in it gets a sliver, so that short kernels can be found. Changing colour is slow, so it is
// the outer loop.
function drawLane(context, loads, bottom, height) {
  const totals = new Float32Array(loads.length / COLOURS.length), tops = new Float32Array(totals.length).fill(bottom);
  loads.forEach((load, i) => totals[Math.floor(i / COLOURS.length)] += load);
  COLOURS.forEach((style, colour) => {
    context.fillStyle = style;
    totals.forEach((total, pixel) => {
      const part = loads[pixel * COLOURS.length + colour] / total * Math.max(2, height * Math.min(1, total));
      if (part > 0)
        context.fillRect(LANE_LABEL_WIDTH + pixel, tops[pixel] -= part, 1, part);
    });
  });
}

// Enough decimals to tell neighbouring ticks apart, however far into the run they lie.
function tickLabel(time, step, end) {
  const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]].find(([size]) => end >= size || size === 1);
  return `${(time / size).toFixed(Math.max(0, Math.ceil(-Math.log10(step / size) - 1e-9)))} ${unit}`;
}

function drawTimeline(canvas, lanes, view, laneHeight) {
  const width = canvas.clientWidth, height = AXIS_HEIGHT + lanes.length * laneHeight;
  const pixels = Math.max(1, width - LANE_LABEL_WIDTH), step = roundStep(view.length, Math.max(2, pixels / 110));
  const style = getComputedStyle(canvas), context = canvas.getContext("2d");
  canvas.style.height = `${height}px`;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${style.fontFamily}`;
  context.textBaseline = "middle";
  const label = (text, x, y) => {
    context.fillStyle = style.getPropertyValue("--faint");
    context.fillText(text, x, y, LANE_LABEL_WIDTH - 8);
  };
  for (let tick = Math.ceil(view.start / step); tick * step < view.start + view.length; tick++) {
    const x = Math.round(LANE_LABEL_WIDTH + (tick * step - view.start) / view.length * pixels);
    context.fillStyle = style.getPropertyValue("--line");
    context.fillRect(x, 0, 1, height);
    const text = tickLabel(tick * step, step, view.start + view.length);
    if (x + 4 + context.measureText(text).width <= width)
      label(text, x + 4, AXIS_HEIGHT / 2 - 2);
  }
  lanes.forEach((lane, i) => {
    const bottom = AXIS_HEIGHT + (i + 1) * laneHeight;
    label(lane.name, 0, bottom - laneHeight / 2);
    drawLane(context, laneLoads(lane, view, pixels), bottom - 1, laneHeight - 3);
  });
}

function describeSpans(lane, time, tolerance) {
  const near = lane?.spans.filter(span => span.start - tolerance <= time && time <= span.end + tolerance) ?? [];
  const kernels = new Map();
  for (const span of near) {
    const sum = kernels.get(span.kernel) ?? {busy: 0, count: 0};
    kernels.set(span.kernel, {busy: sum.busy + span.busy, count: sum.count + span.count});
  }
  return [...kernels].sort((a, b) => b[1].busy - a[1].busy).slice(0, 5).map(([kernel, {busy, count}]) =>
      `${report.kernels[kernel] ?? "others"}: ${quantity(busy, "ns")}` +
      (count > 1 ? ` in ${quantity(count)} dispatches` : "")).join("\n");
}

function timelineRemarks({slice, hosts, left_out: leftOut}) {
  return remark([
    "Height is the part of the time that the GPU was busy. Drag to move; Ctrl and the wheel, or a double click, zoom.",
    slice > 0 && `Dispatches are merged in slices of ${quantity(slice, "ns")}; --dispatches selects fewer.`,
    hosts > 1 && "Each host's time starts with its own first dispatch.",
    leftOut > 0 && `${quantity(leftOut)} dispatches on further GPUs are left out; --ranks selects them.`,
  ].filter(Boolean).join(" "));
}

function timelineCard() {
  const lanes = readLanes();
  if (lanes.length === 0)
    return null;
  const end = lanes.flatMap(lane => lane.spans).reduce((last, span) => Math.max(last, span.end), 1);
  const view = {start: 0, length: end}, laneHeight = lanes.length > 12 ? 14 : lanes.length > 2 ? 24 : 44;
  const canvas = element("canvas", {role: "img", "aria-label": "Kernels over time"});
  const pixels = () => canvas.clientWidth - LANE_LABEL_WIDTH;
  const fraction = event => (event.offsetX - LANE_LABEL_WIDTH) / pixels();
  const draw = () => drawTimeline(canvas, lanes, view, laneHeight);

  function show(start, length) {
    view.length = length;
    view.start = Math.max(0, Math.min(start, end - length));
    draw();
  }

  function zoom(factor, around = 0.5) {
    const length = Math.min(end, Math.max(SHORTEST_VIEW_NS, view.length * factor));
    show(view.start + (view.length - length) * around, length);
  }

  canvas.addEventListener("wheel", event => {
    if (event.ctrlKey || event.metaKey) {
      event.preventDefault();
      zoom(event.deltaY > 0 ? 1.25 : 0.8, fraction(event));
    }
  }, {passive: false});
  canvas.addEventListener("dblclick", event => zoom(0.25, fraction(event)));
  canvas.addEventListener("pointermove", event => {
    event.stopPropagation();
    if (event.buttons)
      show(view.start - event.movementX / pixels() * view.length, view.length);
    const lane = fraction(event) >= 0 ? lanes[Math.floor((event.offsetY - AXIS_HEIGHT) / laneHeight)] : null;
    showTip(event, describeSpans(lane, view.start + fraction(event) * view.length, view.length / pixels()));
  });
  addEventListener("resize", draw);
  // The canvas has no width until it is in the page.
  queueMicrotask(draw);
  const controls = [["Zoom in", () => zoom(0.5)], ["Zoom out", () => zoom(2)], ["All", () => show(0, end)]]
      .map(([text, onclick]) => element("button", {onclick}, text));
  return card({id: "timeline", title: "Timeline", controls}, element("div", {class: "scroll"}, canvas), kernelLegend(),
              timelineRemarks(report.timeline));
}
