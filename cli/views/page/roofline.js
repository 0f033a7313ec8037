// The roofline: each group's arithmetic rate over its intensity at one level of memory, below the GPU's roofs.

const LEVELS = [["memory", "Memory"], ["l2", "L2"], ["l1", "L1"], ["lds", "LDS"]];
const POINT_LABELS = 14;
const POINT_REACH = 9;
const LETTER_WIDTH = 6.3;
const LINE_HEIGHT = 13;

// Paths around the origin, by what bounds the group.
const MARKERS = {
  memory: "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0 -9 0",
  arithmetic: "M0 -5.8L5.4 4H-5.4Z",
  other: "M0 -5.5L5.5 0L0 5.5L-5.5 0Z",
};

function markerOf(group) {
  return LEVELS.some(([level]) => level === group.bound) ? MARKERS.memory
       : ["compute", "matrix"].includes(group.bound) ? MARKERS.arithmetic : MARKERS.other;
}

function hasPoint(group, level) {
  return group.roofline?.flop_rate > 0 && group.roofline.intensity[level] > 0;
}

// Those of the chosen group's GPU. Of arithmetic, only the precisions in use, unless `showsAll`.
function roofsToDraw(showsAll) {
  const device = chosen.get().roofline?.device ?? report.roofs[0]?.device;
  const roofs = report.roofs.filter(roof => roof.device === null || roof.device === device);
  const isUsed = roof => roof.kind === "bandwidth" || report.groups.some(group => group.roofline?.rates[roof.name] > 0);
  return showsAll || !roofs.some(roof => roof.kind === "compute" && isUsed(roof)) ? roofs : roofs.filter(isUsed);
}

function roofWords(roof) {
  return `${roof.label} ${quantity(roof.value, roof.unit)}, ${roof.measured ? "measured" : "not measured"}`;
}

function logAxis(values, margin, from, to) {
  const low = values.reduce((a, b) => Math.min(a, b)) / margin, high = values.reduce((a, b) => Math.max(a, b)) * margin;
  const decades = Math.log10(high / low), stride = Math.ceil(decades * 45 / Math.abs(to - from)), ticks = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power += stride)
    ticks.push(...(decades < 2 ? [1, 2, 5] : [1]).map(factor => factor * 10 ** power));
  return {low, high, ticks: ticks.filter(tick => tick >= low && tick <= high),
          at: value => from + (to - from) * Math.log10(value / low) / decades};
}

// The axes take in all points and, unless `isClose`, each corner of the roofs.
function rooflineFrame(groups, level, roofs, width, isClose) {
  const frame = {left: 78, right: width - 16, top: 20, bottom: clamp(width * 0.58, 300, 440)};
  frame.slopes = roofs.filter(roof => roof.kind === "bandwidth");
  frame.flats = roofs.filter(roof => roof.kind === "compute").sort((a, b) => b.value - a.value);
  const corners = isClose ? [] : frame.flats.flatMap(flat => frame.slopes.map(slope => flat.value / slope.value));
  frame.x = logAxis([...groups.map(group => group.roofline.intensity[level]), ...corners], isClose ? 1.5 : 4,
                    frame.left, frame.right);
  frame.y = logAxis([...groups.map(group => group.roofline.flop_rate),
                     ...(isClose ? [] : frame.flats.map(flat => flat.value))],
                    isClose ? 1.3 : 2.5, frame.bottom, frame.top);
  return frame;
}

function rooflineGrid({x, y, left, right, top, bottom}, level) {
  const text = (x, y, anchor, words) => shape("text", {x, y, "text-anchor": anchor}, words);
  return [x.ticks.map(tick => [shape("path", {class: "rule", d: `M${x.at(tick)} ${top}V${bottom}`}),
                               text(x.at(tick), bottom + 15, "middle", quantity(tick))]),
          y.ticks.map(tick => [shape("path", {class: "rule", d: `M${left} ${y.at(tick)}H${right}`}),
                               text(left - 6, y.at(tick) + 4, "end", quantity(tick, "GFLOP/s"))]),
          shape("path", {class: "axis", d: `M${left} ${top}V${bottom}H${right}`}),
          text((left + right) / 2, bottom + 32, "middle", `FLOP per byte at ${new Map(LEVELS).get(level)}`)];
}

function roofLine(roof, d, isDim) {
  return shape("path", {d, class: sentences("roof", !roof.measured && "unmeasured", isDim && "dim"),
                        tip: `${roofWords(roof)}\nFrom: ${sentences(roof.source, roof.file)}`});
}

// Labels run along their roofs, in turns where those are close. `taken` gets a box for every few letters.
function slopedRoofs({x, y, slopes, flats}, level, taken) {
  let last = null;
  return slopes.map(roof => {
    const from = Math.max(x.low, y.low / roof.value);
    const to = Math.min(x.high, Math.min(y.high, flats[0]?.value ?? Infinity) / roof.value);
    const [x1, y1, x2, y2] = [x.at(from), y.at(from * roof.value), x.at(to), y.at(to * roof.value)];
    const angle = Math.atan2(y2 - y1, x2 - x1), words = `${roof.label} ${quantity(roof.value, roof.unit)}`;
    if (from >= to)
      return null;
    const length = words.length * LETTER_WIDTH + 10;
    const gap = last ? Math.abs((y1 - last.y1) * Math.cos(angle) - (x1 - last.x1) * Math.sin(angle)) : Infinity;
    const start = gap < LINE_HEIGHT + 3 && last.start === 20 ? 20 + Math.max(length, last.length) : 20;
    last = {x1, y1, start, length};
    for (let along = start; along < start + length; along += LINE_HEIGHT) {
      const middle = x1 + along * Math.cos(angle) - 6;
      taken.push({left: middle - 8, right: middle + 4, y: y1 + along * Math.sin(angle) - 8});
    }
    return [roofLine(roof, `M${x1} ${y1}L${x2} ${y2}`, roof.name !== level),
            shape("text", {class: "roof-name", x: start, y: roof.name === level ? -8 : -4,
                           transform: `translate(${x1} ${y1}) rotate(${angle * 180 / Math.PI})`}, words)];
  });
}

// Labels stand above their roofs, and those of close roofs one above the other. `taken` gets their boxes.
function flatRoofs({x, y, right, slopes, flats}, taken) {
  const steepest = Math.max(0, ...slopes.map(slope => slope.value));
  let ceiling = Infinity;
  return flats.filter(roof => roof.value > y.low && roof.value < y.high).reverse().map(roof => {
    const from = clamp(steepest > 0 ? roof.value / steepest : 0, x.low, x.high);
    const words = `${roof.label} ${quantity(roof.value, roof.unit)}`;
    ceiling = Math.min(y.at(roof.value) - 6, ceiling - LINE_HEIGHT + 1);
    taken.push({left: right - words.length * LETTER_WIDTH, right, y: ceiling - 4});
    return [roofLine(roof, `M${x.at(from)} ${y.at(roof.value)}H${right}`),
            shape("text", {class: "roof-name", x: right - 2, y: ceiling, "text-anchor": "end"}, words)];
  });
}

// Names for the chosen point and the first others, where there is room. What all names start with is left off.
function pointLabels(points, frame, taken) {
  const names = points.map(point => point.group.short_name), stem = names[0].slice(0, names[0].indexOf("<") + 1);
  const skipped = names.length > 1 && names.every(name => name.startsWith(stem)) ? Math.max(0, stem.length - 1) : 0;
  const isFree = box => box.left > frame.left && box.right < frame.right && box.y > frame.top &&
      box.y < frame.bottom - 6 &&
      !taken.some(other => other.left < box.right && box.left < other.right && Math.abs(other.y - box.y) < LINE_HEIGHT);
  const isClear = box => !points.some(({x, y}) => box.left - 5 < x && x < box.right + 5 && Math.abs(y - box.y) < 11);
  const first = points.filter(point => point.group === chosen.get()), labels = [];
  for (const {group, x, y} of [...first, ...points.filter(point => !first.includes(point)).slice(0, 200)]) {
    const words = group.short_name.slice(skipped), width = words.length * LETTER_WIDTH;
    const isChosen = group === chosen.get();
    const below = clamp(x - width / 2, frame.left + 1, frame.right - width - 1);
    const further = isChosen ? [[x - 6, y + 20], [below, y + 20], [below, y - 20]] : [];
    const boxes = [[x + 12, y], [x - 12 - width, y], ...further]
        .map(([left, y]) => ({left, right: left + width, y})).filter(isFree);
    const box = boxes.find(isClear) ?? (isChosen && boxes.at(-1));
    if (box && labels.length < POINT_LABELS) {
      taken.push(box);
      labels.push(shape("text", {class: sentences("point-name", isChosen && "chosen"), x: box.left, y: box.y + 4},
                        words));
    }
  }
  return labels;
}

function describePoint(group, level) {
  if (!hasPoint(group, level))
    return `${group.short_name} has no point: it ` + (group.roofline?.flop_rate === 0
        ? "does no floating-point arithmetic." : "lacks the counters, or traffic at this level.");
  const {flop_rate: rate, intensity, roof, percent_of_roof: percent, above_roof: isAbove} = group.roofline;
  const label = report.roofs.find(one => one.name === roof)?.label;
  return `${group.short_name}: ${quantity(rate, "GFLOP/s")} at ${quantity(intensity[level])} FLOP/byte` +
         (isAbove ? `, above the ${label} roof`
         : percent !== null ? `, ${quantity(percent, "%")} of the ${label} roof` : "");
}

function rooflineRemark(groups, roofs) {
  const all = filtered.get(), idle = all.filter(group => group.roofline?.flop_rate === 0).length;
  const others = all.length - groups.length - idle, sources = measured =>
      [...new Set(roofs.filter(roof => roof.measured === measured).map(roof => roof.source))].join(", ");
  return remark(
      sources(true) && `Solid roofs were measured (${sources(true)}).`,
      sources(false) && `Dashed roofs were not measured (${sources(false)}); pmctap calibrate measures them.`,
      roofs.length === 0 && "There are no roofs, as the result does not say which GPU it is from.",
      `${quantity(groups.length)} of ${counted(all.length, NOUN, NOUNS)}`,
      all.length < report.groups.length ? "that pass the filter are drawn."
                                  : groups.length === 1 ? "is drawn." : "are drawn.",
      idle > 0 && `${counted(idle, "does", "do")} no floating-point arithmetic.`,
      others > 0 && `${counted(others, "lacks", "lack")} the counters, or traffic at this level.`);
}

function rooflineCard() {
  const levels = LEVELS.filter(([level]) => report.groups.some(group => hasPoint(group, level)));
  if (levels.length === 0)
    return null;
  const level = menu("Level of memory", levels, draw), said = readout(), note = element("div");
  const range = menu("Range", [["used", "Roofs in use"], ["all", "All roofs"], ["close", "Close-up"]], draw);
  const overlay = shape("g");
  let points = [], frame, taken, device;

  const near = event => {
    const box = chart.getBoundingClientRect();
    const distance = point => Math.hypot(box.left + point.x - event.clientX, box.top + point.y - event.clientY);
    return points.filter(point => distance(point) < POINT_REACH).sort((a, b) => distance(a) - distance(b));
  };
  // Points that cover each other take turns.
  const onclick = event => {
    const groups = near(event).map(point => point.group);
    if (groups.length > 0)
      chosen.set(groups[(groups.indexOf(chosen.get()) + 1) % groups.length]);
  };
  const onpointermove = event => {
    const found = near(event);
    if (found.length === 0)
      return;
    event.stopPropagation();
    showTip(event, found.slice(0, 4).map(point => describePoint(point.group, level.value)).join("\n") +
                   (found.length > 4 ? `\nand ${found.length - 4} more` : "") +
                   (found[1] ? "\nClicks take them in turn" : ""));
  };
  const step = (axis, count) => () => {
    const groups = [...points].sort((a, b) => a[axis] - b[axis]).map(point => point.group);
    if (groups.length > 0)
      chosen.set(groups[clamp(groups.indexOf(chosen.get()) + count, 0, groups.length - 1)]);
  };
  const chart = shape("svg", {role: "application", "aria-label": "Roofline; arrow keys choose a point", tabindex: 0,
                              onclick, onpointermove, onkeydown: keys({
    ArrowRight: step("x", 1), ArrowLeft: step("x", -1), ArrowDown: step("y", 1), ArrowUp: step("y", -1),
    Home: step("x", -Infinity), End: step("x", Infinity)})});

  function draw() {
    const groups = filtered.get().filter(group => hasPoint(group, level.value));
    const roofs = roofsToDraw(range.value === "all");
    device = chosen.get().roofline?.device;
    refill(note, rooflineRemark(groups, roofs));
    frame = groups.length > 0 && rooflineFrame(groups, level.value, roofs, chart.clientWidth, range.value === "close");
    points = groups.map(group => ({group, x: frame.x.at(group.roofline.intensity[level.value]),
                                   y: frame.y.at(group.roofline.flop_rate)}));
    taken = [];
    chart.setAttribute("height", frame ? frame.bottom + 38 : 0);
    refill(chart, frame && [rooflineGrid(frame, level.value), slopedRoofs(frame, level.value, taken),
                            flatRoofs(frame, taken)],
           points.map(({group, x, y}) => shape("path", {class: "point", d: markerOf(group),
                                                        fill: kernelColour(group.kernel),
                                                        transform: `translate(${x} ${y})`})).reverse(), overlay);
    mark();
  }

  function mark() {
    const point = points.find(one => one.group === chosen.get());
    said.textContent = describePoint(chosen.get(), level.value);
    refill(overlay, points.length > 0 && pointLabels(points, frame, [...taken]),
           point && shape("g", {class: "ring", transform: `translate(${point.x} ${point.y})`}, shape("circle", {r: 9}),
                          shape("path", {d: markerOf(point.group), fill: kernelColour(point.group.kernel)})));
  }

  keepDrawn(draw);
  filtered.follow(() => chart.isConnected && draw());
  chosen.follow(group => chart.isConnected && (group.roofline?.device === device ? mark() : draw()));
  return card({id: "roofline", title: "Roofline", size: "wide", controls: [level, range]}, chart, said,
              remark("Bound by ● a level of memory, ▲ arithmetic, ◆ something else."), note);
}
