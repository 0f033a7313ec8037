"""With Debian's Kokkos: its own package, or else that of Trilinos, which is older and has another variable."""
import shutil
from pathlib import Path

import pytest

from fingerprint import programs_own
from harness import LIBRARY, PMCTAP, ROOT, compile_c, gpu, processes, read_rows, run, workload
from python_programs import hip_library

IS_OWN_PACKAGE = Path("/usr/include/kokkos/Kokkos_Core.hpp").exists()
FLAGS = ("-I/usr/include/kokkos -std=c++20 -fopenmp -lkokkoscore" if IS_OWN_PACKAGE
         else "-I/usr/include/trilinos -ltrilinos_kokkoscore")
VARIABLE, OPTION = (("KOKKOS_TOOLS_LIBS", "--kokkos-tools-libs") if IS_OWN_PACKAGE
                    else ("KOKKOS_PROFILE_LIBRARY", "--kokkos-tools-library"))
OPENMP = {"OMP_NUM_THREADS": 1, "OMP_PROC_BIND": "false"}
LABELLED = [("axpy", "solve"), ("axpy", "solve"), ('dot, "x"', "solve/check"), ("offsets", "solve"), ("module_a", "")]

pytestmark = [pytest.mark.runtime,
              pytest.mark.skipif(not IS_OWN_PACKAGE and not Path("/usr/include/trilinos/Kokkos_Core.hpp").exists(),
                                 reason="needs libkokkos-dev or libtrilinos-kokkos-dev")]

# Like Kokkos's own connector, it turns regions into roctx ranges.
TOOL = """
#include <stdio.h>
__attribute__((weak)) int roctxRangePushA(const char *), roctxRangePop(void);
void kokkosp_begin_parallel_for(const char *name, unsigned device, unsigned long *id) { *id = 7; puts(name); }
void kokkosp_end_parallel_for(unsigned long id) { printf("end %lu\\n", id); }
void kokkosp_push_profile_region(const char *name) { puts(name); if (roctxRangePushA) roctxRangePushA(name); }
void kokkosp_pop_profile_region(void) { if (roctxRangePop) roctxRangePop(); }
void kokkosp_finalize_library(void) { puts("finalized"); }
"""


def profile(folder, name, command, *options, env=None):
    """What it prints, which must be no warning of Kokkos's, and each launch's name and region."""
    under = run([*gpu(), PMCTAP, "run", "-c", "none", "-o", name, *options, "--", *command], folder,
                {**OPENMP, **(env or {})})
    assert "kokkos" not in under.stderr.lower()
    rows = programs_own(read_rows(folder / name / "pmc_perf.csv"))
    return under.stdout, [(row["Kernel_Name"], row.get("Region", "")) for row in rows]


def test_labels_name_kernels_and_regions_are_ranges_also_beside_the_users_tool(tmp_path):
    run(["g++", ROOT / "tests" / "software" / "kokkos.cpp", *FLAGS.split(), hip_library(), "-o", "kokkos",
         "-Wl,--allow-shlib-undefined"], tmp_path)
    command = ["./kokkos", workload("module")]
    assert profile(tmp_path, "plain", command, env={"SHOW_FENCES": 1}) == ("0 launches failed\n", LABELLED)
    [process] = processes(tmp_path / "plain")
    assert [row["Region"] for row in read_rows(process.folder / "ranges.csv")] == ["solve/check", "solve"]
    assert profile(tmp_path, "filtered", command, "--kernels", "offsets")[1] == [("offsets", "solve")]
    assert {name for name, _ in profile(tmp_path, "off", command, env={VARIABLE: ""})[1]} == {"module_a"}

    tool = compile_c(tmp_path / "tool.so", TOOL, "-shared", "-fPIC")
    for name, words, env in [("variable", [], {VARIABLE: tool}), ("option", [f"{OPTION}={tool}"], {}),
                             ("code", [], {"TOOL_IN_CODE": tool})]:
        assert profile(tmp_path, name, command + words, env=env) == \
            ("solve\naxpy\nend 7\naxpy\nend 7\ncheck\nfinalized\n0 launches failed\n", LABELLED)

    output, launches = profile(tmp_path, "callback", command, env={"CALLBACK_IN_CODE": 1})
    assert output == "solve\ncheck\n0 launches failed\n" and set(launches) == {("module_a", "")}
    # Neither pmctap, when it is named, nor a tool that does not look at kernels brings fences.
    idle = compile_c(tmp_path / "idle.so", "void kokkosp_finalize_library(void) {}", "-shared", "-fPIC")
    for library in shutil.copy(LIBRARY, tmp_path / "copy.so"), idle:
        assert profile(tmp_path, library.stem + "-named", command, env={VARIABLE: library, "SHOW_FENCES": 1}) == \
            ("0 launches failed\n", LABELLED)
