"""pmctap beside another tool in the HSA runtime."""
import re

import pytest

from fingerprint import COLUMNS, COUNTERS, fingerprint, flags, profile, programs_own, tally
from harness import (LIBRARY, PMCTAP, direct_only, environment, gpu, messages, need_rocm, preloaded, processes,
                     rocm_major, run, workload)

pytestmark = pytest.mark.runtime

COPY = [workload("vcopy"), "--elements", 4096]
KERNEL_NS = 1_000_000
TIMES = ["Start_Timestamp", "End_Timestamp"]
STREAMS = "launch:5 stream:1 launch:5 record:1 stream:2 wait-event:1 launch:5"


def waves(tmp_path):
    [process] = processes(tmp_path / "pmctap-out")
    return [int(row["SQ_WAVES"]) * int(row["wave_size"]) for row in process.rows]


def beside_queue_tool(tmp_path, job, **settings):
    # With this tool's cooperative queue ROCm 7 crashes at exit, even without pmctap.
    script = STREAMS + (" route:hipLaunchCooperativeKernel launch:2" if rocm_major() < 7 else "")
    tool = {"HSA_TOOLS_LIB": workload("libqueue_tool.so"), **({"QUEUE_TOOL": job} if job else {})}
    outcome = profile(tmp_path, script, on={"kernel_ns": KERNEL_NS}, env=tool, **settings)
    assert outcome.said("queue") == [f"tool: {len(outcome.rows)} kernels"] and tally(outcome.rows) == outcome.launched
    outcome.assert_finished()
    return outcome


def has_own_counts(row):
    return all(row[column] == str(fingerprint(column, int(row["Grid_Size"]))) for column in COLUMNS)


def assert_said_why(outcome):
    assert all(flags(row) == ["other-tool"] for row in outcome.rows)
    assert outcome.messages.count("flagged other-tool") == 1


@direct_only("it is refused beside a tool that makes the queues")
def test_beside_a_tool_that_only_watches_the_queues_both_see_every_kernel(tmp_path):
    outcome = beside_queue_tool(tmp_path, None)
    assert all(has_own_counts(row) for row in outcome.rows)
    if rocm_major() < 6:
        # This runtime gives no way to tell it from a tool that traces.
        assert_said_why(outcome)
    else:
        outcome.assert_whole()
        assert all(int(row["End_Timestamp"]) - int(row["Start_Timestamp"]) >= KERNEL_NS
                   for row in programs_own(outcome.rows))


@pytest.mark.parametrize("counters", [COUNTERS, "none"], ids=["counting", "timing"])
@direct_only("it is refused beside a tool that makes the queues")
def test_a_tool_that_moves_the_signal_costs_the_times_and_no_count(tmp_path, counters):
    outcome = beside_queue_tool(tmp_path, "trace", counters=counters)
    assert_said_why(outcome)
    assert {row[column] for row in outcome.rows for column in TIMES} == {""}
    assert counters == "none" or all(has_own_counts(row) for row in outcome.rows)


@direct_only("it is refused beside a tool that makes the queues")
def test_another_tools_counts_never_stand_under_our_names(tmp_path):
    outcome = beside_queue_tool(tmp_path, "count")
    assert_said_why(outcome)
    assert {row[column] for row in outcome.rows for column in [*TIMES, *COLUMNS]} == {""}


@direct_only("it is refused beside a tool that makes the queues")
def test_rows_without_times_go_through_every_reader(tmp_path):
    outcome = beside_queue_tool(tmp_path, "trace")
    outcome.merge()
    report = run([PMCTAP, "report", outcome.output, "--html", "report.html"], tmp_path).stdout
    assert "other-tool" in report and not re.search(r"\b(0 ns|nan|inf)\b", report), report
    run([PMCTAP, "check", outcome.output, "--baseline", "counts.json", "--update"], tmp_path)
    run([PMCTAP, "check", outcome.output, "--baseline", "counts.json"], tmp_path)


def test_a_program_that_replaces_the_list_of_tools_is_still_profiled(tmp_path):
    library = workload("libclears_tools.so")
    variables = preloaded(counters="SQ_WAVES")
    # Constructors run from the last preloaded library to the first.
    variables["LD_PRELOAD"] = variables["LD_PRELOAD"].replace(str(LIBRARY), f"{library}:{LIBRARY}")
    run([*gpu(), *COPY], tmp_path, variables)
    assert waves(tmp_path) == [4096] * 3


@pytest.mark.parametrize("both_allowed", [True, False])
def test_beside_a_rocprofiler_sdk_tool_there_are_rows_or_a_reason(tmp_path, both_allowed):
    """PyTorch exports rocprofiler_configure, which from ROCm 6.1 keeps all other tools out unless they ask."""
    sdk = tmp_path / "sdk"
    sdk.mkdir()
    for name in ["librocprofiler-sdk.so", "librocprofiler-sdk.so.0", "librocprofiler-sdk.so.1"]:
        (sdk / name).symlink_to(workload("libsdk_tool.so"))
    variables = preloaded(counters="SQ_WAVES")
    variables["LD_PRELOAD"] += f":{workload('libsdk_tool.so')}"
    variables["LD_LIBRARY_PATH"] = ":".join(filter(None, [environment().get("LD_LIBRARY_PATH"), str(sdk)]))
    if not both_allowed:
        need_rocm(6, "can the SDK keep other tools out")
        variables["HSA_TOOLS_ROCPROFILER_V1_TOOLS"] = "0"
    result = run([*gpu(), *COPY], tmp_path, variables)
    if both_allowed:
        assert waves(tmp_path) == [4096] * 3
    elif "sdk tool: was given the hsa table" not in result.stdout:
        pytest.skip("this runtime was built without the SDK's hook")
    else:
        assert waves(tmp_path) == []
        assert sum("never loaded pmctap" in line and "V1_TOOLS=1" in line for line in messages(result)) == 1


@direct_only("it is refused beside a tool that makes the queues")
def test_strict_fails_on_counts_that_were_left_empty_but_not_on_missing_times(tmp_path):
    def run_strictly(job, status):
        return run([*gpu(), PMCTAP, "run", "--strict", "-c", "SQ_WAVES", "-o", job, "--", *COPY], tmp_path,
                   {"HSA_TOOLS_LIB": workload("libqueue_tool.so"), "QUEUE_TOOL": job}, status=status)

    assert "missing from 3 rows, whose Flags say why; no row has SQ_WAVES" in run_strictly("count", 125).stderr
    run_strictly("trace", 0)
