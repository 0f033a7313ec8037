"""The report's sections: against rocprof-compute's own analysis of real recordings, and through -c and --section."""
import csv
import json
import re

import pytest

from harness import PMCTAP, reference_data, run

ANALYSED = ["mi300x-copy/strided", "mi300x-transpose/conflicts", "mi300x-atomics/one-address"]

# For each table of rocprof-compute's panels 5 to 17, our keys in the order of its rows. A final + stands for _per_wave,
# and a final ~ for _of_window.
TABLES = {
    "5.1": "fetcher_busy fetcher_stall fetcher_l2_busy fetcher_l2_stall fetcher_translation_stall",
    "5.2": """processor_busy processor_stall processor_decoding processor_dispatching processor_l2_busy
              processor_translation_stall processor_translation_busy""",
    "6.1": """gpu_busy scheduler_pipes_busy scheduler_busy engines_busy~ cu_busy~ workgroups_launched waves_launched
              vgpr_setup_cycles sgpr_setup_cycles""",
    "6.2": """placement_failed placement_passed_over placement_stall scratch_stall lacking_wave_slots~ lacking_vgprs~
              lacking_sgprs~ lacking_lds~ lacking_barriers~ at_workgroup_limit~ at_wave_limit~""",
    "7.1": """grid_size workgroup_size waves_launched waves_saved waves_restored vgprs agprs sgprs lds_size
              scratch_size""",
    "7.2": """mean_time cycles instructions+ wave_cycles+ blocked_cycles+ ready_cycles+ executing_cycles+
              resident_waves~""",
    "10.1": "plain_valu+ vmem+ lds+ matrix+ salu+ smem+ branches+",
    "10.2": """int32+ int64+ fp16_add+ fp16_multiply+ fp16_fma+ fp16_special+ fp32_add+ fp32_multiply+ fp32_fma+
               fp32_special+ fp64_add+ fp64_multiply+ fp64_fma+ fp64_special+ conversions+""",
    "10.3": "flat+ flat_loads+ flat_stores+ flat_atomics+ buffer+ buffer_loads+ buffer_stores+ buffer_atomics+",
    "10.4": "matrix_int8+ matrix_fp16+ matrix_bf16+ matrix_fp32+ matrix_fp64+",
    "11.1": """vector_flop_rate integer_rate matrix_bf16_rate matrix_fp16_rate matrix_fp32_rate matrix_fp64_rate
               matrix_int8_rate""",
    "11.2": """instructions_per_cycle instructions_per_active_cycle salu_busy~ valu_busy~ vmem_busy~ branch_busy~
               lanes_per_instruction matrix_busy~ matrix_instruction_cycles vmem_latency smem_latency""",
    "11.3": "flops+ ops_integer+ flops_fp16+ flops_bf16+ flops_fp32+ flops_fp64+ ops_int8+",
    "12.1": "lds_busy~ lds_issue_busy~ lds_bandwidth_of_peak lds_conflicts_per_bank",
    "12.2": """lds+ lds_bytes+ lds_latency lds_conflicts_per_access lds_cycles+ lds_atomic_return_cycles+
               lds_bank_conflict_cycles+ lds_address_conflict_cycles+ lds_unaligned_cycles+ lds_violations+""",
    "13.1": "instruction_cache_bandwidth_of_peak instruction_cache_ready_rate instruction_l2_bandwidth_of_peak",
    "13.2": """instruction_cache_requests+ instruction_cache_hits+ instruction_cache_misses+
               instruction_cache_repeated_misses+ instruction_cache_ready_rate instruction_fetch_latency""",
    "13.3": "instruction_l2_bytes+",
    "14.1": "scalar_cache_bandwidth_of_peak scalar_cache_ready_rate scalar_l2_bandwidth_of_peak",
    "14.2": """scalar_cache_requests+ scalar_cache_hits+ scalar_cache_misses+ scalar_cache_repeated_misses+
               scalar_cache_ready_rate scalar_reads+ scalar_atomics+ scalar_reads_4+ scalar_reads_8+ scalar_reads_16+
               scalar_reads_32+ scalar_reads_64+""",
    "14.3": "scalar_l2_bytes+ scalar_l2_reads+ scalar_l2_writes+ scalar_l2_atomics+ scalar_l2_stall+",
    "15.1": """address_busy~ address_l1_stall~ address_data_stall~ address_return_stall~ addressed+ flat+ flat_loads+
               flat_stores+ flat_atomics+ buffer+ buffer_loads+ buffer_stores+ buffer_atomics+ buffer_cycles+
               buffer_joined_load_cycles+ buffer_joined_store_cycles+""",
    "15.2": """data_return_busy~ data_return_l1_stall~ data_return_launch_stall~ returned_joinable+ returned_loads+
               returned_stores+ returned_atomics+""",
    "16.1": "l1_hit_rate l1_bandwidth_of_peak l1_busy l1_coalescing",
    "16.2": "l1_miss_stall l1_l2_request_stall l1_read_tag_stall l1_write_tag_stall l1_atomic_tag_stall",
    "16.3": """l1_requests+ l1_reads+ l1_writes+ l1_atomics+ l1_line_bytes+ l1_hit_rate l1_lookups+ l1_hits+
               l1_invalidations+ l1_l2_bytes+ l1_l2_reads+ l1_l2_writes+ l1_l2_atomics+ l1_latency l1_l2_read_latency
               l1_l2_write_latency""",
    "16.4": """l1_l2_noncoherent_reads+ l1_l2_uncached_reads+ l1_l2_coherent_reads+ l1_l2_ordinary_reads+
               l1_l2_ordinary_writes+ l1_l2_noncoherent_writes+ l1_l2_uncached_writes+ l1_l2_coherent_writes+
               l1_l2_noncoherent_atomics+ l1_l2_uncached_atomics+ l1_l2_coherent_atomics+ l1_l2_ordinary_atomics+""",
    "16.5": "translations+ translation_hit_rate translation_hits+ translation_misses+ translation_permission_misses+",
    "17.1": "l2_busy l2_requests_of_peak l2_hit_rate memory_read_bandwidth memory_write_bandwidth",
    "17.2": """memory_read+ memory_local_read_share memory_remote_read_share memory_uncached_read_share memory_written+
               memory_local_write_share memory_remote_write_share memory_atomic_share memory_uncached_write_share
               memory_read_latency memory_write_latency memory_atomic_latency memory_read_stall memory_write_stall""",
    "17.3": """l2_line_bytes+ l2_requests+ l2_reads+ l2_writes+ l2_atomics+ l2_streaming+ l2_probes+ l2_hit_rate
               l2_hits+ l2_misses+ l2_writebacks+ l2_capacity_writebacks+ l2_flush_writebacks+ l2_capacity_evictions+
               l2_flush_evictions+ l2_noncoherent+ l2_uncached+ l2_coherent+ l2_ordinary+""",
    "17.4": """memory_pcie_read_stall memory_peer_read_stall memory_local_read_stall memory_pcie_write_stall
               memory_peer_write_stall memory_local_write_stall memory_write_queue_stall""",
    "17.5": """memory_reads_32+ memory_uncached_reads+ memory_reads_64+ memory_reads_128+ memory_local_reads+
               memory_remote_reads+ memory_writes_32+ memory_uncached_writes+ memory_writes_64+ memory_local_writes+
               memory_remote_writes+ memory_atomics+""",
}

# The rows that may differ, and why.
DIFFERENT = {
    "memory_local_read_share": "they divide by a whole from another pass, and print over 100%",
    "memory_local_write_share": "likewise",
    "memory_write_stall": "they leave it empty on MI300, though its counters were recorded",
}


def report(tmp_path, recording, *options, status=0):
    return run([PMCTAP, "report", reference_data() / "cards" / recording, *options], tmp_path, status=status)


def metrics_of(tmp_path, recording):
    group, = json.loads(report(tmp_path, recording, "--format", "json").stdout)["groups"]
    return {key: figure["value"] for key, figure in group["metrics"].items()}


def their_rows(recording):
    """Our key, and what rocprof-compute printed: None where it has no figure."""
    for path in (reference_data() / "cards" / recording / "analyze").glob("*_*.csv"):
        table = path.name.split("_")[0]
        if 5 <= int(table.split(".")[0]) <= 17:
            keys = TABLES[table].replace("+", "_per_wave").replace("~", "_of_window").split()
            for key, row in zip(keys, csv.DictReader(path.read_text().splitlines()), strict=True):
                printed = row.get("Avg", row.get("Median"))
                yield key, float(printed) if printed else None


def listed(tmp_path, arch, part):
    return re.findall(r"^  (\w+)", run([PMCTAP, "list", "--arch", arch, part], tmp_path).stdout, re.MULTILINE)


@pytest.mark.parametrize("recording", ANALYSED)
def test_the_rows_of_detail_equal_rocprof_computes(tmp_path, recording):
    ours, rows = metrics_of(tmp_path, recording), list(their_rows(recording))
    unequal = [(key, ours.get(key), theirs) for key, theirs in rows
               if (key in ours if theirs is None else ours.get(key) != pytest.approx(theirs, abs=0.00501))]
    assert [row for row in unequal if row[0] not in DIFFERENT] == []
    assert len(rows) == 276 and len(unequal) <= 0.05 * len(rows)
    # Where neither has a figure, we have the metric all the same.
    assert {key for key, theirs in rows if theirs is None} <= set(listed(tmp_path, "gfx950", "metrics"))


@pytest.mark.parametrize("recording", [*ANALYSED, "mi325x-fp8-gemm", "mi350-vcopy", "mi300x-vcopy-long"])
def test_the_parts_of_a_waves_time_make_the_whole(tmp_path, recording):
    for group in json.loads(report(tmp_path, recording, "--format", "json").stdout)["groups"]:
        parts = [group["metrics"][key]["value"] for key in ("waves_waiting", "waves_awaiting_issue", "waves_executing")]
        assert min(parts) > 0 and sum(parts) == pytest.approx(100)


def test_a_short_kernels_shares_are_over_its_own_cycles(tmp_path):
    ours = metrics_of(tmp_path, "mi300x-transpose/conflicts")
    assert ours["kernel_cycles"] <= ours["mean_time"] * 2.1 < 0.7 * ours["cycles"]
    for key in ("occupancy", "valu_busy", "lds_busy", "address_busy"):
        assert ours[key] * ours["kernel_cycles"] == pytest.approx(ours[key + "_of_window"] * ours["cycles"])


def test_a_copys_bytes_are_the_same_on_each_link(tmp_path):
    """It copies 8 MiB. MI200's L1 has lines of 64 bytes and its L2 of 128, and the L2 also serves code."""
    ours = metrics_of(tmp_path, "../vcopy/MI200")
    for key, mebibytes in [("l1_l2_read", 8), ("l1_l2_written", 8), ("l2_traffic", 16), ("memory_read", 8)]:
        assert ours[key] == pytest.approx(mebibytes << 20, rel=0.05), key


def test_every_metric_has_a_unit_and_a_sentence(tmp_path):
    described = json.loads(report(tmp_path, "mi350-vcopy", "--format", "json").stdout)["measures"]["metrics"]
    in_sections = [measure for measure in described.values() if measure["section_name"]]
    assert len(in_sections) > 300
    assert all(measure["unit"] and measure["description"].endswith(".") for measure in in_sections)


def test_a_section_has_values_peaks_and_sentences(tmp_path):
    text = report(tmp_path, "mi300x-transpose/conflicts", "--section", "lds").stdout
    assert re.search(r"Extra cycles per access +15\.5 +31\n", text)
    assert "(lds_conflicts_per_access, in cycles/access): Cycles" in text and "L2 hit rate" not in text
    assert "-c translation counts" in report(tmp_path, "rdna-llama", "--section", "translation").stdout
    assert "l2_cache, l1_cache" in report(tmp_path, "mi350-vcopy", "--section", "l", status=2).stderr


def test_the_channels_extremes_are_rocprof_computes(tmp_path):
    folder = reference_data() / "cards" / ANALYSED[1] / "analyze"
    rows = csv.DictReader(next(folder.glob("18.6_*")).read_text().splitlines())
    theirs = [float(row["Median"]) for row in rows if row["Median"]]
    text = report(tmp_path, ANALYSED[1], "--section", "channels").stdout
    least, most = (f"{value:,.0f} [{theirs.index(value)}]" for value in (min(theirs), max(theirs)))
    assert re.search(rf"Read latency, cycles +{re.escape(least)} .* {re.escape(most)}\n", text)


def planned(tmp_path, arch, names):
    plan = run([PMCTAP, "run", "--dry-run", "--arch", arch, "-c", names, "--", "true"], tmp_path)
    assert plan.stderr == ""
    return {word for line in plan.stdout.splitlines() if line.startswith("    ") for word in line.split()}


@pytest.mark.parametrize("arch", ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1150"])
def test_full_counts_what_every_section_needs(tmp_path, arch):
    sections, full = listed(tmp_path, arch, "sections"), planned(tmp_path, arch, "full")
    # A total may be there as NAME_sum or by channel, and a level with the accumulator after it.
    full |= {re.sub(r"_sum$|\[.*", "", name) for name in full} | {name + "_ACCUM" for name in full if "LEVEL" in name}
    assert len(sections) >= 10 and planned(tmp_path, arch, ",".join(sections)) - full == set()


def test_a_section_counts_its_inputs_alone_and_a_ratio_its_inputs_too(tmp_path):
    assert planned(tmp_path, "gfx90a", "translation") == {
        "SQ_WAVES", *(f"TCP_UTCL1_{name}" for name in ("REQUEST", "TRANSLATION_HIT", "TRANSLATION_MISS",
                                                       "PERMISSION_MISS"))}
    assert planned(tmp_path, "gfx90a", "l2_hit_rate") == {"l2_hit_rate", "TCC_HIT", "TCC_MISS"}
    assert planned(tmp_path, "gfx90a", "l2_requests") == {"l2_requests"}


def test_a_preset_skips_a_metric_whose_peak_is_unknown(tmp_path):
    (tmp_path / "mine.txt").write_text("count SQ_WAVES matrix_fp8_of_peak memory_bandwidth_of_peak\n")
    assert planned(tmp_path, "gfx90a", "mine.txt") == {"SQ_WAVES"}
