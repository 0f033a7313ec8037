"""The bare library on a machine that others use too."""
import os
import shutil
import subprocess

import pytest

from cpu_support import CLOCK
from harness import LIBRARY, compile_c, messages, preloaded, processes, run, with_variables
from users_files import OTHER_USER, needs_root, plant


def test_the_library_passes_over_a_link_with_the_name_of_its_folder(tmp_path):
    (tmp_path / "pmctap-out").mkdir()
    (tmp_path / "elsewhere").mkdir()
    run(["sh", "-c", 'ln -s ../elsewhere "pmctap-out/$(uname -n | cut -d. -f1)-$$"; exec "$@" true', "sh",
         *with_variables(preloaded(run_counters=CLOCK))], tmp_path)
    assert [process.folder.suffix for process in processes(tmp_path / "pmctap-out")] == [".1"]
    assert not list((tmp_path / "elsewhere").iterdir())


@needs_root
def test_the_bare_library_runs_the_program_but_writes_nothing_through_such_a_link(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    plant(tmp_path / "pmctap-out", "elsewhere")
    [said] = messages(run(["true"], tmp_path, preloaded(run_counters=CLOCK)))
    assert "not profiling" in said and "symbolic link" in said
    assert not list((tmp_path / "elsewhere").iterdir())


PRIVILEGED = """
#include <stdio.h>
#include <sys/auxv.h>
int MPI_Init(int *, char ***), MPI_Finalize(void);
int main(void)
{
    MPI_Init(NULL, NULL);
    printf("secure %lu\\n", getauxval(AT_SECURE));
    return MPI_Finalize();
}
"""


@needs_root
def test_a_set_gid_program_ignores_the_variables_and_records_nothing(tmp_path):
    if os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("this file system ignores set-gid bits")
    mpi = subprocess.run(["mpicc.mpich", "-link_info"], capture_output=True, text=True, check=True).stdout.split()
    program = compile_c(tmp_path / "program", PRIVILEGED, "-Wl,--no-as-needed", LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}",
                        *(word for word in mpi if word.startswith(("-L", "-l"))))
    decoy = compile_c(tmp_path / "decoy.so", '#include <stdio.h>\n__attribute__((constructor)) static void say(void) '
                      '{ puts("decoy loaded"); fflush(stdout); }', "-shared", "-fPIC")
    variables = {"PMCTAP_OUTPUT": "chosen", "PMCTAP_RUN_COUNTERS": CLOCK, "PMCTAP_PAPI_LIB": decoy}
    assert run([program], tmp_path, variables).stdout == "decoy loaded\nsecure 0\n"
    shutil.rmtree(tmp_path / "chosen")

    os.chown(program, -1, OTHER_USER)
    program.chmod(0o2755)
    result = run([program], tmp_path, variables)
    assert (result.stdout, messages(result)) == ("secure 1\n", [])
    assert sorted(tmp_path.iterdir()) == [decoy, program]
