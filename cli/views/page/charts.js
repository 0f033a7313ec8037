// The heat map of channels, the roofline, and the balance across ranks. Each is absent where the data has nothing.

const HEAT_ROWS = 12;
const ROOFLINE_POINTS = 40;
const RANK_BARS = 1024;
const PRECISIONS = [["flops_fp64", "FP64"], ["flops_fp32", "FP32"], ["flops_fp16", "FP16"], ["flops_matrix", "matrix"]];

// Blue below the row's mean and red above it, in full from four times as little or as much.
function heatColour(ratio) {
  const strength = Math.min(1, Math.abs(Math.log2(ratio)) / 2), full = ratio > 1 ? [200, 45, 40] : [50, 110, 200];
  return `rgb(${full.map(part => Math.round(222 + (part - 222) * strength)).join()})`;
}

function heatRow(group, counter) {
  const channels = figureOf(group, counter, "counters").channels;
  const mean = channels.reduce((a, b) => a + b) / channels.length;
  const cells = channels.map((value, channel) => element("span", {
    style: `background:${heatColour(mean > 0 ? value / mean : 1)}`,
    tip: `${counter}[${channel}]: ${quantity(value)} per dispatch\nThe mean is ${quantity(mean)}`,
  }));
  return [element("span", {class: "name"}, group.short_name), element("div", {class: "cells"}, cells),
          element("span", {class: "faint"}, mean > 0 ? `×${(Math.max(...channels) / mean).toFixed(1)}` : "none")];
}

function channelsCard() {
  const having = key => report.groups.filter(group => figureOf(group, key, "counters")?.channels);
  const counters = report.measures.map(measure => measure.key).filter(key => having(key).length > 0);
  if (counters.length === 0)
    return null;
  const map = element("div", {class: "heat"});
  const choice = element("select", {"aria-label": "Counter", onchange: draw},
                         counters.map(key => element("option", {value: key}, key)));
  choice.value = ["TCC_REQ", "TCC_RW_REQ", "TCC_READ", "TCC_WRITE"].find(key => counters.includes(key)) ?? counters[0];

  function draw() {
    const groups = having(choice.value).slice(0, HEAT_ROWS);
    const last = figureOf(groups[0], choice.value, "counters").channels.length - 1;
    const ends = element("div", {class: "ends faint"}, ["channel 0", `${last}`].map(end => element("span", {}, end)));
    map.replaceChildren(...groups.flatMap(group => heatRow(group, choice.value)), element("span"), ends);
  }

  draw();
  return card({id: "channels", title: "Channels", isChart: true, controls: choice}, map,
              remark("Red is above a row's mean and blue below. The figure is the busiest channel over the mean."));
}

// Where only some precisions were counted, those stand for the kernel, as long as they cover the same dispatches.
function rooflinePoint(group) {
  const [read, written, bandwidth] = ["memory_read", "memory_written", "memory_bandwidth"].map(k => figureOf(group, k));
  const flops = PRECISIONS.map(([key]) => figureOf(group, key)).filter(Boolean);
  if (!read || !written || !bandwidth || flops.some(figure => figure.calls !== bandwidth.calls) ||
      group.lacking.includes("flops_matrix"))
    return null;
  const intensity = flops.reduce((sum, figure) => sum + figure.value, 0) / (read.value + written.value);
  const rate = valueOf(group, "flop_rate") ?? intensity * bandwidth.value;
  return Number.isFinite(intensity) && intensity > 0 && rate > 0 ? {group, intensity, rate} : null;
}

// Peaks that are equal share a roof.
function roofsOf(device) {
  const roofs = new Map();
  const peaks = [[device?.peak_fp64_gflops, "FP64"], [device?.peak_fp32_gflops, "FP32"],
                 [device?.peak_matrix_fp16_gflops, "FP16 matrix"], [device?.peak_matrix_fp8_gflops, "FP8 matrix"],
                 [device?.peak_matrix_fp4_gflops, "FP4 and FP6 matrix"]];
  for (const [rate, name] of peaks.filter(([rate]) => rate && device.peak_gb_per_s))
    roofs.set(rate, roofs.has(rate) ? `${roofs.get(rate)}, ${name}` : name);
  return [...roofs];
}

// Whole decades around the values, mapped onto `from` to `to`.
function logAxis(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values) / 1.2));
  const high = Math.ceil(Math.log10(Math.max(...values) * 1.6));
  const stride = Math.ceil((high - low) / 6);
  return {
    low: 10 ** low,
    high: 10 ** high,
    ticks: Array.from({length: Math.floor((high - low) / stride) + 1}, (_, i) => 10 ** (low + i * stride)),
    at: value => from + (to - from) * (Math.log10(value) - low) / (high - low),
  };
}

function rooflineCard() {
  const points = report.groups.map(rooflinePoint).filter(Boolean).slice(0, ROOFLINE_POINTS);
  if (points.length === 0)
    return null;
  const device = report.devices.length === 1 ? report.devices[0] : null, roofs = roofsOf(device);
  const slope = device?.peak_gb_per_s, [left, right, top, bottom] = [76, 360, 8, 174];
  const x = logAxis([...points.map(point => point.intensity), ...roofs.map(([rate]) => rate / slope)], left, right);
  const y = logAxis([...points.map(point => point.rate), ...roofs.map(([rate]) => rate)], bottom, top);
  const start = Math.max(x.low, y.low / slope);
  const chart = shape("svg", {viewBox: "0 0 380 210", role: "img", "aria-label": "Roofline"},
    x.ticks.map(tick => [shape("line", {class: "rule", x1: x.at(tick), x2: x.at(tick), y1: top, y2: bottom}),
                         shape("text", {x: x.at(tick), y: bottom + 15, "text-anchor": "middle"}, quantity(tick))]),
    y.ticks.map(tick => [shape("line", {class: "rule", x1: left, x2: right, y1: y.at(tick), y2: y.at(tick)}),
                         shape("text", {x: left - 6, y: y.at(tick) + 4, "text-anchor": "end"},
                               quantity(tick, "GFLOP/s"))]),
    shape("text", {x: (left + right) / 2, y: 206, "text-anchor": "middle"}, "FLOP per byte of memory traffic"),
    roofs.map(([rate]) => shape("path", {
      class: "roof", d: `M${x.at(start)} ${y.at(start * slope)}L${x.at(rate / slope)} ${y.at(rate)}H${right}`})),
    points.map(({group, intensity, rate}) => shape("circle", {
      cx: x.at(intensity), cy: y.at(rate), r: 4 + Math.sqrt(group.time_share ?? 0) / 2, opacity: 0.85,
      fill: groupColour(group),
      tip: `${group.short_name}\n${quantity(rate, "GFLOP/s")}, ${quantity(intensity)} FLOP/byte`,
    })));
  const missing = PRECISIONS.filter(([key]) => !points.some(point => figureOf(point.group, key))).map(([, n]) => n);
  const peaks = roofs.map(([rate, name]) => `${name} ${quantity(rate, "GFLOP/s")}`).join("; ");
  return card({id: "roofline", title: "Roofline", isChart: true}, chart,
              remark(roofs.length > 0 ? `Peaks: memory ${quantity(slope, "GB/s")}; ${peaks}.`
                                      : "There are no roofs without one known GPU model."),
              missing.length > 0 && remark(`Not counted, and so left out: ${missing.join(", ")} operations.`));
}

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
                   fill: kernelColour(place)})),
                 i % Math.ceil(bars.length / 10) === 0 &&
                     shape("text", {x: middle, y: bottom + 15, "text-anchor": "middle"}, `${rank}`));
  }

  const chart = shape("svg", {viewBox: "0 0 380 210", role: "img", "aria-label": `${what} of each rank`},
    ticks.map(tick => [shape("line", {class: "rule", x1: left, x2: right, y1: y(tick), y2: y(tick)}),
                       shape("text", {x: left - 6, y: y(tick) + 4, "text-anchor": "end"}, quantity(tick, "ns"))]),
    bars.map(bar), shape("path", {class: "roof", "stroke-dasharray": "4 4", d: `M${left} ${y(median)}H${right}`}));
  const whose = bars.length < all.length ? `the ${quantity(bars.length)} slowest ranks` : "each rank";
  const factor = (slowest.total / median).toFixed(2);
  return card({id: "ranks", title: "Balance across ranks", isChart: true}, chart,
              remark(`${what} of ${whose}. Rank ${slowest.rank} takes ${factor} times the median (dashed).`));
}
