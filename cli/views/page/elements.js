// Numbers for people, the making of elements, and tips. Users' text only ever becomes a text node.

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
    return value > 0 && value < 0.05 ? "<0.1%" : `${value.toFixed(value < 99.95 && value !== 0 ? 1 : 0)}%`;
  if (!SCALES.has(unit))
    return (Math.abs(value) >= 100 ? WHOLE : THREE_DIGITS).format(value);
  const [first, factor, steps] = SCALES.get(unit);
  if (value === 0)
    return `0 ${steps.includes(unit) ? unit : steps[0]}`;
  let step = 0;
  for (value *= first; Math.abs(value) >= factor - 0.5 && step + 1 < steps.length; step++)
    value /= factor;
  return `${quantity(value)} ${steps[step]}`;
}

// The unit, if quantity() does not write it.
function unitBeside(unit) {
  return unit === "%" || SCALES.has(unit) ? "" : unit;
}

function counted(count, noun, nouns = `${noun}s`) {
  return `${quantity(count)} ${count === 1 ? noun : nouns}`;
}

function sentences(...parts) {
  return parts.filter(Boolean).join(" ");
}

function clamp(value, least, greatest) {
  return Math.max(least, Math.min(value, greatest));
}

// 1, 2 or 5 times a power of ten, which divides `range` into at most `count` parts.
function roundStep(range, count) {
  const power = 10 ** Math.floor(Math.log10(range / count));
  return power * [1, 2, 5, 10].find(factor => power * factor * count >= range * 0.999);
}

// Absent children are skipped.
function refill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity))
    if (child)
      node.append(child);
  return node;
}

// Attributes that start with "on" are listeners, and `tip` is shown under the pointer.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on"))
      node.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined)
      node.setAttribute(name === "tip" ? "data-tip" : name, value);
  }
  return refill(node, children);
}

function element(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function shape(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// `size` is "wide", "narrow" or nothing for the page's whole width.
function card({id, title, size, subject, controls}, ...children) {
  return element("section", {id, class: size},
                 element("div", {class: "bar"}, element("h2", {}, title),
                         element("span", {class: "subject faint"}, subject), controls), children);
}

function faint(...children) {
  return element("span", {class: "faint"}, children);
}

function remark(...parts) {
  const text = sentences(...parts);
  return text && element("p", {class: "remark"}, text);
}

function swatch(colour) {
  return element("span", {class: "swatch", style: `background:${colour}`});
}

// What was not measured gets a hatched track, which cannot be taken for a zero.
function meter(percent) {
  return Number.isFinite(percent)
      ? element("span", {class: "meter"}, element("span", {style: `width:${clamp(percent, 0, 100)}%`}))
      : element("span", {class: "meter unmeasured"});
}

function menu(label, options, onchange) {
  return element("select", {"aria-label": label, onchange},
                 options.map(([value, text]) => element("option", {value}, text)));
}

// The first `count` of `items` as `draw` makes them, and a button that adds more.
function growingList(items, count, draw, attributes = {}) {
  const list = element("div", attributes), more = element("button", {class: "more", onclick: () => grow(count * 4)});
  let shown = 0;

  function grow(limit) {
    list.append(...items.slice(shown, limit).map(draw));
    shown = count = Math.min(limit, items.length);
    more.hidden = shown === items.length;
    more.textContent = `Show more (${quantity(shown)} of ${quantity(items.length)} shown)`;
  }

  grow(count);
  return [list, more];
}

// A listener for keydown, from a table of keys. Shift+ may precede a key's name.
function keys(actions) {
  return event => {
    const action = (event.shiftKey && actions[`Shift+${event.key}`]) || actions[event.key];
    if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      action(event);
    }
  };
}

// Says what the keys have reached in a chart, for eyes and for screen readers.
function readout(hint) {
  return element("p", {class: "readout", "aria-live": "polite"}, hint);
}

// Calls `draw` once `node` is in the page, and whenever the window's width or colours change.
function keepDrawn(draw) {
  let width = innerWidth;
  queueMicrotask(draw);
  addEventListener("resize", () => width !== innerWidth && draw(width = innerWidth));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}

const tip = element("div", {id: "tip", role: "tooltip", hidden: ""});

function showTip(event, text) {
  tip.hidden = !text;
  if (!text)
    return;
  tip.textContent = text;
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
}

function watchForTips() {
  for (const type of ["pointermove", "pointerup"])
    document.addEventListener(type, event => showTip(event, event.target.closest?.("[data-tip]")?.dataset.tip));
  for (const type of ["scroll", "keydown"])
    addEventListener(type, () => showTip(), true);
  document.documentElement.addEventListener("pointerleave", event => event.pointerType === "mouse" && showTip());
}
