// All figures of the chosen group, section by section, each with what it means.

const FIGURES_AT_A_TIME = 400;
const UNMEASURED_NAMED = 12;

function figureRow(group, measure, section) {
  const now = figureOf(group, measure), peak = !measure.is_counter && group.peaks?.[measure.key];
  return element("tr", {"data-key": measure.key},
    element("td", {class: "text"}, section && faint(`${section} › `), element("b", {}, measure.label), " ",
            measure.key !== measure.label && element("code", {class: "faint"}, measure.key),
            measure.description && element("div", {class: "faint"}, measure.description)),
    group.before && element("td", {}, figureText(group.before, measure)),
    element("td", {}, figureText(group, measure),
            measure.unit === "%" && now && element("div", {}, meter(now.value)),
            element("div", {class: "unit faint"}, unitBeside(measure.unit)),
            peak > 0 && element("div", {class: "faint"}, `of ${quantity(peak, measure.unit)}`)),
    group.before && element("td", {}, figureChange(group, measure)));
}

function figureTable(group, measures, withSections) {
  const titles = group.before ? ["Baseline", "This run", "Change"] : ["Value"];
  return element("table", {},
    element("thead", {}, element("tr", {}, element("th", {class: "text"}, "Per dispatch"),
                                 titles.map(title => element("th", {}, title)))),
    element("tbody", {}, measures.map(measure => figureRow(group, measure, withSections && measure.section))));
}

function figureRemarks(group, measures, shown, wanted) {
  const unmeasured = measures.filter(measure => holds(group, measure) && !shown.includes(measure));
  return [
    measures.length === 0 && remark(`No metric or counter matches “${wanted}”.`),
    shown.length > FIGURES_AT_A_TIME &&
        remark(`These are the first ${FIGURES_AT_A_TIME} of ${quantity(shown.length)}; the search finds the others.`),
    unmeasured.length > 0 &&
        remark("Not measured, or a division by zero:",
               unmeasured.slice(0, UNMEASURED_NAMED).map(measure => measure.label).join("; "),
               unmeasured.length > UNMEASURED_NAMED && `and ${quantity(unmeasured.length - UNMEASURED_NAMED)} more`),
    measures.some(measure => !holds(group, measure)) && leftOutRemark(group, "other figures"),
    report.measures.length < report.measure_count &&
        remark(`The page holds the first ${quantity(report.measures.length)} of ${quantity(report.measure_count)}`,
               "metrics and counters; --format json has all."),
    marksRemark([group]),
  ];
}

function sectionsCard() {
  const titles = [...new Set(report.measures.map(measure => measure.section))];
  const list = element("div", {class: "scroll", tabindex: 0}), remarks = element("div"), subject = element("span");
  const wholeName = element("code", {class: "whole-name"});
  const search = element("input", {type: "search", placeholder: "Search all metrics",
                                   "aria-label": "Search all metrics", oninput: draw});
  let section = report.measures.find(measure => measure.section_name === "speed_of_light")?.section ?? titles[0];
  const tabs = titles.map(title => element("button", {onclick: () => {
    section = title;
    search.value = "";
    draw();
    list.scrollTop = 0;
  }}, title));

  function draw() {
    const group = chosen.get(), wanted = search.value.trim();
    const measures = report.measures.filter(measure => wanted
        ? hasWords(sentences(measure.section, measure.key, measure.label, measure.description), wanted)
        : measure.section === section);
    const shown = measures.filter(measure => figureOf(group, measure) || figureOf(group.before, measure));
    tabs.forEach((tab, i) => tab.setAttribute("aria-pressed", !wanted && titles[i] === section));
    refill(subject, groupName(group));
    wholeName.textContent = group.name;
    refill(list, shown.length > 0 && figureTable(group, shown.slice(0, FIGURES_AT_A_TIME), wanted !== ""));
    refill(remarks, figureRemarks(group, measures, shown, wanted));
  }

  chosen.follow(draw);
  return card({id: "figures", title: "Metrics", subject, controls: search}, wholeName,
              element("div", {class: "sections"}, element("div", {class: "tabs"}, tabs),
                      element("div", {}, list, remarks)));
}
