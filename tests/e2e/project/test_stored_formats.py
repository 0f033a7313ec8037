"""What release 0.1.0 wrote still opens whole, and what it documented still works. See tests/data/format-1/README.md."""
import csv
import json
import shutil

import pytest

from cpu_support import FAULTS, node_drawing_250_watts
from generated_results import MI100, cells, pmctap, row, write_process
from harness import BUILD, PMCTAP, ROOT, gpu, processes, read_rows, run, workload
from reports import as_json, as_rows, values

STORED = ROOT / "tests" / "data" / "format-1"
DOCUMENTED = json.loads((STORED / "documented.json").read_text())

# A copy of 4,096 doubles is 64 waves, which read and write 32 KiB in requests of 64 bytes and hit no cache.
WAVES, REQUESTS, KIB = 64, 512, 32
COUNTS = {
    "rotated": {"TCC_WRITE": [REQUESTS, None] * 2, "TCC_MISS": [None, 2 * REQUESTS] * 2},
    "replayed": {"SQ_WAVES": [WAVES] * 2, "TCC_WRITE": [REQUESTS] * 2, "FETCH_SIZE": [KIB] * 2},
    "one-level": {"SQ_WAVES": [WAVES] * 2, "TCC_WRITE": [REQUESTS] * 2, "TCC_MISS": [2 * REQUESTS] * 2},
    "job": {"SQ_WAVES": [WAVES] * 2 + [2 * WAVES] * 2, "TCC_WRITE": [REQUESTS] * 2 + [2 * REQUESTS] * 2},
    "killed": {"SQ_WAVES": [1] * 3},
}


def as_it_is(folder):
    return folder


def unjoined(folder):
    for table in folder.glob("*.csv"):
        table.unlink()
    return folder


def joined_alone(folder):
    for process in processes(folder):
        shutil.rmtree(process.folder)
    return folder


def joined_again(folder):
    pmctap("merge", folder, cwd=folder)
    return folder


def its_table(folder):
    return folder / "pmc_perf.csv"


each_form = pytest.mark.parametrize("form", [as_it_is, unjoined, joined_alone, joined_again, its_table])


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


def export(path):
    result = pmctap("export", path, "--format", "rocprof", cwd=path.parent)
    return list(csv.DictReader(result.stdout.splitlines())), result.stderr


def members(value, path=""):
    """The dotted path of each member of a JSON value, at any depth."""
    if isinstance(value, list):
        return {member for item in value for member in members(item, path)}
    if isinstance(value, dict):
        return {member for key, item in value.items() for member in {path + key} | members(item, f"{path}{key}.")}
    return set()


@each_form
@pytest.mark.parametrize("name", COUNTS)
def test_a_stored_result_gives_every_row(stored, name, form):
    written = read_rows(stored / name / "pmc_perf.csv")
    path = form(stored / name)
    rows, said = export(path)
    assert {counter: [None if cell == "None" else float(cell) for cell in cells(rows, counter)]
            for counter in COUNTS[name]} == COUNTS[name]
    assert cells(rows, "Index", "gpu-id", "pid", "grd", "wgr", "arch_vgpr", "obj", "BeginNs", "EndNs") == cells(
        written, "Dispatch_ID", "GPU_ID", "pid", "Grid_Size", "Workgroup_Size", "Arch_VGPR", "obj", "Start_Timestamp",
        "End_Timestamp")
    report = as_json(path)
    assert cells(report["groups"], "name", "calls") == [(written[0]["Kernel_Name"], len(written))]
    assert cells(report["devices"], "arch", "compute_units") == [("gfx908", 120)]
    assert (report["partial"], said != "") == (name == "killed",) * 2


@pytest.mark.parametrize("form", [as_it_is, unjoined])
@pytest.mark.parametrize("name", COUNTS)
def test_a_join_gives_the_tables_that_were_stored(stored, name, form):
    folder = joined_again(form(stored / name))
    assert sorted(path.name for path in folder.iterdir()) == sorted(path.name for path in (STORED / name).iterdir())
    for table in (STORED / name).glob("*.csv"):
        if table.name != "sysinfo.csv":
            assert (folder / table.name).read_text() == table.read_text()
    [was], [now] = (read_rows(top / "sysinfo.csv") for top in (STORED / name, folder))
    assert set(was) <= set(now)
    assert {key for key in was if now[key] != was[key]} <= {"workload_name", "pmctap_version", "pmctap_sources",
                                                            "pmctap_missing"}


@pytest.mark.parametrize("form", [as_it_is, unjoined, joined_alone, joined_again])
def test_each_level_counter_keeps_its_accumulator(stored, form):
    rows, _ = export(form(stored / "replayed"))
    for level in "SQ_LEVEL_WAVES", "SQ_INST_LEVEL_VMEM":
        written = read_rows(STORED / "replayed" / f"{level}.csv")
        assert cells(rows, f"{level}_ACCUM") == cells(written, "SQ_ACCUM_PREV_HIRES")


@pytest.mark.parametrize("form", [as_it_is, unjoined, joined_again])
def test_a_job_keeps_its_ranks_and_their_totals(stored, form):
    rows = as_rows(form(stored / "job"), "--by", "rank")
    figures = {(one["by"], one["name"], one["metric"]): float(one["value"]) for one in rows}
    assert figures["host", "node01", "system_power"] == 250
    for rank, process in enumerate(processes(STORED / "job")):
        totals = process.info["run"]
        assert figures["rank", str(rank), "SQ_WAVES"] == (rank + 1) * WAVES
        assert figures["run", str(rank), "run_time"] == totals["seconds"]
        assert figures["run", str(rank), FAULTS] == totals["counters"][FAULTS]


@pytest.mark.parametrize("form", [as_it_is, joined_again])
def test_ranges_call_sites_and_cpu_events_are_kept(stored, form):
    [process] = processes(STORED / "ranges")
    path = form(stored / "ranges")
    assert {group["name"]: values(group, "counters") for group in as_json(path, "--by", "region")["groups"]} == {
        region: {"SQ_WAVES": waves, FAULTS: int(written[FAULTS])} for region, waves, written
        in zip(["", "=solve", "=solve/a,b"], [1, 2, 4], process.rows)}
    # The binary is not here, so a site is named by its innermost frame.
    sites = ["scripted+" + written["Call_Site"].split("+")[1].rstrip(";") for written in process.rows]
    assert {group["name"]: group["calls"] for group in as_json(path, "--by", "site")["groups"]} == {
        sites[0]: 1, sites[1]: 2}


@each_form
def test_a_killed_process_still_names_its_kernel_in_flight(stored, form):
    path = form(stored / "killed")
    [gap] = as_json(path)["gaps"]
    assert "1 of 4 rows is missing; in flight: meet(unsigned int*, unsigned int) (Dispatch_ID 3)" in gap
    pmctap("check", path, "--baseline", "new.json", "--update", cwd=stored, status=3)


def test_a_stored_baseline_judges_and_can_be_renewed(stored):
    def check(*options, status=0):
        return pmctap("check", "replayed", "--baseline", "baseline.json", *options, cwd=stored, status=status).stdout

    was = json.loads((stored / "baseline.json").read_text())
    [kernel] = was["kernels"]
    check(*(word for name in [*kernel["medians"], "calls"] for word in ("--tolerance", f"{name}=0")))
    for table in (stored / "replayed").rglob("*.csv"):
        table.write_text(table.read_text().replace(f",{WAVES},{REQUESTS},", f",{WAVES},{2 * REQUESTS},"))
    assert f"TCC_WRITE is {2 * REQUESTS}, and was {REQUESTS}" in check(status=1)
    check("--update")
    now = json.loads((stored / "baseline.json").read_text())
    assert members(was) <= members(now)
    assert now["kernels"][0]["medians"] == {**kernel["medians"], "TCC_WRITE": 2 * REQUESTS}


def test_a_stored_model_predicts_and_can_be_renewed(stored):
    (stored / "new.csv").write_text("seconds,misses\n2,10000\n0.5,20000\n")
    printed = pmctap("model", "new.csv", "--predict", "model.json", "--format", "csv", cwd=stored).stdout
    assert [float(one["predicted"]) for one in csv.DictReader(printed.splitlines())] == pytest.approx([15, 50])
    pmctap("model", "runs.csv", "--target", "watts", "--save", "model.json", cwd=stored)
    was, now = (json.loads((top / "model.json").read_text()) for top in (STORED, stored))
    assert members(was) <= members(now)


def test_a_stored_result_can_be_overwritten(stored):
    pmctap("run", "-o", "job", "--overwrite", "--run-counters", "energy", "true", cwd=stored)
    assert [process.info["command"] for process in processes(stored / "job")] == [["true"]]
    assert not (stored / "job/pmc_perf.csv").exists()


def test_the_library_still_writes_every_column_and_member(tmp_path):
    run([*gpu(), PMCTAP, "run", "-o", "out", "-c", f"SQ_WAVES,{FAULTS}", "--call-sites", "--run-counters", FAULTS, "--",
         workload("scripted"), "launch", "push:solve", "launch", "pop"], tmp_path, node_drawing_250_watts(tmp_path))
    [now], [was] = processes(tmp_path / "out"), processes(STORED / "ranges")
    assert [list(one) for one in now.rows] == [list(one) for one in was.rows[:2]]
    # Not every machine tells its clock.
    assert members([was.info, processes(STORED / "job")[0].info]) - members(now.info) <= {"run.frequency_ghz"}


@pytest.fixture
def inputs(stored):
    """The stored files, and those that the documented options name."""
    for name, text in {"input.txt": "pmc: SQ_WAVES", "rules": "vec: SQ_WAVES > 0",
                       "definitions.txt": "metric MINE 2 * SQ_WAVES",
                       "metrics.xml": '<gfx9><metric name="MINE" expr=2*SQ_WAVES></metric></gfx9>',
                       "list.csv": "Device,Name,Code,Description\ncpu,EVENT,0x1,An event",
                       "page.txt": "frequency papi_tot_cyc papi_tot_ins papi_l3_tcm papiaid fk_apfid\n2 1000 500 7 8",
                       "trace.txt": "Event(v): 3 0 934 EXEC Chipset: 0 Thread: 0 PC: 0xc2\n" * 2}.items():
        (stored / name).write_text(text + "\n")
    launches = [row(n, f"vec{n}", ns=100 + 10 * n, SQ_WAVES=n, Region="solve") for n in range(12)]
    write_process(stored / "launches", launches, rank=0)
    return stored


def command(line):
    program, *words = line.split()
    return [BUILD / "bin" / program, *words]


@pytest.mark.parametrize("line", DOCUMENTED["options"])
def test_every_option_is_still_accepted(inputs, line):
    results = {option: run(command(line.format(option)), inputs, status=None) for option in DOCUMENTED["options"][line]}
    assert {option: result.stderr for option, result in results.items() if result.returncode != 0} == {}


@pytest.mark.parametrize("option, shown", DOCUMENTED["options that print and stop"].items())
def test_every_option_that_prints_and_stops_still_does(inputs, option, shown):
    assert shown in run([*gpu(arch="gfx908"), *command(option)], inputs, status=None).stdout


@pytest.mark.parametrize("name, value", DOCUMENTED["variables of the library"].items())
def test_every_variable_is_still_passed_on_to_the_library(inputs, name, value):
    printed = run([PMCTAP, "env"], inputs, {name: value}).stdout
    [line] = [line for line in printed.splitlines() if line.startswith(f"export {name}=")]
    assert value in line


@pytest.mark.parametrize("name", DOCUMENTED["variables of the launchers"])
def test_every_variable_of_the_launchers_is_still_read(tmp_path, name):
    assert "nonsense" in run([PMCTAP, "run", "true"], tmp_path, {name: "nonsense"}, status=125).stderr


def test_the_variables_without_an_option_still_work(tmp_path):
    (tmp_path / "renames").write_text(f"OLD_FAULTS => {FAULTS}\n")
    run([PMCTAP, "run", "-o", "out", "--run-counters", "OLD_FAULTS", "true"], tmp_path, {"PMCTAP_RENAMES": "renames"})
    assert list(processes(tmp_path / "out")[0].info["run"]["counters"]) == ["OLD_FAULTS"]
    (tmp_path / "jobs.yaml").write_text("jobs:\n  - pmc: [SQ_WAVES]\n")
    assert "export PMCTAP_REQUEST=" in pmctap("env", "-i", "jobs.yaml", cwd=tmp_path).stdout


def test_every_name_can_still_be_counted(tmp_path):
    for name in DOCUMENTED["names to count"]:
        assert pmctap("run", "--dry-run", "--arch", "gfx90a", "-c", name, cwd=tmp_path).stderr == ""


def test_every_name_still_has_a_value_in_a_rule(stored):
    (stored / "rules").write_text("".join(f"add: {name} >= 0\n" for name in DOCUMENTED["names in rules"]))
    pmctap("check", "full", "--expect", "rules", cwd=stored)


def test_every_metric_key_is_still_reported_in_its_unit(stored):
    write_process(stored / "cpu", [row(0, PAPI_TOT_INS=3, PAPI_TOT_CYC=2)])
    # The counts of "full" are arbitrary, and make these two shares impossible.
    write_process(stored / "possible", [row(
        0, FETCH_SIZE=1.0, WRITE_SIZE=1.0, TCP_TOTAL_CACHE_ACCESSES=64, TCP_TCC_READ_REQ=16, TCP_TCC_WRITE_REQ=16,
        TCP_TCC_ATOMIC_WITH_RET_REQ=0, TCP_TCC_ATOMIC_WITHOUT_RET_REQ=0)],
        devices=[{**MI100, "memory_clock_mhz": 1200}])
    units = {one["metric"]: one["unit"] for name in ("full", "job", "cpu", "possible")
             for one in as_rows(stored / name)}
    assert {key: units.get(key) for key in DOCUMENTED["metric keys"]} == DOCUMENTED["metric keys"]


@pytest.mark.parametrize("line", DOCUMENTED["columns"])
def test_every_column_is_still_in_its_place(stored, line):
    columns = DOCUMENTED["columns"][line]
    assert run(command(line), stored).stdout.splitlines()[0].split(",")[:len(columns)] == columns


@pytest.mark.parametrize("line", DOCUMENTED["members"])
def test_every_json_member_is_still_there(stored, line):
    assert set(DOCUMENTED["members"][line]) - members(json.loads(run(command(line), stored).stdout)) == set()
