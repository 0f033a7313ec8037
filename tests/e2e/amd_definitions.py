"""What a column must hold in fingerprint mode, worked out from AMD's own definition files without any of pmctap."""
import functools
import operator
import re
import statistics

import yaml

from harness import reference_data
from virtual_chips import CHIPS

# Each block's code in a fingerprint, its instances (None: one per L2 channel), and whether it is per shader engine.
BLOCKS = {"CPC": (1, 1, False), "CPF": (2, 1, False), "GRBM": (4, 1, False), "SPI": (5, 1, True), "SQ": (6, 1, True),
          "TA": (7, 16, True), "TCA": (8, 32, False), "TCC": (9, None, False), "TCP": (10, 16, True),
          "TD": (11, 16, True)}
# What AMD has corrected since the reference data's files, and the events of XF32 that it does not list for gfx942.
CORRECTIONS = {
    "gfx942": {
        "BANDWIDTH_EA": "(1024*WRITE_SIZE+64*(TCC_EA0_RDREQ_sum+TCC_BUBBLE_sum))/reduce(GRBM_GUI_ACTIVE,max)",
        "SQ_INSTS_VALU_MFMA_MOPS_XF32": ("SQ", 54)},
    "gfx950": {
        "FETCH_SIZE": "(TCC_EA0_RDREQ_32B_sum+2*TCC_EA0_RDREQ_64B_sum+4*TCC_EA0_RDREQ_128B_sum)/32",
        "BANDWIDTH_EA": "(1024*WRITE_SIZE+64*(TCC_EA0_RDREQ_64B_sum+2*TCC_EA0_RDREQ_128B_sum))"
                        "/reduce(GRBM_GUI_ACTIVE,max)"},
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
    more = {"SQ_LEVEL_WAVES_ACCUM": "accumulate(SQ_LEVEL_WAVES,HIGH_RES)"}
    if arch == "gfx908":
        text = "".join(path.read_text() for path in (reference_data() / "counters/v1-gfx908").glob("*.xml"))
        for name, block, event in re.findall(r'name="(\w+)"\s+block=(\w+)\s+event=(\d+)', text):
            more[name] = (block, int(event))
        for name, counter in re.findall(r'name="(\w+)"\s+expr=sum\((\w+),32\)', text):
            more[name] = f"reduce({counter},sum)"
    return more | sdk_definitions(arch) | CORRECTIONS.get(arch, {})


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


class Fingerprints(dict):
    """The names of one chip's formulas, for one dispatch."""

    def __init__(self, name, grid):
        chip = CHIPS[name]
        self.xccs, self.engines, self.channels = chip.xccs, chip.engines, chip.channels
        super().__init__(REDUCTIONS, simd_count=4 * chip.units, simd_per_cu=4, array_count=self.xccs * self.engines,
                         simd_arrays_per_engine=1, wave_front_size=64,
                         HIGH_RES="SQ_ACCUM_PREV_HIRES", LOW_RES="SQ_ACCUM_PREV",
                         reduce=lambda samples, reduction: Samples([reduction(samples)]),
                         accumulate=lambda level, accumulator: self[accumulator])
        self.definitions = definitions(chip.arch)
        self.grid = grid

    def samples(self, name, channel=None):
        block, event = self.definitions[name]
        code, instances, is_per_engine = BLOCKS[block]
        instances = instances or self.channels
        return Samples(self.grid * 10**8 + code * 10**6 + event * 10**3 + engine * 100 + instance + 16 * xcc
                       for xcc in range(self.xccs) for instance in range(instances)
                       if channel in (None, instance + instances * xcc)
                       for engine in range(self.engines if is_per_engine else 1))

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
