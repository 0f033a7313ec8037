"""No command destroys a user's file or leaves a temporary one, and pmctap-out is the newest run."""
import os
import signal
import subprocess
import time

import pytest

from generated_results import pmctap, row, write_process, write_table
from harness import (PMCTAP, PMCTAP_MPIRUN, PMCTAP_ROCPROF, TIMEOUT, compile_c, environment, preloaded, processes, run,
                     started)

CLOCK = "perf::TASK-CLOCK"
# It leaves results without a GPU.
RUN = [PMCTAP, "run", "--run-counters", CLOCK]
WAITS = ["sh", "-c", "echo; read line"]
WRITERS = [
    ["export", "out", "--format", "rocprof", "-o"],
    ["export", "out", "--format", "perfetto", "-o"],
    ["report", "out", "--html"],
    ["check", "out", "--expect", "rules", "--junit"],
    ["list", "--arch", "gfx908", "--save"],
]


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def commands(folder):
    return [process.info["command"] for process in processes(folder)]


@pytest.fixture
def result(tmp_path):
    write_process(tmp_path / "out", [row(0, SQ_WAVES=16)])
    (tmp_path / "rules").write_text(".*: SQ_WAVES > 0\n")
    return tmp_path / "out"


@pytest.mark.parametrize("writer", WRITERS, ids=lambda words: words[0])
def test_a_command_replaces_its_own_earlier_file_and_no_other(tmp_path, result, writer):
    write_process(tmp_path / "other", [row(0, SQ_WAVES=1)])
    pmctap("merge", "other", cwd=tmp_path)
    pmctap("check", "out", "--update", "--baseline", "baseline.json", cwd=tmp_path)
    (tmp_path / "notes").write_text("mine")
    for _ in range(2):
        pmctap(*writer, "own", cwd=tmp_path)
    before = contents(tmp_path)
    for name in ["out/node-7/pmc_perf_0.csv", "out/node-7/process.json", "out/node-7/pmc_perf_1.csv", "notes", "rules",
                 "other/node-7/pmc_perf_0.csv", "other/pmc_perf.csv", "baseline.json"]:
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
    for writer in [*WRITERS, *exports, ["export", "pmctap-out", "--format", "mummi", "-o"], WRITERS[0]]:
        if "mummi" in writer:
            run([*RUN, "true"], tmp_path)
        run([PMCTAP, *writer, "own"], tmp_path, plain)
    for name in "rules", "out/node-7/pmc_perf_0.csv":
        run([PMCTAP, *WRITERS[0], name], tmp_path, plain, status=2)
    for word in "ab":
        run([*RUN, "true", word], tmp_path, plain)
        run([PMCTAP, "merge", "pmctap-out"], tmp_path, plain)
    assert commands(tmp_path / "pmctap-out") == [["true", "b"]]


FULL_DISK = """
#include <sys/statvfs.h>
int fstatvfs(int file, struct statvfs *disk) { *disk = (struct statvfs){.f_blocks = 100, .f_bavail = 0}; return 0; }
"""


def test_a_run_without_results_on_a_full_disk_blames_the_disk(tmp_path):
    full = {"LD_PRELOAD": compile_c(tmp_path / "full.so", FULL_DISK, "-shared", "-fPIC")}
    command = [PMCTAP, "run", "-c", "none", "-o", "out", "true"]
    assert "no results in out: its disk is full; free some space" in run(command, tmp_path, full).stderr
    assert "no results: true used neither a GPU" in run(command, tmp_path).stderr


def test_a_rank_of_rocprof_that_never_starts_leaves_the_earlier_results(tmp_path):
    second_of_two = {"PMI_RANK": "1", "PMI_SIZE": "2"}
    for _ in range(2):
        run([PMCTAP_ROCPROF, "--stats", "-o", "out.csv", "true"], tmp_path, second_of_two)
    assert sorted(os.listdir(tmp_path)) == ["out.csv", "out.stats.csv"]
    before = contents(tmp_path)
    run([PMCTAP_ROCPROF, "--stats", "-o", "out.csv", "env", "./no-such-program"], tmp_path, second_of_two, status=127)
    assert contents(tmp_path) == before


def test_an_export_that_was_edited_is_the_users(tmp_path, result):
    pmctap(*WRITERS[0], "results.csv", cwd=tmp_path)
    if "user.pmctap" not in os.listxattr(tmp_path / "results.csv"):
        pytest.skip("the file system has no extended attributes")
    with open(tmp_path / "results.csv", "a") as file:
        file.write("my sums\n")
    pmctap(*WRITERS[0], "results.csv", cwd=tmp_path, status=2)
    assert (tmp_path / "results.csv").read_text().endswith("my sums\n")


def test_an_export_does_not_replace_the_one_that_it_reads_in_a_folder(tmp_path, result):
    (tmp_path / "kept").mkdir()
    pmctap(*WRITERS[0], "kept/results.csv", cwd=tmp_path)
    pmctap("export", "kept", "--format", "rocprof-stats", "-o", "kept/results.csv", cwd=tmp_path, status=2)
    assert (tmp_path / "kept/results.csv").read_text().startswith("Index,")


@pytest.mark.parametrize("name", ["pmc_perf.csv", "sysinfo.csv"])
def test_neither_a_join_nor_overwrite_takes_a_file_that_only_has_the_name_of_ours(tmp_path, result, name):
    (result / name).write_text("mine\n")
    before = contents(result)
    assert name in pmctap("merge", "out", cwd=tmp_path, status=2).stderr
    assert name in run([*RUN, "-o", "out", "--overwrite", "true"], tmp_path, status=125).stderr
    assert contents(result) == before


@pytest.mark.parametrize("options", [[], ["--overwrite"], ["--overwrite", "--passes", "replay"],
                                     ["--overwrite", "-o", "pmctap-ou%q{T}"]])
@pytest.mark.parametrize("launcher, program, status", [
    ([PMCTAP, "run"], ["./misspelt"], 127),
    ([PMCTAP, "run"], ["./script"], 127),
    ([PMCTAP, "run"], ["env", "./misspelt"], 127),
    ([PMCTAP_MPIRUN], ["./mpirun", "-n", "999", "true"], 1),
])
def test_a_run_that_never_starts_leaves_the_earlier_one_in_place(tmp_path, options, launcher, program, status):
    for name, text in ("script", "#!/no/such/shell\n"), ("mpirun", "#!/bin/sh\nexit 1\n"):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    write_process(tmp_path / "pmctap-out", [row(0, SQ_WAVES=16)])
    pmctap("merge", "pmctap-out", cwd=tmp_path)
    before = contents(tmp_path)
    result = run([*launcher, *options, "--", *program], tmp_path, {"T": "t"}, status=status)
    assert contents(tmp_path) == before and "1 row" not in result.stderr


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
def test_a_program_that_fails_early_leaves_no_old_run_to_be_taken_for_its_own(tmp_path, options):
    write_process(tmp_path / "pmctap-out", [row(0, SQ_WAVES=16)])
    pmctap("run", *options, "false", cwd=tmp_path, status=1)
    pmctap("report", "pmctap-out", cwd=tmp_path, status=2)


def test_overwrite_keeps_what_the_user_put_among_the_results(tmp_path, result):
    (result / "node-7/notes").write_text("mine")
    run([*RUN, "-o", "out", "--overwrite", "true"], tmp_path)
    assert contents(result / "node-7") == {"notes": b"mine"} and commands(result) == [["true"]]
    assert not list(result.glob(".*"))


def test_results_that_a_killed_launcher_was_replacing_come_back(tmp_path, result):
    before = contents(result)
    with started([PMCTAP, "run", "-o", "out", "--overwrite", *WAITS], tmp_path, stdin=subprocess.PIPE) as process:
        os.killpg(process.pid, signal.SIGKILL)
    assert "already holds results" in pmctap("run", "-o", "out", "true", cwd=tmp_path, status=125).stderr
    assert contents(result) == before


def test_earlier_runs_are_numbered_in_their_order(tmp_path):
    for word in "abc":
        run([*RUN, "true", word], tmp_path)
    (tmp_path / "pmctap-out.1").rename(tmp_path / "kept")
    assert "pmctap-out.3" in run([*RUN, "true", "d"], tmp_path).stderr
    assert {path.name: commands(path)[0][1] for path in tmp_path.iterdir()} == {
        "kept": "a", "pmctap-out.2": "b", "pmctap-out.3": "c", "pmctap-out": "d"}


def test_launchers_that_start_at_once_lose_and_mix_no_run(tmp_path):
    run([*RUN, "true", "0"], tmp_path)
    run(["sh", "-c", 'for i in 1 2 3 4 5 6 7 8; do "$@" true $i & done; wait', "sh", *RUN], tmp_path)
    assert sorted(map(commands, tmp_path.iterdir())) == [[["true", str(number)]] for number in range(9)]
    assert (tmp_path / "pmctap-out").is_dir()


@pytest.mark.parametrize("first", [
    RUN, ["env", *(f"{name}={value}" for name, value in preloaded(run_counters=CLOCK).items())]])
def test_a_run_that_is_going_keeps_its_folder_until_it_is_killed(tmp_path, first):
    with started([*first, *WAITS], tmp_path, stdin=subprocess.PIPE) as process:
        assert "still going" in run([*RUN, "--quiet", "true", "second"], tmp_path).stderr
        assert "another pmctap" in run([*RUN, "--overwrite", "true"], tmp_path, status=125).stderr
        assert commands(tmp_path / "pmctap-out") == [WAITS]
        os.kill(processes(tmp_path / "pmctap-out")[0].info["pid"], signal.SIGKILL)
        process.wait(TIMEOUT)
    run([*RUN, "true", "third"], tmp_path)
    assert [commands(tmp_path / f"pmctap-out{ending}") for ending in ("", ".1", ".2")] == [
        [["true", "third"]], [["true", "second"]], [WAITS]]


@pytest.mark.parametrize("age, place", [(0, "pmctap-out.1"), (3600, "pmctap-out")])
def test_a_process_on_another_node_counts_as_going_while_it_writes(tmp_path, age, place):
    folder = write_process(tmp_path / "pmctap-out", [row(0, SQ_WAVES=16)], finished=False, host="another-node")
    for path in [folder, *folder.iterdir()]:
        os.utime(path, (time.time() - age,) * 2)
    run([*RUN, "true"], tmp_path)
    assert commands(tmp_path / place) == [["true"]]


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


def test_rocprof_keeps_inputs_others_files_and_the_results_before_a_false_start(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    assert "input" in run([PMCTAP_ROCPROF, "cat", "results.csv"], tmp_path, status=1).stderr
    run([PMCTAP_ROCPROF, "./misspelt"], tmp_path, status=127)
    assert contents(tmp_path) == {"results.csv": b"mine"}
    for _ in range(2):
        run([PMCTAP_ROCPROF, "true"], tmp_path)
    assert sorted(contents(tmp_path)) == ["results.csv", "results.csv.1"]
    assert (tmp_path / "results.csv.1").read_text() == "mine"
