#!/usr/bin/env python3
"""Measures what workers gain for merge, report, check and export, on generated data.

    tests/bench/cores.py [--build DIR] [--scale 0.1] [--rounds 3] [--only job|table] [--scratch DIR]

Each command runs with PMCTAP_WORKERS=1 and with a worker for each core, in turns, and the fastest round counts. "By
CPU time" is the gain that the CPU times of the command and of its workers allow, which a busy machine shows too. At
full scale the job has 10,000 ranks of 400 rows, and all needs about 2 GB of scratch space.
"""
import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from results import CHANNELS, write_job, write_table


class Cost(NamedTuple):
    wall: float
    own_cpu: float
    workers_cpu: float
    mebibytes: float


def measure(command: list[str], folder: Path, workers: int) -> Cost:
    if command[1] == "merge":  # a first one, which has no old table to free
        (folder / command[2] / "pmc_perf.csv").unlink(missing_ok=True)
    began = time.monotonic()
    with subprocess.Popen(command, cwd=folder, env={**os.environ, "PMCTAP_WORKERS": str(workers)},
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        wall = time.monotonic() - began
        ticks = Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit(f"{command} failed")
    own = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return Cost(wall, own, max(0, usage.ru_utime + usage.ru_stime - own), usage.ru_maxrss / 1024)


def compare(options: argparse.Namespace, folder: Path, words: str) -> None:
    cores = len(os.sched_getaffinity(0))
    command = [str(options.build.resolve() / "bin" / "pmctap"), *words.split()]
    rounds = [(measure(command, folder, 1), measure(command, folder, cores)) for _ in range(options.rounds)]
    one, many = min(alone for alone, _ in rounds), min(shared for _, shared in rounds)
    least = max(many.own_cpu, (many.own_cpu + many.workers_cpu) / cores, 0.01)
    print(f"{words:52} 1 core: {one.wall:5.2f} s, {one.own_cpu:5.2f} CPU | {cores} cores: {many.wall:5.2f} s, "
          f"{many.own_cpu:5.2f} + {many.workers_cpu:5.2f} CPU, {many.mebibytes:3.0f} MiB | "
          f"gain {one.wall / many.wall:4.2f}, by CPU time {one.own_cpu / least:4.2f}", flush=True)


def measure_job(options: argparse.Namespace, scratch: Path) -> None:
    write_table(scratch / "rank.csv", ["TCC_RW_REQ", "TCC_WRITE", "PAPI_TOT_CYC"], 400)
    write_job(scratch / "job", scratch / "rank.csv", int(10_000 * options.scale), 400)
    for words in ["report job --by rank", "merge job", "report job", "report job --html page.html",
                  "check job --baseline job.json --update", "export job --format rocprof",
                  "export job --format rocprofv3"]:
        compare(options, scratch, words)


def measure_table(options: argparse.Namespace, scratch: Path) -> None:
    rows = int(400_000 * options.scale)
    write_table(scratch / "table.csv", CHANNELS, rows)
    write_job(scratch / "process", scratch / "table.csv", 1, rows)
    for words in ["report process", "merge process", "report table.csv",
                  "check table.csv --baseline table.json --update", "export table.csv --format rocprof",
                  "export table.csv --format long"]:
        compare(options, scratch, words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build")
    parser.add_argument("--scale", type=float, default=1.0, help="of the numbers of ranks and rows")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["job", "table"])
    parser.add_argument("--scratch", type=Path, help="where to generate the data")
    options = parser.parse_args()
    for name, measure_one in [("job", measure_job), ("table", measure_table)]:
        if options.only in (None, name):
            with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
                measure_one(options, Path(scratch).resolve())


if __name__ == "__main__":
    main()
