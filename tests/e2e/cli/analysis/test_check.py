"""pmctap check, on generated results and on those of real hardware."""
import csv
import itertools
import json

import pytest

from generated_results import MI100, pmctap, row, write_process, write_table
from harness import PMCTAP, gpu, reference_data, run, workload
from reports import expect

COUNTS = dict(TCC_WRITE=128, TCC_EA_WRREQ_sum=100000, TCC_HIT=50, SQ_BUSY_CYCLES=1000, PAPI_TOT_CYC=900)


def launches(count=3, **changes):
    return [row(i, **{**COUNTS, **changes}) for i in range(count)]


@pytest.fixture(params=["base", "base.json"])
def against(request, tmp_path):
    """Checks rows against those of launches(), kept as a result and as a baseline file."""
    write_process(tmp_path / "base", launches())
    pmctap("check", "base", "--baseline", "base.json", "--update", cwd=tmp_path)

    def check(rows, status, *options, **info):
        write_process(tmp_path / "new", rows, **info)
        return pmctap("check", "new", "--baseline", request.param, *options, cwd=tmp_path, status=status).stdout
    return check


@pytest.mark.parametrize("changes, options, status, said", [
    ({}, "", 0, "3 calls; 3 figures within tolerance"),
    (dict(TCC_WRITE=256), "", 1, "TCC_WRITE is 256, and was 128 (+100.0%"),
    (dict(TCC_WRITE=127), "", 1, "TCC_WRITE is 127, and was 128"),
    (dict(TCC_EA_WRREQ_sum=152000), "", 0, "passed"),
    (dict(TCC_EA_WRREQ_sum=65000), "", 0, "passed"),
    (dict(TCC_EA_WRREQ_sum=200000), "", 1, "TCC_EA_WRREQ is 200000, and was 100000"),
    (dict(TCC_HIT=240), "", 0, "passed"),
    (dict(SQ_BUSY_CYCLES=9000, PAPI_TOT_CYC=1, ns=9000), "", 0, "Not compared, as they vary"),
    (dict(TCC_WRITE=140), "--tolerance 10", 0, "passed"),
    (dict(TCC_EA_WRREQ_sum=110000), "--tolerance TCC_EA_WRREQ_sum=5%", 1, "+5% allowed"),
    (dict(ns=600), "--tolerance time=10", 1, "time is 600 ns, and was 500 ns"),
    ({}, "--tolerance TCC_WRIT=5", 3, "the baseline has no such counter"),
    (dict(count=4), "", 1, "calls is 4, and was 3"),
    (dict(count=4), "--tolerance calls=50", 0, "passed"),
    (dict(grid=2048), "", 1, "new launch shape"),
    (dict(kernel="other"), "", 1, "vanished kernel: 3 calls in the baseline"),
    (dict(TCC_WRITE=""), "", 3, "TCC_WRITE is missing"),
    ({}, "--kernels nothing", 3, "no dispatch that the selection takes"),
])
def test_gates(against, changes, options, status, said):
    assert said in against(launches(**changes), status, *options.split())


def test_one_outlier_does_not_move_the_median(against):
    against([row(0, **{**COUNTS, "TCC_WRITE": 10**9}), *launches()[1:]], 0)


def test_a_kernel_left_out_by_the_selection_has_not_vanished(against):
    against(launches() + [row(3, "extra", **COUNTS)], 0, "--exclude-kernels", "extra")


@pytest.mark.parametrize("info, said", [
    (dict(finished=False), "did not finish"), (dict(rows_lost=1), "1 of 4 rows is missing"),
    (dict(rank=0, ranks=2), "rank 1 of 2 left no results"),
    (dict(devices=[{**MI100, "arch": "gfx90a"}]), "another GPU model"),
    (dict(devices=[{**MI100, "compute_units": 110}]), "another GPU model")])
def test_a_partial_run_or_another_gpu_cannot_be_judged(against, info, said):
    assert said in against(launches(), 3, **info)


def test_a_check_that_compares_no_counter_does_not_pass(tmp_path):
    write_table(tmp_path / "in.csv", [row(0, SQ_BUSY_CYCLES=5)])
    assert "no counter was compared" in pmctap("check", "in.csv", "--baseline", "in.csv", cwd=tmp_path, status=3).stdout


def test_the_baseline_file_names_chip_and_rocm_is_exact_and_does_not_depend_on_row_order(tmp_path):
    rows = [row(0, "b", SQ_WAVES=2**64 - 1), row(1, "a", SQ_WAVES=2**53 + 1)]
    for name, order in [("one", rows), ("two", [{**one, "Dispatch_ID": 1 - one["Dispatch_ID"]} for one in rows])]:
        write_process(tmp_path / name, order)
        pmctap("check", name, "--baseline", f"{name}.json", "--update", cwd=tmp_path)
    assert (tmp_path / "one.json").read_text() == (tmp_path / "two.json").read_text()
    baseline = json.loads((tmp_path / "one.json").read_text())
    assert (baseline["rocm_version"], baseline["gpus"][0]["arch"]) == ("5.2", "gfx908")
    assert [int(kernel["medians"]["SQ_WAVES"]) for kernel in baseline["kernels"]] == [2**53 + 1, 2**64 - 1]
    pmctap("check", "one", "--baseline", "two.json", "--tolerance", "0", cwd=tmp_path)


def test_update_replaces_no_result_and_keeps_no_partial_run(tmp_path):
    table = write_table(tmp_path / "old.csv", launches())
    before = table.read_text()
    write_process(tmp_path / "killed", launches(), finished=False)
    pmctap("check", "old.csv", "--baseline", "old.csv", "--update", cwd=tmp_path, status=2)
    pmctap("check", "killed", "--baseline", "base.json", "--update", cwd=tmp_path, status=3)
    assert table.read_text() == before and not (tmp_path / "base.json").exists()


@pytest.mark.parametrize("rules, status, said", [
    ("copy: TCC_WRITE == Grid_Size * 8 / 64", 0, "holds for 2 dispatches"),
    ("\ufeff# note\r\n\r\nns::co.*: TCC_WRITE_sum >= 128  # why\r\n", 0, "line 3"),
    ("ns::copy(int*, int): TCC_WRITE[31] == 4", 0, "holds"),
    (".*: perf::PAGE-FAULTS < 2", 0, "holds"),
    (".*: 70 < L2CacheHit <= 75", 0, "holds"),
    (".*: l2_hit_rate == 75", 0, "holds"),
    (".*: l2_written / time < 16", 1, "16.384 < 16 is false (l2_written = 8192, time = 500)"),
    (".*: vgprs == 8", 0, "holds"),
    (".*: memory_read < 70000", 3, "memory_read is missing"),
    (".*: 0.1 * 3 == 0.3", 0, "holds"),
    (".*: TCC_HIT / (TCC_HIT + TCC_MISS) > 0.8", 1, "0.75 > 0.8 is false (TCC_HIT = 3, TCC_MISS = 1)"),
    (".*: time < 600", 1, "Dispatch_ID 1, ns::copy(int*, int), grid 1024, workgroup 256: 700 < 600 is false"),
    ("stencil: TCC_HIT > 0", 3, "matches no dispatch"),
    (".*: SQ_WAVES > 0", 3, "SQ_WAVES is missing"),
    (".*: TCC_READ > 0", 3, "TCC_READ is missing"),
    (".*: 1 / (TCC_MISS - 1) > 0", 3, "divides by zero"),
    ("# nothing\n", 2, "rules has no rules"),
    ("copy:TCC_HIT > 0", 2, "rules:1: expected a kernel pattern"),
    ("\ncopy: TCC_HIT = 3", 2, "rules:2: the rule compares nothing"),
    ("copy(: TCC_HIT > 0", 2, "rules:1: the kernel pattern copy( is no regular expression"),
    ("a{999}{999}{999}: 1 < 2", 2, "rules:1: the kernel pattern a{999}{999}{999} "),
    ("copy: TCC_HIT + > 0", 2, "rules:1: expected a name, a number or '(' at the end"),
])
def test_rules(tmp_path, rules, status, said):
    counts = {**{f"TCC_WRITE[{i}]": 4 for i in range(32)}, "TCC_READ[0]": 1, "TCC_READ[1]": 1, "TCC_HIT": 3,
              "TCC_MISS": 1, "perf::PAGE-FAULTS": 1}
    write_process(tmp_path / "out", [row(i, "ns::copy(int*, int)", ns=500 + 200 * i, **counts) for i in range(2)])
    assert said in expect(tmp_path, rules, status)


@pytest.mark.parametrize("shown", ["void run<ns::Flux, main::{lambda()#1}>(int)", "run<Flux,{lambda()#1}>",
                                   "run<..Flux..>"])
def test_a_rule_takes_a_name_as_the_report_shows_it(tmp_path, shown):
    write_process(tmp_path / "out", [row(0, "void run<ns::Flux, main::{lambda()#1}>(int)", SQ_WAVES=1),
                                     row(1, "void run<ns::Heat>(int)", SQ_WAVES=2)])
    assert "holds for 1 dispatch" in expect(tmp_path, f"{shown}: SQ_WAVES == 1", 0)


def test_a_rule_across_rotated_passes_holds_for_medians_of_one_shape_only(tmp_path):
    write_process(tmp_path / "out", [row(0, "a", TCC_HIT=6), row(2, "b", 64, TCC_HIT=6)],
                  [row(1, "a", TCC_MISS=2), row(3, "b", 128, TCC_MISS=2)], pass_count=2)
    assert "holds for the medians of 1 launch shape" in expect(tmp_path, "a: TCC_HIT == 3 * TCC_MISS", 0)
    assert "medians: TCC_HIT = 6, TCC_MISS = 2" in expect(tmp_path, "a: TCC_HIT < TCC_MISS", 1)
    assert "not all of its counters were measured" in expect(tmp_path, "b: TCC_HIT == 3 * TCC_MISS", 3)


def test_rules_do_not_pass_on_a_partial_run(tmp_path):
    write_process(tmp_path / "out", launches(), finished=False)
    assert "is partial" in expect(tmp_path, "copy: TCC_WRITE == 128", 3)


@pytest.mark.parametrize("chip", ["MI100", "MI200", "MI300X"])
def test_each_dispatch_of_real_hardware_passes_against_each_other_of_its_chip(tmp_path, chip):
    singles = []
    for folder in (reference_data() / "vcopy").glob(chip + "*"):
        header, *rows = csv.reader((folder / "pmc_perf.csv").open())
        for one in rows:
            singles.append(tmp_path / str(len(singles)))
            singles[-1].mkdir()
            (singles[-1] / "sysinfo.csv").write_bytes((folder / "sysinfo.csv").read_bytes())
            with open(singles[-1] / "pmc_perf.csv", "w") as file:
                csv.writer(file).writerows([header, one])
    assert len(singles) >= 3
    for one, other in itertools.permutations(singles, 2):
        said = pmctap("check", one, "--baseline", other, cwd=tmp_path).stdout
        assert int(said.split("1 call; ")[1].split()[0]) > 90


def test_a_doubled_store_fails_against_its_baseline(tmp_path):
    copy, writes = [workload("vcopy"), "--elements", 4096], 4096 * 8 // 64
    for name, kernel in [("before", "copy"), ("again", "copy"), ("after", "twice")]:
        run([*gpu(), PMCTAP, "run", "-c", "TCC_WRITE,SQ_WAVES", "-o", name, "--", *copy, "--kernel", kernel], tmp_path)
    pmctap("check", "before", "--baseline", "base.json", "--update", cwd=tmp_path)
    pmctap("check", "again", "--baseline", "base.json", cwd=tmp_path)
    # The workload keeps its changed kernel beside the old one, under another name.
    baseline = tmp_path / "base.json"
    baseline.write_text(baseline.read_text().replace("vecCopy(", "vecCopyTwice("))
    said = pmctap("check", "after", "--baseline", "base.json", cwd=tmp_path, status=1).stdout
    assert "FAILED  vecCopyTwice(double*" in said and "SQ_WAVES is" not in said
    assert f"TCC_WRITE is {2 * writes}, and was {writes}" in said


def test_a_misspelt_counter_in_a_rule_is_answered_with_the_nearest(tmp_path):
    write_process(tmp_path / "out", [row(0, TCC_READ=1, TCC_WRITE=1)])
    (tmp_path / "rules").write_text("copy: TCC_WRTE == 1\n")
    assert "the nearest is TCC_WRITE" in pmctap("check", "out", "--expect", "rules", cwd=tmp_path, status=3).stdout


def test_update_keeps_the_old_baseline_if_the_new_could_not_be_read_back(tmp_path):
    for name, count in ("small.csv", "1"), ("huge.csv", "1e308"):  # The sum of two such is no JSON number.
        (tmp_path / name).write_text(f"Kernel_Name,Grid_Size,Workgroup_Size,A[0],A[1]\nk,64,64,{count},{count}\n")
    pmctap("check", "small.csv", "--baseline", "base.json", "--update", cwd=tmp_path)
    before = (tmp_path / "base.json").read_text()
    assert "no baseline written: JSON cannot hold" in pmctap("check", "huge.csv", "--baseline", "base.json", "--update",
                                                             cwd=tmp_path, status=2).stderr
    assert (tmp_path / "base.json").read_text() == before
