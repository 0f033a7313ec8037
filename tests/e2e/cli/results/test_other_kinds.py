"""Copies, calls and ranges from any path: pmctap's folders, joined or not, and those of rocprofv3 and rocpd."""
import csv
import gzip
import json
import shutil

import pytest

from generated_results import pmctap, write_process, row
from harness import read_rows
from reports import as_json
from sdk_files import STEP, json_process, write_database, write_json
from timed_runs import kernel, ranged, span, write_timed

KINDS = ["copies", "hip_calls", "mpi_calls", "ranges"]


def write_rank(out, rank, kernels=2, pid=None, **info):
    pid = pid or 10 + rank
    rows = [kernel(100 * n, 100 * n + 10, Region="step") for n in range(kernels)]
    write_timed(out, rows, pid=pid, rank=rank, info=info,
                copies=[span("host-to-device", 1, 3, 1000 + rank, Destination_GPU_ID=2, Correlation_Id=1)],
                hip_calls=[span("hipMemcpy", 0, 4, 1000 + rank, Correlation_Id=1),
                           span("hipLaunchKernel", 5, 6, Correlation_Id=2, Region="step")],
                mpi_calls=[span("MPI_Send", 7, 9, 8, Peer=1)],
                ranges=[ranged(["step"], 5, 300), ranged(["=a,\"b\"\n"], 301, 302), ranged([""], 303, 304)])
    folder = out / f"rank{rank}-node-{pid}"
    (folder / "causes.csv").write_text("Dispatch_ID,Correlation_Id\n" + ("1,2\n" if kernels else ""))
    return folder


def counts(path, *options):
    result = as_json(path, *options)
    return result["dispatches"], *(sum(one["calls"] for one in result.get(kind) or []) for kind in KINDS[:3])


def processes(path, *options):
    """Every record, as rocprofv3's JSON has it, by process id."""
    written = pmctap("export", path, "--format", "rocprofv3-json", *options, cwd=path.parent).stdout
    found = json.loads(written)["rocprofiler-sdk-tool"]
    assert len({one["metadata"]["pid"] for one in found}) == len(found)
    return {one["metadata"]["pid"]: (one["buffer_records"], one["strings"]["marker_api"]) for one in found}


def causes(records):
    return [one["correlation_id"]["internal"] for one in records["kernel_dispatch"]]


def regions(path):
    written = pmctap("export", path, "--format", "long", cwd=path.parent).stdout
    return [one["Region"] for one in csv.DictReader(written.splitlines())]


def test_a_folder_reads_the_same_before_a_merge_after_it_and_without_its_processes(out):
    folders = [write_rank(out, rank, kernels) for rank, kernels in enumerate([0, 2, 2])]
    before = processes(out)
    assert counts(out) == (4, 3, 6, 3) and [causes(before[pid][0]) for pid in (10, 11, 12)] == [[], [0, 2], [0, 2]]
    assert "4 rows from 3 ranks in out/pmc_perf.csv; also 3 copies, 6 HIP calls, 3 MPI calls, 9 ranges" in pmctap(
        "merge", "out", cwd=out.parent).stderr
    assert [(one["Bytes"], one["MPI_Rank"], one["Host"]) for one in read_rows(out / "copies.csv")] == [
        (str(1000 + rank), str(rank), "node") for rank in range(3)]
    assert "Correlation_Id" not in read_rows(out / "pmc_perf.csv")[0]
    assert processes(out) == processes(out / "pmc_perf.csv") == before
    for folder in folders:
        shutil.rmtree(folder)
    assert processes(out) == before and counts(out, "--ranks", "0") == (0, 1, 2, 1)

    (out / "mpi_calls.csv").unlink()
    (out / "copies.csv").write_text((out / "copies.csv").read_text()[:-1])
    said = pmctap("report", out, cwd=out).stderr
    assert "mpi_calls.csv has 0 of the 3 rows" in said and "copies.csv has 2 of the 3 rows" in said


def test_a_run_without_kernels_is_joined_and_read(out):
    folder = write_rank(out, 0, kernels=0)
    pmctap("merge", out, cwd=out)
    assert counts(out) == (0, 1, 2, 1) and not (out / "pmc_perf.csv").exists()
    shutil.rmtree(folder)
    assert counts(out) == counts(out, "--ranks", "0") == (0, 1, 2, 1)
    assert counts(out / "mpi_calls.csv") == (0, 0, 0, 1)
    write_rank(out, 1, run_id="two")
    pmctap("merge", out, cwd=out)
    assert [read_rows(out / name)[0]["Bytes"] for name in ["copies.1.csv", "copies.csv"]] == ["1000", "1001"]


def test_replay_passes_give_the_calls_of_the_first(out):
    for number in range(2):
        write_rank(out, 0, pid=20 - number, replay_pass=number)
    assert counts(out) == (2, 1, 2, 1) and list(processes(out)) == [20]
    pmctap("merge", out, cwd=out)
    assert counts(out) == (2, 1, 2, 1) and list(processes(out)) == [20]


def test_the_newest_run_is_read_and_an_older_ones_tables_go(out):
    write_rank(out, 0)
    pmctap("merge", out, cwd=out)
    write_process(out, [row(0)], rank=0, pid=99, run_id="two", start_time="2026-01-02T00:00:00Z")
    assert counts(out) == (1, 0, 0, 0) and counts(out, "--runs", "all") == (3, 1, 2, 1)
    pmctap("merge", out, cwd=out)
    assert sorted(path.name for path in out.glob("*.csv")) == ["pmc_perf.csv", "sysinfo.csv"]
    pmctap("merge", out, "--runs", "all", cwd=out)
    assert counts(out, "--runs", "all") == (3, 1, 2, 1) and read_rows(out / "ranges.csv")[0]["Run_ID"] == "one"


@pytest.mark.parametrize("options, expected", [
    (["--regions", "^step$"], (2, 0, 1, 0)), (["--gpus", "0"], (2, 1, 2, 1)), (["--gpus", "1"], (0, 0, 2, 1)),
    (["--dispatches", "1"], (1, 1, 2, 1))])
def test_selection(out, options, expected):
    write_rank(out, 0)
    assert counts(out, *options) == expected


def test_each_kinds_losses_are_stated_to_those_who_read_it(out):
    folder = write_rank(out, 0, mpi_calls={"rows_written": 1, "rows_lost": 4})
    (folder / "hip_calls.csv").write_text((folder / "hip_calls.csv").read_text()[:-3])
    for merges in [False, True]:
        if merges:
            assert "; partial" in pmctap("merge", out, cwd=out).stderr
            shutil.rmtree(folder)
        said = pmctap("report", out, cwd=out).stderr
        assert "lost 4 of its 5 MPI calls" in said and "lost 1 of its 2 HIP calls" in said and "copies" not in said
        assert "lost" not in pmctap("export", out, "--format", "rocprof", cwd=out).stderr


def test_a_users_file_of_that_name_is_left_alone(out):
    write_process(out, [row(0, Bytes=5)], pid=3)
    (out / "ranges.csv").write_text("mine\n")
    pmctap("merge", out, cwd=out)
    assert read_rows(out / "pmc_perf.csv")[0]["Bytes"] == "5" and as_json(out)["dispatches"] == 1
    write_rank(out, 0)
    assert "ranges.csv, which pmctap did not write" in pmctap("merge", out, cwd=out, status=2).stderr
    assert (out / "ranges.csv").read_text() == "mine\n"


def test_the_call_sites_of_calls_outlive_their_binaries(out):
    calls = write_rank(out, 0) / "hip_calls.csv"
    header, *lines = calls.read_text().splitlines()
    calls.write_text(f"{header},Call_Site\n" + "".join(f"{line},/gone/app@ab+0x1{n}\n" for n, line in enumerate(lines)))
    pmctap("merge", out, cwd=out)
    [first, second] = [one["Call_Site"] for one in read_rows(out / "hip_calls.csv")]
    (out / "hip_calls.csv").write_text((out / "hip_calls.csv").read_text().replace(first, "main at app.c:7"))
    pmctap("merge", out, cwd=out)
    assert [one["Call_Site"] for one in read_rows(out / "hip_calls.csv")] == ["main at app.c:7", second]


def test_sizes_by_axis_survive_a_merge(out):
    shape = {f"{size}_Size_{axis}": n for size in ["Grid", "Workgroup"] for axis, n in zip("XYZ", [16, 8, 2])}
    write_process(out, [row(0)], [row(1, grid=256, **shape)], counted=[])
    pmctap("merge", out, cwd=out)
    assert [[*one["dispatch_info"]["grid_size"].values()] for one in processes(out)[7][0]["kernel_dispatch"]] == [
        [1024, 1, 1], [16, 8, 2]]


def write_csv(path, header, rows, guid=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    is_new = not path.exists()
    with open(path, "a", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows([["Guid"] * bool(guid) + header.split()] * is_new)
        writer.writerows([guid] * bool(guid) + one for one in rows)


def write_traces(stem, pid=500, guid=None, kernels=True, counter=None, later=0):
    """The recording of sdk_files, with another range. With a Guid it is as the later rocpd converts it."""
    def timed(rows):
        return [[*one[:-2], one[-2] + later, one[-1] + later] for one in rows]

    def write(name, header, rows):
        path = stem.with_name(f"{stem.name}_{name}.csv")
        write_csv(path, header + " Start_Timestamp End_Timestamp", timed(rows), guid)

    dispatches = [["Agent 2", pid + 1, number, name, cause, 64, start, end] for number, name, cause, start, end in
                  [(1, STEP, 3, 2000, 2500), (2, "fill", 4, 3000, 3700), (3, STEP, 9, 4000, 4100)]]
    header = "Agent_Id Thread_Id Dispatch_Id Kernel_Name Correlation_Id Grid_Size_X"
    if counter:
        write("counter_collection" + "_trace" * bool(guid), "Counter_Name Counter_Value Process_Id " + header,
              [[counter, 1, pid, *one] for one in dispatches])
    elif kernels:
        write("kernel_trace", "Kind Duration " + header, [["KERNEL_DISPATCH", 1, *one] for one in dispatches])
    write("memory_copy_trace", "Kind Direction Source_Agent_Id Destination_Agent_Id Correlation_Id",
          [["MEMORY_COPY", "MEMORY_COPY_HOST_TO_DEVICE", "Agent 0", "Agent 2", 1, 1100, 1700]])
    calls = [["HIP_RUNTIME_API", name, pid, pid + 1, *more] for name, *more in
             [("hipMemcpy", 1, 1000, 1800), ("hipLaunchKernel", 3, 1900, 1950), ("hipLaunchKernel", 4, 2600, 2650)]]
    markers = [["MARKER_CORE_RANGE_API", name, pid, *more] for name, *more in
               [("inner", pid + 1, 2, 1850, 1990), ("other", pid + 2, 7, 1, 9000), ("outer", pid + 1, 8, 1820, 2700)]]
    for name, rows in [("regions", calls + markers)] if guid else [("hip_api", calls), ("marker_api", markers)]:
        write(name + "_trace", "Domain Function Process_Id Thread_Id Correlation_Id", rows)


def test_rocprofv3s_traces_go_with_their_kernels_and_give_them_regions(out):
    write_traces(out / "node/500")
    write_traces(out / "node/600", pid=600, kernels=False)
    packed = out / "node/500_hip_api_trace.csv"
    packed.with_suffix(".csv.gz").write_bytes(gzip.compress(packed.read_bytes()))
    packed.unlink()
    assert counts(out) == (3, 2, 6, 0) and counts(out / "node/500_kernel_trace.csv") == (3, 1, 3, 0)
    assert counts(out / "node/600_memory_copy_trace.csv") == (0, 1, 0, 0)
    assert {pid: len(one[0]["memory_copy"]) for pid, one in processes(out).items()} == {500: 1, 600: 1}
    # The second kernel runs after its range has ended, and nothing tells where the third was launched.
    assert regions(out) == ["outer/inner", "outer", ""]
    assert counts(out, "--regions", "^inner$") == (1, 0, 2, 0) and counts(out, "--gpus", "0")[1] == 0
    assert "passed over" not in pmctap("report", out, cwd=out).stderr
    assert "are not kernels" in pmctap("export", out / "node/600_hip_api_trace.csv", "--format", "rocprof", cwd=out,
                                       status=2).stderr


def test_without_calls_a_kernel_has_the_id_of_its_innermost_range(out):
    write_traces(out / "500")
    (out / "500_hip_api_trace.csv").unlink()
    kernels = out / "500_kernel_trace.csv"
    kernels.write_text(kernels.read_text().replace('",3,64', '",2,64').replace('",9,64', '",8,64'))
    assert regions(out) == ["outer/inner", "", "outer"]


@pytest.mark.parametrize("name", ['solve, "all"', 'a","b', '"'])
def test_rocprofv3_does_not_double_the_quotes_in_a_ranges_name(out, name):
    write_traces(out / "500")
    markers = out / "500_marker_api_trace.csv"
    markers.write_text(markers.read_text().replace("inner", name).replace("outer", name))
    assert regions(out) == [f"{name}/{name}", name, ""] and counts(out) == (3, 1, 3, 0)


def test_traces_may_have_come_through_a_spreadsheet(out):
    write_traces(out / "500")
    for path in out.iterdir():
        lines = [";".join(f'"{cell}"' for cell in cells) for cells in csv.reader(path.read_text().splitlines())]
        path.write_bytes("\r\n".join(["\ufeffMy run", "", *lines, "Total" + ";" * lines[0].count(";"), ""]).encode()
                         if "kernel" not in path.name else path.read_bytes())
    assert counts(out) == (3, 1, 3, 0) and regions(out) == ["outer/inner", "outer", ""]


def test_passes_of_another_tool_give_calls_once(out):
    for number, counter in enumerate(["SQ_WAVES", "SQ_CYCLES"], 1):
        write_traces(out / f"pmc_{number}/{number}00", 100 * number, counter=counter, later=number * 10**9)
        write_traces(out / f"pmc_{number}/{number}50", 100 * number + 50, kernels=False, later=number * 10**9)
    assert counts(out) == (3, 2, 6, 0) and regions(out) == ["outer/inner", "outer", ""] * 2


@pytest.mark.parametrize("counter", [None, "SQ_WAVES"])
def test_a_folder_of_rocpd_convert_has_several_processes_in_each_table(out, counter):
    for pid, guid, kernels in [(500, "0a-1", True), (600, "0a-2", False), (700, "0a-3", True)]:
        write_traces(out / "out", pid, guid, kernels, counter if kernels else None)
    assert counts(out) == (6, 3, 9, 0) and regions(out) == ["outer/inner", "outer", ""] * 2
    assert {pid: (len(one[0]["kernel_dispatch"]), len(one[0]["memory_copy"]))
            for pid, one in processes(out).items()} == {500: (3, 1), 600: (0, 1), 700: (3, 1)}
    assert "Duration" not in pmctap("export", out, "--format", "rocprof", cwd=out).stdout


def test_one_run_in_several_formats_counts_once(out):
    for pid in [500, 600]:
        write_traces(out / f"node/{pid}", pid)
        write_database(out / f"node/{pid}_results.db", pid=pid)
        written = write_json(out / f"node/{pid}_results.json", json_process(pid))
    written.with_suffix(".json.gz").write_bytes(gzip.compress(written.read_bytes()))
    write_traces(out / "rocpd-output-data/out", guid="0a-500")
    (out / "node/my_results.json").write_text("{}")
    for gone in ["", "*.db", "*.json"]:
        for path in out.glob(f"node/[56]{gone or 'none'}"):
            path.unlink()
        assert counts(out) == (6, 2, 6, 0), gone
    assert "node/600_results.json.gz" in pmctap("report", out, cwd=out).stderr.split("added up")[1].splitlines()[0]


def test_each_process_of_a_database_has_its_own_ranges(out):
    out.mkdir()
    for pid in [500, 600]:
        write_database(out / "merged.db", pid=pid)
    assert regions(out) == regions(out / "merged.db") and regions(out).count('it\'s "I/O"') == 4
    assert [group["name"] for group in as_json(out, "--by", "process")["groups"]] == ["node1/500", "node1/600"]
