"""The way of traced rows from the program's threads to their files, with ranges for all kinds."""
import collections
import os
import signal
import sys

import pytest

from fingerprint import SANITIZED, SANITIZER_OPTIONS
from harness import PMCTAP, messages, preloaded, processes, run, started, with_variables, workload

PROGRAM = workload("mpi_ranges.mpich")


def record(folder, script, prefix=(), **settings):
    result = run([*prefix, *with_variables(preloaded(**settings)), PROGRAM, *script.split()], folder, SANITIZER_OPTIONS)
    [process] = processes(folder / "pmctap-out")
    return result, process


def names(process):
    return [row["Name"] for row in process.traced("ranges")]


def numbers(count):
    return [str(number) for number in range(count)]


@pytest.mark.parametrize("ending", ["", "_exit", "exec"])
def test_ranges_before_and_after_the_start_are_all_there_in_order(tmp_path, ending):
    result, process = record(tmp_path, f"ranges 5000 open init close failed-exec ranges 9000 {ending}")
    assert names(process) == numbers(5000) + ["open"] + numbers(9000)
    assert process.info["ranges"] == {"rows_written": 14001, "rows_lost": 0}
    assert sorted(path.name for path in process.folder.iterdir()) == ["process.json", "ranges.csv"]
    times = [int(row[time]) for row in process.traced("ranges") for time in ("Start_Timestamp", "End_Timestamp")]
    assert times == sorted(times)


def test_a_process_that_uses_neither_gpu_nor_mpi_leaves_nothing(tmp_path):
    result = run([PROGRAM, "ranges", 5000], tmp_path, preloaded(trace="copies,hip,mpi"))
    assert result.stderr == "" and not list(tmp_path.iterdir())


def test_too_many_early_ranges_are_counted_as_lost(tmp_path):
    result, process = record(tmp_path, "ranges 65540 init ranges 1")
    assert process.info["ranges"] == {"rows_written": 65537, "rows_lost": 4}
    assert "only the first 65536 ranges" in process.info["warnings"][0]
    said = run([PMCTAP, "merge", "pmctap-out"], tmp_path).stderr
    assert "lost 4 of its 65541 ranges" in said and "partial" not in said


def test_a_range_that_is_never_closed_is_noted_and_no_loss(tmp_path):
    result, process = record(tmp_path, "init open barrier ranges 2", trace="mpi")
    assert process.info["ranges"] == {"rows_written": 2, "rows_lost": 0}
    assert messages(result)[0] == "pmctap: 1 range was never closed, and so left out of ranges.csv"
    assert messages(result)[1].startswith("pmctap: 0 rows, 1 MPI call, 2 ranges in ")


def test_a_forked_child_leaves_its_parents_rows_alone(tmp_path):
    result, process = record(tmp_path, "init ranges 3 open fork close ranges 7")
    assert names(process) == numbers(3) and process.info["ranges"]["rows_lost"] == 0


@pytest.mark.parametrize("settings, regions", [({}, ["", "open"]), ({"regions": "open"}, ["open"])])
def test_pauses_and_regions_select_calls(tmp_path, settings, regions):
    result, process = record(tmp_path, "init barrier pause barrier resume open barrier close", trace="mpi", **settings)
    assert [row["Region"] for row in process.traced("mpi_calls")] == regions
    assert names(process) == ["open"]


@pytest.mark.sanitizers
def test_threads_that_come_and_go_lose_nothing_and_leave_no_memory(tmp_path):
    result, process = record(tmp_path, "init threads 200 peak threads 800 peak")
    by_thread = collections.defaultdict(list)
    for row in process.traced("ranges"):
        by_thread[row["tid"]].append(row["Name"])
    assert list(by_thread.values()) == [numbers(100)] * 1000
    first, last = map(int, result.stdout.split())
    assert SANITIZED or last - first < 2048


def test_a_thread_that_stands_still_in_a_handler_holds_up_no_other(tmp_path):
    result, process = record(tmp_path, "init alarm 10000")
    assert [name for name in names(process) if name != "before"] == numbers(10000)


def test_rows_are_written_after_the_main_thread_has_left(tmp_path):
    assert names(record(tmp_path, "init leave 5000")[1]) == numbers(5000)


def test_a_full_disk_stops_the_tracing_and_every_row_is_accounted_for(tmp_path):
    result, process = record(tmp_path, "init ranges 150000", prefix=["prlimit", "--fsize=5000000"])
    counts = process.info["ranges"]
    assert names(process) == numbers(counts["rows_written"])
    assert counts["rows_lost"] == 150000 - counts["rows_written"] > 0
    assert "tracing have stopped" in process.info["warnings"][0] and "ulimit -f" in process.info["warnings"][0]


def test_after_a_kill_an_open_range_is_the_only_loss(tmp_path):
    variables = preloaded(trace="mpi", flush_interval=3600000)
    with started([PROGRAM, "init", "barrier", "ranges", 3, "open", "stay"], tmp_path, variables) as program:
        # A sender under pmctap has the waiting rows written first.
        run([sys.executable, "-c", f"import os; os.kill({program.pid}, {signal.SIGKILL:d})"], tmp_path, preloaded())
        os.waitid(os.P_PID, program.pid, os.WEXITED | os.WNOWAIT)
    said = run([PMCTAP, "merge", "pmctap-out"], tmp_path, status=None).stderr
    assert "lost 1 of its 4 ranges" in said and "MPI calls" not in said and "partial" not in said
