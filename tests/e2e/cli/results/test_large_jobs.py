"""Results that workers and ranks share. Shares of a few rows stand in for those of megabytes."""
import csv
import json
import os
import pty
import re
import shutil
import signal
import statistics
import subprocess
from pathlib import Path

import pytest

from generated_results import EPOCH, row, write_process, write_table
from harness import (MPIS, PMCTAP, PMCTAP_MPIRUN, ROOT, TIMEOUT, compile_c, environment, messages, mpirun, read_rows,
                     run, workload)
from slurm import slurm_cluster
from timed_runs import kernel, ranged, span, write_timed

RANKS, ROWS = 12, 60
SHARED = {"PMCTAP_SHARE_BYTES": 3000}
UNSHARED = {"PMCTAP_WORKERS": 1}


def waves(rank, number):
    return 64 * (1 + number % 3) + rank


def write_job(out, passes=2):
    """Rotated passes, rows out of order, kernels that only late ranks have, flags, fractions and a killed rank."""
    for rank in range(RANKS):
        files = [[] for _ in range(passes)]
        for number in (position ^ 1 for position in range(ROWS)):
            counts = [{"SQ_WAVES": waves(rank, number), "Ratio": 0.1 * number},
                      {"TCC_HIT[0]": 2 ** 60 + number, "TCC_HIT[1]": rank}][number // 3 % passes]
            files[number // 3 % passes].append(
                row(number, f"k{number % 3}(int, char)" if number or rank < 7 else f"late{rank}",
                    grid=256 << number % 2, ns=500 + (number * 37 + rank * 11) % 400, Region=f"r{rank % 5}",
                    Flags="overlapped" if (rank, number) == (9, 7) else "", **counts))
        write_process(out, *files, rank=rank, pid=100 + rank, ranks=RANKS, pass_count=passes, finished=rank != 5)
    return out


def write_traced_job(out):
    for rank in range(RANKS):
        rows = [kernel(10 + 50 * n, 20 + 50 * n + rank, Region="step", A=n) for n in range(0 if rank == 3 else 20)]
        write_timed(out, rows, pid=100 + rank, rank=rank,
                    info={"start_ns": EPOCH - 1000 * rank, "end_ns": EPOCH + 2000000},
                    copies=[span("host-to-device", 1, 3 + rank, 1000 + rank, Destination_GPU_ID=2)],
                    hip_calls=[span("hipLaunchKernel", 5 + 50 * n, 6 + 50 * n) for n in range(20)],
                    mpi_calls=[span(f"MPI_{'Send' if rank % 2 else 'Recv'}", 1100, 1200 + rank, 8, Peer=1)],
                    ranges=[ranged(["step"], 5, 1050), ranged([f"only{rank % 4}"], 1300, 1400)])
    return out


def outcome(folder, words, variables, launcher=()):
    """All that a command prints, and all that is in the folder then. What it wrote is removed."""
    before = set(folder.rglob("*"))
    result = run([*launcher, PMCTAP, *words.split()], folder, variables, status=None)
    written = {path: path.read_bytes() for path in set(folder.rglob("*")) - before}
    for path in written:
        path.unlink()
    return result.returncode, result.stdout, messages(result), written


def rounded(text):
    return json.loads(text, parse_float=lambda number: float(f"{float(number):.9g}"))


def assert_same_on_any_cores(folder, *commands):
    for words in commands:
        one, two, three = (outcome(folder, words, {**SHARED, "PMCTAP_WORKERS": count}) for count in (1, 2, 3))
        assert one == two == three, words
        whole = outcome(folder, words, UNSHARED)
        if words.startswith("report") and "json" in words and one[0] == 0:
            assert rounded(one[1]) == rounded(whole[1]), words
        elif "--html" not in words:
            assert one == whole, words


READERS = ["report out --format json", "report out --html page.html", "report out --by dispatch --format csv",
           "report out --by region --format json", "report out --by process --format json --kernels k1 --ranks 2-9",
           "report out --iterations 2-4 --format json", "check out --expect rules",
           "check out --baseline out --tolerance time=1",
           *(f"export out --format {name}" for name in ["rocprof", "rocprofv3", "perfetto"])]


@pytest.mark.parametrize("write", [write_job, write_traced_job])
def test_any_number_of_workers_gives_the_same_bytes(out, write):
    write(out)
    (out.parent / "rules").write_text(".*: Grid_Size < 300\n")
    assert_same_on_any_cores(out.parent, "merge out", *READERS)
    run([PMCTAP, "merge", "out"], out.parent)
    assert_same_on_any_cores(out.parent, *READERS)


def test_the_sums_of_shares_are_those_of_the_rows(out):
    write_job(out, passes=1)
    found = json.loads(run([PMCTAP, "report", "out", "--by", "rank", "--format", "json"], out.parent,
                           {**SHARED, "PMCTAP_WORKERS": 3}).stdout)
    assert found["dispatches"] == RANKS * ROWS
    assert found["total_time"] == sum(500 + (n * 37 + rank * 11) % 400 for rank in range(RANKS) for n in range(ROWS))


def test_medians_count_each_of_many_equal_values(out):
    times = [[500 + 10 * (n * n % (5 + rank)) + (n % 50 == 0) * n for n in range(200)] for rank in range(RANKS)]
    for rank, own in enumerate(times):
        write_process(out, [row(n, ns=ns, A=2 ** 60 + 1 + ns * (rank % 2), B=ns) for n, ns in enumerate(own)],
                      rank=rank, pid=100 + rank)
    update = "check out --baseline new.json --update"
    assert outcome(out.parent, update, {**SHARED, "PMCTAP_WORKERS": 2}) == outcome(out.parent, update, UNSHARED)
    printed = run([PMCTAP, "report", "out", "--by", "rank", "--format", "csv"], out.parent, SHARED).stdout
    assert {int(one["name"]): float(one["value"]) for one in csv.DictReader(printed.splitlines())
            if one["metric"] == "median_time"} == dict(enumerate(map(statistics.median, times)))


def test_a_baseline_and_a_timeline_are_those_without_shares(out):
    write_traced_job(out)
    update = "check out --baseline new.json --update"
    assert outcome(out.parent, update, {**SHARED, "PMCTAP_WORKERS": 3}) == outcome(out.parent, update, UNSHARED)
    shutil.rmtree(out)
    for rank in range(300):
        write_process(out, [row(n, f"k{n + rank % 7}") for n in range(2)], rank=rank, pid=100 + rank)
    pages = [outcome(out.parent, "report out --html page.html", variables)[3][out.parent / "page.html"].decode()
             for variables in [UNSHARED, {"PMCTAP_SHARE_BYTES": 30000, "PMCTAP_WORKERS": 3}]]
    whole, shared = (rounded(re.search(r'id="data">(.*?)</script>', page, re.DOTALL)[1]) for page in pages)
    assert whole == shared and whole["timeline"]


def test_replayed_passes_and_level_counters_are_joined_alike(out):
    for rank in range(6):
        for number, level in enumerate(["SQ_LEVEL_WAVES", "SQ_INST_LEVEL_VMEM"]):
            rows = [row(n, f"k{n % 2}", **{level: n, "SQ_ACCUM_PREV_HIRES": rank + number}) for n in range(40 - number)]
            write_process(out, rows, rank=rank, pid=100 + 2 * rank + number, replay_pass=number, levels=[level])
    assert_same_on_any_cores(out.parent, "merge out", "report out --format json")
    run([PMCTAP, "merge", "out"], out.parent)
    assert_same_on_any_cores(out.parent, "report out --format json", "export out --format rocprofv3-json")


def test_one_large_process_is_joined_alike(out):
    """Two passes, late rows, ids that come twice as after an exec, a damaged row and line ends within names."""
    ids = [position ^ 3 for position in range(400)] + [250, *range(340, 380), *range(400, 1200)]
    files = [[row(n, f"k{n % 5}", ns=500 + at, **{name: at}) for at, n in enumerate(ids) if n % 2 == number]
             for number, name in enumerate("AB")]
    folder = write_process(out, *files, pass_count=2)
    commands = ["merge out", "report out --format json", "export out --format perfetto", "export out --format rocprof",
                "check out --baseline new.json --update"]
    assert_same_on_any_cores(out.parent, *commands)
    table = folder / "pmc_perf_1.csv"
    table.write_text(table.read_text().replace("\n201,", "\n201\n,")[:-9])
    assert_same_on_any_cores(out.parent, *commands)
    table.write_text(table.read_text().replace("\n1001,k1,2,", "\n1001,k1,2x,"))
    assert_same_on_any_cores(out.parent, "report out")
    table.write_text(table.read_text().replace(",2x,", ",2,").replace(",k3,", ',"k\n\n\n\n3",'))
    assert_same_on_any_cores(out.parent, *commands)


DAMAGES = {
    "line ends within quotes": lambda text: text.replace(",k7,", ',"k' + "\n1,2" * 30 + '",'),
    "text among numbers": lambda text: text.replace(",256,0,0,8,8,16,64,0x0,0x7f00ec0,333,",
                                                    ",256,0,0,8,8,16,64,0x0,0x7f00ec0,3x3,"),
    "a short row": lambda text: text.replace("\n444,", "\n444,k\n444,"),
    "rows of totals": lambda text: re.sub(r"\n(200|400),k\d+,", "\n,Total,", text),
    "a barrier": lambda text: re.sub(r"\n300,k3,((\d+,){5})\d+,", r"\n300,<barrier packet>,\g<1>0,", text),
    "a torn end": lambda text: text[:-60],
    "a second header": lambda text: text.replace("\n300,", "\n" + text.split("\n")[0] + "\n\n300,"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "a title": lambda text: "\ufeffA title\n" + text,
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_table_in_ranges_has_the_same_rows_faults_and_line_numbers(tmp_path, damage):
    table = write_table(tmp_path / "table.csv", [row(n, f"k{n % 9}", A=n) for n in range(500)])
    damaged = DAMAGES[damage](table.read_text())
    assert damaged != table.read_text()
    table.write_bytes(damaged.encode())
    assert_same_on_any_cores(tmp_path, "report table.csv --by dispatch --format csv", "report table.csv --format json",
                             "export table.csv --format rocprof -o results.csv")


def test_processes_that_shares_cut_through_keep_their_timeline_and_their_idle_time(out):
    for rank in range(3):
        write_process(out, [row(n, f"k{n % 3}", A=n if rank else "") for n in range(150)], rank=rank, pid=100 + rank)
    for path in ["out", "out/pmc_perf.csv"]:
        pages = [outcome(out.parent, f"report {path} --html page.html", variables)[3][out.parent / "page.html"].decode()
                 for variables in [UNSHARED, {**SHARED, "PMCTAP_WORKERS": 3}]]
        whole, shared = (rounded(re.search(r'id="data">(.*?)</script>', page, re.DOTALL)[1]) for page in pages)
        assert whole == shared and whole["timeline"]
        run([PMCTAP, "merge", "out"], out.parent)


@pytest.mark.parametrize("share_bytes", [9000, 60000])
def test_workers_write_their_rows_of_a_merge_in_place(out, share_bytes):
    """Each rank has more rows than a block holds; under the smaller shares, more than a worker holds."""
    for rank in range(20):
        write_process(out, [row(n, "k" * 3000, A=rank) for n in range(50 + rank)], rank=rank, pid=100 + rank)
    shared = {"PMCTAP_SHARE_BYTES": share_bytes, "PMCTAP_WORKERS": 3}
    assert outcome(out.parent, "merge out", shared) == outcome(out.parent, "merge out", UNSHARED)
    limited = outcome(out.parent, "merge out", shared, ["sh", "-c", 'trap "" XFSZ; ulimit -f 2000; exec "$@"', "sh"])
    assert (limited[0], limited[3]) == (2, {}) and "pmc_perf.csv: File too large" in limited[2][-1]


REPLACES_ONCE_OPEN = """
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
int open(const char *path, int flags, int mode) {
    int file = ((int (*)(const char *, int, int))dlsym(RTLD_NEXT, "open"))(path, flags, mode);
    static int opened;
    if (strstr(path, NAME) && ++opened == TIMES)
        rename("from", path);
    return file;
}
"""


def replacing(folder, name, times=1):
    """Variables under which the file `from` takes that name, once the one that has it was opened so often."""
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f'-DNAME="{name}"', f"-DTIMES={times}"]
    return {"LD_PRELOAD": compile_c(folder / "replaces.so", REPLACES_ONCE_OPEN, *flags)}


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("words, counted_at", [("merge out", 1), ("export out --format perfetto -o out/trace.json", 2)])
def test_a_command_fails_and_leaves_no_file_if_a_trace_loses_rows_meanwhile(out, words, counted_at, workers):
    write_traced_job(out)
    calls = out / "rank7-node-107/hip_calls.csv"
    (out.parent / "from").write_text("".join(calls.read_text().splitlines(True)[:5]))
    variables = {**SHARED, "PMCTAP_WORKERS": workers, **replacing(out.parent, "107/hip_calls.csv", counted_at)}
    said = run([PMCTAP, *words.split()], out.parent, variables, status=2).stderr
    assert "rank7-node-107/hip_calls.csv changed while it was read" in said
    assert [path for path in out.iterdir() if path.is_file()] == []


def test_a_table_that_is_replaced_before_the_workers_open_it_is_read_as_it_was(tmp_path):
    write_table(tmp_path / "table.csv", [row(n, "old", A=1) for n in range(500)])
    write_table(tmp_path / "from", [row(n, "new", A=1) for n in range(500)])
    variables = {**SHARED, "PMCTAP_WORKERS": 2, **replacing(tmp_path, "table.csv")}
    report = json.loads(run([PMCTAP, "report", "table.csv", "--format", "json"], tmp_path, variables).stdout)
    assert [(group["name"], group["calls"]) for group in report["groups"]] == [("old", 500)]
    assert not (tmp_path / "from").exists()


def test_an_edited_table_is_read_however_large_the_job(out):
    write_traced_job(out)
    run([PMCTAP, "merge", "out"], out.parent)
    table = out / "pmc_perf.csv"
    table.write_text(table.read_text().replace("work()", "renamed()"))
    assert "renamed" in run([PMCTAP, "report", "out"], out.parent, {"PMCTAP_SHARE_BYTES": 8}).stdout


def test_a_fault_in_a_joined_table_is_found_by_its_line(out):
    write_job(out)
    run([PMCTAP, "merge", "out"], out.parent)
    lines = (out / "pmc_perf.csv").read_text().split("\n")
    lines[500] = lines[500].replace(",256,", ",2x6,", 1)
    (out / "pmc_perf.csv").write_text("\n".join(lines))
    status, printed, said, _ = outcome(out.parent, "report out", {**SHARED, "PMCTAP_WORKERS": 3})
    assert (status, printed) == (2, "") and 'pmc_perf.csv:501: "2x6"' in said[-1]


def descendants(pid):
    found = [int(child) for task in Path(f"/proc/{pid}/task").iterdir()
             for child in (task / "children").read_text().split()]
    return found + [one for child in found for one in descendants(child)]


def stalled_export(folder, variables, launcher=(), rows=20000):
    """An export whose output nobody reads yet, so that its workers still have shares before them."""
    write_table(folder / "table.csv", [row(n, A=n, B=n, C=n, D=n) for n in range(rows)])
    process = subprocess.Popen([*launcher, PMCTAP, "export", "table.csv", "--format", "long"], cwd=folder, text=True,
                               env=environment(variables), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                               stderr=subprocess.PIPE)
    process.stdout.readline()
    process.stdout.readline()
    return process


def test_a_killed_worker_is_an_error(tmp_path):
    with stalled_export(tmp_path, {**SHARED, "PMCTAP_WORKERS": 3}, rows=3000) as process:
        workers = descendants(process.pid)
        os.kill(workers[-1], signal.SIGKILL)
        said = process.communicate(timeout=60)[1]
    assert len(workers) == 3 and process.returncode == 2 and "a worker ended before its share was done" in said


def test_call_sites_keep_the_names_of_an_earlier_merge(out):
    for rank in range(RANKS):
        write_process(out, [row(n, Call_Site=f"/gone/app+0x{n % 3 + 1}0") for n in range(30)], rank=rank,
                      pid=100 + rank)
    assert_same_on_any_cores(out.parent, "merge out")
    run([PMCTAP, "merge", "out"], out.parent)
    table = out / "pmc_perf.csv"
    table.write_text(table.read_text().replace("/gone/app+0x10", "main at app.c:7"))
    run([PMCTAP, "merge", "out"], out.parent, {**SHARED, "PMCTAP_WORKERS": 3})
    assert [one["Call_Site"] for one in read_rows(table)].count("main at app.c:7") == RANKS * 10
    assert_same_on_any_cores(out.parent, "report out --by site --format json")


def test_a_small_result_a_single_core_and_a_quota_get_no_worker(tmp_path):
    for group in ["", "cpu", "cpu,cpuacct"]:
        (tmp_path / "sys/fs/cgroup" / group).mkdir(parents=True, exist_ok=True)
        (tmp_path / "sys/fs/cgroup" / group / "cpu.max").write_text("50000 100000\n")
    cores = sorted(os.sched_getaffinity(0))
    for variables, prefix in [({}, []), (SHARED, ["taskset", "-c", str(cores[0])]),
                              ({**SHARED, "SLURM_CPUS_ON_NODE": 1}, []),
                              ({**SHARED, "PMCTAP_SYSFS_ROOT": tmp_path / "sys"}, [])]:
        with stalled_export(tmp_path, variables, prefix, rows=1500) as process:
            workers = descendants(process.pid)
            process.communicate(timeout=60)
        assert workers == [] and process.returncode == 0


def test_progress_shows_on_a_terminal_once_a_step_is_long(tmp_path):
    write_table(tmp_path / "table.csv", [row(n) for n in range(2000)])
    terminal, device = pty.openpty()
    script = f'{{ cat table.csv; until [ -e seen ]; do tail -n 1000 table.csv; sleep 0.3; done; }} | ' \
             f'{PMCTAP} report /dev/stdin > report.txt'
    # Progress shows only in the foreground of a controlling terminal.
    command = ["setsid", "--ctty", "timeout", "--foreground", str(TIMEOUT), "sh", "-c", script]
    variables = environment({"TERM": "xterm"})
    with subprocess.Popen(command, cwd=tmp_path, env=variables, stdin=device, stderr=device) as shell:
        os.close(device)
        shown = b""
        with os.fdopen(terminal, "rb", buffering=0, closefd=False) as screen, pytest.raises(OSError):
            while True:
                shown += screen.read(1024)
                (tmp_path / "seen").touch()
    os.close(terminal)
    assert shell.returncode == 0
    assert re.fullmatch(rb"(\r\x1b\[Kpmctap: reading: \d+ rows)+\r\x1b\[K", shown)


def assert_same_by_ranks(out, launcher, variables, commands):
    for words in commands:
        alone = outcome(out.parent, words, {**SHARED, **UNSHARED})
        assert outcome(out.parent, words, {**SHARED, **variables}, launcher) == alone, words


@pytest.mark.parametrize("mpi", MPIS)
def test_ranks_give_once_what_one_process_gives(out, mpi):
    write_traced_job(out)
    commands = ["merge out", "report out --html page.html", "check out --baseline new.json --update"]
    assert_same_by_ranks(out, mpirun(mpi, 3), {}, commands)


@pytest.mark.parametrize("mpi", MPIS)
def test_ranks_that_name_different_folders_or_lack_mpi_work_alone(tmp_path, mpi):
    for rank in range(2):
        write_process(tmp_path / f"out{rank}", [row(n, f"kernel{rank}") for n in range(300)])
    report = f"{PMCTAP} report --format csv out$OMPI_COMM_WORLD_RANK$PMI_RANK"
    printed = run([*mpirun(mpi, 2), "sh", "-c", f"exec {report}"], tmp_path).stdout
    assert printed.count("kernel0,calls,300,") == printed.count("kernel1,calls,300,") == 1
    only_first = f'[ "$OMPI_COMM_WORLD_RANK$PMI_RANK" = 1 ] || {report}; true'
    assert run([*mpirun(mpi, 2), "sh", "-c", only_first], tmp_path).stdout.count("kernel0,calls,300,") == 1
    result = run([*mpirun(mpi, 2), PMCTAP, "report", "--format", "csv", "out1/node-7/pmc_perf_0.csv"], tmp_path,
                 {**SHARED, "PMCTAP_MPI_LIB": tmp_path / "absent.so"})
    assert result.stdout.count("kernel1,calls,300,") == 2 and result.stderr.count("no MPI would start") == 1


def kill_a_rank(process, among):
    def is_worker(pid):
        variables = Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
        return {b"OMPI_COMM_WORLD_RANK=1", b"PMI_RANK=1", b"SLURM_PROCID=1"} & set(variables)
    os.kill([pid for pid in among if is_worker(pid)][-1], signal.SIGKILL)
    return process.communicate(timeout=120)


@pytest.mark.parametrize("mpi", MPIS)
def test_a_killed_rank_is_an_error(tmp_path, mpi):
    with stalled_export(tmp_path, SHARED, mpirun(mpi, 3)) as process:
        said = kill_a_rank(process, descendants(process.pid))[1]
    assert process.returncode != 0 and "rank 1 was killed by signal 9; there is no result" in said


@pytest.mark.parametrize("mpi", MPIS)
def test_a_large_job_is_joined_by_its_own_launcher(tmp_path, mpi):
    launcher = tmp_path / "mpirun"
    launcher.write_text(f'#!/bin/sh\necho "$*" >> launched\nexec mpirun.{mpi} "$@"\n')
    launcher.chmod(0o755)
    job = [PMCTAP_MPIRUN, "--trace", "mpi", "--overwrite", "--", launcher, *mpirun(mpi, 3)[1:],
           workload(f"mpi_ranks.{mpi}")]
    said = run(job, tmp_path, {"PMCTAP_SHARE_BYTES": 8}).stderr
    launched = (tmp_path / "launched").read_text().splitlines()
    assert launched[1].endswith(f"-n 3 {PMCTAP} merge --only-together {tmp_path}/pmctap-out")
    assert said.count("from 3 ranks") == 1 and "this node alone" not in said
    assert {one["MPI_Rank"] for one in read_rows(tmp_path / "pmctap-out/mpi_calls.csv")} == {"0", "1", "2"}
    if mpi == "mpich":
        said = run(job, tmp_path, {"PMCTAP_SHARE_BYTES": 8, "PMCTAP_MPI_LIB": tmp_path / "absent.so"}).stderr
        assert said.count("from 3 ranks") == 1 and "this node alone" in said


@pytest.mark.skipif(not os.environ.get("PMCTAP_TEST_SLURM"), reason="starts Slurm's daemons; set PMCTAP_TEST_SLURM=1")
def test_srun(out):
    write_traced_job(out)
    srun = ["srun", "--overcommit", "-n3"]
    with slurm_cluster() as variables:
        assert_same_by_ranks(out, [*srun, "--mpi=pmi2"], variables, ["merge out", "report out --format json"])
        if "pmix" in run(["srun", "--mpi=list"], out, variables).stdout:
            assert_same_by_ranks(out, [*srun, "--mpi=pmix"], variables, ["report out --format json"])
        alone = outcome(out.parent, "report out --format csv", SHARED)[1].splitlines()
        each = outcome(out.parent, "report out --format csv", {**SHARED, **variables}, [*srun, "--mpi=none"])[1]
        assert sorted(each.splitlines()) == sorted(3 * alone)

        said = run(["salloc", "--overcommit", "-n3", PMCTAP_MPIRUN, "--trace", "mpi", "--", *srun, "--mpi=pmi2",
                    workload("mpi_ranks.mpich")], out.parent, {**variables, "PMCTAP_SHARE_BYTES": 8}).stderr
        assert said.count("from 3 ranks") == 1 and "this node alone" not in said
        said = run([PMCTAP_MPIRUN, "--trace", "mpi", "--overwrite", "--", *srun, "--mpi=pmi2",
                    workload("mpi_ranks.mpich")], out.parent, {**variables, "PMCTAP_SHARE_BYTES": 8}).stderr
        assert said.count("from 3 ranks") == 1 and "this node alone" in said

        with stalled_export(out.parent, {**SHARED, **variables}, [*srun, "--mpi=pmi2"]) as process:
            listed = run(["scontrol", "listpids"], out, variables).stdout.splitlines()[1:]
            said = kill_a_rank(process, sorted(int(line.split()[0]) for line in listed))[1]
        assert process.returncode != 0 and "there is no result" in said


@pytest.mark.skipif(not shutil.which("duckdb"), reason="duckdb is not on PATH; conda-forge has it as duckdb-cli")
@pytest.mark.parametrize("has_flags", [True, False])
def test_the_recipe_for_duckdb_scales_rotated_passes(tmp_path, has_flags):
    for rank in range(3):
        first = [row(0, 'a("x", 1)', SQ_WAVES=10 + rank), row(1, 'a("x", 1)', grid=4096, SQ_WAVES=40)]
        second = [row(2, 'a("x", 1)', B=1), row(3, 'a("x", 1)', B=1), row(4, "b", B=1)]
        sampled = [row(6, "c", SQ_WAVES=100, Flags=""), row(7, "c", SQ_WAVES=2, Flags="drawn"),
                   row(8, "c", SQ_WAVES="", Flags="")]
        flagged = [[row(5, "b", SQ_WAVES=999, Flags="overlapped"), *sampled]] if has_flags else []
        write_process(tmp_path / "pmctap-out", first, second, *flagged, rank=rank, pid=100 + rank, pass_count=2)
    recipe = re.search(r"```sql\n(.*?)```", (ROOT / "docs/large-jobs.md").read_text(), re.DOTALL)[1]
    ranks = "SELECT string_agg(DISTINCT rank, '' ORDER BY rank) AS ranks FROM dispatches;"
    printed = run(["duckdb", "-csv", "-nullvalue", "", "-c", recipe + ranks], tmp_path).stdout
    b_calls = 6 if has_flags else 3
    assert list(csv.reader(printed.splitlines()))[1:] == [
        ['a("x", 1)', "12", "6000", str(9 * 11.0 + 3 * 40), "12"],
        *[["c", "9", "4500", str(3 * (100 + 2 + 2.0)), "9"]] * has_flags,
        ["b", str(b_calls), str(500 * b_calls), "", ""], ["ranks"], ["012"]]
