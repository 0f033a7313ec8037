"""The order in which a kernel's dispatches take the passes."""
from fingerprint import programs_own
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
