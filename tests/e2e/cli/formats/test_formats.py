"""The files of each profiler, read and exported."""
import csv
import gzip
import json
import random
import shutil
from fractions import Fraction

import pytest

from generated_results import EPOCH, cells, exported, pmctap, read_back, row, write_process, write_table
from harness import ROOT, read_rows, reference_data
from timed_runs import write_step

SAMPLES = ROOT / "tests" / "data" / "formats"
COPY = "copy(double*, int) [clone .kd]"
HOSTILE_NAMES = ["<script>alert(1)</script>", "=1+1", "'=x", 'a<"b, c">' * 2000, "line\nbreak", "\u00fc\u4e2d\x1b[2J"]


@pytest.mark.parametrize("name", ["rocprof_old.csv", "rocprof.csv", "rocprof_with_stats.csv", "rocprofv2.csv",
                                  "counter_collection.csv", "compute_wide.csv", "compute_long.csv", "web_page.txt"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_every_format_gives_the_same_dispatches(tmp_path, name, compress):
    (tmp_path / "sample").write_bytes(compress((SAMPLES / name).read_bytes()))
    rows = exported("sample", tmp_path)
    assert cells(rows, "KernelName", "gpu-id", "grd", "wgr", "arch_vgpr") == [
        (COPY, "2", "4096", "256", "8"), ("fill.kd", "2", "512", "64", "4"), (COPY, "2", "4096", "256", "8")]
    assert [Fraction(one["SQ_WAVES"]) for one in rows] == [64, 8, 2**64 - 1]
    assert [Fraction(one["FETCH_SIZE"]) for one in rows] == [Fraction("32.5"), 0, 33]
    assert [int(one["EndNs"]) - int(one["BeginNs"]) for one in rows] == [2000, 700, 3000]
    assert list(rows[0])[17:-4] == ["SQ_WAVES", "FETCH_SIZE"]


@pytest.mark.parametrize("name", ["rocprof.csv", "rocprof.stats.csv", "kernel_trace.csv", "counter_collection.csv"])
def test_times_sum_up_alike_from_rows_traces_and_summaries(tmp_path, name):
    stats = pmctap("export", SAMPLES / name, "--format", "rocprof-stats", cwd=tmp_path).stdout
    assert stats == (SAMPLES / "rocprof.stats.csv").read_text()


def test_statistics_own_up_to_missing_times(tmp_path):
    (tmp_path / "in.csv").write_text("Kernel_Name,Start_Timestamp,End_Timestamp\nk,10,20\nk,,\n")
    said = pmctap("export", "in.csv", "--format", "rocprof-stats", cwd=tmp_path).stderr
    assert "leave out 1 row without times" in said


def test_averaged_times_keep_their_fractions(tmp_path):
    rows = [{**row(i), "Start_Timestamp": "9007199254740993.75", "End_Timestamp": "9007199254741004.25"}
            for i in (0, 1)]
    write_table(tmp_path / "in.csv", rows)
    trace = json.loads(pmctap("export", "in.csv", "--format", "perfetto", cwd=tmp_path).stdout)
    assert [event["dur"] for event in trace["traceEvents"] if event["ph"] == "X"] == [0.0105, 0.0105]


def test_a_rocprofv3_folder_counts_each_dispatch_once_and_knows_its_gpu(tmp_path):
    for number, counter in [(1, "SQ_WAVES"), (2, "SQ_INSTS")]:
        folder = tmp_path / "out" / f"pmc_{number}" / "node"
        folder.mkdir(parents=True)
        (folder / "7_counter_collection.csv").write_text(
            (SAMPLES / "counter_collection.csv").read_text().replace("SQ_WAVES", counter))
        (folder / "7_agent_info.csv").write_text((SAMPLES / "agent_info.csv").read_text())
    pmctap("check", "out", "--baseline", "base.json", "--update", "--gpus", "0", cwd=tmp_path)
    fill = json.loads((tmp_path / "base.json").read_text())["kernels"][1]
    assert (fill["calls"], fill["arch"], fill["compute_units"]) == (1, "gfx90a", 104)
    assert fill["medians"] == {"SQ_WAVES": 8, "SQ_INSTS": 8, "FETCH_SIZE": 0, "time": 700}


def test_a_long_table_whose_passes_follow_each_other_counts_each_dispatch_once(tmp_path):
    header, *lines = (SAMPLES / "compute_long.csv").read_text().splitlines(keepends=True)
    (tmp_path / "in.csv").write_text("".join([header, *lines[0::2], *lines[1::2]]))
    stats = pmctap("export", "in.csv", "--format", "rocprof-stats", cwd=tmp_path).stdout
    assert stats == (SAMPLES / "rocprof.stats.csv").read_text()


GOOD = "Dispatch_ID,Kernel_Name,SQ_WAVES,Start_Timestamp,End_Timestamp\n0,k,1,1000,2000\n"


@pytest.mark.parametrize("content, message", [
    ("", "in.csv:1: the file is empty"),
    ("\x7fELF\0\0", "in.csv:1: the file is binary"),
    ("name,age\nx,1\n", "in.csv:1: not a profiler's result"),
    (GOOD.replace("Kernel_Name", "Kernel"), "in.csv:1: the header has no Kernel_Name column"),
    (GOOD.replace("End_Timestamp", "x"), "in.csv:1: the header has no End_Timestamp column"),
    (GOOD + f"1,k,{2**64},1,2\n", f'in.csv:3: "{2**64}" in column SQ_WAVES is too large'),
    (GOOD + "1,k,1e999,1,2\n", "in.csv:3: \"1e999\" in column SQ_WAVES is too large"),
    (GOOD + '1,k,"1,024",1,2\n', "in.csv:3: \"1,024\" in column SQ_WAVES seems to have a thousands separator"),
    (GOOD + "1,k,1,1.41008E+15,1.41008E+15\n", "in.csv:3: \"1.41008E+15\" in column Start_Timestamp has lost most"),
    ("Kernel_Name;Grid_Size\nk;5.000\n", "in.csv:2: \"5.000\" in column Grid_Size seems to have a thousands"),
    ("Kernel_Name;SQ_WAVES;FETCH_SIZE\nk;16.384;0,5\n", 'in.csv:2: "16.384" in column SQ_WAVES seems to have a'),
    (GOOD + "1,k,1\n2,k,1,1,2\n", "in.csv:3: 3 cells, where the header has 5"),
    (GOOD + '1,"k,1,1,2\n2,k,1,1,2\n', "in.csv:3: a quote is never closed"),
], ids=lambda value: value[:30])
def test_bad_input_is_named_with_file_and_line_and_replaces_no_output(tmp_path, content, message):
    (tmp_path / "in.csv").write_text(content)
    (tmp_path / "out.csv").write_text("old")
    assert message in pmctap("export", "in.csv", "--format", "long", "-o", "out.csv", cwd=tmp_path, status=2).stderr
    assert (tmp_path / "out.csv").read_text() == "old"


@pytest.mark.parametrize("content", [(GOOD + "1,k,1,10").encode(), (GOOD + '1,"k(in').encode(),
                                     gzip.compress(GOOD.encode())[:-4]])
def test_a_file_cut_short_gives_its_whole_rows_and_is_marked_partial(tmp_path, content):
    (tmp_path / "in.csv").write_bytes(content)
    result = pmctap("export", "in.csv", "--format", "long", cwd=tmp_path)
    assert len(result.stdout.splitlines()) == 2
    assert "cut short" in result.stderr and "the export is partial" in result.stderr


def test_a_last_line_without_its_end_is_torn_only_where_pmctap_wrote_it(tmp_path):
    write_process(tmp_path / "out", [row(0, SQ_WAVES=1), row(1, SQ_WAVES=2)])
    pmctap("merge", "out", cwd=tmp_path)
    unended = (tmp_path / "out" / "pmc_perf.csv").read_text().rstrip()
    for path, rows, said in [("out/pmc_perf.csv", 1, "cut short"), ("pasted.csv", 2, "taken as whole")]:
        (tmp_path / path).write_text(unended)
        result = pmctap("export", path, "--format", "rocprof", cwd=tmp_path)
        assert len(result.stdout.splitlines()) == 1 + rows and said in result.stderr


def test_export_adds_metrics_after_the_run(tmp_path):
    write_table(tmp_path / "in.csv", [row(0, SQ_WAVES=4, SQ_INSTS=10), row(1, SQ_WAVES=0, SQ_INSTS=1)])
    (tmp_path / "own.txt").write_text("metric per_wave SQ_INSTS / SQ_WAVES\nmetric twice 2 * SQ_WAVES\n")
    both = exported("in.csv", tmp_path, "--definitions", "own.txt")
    assert cells(both, "per_wave", "twice") == [("2.5000000000", "8.0000000000"), ("None", "0.0000000000")]
    one = exported("in.csv", tmp_path, "--definitions", "own.txt", "--metrics", "twice,SQ_WAVES")
    assert list(one[0])[17:-4] == ["SQ_WAVES", "SQ_INSTS", "twice"]
    refusal = pmctap("export", "in.csv", "--format", "long", "--metrics", "l2_hit_rate", cwd=tmp_path, status=2)
    assert "cannot add l2_hit_rate" in refusal.stderr
    pmctap("export", "in.csv", "--format", "rocprof-stats", "--definitions", "own.txt", cwd=tmp_path, status=2)


@pytest.mark.parametrize("name", ["rocprof.csv", "compute_long.csv"])
@pytest.mark.parametrize("change", [
    lambda text: text.rstrip(),
    lambda text: "```csv\n" + text + "```\n",
    lambda text: text.replace(" ", "\u00a0"),
    lambda text: text + text.splitlines(keepends=True)[0],
    lambda text: text + "Total" + "," * text.splitlines()[0].count(",") + "\n",
], ids=["no last line end", "fenced", "no-break spaces", "header again", "totals"])
def test_what_editors_and_spreadsheets_add_changes_nothing(tmp_path, name, change):
    (tmp_path / "in.csv").write_text(change((SAMPLES / name).read_text()))
    assert exported("in.csv", tmp_path) == exported(SAMPLES / name, tmp_path)


def random_table(chance):
    def value(name):
        whole = chance.choice([0, 1, 2**53 + 1, 2**64 - 1, chance.getrandbits(chance.randrange(1, 65))])
        return chance.choice([whole if name != "Ratio" else chance.randrange(10**6) / 64] * 3 + [""])
    names = chance.sample(["SQ_WAVES", "TCC_HIT[0]", "TCC_HIT[1]", "perf::PAGE-FAULTS", "Ratio"], chance.randrange(6))
    return [row(i, chance.choice(HOSTILE_NAMES + ["f(int)", "g"]), chance.getrandbits(40), chance.randrange(10**9),
                chance.randrange(9), **{name: value(name) for name in names}) for i in range(chance.randrange(1, 30))]


SHARED = ["Index", "KernelName", "gpu-id", "grd", "wgr", "lds", "scr", "arch_vgpr", "accum_vgpr", "sgpr",
          "BeginNs", "EndNs"]
HELD = {"long": SHARED, "rocprofv3": SHARED + ["queue-id", "tid"],
        "rocprof": SHARED + ["queue-id", "queue-index", "pid", "tid", "wave_size", "sig", "obj",
                             "DispatchNs", "CompleteNs"]}


@pytest.mark.parametrize("form", HELD)
def test_export_and_read_back_loses_nothing_that_the_format_can_hold(tmp_path, form):
    for seed in range(25):
        table = random_table(random.Random(seed))
        write_table(tmp_path / "in.csv", table)
        pmctap("export", "in.csv", "--format", form, "-o", "there.csv", cwd=tmp_path)
        back = exported("there.csv", tmp_path)
        assert cells(back, *HELD[form]) == cells(exported("in.csv", tmp_path), *HELD[form]), seed
        for original, one in zip(table, back, strict=True):
            assert one["KernelName"].lstrip("'").startswith(original["Kernel_Name"].lstrip("'"))
            assert (int(one["grd"]), int(one["EndNs"])) == (original["Grid_Size"], original["End_Timestamp"])
            assert {name: Fraction(one[name]) for name in list(one)[17:-4] if one[name] != "None"} == {
                name: Fraction(original[name]) for name in list(original)[21:] if original[name] != ""}, seed


@pytest.mark.parametrize("form", ["rocprof", "rocprof-stats", "rocprofv3", "long"])
def test_no_export_hands_a_spreadsheet_a_formula(tmp_path, form):
    write_table(tmp_path / "in.csv", [row(0, "=1+1", A=1)])
    pmctap("export", "in.csv", "--format", form, "-o", "out.csv", cwd=tmp_path)
    assert [cell[:5] for cell in read_rows(tmp_path / "out.csv")[0].values() if "1+1" in cell] == ["'=1+1"]


def test_perfetto_has_tracks_for_ranks_queues_and_counters_and_invents_no_range(tmp_path):
    regions = ["step/halo", "step/solve", "step/solve", ""]
    for rank in (0, 1):
        rows = [{**row(i, HOSTILE_NAMES[i], SQ_WAVES=i, Region=region), "queue-id": i % 2}
                for i, region in enumerate(regions)]
        write_process(tmp_path / "out", rows, rank=rank, pid=7 + rank)
    events = json.loads(pmctap("export", "out", "--format", "perfetto", cwd=tmp_path).stdout)["traceEvents"]
    names = {(event["pid"], event.get("tid")): event["args"]["name"] for event in events if event["ph"] == "M"}
    [second] = [pid for (pid, _), name in names.items() if name == "rank 1 on node (pid 8)"]
    slices = [(names[second, event["tid"]], event["name"], round(event["ts"] - EPOCH / 1000, 3), event["dur"])
              for event in events if event["ph"] == "X" and event["pid"] == second]
    assert sorted(slices) == sorted(
        [(f"GPU 2 queue {i % 2}", HOSTILE_NAMES[i].replace("'=", "="), 10 * i, 0.5) for i in range(4)])
    counters = [event for event in events if event["ph"] == "C" and event["pid"] == second]
    assert [(event["name"], *event["args"].values()) for event in counters] == [("GPU 2 SQ_WAVES", i) for i in range(4)]


@pytest.mark.parametrize("line", ["{0}\t{1}\n", "{0}\n{1}\n", "{0}\n\t{1}\t\n", "{0}\t{2}", "{0:4} {2}"])
def test_the_reference_file_reads_the_same_when_copied_from_a_web_page(tmp_path, line):
    path = reference_data() / "vcopy" / "MI100-per-pass" / "pmc_perf_16.csv"
    lines = [line.format(number, "\t".join(*csv.reader([text])), text) for number, text in enumerate(path.open(), 1)]
    (tmp_path / "page").write_text("tests/pmc_perf_16.csv\n4 lines (4 loc), 3.79 KB\n\n" + "".join(lines))
    assert exported("page", tmp_path) == exported(path, tmp_path)


def test_a_repeated_header_is_passed_over_in_a_table_of_one_column(tmp_path):
    (tmp_path / "names.csv").write_text("Kernel_Name,\ncopy,\nKernel_Name,\nfill,\n")
    assert cells(exported("names.csv", tmp_path), "KernelName") == ["copy.kd", "fill.kd"]


def test_every_result_file_of_real_hardware_is_read(tmp_path):
    paths = [path for path in (reference_data() / "vcopy").glob("*/*.csv") if path.name != "sysinfo.csv"]
    assert len(paths) > 50
    for path in paths:
        rows, original = exported(path, tmp_path), read_rows(path)
        assert cells(rows, "KernelName") == ["vecCopy(double*, double*, double*, int, int) [clone .kd]"] * 3
        assert cells(rows, "BeginNs", "EndNs") == cells(original, "Start_Timestamp", "End_Timestamp")
        counters = [name for name in original[0] if name.startswith(("SQ", "TC", "TA_", "TD_", "SPI", "CP", "GRBM"))]
        assert [[float(one[name]) for name in counters] for one in rows] == [
            [float(one[name]) for name in counters] for one in original], path


def test_a_last_line_without_its_end_is_judged_by_who_wrote_it(tmp_path):
    (tmp_path / "typed.csv").write_text("Kernel_Name,A\nk,1024\nk,512")
    values, said = read_back(tmp_path / "typed.csv")
    assert values == ["1024", "512"] and "partial" not in said
    own = write_table(tmp_path / "own.csv", [row(0, A=1, Flags="overlapped"), row(1, A=2, Flags="overlapped")])
    own.write_text(own.read_text()[:-4])
    values, said = read_back(own)
    assert values == ["1"] and "partial" in said


@pytest.mark.parametrize("place", [0, 1])
def test_an_odd_cell_is_treated_alike_in_every_row(tmp_path, place):
    def write(odd):
        values = ["50", "50"]
        values[place] = odd
        write_table(tmp_path / "in.csv", [row(i, L2CacheHit=value) for i, value in enumerate(values)])
    for odd in ("inf", "#DIV/0!"):
        write(odd)
        assert cells(exported("in.csv", tmp_path), "L2CacheHit") == [["None", "50"], ["50", "None"]][place]
    for odd in ("failed", "#REF!"):
        write(odd)
        said = pmctap("export", "in.csv", "--format", "long", cwd=tmp_path, status=2).stderr
        assert "L2CacheHit" in said and odd in said


def test_a_row_of_units_costs_no_column_and_remarks_are_named(tmp_path):
    (tmp_path / "in.csv").write_text("Dispatch_ID,Kernel_Name,A,Comment\n,,count,\n0,k,5,slow\n")
    values, said = read_back(tmp_path / "in.csv")
    assert values == ["5"] and "column Comment holds text" in said


def test_empty_sizes_and_gpus_are_no_numbers(tmp_path):
    (tmp_path / "in.csv").write_text("Kernel_Name,GPU_ID,Grid_Size_X,Grid_Size_Y,Grid_Size_Z\nk,,,1,1\nk,0,8,2,1\n")
    assert cells(exported("in.csv", tmp_path), "grd") == ["None", "16"]
    assert cells(exported("in.csv", tmp_path, "--gpus", "0"), "grd") == ["16"]


def test_instances_of_which_one_is_empty_have_no_sum(tmp_path):
    (tmp_path / "in.csv").write_text("Dispatch_ID,Kernel_Name,Counter_Name,Counter_Value\n"
                                     "0,k,A,1\n0,k,A,\n0,k,A,2\n1,k,A,1\n1,k,A,2\n")
    assert read_back(tmp_path / "in.csv")[0] == ["None", "3"]


@pytest.mark.parametrize("rows, message", [
    ("gfx908;1.502;1228,8\n", 'sysinfo.csv:2: "1.502" in column max_sclk seems to have a thousands separator'),
    ("-;MHz;GB/s\ngfx908;1502;1228,8\n", "sysinfo.csv:3: a second row"),
    ("gfx908;1502,0;unknown\n", None)])
def test_what_is_not_read_of_a_gpus_description_is_named(tmp_path, rows, message):
    (tmp_path / "pmc_perf.csv").write_text(GOOD)
    (tmp_path / "sysinfo.csv").write_text("gpu_arch;max_sclk;hbm_bw\n" + rows)
    result = pmctap("export", ".", "--format", "rocprofv3-json", cwd=tmp_path)
    assert message in result.stderr if message else "sysinfo.csv" not in result.stderr
    [agent] = json.loads(result.stdout)["rocprofiler-sdk-tool"][0]["agents"]
    assert agent["max_engine_clk_fcompute"] == (None if message else 1502)


@pytest.mark.parametrize("name", ["pmc_perf.csv", "copies.csv", "hip_calls.csv", "causes.csv"])
def test_a_joined_table_that_was_saved_again_still_goes_with_the_others(tmp_path, name):
    write_step(tmp_path / "out")
    pmctap("merge", "out", cwd=tmp_path)
    for process in [path for path in (tmp_path / "out").iterdir() if path.is_dir()]:
        shutil.rmtree(process)
    clean = pmctap("export", "out", "--format", "perfetto", cwd=tmp_path).stdout
    header, *rows = csv.reader((tmp_path / "out" / name).read_text().splitlines())
    rows = [[f"{cell}.0" if cell.isdigit() and column in ("pid", "Correlation_Id") else cell
             for column, cell in zip(header, cells)] for cells in rows]
    if name in ("copies.csv", "hip_calls.csv"):
        rows.append(["Total"] + ["9" if column == "pid" else "" for column in header[1:]])
    with open(tmp_path / "out" / name, "w") as file:
        csv.writer(file).writerows([header, *rows])
    assert pmctap("export", "out", "--format", "perfetto", cwd=tmp_path).stdout == clean


def test_a_traced_table_with_the_header_of_another_kind_is_refused(tmp_path):
    [path] = write_step(tmp_path / "out").glob("*/mpi_calls.csv")
    path.write_text(path.read_text().replace("Peer", "Other"))
    said = pmctap("export", "out", "--format", "perfetto", cwd=tmp_path, status=2).stderr
    assert "mpi_calls.csv:1: the header is not that of a table of MPI calls" in said
