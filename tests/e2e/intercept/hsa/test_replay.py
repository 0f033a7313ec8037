"""--passes kernel. The scenarios of tests/workloads/replayed.hip check their own results."""
import re
from collections import Counter

import pytest

from amd_definitions import Fingerprints, counter_cells
from fingerprint import flags, kernel_of, profile, programs_own
from harness import (PMCTAP, PMCTAP_MPIRUN, ROOT, direct_only, gpu, large, messages, mpirun, processes, read_rows, run,
                     workload)
from virtual_chips import need_chip

pytestmark = direct_only("it replays no kernels")

REPLAYED = workload("replayed")
LAUNCHES = 2
# The L2 counts four events at once, so these take three passes.
EVENTS = {f"TCC[0]:{event}": event for event in range(1, 13)}
EXACT = {name for line in (ROOT / "counters/metrics/data/repeatability.txt").read_text().splitlines()
         if line.startswith("exact") for name in line.split()[1:]}


def replay(folder, scenarios, on=None, env=None, **settings):
    outcome = profile(folder, [REPLAYED, *scenarios], on=on, env=env,
                      **{"counters": ",".join(EVENTS), "passes": "kernel", **settings})
    assert [line for line in outcome.result.stdout.splitlines() if line.endswith(("correct", "WRONG"))] == [
        f"{name}: correct" for name in scenarios]
    outcome.assert_finished()
    return outcome


def counted(row):
    """How many of the events the row has. Each must be its own kernel's."""
    cells = {column: int(row[column]) for column in EVENTS if row.get(column)}
    assert cells == {column: int(row["Grid_Size"]) * 10**8 + 9 * 10**6 + EVENTS[column] * 1000 for column in cells}
    return len(cells)


def assert_all_replayed(outcome, scenarios):
    assert outcome.info["warnings"] == []
    assert {(counted(row), *flags(row)) for row in outcome.rows} == {(len(EVENTS),)}
    found = Counter(kernel_of(row) for row in outcome.rows)
    assert {name: found[name] for name in scenarios} == dict.fromkeys(scenarios, LAUNCHES)


def assert_refused(outcome, reasons):
    for kernel, reason in reasons.items():
        [message] = re.findall(rf"pmctap: {kernel}\(.*is not replayed.*", outcome.messages)
        assert reason in message
        rows = [row for row in outcome.rows if kernel_of(row) == kernel]
        assert rows and all(counted(row) == 4 for row in rows if not flags(row))
        assert len({tuple(row) for row in rows}) == len(rows), "each launch has another pass"


@pytest.mark.runtime
@pytest.mark.sanitizers
def test_kernels_that_must_run_once_are_replayed_in_every_kind_of_memory(tmp_path):
    scenarios = ["increment", "atomics", "sort", "pinned", "registered", "managed", "global", "constant", "stored",
                 "stored_pinned", "linked", "stack", "graph", "events", "peer", "reads_by_offset", "dynamic_lds",
                 "pooled", "streams", "forks"]
    # The virtual GPU has no virtual mappings, of which ROCm 7 makes its pools.
    assert_all_replayed(replay(tmp_path, scenarios, on={"gpus": 2}, env={"DEBUG_HIP_MEM_POOL_VMHEAP": 0}), scenarios)


@pytest.mark.runtime
@pytest.mark.sanitizers
@pytest.mark.parametrize("engines", [1, 0])
def test_a_replay_undoes_nothing_that_another_thread_does_throughout(tmp_path, engines):
    scenarios = ["beside_small_copies", "beside_copies", "beside_stores", "beside_frees"]
    outcome = replay(tmp_path, scenarios, env={"HSA_ENABLE_SDMA": engines})
    # On a busy machine, the other thread may still be storing when the kernel runs.
    assert all("so a CPU wrote there" in warning for warning in outcome.info["warnings"])
    assert {kernel_of(row) for row in outcome.rows if counted(row) == len(EVENTS)} >= set(scenarios)
    assert not any(flags(row) for row in outcome.rows)


@pytest.mark.runtime
@pytest.mark.sanitizers
def test_a_kernel_that_writes_where_no_pointer_leads_runs_once(tmp_path):
    reasons = {**dict.fromkeys(["far_base", "tagged", "hidden_pinned", "hidden_peer"], "computes its addresses"),
               "pinned_base": "base of other memory", "much_else": "--replay-check", "locked": "shared with"}
    outcome = replay(tmp_path, ["offset_later", *reasons], on={"gpus": 2})
    # Newer runtimes refuse to lock a GPU's memory.
    if "increment" in map(kernel_of, outcome.rows):
        del reasons["locked"]
    assert_refused(outcome, reasons)
    assert [counted(row) for row in outcome.rows if kernel_of(row) == "offset_later"] == [12, 12, 4, 4]


def test_so_does_one_that_writes_there_only_in_some_runs_or_writes_fine_grained_memory(tmp_path):
    outcome = replay(tmp_path, ["sometimes", "fine_grained"], on={}, env={"HSA_FORCE_FINE_GRAIN_PCIE": 1})
    assert_refused(outcome, {"fine_grained": "never restores"})


def test_replay_check_says_how_much_other_memory_may_be_read(tmp_path):
    outcome = replay(tmp_path, ["sized"], env={"OTHER_BYTES": 64 << 20}, replay_check=63)
    assert "sized(int*) is not replayed" in outcome.messages and "--replay-check" in outcome.messages


@pytest.mark.runtime
def test_kernels_that_must_run_once_do_so_under_the_full_preset_and_beside_tracing(tmp_path):
    scenarios = ["increment", "atomics", "sort", "pinned", "global"]
    copies = []
    for passes in ("kernel", "rotate"):
        result = run([*gpu(arch="gfx90a"), PMCTAP, "run", "-c", "full", "--trace", "copies", "--passes", passes,
                      "-o", passes, "--", REPLAYED, *scenarios], tmp_path)
        assert result.stdout.splitlines() == [f"{name}: correct" for name in scenarios]
        copies.append(sorted((row["Direction"], row["Bytes"]) for row in read_rows(tmp_path / passes / "copies.csv")))
    rows = programs_own(read_rows(tmp_path / "kernel/pmc_perf.csv"))
    assert len(rows) == len(scenarios) * LAUNCHES and all(row["SQ_WAVES"] and not row.get("Pass") for row in rows)
    assert copies[0] == copies[1] != []


@pytest.mark.runtime
def test_where_pmctap_cannot_be_sure_the_passes_rotate_and_one_message_says_why(tmp_path):
    reasons = {"talks_to_host": "talk to the host", "talks_to_peer": "talk to a peer", "prints": "printf",
               "allocates": "malloc", "shared": "shared with another process", "no_room": "no room for a copy",
               "stored_middle": "through a stored pointer", "computed": "computes its addresses"}
    (tmp_path / "sys/fs/cgroup").mkdir(parents=True)
    (tmp_path / "sys/fs/cgroup/memory.max").write_text(f"{2 << 30}\n")
    (tmp_path / "sys/fs/cgroup/memory.current").write_text("0\n")
    outcome = replay(tmp_path, [*reasons, "increment"], on={"gpus": 2}, sysfs_root=tmp_path / "sys")
    assert_refused(outcome, reasons)
    assert outcome.result.stdout.count("said once") == 1
    assert [counted(row) for row in outcome.rows if kernel_of(row) == "increment"] == [len(EVENTS)] * LAUNCHES
    outcome.merge()
    joined = programs_own(read_rows(outcome.output / "pmc_perf.csv"))
    assert [(row["Pass"], counted(row)) for row in joined[-4:]] == [("0", 4), ("1", 4), ("", 12), ("", 12)]


def test_under_xnack_no_kernel_is_replayed(tmp_path):
    outcome = replay(tmp_path, ["xnack", "increment"], on={"arch": "gfx90a"}, env={"HSA_XNACK": 1})
    assert_refused(outcome, {"xnack": "XNACK", "increment": "XNACK"})


def test_on_an_apu_no_kernel_is_replayed(tmp_path):
    need_chip("gfx942-apu", REPLAYED)
    outcome = replay(tmp_path, ["increment"], on={"arch": "gfx942-apu"})
    assert_refused(outcome, {"increment": "on an APU"})


@pytest.mark.parametrize("scenario, reason", [
    ("waits_for_store", "did not end when it was run again"),
    pytest.param("waits_for_copy", "may wait for that work", marks=large),
    pytest.param("waits_for_stream", "may wait for that work", marks=large)])
def test_a_kernel_that_waits_for_others_still_ends(tmp_path, scenario, reason):
    assert_refused(replay(tmp_path, [scenario], on={}), {scenario: reason})


def test_what_a_network_card_writes_beside_the_first_run_is_kept(tmp_path):
    outcome = replay(tmp_path, ["beside_network"], on={"kernel_ns": 10**9})
    assert_refused(outcome, {"beside_network": "network card wrote"})


def test_so_is_what_it_writes_beside_a_later_run_even_in_the_page_of_the_result(tmp_path):
    outcome = replay(tmp_path, ["beside_later_run"], on={"kernel_ns": 5 * 10**8})
    assert_refused(outcome, {"beside_later_run": "network card wrote"})


def test_the_copy_goes_to_the_host_or_is_given_back_when_the_gpu_is_full(tmp_path):
    outcome = replay(tmp_path, ["greedy", "crowded"], on={"arch": "gfx908"}, env={"VGPU_MEMORY_MIB": 256})
    assert [counted(row) for row in outcome.rows if kernel_of(row) == "crowded"] == [len(EVENTS)] * LAUNCHES


def test_a_kernel_that_does_not_repeat_is_flagged_and_has_still_run_once(tmp_path):
    outcome = replay(tmp_path, ["unsteady", "increment"], on={})
    assert [(kernel_of(row), counted(row), flags(row)) for row in programs_own(outcome.rows)] == [
        *[("unsteady", 12, ["passes-differ"])] * LAUNCHES, *[("increment", 12, [])] * LAUNCHES]


def test_a_count_that_must_repeat_and_does_not_flags_the_row(tmp_path):
    run([*gpu(arch="gfx90a"), PMCTAP, "run", "-c", ",".join(["SQ_INSTS_VALU", *EVENTS]), "--passes", "kernel", "--",
         REPLAYED, "dawdles", "increment"], tmp_path)
    rows = programs_own(read_rows(tmp_path / "pmctap-out/pmc_perf.csv"))
    assert [row["Flags"] for row in rows] == ["passes-differ"] * LAUNCHES + [""] * LAUNCHES


def runs_on_the_device(folder, *options):
    """Of the program's kernel, and of the runtime's fills, which have a grid of 64 for each compute unit."""
    log = folder / "dispatches"
    log.write_text("")
    run([*gpu(arch="gfx908")[:-1], "--dispatch-log", log, "--", PMCTAP, "run", "--overwrite", "-c", ",".join(EVENTS),
         "--passes", "kernel", "--kernels", "vecCopy", *options, "--", workload("vcopy"), "--elements", 256,
         "--launches", 5], folder)
    lines = [line.split() for line in log.read_text().splitlines()]
    return sum(line[4] == "program" for line in lines), sum(line[3:5] == [str(120 * 64), "hsa"] for line in lines)


def test_a_kernel_runs_once_for_each_pass_and_once_for_its_times_after_a_flush_each(tmp_path):
    assert runs_on_the_device(tmp_path) == (5 * 4, 5 * 4)
    assert runs_on_the_device(tmp_path, "--cache", "keep", "--iterations", "2-3") == (3 + 2 * 4, 0)


def test_count_first_gives_the_later_launches_of_each_shape_their_times_alone(tmp_path):
    script = "grid:64 launch:5 grid:128 launch:2 sync route:hipLaunchCooperativeKernel kernel:1 launch:5 sync _exit:0"
    outcome = profile(tmp_path, script, counters=",".join(EVENTS), passes="kernel", count_first=1)
    rows = programs_own(outcome.rows)
    assert [counted(row) for row in rows] == [12, 0, 0, 0, 0, 12, 0, 4, 4, 4, 0, 0]
    assert all(0 < int(row["Start_Timestamp"]) <= int(row["End_Timestamp"]) for row in rows)
    assert "cooperative launch" in outcome.messages


@pytest.mark.runtime
def test_every_fingerprint_of_the_full_preset_is_in_its_cell(tmp_path):
    run([*gpu(arch="gfx90a", counters="fingerprint"), PMCTAP, "run", "-c", "full", "--passes", "kernel", "--strict",
         "--", REPLAYED, "increment", "pinned"], tmp_path)
    [process] = processes(tmp_path / "pmctap-out")
    rows = programs_own(read_rows(tmp_path / "pmctap-out/pmc_perf.csv"))
    assert len(rows) == 2 * LAUNCHES
    expected = Fingerprints("gfx90a", int(rows[0]["Grid_Size"]))
    assert set(process.info["counted"]) - set(rows[0]) == {"SQ_ACCUM_PREV_HIRES"}
    for row in rows[::3]:
        known = {name: cell for name, cell in counter_cells(row).items()
                 if name.partition("[")[0] in expected.definitions}
        assert len(known) > 900 and {name: float(cell) for name, cell in known.items()} == {
            name: float(expected.column(name)) for name in known}
    for level in ("SQ_LEVEL_WAVES", "SQ_IFETCH_LEVEL", "SQ_INST_LEVEL_LDS", "SQ_INST_LEVEL_SMEM", "SQ_INST_LEVEL_VMEM"):
        row = programs_own(read_rows(tmp_path / f"pmctap-out/{level}.csv"))[0]
        assert [int(row[name]) for name in (level, "SQ_ACCUM_PREV_HIRES")] == [
            expected.column(name) for name in (level, "SQ_ACCUM_PREV_HIRES")]


def test_the_counts_are_those_of_replaying_the_program(tmp_path):
    counters = [name for name in sorted(EXACT) if re.fullmatch(r"SQ_INSTS_([SV][A-Z]+|FLAT|BRANCH)|SQ_WAVES|"
                                                               r"SQ_INSTS_VMEM_..|TCC_(WRITE|ATOMIC)", name)]
    tables = []
    for passes in ("kernel", "replay"):
        run([*gpu(arch="gfx90a"), PMCTAP, "run", "-c", ",".join(counters), "--passes", passes, "-o", passes, "--",
             REPLAYED, "increment", "sort", "atomics", "registered", "global", "linked"], tmp_path)
        tables.append([{name: cell for name, cell in row.items() if name in counters}
                       for row in read_rows(tmp_path / passes / "pmc_perf.csv")])
    assert tables[0] == tables[1]
    assert len(tables[0][0]) == len(counters) > 10 and int(tables[0][-1]["SQ_INSTS_VALU"]) > 0


@pytest.mark.runtime
def test_a_radeon_replays_a_kernel_that_keeps_to_its_own_memory(tmp_path):
    """The virtual one runs no kernel, so the program's own check fails."""
    need_chip("gfx1100", workload("vcopy"))
    result = run([*gpu(arch="gfx1100", counters="fingerprint", skip_kernels=True), PMCTAP, "run", "-c", "full",
                  "--passes", "kernel", "--", workload("vcopy"), "--elements", 256], tmp_path, status=None)
    rows = programs_own(read_rows(tmp_path / "pmctap-out/pmc_perf.csv"))
    assert rows and all(row["SQ_WAVES"] and not row.get("Pass") for row in rows), result.stderr


def test_the_ranks_of_a_job_replay_in_turns_on_one_gpu(tmp_path):
    result = run([*gpu(counters="fingerprint"), PMCTAP_MPIRUN, "-c", ",".join(EVENTS), "--passes", "kernel", "--strict",
                  "--", *mpirun("mpich", 2), workload("mpi_vcopy.mpich"), "--launches", 3, "--grow"], tmp_path)
    rows = programs_own(read_rows(tmp_path / "pmctap-out/pmc_perf.csv"))
    assert result.stdout.count(": ok") == 2 and not any("not replayed" in line for line in messages(result))
    assert [(row["MPI_Rank"], counted(row), flags(row)) for row in rows] == [("0", 12, [])] * 3 + [("1", 12, [])] * 3


def test_a_kernel_that_reaches_a_buffer_of_mpi_is_not_replayed(tmp_path):
    result = run([*gpu(counters="fingerprint"), PMCTAP_MPIRUN, "-c", ",".join(EVENTS), "--passes", "kernel", "--",
                  *mpirun("mpich", 1), workload("mpi_vcopy.mpich"), "--receive"], tmp_path)
    assert result.stdout.count(": ok") == 1 and "that MPI has been given" in result.stderr
    assert [counted(row) for row in programs_own(read_rows(tmp_path / "pmctap-out/pmc_perf.csv"))] == [4]
