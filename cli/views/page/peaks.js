// How near the chosen group comes to the GPU's limits: the speed-of-light bars, and the diagram of the memory.

const BUSY_UNITS = ["occupancy", "valu_busy", "matrix_busy", "salu_busy", "vmem_busy", "lds_busy", "l2_busy"];
const WAVE_TIME = ["waves_executing", "waves_awaiting_issue", "waves_waiting"];

// `area` is a place in the style sheet's grid, and the rest are keys of metrics.
const MEMORY_UNITS = [
  {area: "cu", title: "Compute units", figures: [["occupancy", "occupancy"], ["valu_busy", "vector ALU busy"],
                                                 ["matrix_busy", "matrix busy"]]},
  {area: "lds", title: "LDS", figures: [["lds_conflict_rate", "conflicts"], ["lds_latency", "cycles"]]},
  {area: "l1", title: "Vector L1", figures: [["l1_hit_rate", "hits"], ["l1_coalescing", "coalescing"]]},
  {area: "scalar", title: "Scalar cache", figures: [["scalar_cache_hit_rate", "hits"]]},
  {area: "code", title: "Instruction cache", figures: [["instruction_cache_hit_rate", "hits"]]},
  {area: "l2", title: "L2", figures: [["l2_hit_rate", "hits"], ["l2_busy", "busy"],
                                      ["l2_bandwidth_of_peak", "of peak"]]},
  {area: "memory", title: "Memory", figures: [["memory_read_latency", "cycles a read"],
                                              ["memory_write_latency", "cycles a write"]]},
];
const MEMORY_LINKS = [
  {area: "cu-lds", title: "Compute units to LDS", rate: "lds_bandwidth", bytes: [["lds_traffic"]]},
  {area: "cu-l1", title: "Compute units to vector L1", rate: "l1_bandwidth", bytes: [["l1_traffic"]]},
  {area: "cu-scalar", title: "Compute units to scalar cache", rate: "scalar_cache_bandwidth",
   bytes: [["scalar_cache_traffic"]]},
  {area: "cu-code", title: "Compute units to instruction cache", rate: "instruction_cache_bandwidth",
   bytes: [["instruction_cache_traffic"]]},
  {area: "l1-l2", title: "Vector L1 to L2", rate: "l1_l2_bandwidth",
   bytes: [["l1_l2_read", "read"], ["l1_l2_written", "written"]]},
  {area: "scalar-l2", title: "Scalar cache to L2", rate: "scalar_l2_bandwidth", bytes: [["scalar_l2_traffic"]]},
  {area: "code-l2", title: "Instruction cache to L2", rate: "instruction_l2_bandwidth",
   bytes: [["instruction_l2_traffic"]]},
  {area: "l2-memory", title: "L2 to memory", rate: "memory_bandwidth",
   bytes: [["memory_read", "read"], ["memory_written", "written"]]},
];

function measuresOf(keys) {
  return keys.map(key => metrics.get(key)).filter(Boolean);
}

// The heading above the bars says the rest.
function barLabel(measure) {
  return measure.label.replace(", share of peak", "");
}

// The bar is this run's, and a tick marks the baseline's.
function shareBar(group, measure) {
  const stem = measure.key.replace(/_of_peak$/, ""), before = figureOf(group.before, measure)?.value;
  const rate = stem !== measure.key && measuresOf([stem, `${stem}_rate`]).find(one => figureOf(group, one));
  const bar = meter(figureOf(group, measure).value);
  if (before !== undefined)
    bar.append(element("i", {style: `left:${clamp(before, 0, 100)}%`}));
  return element("div", {class: Object.hasOwn(group.bound_figures, measure.key) ? "share telling" : "share",
                         "data-key": measure.key,
                         tip: sentences(measure.description,
                                        rate && `It is ${quantity(valueOf(group, rate.key), rate.unit)}.`,
                                        before !== undefined && `The baseline has ${quantity(before, "%")}.`)},
                 element("span", {}, barLabel(measure)), bar, figureText(group, measure));
}

// Units that the group does not use take one line in all.
function shareBars(title, measures, group) {
  const isIdle = measure => figureOf(group, measure)?.value === 0 && !figureOf(group.before, measure)?.value;
  const list = (words, some) => some.length > 0 && `${words}: ${some.map(barLabel).join("; ")}.`;
  return measures.length > 0 && element("div", {}, [
    element("h3", {}, title),
    measures.filter(measure => figureOf(group, measure) && !isIdle(measure)).map(measure => shareBar(group, measure)),
    remark(list("At zero", measures.filter(isIdle)),
           list("Not measured", measures.filter(measure => !figureOf(group, measure)))),
  ]);
}

function speedOfLightCard() {
  const peaks = report.measures.filter(measure => measure.unit === "%" && measure.section_name === "speed_of_light");
  const parts = [["Share of the peak", peaks], ["Busy", measuresOf(BUSY_UNITS).filter(one => !peaks.includes(one))],
                 ["Waves' time", measuresOf(WAVE_TIME)]];
  const all = parts.flatMap(([, measures]) => measures);
  return chosenCard({id: "peaks", title: "Speed of light", size: "narrow"}, group => [
    boundSentence(group, [boundBadge(group), " "]), boundFigures(group),
    all.every(measure => holds(group, measure))
        ? element("div", {class: "shares"}, parts.map(([title, measures]) => shareBars(title, measures, group)))
        : leftOutRemark(group, "figures"),
    remark(peaks.length === 0 && "No share of a peak was measured; -c speed_of_light counts them.",
           all.length > 0 && group.before && "A tick marks the baseline."),
  ]);
}

function labelledFigures(group, figures) {
  return figures.filter(([key]) => valueOf(group, key) !== undefined).map(([key, words]) =>
      element("div", {"data-key": key}, figureText(group, metrics.get(key)), words && faint(` ${words}`)));
}

function memoryUnit(group, {area, title, figures}) {
  return element("div", {class: area === group.bound ? "node telling" : "node", style: `grid-area:${area}`},
                 element("b", {}, title), labelledFigures(group, figures));
}

function memoryLink(group, {area, title, rate, bytes}) {
  const traffic = labelledFigures(group, bytes), speed = labelledFigures(group, [[rate]]);
  const share = valueOf(group, `${rate}_of_peak`), before = valueOf(group.before, `${rate}_of_peak`);
  const isMeasured = traffic.length + speed.length > 0;
  return element("div", {class: "wire", style: `grid-area:${area}`, role: "group", "aria-label": title},
    element("div", {}, isMeasured ? traffic : faint("not measured")),
    element("div", {class: share === undefined ? "pipe unmeasured" : "pipe",
                    style: `--share:${clamp(share ?? 0, 0, 100)}%`}),
    element("div", {}, speed, labelledFigures(group, [[`${rate}_of_peak`, "of peak"]]),
            before !== undefined && faint(`was ${quantity(before, "%")}`)));
}

function memoryCard() {
  const measures = measuresOf(MEMORY_LINKS.flatMap(link => [link.rate, ...link.bytes.map(([key]) => key)]));
  return measures.length > 0 && chosenCard({id: "memory", title: "Memory"}, group =>
      !measures.every(measure => holds(group, measure)) ? leftOutRemark(group, "figures") : [
        element("div", {class: "diagram"}, MEMORY_UNITS.map(unit => memoryUnit(group, unit)),
                MEMORY_LINKS.map(link => memoryLink(group, link))),
        remark("Traffic is per dispatch. A link is filled to its share of its peak, or hatched if that is not known.",
               MEMORY_LINKS.some(link => valueOf(group, link.rate) === undefined) &&
                   "-c traffic counts all that the GPU can."),
      ]);
}
