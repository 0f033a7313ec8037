"""What the tests of output files and folders share."""
import os

import pytest

from cpu_support import CLOCK
from harness import PMCTAP, processes

# It leaves results without a GPU.
RUN = [PMCTAP, "run", "--run-counters", CLOCK]
# The name of a file, and the words before it that write it from the result "out".
WRITERS = {
    "export.csv": ["export", "out", "--format", "rocprof", "-o"],
    "trace.json": ["export", "out", "--format", "perfetto", "-o"],
    "report.html": ["report", "out", "--html"],
    "junit.xml": ["check", "out", "--expect", "rules", "--junit"],
    "list.csv": ["list", "--arch", "gfx908", "--save"],
}
OTHER_USER = 54321
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def commands(folder):
    return [process.info["command"] for process in processes(folder)]


def plant(link, target):
    link.symlink_to(target)
    os.chown(link, OTHER_USER, OTHER_USER, follow_symlinks=False)
