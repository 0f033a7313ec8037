// The data, numbers for people, and the making of elements. Users' text only ever becomes a text node.

const report = JSON.parse(document.getElementById("data").textContent);

// The last is for all other kernels.
const COLOURS = ["#3b78d8", "#e8862e", "#2fa37c", "#d6524f", "#8a6bc9", "#3fb4c9", "#d4b12f", "#d873ae", "#8c6d4f",
                 "#9aa4b2"];

function kernelColour(place) {
  return COLOURS[Math.min(place, COLOURS.length - 1)];
}

function groupColour(group) {
  return kernelColour(report.groups.indexOf(group));
}

// For each unit: how many of the first step it is, the factor between steps, and the steps.
const SCALES = new Map([
  ["bytes", [1, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]]],
  ["KiB", [1024, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]]],
  ["ns", [1, 1000, ["ns", "µs", "ms", "s"]]],
  ["s", [1e9, 1000, ["ns", "µs", "ms", "s"]]],
  ["GB/s", [1e6, 1000, ["kB/s", "MB/s", "GB/s", "TB/s"]]],
  ["FLOP", [1, 1000, ["FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"]]],
  ["GFLOP/s", [1e6, 1000, ["kFLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s", "PFLOP/s"]]],
  ["J", [1, 1000, ["J", "kJ", "MJ", "GJ"]]],
  ["W", [1, 1000, ["W", "kW", "MW"]]],
  ["GHz", [1, 1000, ["GHz"]]],
]);
const WHOLE = new Intl.NumberFormat("en-US", {maximumFractionDigits: 0});
const THREE_DIGITS = new Intl.NumberFormat("en-US", {maximumSignificantDigits: 3});

function quantity(value, unit) {
  if (!Number.isFinite(value))
    return "–";
  if (unit === "%")
    return value > 0 && value < 0.05 ? "<0.1%" : `${value.toFixed(value < 100 ? 1 : 0)}%`;
  if (value === 0)
    return "0";
  if (!SCALES.has(unit))
    return (Math.abs(value) >= 100 ? WHOLE : THREE_DIGITS).format(value);
  const [first, factor, steps] = SCALES.get(unit);
  let step = 0;
  for (value *= first; Math.abs(value) >= factor - 0.5 && step + 1 < steps.length; step++)
    value /= factor;
  return `${quantity(value)} ${steps[step]}`;
}

function counted(count, noun, nouns = `${noun}s`) {
  return `${quantity(count)} ${count === 1 ? noun : nouns}`;
}

// Attributes that start with "on" are listeners, and `tip` is shown under the pointer. Absent children are skipped.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on"))
      node.addEventListener(name.slice(2), value);
    else if (value !== null)
      node.setAttribute(name === "tip" ? "data-tip" : name, value);
  }
  for (const child of children.flat(2))
    if (child)
      node.append(child);
  return node;
}

function element(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function shape(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function card({id, title, isChart = false, controls = []}, ...children) {
  return element("section", {id, class: isChart ? "chart" : null},
                 element("div", {class: "bar"}, element("h2", {}, title), controls), ...children);
}

function remark(text) {
  return element("p", {class: "faint"}, text);
}

function swatch(colour) {
  return element("span", {class: "swatch", style: `background:${colour}`});
}

function kernelLegend() {
  const names = report.kernels.slice(0, COLOURS.length - 1);
  if (report.kernel_count > names.length)
    names.push("others");
  return element("p", {class: "legend"}, names.map((name, i) => element("span", {}, swatch(kernelColour(i)), name)));
}

const tip = element("div", {id: "tip", hidden: ""});

function showTip(event, text) {
  tip.hidden = !text;
  tip.textContent = text ?? "";
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
}

// 1, 2 or 5 times a power of ten, which divides `range` into at most `count` parts.
function roundStep(range, count) {
  const power = 10 ** Math.floor(Math.log10(range / count));
  return power * [1, 2, 5, 10].find(factor => power * factor * count >= range * 0.999);
}
