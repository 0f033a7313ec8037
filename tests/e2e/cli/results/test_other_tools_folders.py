"""Folders as users of AMD's profilers leave them: what is added up, what is joined, and what is passed over."""
import csv
import gzip
import json
import shutil
from collections import Counter

import pytest

from generated_results import pmctap, row as own_row, write_process
from harness import reference_data

SECOND = 10**9
STATS = "Name,Calls,TotalDurationNs,AverageNs,Percentage\n"
PROGRAM = [("step", 100), ("solve", 900), ("step", 100)]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_run(path, kernels=PROGRAM, counters=None, second=1, pid=7, gpu=1, grid=256, slower=1, timed=True):
    """A table in the layout that its name asks for. Each kernel is a name and its nanoseconds."""
    rows, start = [], second * SECOND
    for number, (kernel, ns) in enumerate(kernels, 1):
        times = (start, start + ns * slower) if timed else ()
        start += 10000
        if not path.name.endswith(("kernel_trace.csv", "counter_collection.csv")):
            rows.append({"Index": number, "KernelName": kernel + ".kd", "gpu-id": gpu, "pid": pid, "tid": pid,
                         "grd": grid, "wgr": 64, **(counters or {}), **dict(zip(("BeginNs", "EndNs"), times))})
            continue
        row = {"Dispatch_Id": number, "Agent_Id": f"Agent {gpu}", "Thread_Id": pid, "Kernel_Name": kernel,
               **dict(zip(("Start_Timestamp", "End_Timestamp"), times))}
        if not counters:
            rows.append({**row, "Grid_Size_X": grid // 2, "Grid_Size_Y": 2, "Workgroup_Size_X": 64})
        for name, value in (counters or {}).items():
            rows.append({**row, "Process_Id": pid, "Grid_Size": grid, "Workgroup_Size": 64, "Counter_Name": name,
                         "Counter_Value": value})
    write(path, "".join(",".join(map(str, line)) + "\n" for line in [rows[0], *(row.values() for row in rows)]))


def totals(folder):
    """Each kernel's calls and nanoseconds, and what was said."""
    done = pmctap("export", folder.name, "--format", "rocprof-stats", cwd=folder.parent)
    return {row["Name"].removesuffix(".kd"): (int(row["Calls"]), int(row["TotalDurationNs"]))
            for row in csv.DictReader(done.stdout.splitlines())}, done.stderr


def counted(folder):
    rows = csv.DictReader(pmctap("export", folder, "--format", "long", cwd=folder.parent).stdout.splitlines())
    return {(row["Kernel_Name"], row["Counter_Name"], row["Counter_Value"]) for row in rows if row["Counter_Name"]}


def times(count):
    return {"step": (2 * count, 200 * count), "solve": (count, 900 * count)}


@pytest.mark.parametrize("trace, fetch, hits", [
    ("t_kernel_trace.csv", "f_counter_collection.csv", "h_counter_collection.csv"),
    ("t_kernel_trace.csv", "pmc_1/node/8_counter_collection.csv", "pmc_2/node/9_counter_collection.csv"),
    ("node/7_kernel_trace.csv", "node/8_counter_collection.csv", "node/9_counter_collection.csv"),
    ("trace/node/7_kernel_trace.csv", "a/node/8_counter_collection.csv", "b/node/9_counter_collection.csv"),
    ("f_kernel_trace.csv", "f_counter_collection.csv", "h_counter_collection.csv"),
    ("results.csv", "fetch.csv", "hits.csv"),
    ("results_7.csv", "pmc_1/results_8.csv", "pmc_2/results_9.csv"),
    ("timestamps.csv", "pmc_perf_0.csv", "SQ_HITS.csv"),
])
def test_times_come_from_the_trace_and_counters_from_their_passes(tmp_path, trace, fetch, hits):
    write_run(tmp_path / trace)
    write_run(tmp_path / fetch, PROGRAM[:1], {"FETCH_SIZE": 5}, second=20, pid=8, slower=3)
    write_run(tmp_path / hits, PROGRAM, {"TCC_HIT": 6}, second=30, pid=9, slower=2)
    found, said = totals(tmp_path)
    assert found == times(1)
    assert f"calls and times come from {trace};" in said and fetch in said and hits in said
    assert len(said.splitlines()) == 1
    assert counted(tmp_path) == {("step", "FETCH_SIZE", "5"), ("step", "TCC_HIT", "6"), ("solve", "TCC_HIT", "6")}


@pytest.mark.parametrize("name", ["{host}/{pid}", "run{run}_{pid}", "pmc_{run}/{host}/{pid}"])
def test_ranks_add_up_and_passes_do_not(tmp_path, name):
    for run, counter in [(1, "SQ_WAVES"), (2, "TCC_HIT")]:
        for rank in range(4):
            pid = 10 * run + rank
            write_run(tmp_path / (name.format(run=run, host=f"n{rank // 2}", pid=pid) + "_counter_collection.csv"),
                      counters={counter: 1}, second=run * 10, pid=pid, gpu=rank % 2, slower=run)
    found, said = totals(tmp_path)
    assert found == times(4) and "several runs" not in said


def test_a_job_of_which_one_rank_counts_keeps_all_its_ranks(tmp_path):
    for rank in range(3):
        write_run(tmp_path / f"{rank}_kernel_trace.csv", pid=10 + rank, gpu=rank)
    write_run(tmp_path / "0_counter_collection.csv", counters={"SQ_WAVES": 1}, pid=10, gpu=0)
    assert totals(tmp_path)[0] == times(3)


@pytest.mark.parametrize("timed", [True, False])
def test_the_trace_of_a_counting_process_counts_once(tmp_path, timed):
    for run in (1, 2):
        write_run(tmp_path / f"pmc_{run}/7_kernel_trace.csv", second=run, slower=run)
        write_run(tmp_path / f"pmc_{run}/7_counter_collection.csv", counters={f"C{run}": 1}, second=run, slower=run,
                  timed=timed)
    found, said = totals(tmp_path)
    assert found == times(1) and "pmc_2/7_kernel_trace.csv: the same dispatches again" in said


def test_a_trace_without_counters_is_preferred_to_one_with(tmp_path):
    write_run(tmp_path / "a_kernel_trace.csv", slower=5)
    write_run(tmp_path / "a_counter_collection.csv", counters={"SQ_WAVES": 1}, slower=5)
    write_run(tmp_path / "b_kernel_trace.csv", second=9, pid=8)
    assert totals(tmp_path)[0] == times(1)


def test_passes_with_filters_of_their_own_lose_no_kernel(tmp_path):
    write_run(tmp_path / "pmc_1/7_counter_collection.csv", [("both", 500), ("first", 10)], {"SQ_WAVES": 1})
    write_run(tmp_path / "pmc_2/8_counter_collection.csv", [("both", 600), ("second", 20)], {"TCC_HIT": 1}, second=9)
    assert totals(tmp_path)[0] == {"both": (1, 500), "first": (1, 10), "second": (1, 20)}


def test_a_tools_passes_count_once_though_their_grids_differ(tmp_path):
    for run in (1, 2):
        write_run(tmp_path / f"pmc_{run}/7_counter_collection.csv", counters={f"C{run}": 1}, second=run, grid=256 * run)
    found, said = totals(tmp_path)
    assert found == times(1) and "lack 2 launch shapes that only a pass of counters has, of step, solve" in said


def test_another_program_is_not_taken_for_a_pass(tmp_path):
    shared = [("__amd_rocclr_fillBufferAligned", 5000), ("init", 10), ("verify", 10)]
    write_run(tmp_path / "a_kernel_trace.csv", [*shared, ("solve", 900)])
    write_run(tmp_path / "b_counter_collection.csv", [*shared, ("sort", 700)], {"SQ_WAVES": 1}, second=9, pid=8)
    found, said = totals(tmp_path)
    assert (found["solve"], found["sort"], found["init"]) == ((1, 900), (1, 700), (2, 20))
    assert "several runs, which are added up: a and b" in said
    notes = json.loads(pmctap("report", tmp_path, "--format", "json", cwd=tmp_path).stdout)["notes"]
    assert any("Several runs seem to be added up" in note for note in notes)


def test_each_pass_keeps_its_own_accumulator(tmp_path):
    for run, level in [(1, "SQ_LEVEL_WAVES"), (2, "SQ_IFETCH_LEVEL")]:
        write_run(tmp_path / f"pmc_{run}/7_counter_collection.csv", PROGRAM[:1], {"SQ_ACCUM_PREV_HIRES": run, level: 0})
    assert {("step", "SQ_LEVEL_WAVES_ACCUM", "1"), ("step", "SQ_IFETCH_LEVEL_ACCUM", "2")} < counted(tmp_path)


def test_copies_and_exports_of_a_result_are_not_added_to_it(tmp_path):
    write_run(tmp_path / "results.csv")
    shutil.copy(tmp_path / "results.csv", tmp_path / "saved.csv")
    (tmp_path / "results.csv.gz").write_bytes(gzip.compress((tmp_path / "results.csv").read_bytes()))
    found, said = totals(tmp_path)
    assert found == times(1) and "results.csv.gz, saved.csv: the same dispatches again" in said


def test_every_file_is_used_or_named(tmp_path):
    write_run(tmp_path / "7_kernel_trace.csv")
    write_run(tmp_path / "old/6_kernel_trace.csv")
    write(tmp_path / "7_agent_info.csv", "Node_Id,Agent_Type,Name\n1,GPU,gfx942\n")
    others = ["7_hip_api_trace.csv", "7_marker_api_stats.csv", "7_memory_copy_trace.csv", "7_domain_stats.csv",
              "7_kernel_stats.csv", "7_results.db", "7_results.json", "7_results.pftrace", "mine.csv"]
    for name in others:
        write(tmp_path / name, STATS + "x,1,1,1,100\n")
    found, said = totals(tmp_path)
    assert found == times(1) and "agent_info" not in said
    assert [name for name in [*others, "old/6_kernel_trace.csv"] if name not in said] == []
    for pid in range(100, 120):
        write(tmp_path / f"{pid}_hip_api_trace.csv", "")
    assert "*_hip_api_trace.csv (20 files)" in totals(tmp_path)[1]


def test_another_tools_result_is_named_where_pmctaps_own_is_read(tmp_path):
    write_process(tmp_path / "pmctap-out", [own_row(0)])
    write_run(tmp_path / "results.csv")
    found, said = totals(tmp_path)
    assert "solve" not in found and "passed over results.csv: another result" in said


@pytest.mark.parametrize("name, row", [
    ("results.hip_stats.csv", "hipMemcpy"), ("results.hsa_stats.csv", "hsa_init"), ("7_marker_api_stats.csv", "solve"),
    ("results.copy_stats.csv", "CopyHostToDevice"), ("7_domain_stats.csv", "KERNEL_DISPATCH"),
    ("renamed.csv", "hipLaunchKernel"), ("renamed.csv", "MEMORY_COPY_HOST_TO_DEVICE"),
    ("renamed.csv", "ncclAllReduce")])
def test_statistics_of_anything_but_kernels_are_refused(tmp_path, name, row):
    write(tmp_path / name, f"{STATS}{row},6,900,150,100\n")
    done = pmctap("report", name, cwd=tmp_path, status=2)
    assert "are not kernels" in done.stderr and done.stdout == ""


def test_a_result_of_another_format_is_refused_with_the_way_out(tmp_path):
    (tmp_path / "7_results.pftrace.gz").write_bytes(gzip.compress(json.dumps({"rows": [0] * 30000}).encode()[1:]))
    assert "--output-format csv" in pmctap("report", "7_results.pftrace.gz", cwd=tmp_path, status=2).stderr


def test_a_joined_tables_one_accumulator_does_not_hide_those_beside_it(tmp_path):
    for name, value in [("pmc_perf", 1), ("SQ_LEVEL_WAVES", 1), ("SQ_IFETCH_LEVEL", 2)]:
        write_run(tmp_path / f"{name}.csv", PROGRAM[:1], {"SQ_ACCUM_PREV_HIRES": value})
        write(tmp_path / f"{name}.csv", (tmp_path / f"{name}.csv").read_text().replace("KernelName", "Kernel_Name"))
    assert {("step", "SQ_LEVEL_WAVES_ACCUM", "1"), ("step", "SQ_IFETCH_LEVEL_ACCUM", "2")} < counted(tmp_path)
    saved = tmp_path / "SQ_IFETCH_LEVEL.csv"
    saved.write_text(saved.read_text(), encoding="utf-16")
    [warning] = [line for line in totals(tmp_path)[1].splitlines() if saved.name in line]
    assert "UTF-16" in warning and "without its levels" in warning


def test_barriers_and_copies_among_the_kernels_are_left_out(tmp_path):
    write(tmp_path / "results.stats.csv",
          STATS + "<barrier packet>,9,900,100,60\nCopyDeviceToHost,1,300,300,20\nhipLikeKernel,2,300,150,20\n")
    found, said = totals(tmp_path)
    assert found == {"hipLikeKernel": (2, 300)} and "left out <barrier packet>, CopyDeviceToHost" in said


def test_a_workload_below_the_folder_keeps_its_gpu(tmp_path):
    for name in ("pmc_perf.csv", "sysinfo.csv"):
        write(tmp_path / "workloads/vcopy/MI200" / name, (reference_data() / "vcopy/MI200" / name).read_text())
    assert "gfx90a" in pmctap("report", "workloads", "--format", "json", cwd=tmp_path).stdout


def test_recorded_traces_beside_cut_down_counter_runs(tmp_path):
    folder = reference_data() / "cards/rdna-llama"
    calls, spent = Counter(), Counter()
    for trace in folder.glob("*kernel_trace.csv"):
        for row in csv.DictReader(trace.read_text().splitlines()):
            calls[row["Kernel_Name"]] += 1
            spent[row["Kernel_Name"]] += int(row["End_Timestamp"]) - int(row["Start_Timestamp"])
    name, ns = spent.most_common(1)[0]
    assert "mul_mat_q" in name and round(100 * ns / sum(spent.values())) == 45
    found, said = totals(folder)
    assert sorted(found.values()) == sorted((calls[kernel], spent[kernel]) for kernel in calls)
    assert [file.name for file in folder.iterdir() if file.name not in said] == []
    top = json.loads(pmctap("report", folder, "--format", "json", cwd=tmp_path).stdout)["groups"][0]
    assert (top["name"], top["calls"]) == (name, calls[name])
