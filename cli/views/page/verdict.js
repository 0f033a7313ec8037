// The top of the page: what bounds the groups with the most time, the findings, and what changed since the baseline.

const VERDICTS_SHOWN = 3;
const FINDINGS_SHOWN = 3;
const CHANGES_SHOWN = 5;

const BOUND_WORDS = new Map([["l2", "L2"], ["l1", "L1"], ["lds", "LDS"]]);

function boundBadge({bound}) {
  return element("span", {class: bound === "unknown" ? "badge unknown" : "badge"}, BOUND_WORDS.get(bound) ?? bound);
}

function boundSentence(group, lead) {
  return element("p", {}, lead, group.bound_text);
}

function boundFigures(group) {
  return element("p", {class: "chips"}, Object.entries(group.bound_figures).map(([key, {value, unit}]) =>
      element("span", {tip: metrics.get(key)?.description}, faint(metrics.get(key)?.label ?? key), " ",
              element("b", {}, quantity(value, unit)))));
}

function verdictItem(group) {
  return element("div", {class: "item"},
                 element("div", {class: "head"}, chooser(group), boundBadge(group),
                         group.time_share !== null && faint(`${quantity(group.time_share, "%")} of the time`)),
                 boundSentence(group));
}

// The groups' shares of the time, added up by what bounds them.
function boundShares() {
  const sums = new Map();
  for (const {bound, time_share: share} of report.groups.filter(group => group.time_share !== null))
    sums.set(bound, {bound, count: (sums.get(bound)?.count ?? 0) + 1, share: (sums.get(bound)?.share ?? 0) + share});
  return element("div", {class: "tiles"}, [...sums.values()].sort((a, b) => b.share - a.share).map(sum =>
      element("div", {}, element("div", {class: "head"}, element("b", {}, quantity(sum.share, "%")), boundBadge(sum)),
              meter(sum.share), faint(counted(sum.count, NOUN, NOUNS)))));
}

function verdictCard() {
  return card({id: "verdict", title: "Verdict", size: "wide", subject: "what bounds the time"},
              report.groups.length > VERDICTS_SHOWN && boundShares(),
              growingList(report.groups, VERDICTS_SHOWN, verdictItem));
}

function findingItem(finding) {
  const own = report.groups.filter(group => (group.kernel_name ?? group.name) === finding.kernel);
  const group = own.find(one => valueOf(one, "grid_size") === finding.grid_size) ?? own[0];
  const launch = finding.grid_size > 0 && finding.workgroup_size > 0 &&
                 `${quantity(finding.grid_size)} work-items in workgroups of ${quantity(finding.workgroup_size)}`;
  return element("div", {class: "item"},
                 element("div", {class: "head"},
                         group ? chooser(group) : element("b", {}, finding.short_name ?? "Whole run"),
                         finding.saving_ns > 0 && element("span", {class: "badge saving"},
                                                          `saves at most ${quantity(finding.saving_ns, "ns")}`)),
                 element("p", {}, finding.text), remark(launch));
}

function findingsCard() {
  return report.findings.length > 0 &&
         card({id: "findings", title: "Findings", size: "wide", subject: "by the time that they could save"},
              growingList(report.findings, FINDINGS_SHOWN, findingItem));
}

// Only a change beyond noise gets a colour.
function changeText(before, now, certainty, isBetter) {
  const doubt = {noise: "noise", unclear: "may be noise"}[certainty];
  const colour = certainty === "real" && isBetter !== undefined ? (isBetter ? "better" : "worse") : doubt && "faint";
  return element("span", {class: colour}, changeWords(before, now), doubt && element("small", {}, ` ${doubt}`));
}

function figureChange(group, measure) {
  const before = figureOf(group.before, measure)?.value, now = figureOf(group, measure)?.value;
  return changeText(before, now, {n: "noise", u: "unclear", r: "real"}[group.changes[measure.at]],
                    measure.better ? (now > before) === (measure.better === "higher") : undefined);
}

function timeChange(group) {
  return group.before ? figureChange(group, metrics.get("mean_time")) : faint("new");
}

function changeItem(pair) {
  const group = report.groups.find(one => one.name === pair.name), {baseline, value, certainty} = pair.time;
  const times = [baseline, value].filter(time => time !== null).map(time => quantity(time, "ns")).join(" → ");
  const isPaired = pair.name !== null && pair.baseline_name !== null;
  const change = isPaired ? changeText(baseline, value, certainty, value < baseline) : pair.status;
  return element("div", {class: "item"},
                 element("div", {class: "head"},
                         group ? chooser(group) : element("b", {}, pair.short_name ?? pair.baseline_short_name),
                         element("span", {}, times), element("b", {}, change),
                         isPaired && pair.baseline_bound !== pair.bound &&
                             element("span", {}, boundBadge({bound: pair.baseline_bound}), " → ", boundBadge(pair))));
}

function fateItem({fate, short_name: name, text}) {
  const words = {mended: "mended", new: "new", remains: "remains", unchecked: "not checked in this run"}[fate];
  return element("div", {class: "item"},
                 element("div", {class: "head"}, element("b", {}, name ?? "Whole run"),
                         element("span", {class: `badge fate-${fate}`}, words)), element("p", {class: "faint"}, text));
}

function comparisonCards() {
  const {pairs, notes, findings} = report.comparison, count = report.pair_count;
  return [count > 0 && card({id: "changes", title: "Since the baseline", size: "wide",
                             subject: "mean time, by the effect on the total"},
                            growingList(pairs, CHANGES_SHOWN, changeItem), notes.map(note => remark(note)),
                            pairs.length < count && remark(`The list holds the first ${quantity(pairs.length)} of`,
                                                           `${quantity(count)}; --format json has all.`)),
          findings.length > 0 && card({id: "fates", title: "Findings since the baseline", size: "wide"},
                                      growingList(findings, FINDINGS_SHOWN, fateItem))];
}
