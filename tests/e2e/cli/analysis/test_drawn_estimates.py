"""What reports make of the rows of --sample, on generated rows whose true totals are known."""
import csv
import json
import random
import statistics

import pytest

from generated_results import pmctap, row, write_table
from harness import PMCTAP, run

COLD = 10**6


def launches(kernel, counts, drawn, ns=lambda number: 500):
    """The first is counted, as are those in `drawn`. Each of `counts` is a launch's cells."""
    return [row(number, kernel, ns=ns(number), Flags="drawn" if number in drawn else "",
                **{name: value if number == 0 or number in drawn else "" for name, value in cells.items()})
            for number, cells in enumerate(counts)]


def groups(folder, *options, env=None):
    printed = run([PMCTAP, "report", "t.csv", "--format", "json", *options], folder, env).stdout
    return {group["name"]: group for group in json.loads(printed)["groups"]}


def write_small(folder):
    """A cold first launch, and 100 later ones of which three were drawn."""
    counts = [{"TCC_WRITE": {0: COLD, 10: 90, 50: 100, 90: 110}.get(number, 100)} for number in range(101)]
    write_table(folder / "t.csv", launches("a()", counts, {10, 50, 90}, ns=lambda number: 500 if number else 50500))


# Four launches were measured, and the mean of three, with a standard deviation of 10, stands for 97.
SMALL_MEAN = (COLD + 100 * 100) / 101
SMALL_NS = (50500 + 100 * 500) / 101
SMALL_MARGIN = 4.303 * 10 * (97 * 97 / 3 + 97) ** 0.5 / 101


def test_a_first_launch_speaks_for_itself_alone(tmp_path):
    write_small(tmp_path)
    (tmp_path / "own.txt").write_text("metric per_ns TCC_WRITE / time\n")
    group = groups(tmp_path, "--definitions", "own.txt")["a()"]
    figure = group["counters"]["TCC_WRITE"]
    assert (figure["value"], figure["margin"]) == pytest.approx((SMALL_MEAN, SMALL_MARGIN))
    assert (figure["measured"], figure["calls"], group["flagged"]) == (4, 101, 0)
    rate = group["metrics"]["per_ns"]
    assert (rate["value"], rate["margin"]) == pytest.approx((SMALL_MEAN / SMALL_NS, SMALL_MARGIN / SMALL_NS))
    assert "margin" not in group["metrics"]["total_time"]


def test_every_form_gives_the_margin(tmp_path):
    write_small(tmp_path)
    rows = csv.DictReader(pmctap("report", "t.csv", "--format", "csv", cwd=tmp_path).stdout.splitlines())
    margins = {cells["metric"]: cells["margin"] for cells in rows}
    assert (float(margins["TCC_WRITE"]), margins["total_time"]) == (pytest.approx(SMALL_MARGIN), "")
    # Without the cold launch, the same draw is 24% unsure.
    for form in ("text", "markdown"):
        text = pmctap("report", "t.csv", "--dispatches", "1-", "--format", form, cwd=tmp_path).stdout
        assert "100 +-24%" in text and "95% margin" in text and "flagged" not in text
    pmctap("report", "t.csv", "--dispatches", "1-", "--html", "page.html", cwd=tmp_path)
    assert "[100, 3, 100, 1, 24.4" in (tmp_path / "page.html").read_text()


def test_one_draw_has_no_margin_to_give(tmp_path):
    write_table(tmp_path / "t.csv", launches("a()", [{"TCC_WRITE": 7}] * 20, {5}))
    assert groups(tmp_path)["a()"]["counters"]["TCC_WRITE"]["margin"] is None
    assert "7 +-?" in pmctap("report", "t.csv", cwd=tmp_path).stdout


def test_check_takes_the_median_of_the_later_launches(tmp_path):
    counts = [{"TCC_WRITE": 100 if number else COLD} for number in range(20)]
    write_table(tmp_path / "all.csv", [row(number, "a()", **cells) for number, cells in enumerate(counts)])
    write_table(tmp_path / "t.csv", launches("a()", counts, {5}))
    pmctap("check", "all.csv", "--baseline", "b.json", "--update", cwd=tmp_path)
    pmctap("check", "t.csv", "--baseline", "b.json", cwd=tmp_path)
    for rule, status in [("TCC_WRITE >= 100", 0), ("TCC_WRITE <= 100", 1)]:
        (tmp_path / "rules").write_text(f"a: {rule}\n")
        pmctap("check", "t.csv", "--expect", "rules", cwd=tmp_path, status=status)


def test_the_interval_holds_the_truth_19_times_in_20_on_any_number_of_cores(tmp_path):
    chance, rows, truth = random.Random(1), [], {}
    for kernel in range(200):
        counts = [{"TCC_HIT": round(chance.gauss(1000, 200)), "TCC_MISS": round(chance.gauss(500, 100))}
                  for _ in range(81)]
        counts[0]["TCC_MISS"] = 20000
        hits, misses = (sum(cells[name] for cells in counts) for name in counts[0])
        truth[f"k{kernel}()"] = {"TCC_MISS": misses / 81, "l2_hit_rate": 100 * hits / (hits + misses)}
        rows += launches(f"k{kernel}()", counts, {block + chance.randrange(10) for block in range(1, 81, 10)})
    chance.shuffle(rows)
    write_table(tmp_path / "t.csv", rows)
    found = groups(tmp_path, env={"PMCTAP_WORKERS": 1})
    shared = groups(tmp_path, env={"PMCTAP_WORKERS": 3, "PMCTAP_SHARE_BYTES": 200000})
    for kind, key, least, most in [("counters", "TCC_MISS", 182, 197), ("metrics", "l2_hit_rate", 186, 200)]:
        errors = [found[name][kind][key]["value"] - truth[name][key] for name in truth]
        margins = [found[name][kind][key]["margin"] for name in truth]
        assert least <= sum(abs(error) <= margin for error, margin in zip(errors, margins)) <= most
        assert abs(statistics.mean(errors)) < 3 * statistics.stdev(errors) / len(errors) ** 0.5
        assert statistics.mean(margins) < 4 * statistics.stdev(errors)
        for member in ("value", "margin"):
            assert [shared[name][kind][key][member] for name in truth] == pytest.approx(
                [found[name][kind][key][member] for name in truth])
