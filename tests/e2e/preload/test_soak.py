"""Seeded random programs. PMCTAP_TEST_SOAK_SEEDS=FIRST-LAST chooses which, and a failure shows the script."""
import os
import random
import re

import pytest

from cpu_support import CLOCK
from fingerprint import (COLUMNS, COUNTERS, assert_own_counts, fingerprint, flags, profile, survives_cooperative_launch,
                         tally)
from harness import ON_HARDWARE, SDK

# With these, a dispatch needs three passes.
MORE_EVENTS = {f"TCC[0]:{event}": event for event in range(20, 29)}
ROUTES = ["chevrons", "chevrons", "dlsym", "hipLaunchKernel_spt", "hipExtLaunchKernel", "hipModuleLaunchKernel",
          "mangled-hipExtModuleLaunchKernel", "hipGraphLaunch", "hipLaunchCooperativeKernel"]
# libunwind cleans up after a thread once ThreadSanitizer has, which then crashes.
CALL_SITES = [0, 0 if "tsan" in os.environ.get("PMCTAP_TEST_SANITIZER", "") else 1]
# The exit status, and whether every launch must have its row.
ENDINGS = {
    "check": (0, True),
    "exit:3": (3, True),
    "atexit [ launch:3 ] exit:3": (3, True),
    "sync _exit:4": (4, True),
    "sync exec [ exit:6 ]": (6, True),
    "_exit:4": (4, False),
    "exec [ exit:6 ]": (6, False),
    "abort": (-6, False),
    "signal:15 sleep:60000": (-15, False),
    "signal:9": (-9, False),
}


def seeds(usually):
    first, _, last = os.environ.get("PMCTAP_TEST_SOAK_SEEDS", usually).partition("-")
    return range(int(first), int(last or first) + 1)


def random_step(choose, gpus, replays):
    steps = {
        f"launch:{choose.choice([1, 1, 2, 3, 5, 20] if replays else [1, 1, 2, 5, 40, 300])}": 8,
        f"stream:{choose.randint(1, 6)}": 4,
        f"device:{choose.randrange(gpus)}": 1,
        f"route:{choose.choice(ROUTES)} launch:{choose.randint(1, 6)} route:chevrons": 4,
        f"record:{choose.randint(1, 3)}": 3,
        f"wait-event:{choose.randint(1, 3)}": 3,
        f"push:range{choose.randint(1, 3)}": 1,
        f"sleep:{choose.choice([1, 30])}": 0.5,
        "callback-arrives:1": 1,
        "sync-stream": 1,
        "pop": 1,
        "fill-and-copy": 0.5,
        f"module:{choose.choice('bc')}": 0.3,
    }
    if replays:
        steps[f"add-on-device:{choose.randint(1, 4)}"] = 3
    return choose.choices(list(steps), list(steps.values()))[0]


def random_program(choose, gpus, replays, grid_sizes):
    """Returns the script and its ending. Only an ending that kills may overtake the threads."""
    ending = choose.choice(list(ENDINGS))
    threads = [f"thread [ kernel:{thread} stream:{choose.randint(1, 6)} "
               + " ".join(random_step(choose, gpus, replays) for _ in range(choose.randint(5, 40))) + " ]"
               for thread in range(choose.randint(1, 6))]
    overtakes = not ENDINGS[ending][1] and choose.random() < 0.5
    most = 30 if replays else 200
    last = f"sleep:{choose.randint(0, 100)}" if overtakes else f"join launch:{choose.randint(1, most)}"
    return " ".join([f"grid-sizes:{grid_sizes} launch", *threads, last, "say:ending", ending]), ending


def owned_up_to(outcome):
    missing = re.search(r"(\d+) of \d+ rows? (is|are) missing", outcome.merge())
    return int(missing.group(1)) if missing else 0


def whole_rows(outcome):
    """A kill may tear a file's last line."""
    for path in outcome.output.glob("*/pmc_perf_*.csv"):
        if not outcome.info["finished"]:
            os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
    return outcome.rows


def run_random_program(folder, seed, replays, grid_sizes=251, **more):
    """Returns the outcome, and whether every launch must have its row."""
    choose = random.Random(seed)
    gpus = choose.choice([1, 1, 2, 3])
    script, ending = random_program(choose, gpus, replays, grid_sizes)
    if not survives_cooperative_launch():
        script = script.replace("hipLaunchCooperativeKernel", "hipLaunchKernel")
    print(script)
    status, is_whole = ENDINGS[ending]
    on = {"arch": choose.choice(["gfx908", "gfx90a", "gfx908,gfx90a"][:gpus + 1]), "gpus": gpus,
          "kernel_ns": choose.choice([0, 20000, 100000])}
    settings = {"counters": f"{COUNTERS},{CLOCK}", "cpu_window": choose.choice(["launch", "since-last"]),
                "call_sites": choose.choice(CALL_SITES)}
    if replays and SDK:
        pytest.skip("not on --backend sdk: it replays no kernels")
    if replays:
        settings.update(counters=f"{COUNTERS},{','.join(MORE_EVENTS)},{CLOCK}", passes="kernel",
                        cache=choose.choice(["flush", "keep"]))
    return profile(folder, script, on=on, status=status, **{**settings, **more}), is_whole


def assert_none_missing_unsaid(outcome):
    missing = owned_up_to(outcome)
    rows = whole_rows(outcome)
    assert len({row["Dispatch_ID"] for row in rows}) == len(rows)
    outcome.result.stdout = outcome.result.stdout.partition("ending\n")[0]
    assert sum((outcome.launched - tally(rows)).values()) <= missing


def assert_all_replayed_that_can_be(outcome):
    """Callbacks, other GPUs and HIP itself store to pinned memory, which may be blamed on a running kernel."""
    others = [warning for warning in outcome.info["warnings"] if "cooperative launch" not in warning]
    assert all("pinned or managed memory that none" in warning for warning in others), others
    queues = {(row["GPU_ID"], row["queue-id"]) for row in outcome.rows if not {*COLUMNS, *MORE_EVENTS} <= set(row)}
    assert others or len(queues) == len({gpu for gpu, _ in queues}), "only a GPU's cooperative queue rotates"


@pytest.mark.sanitizers
@pytest.mark.parametrize("seed", seeds(usually="1-8"))
def test_a_random_program_ends_as_it_would_with_right_rows_and_none_missing_unsaid(tmp_path, seed):
    outcome, is_whole = run_random_program(tmp_path, seed, replays=False)
    if is_whole:
        outcome.assert_whole()
    else:
        assert_none_missing_unsaid(outcome)
        assert_own_counts(outcome.rows)


@pytest.mark.sanitizers
@pytest.mark.parametrize("seed", seeds(usually="1-2"))
def test_so_does_one_whose_kernels_are_replayed(tmp_path, seed):
    outcome, is_whole = run_random_program(tmp_path, seed, replays=True)
    if is_whole:
        outcome.assert_finished()
        assert tally(outcome.rows) == outcome.launched
        assert_all_replayed_that_can_be(outcome)
    else:
        assert_none_missing_unsaid(outcome)
    for row in outcome.rows:
        grid = int(row["Grid_Size"])
        expected = {**{column: fingerprint(column, grid) for column in COLUMNS},
                    **{column: grid * 10**8 + 9 * 10**6 + event * 1000 for column, event in MORE_EVENTS.items()}}
        assert all(row[column] == str(expected[column]) for column in expected if column in row) or ON_HARDWARE, row
        assert not flags(row), row


@pytest.mark.sanitizers
@pytest.mark.parametrize("seed", seeds(usually="1-2"))
def test_so_does_one_of_which_a_sample_is_counted(tmp_path, seed):
    """Each pass of the preset adds to a queue's windows, so that it gets fewer of them than slots."""
    outcome, is_whole = run_random_program(tmp_path, seed, replays=False, counters=f"{COUNTERS},diagnose", sample=5,
                                           grid_sizes=3)
    if is_whole:
        outcome.assert_finished()
        assert tally(outcome.rows) == outcome.launched
    else:
        assert_none_missing_unsaid(outcome)
    for row in outcome.rows:
        expected = {column: str(fingerprint(column, int(row["Grid_Size"]))) for column in COLUMNS if column in row}
        assert {column: row[column] for column in expected} == expected or ON_HARDWARE, row
        assert flags(row) in ([], ["drawn"]), row
