"""Ranges, pausing and filters; and the explanation when they, or anything else, leave nothing."""
import pytest

from cpu_support import CLOCK
from fingerprint import COUNTERS, assert_own_counts, grids, kernel_of, profile, programs_own
from harness import read_rows


def regions(rows):
    return [row.get("Region", "") for row in rows]


@pytest.mark.sanitizers
def test_ranges_label_rows_in_a_column_of_their_own_and_survive_the_merge(tmp_path):
    outcome = profile(tmp_path, 'launch push:solve launch push:a,"b" launch thread [ launch ] join pop pop pop '
                                "push:output launch pop start:phase thread [ push:own launch ] join launch stop launch")
    outcome.assert_whole()
    expected = ["", "solve", 'solve/a,"b"', "", "output", "phase/own", "phase", ""]
    assert regions(outcome.rows) == expected
    outcome.merge()
    joined = read_rows(outcome.output / "pmc_perf.csv")
    assert regions(joined) == expected and {kernel_of(row) for row in joined} == {"add<0>"}


def test_ranges_that_are_never_closed_do_not_grow_without_end(tmp_path):
    outcome = profile(tmp_path, "repeat:1000 [ push:r ] launch repeat:999 [ pop ] launch")
    assert regions(outcome.rows) == ["/".join("r" * 64), "r"]


@pytest.mark.sanitizers
def test_pausing_holds_for_the_process_or_for_one_thread(tmp_path):
    outcome = profile(tmp_path, "launch resume launch pause pause launch thread [ launch resume:thread launch ] join "
                                "resume launch pause:thread launch thread [ launch ]", start_paused=1)
    assert grids(outcome.rows) == [2, 5, 6, 8]
    assert_own_counts(outcome.rows)
    outcome.assert_finished()


# Grid sizes 1 to 12, by two kernels in turn on two streams; 5 to 12 are inside a range, and 9 to 12 on the second GPU.
PAIRS = "repeat:2 [ stream:1 kernel:0 launch stream:2 kernel:1 launch ]"
SCRIPT = f"{PAIRS} push:main push:solve {PAIRS} pop device:1 {PAIRS}"


@pytest.mark.parametrize("settings, expected", [
    ({"kernels": "add<[01]>", "exclude_kernels": "<0>"}, [2, 4, 6, 8, 10, 12]),
    ({"regions": "^solve$"}, [5, 6, 7, 8]),
    ({"regions": "main", "iterations": "1,4"}, [5, 6, 11, 12]),
    ({"dispatches": "0-5/2,10-"}, [1, 3, 5, 11, 12]),
    ({"kernels": "<1>", "iterations": "2-3"}, [4, 6]),
    ({"gpus": "1"}, [9, 10, 11, 12]),
], ids=["names", "regions", "iterations-start-inside-the-range", "dispatches", "iterations", "gpus"])
def test_filters_choose_rows_and_the_other_kernels_stay_out_of_their_counts(tmp_path, settings, expected):
    outcome = profile(tmp_path, SCRIPT, on={"gpus": 2, "kernel_ns": 2000000}, counters=f"{COUNTERS},{CLOCK}",
                      **settings)
    assert grids(outcome.rows) == expected
    assert [int(row["Dispatch_ID"]) + 1 for row in outcome.rows] == expected
    assert all(row[CLOCK] for row in outcome.rows) and outcome.info["warnings"] == []
    assert_own_counts(outcome.rows)
    outcome.assert_finished()


@pytest.mark.parametrize("script, settings, explanation", [
    ("launch", {"kernels": "nothing"}, "the filters matched none of the dispatches"),
    ("launch", {"gpus": "5"}, "the filters matched none of the dispatches"),
    ("launch", {"start_paused": 1}, "counting was paused for every dispatch"),
    ("stream:1 capture-only", {}, "but none reached a queue"),
], ids=["kernels", "gpus", "paused", "no-dispatches"])
def test_an_empty_result_is_explained(tmp_path, script, settings, explanation):
    outcome = profile(tmp_path, script, **settings)
    assert outcome.rows == [] and explanation in outcome.messages
    assert explanation in outcome.merge()


def test_counters_that_all_read_zero_are_explained(tmp_path):
    outcome = profile(tmp_path, "launch:2", on={"counters": None}, counters="SQ_INSTS_LDS")
    assert [row["SQ_INSTS_LDS"] for row in outcome.rows] == ["0", "0"]
    assert "every GPU counter read zero" in outcome.messages


def test_a_later_pass_of_a_replay_may_be_all_zero(tmp_path):
    first_pass = ",".join(f"SQ:{event}" for event in range(25, 33))
    outcome = profile(tmp_path, "launch", on={"counters": None}, counters=f"{first_pass},SQ_INSTS_LDS", **{"pass": 1})
    assert [row["SQ_INSTS_LDS"] for row in outcome.rows] == ["0"] and outcome.info["warnings"] == []


def test_a_program_that_clears_the_tool_variables_is_profiled_all_the_same(tmp_path):
    profile(tmp_path, "unset:HSA_TOOLS_LIB unset:HSA_TOOLS_ROCPROFILER_V1_TOOLS launch").assert_whole()


def test_a_runtime_that_never_loads_the_hook_is_explained(tmp_path):
    outcome = profile(tmp_path, "unset:HSA_TOOLS_LIB start-hsa-privately launch")
    if outcome.rows:
        pytest.skip("this runtime finds its tools without any variable")
    assert outcome.messages.count("the HSA runtime never loaded pmctap") == 1


def test_a_range_selects_however_many_others_are_open(tmp_path):
    outcome = profile(tmp_path, "repeat:70 [ push:other ] launch push:wanted push:other launch pop pop launch "
                                "repeat:70 [ pop ] start:wanted repeat:70 [ start:other ] launch", regions="wanted")
    assert grids(programs_own(outcome.rows)) == [outcome.launches[1].grid, outcome.launches[3].grid]
