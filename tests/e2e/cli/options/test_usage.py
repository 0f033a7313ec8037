"""The slips of a first day each get an answer that shows the way on."""
import re

import pytest
from generated_results import pmctap, row, write_journal, write_process
from harness import PMCTAP, PMCTAP_MPIRUN, run


@pytest.mark.parametrize("command, status, said", [
    ([PMCTAP, "./app"], 2, "pmctap run -- ./app"),
    ([PMCTAP_MPIRUN, "-np", "2", "./app"], 125, "no option -np; name the launcher before its options"),
    ([PMCTAP_MPIRUN, "--counter", "l1"], 125, "the nearest is --counters; see"),
    ([PMCTAP_MPIRUN, "./app"], 125, "./app is no launcher that pmctap knows"),
    ([PMCTAP, "run", "-c", "l1,", "l2", "--", "./app"], 127, "use commas without blanks"),
    ([PMCTAP, "list", "--arch", "mi250"], 2, "gfx908, gfx90a"),
    ([PMCTAP, "report", "out", "--format", "html"], 2, "or use --html"),
    ([PMCTAP, "check", "out", "--update"], 2, "--update needs the file to write"),
])
def test_a_slip_on_the_command_line(tmp_path, command, status, said):
    assert said in run(command, tmp_path, status=status).stderr


def test_the_long_list_ends_by_saying_how_to_see_the_presets_alone(tmp_path):
    assert "pmctap list presets" in pmctap("list", "--arch", "gfx90a", cwd=tmp_path).stdout.splitlines()[-1]
    listing = pmctap("list", "--arch", "gfx90a", "presets", cwd=tmp_path).stdout
    names = re.findall(r"^  (\S+)", listing, re.MULTILINE)
    assert names == "flops full instructions l1 l2 lds memory occupancy".split()


def test_a_misspelt_counter_in_a_rule_is_answered_with_the_nearest(tmp_path):
    write_process(tmp_path / "out", [row(0, TCC_READ=1, TCC_WRITE=1)])
    (tmp_path / "rules").write_text("copy: TCC_WRTE == 1\n")
    assert "the nearest is TCC_WRITE" in pmctap("check", "out", "--expect", "rules", cwd=tmp_path, status=3).stdout


def test_a_queued_loop_that_was_killed_names_its_kernel_once(tmp_path):
    folder = write_process(tmp_path / "out", [row(0, TCC_WRITE=1)], finished=False)
    write_journal(folder, begun=7, dispatch=1, kernel="step()", count=6)
    assert "in flight: step() (Dispatch_ID 1) and 5 more\n" in pmctap("merge", "out", cwd=tmp_path).stderr


def test_report_tells_checks_baseline_file_from_a_result(tmp_path):
    write_process(tmp_path / "out", [row(0, TCC_WRITE=1)])
    pmctap("check", "out", "--baseline", "base.json", "--update", cwd=tmp_path)
    said = pmctap("report", "out", "--baseline", "base.json", cwd=tmp_path, status=2).stderr
    assert "report needs the earlier run's folder" in said
