// The balance across ranks.

const RANK_BARS = 1024;

// A rank's bar is its kernels' time, or without kernels its run time.
function rankBars() {
  const timed = report.ranks.map((rank, i) => ({
    rank: rank.rank, total: rank.total_time, parts: report.rank_times[i],
    detail: ` in ${counted(rank.calls, "dispatch", "dispatches")}`,
  })).filter(bar => bar.total > 0);
  if (timed.length > 0)
    return {bars: timed, what: "Kernel time"};
  const bars = Object.entries(report.run.run_time?.values ?? {})
      .map(([rank, seconds]) => ({rank: Number(rank), total: seconds * 1e9, parts: [seconds * 1e9], detail: ""}));
  return {bars: bars.filter(bar => bar.total > 0).sort((a, b) => b.total - a.total), what: "Run time"};
}

function ranksCard() {
  const {bars: all, what} = rankBars();
  if (all.length < 2)
    return null;
  const slowest = all[0], median = all[Math.floor(all.length / 2)].total;
  const bars = all.slice(0, RANK_BARS).sort((a, b) => a.rank - b.rank);
  const [left, right, top, bottom] = [52, 376, 8, 188], step = roundStep(slowest.total, 4);
  const ticks = Array.from({length: Math.ceil(slowest.total / step) + 1}, (_, i) => i * step);
  const y = value => bottom - (bottom - top) * value / ticks.at(-1), pitch = (right - left) / bars.length;
  const width = pitch > 4 ? Math.min(pitch * 0.8, 56) : pitch;

  function bar({rank, total, parts, detail}, i) {
    let sum = 0;
    const middle = left + (i + 0.5) * pitch;
    return shape("g", {tip: `Rank ${rank}: ${quantity(total, "ns")}${detail}`},
                 parts.map((time, place) => time > 0 && shape("rect", {
                   x: middle - width / 2, width, y: y(sum += time), height: bottom - y(time),
                   fill: kernelColour(place < OWN_COLOURS.length && what === "Kernel time" ? place : null)})),
                 i % Math.ceil(bars.length / 10) === 0 &&
                     shape("text", {x: middle, y: bottom + 15, "text-anchor": "middle"}, `${rank}`));
  }

  const nodes = bars.map(bar), said = readout("Arrow keys read the bars.");
  let reached = -1;
  const move = count => () => {
    nodes[reached]?.classList.remove("reached");
    reached = clamp(reached + count, 0, nodes.length - 1);
    nodes[reached].classList.add("reached");
    said.textContent = nodes[reached].dataset.tip;
  };
  const onkeydown = keys({ArrowRight: move(1), ArrowLeft: move(-1), Home: move(-Infinity), End: move(Infinity)});
  const chart = shape("svg", {viewBox: "0 0 380 210", role: "application", "aria-label": `${what} of each rank`,
                              tabindex: 0, onkeydown},
    ticks.map(tick => [shape("line", {class: "rule", x1: left, x2: right, y1: y(tick), y2: y(tick)}),
                       shape("text", {x: left - 6, y: y(tick) + 4, "text-anchor": "end"}, quantity(tick, "ns"))]),
    nodes, shape("path", {class: "median", d: `M${left} ${y(median)}H${right}`}));
  const whose = bars.length < all.length ? `the ${quantity(bars.length)} slowest ranks` : "each rank";
  const factor = (slowest.total / median).toFixed(2);
  return card({id: "ranks", title: "Balance across ranks", size: "narrow"}, chart,
              what === "Kernel time" && kernelLegend([kernelColour(null)]), said,
              remark(`${what} of ${whose}. Rank ${slowest.rank} takes ${factor} times the median (dashed).`));
}
