#!/usr/bin/env python3
"""Measures what --passes kernel adds to a launch on the virtual GPU, against the memory that the program has, that the
kernel reaches and that it writes. The kernel's own runs are taken off, since the interpreter makes them slow."""
import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

MIB = 1 << 20
# Four of the L2's events make a pass.
PASSES = 3
COUNTERS = ",".join(f"TCC[0]:{event}" for event in range(1, 4 * PASSES + 1))
# Other memory, reached and written, in MiB.
CASES = [(0, 1, 1 / 64), (256, 1, 1 / 64), (1024, 1, 1 / 64), (0, 16, 1 / 64), (0, 64, 1 / 64),
         (0, 64, 4), (0, 64, 16)]


def launches(build: Path, sizes: tuple[float, ...], options: list[str]) -> list[float]:
    """The seconds of each launch, until the program knows that it has ended."""
    variables = {name: str(int(size * MIB)) for name, size in zip(("OTHER_BYTES", "BYTES", "WRITTEN"), sizes)}
    with tempfile.TemporaryDirectory() as folder:
        command = [build / "bin/vgpu", "--counters", "fingerprint", "--", build / "bin/pmctap", "run", "--quiet",
                   "-c", COUNTERS, *options, "--", build / "tests/workloads/replayed", "sized"]
        result = subprocess.run([str(word) for word in command], cwd=folder, env={**os.environ, **variables},
                                check=True, text=True, capture_output=True)
    if "not replayed" in result.stderr:
        raise SystemExit(result.stderr)
    return [float(line.split()[1]) for line in result.stdout.splitlines() if line.startswith("took")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build")
    parser.add_argument("--cache", choices=["flush", "keep"], default="flush")
    options = parser.parse_args()
    print(f"{PASSES} passes, so {PASSES + 1} runs. Sizes in MiB, times in ms.")
    print(f"{'other':>7} {'reached':>8} {'written':>8} {'one run':>9} {'added at first':>15} {'added later':>12}")
    for sizes in CASES:
        rotated = launches(options.build.resolve(), sizes, [])
        replayed = launches(options.build.resolve(), sizes, ["--passes", "kernel", "--cache", options.cache])
        run = statistics.median(rotated[1:])
        first, later = replayed[0] - rotated[0] - PASSES * run, statistics.median(replayed[1:]) - (PASSES + 1) * run
        print(f"{sizes[0]:7} {sizes[1]:8} {sizes[2]:8.2f} {run * 1e3:9.1f} {first * 1e3:15.1f} {later * 1e3:12.1f}",
              flush=True)


if __name__ == "__main__":
    main()
