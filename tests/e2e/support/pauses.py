"""Holds a script of tests/workloads/scripted.hip at one place, until the test has seen or done something."""
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from harness import TIMEOUT

PAUSE = "create:paused await-file:resumed"
# Two launches that never finish: a kernel that waits in vain, and one behind it.
STUCK = "kernel-meets:1 kernel:1 launch"


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT / 2
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)


@contextmanager
def at_pause(folder, action):
    """Calls `action` when a script that runs in `folder` has come to PAUSE, and then lets it go on."""
    def attend():
        try:
            wait_until((folder / "paused").exists)
            action()
        finally:
            (folder / "resumed").touch()

    with ThreadPoolExecutor(1) as pool:
        attendant = pool.submit(attend)
        yield
        attendant.result()


def await_rows(folder, count):
    def rows():
        return sum(max(path.read_bytes().count(b"\n") - 1, 0) for path in folder.glob("*/*/pmc_perf_*.csv"))

    wait_until(lambda: rows() >= count)


def pausing_for_rows(folder, count):
    return at_pause(folder, lambda: await_rows(folder, count))
