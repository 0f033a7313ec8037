"""One name means one thing in run, list, report and check, and metrics and findings can be added after the run."""
import pytest

from fingerprint import programs_own
from generated_results import pmctap, row, write_process
from harness import PMCTAP, ROOT, gpu, read_rows, reference_data, run, workload
from reports import as_json, expect, result_of, values

MINE = """metric stored_per_item 64 * TCC_WRITE / Grid_Size
unit stored_per_item bytes
metric write_share 100 * l2_written / time / peak_bandwidth
section L2 cache
show write_share % Writes against the peak
finding wide-stores stored_per_item > 8
unless vgprs > 100
say Each work-item stores {stored_per_item}.
say Only {l2_hit_rate} hit.
"""


def stores(tmp_path, definitions=MINE):
    (tmp_path / "mine.txt").write_text(definitions)
    return result_of(tmp_path, [row(0, "narrow", TCC_WRITE=128, SQ_WAVES=16),
                                row(1, "wide", ns=1000, TCC_WRITE=512, SQ_WAVES=16)])


def test_a_report_takes_metrics_and_findings_after_the_run(tmp_path):
    report = as_json(stores(tmp_path), "--definitions", "mine.txt")
    wide, narrow = report["groups"]
    assert wide["metrics"]["stored_per_item"] == {"value": 32, "unit": "bytes", "measured": 1, "calls": 1}
    assert values(narrow)["stored_per_item"] == 8
    peak = report["devices"][0]["peak_gb_per_s"]
    assert values(wide)["write_share"] == pytest.approx(100 * 512 * 64 / 1000 / peak)
    keys = list(wide["metrics"])
    assert keys.index("l2_written") < keys.index("write_share") < keys.index("waves")
    [finding] = [finding for finding in report["findings"] if finding["kind"] == "wide-stores"]
    assert (finding["kernel"], finding["value"], finding["text"]) == ("wide", 32, "Each work-item stores 32 B.")


def test_ones_own_finding_replaces_those_of_its_kind(tmp_path):
    out = stores(tmp_path, "finding few-waves waves < 2\nsay One wave.")
    assert {finding["kind"] for finding in as_json(out)["findings"]} == {"few-waves"}
    assert as_json(out, "--definitions", "mine.txt")["findings"] == []


def test_rules_take_metrics_after_the_run(tmp_path):
    stores(tmp_path, MINE + "metric hits 2 * TCC_HIT")
    options = "--definitions", "mine.txt"
    assert "32 <= 8 is false" in expect(tmp_path, "narrow|wide: stored_per_item <= 8", 1, *options)
    assert "mine.txt:10): TCC_HIT was not counted" in expect(tmp_path, "wide: hits > 0", 3, *options)
    assert "stored_per_item is missing" in expect(tmp_path, "wide: stored_per_item <= 8", 3)


@pytest.mark.parametrize("tolerance, status, said", [
    ("l2_hit_rate=5", 1, "l2_hit_rate is 50, and was 75"), ("l2_hit_rate=40", 0, ""),
    ("lookups=0", 0, ""), ("memory_read=5", 3, "the baseline has no such counter")])
def test_a_tolerance_gates_a_metric_that_was_not_recorded(tmp_path, tolerance, status, said):
    write_process(tmp_path / "before", [row(0, TCC_HIT=3, TCC_MISS=1)])
    write_process(tmp_path / "after", [row(0, TCC_HIT=2, TCC_MISS=2)])
    (tmp_path / "mine.txt").write_text("metric lookups TCC_HIT + TCC_MISS")
    pmctap("check", "before", "--baseline", "base.json", "--update", cwd=tmp_path)
    assert said in pmctap("check", "after", "--baseline", "base.json", "--definitions", "mine.txt",
                          "--tolerance", tolerance, cwd=tmp_path, status=status).stdout


@pytest.mark.parametrize("definitions, status, said", [
    ("metric hits 2 * TCC_HIT", 0, "not showing hits: metric hits (mine.txt:1): TCC_HIT was not counted"),
    ("metric bad 2 *", 0, "not showing bad: metric bad (mine.txt:1): expected a name"),
    ("finding mine waves", 2, "mine.txt:1: the rule compares nothing"),
    ("say Hello", 2, "mine.txt:1: expected say TEXT, after a finding line"),
    ("show waves waves Waves", 2, "mine.txt:1: expected show NAME UNIT LABEL, after a section line")])
def test_a_report_names_what_it_cannot_use(tmp_path, definitions, status, said):
    out = stores(tmp_path, definitions)
    assert said in pmctap("report", out, "--definitions", "mine.txt", cwd=tmp_path, status=status).stderr


def test_a_cpus_cycles_are_not_the_gpus(tmp_path):
    write_process(tmp_path / "out", [row(0, CYCLES=5)])
    assert "cycles" not in as_json(tmp_path / "out")["groups"][0]["metrics"]


def test_list_has_a_metric_on_the_chips_that_have_its_inputs(tmp_path):
    assert "100 - L1_MISS_RATE" in pmctap("list", "--arch", "gfx942", "l1_hit_rate", cwd=tmp_path).stdout
    listing = pmctap("list", "--arch", "gfx1100", "_hit_rate", cwd=tmp_path)
    assert "l2_hit_rate" in listing.stdout and "l1_hit_rate" not in listing.stdout + listing.stderr


def test_the_manuals_tables_are_those_of_the_data(tmp_path, monkeypatch):
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    run([ROOT / "scripts" / "doc-tables", "--check", PMCTAP], tmp_path)


def test_the_reports_metrics_can_be_counted(tmp_path):
    run([*gpu(), PMCTAP, "run", "--strict", "-c", "l2_hit_rate,L2CacheHit,l2_written,l2_bandwidth,TCC_READ",
         "--", workload("vcopy"), "--elements", 512, "--launches", 1], tmp_path)
    [counted] = programs_own(read_rows(tmp_path / "pmctap-out" / "pmc_perf.csv"))
    assert counted["l2_hit_rate"] == counted["L2CacheHit"] != ""
    assert float(counted["l2_written"]) == 512 * 8
    time = int(counted["End_Timestamp"]) - int(counted["Start_Timestamp"])
    assert float(counted["l2_bandwidth"]) == pytest.approx((64 * int(counted["TCC_READ"]) + 512 * 8) / time)


def test_atomics_miss_the_l1_under_either_name(tmp_path):
    recording = reference_data() / "cards" / "mi300x-atomics" / "own-address"
    assert values(as_json(recording)["groups"][0])["l1_hit_rate"] == 75
    (tmp_path / "rules").write_text(".*: L1_MISS_RATE == 25\n.*: l1_hit_rate == 75\n"
                                    ".*: TCC_ATOMIC == TCP_TCC_ATOMIC_WITH_RET_REQ + TCP_TCC_ATOMIC_WITHOUT_RET_REQ")
    pmctap("check", recording, "--expect", "rules", cwd=tmp_path)


def test_a_recorded_metric_comes_before_the_number_that_would_stand_in_for_it(tmp_path):
    write_process(tmp_path / "out", [row(0, FETCH_SIZE=2.0)])
    (tmp_path / "mine").write_text("metric moved either(memory_read, 0) + either(memory_written, 0)\n")
    assert values(as_json(tmp_path / "out", "--definitions", tmp_path / "mine")["groups"][0])["moved"] == 2048


def test_a_tolerance_gates_a_metric_of_a_table_that_names_no_gpu(tmp_path):
    for name, counts in ("before.csv", "3,1"), ("after.csv", "2,2"):
        (tmp_path / name).write_text(f"Kernel_Name,Grid_Size,Workgroup_Size,TCC_HIT,TCC_MISS\nk,64,64,{counts}\n")
    assert "l2_hit_rate is 50, and was 75" in pmctap("check", "after.csv", "--baseline", "before.csv", "--tolerance",
                                                     "l2_hit_rate=5", cwd=tmp_path, status=1).stdout


def test_a_recorded_metric_of_the_report_is_shown_once(tmp_path):
    write_process(tmp_path / "out", [row(0, l2_hit_rate=12.5)])
    assert pmctap("report", "out", cwd=tmp_path).stdout.count("12.5%") == 1


def test_a_finding_with_a_slip_in_a_name_is_not_silent(tmp_path):
    out = stores(tmp_path, "finding mine SQ_WAVS > 1")
    said = pmctap("report", out, "--definitions", "mine.txt", cwd=tmp_path).stderr
    assert "mine.txt:1: not looking for mine: " in said
