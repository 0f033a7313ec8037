"""pmctap report on AMD's recordings of a vector copy, and its agreement with rocprof-compute."""
import json
import re

import pytest

from generated_results import pmctap
from harness import reference_data

WAVES = 16384
# What rocprof-compute 3.0.0 printed for vcopy/MI100: with `analyze`, and with `analyze -d 1 --decimal 4`.
# Its metric's number, then the mean of all three dispatches, and the second dispatch alone.
PEER = {
    "mean_time": ("7.2.0", 20853.33, 18880),
    "cycles": ("7.2.1", 45329, 43281),
    "grid_size": ("7.1.0", 1048576, 1048576),
    "workgroup_size": ("7.1.1", 256, 256),
    "waves": ("7.1.2", WAVES, WAVES),
    "vgprs": ("7.1.5", 8, 8),
    "sgprs": ("7.1.7", 16, 16),
    "salu_busy_of_window": ("2.1.8", 2.12, 2.2082),
    "valu_busy_of_window": ("2.1.9", 3.33, 3.47),
    "active_lanes": ("2.1.13", 100, 100),
    "instructions_per_cycle": ("2.1.14", 0.12, 0.1165),
    "l1_hit_rate": ("2.1.18", 50, 50),
    "l2_hit_rate": ("2.1.20", 0.04, 0.0179),
    "memory_read_bandwidth": ("2.1.22", 409.80, 445.2237),
    "memory_write_bandwidth": ("2.1.23", 308.54, 293.3763),
    "scalar_cache_hit_rate": ("2.1.26", 99.93, 99.9251),
    "instruction_cache_hit_rate": ("2.1.28", 99.98, 100),
    "lds_per_wave": ("10.1.2", 0, 0),
    "salu_per_wave": ("10.1.4", 3, 3),
    "smem_per_wave": ("10.1.5", 4, 4),
    "branches_per_wave": ("10.1.6", 1, 1),
    "l1_busy": ("16.1.2", 79.85, 81.1642),
    "l1_latency": ("16.3.13", 2078.75, 1902.3531),
    "translation_hit_rate": ("16.5.1", 98.02, 98.0253),
    "l2_busy": ("17.1.0", 61.26, 60.8261),
    "memory_read": ("17.2.0", 513.05 * WAVES, 8405824),
    "memory_written": ("17.2.4", 396.28 * WAVES, 5538944),
    "memory_read_latency": ("17.2.9", 923.56, 829.0044),
    "memory_write_latency": ("17.2.10", 528.96, 546.0002),
    "l2_requests": ("17.3.1", 16.02 * WAVES, 262477),
    "l2_read_requests": ("17.3.2", 8.03 * WAVES, 131523),
    "l2_write_requests": ("17.3.3", 8 * WAVES, 131072),
    "l2_atomic_requests": ("17.3.4", 0, 0),
}
# These two it derives from other counters, of other passes.
PEER_BY_OTHER_COUNTERS = {"l2_bandwidth": ("2.1.21", 819.05, 889.7525),
                          "occupancy_of_window": ("2.1.15", 46.44, 2294.0112 / 48)}


def report(folder, name, *options):
    return pmctap("report", reference_data() / "vcopy" / name, *options, cwd=folder).stdout


def metrics(folder, name, *options):
    [group] = json.loads(report(folder, name, "--format", "json", *options))["groups"]
    return {key: figure["value"] for key, figure in group["metrics"].items()}


def test_the_reference_file_shows_8_mib_of_l2_writes(tmp_path):
    text = report(tmp_path, "MI100-per-pass/pmc_perf_16.csv")
    assert re.search(r"L2 write requests +131,072\n +L2 writes at 64 bytes +8.00 MiB\n", text)


def test_one_dispatch_agrees_with_rocprof_compute_to_its_last_digit(tmp_path):
    ours = metrics(tmp_path, "MI100", "--dispatches", "1")
    assert {key: ours[key] for key in PEER} == pytest.approx({key: one for key, (_, _, one) in PEER.items()}, abs=5e-5)
    for key, (_, _, one) in PEER_BY_OTHER_COUNTERS.items():
        assert ours[key] == pytest.approx(one, rel=0.02)


def test_all_dispatches_agree_but_for_the_way_of_averaging(tmp_path):
    """It takes the mean of the dispatches' ratios, and pmctap the ratio of their totals."""
    ours = metrics(tmp_path, "MI100")
    for table, tolerance in [(PEER, 0.02), (PEER_BY_OTHER_COUNTERS, 0.025)]:
        expected = {key: mean for key, (_, mean, _) in table.items()}
        assert {key: ours[key] for key in table} == pytest.approx(expected, rel=tolerance, abs=0.005)


@pytest.mark.parametrize("name", ["MI100", "MI200", "MI300X", "MI100-per-pass", "MI200-per-pass"])
def test_every_chip_reads_8_mib_and_shows_none_of_the_faults_that_a_copy_lacks(tmp_path, name):
    ours = metrics(tmp_path, name)
    assert ours["memory_read"] == pytest.approx(8 << 20, rel=0.01) and ours["l2_written"] == 8 << 20
    findings = json.loads(report(tmp_path, name, "--format", "json"))["findings"]
    assert {finding["kind"] for finding in findings} <= {"bandwidth-bound"}
    assert max(map(len, report(tmp_path, name, "--all").splitlines())) <= 80


def card(folder, name):
    return json.loads(pmctap("report", reference_data() / "cards" / name, "--format", "json", cwd=folder).stdout)


def test_an_fp8_gemm_without_its_counter_has_no_rate_and_its_reference_kernel_has_one(tmp_path):
    result = card(tmp_path, "mi325x-fp8-gemm")
    reference, gemm, _ = result["groups"]
    assert "flop_rate" not in gemm["metrics"] and "flop_rate" in gemm["lacking"]
    assert any("lacks SQ_INSTS_VALU_MFMA_MOPS_F8" in note for note in result["notes"])
    assert reference["metrics"]["flops_matrix"]["value"] == 0
    operations = reference["metrics"]["flop_rate"]["value"] * reference["metrics"]["mean_time"]["value"]
    assert operations == pytest.approx(2 * 8192**3, rel=0.02)


def test_a_copy_on_mi350_without_its_128_byte_reads_has_no_figure_for_them(tmp_path):
    result = card(tmp_path, "mi350-vcopy")
    [copy] = result["groups"]
    assert not {"memory_read", "memory_bandwidth"} & set(copy["metrics"])
    assert copy["metrics"]["memory_written"]["value"] == pytest.approx(8 << 20, rel=0.01)
    assert len([note for note in result["notes"] if "TCC_EA0_RDREQ_128B" in note]) == 1
