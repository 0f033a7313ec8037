"""pmctap diagnose and pmctap-mpirun --diagnose: one run, and the report."""
import json

import pytest

from harness import MPIS, PMCTAP, PMCTAP_MPIRUN, direct_only, gpu, messages, mpirun, read_rows, run, workload

ELEMENTS = 4096
# A write request has 64 bytes.
WRITES = str(ELEMENTS * 8 // 64)


def vcopy(launches):
    return [workload("vcopy"), "--elements", ELEMENTS, "--launches", launches]


def copies(folder):
    return [row for row in read_rows(folder / "pmc_perf.csv") if row["Kernel_Name"].startswith("vecCopy")]


@pytest.mark.runtime
@direct_only("it takes kernel replay to count every pass in few launches")
def test_a_kernel_that_runs_once_gets_its_verdict(tmp_path):
    result = run([*gpu(), PMCTAP, "diagnose", "--html", "page.html", "--", *vcopy(1)], tmp_path)
    assert result.stdout.startswith("vcopy: ") and "correct" in result.stdout.splitlines()[0]
    assert "- vecCopy: Bound by" in result.stdout
    assert "vecCopy" in (tmp_path / "page.html").read_text()


@direct_only("it takes kernel replay to count every pass in few launches")
def test_all_launches_are_timed_and_the_first_few_counted(tmp_path):
    run([*gpu(), PMCTAP, "diagnose", "--", *vcopy(10)], tmp_path, {"PMCTAP_COUNTERS": "TCC_WRITE"})
    rows = copies(tmp_path / "pmctap-out")
    assert all(int(row["End_Timestamp"]) > int(row["Start_Timestamp"]) for row in rows)
    assert [row["TCC_WRITE"] for row in rows] == [WRITES] * 3 + [""] * 7
    assert [bool(row["SQ_WAVE_CYCLES"] and row["TCC_HIT"]) for row in rows] == [True] * 3 + [False] * 7


def test_a_program_that_fails_is_reported_and_keeps_its_status(tmp_path):
    script = ["sh", "-c", '"$@" >/dev/null; exit 7', "sh", *vcopy(1)]
    result = run([*gpu(), PMCTAP, "diagnose", "--format", "json", "--", *script], tmp_path, status=7)
    assert any(group["name"].startswith("vecCopy") for group in json.loads(result.stdout)["groups"])


def test_a_page_that_cannot_be_written_is_a_failure_and_the_rows_stay(tmp_path):
    result = run([*gpu(), PMCTAP, "diagnose", "--html", "absent/page.html", "--", *vcopy(1)], tmp_path, status=125)
    assert "cannot write absent/page.html" in result.stderr
    assert len(copies(tmp_path / "pmctap-out")) == 1


@pytest.mark.parametrize("mpi", MPIS)
@direct_only("it takes kernel replay to count every pass in few launches")
def test_a_job(tmp_path, mpi):
    job = [*mpirun(mpi, 2), workload(f"mpi_vcopy.{mpi}")]
    result = run([*gpu(gpus=2), PMCTAP_MPIRUN, "--diagnose", "-c", "TCC_WRITE", "-o", "job", "--", *job], tmp_path)
    assert "- vecCopy: Bound by" in result.stdout
    assert {(row["MPI_Rank"], row["TCC_WRITE"]) for row in copies(tmp_path / "job")} == {("0", WRITES), ("1", WRITES)}


def test_one_rank_says_how_to_get_the_report(tmp_path):
    command = [*mpirun("mpich", 2), PMCTAP, "diagnose", "--", workload("mpi_vcopy.mpich")]
    result = run([*gpu(gpus=2), *command], tmp_path)
    assert sum("pmctap report pmctap-out" in line for line in messages(result)) == 1


@pytest.mark.parametrize("command, cause", [
    ([PMCTAP_MPIRUN, "--html", "page.html"], "--html is for the report of --diagnose"),
    ([PMCTAP, "diagnose", "-i", "input.txt"], "takes no --input"),
    ([PMCTAP, "diagnose", "--pc-sampling"], "sample in a run of its own")])
def test_what_cannot_be_is_refused_before_the_run(tmp_path, command, cause):
    assert cause in run([*command, "--", "touch", "ran"], tmp_path, status=125).stderr
    assert not (tmp_path / "ran").exists()
