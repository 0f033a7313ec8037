"""Threads, streams and GPUs at once: no hang, and each row has its own kernel's values."""
import pytest

from cpu_support import CLOCK, FAULTS
from fingerprint import (COLUMNS, COUNTERS, SANITIZED, SCRIPTED, assert_own_counts, flags, grids, kernel_of, profile,
                         programs_own, tally)
from harness import SDK, gpu, preloaded, processes, run, with_variables, workload

MILLISECOND = 10**6
FOUR_STREAMS = " ".join(f"stream:{stream} kernel:{stream % 3} launch" for stream in range(1, 5))


def spans(rows):
    return sorted((int(row["Start_Timestamp"]), int(row["End_Timestamp"])) for row in rows)


def overlaps(rows):
    ordered = spans(rows)
    return sum(later[0] < earlier[1] for earlier, later in zip(ordered, ordered[1:]))


def test_every_cell_of_ten_thousand_launches_from_four_overlapping_streams_is_right(tmp_path):
    outcome = profile(tmp_path, f"unchecked grid-sizes:10000 repeat:2500 [ {FOUR_STREAMS} ]",
                      on={"skip_kernels": True, "kernel_ns": 20000})
    outcome.assert_whole()
    rows = outcome.rows
    assert grids(rows) == list(range(1, 10001))
    assert len({row["queue-id"] for row in rows}) >= 3
    assert overlaps(rows) == 0


def test_streams_still_overlap_when_only_times_are_taken(tmp_path):
    """Neither of the last two kernels can end before the other has begun."""
    outcome = profile(tmp_path, "stream:1 launch stream:2 launch sync kernel-meets:1 stream:1 kernel-meets:1",
                      counters="none")
    assert tally(outcome.rows) == outcome.launched and outcome.info["warnings"] == []
    pair = [row for row in outcome.rows if kernel_of(row) == "meet"]
    assert [flags(row) for row in pair] == [[], []] and overlaps(pair) == 1


@pytest.mark.sanitizers
def test_six_threads_tied_by_events_each_get_their_own_id_and_cpu_counts(tmp_path):
    pages, rounds = 64, 60
    threads = " ".join(f"thread [ kernel:{thread} stream:{thread} launch repeat:{rounds} [ wait-event:{thread % 6 + 1} "
                       f"touch-pages:{thread * pages} launch record:{thread} ] ]" for thread in range(1, 7))
    outcome = profile(tmp_path, threads, counters=f"{COUNTERS},{FAULTS}", cpu_window="since-last")
    outcome.assert_whole()
    assert len({row["tid"] for row in outcome.rows}) == 6
    for thread in range(1, 7):
        first, *later = [row[FAULTS] for row in outcome.rows if kernel_of(row) == f"add<{thread}>"]
        assert first == "", "nothing came before a thread's first launch"
        faults = sorted(map(int, later))
        assert faults[0] >= thread * pages
        # HIP takes a few page faults of its own, and a sanitizer takes many.
        assert SANITIZED or faults[rounds // 2] < (thread + 1) * pages


@pytest.mark.sanitizers
@pytest.mark.parametrize("counters", [COUNTERS, "none"], ids=["counting", "timing"])
def test_six_busy_threads_on_events_and_on_the_null_stream_finish(tmp_path, counters):
    tied = " ".join(f"thread [ kernel:{thread} stream:{thread} repeat:200 [ wait-event:{thread % 6 + 1} launch:2 "
                    f"record:{thread} ] stream:0 launch:100 ]" for thread in range(1, 7))
    outcome = profile(tmp_path, f"grid-sizes:64 {tied}", counters=f"{counters},{CLOCK}".removeprefix("none,"))
    assert tally(outcome.rows) == outcome.launched
    assert all(int(row[CLOCK]) > 0 for row in outcome.rows)
    if counters != "none":
        outcome.assert_whole()


@pytest.mark.sanitizers
def test_eight_threads_on_two_gpus_launch_while_another_loads_and_unloads_modules(tmp_path):
    threads = " ".join(f"thread [ device:{thread % 2} kernel:{thread} stream:{thread + 1} "
                       "repeat:20 [ launch:5 sleep:2 ] ]" for thread in range(8))
    outcome = profile(tmp_path, f"launch {threads} stream:9 repeat:5 [ module:b module:c ]", on={"gpus": 2})
    outcome.assert_whole()
    assert_on_their_devices(outcome)


def assert_on_their_devices(outcome):
    index_of = {str(device["gpu_id"]): device["index"] for device in outcome.info["devices"]}
    found = {int(row["Grid_Size"]): index_of[row["GPU_ID"]] for row in programs_own(outcome.rows)}
    assert found == {launch.grid: launch.device for launch in outcome.launches}


@pytest.mark.parametrize("variables, archs", [
    ({}, ["gfx908", "gfx90a"]),
    ({"HIP_VISIBLE_DEVICES": "1"}, ["gfx90a"]),
    ({"ROCR_VISIBLE_DEVICES": "1"}, ["gfx90a"]),
    ({"HIP_VISIBLE_DEVICES": "1,0"}, ["gfx90a", "gfx908"]),
    ({"ROCR_VISIBLE_DEVICES": "1,0", "HIP_VISIBLE_DEVICES": "1"}, ["gfx908"]),
], ids=["both", "hip", "rocr", "reordered", "hip-after-rocr"])
def test_gpus_of_two_models_are_each_described_and_numbered_as_the_program_sees_them(tmp_path, variables, archs):
    script = " ".join(f"device:{device} launch:3" for device in range(len(archs)))
    outcome = profile(tmp_path, script, on={"arch": "gfx908,gfx90a"}, env=variables)
    outcome.assert_whole()
    assert_on_their_devices(outcome)
    used = {device["index"]: (device["arch"], device["compute_units"]) for device in outcome.info["devices"]
            if device["used"]}
    assert used == {index: (arch, {"gfx908": 120, "gfx90a": 104}[arch]) for index, arch in enumerate(archs)}
    assert sorted(file["arch"] for file in outcome.info["files"]) == sorted(archs)


# Each of these hangs under a simpler way of taking turns. The first launches give the streams their queues.
WAITS = {
    "callback-waits-for-later-kernel-on-another-stream":
        "stream:1 launch stream:2 launch stream:1 callback-awaits:1 launch:3 stream:2 launch kernel-arrives:1",
    "callback-waits-for-the-last-of-200-launches-behind-it": "stream:1 callback-awaits:1 launch:200 host-arrives:1",
    "callback-waits-for-nearly-a-ring-of-launches": "grid-sizes:64 stream:1 callback-awaits:1 launch:4000 "
                                                    "host-arrives:1",
    "short-callbacks-and-events": f"repeat:20 [ {FOUR_STREAMS} callback-arrives:1 record:1 stream:1 wait-event:1 ]",
    "twenty-thousand-events-before-a-callback": "stream:1 launch repeat:20000 [ record:1 ] callback-arrives:1 "
                                                "launch:100 host-awaits:1",
}


@pytest.mark.parametrize("script", WAITS.values(), ids=WAITS)
def test_a_program_that_waits_for_itself_finishes(tmp_path, script):
    profile(tmp_path, script).assert_whole()


def test_a_full_ring_slows_the_program_and_loses_nothing(tmp_path):
    script = ("unchecked grid-sizes:64 stream:1 callback-awaits:1 thread [ await-hold-up:4000 host-arrives:1 ] "
              "launch:20000")
    outcome = profile(tmp_path, script, on={"skip_kernels": True}, counters=f"{COUNTERS},{CLOCK}")
    outcome.assert_whole()
    assert all(row[CLOCK] for row in outcome.rows)
    [held_at] = outcome.said("held")
    assert int(held_at) < 20000


# An MI100's queue takes about 70 MiB, and pmctap wants 32 to spare. With room for none, HIP shares one that it has.
@pytest.mark.parametrize("mebibytes, is_warned", [(3, False), (88, True), (300, False)])
def test_short_of_address_space_a_new_stream_runs_and_gets_rows_or_a_warning(tmp_path, mebibytes, is_warned):
    script = f"launch sync limit-address-space:{mebibytes} stream:1 launch"
    if run([*gpu("gfx908"), SCRIPTED, *script.split()], tmp_path, status=None).returncode != 0:
        pytest.skip("this runtime needs more than that by itself")
    # Else the SDK's first malloc on the runtime's thread may take 64 MiB for an arena, just after the limit is set.
    outcome = profile(tmp_path, script, on={"arch": "gfx908"}, env={"MALLOC_ARENA_MAX": 1} if SDK else None)
    assert ("too little memory left for the larger queue" in outcome.messages) == is_warned
    assert grids(programs_own(outcome.rows)) == ([1] if is_warned else [1, 2])


def test_a_kernel_that_is_merely_slow_keeps_its_counts(tmp_path):
    script = "stream:1 sync-stream stream:2 launch stream:1 launch"
    profile(tmp_path, script, on={"kernel_ns": 3500 * MILLISECOND}).assert_whole()


def test_a_stream_that_waits_for_a_value_holds_up_no_other(tmp_path):
    outcome = profile(tmp_path, "stream:1 launch stream:2 launch sync stream:1 wait-value:1 launch stream:2 launch "
                                "sync-stream write-value:1 sync launch")
    assert tally(outcome.rows) == outcome.launched and outcome.info["warnings"] == []
    by_grid = {int(row["Grid_Size"]): row for row in programs_own(outcome.rows)}
    assert_own_counts(by_grid[grid] for grid in (1, 2, 3, 5))
    waits = [row for row in outcome.rows if row["Kernel_Name"] == "__amd_rocclr_streamOpsWait"]
    # On some GPUs HIP waits with a kernel, which then shares the GPU with the launch that it waits for.
    assert all(flags(row) == ["overlapped"] and row["TCC_WRITE"] == "" for row in waits)
    assert flags(by_grid[4]) == ["overlapped"] * len(waits)


@pytest.mark.parametrize("counters", [COUNTERS, "none"], ids=["counting", "timing"])
def test_the_programs_own_event_timing_stays_right(tmp_path, counters):
    lasts = 100 * MILLISECOND
    outcome = profile(tmp_path, "stream:1 repeat:5 [ time:around time:on ]", on={"kernel_ns": lasts}, counters=counters)
    own = [int(row["End_Timestamp"]) - int(row["Start_Timestamp"]) for row in outcome.rows]
    took = list(map(int, outcome.said("took")))
    assert len(own) == 10 and min(own) >= 0.99 * lasts
    assert all(around >= 0.99 * kernel for around, kernel in zip(took[::2], own[::2]))
    # Events on a kernel are read from the same signal as the row's times, though HIP may add its own marker's.
    assert all(on >= 0.99 * kernel for on, kernel in zip(took[1::2], own[1::2]))
    assert min(on - kernel for on, kernel in zip(took[1::2], own[1::2])) < lasts / 2


@pytest.mark.sanitizers
def test_kernels_that_carry_the_programs_signals_keep_their_own_times(tmp_path):
    outcome = profile(tmp_path, f"route:hipExtLaunchKernel repeat:100 [ {FOUR_STREAMS} ]")
    outcome.assert_whole()
    assert overlaps(outcome.rows) == 0


@pytest.mark.sanitizers
def test_kernels_on_two_queues_that_wait_for_each_other_are_let_through_and_named(tmp_path):
    pairs = " ".join(f"stream:1 kernel-meets:{flag} stream:2 kernel-meets:{flag} sync" for flag in range(1, 6))
    outcome = profile(tmp_path, f"stream:1 launch stream:2 launch sync {pairs} launch")
    assert tally(outcome.rows) == outcome.launched
    for row in outcome.rows:
        if kernel_of(row) == "meet":
            assert flags(row) == ["overlapped"] and not any(row[column] for column in COLUMNS)
    assert_own_counts(row for row in outcome.rows if kernel_of(row) != "meet")
    assert outcome.messages.count("meet(unsigned int*, unsigned int) did not finish while it had the GPU") == 1


def test_excluded_kernels_that_wait_for_each_other_run_together_at_once(tmp_path):
    outcome = profile(tmp_path, "stream:1 launch stream:2 launch sync kernel-meets:1 stream:1 kernel-meets:1 sync "
                                "launch", exclude_kernels="meet")
    assert grids(outcome.rows) == [1, 2, 5] and outcome.info["warnings"] == []
    assert_own_counts(outcome.rows)


def test_kernels_on_eight_gpus_that_wait_for_each_other_are_all_counted(tmp_path):
    steps = ["launch", "kernel-meets:1,8"]
    script = " ".join(f"device:{device} stream:1 {step}" for step in steps for device in range(8))
    outcome = profile(tmp_path, script, on={"gpus": 8})
    outcome.assert_whole()
    assert_on_their_devices(outcome)


def test_without_direct_dispatch_counts_are_right_and_the_missing_context_is_explained(tmp_path):
    outcome = profile(tmp_path, f"repeat:50 [ {FOUR_STREAMS} ]", env={"AMD_DIRECT_DISPATCH": 0},
                      counters=f"{COUNTERS},{CLOCK}")
    assert sorted(grids(outcome.rows)) == list(range(1, 201))
    assert_own_counts(outcome.rows)
    assert {row[CLOCK] for row in outcome.rows} == {""}
    assert "unset AMD_DIRECT_DISPATCH=0" in outcome.messages


@pytest.mark.parametrize("whom", ["", ":thread"], ids=["process", "thread"])
def test_without_direct_dispatch_a_pause_holds_for_the_launches_made_in_it(tmp_path, whom):
    script = f"stream:1 repeat:3 [ launch:2 resume{whom} launch:2 pause{whom} ] launch"
    outcome = profile(tmp_path, script, env={"AMD_DIRECT_DISPATCH": 0}, start_paused=1)
    assert grids(programs_own(outcome.rows)) == [3, 4, 7, 8, 11, 12]
    assert "paused" not in outcome.messages


@pytest.mark.sanitizers
def test_rows_of_kernels_that_finish_before_their_launch_returns_get_their_cpu_counts(tmp_path):
    threads = " ".join(f"thread [ kernel:{thread} stream:{thread} launch:20 ]" for thread in range(1, 5))
    outcome = profile(tmp_path, f"{threads} join route:hipExtLaunchKernel launch:20", env={"AMD_SERIALIZE_KERNEL": 3},
                      counters=f"{COUNTERS},{CLOCK}")
    outcome.assert_whole()
    assert all(int(row[CLOCK]) > 0 for row in outcome.rows)


def test_without_interrupts_rows_arrive_after_an_idle_spell_too(tmp_path):
    script = f"repeat:10 [ {FOUR_STREAMS} ] sync await-naps:pmctap-collect route:hipExtLaunchKernel {FOUR_STREAMS}"
    outcome = profile(tmp_path, script, env={"HSA_ENABLE_INTERRUPT": 0})
    outcome.assert_whole()
    assert outcome.said("napped") == ["pmctap-collect"]


def test_without_copy_engines_copies_between_kernels_flag_nothing(tmp_path):
    outcome = profile(tmp_path, "repeat:5 [ launch sync fill-and-copy ]", env={"HSA_ENABLE_SDMA": 0})
    outcome.assert_whole()


def test_kernels_that_wait_for_scratch_memory_are_counted_exactly(tmp_path):
    """Such a kernel stops its queue inside the counting window, until the runtime has allocated the memory."""
    library = with_variables(preloaded(counters="TCC_WRITE[2]"))
    run([*gpu(counters="fingerprint"), *library, workload("cooperation.unoptimised")], tmp_path)
    [process] = processes(tmp_path / "pmctap-out")
    assert process.info["rows_lost"] == 0
    assert any(int(row["Scratch_Per_Workitem"]) > 0 for row in process.rows)
    for row in process.rows:
        assert int(row["TCC_WRITE[2]"]) == int(row["Grid_Size"]) * 10**8 + 9_013_002
