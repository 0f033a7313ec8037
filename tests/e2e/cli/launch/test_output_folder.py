"""pmctap-out is the newest run, and no earlier one is lost or mixed with it."""
import os
import signal
import subprocess
import time

import pytest

from cpu_support import CLOCK
from generated_results import pmctap, row, write_process
from harness import PMCTAP, PMCTAP_MPIRUN, TIMEOUT, compile_c, preloaded, processes, run, started, with_variables
from users_files import RUN, commands, contents

WAITS = ["sh", "-c", "echo; read line"]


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


def test_overwrite_keeps_what_the_user_put_among_the_results(tmp_path):
    result = write_process(tmp_path / "out", [row(0, SQ_WAVES=16)]).parent
    (result / "node-7/notes").write_text("mine")
    run([*RUN, "-o", "out", "--overwrite", "true"], tmp_path)
    assert contents(result / "node-7") == {"notes": b"mine"} and commands(result) == [["true"]]
    assert not list(result.glob(".*"))


def test_results_that_a_killed_launcher_was_replacing_come_back(tmp_path):
    result = write_process(tmp_path / "out", [row(0, SQ_WAVES=16)]).parent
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


@pytest.mark.parametrize("first", [RUN, with_variables(preloaded(run_counters=CLOCK))], ids=["launcher", "bare"])
def test_a_run_that_is_going_keeps_its_folder_until_it_is_killed(tmp_path, first):
    with started([*first, *WAITS], tmp_path, stdin=subprocess.PIPE) as process:
        assert "still going" in run([*RUN, "--quiet", "true", "second"], tmp_path).stderr
        assert "another pmctap is writing to" in run([*RUN, "--overwrite", "true"], tmp_path, status=125).stderr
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


FULL_DISK = """
#include <sys/statvfs.h>
int fstatvfs(int file, struct statvfs *disk) { *disk = (struct statvfs){.f_blocks = 100, .f_bavail = 0}; return 0; }
"""


def test_a_run_without_results_on_a_full_disk_blames_the_disk(tmp_path):
    full = {"LD_PRELOAD": compile_c(tmp_path / "full.so", FULL_DISK, "-shared", "-fPIC")}
    command = [PMCTAP, "run", "-c", "none", "-o", "out", "true"]
    assert "no results in out: its disk is full; free some space" in run(command, tmp_path, full).stderr
    assert "no results: true used neither a GPU" in run(command, tmp_path).stderr
