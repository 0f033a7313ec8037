"""Verdicts and findings on real cards' recordings, whose causes their authors state."""
import csv
import re
import shutil

import pytest

from generated_results import pmctap
from harness import ROOT, read_rows, reference_data
from reports import as_json


def diagnosis(path, *options):
    return as_json(reference_data() / path, *options)


def users_kernels(report):
    return [group for group in report["groups"] if not group["name"].startswith("__amd_rocclr")]


def kinds(report):
    return [finding["kind"] for finding in report["findings"]]


@pytest.mark.parametrize("card, slow, fast, bound, kind", [
    ("mi300x-copy", "strided", "coalesced", "memory", "uncoalesced"),
    ("mi300x-transpose", "conflicts", "padded", "lds", "bank-conflicts"),
    ("mi300x-atomics", "one-address", "own-address", "atomics", "contended-atomics")])
def test_the_known_cause_comes_first_and_the_twin_is_free_of_it(card, slow, fast, bound, kind):
    before, after = diagnosis(f"cards/{card}/{slow}"), diagnosis(f"cards/{card}/{fast}")
    [group], [twin] = users_kernels(before), users_kernels(after)
    assert (group["bound"], kinds(before)[0]) == (bound, kind)
    assert twin["bound"] not in (bound, "unknown") and kind not in kinds(after)
    assert group["bound_figures"] and all(figure["value"] == group["metrics"][key]["value"]
                                          for key, figure in group["bound_figures"].items())
    gained = group["metrics"]["total_time"]["value"] - twin["metrics"]["total_time"]["value"]
    assert gained <= before["findings"][0]["saving_ns"] < group["metrics"]["total_time"]["value"]


def test_a_float_in_every_line_uses_a_thirty_second_of_it():
    [group] = users_kernels(diagnosis("cards/mi300x-copy/strided"))
    assert group["metrics"]["fetched_bytes_used"]["value"] == pytest.approx(100 * 4 / 128)


def test_a_verdict_explains_why_its_share_is_not_the_tables():
    [group] = users_kernels(diagnosis("cards/mi300x-copy/strided"))
    assert {"memory_load", "running_time", "memory_bandwidth_of_peak"} <= set(group["bound_figures"])


@pytest.mark.parametrize("path", ["cards/mi350-vcopy", "cards/mi300x-vcopy-long", "vcopy/MI200"])
def test_occupancy_is_no_lower_while_waves_run(path):
    [metrics] = (group["metrics"] for group in users_kernels(diagnosis(path)))
    assert metrics["running_occupancy"]["value"] >= 0.99 * metrics["occupancy"]["value"]


def test_mixbench_goes_from_memory_to_compute():
    sweeps = {}
    for group in diagnosis("cards/mi200-mixbench")["groups"]:
        # The one kernel on shorts is a warm-up.
        if match := re.search(r"benchmark_func<(?!short)(.*), 256, 8u, (\d+)u", group["name"]):
            sweeps.setdefault(match[1], {})[int(match[2])] = group["bound"]
    assert len(sweeps) >= 4
    for sweep in sweeps.values():
        assert re.fullmatch("(memory )+(compute )+", "".join(sweep[flops] + " " for flops in sorted(sweep))), sweep


def test_a_kernel_near_the_fp64_peak_is_told_so():
    [finding] = diagnosis("cards/mi200-mixbench", "--kernels", "double, 256, 8u, 512u")["findings"]
    assert finding["kind"] == "compute-bound" and "FP64" in finding["text"] and finding["value"] > 85


@pytest.mark.parametrize("path, bound", [
    ("vcopy/MI100", "memory"), ("vcopy/MI200", "memory"), ("vcopy/MI300X", "memory"),
    ("cards/mi300x-vcopy-long", "memory"), ("cards/mi350-vcopy", "unknown")])  # the last lacks the size of its reads
def test_a_vector_copy_raises_no_false_alarm(path, bound):
    report = diagnosis(path)
    assert [group["bound"] for group in users_kernels(report)] == [bound] and set(kinds(report)) <= {"bandwidth-bound"}


def test_a_naive_matrix_product_reuses_little_and_a_tiled_one_is_not_blamed_for_it():
    report = diagnosis("cards/mi325x-fp8-gemm")
    assert [group["bound"] for group in users_kernels(report)] == ["memory", "lds"]
    assert [one["short_name"] for one in report["findings"] if one["kind"] == "poor-l2-reuse"] == ["ref_kernel"]


def counted_by_diagnose():
    """For any chip, as one recording has only its own chip's names."""
    presets = ROOT / "counters/metrics/data/presets"
    lines = (presets / "diagnose.txt").read_text().splitlines() + (presets / "memory.txt").read_text().splitlines()
    return {name for line in lines if line.startswith("count ") for name in line.split()[1:]}


def with_counters(folder, path, is_kept):
    """The report on a recording that had only some of its counters."""
    rows = read_rows(reference_data() / path / "pmc_perf.csv")
    kept = [name for name in rows[0] if is_kept(name.removesuffix("_sum"))
            or not re.match(r"(SQC?|T[ADC][CP]?|SPI|CP[CF]|GRBM)_", name)]
    assert len(kept) < len(rows[0])
    with open(folder / "pmc_perf.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, kept, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    shutil.copy(reference_data() / path / "sysinfo.csv", folder)
    return as_json(folder)


@pytest.mark.parametrize("path, bound", [("cards/mi300x-copy/strided", "unknown"), ("vcopy/MI300X", "unknown"),
                                         ("cards/mi300x-atomics/own-address", "launch")])
def test_a_short_kernel_is_not_blamed_without_its_time_with_waves(tmp_path, path, bound):
    [group] = users_kernels(with_counters(tmp_path, path, lambda name: name != "SQ_BUSY_CYCLES"))
    assert group["bound"] == bound


@pytest.mark.parametrize("path, block, kind", [("cards/mi300x-atomics/one-address", "TCC", "contended-atomics"),
                                               ("cards/mi325x-fp8-gemm", "SQ", "bank-conflicts")])
def test_the_cause_comes_first_with_one_blocks_counters(tmp_path, path, block, kind):
    assert kinds(with_counters(tmp_path, path, lambda name: name.startswith((block, "GRBM"))))[0] == kind


def test_a_table_without_its_gpu_says_that_this_is_what_lacks(tmp_path):
    shutil.copy(reference_data() / "vcopy/MI200/pmc_perf.csv", tmp_path)
    assert "sysinfo.csv" in as_json(tmp_path)["groups"][0]["bound_text"]


@pytest.mark.parametrize("path", [
    "cards/mi300x-copy/strided", "cards/mi300x-copy/coalesced", "cards/mi300x-transpose/conflicts",
    "cards/mi300x-transpose/padded", "cards/mi300x-atomics/one-address", "cards/mi300x-atomics/own-address",
    "cards/mi325x-fp8-gemm", "cards/mi200-mixbench", "vcopy/MI100"])
def test_the_counters_of_diagnose_give_the_verdicts_of_all(tmp_path, path):
    cut, whole = with_counters(tmp_path, path, counted_by_diagnose().__contains__), diagnosis(path)
    assert [group["bound"] for group in cut["groups"]] == [group["bound"] for group in whole["groups"]]
    assert kinds(cut)[:1] == kinds(whole)[:1]


def test_a_trace_names_what_would_settle_it():
    text = pmctap("report", reference_data() / "cards/rdna-llama/prefill_kernel_trace.csv", cwd=ROOT).stdout
    assert " ".join(text.split()).count("under pmctap diagnose") == 1


def test_a_finding_that_a_verdict_masked_is_not_new_afterwards():
    """Both copies have 256 workgroups, which matters only once memory does not bind."""
    copies = reference_data() / "cards/mi300x-copy"
    text = pmctap("report", copies / "coalesced", "--baseline", copies / "strided", cwd=ROOT).stdout
    assert re.findall(r"^- (Mended|New) in \S+ (\w+)", text, re.MULTILINE) == [("Mended", "Uncoalesced")]
