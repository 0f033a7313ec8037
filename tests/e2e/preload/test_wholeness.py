"""A result is partial exactly when something may be missing."""
import json
import os
import re
import resource
import shutil
import signal
import sys
from pathlib import Path

import pytest

from cpu_support import only_process
from fingerprint import SCRIPTED, grids, profile
from harness import PMCTAP, processes, read_rows, rocm_major, run
from pauses import PAUSE, STUCK, at_pause, await_rows, pausing_for_rows

NO_VERDICT = 3

POOL = """
import ctypes, multiprocessing, sys

def fill(times):
    hip, memory = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
    hip.hipMalloc(ctypes.byref(memory), ctypes.c_size_t(1024))
    for _ in range(times):
        hip.hipMemset(memory, 1, ctypes.c_size_t(1024))
    return hip.hipDeviceSynchronize()

if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[2]).Pool(2) as pool:
        assert pool.map(fill, [3, 4, 5]) == [0, 0, 0]
"""

PARENT = """
import os, subprocess, sys
worker = subprocess.Popen(sys.argv[3:], stdout=subprocess.PIPE, text=True, start_new_session=True)
while worker.stdout.readline() != "idle\\n":
    pass
getattr(os, sys.argv[1])(worker.pid, int(sys.argv[2]))
print("child", worker.wait())
"""


def judge(folder, status, name="pmctap-out"):
    return run([PMCTAP, "check", name, "--baseline", "base.json", "--update"], folder, status=status).stderr


def shared_journals(pid):
    return list(Path("/dev/shm").glob(f"pmctap-journal-{pid}-*"))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_python_pool_that_ends_in_the_usual_way_loses_nothing(tmp_path, method):
    (tmp_path / "pool.py").write_text(POOL)
    hip = re.search(r"libamdhip64\S* => (\S+)", run(["ldd", SCRIPTED], tmp_path).stdout)[1]
    outcome = profile(tmp_path, [sys.executable, "pool.py", hip, method], flush_interval=60000)
    assert sum("fillBuffer" in row["Kernel_Name"] for row in outcome.rows) >= 3 + 4 + 5
    assert "partial" not in outcome.merge()


@pytest.mark.parametrize("call, number", [("kill", signal.SIGKILL), ("killpg", signal.SIGTERM)])
def test_an_idle_worker_dies_of_its_parents_signal_with_all_its_rows_written(tmp_path, call, number):
    worker = [SCRIPTED, *"launch:7 sync say:idle await-file:never".split()]
    outcome = profile(tmp_path, [sys.executable, "-c", PARENT, call, int(number), *worker], flush_interval=60000)
    assert outcome.said("child") == [str(-number)] and grids(outcome.rows) == list(range(1, 8))
    judge(tmp_path, 0)


def test_a_worker_with_a_stuck_kernel_is_killed_all_the_same(tmp_path):
    worker = [SCRIPTED, *f"launch:3 sync {STUCK} say:idle await-file:never".split()]
    outcome = profile(tmp_path, [sys.executable, "-c", PARENT, "kill", 15, *worker])
    assert outcome.said("child") == ["-15"] and "2 of 5 rows are missing" in judge(tmp_path, NO_VERDICT)


def test_a_server_can_be_judged_once_it_has_been_stopped_while_idle(tmp_path):
    def look_and_stop():
        await_rows(tmp_path, 4)
        assert "still runs" in judge(tmp_path, NO_VERDICT)
        os.kill(only_process(tmp_path).info["pid"], signal.SIGTERM)

    with at_pause(tmp_path, look_and_stop):
        outcome = profile(tmp_path, f"launch:4 sync {PAUSE} await-file:never", status=-signal.SIGTERM)
    assert "no row is missing" in outcome.merge()
    judge(tmp_path, 0)
    # The folder alone now tells as much, on any machine.
    assert not shared_journals(outcome.info["pid"])
    shutil.copytree(outcome.output, tmp_path / "copy")
    judge(tmp_path, 0, "copy")


def test_a_server_that_is_stopped_within_a_range_is_whole_and_the_range_is_told_of(tmp_path):
    def stop():
        await_rows(tmp_path, 4)
        os.kill(only_process(tmp_path).info["pid"], signal.SIGTERM)

    with at_pause(tmp_path, stop):
        outcome = profile(tmp_path, f"push:serve launch:4 sync {PAUSE} await-file:never", status=-signal.SIGTERM)
    lost = "lost 1 of its 1 ranges"
    for joins in False, True:
        said = outcome.merge() if joins else lost
        assert lost in said and "partial" not in said
        judge(tmp_path, 0)
        report = json.loads(run([PMCTAP, "report", "--format", "json", "pmctap-out"], tmp_path).stdout)
        assert not report["partial"] and [note for note in report["notes"] if lost in note]
    assert read_rows(outcome.output / "sysinfo.csv")[0]["pmctap_missing"] == ""


BUSY_WORKER = """import ctypes, sys
hip, own, memory = ctypes.CDLL(sys.argv[1]), ctypes.CDLL(None), ctypes.c_void_p()
assert hip.hipMalloc(ctypes.byref(memory), ctypes.c_size_t(64)) == 0
assert hip.hipMemset(memory, 0, ctypes.c_size_t(64)) == hip.hipDeviceSynchronize() == 0
own.roctxRangePushA(b"first")
own.roctxRangePop()
print("idle", flush=True)
while True:
    own.roctxRangePushA(b"poll")
    own.usleep(100)
    own.roctxRangePop()
"""


def test_a_worker_that_goes_on_opening_ranges_is_killed_with_its_kernels_rows_written(tmp_path):
    hip = re.search(r"libamdhip64\S* => (\S+)", run(["ldd", SCRIPTED], tmp_path).stdout)[1]
    outcome = profile(tmp_path, [sys.executable, "-c", PARENT, "kill", 9, sys.executable, "-c", BUSY_WORKER, hip],
                      flush_interval=60000)
    assert outcome.said("child") == ["-9"] and any("fillBuffer" in row["Kernel_Name"] for row in outcome.rows)
    assert "partial" not in outcome.merge()


def test_rows_that_a_kill_found_in_memory_are_missing(tmp_path):
    profile(tmp_path, "launch:4 sync signal:9", status=-9, flush_interval=60000)
    assert re.search("[1-4] of 4 rows? (is|are) missing", run([PMCTAP, "merge", "pmctap-out"], tmp_path).stderr)


def test_a_killed_process_is_not_vouched_for_where_its_last_launches_cannot_be_known(tmp_path):
    def stop_and_forget():
        await_rows(tmp_path, 4)
        pid = only_process(tmp_path).info["pid"]
        [journal] = shared_journals(pid)
        journal.unlink()

    with at_pause(tmp_path, stop_and_forget):
        profile(tmp_path, f"launch:4 sync {PAUSE} signal:9", status=-9)
    assert "on the machine where it ran" in judge(tmp_path, NO_VERDICT)


def test_the_next_process_clears_shared_memory_of_a_dead_one_and_keeps_its_count(tmp_path):
    with pausing_for_rows(tmp_path, 3):
        killed = profile(tmp_path, f"launch:3 sync {PAUSE} {STUCK} signal:9", status=-9)
    profile(tmp_path, "launch", output="later")
    assert not shared_journals(killed.info["pid"])
    assert not shared_journals(processes(tmp_path / "later")[0].info["pid"])
    assert ": 2 of 5 rows are missing" in killed.merge()


@pytest.mark.parametrize("ending, status", [("exit", 0), ("signal:9", -9)])
@pytest.mark.parametrize("script, variables", [
    ("launch:2 sync", {"DEBUG_CLR_DIRECT_DOORBELL": 1}),
    ("unset:HSA_TOOLS_LIB start-hsa-privately launch sync", {}),
], ids=["hidden-doorbell", "never-loaded"])
def test_kernels_that_may_have_gone_unseen_make_the_result_partial(tmp_path, script, variables, ending, status):
    if not variables and rocm_major() > 5:
        pytest.skip("this runtime finds its tools without any variable")
    outcome = profile(tmp_path, f"{script} {ending}", env=variables, status=status)
    assert "kernels that pmctap could not see" in outcome.merge()


def test_the_program_lives_through_the_loss_of_the_journals_blocks(tmp_path):
    """To a mapping of the file, this is what a full copy-on-write disk is."""
    with at_pause(tmp_path, lambda: os.truncate(only_process(tmp_path).folder / "in_flight", 0)):
        profile(tmp_path, f"launch sync {PAUSE} launch:50").assert_whole()


def test_rows_are_counted_although_no_file_can_ever_be_opened_again(tmp_path):
    def take_descriptors():
        await_rows(tmp_path, 2)
        resource.prlimit(only_process(tmp_path).info["pid"], resource.RLIMIT_NOFILE, (1, 1))

    with at_pause(tmp_path, take_descriptors):
        outcome = profile(tmp_path, f"launch:2 sync {PAUSE} push:opens-another-file launch:3 sync _exit")
    assert "Too many open files; raise the limit on open files" in outcome.messages
    assert "3 of 5 rows are missing" in outcome.merge()
