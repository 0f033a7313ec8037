"""The main job on each of today's chips, and the cells that a chip's quirks would falsify."""
import json

import pytest

from amd_definitions import Fingerprints, counter_cells
from cpu_support import write_tree
from fingerprint import profile, programs_own
from harness import PMCTAP, SDK, gpu, odd_machine, preloaded, processes, run, workload
from virtual_chips import CHIPS, need_chip

pytestmark = pytest.mark.runtime

VCOPY = workload("vcopy")
GRID = 512
CDNA = [name for name, chip in CHIPS.items() if chip.generation == 9]
RDNA = [name for name in CHIPS if name not in CDNA]


@pytest.mark.parametrize("name", CDNA)
def test_a_copy_of_a_million_doubles_writes_131072_times_to_the_l2(tmp_path, name):
    need_chip(name, VCOPY)
    assert "correct" in run([*gpu(name), VCOPY], tmp_path, preloaded(counters="TCC_WRITE")).stdout
    [process] = processes(tmp_path / "pmctap-out")
    assert [row["TCC_WRITE"] for row in programs_own(process.rows)] == ["131072"] * 3


@pytest.mark.parametrize("name", CHIPS)
def test_full_gives_every_cell_its_fingerprint(tmp_path, name):
    chip = need_chip(name, VCOPY)
    if SDK and name == "gfx1201":
        pytest.skip("not on --backend sdk: it cannot add levels up on this chip")
    expected = Fingerprints(name, GRID)
    outcome = profile(tmp_path, [VCOPY, "--elements", GRID, "--launches", 20], status=None, counters="full",
                      on={"arch": name, "skip_kernels": name in RDNA})
    rows = programs_own(outcome.rows)
    assert len(rows) == 20 and outcome.info["not_counted"] == []
    columns = {column for row in rows for column in counter_cells(row)}
    newer_than_amds_file = {column for column in columns if column.partition("[")[0] not in expected.definitions}
    assert len(newer_than_amds_file) < 10
    for row in rows:
        expected.assert_row({column: cell for column, cell in row.items() if column not in newer_than_amds_file})
    assert columns == set(outcome.info["counted"])
    if name in CDNA:
        assert len([column for column in columns if column.startswith("TCC_WRITE[")]) == chip.xccs * chip.channels
    else:
        assert len(columns) > 24 and "FETCH_SIZE" in columns


def on_rdna(folder, name, counters, kernel_ns=None, env=None):
    """A skipped kernel counts its waves and its cycles, and leaves all other counters at 0."""
    need_chip(name, VCOPY)
    outcome = profile(folder, [VCOPY, "--elements", GRID], status=None, counters=counters, env=env,
                      on={"arch": name, "skip_kernels": True, "counters": "model", "kernel_ns": kernel_ns})
    rows = programs_own(outcome.rows)
    assert len(rows) == 3
    [found] = {(tuple(counter_cells(row).values()), row.get("Flags", "")) for row in rows}
    return found, outcome


WAVES = str(GRID // 32)


@pytest.mark.parametrize("name", RDNA)
@pytest.mark.parametrize("level", ["profile_standard", "auto", None])
def test_a_zero_on_rdna_is_believed_only_at_a_power_level_for_profiling(tmp_path, name, level):
    pci = on_rdna(tmp_path, name, "SQ_WAVES")[1].info["devices"][0]["pci"]
    files = {f"bus/pci/devices/{pci}/power_dpm_force_performance_level": level} if level else {}
    folder = tmp_path / "at level"
    folder.mkdir()
    found, outcome = on_rdna(folder, name, "SQ_WAVES,SQ_INSTS_VALU,FETCH_SIZE",
                             env={"PMCTAP_SYSFS_ROOT": write_tree(tmp_path / "sys", files)})
    if level == "profile_standard":
        assert found == ((WAVES, "0", "0.0"), "")
        return
    assert found == ((WAVES, "", ""), "power-level") and outcome.messages.count("echo profile_standard") == 1
    outcome.merge()
    assert "power-level" in run([PMCTAP, "report", outcome.output], folder).stdout
    run([PMCTAP, "check", outcome.output, "--update", "--baseline", "counts.json"], folder)
    stored = json.loads((folder / "counts.json").read_text())["kernels"]
    assert {counter for kernel in stored for counter in kernel["medians"]} == {"SQ_WAVES", "time"}


@pytest.mark.parametrize("name", RDNA)
def test_a_kernel_long_enough_to_overflow_32_bits_has_no_wave_cycles(tmp_path, name):
    """Its 16 waves on one WGP would add 2^32 within 110 ms at 2.5 GHz."""
    (cells, flagged), outcome = on_rdna(tmp_path, name, "SQ_WAVES,SQ_WAVE_CYCLES,OCCUPANCY", kernel_ns=120_000_000)
    assert (cells, flagged) == ((WAVES, "", ""), "overflow") and outcome.messages.count("have 32 bits") == 1


@pytest.mark.parametrize("counters, cells, flagged", [("SQ_INSTS_VALU,GL2C_HIT", ("", "0"), "disabled-units"),
                                                      ("SQ_INSTS_VALU,SQ_WAVES", ("0", WAVES), "")])
def test_with_disabled_wgps_their_counts_stand_only_beside_the_right_waves(tmp_path, counters, cells, flagged):
    assert on_rdna(tmp_path, "gfx1100", counters, env=odd_machine("fewer-units"))[0] == (cells, flagged)


def test_waves_that_are_not_the_grids_are_flagged_on_rdna(tmp_path):
    assert on_rdna(tmp_path, "gfx1201", "SQ_WAVES", env={"VGPU_MISCOUNT": "SQ"})[0][1] == "waves-differ"
