"""Verdicts and findings on generated results, whose loads are worked out from the size of the GPU."""
import json

import pytest

from generated_results import MI100, pmctap, row
from harness import PMCTAP, gpu, run, workload
from reports import as_json, report, result_of, values

# 100 compute units at 1 GHz, with 1,024 GB/s: a kernel of 1 ms has a million cycles.
MI200 = {**MI100, "arch": "gfx90a", "compute_units": 100, "clock_mhz": 1000, "memory_clock_mhz": 1000,
         "max_waves_per_cu": 32}
RDNA = {**MI100, "simd_per_cu": 2, "wave_size": 32, "max_waves_per_cu": 32, "compute_units": 96}
CYCLES = 10**6


def counters(memory=0, l2=1, l1=0, lds=0, vector=0, scalar=0, matrix=0, occupancy=80, cycles=CYCLES, **more):
    """The counts for these loads, in percent."""
    each = cycles // 100
    return {"GRBM_GUI_ACTIVE": cycles, "SQ_BUSY_CYCLES": 8 * cycles, "TCC_EA_RDREQ": 16 * memory * each,
            "TCC_EA_RDREQ_32B": 0, "TCC_EA_WRREQ": 0, "TCC_EA_WRREQ_64B": 0, "TCC_HIT": 32 * l2 * each, "TCC_MISS": 0,
            "TCC_ATOMIC": 0, "TCP_TOTAL_CACHE_ACCESSES": 100 * l1 * each, "SQ_LDS_IDX_ACTIVE": 100 * lds * each,
            "SQ_LDS_BANK_CONFLICT": 0, "SQ_ACTIVE_INST_VALU": 100 * vector * each,
            "SQ_ACTIVE_INST_SCA": 100 * scalar * each, "SQ_VALU_MFMA_BUSY_CYCLES": 400 * matrix * each,
            "SQ_WAVE_CYCLES": 800 * occupancy * each, "SQ_WAIT_ANY": 600 * occupancy * each, **more}


def diagnose(tmp_path, *rows, device=MI200, options=()):
    return as_json(result_of(tmp_path, list(rows), devices=[device]), *options)


def kernel(cells, dispatch=0, grid=2**20, ns=CYCLES):
    return {**row(dispatch, grid=grid, ns=ns), **cells}


def kinds(found):
    return {finding["kind"]: finding for finding in found["findings"]}


@pytest.mark.parametrize("bound, cells", [
    ("memory", counters(memory=65, vector=60)), ("compute", counters(memory=75, vector=90)),
    ("compute", counters(scalar=70)), ("l2", counters(l2=70, memory=30)), ("l1", counters(l1=70, l2=30)),
    ("lds", counters(lds=70, vector=50)), ("matrix", counters(matrix=70, vector=20, occupancy=10)),
    ("latency", counters(memory=50, vector=30)), ("occupancy", counters(memory=20, occupancy=10)),
    ("atomics", counters(l2=2, TCC_ATOMIC=32 * CYCLES // 100)),
    ("compute", counters(l2=2, vector=90, TCC_ATOMIC=32 * CYCLES // 100))])
def test_the_busiest_unit_binds_if_it_is_busy(tmp_path, bound, cells):
    [group] = diagnose(tmp_path, kernel(cells))["groups"]
    assert (group["bound"], group["settle_with"]) == (bound, None) and group["bound_figures"]


@pytest.mark.parametrize("lacking", ["TCC_EA_WRREQ", "TCC_HIT", "TCC_ATOMIC", "TCP_TOTAL_CACHE_ACCESSES",
                                     "SQ_LDS_IDX_ACTIVE", "SQ_ACTIVE_INST_SCA", "SQ_VALU_MFMA_BUSY_CYCLES"])
def test_an_uncounted_unit_leaves_it_open_unless_another_is_at_its_peak(tmp_path, lacking):
    rows = [{**kernel(counters(vector=load), load), "Kernel_Name": f"at{load}"} for load in (10, 65, 90)]
    groups = diagnose(tmp_path, *({name: one[name] for name in one if name != lacking} for one in rows))["groups"]
    assert [(group["bound"], group["settle_with"]) for group in groups] == [
        ("unknown", "diagnose"), ("unknown", "diagnose"), ("compute", None)]


@pytest.mark.parametrize("bound, memory, vector, address", [
    ("memory", 85, 30, 99), ("compute", 30, 85, 30), ("l1", 20, 20, 95), ("latency", 20, 20, 20)])
def test_rdna_has_verdicts_from_its_own_counters(tmp_path, bound, memory, vector, address):
    """Strix Halo, at 1 GHz: 80 SIMDs in 20 pairs of compute units, and 256 GB/s."""
    each = CYCLES // 100
    cells = {"GRBM_GUI_ACTIVE": CYCLES, "SQ_BUSY_CYCLES": 20 * CYCLES, "SQ_WAVE_CYCLES": 1000 * CYCLES,
             "FETCH_SIZE": 256 * memory * each / 1024, "WRITE_SIZE": 0.0, "GL2C_HIT": 0, "GL2C_MISS": 2 * memory * each,
             "SQC_LDS_IDX_ACTIVE": 0, "SQ_INST_CYCLES_VALU": 80 * vector * each, "SQ_INSTS_SALU": 0,
             "TA_TA_BUSY": 40 * address * each, "wave_size": 32}
    device = {**RDNA, "arch": "gfx1151", "compute_units": 40, "clock_mhz": 1000, "memory_bits": 256, "l2_channels": 8}
    [group] = diagnose(tmp_path, kernel(cells), device=device)["groups"]
    assert group["bound"] == bound and values(group)["busiest_load"] == pytest.approx(max(memory, vector))


@pytest.mark.parametrize("unit, bound", [("memory", "memory"), ("l2", "l2"), ("l1", "l1"), ("lds", "lds"),
                                         ("vector", "compute"), ("scalar", "compute"), ("matrix", "matrix")])
def test_a_load_is_forgiven_a_little_and_beyond_that_settles_nothing(tmp_path, unit, bound):
    rows = [{**kernel(counters(**{"memory": 75, unit: load}), load), "Kernel_Name": f"at{load}"} for load in (105, 130)]
    near, far = sorted(diagnose(tmp_path, *rows)["groups"], key=lambda group: group["name"])
    assert (near["bound"], values(near)[f"{unit}_load"]) == (bound, 100)
    assert (far["bound"], far["settle_with"]) == ("unknown", None) and "%" not in far["bound_text"]
    assert not {f"{unit}_load", "busiest_load"} & set(far["metrics"])


@pytest.mark.parametrize("gb_per_s, vector, bound", [
    (9000, 20, "memory"), (9000, 90, "compute"), (90000, 20, "unknown")])
def test_the_infinity_cache_may_outrun_the_memory_but_not_the_l2(tmp_path, gb_per_s, vector, bound):
    """An MI300X at 2 GHz, whose memory gives 5.3 TB/s."""
    device = {**MI200, "arch": "gfx942", "compute_units": 304, "clock_mhz": 2000, "memory_clock_mhz": 1300,
              "memory_bits": 8192, "xccs": 8, "shader_engines": 32, "l2_channels": 128}
    cells = {"GRBM_GUI_ACTIVE": 8 * 2 * CYCLES, "FETCH_SIZE": gb_per_s * CYCLES / 1024, "WRITE_SIZE": 0.0,
             "SQ_ACTIVE_INST_VALU": 304 * vector * 2 * CYCLES // 100}
    [group] = diagnose(tmp_path, kernel(cells), device=device)["groups"]
    assert group["bound"] == bound and "memory_load" not in group["metrics"]
    assert ("9.00 TB/s" in group["bound_text"]) == (bound == "memory")


@pytest.mark.parametrize("arch, vector, bound", [("gfx950", 150, "compute"), ("gfx950", 300, "unknown"),
                                                 ("gfx942", 150, "unknown")])
def test_only_a_chip_that_issues_twice_may_pass_the_vector_peak(tmp_path, arch, vector, bound):
    device = {**MI200, "arch": arch, "compute_units": 256, "clock_mhz": 2000, "xccs": 8, "shader_engines": 32}
    cells = {"GRBM_GUI_ACTIVE": 8 * 2 * CYCLES, "SQ_ACTIVE_INST_VALU": 256 * vector * 2 * CYCLES // 100}
    [group] = diagnose(tmp_path, kernel(cells), device=device)["groups"]
    assert (group["bound"], group["settle_with"]) == (bound, None) and "vector_load" not in group["metrics"]


def test_traffic_without_accesses_is_not_uncoalesced(tmp_path):
    found = diagnose(tmp_path, kernel({"TA_TOTAL_WAVEFRONTS": 1, "TD_STORE_WAVEFRONT": 1, "TCP_TCC_READ_REQ": 64,
                                       "TD_COALESCABLE_WAVEFRONT": 1, "TCP_TCC_WRITE_REQ": 4}))
    assert not found["findings"] and "fetched_bytes_used" not in found["groups"][0]["metrics"]


def test_a_saving_leaves_the_compute_units_their_time(tmp_path):
    found = diagnose(tmp_path, kernel({**counters(memory=80, vector=60), "Scratch_Per_Workitem": 64}))
    assert kinds(found)["scratch"]["saving_ns"] == pytest.approx(0.4 * CYCLES)


def test_a_saving_of_the_whole_time_is_not_printed(tmp_path):
    text = report(result_of(tmp_path, [kernel({"Scratch_Per_Workitem": 64})], devices=[MI200]))
    assert "Scratch memory" in text and "Saves" not in text


def test_kernels_with_one_verdict_share_its_line(tmp_path):
    rows = [{**kernel(counters(**{unit: 75}), n), "Kernel_Name": f"k{n}"}
            for n, unit in enumerate(["memory", "lds", "memory"])]
    out = result_of(tmp_path, rows, devices=[MI200])
    short, whole = (" ".join(report(out, *options).split()) for options in ((), ("--all",)))
    assert (short.count("Bound by"), short.count("Likewise 1 more"), whole.count("Bound by")) == (2, 1, 3)


def test_a_chip_that_cannot_count_its_matrix_units_says_so(tmp_path):
    [group] = diagnose(tmp_path, kernel(counters(SQ_WAIT_ANY=0)), device={**MI200, "arch": "gfx908"})["groups"]
    assert (group["bound"], group["settle_with"]) == ("unknown", None) and "matrix" in group["bound_text"]


def test_each_shape_has_its_own_verdict_and_findings(tmp_path):
    rows = [kernel(counters(memory=80)), kernel(counters(memory=80), 1),
            kernel(counters(lds=90, SQ_LDS_BANK_CONFLICT=45 * CYCLES), 2, grid=2**19)]
    found = diagnose(tmp_path, *rows)
    assert found["groups"][0]["bound"] == "memory" and "66.7% of the time" in found["groups"][0]["bound_text"]
    assert [(one["kind"], one["grid_size"], one["calls"], round(one["saving_ns"])) for one in found["findings"]] == [
        ("bank-conflicts", 2**19, 1, 450000), ("bandwidth-bound", 2**20, 2, 400000)]
    assert [group["bound"] for group in as_json(tmp_path / "out", "--by", "shape")["groups"]] == ["memory", "lds"]
    assert "copy [524288/256]: Bank conflicts." in report(tmp_path / "out")


@pytest.mark.parametrize("size, stride, used", [(4, 1, None), (4, 2, 50), (4, 4, 25), (4, 8, 12.5), (8, 1, None),
                                                (8, 4, 50), (16, 1, None), (16, 2, 50)])
def test_strided_loads_are_found_beside_dense_stores(tmp_path, size, stride, used):
    """A wave loads and stores once, through lines of 64 bytes."""
    cells = {"TA_TOTAL_WAVEFRONTS": 2, "TD_STORE_WAVEFRONT": 1, "TD_COALESCABLE_WAVEFRONT": 2 * (size == 4),
             "TCP_TCC_READ_REQ": size * stride, "TCP_TCC_WRITE_REQ": size}
    assert [(one["kind"], one["value"]) for one in diagnose(tmp_path, kernel(cells))["findings"]] == (
        [("uncoalesced", used)] if used else [])


def fp64(operations, conversions, wide):
    return counters(vector=50, SQ_INSTS_VALU_MUL_F64=operations * CYCLES, SQ_INSTS_VALU_ADD_F64=0,
                    SQ_INSTS_VALU_FMA_F64=0, SQ_INSTS_VALU_TRANS_F64=0, SQ_INSTS_VALU_CVT=conversions * CYCLES,
                    TA_TOTAL_WAVEFRONTS=1000, TD_COALESCABLE_WAVEFRONT=1000 - wide)


def reads(hits, written):
    return counters(memory=55, TCC_HIT=hits, TCC_MISS=100 - hits, TCC_EA_WRREQ=written, TCC_EA_WRREQ_64B=written)


def atomics(requests):
    return counters(TCC_ATOMIC=requests * 200000, TD_ATOMIC_WAVEFRONT=200000)


@pytest.mark.parametrize("kind, bad, good", [
    ("accidental-fp64", fp64(5, 10, 100), fp64(5, 10, 1000)), ("accidental-fp64", fp64(30, 2, 0), fp64(30, 2, 100)),
    ("poor-l2-reuse", reads(30, 0), reads(80, 0)), ("poor-l2-reuse", reads(30, 0), reads(30, 8 * CYCLES)),
    ("contended-atomics", atomics(1), atomics(4))])
def test_a_mistake_is_told_from_its_innocent_neighbour(tmp_path, kind, bad, good):
    found = diagnose(tmp_path, kernel(bad, grid=2**18), {**kernel(good, 1, grid=2**18), "Kernel_Name": "good"})
    assert [one["short_name"] for one in found["findings"] if one["kind"] == kind] == ["copy"]
    assert 0 < kinds(found)[kind]["saving_ns"] <= CYCLES


@pytest.mark.parametrize("device, cells, waves_per_simd, cause", [
    (MI200, {"Arch_VGPR": 168, "Accum_VGPR": 0}, 3, "168 vector registers"),
    (MI200, {"Arch_VGPR": 128, "Accum_VGPR": 128}, 2, "256 vector and accumulation"),
    (MI100, {"Arch_VGPR": 128, "Accum_VGPR": 128}, 2, "128 vector registers"),
    (MI200, {"LDS_Per_Workgroup": 22000}, 2, "LDS"),
    (MI200, {"Arch_VGPR": 72, "Accum_VGPR": 0, "Workgroup_Size": 1024}, 4, None),
    (MI200, {"SGPR": 112}, 7, None), (MI200, {"Workgroup_Size": 768}, 6, None),
    (MI100, {"Workgroup_Size": 128}, 8, None), (MI100, {"Workgroup_Size": 64}, 10, None),
    ({**MI200, "arch": "gfx950"}, {"LDS_Per_Workgroup": 32000}, 5, None),
    ({**RDNA, "arch": "gfx1100"}, {"Arch_VGPR": 248, "wave_size": 32, "Workgroup_Size": 128}, 5, "248 vector"),
    ({**RDNA, "arch": "gfx1102"}, {"Arch_VGPR": 128, "wave_size": 64}, 4, "128 vector"),
    ({**RDNA, "arch": "gfx1030"}, {"LDS_Per_Workgroup": 65536, "wave_size": 32}, 4, "LDS")])
def test_theoretical_occupancy_and_its_limit_need_no_counters(tmp_path, device, cells, waves_per_simd, cause):
    found = diagnose(tmp_path, kernel(cells), device=device)
    slots = device["max_waves_per_cu"] / device["simd_per_cu"]
    assert values(found["groups"][0])["theoretical_occupancy"] == pytest.approx(100 * waves_per_simd / slots)
    assert [(one["kind"], cause in one["text"], one["text"].count("that limit")) for one in found["findings"]] == (
        [("low-occupancy", True, 1)] if cause else [])


@pytest.mark.parametrize("cells, bound", [({}, "launch"), ({"SQ_WAVES": 16384}, "unknown")])
def test_gaps_are_blamed_on_launches_only_without_counters(tmp_path, cells, bound):
    """The rows start 10 us apart."""
    found = diagnose(tmp_path, *(kernel(cells, n, ns=1000) for n in range(200)))
    assert found["groups"][0]["bound"] == bound
    assert [(one["kind"], one["saving_ns"]) for one in found["findings"]] == (
        [] if cells else [("launch-bound", 199 * 9000)])


def test_ones_own_verdict_and_finding_and_a_slip_in_a_sentence(tmp_path):
    (tmp_path / "mine.txt").write_text("verdict l2 l2_load > 20\nsay Mine.\nfinding mine l2_load > 0\nand l1 l2\n"
                                       "saves time / 4\nsay At {l2_load}.\nsay {l2_load > 50}High.\nsay {l2_lod}\n")
    out = result_of(tmp_path, [kernel(counters(l2=30))], devices=[MI200])
    result = pmctap("report", out, "--definitions", "mine.txt", "--format", "json", cwd=tmp_path)
    found = json.loads(result.stdout)
    assert (found["groups"][0]["bound"], found["groups"][0]["bound_text"]) == ("l2", "Mine.")
    assert (kinds(found)["mine"]["text"], kinds(found)["mine"]["saving_ns"]) == ("At 30.0%.", CYCLES / 4)
    assert "mine.txt:8: leaving out a sentence of mine: l2_lod" in result.stderr


@pytest.mark.parametrize("arch", ["gfx908", "gfx90a", "gfx942", "gfx950"])
def test_diagnose_takes_three_passes(tmp_path, arch):
    result = pmctap("run", "--dry-run", "--arch", arch, "-c", "diagnose", cwd=tmp_path)
    assert f"{arch}: 3 passes" in result.stdout and not result.stderr


def test_a_run_with_diagnose_is_settled(tmp_path):
    run([*gpu(), PMCTAP, "run", "-c", "diagnose", "--", workload("vcopy"), "--elements", 4096, "--launches", 3],
        tmp_path)
    group = as_json(tmp_path / "pmctap-out")["groups"][0]
    assert "busiest_load" in group["metrics"] and group["settle_with"] is None
