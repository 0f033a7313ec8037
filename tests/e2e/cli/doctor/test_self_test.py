"""pmctap doctor --self-test passes on a sound GPU, and names what is wrong with any other."""
import csv
import json
import re
import signal
import socket

import pytest

from harness import BUILD, ON_HARDWARE, PMCTAP, TIMEOUT, direct_only, gpu, need_rocm, rocm_major, run, started, workload
from pauses import wait_until

FILE = "pmctap-self-test.json"
CHECKS = ["waves", "read", "copy", "occupancy", "streams", "two-gpus", "scratch", "cooperative"]
ON_ONE_GPU = [check for check in CHECKS if check != "two-gpus"]
COUNTING_WAVES = {(check, "SQ_WAVES") for check in ["waves", "streams", "scratch", "cooperative"]}
OCCUPANCY = {("occupancy", "WAVES_PER_CU")}
TRAFFIC = {("read", "FETCH_SIZE"), ("copy", "WRITE_SIZE"), ("copy", "TCC_WRITE")}


# Before ROCm 7 each start of HIP compiles kernels, and a self-test starts it ten times.
slow_before_rocm_7 = pytest.mark.skipif(rocm_major() < 7 and not ON_HARDWARE, reason="slow here; --rocm7 runs it")


def self_test(folder, device, *options, status, env=None, pmctap=PMCTAP):
    """Gives what it printed and what it wrote, which must agree, and leaves nothing else behind."""
    scratch = folder / "scratch folder"
    scratch.mkdir()
    result = run([*device, pmctap, "doctor", "--self-test", *options], folder, {"TMPDIR": scratch, **(env or {})},
                 status=status, timeout=300)
    record = json.loads((folder / FILE).read_text())
    for line in record["checks"]:
        cells = [line[key] or "-" for key in ["check", "quantity", "expected", "measured", "verdict"]]
        assert re.search("^" + "  +".join(map(re.escape, cells)) + "$", result.stdout, re.M), cells
    assert record["finished"] and not list(scratch.glob("pmctap-*"))
    return " ".join(result.stdout.split()), record


def lines(record, verdict):
    """The long kernel's occupancy has a line only where the short one is not long already, so it is left out."""
    return {(line["check"], line["quantity"]) for line in record["checks"]
            if line["verdict"] == verdict and line["quantity"] != "WAVES_PER_CU, long"}


def miscounting(block):
    words = gpu("gfx90a")
    return [words[0], "--miscount", block, *words[1:]]


def assert_sound(record, gpus):
    assert record["verdict"] == "ok" and {line["gpu"] for line in record["checks"]} == gpus
    for number in gpus:
        passed = lines({"checks": [line for line in record["checks"] if line["gpu"] == number]}, "ok")
        assert passed >= COUNTING_WAVES | OCCUPANCY | TRAFFIC | {("occupancy", "milliseconds, long")}
        assert passed >= {(check, quantity) for check in ON_ONE_GPU
                          for quantity in ["rows", "ordered times", "right results"]}


def test_an_installation_passes_without_any_program_and_whatever_the_environment_asks_for(tmp_path):
    home = tmp_path / "home of someone"
    run(["cmake", "--install", BUILD, "--prefix", home], tmp_path)
    out, record = self_test(tmp_path, gpu(), status=0, pmctap=home / "bin/pmctap", env={
        "PATH": "", "HOME": home, "PMCTAP_KERNELS": "none", "PMCTAP_COUNTERS": "NONSENSE", "A_TOKEN": "hunter2"})
    assert " 0 failed, 0 not run" in out and FILE in out
    assert ON_HARDWARE or lines(record, "n/a") == {("two-gpus", "all")}
    assert record["doctor"][0]["text"].endswith(" ~/lib/libpmctap.so")
    text = (tmp_path / FILE).read_text()
    assert [word for word in ["someone", "hunter2", f'"{socket.gethostname()}"'] if word in text] == []

    runs = {run["check"]: run for run in record["runs"]}
    rows = [row for row in csv.DictReader(runs["waves"]["files"]["pmc_perf_0.csv"])
            if "self_test" in row["Kernel_Name"]]
    assert len(rows) >= 100 and {row["SQ_WAVES"] for row in rows} == {"1"}
    [counted] = [line for line in record["checks"] if (line["check"], line["quantity"]) == ("waves", "rows")]
    assert int(counted["measured"]) == len(rows)
    assert runs["read"]["files"]["process.json"]["devices"][0]["arch"] == record["gpus"][0]["arch"]
    assert sorted(path.name for path in tmp_path.iterdir()) == [home.name, FILE, "scratch folder"]


@slow_before_rocm_7
def test_each_model_is_tested_once(tmp_path):
    _, record = self_test(tmp_path, gpu("gfx908,gfx90a", gpus=3), status=0)
    assert_sound(record, {0, 1})
    assert not lines(record, "n/a") and ("two-gpus", "right GPU_IDs") in lines(record, "ok")


@pytest.mark.parametrize("arch, gpus", [("gfx942", 1), ("gfx942-cpx", 2), ("gfx942-apu", 1), ("gfx950", 1)])
def test_todays_chips_pass(tmp_path, arch, gpus):
    need_rocm(7, "is this chip known")
    assert_sound(self_test(tmp_path, gpu(arch, gpus), status=0)[1], {0})


@pytest.mark.parametrize("block, wrong, named", [
    ("SQ", COUNTING_WAVES | OCCUPANCY, "waves, occupancy, streams, scratch, cooperative"),
    ("TCC", TRAFFIC, "read, copy"),
    ("GRBM", OCCUPANCY, "occupancy"),
], ids=["SQ", "TCC", "GRBM"])
@slow_before_rocm_7
def test_a_block_that_miscounts_fails_its_checks_and_no_others(tmp_path, block, wrong, named):
    out, record = self_test(tmp_path, miscounting(block), status=1)
    assert lines(record, "FAILED") == wrong and record["verdict"] == "FAILED"
    assert f"failed ({named}), 0 not run" in out


def test_fingerprints_fail_every_count(tmp_path):
    _, record = self_test(tmp_path, gpu(counters="fingerprint"), status=1)
    assert lines(record, "FAILED") == COUNTING_WAVES | OCCUPANCY | TRAFFIC


@pytest.mark.parametrize("arch", ["gfx908", "gfx1100", "gfx1201"])
@slow_before_rocm_7
def test_kernels_that_do_not_run_fail_every_check(tmp_path, arch):
    out, record = self_test(tmp_path, gpu(arch, skip_kernels=True), status=1)
    assert lines(record, "FAILED") >= {(check, "right results") for check in ON_ONE_GPU} | {("read", "FETCH_SIZE")}
    assert {run["ending"] for run in record["runs"]} == {"exited with status 0"}
    assert "without pmctap the program exited with status 0, and its results are wrong" in out
    if arch != "gfx908":
        assert record["gpus"][0]["wave_size"] == 32 and ("copy", "TCC_WRITE") in lines(record, "n/a")
        assert {row["wave_size"] for row in csv.DictReader(record["runs"][1]["files"]["pmc_perf_0.csv"])
                if "self_test" in row["Kernel_Name"]} == {"32"}


@slow_before_rocm_7
def test_a_clock_that_is_off_fails_the_order_of_times(tmp_path):
    tool = {"HSA_TOOLS_LIB": workload("libodd_machine.so"), "ODDITY": "early"}
    _, record = self_test(tmp_path, gpu(), status=1, env=tool)
    assert lines(record, "FAILED") == {(check, "ordered times") for check in ON_ONE_GPU}


@slow_before_rocm_7
def test_counts_that_are_empty_in_every_row_fail(tmp_path):
    tool = {"HSA_TOOLS_LIB": workload("libqueue_tool.so"), "QUEUE_TOOL": "count"}
    out, record = self_test(tmp_path, gpu(), status=1, env=tool)
    assert lines(record, "FAILED") >= TRAFFIC | {("waves", "SQ_WAVES")} and "flagged other-tool" in out


def failing(kernel, failure):
    return {"LD_PRELOAD": workload("libfailing_launch.so"), "FAILING_KERNEL": f"self_test_{kernel}", "FAILURE": failure}


@slow_before_rocm_7
def test_a_crash_fails_one_check_and_is_laid_at_the_right_door(tmp_path):
    out, record = self_test(tmp_path, gpu(), status=1, env=failing("gather", "crash-if-profiled"))
    assert lines(record, "FAILED") == {("read", "clean exit")} and ("copy", "TCC_WRITE") in lines(record, "ok")
    assert not [line for line in lines(record, "ok") if line[0] == "read"]
    assert re.search(r"killed by signal 11 .*; without pmctap the program exited with status 0, and its results are "
                     r"right", out)
    assert f"/{socket.gethostname().split('.')[0]}-" not in (tmp_path / FILE).read_text()


@slow_before_rocm_7
def test_a_hang_fails_its_check_and_the_others_run(tmp_path):
    # The hang is waited for twice, so this takes the least time in which this machine gets through the check before.
    for seconds in 3, 12, 48:
        folder = tmp_path / str(seconds)
        folder.mkdir()
        out, record = self_test(folder, gpu(), "--timeout", seconds, status=None, env=failing("gather", "hang"))
        if ("waves", "rows") in lines(record, "ok"):
            break
    assert record["verdict"] == "FAILED" and ("read", "clean exit") in lines(record, "FAILED")
    assert {run["check"] for run in record["runs"]} >= set(ON_ONE_GPU)
    assert f"the program did not end within {seconds} s; without pmctap the program did not end within {seconds}" in out


def test_an_interruption_leaves_the_file_and_passes_nothing_more(tmp_path):
    command = ["sh", "-c", ': > said; echo; exec "$@" > said', "sh", *gpu(), PMCTAP, "doctor", "--self-test"]
    with started(command, tmp_path, {"TMPDIR": tmp_path, **failing("gather", "hang")}) as process:
        wait_until(lambda: "\nwaves " in (tmp_path / "said").read_text())
        process.terminate()
        process.wait(TIMEOUT)
    record = json.loads((tmp_path / FILE).read_text())
    assert process.returncode == -signal.SIGTERM and not record["finished"] and record["verdict"] is None
    assert {check for check, _ in lines(record, "ok")} == {"waves"} and ("read", "all") in lines(record, "NOT RUN")
    assert [path.name for path in tmp_path.glob("pmctap-*")] == [FILE]


@pytest.mark.parametrize("library, cause", [("/absent/aqlprofile.so", "install hsa-amd-aqlprofile"),
                                            ("libm.so.6", "pmctap wrote no such column")], ids=["absent", "another"])
@slow_before_rocm_7
@direct_only("the SDK brings its own aqlprofile")
def test_without_aqlprofile_no_count_passes(tmp_path, library, cause):
    out, record = self_test(tmp_path, gpu(), "--aqlprofile-lib", library, status=3)
    assert lines(record, "NOT RUN") == COUNTING_WAVES | OCCUPANCY | TRAFFIC and cause in out
    assert record["verdict"] == "NOT RUN" and ("waves", "rows") in lines(record, "ok")


def test_without_a_gpu_nothing_passes_and_no_file_is_replaced(tmp_path):
    hidden = {"ROCR_VISIBLE_DEVICES": "99"}
    _, record = self_test(tmp_path, gpu(), status=3, env=hidden)
    [line] = record["checks"]
    assert line["verdict"] == "NOT RUN" and re.search("hides .* GPU.*unset ROCR_VISIBLE_DEVICES", line["remark"])

    (tmp_path / FILE).write_text("mine")
    (tmp_path / "pmctap-self-test.1.json").symlink_to("target")
    command = [*gpu(), PMCTAP, "doctor", "--self-test"]
    assert "pmctap-self-test.2.json" in run(command, tmp_path, hidden, status=3).stdout
    assert "File exists; name a new file" in run([*command, "-o", FILE], tmp_path, hidden, status=2).stderr
    run([*command, "-o", "new.json"], tmp_path, hidden, status=3)
    assert (tmp_path / FILE).read_text() == "mine" and not (tmp_path / "target").exists()
    assert json.loads((tmp_path / "new.json").read_text())["environment"]["ROCR_VISIBLE_DEVICES"] == "99"


@pytest.mark.parametrize("options, complaint", [
    (["-o", "file"], "--output goes with --self-test"),
    (["--self-test", "--timeout", "0"], "--timeout cannot be '0'"),
    (["--self-test", "-o", "absent/file"], "cannot create absent/file"),
])
def test_bad_usage(tmp_path, options, complaint):
    assert complaint in run([PMCTAP, "doctor", *options], tmp_path, status=2).stderr
    assert list(tmp_path.iterdir()) == []
