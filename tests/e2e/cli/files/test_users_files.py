"""No command destroys a user's file or leaves a temporary one."""
import os
import signal
import subprocess

import pytest

from generated_results import pmctap, row, write_process, write_table
from harness import PMCTAP, TIMEOUT, compile_c, environment, run
from users_files import RUN, WRITERS, commands, contents

EXPORT = WRITERS["export.csv"]


@pytest.fixture
def result(tmp_path):
    write_process(tmp_path / "out", [row(0, SQ_WAVES=16)])
    (tmp_path / "rules").write_text(".*: SQ_WAVES > 0\n")
    return tmp_path / "out"


@pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)
def test_a_command_replaces_its_own_earlier_file_and_no_other(tmp_path, result, writer):
    write_process(tmp_path / "other", [row(0, SQ_WAVES=1)])
    for name in "out", "other":
        pmctap("merge", name, cwd=tmp_path)
    pmctap("check", "out", "--update", "--baseline", "baseline.json", cwd=tmp_path)
    (tmp_path / "notes").write_text("mine")
    for _ in range(2):
        pmctap(*writer, "own", cwd=tmp_path)
    before = contents(tmp_path)
    for name in ["out/node-7/pmc_perf_0.csv", "out/node-7/process.json", "out/node-7/pmc_perf_1.csv", "notes", "rules",
                 "out/pmc_perf.csv", "other/node-7/pmc_perf_0.csv", "other/pmc_perf.csv", "baseline.json",
                 "out/node-7/copies.csv"]:
        assert name in pmctap(*writer, name, cwd=tmp_path, status=2).stderr
        assert contents(tmp_path) == before


NO_ATTRIBUTES_OR_LOCKS = """
#include <errno.h>
int fsetxattr(void) { errno = ENOTSUP; return -1; }
long fgetxattr(void) { errno = ENOTSUP; return -1; }
int flock(void) { errno = ENOSYS; return -1; }
"""


def test_a_file_system_without_attributes_or_locks_does_as_well(tmp_path, result):
    plain = {"LD_PRELOAD": compile_c(tmp_path / "plain.so", NO_ATTRIBUTES_OR_LOCKS, "-shared", "-fPIC")}
    write_process(tmp_path / "timed", [row(0)])
    exports = [["export", path, "--format", form, "-o"] for path in ("out", "timed")
               for form in ("rocprofv3", "long", "rocprof-stats")]
    for writer in [*WRITERS.values(), *exports, ["export", "pmctap-out", "--format", "mummi", "-o"], EXPORT]:
        if "mummi" in writer:
            run([*RUN, "true"], tmp_path)
        run([PMCTAP, *writer, "own"], tmp_path, plain)
    for name in "rules", "out/node-7/pmc_perf_0.csv":
        run([PMCTAP, *EXPORT, name], tmp_path, plain, status=2)
    for word in "ab":
        run([*RUN, "true", word], tmp_path, plain)
        run([PMCTAP, "merge", "pmctap-out"], tmp_path, plain)
    assert commands(tmp_path / "pmctap-out") == [["true", "b"]]


def test_an_export_that_was_edited_is_the_users(tmp_path, result):
    pmctap(*EXPORT, "results.csv", cwd=tmp_path)
    if "user.pmctap" not in os.listxattr(tmp_path / "results.csv"):
        pytest.skip("the file system has no extended attributes")
    with open(tmp_path / "results.csv", "a") as file:
        file.write("my sums\n")
    pmctap(*EXPORT, "results.csv", cwd=tmp_path, status=2)
    assert (tmp_path / "results.csv").read_text().endswith("my sums\n")


@pytest.mark.parametrize("source", ["kept", "./kept/results.csv"])
def test_an_export_does_not_replace_the_one_that_it_reads(tmp_path, result, source):
    (tmp_path / "kept").mkdir()
    pmctap(*EXPORT, "kept/results.csv", cwd=tmp_path)
    pmctap("export", source, "--format", "rocprof-stats", "-o", "kept/results.csv", cwd=tmp_path, status=2)
    assert (tmp_path / "kept/results.csv").read_text().startswith("Index,")


@pytest.mark.parametrize("name, content", [
    ("pmc_perf.csv", "mine\n"), ("pmc_perf.csv", "Index,KernelName\n0,k\n"),
    ("sysinfo.csv", "mine\n"), ("sysinfo.csv", "gpu_arch,version\ngfx908,3\n")])
def test_neither_a_join_nor_overwrite_takes_a_file_that_only_has_the_name_of_ours(tmp_path, result, name, content):
    (result / name).write_text(content)
    before = contents(result)
    assert f"another tool's {name}" in pmctap("merge", "out", cwd=tmp_path, status=2).stderr
    assert name in run([*RUN, "-o", "out", "--overwrite", "true"], tmp_path, status=125).stderr
    assert contents(result) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_an_interrupted_command_leaves_no_temporary_file(tmp_path, number):
    os.mkfifo(tmp_path / "in.csv")
    words = ["env", "--default-signal", PMCTAP, "export", "in.csv", "--format", "long", "-o", "long.csv"]
    with subprocess.Popen(words, cwd=tmp_path, env=environment()) as process, open(tmp_path / "in.csv", "w"):
        assert len(list(tmp_path.glob("*.tmp"))) == 1
        process.send_signal(number)
        assert process.wait(TIMEOUT) == -number
    (tmp_path / "in.csv").unlink()
    if number == signal.SIGKILL:
        write_table(tmp_path / "in.csv", [row(0, SQ_WAVES=16)])
        run(words, tmp_path)
    assert not list(tmp_path.glob("*.tmp"))
