// Where the time goes: each process's wall time, what the host did while the GPU idled, and copies, calls and ranges.

const WALL_PARTS = [["kernel_time", "Kernels", "--bar"], ["copy_time", "Copies", "--copy"],
                    ["mpi_time", "MPI", "--mpi"], ["idle_time", "Idle GPU", "--line"],
                    ["counting_time", "Counting", "--counting"]];
const PROCESSES_SHOWN = 8;
const ACTIVITIES_SHOWN = 6;

function wallShare(split, key) {
  return quantity(100 * split[key] / split.wall_time, "%");
}

// `split` is that of `count` processes, and `longest` fills the width.
function wallBar(name, split, longest, count = 1) {
  const parts = WALL_PARTS.filter(([key]) => split[key] > 0).map(([key, label, colour]) => element("span", {
    style: `width:${100 * split[key] / count / longest}%;background:var(${colour})`,
    tip: `${name}\n${label}: ${quantity(split[key] / count, "ns")}, ${wallShare(split, key)}`}));
  return element("div", {class: "wall"}, element("span", {}, name), element("span", {class: "parts"}, parts),
                 element("span", {class: "figure"}, quantity(split.wall_time / count, "ns")));
}

function wallLegend(wall) {
  const parts = WALL_PARTS.filter(([key]) => key !== "counting_time" || wall[key] > 0);
  return element("p", {class: "legend"}, parts.map(([key, label, colour]) =>
      wall[key] === null ? faint(`${label} untraced`)
                         : element("span", {}, swatch(`var(${colour})`), `${label} ${wallShare(wall, key)}`)));
}

function wallRemarks(wall) {
  const lacks = kind => !report.traced.includes(kind);
  return remark(
      wall.hidden_copy_time > 0 && `Copies also ran beside kernels, for ${wallShare(wall, "hidden_copy_time")}.`,
      wall.hidden_mpi_time > 0 &&
          `MPI calls also ran beside the GPU's work, for ${wallShare(wall, "hidden_mpi_time")}.`,
      wall.processes.some(process => process.gpus > 1) &&
          "A process has several GPUs, and idles only if all do; on average each ran kernels for " +
              `${quantity(wall.gpu_busy_share, "%")}.`,
      wall.copy_kernels > 0 && `HIP's copy kernels, ${quantity(wall.copy_kernel_time, "ns")} in all, count as ` +
                                   (lacks("copies") ? "kernels." : "copies."),
      wall.start_up_time + wall.wind_down_time > 0 &&
          `For ${wallShare(wall, "start_up_time")} the GPU had not yet begun to work, ` +
              `and for ${wallShare(wall, "wind_down_time")} it had finished.`,
      wall.counting_time > 0 && "Counting is idle time that the counters may have caused; -c none runs without them.",
      wall.idle_includes_counting && "The idle time includes what counting added.",
      wall.unrecorded_dispatches > 0 &&
          `${counted(wall.unrecorded_dispatches, "dispatch", "dispatches")} without a row count as idle time.`,
      (lacks("copies") || lacks("hip_calls")) && "What is untraced counts as idle; --trace copies,hip,mpi records it.",
      wall.processes.length < wall.process_count &&
          `The page lists ${quantity(wall.processes.length)} processes; --ranks selects others.`);
}

function wallCard() {
  const wall = report.wall;
  if (!wall)
    return null;
  const count = wall.process_count;
  const longest = wall.processes.reduce((most, process) => Math.max(most, process.wall_time), wall.wall_time / count);
  return card({id: "wall", title: "Wall time", size: hasIdleCard() ? "wide" : null},
              count > PROCESSES_SHOWN && wallBar(`mean of ${quantity(count)}`, wall, longest, count),
              growingList(wall.processes, PROCESSES_SHOWN, process => wallBar(process.name, process, longest)),
              wallLegend(wall), wallRemarks(wall));
}

function hasIdleCard() {
  return report.wall?.host_while_idle.some(one => one.kind !== "untraced");
}

function idleCard() {
  if (!hasIdleCard())
    return null;
  const idle = report.wall.idle_time + report.wall.mpi_time;
  const nameOf = ({kind, name}) =>
      ({own_code: "its own code", untraced: "untraced code", ranges: `range ${name}`})[kind] ?? name;
  const line = one => element("div", {class: "share", tip: quantity(100 * one.time / idle, "%")},
                              element("span", {}, nameOf(one).slice(0, 120)), meter(100 * one.time / idle),
                              element("span", {class: "figure"}, quantity(one.time, "ns")));
  return card({id: "idle", title: "While the GPU idled", size: "narrow", subject: "the host was in"},
              growingList(report.wall.host_while_idle, ACTIVITIES_SHOWN, line));
}

// A column is a title, a key and a unit. The first holds names.
function totalsCard(id, title, items, columns) {
  const cell = (tag, i, text) => element(tag, {class: i === 0 ? "text" : null}, text);
  const line = item => element("tr", {}, columns.map(([, key, unit], i) =>
      cell("td", i, i === 0 ? item[key].slice(0, 200) : quantity(item[key], unit))));
  const head = element("thead", {}, element("tr", {}, columns.map(([heading], i) => cell("th", i, heading))));
  return items.length > 0 && card({id, title, size: "wide"}, element(
      "div", {class: "scroll totals", tabindex: 0}, element("table", {}, head, element("tbody", {}, items.map(line)))));
}

function totalsCards() {
  const calls = [["Calls", "calls"], ["Total", "total_time", "ns"]];
  return [
    totalsCard("copies", "Copies", report.copies,
               [["Direction", "direction"], ...calls, ["Bytes", "bytes", "bytes"], ["Rate", "gb_per_s", "GB/s"]]),
    totalsCard("hip", "HIP calls", report.hip_calls, [["Function", "name"], ...calls, ["Bytes", "bytes", "bytes"]]),
    totalsCard("mpi", "MPI calls", report.mpi_calls,
               [["Function", "name"], ...calls, ["Sent", "bytes", "bytes"], ["Received", "bytes_received", "bytes"]]),
    totalsCard("ranges", "Ranges", report.ranges,
               [["Range", "name"], ["Count", "ranges"], ["Inclusive", "inclusive_time", "ns"]]),
  ];
}
