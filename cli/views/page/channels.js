// The heat map of one counter's channels, with a row for each group.

const HEAT_ROWS = 12;

// Stronger from the row's mean on, and in full at four times as much or as little.
function heatColour(ratio) {
  const strength = Math.round(100 * Math.min(1, Math.abs(Math.log2(ratio)) / 2));
  return `color-mix(in srgb, var(${ratio > 1 ? "--hot" : "--cold"}) ${strength}%, var(--neutral))`;
}

function heatRow(group, counter) {
  const channels = group.channels[counter], mean = channels.reduce((a, b) => a + b) / channels.length;
  const cells = channels.map((value, channel) => element("span", {
    style: `background:${heatColour(mean > 0 ? value / mean : 1)}`,
    tip: `${counter}[${channel}]: ${quantity(value)} per dispatch\n` +
         `The mean is ${quantity(mean)}, in ${group.short_name}`,
  }));
  return element("div", {class: "heat", onclick: () => chosen.set(group)},
                 element("span", {class: "name"}, groupName(group)), element("div", {class: "cells"}, cells),
                 faint(mean > 0 ? `×${(Math.max(...channels) / mean).toFixed(1)}` : "all 0"));
}

function channelsCard() {
  const counters = [...new Set(report.groups.flatMap(group => Object.keys(group.channels ?? {})))];
  if (counters.length === 0)
    return null;
  const said = readout("Arrow keys read the cells."), note = element("div");
  const choice = menu("Counter", counters.map(key => [key, key]), draw);
  let row = 0, channel = -1;
  const move = (down, right) => () => {
    const rows = map.querySelectorAll(".cells");
    if (rows.length === 0)
      return;
    const cells = rows[row = clamp(row + down, 0, rows.length - 1)].children;
    const cell = cells[channel = clamp(channel + right, 0, cells.length - 1)];
    map.querySelector(".reached")?.classList.remove("reached");
    cell.classList.add("reached");
    cell.scrollIntoView({block: "nearest"});
    said.textContent = cell.dataset.tip.replace("\n", ". ");
  };
  const map = element("div", {tabindex: 0, role: "application", "aria-label": "Heat map of channels", onkeydown: keys({
    ArrowRight: move(0, 1), ArrowLeft: move(0, -1), ArrowDown: move(1, 0), ArrowUp: move(-1, 0),
    Home: move(0, -Infinity), End: move(0, Infinity)})});

  function draw() {
    const groups = filtered.get().filter(group => Object.hasOwn(group.channels ?? {}, choice.value));
    const leftOut = filtered.get().filter(group => !group.channels).length;
    refill(map, growingList(groups, HEAT_ROWS, group => heatRow(group, choice.value)));
    map.lastChild.addEventListener("keydown", event => event.stopPropagation());
    refill(note, remark(groups.length > 0 ? "Channel 0 is on the left. Red is above a row's mean and blue below. The " +
                                            "figure is the busiest channel over the mean."
                                          : `No ${NOUN} that passes the filter has this counter's channels.`,
                        leftOut > 0 && `The page had no room for the channels of ${counted(leftOut, NOUN, NOUNS)};` +
                                       " --kernels selects fewer."));
  }

  choice.value = ["TCC_REQ", "TCC_RW_REQ", "TCC_READ", "TCC_WRITE"].find(key => counters.includes(key)) ?? counters[0];
  filtered.follow(draw);
  return card({id: "channels", title: "Channels", size: "wide", controls: choice}, map, said, note);
}
