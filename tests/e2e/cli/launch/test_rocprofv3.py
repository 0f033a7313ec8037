"""pmctap-rocprofv3, as the scripts that were written for rocprofv3 call it."""
import json
import os
import re
import signal
import socket
import sqlite3
import statistics

import pytest

from generated_results import cells
from harness import BUILD, PMCTAP, gpu, mpirun, read_rows, reference_data, run, workload

ROCPROFV3 = BUILD / "bin" / "pmctap-rocprofv3"
ELEMENTS = 4096
VCOPY = ["--", workload("vcopy"), "--elements", ELEMENTS]
KERNEL = "vecCopy(double*, double*, double*, int, int)"
WAVES = ELEMENTS // 64
WRITES = ELEMENTS * 8 // 64


def rocprofv3(tmp_path, *words, gpus=None, **expectations):
    return run([*gpu(gpus=gpus), ROCPROFV3, *words], tmp_path, **expectations)


def scripted(script):
    return ["--", workload("scripted"), *script.split()]


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if path.is_file())


def own_kernels(path):
    return [one for one in read_rows(path) if "rocclr" not in one["Kernel_Name"]]


def test_the_default_is_a_database_named_by_host_and_pid(tmp_path):
    path = f"{BUILD / 'libexec/pmctap'}:{os.environ['PATH']}"
    run([*gpu(), "rocprofv3", "--pmc", "SQ_WAVES", "--", "sh", "-c", 'echo $$ >pid; exec "$@"', *VCOPY], tmp_path,
        {"PATH": path, "TMPDIR": tmp_path})
    database = f"{socket.gethostname()}/{int((tmp_path / 'pid').read_text())}_results.db"
    assert files(tmp_path) == sorted([database, "pid"])
    found = sqlite3.connect(tmp_path / database).execute(
        "select dispatch_id, counter_name, value from counters_collection where kernel_name = ?", [KERNEL])
    assert sorted(found) == [(i, "SQ_WAVES", WAVES) for i in (1, 2, 3)]


def test_tables_have_the_real_tools_columns_and_filters_spare_the_trace(tmp_path):
    rocprofv3(tmp_path, "--pmc", "TCC_WRITE_sum,SQ_WAVES", "--kernel-trace", "--kernel-include-regex", r"^vec\w+",
              "--kernel-iteration-range", "[2-3]", "-fcsv", "-o=out", *VCOPY)
    assert files(tmp_path) == ["out_agent_info.csv", "out_counter_collection.csv", "out_kernel_trace.csv"]
    header, *lines = (tmp_path / "out_counter_collection.csv").read_text().splitlines()
    expected = [(i, name, value) for i in (2, 3) for name, value in [("SQ_WAVES", WAVES), ("TCC_WRITE_sum", WRITES)]]
    assert len(lines) == len(expected)
    for line, (i, name, value) in zip(lines, expected):
        assert re.fullmatch(rf'{i},{i},"Agent \d+",1,\d+,\d+,{ELEMENTS},1,"{re.escape(KERNEL)}",256,0,0,(\d+,){{3}}'
                            rf'"{name}",{value}\.000000,\d+,\d+', line)
    trace = read_rows(tmp_path / "out_kernel_trace.csv")
    assert cells(trace, "Dispatch_Id", "Correlation_Id", "Grid_Size_X") == [(i, i, str(ELEMENTS)) for i in "123"]
    agents = {f"Agent {one['Logical_Node_Id']}": one for one in read_rows(tmp_path / "out_agent_info.csv")}
    used = agents[trace[0]["Agent_Id"]]
    assert (agents["Agent 0"]["Agent_Type"], used["Agent_Type"], used["Name"][:3]) == ("CPU", "GPU", "gfx")
    assert int(used["Cu_Count"]) * int(used["Simd_Per_Cu"]) == int(used["Simd_Count"]) > 0
    real = reference_data() / "cards/rdna-llama"
    assert header == next((real / "decode_fetch_counter_collection.csv").open()).strip()
    assert list(trace[0]) == list(read_rows(real / "decode_kernel_trace.csv")[0])


@pytest.mark.runtime
def test_a_runtime_trace_in_all_formats_with_statistics(tmp_path):
    result = rocprofv3(tmp_path, "-r", "--stats", "-S", "-u", "usec", "--summary-groups", r"\w+_API", "-f", "CSV",
                       "json", "pftrace", "rocpd", "-A", "type-relative", "-d", "{tag}", "-o", "%arg1%_%arg9%_%q{A}",
                       *scripted("quiet push:I/O launch:3 fill-and-copy pop"), env={"A": "b/c"})
    assert "does not trace RCCL" in result.stderr
    stems = ["hip_api", "kernel", "marker_api", "memory_copy"]
    assert files(tmp_path) == sorted(f"scripted/quiet_b_c_{name}" for name in [
        "agent_info.csv", "domain_stats.csv", "results.db", "results.json", "results.pftrace",
        *(f"{stem}_{sort}.csv" for stem in stems for sort in ("trace", "stats"))])
    table = {path.stem.split("_c_")[1]: read_rows(path) for path in tmp_path.glob("*/*.csv")}
    calls = {one["Correlation_Id"]: one["Function"] for one in table["hip_api_trace"]}
    assert [calls[one["Correlation_Id"]] for one in own_kernels(tmp_path / "scripted/quiet_b_c_kernel_trace.csv")] == [
        "hipLaunchKernel"] * 3
    assert ("MEMORY_COPY_DEVICE_TO_HOST", "GPU 0", "CPU 0", "hipMemcpyAsync") in [
        (one["Direction"], one["Source_Agent_Id"], one["Destination_Agent_Id"], calls[one["Correlation_Id"]])
        for one in table["memory_copy_trace"]]
    [marker] = table["marker_api_trace"]
    assert marker["Function"] == "I/O" and marker["Correlation_Id"] not in calls

    times = [int(one["End_Timestamp"]) - int(one["Start_Timestamp"]) for one in table["hip_api_trace"]
             if one["Function"] == "hipLaunchKernel"]
    total = sum(int(one["End_Timestamp"]) - int(one["Start_Timestamp"]) for one in table["hip_api_trace"])
    [launches] = [one for one in table["hip_api_stats"] if one["Name"] == "hipLaunchKernel"]
    assert [float(value) for value in list(launches.values())[1:]] == pytest.approx(
        [3, sum(times), sum(times) / 3, 100 * sum(times) / total, min(times), max(times), statistics.stdev(times)],
        abs=0.006)
    assert sorted(cells(table["domain_stats"], "Name", "Calls")) == [
        (name, str(len(table[f"{stem}_trace"])))
        for name, stem in zip(["HIP_API", "KERNEL_DISPATCH", "MARKER_API", "MEMORY_COPY"], stems)]
    assert re.findall("ROCPROFV3 (.*):", result.stderr) == ["HIP_API + MARKER_API SUMMARY", "SUMMARY"]
    assert re.search(rf"\| hipLaunchKernel +\| HIP_API +\| +3 \| +{sum(times) / 1000:.15g} \|", result.stderr)

    for name in ("results.db", "results.json"):
        report = json.loads(run([PMCTAP, "report", f"scripted/quiet_b_c_{name}", "--format", "json"], tmp_path).stdout)
        assert sum(one["calls"] for one in report["copies"]) == len(table["memory_copy_trace"])


def test_each_job_has_its_own_flags_and_folder(tmp_path):
    (tmp_path / "own.yaml").write_text("Quarter:\n  architectures:\n    gfx9/gfx908/gfx90a/gfx942:\n"
                                       "      expression: reduce(SQ_WAVES,sum)/256\n")
    (tmp_path / "in.yaml").write_text(
        "jobs:\n- pmc: [Quarter]\n  extra_counters: own.yaml\n  truncate_kernels: true\n  hsa_trace: false\n"
        "  kernel_include_regex: ^vecCopy$\n- kernel_trace: yes\n  mangled_kernels: true\n  output_directory: other\n")
    rocprofv3(tmp_path, "-i", "in.yaml", "--output-form", "csv", "-o", "x", *VCOPY)
    assert files(tmp_path) == ["in.yaml", "other/pass_2/x_agent_info.csv", "other/pass_2/x_kernel_trace.csv",
                               "own.yaml", "pass_1/x_agent_info.csv", "pass_1/x_counter_collection.csv"]
    assert cells(read_rows(tmp_path / "pass_1/x_counter_collection.csv"), "Kernel_Name", "Counter_Value") == [
        ("vecCopy", "2.50000000e-01")] * 3
    assert cells(own_kernels(tmp_path / "other/pass_2/x_kernel_trace.csv"), "Kernel_Name") == [
        "_Z7vecCopyPdS_S_ii.kd"] * 3


def test_passes_of_the_command_line_come_before_those_of_a_text_and_may_name_a_device(tmp_path):
    (tmp_path / "in.txt").write_text("# pmc: NOT_THIS\npmc: SQ_WAVES:device=1 GRBM_COUNT\n\ngpu:\nrange: 1:2\n")
    result = rocprofv3(tmp_path, "-i", "in.txt", "--pmc", "SQ_WAVES", "--kernel-rename", "--kernel-exclude-regex",
                       "rocclr", "-f", "csv", "-o", "x", *scripted("push:a push:I/O launch pop device:1 launch pop"),
                       gpus=2)
    assert re.findall(r"in.txt:\d", result.stderr) == ["in.txt:5"]
    counted = [cells(read_rows(tmp_path / folder / "x_counter_collection.csv"), "Kernel_Name", "Counter_Name")
               for folder in ("pass_1", "pmc_2")]
    assert counted == [[("I/O", "SQ_WAVES"), ("a", "SQ_WAVES")],
                       [("I/O", "GRBM_COUNT"), ("a", "GRBM_COUNT"), ("a", "SQ_WAVES")]]


def test_grids_keep_their_axes(tmp_path):
    rocprofv3(tmp_path, "--kernel-trace", "-f", "csv", "-o", "x", "--", workload("cooperation"), "coordinates")
    [kernel] = own_kernels(tmp_path / "x_kernel_trace.csv")
    assert list(kernel.values())[-6:] == ["5", "7", "3", "15", "14", "12"]


@pytest.mark.parametrize("ending, status", [("exit 3", 3), ("kill $$", -signal.SIGTERM)])
def test_the_programs_ending_is_ours_and_stops_the_passes(tmp_path, ending, status):
    (tmp_path / "pass_1").mkdir()
    (tmp_path / "pass_1/x_agent_info.csv").write_text("the user's")
    result = rocprofv3(tmp_path, "--pmc", "SQ_WAVES", "--pmc", "GRBM_COUNT", "--selected-regions", "-f", "csv", "-ox",
                       "--", "sh", "-c", f'"$@"; {ending}', *scripted("launch resume launch:2"), status=status)
    assert "the rest were not run" in result.stderr and not (tmp_path / "pass_2").exists()
    assert len(own_kernels(tmp_path / "pass_1/x_counter_collection.csv")) == 2
    assert (tmp_path / "pass_1/x_agent_info.csv.1").read_text() == "the user's"


@pytest.mark.parametrize("is_inside, flags, waves", [
    (True, ["-o", "x"], [1, 2, 3]), (False, ["-o", "x"], [1, 2, 3]),
    (True, ["-o", "x%rank%of%size%", "--profile-mpi-ranks", "1-2"], [2, 3])])
def test_every_rank_keeps_its_rows(tmp_path, is_inside, flags, waves):
    parts = [mpirun("mpich", 3), [ROCPROFV3, "--pmc", "SQ_WAVES", "-f", "csv", *flags, "--"]]
    first, second = parts if is_inside else reversed(parts)
    result = run([*gpu(gpus=3), *first, *second, workload("mpi_vcopy.mpich"), "--grow", "--launches", 1], tmp_path)
    tables = sorted(tmp_path.glob("*_counter_collection.csv"))
    assert sorted(float(one["Counter_Value"]) / WAVES for path in tables for one in own_kernels(path)) == waves
    assert re.fullmatch(r"x\.rank\d x\.rank\d x|x1of3 x2of3", " ".join(path.name.split("_")[0] for path in tables))
    assert all(line.startswith("pmctap: wrote x") for line in result.stderr.splitlines())
    assert len(list(tmp_path.iterdir())) == 2 * len(waves) + (is_inside and len(waves) == 3)


def test_the_databases_of_a_job_are_one_whole_result(tmp_path):
    run([*gpu(gpus=2), ROCPROFV3, "--kernel-trace", "--", *mpirun("mpich", 2), workload("mpi_vcopy.mpich")], tmp_path)
    result = json.loads(run([PMCTAP, "report", ".", "--format", "json"], tmp_path).stdout)
    assert result["gaps"] == [] and [one["rank"] for one in result["wall"]["processes"]] == [0, 1]


def test_ranks_of_a_second_run_leave_nothing_of_the_first(tmp_path):
    for step, rank, expected in [(0, 0, ["x"]), (0, 1, ["x.rank1", "x"]), (1, 1, ["x"])]:
        rocprofv3(tmp_path, "--kernel-trace", "-o", "x", *VCOPY, env={
            "SLURM_JOB_ID": 7, "SLURM_STEP_ID": step, "SLURM_PROCID": rank, "SLURM_NTASKS": 2,
            "SLURM_STEP_NUM_TASKS": 2})
        assert files(tmp_path) == [f"{name}_results.db" for name in expected]


def test_the_list_names_counters_and_metrics(tmp_path):
    listing = rocprofv3(tmp_path, "-L").stdout
    assert listing.startswith("GPU:0\nName:gfx")
    assert re.search(r"Counter_Name +:\tSQ_WAVES\n.*\nBlock +:\tSQ\n", listing)
    assert re.search(r"Counter_Name +:\tFETCH_SIZE\n.*\nExpression +:\t", listing)


@pytest.mark.parametrize("flags, status, complaint", [
    ("--hsa-trace", 2, "--hsa-trace is not supported"),
    ("--att-target-cu 1", 2, "--att-target-cu is not supported"),
    ("-P 1:1:1", 2, "-P is not supported"),
    ("-f csv otf2", 2, "-f otf2 is not supported"),
    ("--kernel", 2, "--kernel could be any of"),
    ("--kernel-trace ./app", 2, "-- before the program"),
    ("--kernel-trace=no --stats", 1, "--stats needs something"),
    ("--pmc SQ_WAVES --pmc SQ_WAEVS", 1, "SQ_WAEVS"),
    ("--pmc TCC_HIT TCC_MISS TCC_READ TCC_WRITE TCC_REQ", 1, "need 2 passes"),
    ("--pmc SQ_WAVES --kernel-include-regex (", 1, "("),
    ("-i in.json", 1, "in.json, job 2: rccl_trace is not supported"),
    ("-i in.yml -o b", 1, "job 1 has 'a' where --output-file has 'b'"),
    ("--kernel-trace -d in.yml/below", 1, "cannot write in in.yml/below"),
])
def test_refusals_come_before_the_run(tmp_path, flags, status, complaint):
    (tmp_path / "in.json").write_text('{"jobs": [{"pmc": ["SQ_WAVES"]}, {"rccl_trace": true}]}')
    (tmp_path / "in.yml").write_text("jobs: [{kernel_trace: true, output_file: a}]")
    assert complaint in rocprofv3(tmp_path, *flags.split(), "--", "touch", "ran", status=status).stderr
    assert files(tmp_path) == ["in.json", "in.yml"]
