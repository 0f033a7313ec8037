"""Runs scripts of tests/workloads/scripted.hip with fingerprints for counts, and holds the rows against the launches
that the program itself printed. docs/virtual-gpu.md has the formula."""
import os
from collections import Counter, namedtuple
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from subprocess import CompletedProcess

from harness import ON_HARDWARE, PMCTAP, gpu, messages, preloaded, processes, run, workload

SCRIPTED = workload("scripted")
SANITIZED = bool(os.environ.get("PMCTAP_TEST_SANITIZER"))
# The runtimes are not built for the sanitizers. They leak, and HIP's compiler library replaces the signal stack.
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "detect_leaks=0 use_sigaltstack=0 new_delete_type_mismatch=0 alloc_dealloc_mismatch=0",
    "TSAN_OPTIONS": "ignore_noninstrumented_modules=1 report_thread_leaks=0 atexit_sleep_ms=0",
    "UCX_MEM_EVENTS": "no",  # MPICH's hooks of mmap crash under TSan.
}

# A column's block number and event, and the (shader engine, instance) of the samples that it sums on gfx908 and gfx90a.
COLUMNS = {
    "TCC_WRITE": (9, 13, [(0, channel) for channel in range(32)]),
    "TCC_RW_REQ[5]": (9, 8, [(0, 5)]),
    "SQ_WAVES": (6, 4, [(engine, 0) for engine in range(8)]),
    "GRBM_COUNT": (4, 0, [(0, 0)]),
}
COUNTERS = ",".join(COLUMNS)

Launch = namedtuple("Launch", "kernel grid tid device")


def fingerprint(column, grid):
    block, event, samples = COLUMNS[column]
    return sum(grid * 10**8 + block * 10**6 + event * 1000 + engine * 100 + instance for engine, instance in samples)


def assert_own_counts(rows):
    """Every GPU cell is its own kernel's. On hardware, all that can be said is that each was measured."""
    for row in rows:
        found = {column: row[column] for column in COLUMNS}
        expected = {column: str(fingerprint(column, int(row["Grid_Size"]))) for column in COLUMNS}
        assert all(found.values()) if ON_HARDWARE else found == expected, row
        assert "overlapped" not in flags(row), row
        assert 0 < int(row["Start_Timestamp"]) <= int(row["End_Timestamp"]), row


def flags(row):
    return row.get("Flags", "").split("|") if row.get("Flags") else []


def kernel_of(row):
    return row["Kernel_Name"].removeprefix("void ").partition("(")[0]


def grids(rows):
    return [int(row["Grid_Size"]) for row in rows]


def programs_own(rows):
    return [row for row in rows if not row["Kernel_Name"].startswith("__amd_rocclr_")]


def tally(rows):
    return Counter((kernel_of(row), int(row["Grid_Size"]), int(row["tid"])) for row in programs_own(rows))


@dataclass
class Outcome:
    result: CompletedProcess
    output: Path

    def said(self, word):
        """The rest of each line that the program began with `word`."""
        return [line.partition(" ")[2] for line in self.result.stdout.splitlines() if line.split()[0] == word]

    @property
    def launches(self):
        return [Launch(kernel, *map(int, numbers)) for kernel, *numbers in map(str.split, self.said("launched"))]

    @property
    def launched(self):
        return Counter(launch[:3] for launch in self.launches)

    @property
    def processes(self):
        return processes(self.output)

    @property
    def info(self):
        [process] = self.processes
        return process.info

    @property
    def rows(self):
        return [row for process in self.processes for row in process.rows]

    @property
    def messages(self):
        return "\n".join(messages(self.result))

    def merge(self):
        """What pmctap merge says."""
        merged = run([PMCTAP, "merge", self.output], self.output.parent)
        return merged.stdout + merged.stderr

    def assert_finished(self):
        for process in self.processes:
            info = process.info
            assert (info["finished"], info["rows_lost"], info["rows_written"]) == (True, 0, len(process.rows))
            assert not (process.folder / "in_flight").exists()

    def assert_whole(self):
        """One row for each launch, with its own kernel, thread and counts, and nothing to complain of."""
        rows = self.rows
        assert self.launches and tally(rows) == self.launched
        assert_own_counts(rows)
        self.assert_finished()
        for process in self.processes:
            assert [int(row["Dispatch_ID"]) for row in process.rows] == list(range(process.info["dispatches"]))
            assert process.info["warnings"] == []


def device(**options):
    return gpu(**{"counters": None if ON_HARDWARE else "fingerprint", **options})


@cache
def survives_cooperative_launch():
    """Some runtimes crash in their own shutdown after one, without pmctap too."""
    script = [SCRIPTED, "route:hipLaunchCooperativeKernel", "launch"]
    return run([*gpu(), *script], SCRIPTED.parent, status=None).returncode >= 0


def profile(folder, command, on=None, env=None, status=0, **settings):
    """Runs a script, or else a command, under the bare library. `on` holds the options of harness.gpu."""
    words = [SCRIPTED, *command.split()] if isinstance(command, str) else command
    variables = {**SANITIZER_OPTIONS, **preloaded(**{"counters": COUNTERS, **settings}), **(env or {})}
    # Through env, so that a sanitizer's runtime is loaded into the program alone.
    preload = "LD_PRELOAD=" + variables.pop("LD_PRELOAD")
    result = run([*device(**(on or {})), "env", preload, *words], folder, variables, status=None)
    assert status in (None, result.returncode), f"status {result.returncode}\n{result.stderr}"
    assert "Sanitizer" not in result.stderr and "runtime error" not in result.stderr, result.stderr
    return Outcome(result, folder / "pmctap-out")
