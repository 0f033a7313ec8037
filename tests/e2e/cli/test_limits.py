"""Input past each limit that the manual states is refused with the cause, within a cap on memory and CPU time."""
import gzip
import os

import pytest

from generated_results import pmctap, row, write_process, write_table
from harness import PMCTAP, run

KIB, MIB = 1 << 10, 1 << 20
# The sanitizers reserve terabytes of addresses.
CAP = ["prlimit", "--cpu=20", *([] if os.environ.get("PMCTAP_TEST_SANITIZER") else [f"--as={512 * MIB}"])]

PLAN = ["run", "--dry-run", "--arch", "gfx908"]
INPUT = [*PLAN, "-i", "in"]
DEFINITIONS = [*PLAN, "-c", "M0", "--definitions", "in"]
RESULT = ["export", "in", "--format", "long"]
PROCESS = ["merge", "out"]
RULES = ["check", "good.csv", "--expect", "in"]
BASELINE = ["check", "good.csv", "--baseline", "in"]
MUMMI = ["export", "in", "--format", "mummi"]
TRACE = ["report", "in", "--by", "pc"]
FIT = ["model", "in", "--target", "power"]
PREDICT = ["model", "good.csv", "--predict", "in"]

HEADER = "Dispatch_ID,Kernel_Name,Grid_Size,SQ_WAVES\n"
PAGE = "frequency,papi_tot_cyc,papi_tot_ins,papi_l1_tcm,papi_l2_tcm\n"
RECORD = "Event(v): {kind} 0 {n} {name} Chipset: 0 Thread: {thread} PC: 0xc2\n"


def numbered(template, count):
    return "".join(template.format(n=n, next=n + 1) for n in range(count))


def nested(depth, brackets="()", inside="1"):
    return brackets[0] * depth + inside + brackets[1] * depth


def laughs(levels):
    """YAML whose aliases unfold to 9 ** levels words."""
    return "a0: &a0 [SQ_WAVES]\n" + numbered("a{next}: &a{next} [" + "*a{n}, " * 9 + "]\n", levels)


# The command, the text of the file "in", and words of the refusal. A number after the text is the file's size.
CASES = {
    "pattern length": ([*PLAN, "--kernels", "a" * (64 * KIB + 1)], "", "65536 characters"),
    "pattern repeats": ([*PLAN, "--regions", "a" + "+" * 40], "", "repeats written out"),
    "pattern depth": ([*PLAN, "--kernels", nested(30_000)], "", "50 nested brackets"),
    "pattern of list": (["list", "a{999}{999}{999}"], "", "repeats written out"),
    "pattern of model": ([*FIT, "--features", "a{999}{999}{999}"], "power,A\n" + numbered("{next},{n}\n", 9),
                         "repeats written out"),
    "input size": (INPUT, ("pmc: SQ_WAVES\n", MIB + 1), "is 1 MiB"),
    "input without end": ([*PLAN, "-i", "/dev/zero"], "", "is 1 MiB"),
    "input lines": (INPUT, "pmc: SQ_WAVES\n" * 1001, "more than 1000 lines"),
    "input filter": (INPUT, f"pmc: SQ_WAVES\nkernel: {'k' * 8193}\n", "longer than 8192"),
    "input names": (INPUT, "pmc: " + "SQ_WAVES " * 20_001, "more than 20000 names"),
    "input events": (INPUT, "pmc: " + numbered("SQ:{n} SPI:{n} CPC:{n} TCC:{n} TCP:{n} ", 500), "2048 different"),
    "input columns": (INPUT, "pmc: " + numbered("TCC[*]:{n} ", 700), "more than 20000 columns"),
    "yaml depth": (INPUT, "jobs: " + "[" * 500_000, "nested more than 32 deep"),
    "yaml aliases": (INPUT, "jobs: []\n" + laughs(60), "more than 500 aliases"),
    "yaml unfolding": (INPUT, "jobs:\n- " + laughs(25).replace("\n", "\n  ") + "pmc: *a25\n", "pmc must be"),
    "json depth": (INPUT, '{"jobs": ' + "[" * 500_000, "depth"),
    "definitions size": (DEFINITIONS, ("metric M0 1\n", 8 * MIB + 1), "is 8 MiB"),
    "definitions count": (DEFINITIONS, numbered("metric M{n} 1\n", 100_001), "100000 definitions"),
    "definitions includes": (DEFINITIONS, '#include "in"\n<global></global>\n', "more than 16 includes"),
    "definitions scopes": (DEFINITIONS, numbered("<gfx{n}></gfx{n}>\n", 257), "more than 256 scopes"),
    "preset depth": (DEFINITIONS, numbered("preset M{n}\ncount M{next}\n", 10) + "metric M10 SQ_WAVES", "8 deep"),
    "formula length": (DEFINITIONS, f"metric M0 SQ_WAVES{' ' * 16 * KIB}+1", "longer than 16384"),
    "formula depth": (DEFINITIONS, f"metric M0 {nested(8000)}", "nested too deeply"),
    "formula operations": (DEFINITIONS, "metric M0 SQ_WAVES" + "+1" * 8000, "too many operations"),
    "metric depth": (DEFINITIONS, numbered("metric M{n} M{next}\n", 33) + "metric M33 SQ_WAVES", "32 deep"),
    "metric unfolding": (DEFINITIONS, numbered("metric M{n} M{next}*M{next}\n", 30) + "metric M30 SQ_WAVES",
                         "too large once"),
    "table columns": (RESULT, HEADER.strip() + numbered(",C{n}", 20_000), "in:1: more than 20000 columns"),
    "table row": (RESULT, HEADER + '0,"' + "k" * 9 * MIB, "more than 8 MiB"),
    "table title": (RESULT, "title\n" * 201 + HEADER + "0,k,64,1\n", "no line is a header with a Kernel_Name"),
    "process size": (PROCESS, '{"format_version": 1}' + " " * 16 * MIB, "no readable process.json"),
    "process depth": (PROCESS, "[" * MIB, "no readable process.json"),
    "rules size": (RULES, (".*: 1 < 2\n", MIB + 1), "is 1 MiB"),
    "rules count": (RULES, "k: 1 < 2\n" * 10_001, "more than 10000 rules"),
    "rules depth": (RULES, f"k: {nested(8000)} < 2", "nested too deeply"),
    "baseline size": (BASELINE, ("{", 64 * MIB + 1), "too large"),
    "baseline depth": (BASELINE, '{"kernels": ' + "[" * MIB, "depth"),
    "list events": (["list", "--diff", "in", "in"], "Name,Code\n" + "e,1\n" * 1_000_001, "more than 1000000 events"),
    "page size": (MUMMI, PAGE + "2,1000,500,4,3\n" + "\n" * 16 * MIB, "is 16 MiB"),
    "page runs": (MUMMI, PAGE + "2,1000,500,4,3\n" * 20_001, "more than 20000 runs"),
    "trace threads": (TRACE, numbered(RECORD.format(kind=0, n="{n}", name="EXEC", thread="{n}"), 4097), "4096 threads"),
    "trace kinds": (TRACE, numbered(RECORD.format(kind="{n}", n="{n}", name="E{n}", thread=0), 17), "16 kinds"),
    "model rows": (FIT, "power,A\n" + "1,2\n" * 500_001, "at most 500000 rows"),
    "model counters": (FIT, "power" + numbered(",C{n}", 2001) + numbered("\n{next}" + ",{n}" * 2001, 9),
                       "2000 counters"),
    "saved model size": (PREDICT, ("{", MIB + 1), "too large"),
    "saved model depth": (PREDICT, "[" * 500_000, "depth"),
}


@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused(tmp_path, case):
    words, content, cause = CASES[case]
    text, size = content if isinstance(content, tuple) else (content, len(content))
    write_table(tmp_path / "good.csv", [row(0, SQ_WAVES=16)])
    path = write_process(tmp_path / "out", [row(0)]) / "process.json" if words is PROCESS else tmp_path / "in"
    path.write_text(text)
    os.truncate(path, size)
    result = run([*CAP, PMCTAP, *words, *(["--", "true"] if words[0] == "run" else [])], tmp_path, status=None)
    # The rows beside a process.json are joined without it.
    assert result.returncode == {"run": 125, "merge": 0}.get(words[0], 2), result.stderr
    assert cause in result.stderr
    assert len(result.stderr) < 16 * KIB


def test_names_that_would_fill_the_memory_are_refused(tmp_path):
    with gzip.open(tmp_path / "in.csv.gz", "wt", 1) as file:
        file.write("Dispatch_ID,Kernel_Name,Grid_Size,SQ_WAVES\n")
        file.writelines(f"{i},{'k' * (1 << 20)}{i},64,1\n" for i in range(65))
    assert "limit of 64 MiB" in pmctap("report", "in.csv.gz", cwd=tmp_path, status=2).stderr


def test_a_title_may_have_as_many_lines_as_the_manual_says(tmp_path):
    (tmp_path / "in").write_text("title\n" * 200 + HEADER + "0,k,64,16\n")
    assert pmctap(*RESULT, cwd=tmp_path).stdout.endswith(",SQ_WAVES,16\n")
