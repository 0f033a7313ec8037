"""--pc-sampling with the real rocprofiler-sdk, on kernels whose hot instructions are known."""
import json
import shutil
import signal

import pytest

from generated_results import pmctap
from harness import PMCTAP, ROOT, gpu, preloaded, processes, read_rows, real_sdk, run, with_variables, workload

pytestmark = real_sdk

HOT_LOOP = workload("hot_loop")
SOURCE_FILE = ROOT / "tests" / "workloads" / "hot_loop.hip"
SOURCE = SOURCE_FILE.read_text().splitlines()
# Each of a launch's 4 waves goes round 8,192 times, and an instruction takes 4 cycles.
CYCLES_AT_AN_INSTRUCTION = 4 * 8192 * 4


def line(mark):
    return f"hot_loop.hip:{next(number for number, text in enumerate(SOURCE, 1) if text.endswith('// ' + mark))}"


def sample(folder, *options, arch="gfx942", program=(HOT_LOOP,), cycles=256, status=0):
    return run([*gpu(arch), PMCTAP, "run", "--pc-sampling", "--pc-interval", cycles, *options, "--", *program], folder,
               env={"PMCTAP_BACKEND": "auto"}, status=status, timeout=60)


def report(folder, *options):
    result = pmctap("report", "pmctap-out", "--by", "pc", "--format", "json", *options, cwd=folder)
    return {**json.loads(result.stdout), "said": result.stderr}


@pytest.mark.parametrize("arch, asked, method, interval, unit, cycles", [
    ("gfx942", 500, "stochastic", 512, "cycles", 512), ("gfx90a", 1500, "host-trap", 1, "microseconds", 1700)])
def test_a_loops_instructions_get_their_share_after_the_program_is_gone(tmp_path, arch, asked, method, interval, unit,
                                                                        cycles):
    sample(tmp_path, "--strict", arch=arch, cycles=asked, program=[shutil.copy(HOT_LOOP, tmp_path), 4])
    (tmp_path / "hot_loop").unlink()
    [process] = processes(tmp_path / "pmctap-out")
    assert process.info["backend"] == "sdk"
    assert [(one["method"], one["interval"], one["unit"]) for one in process.info["pc_sampling"]["devices"]] == [
        (method, interval, unit)]
    found = report(tmp_path, "--kernels", "spin")
    assert (found["source"], found["said"]) == (method, "")
    loop = [one for one in found["instructions"] if one["instruction"].startswith(("v_xor_b32", "v_not_b32"))]
    assert sorted((one["instruction"][:5], one["line"].rpartition("/")[2]) for one in loop) == [
        ("v_not", line("one")), *3 * [("v_xor", line("three"))]]
    assert [one["samples"] for one in loop] == 4 * [pytest.approx(4 * CYCLES_AT_AN_INSTRUCTION / cycles, rel=0.25)]

    hottest = report(tmp_path, "--kernels", "chase")["instructions"][0]
    assert hottest["instruction"] == "s_waitcnt vmcnt(0)" and hottest["line"].endswith(line("load"))
    if method == "stochastic":
        assert hottest["states"]["waitcnt"] == hottest["samples"]
        assert all(one["states"]["issued"] == one["samples"] for one in loop)


def test_only_selected_dispatches_have_samples(tmp_path):
    sample(tmp_path, "--strict", "--kernels", "chase", "--iterations", "2-3", program=[HOT_LOOP, 4])
    [process] = processes(tmp_path / "pmctap-out")
    assert {one["Dispatch_ID"] for one in read_rows(process.folder / "pc_samples.csv")} == {"3", "5"}
    assert not any(one["instruction"].startswith("v_xor") for one in report(tmp_path)["instructions"])


@pytest.mark.parametrize("ending, status", [("_exit", 0), ("abort", -signal.SIGABRT), ("fork", 0)])
def test_samples_survive_the_ending(tmp_path, ending, status):
    sample(tmp_path, program=[HOT_LOOP, 1, ending], status=status)
    found = report(tmp_path)
    assert len(found["kernels"]) == 2 and "lack" not in found["said"]


def test_after_a_kill_each_row_has_its_samples_or_is_said_to_lack_them(tmp_path):
    result = sample(tmp_path, "--flush-interval", 0, program=[HOT_LOOP, 20, "kill"], status=-signal.SIGKILL)
    [process] = processes(tmp_path / "pmctap-out")
    table = process.folder / "pc_samples.csv"
    lacking = len(process.rows) - sum(one["Completes"] == "1" for one in (read_rows(table) if table.exists() else []))
    assert (f"{lacking} of {len(process.rows)} dispatches may lack PC samples" in result.stderr) == (lacking > 0)


def test_a_runtime_that_starts_anew_is_unharmed_and_said_to_lack_samples(tmp_path):
    result = sample(tmp_path, arch="gfx90a", program=[workload("hsa_only"), workload("module"), "add", "add"])
    assert "300 of 600 dispatches may lack PC samples" in result.stderr


def test_code_objects_from_memory_are_copied(tmp_path):
    """HIP unpacks a compressed one into memory."""
    run(["hipcc", "-O2", "--offload-arch=gfx942", "--offload-compress", SOURCE_FILE, "-o", "packed"], tmp_path)
    sample(tmp_path, "--strict", program=["./packed"])
    assert any(one["instruction"].startswith("v_not_b32") for one in report(tmp_path)["instructions"])


@pytest.mark.parametrize("arch, counters, warning, has_samples", [
    ("gfx908", "none", "no PC samples on GPU_ID", False), ("gfx90a", "SQ_WAVES", "can hang the GPU", True)])
def test_the_bare_library_says_what_it_cannot_do(tmp_path, arch, counters, warning, has_samples):
    variables = preloaded(pc_sampling=1, pc_interval=4096, counters=counters)
    assert warning in run([*gpu(arch), *with_variables(variables), HOT_LOOP], tmp_path).stderr
    [process] = processes(tmp_path / "pmctap-out")
    assert len(process.rows) == 2 and "SQ_WAVES" not in process.rows[0]
    assert ("may lack PC samples" not in pmctap("merge", "pmctap-out", cwd=tmp_path).stderr) == has_samples
