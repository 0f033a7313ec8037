"""pmctap report --html, in headless Chromium. A start is dear, so each one opens many pages, in frames."""
import csv
import html
import json
import os
import re
import shutil

import pytest

from generated_results import MI100, pmctap, row, write_process
from harness import reference_data, run
from timed_runs import kernel, ranged, span, write_step, write_timed

HOSTILE = "</script><img src=x onerror=\"document.title='taken'\"><!--"
# Goes before the page's own script, to hear of its errors.
LISTENER = "<script>const errors = []; addEventListener('error', event => errors.push(event.message));</script>"
# Goes after it. `steps` uses the page as a person would, and puts what it sees into `seen`.
DRIVER = """<script>
const seen = {errors};
addEventListener("load", () => {
  const all = selector => [...document.querySelectorAll(selector)];
  const one = selector => all(selector)[0];
  const texts = selector => all(selector).map(node => node.textContent);
  const text = selector => texts(selector).join(" ");
  const press = words => all("button").find(button => button.textContent === words).click();
  const key = (node, key, shiftKey) => node.dispatchEvent(new KeyboardEvent("keydown", {key, shiftKey, bubbles: true}));
  const enter = (selector, value) => {
    one(selector).value = value;
    ["input", "change"].forEach(type => one(selector).dispatchEvent(new Event(type)));
  };
  const middle = node => {
    const box = node.getBoundingClientRect();
    return {clientX: box.left + box.width / 2, clientY: box.top + box.height / 2};
  };
  const point = (node, type) => node.dispatchEvent(new PointerEvent(type, {...middle(node), bubbles: true}));
  const names = () => texts("#groups tbody td:first-child");
  const chosenName = () => text("#groups [aria-selected=true] td:first-child");
  const cells = line => [...line.cells].map(cell => cell.textContent);
  const figure = name => {
    enter("#figures input", name);
    return cells(one(`#figures [data-key="${name}"]`));
  };
  const picture = () => one("canvas").toDataURL();
  seen.cards = all("section").map(node => node.id);
  %s
});
window.seen = seen;
</script>"""
COLLECTOR = """<script>addEventListener("load", () => {
  const seen = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => frame.contentWindow.seen));
  document.body.innerHTML = "<pre id=seen></pre>";
  document.getElementById("seen").textContent = seen;
});</script>"""


def page_of(folder, *words):
    pmctap("report", *words, "--html", "page.html", cwd=folder)
    return (folder / "page.html").read_text()


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page, re.DOTALL).group(1))


def report_of(folder, *words):
    return json.loads(pmctap("report", *words, "--format", "json", cwd=folder).stdout)


def frame(page, steps, width=1200, scheme="light"):
    driven = page.replace("<body>", "<body>" + LISTENER, 1).replace("</body>", DRIVER % steps + "</body>")
    style = f"width:{width}px;height:800px;color-scheme:{scheme}"
    return f'<iframe style="{style}" srcdoc="{html.escape(driven)}"></iframe>'


def browse(folder, **frames):
    browser = shutil.which("chromium")
    if not browser and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    (folder / "driven.html").write_text("<!DOCTYPE html><meta charset=utf-8>" + "".join(frames.values()) + COLLECTOR)
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
             "--disable-component-update", "--disable-sync", "--window-size=1200,900",
             f"--user-data-dir={folder / 'profile'}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    document = run([browser, *flags, "--dump-dom", (folder / "driven.html").as_uri()], folder).stdout
    found = re.search(r'<pre id="seen">(.*?)</pre>', document, re.DOTALL).group(1)
    seen = dict(zip(frames, json.loads(html.unescape(found))))
    assert {name: page["errors"] for name, page in seen.items() if page["errors"]} == {}
    return seen


MIXBENCH = """
    seen.names = names();
    seen.bounds = texts("#groups tbody td:nth-child(2)");
    seen.verdict = text("#verdict");
    seen.points = all("#roofline .point").length;
    seen.roofs = texts("#roofline .roof-name");
    seen.roofline = text("#roofline .remark");
    seen.labels = texts("#roofline .point-name");

    const index = names().indexOf("benchmark_func<float, 256, 8u, 16u>");
    all("#groups tbody tr")[index].click();
    seen.rowChoseAPoint = text("#roofline .readout");
    const place = middle(one("#roofline .ring"));
    all("#groups tbody tr")[0].click();
    seen.pointChoseRows = [0, 1, 2, 3, 4, 5, 6, 7].map(() => {
      one("#roofline svg").dispatchEvent(new MouseEvent("click", place));
      return chosenName();
    });
    key(one("#roofline svg"), "Home"); seen.leftmost = chosenName();
    key(one("#roofline svg"), "End"); seen.rightmost = chosenName();
    key(all("#groups tbody tr")[4], "ArrowDown"); seen.below = chosenName();

    seen.unfound = seen.names.filter((name, i) => i % 12 === 1)
        .filter(name => (enter("#groups input", name), !names().includes(name)));
    enter("#groups input", "<double,"); seen.doubles = [names().length, all("#roofline .point").length];
    enter("#groups input", "no such"); seen.noMatch = text("#groups .pager");
    enter("#groups input", "");

    seen.heat = [texts("#channels .name"), text("#channels .more")];
    one("#channels .more").click(); seen.heatGrown = all("#channels .name").length;
    ["ArrowRight", "ArrowRight", "ArrowDown"].forEach(name => key(one("#channels [tabindex]"), name));
    seen.cell = text("#channels .readout");
    seen.neutral = getComputedStyle(one("#channels .cells span")).backgroundColor;

    ["ArrowRight", "ArrowRight", "ArrowRight"].forEach(name => key(one("canvas"), name));
    seen.dispatch = text("#timeline .readout");
    key(one("canvas"), "Enter"); seen.dispatchChose = chosenName();
    key(one("canvas"), "+");
    const before = picture();
    key(one("canvas"), "ArrowRight", true); seen.moved = picture() !== before;

    point(one("#groups td"), "pointermove"); seen.tips = [one("#tip").hidden];
    one("#groups .scroll").dispatchEvent(new Event("scroll")); seen.tips.push(one("#tip").hidden);"""
PHONE = """
    const isInSight = node => node.getBoundingClientRect().width > 0 && node.getBoundingClientRect().right <= 400;
    seen.width = document.documentElement.scrollWidth;
    seen.hidden = all("#groups tbody tr:first-child td, #memory .figure, #peaks .figure, #figures td")
        .filter(node => !isInSight(node)).map(node => node.textContent);"""
PAIR = """
    seen.row = cells(one("#groups tbody tr"));
    seen.changes = text("#changes"); seen.fates = texts("#fates .item");
    seen.conflicts = figure("lds_conflict_rate"); seen.heads = texts("#figures th");"""
ONE_KERNEL = """
    const keyed = selector => Object.fromEntries(all(`${selector} [data-key]`).map(
        node => [node.dataset.key, node.querySelector(".figure").textContent]));
    seen.bars = keyed("#peaks"); seen.diagram = keyed("#memory");
    seen.fill = one('#peaks [data-key="memory_bandwidth_of_peak"] .meter span').style.width;
    seen.sentences = {};
    for (const tab of all("#figures .tabs button").filter(tab => tab.textContent !== "Counters")) {
      tab.click();
      for (const line of all("#figures tbody tr"))
        seen.sentences[line.dataset.key] = line.cells[0].querySelector("div")?.textContent ?? "";
    }"""


@pytest.fixture(scope="module")
def cards():
    return reference_data() / "cards"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, cards):
    folder = tmp_path_factory.mktemp("recorded")
    conflicts, padded = cards / "mi300x-transpose/conflicts", cards / "mi300x-transpose/padded"
    mended = page_of(folder, padded, "--baseline", conflicts)
    return browse(folder, mixbench=frame(page_of(folder, cards / "mi200-mixbench"), MIXBENCH, scheme="dark"),
                  mended=frame(mended, PAIR), phone=frame(mended, PHONE, 400),
                  spoilt=frame(page_of(folder, conflicts, "--baseline", padded), PAIR),
                  strided=frame(page_of(folder, cards / "mi300x-copy/strided"), ONE_KERNEL))


def test_every_kernel_of_mixbench_has_a_row_a_verdict_and_a_name_of_its_own(recorded):
    seen = recorded["mixbench"]
    assert len(set(seen["names"])) == 167
    assert "benchmark_func<HIP_vector_type<float, 2u>, 256, 8u, 512u>" in seen["names"]
    assert seen["cards"][:2] == ["wall", "verdict"] and seen["names"][0] in seen["verdict"]
    bounds = dict(zip(seen["names"], seen["bounds"]))
    assert [bounds[f"benchmark_func<double, 256, 8u, {n}u>"] for n in (1, 512)] == ["memory", "compute"]


def test_the_roofline_has_every_point_and_says_which_roofs_were_measured(recorded):
    seen = recorded["mixbench"]
    assert seen["points"] >= 128 and f"{seen['points']} of 167 kernels are drawn" in seen["roofline"]
    # roofline.csv has 1406.87 GB/s and 20438.5 GFLOP/s.
    assert [any(value in roof for roof in seen["roofs"]) for value in ("1.41 TB/s", "20.4 TFLOP/s")] == [True, True]
    assert "Solid roofs were measured (rocprof-compute)" in seen["roofline"] and seen["labels"]


def test_a_point_and_its_row_choose_each_other(recorded):
    seen, name = recorded["mixbench"], "benchmark_func<float, 256, 8u, 16u>"
    assert seen["rowChoseAPoint"].startswith(name + ": ") and name in seen["pointChoseRows"]
    assert re.search(r" [01]u>", seen["leftmost"]) and seen["rightmost"].endswith(" 512u>")


def test_the_filter_finds_names_as_shown_and_says_when_it_finds_none(recorded):
    seen = recorded["mixbench"]
    assert seen["unfound"] == [] and seen["noMatch"] == "No kernel matches “no such”."
    assert seen["doubles"] == [33, 33]


def test_the_heat_map_has_whole_names_and_says_where_it_stops(recorded):
    seen = recorded["mixbench"]
    assert seen["heat"] == [seen["names"][:12], "Show more (12 of 167 shown)"] and seen["heatGrown"] > 12


def test_keys_reach_rows_cells_and_dispatches_and_move_the_timeline(recorded, cards):
    seen = recorded["mixbench"]
    with open(cards / "mi200-mixbench/pmc_perf.csv") as file:
        third = list(csv.DictReader(file))[2]
    assert seen["below"] == seen["names"][5]
    assert re.match(r"TCC_\w+\[1\]: ", seen["cell"]) and seen["cell"].endswith(seen["names"][1])
    assert "(Dispatch_ID 2)" in seen["dispatch"] and seen["dispatchChose"] in third["Kernel_Name"]
    assert seen["moved"]


def test_a_tip_goes_when_something_scrolls(recorded):
    assert recorded["mixbench"]["tips"] == [False, True]


def test_a_pair_leads_with_its_change_and_its_columns_have_heads(recorded):
    mended, spoilt = recorded["mended"], recorded["spoilt"]
    assert mended["cards"][:4] == ["changes", "fates", "wall", "verdict"] and "new" not in mended["row"]
    assert any("mended" in fate and "conflict" in fate for fate in mended["fates"])
    assert mended["heads"][1:] == ["Baseline", "This run", "Change"]
    assert mended["conflicts"][2:] == ["0%", "-100.0%"] and spoilt["conflicts"][1::2] == ["0%", "from 0"]


def test_a_phone_has_every_figure_in_sight(recorded):
    seen = recorded["phone"]
    assert seen["width"] <= 400 and seen["hidden"] == []


def test_even_channels_do_not_glare_in_the_dark(recorded):
    assert max(map(float, re.findall(r"[\d.]+", recorded["mixbench"]["neutral"]))) < 0.4


def test_bars_diagram_and_sections_show_the_reports_own_figures(recorded, cards, tmp_path):
    seen = recorded["strided"]
    metrics = report_of(tmp_path, cards / "mi300x-copy/strided")["groups"][0]["metrics"]
    shares = {key: text for key, text in {**seen["bars"], **seen["diagram"]}.items() if re.fullmatch(r"[\d.]+%", text)}
    assert {"memory_bandwidth_of_peak", "l1_l2_bandwidth_of_peak", "l1_bandwidth_of_peak", "l2_hit_rate"} < set(shares)
    assert {key: float(text[:-1]) for key, text in shares.items()} == {
        key: pytest.approx(metrics[key]["value"], abs=0.051) for key in shares}
    assert float(seen["fill"][:-1]) == pytest.approx(metrics["memory_bandwidth_of_peak"]["value"], abs=0.01)
    assert {"memory_read", "l1_l2_read", "l1_traffic", "lds_traffic", "scalar_l2_traffic"} < set(seen["diagram"])
    assert set(seen["sentences"]) == set(metrics)
    assert [key for key, sentence in seen["sentences"].items() if not sentence] == []


def write_job(output):
    counters = {"FETCH_SIZE": 1.0, "WRITE_SIZE": 1.0,
                **{f"TCC_READ[{channel}]": 3300 if channel == 5 else 100 for channel in range(32)}}
    for rank in range(3):
        rows = [row(0, "slow(int)", ns=4000 * (rank + 1), **counters), row(1, HOSTILE, ns=900, **counters),
                row(2, "quick(int)", ns=100, **counters), row(3, "quick(int)", ns=100, **counters)]
        write_process(output, rows, rank=rank, pid=rank + 1, devices=[{**MI100, "arch": "gfx90a"}], command=[HOSTILE],
                      rows_lost=rank)


def write_times(path, times):
    with open(path, "w") as table:
        table.write("Dispatch_ID,Kernel_Name,Start_Timestamp,End_Timestamp\n")
        table.writelines(f"{n},{name},{n * 9000},{n * 9000 + ns}\n" for n, (name, ns) in enumerate(times))


JOB = """
    seen.byTime = names();
    press("Calls"); seen.byCalls = names();
    press("Calls"); seen.reversed = names();
    all("#groups tbody tr")[1].click(); seen.chosen = text("#figures .whole-name");
    const whole = picture();
    press("Zoom in"); seen.zoomed = picture() !== whole;
    key(one("#ranks svg"), "End");
    Object.assign(seen, {images: all("img").length, title: document.title, header: text("header"),
                         cells: all("#channels .cells span").map(node => node.dataset.tip), ranks: text("#ranks p"),
                         wires: texts("#memory .wire"), hatched: all("#memory .pipe.unmeasured").length,
                         bars: all("#peaks .share").map(node => node.dataset.key)});"""


STEP = """
    seen.parts = all("#wall .parts span").map(node => node.dataset.tip);
    seen.idle = texts("#idle .share");
    seen.copies = cells(one("#copies tbody tr"));
    seen.lanes = [0, 1, 2, 3, 4, 5, 6, 7].map(lane => {
      key(one("canvas"), lane ? "ArrowDown" : "ArrowRight");
      key(one("canvas"), "Home");
      return text("#timeline .readout");
    });
    seen.images = all("img").length;"""


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    write_job(folder / "job")
    for name, writes in {"alike": (40, 40, 40), "unlike": (40, 2560, 40)}.items():
        write_process(folder / name, [row(2 * n, ns=500, TCC_WRITE=count) for n, count in enumerate(writes)],
                      [row(n, ns=500, TCC_HIT=30, TCC_MISS=10) for n in (1, 3, 5)], pass_count=2)
    for rank in range(2):
        write_process(folder / "cpu", rank=rank, pid=rank + 1, devices=[],
                      run={"seconds": 1.0 + rank, "counters": {"PAPI_TOT_INS": 5000}})
    others = [(f"kernel{n}", 100_000) for n in range(20_000)]
    write_times(folder / "before.csv", [*others, ("slowed", 93_000)])
    write_times(folder / "after.csv", [*others, ("slowed", 2_090_000)])
    write_step(folder / "step", rank=0)
    write_timed(folder / "step", [kernel(0, 500)], rank=1, pid=8, copies=[], hip_calls=[], mpi_calls=[],
                ranges=[ranged(["outer", HOSTILE], 100, 200), ranged(["outer"], 0, 500)])
    write_timed(folder / "calls", mpi_calls=[span("MPI_Send", 0, 30, 8)])
    figures = 'seen.figures = [figure("l2_hit_rate")[1], figure("mean_time")[1]];'
    return browse(
        folder, job=frame(page_of(folder, "job"), JOB),
        ranks=frame(page_of(folder, "job", "--by", "rank"), 'seen.swatches = all("#groups .swatch").length;'),
        step=frame(page_of(folder, "step"), STEP), calls=frame(page_of(folder, "calls"), ""),
        alike=frame(page_of(folder, "alike"), figures), unlike=frame(page_of(folder, "unlike"), figures),
        cpu=frame(page_of(folder, "cpu", "--baseline", "cpu"), 'seen.run = texts("#run td");'),
        many=frame(page_of(folder, "after.csv", "--baseline", "before.csv"), """
            seen.first = cells(one("#groups tbody tr")); seen.rows = names().length; seen.said = text("#groups p");
            key(all("#groups tbody tr").at(-1), "ArrowDown"); seen.turned = text("#groups .pager");"""))


def test_the_page_sorts_zooms_and_keeps_names_as_text(generated):
    seen = generated["job"]
    assert (seen["byTime"][0], seen["byCalls"][0], seen["reversed"][2]) == ("slow", "quick", "quick")
    assert seen["chosen"] == HOSTILE and seen["images"] == 0 and seen["title"] != "taken" and seen["zoomed"]
    assert HOSTILE in seen["header"] and "Test GPU" in seen["header"] and "Partial" in seen["header"]
    assert len(seen["cells"]) == 3 * 32 and seen["cells"][5].startswith("TCC_READ[5]: 3,300")
    assert "Rank 2 takes 1.44 times the median" in seen["ranks"] and "Rank 2: 13.1 µs in 4 dispatches" in seen["ranks"]


def test_what_was_not_measured_is_not_drawn_as_zero(generated):
    seen = generated["job"]
    assert seen["wires"][:-1] == ["not measured"] * 7 and seen["hatched"] == 7 and "1 KiB read" in seen["wires"][-1]
    assert seen["bars"] == ["memory_bandwidth_of_peak"] and "roofline" not in seen["cards"]


def test_the_page_has_the_split_and_a_lane_for_each_kind(generated):
    seen = generated["step"]
    assert seen["parts"] == ["rank 0\nKernels: 300 µs, 30.0%", "rank 0\nCopies: 150 µs, 15.0%",
                             "rank 0\nMPI: 200 µs, 20.0%", "rank 0\nIdle GPU: 350 µs, 35.0%",
                             "rank 1\nKernels: 500 µs, 100%"]
    assert seen["idle"][:2] == ["MPI_Allreduce200 µs", "range I/O150 µs"] and seen["images"] == 0
    assert seen["copies"] == ["host-to-device", "1", "200 µs", "3.81 MiB", "20 GB/s"]
    assert seen["lanes"][:5] == [
        "I/O: 150 µs, from 800 µs on rank 0, ranges", "MPI_Allreduce: 250 µs (16 B), from 550 µs on rank 0, MPI calls",
        "hipMalloc: 100 µs (1 MiB), from 0 ns on rank 0, HIP calls",
        "host-to-device: 200 µs (3.81 MiB), from 100 µs on rank 0, copies",
        "work: 200 µs (Dispatch_ID 0), from 250 µs on rank 0, GPU 2"]
    assert seen["lanes"][6].endswith("<!--: 100 µs, from 100 µs on rank 1, ranges 2")
    assert generated["calls"]["cards"] == ["wall", "idle", "timeline", "mpi"]


def test_many_calls_are_merged_and_leave_the_kernels_as_they_are(tmp_path):
    count = 50_000
    write_timed(tmp_path / "out", [kernel(0, 5), kernel(6, 9)],
                hip_calls=[span("hipMemcpy", 3 * n, 3 * n + 2, 8) for n in range(count)])
    data = data_of(page_of(tmp_path, "out"))
    [spans] = [one["spans"] for one in data["other_timelines"] if one["kind"] == "hip_calls"]
    assert len(spans) <= 7 * 20_000 and data["timeline"]["slice"] == 0
    assert (sum(spans[4::7]), sum(spans[5::7]), sum(spans[6::7])) == (2000 * count, count, 8 * count)


def test_a_rank_has_no_kernels_colour(generated):
    assert generated["ranks"]["swatches"] == 0


def test_the_page_marks_a_figure_from_unlike_work_as_an_estimate(generated):
    assert generated["alike"]["figures"] == ["(3) 75.0%", "500 ns"]
    assert generated["unlike"]["figures"] == ["(3) ~75.0%", "500 ns"]


def test_a_page_of_run_counters_alone_has_no_empty_charts(generated):
    assert generated["cpu"]["cards"] == ["ranks", "run"]
    assert generated["cpu"]["run"][7:] == ["PAPI_TOT_INS", "5,000", "5,000", "5,000", "10,000", "2 ranks", "same"]


def test_a_page_of_too_many_kernels_says_so_and_keeps_the_baseline_of_those_it_holds(generated):
    seen = generated["many"]
    assert seen["first"][0] == "slowed" and "93 µs" in seen["first"] and seen["first"][-1].startswith("×22.5")
    assert seen["rows"] == 200 and "of 20,001" in seen["said"] and seen["turned"].startswith("201 to 400 of ")


def test_many_dispatches_are_merged_without_losing_time(tmp_path):
    count = 200_000
    write_times(tmp_path / "many.csv", ((f"kernel{n % 1500}", 4000) for n in range(count)))
    timeline = data_of(page_of(tmp_path, "many.csv"))["timeline"]
    spans = timeline["spans"]
    assert timeline["slice"] > 0 and len(spans) <= 7 * 40_000
    assert (sum(spans[4::7]), sum(spans[5::7])) == (4000 * count, count)


def test_the_page_refers_to_nothing_outside_and_a_place_that_cannot_take_it_is_named(tmp_path):
    write_process(tmp_path / "out", [row(0)])
    assert "copy" in pmctap("report", "out", "--html", "page.html", cwd=tmp_path).stdout
    page = (tmp_path / "page.html").read_text()
    assert re.findall(r"https?://[^\s\"]*|src=|href=|url\(", page) == ["http://www.w3.org/2000/svg"]
    assert "absent/page.html" in pmctap("report", "out", "--html", "absent/page.html", cwd=tmp_path, status=2).stderr
