"""rocprofv3's database and JSON, read and written."""
import gzip
import json
import shutil
import sqlite3
import subprocess

import pytest
from generated_results import cells, exported, pmctap, row, write_process
from harness import PMCTAP, read_rows, reference_data, run
from reports import as_json, report
from sdk_files import DISPATCHES, STEP, as_schema_4, json_process, tables, write_database, write_json
from timed_runs import write_step


def backwards(value):
    if isinstance(value, dict):
        return {key: backwards(value[key]) for key in reversed(value)}
    return [backwards(item) for item in value] if isinstance(value, list) else value


def zipped(path):
    path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes(), 1))
    path.unlink()
    return path.with_name(path.name + ".gz")


def with_mark(path):
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    return path


FORMS = {
    "schema 3": lambda folder: write_database(folder / "500_results.db"),
    "schema 4": lambda folder: write_database(folder / "what?#%20.db", as_schema_4(tables(500, None))),
    "gzipped database": lambda folder: zipped(write_database(folder / "500_results.db")),
    "JSON": lambda folder: write_json(folder / "500_results.json"),
    "JSON backwards": lambda folder: write_json(folder / "500_results.json", backwards(json_process())),
    "JSON from an editor": lambda folder: with_mark(write_json(folder / "500_results.json", indent=1)),
    "gzipped JSON": lambda folder: zipped(write_json(folder / "500_results.json")),
}


def export(path, form="rocpd", *options):
    target = path.with_name("export.db" if form == "rocpd" else "export.json")
    pmctap("export", path, "--format", form, "-o", target, *options, cwd=path.parent)
    return target


def ask(path, sql):
    """The rows that the sqlite3 command gives."""
    if not shutil.which("sqlite3"):
        pytest.skip("the sqlite3 command is not installed")
    answer = run(["sqlite3", "-readonly", "-json", path, sql], cwd=path.parent).stdout
    return [tuple(one.values()) for one in json.loads(answer or "[]")]


def counts(path):
    pmctap("export", path, "--format", "long", "-o", "long.csv", cwd=path.parent)
    return {(int(dispatch), name): value for dispatch, name, value in
            cells(read_rows(path.parent / "long.csv"), "Dispatch_ID", "Counter_Name", "Counter_Value") if name}


def refusal(path):
    return pmctap("report", path, cwd=path.parent, status=2).stderr


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_recording_gives_its_kernels_counters_copies_calls_and_ranges(tmp_path, form):
    path = FORMS[form](tmp_path)
    assert cells(exported(path, tmp_path), "Index", "KernelName", "gpu-id", "pid", "tid", "grd", "wgr", "lds",
                 "arch_vgpr", "BeginNs", "EndNs") == [
        (str(dispatch), "fill.kd" if kernel == 2 else STEP + " [clone .kd]", "2", "500", "501", "512", "64", "1024",
         "8", str(start), str(end)) for dispatch, kernel, start, end, _, _ in DISPATCHES]
    assert counts(path) == {(1, "SQ_WAVES"): "6", (1, "Ratio"): "0.25", (2, "SQ_WAVES"): str(2**53 + 1)}
    whole = as_json(path)
    assert whole["command"] == "./app 7"
    assert cells(whole["devices"], "arch", "compute_units") == [("gfx908", 120)]
    assert cells(whole["copies"], "direction", "calls", "bytes") == [("host-to-device", 1, 4096)]
    database = export(path)
    assert ask(database, "SELECT name, duration, stack_id FROM regions ORDER BY start") == [
        ("hipMemcpy", 800, 1), ("it's \"I/O\"", 140, 2), ("hipLaunchKernel", 50, 3), ("hipLaunchKernel", 50, 4)]
    assert ask(database, "SELECT grid_y, region FROM kernels ORDER BY start") == [(4, "it's \"I/O\""), (4, ""), (4, "")]
    assert ask(database, "SELECT json_extract(extdata, '$.pmctap.Bytes') FROM rocpd_region WHERE start = 1000") == [
        (4096,)]


@pytest.mark.parametrize("form", ["schema 3", "JSON"])
def test_a_pipe_is_read_and_leaves_no_temporary_file(tmp_path, form):
    path = FORMS[form](tmp_path)
    (tmp_path / "tmp").mkdir()
    piped = run(["sh", "-c", f"cat {path} | {PMCTAP} export /dev/stdin --format rocprof-stats"], cwd=tmp_path,
                env={"TMPDIR": str(tmp_path / "tmp")})
    assert '"fill.kd",1,700,' in piped.stdout and list((tmp_path / "tmp").iterdir()) == []
    piped = run(["sh", "-c", f"cat {path} | {PMCTAP} report /dev/stdin --by region --format json"], cwd=tmp_path)
    assert ("it's \"I/O\"", 1) in cells(json.loads(piped.stdout)["groups"], "name", "calls")


@pytest.mark.parametrize("form", ["schema 3", "JSON"])
def test_it_serves_as_a_baseline_and_is_checked_and_modelled(tmp_path, form):
    path = FORMS[form](tmp_path)
    assert as_json(path, "--baseline", path)["groups"]
    pmctap("check", path, "--baseline", "kept.json", "--update", cwd=tmp_path)
    for baseline in "kept.json", path:
        pmctap("check", path, "--baseline", baseline, cwd=tmp_path)
    pmctap("check", path, "--baseline", path, "--update", cwd=tmp_path, status=2)
    assert "SQ_WAVES" in pmctap("model", path, "--target", "absent", cwd=tmp_path, status=2).stderr


def test_the_empty_file_of_a_killed_rank_is_not_passed_over(tmp_path):
    FORMS["schema 3"](tmp_path)
    (tmp_path / "9_results.db").touch()
    assert "9_results.db:1: the file is empty" in refusal(tmp_path)


@pytest.mark.parametrize("suffix", [None, ""])
def test_a_merged_database_keeps_its_processes_and_their_ranks_apart(tmp_path, suffix):
    for rank, pid in enumerate([600, 500]):
        recording = tables(pid, rank)
        recording["pmc_event"] = [{**one, "value": rank + 1} for one in recording["pmc_event"]]
        write_database(tmp_path / "merged.db", recording, pid, suffix=suffix)
    assert ask(export(tmp_path / "merged.db"), "SELECT pid, count(*), sum(value) FROM counters_collection GROUP BY 1") \
        == [(500, 3, 14), (600, 3, 7)]
    pmctap("export", "merged.db", "--format", "rocprof", "--ranks", "1", "-o", "one.csv", cwd=tmp_path)
    assert cells(read_rows(tmp_path / "one.csv"), "pid") == ["500"] * 3


@pytest.mark.parametrize("ranks, is_doubted", [([0, 1], False), ([0, 0], True)])
def test_ranks_that_use_their_gpus_at_different_times_are_one_run(tmp_path, ranks, is_doubted):
    for step, rank in enumerate(ranks):
        recording = tables(500 + step, rank)
        for one in recording["kernel_dispatch"]:
            one.update(start=one["start"] + step * 10**9, end=one["end"] + step * 10**9)
        write_database(tmp_path / f"{step}_results.db", recording, 500 + step)
    assert ("Several runs" in report(tmp_path)) == is_doubted


def test_bytes_that_are_no_utf8_do_not_get_into_an_exported_database(tmp_path):
    out = write_step(tmp_path / "out")
    for table in out.glob("*/*.csv"):
        table.write_bytes(table.read_bytes().replace(b"I/O", b"\xe9t\xc3\xa9\xff").replace(b"work", b"w\xf6rk"))
    names = ask(export(out), "SELECT hex(name) FROM (SELECT name FROM kernels UNION SELECT name FROM regions)")
    assert {"w\ufffdrk()", "\ufffdt\xe9\ufffd"} < {bytes.fromhex(name).decode() for name, in names}


def test_a_json_of_several_processes_keeps_their_names_apart(tmp_path):
    other = json_process(600)
    other["kernel_symbols"][1]["formatted_kernel_name"] = "other"
    rows = exported(write_json(tmp_path / "results.json", json_process(), other), tmp_path)
    assert [(pid, name.split(".")[0]) for pid, name in cells(rows, "pid", "KernelName")][1::3] == [
        ("500", "fill"), ("600", "other")]


def test_a_dispatch_is_kept_when_the_tables_that_describe_it_are_gone(tmp_path):
    path = write_database(tmp_path / "a.db", {"kernel_dispatch": tables(500, None)["kernel_dispatch"]})
    assert [(name.split(".")[0], end) for name, end in cells(exported(path, tmp_path), "KernelName", "EndNs")] == [
        ("kernel 1", "2500"), ("kernel 2", "3700"), ("kernel 1", "4100")]


@pytest.mark.parametrize("views", [["kernels", "counters_collection", "memory_copies"], ["counters_collection"]])
def test_views_that_were_saved_as_tables_are_read(tmp_path, views):
    whole = export(write_database(tmp_path / "a.db"))
    with sqlite3.connect(tmp_path / "saved.db") as saved:
        saved.execute("ATTACH ? AS whole", [str(whole)])
        for view in views:
            saved.execute(f"CREATE TABLE {view} AS SELECT * FROM whole.{view}")
    assert counts(tmp_path / "saved.db")[1, "SQ_WAVES"] == "6"
    assert cells(exported(tmp_path / "saved.db", tmp_path), "EndNs") == ["2500", "3700", "4100"][:len(views) + 1]


def test_the_json_of_rocm_6_2_has_counters_without_times_and_registers_beside_them(tmp_path):
    process = json_process()
    process.update(metadata={"pid": 500}, buffer_records={"kernel_dispatch": []},
                   kernel_symbols=[{"kernel_id": 1, "kernel_name": "_Z1ki.kd"}])
    for record in process["callback_records"]["counter_collection"]:
        del record["dispatch_data"]["start_timestamp"], record["dispatch_data"]["end_timestamp"]
        record.update(arch_vgpr_count=12, sgpr_count=32)
    [first, _] = exported(write_json(tmp_path / "results.json", process), tmp_path)
    assert cells([first], "KernelName", "arch_vgpr", "sgpr", "SQ_WAVES") == [("k(int) [clone .kd]", "12", "32", "6")]
    assert not first.get("EndNs")


@pytest.mark.parametrize("value, read", [(2**64 - 1, str(2**64 - 1)), (float("nan"), None), (float("-inf"), None)])
def test_a_count_in_json_is_exact_or_missing(tmp_path, value, read):
    process = json_process()
    process["callback_records"]["counter_collection"][0]["records"][3]["value"] = value
    path = write_json(tmp_path / "results.json", process)
    assert counts(path).get((1, "Ratio")) == read
    assert counts(export(path)) == counts(export(path, "rocprofv3-json")) == counts(path)


@pytest.mark.parametrize("mode, kept", [("delete", 3), ("wal", 6)])
def test_what_a_killed_writer_had_finished_is_read_as_partial_and_its_files_stay_as_they_are(tmp_path, mode, kept):
    (tmp_path / "killed").mkdir()
    writer = sqlite3.connect(write_database(tmp_path / "a.db"), isolation_level=None)
    double = "INSERT INTO rocpd_kernel_dispatch_0a_500 SELECT * FROM rocpd_kernel_dispatch_0a_500;"
    writer.executescript(f"PRAGMA journal_mode = {mode}; PRAGMA cache_size = 1; {double * (mode == 'wal')}"
                         f"BEGIN; {double * 10}")
    for file in tmp_path.glob("a.db*"):
        shutil.copy(file, tmp_path / "killed")
    writer.close()
    before = {file: file.read_bytes() for file in (tmp_path / "killed").iterdir()}
    result = pmctap("export", "killed/a.db", "--format", "rocprof", cwd=tmp_path)
    assert len(result.stdout.splitlines()) == 1 + kept and "has a journal" in result.stderr
    assert "partial" in result.stderr
    assert {file: file.read_bytes() for file in (tmp_path / "killed").iterdir()} == before


def test_a_database_that_another_program_has_locked_is_read(tmp_path):
    holder = sqlite3.connect(write_database(tmp_path / "a.db"), isolation_level=None)
    holder.execute("BEGIN EXCLUSIVE")
    assert len(exported(tmp_path / "a.db", tmp_path)) == 3
    holder.close()


@pytest.mark.parametrize("spoil, cause", [
    (lambda whole: whole[:10000], "cut short: it has 10000 of"), (lambda whole: whole[:50], "cut short"),
    (lambda whole: whole[:4096] + b"\xff" * (len(whole) - 4096), "damaged"),
    (lambda whole: gzip.compress(whole)[:600], "cut short")], ids=["half", "header", "overwritten", "half a gzip"])
def test_a_damaged_database_is_refused_with_the_cause(tmp_path, spoil, cause):
    path = write_database(tmp_path / "a.db")
    path.write_bytes(spoil(path.read_bytes()))
    assert cause in refusal(path)


@pytest.mark.parametrize("sql, cause", [
    ("CREATE TABLE customers (id)", "not rocprofv3's rocpd: it has the tables customers"),
    ("CREATE TABLE rocpd_op (id)", "rocmProfileData"),
    ("CREATE TABLE rocpd_kernel_dispatch (blob); CREATE TABLE rocpd_metadata AS SELECT 'schema_version' tag, 9 value",
     "schema 9"),
    ("CREATE VIEW kernels AS WITH RECURSIVE n(name) AS (SELECT 1 UNION ALL SELECT name FROM n) SELECT * FROM n",
     "may never end"),
    ("CREATE TABLE t AS SELECT 1 x" + " UNION ALL SELECT 1" * 99 +
     "; CREATE VIEW kernels AS SELECT 'k' name FROM t a, t b, t c, t d, t e, t f "
     "WHERE a.x + c.x + f.x < b.x - d.x - e.x",
     "may never end")], ids=["unrelated", "rpd", "later", "recursive", "endless"])
def test_an_unknown_database_is_refused_with_what_it_is(tmp_path, sql, cause):
    sqlite3.connect(tmp_path / "a.db").executescript(sql).connection.close()
    assert cause in refusal(tmp_path / "a.db")


def test_json_that_is_something_else_or_damaged_is_refused_with_what_it_is(tmp_path):
    path = write_json(tmp_path / "results.json")
    whole = path.read_text()
    trace = pmctap("export", path, "--format", "perfetto", cwd=tmp_path).stdout
    for text, cause in [(trace, "a Chrome trace"), (report(path, "--format", "json"), "a report"),
                        ('{"rows": [0]}', "no member"), (whole[:-99], "cut short"), ('[{"a":' * 99, "nested"),
                        (whole.replace('"agents":', '"agents"'), "not valid JSON at byte")]:
        path.write_text(text)
        assert cause in refusal(path)


def own_run(folder):
    """Two ranks with rotated passes and all kinds, and a third that lost rows and has totals."""
    for rank in range(2):
        write_step(folder, rank=rank, pid=7 + rank, info={"ranks": 3})
    own = [{"Region": "step/it's \"x\"", "Call_Site": "main at a.c:3", "Flags": ""},
           {"Region": "", "Call_Site": "", "Flags": "overlapped"}]
    passes = [[row(n, grid=1024 << n // 4, **{name: value}, PAPI_TOT_CYC=7 * n, **own[n // 2 % 2])
               for n in range(first, 8, 2)]
              for first, (name, value) in enumerate([("SQ_WAVES", 2**60 + 1), ("L2CacheHit", 12.5)])]
    totals = {"pass": 0, "pass_count": 1, "seconds": 2.5, "counters": {"PAPI_TOT_INS": 1000}}
    write_process(folder, *passes, rank=2, pid=7, ranks=3, pass_count=2, rows_lost=3, host="other", run=totals,
                  not_counted=[{"name": "TCC_HIT", "reason": "no room"}])
    return folder


@pytest.mark.parametrize("form", ["rocpd", "rocprofv3-json"])
def test_a_run_that_is_exported_and_read_back_gives_the_same_report(tmp_path, form):
    folder = own_run(tmp_path / "out")
    path = export(folder, form)
    for options in [[], ["--by", "rank"], ["--by", "region"], ["--by", "site"], ["--ranks", "2"]]:
        first, second = as_json(folder, *options), as_json(path, *options)
        assert {**second, "path": first["path"]} == first
        assert first["gaps"] and (first["copies"] or "--ranks" in options)
    for table in ["long", "rocprof"]:
        first, second = (pmctap("export", one, "--format", table, cwd=tmp_path).stdout for one in [folder, path])
        assert first == second


def test_the_views_of_an_export_give_the_runs_totals(tmp_path):
    path = export(own_run(tmp_path / "out"))
    assert ask(path, "PRAGMA integrity_check") == [("ok",)] and ask(path, "PRAGMA foreign_key_check") == []
    assert ask(path, "SELECT name, total_calls, total_duration FROM top_kernels") == [
        ("work()", 4, 600), ("copy(int*, int)", 8, 4)]
    assert ask(path, "SELECT counter_name, count(*), sum(value) FROM counters_collection GROUP BY 1") == [
        ("L2CacheHit", 4, 50), ("PAPI_TOT_CYC", 8, 196), ("SQ_WAVES", 4, 2**62)]
    assert ask(path, "SELECT name, src_agent_type, dst_agent_type, sum(size) FROM memory_copies GROUP BY 1") == [
        ("MEMORY_COPY_DEVICE_TO_HOST", "GPU", "CPU", 16), ("MEMORY_COPY_HOST_TO_DEVICE", "CPU", "GPU", 8_000_000)]
    assert ask(path, "SELECT category, count(*), sum(duration) FROM regions_and_samples GROUP BY 1") == [
        ("HIP_RUNTIME_API", 6, 600_000), ("MARKER_CORE_RANGE_API", 2, 300_000), ("MPI_API", 2, 500_000)]
    assert ask(path, "SELECT hostname, pid FROM processes ORDER BY 1, 2") == [("node", 7), ("node", 8), ("other", 7)]
    assert ask(path, "SELECT DISTINCT type, json_extract(extdata, '$.gpu_index'), json_type(extdata, '$.gpu_index') "
                     "FROM rocpd_info_agent ORDER BY 1") == [("CPU", -1, "integer"), ("GPU", 0, "integer")]
    views = ask(path, "SELECT name FROM sqlite_master WHERE type = 'view'")
    assert ask(path, " UNION ALL ".join(f"SELECT count(*) FROM {view}" for view, in views))


def test_the_exported_json_leads_from_a_record_to_its_names_by_place_as_amds_does(tmp_path):
    [process] = json.loads(export(write_step(tmp_path / "out"), "rocprofv3-json").read_text())["rocprofiler-sdk-tool"]
    records, kinds = process["buffer_records"], process["strings"]["buffer_records"]

    def names(array):
        return sorted(kinds[one["kind"]]["operations"][one["operation"]] for one in records[array])

    assert names("hip_api") == ["hipFree", "hipMalloc", "hipMemcpy"]
    assert names("memory_copy") == ["MEMORY_COPY_DEVICE_TO_HOST", "MEMORY_COPY_HOST_TO_DEVICE"]
    assert process["strings"]["marker_api"] == [{"key": records["marker_api"][0]["correlation_id"]["internal"],
                                                 "value": "I/O"}]
    info = records["kernel_dispatch"][0]["dispatch_info"]
    assert process["kernel_symbols"][info["kernel_id"]]["truncated_kernel_name"] == "work"
    assert [(agent["name"], agent["cu_count"], agent["gfx_target_version"]) for agent in process["agents"]
            if agent["id"] == info["agent_id"]] == [("gfx908", 120, 90008)]
    assert {(agent["vendor_id"], agent["local_mem_size"], agent["fw_version"]["Major"])
            for agent in process["agents"]} == {(None, None, None)}


@pytest.mark.parametrize("spell", [str, float])
def test_an_exported_json_reads_the_same_however_its_numbers_are_spelt(tmp_path, spell):
    path = export(write_step(tmp_path / "out"), "rocprofv3-json")
    clean = pmctap("export", path, "--format", "rocprofv3-json", cwd=tmp_path).stdout
    path.write_text(json.dumps(json.loads(path.read_text(), parse_int=lambda digits: spell(int(digits)))))
    assert pmctap("export", path, "--format", "rocprofv3-json", cwd=tmp_path).stdout == clean


def test_a_real_json_is_read_whole_in_little_memory(tmp_path):
    path = reference_data() / "cards/rocprofv3/908_results.json.gz"
    limited = f"ulimit -d {100 << 10}; exec {PMCTAP} export {path} --format rocprof-stats -o stats.csv"
    if b"libasan" in subprocess.check_output(["ldd", PMCTAP]) or b"libtsan" in subprocess.check_output(["ldd", PMCTAP]):
        limited = limited.split(";")[1]
    run(["sh", "-c", limited], cwd=tmp_path)
    assert sum(map(int, cells(read_rows(tmp_path / "stats.csv"), "Calls"))) == 43915
