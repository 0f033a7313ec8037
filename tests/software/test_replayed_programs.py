"""Debian's programs give their usual results when their kernels are replayed."""
import os
import re

import pytest

from harness import PMCTAP, gpu, read_rows, run
from programs import QUICK

EVERYTHING = bool(os.environ.get("PMCTAP_TEST_LARGE"))
# RCCL's kernels talk to their peers, and GCC's to the host.
REFUSED = {"rccl-all-reduce", "openmp-gcc"}


@pytest.mark.parametrize("program", QUICK if EVERYTHING else QUICK[:1], ids=lambda program: program.name)
def test_a_program_verifies_its_results_and_its_rows_have_every_counter(tmp_path, program):
    if program.build:
        run(program.build, tmp_path)
    result = run([*gpu(program.arch, program.gpus, "fingerprint", program.skip_kernels), PMCTAP, "run", "-c", "full",
                  "--passes", "kernel", "--count-first", 2, "--", *program.command], tmp_path, program.env, timeout=900)
    assert re.search(program.verdict, result.stdout, re.MULTILINE), result.stdout
    rows = read_rows(tmp_path / "pmctap-out" / "pmc_perf.csv")
    for part in program.kernels:
        first = next(row for row in rows if part in row["Kernel_Name"])
        is_replayed = bool(first.get("SQ_WAVES")) and not first.get("Pass")
        assert is_replayed != (program.name in REFUSED), result.stderr
