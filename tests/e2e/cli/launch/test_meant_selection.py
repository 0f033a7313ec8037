"""Filters and ranks select what the user meant."""
import gzip
import re

import pytest

from generated_results import exported, pmctap, row, write_process
from harness import PMCTAP, gpu, preloaded, processes, read_rows, run, workload

NAMES = [
    "void Kokkos::Impl::hip_parallel_launch_local_memory<Kokkos::Impl::ParallelFor<app::Flux, Kokkos::RangePolicy<"
    "Kokkos::HIP>, Kokkos::HIP>, 1024u, 1u>(Kokkos::Impl::ParallelFor<app::Flux> const*)",
    "void Kokkos::Impl::hip_parallel_launch_local_memory<Kokkos::Impl::ParallelFor<app::Source, Kokkos::RangePolicy<"
    "Kokkos::HIP>, Kokkos::HIP>, 1024u, 1u>(Kokkos::Impl::ParallelFor<app::Source> const*)",
    "void each<main::{lambda(int)#1}>(main::{lambda(int)#1}, int)",
    "step(float*)",
    "step(double*)",
    "a_kernel_whose_name_goes_on_and_on_and_does_not_fit_in_any_column_of_the_report_at_all(int)",
]
WORKERS = """for r in 0 1 2; do
    RANK=$r LOCAL_RANK=$r WORLD_SIZE=3 LOCAL_WORLD_SIZE=3 MASTER_PORT=29500 TORCHELASTIC_RUN_ID=none "$@" &
done; wait"""
CLOCK = "perf::TASK-CLOCK"


def kernels(tmp_path, *options):
    return [cells["KernelName"].removesuffix(" [clone .kd]") for cells in exported("out", tmp_path, *options)]


def test_each_name_in_the_report_selects_its_kernel(tmp_path):
    write_process(tmp_path / "out", [row(i, name, ns=9000 - 1000 * i) for i, name in enumerate(NAMES)])
    lines = pmctap("report", "out", cwd=tmp_path).stdout.splitlines()
    first = 1 + next(i for i, line in enumerate(lines) if line.startswith("Kernel "))
    for name, line in zip(NAMES, lines[first:]):
        assert kernels(tmp_path, "--kernels", re.split(r"\s{2,}", line)[0]) == [name]
        assert kernels(tmp_path, "--kernels", name) == [name]


def test_repeated_filters_add_up_in_a_reader(tmp_path):
    write_process(tmp_path / "out", [row(i, name) for i, name in enumerate(NAMES)])
    assert kernels(tmp_path, "--kernels", NAMES[2], "--kernels", "^step") == NAMES[2:5]
    assert kernels(tmp_path, "--exclude-kernels", "Kokkos", "--exclude-kernels", "step") == [NAMES[2], NAMES[5]]
    assert kernels(tmp_path, "--dispatches", "0", "--dispatches", "4-") == [NAMES[0], *NAMES[4:]]


def test_repeated_filters_and_whole_names_reach_the_library(tmp_path):
    launch = [*gpu(), PMCTAP, "run", "-c", "none"]
    program = [workload("vcopy"), "--elements", 256]
    run([*launch, "--exclude-kernels", "rocclr", *program], tmp_path)
    [name] = {cells["Kernel_Name"] for cells in read_rows(tmp_path / "pmctap-out/pmc_perf.csv")}
    run([*launch, "--kernels", name, "--kernels", "absent", "--iterations", 1, "--iterations", 3, *program], tmp_path)
    assert [cells["Kernel_Name"] for cells in read_rows(tmp_path / "pmctap-out/pmc_perf.csv")] == [name] * 2
    (tmp_path / "in.txt").write_text(f'pmc: SQ_WAVES\nkernel: "absent", "{name}"\n')
    run([*gpu(), PMCTAP, "run", "-i", "in.txt", *program], tmp_path)
    assert [cells["Kernel_Name"] for cells in read_rows(tmp_path / "pmctap-out/pmc_perf.csv")] == [name] * 3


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


def test_names_that_would_fill_the_memory_are_refused(tmp_path):
    with gzip.open(tmp_path / "in.csv.gz", "wt", 1) as file:
        file.write("Dispatch_ID,Kernel_Name,Grid_Size,SQ_WAVES\n")
        file.writelines(f"{i},{'k' * (1 << 20)}{i},64,1\n" for i in range(65))
    assert "limit of 64 MiB" in pmctap("report", "in.csv.gz", cwd=tmp_path, status=2).stderr
