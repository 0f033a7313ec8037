"""The slips of a first day each get an answer that shows the way on."""
import pytest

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
