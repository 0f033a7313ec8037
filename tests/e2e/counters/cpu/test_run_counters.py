"""--run-counters: events, time and energy over a whole run. tests/arm has the same on real instruction counters."""
import ctypes
import os
import platform
import re
import select
import subprocess

import pytest

from cpu_support import CLOCK, FAULTS, need_papi_for_programs, node_drawing_250_watts, only_process, write_tree
from harness import (MPIS, PMCTAP, PMCTAP_MPIRUN, TIMEOUT, messages, mpirun, preloaded, processes, read_rows, run,
                     started, workload)

PAGES = 5000
SLACK = 1500
WORK = workload("cpu_work")
RAPL = "class/powercap/intel-rapl:0"
# pmctap takes at most a quarter of the descriptors, so under this limit a pass holds 8 events, as on a small CPU.
EIGHT_COUNTERS = ["prlimit", "--nofile=32"]
TEN_EVENTS = [f"perf::{name}{mode}" for mode in ("", ":u=1")
              for name in ("PAGE-FAULTS", "FAULTS", "MINOR-FAULTS", "TASK-CLOCK", "CPU-CLOCK")]


def totals(folder, *arguments, env=None, events=FAULTS):
    result = run([WORK, *arguments], folder, {**preloaded(run_counters=events), **(env or {})})
    assert result.stdout == "ok\n"
    return result, only_process(folder).info


def test_all_threads_are_counted_with_time_and_clock(tmp_path):
    cpufreq = {f"devices/system/cpu/cpu{cpu}/cpufreq/scaling_cur_freq": 2400000 for cpu in range(1024)}
    env = {"PMCTAP_SYSFS_ROOT": write_tree(tmp_path / "sys", cpufreq), "OMP_NUM_THREADS": "6,2"}
    _, info = totals(tmp_path, "threads", 4, PAGES, env=env, events=f"{FAULTS} {CLOCK}")
    measured = info["run"]
    assert 4 * PAGES <= measured["counters"][FAULTS] < 4 * PAGES + SLACK
    assert 0 < measured["counters"][CLOCK] / 1e9 < 6 * measured["seconds"]
    assert (measured["frequency_ghz"], measured["openmp_threads"]) == (2.4, 6)


def test_a_forked_child_neither_stops_nor_adds_to_the_parents_counters(tmp_path):
    kernel = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    expected = PAGES if kernel >= (5, 13) else 2 * PAGES
    assert expected <= totals(tmp_path, "fork", PAGES)[1]["run"]["counters"][FAULTS] < expected + SLACK


def test_a_process_whose_main_thread_leaves_first_ends_and_is_counted(tmp_path):
    _, info = totals(tmp_path, "leave", PAGES, env=node_drawing_250_watts(tmp_path))
    assert info["run"]["counters"][FAULTS] >= PAGES and info["run"]["energy"]["system"]["watts"] == pytest.approx(250)


def test_a_program_with_its_own_papi_is_counted_beyond_its_shutdown(tmp_path):
    need_papi_for_programs()
    assert totals(tmp_path, "papi", PAGES)[1]["run"]["counters"][FAULTS] >= 2 * PAGES


def test_papis_gpu_components_look_for_no_library(tmp_path):
    result, _ = totals(tmp_path, "threads", 1, 1, env={"LD_DEBUG": "libs"})
    assert "libpfm" in result.stderr and not re.search("librocm_smi|libhsa-runtime|libcuda", result.stderr)


def test_counters_that_the_program_closed_give_a_reason_and_no_number(tmp_path):
    result, info = totals(tmp_path, "close")
    assert info["run"]["counters"] == {} and [entry["name"] for entry in info["not_counted"]] == [FAULTS]
    assert any("closed their file descriptors" in line for line in messages(result))


@pytest.mark.parametrize("mpi", MPIS)
def test_each_rank_has_its_own_totals_and_one_reads_the_nodes_energy(tmp_path, mpi):
    pages = 4 * PAGES
    result = run([PMCTAP_MPIRUN, "--strict", "--run-counters", FAULTS, "--", *mpirun(mpi, 3),
                  workload(f"mpi_ranks.{mpi}"), "--pages", pages], tmp_path, node_drawing_250_watts(tmp_path))
    measured = [process.info["run"] for process in processes(tmp_path / "pmctap-out")]
    faults = [each["counters"][FAULTS] for each in measured]
    assert [count - faults[0] for count in faults] == pytest.approx([0, pages, 2 * pages], abs=pages / 10)
    assert ["energy" in each for each in measured] == [True, False, False]

    table = read_rows(tmp_path / "pmctap-out" / "run_totals.csv")
    assert [(row["MPI_Rank"], int(row[FAULTS])) for row in table] == list(zip("012", faults))
    assert [row["System_Watts"] and round(float(row["System_Watts"])) for row in table] == [250, "", ""]
    assert "CPU_Watts" not in table[0] and "run_totals.csv" in messages(result)[-1]


def feed(meter, value):
    """Puts a new value in the meter's file, and waits until that has been read."""
    in_access = 1
    libc = ctypes.CDLL(None)
    new = meter.with_suffix(".new")
    new.write_text(f"{value}\n")
    with open(libc.inotify_init(), "rb") as events:
        assert libc.inotify_add_watch(events.fileno(), bytes(new), in_access) >= 0
        new.rename(meter)
        assert select.select([events], [], [], TIMEOUT)[0], "the meter is not being read"


def test_energy_is_right_across_two_wrap_arounds(tmp_path):
    wrap = 400_000_000
    sysfs = write_tree(tmp_path / "sys", {f"{RAPL}/name": "package-0", f"{RAPL}/energy_uj": 0,
                                          f"{RAPL}/max_energy_range_uj": wrap, f"{RAPL}:0/name": "dram"})
    with started(["sh", "-c", "echo; read line"], tmp_path, preloaded(run_counters="energy", sysfs_root=sysfs),
                 stdin=subprocess.PIPE) as program:
        for quarters in 3, 6, 9:
            feed(sysfs / RAPL / "energy_uj", quarters * wrap // 4 % wrap)
        said = program.communicate("\n", TIMEOUT)[1]
    energy = only_process(tmp_path).info["run"]["energy"]
    assert energy["cpu"]["joules"] == pytest.approx(9 / 4 * wrap / 1e6)
    assert "memory" not in energy and "rapl:package-0/dram" in said


def counted_by_pass(folder):
    return sorted((process.info["run"]["pass"], list(process.info["run"]["counters"]))
                  for process in processes(folder / "pmctap-out"))


@pytest.mark.parametrize("passes", ["replay", "rotate"])
def test_more_events_than_counters_need_a_replay(tmp_path, passes):
    result = run([*EIGHT_COUNTERS, PMCTAP, "run", "--strict", "--passes", passes, "--run-counters",
                  ",".join(TEN_EVENTS), "--", WORK, "threads", 1, 1], tmp_path, status=0 if passes == "replay" else 125)
    expected = [(0, TEN_EVENTS[:8]), (1, TEN_EVENTS[8:])][:2 if passes == "replay" else 1]
    assert counted_by_pass(tmp_path) == expected and result.stdout == "ok\n" * len(expected)
    assert any("needs 2 passes" in line and TEN_EVENTS[9] in line for line in messages(result)) == (passes == "rotate")


def test_the_selected_ranks_share_the_passes(tmp_path):
    for rank in range(4):
        run([*EIGHT_COUNTERS, PMCTAP, "run", "--passes", "ranks", "--ranks", "1,3", "--run-counters",
             ",".join(TEN_EVENTS), "--", WORK, "threads", 1, 1], tmp_path,
            {"PMI_RANK": rank, "PMI_SIZE": 4, "PMI_JOBID": 7})
    assert counted_by_pass(tmp_path) == [(0, TEN_EVENTS[:8]), (1, TEN_EVENTS[8:])]


@pytest.mark.parametrize("variable", ["PAPI_USER_EVENTS_FILE", "PAPI_CSV_EVENT_FILE"])
def test_a_file_of_user_events_never_reaches_papi(tmp_path, variable):
    """Some files crash it. This one would stall whoever opens it."""
    os.mkfifo(tmp_path / "events")
    variables = {**preloaded(run_counters=CLOCK), variable: "events"}
    assert run(["printenv", variable], tmp_path, variables, timeout=25).stdout == "events\n"
    assert only_process(tmp_path).info["run"]["counters"][CLOCK] > 0
