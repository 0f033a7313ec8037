"""Whatever runs out, the program goes on as it would alone."""
import fcntl
import os
import shutil
import subprocess

import pytest

from cpu_support import CLOCK, only_process
from fingerprint import COUNTERS, SANITIZED, assert_own_counts, grids, profile, programs_own
from harness import LIBRARY, PMCTAP, SDK, compile_c, environment, gpu, preloaded, run, with_variables, workload

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer brings its own malloc, and must be the only one")

SHORTAGES = workload("shortages")
ONE_ARENA = {"MALLOC_ARENA_MAX": 1}


def test_a_program_that_takes_all_memory_keeps_its_rows(tmp_path):
    outcome = profile(tmp_path, [SHORTAGES, "hoard"], env=ONE_ARENA, counters=f"{COUNTERS},{CLOCK}", call_sites=1)
    assert grids(programs_own(outcome.rows)) == 2 * list(range(1, 51))
    counted = [row for row in outcome.rows if row["SQ_WAVES"]]
    assert_own_counts(counted)
    uncounted = len(outcome.rows) - len(counted)
    assert uncounted == 0 or SDK and f"{uncounted} kernels have only their times" in outcome.messages
    outcome.assert_finished()


def test_a_process_that_records_nothing_keeps_its_address_space(tmp_path):
    alone, profiled = (int(run(["grep", "VmSize", "/proc/self/status"], tmp_path, variables).stdout.split()[1])
                       for variables in ({}, preloaded()))
    # The code's size is the compiler's choice. The rest is static, with 768 KiB as a first reserve.
    code = int(run(["size", LIBRARY], tmp_path).stdout.splitlines()[1].split()[0]) // 1024
    assert profiled - alone - code < 1280


def test_when_the_reserve_runs_low_later_kernels_count_as_lost(tmp_path):
    outcome = profile(tmp_path, [SHORTAGES, "overload"])
    assert grids(programs_own(outcome.rows)) == [1, 2] and outcome.info["rows_lost"] == 5
    assert "ran out of memory" in outcome.messages and "hipDeviceSynchronize" not in outcome.messages


@pytest.mark.parametrize("settings", [{}, {"run_counters": CLOCK}], ids=["rows", "totals"])
def test_an_exit_from_a_handler_that_interrupted_malloc_finishes_the_folder(tmp_path, settings):
    outcome = profile(tmp_path, [SHORTAGES, "exit-inside-malloc"], env=ONE_ARENA, status=7, **settings)
    # The runtime may itself allocate while it tells a kernel's times. The rows behind that one then count as lost.
    written = grids(programs_own(outcome.rows))
    assert outcome.info["finished"] and written == [1, 2, 3][:3 - outcome.info["rows_lost"]]


def test_a_thread_that_has_ended_leaves_no_memory_behind(tmp_path):
    """The least that malloc keeps for a thread is over 600 bytes."""
    alone, profiled = (profile(tmp_path, [SHORTAGES, "threads"], on={"skip_kernels": True}, env=env, counters=CLOCK)
                       for env in ({"LD_PRELOAD": ""}, {}))
    assert int(profiled.said("kept")[0]) - int(alone.said("kept")[0]) < 300
    assert all(row[CLOCK] for row in programs_own(profiled.rows))


def test_papi_takes_none_of_the_programs_static_thread_local_storage(tmp_path):
    plugin = compile_c(tmp_path / "plugin.so", '__thread __attribute__((tls_model("initial-exec"))) char room[64];'
                       "char *find(void) { return room; }", "-shared", "-fPIC")
    copies = [shutil.copy(plugin, tmp_path / f"plugin{number}.so") for number in range(100)]
    host = compile_c(tmp_path / "host", "#include <dlfcn.h>\nint main(int count, char **paths) { int n = 1;"
                     "while (n < count && dlopen(paths[n], RTLD_NOW)) n++; return n - 1; }", "-ldl")
    alone = run([host, *copies], tmp_path, status=None).returncode
    profiled = run([PMCTAP, "run", "--run-counters", CLOCK, host, *copies], tmp_path, status=None).returncode
    assert 0 < alone < len(copies) and profiled >= alone
    assert only_process(tmp_path).info["run"]["counters"][CLOCK] > 0


@pytest.mark.parametrize("is_bare", [True, False], ids=["bare", "launcher"])
def test_a_standard_error_that_nobody_reads_holds_nothing_up(tmp_path, is_bare):
    two_passes = "memory,l2"
    if run([*gpu(), SHORTAGES, "few"], tmp_path).stderr:
        pytest.skip("this runtime itself writes to standard error, even without pmctap")
    words = with_variables(preloaded(counters=two_passes)) if is_bare else [PMCTAP, "run", "-c", two_passes]
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 1)))
    try:
        # Below the 30 s after which an exit stops waiting for the writer.
        subprocess.run([*gpu(), *words, SHORTAGES, "few"], cwd=tmp_path, env=environment(), stderr=writer,
                       stdout=subprocess.DEVNULL, timeout=25, check=True)
    finally:
        os.close(reader)
        os.close(writer)
    process = only_process(tmp_path)
    assert process.info["finished"] and grids(programs_own(process.rows)) == [1, 2, 3]
