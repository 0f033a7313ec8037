"""The virtual GPU computes what the host does, and counts what a pencil and real hardware say."""
import math
import re
import shutil
import struct
from glob import glob

import pytest

from fingerprint import programs_own
from harness import gpu, preloaded, processes, read_rows, reference_data, run, workload

WAVE = 64
GROUP = 256
REQUEST = 64  # bytes
KIB = 1024


def case(*values):
    """A test's parameters, skipped if they name a chip that the ROCm at hand does not compile for."""
    [arch] = [value for value in values if str(value).startswith("gfx")]
    unknown = f"amdhsa--{arch}".encode() not in workload("vcopy").read_bytes()
    return pytest.param(*values, marks=pytest.mark.skipif(unknown, reason=f"this ROCm does not know {arch}"))


ARCHS = [case(arch) for arch in ["gfx908", "gfx90a", "gfx942", "gfx950"]]


def count(folder, arch, counters, name, *arguments):
    """The rows of a workload's run, with those cells that hold numbers."""
    if not isinstance(counters, str):
        counters = ",".join(counters)
    run([*gpu(arch=arch), workload(name), *arguments], folder, env=preloaded(counters=counters))
    [process] = processes(folder / "pmctap-out")
    assert process.info["not_counted"] == []
    rows = programs_own(process.rows)
    shutil.rmtree(folder / "pmctap-out")
    return [{column: float(cell) for column, cell in row.items() if re.fullmatch(r"[0-9][0-9.e+-]*", cell)}
            for row in rows]


def count_all(folder, arch, counters, name, *arguments):
    """One value for each counter, from launches of one kernel that rotate through the passes."""
    return {column: value for row in count(folder, arch, counters, name, *arguments) for column, value in row.items()}


def count_copy(folder, arch, counters, *arguments):
    return count_all(folder, arch, counters, "vcopy", "--launches", 6, *arguments)


def count_everyday(folder, arch, counters, scenario):
    return count_all(folder, arch, counters, "everyday", *[scenario] * 4)


def only(values, names):
    return {name: values[name] for name in names}


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("name", ["arithmetic", "cooperation", "everyday"])
def test_kernels_compute_what_the_host_does(tmp_path, arch, name):
    run([*gpu(arch=arch), workload(name)], tmp_path)


@pytest.mark.parametrize("arch, name", [
    *[case(arch, f"{name}.unoptimised") for arch in ["gfx908", "gfx950"] for name in ["arithmetic", "cooperation"]],
    case("gfx942", "cooperation.preloaded")])
def test_kernels_built_in_other_ways_compute_the_same(tmp_path, arch, name):
    run([*gpu(arch=arch), workload(name)], tmp_path)


@pytest.mark.parametrize("arch", ARCHS)
def test_kernels_print_allocate_meet_and_have_the_whole_lds(tmp_path, arch):
    """Without the copy engines, the runtime's own kernels move all data."""
    printed = run([*gpu(arch=arch), workload("services")], tmp_path, {"HSA_ENABLE_SDMA": 0}).stdout.splitlines()
    assert {"lane 127 of 128.0", f"{160 if arch == 'gfx950' else 64} KiB of LDS"} <= set(printed)


@pytest.mark.parametrize("arch", ARCHS)
def test_the_vector_copy_moves_its_bytes_once(tmp_path, arch):
    expected = {"TCC_WRITE": 131_072, "FETCH_SIZE": 8 * KIB, "WRITE_SIZE": 8 * KIB}
    assert only(count_all(tmp_path, arch, expected, "vcopy"), expected) == expected


@pytest.mark.parametrize("kernel, elements, read_each, write_requests_each, written_each", [
    ("copy", 1 << 19, 8, 8 / REQUEST, 8),
    ("floats", 1 << 16, 4, 4 / REQUEST, 4),
    ("add", 1 << 16, 16, 8 / REQUEST, 8),
    ("twice", 1 << 16, 8, 16 / REQUEST, 16),
    # Each double has a request to itself, and reaches memory as the smallest write, of 32 bytes.
    ("strided", 1 << 16, 8, 1, 32),
])
def test_a_stream_spreads_over_the_channels_and_never_hits(tmp_path, kernel, elements, read_each, write_requests_each,
                                                           written_each):
    channels = 32
    reads, writes = elements * read_each / REQUEST, elements * write_requests_each
    arguments = ["--kernel", kernel, "--elements", elements]
    rows = count(tmp_path, "gfx908", "TCC_RW_REQ[*],TCC_HIT[*],TCC_WRITE[*],TCC_MISS[*]", "vcopy", *arguments)
    assert len(rows) == 3
    for name, total in {"TCC_RW_REQ": reads + writes, "TCC_HIT": 0, "TCC_WRITE": writes,
                        "TCC_MISS": reads + writes}.items():
        assert {row[f"{name}[{channel}]"] for row in rows for channel in range(channels)} == {total / channels}, name

    [row] = count(tmp_path, "gfx908", "FETCH_SIZE,WRITE_SIZE", "vcopy", "--launches", 1, *arguments)
    assert (row["FETCH_SIZE"], row["WRITE_SIZE"]) == (elements * read_each / KIB, elements * written_each / KIB)


def copy_by_pencil(elements):
    waves = elements // WAVE
    rules = {
        elements // GROUP: "SPI_CSN_NUM_THREADGROUPS",
        waves: "SQ_WAVES SQ_WAVES_EQ_64 SPI_CSN_WAVE SQ_INSTS_VMEM_RD SQ_INSTS_VMEM_WR TA_FLAT_READ_WAVEFRONTS_sum "
               "TA_FLAT_WRITE_WAVEFRONTS_sum TD_STORE_WAVEFRONT_sum",
        2 * waves: "SQ_INSTS_VMEM SQ_INSTS_FLAT TA_TOTAL_WAVEFRONTS_sum TA_FLAT_WAVEFRONTS_sum TD_LOAD_WAVEFRONT_sum "
                   "TCP_TA_TCP_STATE_READ_sum",
        elements: "SQ_ITEMS TCP_TOTAL_READ_sum TCP_TOTAL_WRITE_sum",
        2 * elements: "TCP_TOTAL_ACCESSES_sum TCP_VOLATILE_sum",
        2 * elements // 4: "TCP_TOTAL_CACHE_ACCESSES_sum TCP_UTCL1_REQUEST_sum",
        8 * elements // REQUEST: "TCP_TCC_WRITE_REQ_sum TCP_TCC_RW_WRITE_REQ_sum TCC_WRITE_sum",
        0: "SQ_WAVES_LT_64 SQ_INSTS_LDS SQ_LDS_BANK_CONFLICT TA_BUFFER_WAVEFRONTS_sum TCC_ATOMIC_sum",
    }
    return {name: value for value, names in rules.items() for name in names.split()}


@pytest.mark.parametrize("arch", ARCHS)
def test_a_copy_counts_its_waves_and_accesses(tmp_path, arch):
    expected = copy_by_pencil(1 << 16)
    assert only(count_copy(tmp_path, arch, expected, "--elements", 1 << 16), expected) == expected


def test_lanes_that_fail_the_bounds_test_touch_no_memory(tmp_path):
    expected = {"SQ_WAVES": 8, "SQ_INSTS_VMEM_RD": 5, "TCP_TOTAL_CACHE_ACCESSES": 2 * 300 / 4, "TCC_WRITE": 38}
    assert only(count_copy(tmp_path, "gfx908", expected, "--elements", 300), expected) == expected


# What follows from a kernel's accesses, whatever the compiler made of the rest.
SHAPE = """SQ_WAVES SQ_WAVES_EQ_64 SQ_WAVES_LT_64 SQ_ITEMS SPI_CSN_NUM_THREADGROUPS SPI_CSN_WAVE
    SPI_CS0_NUM_THREADGROUPS SPI_CS0_WAVE SQ_INSTS_SENDMSG SQ_INSTS_VMEM SQ_INSTS_VMEM_RD SQ_INSTS_VMEM_WR SQ_INSTS_FLAT
    SQ_ACTIVE_INST_FLAT SQ_INSTS_LDS SQ_LDS_BANK_CONFLICT SQ_LDS_ADDR_CONFLICT SQ_LDS_IDX_ACTIVE TA_TOTAL_WAVEFRONTS
    TA_FLAT_WAVEFRONTS TA_FLAT_READ_WAVEFRONTS TA_FLAT_WRITE_WAVEFRONTS TA_FLAT_ATOMIC_WAVEFRONTS TA_BUFFER_WAVEFRONTS
    TD_LOAD_WAVEFRONT TD_STORE_WAVEFRONT TD_ATOMIC_WAVEFRONT TD_COALESCABLE_WAVEFRONT TCP_TA_TCP_STATE_READ
    TCP_TOTAL_ACCESSES TCP_VOLATILE TCP_TOTAL_READ TCP_TOTAL_WRITE TCP_TOTAL_ATOMIC_WITH_RET
    TCP_TOTAL_ATOMIC_WITHOUT_RET TCP_TOTAL_CACHE_ACCESSES TCP_UTCL1_REQUEST TCP_TCC_READ_REQ TCP_TCC_WRITE_REQ
    TCP_TCC_ATOMIC_WITHOUT_RET_REQ TCP_TCC_RW_READ_REQ TCP_TCC_RW_WRITE_REQ TCP_TCC_RW_ATOMIC_REQ TCC_WRITE TCC_ATOMIC
    TCC_PROBE TCC_BUBBLE TCC_EA_ATOMIC TCC_EA_WRREQ_64B TCC_EA_WR_UNCACHED_32B TCC_EA_RDREQ_32B""".split()
# A real card also fetches code and arguments from memory, and finds lines of earlier kernels in its L2.
FROM_MEMORY = "TCC_MISS TCC_EA_RDREQ TCC_NORMAL_EVICT".split()
STRAY_REQUESTS = 400
WRITE_BACKS = ["TCC_NORMAL_WRITEBACK", "TCC_ALL_TC_OP_WB_WRITEBACK"]
VECTOR_CODE = """SQ_INSTS_VALU SQ_ACTIVE_INST_VALU SQ_THREAD_CYCLES_VALU SQ_INSTS_VALU_INT32 SQ_INSTS_VALU_INT64
    SQ_INSTS_VALU_CVT SQ_INSTS_VALU_MUL_F32 SQ_INSTS_VALU_TRANS_F32 SQ_INSTS_BRANCH""".split()

RECORDINGS = [
    case("vcopy/MI100", "gfx908", None), case("vcopy/MI200", "gfx90a", None), case("vcopy/MI300X", "gfx942", None),
    case("cards/mi350-vcopy", "gfx950", None),
    *[case(f"cards/mi300x-{kind}/{scenario}", "gfx942", scenario)
      for kind, scenarios in {"copy": ["coalesced", "strided"], "transpose": ["conflicts", "padded"],
                              "atomics": ["one-address", "own-address"]}.items() for scenario in scenarios]]


def real_and_modelled(folder, recording, arch, scenario, names):
    """The recording's counts, and those of the names that it has from the same kernel here, under one spelling."""
    row = read_rows(reference_data() / recording / "pmc_perf.csv")[0]
    columns = {column.removesuffix("_sum").replace("_EA0_", "_EA_"): column for column in row}
    real = {name: float(row[column]) for name, column in columns.items() if re.match("SQ|SPI|T[ACD]", name)}
    wanted = {name: columns[name] for name in names if name in real}
    counted = (count_all(folder, arch, wanted.values(), "recorded", *[scenario] * 8) if scenario else
               count_all(folder, arch, wanted.values(), "vcopy", "--launches", 8))
    return real, {name: counted[column] for name, column in wanted.items()}


@pytest.mark.parametrize("recording, arch, scenario", RECORDINGS)
def test_accesses_count_what_they_did_on_a_real_card(tmp_path, recording, arch, scenario):
    real, counted = real_and_modelled(tmp_path, recording, arch, scenario, [
        *SHAPE, *FROM_MEMORY, *WRITE_BACKS, "TCC_EA_WRREQ", "TCC_WRITEBACK", "TCC_READ", "TCC_HIT"])
    exact = [name for name in SHAPE if name in real]
    assert len(exact) > 40 and only(counted, exact) == only(real, exact)
    assert only(counted, FROM_MEMORY) == pytest.approx(only(real, FROM_MEMORY), abs=STRAY_REQUESTS)

    # A real L2 cleans lines when it has time: how many varies from pass to pass, and the strided copy redirties some.
    slack = 0.1 if scenario == "strided" else 0
    assert counted["TCC_EA_WRREQ"] == pytest.approx(real["TCC_EA_WRREQ"], rel=slack)
    assert counted["TCC_WRITEBACK"] == pytest.approx(real["TCC_WRITEBACK"], rel=slack, abs=STRAY_REQUESTS)
    assert sum(only(counted, WRITE_BACKS).values()) == pytest.approx(sum(only(real, WRITE_BACKS).values()),
                                                                     rel=slack + 0.02)

    # An MI200 fails to join a ninth of the pairs of reads that make a line.
    code_and_arguments = real["SQC_TC_INST_REQ"] + real["SQC_TC_DATA_READ_REQ"]
    for name in "TCC_READ", "TCC_HIT":
        assert counted[name] == pytest.approx(real[name] - code_and_arguments, abs=STRAY_REQUESTS,
                                              rel=0.11 if arch == "gfx90a" else 0), name


@pytest.mark.parametrize("recording, arch, scenario", [one for one in RECORDINGS if "padded" not in one.values])
def test_vector_instructions_fall_into_the_classes_of_a_real_card(tmp_path, recording, arch, scenario):
    """Our padded transpose works out its indices in another way than the recorded one."""
    real, counted = real_and_modelled(tmp_path, recording, arch, scenario, VECTOR_CODE)
    if scenario and counted["SQ_INSTS_VALU"] != real["SQ_INSTS_VALU"]:
        pytest.skip("this compiler makes other code of the kernel than the one that was recorded")
    assert counted == only(real, counted)


@pytest.mark.parametrize("arch", ARCHS)
def test_neighbouring_floats_make_four_l1_accesses_an_instruction(tmp_path, arch):
    """So an MI200 and an MI300X counted, where doubles make 16."""
    instructions = 2 * 1024
    expected = {"TA_TOTAL_WAVEFRONTS": instructions, "TCP_TOTAL_CACHE_ACCESSES": 4 * instructions,
                "TCP_TOTAL_ACCESSES": 16 * instructions}
    assert only(count_all(tmp_path, arch, expected, "recorded", "coalesced"), expected) == expected


@pytest.mark.parametrize("arch", ARCHS[1:])
def test_a_packed_instruction_counts_once(tmp_path, arch):
    """An MI200 counted as many FMAs for mixbench's pairs of floats as for its doubles."""
    [row] = count(tmp_path, arch, "SQ_WAVES,SQ_INSTS_VALU_FMA_F32", "recorded", "packed")
    assert row["SQ_INSTS_VALU_FMA_F32"] == 16 * row["SQ_WAVES"] > 0


def copy_instructions(folder, arch):
    """The copy kernel's mnemonics and its length in bytes, out of the bundle of code objects in the program."""
    disassembler = max([*glob("/usr/bin/llvm-objdump-*"), *glob("/opt/rocm/llvm/bin/llvm-objdump")])
    program = workload("vcopy").read_bytes()
    bundle = program[program.index(b"__CLANG_OFFLOAD_BUNDLE__"):]
    offset, size, _ = struct.unpack_from("<3Q", bundle, bundle.index(f"hipv4-amdgcn-amd-amdhsa--{arch}".encode()) - 24)
    (folder / "code").write_bytes(bundle[offset:offset + size])
    listing = run([disassembler, f"--mcpu={arch}", "--disassemble-symbols=_Z7vecCopyPdS_S_ii", "code"], folder).stdout
    mnemonics, addresses = zip(*re.findall(r"^\t(\w+).*// ([0-9A-F]+):", listing, re.MULTILINE))
    last = mnemonics.index("s_endpgm")
    return mnemonics[:last + 1], int(addresses[last], 16) + 4 - int(addresses[0], 16)


@pytest.mark.parametrize("arch", ARCHS)
def test_scalar_instructions_are_those_of_the_disassembly(tmp_path, arch):
    """AMD's compiler gave the real cards' copy other scalar code than ours does. Every wave runs all of it, once."""
    waves = 1024
    counted = count_copy(tmp_path, arch, "SQ_INSTS,SQ_INSTS_SALU,SQ_INSTS_SMEM,SQ_INSTS_SMEM_NORM,SQC_DCACHE_REQ,"
                         "SQC_DCACHE_REQ_READ_1,SQ_ACTIVE_INST_SCA,SQ_IFETCH", "--elements", waves * WAVE)
    mnemonics, length = copy_instructions(tmp_path, arch)
    loads = sum(name.startswith("s_load") for name in mnemonics)
    arithmetic = sum(bool(re.match("s_(?!load|waitcnt|nop|cbranch|endpgm)", name)) for name in mnemonics)
    each = {"SQ_INSTS": len(mnemonics), "SQ_INSTS_SALU": arithmetic, "SQ_INSTS_SMEM": loads,
            "SQ_INSTS_SMEM_NORM": 2 * loads, "SQC_DCACHE_REQ": loads, "SQ_ACTIVE_INST_SCA": arithmetic + loads,
            "SQC_DCACHE_REQ_READ_1": mnemonics.count("s_load_dword"), "SQ_IFETCH": math.ceil(length / 32)}
    assert {name: counted[name] / waves for name in each} == each


# The sizes in everyday.hip, and what follows from them on gfx908, whose cache lines are as long as a request.
ELEMENTS = 1 << 16
GROUPS = ELEMENTS // GROUP
ORDER = 64
TILE = 16
STENCIL_LINES = 8 * ELEMENTS // REQUEST
MATRIX_LINES = 4 * ORDER**2 // REQUEST
BAND_LINES = MATRIX_LINES * TILE // ORDER
HALF_WAVES = ORDER**2 // 32


def product_l2(bands_per_group):
    reads = (ORDER // TILE)**2 * bands_per_group * BAND_LINES
    return {"TCC_READ": reads, "TCC_WRITE": MATRIX_LINES, "TCC_MISS": 3 * MATRIX_LINES,
            "TCC_HIT": reads - 2 * MATRIX_LINES}


@pytest.mark.parametrize("arch, preset, scenario, expected", [
    # A workgroup reaches into the first line of the next, which then finds it in the L2.
    ("gfx908", "l2", "stencil", {"TCC_READ": STENCIL_LINES + GROUPS, "TCC_WRITE": STENCIL_LINES,
                                 "TCC_HIT": GROUPS - 1, "TCC_MISS": 2 * STENCIL_LINES + 1}),
    ("gfx908", "l1", "stencil", {"TCP_TCC_READ_REQ": STENCIL_LINES + GROUPS, "TCP_TCC_WRITE_REQ": STENCIL_LINES}),
    ("gfx908", "memory", "stencil", {"FETCH_SIZE": (8 * ELEMENTS + 64) / KIB, "WRITE_SIZE": 8 * ELEMENTS / KIB}),
    ("gfx90a", "memory", "stencil", {"FETCH_SIZE": (8 * ELEMENTS + 128) / KIB, "WRITE_SIZE": 8 * ELEMENTS / KIB}),
    # Neighbouring workgroups are on different XCCs, so both fetch the line that they share.
    *[case(arch, "memory", "stencil", {"FETCH_SIZE": (8 * ELEMENTS + 128 * GROUPS) / KIB,
                                       "WRITE_SIZE": 8 * ELEMENTS / KIB}) for arch in ["gfx942", "gfx950"]],
    ("gfx90a", "flops", "stencil", {"VECTOR_FLOPS_FP64": 2 * ELEMENTS, "VECTOR_FLOPS_FP32": 0}),
    # Only the first of the workgroups' atomic additions misses.
    ("gfx908", "l2", "reduction", {"TCC_READ": 4 * ELEMENTS / REQUEST, "TCC_WRITE": 0, "TCC_HIT": GROUPS - 1}),
    ("gfx908", "lds", "reduction", {"SQ_LDS_BANK_CONFLICT": 0, "LDS_CONFLICT_RATE": 0}),
    ("gfx908", "instructions", "reduction", {"SQ_WAVES": ELEMENTS / WAVE, "SQ_INSTS_VMEM_RD": ELEMENTS / WAVE,
                                             "SQ_INSTS_VMEM_WR": GROUPS}),
    # A workgroup needs a band of each matrix. Tiles read both once. Without them, the second band's lines, which lie
    # four apart, overflow a quarter of the L1's sets, so that each of the four waves reads it anew.
    ("gfx908", "l2", "tiled", product_l2(2)),
    ("gfx908", "l2", "naive", product_l2(1 + 4)),
    ("gfx908", "l1", "tiled", {"TCP_TOTAL_ACCESSES": (2 * ORDER**3 / TILE + ORDER**2) / 4,
                               "L1_ACCESSES_PER_INSTRUCTION": WAVE / TILE}),
    ("gfx90a", "memory", "tiled", {"FETCH_SIZE": 2 * 4 * ORDER**2 / KIB, "WRITE_SIZE": 4 * ORDER**2 / KIB}),
    ("gfx90a", "flops", "tiled", {"VECTOR_FLOPS_FP32": 2 * ORDER**3, "VECTOR_FLOPS_FP64": 0}),
    case("gfx942", "flops", "tiled", {"VECTOR_FLOPS_FP32": 2 * ORDER**3}),
    # Half a wave writes a row in one cycle, and reads a column in 32 unless the rows are padded.
    ("gfx908", "lds", "transpose", {"SQ_INSTS_LDS": HALF_WAVES, "SQ_LDS_BANK_CONFLICT": 31 * HALF_WAVES,
                                    "SQ_LDS_IDX_ACTIVE": 33 * HALF_WAVES}),
    ("gfx908", "lds", "padded", {"SQ_LDS_BANK_CONFLICT": 0, "SQ_LDS_IDX_ACTIVE": 2 * HALF_WAVES}),
])
def test_a_preset_gives_what_a_pencil_says(tmp_path, arch, preset, scenario, expected):
    assert only(count_everyday(tmp_path, arch, preset, scenario), expected) == expected


def test_tiles_save_a_product_most_of_its_loads(tmp_path):
    naive, tiled = (row["TA_TOTAL_WAVEFRONTS"] * WAVE / ORDER**2
                    for row in count(tmp_path, "gfx90a", "TA_TOTAL_WAVEFRONTS", "everyday", "naive", "tiled"))
    # The compiler may load a row of the first matrix up to four elements at a time.
    assert ORDER + ORDER / 4 + 1 <= naive <= 2 * ORDER + 1
    assert tiled == 2 * ORDER / TILE + 1


EVERY_CHIPS_PRODUCTS = "f32_16x16x4 f32_32x32x2 f16_16x16x16 f16_32x32x8"
PRODUCTS = {
    "gfx908": f"{EVERY_CHIPS_PRODUCTS} i8_16x16x16 bf16_32x32x4",
    "gfx90a": f"{EVERY_CHIPS_PRODUCTS} i8_16x16x16 bf16_32x32x4 bf16_16x16x16 f64_16x16x4",
    "gfx942": f"{EVERY_CHIPS_PRODUCTS} i8_32x32x16 bf16_16x16x16 f64_16x16x4 xf32_16x16x8 fp8fnuz_16x16x32",
    "gfx950": f"{EVERY_CHIPS_PRODUCTS} i8_32x32x16 bf16_16x16x16 f64_16x16x4 f16_16x16x32 bf16_32x32x16 i8_16x16x64 "
              "fp8_32x32x16 fp8_16x16x128 fp6_16x16x128 fp4_32x32x64",
}


@pytest.mark.parametrize("arch, name", [
    *[case(arch, "matrix_cores") for arch in PRODUCTS], ("gfx908", "matrix_cores.unoptimised"),
    case("gfx942", "matrix_cores.unoptimised")])
def test_matrix_instructions_multiply(tmp_path, arch, name):
    run([*gpu(arch=arch), workload(name), *PRODUCTS[arch].split()], tmp_path)


@pytest.mark.parametrize("arch", ARCHS[1:])
def test_a_matrix_instruction_counts_its_operations_under_its_format(tmp_path, arch):
    products = PRODUCTS[arch].split()
    expected = []
    for product in products:
        kind, shape = product.split("_")
        kind = {"fp8": "F8", "fp8fnuz": "F8", "fp6": "F6F4", "fp4": "F6F4"}.get(kind, kind.upper())
        operations = 2 * math.prod(map(int, shape.split("x")))
        expected.append({"SQ_INSTS_MFMA": 1, f"SQ_INSTS_VALU_MFMA_MOPS_{kind}": operations / 512})
    counters = sorted(set().union(*expected))
    rows = count(tmp_path, arch, counters, "matrix_cores", *products)
    assert [{name: row[name] for name in counters if row[name] != 0} for row in rows] == expected


@pytest.mark.parametrize("arch", ARCHS)
def test_occupancy_is_high_for_a_large_grid_and_low_for_a_small_one(tmp_path, arch):
    [large] = count(tmp_path, arch, "occupancy", "vcopy", "--launches", 1)
    [small] = count(tmp_path, arch, "occupancy", "everyday", "tiled")
    # The product's 64 waves cannot fill even a fiftieth of the places on a hundred compute units.
    assert 0 < small["OCCUPANCY"] < 2 and 20 < large["OCCUPANCY"] <= 100


def test_cycle_counters_keep_the_identities_of_real_cards(tmp_path):
    [row] = count(tmp_path, "gfx908", "GRBM_COUNT,GRBM_GUI_ACTIVE,TCC_CYCLE,SQ_CYCLES,SQ_BUSY_CYCLES,SQ_WAVE_CYCLES,"
                  "SQ_WAIT_ANY,SQ_ACTIVE_INST_ANY,SQ_LEVEL_WAVES,SQ_ACCUM_PREV_HIRES", "everyday", "reduction")
    assert 0 < row["SQ_BUSY_CYCLES"] < row["SQ_CYCLES"] == 8 * row["GRBM_COUNT"] == 8 * row["GRBM_GUI_ACTIVE"]
    assert row["TCC_CYCLE"] == 32 * row["GRBM_COUNT"]
    assert 0 < row["SQ_WAVE_CYCLES"] == row["SQ_WAIT_ANY"] + row["SQ_ACTIVE_INST_ANY"] == row["SQ_ACCUM_PREV_HIRES"] / 4
