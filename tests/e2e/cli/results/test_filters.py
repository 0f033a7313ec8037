"""The readers' filters select what the user meant."""
import re

import pytest

from generated_results import cells, exported, pmctap, row, write_process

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


def kernels(tmp_path, *options):
    return [cells["KernelName"].removesuffix(" [clone .kd]") for cells in exported("out", tmp_path, *options)]


@pytest.mark.parametrize("options, expected", [
    ("--kernels ^a", [0, 2, 3, 5]), ("--exclude-kernels a", [1, 4]), ("--dispatches 1-2,5-", [1, 2, 5]),
    ("--iterations 2", [2, 5]), ("--regions ^inner$", [2, 5]), ("--ranks 1", [3, 4, 5]), ("--gpus 0", range(6)),
    ("--gpus 2", []), ("--regions inner --iterations 1", [2, 5])])
def test_selection(tmp_path, options, expected):
    for rank in (0, 1):
        launches = [("a", "outer"), ("b", ""), ("a", "outer/inner")]
        write_process(tmp_path / "out", [row(3 * rank + i, kernel, Region=region)
                                         for i, (kernel, region) in enumerate(launches)], rank=rank, pid=7 + rank)
    assert cells(exported("out", tmp_path, *options.split()), "Index") == [str(number) for number in expected]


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
