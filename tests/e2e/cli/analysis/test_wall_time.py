"""Where the time goes: the split of wall time, copies and calls, the findings about them, and ranges."""
import json
import random
import re
import time
from collections import Counter

import pytest

from generated_results import pmctap
from harness import PMCTAP, gpu, run, workload
from reports import as_json, as_rows, line_of, report
from timed_runs import at, kernel, ranged, span, write_step, write_timed

PARTS = ["kernel_time", "copy_time", "mpi_time", "idle_time", "counting_time"]


def parts(split):
    assert sum(split[key] or 0 for key in PARTS) == split["wall_time"]
    return [None if split[key] is None else split[key] / 1000 for key in PARTS]


def host(result):
    return [(one["name"] or one["kind"], one["time"] / 1000) for one in result["wall"]["host_while_idle"]]


def prose(path, *options):
    return " ".join(report(path, *options).split())


def findings(path, *options):
    return {one["kind"]: one for one in as_json(path, *options)["findings"] if one["kernel"] is None}


def test_every_form_has_the_split_the_copies_and_the_calls(tmp_path):
    out = write_step(tmp_path / "out")
    result = as_json(out)
    assert parts(result["wall"]) == parts(result["wall"]["processes"][0]) == [300, 150, 200, 350, 0]
    assert (result["wall"]["hidden_copy_time"], result["wall"]["hidden_mpi_time"]) == (50_000, 50_000)
    assert host(result) == [("MPI_Allreduce", 200), ("I/O", 150), ("own_code", 100), ("hipMalloc", 100)]
    assert [[one[key] for key in ("direction", "calls", "bytes", "total_time")] for one in result["copies"]] == [
        ["host-to-device", 1, 4_000_000, 200_000], ["device-to-host", 1, 8, 0]]
    assert [(one["name"], one["sort"], one["bytes"]) for one in result["hip_calls"]] == [
        ("hipMemcpy", "copy", 4_000_000), ("hipMalloc", "allocate", 1 << 20), ("hipFree", "allocate", None)]
    assert result["mpi_calls"] == [{"name": "MPI_Allreduce", "calls": 1, "bytes": 16, "total_time": 250_000,
                                    "bytes_received": 24, "sort": "collective"}]
    assert result["wall"]["start_up_time"] == 100_000
    assert (result["dispatches"], result["total_time"]) == (2, 300_000)

    text = report(out)
    assert line_of(text, "1.00 ms") == ["30.0%", "15.0%", "20.0%", "35.0%"]
    assert line_of(text, "host-to-device") == ["1", "200 us", "3.81 MiB", "20.0 GB/s"]
    assert line_of(text, "MPI_Allreduce") == ["1", "250 us", "16 B", "24 B"]
    assert max(map(len, text.splitlines())) <= 80 and text.index("Wall time") < text.index("work")
    for form in "text", "markdown":
        assert "range I/O (27.3%), its own code (18.2%) and hipMalloc (18.2%)" in prose(out, "--format", form).replace(
            "\\", "")
    rows = {(one["by"], one["name"], one["metric"]): one for one in as_rows(out, "--baseline", out)}
    for key, value in {("wall", "pid 7", "idle_time"): "350000", ("copies", "host-to-device", "bytes"): "4000000",
                       ("hip_calls", "hipMalloc", "gpu_idle_time"): "100000"}.items():
        assert rows[key]["value"] == rows[key]["baseline"] == value


def test_what_was_not_traced_is_never_zero(tmp_path):
    kernels = [kernel(0, 100), kernel(300, 400, "__amd_rocclr_copyBuffer")]
    bare = write_timed(tmp_path / "bare", kernels)
    assert parts(as_json(bare)["wall"]) == [200, None, None, 200, 0] and as_json(bare)["traced"] == ["kernels"]
    assert "400 us: 50.0% kernels, 50.0% idle GPU; copies and MPI untraced" in prose(bare)
    assert "100 us in all, count as kernels" in prose(bare)
    # The copy has a row of its own too, and MPI was traced but not called.
    out = write_timed(tmp_path / "out", kernels, copies=[span("device-to-device", 300, 400, 64)], mpi_calls=[])
    assert parts(as_json(out)["wall"]) == [100, 100, 0, 200, 0] and host(as_json(out)) == [("untraced", 200)]
    assert "--trace hip records it" in prose(out)
    below_hip = write_timed(tmp_path / "hsa", kernels, hip_calls=[span("hsa_signal_create", 100, 150)])
    assert host(as_json(below_hip)) == [("untraced", 150), ("hsa_signal_create", 50)]


def test_kernels_that_are_left_out_do_not_pass_for_an_idle_gpu(tmp_path):
    out = write_step(tmp_path / "out", info={"dispatches": 5, "rows_lost": 1})
    assert "The idle time includes 3 dispatches without a row" in prose(out)
    chosen = as_json(out, "--dispatches", "0")
    assert chosen["wall"] is None and len(chosen["copies"]) == 2


@pytest.mark.parametrize("life, expected, said", [
    ({"start_ns": at(-600), "end_ns": at(1400)}, [600, 1000], "for 600 us before its first work and 1.00 ms after its"),
    ({"start_ns": at(-600)}, [600, 0], "for 600 us before its first work."),
    ({"start_ns": at(-900), "end_ns": at(-600)}, [0, 0], "400 us: 100% kernels")])
def test_wall_time_is_the_life_of_the_process_that_had_the_rows(tmp_path, life, expected, said):
    out = write_timed(tmp_path / "out", [kernel(0, 400)], info=life)
    pmctap("export", out, "--format", "rocpd", "-o", "run.db", cwd=tmp_path)
    for path in out, tmp_path / "run.db":
        wall = as_json(path)["wall"]
        assert [wall["start_up_time"] / 1000, wall["wind_down_time"] / 1000] == expected
        assert parts(wall) == [400, None, None, sum(expected), 0] and said in prose(path)


def test_a_gpu_that_hardly_idles_needs_no_explaining(tmp_path):
    assert "idled" not in prose(write_timed(tmp_path / "out", [kernel(2, 1000)], hip_calls=[span("hipMalloc", 0, 2)]))


@pytest.mark.parametrize("name, is_advised", [("ncclDevKernel_Generic_1(ncclDevKernelArgsStorage<4096ul>)", False),
                                              ("reduceKernel(ncclComm*)", True)])
def test_rccls_kernels_get_no_advice(tmp_path, name, is_advised):
    out = write_timed(tmp_path / "out", [kernel(0, 1000, name, Scratch_Per_Workitem=520)])
    assert bool(as_json(out)["findings"]) == is_advised


def test_several_gpus_and_streams_are_not_added_up(tmp_path):
    out = write_timed(tmp_path / "out", [kernel(0, 300), kernel(100, 400), kernel(200, 600, gpu=3), kernel(900, 1000)])
    wall = as_json(out)["wall"]
    assert parts(wall) == [700, None, None, 300, 0] and (wall["gpus"], wall["gpu_busy_share"]) == (2, 45)


def test_the_time_of_counting_is_not_the_programs(tmp_path):
    kernels = [kernel(100, 200, submitted=10, complete=300, SQ_WAVES=16),
               kernel(500, 600, submitted=410, complete=900, SQ_WAVES=16)]
    assert parts(as_json(write_timed(tmp_path / "bare", kernels))["wall"]) == [200, None, None, 110, 190]
    # Nobody waits for the counts of the second.
    calls = [span("hipLaunchKernel", 0, 20), span("hipDeviceSynchronize", 20, 310), span("hipLaunchKernel", 400, 420),
             span("hipFree", 950, 1000)]
    result = as_json(write_timed(tmp_path / "out", kernels, hip_calls=calls))
    assert parts(result["wall"]) == [200, None, None, 490, 310] and host(result) == [("own_code", 440), ("hipFree", 50)]


def test_a_copy_with_the_hosts_times_gets_only_what_nothing_else_explains(tmp_path):
    out = write_timed(tmp_path / "out", [kernel(0, 300)],
                      copies=[span("device-to-host", 100, 400, 8, Flags="host-timed")])
    result = as_json(out)
    assert parts(result["wall"]) == [300, 100, None, 0, 0]
    assert (result["wall"]["hidden_copy_time"], result["copies"][0]["gb_per_s"]) == (0, None)
    assert result["notes"] == ["Copies timed on the host, not by the GPU, and so with any waiting: 1"]


@pytest.mark.parametrize("limit", ["unlimited", "600"])
def test_rows_in_any_order_give_what_counting_each_microsecond_gives(tmp_path, limit):
    """They are too many to sort in memory, and with the limit too many for the temporary file."""
    chance = random.Random(1)

    def spans(count):
        return [(start, start + chance.randrange(9)) for start in chance.choices(range(300_000), k=count)]

    kernels, copies, messages = spans(2000), spans(34_000), spans(3000)
    out = write_timed(tmp_path / "out", [kernel(*one) for one in kernels],
                      copies=[span("host-to-device", *one) for one in copies],
                      mpi_calls=[span("MPI_Recv", *one, tid=chance.randrange(3)) for one in messages])
    in_kernel, in_copy, in_mpi = ({moment for one in kind for moment in range(*one)}
                                  for kind in (kernels, copies, messages))
    text = run(["bash", "-c", f'ulimit -f {limit}; exec "$0" report out --format csv', PMCTAP], out.parent).stdout
    assert [int(re.search(f"wall,pid 7,{key},(\\d+)", text)[1]) / 1000 for key in PARTS[:3]] == [
        len(in_kernel), len(in_copy - in_kernel), len(in_mpi - in_copy - in_kernel)]


def test_calls_without_kernels_get_a_report(tmp_path):
    out = write_timed(tmp_path / "out", rank=0, mpi_calls=[span("MPI_Send", 0, 30, 8), span("MPI_Send", 60, 100, 8)])
    assert line_of(report(out, "--html", "page.html"), "MPI_Send") == ["2", "70.0 us", "16 B", "-"]
    assert as_json(out)["wall"]["mpi_time"] == 70_000 and as_rows(out)


def test_rocprofv3s_traces_are_split_too_and_its_counting_is_owned_up_to(tmp_path):
    times = "Start_Timestamp,End_Timestamp"
    (tmp_path / "7_counter_collection.csv").write_text(
        f"Correlation_Id,Dispatch_Id,Agent_Id,Queue_Id,Process_Id,Thread_Id,Grid_Size,Kernel_Name,Workgroup_Size,"
        f"Counter_Name,Counter_Value,{times}\n2,1,Agent 2,1,7,7,64,work,64,SQ_WAVES,1,5000,6000\n"
        "4,2,Agent 2,1,7,7,64,work,64,SQ_WAVES,1,9000,11000\n")
    assert parts(as_json(tmp_path)["wall"]) == [3, None, None, 3, None]
    assert "The idle time includes what counting added" in prose(tmp_path)
    (tmp_path / "7_memory_copy_trace.csv").write_text(
        f"Kind,Direction,Stream_Id,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,{times}\n"
        "MEMORY_COPY,MEMORY_COPY_HOST_TO_DEVICE,0,Agent 0,Agent 2,1,2000,3000\n")
    (tmp_path / "7_hip_api_trace.csv").write_text(
        f"Domain,Function,Process_Id,Thread_Id,Correlation_Id,{times}\nHIP_RUNTIME_API,hipMemcpy,7,7,1,1000,3000\n"
        "HIP_RUNTIME_API,hipDeviceSynchronize,7,7,3,4000,8000\n")
    result = as_json(tmp_path)
    assert parts(result["wall"]) == [3, 1, None, 3, 3] and host(result) == [("own_code", 2), ("hipMemcpy", 1)]
    assert result["copies"] == [{"direction": "host-to-device", "calls": 1, "bytes": None, "total_time": 1000,
                                 "gb_per_s": None}]


@pytest.mark.runtime
def test_a_real_run_has_the_copies_that_the_program_asked_for(tmp_path):
    before = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    printed = run([*gpu(), PMCTAP, "run", "--trace", "copies,hip", "-o", "out", "--", workload("transfers"), "usual"],
                  tmp_path).stdout
    calls, sizes = Counter(), Counter()
    for direction, size in re.findall(r"^copy (\S+) (\d+)", printed, re.MULTILINE):
        calls[direction] += 1
        sizes[direction] += int(size)
    result = as_json(tmp_path / "out")
    assert len(calls) == 3 and {one["direction"]: (one["calls"], one["bytes"]) for one in result["copies"]} == {
        direction: (calls[direction], sizes[direction]) for direction in calls}
    kernels, copies, mpi, idle, counting = parts(result["wall"])
    assert mpi is None and min(kernels, copies, idle, counting) > 0 and "hipMalloc" in dict(host(result))
    (process,) = (json.loads(path.read_text()) for path in tmp_path.glob("out/*/process.json"))
    assert before < process["start_ns"] < process["end_ns"] < time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    assert result["wall"]["wall_time"] == process["end_ns"] - process["start_ns"]


def job(output, work, **more):
    """Each rank works for its time, and then all meet."""
    end = max(work) + 10
    for rank, length in enumerate(work):
        write_timed(output, [kernel(0, length, **more)], pid=100 + rank, rank=rank,
                    mpi_calls=[span("MPI_Init", -5000 + 100 * rank, 0), span("MPI_Barrier", length, end)])
    return output


def test_many_ranks_take_three_lines_and_the_late_one_is_named(tmp_path):
    out = job(tmp_path / "out", [900 if rank == 11 else 200 if rank == 2 else 300 for rank in range(12)])
    text = report(out)
    assert re.findall(r"^(mean of 12|\w+: rank \d+|rank \d+)", text, re.MULTILINE) == [
        "mean of 12", "busiest: rank 11", "idlest: rank 2"]
    assert [one["rank"] for one in as_json(out)["wall"]["processes"]] == list(range(12))
    assert "idlest" not in report(out, "--by", "rank")
    late = findings(out)["late-rank"]
    assert (late["rank"], late["saving_ns"]) == (11, 600_000)
    assert "Ranks wait for rank 11" in late["text"] and "600 us more in kernels" in late["text"]


@pytest.mark.parametrize("work", [[300, 310, 305, 300], [10, 900, 900, 900], [300, 900, 900, 300]])
def test_no_rank_is_named_unless_it_alone_is_late(tmp_path, work):
    assert "late-rank" not in findings(job(tmp_path / "out", work))


@pytest.mark.parametrize("cells, is_late", [({}, True), ({"SQ_WAVES": 16}, False)])
def test_a_rank_that_counting_held_up_is_not_late(tmp_path, cells, is_late):
    for rank, start in enumerate([0, 600]):
        write_timed(tmp_path / "out", [kernel(start, start + 300, submitted=0, **cells)], pid=100 + rank, rank=rank,
                    mpi_calls=[span("MPI_Init", -1, 0), span("MPI_Barrier", start + 300, 910)])
    assert ("late-rank" in findings(tmp_path / "out")) == is_late


def test_a_rank_whose_runtime_started_slowly_is_not_late(tmp_path):
    for rank, start in enumerate([100, 700]):
        write_timed(tmp_path / "out", [kernel(start, start + 200)], pid=100 + rank, rank=rank,
                    hip_calls=[span("hipMalloc", 0, start)], mpi_calls=[span("MPI_Barrier", start + 200, 910)])
    assert "late-rank" not in findings(tmp_path / "out")


@pytest.mark.parametrize("count, size, copy, work, overlaps, expected", [
    (4, 1 << 24, 900, 100, False, {"copies-dominate": "for 3.60 ms while they go on, and kernels take 400 us. 4 copies "
                                                      "move 64.0 MiB. Keep data on the GPU"}),
    (4, 1 << 24, 100, 900, False, {}),
    (4, 1 << 24, 900, 800, True, {}),
    (200, 256, 10, 20, False, {"small-copies": "200 of 200 are under 64 KiB and take 2.00 ms"}),
    (200, 1 << 20, 10, 20, False, {}),
    (200, 256, 10, 2000, False, {}),
    (20, 256, 10, 20, False, {}),
])
def test_findings_about_copies_and_their_twins(tmp_path, count, size, copy, work, overlaps, expected):
    starts = [step * (copy if overlaps else copy + work) for step in range(count)]
    shift = 0 if overlaps else copy
    found = findings(write_timed(tmp_path / "out", [kernel(start + shift, start + shift + work) for start in starts],
                                 copies=[span("host-to-device", start, start + copy, size) for start in starts]))
    assert found.keys() == expected.keys()
    for kind, words in expected.items():
        assert words in found[kind]["text"] and found[kind]["saving_ns"] == 1000 * count * copy


@pytest.mark.parametrize("every, work, then, cells, saving", [
    (1, 50, None, {}, 39 * 30_000), (1, 50, None, {"SQ_WAVES": 16}, 39 * 30_000 - 40 * 20_000),
    (10, 50, None, {}, None), (1, 50_000, None, {}, None), (1, 50, "hipMemcpyAsync", {}, None)])
def test_a_synchronise_after_every_launch_and_its_twins(tmp_path, every, work, then, cells, saving):
    starts = [step * (work + 30) for step in range(40)]
    calls = [span("hipLaunchKernel", start, start + 5) for start in starts]
    calls += [span(then, start + 5, start + 6, 1 << 20) for start in starts if then]
    calls += [span("hipStreamSynchronize", start + 6, start + work + 20) for start in starts[::every]]
    kernels = [kernel(start + 10, start + 10 + work, submitted=start + 2, **cells) for start in starts]
    found = findings(write_timed(tmp_path / "out", kernels, hip_calls=calls)).get("sync-every-launch")
    assert (found and found["saving_ns"]) == saving
    assert not found or "waits for 40 of 40 launches" in found["text"]


def test_a_user_can_define_a_finding_about_the_whole_run(tmp_path):
    (tmp_path / "own").write_text("finding chatty mpi_time > wall_time / 10\nsay MPI takes {mpi_time}.\n")
    out = write_step(tmp_path / "out")
    assert findings(out, "--definitions", "own")["chatty"]["text"] == "MPI takes 200 us."
    assert pmctap("report", out, "--definitions", "own", cwd=tmp_path).stderr == ""


def test_regions_have_counts_and_inclusive_times(tmp_path):
    steps = range(0, 600, 100)
    ranges = [ranged(["step", "solve"], start + 10, start + 50) for start in steps]
    ranges += [ranged(["step"], start, start + 90) for start in steps]
    ranges += [ranged(["f", "f"], 710, 750), ranged(["f"], 700, 800), ranged(["step/2"], 800, 900),
               ranged(["wait"], 900, 960), ranged(["wait"], 920, 980), ranged(["wait"], 900, 950, tid=8)]
    kernels = [kernel(start + 20, start + 25, Region="step/solve") for start in steps]
    kernels += [kernel(720, 730, Region="f/f"), kernel(760, 780, Region="f"), kernel(810, 850, Region="step/2")]
    out = write_timed(tmp_path / "out", kernels, ranges=ranges)
    result = as_json(out, "--by", "region")
    assert {one["name"]: (one["ranges"], one["inclusive_time"] / 1000, one["calls"], one["inclusive_calls"],
                          one["inclusive_kernel_time"] / 1000) for one in result["groups"]} == {
        "step": (6, 540, 0, 6, 30), "step/solve": (6, 240, 6, 6, 30), "f": (1, 100, 1, 2, 30), "f/f": (1, 40, 1, 1, 10),
        "step/2": (1, 100, 1, 1, 40), "wait": (3, 130, 0, 0, 0)}
    assert result["group_count"] == 6
    assert line_of(report(out, "--by", "region"), "step") == ["6", "540 us", "90.0 us", "6", "30.0 us"]
    assert [(one["metric"], one["value"]) for one in as_rows(out, "--by", "region") if one["name"] == "wait"][:2] == [
        ("ranges", "3"), ("inclusive_time", "130000")]

    older = as_json(write_timed(tmp_path / "older", kernels), "--by", "region")["groups"]
    assert [(one["name"], one.get("ranges")) for one in older][:2] == [("step/2", None), ("step/solve", None)]
