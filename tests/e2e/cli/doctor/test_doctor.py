"""pmctap doctor, with the real runtime and PAPI."""
import errno
import re
import shutil
import signal

import pytest

from harness import PMCTAP, TIMEOUT, compile_c, direct_only, gpu, need_rocm, run, started, workload
from pauses import wait_until


def doctor(tmp_path, *options, env=None):
    return run([*gpu(), PMCTAP, "doctor", *options], tmp_path, {"TMPDIR": tmp_path, **(env or {})}).stdout


def test_a_working_gpu_passes_whatever_else_the_environment_asks_for(tmp_path):
    report = doctor(tmp_path, env={"PMCTAP_COUNTERS": "NONSENSE", "PMCTAP_RANKS": "5"})
    for topic in ["pmctap", "driver", "GPU", "power state", "runtime", "aqlprofile", "MPI"]:
        assert re.search(rf"^ok +{topic} ", report, re.M)
        assert not re.search(rf"^PROBLEM +{topic} ", report, re.M), report
    assert re.search(r"HIP: /.*libamdhip64.so.\d+\.\d+", report) and "starts, and lets pmctap in" in report
    assert re.search(r"^ok +PAPI +\d+\.\d+, /", report, re.M)
    assert list(tmp_path.iterdir()) == []


@direct_only("the SDK brings its own aqlprofile")
def test_missing_libraries_come_with_the_command_that_installs_them(tmp_path):
    report = doctor(tmp_path, "--aqlprofile-lib", "/absent/aqlprofile.so", env={"PMCTAP_PAPI_LIB": "/absent/papi.so"})
    assert re.search(r"^PROBLEM +aqlprofile .*/absent/.*\n +to mend: .*install hsa-amd-aqlprofile", report, re.M)
    assert re.search(r"^PROBLEM +PAPI .*/absent/papi.so.*\n +to mend: .*install libpapi", report, re.M)


@direct_only("the SDK brings its own aqlprofile")
def test_a_library_that_is_not_aqlprofile_is_found_out_by_trying_it(tmp_path):
    report = doctor(tmp_path, "--aqlprofile-lib", "libm.so.6")
    assert re.search(r"^PROBLEM .*libm.so.6 lacks the functions of aqlprofile's interface", report, re.M), report


def test_an_aqlprofile_that_only_the_option_names_is_tried_without_harm(tmp_path):
    found = re.search(r"^ok +aqlprofile +(/.*)", doctor(tmp_path), re.M)[1]
    copy = shutil.copy(found, tmp_path / "libhsa-amd-aqlprofile64.so.1")
    report = doctor(tmp_path, "--aqlprofile-lib", copy)
    assert re.search(rf"^ok +aqlprofile +{copy}$", report, re.M) and "starts, and lets pmctap in" in report, report


@pytest.mark.parametrize("error, line", [
    (0, r"ok +lock +GPU_ID \d.*: this user may take"),
    (errno.EPERM, r"note +lock +GPU_ID \d.*CAP_PERFMON.*Peak TOPS Limiter.*\n +to mend:"),
    (errno.EBUSY, r"note +lock +GPU_ID \d.*another process holds"),
], ids=["held", "denied", "busy"])
def test_it_says_whether_this_user_gets_the_drivers_lock(tmp_path, error, line):
    need_rocm(6, "does the runtime tell the driver's number for a GPU")
    report = doctor(tmp_path, env={"LD_PRELOAD": workload("liblock_answer.so"), "LOCK_ERRNO": error})
    assert re.search(f"^{line}", report, re.M) and len(re.findall(r"^\w+ +lock ", report, re.M)) == 1, report


def runtime_that(tmp_path, body):
    """The words that run the doctor with a runtime whose start does that."""
    (tmp_path / "rocm").mkdir()
    compile_c(tmp_path / "rocm/libhsa-runtime64.so.1", f"""
        #include <signal.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        int hsa_init(void) {{ {body} }}""", "-shared", "-fPIC")
    return [*gpu(), "env", f"LD_LIBRARY_PATH={tmp_path}/rocm", f"TMPDIR={tmp_path}", PMCTAP, "doctor"]


DEAF_HANG = 'sigset_t all; sigfillset(&all); sigprocmask(SIG_SETMASK, &all, 0); fopen("hangs", "w"); for (;;) pause();'


@pytest.mark.parametrize("body, options, how", [
    (DEAF_HANG, ["--timeout", 1], "did not end within 1 s"),
    ('fputs("no firmware\\n", stderr); exit(4);', [], "exited with status 4 (its last words: no firmware)"),
], ids=["hangs", "fails"])
def test_a_runtime_that_does_not_start_is_reported_and_the_other_checks_run(tmp_path, body, options, how):
    report = run([*runtime_that(tmp_path, body), *options], tmp_path).stdout
    assert re.search(rf"^PROBLEM +runtime +a program that only starts it {re.escape(how)}$", report, re.M), report
    assert re.search(r"^ok +PAPI ", report, re.M)


def test_a_signal_ends_the_wait_for_the_runtime_and_leaves_no_folder(tmp_path):
    with started(["sh", "-c", 'echo; exec "$@"', "sh", *runtime_that(tmp_path, DEAF_HANG)], tmp_path) as process:
        wait_until((tmp_path / "hangs").exists)
        process.terminate()
        assert process.wait(TIMEOUT) == -signal.SIGTERM
    assert list(tmp_path.glob("pmctap-*")) == []
