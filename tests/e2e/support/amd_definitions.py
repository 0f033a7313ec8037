"""What a column must hold in fingerprint mode, worked out from AMD's own definition files without any of pmctap."""
import functools
import operator
import re
import statistics

import pytest
import yaml

from harness import SDK, reference_data
from virtual_chips import CHIPS, fingerprints, instances

# What AMD has corrected since the reference data's files, and the events of XF32 that it does not list for gfx942.
CORRECTIONS = {
    "gfx942": {
        "BANDWIDTH_EA": "(1024*WRITE_SIZE+64*(TCC_EA0_RDREQ_sum+TCC_BUBBLE_sum))/reduce(GRBM_GUI_ACTIVE,max)",
        "SQ_INSTS_VALU_MFMA_MOPS_XF32": ("SQ", 54)},
    "gfx950": {
        "FETCH_SIZE": "(TCC_EA0_RDREQ_32B_sum+2*TCC_EA0_RDREQ_64B_sum+4*TCC_EA0_RDREQ_128B_sum)/32",
        "BANDWIDTH_EA": "(1024*WRITE_SIZE+64*(TCC_EA0_RDREQ_64B_sum+2*TCC_EA0_RDREQ_128B_sum))"
                        "/reduce(GRBM_GUI_ACTIVE,max)"},
    "gfx1201": {
        "GL2C_EA_RDREQ_256B": ("GL2C", 149),
        "FETCH_SIZE": "(GL2C_EA_RDREQ_32B_sum+2*GL2C_EA_RDREQ_64B_sum+4*GL2C_EA_RDREQ_128B_sum"
                      "+8*reduce(GL2C_EA_RDREQ_256B,sum))/32"},
}
CORRECTIONS["gfx940"] = {"SQ_INSTS_VALU_MFMA_MOPS_XF32": ("SQ", 54)}
# What RDNA's presets add to AMD's metrics, as docs/counters.md describes it. A SIMD holds 16 waves.
OF_RDNA = {
    "VALUInsts": "reduce(SQ_INSTS_VALU,sum)/reduce(SQ_WAVES,sum)",
    "SALUInsts": "reduce(SQ_INSTS_SALU,sum)/reduce(SQ_WAVES,sum)",
    "LDS_CONFLICT_RATE": "100*reduce(SQC_LDS_BANK_CONFLICT,sum)/reduce(SQC_LDS_IDX_ACTIVE,sum)",
    "WAVES_PER_CU": "reduce(SQ_WAVE_CYCLES,sum)/GRBM_GUI_ACTIVE/(simd_count/simd_per_cu)",
    "OCCUPANCY": "100*reduce(SQ_WAVE_CYCLES,sum)/GRBM_GUI_ACTIVE/simd_count/16",
}
REDUCTIONS = {"sum": sum, "avr": statistics.fmean, "min": min, "max": max}


@functools.cache
def sdk_counters():
    text = (reference_data() / "counters/sdk-schema1/counter_defs.yaml").read_text()
    return yaml.load(text, yaml.CSafeLoader)["rocprofiler-sdk"]["counters"]


@functools.cache
def sdk_definitions(arch):
    """From a name to its formula, or to its block and event."""
    return {counter["name"]: entry.get("expression") or (entry["block"], entry["event"])
            for counter in sdk_counters() for entry in counter["definitions"] if arch in entry["architectures"]}


@functools.cache
def definitions(arch):
    """The SDK's, and for gfx908 the further events, and sums of all their channels, that rocprof-compute brings."""
    more = {f"{level}_ACCUM": f"accumulate('{level}',HIGH_RES)"
            for level in ("SQ_LEVEL_WAVES", "SQ_INST_LEVEL_LDS", "SQC_DCACHE_INFLIGHT_LEVEL",
                          "SQC_ICACHE_INFLIGHT_LEVEL")}
    more |= OF_RDNA if arch.startswith("gfx1") else {}
    if arch == "gfx908":
        text = "".join(path.read_text() for path in (reference_data() / "counters/v1-gfx908").glob("*.xml"))
        for name, block, event in re.findall(r'name="(\w+)"\s+block=(\w+)\s+event=(\d+)', text):
            more[name] = (block, int(event))
        for name, counter in re.findall(r'name="(\w+)"\s+expr=sum\((\w+),32\)', text):
            more[name] = f"reduce({counter},sum)"
    return more | sdk_definitions(arch) | CORRECTIONS.get(arch, {})


def counter_cells(row):
    names = list(row)
    return {name: row[name] for name in names[names.index("obj") + 1:names.index("DispatchNs")]}


class Samples(list):
    """The SDK calculates sample by sample, and a single value stands for all."""

    def combine(self, other, operation):
        others = other if isinstance(other, list) else [other]
        count = max(len(self), len(others))
        return Samples(operation(self[i % len(self)], others[i % len(others)]) for i in range(count))


for _name in ("add", "sub", "mul", "truediv"):
    _apply = getattr(operator, _name)
    setattr(Samples, f"__{_name}__", lambda self, other, apply=_apply: self.combine(other, apply))
    setattr(Samples, f"__r{_name}__", lambda self, other, apply=_apply: self.combine(other, lambda a, b: apply(b, a)))


def is_read(chip, block, instance):
    """Of the blocks of compute units, the SDK reads one instance more than an engine has on average."""
    by_unit = SDK and chip.generation == 9 and block in ("TA", "TD", "TCP")
    return not by_unit or instance <= -(-chip.units // (chip.xccs * chip.engines))


class Fingerprints(dict):
    """The names of one chip's formulas, for one dispatch."""

    def __init__(self, name, grid):
        chip = self.chip = CHIPS[name]
        simds, arrays, lanes = (4, 1, 64) if chip.generation == 9 else (2, 2, 32)
        super().__init__(REDUCTIONS, simd_count=simds * chip.units, simd_per_cu=simds, wave_front_size=lanes,
                         array_count=chip.xccs * chip.engines * arrays, simd_arrays_per_engine=arrays,
                         HIGH_RES="SQ_ACCUM_PREV_HIRES" if chip.generation == 9 else "SQ_ACCUM_PREV",
                         LOW_RES="SQ_ACCUM_PREV",
                         reduce=lambda samples, reduction: Samples([reduction(samples)]),
                         accumulate=lambda level, accumulator: self[accumulator])
        self.definitions = definitions(chip.arch)
        self.grid = grid

    def samples(self, name, channel=None):
        block, event = self.definitions[name]
        count = instances(self.chip, block)
        return Samples(sample for xcc in range(self.chip.xccs) for instance in range(count)
                       if channel in (None, instance + count * xcc) and is_read(self.chip, block, instance)
                       for sample in fingerprints(self.chip, self.grid, block, event, xcc, instance))

    def __missing__(self, name):
        definition = self.definitions[name]
        return eval(definition, {}, self) if isinstance(definition, str) else self.samples(name)

    def column(self, name):
        """An int for a counter, a float for a metric."""
        base, _, channel = name.rstrip("]").partition("[")
        if not isinstance(self.definitions[base], str):
            return sum(self.samples(base, int(channel) if channel else None))
        value = self[base]
        return float(sum(value) if isinstance(value, list) else value)

    def assert_row(self, row):
        for name, cell in counter_cells(row).items():
            value = self.column(name)
            if isinstance(value, int):
                assert cell == str(value), name
            else:
                assert float(cell) == pytest.approx(value, rel=1e-13), name
