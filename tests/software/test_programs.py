"""Software that was written without pmctap in mind behaves under it as it does alone, and each of its dispatches
has a row with its own counts. PMCTAP_TEST_SOFTWARE=all adds the slow programs, and a run of each without counters."""
import os
import re
from collections import Counter

import pytest

from cpu_support import CLOCK
from harness import PMCTAP, gpu, processes, read_rows, run
from programs import QUICK, SLOW
from virtual_chips import CHIPS, fingerprints, instances

EVERYTHING = {"quick": False, "all": True}[os.environ.get("PMCTAP_TEST_SOFTWARE") or "quick"]
TIMEOUT = 300


def expected_counts(arch, grid):
    chip = CHIPS[arch]

    def total(block, event):
        return sum(sum(fingerprints(chip, grid, block, event, xcc, instance))
                   for xcc in range(chip.xccs) for instance in range(instances(chip, block)))

    return {"SQ_WAVES": total("SQ", 4), "TCC_WRITE": total("TCC", 13)}


def observe(program, folder, name, prefix=()):
    """What the program printed, and the process, node and grid of each dispatch that the device saw. The HSA runtime's
    own copies are on a queue that it shows to no tool."""
    log = folder / f"{name}.dispatches"
    device = gpu(program.arch, program.gpus, "fingerprint", program.skip_kernels)
    result = run([*device[:-1], "--dispatch-log", log, "--", *prefix, *program.command], folder, program.env,
                 timeout=TIMEOUT)
    assert re.search(program.verdict, result.stdout, re.MULTILINE), result.stdout
    texts = [re.sub(r"(?m)^pmctap: .*\n", "", text) for text in (result.stdout, result.stderr)]
    lines = [line.split() for line in log.read_text().splitlines()]
    return ([re.sub(program.varying, "", text, flags=re.MULTILINE) for text in texts],
            Counter((pid, int(index) + 1, grid) for pid, index, _, grid, origin, _ in lines if origin != "hsa"))


def profile(program, folder, name, options, output_alone):
    output, dispatches = observe(program, folder, name, [PMCTAP, "run", "--strict", "-o", name, *options, "--"])
    rows = [row for process in processes(folder / name) for row in process.rows]
    assert Counter((row["pid"], int(row["GPU_ID"]), row["Grid_Size"]) for row in rows) == dispatches
    for part, launches in program.kernels.items():
        found = sum(part in row["Kernel_Name"] for row in rows)
        assert found == launches if launches else found, Counter(row["Kernel_Name"] for row in rows)
    assert len({row["GPU_ID"] for row in rows}) == program.gpus
    for row in rows:
        assert 0 < int(row["Start_Timestamp"]) <= int(row["End_Timestamp"]), row
    assert output == output_alone
    return rows


def check_context(program, rows):
    """Of a program that launches without HIP."""
    source = next(word for word in program.build if str(word).endswith(".c"))
    lines = [text.strip() for text in source.read_text().splitlines()]
    line = next(number for number, text in enumerate(lines, 1) if text.startswith(program.site))
    rows = [row for row in rows if any(part in row["Kernel_Name"] for part in program.kernels)]
    assert [row["Region"] for row in rows] == ["first", "second", "third"]
    # Clang gives the call that offloads no line.
    site = "main (program+0x" if "clang" in program.build[0] else f"main at {source}:{line}"
    assert all(row["Call_Site"].startswith(site) for row in rows), rows
    assert all(row[CLOCK] for row in rows[1:])


@pytest.mark.parametrize("program", QUICK + SLOW if EVERYTHING else QUICK, ids=lambda program: program.name)
def test_it_runs_as_alone_and_each_dispatch_has_its_row(tmp_path, program):
    if program.build:
        run(program.build, tmp_path)
    output_alone, _ = observe(program, tmp_path, "alone")

    options = ["-c", f"SQ_WAVES,TCC_WRITE,{CLOCK}", "--cpu-window", "since-last", "--call-sites"]
    options += ["--trace", "copies"] * bool(program.copies)
    rows = profile(program, tmp_path, "counted", options, output_alone)
    for row in rows:
        expected = expected_counts(program.arch, int(row["Grid_Size"]))
        assert {column: int(row[column]) for column in expected} == expected and not row.get("Flags"), row
        if any(part in row["Kernel_Name"] for part in program.kernels):
            assert row["Call_Site"], row
    if program.site:
        check_context(program, read_rows(tmp_path / "counted" / "pmc_perf.csv"))
    if program.copies:
        # Runtimes copy a few words of their own.
        copies = [row for row in read_rows(tmp_path / "counted" / "copies.csv") if int(row["Bytes"]) > 1024]
        assert Counter((row["Direction"], row["Bytes"]) for row in copies) == program.copies

    if EVERYTHING:
        profile(program, tmp_path, "timed", ["-c", "none"], output_alone)
