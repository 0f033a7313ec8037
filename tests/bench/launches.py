"""Measures what pmctap adds to a program of empty kernels on the virtual GPU, with all cases interleaved."""
import argparse
import csv
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

MIB = 1024
PEER_EVERY = 8  # rounds
THREE = [f"{name}[0]" for name in ("TCC_HIT", "TCC_MISS", "TCC_EA_RDREQ")]
NINETY_SIX = [f"{name}[{channel}]" for channel in range(32) for name in ("TCC_HIT", "TCC_MISS", "TCC_EA_RDREQ")]
DEFAULT_OF_GPU = ["TCC_RW_REQ", "TCC_WRITE"]


@dataclass(frozen=True)
class Shape:
    title: str
    mode: str
    threads: int = 1


@dataclass(frozen=True)
class Case:
    name: str
    settings: dict[str, str] | None = None  # None runs without pmctap.
    writes_rows: bool = True
    counters: list[str] | None = None  # What a peer is to count for the same job, if it can do it.
    peer: Path | None = None  # The tool that runs it in pmctap's place.


BARE = Case("bare")
TIMING = Case("timing only", {"COUNTERS": "none"}, counters=[])
THREE_COUNTERS = Case("three counters", {"COUNTERS": ",".join(THREE)}, counters=THREE)
ALL_COLUMNS = Case("96 columns", {"COUNTERS": ",".join(NINETY_SIX)}, counters=NINETY_SIX)
DEFAULT_SET = Case("default set", {}, counters=DEFAULT_OF_GPU)
SAMPLED = Case("diagnose, one in 100", {"COUNTERS": "diagnose", "SAMPLE": "100"})
CASES = [
    BARE,
    TIMING,
    SAMPLED,
    THREE_COUNTERS,
    DEFAULT_SET,
    Case("its GPU counters alone", {"COUNTERS": ",".join(DEFAULT_OF_GPU)}, counters=DEFAULT_OF_GPU),
    ALL_COLUMNS,
    Case("all filtered out", {"KERNELS": "no_such_kernel"}, writes_rows=False),
    Case("paused", {"START_PAUSED": "1"}, writes_rows=False),
    Case("HIP calls traced", {"COUNTERS": "none", "TRACE": "hip"}),
    Case("call sites", {"COUNTERS": "none", "CALL_SITES": "1"}),
]
ONE_THREAD = Shape("One thread", "plain")
SHAPES = [ONE_THREAD, Shape("Eight threads, a stream each", "plain", 8), Shape("A graph of 256 nodes", "graph"),
          Shape("A synchronise after each launch", "sync")]


def is_version_3(peer: Path) -> bool:
    return "rocprofv3" in peer.name


def peer_cases(peer: Path) -> list[Case]:
    """rocprofv3 cannot count one channel of a counter."""
    jobs = [TIMING, DEFAULT_SET, ALL_COLUMNS] + ([] if is_version_3(peer) else [THREE_COUNTERS])
    return [Case(f"{peer.name}, {job.name}", counters=job.counters, peer=peer) for job in jobs]


@dataclass
class Sample:
    launch_us: float  # From the first launch to the end of the last kernel, for each launch.
    thread_us: float  # The launching threads' CPU time, for each launch.
    helpers_us: float  # That of the runtime's and the profiler's own threads.
    gpu_us: float  # That of the virtual GPU's thread, which includes its polling.
    start_ms: float  # Until the first kernel has finished.
    command_s: float
    cpu_s: float
    peak_mib: float


@dataclass
class Samples:
    items: list[Sample] = field(default_factory=list)

    def all(self, pick: Callable[[Sample], float]) -> list[float]:
        return [pick(sample) for sample in self.items]

    def median(self, pick: Callable[[Sample], float]) -> float:
        return statistics.median(self.all(pick))


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Bench:
    def __init__(self, build: Path, scratch: Path):
        self.build, self.scratch = build, scratch
        self.library = build / "lib" / "libpmctap.so"

    def peer_command(self, peer: Path, counters: list[str]) -> list[str]:
        if is_version_3(peer):
            names = list(dict.fromkeys(name.partition("[")[0] for name in counters))
            job = ["--pmc", *names] if names else ["--kernel-trace"]
            return [str(peer), *job, "--output-format", "csv", "-d", "out", "-o", "peer", "--"]
        (self.scratch / "input.txt").write_text("pmc: " + " ".join(counters) + "\n")
        # rocprof's script replaces LD_PRELOAD, which would take the virtual GPU away.
        return [str(peer), "-t", "out", "-i", "input.txt", "--timestamp", "on", "-o", "out/peer.csv",
                "env", f"LD_PRELOAD={self.build / 'lib' / 'vgpu' / 'libvgpu.so'}"]

    def command(self, case: Case, shape: Shape, launches: int) -> list[str]:
        # Fingerprints are long numbers, which cost the most to write.
        words = [str(self.build / "bin" / "vgpu"), "--counters", "fingerprint", "--"]
        if case.settings is not None:
            words += ["env", f"LD_PRELOAD={self.library}", "PMCTAP_OUTPUT=out"]
            words += [f"PMCTAP_{name}={value}" for name, value in case.settings.items()]
        if case.peer:
            words += self.peer_command(case.peer, case.counters or [])
        return words + [str(self.build / "tests" / "workloads" / "launches"), shape.mode, str(launches),
                        str(shape.threads)]

    def count_rows(self, case: Case) -> int:
        if case.peer and is_version_3(case.peer):
            name = "peer_counter_collection.csv" if case.counters else "peer_kernel_trace.csv"
            with open(self.scratch / "out" / name, newline="") as table:
                return len({row["Dispatch_Id"] for row in csv.DictReader(table)})
        rows = 0
        for path in (self.scratch / "out").glob("peer.csv" if case.peer else "*/pmc_perf_*.csv"):
            with open(path, "rb") as file:
                rows += sum(1 for _ in file) - 1
        return rows

    def check_rows(self, case: Case, expected: int) -> None:
        """No figure counts unless every row is on disk."""
        rows = self.count_rows(case)
        if case is not BARE and rows != (expected if case.writes_rows else 0):
            sys.exit(f"{case.name}: {rows} rows for {expected} launches")
        for path in (self.scratch / "out").glob("*/process.json"):
            if json.loads(path.read_text())["not_counted"]:
                sys.exit(f"{case.name}: not everything was counted; see {path}")

    def say(self, command: list[str]) -> dict[str, int]:
        """Runs a workload into an empty folder, and gives the figures that it prints."""
        shutil.rmtree(self.scratch / "out", ignore_errors=True)
        (self.scratch / "out").mkdir()
        result = subprocess.run(command, cwd=self.scratch, capture_output=True, text=True, timeout=900)
        lines = [line for line in result.stdout.splitlines() if "elapsed=" in line]
        if result.returncode != 0 or not lines:
            sys.exit(f"{' '.join(command)} failed:\n{result.stdout}{result.stderr}")
        return {name: int(value) for name, value in (word.split("=") for word in lines[0].split())}

    def measure(self, case: Case, shape: Shape, launches: int) -> Sample:
        # Here too, so that removing the last case's rows is not timed.
        shutil.rmtree(self.scratch / "out", ignore_errors=True)
        command = self.command(case, shape, launches)
        cpu_before, started = children_cpu_s(), time.monotonic_ns()
        said = self.say(command)
        command_s, cpu_s = (time.monotonic_ns() - started) / 1e9, children_cpu_s() - cpu_before
        self.check_rows(case, said["launches"] + said["warm_up"])
        launch, thread, helpers, gpu = (said[name] / said["launches"] / 1e3
                                        for name in ("elapsed", "launching", "helpers", "gpu"))
        return Sample(launch, thread, helpers, gpu, (said["ready_at"] - started) / 1e6, command_s, cpu_s,
                      said["peak_kib"] / MIB)

    def interleave(self, cases: list[Case], shape: Shape, launches: int, rounds: int) -> dict[str, Samples]:
        results = {case.name: Samples() for case in cases}
        for done in range(rounds):
            for case in cases[done % len(cases):] + cases[:done % len(cases)]:
                # rocprof takes a hundred times as long, and varies less for it.
                if not case.peer or is_version_3(case.peer) or done % PEER_EVERY == 0:
                    results[case.name].items.append(self.measure(case, shape, launches))
        return results

    def idle_cpu_ms(self, seconds: float) -> float:
        """The CPU time of pmctap's threads while a program that has launched kernels does nothing."""
        with subprocess.Popen(self.command(DEFAULT_SET, Shape("", "idle"), 100), cwd=self.scratch, text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as program:
            assert program.stdout
            program.stdout.readline()
            time.sleep(0.5)
            ours = [task / "schedstat" for task in Path(f"/proc/{program.pid}/task").iterdir()
                    if (task / "comm").read_text().startswith("pmctap-")]
            if len(ours) != 2:
                sys.exit(f"expected two threads of pmctap, and found {len(ours)}")
            before = sum(int(path.read_text().split()[0]) for path in ours)
            time.sleep(seconds)
            used = sum(int(path.read_text().split()[0]) for path in ours) - before
            program.communicate("\n")
        return used / 1e6

    def plain_start_ms(self, rounds: int) -> float:
        times: list[list[int]] = [[], []]
        environments: list[dict[str, str]] = [{}, {"LD_PRELOAD": str(self.library)}]
        for _ in range(rounds):
            for taken, variables in zip(times, environments):
                started = time.monotonic_ns()
                os.waitpid(os.posix_spawn("/bin/true", ["true"], variables), 0)
                taken.append(time.monotonic_ns() - started)
        return (statistics.median(times[1]) - statistics.median(times[0])) / 1e6


def print_table(shape: Shape, cases: list[Case], results: dict[str, Samples]) -> None:
    """`own` is the CPU time that a case adds to all threads but the virtual GPU's, and `GPU` what it adds to that."""
    launch = {name: samples.median(lambda s: s.launch_us) for name, samples in results.items()}
    host = {name: samples.median(lambda s: s.thread_us + s.helpers_us) for name, samples in results.items()}
    gpu = {name: samples.median(lambda s: s.gpu_us) for name, samples in results.items()}
    bare = launch[BARE.name]
    print(f"\n{shape.title:<32}us a launch (range)  x bare  thread us  own us  GPU us  command s   CPU s  peak MiB")
    for case in cases:
        name, samples = case.name, results[case.name]
        times = samples.all(lambda sample: sample.launch_us)
        remarks = [f"{other.peer.name} adds {(launch[other.name] - bare) / (launch[name] - bare):.1f} x as much"
                   for other in cases
                   if other.peer and not case.peer and other.counters == case.counters and launch[name] > bare]
        if case is SAMPLED:
            remarks.append(f"{launch[name] / launch[TIMING.name]:.2f} x {TIMING.name}")
        spread = f"{launch[name]:.2f} ({min(times):.1f}-{max(times):.1f})"
        print(f"  {name:<25}{spread:>24}{launch[name] / bare:8.2f}{samples.median(lambda s: s.thread_us):11.2f}"
              f"{host[name] - host[BARE.name]:8.2f}{gpu[name] - gpu[BARE.name]:8.2f}"
              f"{samples.median(lambda s: s.command_s):11.2f}{samples.median(lambda s: s.cpu_s):8.2f}"
              f"{samples.median(lambda s: s.peak_mib):10.1f}  {'; '.join(remarks)}", flush=True)


def print_start(bench: Bench, rounds: int) -> None:
    print(f"\nA process without HIP or MPI starts {bench.plain_start_ms(100 * rounds):.2f} ms later.")
    results = bench.interleave([BARE, DEFAULT_SET, ALL_COLUMNS], ONE_THREAD, 1, 2 * rounds)
    bare = results[BARE.name]
    for case in (DEFAULT_SET, ALL_COLUMNS):
        samples = results[case.name]
        # HIP's own start varies by more than we add, so the fastest runs say more than the median.
        ours, alone = samples.all(lambda s: s.start_ms), bare.all(lambda s: s.start_ms)
        later = [statistics.median(ours) - statistics.median(alone), min(ours) - min(alone)]
        larger = samples.median(lambda s: s.peak_mib) - bare.median(lambda s: s.peak_mib)
        print(f"A HIP process with the {case.name} starts {later[0]:.0f} ms later (fastest runs: {later[1]:.0f} ms; "
              f"bare: {bare.median(lambda s: s.start_ms):.0f} ms), with {larger:.1f} MiB more.")
    print(f"In 3 idle seconds pmctap's threads use {bench.idle_cpu_ms(3):.3f} ms of CPU time.", flush=True)


def print_growth(bench: Bench) -> None:
    print("\nGrowth, with three counters     launching s  bare s  MiB more than bare")
    for launches in (10_000, 100_000, 1_000_000):
        results = bench.interleave([BARE, THREE_COUNTERS], ONE_THREAD, launches, 3)
        bare, ours = results[BARE.name], results[THREE_COUNTERS.name]
        print(f"  {launches:>9,} launches{ours.median(lambda s: s.launch_us) * launches / 1e6:23.3f}"
              f"{bare.median(lambda s: s.launch_us) * launches / 1e6:8.3f}"
              f"{ours.median(lambda s: s.peak_mib) - bare.median(lambda s: s.peak_mib):20.1f}", flush=True)


def print_row_costs(bench: Bench, calls: int, rounds: int) -> None:
    """Each kind by the cheapest call that has such a row: bare, under pmctap without --trace, and with it."""
    workloads = bench.build / "tests" / "workloads"
    on_gpu = [str(bench.build / "bin" / "vgpu"), "--"]
    kinds: list[tuple[str, str, list[str], list[str], int]] = [
        ("mpi_calls", "mpi", [], ["mpi_messages.mpich", "cost"], calls),
        ("ranges", "", [], ["mpi_ranges.mpich", "init", "cost"], calls),
        ("hip_calls", "hip", on_gpu, ["launches", "waits"], calls),
        ("copies", "copies", on_gpu, ["launches", "copies"], calls // 100)]
    print("\nA row of each kind    bare us  untraced us  traced us  x untraced  adds us  adds thread us")
    for kind, option, prefix, (program, *words), count in kinds:
        ours = ["env", f"LD_PRELOAD={bench.library}", "PMCTAP_OUTPUT=out", "PMCTAP_COUNTERS=none"]
        # Ranges need no option, so only a pause leaves them without rows.
        rowless = ours if option else ours + ["PMCTAP_START_PAUSED=1"]
        ways: list[list[str]] = [[], rowless, ours + [f"PMCTAP_TRACE={option}"]]
        command = [str(workloads / program), *words, str(count)] + (["1"] if prefix else [])
        taken: list[list[tuple[float, float]]] = [[] for _ in ways]
        for _ in range(rounds):
            for way, samples in zip(ways, taken):
                said = bench.say(prefix + way + command)
                samples.append((said["elapsed"] / count / 1e3, said["launching"] / count / 1e3))
            [info] = [json.loads(path.read_text())[kind] for path in bench.scratch.glob("out/*/process.json")]
            if info["rows_written"] < count or info["rows_lost"]:
                sys.exit(f"{kind}: {info} for {count} calls")
        bare, untraced, traced = [statistics.median(wall for wall, _ in samples) for samples in taken]
        _, busy_untraced, busy = [statistics.median(cpu for _, cpu in samples) for samples in taken]
        print(f"  {kind:<17}{bare:10.3f}{untraced:13.3f}{traced:11.3f}{traced / untraced:12.2f}"
              f"{traced - untraced:9.3f}{busy - busy_untraced:16.3f}", flush=True)


def print_cpu_side(build: Path) -> None:
    print("\nCPU counters, beside a region of PAPI's high-level interface:", flush=True)
    subprocess.run([build / "tests" / "bench" / "bench_cpu_counters"], check=True, timeout=300)


def main() -> None:
    parts = [shape.mode if shape.threads == 1 else "threads" for shape in SHAPES] + ["start", "growth", "rows", "cpu"]
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--rocm7", action="store_true", help="as the first option: run in the root of scripts/rocm7")
    parser.add_argument("--peer", type=Path, metavar="PATH", action="append", default=[],
                        help="an installed rocprofv3 or rocprof, known by its name, to measure beside pmctap")
    parser.add_argument("--launches", type=int, default=20_000, help="of each run (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=15, help="runs of each case (default: %(default)s)")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="measure only these parts")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="pmctap-bench-") as scratch:
        bench = Bench(options.build.resolve(), Path(scratch))
        of_peers = [case for peer in options.peer for case in peer_cases(peer.absolute())]
        print(f"{options.launches:,} empty kernels on the virtual GPU; medians of {options.rounds} interleaved runs; "
              f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
        for part, shape in zip(parts, SHAPES):
            cases = CASES + (of_peers if shape is ONE_THREAD else [])
            if part in options.only:
                print_table(shape, cases, bench.interleave(cases, shape, options.launches, options.rounds))
        if "start" in options.only:
            print_start(bench, options.rounds)
        if "growth" in options.only:
            print_growth(bench)
        if "rows" in options.only:
            print_row_costs(bench, 25 * options.launches, options.rounds)
        if "cpu" in options.only:
            print_cpu_side(options.build)


if __name__ == "__main__":
    main()
