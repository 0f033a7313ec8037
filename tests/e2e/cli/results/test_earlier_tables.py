"""What a merge does with the tables of the merge before it."""
import json
import os
import shutil

import pytest

from generated_results import pmctap, row, write_process
from harness import PMCTAP, read_rows, run
from timed_runs import kernel, span, write_timed

LEVELS = ["SQ_LEVEL_WAVES", "SQ_INST_LEVEL_VMEM"]


def merge(out):
    return pmctap("merge", out.name, cwd=out.parent).stderr


def edit(path, old, new, seconds_later):
    text, written = path.read_text(), path.stat().st_mtime
    assert old in text
    path.write_text(text.replace(old, new))
    os.utime(path, (written + seconds_later,) * 2)
    return path.read_text()


@pytest.mark.parametrize("case", ["longer", "of the same size", "with sysinfo", "in a copy"])
def test_a_table_that_was_edited_is_kept(out, case):
    write_process(out, [row(n, A=1000 + n) for n in range(200)])
    for _ in range(2):
        merge(out)
    table, sysinfo = out / "pmc_perf.csv", out / "sysinfo.csv"
    joined = table.read_text()
    assert not list(out.glob("*.csv.*"))
    for path in [table, sysinfo] * (case == "in a copy"):
        for name in os.listxattr(path):
            os.removexattr(path, name)
    edited = edit(table, ",1150,", ",115000," if case == "longer" else ",9999,", 10)
    if case == "with sysinfo":
        if "user.pmctap" not in os.listxattr(table):
            pytest.skip("the file system has no extended attributes")
        edit(sysinfo, "1502", "1700", 20)
    assert "is kept as out/pmc_perf.csv.1" in merge(out)
    assert (table.read_text(), (out / "pmc_perf.csv.1").read_text()) == (joined, edited)


def test_the_levels_of_a_run_without_folders_are_kept_and_not_paired_with_the_next(out):
    for run_id, day, base in [("one", 1, 700), ("two", 2, 800)]:
        for folder in out.glob("node-*"):
            shutil.rmtree(folder)
        for number, level in enumerate(LEVELS):
            write_process(out, [row(0, **{level: 1, "SQ_ACCUM_PREV_HIRES": base + number})], pid=base + number,
                          replay_pass=number, levels=[level], run_id=run_id, start_time=f"2026-01-0{day}T00:00:00Z")
        merge(out)
    assert [read_rows(out / f"{level}{number}.csv")[0]["SQ_ACCUM_PREV_HIRES"]
            for number in (".1", "") for level in LEVELS] == ["700", "701", "800", "801"]
    [group] = json.loads(pmctap("report", "out", "--format", "json", cwd=out.parent).stdout)["groups"]
    assert [group["counters"][f"{level}_ACCUM"]["value"] for level in LEVELS] == [800, 801]


def write_calls(out, pid, count, **more):
    write_timed(out, [kernel(10, 20, A=1)], pid=pid, hip_calls=[span("hipFree", n, n + 1) for n in range(count)],
                **more)


def test_calls_that_a_process_folder_has_lost_are_kept(out):
    for rank in range(2):
        write_calls(out, 100 + rank, 50, rank=rank)
    merge(out)
    (out / "rank1-node-101/hip_calls.csv").unlink()
    assert "is kept as out/hip_calls.1.csv" in merge(out)
    assert [len(read_rows(out / name)) for name in ("hip_calls.1.csv", "hip_calls.csv")] == [100, 50]


def test_a_merge_that_fails_at_its_last_table_replaces_none(out):
    for day in (1, 2):
        write_calls(out, day, 500, info={"run_id": f"run{day}", "start_time": f"2026-01-0{day}T00:00:00Z"})
    merge(out)
    before = {path: path.read_bytes() for path in out.iterdir() if path.is_file()}
    said = run(["sh", "-c", 'trap "" XFSZ; ulimit -f 20; exec "$@"', "sh", PMCTAP, "merge", "out", "--runs", "all"],
               out.parent, status=2).stderr
    assert "hip_calls.csv: File too large" in said
    assert {path: path.read_bytes() for path in out.iterdir() if path.is_file()} == before
