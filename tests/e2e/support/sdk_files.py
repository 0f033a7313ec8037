"""One small recording, written as rocprofv3 writes its database and its JSON."""
import json
import sqlite3

MANGLED, STEP = "_Z4stepPfi.kd", "step(float*, int)"
BIG = 2**63 + 2**10 + 1
GPU = {"cu_count": 120, "simd_per_cu": 4, "num_shader_banks": 8, "wave_front_size": 64, "num_xcc": 1,
       "max_waves_per_cu": 40, "workgroup_max_size": 1024, "max_engine_clk_fcompute": 1502, "hive_id": 2**64 - 5}
# dispatch, kernel, start, end, correlation, and the instances of each counter
DISPATCHES = [(1, 1, 2000, 2500, 3, {"SQ_WAVES": [1, 2, 3], "Ratio": [0.25]}),
              (2, 2, 3000, 3700, 4, {"SQ_WAVES": [2**53, 1, 0]}),
              (3, 1, 4000, 4100, 9, {})]
COUNTERS = {"SQ_WAVES": 5, "Ratio": 2**40}
SYMBOLS = {1: MANGLED, 2: "fill"}
# category, name, start, end, correlation, and a range's text
SPANS = [("HIP_RUNTIME_API_EXT", "hipMemcpy", 1000, 1800, 1, None),
         ("MARKER_CORE_RANGE_API", "roctxThreadRangeA", 1850, 1990, 2, "it's \"I/O\""),
         ("HIP_RUNTIME_API_EXT", "hipLaunchKernel", 1900, 1950, 3, None),
         ("HIP_RUNTIME_API_EXT", "hipLaunchKernel", 2600, 2650, 4, None)]
COPY = {"start": 1100, "end": 1700, "size": 4096, "name": "MEMORY_COPY_HOST_TO_DEVICE"}


def tables(pid, rank):
    strings = list(dict.fromkeys([COPY["name"], *(word for span in SPANS for word in span[:2])]))
    place = {"nid": 9, "pid": pid, "tid": 1}
    sizes = {f"{size}_size_{axis}": extent for size, extents in [("grid", (64, 4, 2)), ("workgroup", (32, 2, 1))]
             for axis, extent in zip("xyz", extents)}
    counts = [{"event_id": 100 + dispatch, "pmc_id": COUNTERS[name], "value": float(value)}
              for dispatch, *_, counters in DISPATCHES for name, values in counters.items() for value in values]
    return {
        "metadata": [{"tag": "schema_version", "value": "3"}],
        "string": [{"id": number, "string": text} for number, text in enumerate(strings)],
        "info_node": [{"id": 9, "hostname": "node1"}],
        "info_process": [{"id": pid, "nid": 9, "pid": pid, "command": "./app 7",
                          "environment": json.dumps({} if rank is None else {"PMIX_RANK": str(rank)})}],
        "info_thread": [{"id": 1, "tid": pid + 1}],
        "info_agent": [{"id": number, "pid": pid, "type": kind, "logical_index": 2 * number, "type_index": 0,
                        "name": name, "product_name": "Test GPU", "extdata": json.dumps(GPU)}
                       for number, (kind, name) in enumerate([("CPU", "EPYC"), ("GPU", "gfx908")])],
        "info_pmc": [{"id": number, "name": name} for name, number in {**COUNTERS, "NEVER_ASKED_FOR": 6}.items()],
        "info_kernel_symbol": [{"id": number, "kernel_name": name, "display_name": name, "arch_vgpr_count": 8,
                                "accum_vgpr_count": 4, "sgpr_count": 16} for number, name in SYMBOLS.items()],
        "event": [{"id": 100 + dispatch, "category_id": None, "stack_id": correlation, "extdata": "{}"}
                  for dispatch, _, _, _, correlation, _ in DISPATCHES] +
                 [{"id": correlation, "category_id": strings.index(category), "stack_id": correlation,
                   "extdata": json.dumps({"message": text} if text else {})}
                  for category, _, _, _, correlation, text in SPANS],
        "arg": [{"event_id": 1, "name": "sizeBytes", "value": "4096"}],
        "pmc_event": counts[::2] + counts[1::2],
        "region": [{**place, "start": start, "end": end, "name_id": strings.index(name), "event_id": correlation}
                   for _, name, start, end, correlation, _ in SPANS],
        "kernel_dispatch": [{**place, "agent_id": 1, "queue_id": 1, "stream_id": 0, "kernel_id": kernel, **sizes,
                             "dispatch_id": dispatch, "start": start, "end": end, "event_id": 100 + dispatch,
                             "group_segment_size": 600, "private_segment_size": 0}
                            for dispatch, kernel, start, end, _, _ in DISPATCHES],
        "memory_copy": [{**place, "start": COPY["start"], "end": COPY["end"], "size": COPY["size"], "name_id": 0,
                         "src_agent_id": 0, "dst_agent_id": 1, "event_id": 1}]}


def as_schema_4(recording):
    """A record's place is a track, its times are rows of their own, and categories are no strings."""
    recording.update(track=[], timestamp=[],
                     info_category=[{"id": one["id"] + 50, "name": one["string"]} for one in recording["string"]])
    for event in recording["event"]:
        event["category_id"] = None if event["category_id"] is None else event["category_id"] + 50
    for record in recording["region"] + recording["kernel_dispatch"] + recording["memory_copy"]:
        record["track_id"] = len(recording["track"])
        track = {name: record.pop(name, None) for name in ["nid", "pid", "tid", "agent_id", "queue_id", "stream_id"]}
        recording["track"].append({**track, "id": record["track_id"], "tid": track["pid"] + 1})
        for name in ["start", "end"]:
            record[f"{name}_id"] = len(recording["timestamp"])
            recording["timestamp"].append({"id": len(recording["timestamp"]), "value": record.pop(name)})
    return recording


def write_database(path, recording=None, pid=500, rank=None, suffix=None):
    """Adds one process's tables, as `rocpd merge` does, or its rows to tables with that suffix."""
    database = sqlite3.connect(path)
    for name, rows in (recording or tables(pid, rank)).items():
        table = f"rocpd_{name}{f'_0a_{pid}' if suffix is None else suffix}"
        columns = ", ".join(f'"{column}"' for column in rows[0])
        database.execute(f"CREATE TABLE IF NOT EXISTS {table} (guid, {columns})")
        database.executemany(f"INSERT INTO {table} VALUES ('0a-{pid}'{', ?' * len(rows[0])})",
                             [list(one.values()) for one in rows])
    database.commit()
    database.close()
    return path


def dispatch_data(dispatch, kernel, start, end, correlation):
    return {"correlation_id": {"internal": correlation, "external": 0}, "start_timestamp": start, "end_timestamp": end,
            "dispatch_info": {"agent_id": {"handle": BIG}, "queue_id": {"handle": 1}, "kernel_id": kernel,
                              "dispatch_id": dispatch, "private_segment_size": 0, "group_segment_size": 600,
                              "workgroup_size": dict(zip("xyz", (32, 2, 1))),
                              "grid_size": dict(zip("xyz", (64, 4, 2)))}}


def json_process(pid=500):
    kinds = {"NONE": [], "MEMORY_COPY": ["MEMORY_COPY_NONE", "MEMORY_COPY_HOST_TO_HOST", COPY["name"]],
             "HIP_RUNTIME_API_EXT": ["hipLaunchKernel", "hipMemcpy"], "MARKER_CORE_RANGE_API": ["roctxThreadRangeA"]}

    def span(category, name, start, end, correlation, *_):
        return {"kind": list(kinds).index(category), "operation": kinds[category].index(name), "thread_id": pid + 1,
                "correlation_id": {"internal": correlation}, "start_timestamp": start, "end_timestamp": end,
                "args": [{"name": "dst", "value": "0x7"}, {"name": "sizeBytes", "value": "4096"}]}

    origin = {"thread_id": pid + 1, "stream_id": {"handle": 0}}
    return {
        "metadata": {"pid": pid, "command": ["./app", "7"], "node": {"hostname": "node1"}},
        "agents": [{"id": {"handle": BIG - 1}, "type": 1, "name": "EPYC", "node_id": 0, "logical_node_id": 0},
                   {"id": {"handle": BIG}, "type": 2, "name": "gfx908", "product_name": "Test GPU", "node_id": 3,
                    "logical_node_id": 2, **GPU, "caches": [{"size": 16, "type": 1}] * 2000}],
        "counters": [{"id": {"handle": number}, "name": name} for name, number in COUNTERS.items()] * 2,
        "strings": {"buffer_records": [{"kind": kind, "operations": names} for kind, names in kinds.items()],
                    "marker_api": [{"key": one[4], "value": one[5]} for one in SPANS if one[5]]},
        "kernel_symbols": [{"kernel_id": number, "kernel_name": name, "formatted_kernel_name": name, "sgpr_count": 16,
                            "arch_vgpr_count": 8, "accum_vgpr_count": 4} for number, name in SYMBOLS.items()],
        "callback_records": {"counter_collection": [
            {**origin, "dispatch_data": dispatch_data(*one[:5]),
             "records": [{"counter_id": {"handle": COUNTERS[name]}, "value": float(value)}
                         for name, values in one[5].items() for value in values]} for one in DISPATCHES if one[5]]},
        "buffer_records": {
            "kernel_dispatch": [{**origin, **dispatch_data(*one[:5])} for one in DISPATCHES],
            "hip_api": [span(*one) for one in SPANS if not one[5]],
            "marker_api": [span(*one) for one in SPANS if one[5]],
            "memory_copy": [{**span("MEMORY_COPY", COPY["name"], COPY["start"], COPY["end"], 1), "bytes": COPY["size"],
                             "src_agent_id": {"handle": BIG - 1}, "dst_agent_id": {"handle": BIG}}]}}


def write_json(path, *processes, **options):
    path.write_text(json.dumps({"rocprofiler-sdk-tool": processes or [json_process()]}, **options))
    return path
