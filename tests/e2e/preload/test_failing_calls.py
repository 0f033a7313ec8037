"""Fails each allocation and each system call of the library in turn. The program must not notice, and no row may go
missing without a word."""
import itertools

import pytest

from cpu_support import CLOCK
from fingerprint import COUNTERS, SANITIZED, assert_own_counts, device, grids
from harness import LIBRARY, PMCTAP, SDK, messages, processes, run, with_variables, workload

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer brings its own malloc")

PROGRAM = [workload("plugin_host"), workload("libsmallest_hip.so"), "launch"]
GRIDS = [1, 2, 3]
FOR_GOOD = 10**9
# Far above a run's time, and below that of any wait which the library would give up.
TIMEOUT = 25


def start(folder, libraries, **variables):
    folder.mkdir()
    settings = {"PMCTAP_COUNTERS": f"{COUNTERS},{CLOCK}", "PMCTAP_KERNELS": "_a", "MODULE": workload("module")}
    words = with_variables({"LD_PRELOAD": ":".join(map(str, libraries)), **variables})
    return run([*device(), *words, *PROGRAM], folder, settings, status=None, timeout=TIMEOUT)


def profile(folder, **variables):
    """Gives the result and the calls that were logged."""
    result = start(folder, [workload("libfailing_calls.so"), LIBRARY], CALL_LOG="calls", **variables)
    return result, (folder / "calls").read_text().split()


def as_the_program_left_it(result):
    said = [line for line in result.stderr.splitlines() if line not in messages(result) and "Resource leak" not in line]
    return result.returncode, result.stdout, said


def assert_no_silent_loss(folder, result):
    found = processes(folder / "pmctap-out")
    rows = [row for process in found for row in process.rows]
    assert_own_counts([row for row in rows if row.get("SQ_WAVES")])
    if grids(rows) == GRIDS:
        assert all(row.get("SQ_WAVES") or row.get("Flags") for row in rows) or found[0].info["warnings"]
    elif not found:
        assert any("not profiling" in line for line in messages(result))
    else:
        merged = run([PMCTAP, "merge", "pmctap-out"], folder, status=None)
        missing = f"{len(GRIDS) - len(rows)} of {len(GRIDS)} rows"
        assert any(words in merged.stderr for words in (missing, "could not see", "is unknown")), merged.stderr


@pytest.mark.parametrize("lasts", [False, True], ids=["once", "for-good"])
def test_each_call_may_fail(tmp_path, lasts):
    alone = as_the_program_left_it(start(tmp_path / "alone", []))
    result, calls = profile(tmp_path / "healthy")
    [process] = processes(tmp_path / "healthy" / "pmctap-out")
    assert alone[0] == 0 and as_the_program_left_it(result) == alone and grids(process.rows) == GRIDS
    assert {"allocation", "open", "write", "mkdir", "mmap", "pthread_create"} <= set(calls)

    faults = {}
    for kind in sorted(set(calls)):
        for number in itertools.count(1):
            folder = tmp_path / f"{kind}-{number}"
            result, failed = profile(folder, FAIL_CALL=f"{kind} {number} {FOR_GOOD if lasts else number}")
            # The dynamic linker ends a process that has no memory for its table of the SDK's unique symbols.
            if SDK and (result.returncode, result.stderr) == (127, "out of memory\n"):
                continue
            try:
                assert as_the_program_left_it(result) == alone
                assert_no_silent_loss(folder, result)
            except AssertionError as error:
                faults[folder.name] = f"status {result.returncode}, {result.stderr!r}; {str(error).splitlines()[0]}"
            if not failed:
                break
    assert not faults, "\n".join(f"{name}: {fault}" for name, fault in faults.items())
