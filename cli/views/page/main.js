// Puts the page together.

function describe(result) {
  const devices = result.devices.map(device => [device.product, device.arch].filter(Boolean).join(", "));
  return [
    result.path,
    ...devices,
    `${counted(result.dispatches, "dispatch", "dispatches")} of ${counted(result.kernel_count, "kernel")}`,
    result.ranks.length > 0 && counted(result.ranks.length, "rank"),
    result.total_time !== null && `${quantity(result.total_time, "ns")} in kernels`,
  ].filter(Boolean).join(" · ");
}

// Gaps are always in sight; many notes would push the verdict out of it.
function caveats(result, prefix) {
  const caveat = (label, text) => element("p", {class: "caveat"}, element("b", {}, `${prefix}${label}: `), text);
  const notes = result.notes.map(note => caveat("Note", note));
  return [result.partial && caveat("Partial", result.gaps.join("; ")), notes.slice(0, 2),
          notes.length > 2 && element("details", {}, element("summary", {}, counted(notes.length - 2, "more note")),
                                      notes.slice(2))];
}

function pageHeader() {
  const title = report.command || report.path.split("/").filter(Boolean).slice(-2).join("/");
  return element("header", {}, element("h1", {}, title.length > 160 ? `${title.slice(0, 160)}…` : title),
                 remark(describe(report)), report.baseline && remark(`Baseline: ${describe(report.baseline)}`),
                 caveats(report, ""), report.baseline && caveats(report.baseline, "Baseline – "));
}

// It stays in sight: the way to each card, and to the next group.
function navigation(cards) {
  const name = element("span", {class: "name"});
  const step = (text, label, count) => element("button", {"aria-label": `${label} ${NOUN}`, onclick: () => {
    const groups = filtered.get();
    chosen.set(groups[clamp(groups.indexOf(chosen.get()) + count, 0, groups.length - 1)] ?? chosen.get());
  }}, text);
  const links = cards.filter(one => one.id !== "fates").map(one => element("button", {class: "link", onclick: () => {
    one.tabIndex = -1;
    one.focus({preventScroll: true});
    one.scrollIntoView();
  }}, one.querySelector("h2").textContent));
  chosen.follow(group => refill(name, group && groupName(group)));
  return element("nav", {}, element("div", {class: "links"}, links), report.groups.length > 1 &&
                     element("div", {class: "stepper"}, name, step("‹", "Previous", -1), step("›", "Next", 1)));
}

function absentCards(cards) {
  const lacks = id => !cards.some(one => one.id === id);
  const isCounted = report.groups.some(group => group.roofline?.flop_rate === 0);
  return remark(lacks("roofline") && (isCounted ? `There is no roofline, as no ${NOUN} has both floating-point ` +
                                                  "arithmetic and counted traffic."
                                                : "There is no roofline; -c roofline counts what it needs."),
                lacks("memory") && "There is no diagram of the memory; -c traffic counts what it needs.");
}

function buildPage() {
  const hasGroups = report.groups.length > 0;
  const cards = [report.comparison && comparisonCards(),
                 wallCard(), idleCard(), hasGroups && verdictCard(), findingsCard(),
                 hasGroups && [groupsCard(), rooflineCard(), speedOfLightCard(), memoryCard(), sectionsCard()],
                 timelineCard(), totalsCards(), channelsCard(), ranksCard(),
                 wholeRunCard()].flat().filter(Boolean);
  document.title = `pmctap: ${report.path}`;
  document.body.append(pageHeader(), navigation(cards), element("main", {}, cards),
                       element("footer", {}, hasGroups && absentCards(cards),
                               `Written by pmctap ${report.pmctap_version}`), tip);
  watchForTips();
}

buildPage();
