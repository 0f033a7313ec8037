"""A program that writes its own HSA packets runs as it would alone."""
from collections import Counter

import pytest

from fingerprint import COLUMNS, COUNTERS, assert_own_counts, flags, grids, profile, programs_own
from harness import workload


def scenario(folder, name, **options):
    """The outcome, and the rows after the one that loads the kernels."""
    outcome = profile(folder, [workload("own_packets"), name], **options)
    assert outcome.result.stdout == f"{name}: correct\n"
    outcome.assert_finished()
    return outcome, [row for row in programs_own(outcome.rows) if row["Grid_Size"] != "1"]


@pytest.mark.sanitizers
@pytest.mark.parametrize("name", ["one-queue-meets", "cooperative-queue-meets"])
def test_kernels_on_one_queue_that_wait_for_each_other_are_let_through(tmp_path, name):
    outcome, rows = scenario(tmp_path, name)
    assert grids(rows) == [2, 3, 4, 2, 3, 4, 5]
    for row in rows[:-1]:
        assert flags(row) == ["overlapped"] and not any(row[column] for column in COLUMNS)
    assert max(int(row["Start_Timestamp"]) for row in rows[:3]) <= min(int(row["End_Timestamp"]) for row in rows[:3])
    assert_own_counts(rows[-1:])
    assert outcome.messages.count("meet did not finish while it had the GPU") == 1


def test_so_are_those_that_hip_launches_in_any_order(tmp_path):
    _, rows = scenario(tmp_path, "any-order-meets")
    assert [flags(row) for row in rows] == [["overlapped"]] * 2


@pytest.mark.parametrize("settings, expected", [({"counters": "none"}, [2, 3, 4, 2, 3, 4, 5]),
                                                ({"exclude_kernels": "meet"}, [5])], ids=["timing", "excluded"])
def test_they_need_no_patience_if_they_are_not_counted(tmp_path, settings, expected):
    outcome, rows = scenario(tmp_path, "one-queue-meets", **settings)
    assert grids(rows) == expected and not any(map(flags, rows)) and outcome.info["warnings"] == []


@pytest.mark.sanitizers
def test_kernels_on_one_queue_that_only_could_overlap_keep_their_counts(tmp_path):
    _, rows = scenario(tmp_path, "one-queue-overlaps")
    assert grids(rows) == [2, 3, 4]
    assert_own_counts(rows)


@pytest.mark.sanitizers
@pytest.mark.parametrize("counters, flagged", [(COUNTERS, ["overlapped"]), ("none", [])], ids=["counting", "timing"])
@pytest.mark.parametrize("between", ["barrier", "value-barrier", "commands"])
def test_a_packet_between_kernels_that_need_each_other_holds_as_long_as_alone(tmp_path, between, counters, flagged):
    _, rows = scenario(tmp_path, f"meets-across-{between}", counters=counters)
    assert [flags(row) for row in rows] == [flagged] * 2


def test_commands_that_wait_for_the_kernel_before_them_still_do(tmp_path):
    _, rows = scenario(tmp_path, "flush-between")
    assert grids(rows) == [2, 3]
    assert_own_counts(rows)


def test_a_packet_of_an_unknown_kind_makes_the_result_partial(tmp_path):
    outcome = profile(tmp_path, [workload("own_packets"), "unknown-packet"])
    assert "1 packets of a kind that pmctap does not know" in outcome.messages
    assert "kernels that pmctap could not see" in outcome.merge()


def test_a_barrier_without_the_bit_does_not_wait_for_the_kernel_before_it(tmp_path):
    _, rows = scenario(tmp_path, "barrier-overtakes")
    assert grids(rows) == [2, 3]
    assert_own_counts(rows)


def test_a_ring_has_the_size_that_was_asked_for(tmp_path):
    _, rows = scenario(tmp_path, "ring-wraps", on={"skip_kernels": True})
    assert grids(rows) == [2] * (3 * 4096 // 2)
    assert_own_counts(rows)


@pytest.mark.parametrize("counters", [COUNTERS, "none"], ids=["counting", "timing"])
def test_a_completion_signal_changes_only_when_its_kernel_ends(tmp_path, counters):
    assert grids(scenario(tmp_path, "signal-keeps-its-value", counters=counters)[1]) == [2]


@pytest.mark.parametrize("name", ["large-graph", "large-graph-by-node"])
def test_every_kernel_of_a_graph_that_is_rung_at_once_is_counted(tmp_path, name):
    _, rows = scenario(tmp_path, name, on={"skip_kernels": True})
    assert Counter(grids(rows)) == {grid: 20000 // 5 for grid in range(2, 7)}
    assert_own_counts(rows)


@pytest.mark.sanitizers
def test_the_runtimes_copy_kernels_flag_the_rows_that_they_touch_and_no_others(tmp_path):
    _, rows = scenario(tmp_path, "copies")
    assert [flags(row) for row in rows] == [["overlapped"]] * 3 + [[]] * 2
    assert_own_counts(rows[3:])


@pytest.mark.sanitizers
def test_copies_end_though_their_signal_never_reaches_zero(tmp_path):
    _, rows = scenario(tmp_path, "copies-count-down")
    assert grids(rows) == [2, 3]
    assert_own_counts(rows[1:])


@pytest.mark.parametrize("name, ran", [("error-is-handled", [2]), ("error-beside-another-is-handled", [2]),
                                       ("inactive-queue", [3] * 20)])
def test_a_queue_that_fails_or_is_stopped_does_as_it_would_alone_and_its_kernel_counts_as_lost(tmp_path, name, ran):
    outcome = profile(tmp_path, [workload("own_packets"), name])
    assert outcome.result.stdout == f"{name}: correct\n"
    assert grids(programs_own(outcome.rows)) == [1, *ran]
    assert outcome.info["rows_lost"] == 1
