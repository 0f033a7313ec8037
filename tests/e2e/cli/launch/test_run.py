"""pmctap run and pmctap env: the program's life, the output folder, and the way to the library."""
import os
import pty
import shutil
import signal
import sys
from pathlib import Path

import pytest

from fingerprint import SCRIPTED, grids
from harness import LIBRARY, PMCTAP, SDK, TIMEOUT, gpu, messages, processes, read_rows, run, started, workload
from pauses import PAUSE, at_pause, wait_until

ELEMENTS = 4096
VCOPY = [workload("vcopy"), "--elements", ELEMENTS]
WAVES = ELEMENTS // 64
# Six counters of a block with four slots.
TWO_PASSES = ["TCC_READ", "TCC_WRITE", "TCC_REQ", "TCC_HIT", "TCC_MISS", "TCC_RW_REQ"]


def profile(tmp_path, options, program, **expectations):
    return run([*gpu(), PMCTAP, "run", *options, "--", *program], tmp_path, **expectations)


def after_vcopy(script):
    return ["sh", "-c", f'"$@" > /dev/null; {script}', "sh", *VCOPY]


def test_a_run_is_joined_and_summed_up_in_one_line(tmp_path):
    result = profile(tmp_path, ["-c", "SQ_WAVES", "--strict"], VCOPY)
    assert result.stdout == f"vcopy: copy of {ELEMENTS} elements, 3 launches: correct\n"
    assert [row["SQ_WAVES"] for row in read_rows(tmp_path / "pmctap-out/pmc_perf.csv")] == [str(WAVES)] * 3
    [summary] = [line for line in messages(result) if "rows" in line]
    assert "3 rows" in summary and "pmctap-out/pmc_perf.csv" in summary


def test_used_folders_are_moved_aside_or_refused_and_overwritten_only_on_request(tmp_path):
    profile(tmp_path, ["-c", "none"], VCOPY)
    [first] = processes(tmp_path / "pmctap-out")
    first_id = first.info["run_id"]
    result = profile(tmp_path, ["-c", "none", "--no-merge", "--quiet"], VCOPY)
    [second] = processes(tmp_path / "pmctap-out")
    assert messages(result) == [] and second.info["run_id"] != first_id
    assert not (tmp_path / "pmctap-out/pmc_perf.csv").exists()
    assert [process.info["run_id"] for process in processes(tmp_path / "pmctap-out.1")] == [first_id]

    result = profile(tmp_path, ["-o", "pmctap-out"], ["touch", "ran"], status=125)
    assert "--overwrite" in result.stderr and not (tmp_path / "ran").exists()

    (tmp_path / "pmctap-out/notes.txt").write_text("mine")
    profile(tmp_path, ["-c", "none", "--overwrite"], [*VCOPY, "--launches", 1])
    [third] = processes(tmp_path / "pmctap-out")
    assert third.folder != second.folder
    assert len(read_rows(tmp_path / "pmctap-out/pmc_perf.csv")) == 1
    assert (tmp_path / "pmctap-out/notes.txt").read_text() == "mine"


def test_patterns_are_expanded_and_a_change_of_directory_does_not_move_the_output(tmp_path):
    here = tmp_path / "100% [odd]"
    here.mkdir()
    program = ["sh", "-c", 'cd / && exec "$@"', "sh", *VCOPY]
    profile(here, ["-c", "none", "-o", "%q{CASE}/%j-%p"], program, env={"CASE": "a*/b%r", "SLURM_JOB_ID": "77"})
    [folder] = (here / "a*/b%r").iterdir()
    assert folder.name == f"77-{processes(folder)[0].info['pid']}"
    assert len(read_rows(folder / "pmc_perf.csv")) == 3


@pytest.mark.parametrize("options, complaint", [
    (["-c", "TCC_WRTIE"], "no counter TCC_WRTIE; did you mean TCC_WRITE"),
    (["--arch", "gfx942", "-c", "TCC_EA_RDREQ"], "there it is called TCC_EA0_RDREQ"),
    (["--arch", "mi100"], "no GPU architecture mi100; choose from gfx900"),
    (["--kernels", "("], "--kernels '(' is no regular expression"),
    (["-i", "absent.txt"], "cannot read absent.txt: No such file"),
    (["--aqlprofile-lib", "./absent.so"], "cannot read ./absent.so: No such file"),
    (["-o", "out-%x"], "unknown pattern %x"),
    (["-o", "out-%q{UNSET}"], "UNSET, which is not set"),
    (["-o", "/dev/null/out"], "/dev/null/out: Not a directory"),
    (["--dry-run"], "no AMD GPU is visible to plan for; name one with --arch"),
])
def test_mistakes_are_refused_before_the_program_starts(tmp_path, options, complaint):
    result = run([PMCTAP, "run", *options, "--", "touch", "ran"], tmp_path, {"HIP_VISIBLE_DEVICES": "-1"}, status=125)
    assert complaint in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_names_are_checked_for_the_visible_gpu_or_else_for_any(tmp_path):
    command = [PMCTAP, "run", "-c", "GL2C_HIT", "--", "true"]
    run(command, tmp_path, {"HIP_VISIBLE_DEVICES": "-1"})
    assert "gfx908" in run([*gpu(arch="gfx908"), *command], tmp_path, status=125).stderr


def test_a_dry_run_prints_the_passes_and_runs_nothing(tmp_path):
    result = run([PMCTAP, "run", "--dry-run", "--arch", "gfx90a", "-c", ",".join(TWO_PASSES), "touch", "ran"], tmp_path)
    assert "gfx90a" in result.stdout and "2 passes" in result.stdout
    assert all(name in result.stdout for name in TWO_PASSES)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("program, status, cause", [
    (["sh", "-c", "exit 3"], 3, "sh exited with status 3"),
    (["sh", "-c", "kill -USR1 $$"], -signal.SIGUSR1, "sh was killed by signal 10"),
    (["sh", "-c", "kill -KILL $$"], -signal.SIGKILL, "sh was killed by signal 9"),
    (["no-such-program"], 127, "no-such-program: it is not on PATH"),
    (["/dev/null"], 126, "/dev/null: Permission denied"),
    (["true"], 125, "--strict: the results are not whole"),
])
def test_the_programs_own_failure_comes_before_strict(tmp_path, program, status, cause):
    result = run([PMCTAP, "run", "--strict", "--", *program], tmp_path, status=status)
    assert cause in messages(result)[-1] and list(tmp_path.iterdir()) == []


def test_strict_fails_for_a_counter_that_rotation_never_reached(tmp_path):
    profile(tmp_path, ["--strict", "-c", ",".join(TWO_PASSES)], [*VCOPY, "--launches", 1], status=125)
    assert len(read_rows(tmp_path / "pmctap-out/pmc_perf.csv")) == 1


def test_the_program_sees_the_signals_and_descriptors_that_it_would_have(tmp_path):
    show = "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"
    outer = ["env", "--ignore-signal=HUP,CHLD", "--block-signal=USR2"]
    bare = run([*outer, "bash", "-c", f"{show}; exit 4"], tmp_path, status=4)
    assert run([*outer, PMCTAP, "run", "bash", "-c", f"{show}; exit 4"], tmp_path, status=4).stdout == bare.stdout


def test_a_signal_to_the_launcher_reaches_the_program_and_the_rows_are_joined(tmp_path):
    with started([*gpu(), PMCTAP, "run", "-c", "none", *after_vcopy("echo; exec sleep 100")], tmp_path) as process:
        process.terminate()
        assert process.wait(TIMEOUT) == -signal.SIGTERM
    assert len(read_rows(tmp_path / "pmctap-out/pmc_perf.csv")) == 3


COUNT_INTERRUPTS = f"""
import signal, sys
both = [signal.SIGINT, signal.SIGUSR1]
signal.pthread_sigmask(signal.SIG_BLOCK, both)
for expected in both:
    print(flush=True)
    if signal.sigtimedwait(both, {TIMEOUT}).si_signo != expected:
        sys.exit(2)
"""


def assert_interrupted_once(launcher):
    """The launcher passes signals on in their order, so a second SIGINT would come before this SIGUSR1."""
    launcher.stdout.readline()
    launcher.send_signal(signal.SIGUSR1)
    assert launcher.wait(TIMEOUT) == 0


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once_whether_it_was_sent_to_the_launcher_or_to_all(tmp_path, send):
    with started([PMCTAP, "run", sys.executable, "-c", COUNT_INTERRUPTS], tmp_path) as process:
        send(process.pid, signal.SIGINT)
        assert_interrupted_once(process)


def test_ctrl_c_arrives_once_and_ends_a_replay_with_the_rows_joined(tmp_path):
    terminal, device = pty.openpty()
    program = after_vcopy(f"exec {sys.executable} -c '{COUNT_INTERRUPTS}'")
    command = [*gpu(), PMCTAP, "run", "--passes", "replay", "-c", ",".join(TWO_PASSES), *program]

    def take_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.close(os.open(f"/proc/self/fd/{device}", os.O_RDWR))

    with started(command, tmp_path, stdin=device, preexec_fn=take_terminal) as process:
        os.write(terminal, b"\x03")
        assert_interrupted_once(process)
        assert "pass 1 of 2 was interrupted" in process.stderr.read()
    os.close(terminal)
    os.close(device)
    assert len(read_rows(tmp_path / "pmctap-out/pmc_perf.csv")) == 3


def test_killing_the_launcher_leaves_no_program_behind(tmp_path):
    with started([PMCTAP, "run", "sh", "-c", "echo; exec sleep 1000"], tmp_path) as process:
        process.kill()
        # The pipes end once nobody holds them.
        assert process.communicate(timeout=TIMEOUT) == ("", "")


def test_an_existing_preload_is_kept_and_pmctap_is_not_loaded_twice(tmp_path):
    result = run([PMCTAP, "run", "printenv", "LD_PRELOAD"], tmp_path, {"LD_PRELOAD": f"{LIBRARY} libm.so.6"})
    assert result.stdout == f"libm.so.6:{LIBRARY}\n"


def test_a_program_without_results_is_explained(tmp_path):
    assert "used neither a GPU" in run([PMCTAP, "run", "true"], tmp_path).stderr
    run(["cc", "-static", "-x", "c", "-o", "static", "-"], tmp_path, stdin="int main(void) { return 0; }")
    assert "./static is linked statically" in run([PMCTAP, "run", "./static"], tmp_path).stderr


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file to another user")
def test_a_set_uid_program_is_explained(tmp_path):
    program = shutil.copy(shutil.which("true"), tmp_path / "privileged")
    os.chown(program, 65534, -1)
    os.chmod(program, 0o4755)
    assert "is set-uid" in run([PMCTAP, "run", program], tmp_path).stderr


@pytest.mark.parametrize("prefix, folder", [("with blank", "lib"), ("with:colon $LIB", "lib64")])
def test_the_library_is_found_through_links_under_any_prefix(tmp_path, prefix, folder):
    for source, place in [(PMCTAP, "bin"), (LIBRARY, folder)]:
        (tmp_path / prefix / place).mkdir(parents=True)
        shutil.copy(source, tmp_path / prefix / place)
    if SDK:
        shutil.copy(LIBRARY.with_name("libpmctap-sdk.so"), tmp_path / prefix / folder)
    (tmp_path / "link").symlink_to(Path(prefix) / "bin/pmctap")
    library = str(tmp_path / prefix / folder / LIBRARY.name)
    scratch = {"TMPDIR": tmp_path}
    assert library in run(["./link", "run", "cat", "/proc/self/maps"], tmp_path, scratch).stdout
    assert library in run(["sh", "-c", 'eval "$(./link env)"; cat /proc/self/maps'], tmp_path, scratch).stdout


def test_env_quotes_whatever_a_value_holds(tmp_path):
    pattern = "it's \"$(touch run)\" `x` \\$HOME;\n!a"
    script = 'eval "$("$0" env --kernels "$1" -c SQ_WAVES)"; printenv PMCTAP_KERNELS PMCTAP_COUNTERS'
    assert run(["sh", "-c", script, PMCTAP, pattern], tmp_path).stdout == f"{pattern}\nSQ_WAVES\n"
    assert list(tmp_path.iterdir()) == []
    assert run([PMCTAP, "env", "-c", "TCC_WRTIE"], tmp_path, status=2).stdout == ""


def test_env_resolves_what_the_library_cannot_read(tmp_path):
    (tmp_path / "jobs.yaml").write_text("jobs:\n  - pmc: [SQ_WAVES]\n")
    script = 'eval "$("$0" env -i jobs.yaml -o out)"; rm jobs.yaml; cd /; "$@"'
    run([*gpu(), "sh", "-c", script, PMCTAP, *VCOPY], tmp_path)
    assert [row["SQ_WAVES"] for row in processes(tmp_path / "out")[0].rows] == [str(WAVES)] * 3


@pytest.mark.parametrize("options, counter", [([], "SQ_WAVES"), (["-c", "GRBM_COUNT"], "GRBM_COUNT")])
def test_run_counts_what_env_resolved_unless_told_otherwise(tmp_path, options, counter):
    (tmp_path / "jobs.yaml").write_text("jobs:\n  - pmc: [SQ_WAVES]\n")
    script = 'eval "$("$0" env -i jobs.yaml -o out)"; "$0" run "$@"'
    run([*gpu(), "sh", "-c", script, PMCTAP, *options, "--", *VCOPY], tmp_path)
    assert processes(tmp_path / "out")[0].info["counted"] == [counter]


def replay(tmp_path, script, outer=(), **expectations):
    command = [*outer, *gpu(), PMCTAP, "run", "--passes", "replay", "-c", ",".join(TWO_PASSES), *after_vcopy(script)]
    return run(command, tmp_path, **expectations)


def test_replay_fills_every_cell_and_gives_each_pass_the_same_piped_input(tmp_path):
    numbers = "".join(f"{number}\n" for number in range(100000))
    result = replay(tmp_path, "cat >> seen", stdin=numbers)
    assert (tmp_path / "seen").read_text() == numbers * 2
    assert [line for line in messages(result) if " of 2" in line] == ["pmctap: pass 1 of 2", "pmctap: pass 2 of 2"]
    rows = read_rows(tmp_path / "pmctap-out/pmc_perf.csv")
    assert len(rows) == 3 and all(row[name] for row in rows for name in TWO_PASSES)
    assert len({process.info["run_id"] for process in processes(tmp_path / "pmctap-out")}) == 1


@pytest.mark.parametrize("source", ['yes 2 | "$@"', 'seq 3 > file; { read -r skipped; "$@"; } < file'])
def test_replay_copes_with_endless_input_and_winds_a_file_back(tmp_path, source):
    assert replay(tmp_path, 'read -r line; echo "$line"', outer=["sh", "-c", source, "sh"]).stdout == "2\n2\n"


def test_a_failing_pass_ends_the_replay_and_keeps_its_rows(tmp_path):
    result = replay(tmp_path, "echo ran; exit 7", status=7)
    assert result.stdout == "ran\n" and "pass 1 of 2 exited with status 7" in result.stderr
    assert len(read_rows(tmp_path / "pmctap-out/pmc_perf.csv")) == 3


def test_repeated_filters_and_whole_names_reach_the_library(tmp_path):
    launch = [*gpu(), PMCTAP, "run", "-c", "none"]
    program = [workload("vcopy"), "--elements", 256]
    run([*launch, "--exclude-kernels", "rocclr", *program], tmp_path)
    [name] = {cells["Kernel_Name"] for cells in read_rows(tmp_path / "pmctap-out/pmc_perf.csv")}
    run([*launch, "--kernels", name, "--kernels", "absent", "--iterations", 1, "--iterations", 3, *program], tmp_path)
    assert [cells["Kernel_Name"] for cells in read_rows(tmp_path / "pmctap-out/pmc_perf.csv")] == [name] * 2
    (tmp_path / "in.txt").write_text(f'pmc: SQ_WAVES\nkernel: "absent", "{name}"\n')
    run([*gpu(), PMCTAP, "run", "-i", "in.txt", *program], tmp_path)
    assert [cells["Kernel_Name"] for cells in read_rows(tmp_path / "pmctap-out/pmc_perf.csv")] == [name] * 3


def test_a_folder_that_is_moved_during_the_run_is_finished_where_it_is(tmp_path):
    with at_pause(tmp_path, lambda: (tmp_path / "out").rename(tmp_path / "moved")):
        script = f"launch:2 sync {PAUSE} push:opens-another-file launch:3"
        said = profile(tmp_path, ["-c", "SQ_WAVES", "-o", "out"], [SCRIPTED, *script.split()]).stderr
    assert f"moved during the run; pmctap merge {tmp_path / 'moved'}" in said
    [process] = processes(tmp_path / "moved")
    assert grids(process.rows) == [1, 2, 3, 4, 5] and process.info["finished"]


def test_the_launcher_names_a_removed_folder_as_the_cause(tmp_path):
    assert "it was removed during the run" in profile(tmp_path, ["-o", "out"], ["rmdir", "out"]).stderr


def test_the_launcher_names_a_process_that_goes_on_in_the_background(tmp_path):
    script = "(while [ ! -e enough ]; do sleep 0.01; done; touch gone) >/dev/null 2>&1 &"
    try:
        assert "running in the background" in profile(tmp_path, [], ["sh", "-c", script]).stderr
    finally:
        (tmp_path / "enough").touch()
        wait_until((tmp_path / "gone").exists)
