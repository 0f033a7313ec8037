// The data from page_groups.c, and what all cards share: which group is chosen, and which pass the filter.

const report = JSON.parse(document.getElementById("data").textContent);
const NOUNS = report.plural;
const NOUN = NOUNS.replace(/(?<=ss|ch)es$|s$/, "");

const metrics = new Map(report.measures.filter(measure => !measure.is_counter).map(measure => [measure.key, measure]));

// These colours stand for kernels and nothing else. The first are one kernel's each, and the paler ones repeat.
const OWN_COLOURS = ["#3b78d8", "#e8862e", "#2fa37c", "#d6524f", "#8a6bc9", "#3fb4c9", "#d4b12f", "#d873ae", "#8c6d4f"];
const SHARED_COLOURS = ["#8fb3ea", "#f0b583", "#86cbb0", "#e69d9b", "#bba8e2", "#93d3df", "#d9cb84", "#e6add0"];
const COLOURS = [...OWN_COLOURS, ...SHARED_COLOURS, "#9aa4b2"];

function colourNumber(kernel) {
  if (kernel === null || kernel >= report.kernels.length)
    return COLOURS.length - 1;
  return kernel < OWN_COLOURS.length ? kernel : OWN_COLOURS.length + kernel % SHARED_COLOURS.length;
}

function kernelColour(kernel) {
  return COLOURS[colourNumber(kernel)];
}

function kernelLegend(others) {
  return element("p", {class: "legend"},
                 report.kernels.slice(0, OWN_COLOURS.length)
                     .map((name, i) => element("span", {}, swatch(kernelColour(i)), name)),
                 report.kernel_count > OWN_COLOURS.length && element("span", {}, others.map(swatch), "others"));
}

function groupName(group) {
  return [group.kernel !== null && swatch(kernelColour(group.kernel)), group.short_name, group.flagged > 0 && " *"];
}

// Whether the page had room for this figure of the group. If so, an absent one was not measured.
function holds(group, measure) {
  return measure.at < group.values.length;
}

function figureOf(group, measure) {
  const held = group && measure ? group.values[measure.at] : null;
  if (held === null || held === undefined)
    return undefined;
  const [value, measured, calls, isEstimate, margin] = Array.isArray(held) ? held : [held, group.calls, group.calls];
  return {value, measured, calls, isEstimate, margin, unit: measure.unit};
}

function valueOf(group, key) {
  return figureOf(group, metrics.get(key))?.value;
}

function marginText({value, margin}) {
  const percent = margin ? Math.round(100 * margin / Math.abs(value)) : 0;
  return margin === null || !Number.isFinite(percent) ? " ±?" : percent > 0 ? ` ±${percent}%` : "";
}

// Says beside the value if fewer dispatches than all stand behind it.
function figureText(group, measure) {
  const figure = figureOf(group, measure);
  if (!figure)
    return element("span", {class: "faint", tip: "Not measured"}, "–");
  const measured = quantity(figure.measured);
  const mark = figure.calls < group.calls ? `[${measured}] ` : figure.measured < group.calls ? `(${measured}) ` : "";
  const margin = marginText(figure);
  const coverage = figure.calls < group.calls ? `; it speaks for ${quantity(figure.calls)} of them` : "";
  const tip = `${figure.value} ${figure.unit}\nMeasured in ${measured} of ${quantity(group.calls)} dispatches`;
  return element("span", {class: "figure", tip: tip + coverage}, mark && faint(mark),
                 (figure.isEstimate ? "~" : "") + quantity(figure.value, figure.unit), margin && faint(margin));
}

function marksRemark(groups) {
  return groups.some(group => group.values.some(Array.isArray)) &&
         remark("(n) or [n]: measured in only n dispatches; with [n], some launch shapes never were.",
                "~: an estimate from dispatches that did unlike work.",
                groups.some(group => group.values.some(held => held?.length > 4)) &&
                    "±: the sample's 95% margin, as a share of the figure; ? if too few were drawn.");
}

function changeWords(before, now) {
  if (!Number.isFinite(before) || !Number.isFinite(now))
    return "–";
  if (before === now || before === 0)
    return before === now ? "same" : "from 0";
  const percent = 100 * (now - before) / Math.abs(before);
  return now / before >= 10 ? `×${quantity(now / before)}` : `${percent > 0 ? "+" : ""}${percent.toFixed(1)}%`;
}

function leftOutRemark(group, what) {
  return remark(`The page had no room for the ${what} of ${group.short_name}.`,
                "--kernels selects fewer, and --format json has all.");
}

// A value that cards follow. A follower is called at once, and again at each change.
function followed(value) {
  const followers = [];
  return {
    get: () => value,
    set: next => {
      value = next;
      followers.forEach(follow => follow(value));
    },
    follow: follower => {
      followers.push(follower);
      follower(value);
    },
  };
}

const chosen = followed(report.groups[0]);
const filtered = followed(report.groups);

function hasWords(text, wanted) {
  const lower = text.toLowerCase();
  return wanted.toLowerCase().split(/\s+/).every(word => lower.includes(word));
}

// The text as it stands, in a name as shown or whole; failing that, all of its words.
function filterGroups(wanted) {
  const phrase = wanted.trim().toLowerCase();
  const text = group => [group.short_name, group.name, group.before?.name].join("\n").toLowerCase();
  const exact = report.groups.filter(group => text(group).includes(phrase));
  filtered.set(exact.length > 0 ? exact : report.groups.filter(group => hasWords(text(group), phrase)));
}

function chooser(group) {
  return element("button", {class: "link", onclick: () => chosen.set(group)}, groupName(group));
}

// A card about the chosen group, whose contents `draw` makes.
function chosenCard(options, draw) {
  const subject = element("span"), body = element("div");
  chosen.follow(group => {
    refill(subject, groupName(group));
    refill(body, draw(group));
  });
  return card({...options, subject}, body);
}
