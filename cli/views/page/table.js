// The table of groups, and that of the whole run's totals.

const ROWS_AT_A_TIME = 200;
const METRIC_COLUMNS = 4;

function metricColumn(measure, title) {
  return {title, value: group => figureOf(group, measure)?.value, cell: group => figureText(group, measure)};
}

function baselineColumns() {
  const before = group => valueOf(group.before, "mean_time");
  return [{title: "Mean before", value: before, cell: group => quantity(before(group), "ns")},
          {title: "Change", value: group => valueOf(group, "mean_time") / before(group), cell: timeChange}];
}

function groupColumns() {
  const headlines = report.measures.filter(measure => measure.column)
      .filter(measure => report.groups.some(group => figureOf(group, measure))).sort((a, b) => a.at - b.at);
  return [
    {title: report.heading, value: group => group.short_name, cell: groupName, isText: true},
    report.groups.some(group => group.bound) &&
        {title: "Bound by", value: group => group.bound ?? "", cell: boundBadge, isText: true},
    {title: "Calls", value: group => group.calls, cell: group => quantity(group.calls)},
    {...metricColumn(metrics.get("total_time"), "Total"), isFirstOrder: true},
    {title: "Share", value: group => group.time_share,
     cell: group => [quantity(group.time_share, "%"), meter(group.time_share)]},
    metricColumn(metrics.get("mean_time"), "Mean"),
    ...(report.baseline ? baselineColumns() : []),
    report.groups.some(group => group.spread !== null) &&
        {title: "Spread", value: group => group.spread, cell: group => quantity(group.spread, "%")},
    ...headlines.slice(0, METRIC_COLUMNS - (report.baseline ? 1 : 0))
        .map(measure => metricColumn(measure, measure.column)),
  ].filter(Boolean);
}

// Groups without a value come last in either direction.
function sortedBy(groups, column, direction) {
  const collator = new Intl.Collator("en", {numeric: true});
  const hasValue = group => column.isText || Number.isFinite(column.value(group));
  const compare = column.isText ? collator.compare : (a, b) => a - b;
  return groups.filter(hasValue).sort((a, b) => direction * compare(column.value(a), column.value(b)))
      .concat(groups.filter(group => !hasValue(group)));
}

function groupRow(group, columns) {
  return element("tr", {tabindex: -1, onclick: () => chosen.set(group)}, columns.map((column, i) =>
      element("td", {class: column.isText ? "text" : null, "data-title": i > 0 ? column.title : null,
                     tip: i === 0 ? group.name.slice(0, 600) : null}, column.cell(group))));
}

// Scrolls `box` alone, so that the page stays where the reader is.
function reveal(node, box, margin = 0) {
  const inner = node.getBoundingClientRect(), outer = box.getBoundingClientRect();
  box.scrollTop += Math.min(0, inner.top - outer.top - margin) || Math.max(0, inner.bottom - outer.bottom);
}

// The table holds ROWS_AT_A_TIME of the sorted groups, and turns to the page that has the chosen one.
function groupsCard() {
  const columns = groupColumns(), body = element("tbody"), head = element("thead");
  const pager = element("p", {class: "pager"});
  const box = element("div", {class: "scroll"}, element("table", {role: "grid", "aria-label": NOUNS}, head, body));
  const filter = element("input", {type: "search", placeholder: "Filter by name", "aria-label": "Filter by name",
                                   oninput: () => filterGroups(filter.value)});
  let column = columns.find(one => one.isFirstOrder), direction = -1, groups = [], first = 0;
  const sortBy = one => () => {
    direction = column === one ? -direction : one.isText ? 1 : -1;
    column = one;
    sort();
  };
  const headers = columns.map(one => element("th", {class: one.isText ? "text" : null},
                                             element("button", {onclick: sortBy(one)}, one.title)));

  function sort() {
    groups = sortedBy(filtered.get(), column, direction);
    headers.forEach(header => header.removeAttribute("aria-sort"));
    headers[columns.indexOf(column)].setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    turnTo(0);
  }

  function turnTo(start) {
    const end = Math.min(start + ROWS_AT_A_TIME, groups.length);
    const turn = (text, to) => to >= 0 && to < groups.length && element("button", {onclick: () => {
      turnTo(to);
      body.querySelector("[tabindex='0']").focus();
    }}, text);
    first = start;
    refill(body, groups.slice(start, end).map(group => groupRow(group, columns)));
    refill(pager, groups.length === 0 ? `No ${NOUN} matches “${filter.value}”.`
               : groups.length > ROWS_AT_A_TIME
                   ? `${quantity(start + 1)} to ${quantity(end)} of ${quantity(groups.length)}`
               : groups.length < report.groups.length && `${groups.length} of ${quantity(report.groups.length)} match`,
           turn("Previous", start - ROWS_AT_A_TIME), turn("Next", end));
    box.scrollTop = 0;
    mark();
  }

  function mark() {
    const row = body.rows[groups.indexOf(chosen.get()) - first];
    for (const other of body.rows) {
      other.setAttribute("aria-selected", other === row);
      other.tabIndex = other === (row ?? body.rows[0]) ? 0 : -1;
    }
    return row;
  }

  function showChosen(group) {
    if (!groups.includes(group))
      filterGroups(filter.value = "");
    const start = groups.indexOf(group) - groups.indexOf(group) % ROWS_AT_A_TIME;
    if (start !== first)
      turnTo(start);
    reveal(mark(), box, head.offsetHeight);
  }

  const step = count => event => {
    chosen.set(groups[clamp(first + event.target.sectionRowIndex + count, 0, groups.length - 1)]);
    mark().focus();
  };
  body.addEventListener("keydown", keys({ArrowDown: step(1), ArrowUp: step(-1), PageDown: step(10), PageUp: step(-10),
                                         Home: step(-Infinity), End: step(Infinity), Enter: step(0), " ": step(0)}));
  head.append(element("tr", {}, headers));
  filtered.follow(sort);
  chosen.follow(showChosen);
  return card({id: "groups", title: NOUNS[0].toUpperCase() + NOUNS.slice(1), controls: filter,
               subject: `${quantity(report.group_count)} · choose one for the cards below`}, box, pager,
              marksRemark(report.groups),
              report.groups.length < report.group_count &&
                  remark(`The page holds the ${quantity(report.groups.length)} with the most time, of`,
                         `${quantity(report.group_count)}. --kernels selects others, and --format json has all.`));
}

function wholeRunCard() {
  const rows = Object.entries(report.run).map(([key, measure]) => {
    const values = Object.values(measure.values), before = report.baseline?.run[key]?.mean;
    const cells = [measure.mean, values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b)),
                   measure.total];
    return element("tr", {}, element("td", {class: "text"}, measure.label),
                   cells.map(value => element("td", {}, quantity(value, measure.unit))),
                   element("td", {}, counted(values.length, measure.per)),
                   report.baseline && element("td", {}, changeWords(before, measure.mean)));
  });
  const titles = ["", "Mean", "Least", "Greatest", "Total", "Over", ...(report.baseline ? ["Change"] : [])];
  const header = element("tr", {}, titles.map(title => element("th", {}, title)));
  return rows.length > 0 && card({id: "run", title: "Whole run"},
                                 element("div", {class: "scroll", tabindex: 0}, element("table", {}, header, rows)));
}
