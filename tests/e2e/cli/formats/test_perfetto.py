"""The Perfetto export, read as the viewer's trace processor reads it."""
import json
import random
import struct
from collections import defaultdict, namedtuple
from decimal import ROUND_HALF_UP, Decimal

import pytest

from generated_results import EPOCH, pmctap, row, write_process
from harness import PMCTAP, gpu, run, workload

Slice = namedtuple("Slice", "process track name start end flow arguments")


def nanoseconds(us):
    return int(us) * 1000 if us == int(us) else int(Decimal(us * 1000).to_integral(ROUND_HALF_UP))


def read_json(path):
    events = json.loads(path.read_text())["traceEvents"]
    names = {(event["pid"], event.get("tid")): event["args"]["name"] for event in events if event["ph"] == "M"}
    slices = [Slice(names[one["pid"], None], names[one["pid"], one["tid"]], one["name"], nanoseconds(one["ts"]),
                    nanoseconds(one["ts"]) + nanoseconds(one["dur"]), one.get("bind_id"), one["args"])
              for one in events if one["ph"] == "X"]
    for one in events:
        assert (one.get("flow_out", False), one.get("flow_in", False)) == (
            "bind_id" in one and one["cat"] == "hip", "bind_id" in one and one["cat"] != "hip")
    # The viewer sorts by time alone, and drops what neither follows nor nests.
    ends = defaultdict(list)
    for one in sorted(slices, key=lambda one: one.start):
        stack = ends[one.process, one.track]
        while stack and stack[-1] <= one.start:
            stack.pop()
        assert not stack or one.end <= stack[-1], one
        stack.append(one.end)
    return slices


def fields(data):
    """One message of protocol buffers, as lists by the field's number."""
    stream, found = iter(data), defaultdict(list)

    def varint(byte):
        return byte if byte < 128 else byte - 128 + 128 * varint(next(stream))

    for byte in stream:
        number, wire = divmod(varint(byte), 8)
        size = 8 if wire == 1 else varint(next(stream))
        found[number].append(bytes(next(stream) for _ in range(size)) if wire else size)
    return found


def read_pftrace(path):
    packets = [fields(packet) for packet in fields(path.read_bytes())[1]]
    tracks = {track[1][0]: track for packet in packets for track in map(fields, packet[60])}
    slices, begun = [], defaultdict(list)
    for packet in sorted((packet for packet in packets if packet[11]), key=lambda packet: packet[8]):
        event = fields(packet[11][0])
        [kind], [uuid], [time] = event[9], event[11], packet[8]
        assert packet[10] and bool(tracks[uuid][8]) == (kind == 4)
        if kind == 1:
            begun[uuid].append((event, time))
        elif kind == 2:
            event, start = begun[uuid].pop()
            arguments = {one[10][0].decode(): one[6][0].decode() if one[6] else
                         struct.unpack("<d", one[5][0])[0] if one[5] else one[3][0] for one in map(fields, event[4])}
            process = fields(tracks[tracks[uuid][5][0]][3][0])[6][0].decode()
            slices.append(Slice(process, tracks[uuid][2][0].decode(), event[23][0].decode(), start, time,
                                event[47][0] if event[47] else None, arguments))
    assert not any(begun.values())
    return slices


@pytest.fixture(params=["perfetto", "pftrace"])
def export(request, tmp_path):
    def read(path):
        pmctap("export", path, "--format", request.param, "-o", "trace", cwd=tmp_path)
        return (read_json if request.param == "perfetto" else read_pftrace)(tmp_path / "trace")
    return read


def write_kind(folder, name, header, rows):
    lines = [f"{header},pid,tid,Start_Timestamp,End_Timestamp"]
    lines += [",".join(map(str, [*cells, 7, 9, EPOCH + start, EPOCH + end])) for *cells, start, end in rows]
    (folder / name).write_text("\n".join(lines) + "\n")
    info = json.loads((folder / "process.json").read_text())
    info[name.removesuffix(".csv")] = {"rows_written": len(rows), "rows_lost": 0}
    (folder / "process.json").write_text(json.dumps(info))


def test_every_kind_has_its_track_and_calls_lead_to_what_they_caused(tmp_path, export):
    for rank in (0, 1):
        folder = write_process(tmp_path / "out", [row(i, "k", SQ_WAVES=i) for i in (1, 2, 3)], rank=rank)
        (folder / "causes.csv").write_text("Dispatch_ID,Correlation_Id\n1,1\n2,1\n3,8\n")
        write_kind(folder, "hip_calls.csv", "Function,Correlation_Id",
                   [("hipGraphLaunch", 1, 100, 200), ("hipMemcpy", 2, 300, 900), ("hipFree", 3, 900, 950)])
        write_kind(folder, "copies.csv", "Direction,Bytes,Source_GPU_ID,Destination_GPU_ID,Correlation_Id",
                   [("host-to-device", 4096, "", 2, 2, 400, 800)])
        write_kind(folder, "mpi_calls.csv", "Function,Bytes,Peer", [("MPI_Send", 8, 1 - rank, 1000, 1500)])
        write_kind(folder, "ranges.csv", "Name,Region", [("I/O", "I/O", 50, 2000)])
    slices = export("out")
    own = [one for one in slices if one.process == "rank 1 on node (pid 7)"]
    assert sorted((one.start - EPOCH, one.end - one.start, one.track, one.name) for one in own) == [
        (50, 1950, "ranges of thread 9", "I/O"), (100, 100, "HIP calls of thread 9", "hipGraphLaunch"),
        (300, 600, "HIP calls of thread 9", "hipMemcpy"), (400, 400, "GPU 2 host-to-device", "host-to-device"),
        (900, 50, "HIP calls of thread 9", "hipFree"), (1000, 500, "MPI calls of thread 9", "MPI_Send"),
        *[(10000 * i, 500, "GPU 2 queue 0", "k") for i in (1, 2, 3)]]
    arguments = {one.name: one.arguments for one in sorted(own)}
    assert (arguments["host-to-device"]["Bytes"], arguments["MPI_Send"]["Peer"], arguments["k"]["SQ_WAVES"]) == (
        4096, 0, 3)
    flows = defaultdict(list)
    for one in sorted(slices, key=lambda one: one.start):
        flows[one.flow].append(one.name)
    del flows[None]
    assert sorted(flows.values()) == [["hipGraphLaunch", "k", "k"]] * 2 + [["hipMemcpy", "host-to-device"]] * 2


def test_no_slice_is_lost_however_they_overlap(tmp_path, export):
    dice = random.Random(1)
    spans = [(f"r{i}", *sorted(dice.randrange(40) for _ in range(2))) for i in range(300)]
    kernels = [{**row(i, f"k{i}"), "Start_Timestamp": EPOCH + i, "End_Timestamp": EPOCH + 1000 + i} for i in range(99)]
    write_kind(write_process(tmp_path / "out", kernels), "ranges.csv", "Name,Region",
               [(one[0], *one) for one in spans])
    assert sorted((one.name, one.start - EPOCH, one.end - EPOCH) for one in export("out")) == sorted(
        spans + [(f"k{i}", i, 1000 + i) for i in range(99)])


def test_kernels_that_touch_do_not_overlap_once_their_times_are_rounded(tmp_path, export):
    year = 365 * 86400 * 10**9
    write_process(tmp_path / "out", [{**row(i), "Start_Timestamp": year + 1001 * i,
                                      "End_Timestamp": year + 1001 * (i + 1)} for i in range(20)])
    assert [one.end - one.start for one in export("out")] == [1001] * 20


def test_a_programs_ranges_are_its_own(tmp_path, export):
    script = "start:apart" + " push:step launch sync pop" * 3 + " push:I/O push:inner launch sync pop stop pop"
    run([*gpu(), PMCTAP, "run", "-c", "none", "--trace", "hip", "-o", "out", "--", workload("scripted"),
         *script.split()], tmp_path)
    slices = sorted(export("out"), key=lambda one: one.start)
    ranges = [one for one in slices if one.track.startswith("ranges")]
    assert [one.name for one in ranges] == ["apart", "step", "step", "step", "I/O", "inner"]
    assert [one.track.endswith("(2)") for one in ranges] == [False] * 4 + [True, False]
    launches = [one for one in slices if one.name == "hipLaunchKernel"]
    kernels = [one for one in slices if "queue" in one.track and "rocclr" not in one.name]
    assert [one.flow for one in launches] == [one.flow for one in kernels] and len({one.flow for one in kernels}) == 4
    assert all(around.start <= one.start <= one.end <= around.end for around, one in zip(ranges[1:], launches))
