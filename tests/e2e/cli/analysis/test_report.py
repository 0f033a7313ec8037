"""pmctap report in text, Markdown, CSV and JSON, on results whose figures can be worked out by hand."""
import re

import pytest

from generated_results import MI100, pmctap, row, write_process, write_table
from harness import PMCTAP, gpu, run, workload
from reports import as_json, as_rows, line_of, report, result_of, values


def kinds(path):
    return {finding["kind"]: finding for finding in as_json(path)["findings"]}


def test_kernels_are_ranked_by_time_with_calls_and_spread(tmp_path):
    out = result_of(tmp_path, [row(0, "often(int)", ns=1000), row(1, "void app::long_one<int>(int)", ns=6000),
                               row(2, "often(int)", ns=3000)])
    text = report(out)
    assert "Test GPU, gfx908, 120 CUs, 1.23 TB/s" in text and "3 dispatches of 2 kernels, 10.0 us" in text
    assert line_of(text, "app::long_one<int>") == ["1", "6.00 us", "60.0%", "6.00 us", "-"]
    assert line_of(text, "often") == ["2", "4.00 us", "40.0%", "2.00 us", "70.7%"]
    assert text.index("long_one") < text.index("often") and "Per dispatch" not in text
    assert "under pmctap diagnose" in " ".join(text.split())


def test_metrics_are_ratios_of_totals_with_units(tmp_path):
    def traffic(dispatch, ns, hits, misses):
        return row(dispatch, ns=ns, TCC_HIT=hits, TCC_MISS=misses, L2CacheHit=100 * hits / (hits + misses),
                   TCC_EA_RDREQ=16384, TCC_EA_RDREQ_32B=0, TCC_EA_WRREQ=32768, TCC_EA_WRREQ_64B=0)

    out = result_of(tmp_path, [traffic(0, 1000, 10, 0), traffic(1, 7000, 0, 90)])
    [group] = as_json(out)["groups"]
    bandwidth = 2 * 2**20 / 4000
    expected = {"memory_read": 2**20, "memory_written": 2**20, "memory_bandwidth": bandwidth, "l2_hit_rate": 10,
                "memory_bandwidth_of_peak": 100 * bandwidth / 1228.8}
    assert {key: values(group)[key] for key in expected} == pytest.approx(expected)
    assert group["metrics"]["memory_bandwidth"]["unit"] == "GB/s" and "l1_hit_rate" not in group["metrics"]
    assert line_of(report(out), "Memory bandwidth") == ["524 GB/s"]
    assert "L2CacheHit" not in report(out)


def test_a_recorded_metric_stands_in_for_its_counters(tmp_path):
    [group] = as_json(result_of(tmp_path, [row(0, ns=1024, FETCH_SIZE=2.0, L2CacheHit=75.0)]))["groups"]
    assert [values(group)[key] for key in ("memory_read", "memory_read_bandwidth", "l2_hit_rate")] == [2048, 2, 75]


def test_a_table_without_its_gpu_has_no_figures_that_need_the_chip(tmp_path):
    table = write_table(tmp_path / "bare.csv", [row(0, FETCH_SIZE=1.0, WRITE_SIZE=1.0, SQ_WAVE_CYCLES=99,
                                                    GRBM_GUI_ACTIVE=7, SQ_ACTIVE_INST_VALU=3)])
    found = values(as_json(table)["groups"][0])
    assert found["memory_bandwidth"] == 2048 / 500
    assert not {"memory_bandwidth_of_peak", "occupancy", "waves_per_cu", "valu_busy"} & set(found)


def test_each_gpu_model_is_held_against_its_own_peak(tmp_path):
    devices = [MI100, {**MI100, "gpu_id": 3, "index": 1, "product": "Half GPU", "memory_bits": 2048}]
    rows = [row(n, gpu=2 + n, ns=1024, FETCH_SIZE=122.88, WRITE_SIZE=0.0) for n in range(2)]
    out = result_of(tmp_path, rows, devices=devices)
    assert values(as_json(out)["groups"][0])["memory_bandwidth_of_peak"] == pytest.approx((10 + 20) / 2)
    assert as_rows(out)[0]["device"] == "Test GPU + Half GPU"


def test_rotated_passes_combine_within_a_launch_shape_only(tmp_path):
    hits = [row(0, TCC_HIT=30), row(2, TCC_HIT=30), row(3, grid=4096, TCC_HIT=9000)]
    out = result_of(tmp_path, hits, [row(1, TCC_MISS=10)], pass_count=2)
    [group] = as_json(out)["groups"]
    assert group["metrics"]["l2_hit_rate"] == {"value": 75, "unit": "%", "measured": 1, "calls": 3}
    text = report(out)
    assert line_of(text, "L2 hit rate") == ["[1] 75.0%"] and "never in some launch shapes" in text
    assert (line_of(text, "Dispatches"), line_of(text, "TCC_HIT")) == (["3 of 4"], ["2,272"])


def test_passes_of_equal_size_are_stated_once_and_others_with_each_figure(tmp_path):
    out = result_of(tmp_path, [row(0, TCC_HIT=30), row(2, TCC_HIT=30)], [row(1, TCC_MISS=10)], pass_count=2)
    text = report(out, "--dispatches", "0-1")
    assert (line_of(text, "Dispatches"), line_of(text, "L2 hit rate")) == (["1 of 2"], ["75.0%"])
    text = report(out)
    assert (line_of(text, "TCC_HIT"), line_of(text, "L2 hit rate")) == (["(2) 30"], ["(1) 75.0%"])


def test_counts_keep_all_their_bits(tmp_path):
    out = result_of(tmp_path, [row(0, SQ_WAVES=2**64 - 3)])
    assert values(as_json(out)["groups"][0], "counters") == {"SQ_WAVES": 2**64 - 3}
    assert [one["value"] for one in as_rows(out) if one["metric"] == "SQ_WAVES"] == [str(2**64 - 3)]


@pytest.mark.parametrize("by, shown, calls", [
    ("site", ["solver.hip:42 solve", "(no call site)"], {"solve(int) at /src/solver.hip:42": 2, "": 1}),
    ("region", ["step/halo", "(outside any region)"], {"step/halo": 1, "": 2}),
    ("rank", ["rank 5"], {"5": 3})])
def test_dispatches_are_grouped_by(tmp_path, by, shown, calls):
    site = "solve(int) at /src/solver.hip:42"
    out = result_of(tmp_path, [row(0, Region="step/halo", Call_Site=site), row(1, "other", Region="", Call_Site=site),
                               row(2, Region="", Call_Site="")], rank=5)
    assert {group["name"]: group["calls"] for group in as_json(out, "--by", by)["groups"]} == calls
    text = report(out, "--by", by)
    assert [int(line_of(text, name)[0]) for name in shown] == list(calls.values())


def test_grouping_by_what_was_not_recorded_says_how_to_record_it(tmp_path):
    result = pmctap("report", result_of(tmp_path, [row(0)]), "--by", "site", cwd=tmp_path, status=2)
    assert "--call-sites" in result.stderr and result.stdout == ""


def test_the_selection_applies_and_is_stated(tmp_path):
    out = result_of(tmp_path, [row(0, ns=9000), row(1, ns=100), row(2, "other")])
    text = report(out, "--kernels", "^copy", "--iterations", "2-")
    assert line_of(text, "copy")[:2] == ["1", "100 ns"] and "takes 1 of 3 rows" in text


def test_partial_results_flags_and_missing_counters_are_marked_in_every_format(tmp_path):
    out = result_of(tmp_path, [row(0, Flags="overlapped"), row(1, "clean", Flags="")], rows_lost=4,
                    not_counted=[{"name": "PAPI_TOT_CYC", "reason": "no counters"}])
    for form in ("text", "markdown"):
        text = report(out, "--format", form).replace("\\", "")
        assert "PARTIAL" in text and "copy*" in text and "clean*" not in text
        assert "1 dispatch is flagged overlapped" in text and "not counted: PAPI_TOT_CYC" in text
    assert {(one["name"], one["partial"], one["flagged"]) for one in as_rows(out)} == {
        ("copy(int*, int)", "yes", "1"), ("clean", "yes", "0")}
    assert as_json(out)["partial"] and as_json(out)["flagged"] == 1


def test_a_baseline_stands_beside_the_run(tmp_path):
    before = result_of(tmp_path, [row(0, ns=1000, TCC_WRITE=128), row(1, "old", TCC_WRITE=1)], name="before")
    now = result_of(tmp_path, [row(0, ns=1500, TCC_WRITE=256), row(1, ns=1500, TCC_WRITE=256),
                               row(2, "fresh", TCC_WRITE=1)])
    text = report(now, "--baseline", before)
    assert re.search(r"^copy +1 -> 2 +1.00 us +1.50 us +\+50.0% +3.00 us$", text, re.MULTILINE)
    assert "new" in line_of(text, "fresh") and "gone" in line_of(text, "old")
    assert line_of(text, "L2 writes at 64 bytes") == ["8.00 KiB", "16.0 KiB", "+100.0%"]
    writes = {one["name"]: (one["baseline"], one["value"], one["change_percent"])
              for one in as_rows(now, "--baseline", before) if one["metric"] == "TCC_WRITE"}
    assert writes == {"copy(int*, int)": ("128", "256", "100"), "fresh": ("", "1", ""), "old": ("1", "", "")}
    assert as_json(now, "--baseline", before)["baseline"]["dispatches"] == 2
    assert pmctap("report", now, "--baseline", "absent", cwd=tmp_path, status=2).stdout == ""


def test_a_summary_alone_has_times_without_spread(tmp_path):
    summary = tmp_path / "results.stats.csv"
    summary.write_text('"Name","Calls","TotalDurationNs","AverageNs","Percentage"\n'
                       '"k(int) [clone .kd]",4,8000,2000,100\n')
    text = report(summary)
    assert line_of(text, "k") == ["4", "8.00 us", "100%", "2.00 us", "-"] and "summary of times" in text


def test_run_counters_and_energy_alone_make_a_report(tmp_path):
    for rank, seconds in enumerate([2.0, 4.0]):
        totals = {"seconds": seconds, "counters": {"PAPI_TOT_INS": 3000, "PAPI_TOT_CYC": 1000 * (rank + 1)},
                  "energy": {"cpu": {"joules": 50 * seconds, "watts": 50.0}}}
        out = result_of(tmp_path, rank=rank, pid=7 + rank, run=totals, devices=[])
    text = report(out)
    assert line_of(text, "Run time") == ["3.00 s", "2.00 s", "4.00 s", "2 ranks"]
    assert line_of(text, "CPU energy") == ["200 J", "200 J", "200 J", "1 host"]
    assert line_of(report(out, "--by", "rank"), "1") == ["4.00 s", "3,000", "2,000", "1.50"]
    assert as_json(out)["run"]["PAPI_TOT_CYC"]["total"] == 3000
    assert as_json(out, "--ranks", "1")["run"]["run_time"]["values"] == {"1": 4}
    assert ("host", "node", "200") in [(one["by"], one["name"], one["value"]) for one in as_rows(out)]


def channels(counts):
    return {f"TCC_READ[{channel}]": count for channel, count in enumerate(counts)}


@pytest.mark.parametrize("kind, value, bad, good", [
    ("uneven-channels", 16, channels([0] * 30 + [4096] * 2), channels([4096] * 31 + [4200])),
    ("uncoalesced", 64, {"TCP_TOTAL_CACHE_ACCESSES": 640, "TA_TOTAL_WAVEFRONTS": 10},
     {"TCP_TOTAL_CACHE_ACCESSES": 160, "TA_TOTAL_WAVEFRONTS": 10}),
    ("few-waves", 16, {"Grid_Size": 1024}, {"Grid_Size": 120 * 256}),
    ("low-occupancy", 10, {"SQ_WAVE_CYCLES": 120 * 500, "GRBM_GUI_ACTIVE": 500},
     {"SQ_WAVE_CYCLES": 120 * 500, "GRBM_GUI_ACTIVE": 5000}),
    ("bank-conflicts", 50, {"SQ_LDS_BANK_CONFLICT": 5, "SQ_LDS_IDX_ACTIVE": 10},
     {"SQ_LDS_BANK_CONFLICT": 1, "SQ_LDS_IDX_ACTIVE": 10}),
    ("divergence", 25, {"SQ_THREAD_CYCLES_VALU": 160, "SQ_ACTIVE_INST_VALU": 10},
     {"SQ_THREAD_CYCLES_VALU": 600, "SQ_ACTIVE_INST_VALU": 10}),
    ("small-workgroups", 16, {"Workgroup_Size": 16}, {"Workgroup_Size": 64}),
    ("scratch", 96, {"Scratch_Per_Workitem": 96}, {}),
    ("bandwidth-bound", 75, {"FETCH_SIZE": 450.0, "WRITE_SIZE": 0.0}, {"FETCH_SIZE": 45.0, "WRITE_SIZE": 0.0})])
def test_a_finding_comes_with_its_number_and_only_when_due(tmp_path, kind, value, bad, good):
    found = kinds(result_of(tmp_path, [row(0, grid=2**20, **bad)]))
    assert list(found) == [kind] and found[kind]["value"] == pytest.approx(value) and str(value) in found[kind]["text"]
    assert kinds(result_of(tmp_path, [row(0, grid=2**20, **good)], name="good")) == {}


def test_a_slow_rank_is_named_with_the_kernel_that_makes_it_so(tmp_path):
    for rank in range(4):
        rows = [row(0, "big", 2**20, ns=5000), row(1, "halo", 2**20, ns=4000 if rank == 2 else 1000)]
        out = result_of(tmp_path, rows, rank=rank, pid=rank + 1)
    [finding] = as_json(out)["findings"]
    assert finding["value"] == 1.5 and re.match(r"Rank 2 is slow.*3.00 us, is in halo", finding["text"])
    assert as_json(out, "--ranks", "0,1,3")["findings"] == []


def test_launch_bound_stretches_and_warm_ups_are_found(tmp_path):
    """The rows start 10 us apart."""
    out = result_of(tmp_path, [row(n, grid=2**20, ns=ns) for n, ns in enumerate([9000] * 49 + [30000] + [1000] * 200)])
    assert "dispatches 50-249, it is busy for 10.0%" in kinds(out)["launch-bound"]["text"]
    assert as_json(out, "--dispatches", "0-249/2")["findings"] == []
    assert kinds(result_of(tmp_path, [row(n, grid=2**20, ns=9000) for n in range(250)], name="busy")) == {}
    warm = result_of(tmp_path, [row(n, grid=2**20, ns=100 if n else 5000) for n in range(5)], name="warm")
    assert kinds(warm)["outlier"]["value"] == 50


def test_a_real_programs_faults_are_found(tmp_path):
    run([*gpu(), PMCTAP, "run", "-c", "lds,TCC_WRITE", "--", workload("everyday"), "transpose", "padded"], tmp_path)
    found = as_json(tmp_path / "pmctap-out", "--kernels", "transpose")
    assert [one["short_name"] for one in found["findings"] if one["kind"] == "bank-conflicts"] == ["transpose<0>"]
    assert [values(group)["l2_written"] for group in found["groups"]] == [64 * 64 * 4] * 2
    assert found["devices"][0]["product"] in report(tmp_path / "pmctap-out")

    run([*gpu(), PMCTAP, "run", "-c", "TCC_WRITE,SQ_INSTS_VMEM_WR", "-o", "strided", "--", workload("vcopy"),
         "--elements", 4096, "--kernel", "strided"], tmp_path)
    assert kinds(tmp_path / "strided")["uncoalesced"]["value"] == 64


def on_chip(tmp_path, arch, *rows, **figures):
    return result_of(tmp_path, list(rows), devices=[{**MI100, "arch": arch, **figures}])


def matrix(prefix="MOPS_", **counts):
    return {f"SQ_INSTS_VALU_MFMA_{prefix}{kind}": count for kind, count in counts.items()}


OLD_FORMATS = matrix(F64=1, F32=2, F16=4, BF16=8)
NO_VECTOR_WORK = {f"VECTOR_FLOPS_FP{bits}": 0 for bits in (16, 32, 64)}


@pytest.mark.parametrize("arch, counts, units, lacking", [
    ("gfx90a", {}, 15, None),
    ("gfx942", matrix(F8=16, XF32=32), 63, None),
    ("gfx950", matrix(F8=16, F6F4=64), 95, None),
    ("gfx942", matrix(F8=16) | matrix("", XF32=0), 31, None),
    ("gfx942", matrix("", F16=5, I8=2) | {"SQ_INSTS_MFMA": 7}, 15, None),
    ("gfx942", matrix("", F16=5, I8=2) | {"SQ_INSTS_MFMA": 8}, None, "MOPS_F8 and SQ_INSTS_VALU_MFMA_MOPS_XF32"),
    ("gfx942", {"MATRIX_FLOPS": 15 * 512}, None, "MOPS_F8"),
    ("gfx950", matrix(F8=16) | matrix("", F6F4=1), None, "lacks SQ_INSTS_VALU_MFMA_MOPS_F6F4,")])
def test_matrix_operations_are_those_of_every_format_or_none(tmp_path, arch, counts, units, lacking):
    result = as_json(on_chip(tmp_path, arch, row(0, ns=512, **OLD_FORMATS, **NO_VECTOR_WORK, **counts)))
    [group] = result["groups"]
    assert values(group).get("flop_rate") == units and values(group).get("flops_matrix") == (units and 512 * units)
    assert {"flops_matrix", "flop_rate"} <= set(group["lacking"]) if lacking else group["lacking"] == []
    assert [lacking in note for note in result["notes"]] == ([True] if lacking else [])


@pytest.mark.parametrize("arch, block, requests, read, lacking", [
    ("gfx950", "TCC_EA0", {"": 7, "_32B": 1, "_64B": 2, "_128B": 4}, 32 + 128 + 512, None),
    ("gfx950", "TCC_EA0", {"": 3, "_32B": 1, "_64B": 2}, 32 + 128, None),
    ("gfx950", "TCC_EA0", {"": 7, "_32B": 1, "_64B": 2}, None, "lacks TCC_EA0_RDREQ_128B,"),
    ("gfx1201", "GL2C_EA", {"_32B": 1, "_64B": 2, "_128B": 4, "_256B": 8}, 32 + 128 + 512 + 2048, None),
    ("gfx1201", "GL2C_EA", {"_32B": 1, "_64B": 2, "_128B": 4}, None, "lacks GL2C_EA_RDREQ_256B,")])
def test_reads_are_those_of_every_size_or_none(tmp_path, arch, block, requests, read, lacking):
    counts = {f"{block}_RDREQ{size}_sum": count for size, count in requests.items()}
    result = as_json(on_chip(tmp_path, arch, row(0, **counts)))
    assert values(result["groups"][0]).get("memory_read") == read
    assert [lacking in note for note in result["notes"]] == ([True] if lacking else [])


def test_a_recorded_fetch_size_is_doubted_where_its_formula_was_wrong(tmp_path):
    old = on_chip(tmp_path, "gfx950", row(0, FETCH_SIZE=4, TCC_BUBBLE=0, TCC_EA0_RDREQ=64, TCC_EA0_RDREQ_32B=0))
    assert "memory_read" not in values(as_json(old)["groups"][0])
    (tmp_path / "theirs").mkdir()
    write_table(tmp_path / "theirs" / "pmc_perf.csv", [row(0, FetchSize=4)])
    for arch, is_doubted in (("gfx950", True), ("gfx942", False)):
        (tmp_path / "theirs" / "sysinfo.csv").write_text(f"gpu_arch,cu_per_gpu\n{arch},256\n")
        result = as_json(tmp_path / "theirs")
        assert values(result["groups"][0])["memory_read"] == 4096
        assert any("FetchSize is taken as recorded" in note for note in result["notes"]) == is_doubted


@pytest.mark.parametrize("xccs, units, is_partition", [(1, 38, True), (4, 152, True), (2, 76, True), (8, 304, False),
                                                       (6, 228, False), (4, 80, False), (1, 304, False)])
def test_a_partitions_peak_bandwidth_is_said_to_be_the_packages(tmp_path, xccs, units, is_partition):
    notes = as_json(on_chip(tmp_path, "gfx942", row(0), xccs=xccs, compute_units=units))["notes"]
    assert any("whole package" in note for note in notes) == is_partition


def test_peaks_of_the_small_formats_are_those_of_the_data_sheet(tmp_path):
    [mi355x] = as_json(on_chip(tmp_path, "gfx950", row(0), compute_units=256, clock_mhz=2400))["devices"]
    assert mi355x["peak_matrix_fp8_gflops"] == pytest.approx(5.03e6, rel=0.01)
    assert mi355x["peak_matrix_fp4_gflops"] == pytest.approx(10.07e6, rel=0.01)


def test_empty_times_and_cells_are_no_zeros_whatever_the_flag(tmp_path):
    untimed = dict(Start_Timestamp="", End_Timestamp="", Flags="other-tool")
    out = result_of(tmp_path, [row(0, ns=1000, FETCH_SIZE=1, Flags=""), row(1, FETCH_SIZE=1, **untimed),
                               row(2, ns=1000, FETCH_SIZE="", Flags="power-level|not-invented-yet"),
                               row(3, "untimed", FETCH_SIZE=2, **untimed)])
    result = as_json(out)
    copy, other = map(values, result["groups"])
    assert copy["mean_time"] == copy["least_time"] == 1000 and copy["memory_read"] == 1024
    assert copy["memory_read_bandwidth"] == 1.024
    assert other["memory_read"] == 2048 and not {"mean_time", "total_time", "memory_read_bandwidth"} & set(other)
    flagged, timed = result["notes"]
    assert "other-tool or power-level or not-invented-yet" in flagged and "other work" not in flagged
    assert timed == "Only 2 of the dispatches have times"
    for form in ("text", "markdown", "csv"):
        assert not re.search(r"(?<![\w.])0 ns|\bnan\b", report(out, "--format", form))


def test_report_tells_checks_baseline_file_from_a_result(tmp_path):
    write_process(tmp_path / "out", [row(0, TCC_WRITE=1)])
    pmctap("check", "out", "--baseline", "base.json", "--update", cwd=tmp_path)
    said = pmctap("report", "out", "--baseline", "base.json", cwd=tmp_path, status=2).stderr
    assert "report needs the earlier run's folder" in said
