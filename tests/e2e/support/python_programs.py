"""Runs Python scripts that launch through tests/workloads/ctypes_hip.py, which they find as an installed package."""
import re
import shutil
import sys
from functools import cache

from fingerprint import programs_own
from harness import PMCTAP, ROOT, gpu, read_rows, run, workload


@cache
def hip_library():
    """The one that the workloads run on."""
    return re.search(r"libamdhip64\S* => (\S+)", run(["ldd", workload("vcopy")], ROOT).stdout)[1]


def profile_script(folder, source, *options, python=sys.executable, name="script.py", env=None):
    """The command's outcome, and the joined rows by their grids."""
    (folder / "site-packages").mkdir(exist_ok=True)
    shutil.copy(ROOT / "tests" / "workloads" / "ctypes_hip.py", folder / "site-packages")
    (folder / name).write_text(source, encoding="utf-8")
    variables = {"PYTHONPATH": folder / "site-packages", "HIP_LIBRARY": hip_library(), "HIP_MODULE": workload("module")}
    result = run([*gpu(), PMCTAP, "run", "-o", "out", *options, "--", python, folder / name], folder,
                 {**variables, **(env or {})})
    return result, {int(row["Grid_Size"]): row for row in programs_own(read_rows(folder / "out" / "pmc_perf.csv"))}
