"""Output folders whose kernels, copies, calls and ranges have the times that a test says, in microseconds."""
import csv

from generated_results import EPOCH, row, write_process

COLUMNS = {"copies": ["Direction", "Bytes", "Source_GPU_ID", "Destination_GPU_ID", "Correlation_Id"],
           "hip_calls": ["Function", "Bytes", "Correlation_Id"],
           "mpi_calls": ["Function", "Bytes", "Bytes_Received", "Peer"], "ranges": ["Name"]}
SPAN = ["pid", "tid", "Start_Timestamp", "End_Timestamp", "Region", "Flags"]


def at(microseconds):
    return EPOCH + round(1000 * microseconds)


def kernel(start, end, name="work()", submitted=None, complete=None, **more):
    times = {"DispatchNs": start if submitted is None else submitted, "Start_Timestamp": start, "End_Timestamp": end,
             "CompleteNs": end if complete is None else complete}
    return {**row(0, name, **more), **{column: at(time) for column, time in times.items()}}


def span(name, start, end, size="", **more):
    return {"name": name, "Start_Timestamp": at(start), "End_Timestamp": at(end), "Bytes": size, "tid": 7, **more}


def ranged(path, start, end, **more):
    """`path` is a list of names, the outermost first."""
    return span(path[-1], start, end, Region="/".join(path), **more)


def write_timed(output, kernels=(), pid=7, rank=None, info=None, **kinds):
    """Each of `kinds`, such as copies=[...], was traced, even if its list is empty."""
    rows = [{**cells, "Dispatch_ID": number} for number, cells in enumerate(kernels)]
    counts = {kind: {"rows_written": len(spans), "rows_lost": 0} for kind, spans in kinds.items()}
    folder = write_process(output, *([rows] if rows else []), pid=pid, rank=rank,
                           **{"dispatches": len(rows), **counts, **(info or {})})
    for kind, spans in kinds.items():
        with open(folder / f"{kind}.csv", "w", newline="") as file:
            writer = csv.DictWriter(file, COLUMNS[kind] + SPAN, lineterminator="\n", extrasaction="ignore")
            writer.writeheader()
            writer.writerows({COLUMNS[kind][0]: one["name"], "pid": pid, **one} for one in spans)
    return output


def write_step(output, **more):
    """1,000 us: 300 of kernels, 150 of copies and 50 more beside a kernel, 200 of MPI and 50 more beside a kernel,
    and 350 idle: 100 in hipMalloc, 150 in the range "I/O" and 100 in nothing."""
    return write_timed(
        output, [kernel(250, 450), kernel(500, 600)],
        copies=[span("host-to-device", 100, 300, 4_000_000), span("device-to-host", 520, 520, 8)],
        hip_calls=[span("hipMemcpy", 100, 300, 4_000_000), span("hipMalloc", 0, 100, 1 << 20),
                   span("hipFree", 1000, 1000)],
        mpi_calls=[span("MPI_Allreduce", 550, 800, 16, Bytes_Received=24)], ranges=[ranged(["I/O"], 800, 950)], **more)
