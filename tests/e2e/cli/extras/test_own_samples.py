"""pmctap's own PC samples without the SDK: folders made here around a code object from hipcc, and the refusals."""
import csv
import json
import shutil
import struct

import pytest

from generated_results import pmctap, row, write_process
from harness import PMCTAP, gpu, run

SOURCE = """\
extern "C" __attribute__((global)) void nap() {
    asm volatile("s_nop 7");
    asm volatile("s_sleep 3");
}
"""
# From the instruction set's manual.
ENCODINGS = {"s_nop 7": 0xBF800007, "s_sleep 3": 0xBF8E0003}
HEADER = "Dispatch_ID,Code_Object,Address,State,Samples,Completes\n"


def address_of(elf, instruction):
    offset = elf.index(struct.pack("<I", ENCODINGS[instruction]))
    table, count = struct.unpack_from("<Q", elf, 32)[0], struct.unpack_from("<H", elf, 56)[0]
    for kind, _, start, address, _, size in (struct.unpack_from("<IIQQQQ", elf, table + 56 * i) for i in range(count)):
        if kind == 1 and start <= offset < start + size:
            return hex(address + offset - start)
    raise LookupError(instruction)


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    folder = tmp_path_factory.mktemp("code")
    (folder / "nap.hip").write_text(SOURCE)
    run(["hipcc", "-g", "-O1", "--offload-arch=gfx908", "--cuda-device-only", "--no-gpu-bundle-output", "-nogpuinc",
         "-c", "nap.hip", "-o", "nap.hsaco"], folder, env={"HIP_PLATFORM": "amd"})
    return (folder / "nap.hsaco").read_bytes()


def write_sampled(output, code, rank, number, lines=None, **info):
    """Dispatches 0 and 2 are of nap, and 1 of another kernel. `number` is the code object's in this process."""
    nop, sleep = address_of(code, "s_nop 7"), address_of(code, "s_sleep 3")
    lines = lines or [f"0,{number},{nop},issued,1,0", f"0,{number},{sleep},other_wait,20,1", "1,,,waitcnt,300,1",
                      f"2,{number},{sleep},issued,4000,1"]
    write_process(output, [row(0, "nap"), row(1, "other(int)"), row(2, "nap")], rank=rank, ranks=2, pid=7 + rank,
                  **{"pc_sampling": {"samples_written": 4321}, **info})
    folder = output / f"rank{rank}-node-{7 + rank}"
    (folder / "pc_samples.csv").write_text(HEADER + "".join(line + "\n" for line in lines))
    (folder / f"code_{number}.hsaco").write_bytes(code)
    return folder


@pytest.fixture
def job(tmp_path, code):
    return [write_sampled(tmp_path / "out", code, rank, number) for rank, number in enumerate([1, 5])]


def report(folder, *options, path="out"):
    result = pmctap("report", path, "--by", "pc", "--format", "json", *options, cwd=folder)
    return {**json.loads(result.stdout), "said": result.stderr}


def test_the_ranks_samples_add_up_by_instruction_with_text_line_and_state(tmp_path, job, code):
    assert "8642 PC samples" in pmctap("merge", "out", cwd=tmp_path).stderr
    shutil.move(tmp_path / "out", tmp_path / "moved")
    found = report(tmp_path, path="moved")
    assert found["said"] == ""
    assert [(one["kernel"], one["samples"]) for one in found["kernels"]] == [("nap", 8042), ("other(int)", 600)]
    assert [(one["kernel"], one["address"], one["instruction"], one["line"].rpartition("/")[2], one["states"])
            for one in found["instructions"]] == [
        ("nap", address_of(code, "s_sleep 3"), "s_sleep 3", "nap.hip:3", dict(issued=8000, other_wait=40, waitcnt=0)),
        ("other(int)", "", "", "", dict(issued=0, other_wait=0, waitcnt=600)),
        ("nap", address_of(code, "s_nop 7"), "s_nop 7", "nap.hip:2", dict(issued=2, other_wait=0, waitcnt=0))]
    forms = {form: pmctap("report", "moved/pmc_perf.csv", "--by", "pc", "--format", form, cwd=tmp_path).stdout
             for form in ["text", "markdown", "csv"]}
    assert all("s_sleep 3" in text and "nap.hip:3" in text for text in forms.values())
    assert [one["samples"] for one in csv.DictReader(forms["csv"].splitlines())] == ["8040", "600", "2"]


@pytest.mark.parametrize("options, samples", [
    (["--kernels", "other"], 600), (["--dispatches", "0"], 42), (["--ranks", "1"], 4321),
    (["--iterations", "2"], 8000), (["--exclude-kernels", "other", "--ranks", "0"], 4021)])
def test_the_options_select_samples_by_their_dispatches(tmp_path, job, options, samples):
    assert report(tmp_path, *options)["samples"] == samples


@pytest.mark.parametrize("harm, words", [
    (lambda text: text[:-5], "1 of 6 dispatches may lack PC samples, and 4000 PC samples have gone"),
    (lambda text: text.replace("issued,1,", "issued,one,"), "1 of 6 dispatches may lack PC samples, and 1 PC sample"),
    (lambda text: text.replace("300,1", "300,0"), "1 of 6 dispatches may lack PC samples (first in"),
    (lambda text: HEADER, "3 of 6 dispatches")], ids=["torn", "damaged", "overflowed", "emptied"])
def test_missing_samples_make_the_result_partial(tmp_path, job, harm, words):
    table = job[1] / "pc_samples.csv"
    table.write_text(harm(table.read_text()))
    assert words in report(tmp_path)["said"]
    merged = pmctap("merge", "out", cwd=tmp_path).stderr
    assert words in merged and "partial" in merged
    assert report(tmp_path)["said"].count(words) == 1


@pytest.mark.parametrize("length", [0, 100, 2000])
def test_samples_of_a_damaged_code_object_keep_their_addresses(tmp_path, job, code, length):
    (job[0] / "code_1.hsaco").write_bytes(code[:length])
    found = report(tmp_path, "--ranks", "0", "--dispatches", "2")
    assert [(one["address"], one["instruction"]) for one in found["instructions"]] == [
        (address_of(code, "s_sleep 3"), "")]
    assert "code_1.hsaco is missing or damaged" in found["said"]


def test_methods_are_not_mixed(tmp_path, code):
    write_sampled(tmp_path / "out", code, 0, 1)
    write_sampled(tmp_path / "out", code, 1, 1, ["0,,,,4321,1", "1,,,,0,1", "2,,,,0,1"])
    assert "cannot be added up" in pmctap("report", "out", "--by", "pc", cwd=tmp_path, status=2).stderr
    assert report(tmp_path, "--ranks", "1")["source"] == "host-trap"


def test_overwrite_removes_samples_and_code_objects_but_not_the_users_files(tmp_path, job):
    pmctap("merge", "out", cwd=tmp_path)
    (job[1] / "code_mine.hsaco").touch()
    pmctap("run", "-c", "none", "--run-counters", "perf::TASK-CLOCK", "--overwrite", "-o", "out", "true", cwd=tmp_path)
    assert [path.name for path in (tmp_path / "out").rglob("*") if path.name.startswith(("code_", "pc_"))] == [
        "code_mine.hsaco"]


@pytest.mark.parametrize("arch, options, words", [
    ("gfx908", ["--pc-sampling"], "GPU 0 (gfx908): its driver cannot sample this GPU"),
    ("gfx90a", ["--pc-sampling", "--pc-method", "stochastic"], "it offers no stochastic sampling"),
    ("gfx90a,gfx908", ["--pc-sampling", "--gpus", "1"], "GPU 1 (gfx908)"),
    ("gfx90a", ["--pc-sampling", "-c", "TCC_HIT"], "cannot go with GPU counters"),
    ("gfx90a", ["--pc-sampling", "--backend", "direct"], "--backend direct cannot do --pc-sampling"),
    ("gfx90a", ["--pc-interval", "4096"], "need --pc-sampling")])
def test_what_cannot_be_sampled_is_refused_before_the_run(tmp_path, arch, options, words):
    assert words in run([*gpu(arch), PMCTAP, "run", *options, "touch", "ran"], tmp_path, status=125).stderr
    assert not (tmp_path / "ran").exists()
