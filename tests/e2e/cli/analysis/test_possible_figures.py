"""No figure that cannot be: shares, parts and their wholes, the kernel's own cycles, and descriptions of the GPU."""
import csv
import functools
import json

import pytest

from generated_results import pmctap, row
from harness import reference_data
from reports import as_json, expect, result_of, values

RECORDINGS = ["vcopy/MI100", "vcopy/MI200", "vcopy/MI300X", "vcopy/MI100-per-pass", "vcopy/MI200-per-pass",
              "cards/mi200-mixbench", "cards/mi300x-atomics/one-address", "cards/mi300x-atomics/own-address",
              "cards/mi300x-copy/coalesced", "cards/mi300x-copy/strided", "cards/mi300x-transpose/conflicts",
              "cards/mi300x-transpose/padded", "cards/mi300x-vcopy-long", "cards/mi325x-fp8-gemm", "cards/mi350-vcopy",
              "cards/rdna-llama"]
# A whole, as a key or a number, and its parts.
WHOLES = [
    ("memory_bandwidth", ["memory_read_bandwidth", "memory_write_bandwidth"]),
    (100, ["waves_waiting", "waves_awaiting_issue", "waves_executing"]),
    (100, ["memory_local_read_share", "memory_remote_read_share"]),
    (100, ["memory_local_write_share", "memory_remote_write_share"]),
    ("flops", ["flops_fp64", "flops_fp32", "flops_fp16", "flops_matrix"]),
    ("vector_flop_rate", ["fp64_rate", "fp32_rate", "fp16_rate"]),
    ("valu_per_wave", ["matrix_per_wave", "plain_valu_per_wave"]),
    ("memory_writes_per_wave", ["memory_writes_32_per_wave", "memory_writes_64_per_wave"]),
    ("memory_read_stall", ["memory_local_read_stall", "memory_peer_read_stall", "memory_pcie_read_stall"]),
]


@functools.lru_cache
def report_by(name, by):
    data = reference_data()
    return json.loads(pmctap("report", data / name, "--by", by, "--format", "json", cwd=data).stdout)


def recorded(name):
    return report_by(name, "kernel")


@pytest.mark.parametrize("by", ["kernel", "dispatch"])
@pytest.mark.parametrize("name", RECORDINGS)
def test_every_share_of_a_recording_is_one_and_parts_make_their_whole(name, by):
    wholes = 0
    for group in report_by(name, by)["groups"]:
        ours = values(group)
        for key, figure in group["metrics"].items():
            assert 0 <= figure["value"] <= (100 if figure["unit"] == "%" else float("inf")), (group["name"], key)
        for whole, parts in WHOLES:
            if all(part in ours for part in parts):
                wholes += 1
                assert sum(ours[part] for part in parts) == pytest.approx(ours.get(whole, whole), rel=0.005), parts
    assert wholes > 0 or name == "cards/rdna-llama"


@pytest.mark.parametrize("name", RECORDINGS)
def test_no_recording_gets_possible_shares_by_losing_those_that_matter(name):
    """Else a wrong peak or a wrong count of XCCs would pass for runs that differ."""
    needed = {"memory_bandwidth_of_peak", "l2_bandwidth_of_peak", "l1_bandwidth_of_peak", "occupancy", "valu_busy",
              "matrix_busy", "lds_busy", "l2_busy", "l2_hit_rate", "waves_waiting", "fp64_of_peak", "fp32_of_peak"}
    if name == "cards/mi350-vcopy":
        needed.remove("memory_bandwidth_of_peak")  # it lacks the reads of 128 bytes
    for group in recorded(name)["groups"]:
        assert not needed & set(group.get("lacking", [])), group["name"]


def test_the_mi325x_gets_its_xccs_and_its_bandwidth():
    result = recorded("cards/mi325x-fp8-gemm")
    assert result["devices"][0]["peak_gb_per_s"] == 1500 * 4 * 8192 / 8 / 1000
    assert any("8 XCCs, 128 L2 channels, 6.14 TB/s" in note for note in result["notes"])
    for group in result["groups"][:2]:
        ours = values(group)
        assert 1.2 < ours["kernel_cycles"] / ours["mean_time"] <= 2.1 * 1.05


def test_half_an_mi350_has_four_xccs():
    """Its description says eight, but it has 16 shader engines, and its table has 64 L2 channels."""
    assert any("4 XCCs, 64 L2 channels" in note for note in recorded("cards/mi350-vcopy")["notes"])


@pytest.mark.parametrize("name, peak", [("cards/mi200-mixbench", 1638.4), ("cards/mi300x-vcopy-long", 5324.8)])
def test_a_description_without_a_bandwidth_gets_the_data_sheets(name, peak):
    assert recorded(name)["devices"][0]["peak_gb_per_s"] == peak
    assert any("data sheet" in note for note in recorded(name)["notes"])


def test_the_same_copy_has_one_occupancy_whatever_the_counting_window():
    """The windows of these two recordings are twelve times and twice as long as the kernel."""
    one, other = (values(recorded(name)["groups"][0]) for name in ["vcopy/MI300X", "cards/mi300x-vcopy-long"])
    assert one["cycles"] > 10 * other["cycles"]
    assert 50 < one["occupancy"] < 100 and 50 < other["occupancy"] < 100


MI300X = {"gpu_model": "MI300", "gpu_arch": "gfx942", "cu_per_gpu": 304, "simd_per_cu": 4, "se_per_gpu": 32,
          "wave_size": 64, "max_waves_per_cu": 32, "max_sclk": 2100, "max_mclk": 1300, "total_l2_chan": 128,
          "hbm_bw": 5324.8, "num_xcd": 8}


def workload(folder, counters, ns=10000, **description):
    """As rocprof-compute writes one. What is None is left out."""
    dispatch = {"Dispatch_ID": 0, "Kernel_Name": "copy", "GPU_ID": 2, "Grid_Size": 1 << 20, "Workgroup_Size": 256,
                **counters, "Start_Timestamp": 10**12, "End_Timestamp": 10**12 + ns}
    (folder / "out").mkdir()
    for name, cells in [("pmc_perf.csv", dispatch), ("sysinfo.csv", {**MI300X, **description})]:
        with open(folder / "out" / name, "w", newline="") as file:
            csv.writer(file).writerows(zip(*[cell for cell in cells.items() if cell[1] is not None]))
    return as_json(folder / "out")


PARTITION = {"cu_per_gpu": 38, "se_per_gpu": 4, "num_xcd": 1, "total_l2_chan": 16}


@pytest.mark.parametrize("description, xccs, peak, note", [
    ({}, 8, 5324.8, None),
    ({"num_xcd": None, "total_l2_chan": None}, 8, 5324.8, None),
    ({"hbm_bw": None, "num_hbm_channels": 128}, 8, 5324.8, None),
    ({"hbm_bw": None, "num_memory_channels": 128}, 8, 5324.8, None),
    ({"hbm_bw": None, "max_mclk": None}, 8, None, None),
    ({"hbm_bw": None, "max_mclk": None, "gpu_model": "MI325X"}, 8, 6000, "data sheet"),
    ({"num_xcd": 1, "total_l2_chan": 16, "hbm_bw": 665.6}, 8, 5324.8, "8 XCCs, 128 L2 channels, 5.32 TB/s"),
    ({"num_xcd": 1, "se_per_gpu": 4}, 8, 5324.8, "8 XCCs, 32 shader engines"),
    ({"cu_per_gpu": 228, "se_per_gpu": 24, "num_xcd": 6, "total_l2_chan": 96, "hbm_bw": 3993.6}, 6, 5324.8, "5.32"),
    ({"cu_per_gpu": 80, "se_per_gpu": 16}, 4, 5324.8, "4 XCCs, 64 L2 channels"),
    ({**PARTITION, "hbm_bw": None, "num_hbm_channels": 32}, 1, 1331.2, None),
    ({"max_sclk": 132}, 8, 5324.8, "unknown clock"),
])
def test_a_description_is_held_against_the_chip(tmp_path, description, xccs, peak, note):
    result = workload(tmp_path, {"GRBM_GUI_ACTIVE": 24000}, **description)
    assert values(result["groups"][0])["cycles"] == 24000 / xccs
    assert result["devices"][0]["peak_gb_per_s"] == peak
    assert [note in text for text in result["notes"] if "description" in text] == ([True] if note else [])


def test_a_clock_that_the_counters_contradict_is_not_used(tmp_path):
    result = workload(tmp_path, {"GRBM_GUI_ACTIVE": 8 * 8400000, "SQ_WAVE_CYCLES": 10**9, "SQ_WAVES": 64}, ns=2000000)
    assert not {"cycles", "occupancy"} & set(values(result["groups"][0]))
    assert any("a clock of 4200 MHz" in note for note in result["notes"])


@pytest.mark.parametrize("counters, cycles", [
    ({"GRBM_GUI_ACTIVE": 8 * 90000}, 21000),
    ({"GRBM_GUI_ACTIVE": 8 * 15000}, 15000),
    ({"GRBM_GUI_ACTIVE": 8 * 90000, "GRBM_SPI_BUSY": 8 * 9000}, 9000),
    ({"GRBM_GUI_ACTIVE": 8 * 90000, "GRBM_SPI_BUSY": 0}, 21000),
    ({"GRBM_GUI_ACTIVE": 8 * 90000, "SQ_BUSY_CYCLES": 32 * 25000}, 25000),
], ids=["long-window", "slow-clock", "slow-clock-and-long-window", "dead-counter", "time-of-a-quicker-run"])
def test_shares_are_of_the_kernels_own_cycles(tmp_path, counters, cycles):
    """Four waves on each unit for 9,000 cycles, which the counter gives in fours."""
    ours = values(workload(tmp_path, {**counters, "SQ_WAVE_CYCLES": 304 * 9000})["groups"][0])
    assert ours["kernel_cycles"] == cycles and ours["occupancy"] == pytest.approx(100 * 4 / 32 * 9000 / cycles)


@pytest.mark.parametrize("waiting, share", [(1000, 100), (1004, 100), (1020, None), (7110, None)])
def test_a_share_beyond_rounding_is_left_out_and_named(tmp_path, waiting, share):
    result = workload(tmp_path, {"SQ_WAIT_ANY": waiting, "SQ_WAVE_CYCLES": 1000})
    [group] = result["groups"]
    assert values(group).get("waves_waiting") == share
    assert any("waves_waiting" in note for note in result["notes"]) == (share is None)
    assert ("waves_waiting" in group.get("lacking", [])) == (share is None)
    expect(tmp_path, "copy: waves_waiting / 2 > 10", 0 if share else 3)


@pytest.mark.parametrize("large, small", [(900, 10), (1004, 0), (1100, None)])
def test_the_rest_of_a_whole_is_never_negative(tmp_path, large, small):
    [group] = workload(tmp_path, {"TCC_EA0_WRREQ": 1000, "TCC_EA0_WRREQ_64B": large, "SQ_WAVES": 10})["groups"]
    assert values(group).get("memory_writes_32_per_wave") == small


def test_a_users_own_percentage_may_be_any(tmp_path):
    (tmp_path / "own.txt").write_text(
        "metric growth 100 * SQ_WAIT_ANY / SQ_WAVE_CYCLES\nsection Mine\nshow growth % Growth\n")
    workload(tmp_path, {"SQ_WAIT_ANY": 3000, "SQ_WAVE_CYCLES": 1000})
    assert values(as_json(tmp_path / "out", "--definitions", "own.txt")["groups"][0])["growth"] == 300


def test_rates_of_passes_that_took_unlike_times_add_up(tmp_path):
    out = result_of(tmp_path, [row(0, ns=1000, FETCH_SIZE=100)], [row(1, ns=1500, WRITE_SIZE=50)], pass_count=2)
    ours = values(as_json(out)["groups"][0])
    assert ours["memory_bandwidth"] == pytest.approx(150 * 1024 / 1250)
    assert ours["memory_read_bandwidth"] + ours["memory_write_bandwidth"] == pytest.approx(ours["memory_bandwidth"])
