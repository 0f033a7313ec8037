"""Every way to launch a kernel gives it a row."""
import re
import sys
from collections import Counter

import pytest

from cpu_support import CLOCK
from fingerprint import (COUNTERS, assert_own_counts, flags, grids, kernel_of, profile, programs_own,
                         survives_cooperative_launch)
from harness import ROOT, workload

pytestmark = pytest.mark.runtime

ROUTES = re.findall(r'^    \{"([\w-]+)", ', (ROOT / "tests/workloads/script_routes.h").read_text(), re.MULTILINE)
# The CPU's work in these calls belongs to no single kernel, or passes no wrapper.
WITHOUT_CPU_COUNTS = re.compile("Graph|captured|MultiDevice|dlsym")


@pytest.mark.sanitizers
@pytest.mark.parametrize("cooperative", [False, True], ids=["plain", "cooperative"])
def test_every_entry_point_of_this_runtime_gives_a_row(tmp_path, cooperative):
    if cooperative and not survives_cooperative_launch():
        pytest.skip("this runtime crashes after a cooperative launch, even without pmctap")
    routes = [route for route in ROUTES if ("Cooperative" in route) == cooperative]
    script = "stream:1 " + " ".join(f"route:{route} launch:2" for route in routes)
    outcome = profile(tmp_path, script, counters=f"{COUNTERS},{CLOCK}")
    outcome.assert_whole()
    routes = [route for route in routes if route not in outcome.said("lacks")]
    assert len(routes) >= (3 if cooperative else 12)
    has_cpu_counts = {int(row["Grid_Size"]): bool(row[CLOCK]) for row in programs_own(outcome.rows)}
    for number, launch in enumerate(outcome.launches):
        route = routes[number // 2]
        assert has_cpu_counts[launch.grid] == (not WITHOUT_CPU_COUNTS.search(route)), route


def test_a_graph_gives_a_row_for_each_node_of_each_replay_unless_paused(tmp_path):
    outcome = profile(tmp_path, "stream:1 grid:7 graph:256 pause graph:256 resume graph:256")
    assert [int(row["Dispatch_ID"]) for row in outcome.rows] == [*range(256), *range(512, 768)]
    assert set(grids(outcome.rows)) == {7}
    assert_own_counts(outcome.rows)


def test_the_runtimes_own_fill_and_copy_kernels_get_rows_without_cpu_counts(tmp_path):
    outcome = profile(tmp_path, "launch fill-and-copy launch", counters=f"{COUNTERS},{CLOCK}")
    outcome.assert_whole()
    own = [row for row in outcome.rows if row["Kernel_Name"].startswith("__amd_rocclr_")]
    assert "fill" in own[0]["Kernel_Name"] and "copy" in own[1]["Kernel_Name"]
    assert [row[CLOCK] for row in own] == [""] * len(own)


@pytest.mark.sanitizers
def test_a_module_at_an_unloaded_ones_address_has_its_own_name(tmp_path):
    outcome = profile(tmp_path, "repeat:4 [ module:b module:c ]")
    outcome.assert_whole()
    names_at = Counter(address for address, _ in {(row["obj"], kernel_of(row)) for row in outcome.rows})
    assert max(names_at.values()) == 2, "no address was used again"


def test_the_upload_of_a_module_stays_out_of_the_counts_of_running_kernels(tmp_path):
    profile(tmp_path, "stream:2 launch stream:1 launch:20 stream:2 module:b", on={"kernel_ns": 10**7}).assert_whole()


def test_a_kernel_that_an_upload_cannot_wait_for_is_flagged(tmp_path):
    outcome = profile(tmp_path, "stream:1 launch kernel-meets:1 host-awaits:1 load-module host-arrives:1 sync launch")
    first, waiting, last = outcome.rows
    assert flags(waiting) == ["overlapped"]
    assert_own_counts([first, last])


THROUGH_CTYPES = """
import ctypes, sys, threading
hip = ctypes.CDLL(sys.argv[1], ctypes.RTLD_LOCAL)
module, function, total = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
assert hip.hipHostMalloc(ctypes.byref(total), ctypes.c_size_t(4), 0) == 0
ctypes.memset(total, 0, 4)
assert hip.hipModuleLoad(ctypes.byref(module), sys.argv[2].encode()) == 0
assert hip.hipModuleGetFunction(ctypes.byref(function), module, b"module_a") == 0
for grid in range(1, 11):
    amount = ctypes.c_uint(grid)
    values = (ctypes.c_void_p * 2)(ctypes.addressof(total), ctypes.addressof(amount))
    assert hip.hipModuleLaunchKernel(function, 1, 1, 1, grid, 1, 1, 0, None, values, None) == 0
    print("launched module_a", grid, threading.get_native_id(), 0)
assert hip.hipDeviceSynchronize() == 0 and ctypes.c_uint.from_address(total.value).value == 55
"""


def test_hip_opened_late_and_privately_by_python_gives_every_row(tmp_path):
    [soname] = set(re.findall(rb"libamdhip64\.so\.\d+", workload("scripted").read_bytes()))
    outcome = profile(tmp_path, [sys.executable, "-c", THROUGH_CTYPES, soname.decode(), workload("module")],
                      counters=f"{COUNTERS},{CLOCK}")
    outcome.assert_whole()
    assert {row[CLOCK] for row in outcome.rows} == {""}
    assert "CPU counters are empty" in outcome.messages


@pytest.mark.parametrize("producer, counters", [("add", COUNTERS), ("swap", COUNTERS), ("store", COUNTERS),
                                                ("add", "none")], ids=["add", "swap", "store", "timing"])
def test_hsa_without_hip_gives_every_row_and_keeps_its_signals(tmp_path, producer, counters):
    outcome = profile(tmp_path, [workload("hsa_only"), workload("module"), producer], counters=counters)
    assert outcome.info["rocm_version"] is None, "HIP was loaded"
    assert grids(outcome.rows) == list(range(1, 301))
    assert [row["sig"] != "0x0" for row in outcome.rows] == [False, False, True] * 100
    times = [int(row[column]) for row in outcome.rows for column in ("Start_Timestamp", "End_Timestamp")]
    assert times == sorted(times)
    if counters != "none":
        outcome.assert_whole()


@pytest.mark.sanitizers
def test_a_runtime_that_is_shut_down_and_started_again_is_followed(tmp_path):
    command = [workload("hsa_only"), workload("module"), "add", "store"]
    if profile(tmp_path, command, env={"LD_PRELOAD": ""}, status=None).result.returncode != 0:
        pytest.skip("this runtime cannot be started twice, even without pmctap")
    outcome = profile(tmp_path, command)
    outcome.assert_whole()
    assert len(outcome.rows) == 600
