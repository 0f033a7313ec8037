"""The catalog, the presets and the planner, through the commands and on the GPU."""
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from amd_definitions import Fingerprints, counter_cells, sdk_definitions
from fingerprint import programs_own
from harness import (PMCTAP, PMCTAP_ROCPROF, gpu, messages, preloaded, processes, read_rows, reference_data, run,
                     workload)
from virtual_chips import need_chip

GRID = 512
VCOPY = [workload("vcopy"), "--elements", GRID]
ACCUMULATOR = "SQ_ACCUM_PREV_HIRES"
ARCHS = {"MI100": "gfx908", "MI100-per-pass": "gfx908", "MI200": "gfx90a", "MI200-per-pass": "gfx90a"}


@pytest.fixture(autouse=True)
def without_this_machines_definitions(monkeypatch, tmp_path):
    for variable in ("XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"):
        monkeypatch.setenv(variable, str(tmp_path / "config"))


def fingerprinting(arch):
    need_chip(arch, workload("vcopy"))
    return gpu(arch=arch, counters="fingerprint")


def input_files(folder):
    return sorted((reference_data() / "vcopy" / folder / "perfmon").glob("*.txt"))


def names_in(path):
    return [name for line in path.read_text().splitlines() if line.startswith("pmc:") for name in line.split()[1:]]


def assert_fingerprints(row, arch):
    Fingerprints(arch, int(row["Grid_Size"])).assert_row(row)


def dry_run(cwd, *options, **arguments):
    return run([PMCTAP, "run", "--dry-run", *options, "--", "true"], cwd, **arguments)


def pass_count(cwd, *options):
    return int(re.match(r"gfx\w+: (\d+) pass", dry_run(cwd, *options).stdout).group(1))


# The folders "-per-pass" name the same counters.
@pytest.mark.parametrize("folder", ["MI100", "MI200"])
def test_each_of_amds_input_files_gives_its_fingerprints(tmp_path, folder):
    inputs = input_files(folder)
    command = [*fingerprinting(ARCHS[folder]), *VCOPY, "--launches", 1]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda path: run(command, tmp_path, preloaded(input=path, output=path.stem)), inputs))
    assert len(inputs) >= 23
    for path in inputs:
        [process] = processes(tmp_path / path.stem)
        [row] = programs_own(process.rows)
        assert list(counter_cells(row)) == list(dict.fromkeys(names_in(path))), path
        assert process.info["not_counted"] == []
        assert_fingerprints(row, ARCHS[folder])


@pytest.mark.parametrize("folder, passes, files", [("MI100-per-pass", 11, 22), ("MI200-per-pass", 14, 24)])
def test_all_of_amds_counters_come_in_one_run_of_the_fewest_passes(tmp_path, folder, passes, files):
    inputs = [path for path in input_files(folder) if names_in(path)]
    (tmp_path / "all.txt").write_text("\n".join(path.read_text() for path in inputs))
    assert len(inputs) == files
    assert f"{passes} passes, the fewest possible" in dry_run(tmp_path, "--arch", ARCHS[folder], "-i", "all.txt").stdout

    run([*fingerprinting(ARCHS[folder]), PMCTAP, "run", "-i", "all.txt", "--strict", "--",
         *VCOPY, "--launches", passes], tmp_path)
    [process] = processes(tmp_path / "pmctap-out")
    for row in process.rows:
        assert_fingerprints(row, ARCHS[folder])
    assert {name for row in process.rows for name in counter_cells(row)} == set(names_in(tmp_path / "all.txt"))
    levels = {path.stem for path in inputs if ACCUMULATOR in names_in(path)}
    assert {file["level_counter"] for file in process.info["files"]} == levels | {None}


@pytest.mark.parametrize("arch", ["gfx908", "gfx90a", "gfx942", "gfx950"])
def test_every_metric_has_the_value_of_amds_formula(tmp_path, arch):
    metrics = [name for name, definition in sdk_definitions(arch).items() if isinstance(definition, str)]
    passes = pass_count(tmp_path, "--arch", arch, "-c", ",".join(metrics))
    run([*fingerprinting(arch), *VCOPY, "--launches", passes], tmp_path, preloaded(counters=",".join(metrics)))
    [process] = processes(tmp_path / "pmctap-out")
    for row in process.rows:
        assert_fingerprints(row, arch)
    assert {name for row in process.rows for name in counter_cells(row)} == set(metrics)


def mi350_inputs():
    return sorted((reference_data() / "cards" / "mi350-vcopy" / "perfmon").glob("*.txt"))


def test_each_of_amds_input_files_for_mi350_is_one_pass_with_or_without_its_definitions(tmp_path):
    assert len(mi350_inputs()) == 13
    for path in mi350_inputs():
        beside = path.with_suffix(".yaml")
        for options in ([], ["--definitions", beside] if beside.read_text() else []):
            assert pass_count(tmp_path, "--arch", "gfx950", "-i", path, *options) == 1, path


def test_amds_input_file_with_an_accum_name_gives_its_fingerprints(tmp_path):
    [path] = [path for path in mi350_inputs() if path.stem == "SQ_LEVEL_WAVES"]
    run([*fingerprinting("gfx950"), *VCOPY, "--launches", 1], tmp_path, preloaded(input=path))
    [row] = programs_own(processes(tmp_path / "pmctap-out")[0].rows)
    assert list(counter_cells(row)) == names_in(path)
    assert_fingerprints(row, "gfx950")


def test_an_accum_name_is_a_column_in_every_table_and_serves_formulas(tmp_path):
    (tmp_path / "in.txt").write_text("pmc: SQ_INST_LEVEL_VMEM SQ_INST_LEVEL_VMEM_ACCUM SQ_INSTS_VMEM\n")
    run([*fingerprinting("gfx90a"), PMCTAP_ROCPROF, "-i", "in.txt", *VCOPY], tmp_path)
    run([*fingerprinting("gfx90a"), PMCTAP, "run", "-i", "in.txt", "--", *VCOPY], tmp_path)
    accumulated, issued = (8 * (GRID * 10**8 + 6 * 10**6 + event * 1000) + 2800 for event in (185, 55))
    for table, name in (("in.csv", "KernelName"), ("pmctap-out/pmc_perf.csv", "Kernel_Name")):
        row = next(row for row in read_rows(tmp_path / table) if "rocclr" not in row[name])
        assert float(row["SQ_INST_LEVEL_VMEM_ACCUM"]) == accumulated
    (tmp_path / "rules.txt").write_text(f"vecCopy: abs(VmemLatency - {accumulated} / {issued}) < 1e-12\n")
    run([PMCTAP, "check", "pmctap-out", "--expect", "rules.txt"], tmp_path)


@pytest.mark.parametrize("folder, arch", [("MI100", "gfx908"), ("MI200", "gfx90a"), ("MI300X", "gfx942")])
def test_full_has_the_columns_of_rocprof_computes_own_table(tmp_path, folder, arch):
    recorded = read_rows(reference_data() / "vcopy" / folder / "pmc_perf.csv")[0]
    wanted = {name for name in recorded if re.match(r"(SQC?|T[AD]|TC[CP]|SPI|CP[CF]|GRBM)_(?!ACCUM)", name)}
    plan = dry_run(tmp_path, "--arch", arch, "-c", "full").stdout
    planned = set(plan.split())
    for name, last in re.findall(r"(\w+)\[0-(\d+)\]", plan):
        planned |= {f"{name}[{channel}]" for channel in range(int(last) + 1)}
    assert len(wanted) > 900 and wanted - planned == set()
    assert len(re.findall(r"goes to SQ_\w+\.csv", plan)) == 5


@pytest.mark.parametrize("arch", ["gfx906", "gfx908", "gfx90a", "gfx940", "gfx942", "gfx950", "gfx1030", "gfx1100",
                                  "gfx1201"])
def test_the_catalog_has_the_sdks_event_numbers(tmp_path, arch):
    events = {name: entry for name, entry in sdk_definitions(arch).items() if not isinstance(entry, str)}
    listing = run([PMCTAP, "list", "--arch", arch], tmp_path, {"ROCM_PATH": tmp_path}).stdout
    listed = {name: (block, int(event)) for name, block, event in re.findall(r"(\w+)\S* +event (\w+):(\d+)", listing)}
    assert len(events) > 30 and {name: listed.get(name) for name in events} == events


def test_a_metric_too_wide_for_a_pass_is_computed_after_a_replay(tmp_path):
    (tmp_path / "wide.txt").write_text("metric WIDE `TA[0]:1` + 2 * `TA[0]:2` - `TA[0]:3`\ncount WIDE\n")
    run([*fingerprinting("gfx908"), PMCTAP, "run", "-c", "wide.txt", "--passes", "replay", "--strict", "--", *VCOPY],
        tmp_path)
    rows = programs_own(read_rows(tmp_path / "pmctap-out" / "pmc_perf.csv"))
    first, second, third = (8 * (GRID * 10**8 + 7 * 10**6 + event * 1000) + 2800 for event in (1, 2, 3))
    assert rows and all(float(row["WIDE"]) == first + 2 * second - third for row in rows)


def test_jobs_keep_their_own_filters(tmp_path):
    (tmp_path / "in.yaml").write_text("jobs:\n- pmc: [SQ_WAVES]\n  kernel_iteration_range: '[1]'\n"
                                      "- pmc: [SQ_WAVES, TCC_WRITE]\n  kernel_iteration_range: '[3-4]'\n"
                                      "- pmc: [GRBM_COUNT]\n  kernel_include_regex: absent\n")
    run([*gpu(), PMCTAP, "run", "-i", "in.yaml", "--", *VCOPY, "--launches", 5], tmp_path)
    rows = programs_own(processes(tmp_path / "pmctap-out")[0].rows)
    first = min(int(row["Dispatch_ID"]) for row in rows)
    assert {int(row["Dispatch_ID"]) - first: list(counter_cells(row)) for row in rows} == {
        0: ["SQ_WAVES"], 2: ["SQ_WAVES", "TCC_WRITE"], 3: ["SQ_WAVES", "TCC_WRITE"]}


@pytest.mark.parametrize("launcher", [[], [PMCTAP, "run", "--"]], ids=["bare", "run"])
def test_a_users_preset_is_found_by_its_name(tmp_path, launcher):
    folder = tmp_path / "config" / "pmctap" / "presets"
    folder.mkdir(parents=True)
    (folder / "my-set.txt").write_text("help Mine.\nmetric ITEMS SQ_WAVES * 64\n"
                                       "count ITEMS GL2C_HIT perf::PAGE-FAULTS\n")
    variables = {"PMCTAP_COUNTERS": "my-set"} if launcher else preloaded(counters="my-set")
    run([*gpu(), *launcher, *VCOPY], tmp_path, variables)
    cells = counter_cells(programs_own(processes(tmp_path / "pmctap-out")[0].rows)[0])
    assert list(cells) == ["ITEMS", "perf::PAGE-FAULTS"] and cells["ITEMS"] == f"{GRID}.0"
    assert "Mine." in run([PMCTAP, "list", "--arch", "gfx908", "my-"], tmp_path).stdout


@pytest.mark.parametrize("name", ["diagnose", "traffic", "waves"])
def test_a_users_preset_keeps_its_name_when_pmctap_has_one_like_it(tmp_path, name):
    folder = tmp_path / "pmctap" / "presets"
    folder.mkdir(parents=True)
    (folder / f"{name}.txt").write_text("count TCC_WRITEBACK\n")
    plan = run([PMCTAP, "run", "--dry-run", "--arch", "gfx90a", "-c", f"{name},{name}", "--", "true"], tmp_path,
               {"XDG_CONFIG_HOME": tmp_path}).stdout
    assert re.findall(r"\b(?:TCC|SQ)_\w+", plan) == ["TCC_WRITEBACK"]


CIRCLE = b"<global><metric name=AA expr=BB+1></metric><metric name=BB expr=AA></metric></global>"


@pytest.mark.parametrize("options, content, complaint", [
    (["-c", "NO_SUCH_COUNTER"], None, "no counter NO_SUCH_COUNTER"),
    (["-c", "TCC_HIT[128]"], None, "no channel 128"),
    (["-c", "AA", "--definitions", "file"], CIRCLE, "circular definition: AA -> BB -> AA"),
    (["-c", "./file"], b"count SQ_WAVS", "did you mean SQ_WAVES"),
    (["-i", "file"], b"", "file is empty"),
    (["-i", "file"], bytes(range(256)), "file is binary"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_input_is_refused_before_the_program_starts(tmp_path, options, content, complaint):
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    result = run([PMCTAP, "run", *options, "--", "touch", "started"], tmp_path, status=125)
    assert any(complaint in line.replace(f"{tmp_path}/", "") for line in messages(result)), result.stderr
    assert not (tmp_path / "started").exists()
