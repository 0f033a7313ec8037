"""pmctap calibrate does the work that it claims, and its roofs reach the results of that GPU and of no other."""
import json
import shutil

import pytest

from generated_results import row, write_process
from harness import PMCTAP, gpu, large, messages, processes, read_rows, run, workload
from virtual_chips import need_chip

pytestmark = pytest.mark.runtime

COMMON = {"memory", "l2", "l1", "lds", "fp64", "fp32", "fp16", "matrix_fp32", "matrix_fp16", "matrix_bf16",
          "matrix_int8"}
MI300 = COMMON | {"matrix_fp64", "matrix_fp8", "llc"}
ROOFS = {"gfx908": COMMON, "gfx90a": COMMON | {"matrix_fp64"}, "gfx942": MI300, "gfx950": MI300 | {"matrix_fp4"}}
# A vector instruction is 64 multiply-adds, or twice that if packed. A matrix counter's unit is 512 operations.
OPERATIONS = {"fp64": ("SQ_INSTS_VALU_FMA_F64", 128), "fp32": ("SQ_INSTS_VALU_FMA_F32", 256),
              "fp16": ("SQ_INSTS_VALU_FMA_F16", 256),
              **{f"matrix_{name}": (f"SQ_INSTS_VALU_MFMA_MOPS_{counter}", 512) for name, counter in
                 dict(fp64="F64", fp32="F32", fp16="F16", bf16="BF16", fp8="F8", fp4="F6F4", int8="I8").items()}}
TRAFFIC = ["TCP_TOTAL_CACHE_ACCESSES", "FETCH_SIZE", "SQ_LDS_IDX_ACTIVE", "SQ_LDS_BANK_CONFLICT", "SQ_INSTS_LDS"]
TIMED_RUNS = 5


def roofs_of(result, folder, configuration):
    report = run([PMCTAP, "report", result, "--format", "json"], folder, {"XDG_CONFIG_HOME": configuration})
    return {roof["name"]: roof for roof in json.loads(report.stdout)["roofs"]}, messages(report)


@pytest.fixture(scope="module", params=[pytest.param("gfx908", marks=large), "gfx90a", "gfx942", "gfx950"])
def calibrated(request, tmp_path_factory):
    """A calibration that pmctap itself has profiled: the chip, the folder, and what it printed."""
    arch, folder = request.param, tmp_path_factory.mktemp("calibrated")
    need_chip(arch, workload("vcopy"))
    counters = TRAFFIC + [OPERATIONS[name][0] for name in OPERATIONS if name in ROOFS[arch] and arch != "gfx908"]
    result = run([*gpu(arch), PMCTAP, "run", "-c", ",".join(counters), "--", PMCTAP, "calibrate", "--format", "json"],
                 folder, {"XDG_CONFIG_HOME": folder / "configuration"})
    return arch, folder, json.loads(result.stdout)


def test_each_kernel_does_the_work_that_its_roof_rests_on(calibrated):
    arch, folder, printed = calibrated
    rows = [cells for process in processes(folder / "pmctap-out") for cells in process.rows]
    assert {roof["name"] for roof in printed["roofs"]} == ROOFS[arch]
    for roof in printed["roofs"]:
        name, work, items = roof["name"], roof["work_per_launch"], 256 * roof["workgroups"]
        timed = [cells for cells in rows if cells["Kernel_Name"] == f"calibrate_{name}"][-TIMED_RUNS:]
        counts = {key: float(cells[key]) for cells in timed for key in cells if key.isupper() and cells[key]}
        assert {int(cells["Grid_Size"]) for cells in timed} == {items}
        assert roof["value"] == pytest.approx(work * roof["launches"] / roof["time"])
        if name == "lds":
            # Each work-item first writes twice, and each instruction moves 16 bytes for each of 64.
            assert 1024 * counts["SQ_INSTS_LDS"] == work + 32 * items and counts["SQ_LDS_BANK_CONFLICT"] == 0
        elif name not in OPERATIONS:
            # The answer's store takes as many accesses as a load.
            assert 64 * counts["TCP_TOTAL_CACHE_ACCESSES"] == work + 16 * items, name
        elif arch != "gfx908":
            counter, operations = OPERATIONS[name]
            assert operations * counts[counter] == work, name
        if name in ("memory", "l1"):
            assert 1024 * counts["FETCH_SIZE"] <= (work if name == "memory" else 8 * 8192) + 65536


def test_the_roofs_serve_that_gpu_alone_and_can_be_taken_along(calibrated, tmp_path):
    arch, folder, printed = calibrated
    [stored] = (folder / "configuration" / "pmctap" / "roofs").iterdir()
    assert str(stored) == printed["file"] and read_rows(stored)[0]["pmctap_format_version"] == "1"
    roofs, _ = roofs_of("pmctap-out", folder, folder / "configuration")
    assert {name: roof["value"] for name, roof in roofs.items() if roof["source"] == "calibration"} == pytest.approx(
        {roof["name"]: roof["value"] for roof in printed["roofs"]}, rel=1e-5)

    [device] = next(one.info["devices"] for one in processes(folder / "pmctap-out") if one.rows)
    for name, product in [("virtual", device["product"]), ("real", device["product"].split(" (")[0])]:
        write_process(tmp_path / name, [row(0, gpu=device["gpu_id"])], devices=[{**device, "product": product}])
        shutil.copy(stored, tmp_path / name / "roofline.csv")
    assert roofs_of("virtual", tmp_path, tmp_path / "none")[0]["memory"]["measured"]
    roofs, warnings = roofs_of("real", tmp_path, folder / "configuration")
    assert roofs and not any(roof["measured"] for roof in roofs.values())
    assert "roofline.csv is not known to be of this result's model of GPU" in " ".join(warnings)


def test_wrong_results_give_no_roof(tmp_path):
    result = run([*gpu("gfx90a", skip_kernels=True), PMCTAP, "calibrate", "-o", "."], tmp_path, status=1)
    assert "wrong results" in result.stdout and "no calibration was stored" in result.stderr
    assert not (tmp_path / "roofline.csv").exists()


def test_a_gpu_that_is_not_there_is_named(tmp_path):
    result = run([*gpu("gfx90a"), PMCTAP, "calibrate", "--gpu", "7", "-o", "roofs.csv"], tmp_path, status=3)
    assert "there is no GPU 7; HIP sees 1" in result.stderr and not (tmp_path / "roofs.csv").exists()


@pytest.mark.parametrize("words, says", [(["-o", "."], "is no calibration of pmctap's"), (["--gpu", "all"], "--gpu"),
                                         (["-o", "new/"], "cannot write new/"), (["-o", "-"], "a file"),
                                         (["--timeout", "0"], "--timeout"), (["out"], "-o names its file")])
def test_bad_usage_is_refused_before_anything_runs(tmp_path, words, says):
    theirs = tmp_path / "roofline.csv"
    theirs.write_text("device,HBMBw\n0,1400\n")
    assert says in run([PMCTAP, "calibrate", *words], tmp_path, status=2).stderr
    assert theirs.read_text() == "device,HBMBw\n0,1400\n"
