"""The virtual GPU's chips and their fingerprints, as docs/virtual-gpu.md gives them."""
from collections import namedtuple
from pathlib import Path

import pytest
from harness import RUNTIME_PATH

# Engines and channels are those of one XCC.
Chip = namedtuple("Chip", "arch generation xccs engines channels units")
CHIPS = {
    "gfx908": Chip("gfx908", 9, 1, 8, 32, 120),
    "gfx90a": Chip("gfx90a", 9, 1, 8, 32, 104),
    "gfx940": Chip("gfx940", 9, 6, 4, 16, 228),
    "gfx942": Chip("gfx942", 9, 8, 4, 16, 304),
    "gfx942-cpx": Chip("gfx942", 9, 1, 4, 16, 38),
    "gfx942-apu": Chip("gfx942", 9, 6, 4, 16, 228),
    "gfx950": Chip("gfx950", 9, 8, 4, 16, 256),
    "gfx1100": Chip("gfx1100", 11, 1, 6, 24, 96),
    "gfx1201": Chip("gfx1201", 12, 1, 4, 32, 64),
}
ARRAYS, WGPS = 2, 4  # on RDNA, in each engine and in each array

# Its number in the fingerprint, aqlprofile's id, its counters, and by generation where it is and how many are there.
Block = namedtuple("Block", "number id slots layouts")
EVERY = (9, 11, 12)
BLOCKS = {
    "CPC": Block(1, 0, 2, dict.fromkeys(EVERY, ("xcc", 1))),
    "CPF": Block(2, 1, 2, dict.fromkeys(EVERY, ("xcc", 1))),
    "GDS": Block(3, 2, 4, dict.fromkeys((9, 11), ("xcc", 1))),
    "GRBM": Block(4, 3, 2, dict.fromkeys(EVERY, ("xcc", 1))),
    "SPI": Block(5, 5, 6, dict.fromkeys(EVERY, ("engine", 1))),
    "SQ": Block(6, 6, 8, {9: ("engine", 1), 11: ("wgp", 1), 12: ("wgp", 1)}),
    "TA": Block(7, 10, 2, {9: ("engine", 16), 11: ("engine", 16), 12: ("wgp", 2)}),
    "TCA": Block(8, 11, 4, {9: ("xcc", 32)}),
    "TCC": Block(9, 12, 4, {9: ("xcc", None)}),
    "TCP": Block(10, 13, 4, {9: ("engine", 16), 11: ("array", 16), 12: ("wgp", 2)}),
    "TD": Block(11, 14, 2, {9: ("engine", 16), 12: ("wgp", 2)}),
    "GL1C": Block(12, 27, 4, dict.fromkeys((11, 12), ("array", 4))),
    "GL2A": Block(13, 28, 4, {11: ("xcc", 32), 12: ("xcc", 4)}),
    "GL2C": Block(14, 29, 4, dict.fromkeys((11, 12), ("xcc", 32))),
    "SQG": Block(15, 53, 8, {12: ("engine", 1)}),
}


def instances(chip, block):
    """As many as aqlprofile reads in each XCC, which is 0 for a block that the chip lacks."""
    _, count = BLOCKS[block].layouts.get(chip.generation, (None, 0))
    return chip.channels if count is None else count


def fingerprints(chip, grid, block, event, xcc, instance):
    """The samples of one instance after one kernel, in aqlprofile's order."""
    if block == "GL2C" and instance >= chip.channels:
        return [0]
    place, _ = BLOCKS[block].layouts[chip.generation]
    base = grid * 10**8 + BLOCKS[block].number * 10**6 + event * 1000 + xcc * 16 + instance
    bits = 32 if block == "SQ" and chip.generation > 9 else 64
    return [(base + engine * 100 + array * 50 + wgp * 4) % 2**bits
            for engine in range(1 if place == "xcc" else chip.engines)
            for array in range(ARRAYS if place in ("array", "wgp") else 1)
            for wgp in range(WGPS if place == "wgp" else 1)]


def from_other_runtime(library):
    paths = [Path(folder) / library for folder in RUNTIME_PATH.split(":") if folder]
    return next((path.resolve() for path in paths if path.exists()), None)


def runtime_knows_gfx940():
    """ROCm 6 does, whose HSA libraries have the versions 1.12 to 1.15. 5.2 does not yet, and 7 no longer."""
    runtime = from_other_runtime("libhsa-runtime64.so.1")
    return runtime and 12 <= int(runtime.name.split(".")[3]) <= 15


def need_chip(name, program):
    """Returns the chip, or skips the test where this ROCm cannot run the program on it."""
    chip = CHIPS[name]
    if f"amdhsa--{chip.arch}".encode() not in program.read_bytes():
        pytest.skip(f"this hipcc does not compile for {chip.arch}")
    if name == "gfx940" and not runtime_knows_gfx940():
        pytest.skip("only the runtime of ROCm 6 knows gfx940")
    return chip
