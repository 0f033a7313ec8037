"""pmctap-mpirun, and pmctap run as a rank, under each launcher."""
import os
import socket

import pytest

from cpu_support import CLOCK
from harness import (LIBRARY, MPIS, PMCTAP, PMCTAP_MPIRUN, gpu, large, messages, mpirun, preloaded, processes,
                     read_rows, run, workload)
from slurm import slurm_cluster

WAVES = 4096 // 64
ODD_WORDS = ["two words", "it's", '"quoted"', "$HOME", "*", "a=b", "-n", "back\\slash"]
# Eight counters of a block with two slots.
FOUR_PASSES = ["TA_TA_BUSY", "TA_TOTAL_WAVEFRONTS", "TA_FLAT_WAVEFRONTS", "TA_FLAT_READ_WAVEFRONTS",
               "TA_FLAT_WRITE_WAVEFRONTS", "TA_BUFFER_WAVEFRONTS", "TA_BUFFER_READ_WAVEFRONTS",
               "TA_BUFFER_WRITE_WAVEFRONTS"]


def script(path, text):
    path.write_text("#!/bin/sh\n" + text)
    path.chmod(0o755)
    return path


def ranks_in(output):
    return sorted(process.info["rank"] for process in processes(output))


def assert_one_run_of(output, size):
    found = [process.info for process in processes(output)]
    assert sorted(info["rank"] for info in found) == list(range(size))
    assert len({info["run_id"] for info in found}) == 1 and all(info["finished"] for info in found)


@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.parametrize("order", ["outside", "inside"])
def test_four_ranks_give_four_folders_and_one_table(tmp_path, mpi, order):
    program = [workload(f"mpi_vcopy.{mpi}"), "--grow", "--launches", 2]
    if order == "outside":
        result = run([*gpu(gpus=4), PMCTAP_MPIRUN, "-c", "SQ_WAVES", "--", *mpirun(mpi, 4), *program], tmp_path)
        assert len([line for line in messages(result) if "8 rows" in line]) == 1
    else:
        result = run([*gpu(gpus=4), *mpirun(mpi, 4), PMCTAP, "run", "-c", "SQ_WAVES", "--", *program], tmp_path)
        assert not (tmp_path / "pmctap-out/pmc_perf.csv").exists()
        run([PMCTAP, "merge", "pmctap-out"], tmp_path)
    assert len(messages(result)) == len(set(messages(result)))
    assert_one_run_of(tmp_path / "pmctap-out", 4)
    rows = read_rows(tmp_path / "pmctap-out/pmc_perf.csv")
    assert [(int(row["MPI_Rank"]), int(row["SQ_WAVES"])) for row in rows] == \
        [(rank, (rank + 1) * WAVES) for rank in range(4) for _ in range(2)]


@pytest.mark.parametrize("mpi", MPIS)
def test_ranks_on_another_node_get_everything_and_the_launcher_nothing(tmp_path, mpi):
    """The node is a stand-in for ssh, which starts from an empty environment with a preload of the site's own."""
    ssh = script(tmp_path / "node", 'while [ "$1" != 127.0.0.2 ]; do shift; done; shift\n'
                 'echo "$LD_PRELOAD" > "$(dirname "$0")/launcher-preload"\n'
                 'exec env -i PATH="$PATH" HOME="$HOME" LD_PRELOAD=libm.so.6 sh -c "$*"\n')
    if mpi == "openmpi" and ") 4." not in run(["mpirun.openmpi", "--version"], tmp_path).stdout:
        pytest.skip("after version 4, Open MPI starts no daemon on such a node, even without pmctap")
    remote = {"openmpi": ["--mca", "plm_rsh_agent", ssh, "-H", "127.0.0.2:2"],
              "mpich": ["-launcher", "ssh", "-launcher-exec", ssh, "-hosts", "127.0.0.2", "-genvlist", "UCX_TLS"]}
    show = 'echo "$LD_PRELOAD|$PMCTAP_KERNELS|$PMCTAP_SITE_SETTING"; exec "$0"'
    result = run([PMCTAP_MPIRUN, "--kernels", "a b'c", "--", f"mpirun.{mpi}", *remote[mpi], "-n", 2, "sh", "-c", show,
                  workload(f"mpi_ranks.{mpi}")], tmp_path, {"PMCTAP_SITE_SETTING": "x y"})
    assert result.stdout.count(f"libm.so.6:{LIBRARY}|a b'c|x y\n") == 2
    assert (tmp_path / "launcher-preload").read_text() == "\n"
    assert_one_run_of(tmp_path / "pmctap-out", 2)


@pytest.mark.parametrize("mpi", MPIS)
def test_mpmd_lines_keep_their_arguments_and_each_programs_own_preload(tmp_path, mpi):
    script(tmp_path / "show", 'out=$1; shift; printf "%s\\n" "$LD_PRELOAD" "$@" > "$out"; exec "$PROGRAM"\n')
    own_preload = ["-x", "LD_PRELOAD=libm.so.6"] if mpi == "openmpi" else ["-env", "LD_PRELOAD", "libm.so.6"]
    run([PMCTAP, "run", "--", *mpirun(mpi, 1), "./show", "first", *ODD_WORDS, ":", "-n", 1, *own_preload, "show",
         "second"], tmp_path, {"PROGRAM": workload(f"mpi_ranks.{mpi}")})
    assert (tmp_path / "first").read_text().splitlines()[1:] == ODD_WORDS
    assert (tmp_path / "second").read_text() == f"libm.so.6:{LIBRARY}\n"
    assert_one_run_of(tmp_path / "pmctap-out", 2)


def test_a_job_that_starts_elsewhere_finds_its_program_and_writes_here(tmp_path):
    program = workload("mpi_ranks.openmpi")
    run([PMCTAP_MPIRUN, "--", *mpirun("openmpi", 1), "--path", program.parent, "-wdir", "/", program.name], tmp_path)
    assert_one_run_of(tmp_path / "pmctap-out", 1)


def test_a_careless_site_wrapper_with_options_of_its_own(tmp_path):
    script(tmp_path / "site-run", f'ranks=$3; shift 3; exec {" ".join(mpirun("mpich", "$ranks"))} $*\n')
    run([PMCTAP_MPIRUN, "-o", "my results", "--", "./site-run", "--class", "short", 2, workload("mpi_ranks.mpich")],
        tmp_path)
    assert_one_run_of(tmp_path / "my results", 2)


def test_flux_run(tmp_path):
    """A stand-in for Flux, which Debian does not package. It passes on nothing but the task's own variables."""
    script(tmp_path / "flux", '[ "$1 $2 $4" = "run -n --label-io" ] || exit 1; size=$3; shift 4\n'
           'for rank in $(seq 0 $((size - 1))); do\n'
           '  env -i FLUX_TASK_RANK="$rank" FLUX_JOB_SIZE="$size" FLUX_JOB_ID=f2a "$@" || exit\n'
           'done\n')
    run([PMCTAP_MPIRUN, "-o", "out-%j", "--run-counters", CLOCK, "--", "./flux", "run", "-n", 3,
         "--label-io", "/bin/true"], tmp_path)
    assert_one_run_of(tmp_path / "out-f2a", 3)


def test_an_app_file_is_refused_and_works_the_way_that_the_refusal_says(tmp_path):
    (tmp_path / "apps").write_text(f"-n 2 {PMCTAP} run -- {workload('mpi_ranks.openmpi')}\n")
    result = run([PMCTAP_MPIRUN, "--", "mpirun.openmpi", "--app", "apps"], tmp_path, status=125)
    assert '"pmctap run --" before each program' in result.stderr
    run(["mpirun.openmpi", "--app", "apps"], tmp_path)
    assert_one_run_of(tmp_path / "pmctap-out", 2)


def test_six_ranks_with_one_output_option_and_a_rerun_overwrite_nothing(tmp_path):
    command = [*mpirun("mpich", 6), PMCTAP, "run", "-o", "out", "--", workload("mpi_ranks.mpich")]
    run(command, tmp_path)
    assert_one_run_of(tmp_path / "out", 6)
    run(command, tmp_path)
    assert ranks_in(tmp_path / "out") == sorted([*range(6)] * 2)
    assert "2 runs" in run([PMCTAP, "merge", "out"], tmp_path).stderr


def test_a_folder_for_each_rank_is_found_refused_and_overwritten_as_one(tmp_path):
    job = ["--", *mpirun("mpich", 2), workload("mpi_ranks.mpich")]
    run([PMCTAP_MPIRUN, "-o", "out-1st", *job], tmp_path)
    result = run([PMCTAP_MPIRUN, "-o", "out-%r", "--strict", *job], tmp_path)
    assert len(messages(result)) == 1
    assert "already holds results" in run([PMCTAP_MPIRUN, "-o", "out-%r", *job], tmp_path, status=125).stderr
    run([PMCTAP_MPIRUN, "-o", "out-%r", "--overwrite", *job], tmp_path)
    assert [ranks_in(tmp_path / name) for name in ["out-0", "out-1", "out-1st"]] == [[0], [1], [0, 1]]
    run([PMCTAP_MPIRUN, "-o", "by/%h", "--strict", *job], tmp_path)
    assert_one_run_of(tmp_path / "by" / socket.gethostname().split(".")[0], 2)


def test_each_of_four_ranks_counts_another_pass(tmp_path):
    run([*gpu(gpus=4), PMCTAP_MPIRUN, "--passes", "ranks", "-c", ",".join(FOUR_PASSES), "--strict", "--",
         *mpirun("mpich", 4), workload("mpi_vcopy.mpich"), "--launches", 1], tmp_path)
    rows = read_rows(tmp_path / "pmctap-out/pmc_perf.csv")
    assert [row["MPI_Rank"] for row in rows] == ["0", "1", "2", "3"]
    assert sorted(name for row in rows for name in FOUR_PASSES if row[name]) == sorted(FOUR_PASSES)
    assert [row["TA_FLAT_READ_WAVEFRONTS"] for row in rows if row["TA_FLAT_READ_WAVEFRONTS"]] == [str(WAVES)]


@pytest.mark.parametrize("passes, runs, whole_rows", [("rotate", 1, 0), ("replay", 2, 2)])
def test_one_rank_of_a_job_gets_two_passes(tmp_path, passes, runs, whole_rows):
    names = FOUR_PASSES[:4]
    # Only the ranks have a GPU, as on a login node.
    result = run([PMCTAP_MPIRUN, "--ranks", 0, "--passes", passes, "-c", ",".join(names), "--strict", "--",
                  *mpirun("mpich", 2), *gpu(gpus=2), workload("mpi_vcopy.mpich"), "--launches", 2], tmp_path)
    assert result.stdout.count("rank 1 of 2: ok") == runs
    rows = read_rows(tmp_path / "pmctap-out/pmc_perf.csv")
    assert [row["MPI_Rank"] for row in rows] == ["0", "0"]
    assert all(any(row[name] for row in rows) for name in names)
    assert sum(all(row[name] for name in names) for row in rows) == whole_rows


def test_a_job_exits_as_its_launcher_did_and_strict_notices_an_unprofiled_rank(tmp_path):
    program = workload("mpi_ranks.mpich")
    run([PMCTAP_MPIRUN, "--strict", "--", *mpirun("mpich", 2), program, "--exit", 1, 3], tmp_path, status=3)
    job = [*mpirun("mpich", 1), program, ":", "-n", 1, "env", "-u", "LD_PRELOAD", program]
    assert "rank 1" in run([PMCTAP_MPIRUN, "--strict", "--", *job], tmp_path, status=125).stderr


@large
@pytest.mark.parametrize("mpi", MPIS)
def test_64_ranks_give_64_intact_folders(tmp_path, mpi):
    run([PMCTAP_MPIRUN, "--strict", "--run-counters", CLOCK, "--", *mpirun(mpi, 64),
         workload(f"mpi_ranks.{mpi}")], tmp_path, timeout=600)
    assert_one_run_of(tmp_path / "pmctap-out", 64)


@pytest.mark.skipif(not os.environ.get("PMCTAP_TEST_SLURM"), reason="starts Slurm's daemons; set PMCTAP_TEST_SLURM=1")
def test_srun_in_both_orders(tmp_path):
    srun = ["srun", "--overcommit", "-p", "test", "-n2", "--export", "NONE"]
    program = [*gpu(gpus=2), workload("mpi_vcopy.mpich"), "--no-mpi", "--launches", 1]
    with slurm_cluster() as variables:
        run([PMCTAP_MPIRUN, "-c", "SQ_WAVES", "-o", "job-%j", "--strict", "--", *srun, *program], tmp_path, variables)
        run([*srun, PMCTAP, "run", "-c", "SQ_WAVES", "-o", "job-%j", "--", *program], tmp_path, variables)
    run([PMCTAP, "merge", "job-2.0"], tmp_path)
    for folder in ["job-1.0", "job-2.0"]:
        assert_one_run_of(tmp_path / folder, 2)
        rows = read_rows(tmp_path / folder / "pmc_perf.csv")
        assert [(row["MPI_Rank"], row["SQ_WAVES"]) for row in rows] == [("0", str(WAVES)), ("1", str(WAVES))]


WORKERS = """for r in 0 1 2; do
    RANK=$r LOCAL_RANK=$r WORLD_SIZE=3 LOCAL_WORLD_SIZE=3 MASTER_PORT=29500 TORCHELASTIC_RUN_ID=none "$@" &
done; wait"""


@pytest.mark.parametrize("outer", [{}, {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_PROCID": 0, "SLURM_NTASKS": 1}])
def test_torchruns_workers_are_ranks(tmp_path, outer):
    run([PMCTAP, "run", "--run-counters", CLOCK, "--ranks", 1, "--ranks", 2, "sh", "-c", WORKERS, "sh", "/bin/true"],
        tmp_path, outer)
    assert [(process.info["rank"], process.info["ranks"]) for process in processes(tmp_path / "pmctap-out")] == [
        (1, 3), (2, 3)]


@pytest.mark.parametrize("variables, worker", [
    ({}, [PMCTAP, "run", "--run-counters", CLOCK, "true"]),
    (preloaded(run_counters=CLOCK), ["/bin/true"]),
])
def test_the_workers_of_a_job_share_a_run_and_the_next_job_has_another(tmp_path, variables, worker):
    for _ in range(2):
        run(["sh", "-c", WORKERS, "sh", *worker], tmp_path, variables)
    runs = {}
    for process in processes(tmp_path / "pmctap-out"):
        runs.setdefault(process.info["run_id"], set()).add(process.info["rank"])
    assert [ranks - {None} for ranks in runs.values()] == [{0, 1, 2}] * 2
