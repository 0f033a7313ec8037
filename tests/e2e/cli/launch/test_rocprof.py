"""pmctap-rocprof, as the scripts that were written for rocprof call it."""
import os
import re

import pytest

from harness import BUILD, PMCTAP, PMCTAP_ROCPROF, SDK, direct_only, gpu, mpirun, read_rows, run, workload
from users_files import contents

ELEMENTS = 4096
VCOPY = [workload("vcopy"), "--elements", ELEMENTS]
FIXED = ("Index,KernelName,gpu-id,queue-id,queue-index,pid,tid,grd,wgr,lds,scr,arch_vgpr,accum_vgpr,sgpr,wave_size,"
         "sig,obj")
TIMES = "DispatchNs,BeginNs,EndNs,CompleteNs"
KERNEL = "vecCopy(double*, double*, double*, int, int) [clone .kd]"
WAVES = ELEMENTS // 64
WRITES = ELEMENTS * 8 // 64


def rocprof(tmp_path, *words, **expectations):
    return run([*gpu(), PMCTAP_ROCPROF, *words], tmp_path, **expectations)


def test_two_passes_with_stats_through_the_link(tmp_path):
    (tmp_path / "in.txt").write_text("# two runs\npmc : SQ_WAVES\npmc: TCC_WRITE_sum\n")
    path = f"{BUILD / 'libexec/pmctap'}:{os.environ['PATH']}"
    result = run([*gpu(), "rocprof", "-i", "in.txt", "--stats", *VCOPY], tmp_path, {"PATH": path, "TMPDIR": tmp_path})
    assert result.stdout.count("correct") == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "in.stats.csv", "in.txt"]

    header, *lines = (tmp_path / "in.csv").read_text().splitlines()
    assert header == ",".join(f'"{name}"' for name in f"{FIXED},SQ_WAVES,TCC_WRITE_sum,{TIMES},DurationNs".split(","))
    assert len(lines) == 3
    for index, line in enumerate(lines):
        assert re.fullmatch(rf'{index},"{re.escape(KERNEL)}",(\d+,){{5}}{ELEMENTS},256,0,0,(\d+,){{3}}64,'
                            rf'"0x[0-9a-f]+","0x[0-9a-f]+",{WAVES},{WRITES}(,\d+){{5}}', line)
    total = sum(int(row["EndNs"]) - int(row["BeginNs"]) for row in read_rows(tmp_path / "in.csv"))
    assert (tmp_path / "in.stats.csv").read_text() == \
        f'"Name","Calls","TotalDurationNs","AverageNs","Percentage"\n"{KERNEL}",3,{total},{total // 3},100.0\n'


def test_the_raw_table_with_filters_metrics_of_ones_own_and_basenames(tmp_path):
    (tmp_path / "in.txt").write_text("pmc: SQ_LEVEL_WAVES SQ_ACCUM_PREV_HIRES SQ_WAVES Quarter ByZero\n"
                                     "range: 1:3\nkernel: vecCopy\ngpu: 0\n")
    (tmp_path / "own.xml").write_text('<global>\n<metric name="Quarter" expr=SQ_WAVES/256 descr="x"></metric>\n'
                                      '<metric name="ByZero" expr=SQ_WAVES/SQ_INSTS_LDS descr="x"></metric>\n'
                                      '</global>\n')
    rocprof(tmp_path, "-i", "in.txt", "-m", "own.xml", "--basenames", "on", "--ctx-limit", 5, "-d", "data", "-o",
            "new/out.csv", *VCOPY)
    header, *lines = (tmp_path / "new/out.csv").read_text().splitlines()
    assert header == f"{FIXED},SQ_LEVEL_WAVES,SQ_ACCUM_PREV_HIRES,SQ_WAVES,Quarter,ByZero"
    assert [line.split(",")[:2] for line in lines] == [["1", '"vecCopy"'], ["2", '"vecCopy"']]
    assert all(re.search(rf",0x[0-9a-f]+,\d+,\d+,{WAVES},0\.2500000000,0\.0000000000$", line) for line in lines)
    [own_rows] = tmp_path.glob("data/rpl_data_*/*/pmc_perf_0.csv")
    assert [row["ByZero"] for row in read_rows(own_rows)] == ["", ""]


def test_the_call_that_rocprof_compute_makes(tmp_path):
    (tmp_path / "timestamps.txt").write_text("pmc:\n\ngpu:\nrange:\nkernel:\n")
    (tmp_path / "app").symlink_to(workload("vcopy"))
    rocprof(tmp_path, "-i", "timestamps.txt", "--timestamp", "on", "-o", "out.csv", '"app --elements 512"')
    assert (tmp_path / "out.csv").read_text().startswith(f"{FIXED},{TIMES}\n")
    assert [row["grd"] for row in read_rows(tmp_path / "out.csv") if "rocclr" not in row["KernelName"]] == ["512"] * 3


def test_all_passes_run_though_the_program_fails_and_its_words_stay_text(tmp_path):
    (tmp_path / "in.txt").write_text("pmc: SQ_WAVES\npmc: GRBM_COUNT\n")
    (tmp_path / "in.csv").write_text("an earlier result\n")
    (tmp_path / "rpl_rc.xml").write_text("<defaults\n  # basenames=on\n  timestamp=on\n></defaults>\n")
    result = rocprof(tmp_path, "-i", "in.txt", "sh", "-c", 'echo "$0"; cat; exit 3', "$HOME *", stdin="in\n", status=3)
    assert result.stdout == "$HOME *\nin\n" * 2 and "no results" in result.stderr
    assert (tmp_path / "in.csv").read_text() == f"{FIXED},{TIMES}\n"


@direct_only("the SDK brings its own aqlprofile")
def test_a_counter_that_could_not_be_counted_fails_the_run_and_keeps_the_rows(tmp_path):
    (tmp_path / "in.txt").write_text("pmc: SQ_WAVES\n")
    result = rocprof(tmp_path, "-i", "in.txt", *VCOPY, env={"PMCTAP_AQLPROFILE_LIB": "libm.so.6"}, status=1)
    assert "aqlprofile" in result.stderr
    assert len(read_rows(tmp_path / "in.csv")) == 3


@pytest.mark.parametrize("order", ["rocprof in each rank", "rocprof around the job"])
def test_ranks_with_one_output_name_lose_no_row(tmp_path, order):
    (tmp_path / "in.txt").write_text("pmc: SQ_WAVES\n")
    parts = [mpirun("mpich", 3), [PMCTAP_ROCPROF, "-i", "in.txt"]]
    first, second = parts if order == "rocprof in each rank" else reversed(parts)
    result = run([*gpu(gpus=3), *first, *second, workload("mpi_vcopy.mpich"), "--grow", "--launches", 1], tmp_path)
    files = list(tmp_path.glob("in*.csv"))
    assert len(files) == (3 if order == "rocprof in each rank" else 1) and "missing" not in result.stderr
    assert sorted(int(row["SQ_WAVES"]) for path in files for row in read_rows(path)) == [WAVES, 2 * WAVES, 3 * WAVES]


@pytest.mark.parametrize("flags, complaint", [
    (["--hip-trace"], "--hip-trace is not supported"),
    (["--tool-version", "2"], "--tool-version 2 is not supported"),
    (["--stats", "--timestamp", "off"], "--stats needs timestamps"),
    (["--timestamp"], "write on or off"),
    (["--timestamp=on"], "no flag --timestamp=on"),
    (["-o", "out.txt"], "must end in .csv"),
    (["-i", "misspelt.txt"], "misspelt.txt:1"),
])
def test_refusals_name_the_cause_and_keep_the_last_result(tmp_path, flags, complaint):
    (tmp_path / "misspelt.txt").write_text("pmc: SQ_WAEVS\n")
    (tmp_path / "misspelt.csv").write_text("kept")
    assert complaint in run([PMCTAP_ROCPROF, *flags, "touch", "ran"], tmp_path, status=1).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["misspelt.csv", "misspelt.txt"]


def test_lists_have_rocprofs_form_and_exit_status(tmp_path):
    basic, derived = (run([*gpu(arch="gfx908"), PMCTAP_ROCPROF, flag], tmp_path, status=1).stdout
                      for flag in ["--list-basic", "--list-derived"])
    assert re.search(r"^  gpu-agent1 : TCC_HIT\[0-31\] : .*\n      block TCC has 4 counters$", basic, re.M)
    assert re.search(r"^  gpu-agent1 : TCC_HIT_sum : .*\n      TCC_HIT_sum = ", derived, re.M)


def test_a_rank_of_rocprof_that_never_starts_leaves_the_earlier_results(tmp_path):
    second_of_two = {"PMI_RANK": "1", "PMI_SIZE": "2"}
    for _ in range(2):
        run([PMCTAP_ROCPROF, "--stats", "-o", "out.csv", "true"], tmp_path, second_of_two)
    assert sorted(os.listdir(tmp_path)) == [".out.csv.pmctap-rank", "out.csv", "out.stats.csv"]
    before = contents(tmp_path)
    run([PMCTAP_ROCPROF, "--stats", "-o", "out.csv", "env", "./no-such-program"], tmp_path, second_of_two, status=127)
    assert contents(tmp_path) == before


def test_rocprof_keeps_inputs_others_files_and_the_results_before_a_false_start(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    assert "input" in run([PMCTAP_ROCPROF, "cat", "results.csv"], tmp_path, status=1).stderr
    run([PMCTAP_ROCPROF, "./misspelt"], tmp_path, status=127)
    assert contents(tmp_path) == {"results.csv": b"mine"}
    for _ in range(2):
        run([PMCTAP_ROCPROF, "true"], tmp_path)
    assert sorted(contents(tmp_path)) == ["results.csv", "results.csv.1"]
    assert (tmp_path / "results.csv.1").read_text() == "mine"


def test_it_averages_as_rocprof_does(tmp_path):
    (tmp_path / "in.txt").write_text("pmc: TA_BUSY_avr TA_TA_BUSY\n")
    device = gpu("gfx90a", counters="fingerprint")
    run([*device, PMCTAP_ROCPROF, "-i", "in.txt", *VCOPY], tmp_path)
    run([*device, PMCTAP, "run", "-i", "in.txt", "--", *VCOPY], tmp_path)
    # The SDK reads one instance more than the 13 compute units of an engine.
    instances, engines = 14 if SDK else 16, 8
    for table, units in (("in.csv", instances), ("pmctap-out/pmc_perf.csv", instances * engines)):
        row = read_rows(tmp_path / table)[0]
        assert float(row["TA_BUSY_avr"]) == int(row["TA_TA_BUSY"]) / units > 0


@pytest.mark.parametrize("is_named", [True, False])
def test_a_rank_that_starts_late_spares_the_file_of_one_that_has_finished(tmp_path, is_named):
    def run_job(job, ranks):
        for rank in ranks:
            variables = {"PMI_RANK": rank, "PMI_SIZE": 2, **({"PMI_JOBID": job} if is_named else {})}
            run([*gpu(), PMCTAP_ROCPROF, "--stats", "-o", "out.csv", workload("vcopy"), "--elements",
                 ELEMENTS * (job + rank)], tmp_path, variables)
        return {path.name: {int(row["grd"]) // ELEMENTS for row in read_rows(path)}
                for path in tmp_path.glob("out*.csv") if "stats" not in path.name}

    assert run_job(1, [1, 0]) == {"out.csv": {2}, "out.rank0.csv": {1}}
    assert (tmp_path / "out.stats.csv").exists() and (tmp_path / "out.rank0.stats.csv").exists()
    # Nothing of an earlier job stays, whether or not the launcher tells jobs apart.
    assert run_job(3, [0, 1]) == ({"out.csv": {3}, "out.rank1.csv": {4}} if is_named else
                                  {"out.csv": {4}, "out.rank0.csv": {3}})
