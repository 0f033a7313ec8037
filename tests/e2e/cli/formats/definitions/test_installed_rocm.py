"""Whose definition wins: the catalog's, or that of the ROCm in ROCM_PATH."""
import json
import shlex

import pytest

from fingerprint import programs_own
from generated_results import MI100, row, write_process
from harness import PMCTAP, gpu, preloaded, processes, reference_data, run, workload

# As the SDK's config.yaml of 2026 is laid out.
CONFIG = """\
rocprofiler-sdk:
  counters-schema-version: 1
  counters:
{}  fw-restriction-schema-version: 2
  firmware_restrictions:
    - affected_architectures:
        - gfx942
      firmware_type: CP
      min_version: 186
"""
COUNTER = """\
    - name: {}
      description: >-
        Made up: for a test.
      properties: []
      definitions:
    # A remark between the entries.
        - architectures:
            - {}
          {}
"""
MENDED = "(TCC_EA_RDREQ_sum*128)/1024"
WRONG_ON_MI350 = ("(TCC_BUBBLE_sum*128 + (TCC_EA0_RDREQ_sum-TCC_BUBBLE_sum-TCC_EA0_RDREQ_32B_sum)*64 +\n"
                  "            TCC_EA0_RDREQ_32B_sum*32)/1024")
WRONG_ON_RDNA4 = "(GL2C_EA_RDREQ_32B_sum*32+GL2C_EA_RDREQ_64B_sum*64+GL2C_EA_RDREQ_128B_sum*128)/1024"
GRID = 512
VCOPY = [workload("vcopy"), "--elements", GRID, "--launches", 1]


def install(tmp_path, *definitions, file="config.yaml"):
    """Each definition is a name, a chip, and a formula or a block and an event."""
    folder = tmp_path / "rocm" / "share" / "rocprofiler-sdk"
    folder.mkdir(parents=True)
    (folder / file).write_text(CONFIG.format("".join(
        COUNTER.format(name, arch, f"block: {form[0]}\n          event: {form[1]}" if len(form) == 2
                       else f"expression: \n            {form[0]}") for name, arch, *form in definitions)))
    return {"ROCM_PATH": tmp_path / "rocm"}


def copy_row(output):
    [cells] = programs_own(processes(output)[0].rows)
    return cells


@pytest.mark.parametrize("file", ["config.yaml", "counter_defs.yaml"])
def test_a_correction_is_counted_and_announced(tmp_path, file):
    rocm = install(tmp_path, ("FETCH_SIZE", "gfx908", "2*NEW_READS_sum"), ("NEW_READS", "gfx908", "TCC", 99),
                   ("NEW_READS_sum", "gfx908", "reduce(NEW_READS,sum)"), ("SQ_ITEMS", "gfx908", "SQ", 301),
                   ("WRITE_SIZE", "gfx908", "1"), file=file)
    result = run([*gpu(arch="gfx908", counters="fingerprint"), PMCTAP, "run", "-c", "FetchSize,TCC:99,SQ_ITEMS,SQ:301",
                  "--", *VCOPY], tmp_path, rocm)
    cells = copy_row(tmp_path / "pmctap-out")
    assert float(cells["FetchSize"]) == 2 * int(cells["TCC:99"]) > 0 and cells["SQ_ITEMS"] == cells["SQ:301"]
    assert f"FETCH_SIZE on gfx908 follows {tmp_path}/rocm/share/rocprofiler-sdk/{file}" in result.stderr
    assert "event SQ:301" in result.stderr and "WRITE_SIZE" not in result.stderr


def test_the_bare_library_has_a_correction_only_through_env(tmp_path):
    rocm = install(tmp_path, ("SQ_ITEMS", "gfx908", "SQ", 301))
    exports = run([PMCTAP, "env", "-c", "SQ_ITEMS,SQ:301,SQ:14"], tmp_path, rocm).stdout
    handed = dict(word.split("=", 1) for word in shlex.split(exports) if word.startswith("PMCTAP_"))
    for event, settings in (("SQ:301", preloaded() | handed), ("SQ:14", preloaded(counters="SQ_ITEMS,SQ:301,SQ:14"))):
        run([*gpu(arch="gfx908", counters="fingerprint"), *VCOPY], tmp_path,
            rocm | settings | {"PMCTAP_OUTPUT": event[3:]})
        cells = copy_row(tmp_path / event[3:])
        assert cells["SQ_ITEMS"] == cells[event] and cells["SQ:301"] != cells["SQ:14"]


def test_list_report_and_check_follow_a_correction(tmp_path):
    rocm = install(tmp_path, ("FETCH_SIZE", "gfx908", MENDED))
    write_process(tmp_path / "out", [row(0, TCC_EA_RDREQ=80, TCC_EA_RDREQ_32B=0)], devices=[MI100])
    listing = run([PMCTAP, "list", "--arch", "gfx908", "^FETCH_SIZE$"], tmp_path, rocm)
    assert f"= {MENDED}" in listing.stdout and "FETCH_SIZE on gfx908 follows" in listing.stderr
    assert run([PMCTAP, "list", "--arch", "gfx90a", "^FETCH_SIZE$"], tmp_path, rocm).stderr == ""

    for variables, size in ((rocm, 128), ({"ROCM_PATH": tmp_path}, 64)):
        report = json.loads(run([PMCTAP, "report", "out", "--format", "json"], tmp_path, variables).stdout)
        assert report["groups"][0]["metrics"]["memory_read"]["value"] == 80 * size
        assert any("FETCH_SIZE on gfx908 follows" in note for note in report["notes"]) == (size == 128)
        (tmp_path / "rules.txt").write_text(f"copy: FETCH_SIZE == {80 * size // 1024}\n")
        checked = run([PMCTAP, "check", "out", "--expect", "rules.txt"], tmp_path, variables)
        assert ("FETCH_SIZE on gfx908 follows" in checked.stderr) == (size == 128)


def test_the_users_definition_beats_a_correction(tmp_path):
    rocm = install(tmp_path, ("FETCH_SIZE", "gfx908", MENDED))
    (tmp_path / "mine.txt").write_text("metric FETCH_SIZE SQ_WAVES\n")
    plan = run([PMCTAP, "run", "--dry-run", "--arch", "gfx908", "--definitions", "mine.txt", "-c", "FETCH_SIZE"],
               tmp_path, rocm)
    assert "SQ 1/8" in plan.stdout and "TCC" not in plan.stdout and plan.stderr == ""


@pytest.mark.parametrize("arch, name, formula, kept, remark", [
    ("gfx950", "FETCH_SIZE", WRONG_ON_MI350, "TCC_EA0_RDREQ_128B", ""),
    ("gfx1201", "FETCH_SIZE", WRONG_ON_RDNA4, "GL2C_EA_RDREQ_256B", ""),
    ("gfx908", "L2CacheHit", "TCC_HIT_sum/(TCC_MISS_sum+TCC_HIT_sum)*100", "reduce(TCC_HIT,sum)", ""),
    ("gfx908", "FETCH_SIZE", "median(TCC_EA_RDREQ)", "TCC_EA_RDREQ_32B", "keeping the built-in FETCH_SIZE"),
    ("gfx908", "FETCH_SIZE", "NO_SUCH_sum", "TCC_EA_RDREQ_32B", "keeping the built-in FETCH_SIZE"),
], ids=["wrong-on-mi350", "wrong-on-rdna4", "spelt-otherwise", "unknown-function", "unknown-input"])
def test_the_catalog_keeps_its_formula_against_one_that_is(tmp_path, arch, name, formula, kept, remark):
    result = run([PMCTAP, "list", "--arch", arch, f"^{name}$"], tmp_path, install(tmp_path, (name, arch, formula)))
    assert kept in "".join(result.stdout.split())
    assert remark in result.stderr and bool(result.stderr) == bool(remark)


def test_a_damaged_file_is_only_a_note(tmp_path):
    rocm = install(tmp_path, ("FETCH_SIZE", "[gfx908", MENDED))
    result = run([PMCTAP, "run", "--dry-run", "--arch", "gfx908", "-c", "FETCH_SIZE"], tmp_path, rocm)
    assert "TCC 2/4" in result.stdout and "config.yaml:" in result.stderr and "not valid YAML" in result.stderr


@pytest.mark.parametrize("command, shown", [
    (["list"], "SQ:44"), (["run", "--dry-run", "-c", "SQ_WAVES"], "gfx1399: 1 pass"),
    (["mpirun", "--dry-run", "-c", "SQ_WAVES"], "gfx1399: 1 pass"), (["env", "-c", "SQ_WAVES"], "+44+SQ_WAVES")])
def test_arch_takes_a_chip_that_only_the_installed_rocm_knows(tmp_path, command, shown):
    rocm = install(tmp_path, ("SQ_WAVES", "gfx1399", "SQ", 44))
    assert shown in run([PMCTAP, *command, "--arch", "gfx1399"], tmp_path, rocm).stdout
    refusal = run([PMCTAP, *command, "--arch", "gfx1398"], tmp_path, rocm, status=None)
    assert refusal.returncode != 0 and "gfx1398; choose from gfx900" in refusal.stderr


def test_the_same_layout_is_read_through_definitions(tmp_path):
    install(tmp_path, ("SQ_WAVES", "gfx1399", "SQ", 44), ("TWICE", "gfx1399", "2*reduce(SQ_WAVES,sum)"))
    plan = run([PMCTAP, "run", "--dry-run", "--arch", "gfx1399", "-c", "TWICE", "--definitions",
                "rocm/share/rocprofiler-sdk/config.yaml"], tmp_path)
    assert "SQ 1/8" in plan.stdout and plan.stderr == ""


@pytest.mark.parametrize("file, arch, formula", [
    ("v1/metrics.xml", "gfx90a", "sum(TCC_HIT,32)"), ("v1-gfx908/metrics.xml", "gfx908", "sum(TCC_HIT,32)"),
    ("sdk-2024/counter_defs.yaml", "gfx942", "reduce(TCC_HIT,sum)"),
    ("sdk-schema1/counter_defs.yaml", "gfx950", "reduce(TCC_HIT,sum)")])
def test_amds_definition_files_are_read_whole(tmp_path, file, arch, formula):
    path = reference_data() / "counters" / file
    result = run([PMCTAP, "list", "--arch", arch, "--definitions", path, "^TCC_HIT_sum$"], tmp_path)
    assert f"= {formula}" in result.stdout and result.stderr == ""
    passes = {"gfx908": 11, "gfx950": 17}.get(arch, 15)
    plan = run([PMCTAP, "run", "--dry-run", "--arch", arch, "--definitions", path, "-c", "full"], tmp_path).stdout
    assert plan.startswith(f"{arch}: {passes} passes")


def test_an_installed_rocm_6_adds_names_and_descriptions_but_changes_no_event(tmp_path):
    folder = tmp_path / "rocm" / "share" / "rocprofiler-sdk"
    folder.mkdir(parents=True)
    (folder / "counter_defs.yaml").write_text(
        "SQ_NEW:\n  architectures: {gfx908/gfx1300: {block: SQ, event: 300}}\n"
        "SQ_ITEMS:\n  description: Theirs.\n  architectures: {gfx908: {block: SQ, event: 301}}\n")
    rocm = {"ROCM_PATH": tmp_path / "rocm"}
    listing = run([PMCTAP, "list", "--arch", "gfx908", "theirs"], tmp_path, rocm).stdout
    assert "SQ_ITEMS" in listing and "SQ:301" not in listing
    assert "SQ:300" in run([PMCTAP, "list", "--arch", "gfx1300"], tmp_path, rocm).stdout

    run([*gpu("gfx908", counters="fingerprint"), PMCTAP, "run", "-c", "SQ_NEW,SQ:300", "--", *VCOPY], tmp_path,
        rocm)
    cells = copy_row(tmp_path / "pmctap-out")
    assert cells["SQ_NEW"] == cells["SQ:300"] == str(8 * (GRID * 10**8 + 6300000) + 2800)
