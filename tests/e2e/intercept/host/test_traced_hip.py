"""--trace copies and --trace hip, against a program that prints what it asks for."""
import os
import re
import signal
import sys
import time
from collections import Counter

import pytest

from cpu_support import CLOCK
from fingerprint import SANITIZER_OPTIONS
from harness import (PMCTAP, TIMEOUT, compile_c, gpu, preloaded, processes, read_rows, run, started, with_variables,
                     workload)

UP, DOWN, ACROSS = "host-to-device", "device-to-host", "device-to-device"
MIB = 1 << 20


class Traced:
    def __init__(self, folder, command, device=None, variables=None, **settings):
        variables = {**SANITIZER_OPTIONS, **preloaded(**{"counters": "none", **settings}), **(variables or {})}
        self.result = run([*(device or gpu()), *with_variables(variables), *command], folder)
        (self.process,) = processes(folder / "pmctap-out")

    def printed(self, word):
        return [tuple(line.split()[1:]) for line in self.result.stdout.splitlines() if line.startswith(word + " ")]

    def table(self, name):
        path = self.process.folder / f"{name}.csv"
        return read_rows(path) if path.exists() else []

    def sizes(self):
        return Counter((row["Direction"], row["Bytes"]) for row in self.table("copies"))


def transfers(*scenarios):
    return [workload("transfers"), *scenarios]


def span(row):
    return int(row["Start_Timestamp"]), int(row["End_Timestamp"])


def duration(row):
    return span(row)[1] - span(row)[0]


@pytest.fixture(scope="module", name="whole")
def whole_fixture(tmp_path_factory):
    return Traced(tmp_path_factory.mktemp("whole"), transfers("usual", "shapes", "described", "graph", "events"),
                  trace="copies,hip", counters=f"TCC_WRITE,{CLOCK}")


@pytest.mark.runtime
def test_each_copy_of_the_program_is_one_row_however_hip_does_it(tmp_path):
    traced = Traced(tmp_path, transfers("usual", "sizes"), trace="copies", kernels="increment")
    assert traced.sizes() == Counter(traced.printed("copy"))
    assert [traced.sizes()[way, str(MIB)] for way in (UP, DOWN, ACROSS)] == [10, 3, 2]
    assert traced.process.info["copies"] == {"rows_written": 39, "rows_lost": 0}
    assert not traced.table("hip_calls") and not traced.table("causes")
    (kernel,) = traced.process.rows
    for row in traced.table("copies"):
        assert [row["Source_GPU_ID"], row["Destination_GPU_ID"]] == [
            kernel["GPU_ID"] if side == "device" else "" for side in row["Direction"].split("-to-")]
        assert duration(row) > 0 and row["Correlation_Id"] == ""
        # The filter leaves HIP's kernels no rows, but their copies keep their times.
        assert "by-kernel" not in row["Flags"]
        assert "host-timed" not in row["Flags"] or (row["Direction"] != ACROSS and int(row["Bytes"]) < MIB)


@pytest.mark.runtime
@pytest.mark.sanitizers
def test_each_call_of_the_program_is_one_row_with_its_bytes(whole):
    calls = whole.table("hip_calls")
    assert [tuple(filter(None, [row["Function"], row["Bytes"]])) for row in calls] == whole.printed("call")
    assert [int(row["Correlation_Id"]) for row in calls] == list(range(1, len(calls) + 1))
    moments = [moment for row in calls for moment in span(row)]
    assert moments == sorted(moments)
    assert {row["Stream_Id"] for row in calls if row["Function"] in ("hipStreamCreate", "hipGraphLaunch")} == {"1"}
    assert {row["Stream_Id"] for row in calls if row["Function"] == "hipMemcpy"} == {"0"}
    assert whole.sizes() == Counter(whole.printed("copy"))


@pytest.mark.runtime
def test_kernels_and_copies_name_the_call_that_caused_them(whole):
    calls = {row["Correlation_Id"]: row for row in whole.table("hip_calls")}
    causes = {row["Dispatch_ID"]: row["Correlation_Id"] for row in whole.table("causes")}
    kernels = [(causes[row["Dispatch_ID"]], row) for row in whole.process.rows]
    assert [calls[cause]["Function"] for cause, row in kernels if row["Kernel_Name"].startswith("increment")] == [
        "hipLaunchKernel", "hipGraphLaunch", "hipGraphLaunch"]
    for copy in whole.table("copies"):
        call = calls[copy["Correlation_Id"]]
        assert call["Function"] == "hipGraphLaunch" or call["Bytes"] == copy["Bytes"]
        assert not copy["Start_Timestamp"] or span(copy)[0] >= span(call)[0]
    by_kernel = [(row["Correlation_Id"], span(row)) for row in whole.table("copies") if "by-kernel" in row["Flags"]]
    assert len(by_kernel) >= 5
    assert sorted(by_kernel) == sorted((cause, span(row)) for cause, row in kernels if "_copy" in row["Kernel_Name"])


def test_hips_own_kernels_of_two_dimensions_add_no_columns(whole):
    assert any("copyBufferRect" in row["Kernel_Name"] for row in whole.process.rows)
    assert not any("Grid_Size_X" in row for row in whole.process.rows)


def test_a_graphs_cpu_counts_are_on_its_call(whole):
    if CLOCK not in whole.process.info["counted"]:
        pytest.skip("the kernel offers no counters here")
    counted = [row["Function"] for row in whole.table("hip_calls") if int(row[CLOCK] or 0) > 0]
    assert counted == ["hipGraphLaunch"] * 2


@pytest.mark.runtime
def test_the_programs_events_still_time_its_copy(whole):
    (copy,) = [row for row in whole.table("copies") if row["Bytes"] == str(8 * MIB)]
    assert 0 < duration(copy) <= 1.01 * int(whole.printed("elapsed")[0][0])


@pytest.mark.runtime
@pytest.mark.sanitizers
def test_plain_hsa_copies_have_the_gpus_own_times_or_say_that_they_have_not(tmp_path):
    traced = Traced(tmp_path, transfers("plain"), trace="copies")
    assert traced.sizes() == Counter(traced.printed("copy"))
    copies = {int(row["Bytes"]): row for row in traced.table("copies")}
    assert duration(copies[MIB]) == pytest.approx(int(traced.printed("elapsed")[0][0]), rel=0.01)
    assert all(duration(copies[size]) > 0 and "host-timed" not in copies[size]["Flags"] for size in (MIB, 2000, 600))
    assert copies[300]["Start_Timestamp"] == copies[300]["End_Timestamp"] == ""
    assert copies[77]["Flags"] == "host-timed"


def test_a_copy_between_gpus_names_both_and_is_selected_by_either(tmp_path):
    traced = Traced(tmp_path, transfers("peers"), gpu(gpus=2), trace="copies", gpus="0")
    first, second = (str(device["gpu_id"]) for device in traced.process.info["devices"])
    assert sorted((row["Source_GPU_ID"], row["Destination_GPU_ID"]) for row in traced.table("copies")) == [
        (first, ""), (second, first)]


def test_no_copy_counts_twice_where_a_thread_of_hips_does_the_work(tmp_path):
    traced = Traced(tmp_path, transfers("usual"), variables={"AMD_DIRECT_DISPATCH": 0}, trace="copies")
    totals = Counter()
    for row in traced.table("copies"):
        totals[row["Direction"]] += int(row["Bytes"])
    assert totals == {UP: 10 * MIB, DOWN: 3 * MIB, ACROSS: 2 * MIB}


def test_copies_in_flight_at_a_kill_count_as_lost(tmp_path):
    command = [*gpu(), *with_variables(preloaded(counters="none", trace="copies")), *transfers("stuck")]
    with started(command, tmp_path) as program:
        deadline = time.monotonic() + TIMEOUT
        while not any(read_rows(path) for path in tmp_path.glob("pmctap-out/*/copies.csv")):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        os.killpg(program.pid, signal.SIGKILL)
        program.wait()
    assert "lost 2 of its 3 copies" in run([PMCTAP, "merge", "pmctap-out"], tmp_path, status=None).stderr


@pytest.mark.runtime
def test_calls_through_ctypes_have_rows(tmp_path):
    script = """import ctypes, sys
hip, memory, size = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p(), ctypes.c_size_t(5000)
assert hip.hipMalloc(ctypes.byref(memory), size) == 0
assert hip.hipMemcpyHtoD(memory, ctypes.create_string_buffer(5000), size) == 0
assert hip.hipDeviceSynchronize() == 0"""
    library = re.search(r"libamdhip64\S* => (\S+)", run(["ldd", workload("transfers")], tmp_path).stdout)[1]
    traced = Traced(tmp_path, [sys.executable, "-c", script, library], trace="copies,hip")
    assert [(row["Function"], row["Bytes"]) for row in traced.table("hip_calls")] == [
        ("hipMalloc", "5000"), ("hipMemcpyHtoD", "5000"), ("hipDeviceSynchronize", "")]
    assert traced.sizes() == {(UP, "5000"): 1}


def test_dlsym_gives_each_of_two_hips_its_own_function_and_none_that_it_lacks(tmp_path):
    libraries = [compile_c(tmp_path / f"libhip{status}.so", f"int hipFree(void *memory) {{ return {status}; }}",
                           "-shared", "-fPIC") for status in (3, 4)]
    script = """import ctypes, sys
hips = [ctypes.CDLL(path) for path in sys.argv[1:]]
print([hip.hipFree(None) for hip in hips * 2], [hasattr(hip, "hipMalloc") for hip in hips])"""
    traced = Traced(tmp_path, [sys.executable, "-c", script, *libraries], trace="hip")
    assert traced.result.stdout == "[3, 4, 3, 4] [False, False]\n"
    assert [row["Function"] for row in traced.table("hip_calls")] == ["hipFree"] * 2
