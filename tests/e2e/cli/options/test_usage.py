"""The slips of a first day each get an answer that shows the way on."""
import pytest

from harness import PMCTAP, PMCTAP_MPIRUN, run


@pytest.mark.parametrize("command, status, said", [
    ([PMCTAP, "./app"], 2, "pmctap run -- ./app"),
    ([PMCTAP, "sleep", "1"], 2, "pmctap run -- sleep"),
    ([PMCTAP, "-c", "l2", "--", "./app"], 2, "no command before -c"),
    ([PMCTAP, "run", "-output", "out", "true"], 125, "write --output"),
    ([PMCTAP, "run", "--pmc", "SQ_WAVES", "--", "./app"], 125, "pmctap-rocprofv3 take"),
    ([PMCTAP, "run", "--", "."], 126, "it is a folder"),
    ([PMCTAP, "diagnose", "--by", "site", "./app"], 125, "pmctap report afterwards"),
    ([PMCTAP, "diagnose", "--pc-interval", "4096", "./app"], 125, "sample in a run of its own"),
    ([PMCTAP, "rocprofv3", "--pc-sampling-beta-enabled", "--", "./app"], 2, "use pmctap run --pc-sampling"),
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


def test_each_trace_option_counts(tmp_path):
    assert "export PMCTAP_TRACE=hip,mpi\n" in run([PMCTAP, "env", "--trace", "hip", "--trace", "mpi"], tmp_path).stdout


def test_help_lists_nothing_that_is_refused(tmp_path):
    for command, lists_them in [("run", True), ("diagnose", False)]:
        said = run([PMCTAP, command, "--help"], tmp_path).stdout
        assert ["--input" in said, "--pc-" in said] == [lists_them] * 2
