"""report --baseline, and what check adds for improved and renamed kernels."""
import json
import re

import pytest

from generated_results import pmctap, row, write_process
from harness import reference_data
from reports import as_json, as_rows, line_of, report, result_of


def runs(tmp_path, before, now):
    """The arguments that compare two lists of row()'s arguments."""
    def result(name, rows):
        return result_of(tmp_path, [row(n, **{"TCC_WRITE": 1, **one}) for n, one in enumerate(rows)], name=name)
    return result("now", now), "--baseline", result("before", before)


def kernels(*names):
    return [dict(kernel=name) for name in names]


def times(*durations, **more):
    return [dict(ns=ns, **more) for ns in durations]


def pairs_of(*arguments):
    return as_json(*arguments)["comparison"]["pairs"]


def renames(*arguments):
    return {pair["baseline_name"]: pair["name"] for pair in pairs_of(*arguments) if pair["paired_by"]}


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize("folder, slow, fast, cause", [
    ("mi300x-copy", "strided", "coalesced", "uncoalesced"),
    ("mi300x-transpose", "conflicts", "padded", "bank conflicts"),
    ("mi300x-atomics", "one-address", "own-address", "atomic")])
def test_a_recorded_remedy_names_the_cause_that_it_mended(tmp_path, folder, slow, fast, cause):
    slow, fast = (reference_data() / "cards" / folder / name for name in (slow, fast))
    text = words(report(fast, "--baseline", slow, cwd=tmp_path))
    assert "is paired with the baseline's" in text and "cannot tell small changes" in text
    assert re.search(rf"- Mended in \w+: [^.]*{cause}", text, re.IGNORECASE) and "- New in" not in text
    assert re.search(rf"- New in \w+: [^.]*{cause}", words(report(slow, "--baseline", fast, cwd=tmp_path)), re.I)


@pytest.mark.parametrize("before, now, expected", [
    (["a(int)"], ["b(float)"], {"a(int)": "b(float)"}),
    (["a", "__amd_rocclr_copyBuffer"], ["b", "__amd_rocclr_fillBuffer"], {"a": "b"}),
    (["k", "f(int)", "g(int)"], ["k", "f(long)", "v2::g(int)"], {"f(int)": "f(long)", "g(int)": "v2::g(int)"}),
    (["fused_add_3", "fused_mul_4"], ["fused_add_5", "fused_mul_6"],
     {"fused_add_3": "fused_add_5", "fused_mul_4": "fused_mul_6"}),
    (["k", "void f<float>()"], ["k", "void f<half>()"], {"void f<float>()": "void f<half>()"}),
    (["gemm_naive", "slowScan"], ["gemm_tiled", "fastScan"], {"gemm_naive": "gemm_tiled", "slowScan": "fastScan"}),
    (["k", "a(int*)"], ["k", "b(int*)"], {"a(int*)": "b(int*)"}),
    (["k", "gemm_naive"], ["k", "gemm_left", "gemm_right"], {}),
    (["k", "f<1>", "f<2>"], ["k", "f<3>", "f<4>"], {}),
    (["launch<A>", "launch<B>"], ["launch<A>", "launch<C>"], {}),
    (["k", "sort_kernel"], ["k", "scan_kernel"], {}),
    (["k", "read_rows"], ["k", "read_columns", "write_rows"], {}),
])
def test_renamed_kernels_are_paired_only_where_nothing_else_fits(tmp_path, before, now, expected):
    assert renames(*runs(tmp_path, kernels(*before), kernels(*now))) == expected


def test_match_takes_names_as_shown_or_whole_and_refuses_others(tmp_path):
    old, new = "void app::sum<(a==b)>(int)", "void app::total<float>(long)"
    both = runs(tmp_path, kernels("k", old, "f<1>", "f<2>"), kernels("k", new, "g"))
    assert "--match OLD=NEW" in words(report(*both))
    for value in (f"{old}={new}", "sum=total<float>", "sum<(a==b)>=app::total<float>"):
        assert renames(*both, "--match", value) == {old: new}
    assert "g is paired with the baseline's f<2> by --match" in report(*both, "--match", "f<2>=g")
    [one] = [one for one in as_rows(*both, "--match", "f<2>=g") if one["name"] == "g" and one["metric"] == "TCC_WRITE"]
    assert one["baseline"] == "1"
    for values, said in [(["sun=g"], "the baseline has no kernel sun; the nearest is app::sum"),
                         (["sum=totl"], "the result has no kernel totl; the nearest is app::total<float>"),
                         (["f=g"], "f fits several kernels of the baseline: f<1>, f<2>"),
                         (["f<1>=g", "f<2>=g"], "already"), (["sum"], "expected OLD=NEW"),
                         (["=g"], "expected OLD=NEW")]:
        options = [word for value in values for word in ("--match", value)]
        assert said in pmctap("report", *both, *options, cwd=tmp_path, status=2).stderr


def test_launch_shapes_follow_their_renamed_kernel(tmp_path):
    both = runs(tmp_path, [dict(kernel="a", grid=grid) for grid in (256, 512, 1024)],
                [dict(kernel="b", grid=grid) for grid in (256, 512, 2048)])
    assert renames(*both, "--by", "shape") == {"a [256/256]": "b [256/256]", "a [512/256]": "b [512/256]",
                                               "a [1024/256]": "b [2048/256]"}


@pytest.mark.parametrize("before, now, status", [
    (times(1000), times(1100), "unclear"), (times(1000), times(1500), "slower"), (times(1000), times(1000), "same"),
    (times(1000, 1001) * 10, times(900, 901) * 10, "faster"),
    (times(700, 1300) * 4, times(800, 1400) * 4, "noise"),
    (times(1000) * 100, times(1010) * 100, "noise"),
    (times(9000) + times(100) * 19, times(9000) + times(150) * 19, "slower"),
    (times(100) * 10 + times(5000, grid=4096) * 10, times(110) * 10 + times(5500, grid=4096) * 10, "slower")])
def test_a_change_of_time_is_told_from_noise(tmp_path, before, now, status):
    both = runs(tmp_path, before, now)
    assert [pair["status"] for pair in pairs_of(*both)] == [status]
    change = line_of(report(*both).split("\n\n")[2], "copy")[3]
    assert change.endswith(f"({status})") == (status in ("noise", "unclear"))


def test_a_counter_is_judged_by_how_well_it_repeats(tmp_path):
    names = ["TCC_WRITE", "TCC_MISS", "SQ_WAIT_ANY", "TCC_HIT", "TCC_ATOMIC"]
    both = runs(tmp_path, [dict(zip(names, [10000, 10000, 10000, 3, 0]))],
                [dict(zip(names, [10200, 12000, 2000, 30, 64]))])
    [pair] = pairs_of(*both)
    assert [(pair["counters"][name]["certainty"], pair["counters"][name]["better"]) for name in names] == [
        ("real", False), ("unclear", None), ("real", True), ("unclear", None), ("real", False)]
    assert pair["metrics"]["l2_hit_rate"]["certainty"] == "unclear"
    assert pair["counters"]["TCC_ATOMIC"]["change_percent"] is None
    text = report(*both)
    assert line_of(text, "TCC_ATOMIC") == ["0", "64", "from 0"] and "TCC_MISS" not in text
    assert line_of(report(*both, "--all"), "TCC_MISS")[2] == "+20.0% (unclear)"


def test_a_count_that_varies_with_the_data_needs_more_than_its_spread(tmp_path):
    [pair] = pairs_of(*runs(tmp_path, [dict(TCC_WRITE=n) for n in (100, 300, 200)],
                            [dict(TCC_WRITE=n) for n in (130, 330, 200)]))
    assert pair["metrics"]["l2_written"]["certainty"] == "noise"


def test_what_changed_most_leads_however_small_it_was(tmp_path):
    steady = [dict(kernel=f"k{n}", ns=8000) for n in range(30)]
    both = runs(tmp_path, steady + [dict(kernel="tiny", ns=90)], steady + [dict(kernel="tiny", ns=2000)])
    assert re.search(r"Total now\ntiny +1 +90 ns +2.00 us +x22.2 ", report(*both))
    assert pairs_of(*both)[0]["effect_ns"] == 1910


def test_a_finding_is_not_mended_by_leaving_its_counters_out(tmp_path):
    before = times(50000, SQ_LDS_BANK_CONFLICT=9e6, SQ_LDS_IDX_ACTIVE=1e7)
    for name, counts, fate in [("same", before[0], "remains"), ("lacking", {}, "unchecked"),
                               ("padded", dict(SQ_LDS_BANK_CONFLICT=0, SQ_LDS_IDX_ACTIVE=1e6), "mended")]:
        found = as_json(*runs(tmp_path / name, before, [{"ns": 50000, **counts}]))["comparison"]["findings"]
        assert [one["fate"] for one in found if one["kind"] == "bank-conflicts"] == [fate]


COUNTS = dict(TCC_WRITE=128, TCC_HIT=100000, TCC_MISS=100000, MemUnitBusy=50)


@pytest.fixture(params=["base", "base.json"])
def check(request, tmp_path):
    write_process(tmp_path / "base", [row(n, **COUNTS) for n in range(2)])
    pmctap("check", "base", "--baseline", "base.json", "--update", cwd=tmp_path)

    def against(status, options, calls=2, **changes):
        name = f"new{len(list(tmp_path.iterdir()))}"
        write_process(tmp_path / name, [row(n, **{**COUNTS, **changes}) for n in range(calls)])
        said = pmctap("check", name, "--baseline", request.param, *options.split(), cwd=tmp_path, status=status)
        return said.stdout + said.stderr
    return against


def test_one_sided_passes_improvements_alone(check):
    assert "better: TCC_WRITE is 64, and was 128 (-50.0%)" in check(0, "--one-sided", TCC_WRITE=64)
    check(1, "", TCC_WRITE=64)
    check(1, "--one-sided", TCC_WRITE=256)
    check(0, "--one-sided", calls=1)
    check(1, "--one-sided", calls=3)
    check(0, "--one-sided --tolerance time=5", ns=100)
    check(0, "--one-sided --tolerance l2_hit_rate=5", TCC_HIT=190000, TCC_MISS=10000)
    check(1, "--one-sided --tolerance l2_hit_rate=5", TCC_HIT=80000, TCC_MISS=120000)
    check(1, "--one-sided --tolerance MemUnitBusy=5", MemUnitBusy=20)
    check(1, "--one-sided --tolerance MemUnitBusy=5", MemUnitBusy=80)


def test_one_sided_judges_hits_with_their_misses(check):
    check(0, "--one-sided", TCC_HIT=10000, TCC_MISS=10000)
    assert "TCC_HIT is 40000" in check(1, "--one-sided", TCC_HIT=40000, TCC_MISS=160000)
    assert "TCC_HIT is 200000" in check(1, "--one-sided", TCC_HIT=200000)


def test_definitions_say_which_way_is_better(check, tmp_path):
    (tmp_path / "mine.txt").write_text("metric share TCC_WRITE / Grid_Size\nhigher share TCC_WRITE\n")
    check(0, "--one-sided --definitions mine.txt --tolerance share=1", TCC_WRITE=256)
    assert "share is 0.0625" in check(1, "--one-sided --definitions mine.txt --tolerance share=1", TCC_WRITE=64)


def test_check_pairs_a_renamed_kernel_only_when_told(check):
    assert "--match OLD=NEW" in check(1, "", kernel="copy2(int*, int)")
    assert "is compared with the baseline's copy(" in check(0, "--match copy=copy2", kernel="copy2(int*, int)")
    assert "TCC_WRITE is 1," in check(1, "--match copy=copy2", kernel="copy2(int*, int)", TCC_WRITE=1)
    assert "the nearest is copy" in check(2, "--match cpy=copy2", kernel="copy2(int*, int)")


def test_a_tolerance_may_rest_on_sizes_and_on_the_gpu(check, tmp_path):
    (tmp_path / "mine.txt").write_text("metric per_unit TCC_WRITE / CU_NUM / time\n")
    assert "vgprs is 64, and was 8" in check(1, "--tolerance vgprs=0", Arch_VGPR=64)
    assert "per_unit is" in check(1, "--definitions mine.txt --tolerance per_unit=5", ns=900)
    assert "does not allow this metric" in check(3, "--tolerance memory_read=5")
    assert "no such counter" in check(3, "--tolerance TCC_WRIT=5")


def test_a_baseline_file_without_sizes_opens_and_says_what_it_lacks(tmp_path):
    write_process(tmp_path / "out", [row(0, **COUNTS)])
    pmctap("check", "out", "--baseline", "old.json", "--update", cwd=tmp_path)
    stored = json.loads((tmp_path / "old.json").read_text())
    del stored["kernels"][0]["sizes"]
    (tmp_path / "old.json").write_text(json.dumps(stored))
    pmctap("check", "out", "--baseline", "old.json", "--tolerance", "grid_size=0", cwd=tmp_path)
    said = pmctap("check", "out", "--baseline", "old.json", "--tolerance", "vgprs=0", cwd=tmp_path, status=3).stdout
    assert "lacks a time or a size" in said


def test_a_tolerance_gates_a_share_of_a_recorded_cards_peak(tmp_path):
    cards = reference_data() / "cards" / "mi300x-copy"
    pmctap("check", cards / "strided", "--baseline", "base.json", "--update", cwd=tmp_path)
    said = pmctap("check", cards / "coalesced", "--baseline", "base.json", "--tolerance", "memory_bandwidth_of_peak=5",
                  "--match", "memcpy_uncoalesced=memcpy_coalesced", "--tolerance", "100000", cwd=tmp_path, status=1)
    assert "memory_bandwidth_of_peak is" in said.stdout


def test_the_processes_of_two_jobs_are_paired_by_rank_or_as_match_names_them(tmp_path):
    for job, pids in ("before", [11, 12]), ("now", [22, 21]):
        for rank, pid in enumerate(pids):
            write_process(tmp_path / job, [row(0, TCC_WRITE=1)], rank=rank, pid=pid)
    both = tmp_path / "now", "--baseline", tmp_path / "before", "--by", "process"
    assert renames(*both) == {"11, rank 0": "22, rank 0", "12, rank 1": "21, rank 1"}
    assert renames(*both, "--match", "process 11, rank 0=process 21, rank 1") == {"11, rank 0": "21, rank 1"}


def test_match_takes_a_call_site_whole_as_shown_or_by_its_file_and_line(tmp_path):
    old, new = "main at /src/app.cpp:10", "main at /src/app.cpp:12"
    sites = [[dict(Call_Site=site) for site in (own, "f at /src/myapp.cpp:10", "")] for own in (old, new)]
    both = *runs(tmp_path, *sites), "--by", "site"
    for value in (f"{old}={new}", "app.cpp:10 main=app.cpp:12 main", "app.cpp:10=src/app.cpp:12"):
        assert renames(*both, "--match", value) == {old: new}
    said = pmctap("report", *both, "--match", "x=app.cpp:12", cwd=tmp_path, status=2).stderr
    assert re.search(r"no site x; the nearest (is|are) \w", said)
