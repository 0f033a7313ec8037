"""The order in which a kernel's dispatches take the passes."""
from collections import defaultdict

import pytest

from fingerprint import kernel_of, profile, programs_own
from harness import PMCTAP, gpu, read_rows, run, workload

PASSES = 3
# The L2 counts four events at once.
COUNTERS = "TCC_HIT,TCC_MISS,TCC_READ,TCC_WRITE,TCC_REQ,TCC_ATOMIC,TCC_WRITEBACK,TCC_EA_RDREQ,TCC_EA_WRREQ"


def order_of_passes(tmp_path, name):
    run([*gpu(arch="gfx908"), PMCTAP, "run", "-c", COUNTERS, "-o", name, "--", workload("vcopy"), "--elements", 256,
         "--launches", 12 * PASSES**2], tmp_path)
    return [int(row["Pass"]) for row in programs_own(read_rows(tmp_path / name / "pmc_perf.csv"))]


def test_each_round_has_every_pass_in_an_order_that_repeats_and_follows_no_period(tmp_path):
    order = order_of_passes(tmp_path, "one")
    assert order == order_of_passes(tmp_path, "two") and order[:PASSES] == list(range(PASSES))
    for start in range(0, len(order), PASSES):
        assert sorted(order[start:start + PASSES]) == list(range(PASSES))
    for place in range(PASSES):
        assert [order[place::PASSES].count(number) for number in range(PASSES)] == [12] * PASSES
    for period in range(2, 2 * PASSES**2 + 1):
        assert order[period:] != order[:-period]


def passes_by(outcome, key):
    """For each key, the passes that its rows counted, in order. Each pass has four of the L2's events."""
    passes = defaultdict(list)
    for row in outcome.rows:
        passes[key(row)].append(next(number for number in range(3) if f"TCC:{4 * number + 1}" in row))
    return passes


THREE_PASSES = ",".join(f"TCC:{event}" for event in range(1, 13))


def test_each_level_of_a_multigrid_cycle_goes_through_all_passes(tmp_path):
    outcome = profile(tmp_path, "repeat:3 [ grid:64 launch grid:16 launch grid:4 launch ]", counters=THREE_PASSES)
    passes = passes_by(outcome, lambda row: row["Grid_Size"])
    assert passes == {"64": [0, 1, 2], "16": [1, 2, 0], "4": [2, 0, 1]}


def test_a_kernel_whose_every_launch_has_a_new_shape_goes_through_all_passes(tmp_path):
    outcome = profile(tmp_path, "repeat:4 [ kernel:0 launch kernel:1 launch:2 ]", counters=THREE_PASSES)
    passes = passes_by(outcome, kernel_of)
    assert passes["add<0>"][:3] == passes["add<1>"][:3] == sorted(passes["add<1>"][3:6]) == [0, 1, 2]


@pytest.mark.runtime
def test_more_counters_than_fit_take_turns_and_no_cell_is_made_up(tmp_path):
    names = ["TCC_HIT", "TCC_MISS", "TCC_READ", "TCC_WRITE", "TCC_RW_REQ"]
    elements = 4096
    outcome = profile(tmp_path, [workload("vcopy"), "--elements", elements], on={"arch": "gfx908", "counters": None},
                      counters=",".join(names))
    warning, summary = outcome.messages.splitlines()
    assert "2 passes" in warning and "--passes replay" in warning and "3 rows in" in summary
    measured = [[name for name in names if name in row] for row in outcome.rows]
    assert sorted(measured[0] + measured[1]) == sorted(names) and measured[2] in measured[:2]
    lines = elements * 8 // 64
    expected = {"TCC_HIT": 0, "TCC_MISS": 2 * lines, "TCC_READ": lines, "TCC_WRITE": lines, "TCC_RW_REQ": 2 * lines}
    assert all(int(row[name]) == expected[name] for row, some in zip(outcome.rows, measured) for name in some)
