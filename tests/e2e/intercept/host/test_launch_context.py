"""Ranges, call sites and CPU windows of launches that pass none of the wrappers."""
import ctypes.util

import pytest

from cpu_support import FAULTS
from fingerprint import programs_own
from harness import PMCTAP, compile_c, gpu, processes, read_rows, run, workload
from python_programs import profile_script


def ranges_of(folder):
    [process] = processes(folder / "out")
    return read_rows(process.folder / "ranges.csv")


def named(ranges):
    return sorted((row["Name"], row["Region"]) for row in ranges)


@pytest.mark.runtime
def test_the_window_since_the_last_launch_is_not_cut_by_waits_and_fills(tmp_path):
    script = """
import ctypes, mmap
from ctypes_hip import hip, launch, total
def touch(pages):
    memory = mmap.mmap(-1, pages * mmap.PAGESIZE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    for page in range(pages):
        memory[page * mmap.PAGESIZE] = 1
for grid in (10, 11, 1, 2, 3):
    touch(grid % 10 * 1000 or 1)
    hip.hipMemsetAsync(total, 0, ctypes.c_size_t(4), None)
    hip.hipDeviceSynchronize()
    launch(grid)
hip.hipDeviceSynchronize()
"""
    result, rows = profile_script(tmp_path, script, "-c", FAULTS, "--cpu-window", "since-last")
    assert rows[10][FAULTS] == ""
    assert [int(rows[grid][FAULTS]) // 1000 for grid in (1, 2, 3)] == [1, 2, 3]
    assert "are empty" not in result.stderr


@pytest.mark.runtime
def test_a_runtimes_own_thread_gives_empty_cells(tmp_path):
    script = """
import ctypes
from ctypes_hip import hip, launch
ctypes.CDLL(None).roctxRangeStartA(b"open")
launch(1), launch(2), hip.hipDeviceSynchronize()
"""
    _, rows = profile_script(tmp_path, script, "-c", FAULTS, "--cpu-window", "since-last", "--call-sites",
                             env={"AMD_DIRECT_DISPATCH": 0})
    assert [[row.get(column, "") for column in (FAULTS, "Call_Site", "Region")] for row in rows.values()] == \
        [["", "", ""]] * 2


def test_plain_hsa_has_the_programs_frames_and_windows(tmp_path):
    run([*gpu(), PMCTAP, "run", "-o", "out", "--call-sites", "-c", FAULTS, "--cpu-window", "since-last", "--",
         workload("hsa_only"), workload("module"), "add"], tmp_path)
    rows = programs_own(read_rows(tmp_path / "out" / "pmc_perf.csv"))
    assert len(rows) == 300 and all("(hsa_only+0x" in row["Call_Site"] for row in rows)
    assert [bool(row[FAULTS]) for row in rows] == [False] + [True] * 299


# Counts its calls, and numbers its ranges from 1 as the real ones do. One function reaches another through the linker.
ROCTX = """
int calls, level;
static unsigned long last_id;
int roctxRangePushA(const char *name) { return calls++, level++; }
int roctxRangePop(void) { return calls++, --level; }
unsigned long roctxRangeStartA(const char *name) { return calls++, ++last_id; }
void roctxMarkA(const char *name) { calls += 100; }
void roctxRangeStop(unsigned long id) { roctxRangePushA("its own"), roctxRangePop(); }
"""

RANGES = """
import ctypes, os, threading
one, other = (ctypes.CDLL(name) for name in os.environ["ROCTX"].split())
one.roctxRangePushA(b"before HIP"), other.roctxMarkA(b"mark"), one.roctxRangePop()
from ctypes_hip import hip, launch
first, second = one.roctxRangeStartA(b"first"), other.roctxRangeStartA(b"second")
launch(1)
stopper = threading.Thread(target=one.roctxRangeStop, args=[ctypes.c_uint64(first)])
stopper.start(), stopper.join()
launch(2)
other.roctxRangeStop(ctypes.c_uint64(second))
for grid in (3, 4):
    levels = one.roctxRangePushA(b"step"), one.roctxRangePushA(b"I/O")
    launch(grid)
    hip.hipDeviceSynchronize()
    print(*levels, one.roctxRangePop(), one.roctxRangePop())
"""


def check_ranges(folder, libraries, ending=""):
    result, rows = profile_script(folder, RANGES + ending, "-c", "none", env={"ROCTX": " ".join(libraries)})
    assert result.stdout.startswith("0 1 1 0\n" * 2)
    assert {grid: row["Region"] for grid, row in rows.items()} == \
        {1: "first/second", 2: "second", 3: "step/I/O", 4: "step/I/O"}
    ranges = ranges_of(folder)
    assert named(ranges) == [("I/O", "step/I/O")] * 2 + [("before HIP", "before HIP"), ("first", "first"),
                                                         ("mark", "before HIP/mark"),
                                                         ("second", "first/second")] + [("step", "step")] * 2
    steps = [row for row in ranges if row["Name"] == "step"]
    times = [int(time) for step, grid in zip(steps, (3, 4))
             for time in (step["Start_Timestamp"], rows[grid]["DispatchNs"], step["End_Timestamp"])]
    assert times == sorted(set(times))
    return result.stdout.splitlines()[2:]


def test_ranges_through_the_handles_of_two_libraries_have_one_row_each_and_reach_their_own(tmp_path):
    for name in ("one", "other"):
        compile_c(tmp_path / f"{name}.so", ROCTX, "-shared", "-fPIC", "-Wl,-Bsymbolic")
    counts = 'print(*(ctypes.c_int.in_dll(library, "calls").value for library in (one, other)))'
    assert check_ranges(tmp_path, ["./one.so", "./other.so"], counts) == ["13 103"]


@pytest.mark.runtime
@pytest.mark.parametrize("name", ["roctx64", "rocprofiler-sdk-roctx"])
def test_ranges_through_amds_library(tmp_path, name):
    library = ctypes.util.find_library(name)
    if not library:
        pytest.skip(f"this ROCm has no lib{name}")
    check_ranges(tmp_path, [library, library])


def test_ranges_deeper_than_a_region_shows_and_those_that_end_with_their_thread_have_rows(tmp_path):
    script = """
import ctypes, os, threading, time
from ctypes_hip import hip, launch
def work():
    for level in range(70):
        ctypes.CDLL(None).roctxRangePushA(b"%d" % level)
    launch(1), hip.hipDeviceSynchronize()
thread = threading.Thread(target=work)
thread.start(), thread.join()
while os.path.exists(f"/proc/self/task/{thread.native_id}"):
    time.sleep(0.001)
"""
    _, rows = profile_script(tmp_path, script, "-c", "none")
    assert rows[1]["Region"] == "/".join(map(str, range(64)))
    assert sorted(int(row["Name"]) for row in ranges_of(tmp_path)) == list(range(70))
