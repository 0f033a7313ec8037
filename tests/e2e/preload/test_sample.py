"""--sample: which launches are counted, and what becomes of the others."""
import json
from collections import Counter

import pytest

from fingerprint import SCRIPTED, assert_own_counts, flags, kernel_of, profile, programs_own
from harness import PMCTAP, direct_only, gpu, read_rows, run

# The L2 counts four events at once, so these take three passes.
EVENTS = [f"TCC[0]:{event}" for event in range(1, 13)]


def places(rows, is_wanted):
    return [place for place, row in enumerate(rows) if is_wanted(row)]


def drawn(rows):
    return places(rows, lambda row: "drawn" in flags(row))


def counted(row):
    """How many of the events the row has. Each must be its own kernel's."""
    cells = {number: int(row[name]) for number, name in enumerate(EVENTS, 1) if row.get(name)}
    assert cells == {number: int(row["Grid_Size"]) * 10**8 + 9 * 10**6 + number * 1000 for number in cells}
    return len(cells)


def test_one_launch_of_each_block_is_drawn_out_of_step_with_any_period(tmp_path):
    script = "quiet repeat:1001 [ grid:64 launch grid:128 launch ]"
    draws = []
    for run_id, rank in (("one", 0), ("one", 1), ("other", 0)):
        folder = tmp_path / f"{run_id}-{rank}"
        folder.mkdir()
        outcome = profile(folder, script, env={"PMI_RANK": rank, "PMI_SIZE": 2}, sample=10, run_id=run_id)
        outcome.assert_finished()
        for grid in ("64", "128"):
            rows = [row for row in programs_own(outcome.rows) if row["Grid_Size"] == grid]
            assert len(rows) == 1001 and all(int(row["End_Timestamp"]) > 0 for row in rows)
            assert [(place - 1) // 10 for place in drawn(rows)] == list(range(100))
            assert places(rows, lambda row: row.get("TCC_WRITE")) == [0, *drawn(rows)]
            assert_own_counts(rows[place] for place in [0, *drawn(rows)])
            for period in (2, 3, 5):
                phases = Counter(place % period for place in drawn(rows))
                assert min(phases[phase] for phase in range(period)) >= 40 / period
            draws.append(set(drawn(rows)))
    assert all(len(one & other) < 25 for one in draws for other in draws if one is not other)


def test_processes_of_one_run_without_ranks_draw_apart(tmp_path):
    draws = []
    for folder in (tmp_path / "one", tmp_path / "other"):
        folder.mkdir()
        draws.append(drawn(programs_own(profile(folder, "quiet grid:64 launch:301", sample=10, run_id="same").rows)))
    assert [len(places) for places in draws] == [30, 30] and draws[0] != draws[1]


@pytest.mark.parametrize("passes, first, each", [
    ("rotate", [4, 4, 4], 4), pytest.param("kernel", [12], 12, marks=direct_only("it replays no kernels")),
    ("replay", [12], 12)])
def test_every_pass_is_drawn_and_the_report_scales_it(tmp_path, passes, first, each):
    run([*gpu(counters="fingerprint"), PMCTAP, "run", "-c", ",".join(EVENTS), "--passes", passes, "--sample", 10, "--",
         SCRIPTED, "quiet", "grid:64", "launch:121"], tmp_path)
    rows = programs_own(read_rows(tmp_path / "pmctap-out/pmc_perf.csv"))
    assert (len(rows), len(drawn(rows))) == (121, 12)
    expected = {**dict(enumerate(first)), **dict.fromkeys(drawn(rows), each)}
    assert [counted(row) for row in rows] == [expected.get(place, 0) for place in range(121)]
    report = json.loads(run([PMCTAP, "report", "pmctap-out", "--format", "json"], tmp_path).stdout)
    [group] = [group for group in report["groups"] if group["calls"] == 121]
    assert (report["partial"], report["flagged"]) == (False, 0)
    assert [(figure["value"], figure["margin"]) for figure in group["counters"].values()] == [
        (64 * 10**8 + 9 * 10**6 + number * 1000, 0) for number in range(1, 13)]


@pytest.mark.runtime
@pytest.mark.sanitizers
def test_a_drawn_launch_has_the_gpu_to_itself_among_busy_streams(tmp_path):
    threads = " ".join(f"thread [ stream:{n} kernel:{n} grid:{64 * n} launch:601 ]" for n in (1, 2, 3))
    outcome = profile(tmp_path, f"quiet {threads} join", on={"kernel_ns": 20000}, sample=20)
    outcome.assert_finished()
    rows = programs_own(outcome.rows)
    with_counts = [row for row in rows if row.get("TCC_WRITE")]
    assert (len(rows), len(drawn(rows)), len(with_counts), outcome.info["warnings"]) == (1803, 90, 93, [])
    assert_own_counts(with_counts)


def test_launches_that_are_not_drawn_run_side_by_side(tmp_path):
    """These pairs end only if both kernels are on the GPU at once."""
    pairs = " ".join(f"stream:1 kernel-meets:{flag} stream:2 kernel-meets:{flag} sync" for flag in range(2, 7))
    outcome = profile(tmp_path, f"grid:1 stream:1 kernel-meets:1,1 stream:2 launch sync {pairs}", sample=1000000)
    rows = [row for row in outcome.rows if kernel_of(row) == "meet"]
    assert [bool(row.get("TCC_WRITE")) for row in rows] == [True] + [False] * 10
    assert not any(map(flags, rows)) and outcome.info["warnings"] == []


@pytest.mark.parametrize("settings", [{"sample": 1000000}, {"exclude_kernels": "meet"}], ids=str)
def test_a_counted_launch_does_not_part_the_uncounted_one_before_it_from_its_partner(tmp_path, settings):
    outcome = profile(tmp_path, "grid:1 stream:1 kernel-meets:1,1 sync kernel-meets:2 kernel:1 launch "
                                "stream:2 kernel-meets:2 sync", **settings)
    rows = programs_own(outcome.rows)
    assert not any(map(flags, rows)) and outcome.info["warnings"] == []
    [between] = [row for row in rows if kernel_of(row) != "meet"]
    assert_own_counts([between])


@direct_only("it replays no kernels")
def test_a_diagnosis_replays_the_first_launches_and_those_drawn(tmp_path):
    result = run([*gpu(), PMCTAP, "diagnose", "--sample", 10, "--format", "json", "--",
                  SCRIPTED, "quiet", "grid:64", "launch:33"], tmp_path)
    rows = programs_own(read_rows(tmp_path / "pmctap-out/pmc_perf.csv"))
    assert places(rows, lambda row: row["TCC_HIT"]) == [0, 1, 2, *drawn(rows)] and len(drawn(rows)) == 3
    report = json.loads(result.stdout[result.stdout.index("{"):])
    [group] = [group for group in report["groups"] if group["calls"] == 33]
    assert group["counters"]["TCC_HIT"]["measured"] == 6 and group["counters"]["TCC_HIT"]["margin"] >= 0
