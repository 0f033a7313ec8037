"""The virtual GPU's own strictness. pmctap is not loaded here: other tests mean little unless these hold."""
import os
import signal
from pathlib import Path

import pytest
from harness import ON_HARDWARE, VGPU, environment, gpu, run, workload
from virtual_chips import BLOCKS, CHIPS, fingerprints, from_other_runtime, instances, need_chip
from virtual_chips import runtime_knows_gfx940  # noqa: F401

pytestmark = pytest.mark.skipif(ON_HARDWARE, reason="tests the virtual GPU itself")

PROBE = workload("device_probe")
GRID, OTHER_GRID = 1000, 30
TCC_WRITE_2 = 9_013_002
# HIP 7 would return an error in place of aborting.
ABORT_ON_ERROR = {"HIP_SKIP_ABORT_ON_GPU_ERROR": 0}


def probe(tmp_path, *scenarios, status=0, env=None, **options):
    return run([*gpu(**options), PROBE, *scenarios], tmp_path, env=env, status=status)


def samples(result):
    return [tuple(map(int, line.split())) for line in result.stdout.splitlines()]


def probe_with(tmp_path, options, *scenarios, status=0):
    return run([VGPU, *options, "--", PROBE, *scenarios], tmp_path, status=status)


def all_fingerprints(chip):
    return [(block.id, instance, event, sample, value)
            for xcc in range(chip.xccs)
            for name, block in BLOCKS.items()
            for instance in range(instances(chip, name))
            for event in range(2, 2 + block.slots)
            for sample, value in enumerate(fingerprints(chip, GRID, name, event, xcc, instance))]


def each_aqlprofile():
    """The variables for the library that the other tests use, and for the stand-in if that is AMD's."""
    yield {}
    if from_other_runtime("libhsa-amd-aqlprofile64.so"):
        yield {"LD_LIBRARY_PATH": f"{VGPU.parents[1] / 'lib' / 'vgpu'}:{environment()['LD_LIBRARY_PATH']}"}


@pytest.mark.parametrize("name", CHIPS)
def test_every_counter_register_has_its_own_fingerprint(tmp_path, name):
    chip = need_chip(name, PROBE)
    for library in each_aqlprofile():
        found = samples(probe(tmp_path, "count-everything", arch=name, counters="fingerprint", skip_kernels=True,
                              env={"AQLPROFILE_READ_API": int(name != "gfx90a"), **library}))
        expected = all_fingerprints(chip)
        if chip.generation == 9 and not library and from_other_runtime("libhsa-amd-aqlprofile64.so"):
            # AMD's library selects event 0 in this GDS, whichever was asked for.
            expected = [(*sample[:-1], sample[-1] - sample[2] * 1000) if sample[0] == BLOCKS["GDS"].id else sample
                        for sample in expected]
        assert found == expected


def test_aqlprofile_claims_16_sq_counters_on_gfx12_and_aborts_on_them(tmp_path):
    need_chip("gfx1201", PROBE)
    for library in each_aqlprofile():
        probe(tmp_path, "count-16-in-sq", arch="gfx1201", skip_kernels=True, env=library, status=-signal.SIGABRT)


# Of the workgroups, 14 x 2 have 35 work-items, and the 17 on the edges 14 or fewer.
@pytest.mark.parametrize("name, waves", [("gfx908", 28 + 17), ("gfx1100", 28 * 2 + 17), ("gfx1201", 28 * 2 + 17)])
def test_a_skipped_kernel_counts_its_waves(tmp_path, name, waves):
    need_chip(name, PROBE)
    assert sum(sample[-1] for sample in samples(probe(tmp_path, "count-waves", arch=name, skip_kernels=True))) == waves


@pytest.mark.parametrize("blocks, halved", [("TCC", True), ("all", True), ("SQ", False)])
def test_a_block_miscounts_when_told_to(tmp_path, blocks, halved):
    result = probe_with(tmp_path, ["--counters", "fingerprint", "--miscount", blocks], "count-beside-another-queue")
    count = (GRID + OTHER_GRID) * 10**8 + 2 * TCC_WRITE_2
    assert [sample[-1] for sample in samples(result)] == [count // 2 if halved else count]


def test_the_log_has_each_dispatch_of_each_process(tmp_path):
    script = f"mkdir below && cd below && {PROBE} count-beside-another-queue && {PROBE} copies"
    run([VGPU, "--skip-kernels", "--dispatch-log", "log", "--", "sh", "-c", script], tmp_path)
    lines = [line.split() for line in (tmp_path / "log").read_text().splitlines()]
    own = [line for line in lines if line[4] == "program"]
    assert [(int(grid), name) for _, _, _, grid, _, name in own] == [
        (1, "empty.kd"), (GRID, "empty.kd"), (OTHER_GRID, "empty.kd"), (1, "empty.kd"), (1, "store.kd")]
    assert [line[0] == own[0][0] for line in own] == [True, True, True, False, False]
    assert len({line[2] for line in own[:3]}) == 3, "three queues"
    assert {line[5] for line in lines if line[4] == "hip"} >= {"__amd_rocclr_fillBufferAligned.kd"}
    assert {line[5] for line in lines if line[4] == "hsa"} <= {"-"}


def test_counters_are_device_wide_and_stop_alone_copies_nothing(tmp_path):
    result = probe(tmp_path, "count-beside-another-queue", "count-while-one-is-running", "count-without-reading",
                   counters="fingerprint")
    assert [sample[-1] for sample in samples(result)] == [(GRID + OTHER_GRID) * 10**8 + 2 * TCC_WRITE_2,
                                                          2 * 10**8 + 2 * TCC_WRITE_2, 0]


def test_a_block_refuses_more_events_than_it_has_counters(tmp_path):
    assert "aqlprofile_start" in probe(tmp_path, "count-too-many", status=1).stderr


def test_packets_overlap_unless_a_barrier_or_the_doorbell_holds_them(tmp_path):
    probe(tmp_path, "overlap", "barriers", "doorbell")


@pytest.mark.parametrize("scenario, output", [("store-to-freed", "freed\n"), ("store-to-unregistered", ""),
                                              ("count-into-closed-memory", "")])
def test_memory_that_is_not_mapped_faults(tmp_path, scenario, output):
    result = probe(tmp_path, scenario, status=-signal.SIGABRT, env=ABORT_ON_ERROR)
    assert "Memory access fault by GPU node-1" in result.stderr
    assert result.stdout == output


def test_an_unknown_instruction_stops_the_run_with_its_encoding_and_kernel(tmp_path):
    error = probe(tmp_path, "unknown-instruction", status=-signal.SIGABRT).stderr
    assert "unknown instruction" in error and "F0800F00" in error and "sample_image" in error


def test_a_trap_reaches_the_runtime(tmp_path):
    assert "HSA_STATUS_ERROR_EXCEPTION" in probe(tmp_path, "trap", status=-signal.SIGABRT, env=ABORT_ON_ERROR).stderr


@pytest.mark.parametrize("sdma", [0, 1])
def test_skipping_kernels_spares_the_runtimes_copies_and_fills(tmp_path, sdma):
    result = probe(tmp_path, "copies", skip_kernels=True, env={"HSA_ENABLE_SDMA": sdma})
    assert result.stdout.split()[0] == "skipped"


# The interpreter runs the runtimes' kernels on CDNA, which shows that the host does the same for RDNA.
@pytest.mark.parametrize("name", ["gfx942", "gfx950", "gfx1100", "gfx1201"])
def test_todays_chips_copy_fill_wait_and_get_scratch_memory(tmp_path, name):
    need_chip(name, PROBE)
    result = probe(tmp_path, "runtime-kernels", "stream-value", "scratch", "copies", arch=name, skip_kernels=True)
    assert result.stdout.split()[0] == "skipped"


def test_kernels_last_as_long_as_asked_and_gpus_copy_to_each_other(tmp_path):
    outcome, milliseconds = probe(tmp_path, "copies", gpus=2, kernel_ns=20_000_000).stdout.split()
    assert outcome == "ran" and float(milliseconds) >= 19.99


def test_mixed_gpus_say_that_they_are_virtual(tmp_path):
    devices = [line.split("|") for line in probe(tmp_path, "devices", arch="gfx908,gfx90a", gpus=3).stdout.splitlines()]
    assert [" ".join(device[:3]) for device in devices] == ["gfx908 120 3", "gfx90a 104 19", "gfx908 120 35"]
    assert [device[3] for device in devices] == [f"AMD Instinct {model} (virtual, modelled counts)"
                                                 for model in ("MI100", "MI250", "MI100")]


def test_the_device_takes_no_signals_outlasts_closed_descriptors_and_leaves_no_files(tmp_path):
    result = probe(tmp_path, "thread", "child-and-closing", env={"TMPDIR": tmp_path})
    blocked = int(dict(line.split(":", 1) for line in result.stdout.splitlines())["SigBlk"], 16)
    taken = {number for number in signal.valid_signals() if not blocked >> (number - 1) & 1}
    assert taken == {signal.SIGKILL, signal.SIGSTOP}
    assert not os.listdir(tmp_path)


def test_the_command_keeps_other_preloaded_libraries(tmp_path):
    printed = run([VGPU, "--gpus", 2, "--print-env"], tmp_path, env={"LD_PRELOAD": "libm.so.6"}).stdout
    variables = dict(line.split("=", 1) for line in printed.splitlines())
    kept, own = variables["LD_PRELOAD"].split(":")
    assert (kept, Path(own).name, variables["VGPU_GPUS"]) == ("libm.so.6", "libvgpu.so", "2")
    result = run([VGPU, "--", "env", "LD_PRELOAD=libm.so.6", "printenv", "LD_PRELOAD"], tmp_path)
    assert result.stdout.strip() == variables["LD_PRELOAD"]
    assert run([VGPU, "--", "sh", "-c", "LD_PRELOAD=$LD_PRELOAD echo whole"], tmp_path).stdout == "whole\n"


@pytest.mark.parametrize("words, status, cause", [
    (["--arch", "gfx1030", "--", "true"], 125, "--arch takes"),
    (["--arch", "gfx908,gfx1100", "--", "true"], 125, "give --skip-kernels"),
    (["--miscount", "L2", "--", "true"], 125, "--miscount takes"),
    (["--dispatch-log", "absent/log", "--", "true"], 125, "cannot write absent/log"),
    (["--gpus", "9", "--", "true"], 125, "--gpus takes"),
    (["--arch", "gfx908,gfx90a", "--gpus", "1", "--", "true"], 125, "more GPUs"),
    (["--counters", "real", "--", "true"], 125, "--counters takes"),
    (["--kernel-ns", "-1", "--", "true"], 125, "--kernel-ns takes"),
    ([], 125, "no command"),
    (["--", "./absent"], 127, "cannot run ./absent"),
])
def test_the_command_refuses_bad_usage(tmp_path, words, status, cause):
    assert cause in run([VGPU, *words], tmp_path, status=status).stderr
