// The table of groups, one group's figures, and the totals of the whole run.

const ROWS_AT_A_TIME = 200;
const METRIC_COLUMNS = 4;
const FEW_COUNTERS = 12;
const HEADLINES = [
  ["memory_bandwidth", "Memory"], ["l2_hit_rate", "L2 hits"], ["flop_rate", "Arithmetic"], ["occupancy", "Occupancy"],
  ["l1_hit_rate", "L1 hits"], ["l2_write_requests", "L2 writes"], ["valu_per_wave", "VALU per wave"],
  ["lds_conflict_rate", "LDS conflicts"], ["memory_read", "Read"], ["memory_written", "Written"],
];

const baselineGroups = new Map((report.baseline?.groups ?? []).map(group => [group.name, group]));

function figureOf(group, key, among = "metrics") {
  return group && Object.hasOwn(group[among], key) ? group[among][key] : undefined;
}

function valueOf(group, key) {
  return figureOf(group, key)?.value;
}

// Says beside the value if fewer dispatches than all stand behind it.
function figureCell(group, figure) {
  if (!figure)
    return element("td", {class: "faint"}, "–");
  const measured = quantity(figure.measured);
  const mark = figure.calls < group.calls ? `[${measured}] ` : figure.measured < group.calls ? `(${measured}) ` : "";
  const coverage = figure.calls < group.calls ? `; it speaks for ${quantity(figure.calls)} of them` : "";
  const tip = `${figure.value} ${figure.unit}\nMeasured in ${measured} of ${quantity(group.calls)} dispatches`;
  return element("td", {tip: tip + coverage}, mark && element("span", {class: "faint"}, mark),
                 (figure.estimate ? "~" : "") + quantity(figure.value, figure.unit));
}

function changeCell(before, now, isTime) {
  const change = 100 * (now / before - 1);
  if (!Number.isFinite(change) || change === 0)
    return element("td", {class: "faint"}, before === now && now !== undefined ? "same" : "–");
  return element("td", {class: isTime && Math.abs(change) >= 5 ? (change > 0 ? "worse" : "better") : null},
                 `${change > 0 ? "+" : ""}${change.toFixed(1)}%`);
}

function metricColumn(key, title) {
  return {title, value: group => valueOf(group, key), cell: group => figureCell(group, figureOf(group, key))};
}

function plainColumn(title, value, unit) {
  return {title, value, cell: group => element("td", {}, quantity(value(group), unit))};
}

function nameCell(group) {
  return element("td", {tip: group.name.slice(0, 600)}, swatch(groupColour(group)), group.short_name,
                 group.flagged > 0 && " *");
}

function shareCell(group) {
  const meter = element("span", {class: "meter"}, element("span", {style: `width:${group.time_share ?? 0}%`}));
  return element("td", {}, quantity(group.time_share, "%"), meter);
}

function baselineColumns() {
  const before = group => valueOf(baselineGroups.get(group.name), "mean_time");
  const cell = group => baselineGroups.has(group.name) ? changeCell(before(group), valueOf(group, "mean_time"), true)
                                                       : element("td", {class: "faint"}, "new");
  return [plainColumn("Mean before", before, "ns"),
          {title: "Change", value: group => valueOf(group, "mean_time") / before(group), cell}];
}

function groupColumns(heading) {
  const headlines = HEADLINES.filter(([key]) => report.groups.some(group => figureOf(group, key)));
  return [
    {title: heading, value: group => group.short_name, cell: nameCell, isText: true},
    plainColumn("Calls", group => group.calls),
    metricColumn("total_time", "Total"),
    {title: "Share", value: group => group.time_share, cell: shareCell},
    metricColumn("mean_time", "Mean"),
    ...(report.baseline ? baselineColumns() : []),
    plainColumn("Spread", group => 100 * valueOf(group, "time_deviation") / valueOf(group, "mean_time"), "%"),
    ...headlines.slice(0, METRIC_COLUMNS).map(([key, title]) => metricColumn(key, title)),
  ];
}

// Groups without a value come last in either direction.
function sortedBy(groups, column, direction) {
  const collator = new Intl.Collator("en", {numeric: true});
  const hasValue = group => column.isText || Number.isFinite(column.value(group));
  const compare = column.isText ? collator.compare : (a, b) => a - b;
  return groups.filter(hasValue).sort((a, b) => direction * compare(column.value(a), column.value(b)))
      .concat(groups.filter(group => !hasValue(group)));
}

function absentGroups() {
  const names = new Set(report.groups.map(group => group.name));
  const gone = [...baselineGroups.values()].filter(group => !names.has(group.name)).map(group => group.short_name);
  if (report.groups.length < report.group_count)
    return remark(`The page holds the first ${quantity(report.groups.length)} of ${quantity(report.group_count)}.`);
  return gone.length > 0 && remark(`In the baseline alone: ${gone.slice(0, 20).join(", ")}` +
                                   (gone.length > 20 ? ` and ${gone.length - 20} more` : ""));
}

// `choose` hears of the group whose row is picked, and of null when it is picked again.
function groupsCard(chosen, choose) {
  const heading = {kernel: "Kernel", site: "Call site", region: "Region", rank: "Rank"}[report.by];
  const columns = groupColumns(heading);
  const state = {column: columns[2], direction: -1, limit: ROWS_AT_A_TIME, chosen};
  const body = element("tbody");
  const filter = element("input", {type: "search", placeholder: "Filter", "aria-label": "Filter", oninput: draw});
  const more = element("button", {onclick: () => draw(state.limit *= 2)}, "Show more");
  const headers = columns.map(column => element("th", {}, element("button", {onclick: () => {
    state.direction = state.column === column ? -state.direction : column.isText ? 1 : -1;
    state.column = column;
    draw();
  }}, column.title)));

  function row(group) {
    const select = () => {
      body.querySelector(".chosen")?.classList.remove("chosen");
      state.chosen = state.chosen === group ? null : group;
      node.classList.toggle("chosen", state.chosen === group);
      choose(state.chosen);
    };
    const node = element("tr", {class: group === state.chosen ? "chosen" : null, tabindex: 0, onclick: select,
                                onkeydown: event => event.key === "Enter" && select()},
                         columns.map(column => column.cell(group)));
    return node;
  }

  function draw() {
    const wanted = filter.value.toLowerCase();
    const groups = sortedBy(report.groups.filter(group => group.name.toLowerCase().includes(wanted)), state.column,
                            state.direction);
    body.replaceChildren(...groups.slice(0, state.limit).map(row));
    more.hidden = groups.length <= state.limit;
    headers.forEach(header => header.removeAttribute("aria-sort"));
    headers[columns.indexOf(state.column)].setAttribute("aria-sort", state.direction > 0 ? "ascending" : "descending");
  }

  draw();
  const table = element("table", {}, element("thead", {}, element("tr", {}, headers)), body);
  const controls = [element("span", {class: "faint"}, "Click a row for all its figures"), filter];
  return card({id: "groups", title: `${heading}s`, controls}, element("div", {class: "scroll"}, table, more),
              absentGroups());
}

function sectionTable(title, measures, group) {
  const before = baselineGroups.get(group.name);
  const rows = measures.map(measure => {
    const now = figureOf(group, measure.key, measure.among), then = figureOf(before, measure.key, measure.among);
    return element("tr", {}, element("td", {tip: measure.description}, measure.label),
                   before && figureCell(before, then), figureCell(group, now),
                   before && changeCell(then?.value, now.value, title === "Time"));
  });
  return element("div", {class: rows.length > FEW_COUNTERS ? "long" : null}, element("h3", {}, title),
                 element("table", {}, rows));
}

function figuresCard(group) {
  const sections = new Map();
  for (const measure of report.measures.filter(measure => figureOf(group, measure.key, measure.among)))
    sections.set(measure.section, [...(sections.get(measure.section) ?? []), measure]);
  const counters = sections.get("Counters")?.length > FEW_COUNTERS ? sections.get("Counters") : null;
  const tables = [...sections].filter(([, measures]) => measures !== counters)
      .map(([title, measures]) => sectionTable(title, measures, group));
  const style = report.baseline ? "columns:390px" : null;
  return card({id: "figures", title: `${group.short_name}, per dispatch`},
              element("code", {class: "whole-name"}, group.name), element("div", {class: "figures", style}, tables),
              counters && element("details", {}, element("summary", {}, counted(counters.length, "counter")),
                                  element("div", {class: "figures", style}, sectionTable("", counters, group))),
              remark((baselineGroups.has(group.name) ? "The columns are the baseline, this run and the change. " : "") +
                     `Of ${counted(group.calls, "dispatch", "dispatches")}, all stand behind a figure unless (n) or ` +
                     "[n] says how many; [n] also means that some launch shapes were never measured. " +
                     "~ marks an estimate from dispatches that did unlike work."));
}

function wholeRunCard() {
  const rows = Object.entries(report.run).map(([key, measure]) => {
    const values = Object.values(measure.values), before = report.baseline?.run[key]?.mean;
    const cells = [measure.mean, values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b)),
                   measure.total];
    return element("tr", {}, element("td", {}, measure.label),
                   cells.map(value => element("td", {}, quantity(value, measure.unit))),
                   element("td", {}, counted(values.length, measure.per)),
                   report.baseline && changeCell(before, measure.mean, key === "run_time"));
  });
  const titles = ["", "Mean", "Least", "Greatest", "Total", "Over", ...(report.baseline ? ["Change"] : [])];
  const header = element("tr", {}, titles.map(title => element("th", {}, title)));
  return rows.length > 0 &&
         card({id: "run", title: "Whole run"}, element("div", {class: "scroll"}, element("table", {}, header, rows)));
}
