"""pmctap report --html, in headless Chromium."""
import html
import json
import os
import re
import shutil

import pytest

from generated_results import MI100, pmctap, row, write_process
from harness import run

HOSTILE = "</script><img src=x onerror=\"document.title='taken'\"><!--"
# Goes before the page's own script, to hear of its errors.
LISTENER = "<script>const errors = []; addEventListener('error', event => errors.push(event.message));</script>"
# Goes after it. `steps` uses the page as a person would, and returns what it saw.
DRIVER = """<script>
const all = selector => [...document.querySelectorAll(selector)];
const texts = selector => all(selector).map(node => node.textContent);
const press = text => all("button").find(button => button.textContent === text).click();
const names = () => texts("#groups tbody td:first-child");
const painted = () => {
  const canvas = all("canvas")[0];
  const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  return pixels.filter((red, i) => i %% 4 === 0 && red === 0x3b && pixels[i + 1] === 0x78).length;
};
addEventListener("load", () => {
  const seen = {cards: all("section").map(node => node.id), ...(() => {%s})()};
  document.body.innerHTML = "<pre id=seen></pre>";
  document.getElementById("seen").textContent = JSON.stringify({...seen, errors});
});
</script>"""


def browse(result, steps, *options):
    browser = shutil.which("chromium")
    if not browser and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    folder = result.parent
    pmctap("report", result, "--html", "page.html", *options, cwd=folder)
    page = (folder / "page.html").read_text().replace("<body>", "<body>" + LISTENER, 1)
    (folder / "driven.html").write_text(page.replace("</body>", DRIVER % steps + "</body>"))
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
             "--disable-component-update", "--disable-sync", "--window-size=1200,900",
             f"--user-data-dir={folder / 'profile'}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    document = run([browser, *flags, "--dump-dom", (folder / "driven.html").as_uri()], folder).stdout
    seen = json.loads(html.unescape(re.search(r'<pre id="seen">(.*?)</pre>', document, re.DOTALL).group(1)))
    assert seen["errors"] == []
    return seen


def page_data(folder):
    return json.loads(re.search(r'id="data">(.*?)</script>', (folder / "page.html").read_text(), re.DOTALL).group(1))


def test_the_page_draws_every_chart_sorts_and_keeps_names_as_text(tmp_path):
    counters = {"FETCH_SIZE": 1.0, "WRITE_SIZE": 1.0, "VECTOR_FLOPS_FP64": 4096.0,
                **{f"TCC_READ[{channel}]": 3300 if channel == 5 else 100 for channel in range(32)}}
    for rank in range(3):
        rows = [row(0, "slow(int)", ns=4000 * (rank + 1), **counters), row(1, HOSTILE, ns=900, **counters),
                row(2, "quick(int)", ns=100, **counters), row(3, "quick(int)", ns=100, **counters)]
        write_process(tmp_path / "out", rows, rank=rank, pid=rank + 1, devices=[{**MI100, "arch": "gfx90a"}],
                      command=[HOSTILE], rows_lost=rank)
    seen = browse(tmp_path / "out", """
        const seen = {byTime: names(), whole: painted()};
        press("Calls"); seen.byCalls = names();
        press("Calls"); seen.reversed = names();
        all("#groups tbody tr")[1].click(); seen.chosen = texts("#figures code");
        const filter = all("#groups input")[0];
        filter.value = "QUI"; filter.dispatchEvent(new Event("input")); seen.filtered = names();
        press("Zoom in"); press("Zoom in"); seen.zoomed = painted();
        return {...seen, images: all("img").length, title: document.title, header: texts("header")[0],
                cells: all("#channels .cells span").map(node => node.dataset.tip), ranks: texts("#ranks p")[0],
                points: all("#roofline circle").map(node => node.dataset.tip)};""")
    assert seen["cards"] == ["findings", "groups", "timeline", "roofline", "channels", "ranks"]
    assert (seen["byTime"][0], seen["byCalls"][0], seen["reversed"][2]) == ("slow", "quick", "quick")
    assert seen["filtered"] == ["quick"] and seen["chosen"] == [HOSTILE]
    assert seen["images"] == 0 and seen["title"] != "taken"
    assert HOSTILE in seen["header"] and "Test GPU" in seen["header"] and "Partial" in seen["header"]
    assert seen["whole"] > 1000 and seen["zoomed"] != seen["whole"]
    assert len(seen["cells"]) == 3 * 32 and seen["cells"][5].startswith("TCC_READ[5]: 3,300")
    assert seen["points"][0] == "slow\n512 MFLOP/s, 2 FLOP/byte"
    assert "Rank 2 takes 1.44 times the median" in seen["ranks"]


@pytest.mark.parametrize("writes, mark", [((40, 40, 40), ""), ((40, 2560, 40), "~")], ids=["alike", "unlike"])
def test_the_page_marks_a_figure_from_unlike_work_as_an_estimate(tmp_path, writes, mark):
    write_process(tmp_path / "out", [row(2 * n, ns=500, TCC_WRITE=count) for n, count in enumerate(writes)],
                  [row(n, ns=500, TCC_HIT=30, TCC_MISS=10) for n in (1, 3, 5)], pass_count=2)
    seen = browse(tmp_path / "out", """
        const cells = line => [...line.cells].map(cell => cell.textContent);
        return {figures: Object.fromEntries(all("#figures tr").map(cells))};""")
    assert seen["figures"]["L2 hit rate"] == f"(3) {mark}75.0%"
    assert seen["figures"]["Mean"] == "500 ns"


def test_a_page_of_run_counters_alone_has_no_empty_charts(tmp_path):
    for rank in range(2):
        write_process(tmp_path / "out", rank=rank, pid=rank + 1, devices=[],
                      run={"seconds": 1.0 + rank, "counters": {"PAPI_TOT_INS": 5000}})
    seen = browse(tmp_path / "out", 'return {run: texts("#run td")};', "--baseline", "out")
    assert seen["cards"] == ["ranks", "run"]
    assert seen["run"][7:] == ["PAPI_TOT_INS", "5,000", "5,000", "5,000", "10,000", "2 ranks", "same"]


def test_many_dispatches_are_merged_without_losing_time(tmp_path):
    count = 200_000
    with open(tmp_path / "many.csv", "w") as table:
        table.write("Dispatch_ID,Kernel_Name,Start_Timestamp,End_Timestamp\n")
        table.writelines(f"{n},kernel{n % 1500},{n * 9000},{n * 9000 + 4000}\n" for n in range(count))
    seen = browse(tmp_path / "many.csv", 'return {rows: names().length, timeline: texts("#timeline")[0]};',
                  "--baseline", "many.csv")
    assert seen["rows"] == 200 and "merged in slices" in seen["timeline"]
    spans = page_data(tmp_path)["timeline"]["spans"]
    assert len(spans) <= 6 * 40_000 and (sum(spans[4::6]), sum(spans[5::6])) == (4000 * count, count)


def test_the_page_refers_to_nothing_outside_and_a_place_that_cannot_take_it_is_named(tmp_path):
    write_process(tmp_path / "out", [row(0)])
    assert "copy" in pmctap("report", "out", "--html", "page.html", cwd=tmp_path).stdout
    page = (tmp_path / "page.html").read_text()
    assert re.findall(r"https?://[^\s\"]*|src=|href=|url\(", page) == ["http://www.w3.org/2000/svg"]
    assert "absent/page.html" in pmctap("report", "out", "--html", "absent/page.html", cwd=tmp_path, status=2).stderr
