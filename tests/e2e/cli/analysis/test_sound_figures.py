"""What may enter a figure, a baseline or a rule: no polluted count, no empty cell, and no unmarked guess."""
import json
import resource

import pytest

from generated_results import pmctap, row, write_process, write_table
from harness import large
from reports import as_json, as_rows, expect, line_of, report, result_of, values

POLLUTING = ["overlapped", "shared-gpu", "waves-differ", "clock-skew|shared-gpu"]


def waves(*counts, flag="shared-gpu", kernel="copy", first=0):
    """Every count but 16 is another's work, and takes longer."""
    return [row(first + n, kernel, ns=500 if count == 16 else 2000, SQ_WAVES=count, Flags="" if count == 16 else flag)
            for n, count in enumerate(counts)]


def check(tmp_path, path, status, *options):
    result = pmctap("check", path, "--baseline", "base.json", *options, cwd=tmp_path, status=status)
    return result.stdout + result.stderr


@pytest.mark.parametrize("flag", POLLUTING)
def test_a_polluted_row_is_a_call_without_counts(tmp_path, flag):
    out = result_of(tmp_path, waves(16, 90, 90, flag=flag) + waves(70, flag=flag, kernel="never", first=3))
    copy, never = as_json(out)["groups"]
    assert {key: copy["counters"]["SQ_WAVES"][key] for key in ("value", "measured", "calls", "greatest")} == {
        "value": 16, "measured": 1, "calls": 3, "greatest": 16}
    assert values(copy)["total_time"] == 4500 and never["counters"] == {} and never["calls"] == 1
    assert "the counts of 3 may hold other work" in as_json(out)["notes"][0]


@pytest.mark.parametrize("flag", ["other-tool", "power-level|overflow", "clock-skew", "not-overlapped"])
def test_other_flags_cost_no_count(tmp_path, flag):
    [group] = as_json(result_of(tmp_path, waves(16, 32, flag=flag)))["groups"]
    assert values(group, "counters") == {"SQ_WAVES": 24}


@pytest.mark.parametrize("flag", POLLUTING)
def test_check_judges_by_the_clean_rows(tmp_path, flag):
    write_process(tmp_path / "out", waves(90, 16, 90, flag=flag))
    write_process(tmp_path / "clean", waves(16, 16, 16))
    assert "2 dispatches are left out" in check(tmp_path, "out", 0, "--update")
    [kernel] = json.loads((tmp_path / "base.json").read_text())["kernels"]
    assert (kernel["calls"], kernel["medians"]) == (3, {"SQ_WAVES": 16, "time": 500})
    check(tmp_path, "clean", 0)
    pmctap("check", "out", "--baseline", "clean", "--tolerance", "time=0", cwd=tmp_path)
    assert "holds for 1 dispatch" in expect(tmp_path, "copy: SQ_WAVES == 16\ncopy: time == 500", 0)
    expect(tmp_path, "copy: SQ_WAVES == 90", 1)


@pytest.mark.parametrize("other", [16, 90], ids=["one-kernel", "all"])
def test_without_a_clean_row_nothing_is_judged_or_stored(tmp_path, other):
    write_process(tmp_path / "out", waves(90, 90) + waves(other, kernel="other", first=2))
    write_process(tmp_path / "clean", waves(16, 16) + waves(16, kernel="other", first=2))
    check(tmp_path, "clean", 0, "--update")
    before = (tmp_path / "base.json").read_text()
    assert "flagged" in check(tmp_path, "out", 3)
    assert "no baseline written" in check(tmp_path, "out", 3, "--update")
    assert (tmp_path / "base.json").read_text() == before
    pmctap("check", "clean", "--baseline", "out", cwd=tmp_path, status=3)
    assert "flagged" in expect(tmp_path, "copy: SQ_WAVES > 0", 3)


def test_update_stores_no_baseline_that_lacks_a_pass_or_all_counts(tmp_path):
    write_process(tmp_path / "pass", waves(16), [row(1, "copy", TCC_WRITE=5, Flags="overlapped")], pass_count=2)
    assert "counts of copy only from" in check(tmp_path, "pass", 3, "--update")
    write_table(tmp_path / "empty.csv", [row(0, SQ_WAVES="", Flags="other-tool")])
    assert "is empty" in check(tmp_path, "empty.csv", 3, "--update")
    write_process(tmp_path / "waits", waves(16) + waves("", flag="overlapped", kernel="__amd_rocclr_wait", first=1))
    check(tmp_path, "waits", 0, "--update")
    check(tmp_path, "waits", 0)


def two_passes(tmp_path, writes, times=(500,) * 6):
    """Three dispatches count TCC_WRITE, and the three between them TCC_HIT and TCC_MISS."""
    return result_of(tmp_path, [row(2 * n, ns=times[2 * n], TCC_WRITE=count) for n, count in enumerate(writes)],
                     [row(n, ns=times[n], TCC_HIT=30, TCC_MISS=10) for n in (1, 3, 5)], pass_count=2)


@pytest.mark.parametrize("writes, times, is_estimate", [
    ((40, 40, 40), (900, 500, 510, 490, 500, 520), False),
    ((40, 2560, 40), (500,) * 6, True),
    ((40, 40, 40), (500, 9000) * 3, True)], ids=["alike", "counts-differ", "in-step"])
def test_a_figure_from_unlike_work_is_an_estimate_and_judges_no_rule(tmp_path, writes, times, is_estimate):
    out = two_passes(tmp_path, writes, times)
    [group] = as_json(out)["groups"]
    assert group["metrics"]["l2_hit_rate"].get("estimate", False) == is_estimate
    assert "estimate" not in group["metrics"]["mean_time"]
    assert {one["estimate"] for one in as_rows(out) if one["metric"] == "TCC_HIT"} == {"yes" if is_estimate else "no"}
    text = report(out)
    assert line_of(text, "L2 hit rate") == ["~" * is_estimate + "75.0%"] and ("unlike work" in text) == is_estimate
    expect(tmp_path, "copy: TCC_WRITE == TCC_HIT + TCC_MISS", 3 if is_estimate else 0)


def test_unlike_dispatches_that_were_all_measured_give_no_estimate(tmp_path):
    text = report(result_of(tmp_path, [row(0, TCC_WRITE=1), row(1, TCC_WRITE=99)]))
    assert line_of(text, "TCC_WRITE") == ["50"] and "~" not in text


def test_an_empty_size_or_channel_is_no_zero(tmp_path):
    full = {"LDS_Per_Workgroup": 512, "Arch_VGPR": "", "A_sum": 8, "A[0]": 4, "A[1]": 4}
    table = write_table(tmp_path / "out", [row(0, **{**full, "LDS_Per_Workgroup": "", "A[1]": ""}), row(1, **full),
                                           row(2, grid="", **full)])
    [group] = as_json(table)["groups"]
    assert [(group["metrics"][key]["value"], group["metrics"][key]["measured"])
            for key in ("grid_size", "lds_size")] == [(1024, 2), (512, 2)]
    assert "vgprs" not in group["metrics"] and group["counters"]["A"]["channels"] == [4, 4]
    expect(tmp_path, "copy: Arch_VGPR < 64", 3)
    write_table(tmp_path / "whole.csv", [row(n, **full) for n in range(3)])
    assert "shape is unknown" in pmctap("check", "out", "--baseline", "whole.csv", cwd=tmp_path, status=3).stdout


def test_a_finding_from_an_estimate_says_so(tmp_path):
    out = result_of(tmp_path, [row(n, ns=1024, FETCH_SIZE=size, WRITE_SIZE=0)
                               for n, size in enumerate((600, 1400, ""))])
    assert {one["kind"] for one in as_json(out)["findings"] if one["text"].endswith("~")} == {"bandwidth-bound"}


def many_shapes_of_a_long_name():
    return b"Kernel_Name,Grid_Size,SQ_WAVES\n" + b"".join(b"%s,%d,1\n" % (b"k" * 34000, n + 1) for n in range(2000))


@pytest.mark.parametrize("table", [
    b"Kernel_Name,SQ_WAVES\ncaf\xe9,1\n",
    b"Kernel_Name,SQ_WAVES,time,DurationNs\nk,1,2,3\n",
    b"Kernel_Name,SQ_WAVES\nk,0.1\nk,0.7\n",
    pytest.param(None, marks=large)],
    ids=["latin-1", "a-counter-named-time", "fractions", "over-64-MiB"])
def test_a_result_passes_against_the_baseline_written_from_it(tmp_path, table):
    (tmp_path / "in.csv").write_bytes(table or many_shapes_of_a_long_name())
    check(tmp_path, "in.csv", 0, "--update")
    check(tmp_path, "in.csv", 0, "--tolerance", "0")
    write_table(tmp_path / "small.csv", [row(0, SQ_WAVES=1)])
    check(tmp_path, "small.csv", 0, "--update")


@pytest.mark.parametrize("pattern", ["void step<{}>(float*)", "^void .*<{}>", "p<{}>|absent"])
def test_the_time_for_rules_does_not_grow_with_rules_times_kernels(tmp_path, pattern):
    def cpu_seconds(count):
        write_table(tmp_path / "out", [row(n, f"void step<{n}>(float*)", SQ_WAVES=n) for n in range(count)])
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        expect(tmp_path, "".join(f"{pattern.format(n)}: SQ_WAVES == {n}\n" for n in range(count)), 0)
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    assert cpu_seconds(4000) < 1 + 20 * cpu_seconds(500)
