"""pmctap leaves the runtime as it found it, and keeps AMD's aqlprofile from aborting the program."""
import re
import shutil
import sys

import pytest

from fingerprint import COUNTERS, flags, kernel_of, profile, programs_own, survives_cooperative_launch
from harness import AQLPROFILE, BUILD, SDK, direct_only, odd_machine, runtime_path_without_aqlprofile, workload
from virtual_chips import from_other_runtime

pytestmark = pytest.mark.runtime

COOPERATIVE = "route:hipLaunchCooperativeKernel"
HSA_ONLY = [workload("hsa_only"), workload("module"), "add"]


def leaks(outcome):
    """Only some builds of the runtime tell, such as Debian's of ROCm 7."""
    return sum(map(int, re.findall(r"(\d+) Signals leaked", outcome.result.stderr)))


@pytest.mark.parametrize("counters", [COUNTERS, "none"], ids=["counting", "timing"])
@pytest.mark.parametrize("command, env", [
    ("launch:3", {}),
    ("launch stream:1 launch stream:2 launch", {}),
    (f"launch {COOPERATIVE} launch:3", {}),
    (f"{COOPERATIVE} stream:1 launch stream:2 launch", {}),
    (HSA_ONLY, {}),
    (HSA_ONLY, {"KEEP_QUEUE": 1}),
], ids=["plain", "streams", "cooperative", "cooperative-streams", "hsa", "hsa-queue-left"])
def test_a_program_ends_as_alone_with_every_time_and_no_more_leaks(tmp_path, command, env, counters):
    if COOPERATIVE in command and not survives_cooperative_launch():
        pytest.skip("this runtime crashes after a cooperative launch, even without pmctap")
    alone = profile(tmp_path, command, env={**env, "LD_PRELOAD": ""})
    outcome = profile(tmp_path, command, env=env, counters=counters)
    # The SDK never frees the signals of its queues.
    assert SDK or leaks(outcome) <= leaks(alone)
    assert len(outcome.rows) >= len(alone.launches) > 0 and all(row["End_Timestamp"] for row in outcome.rows)
    outcome.assert_finished()


@pytest.mark.sanitizers
def test_more_cooperative_launches_than_their_queue_holds_all_get_their_counts(tmp_path):
    if not survives_cooperative_launch():
        pytest.skip("this runtime crashes after a cooperative launch, even without pmctap")
    script = f"grid-sizes:64 {COOPERATIVE} thread [ stream:1 launch:1500 ] stream:2 launch:1500 join"
    profile(tmp_path, script).assert_whole()


@direct_only("the SDK brings its own aqlprofile")
@pytest.mark.parametrize("named", [False, True], ids=["on-the-path", "named"])
def test_an_aqlprofile_that_the_runtime_cannot_find_by_its_bare_name_counts(tmp_path, named):
    """As Debian's package without -dev, and AMD's wheels, install it."""
    library = from_other_runtime(AQLPROFILE) or BUILD / "lib" / "vgpu" / AQLPROFILE
    copy = shutil.copy(library, tmp_path / ("site's copy.so" if named else f"{AQLPROFILE}.1"))
    folders = ":".join(([] if named else [str(tmp_path)]) + runtime_path_without_aqlprofile())
    profile(tmp_path, ["env", f"LD_LIBRARY_PATH={folders}", workload("scripted"), "launch:3"],
            on={"arch": "gfx908"}, **({"aqlprofile_lib": f"./{copy.name}"} if named else {})).assert_whole()


def test_an_npu_beside_the_gpu_aborts_nothing(tmp_path):
    profile(tmp_path, "launch:3", env=odd_machine("npu")).assert_whole()


def test_each_plugin_launches_through_its_own_hip(tmp_path):
    """As in llama.cpp, whose back ends can bring HIP 6 and HIP 7."""
    one, two = (shutil.copy(workload("libown_hip.so"), tmp_path / name) for name in ["libone.so", "libtwo.so"])
    steps = [word for plugin in [one, workload("libhip_plugin.so"), two, one] for word in [f"+{plugin}", "launch"]]
    outcome = profile(tmp_path, [workload("plugin_host"), *steps])
    assert outcome.result.stdout == "ok\n" and [kernel_of(row) for row in programs_own(outcome.rows)] == ["fromPlugin"]


def test_a_second_runtime_makes_the_result_partial_and_flags_the_counts_from_then_on(tmp_path):
    """The second is only its call of OnLoad, with a table of its own."""
    script = """import ctypes, sys
plugin = ctypes.CDLL(sys.argv[1])
plugin.launch()
assert ctypes.CDLL(None).OnLoad(ctypes.create_string_buffer(64), 1, 0, None) & 1 == 0
plugin.launch()"""
    outcome = profile(tmp_path, [sys.executable, "-c", script, workload("libhip_plugin.so")])
    assert [flags(row) for row in programs_own(outcome.rows)] == [[], ["overlapped"]]
    assert "a second HSA runtime" in outcome.messages and "kernels that pmctap could not see" in outcome.merge()


@pytest.mark.parametrize("skew", ["early", "late"])
def test_a_skewed_clock_keeps_a_kernel_between_its_launch_and_its_row_and_keeps_its_length(tmp_path, skew):
    length = 2_000_000
    rows = programs_own(profile(tmp_path, "launch:3", on={"kernel_ns": length}, env=odd_machine(skew)).rows)
    assert len(rows) == 3
    for row in rows:
        launched, start, end, complete = (int(row[column]) for column in
                                          ["DispatchNs", "Start_Timestamp", "End_Timestamp", "CompleteNs"])
        assert flags(row) == ["clock-skew"]
        assert launched <= start <= end - length and end <= complete < launched + 9 * 10**9
