// Puts the page together.

const FINDINGS_SHOWN = 4;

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

function caveats(result, prefix) {
  const caveat = (label, text) => element("p", {class: "caveat"}, element("b", {}, `${prefix}${label}: `), text);
  return [result.partial && caveat("Partial", result.gaps.join("; ")),
          ...result.notes.map(note => caveat("Note", note))];
}

function pageHeader() {
  const title = report.command || report.path;
  return element("header", {}, element("h1", {}, title.length > 160 ? `${title.slice(0, 160)}…` : title),
                 remark(describe(report)), report.baseline && remark(`Baseline: ${describe(report.baseline)}`),
                 caveats(report, ""), report.baseline && caveats(report.baseline, "Baseline – "));
}

function findingsCard() {
  const items = report.findings.map(finding =>
      element("li", {}, finding.kernel !== null && element("b", {}, `${finding.short_name}: `), finding.text));
  const rest = items.slice(FINDINGS_SHOWN);
  return items.length > 0 &&
         card({id: "findings", title: "Findings"}, element("ul", {}, items.slice(0, FINDINGS_SHOWN)),
              rest.length > 0 &&
                  element("details", {}, element("summary", {}, `${rest.length} more`), element("ul", {}, rest)));
}

function buildPage() {
  const only = report.groups.length === 1 ? report.groups[0] : null;
  const choose = group => {
    document.getElementById("figures")?.remove();
    if (group)
      document.getElementById("groups").after(figuresCard(group));
  };
  document.title = `pmctap: ${report.path}`;
  document.body.append(
      pageHeader(),
      element("main", {}, findingsCard(), report.groups.length > 0 && groupsCard(only, choose),
              only && figuresCard(only), timelineCard(), rooflineCard(), channelsCard(), ranksCard(), wholeRunCard()),
      element("footer", {}, `Written by pmctap ${report.pmctap_version}`), tip);
  document.addEventListener("pointermove", event => showTip(event, event.target.closest?.("[data-tip]")?.dataset.tip));
}

buildPage();
