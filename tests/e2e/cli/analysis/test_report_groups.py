"""pmctap report by launch shape, dispatch, GPU and process; and its medians."""
import json
import random
import re
import statistics

import pytest

from generated_results import pmctap, row, write_table
from harness import PMCTAP, reference_data, run
from reports import as_json, as_rows, line_of, report, result_of, values


def test_each_launch_shape_is_a_group_with_its_own_figures(tmp_path):
    out = result_of(tmp_path, [row(0, "gemm", 1024, ns=100, TCC_WRITE=1), row(1, "gemm", 4096, ns=900, TCC_WRITE=8),
                               row(2, "gemm", 1024, ns=300, TCC_WRITE=3)])
    found = [(group["name"], group["kernel"], group["grid_size"], group["calls"], values(group, "counters"))
             for group in as_json(out, "--by", "shape")["groups"]]
    assert found == [("gemm [4096/256]", "gemm", 4096, 1, {"TCC_WRITE": 8}),
                     ("gemm [1024/256]", "gemm", 1024, 2, {"TCC_WRITE": 2})]
    assert line_of(report(out, "--by", "shape"), "gemm [1024/256]")[:2] == ["2", "400 ns"]
    assert {one["name"] for one in as_rows(out, "--by", "shape")} == {"gemm [4096/256]", "gemm [1024/256]"}


def test_dispatches_of_two_ranks_stay_apart(tmp_path):
    for rank in range(2):
        out = result_of(tmp_path, [row(n, "k", ns=100 * (1 + n + 2 * rank)) for n in range(2)], rank=rank, pid=7 + rank)
    groups = as_json(out, "--by", "dispatch")["groups"]
    assert [(group["rank"], group["dispatch_id"], group["time_share"]) for group in groups] == [
        (1, 1, 40), (1, 0, 30), (0, 1, 20), (0, 0, 10)]
    assert line_of(report(out, "--by", "dispatch"), "k [#0, rank 1]")[:2] == ["300 ns", "30.0%"]


def test_gpus_and_processes_are_groups(tmp_path):
    rows = [{**row(n, gpu=n % 2, ns=ns), "PID": pid} for n, (pid, ns) in enumerate([(5, 100), (5, 200), (6, 400)])]
    table = write_table(tmp_path / "table.csv", rows)
    for by, key, expected in (("gpu", "gpu_id", {0: 500, 1: 200}), ("process", "pid", {6: 400, 5: 300})):
        assert {one[key]: values(one)["total_time"] for one in as_json(table, "--by", by)["groups"]} == expected
    assert line_of(report(table, "--by", "gpu"), "GPU 0")[:2] == ["2", "500 ns"]


def test_of_too_many_dispatches_the_longest_are_listed_and_all_are_in_the_totals(tmp_path):
    count = 100_100
    lines = (f"{n},k,{1 + n * 7919 % count}\n" for n in range(count))
    (tmp_path / "many.csv").write_text("Dispatch_ID,Kernel_Name,DurationNs\n" + "".join(lines))
    result = pmctap("report", "many.csv", "--by", "dispatch", cwd=tmp_path)
    assert "only the longest 100000" in result.stderr and "--dispatches" in result.stderr
    assert "100,100 dispatches" in result.stdout and "(100,090 more)" in result.stdout


def test_the_median_of_many_scattered_times_is_exact_with_or_without_room_for_a_temporary_file(tmp_path):
    chance = random.Random(1)
    times = [int(chance.lognormvariate(10, 2)) + 1 for _ in range(40_000)]
    lines = (f"k,{64 << n % 2},{ns}\n" for n, ns in enumerate(times))
    (tmp_path / "many.csv").write_text("Kernel_Name,Grid_Size,DurationNs\n" + "".join(lines))
    (tmp_path / "tmp").mkdir()
    for folder, blocks in ("tmp", "unlimited"), ("absent", "unlimited"), ("tmp", "0"), ("tmp", "200"):
        limited = ["sh", "-c", f'ulimit -f {blocks} && exec "$@"', "sh"]
        result = run([*limited, PMCTAP, "report", "many.csv", "--format", "json"], tmp_path, {"TMPDIR": folder})
        assert values(json.loads(result.stdout)["groups"][0])["median_time"] == statistics.median(times)
    assert not list((tmp_path / "tmp").iterdir())


def test_a_report_of_many_kernels_leaves_out_only_the_counters_that_a_metric_repeats(tmp_path):
    rows = [row(n, f"k{n}", SQ_WAVES=16 + n, TCC_HIT=30, TCC_MISS=10) for n in range(6)]
    text = report(result_of(tmp_path, rows))
    assert "SQ_WAVES" not in text and "Waves" in text and "TCC_HIT" in text and "TCC_MISS" in text


@pytest.mark.parametrize("recording", ["mi200-mixbench", "mi325x-fp8-gemm", "mi300x-copy/strided", "rdna-llama"])
def test_the_default_report_of_a_recording_is_one_screen(recording):
    text = report(reference_data() / "cards" / recording)
    assert len(text.splitlines()) <= 60 and max(map(len, text.splitlines())) <= 80
    assert not re.search(r"\d\n +[num]s\b", text)


def test_the_verdict_and_savings_reach_text_csv_and_json():
    path = reference_data() / "cards" / "mi300x-transpose" / "conflicts"
    assert line_of(report(path), "transpose_conflict")[-1] == "lds"
    rows, result = as_rows(path, "--section", "lds"), as_json(path, "--section", "lds")
    by_key = {one["metric"]: one for one in rows}
    assert {one["bound"] for one in rows} == {result["groups"][0]["bound"]} == {"lds"}
    assert float(by_key["saving:bank-conflicts"]["value"]) == pytest.approx(result["findings"][0]["saving_ns"])
    assert {"lds_busy", "mean_time"} <= set(by_key) and "l2_hit_rate" not in by_key
    assert set(result["groups"][0]["metrics"]) <= set(result["measures"]["metrics"])
    assert result["measures"]["metrics"]["lds_busy"]["peak"] == 100
