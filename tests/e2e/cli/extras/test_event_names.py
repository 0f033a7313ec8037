"""Events that change their names, and lists that show it."""
import csv

import pytest

from cpu_support import CLOCK, FAULTS, define_events, only_process
from harness import PMCTAP, messages, preloaded, read_rows, reference_data, run, workload

MISS = "L2D_CACHE_REFILL_L3D_MISS_"
MONAKA = {f"{MISS}PFTGT_HIT_{kind}": f"{MISS}{kind}_PFTGT_HIT" for kind in ("DM", "DM_RD", "DM_WR")} | {
    f"{MISS}{place}": f"{MISS}DM_{place}" for place in ("L_MEM", "FR_MEM", "L_L2", "NR_L2", "NR_L3", "FR_L2", "FR_L3")}
PAGES = 2000


def count(folder, events, env):
    result = run([workload("cpu_work"), "threads", 1, PAGES], folder, {**preloaded(run_counters=events), **env})
    return only_process(folder).info["run"]["counters"], messages(result)


def write_list(path, events):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([["Device", "Name", "Code", "Description"], *(["cpu", *event] for event in events)])


def published_changes():
    sections = {}
    for line in (reference_data() / "events" / "monaka-changes.txt").read_text().splitlines():
        if line.endswith("events:"):
            names = sections[line.split()[0]] = []
        elif line.startswith("- "):
            names.append(line[2:].strip())
    return sections


@pytest.mark.parametrize("names", [MONAKA, {new: old for old, new in MONAKA.items()}], ids=["old", "new"])
def test_all_ten_monaka_events_count_under_the_name_that_papi_lacks(tmp_path, names):
    # Each needs a native event of its own, or PAPI would take them for one.
    natives = [f"{event}:u=1{mode}" for event in (FAULTS, "perf::FAULTS", "perf::MINOR-FAULTS",
                                                  "perf::PERF_COUNT_SW_PAGE_FAULTS",
                                                  "perf::PERF_COUNT_SW_PAGE_FAULTS_MIN") for mode in ("", ":k=0")]
    env = define_events(tmp_path / "events.csv", "EVENT", dict(zip(names.values(), natives)))
    if run(["papi_component_avail"], tmp_path, env, status=None).returncode < 0:
        pytest.skip("this PAPI crashes on a file of user events, even without pmctap")
    counters, notes = count(tmp_path, ",".join(names), env)
    assert list(counters) == list(names) and min(counters.values()) >= PAGES
    assert all(any(f"{asked} as {known};" in note for note in notes) for asked, known in names.items())


def test_users_add_renames_and_removals(tmp_path):
    (tmp_path / "pmctap").mkdir()
    (tmp_path / "pmctap" / "renames.txt").write_text(f"OLD_FAULTS => {FAULTS}\r\n")
    (tmp_path / "site.txt").write_text("GONE => removed # the erratum of May\n")
    env = {"XDG_CONFIG_HOME": tmp_path, "PMCTAP_RENAMES": tmp_path / "site.txt"}
    counters, notes = count(tmp_path, "OLD_FAULTS:u=1,GONE", env)
    assert list(counters) == ["OLD_FAULTS:u=1"] and counters["OLD_FAULTS:u=1"] >= PAGES
    assert any("GONE: the event was removed (the erratum of May)" in note for note in notes)


def test_everything_that_list_cpu_shows_can_be_counted(tmp_path):
    listing = run([PMCTAP, "list", "--cpu", "^PAPI_|^perf::.*(CLOCK|FAULTS|CYCLES|SWITCHES)$"], tmp_path).stdout
    names = [line.strip() for line in listing.splitlines() if line.startswith("  ") and line[2] != " "]
    assert FAULTS in names and CLOCK in names
    run([PMCTAP, "run", "--strict", "--passes", "replay", "--run-counters", ",".join(names), "--", "true"], tmp_path)


def test_a_saved_list_has_the_kernels_codes_and_shows_a_rename(tmp_path):
    run([PMCTAP, "list", "--cpu", "--save", "old.csv"], tmp_path)
    assert {row["Name"]: row["Code"] for row in read_rows(tmp_path / "old.csv")}[FAULTS] == "1:0x2"
    (tmp_path / "new.csv").write_text((tmp_path / "old.csv").read_text().replace(FAULTS, "perf::PAGE-MISSES"))
    assert run([PMCTAP, "list", "--diff", "old.csv", "new.csv"], tmp_path).stdout == (
        f"Renamed events:\n- {FAULTS} => perf::PAGE-MISSES\n0 removed, 0 added, 1 renamed, 0 re-described\n")


def test_gpus_are_compared_by_block_and_event(tmp_path):
    for arch in ("gfx90a", "gfx942"):
        run([PMCTAP, "list", "--arch", arch, "--save", arch], tmp_path)
    assert "- TCC_EA_RDREQ => TCC_EA0_RDREQ\n" in run([PMCTAP, "list", "--diff", "gfx90a", "gfx942"], tmp_path).stdout


def test_monakas_published_changes_are_found_again(tmp_path):
    changes = published_changes()
    renames = dict(line.split(" => ") for line in changes["Renamed"])
    assert renames == MONAKA
    write_list(tmp_path / "old", [("SAME", 1, "text"), *((name, name, "text") for name in changes["Removed"]),
                                  *((name, name, "text") for name in [*renames, *changes["Description"]])])
    write_list(tmp_path / "new", [*((name, name, "new text") for name in changes["Added"] + changes["Description"]),
                                  *((new, old, "new text") for old, new in renames.items()), ("SAME", 1, "text")])
    lines = run([PMCTAP, "list", "--diff", "old", "new"], tmp_path).stdout.splitlines()
    assert lines[-1] == "1 removed, 14 added, 10 renamed, 117 re-described"
    assert [line[2:] for line in lines if line.startswith("- ")] == sum(changes.values(), [])


def test_each_kind_of_change_is_told_apart_and_the_report_serves_as_renames(tmp_path):
    write_list(tmp_path / "old", [("GONE", 1, ""), ("OLD_FAULTS", 2, "a"), ("WORDS", 3, "a"), ("MOVED", 4, "a  b")])
    write_list(tmp_path / "new", [("NEW", 5, ""), (FAULTS, 2, "b"), ("WORDS", 3, "b"), ("moved", 6, "a b")])
    report = run([PMCTAP, "list", "--diff", "old", "new"], tmp_path).stdout
    assert report.splitlines()[-1] == "1 removed, 1 added, 1 renamed, 1 re-described, 1 re-coded"
    (tmp_path / "changes").write_text(report)
    counters, notes = count(tmp_path, "OLD_FAULTS,GONE", {"PMCTAP_RENAMES": tmp_path / "changes"})
    assert list(counters) == ["OLD_FAULTS"] and any("was removed" in note for note in notes)


def test_a_file_that_is_no_saved_list_is_refused(tmp_path):
    (tmp_path / "notes").write_text("a,b\n1,2\n")
    assert "pmctap list --save" in run([PMCTAP, "list", "--diff", "notes", "notes"], tmp_path, status=2).stderr
