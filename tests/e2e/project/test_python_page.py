"""The examples of docs/python.md."""
import ast
import importlib.util
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from generated_results import row, write_table
from harness import BUILD, ROOT, gpu, read_rows, run

PAGE = (ROOT / "docs" / "python.md").read_text()
EXAMPLES = ROOT / "docs" / "python"


def test_the_page_quotes_the_recipe_and_its_other_python_is_well_formed():
    *others, recipe = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    assert recipe in (EXAMPLES / "totals.py").read_text() and [ast.parse(block) for block in others]


@pytest.mark.skipif(not importlib.util.find_spec("pandas"), reason="needs python3-pandas")
def test_every_command_prints_what_the_page_shows(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    path = f"{BUILD / 'bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    steps = re.findall(r"^    \$ (.*)\n((?:    (?!\$ ).*\n)*)", PAGE, re.MULTILINE)
    for command, shown in steps:
        result = run([*gpu(arch="gfx90a"), "sh", "-c", command], tmp_path, {"PATH": path, "HIP_PLATFORM": "amd"})
        printed = [line.split() for line in result.stdout.splitlines()]
        for words in (line.removesuffix("...").split() for line in shown.splitlines()):
            assert words in [line[:len(words)] for line in printed], result.stdout
    rows = read_rows(tmp_path / "rotated" / "pmc_perf.csv")
    assert f"The plain sum here is {sum(int(cells['SQ_WAVES'] or 0) for cells in rows)}." in PAGE


@pytest.mark.skipif(not importlib.util.find_spec("pandas"), reason="needs python3-pandas")
def test_the_recipe_does_not_multiply_the_first_launch_of_a_sample(tmp_path):
    cells = [(1000, ""), ("", ""), (10, "drawn"), ("", ""), (20, "drawn"), ("", "")]
    write_table(tmp_path / "pmc_perf.csv",
                [row(number, "a", SQ_WAVES=waves, Flags=flags) for number, (waves, flags) in enumerate(cells)])
    assert run([sys.executable, EXAMPLES / "totals.py", ".", "SQ_WAVES"], tmp_path).stdout.split()[1] == "a,1075"
