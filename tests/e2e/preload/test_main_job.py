"""The bare library, preloaded into a vector copy: its rows, and what it does about each thing that can be missing."""
import os
import re
import time
from ctypes.util import find_library

import pytest

from harness import (ON_HARDWARE, SDK, direct_only, gpu, messages, odd_machine, preloaded, processes, read_rows,
                     reference_data, run, runtime_path_without_aqlprofile, with_variables, workload)

pytestmark = pytest.mark.runtime

FIXED_COLUMNS = ("Dispatch_ID,Kernel_Name,GPU_ID,queue-id,queue-index,pid,tid,Grid_Size,Workgroup_Size,"
                 "LDS_Per_Workgroup,Scratch_Per_Workitem,Arch_VGPR,Accum_VGPR,SGPR,wave_size,sig,obj").split(",")
TIMES = ["DispatchNs", "Start_Timestamp", "End_Timestamp", "CompleteNs"]
ELEMENTS = 4096
SMALL_COPY = [workload("vcopy"), "--elements", ELEMENTS]
SMALL_COPY_SAYS = f"vcopy: copy of {ELEMENTS} elements, 3 launches: correct\n"


def profile(tmp_path, device=None, wrapper=(), command=SMALL_COPY, env=None, **settings):
    """Returns the messages and the one process, or None if there is none."""
    library = with_variables({**preloaded(**settings), **(env or {})})
    result = run([*(gpu() if device is None else device), *wrapper, *library, *command], tmp_path)
    assert command is not SMALL_COPY or result.stdout == SMALL_COPY_SAYS
    found = processes(tmp_path / "pmctap-out")
    assert len(found) <= 1
    return messages(result), found[0] if found else None


def counters_of(process):
    columns = list(process.rows[0])
    assert columns[:len(FIXED_COLUMNS)] == FIXED_COLUMNS and columns[-len(TIMES):] == TIMES
    return columns[len(FIXED_COLUMNS):-len(TIMES)]


def boot_time():
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def test_a_vector_copy_gives_a_row_for_each_launch(tmp_path):
    before = boot_time()
    said, process = profile(tmp_path, counters="SQ_WAVES")
    after = boot_time()
    info, rows = process.info, process.rows
    assert said == [f"pmctap: 3 rows in {process.folder}"]
    assert re.fullmatch(rf"{re.escape(info['host'])}-{info['pid']}", process.folder.name)
    assert sorted(os.listdir(process.folder)) == ["pmc_perf_0.csv", "process.json"]
    assert counters_of(process) == info["requested"] == info["counted"] == ["SQ_WAVES"]
    assert info["command"] == [str(word) for word in SMALL_COPY]
    assert (info["format_version"], info["rows_written"], info["rows_lost"], info["finished"]) == (1, 3, 0, True)

    [device] = [device for device in info["devices"] if device["used"]]
    assert re.fullmatch(r"[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]", device["pci"])
    assert [row["Dispatch_ID"] for row in rows] == ["0", "1", "2"]
    indexes = [int(row["queue-index"]) for row in rows]
    assert indexes[1] - indexes[0] == indexes[2] - indexes[1] > 0
    for row in rows:
        assert row["Kernel_Name"] == "vecCopy(double*, double*, double*, int, int)"
        assert (row["GPU_ID"], row["queue-id"]) == (str(device["gpu_id"]), "0")
        assert row["pid"] == row["tid"] == str(info["pid"])
        assert (row["Grid_Size"], row["Workgroup_Size"]) == (str(ELEMENTS), "256")
        assert (row["LDS_Per_Workgroup"], row["Scratch_Per_Workitem"], row["sig"]) == ("0", "0", "0x0")
        assert re.fullmatch("0x[1-9a-f][0-9a-f]+", row["obj"])
        assert int(row["SQ_WAVES"]) == ELEMENTS // int(row["wave_size"])
        submitted, start, end, complete = (int(row[column]) for column in TIMES)
        # The runtime fits the GPU's clock to the host's, which is good to some microseconds.
        slack = 200_000
        assert before < submitted < start + slack and start < end < complete + slack and complete < after


def test_a_vector_copy_reads_like_a_real_mi100s(tmp_path):
    real = reference_data() / "vcopy" / "MI100-per-pass"
    _, process = profile(tmp_path, gpu(arch="gfx908"), command=[workload("vcopy")],
                         input=real / "perfmon" / "pmc_perf_16.txt")
    ours, theirs = process.folder / "pmc_perf_0.csv", real / "pmc_perf_16.csv"
    assert ours.read_bytes().split(b"\n")[0] == theirs.read_bytes().split(b"\n")[0]
    of_the_run = {"GPU_ID", "queue-index", "pid", "tid", "obj", *TIMES}
    differing = [(column, mine[column], real_row[column])
                 for mine, real_row in zip(read_rows(ours), read_rows(theirs), strict=True)
                 for column in mine if column not in of_the_run and mine[column] != real_row[column]]
    # The real card had some other traffic in one channel of one dispatch.
    assert [(mine, theirs) for _, mine, theirs in differing] == [("8192", "8336")]


@pytest.mark.parametrize("read_packet", ["1", "0"])
def test_every_channel_counts_its_share_whether_or_not_aqlprofile_has_a_read_packet(tmp_path, read_packet):
    names = ["TCC_RW_REQ", "TCC_TOO_MANY_EA_WRREQS_STALL", "TCC_WRITE"]
    columns = [f"{name}[{channel}]" for channel in range(32) for name in names]
    (tmp_path / "input.txt").write_text("pmc: " + " ".join(columns) + "\n")
    _, process = profile(tmp_path, gpu(arch="gfx908"), input="input.txt", env={"AQLPROFILE_READ_API": read_packet})
    assert counters_of(process) == columns and len(process.rows) == 3
    lines_a_channel = ELEMENTS * 8 // 64 // 32
    for row in process.rows:
        assert [int(row[column]) for column in columns] == [2 * lines_a_channel, 0, lines_a_channel] * 32


def test_a_copy_writes_one_request_for_each_64_bytes(tmp_path):
    """Real MI100, MI200 and MI300X cards all count exactly this, so it is the first thing to try on hardware."""
    elements = 1 << 20
    _, process = profile(tmp_path, command=[workload("vcopy")], counters="TCC_WRITE,SQ_WAVES")
    if not any(device["used"] and device["arch"].startswith("gfx9") for device in process.info["devices"]):
        pytest.skip("RDNA has no TCC block")
    assert [(int(row["TCC_WRITE"]), int(row["SQ_WAVES"])) for row in process.rows] == [
        (elements * 8 // 64, elements // 64)] * 3


def test_with_no_variable_but_the_preload_the_default_counters_appear(tmp_path):
    _, process = profile(tmp_path, gpu(arch="gfx908"))
    counters = counters_of(process)
    assert counters[:2] == ["TCC_RW_REQ", "TCC_WRITE"] and counters[2:] in (["PAPI_TOT_CYC"], ["perf::TASK-CLOCK"])
    for row in process.rows:
        assert (int(row["TCC_RW_REQ"]), int(row["TCC_WRITE"])) == (2 * ELEMENTS * 8 // 64, ELEMENTS * 8 // 64)
        assert int(row[counters[2]]) > 0


def test_gpu_and_cpu_counters_come_in_the_order_asked_for_and_quiet_says_nothing(tmp_path):
    said, process = profile(tmp_path, counters="SQ_WAVES perf::PAGE-FAULTS,GRBM_COUNT", quiet=1, flush_interval=0)
    assert counters_of(process) == ["SQ_WAVES", "perf::PAGE-FAULTS", "GRBM_COUNT"] and said == []


@pytest.mark.parametrize("arguments", [["--elements", "256"], ["--no-such-option"]])
def test_output_and_exit_status_are_the_programs_own(tmp_path, arguments):
    command = [workload("vcopy"), *arguments]
    alone = run([*gpu(), *command], tmp_path, status=None)
    profiled = run([*gpu(), *command], tmp_path, preloaded(), status=alone.returncode)
    assert (alone.returncode == 0) == (arguments[0] == "--elements")
    assert profiled.stdout == alone.stdout
    others = [line for line in profiled.stderr.splitlines() if line not in messages(profiled)]
    # Some builds of the runtime count the signals that the SDK never frees.
    assert [line for line in others if not (SDK and "Signals leaked" in line)] == [
        line for line in alone.stderr.splitlines() if not (SDK and "Signals leaked" in line)]


def warning_about(said, *words):
    """The only message beside the summary, which must have all the words."""
    assert len(said) == 2 and "rows in" in said[1], said
    assert [word for word in words if word not in said[0]] == [], said[0]
    return said[0].removeprefix("pmctap: ")


def test_without_aqlprofile_times_and_cpu_counters_are_still_measured(tmp_path):
    if ON_HARDWARE or os.path.exists("/opt/rocm") or "ROCM_PATH" in os.environ or find_library("hsa-amd-aqlprofile64"):
        pytest.skip("this machine's own aqlprofile cannot be hidden")
    said, process = profile(tmp_path, counters="TCC_WRITE,SQ_WAVES,perf::TASK-CLOCK",
                            env={"LD_LIBRARY_PATH": ":".join(runtime_path_without_aqlprofile())})
    reason = warning_about(said, "libhsa-amd-aqlprofile64.so, was not found", "install AMD's package")
    assert counters_of(process) == ["perf::TASK-CLOCK"] and len(process.rows) == 3
    assert process.info["not_counted"] == [{"name": name, "reason": reason} for name in ["TCC_WRITE", "SQ_WAVES"]]


@pytest.mark.parametrize("library, cause", [("/no/such.so", "No such file"), ("libm.so.6", "lacks the functions")])
@direct_only("the SDK brings its own aqlprofile")
def test_a_wrong_aqlprofile_is_named(tmp_path, library, cause):
    said, process = profile(tmp_path, counters="SQ_WAVES", aqlprofile_lib=library)
    warning_about(said, library, cause, "--aqlprofile-lib")
    assert counters_of(process) == [] and len(process.rows) == 3


def test_an_unknown_counter_gets_no_column_and_the_others_are_counted(tmp_path):
    said, process = profile(tmp_path, counters="SQ_WAVE,GRBM_COUNT")
    warning_about(said, "SQ_WAVE", "SQ_WAVES")
    assert counters_of(process) == ["GRBM_COUNT"]
    assert [entry["name"] for entry in process.info["not_counted"]] == ["SQ_WAVE"]


def test_an_unknown_gpu_is_named_and_its_kernels_are_timed(tmp_path):
    said, process = profile(tmp_path, gpu(arch="gfx908"), counters="TCC_WRITE,perf::TASK-CLOCK",
                            env=odd_machine("name"))
    warning_about(said, "gfx9zz")
    assert counters_of(process) == ["perf::TASK-CLOCK"] and len(process.rows) == 3


@pytest.mark.parametrize("output, cause", [("file/below", "Not a directory"), ("/proc/pmctap", "No such file")])
def test_an_unwritable_output_folder_leaves_the_program_unharmed(tmp_path, output, cause):
    (tmp_path / "file").write_text("")
    [said], process = profile(tmp_path, output=output)
    assert process is None and said.startswith("pmctap: not profiling: cannot write to")
    assert output in said and cause in said and "--output" in said


def test_a_bad_value_is_named_and_its_default_used(tmp_path):
    said, process = profile(tmp_path, counters="none", flush_interval="soon")
    warning_about(said, "PMCTAP_FLUSH_INTERVAL", "soon", "whole number")
    assert len(process.rows) == 3


def test_patterns_in_the_output_folder_and_a_second_run_beside_the_first(tmp_path):
    for _ in range(2):
        run([*gpu(), *SMALL_COPY], tmp_path, {**preloaded(output="%q{CASE}/%h-100%%", counters="none"), "CASE": "a b"})
    [folder] = (tmp_path / "a b").iterdir()
    first, second = processes(folder)
    assert folder.name == first.info["host"] + "-100%"
    assert first.info["run_id"] != second.info["run_id"] and len(first.rows) == len(second.rows) == 3
