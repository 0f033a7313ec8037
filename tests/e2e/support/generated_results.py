"""Writes results as the library and the other profilers do, from their documented layouts and without a GPU."""
import csv
import json
import struct

from harness import PMCTAP, read_rows, run

LEADING = ("Dispatch_ID,Kernel_Name,GPU_ID,queue-id,queue-index,pid,tid,Grid_Size,Workgroup_Size,LDS_Per_Workgroup,"
           "Scratch_Per_Workitem,Arch_VGPR,Accum_VGPR,SGPR,wave_size,sig,obj").split(",")
TIMES = ["DispatchNs", "Start_Timestamp", "End_Timestamp", "CompleteNs"]
MI100 = {"gpu_id": 2, "index": 0, "arch": "gfx908", "product": "Test GPU", "compute_units": 120, "simd_per_cu": 4,
         "shader_engines": 8, "xccs": 1, "wave_size": 64, "max_waves_per_cu": 40, "max_workgroup_size": 1024,
         "clock_mhz": 1502, "memory_clock_mhz": 1200, "memory_bits": 4096, "l1_bytes": 16384, "l2_bytes": 8 << 20,
         "l2_channels": 32, "pass_count": 1, "used": True}
EPOCH = 1410078545000000


def pmctap(*words, cwd, status=0):
    return run([PMCTAP, *words], cwd=cwd, status=status)


def row(dispatch, kernel="copy(int*, int)", grid=1024, ns=500, gpu=2, pid=7, **more):
    start = EPOCH + dispatch * 10000
    fixed = [dispatch, kernel, gpu, 0, 2 * dispatch, pid, pid, grid, 256, 0, 0, 8, 8, 16, 64, "0x0", "0x7f00ec0"]
    return {**dict(zip(LEADING, fixed)), **dict(zip(TIMES, [start - 50, start, start + ns, start + ns + 50])), **more}


def counters_of(cells):
    return [name for name in cells if name not in LEADING + TIMES + ["Region", "Call_Site", "Flags"]]


def write_table(path, rows):
    counters = counters_of(rows[0])
    own = [name for name in rows[0] if name not in LEADING + TIMES + counters]
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, LEADING + counters + TIMES + own, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_process(output, *files, rank=None, pid=7, pass_count=1, levels=(), own_selection=False, **info):
    """Each of `files` is a list of rows; file n is pass n, unless this process is one pass of a replay."""
    folder = output / (("" if rank is None else f"rank{rank}-") + f"node-{pid}")
    folder.mkdir(parents=True)
    listed = []
    for number, rows in enumerate(files):
        write_table(folder / f"pmc_perf_{number}.csv", [{**cells, "pid": pid} for cells in rows])
        listed.append({"name": f"pmc_perf_{number}.csv", "arch": "gfx908", "own_selection": own_selection,
                       "pass": info.get("replay_pass", number % pass_count), "rows": len(rows),
                       "level_counter": levels[number] if levels else None, "counters": counters_of(rows[0])})
    description = {"format_version": 1, "pmctap_version": "0.1.0", "run_id": "one", "command": ["./app"],
                   "start_time": "2026-01-01T00:00:00Z", "host": "node", "pid": pid, "rank": rank, "ranks": None,
                   "passes": "replay" if "replay_pass" in info else "rotate", "rocm_version": "5.2",
                   "devices": [{**MI100, "pass_count": pass_count}], "files": listed,
                   "counted": list(dict.fromkeys(name for file in listed for name in file["counters"])),
                   "rows_written": sum(map(len, files)), "rows_lost": 0, "finished": True, **info}
    (folder / "process.json").write_text(json.dumps(description))
    return folder


def write_journal(folder, begun, dispatch, kernel, count=1):
    """The in_flight file of format version 1, with `count` dispatches of one kernel that have not ended."""
    head = struct.pack("<8sI52xQ56xQ56x", b"pmctapJ1", len(kernel) + 2, begun, begun - count)
    entries = b"".join(struct.pack("<QII", dispatch + i + 1, 1, 0) for i in range(count)).ljust(2048 * 16, b"\0")
    (folder / "in_flight").write_bytes(head + entries + (b"\0" + kernel.encode()).ljust(32000, b"\0"))


def exported(path, cwd, *options):
    """What pmctap reads at `path`, as the rows of rocprof's table."""
    pmctap("export", path, "--format", "rocprof", "-o", cwd / "exported.csv", *options, cwd=cwd)
    return read_rows(cwd / "exported.csv")


def cells(rows, *names):
    return [tuple(one[name] for name in names) if len(names) > 1 else one[names[0]] for one in rows]


def read_back(path, *options):
    """Counter A of each row, and the messages."""
    result = pmctap("export", path, "--format", "rocprof", *options, cwd=path.parent)
    return [one["A"] for one in csv.DictReader(result.stdout.splitlines())], result.stderr
