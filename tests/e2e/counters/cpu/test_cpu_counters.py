"""PAPI events around each launch."""
import os
import subprocess
from pathlib import Path

import pytest

from cpu_support import CLOCK, FAULTS, define_events, need_papi_for_programs, only_process, pmus
from harness import PMCTAP, gpu, messages, preloaded, run, with_variables, workload

PAGES = 1000


def profile(folder, scenario, env=None, **settings):
    result = run([*gpu(), *with_variables(preloaded(**settings)), workload("host_side"), scenario], folder, env)
    assert result.stdout == "ok\n"
    return result, only_process(folder)


def machine_counts_cycles():
    if not pmus():
        return Path("/sys/bus/event_source/devices/cpu").exists()
    report = subprocess.run(["papi_command_line", "PAPI_TOT_CYC"], capture_output=True, text=True)
    return "Successfully added" in report.stdout


@pytest.mark.parametrize("window", ["launch", "since-last"])
def test_each_row_has_its_own_threads_faults_and_time(tmp_path, window):
    _, process = profile(tmp_path, "faults", counters=f"{FAULTS},{CLOCK}", cpu_window=window)
    for thread in (1, 2):
        first, *later = [row for row in process.rows if row["Grid_Size"] == str(thread)]
        touched = thread * PAGES if window == "since-last" else 0
        assert len(later) == 3
        assert all(touched <= int(row[FAULTS]) < touched + PAGES / 4 for row in later)
        assert all(0 < int(row[CLOCK]) < 10**9 for row in later)


def test_cycles_are_counted_where_the_machine_has_them_and_never_made_up(tmp_path):
    result, process = profile(tmp_path, "faults", counters=f"PAPI_TOT_CYC,{FAULTS}")
    assert all(FAULTS in row for row in process.rows)
    if machine_counts_cycles():
        assert all(int(row["PAPI_TOT_CYC"]) > 0 for row in process.rows)
    else:
        [message] = [line for line in messages(result) if "PAPI_TOT_CYC" in line]
        assert "no CPU counters" in message and "pmctap list --cpu" in message
        assert "PAPI_TOT_CYC" not in process.rows[0]
        assert [entry["name"] for entry in process.info["not_counted"]] == ["PAPI_TOT_CYC"]


def test_on_a_cpu_that_papi_does_not_know_the_kernels_events_still_count(tmp_path):
    hidden = {"LIBPFM_DISABLED_PMUS": ",".join(pmu for pmu in pmus() if not pmu.startswith("perf")) or "none"}
    assert "no default PMU" in run(["papi_component_avail"], tmp_path, hidden).stdout
    _, process = profile(tmp_path, "faults", hidden, counters=f"{FAULTS},PAPI_L1_DCM", cpu_window="since-last")
    _, *later = [row[FAULTS] for row in process.rows if row["Grid_Size"] == "1"]
    assert [int(cell) >= PAGES for cell in later] == [True] * 3
    assert [entry["name"] for entry in process.info["not_counted"]] == ["PAPI_L1_DCM"]


def test_the_default_list_takes_cycles_or_else_the_task_clock_under_its_own_name(tmp_path):
    with_cycles = define_events(tmp_path / "presets.csv", "PRESET", {"PAPI_TOT_CYC": CLOCK})
    for name, env, has_cycles in [("as-is", {}, machine_counts_cycles()), ("with-cycles", with_cycles, True)]:
        (tmp_path / name).mkdir()
        result, process = profile(tmp_path / name, "sites", env)
        counted, other = ("PAPI_TOT_CYC", CLOCK) if has_cycles else (CLOCK, "PAPI_TOT_CYC")
        assert all(int(row[counted]) > 0 and other not in row for row in process.rows)
        assert any(CLOCK in line for line in messages(result)) != has_cycles


@pytest.mark.parametrize("papi_lib", ["", "PMCTAP_TEST_PAPI"])
def test_a_program_that_uses_papi_and_shuts_it_down_is_counted_undisturbed(tmp_path, papi_lib):
    if papi_lib and papi_lib not in os.environ:
        pytest.skip(f"{papi_lib} names no second version of PAPI")
    need_papi_for_programs()
    _, process = profile(tmp_path, "papi", {"PAPI_ALLOW_STOLEN": "1"}, counters=FAULTS, cpu_window="since-last",
                         papi_lib=os.environ.get(papi_lib, ""))
    assert [int(row[FAULTS]) >= PAGES for row in process.rows[1:]] == [True, True]


def test_files_that_take_over_the_counters_descriptors_are_not_read(tmp_path):
    _, process = profile(tmp_path, "close", counters=CLOCK)
    assert [row[CLOCK] != "" for row in process.rows] == [True, False, True, True]


def test_without_papi_the_gpu_is_still_counted(tmp_path):
    result, process = profile(tmp_path, "sites", counters=f"SQ_WAVES,{FAULTS},{CLOCK}", papi_lib="/nowhere/libpapi.so")
    [message] = [line for line in messages(result) if "PAPI" in line]
    assert FAULTS in message and CLOCK in message and "--papi-lib" in message
    assert [row["SQ_WAVES"] for row in process.rows] == ["1", "2", "3", "4", "5"]


@pytest.mark.parametrize("option", ["--counters", "--run-counters"])
@pytest.mark.parametrize("event, words", [("PAPI_TOT_CYK", "PAPI_TOT_CYC"), (f"{CLOCK}:period=1000", "sample")])
def test_the_launcher_refuses_a_wrong_event_before_the_program_starts(tmp_path, option, event, words):
    result = run([PMCTAP, "run", option, event, "--", "echo", "started"], tmp_path, status=125)
    assert result.stdout == "" and words in result.stderr
