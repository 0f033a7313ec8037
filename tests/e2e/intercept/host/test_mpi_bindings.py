"""The rank and the run id, through every way of starting MPI."""
import pytest

from harness import LIBRARY, MPIS, gpu, mpirun, preloaded, processes, run, with_variables, workload

RANKS = 2
MPI4PY = "from mpi4py import MPI; print(f'rank {MPI.COMM_WORLD.rank} of {MPI.COMM_WORLD.size}\\n', end='')"
BINDINGS = ["mpi_ranks init", "mpi_ranks thread", "mpi_ranks pmpi", "mpi_fortran_header", "mpi_fortran_module thread",
            "mpi_fortran_f08", "mpi_fortran_f08 thread"]


def run_job(folder, mpi, program, variables=None, prefix=()):
    result = run([*mpirun(mpi, RANKS), *prefix, *with_variables(variables or preloaded()), *program], folder)
    assert all(f"rank {rank} of {RANKS}" in result.stdout for rank in range(RANKS))
    return result, processes(folder / "pmctap-out")


def check_ranks(found):
    assert [(process.info["rank"], process.info["ranks"]) for process in found] == [(0, RANKS), (1, RANKS)]
    assert [process.folder.name.split("-")[0] for process in found] == ["rank0", "rank1"]
    assert all(process.info["finished"] for process in found)
    assert len({process.info["run_id"] for process in found}) == 1


# Without a GPU or --run-counters only the hook on MPI makes a folder, so these cannot pass on the launcher's variables.
@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.parametrize("binding", BINDINGS)
def test_every_binding_reaches_the_hook(tmp_path, mpi, binding):
    name, *arguments = binding.split()
    check_ranks(run_job(tmp_path, mpi, [workload(f"{name}.{mpi}"), *arguments])[1])


def test_mpi4py_reaches_the_hook_though_it_loads_mpi_privately(tmp_path):
    check_ranks(run_job(tmp_path, "openmpi", ["/usr/bin/python3", "-c", MPI4PY])[1])


def test_mpich_loaded_privately_reaches_the_hook(tmp_path):
    script = ("import ctypes; mpi = ctypes.CDLL('libmpich.so.12'); world = ctypes.CDLL(None); "
              "assert world.MPI_Init(None, None) == 0 == world.MPI_Finalize()")
    run([*mpirun("mpich", RANKS), *with_variables(preloaded()), "/usr/bin/python3", "-c", script], tmp_path)
    check_ranks(processes(tmp_path / "pmctap-out"))


def test_the_rank_comes_from_mpi_when_no_launcher_gives_one(tmp_path):
    run([workload("mpi_ranks.mpich")], tmp_path, preloaded())
    [process] = processes(tmp_path / "pmctap-out")
    assert (process.info["rank"], process.info["ranks"]) == (0, 1)


@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.parametrize("options, rows", [("--gpu-first --gpu-last", 3), ("--no-mpi", 1)])
def test_rows_outside_mpis_lifetime_have_the_right_rank(tmp_path, mpi, options, rows):
    run([*mpirun(mpi, RANKS), *gpu(), *with_variables(preloaded(counters="none")), workload(f"mpi_vcopy.{mpi}"),
         *options.split()], tmp_path)
    found = processes(tmp_path / "pmctap-out")
    check_ranks(found)
    assert [len(process.rows) for process in found] == [rows] * RANKS


@pytest.mark.parametrize("mpi, tool_is_first", [("openmpi", False), ("mpich", True)])
def test_another_pmpi_tool_sees_each_call_once(tmp_path, mpi, tool_is_first):
    variables = preloaded()
    pair = [str(LIBRARY), str(workload("libpmpi_tool.so"))]
    variables["LD_PRELOAD"] = variables["LD_PRELOAD"].replace(pair[0], ":".join(pair[::-1] if tool_is_first else pair))
    result, found = run_job(tmp_path, mpi, [workload(f"mpi_ranks.{mpi}")], variables)
    check_ranks(found)
    assert result.stdout.count("tool: init") == result.stdout.count("tool: finalize") == RANKS


@pytest.mark.parametrize("mpi", MPIS)
def test_an_unprofiled_rank_is_not_waited_for_and_the_next_job_has_another_id(tmp_path, mpi):
    program = workload(f"mpi_ranks.{mpi}")
    for _ in range(2):
        run([*mpirun(mpi, 1), program, ":", "-n", 1, *with_variables(preloaded()), program], tmp_path)
    found = processes(tmp_path / "pmctap-out")
    assert [process.info["rank"] for process in found] == [1, 1]
    assert found[0].info["run_id"] != found[1].info["run_id"]


def test_an_unknown_mpi_that_calls_hip_from_its_constructor_and_from_init(tmp_path):
    variables = {**preloaded(counters="none"), "PLUGIN_STARTS_HIP": 1, "PMI_RANK": 3, "PMI_SIZE": 4}
    variables["LD_PRELOAD"] += f":{workload('libhip_plugin.so')}"
    result = run([*gpu(), *with_variables(variables), workload("plugin_host"), "MPI_Init", "launch"], tmp_path)
    [process] = processes(tmp_path / "pmctap-out")
    assert (result.stdout, process.info["rank"], len(process.rows)) == ("ok\n", 3, 2)
