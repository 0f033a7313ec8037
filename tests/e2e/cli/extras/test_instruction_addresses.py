"""pmctap report --by pc on generated traces and samples, against counts made here."""
import csv
import gzip
import json
import random
from collections import Counter

import pytest

from generated_results import pmctap
from harness import reference_data

CODES = {"EXEC": 0, "COP_STALL": 3, "INST_STALL": 5, "BUS_STALL": 6, "LOCK_STALL": 7, "CLP_DONE": 8}
STATES = {"EXEC": "execute", "COP_STALL": "coprocessor_stall", "INST_STALL": "instruction_stall",
          "BUS_STALL": "bus_stall", "LOCK_STALL": "lock_stall"}
REASON = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_"
COLUMNS = ["Sample_Timestamp", "Exec_Mask", "Dispatch_Id", "Instruction", "Instruction_Comment", "Correlation_Id",
           "Wave_Issued_Instruction", "Instruction_Type", "Stall_Reason", "Wave_Count"]


def records(steps, chipset=0, thread=0):
    """(cycle, text) for each record of a thread whose steps are (event, address, cycles)."""
    cycle = 100
    for event, address, cycles in steps:
        for name, at in [(event, cycle)] + [("CLP_DONE", cycle + cycles)] * (event == "EXEC"):
            extra = " Class: 1" if event == "EXEC" else ""
            where = f"Chipset: {chipset} Thread: {thread} PC: {address:#x}"
            yield at, f"Event(v): {CODES[name]} 0 {at} {name} {where}{extra}"
        cycle += cycles


def text_of(steps, separator=""):
    return separator.join(text for _, text in records(steps))


def report(folder, path, *options):
    result = pmctap("report", path, "--by", "pc", "--format", "json", *options, cwd=folder)
    return {**json.loads(result.stdout), "said": result.stderr}


def trace_report(folder, text):
    (folder / "trace.txt").write_text(text)
    return report(folder, "trace.txt")


def by_state(places, *keys):
    return {(*(place[key] for key in keys), state): amount
            for place in places for state, amount in place["states"].items() if amount}


LOOP = [("INST_STALL", 0xe, 5), ("EXEC", 0xe, 1), ("BUS_STALL", 0xf, 2), ("COP_STALL", 0xf, 9), ("EXEC", 0xf, 1)]


@pytest.mark.parametrize("separator, zipped", [("", False), ("\r\n", False), ("\n", True)])
def test_interleaved_threads_and_chipsets_are_charged_apart(tmp_path, separator, zipped):
    chance = random.Random(1)
    expected, merged = Counter(), []
    for chipset, thread in [(0, 0), (0, 1), (1, 0), (1, 1)]:
        steps = [(chance.choice(list(STATES)), chance.randrange(0xb0, 0xc0), chance.randrange(1, 9))
                 for _ in range(900)]
        steps.append(("EXEC", 0xb0, 1))
        for event, address, cycles in steps:
            expected[hex(address), STATES[event]] += cycles
        merged += records(steps, chipset, thread)
    body = separator.join(text for _, text in sorted(merged, key=lambda record: record[0]))
    content = ("\ufeffA page (saved) 字号:\n" + body + "Event(v): 0 0 9999 EXEC Chips⌨ keys").encode()
    (tmp_path / "trace").write_bytes(gzip.compress(content) if zipped else content)
    found = report(tmp_path, "trace")
    assert by_state(found["addresses"], "address") == expected
    assert (found["cycles"], len(found["threads"])) == (sum(expected.values()), 4)
    assert "the last record is cut short" in found["said"]


def test_the_hottest_loop_is_the_inner_one_and_its_period_leaves_out_the_exits(tmp_path):
    outer = [("EXEC", 0x1, 1), *LOOP * 10, ("EXEC", 0x20, 7)]
    inner, around = trace_report(tmp_path, text_of(outer * 4))["loops"]
    assert inner == {"first": "0xe", "last": "0xf", "iterations": 36, "instructions": 2, "period": 18,
                     "shortest_period": 18, "longest_period": 18, "own_cycles": 36 * 18}
    assert (around["first"], around["last"], around["period"], around["iterations"]) == ("0x1", "0x20", 188, 3)
    text = pmctap("report", "trace.txt", "--by", "pc", cwd=tmp_path).stdout
    assert "Hottest loop 0xe-0xf: 2 instructions in 18 cycles" in text
    first = next(csv.DictReader(pmctap("report", "trace.txt", "--by", "pc", "--format", "csv",
                                       cwd=tmp_path).stdout.splitlines()))
    columns = ["address", "cycles", "bus_stall", "bus_stall_events", "cycles_per_instruction"]
    assert [first[name] for name in columns] == ["0xf", "480", "80", "40", "12.0"]


def test_damaged_records_and_joined_traces_are_told_of(tmp_path):
    found = trace_report(tmp_path, text_of(LOOP * 2) + "Event(v): 0 0 x" + text_of(LOOP * 2))
    assert found["cycles"] == 4 * 18 and found["loops"][0]["iterations"] == 2
    assert "1 damaged record (first: record 15)" in found["said"] and "goes back in 1 place" in found["said"]


def test_perfetto_draws_each_execution_and_stall(tmp_path):
    (tmp_path / "t.txt").write_text("".join(text for n in (0, 1) for _, text in records(LOOP, chipset=n, thread=3)))
    events = json.loads(pmctap("export", "t.txt", "--format", "perfetto", cwd=tmp_path).stdout)["traceEvents"]
    assert [event["args"]["name"] for event in events if event["ph"] == "M"] == [
        "Chipset 0", "Thread 3", "Chipset 1", "Thread 3"]
    slices = [event for event in events if event["ph"] == "X" and event["pid"] == 2]
    assert [(event["name"], event["ts"], event["dur"]) for event in slices] == [
        ("0xe instruction_stall", 100, 5), ("0xe execute", 105, 1), ("0xf bus_stall", 106, 2),
        ("0xf coprocessor_stall", 108, 9), ("0xf execute", 117, 1)]


def write_samples(path, stochastic, seed=1):
    chance = random.Random(seed)
    rows = [dict(zip(COLUMNS, [
        number, 2**64 - 1, chance.randrange(1, 5), chance.choice(["s_waitcnt vmcnt(0)", "v_add_f32 v2, v2, v3", ""]),
        chance.choice(["/a/k.cpp:7", "/b/k.cpp:7", "/a/only.h:9", ""]), 1, chance.randrange(2), "VALU",
        REASON + chance.choice(["WAITCNT", "OTHER_WAIT", "ALU_DEPENDENCY"]), 4])) for number in range(400)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS[:10 if stochastic else 6], extrasaction="ignore", lineterminator="\n",
                                quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        writer.writerows(rows)
    return rows


def state_of(sample):
    return "issued" if sample["Wave_Issued_Instruction"] else sample["Stall_Reason"].removeprefix(REASON).lower()


def test_the_reason_of_an_issued_sample_is_ignored(tmp_path):
    rows = write_samples(tmp_path / "s.csv", stochastic=True)
    found = report(tmp_path, "s.csv")
    assert by_state(found["lines"], "line") == Counter((row["Instruction_Comment"], state_of(row)) for row in rows)
    assert by_state(found["instructions"], "line", "instruction") == Counter(
        (row["Instruction_Comment"], row["Instruction"], state_of(row)) for row in rows)
    assert report(tmp_path, "s.csv", "--dispatches", "2-3")["states"] == Counter(
        state_of(row) for row in rows if row["Dispatch_Id"] in (2, 3))
    text = pmctap("report", "s.csv", "--by", "pc", cwd=tmp_path).stdout
    assert "/a/k.cpp:7" in text and "\nonly.h:9" in text


def test_host_trap_samples_of_a_folder_add_up_and_claim_no_state(tmp_path):
    rows = [row for pid in (7, 8)
            for row in write_samples(tmp_path / "out" / "node" / f"{pid}_pc_sampling_host_trap.csv", False, pid)]
    (tmp_path / "out" / "node" / "7_pc_sampling_host_trap_stats.csv").write_text("Name,Calls\nx,1\n")
    found = report(tmp_path, "out")
    assert {line["line"]: line["samples"] for line in found["lines"]} == Counter(
        row["Instruction_Comment"] for row in rows)
    assert "states" not in found
    write_samples(tmp_path / "out" / "9_pc_sampling_stochastic.csv", True)
    assert "cannot be added up" in pmctap("report", "out", "--by", "pc", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("content, options, expected", [
    ("a,b\n1,2\n", [], "--by pc takes a trace"),
    (",".join(COLUMNS) + "\n", [], "holds no samples"),
    (",".join(COLUMNS) + "\n1,1,1,s_nop,,1,2,X,Y,1\n", [], "input:2"),
    (text_of(LOOP), ["--kernels", "k"], "--kernels cannot select from a trace"),
    (text_of(LOOP), ["--html", "page.html"], "neither --baseline nor --html"),
    (text_of([("EXEC", 1, 2**63)]) * 2, [], "more than 64 bits")], ids=range(6))
def test_what_cannot_be_reported_is_refused_with_the_reason(tmp_path, content, options, expected):
    (tmp_path / "input").write_text(content)
    assert expected in pmctap("report", "input", "--by", "pc", *options, cwd=tmp_path, status=2).stderr


def test_a_saved_web_page_of_a_trace_gives_its_248_cycles(tmp_path):
    found = report(tmp_path, reference_data() / "trace" / "l2_profile.txt")
    assert found["states"] == {"execute": 73, "instruction_stall": 65, "bus_stall": 20, "coprocessor_stall": 90,
                               "done": 0}
    assert (found["cycles"], found["addresses"][0]["address"], found["addresses"][0]["cycles"]) == (248, "0xc2", 120)
    assert (found["loops"][0]["instructions"], found["loops"][0]["period"]) == (7, 24)
