"""However a program ends, its status is its own, finished rows are on disk, and the rest are owned up to."""
import signal

import pytest

from fingerprint import SCRIPTED, assert_own_counts, grids, profile, tally
from harness import preloaded, rocm_major, workload
from pauses import PAUSE, STUCK, pausing_for_rows

SLOW_KERNELS = {"kernel_ns": 200000}


def with_bystander(**variables):
    return {"LD_PRELOAD": f"{preloaded()['LD_PRELOAD']}:{workload('libbystander.so')}", **variables}


@pytest.mark.sanitizers
def test_exit_with_kernels_in_flight_keeps_its_status_and_all_400_rows(tmp_path):
    outcome = profile(tmp_path, "stream:1 launch:200 stream:2 launch:200 exit:3", on=SLOW_KERNELS, status=3)
    outcome.assert_whole()
    assert outcome.messages == f"pmctap: 400 rows in {outcome.processes[0].folder}"


@pytest.mark.sanitizers
def test_launches_from_exit_handlers_and_static_destructors_get_rows(tmp_path):
    script = "launch atexit [ launch:5 ] destructor [ launch:5 ] launch:5 exit:3"
    # Without its cache of freed blocks, malloc notices if HIP writes to its destroyed thread-local stack.
    profile(tmp_path, script, env={"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}, status=3).assert_whole()


@pytest.mark.parametrize("ending", ["_exit", "quick_exit"])
def test_an_immediate_exit_writes_the_rows_that_have_finished(tmp_path, ending):
    outcome = profile(tmp_path, f"launch:50 sync {ending}:4", status=4, flush_interval=60000)
    outcome.assert_whole()


@pytest.mark.sanitizers
def test_an_immediate_exit_states_the_rows_that_have_not_finished(tmp_path):
    outcome = profile(tmp_path, f"launch:5 sync {STUCK} _exit:4", status=4)
    assert grids(outcome.rows) == [1, 2, 3, 4, 5]
    assert (outcome.info["rows_written"], outcome.info["rows_lost"]) == (5, 2)
    assert "and 2 lost" in outcome.messages
    assert "2 of 7 rows are missing" in outcome.merge()


def test_exit_gives_up_on_a_stream_that_is_stuck_where_the_runtime_would(tmp_path):
    if rocm_major() > 5:
        pytest.skip("from ROCm 6 the runtime itself waits for ever")
    with pausing_for_rows(tmp_path, 1):
        outcome = profile(tmp_path, f"stream:1 launch sync {PAUSE} callback-awaits:1 launch exit:3", status=3)
    assert (outcome.info["rows_written"], outcome.info["rows_lost"]) == (1, 1)
    assert "have it wait for them, with hipDeviceSynchronize" in outcome.messages


@pytest.mark.parametrize("microseconds", [3000, 40000])
def test_exit_from_a_signal_handler_in_the_middle_of_launching_accounts_for_every_row(tmp_path, microseconds):
    outcome = profile(tmp_path, f"grid-sizes:64 launch _exit-in-handler:{microseconds} repeat:1000000 [ launch ]",
                      status=5)
    info = outcome.info
    assert_own_counts(outcome.rows)
    assert info["finished"] and info["rows_written"] == len(outcome.rows)
    assert info["rows_written"] + info["rows_lost"] >= len(outcome.launches)


@pytest.mark.parametrize("ending, number", [("abort", signal.SIGABRT), ("signal:15", signal.SIGTERM),
                                            ("signal:9", signal.SIGKILL)], ids=["abort", "SIGTERM", "SIGKILL"])
def test_after_a_kill_merge_says_what_is_missing_and_what_was_in_flight(tmp_path, ending, number):
    with pausing_for_rows(tmp_path, 20):
        outcome = profile(tmp_path, f"launch:20 sync {PAUSE} {STUCK} {ending} await-file:never", status=-number)
    assert grids(outcome.rows) == list(range(1, 21)) and not outcome.info["finished"]
    assert_own_counts(outcome.rows)
    said = outcome.merge()
    assert "did not finish" in said and "2 of 22 rows are missing" in said
    assert "in flight: meet(unsigned int*, unsigned int) (Dispatch_ID 20), void add<1>(" in said


def test_a_gpu_fault_ends_the_program_as_ever_and_its_kernel_is_accounted_for(tmp_path):
    script = "launch:5 sync kernel:7 launch-faulting sync"
    status = profile(tmp_path, script, env={"LD_PRELOAD": ""}, status=None).result.returncode
    outcome = profile(tmp_path, script, status=status, flush_interval=60000)
    assert grids(outcome.rows) == [1, 2, 3, 4, 5]
    if status == -signal.SIGABRT:
        assert "Memory access fault" in outcome.result.stderr and not outcome.info["finished"]
        assert "in flight: void add<7>(" in outcome.merge()
    else:
        # HIP 7 gives the program an error instead.
        assert "illegal memory access" in outcome.result.stderr and outcome.info["rows_lost"] == 1


def test_exec_finishes_one_folder_and_the_new_program_gets_another(tmp_path):
    outcome = profile(tmp_path, "launch:5 sync exec [ kernel:1 launch:3 exit:6 ]", status=6, flush_interval=60000)
    outcome.assert_whole()
    assert sorted(len(process.rows) for process in outcome.processes) == [3, 5]
    assert len({process.info["run_id"] for process in outcome.processes}) == 1


@pytest.mark.sanitizers
@pytest.mark.parametrize("path, error", [("/no/such/program", "No such file or directory"), ("/", "Permission denied")],
                         ids=["missing", "no-program"])
def test_a_failed_exec_loses_nothing_even_of_what_was_in_flight_or_launched_meanwhile(tmp_path, path, error):
    busy = "thread [ stream:2 launch host-arrives:2 repeat:299 [ launch sleep:1 ] ] host-awaits:2"
    outcome = profile(tmp_path, f"stream:1 callback-awaits:1 launch:5 {busy} "
                                f"repeat:2 [ exec-in-vain:{path} ] host-arrives:1 launch:5")
    assert outcome.said("exec:") == [error] * 2
    outcome.assert_whole()
    assert outcome.messages.endswith(f"pmctap: 310 rows in {outcome.processes[0].folder}")


def test_a_kill_after_a_failed_exec_is_still_noticed(tmp_path):
    with pausing_for_rows(tmp_path, 3):
        outcome = profile(tmp_path, f"launch:2 sync exec-in-vain:/ launch sync {PAUSE} {STUCK} signal:9", status=-9)
    assert "2 of 5 rows are missing" in outcome.merge()


def test_children_of_a_parent_that_never_uses_the_gpu_get_a_folder_each(tmp_path):
    outcome = profile(tmp_path, "fork [ launch:2 ] spawn [ kernel:1 launch:3 ] spawn [ kernel:2 launch:4 ]")
    outcome.assert_whole()
    assert outcome.said("child") == ["0"] * 3
    assert sorted(len(process.rows) for process in outcome.processes) == [2, 3, 4]
    assert len({process.info["run_id"] for process in outcome.processes}) == 1


def test_children_of_a_profiled_parent_neither_repeat_nor_end_its_rows(tmp_path):
    outcome = profile(tmp_path, "launch:5 fork [ _exit:7 ] fork [ exec-in-vain:/ abort ] launch:5 "
                                "fork [ exec [ kernel:1 launch:3 ] ] launch:5", flush_interval=60000)
    assert outcome.said("child") == ["7", "-6", "0"]
    assert tally(outcome.rows) == outcome.launched
    assert sorted(len(process.rows) for process in outcome.processes) == [3, 15]
    outcome.assert_finished()


@pytest.mark.sanitizers
@pytest.mark.parametrize("script, variables, cause", [
    ("", {"BYSTANDER_DISK_BYTES": 20000}, "No space left on device"),
    ("limit-file-size:20000", {}, "File too large"),
], ids=["full-disk", "ulimit"])
def test_a_full_disk_stops_the_counting_and_not_the_program(tmp_path, script, variables, cause):
    outcome = profile(tmp_path, f"launch {script} launch:399", env=with_bystander(**variables))
    rows, info = outcome.rows, outcome.info
    assert 0 < len(rows) < 300 and grids(rows) == list(range(1, len(rows) + 1))
    assert_own_counts(rows)
    assert (info["rows_written"], info["rows_lost"]) == (len(rows), 400 - len(rows))
    assert outcome.messages.count(cause) == 1
    assert f"{400 - len(rows)} of 400 rows are missing" in outcome.merge()


@pytest.mark.sanitizers
def test_a_slow_disk_drops_nothing(tmp_path):
    outcome = profile(tmp_path, "grid-sizes:64 stream:1 launch:1500 stream:2 launch:1500 exit",
                      env=with_bystander(BYSTANDER_WRITE_MS=300))
    outcome.assert_whole()


def test_a_disk_that_never_answers_holds_up_neither_the_program_nor_its_exit(tmp_path):
    outcome = profile(tmp_path, "launch:3000 sync exit:3", status=3, env=with_bystander(BYSTANDER_STUCK_UNTIL="never"))
    assert not outcome.info["finished"]
    assert "3000 of 3000 rows are missing" in outcome.merge()


def test_counting_goes_on_when_the_disk_answers_again_and_the_gap_is_counted(tmp_path):
    program = f"{SCRIPTED} launch:3000 sync create:mended await-file:written launch:7"
    watcher = "until grep -qs 'did not answer' pmctap-out/*/process.json; do sleep 0.05; done; touch written"
    outcome = profile(tmp_path, ["sh", "-c", f"({watcher}) & {program}"],
                      env=with_bystander(BYSTANDER_STUCK_UNTIL="mended"))
    lost = 3007 - len(outcome.rows)
    assert lost > 0 and outcome.info["rows_lost"] == lost
    assert [int(row["Dispatch_ID"]) for row in outcome.rows[-7:]] == list(range(3000, 3007))
    assert outcome.messages.count("did not answer") == 1 and "before they finished" not in outcome.messages


def test_a_program_may_take_over_our_descriptors_and_change_its_directory(tmp_path):
    with pausing_for_rows(tmp_path, 5):
        outcome = profile(tmp_path, f"launch:5 sync {PAUSE} take-over-descriptors:.csv take-over-descriptors:/dev/shm "
                                    "take-over-descriptors:in_flight chdir:/ launch:5 push:opens-another-file launch:5")
    outcome.assert_whole()
    assert outcome.said("took-over") == ["1", "1", "1"]
    assert (tmp_path / "own-file").read_text() == ""


@pytest.mark.parametrize("how", ["closed", "pipe", "reused"])
def test_a_broken_standard_error_harms_neither_the_program_nor_its_files(tmp_path, how):
    # At a full exit, some builds of ROCm 7 write to it themselves.
    ending = "exit" if rocm_major() < 7 else "sync _exit"
    profile(tmp_path, f"launch break-stderr:{how} launch:5 {ending}:3", status=3).assert_whole()
    assert how != "reused" or (tmp_path / "own-file").read_text() == ""
