// The timeline: for each lane and pixel, how much of the time each name ran. Drag to move it; the wheel zooms.

const SPAN_FIELDS = 7;
const SPANS_IN_A_TIP = 5;
const AXIS_HEIGHT = 20;
const SHORTEST_VIEW_NS = 500;
const TIMELINES = [report.timeline, ...report.other_timelines];
// A process's lanes, from the top.
const LANE_ORDER = ["ranges", "mpi_calls", "hip_calls", "copies", "kernels"];
// What is no kernel has shades of its kind's colour.
const KIND_SHADES = {
  copies: ["#e0a030", "#efc46e", "#d18b45"], mpi_calls: ["#d08fc2", "#e3b8da", "#c37fb4"],
  hip_calls: ["#aab3c4", "#c8cfdb", "#93a0b8", "#b4b0d4"], ranges: ["#9cc5bb", "#b9d4a8", "#a9c3d9"],
};

function labelWidth(canvas) {
  return canvas.clientWidth < 600 ? 72 : 140;
}

function lanesOf({kind, lanes: names, names: spanNames, spans: numbers}) {
  const colours = KIND_SHADES[kind] ?? COLOURS, isOfKernels = colours === COLOURS;
  const lanes = names.map(name => ({name, kind, colours, owner: name.slice(0, name.lastIndexOf(", ") + 1), spans: []}));
  for (let i = 0; i < numbers.length; i += SPAN_FIELDS) {
    const [lane, place, start, length, busy, count, detail] = numbers.slice(i, i + SPAN_FIELDS);
    lanes[lane].spans.push({
      kernel: isOfKernels ? place : undefined, name: (isOfKernels ? report.kernels : spanNames)[place] ?? "others",
      colour: isOfKernels ? colourNumber(place) : place % colours.length,
      start, end: start + Math.max(length, 1), busy: Math.max(busy, 1), count, detail});
  }
  lanes.forEach(lane => lane.spans.sort((a, b) => a.start - b.start));
  return lanes;
}

function readLanes() {
  const compare = new Intl.Collator("en", {numeric: true}).compare;
  return TIMELINES.flatMap(lanesOf).sort((a, b) =>
      compare(a.owner, b.owner) || LANE_ORDER.indexOf(a.kind) - LANE_ORDER.indexOf(b.kind) || compare(a.name, b.name));
}

// For each pixel and colour, the busy part of the pixel's time.
function laneLoads(lane, view, pixels) {
  const loads = new Float32Array(pixels * lane.colours.length), scale = pixels / view.length;
  for (const span of lane.spans) {
    // A wide span gets clean edges.
    const snap = (span.end - span.start) * scale > 3 ? Math.round : x => x;
    const from = Math.max(0, snap((span.start - view.start) * scale));
    const to = Math.min(pixels, snap((span.end - view.start) * scale));
    const density = span.busy / (span.end - span.start);
    for (let pixel = Math.floor(from); from < to && pixel < to; pixel++)
      loads[pixel * lane.colours.length + span.colour] += density * (Math.min(to, pixel + 1) - Math.max(from, pixel));
  }
  return loads;
}

// A pixel with any work in it gets a sliver, so that short kernels can be found. A job's lanes would take seconds as
// rectangles, so they are painted into `image`, where the colours that share a row of pixels are mixed.
function paintLane(image, colours, loads, bottom, height) {
  const rgb = colours.map(style => [1, 3, 5].map(at => parseInt(style.slice(at, at + 2), 16)));
  const count = colours.length, data = image.data;
  for (let pixel = 0; pixel < image.width; pixel++) {
    let total = 0, top = bottom;
    for (let colour = 0; colour < count; colour++)
      total += loads[pixel * count + colour];
    for (let colour = 0; total > 0 && colour < count; colour++) {
      const end = top;
      top -= loads[pixel * count + colour] / total * Math.max(2, height * Math.min(1, total));
      for (let row = Math.floor(top); top < end && row < end; row++) {
        const at = 4 * (row * image.width + pixel), cover = 255 * (Math.min(end, row + 1) - Math.max(top, row));
        const weight = cover / (data[at + 3] + cover);
        for (let i = 0; i < 3; i++)
          data[at + i] += (rgb[colour][i] - data[at + i]) * weight;
        data[at + 3] += cover;
      }
    }
  }
}

function drawLanes(context, lanes, view, left, pixels, laneHeight) {
  const image = new ImageData(pixels, lanes.length * laneHeight);
  lanes.forEach((lane, i) =>
      paintLane(image, lane.colours, laneLoads(lane, view, pixels), (i + 1) * laneHeight - 1, laneHeight - 3));
  const sheet = element("canvas", {width: image.width, height: image.height});
  sheet.getContext("2d").putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(sheet, left, AXIS_HEIGHT);
}

// Kernels have a legend. The others are named where a single one is wide enough, and parted from their neighbours.
function nameSpans(context, lane, view, left, pixels, middle) {
  const x = time => left + clamp((time - view.start) / view.length, 0, 1) * pixels;
  let free = 0;
  for (const span of lane.spans) {
    const from = x(span.start), width = x(span.end) - from;
    if (width < 8 || from < free || span.busy < 0.9 * (span.end - span.start))
      continue;
    context.fillStyle = "#0005";
    context.fillRect(Math.round(from), middle - 5, 1, 10);
    context.fillStyle = "#1b2230";
    if (context.measureText(span.name).width + 6 <= width)
      context.fillText(span.name, from + 4, middle);
    free = from + width - 1;
  }
}

// Enough decimals to tell neighbouring ticks apart, however far into the run they lie.
function tickLabel(time, step, end) {
  const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]].find(([size]) => end >= size || size === 1);
  return `${(time / size).toFixed(Math.max(0, Math.ceil(-Math.log10(step / size) - 1e-9)))} ${unit}`;
}

function drawTimeline(canvas, lanes, view, laneHeight) {
  const width = canvas.clientWidth, left = labelWidth(canvas), height = AXIS_HEIGHT + lanes.length * laneHeight;
  const pixels = Math.max(1, width - left), step = roundStep(view.length, Math.max(2, pixels / 110));
  const style = getComputedStyle(canvas), context = canvas.getContext("2d");
  canvas.style.height = `${height}px`;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${style.fontFamily}`;
  context.textBaseline = "middle";
  const label = (text, x, y) => {
    context.fillStyle = style.getPropertyValue("--faint");
    context.fillText(text, x, y, left - 8);
  };
  for (let tick = Math.ceil(view.start / step); tick * step < view.start + view.length; tick++) {
    const x = Math.round(left + (tick * step - view.start) / view.length * pixels);
    context.fillStyle = style.getPropertyValue("--line");
    context.fillRect(x, 0, 1, height);
    const text = tickLabel(tick * step, step, view.start + view.length);
    if (x + 4 + context.measureText(text).width <= width)
      label(text, x + 4, AXIS_HEIGHT / 2 - 2);
  }
  drawLanes(context, lanes, view, left, pixels, laneHeight);
  lanes.forEach((lane, i) => {
    const bottom = AXIS_HEIGHT + (i + 1) * laneHeight;
    label(lane.name, 0, bottom - laneHeight / 2);
    if (lane.kind !== "kernels")
      nameSpans(context, lane, view, left, pixels, bottom - laneHeight / 2 + 1);
  });
  if (view.span && view.span.end >= view.start) {
    const [from, to] = [view.span.start, view.span.end].map(time => clamp((time - view.start) / view.length, 0, 2));
    context.strokeStyle = style.getPropertyValue("--ink");
    context.lineWidth = 2;
    context.strokeRect(left + from * pixels, AXIS_HEIGHT + view.lane * laneHeight + 1, (to - from) * pixels + 1,
                       laneHeight - 2);
  }
}

function describeSpan(span) {
  const isKernel = span.kernel !== undefined;
  const detail = isKernel ? `Dispatch_ID ${span.detail}` : quantity(span.detail, "bytes");
  return sentences(`${span.name}: ${quantity(span.busy, "ns")}`,
                   span.count > 1 && `in ${quantity(span.count)} ${isKernel ? "dispatches" : "calls"}`,
                   span.detail !== null && `(${detail})`);
}

// The longest first.
function spansNear(lane, time, tolerance) {
  return (lane?.spans ?? []).filter(span => span.start - tolerance <= time && time <= span.end + tolerance)
      .sort((a, b) => b.busy - a.busy);
}

function describeSpans(spans) {
  const rest = spans.slice(SPANS_IN_A_TIP).reduce((sum, span) => sum + span.count, 0);
  return [...spans.slice(0, SPANS_IN_A_TIP).map(describeSpan), ...(rest > 0 ? [`and ${quantity(rest)} more`] : [])]
      .join("\n");
}

function timelineRemarks({slice, hosts, left_out: leftOut}) {
  const othersSlice = Math.max(...report.other_timelines.map(one => one.slice));
  const othersLeftOut = report.other_timelines.reduce((sum, one) => sum + one.left_out, 0);
  return remark(
      "Height is how busy a lane was. Drag to move; Ctrl and the wheel, or a double click, zoom.",
      slice > 0 && `Dispatches are merged in slices of ${quantity(slice, "ns")}; --dispatches selects fewer.`,
      othersSlice > 0 && `Other rows are merged in slices of up to ${quantity(othersSlice, "ns")}.`,
      othersLeftOut > 0 && `${quantity(othersLeftOut)} rows of further processes are left out; --ranks selects them.`,
      hosts > 1 && "Each host's time starts with its own first row.",
      report.kernels.length < report.kernel_count &&
          `Only the first ${quantity(report.kernels.length)} kernels are named.`,
      leftOut > 0 && `${quantity(leftOut)} dispatches on further GPUs are left out; --ranks selects them.`);
}

// The part of the time that is shown, and the span that the keys have reached. It calls `draw` at each change.
function timelineView(end, draw) {
  const view = {start: 0, length: end, lane: 0, span: null};
  view.show = (start, length = view.length) => {
    view.length = length;
    view.start = clamp(start, 0, end - length);
    draw();
  };
  view.zoom = (factor, around = 0.5) => {
    const length = Math.min(end, Math.max(SHORTEST_VIEW_NS, view.length * factor));
    view.show(view.start + (view.length - length) * around, length);
  };
  view.all = () => view.show(0, end);
  return view;
}

function chooseKernelOf(span) {
  const group = span && report.groups.find(one => one.kernel === span.kernel);
  if (group)
    chosen.set(group);
}

function timelineKeys(lanes, view, said) {
  const place = () => view.span ? (view.span.start - view.start) / view.length : NaN;
  const isInView = () => place() >= 0 && place() <= 1;
  const reach = (lanesDown, spansOn) => () => {
    const time = isInView() ? view.span.start : view.start;
    const lane = lanes[view.lane = clamp(view.lane + lanesDown, 0, lanes.length - 1)];
    const next = lane.spans.findIndex(span => span.start >= time), at = isInView() ? lane.spans.indexOf(view.span) : -1;
    const index = at >= 0 || !Number.isFinite(spansOn) ? at + spansOn : next >= 0 ? next : Infinity;
    view.span = lane.spans[clamp(index, 0, lane.spans.length - 1)];
    said.textContent = `${describeSpan(view.span)}, from ${quantity(view.span.start, "ns")} on ${lane.name}`;
    view.show(isInView() ? view.start : view.span.start - view.length / 2);
  };
  const zoom = factor => () => view.zoom(factor, isInView() ? place() : 0.5);
  const move = part => () => view.show(view.start + part * view.length);
  return keys({
    ArrowRight: reach(0, 1), ArrowLeft: reach(0, -1), ArrowDown: reach(1, 0), ArrowUp: reach(-1, 0),
    Home: reach(0, -Infinity), End: reach(0, Infinity), "Shift+ArrowRight": move(0.25), "Shift+ArrowLeft": move(-0.25),
    "+": zoom(0.5), "=": zoom(0.5), "-": zoom(2), 0: view.all, Enter: () => chooseKernelOf(view.span),
  });
}

function watchTimelinePointer(canvas, lanes, view, laneHeight) {
  const pixels = () => canvas.clientWidth - labelWidth(canvas);
  const fraction = event => (event.offsetX - labelWidth(canvas)) / pixels();
  const laneOf = event => fraction(event) >= 0 ? lanes[Math.floor((event.offsetY - AXIS_HEIGHT) / laneHeight)] : null;
  const under = event => spansNear(laneOf(event), view.start + fraction(event) * view.length, view.length / pixels());
  let pressedAt = 0;
  canvas.addEventListener("wheel", event => {
    if (event.ctrlKey || event.metaKey) {
      event.preventDefault();
      view.zoom(event.deltaY > 0 ? 1.25 : 0.8, fraction(event));
    }
  }, {passive: false});
  canvas.addEventListener("dblclick", event => view.zoom(0.25, fraction(event)));
  canvas.addEventListener("pointerdown", event => pressedAt = event.clientX);
  canvas.addEventListener("click", event => Math.abs(event.clientX - pressedAt) < 3 && chooseKernelOf(under(event)[0]));
  for (const type of ["pointermove", "pointerup"])
    canvas.addEventListener(type, event => {
      event.stopPropagation();
      if (event.buttons)
        view.show(view.start - event.movementX / pixels() * view.length);
      showTip(event, describeSpans(under(event)));
    });
}

function timelineCard() {
  const lanes = readLanes();
  if (lanes.length === 0)
    return null;
  const end = lanes.flatMap(lane => lane.spans).reduce((last, span) => Math.max(last, span.end), 1);
  const laneHeight = lanes.length > 12 ? 14 : lanes.length > 2 ? 24 : 44;
  const draw = () => drawTimeline(canvas, lanes, view, laneHeight), view = timelineView(end, draw);
  const said = readout("Arrow keys read the dispatches, and with Shift they move; + and - zoom.");
  const canvas = element("canvas", {role: "application", "aria-label": "Kernels over time", tabindex: 0,
                                    onkeydown: timelineKeys(lanes, view, said)});
  watchTimelinePointer(canvas, lanes, view, laneHeight);
  keepDrawn(draw);
  const controls = [["Zoom in", () => view.zoom(0.5)], ["Zoom out", () => view.zoom(2)], ["All", view.all]]
      .map(([text, onclick]) => element("button", {onclick}, text));
  return card({id: "timeline", title: "Timeline", controls}, element("div", {class: "scroll"}, canvas),
              kernelLegend(SHARED_COLOURS.slice(0, 4)), said, timelineRemarks(report.timeline));
}
