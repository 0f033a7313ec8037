"""Where a report's roofs come from, and where its kernels stand below them."""
import json
import re

import pytest

from generated_results import MI100, row, write_process
from harness import PMCTAP, messages, read_rows, reference_data, run
from reports import as_json, line_of, report

MI210 = {**MI100, "arch": "gfx90a", "compute_units": 104, "clock_mhz": 1700, "memory_clock_mhz": 1600}
PEAK_FP64 = 104 * 128 * 1.7
CALIBRATION = ("device,HBMBw,L2Bw,pmctap_format_version,gpu_arch,gpu_product,compute_units,clock_mhz\n"
               "0,1300,4000,{version},gfx90a,Test GPU,{units},1700\n")


def by_name(tree):
    return {roof["name"]: roof for roof in tree["roofs"]}


def roofs_with(tmp_path, beside=None, stored=None, devices=(MI210,)):
    """The report and its messages, for kernels that move 1,024 GB/s."""
    rows = [row(i, kernel=f"k{i}", gpu=device["gpu_id"], ns=1000, FETCH_SIZE=600, WRITE_SIZE=400)
            for i, device in enumerate(devices)]
    write_process(tmp_path / "out", rows, devices=list(devices))
    if beside is not None:
        (tmp_path / "out" / "roofline.csv").write_text(beside)
    if stored:
        (tmp_path / "pmctap" / "roofs").mkdir(parents=True)
        (tmp_path / "pmctap" / "roofs" / "any name.csv").write_text(stored)
    result = run([PMCTAP, "report", "out", "--format", "json"], tmp_path, {"XDG_CONFIG_HOME": tmp_path})
    return json.loads(result.stdout), messages(result)


def test_each_roof_is_from_the_first_source_that_has_it(tmp_path):
    tree, warnings = roofs_with(tmp_path, "device,HBMBw,L2Bw\n0,1100,0\n1,1280,\n",
                                CALIBRATION.format(version=1, units=104))
    found = {name: (roof["value"], roof["measured"], roof["source"]) for name, roof in by_name(tree).items()}
    assert found["memory"] == (1280, True, "rocprof-compute") and found["l2"] == (4000, True, "calibration")
    assert found["fp64"] == (pytest.approx(PEAK_FP64), False, "data sheet") and "matrix_fp8" not in found
    place = tree["groups"][0]["roofline"]
    assert (place["roof"], place["percent_of_roof"], place["flop_rate"], warnings) == ("memory", 80, None, [])


@pytest.mark.parametrize("beside, stored, says", [
    (None, CALIBRATION.format(version=1, units=110), None),
    (None, "device,HBMBw\n0,1300\n", None),
    (None, CALIBRATION.format(version=2, units=104), "is not a version that this pmctap reads"),
    ("device,HBMBw,L2Bw,FP64Flops\n0,4168,25768,20000\n", None, "is not known to be of this result's model"),
    ("device,HBMBw\n0,1300\n1,fast\n", None, "going on without these roofs"),
    ("device,HBMBw\n", None, "has no rows"),
    ("", None, "going on without these roofs")])
def test_a_file_of_another_gpu_or_a_broken_one_is_not_used(tmp_path, beside, stored, says):
    tree, warnings = roofs_with(tmp_path, beside, stored)
    assert tree["roofs"] and not any(roof["measured"] for roof in tree["roofs"])
    assert [says in warning for warning in warnings] == [True] if says else warnings == []


def test_packed_fp32_is_possible_on_an_mi200_and_a_kernel_may_beat_a_benchmark(tmp_path):
    tree, _ = roofs_with(tmp_path, "device,HBMBw,FP32Flops\n0,1000,43000\n")
    place = tree["groups"][0]["roofline"]
    assert by_name(tree)["fp32"]["value"] == 43000 and place["above_roof"] and place["percent_of_roof"] is None


def test_each_model_has_its_own_roofs(tmp_path):
    tree, _ = roofs_with(tmp_path, None, CALIBRATION.format(version=1, units=104),
                         [MI210, {**MI100, "gpu_id": 3, "index": 1}])
    shares = {group["name"]: group["roofline"]["percent_of_roof"] for group in tree["groups"]}
    assert shares == pytest.approx({"k0": 100 * 1024 / 1300, "k1": 100 * 1024 / 1228.8})


def test_mixbench_climbs_from_the_roof_of_memory_to_that_of_its_precision():
    folder = reference_data() / "cards" / "mi200-mixbench"
    tree, [theirs] = as_json(folder), read_rows(folder / "roofline.csv")
    roofs = by_name(tree)
    for name, column in dict(memory="HBMBw", l2="L2Bw", l1="L1Bw", lds="LDSBw", fp32="FP32Flops", fp64="FP64Flops",
                             matrix_bf16="MFMABF16Flops", matrix_int8="MFMAI8Ops").items():
        assert (roofs[name]["value"], roofs[name]["measured"]) == (float(theirs[column]), True)
    assert not roofs["fp16"]["measured"]
    places = {int(match[1]): group["roofline"] for group in tree["groups"]
              if (match := re.search(r"<double, 256, 8u, (\d+)u>", group["name"]))}
    assert (places[1]["roof"], places[512]["roof"]) == ("memory", "fp64") and places[512]["percent_of_roof"] > 95
    # Each double of 8 bytes gets 512 multiply-adds.
    assert places[512]["intensity"]["memory"] == pytest.approx(512 * 2 / 8, rel=0.01)
    assert {"memory", "l2", "l1"} == set(places[512]["intensity"])


def test_the_section_tells_of_a_roof_that_an_mi300x_cannot_reach():
    folder = reference_data() / "cards" / "mi300x-copy" / "strided"
    fp64 = by_name(as_json(folder))["fp64"]
    assert (fp64["value"], fp64["measured"], fp64["refused"]) == (pytest.approx(304 * 128 * 2.1), False, 105392.92)
    text = report(folder, "--section", "roofline")
    assert line_of(text, "Last-level cache") == ["6.35 TB/s", "-", "rocprof-compute"]
    assert "Vector FP64 was measured as 105 TFLOP/s" in text
