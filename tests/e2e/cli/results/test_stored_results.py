"""Results that have lain on disk: run again, copied, partly removed, cut short or edited."""
import json
import shutil

import pytest

from generated_results import MI100, cells, pmctap, read_back, row, write_process
from harness import read_rows, run

LATER = {"run_id": "later", "start_time": "2026-01-02T00:00:00Z"}


def merge(out, *options, status=0):
    return pmctap("merge", out, *options, cwd=out.parent, status=status).stderr


def table(out, *names):
    return cells(read_rows(out / "pmc_perf.csv"), *names)


def judge(path, status):
    return pmctap("check", path, "--baseline", "base.json", "--update", cwd=path.parent, status=status)


def test_the_newest_run_of_a_command_is_read_whatever_was_merged(out):
    write_process(out, [row(0, A=2)], rank=0, ranks=1, pid=1, **LATER)
    for rank in (0, 1):
        write_process(out, [row(0, A=1, B=1)], rank=rank, ranks=3, pid=5 + rank, warnings=["of the old run"])
    for options, joined in [([], ["2"]), (["--runs", "all"], ["1", "1", "2"]), ([], ["2"])]:
        merge(out, *options)
        assert table(out, "A") == joined
        values, said = read_back(out)
        assert values == ["2"] and "holds 2 runs" in said and "--runs all" in said and "partial" not in said
        assert read_back(out, "--runs", "all")[0] == ["1", "1", "2"]
        values, said = read_back(out / "pmc_perf.csv")
        assert values == joined and "out of date" not in said
    assert "of the old run" not in merge(out) and "B" not in read_rows(out / "pmc_perf.csv")[0]
    assert sorted(path.name for path in out.glob("*.csv")) == ["pmc_perf.csv", "sysinfo.csv"]


@pytest.mark.parametrize("options, calls", [([], 1), (["--runs", "all"], 3)])
def test_report_check_and_model_choose_alike(out, options, calls):
    write_process(out, [row(0, A=1), row(1, A=1)], pid=1)
    write_process(out, [row(0, A=2)], pid=2, **LATER)
    assert f" {calls} dispatch" in pmctap("report", out, *options, cwd=out).stdout
    pmctap("check", out, "--baseline", "base.json", "--update", *options, cwd=out.parent)
    assert json.loads((out.parent / "base.json").read_text())["kernels"][0]["calls"] == calls
    assert f"{calls} can be used" in pmctap("model", out, "--target", "duration_ns", *options, cwd=out, status=2).stderr


def test_a_test_suite_is_read_together_and_each_test_once(out):
    for pid, test in enumerate("aba", 1):
        write_process(out, [row(0, A=pid)], pid=pid, run_id=f"run{pid}", command=["./test", test])
    assert "only the newest of each command" in merge(out)
    assert table(out, "Run_ID", "A") == [("run2", "2"), ("run3", "3")]


def test_the_tables_of_an_older_run_do_not_stay_beside_the_new_one(out):
    write_process(out, [row(0, SQ_LEVEL_WAVES=0, SQ_ACCUM_PREV_HIRES=9)], levels=["SQ_LEVEL_WAVES"], run={"seconds": 1})
    merge(out)
    assert len(list(out.glob("*.csv"))) == 4
    write_process(out, [row(0, A=2)], pid=8, **LATER)
    merge(out)
    assert sorted(path.name for path in out.glob("*.csv")) == ["pmc_perf.csv", "sysinfo.csv"]


def test_an_older_run_that_only_the_table_still_has_is_kept_and_spoils_nothing(out):
    old = write_process(out, [row(0, A=1)])
    merge(out)
    shutil.rmtree(old)
    write_process(out, [row(0, A=2)], **LATER)
    judge(out, 0)
    merge(out)
    assert (table(out, "A"), cells(read_rows(out / "pmc_perf.1.csv"), "A")) == (["2"], ["1"])


def cut_last_row(folder):
    lines = (folder / "pmc_perf_0.csv").read_text().splitlines(keepends=True)
    (folder / "pmc_perf_0.csv").write_text("".join(lines[:-1]))


@pytest.mark.parametrize("damage", [shutil.rmtree, cut_last_row, lambda folder: (folder / "process.json").unlink()])
def test_what_a_process_folder_has_lost_is_noticed_and_stays_in_the_table(out, damage):
    folders = [write_process(out, [row(0, A=pid), row(1, A=pid)], pid=pid) for pid in (1, 2)]
    merge(out)
    damage(folders[1])
    assert "the export is partial" in read_back(out)[1]
    judge(out, 3)
    assert "stays as it was" in merge(out)
    assert read_back(out / "pmc_perf.csv") == (["1", "1", "2", "2"], "")


def test_new_rows_do_not_hide_a_folder_that_has_gone(out):
    folders = [write_process(out, [row(0, A=pid)], pid=pid) for pid in (1, 2)]
    merge(out)
    shutil.rmtree(folders[0])
    write_process(out, [row(0, A=3), row(1, A=3)], pid=3)
    assert "pid 1, whose folder has gone" in read_back(out)[1]
    assert "are not joined" in merge(out, status=2)
    assert table(out, "A") == ["1", "2"]
    (out / "pmc_perf.csv").unlink()
    assert "partial" not in merge(out)
    assert table(out, "A") == ["2", "3", "3"]


def test_a_replay_pass_that_has_gone_is_noticed(out):
    folders = [write_process(out, [row(0, **{"AB"[number]: 1})], pid=10 * number + process + 1, replay_pass=number,
                             pass_count=2) for number in (0, 1) for process in (0, 1)]
    merge(out)
    shutil.rmtree(folders[-1])
    assert "1 has gone" in merge(out)
    assert table(out, "B") == ["1", "1"]


def test_a_loss_in_a_hosts_own_folder_is_noticed_from_above(out):
    folders = [write_process(out / host, [row(0, A=1)], pid=7, host=host) for host in ("a", "b")]
    merge(out / "a")
    merge(out / "b")
    assert read_back(out) == (["1", "1"], "")
    shutil.rmtree(folders[1])
    assert "b/pmc_perf.csv has 1 row that" in read_back(out)[1]


def test_a_copied_process_counts_once_by_its_fuller_copy(out):
    folder = write_process(out / "b", [row(0, A=1), row(1, A=2)])
    shutil.copytree(folder, out / "b" / "saved")
    cut_last_row(shutil.copytree(folder, out / "a" / folder.name))
    values, said = read_back(out)
    assert values == ["1", "2"] and "a/node-7 is a copy of" in said and "partial" not in said


def test_a_program_that_executes_itself_is_no_copy(out):
    write_process(out, [row(0, A=1)]).rename(out / "node-7.1")
    write_process(out, [row(0, ns=600, A=2)])
    assert read_back(out) == (["2", "1"], "")


def test_the_names_of_call_sites_outlive_the_binary(out, tmp_path):
    (tmp_path / "app.c").write_text("\nint main(void) { return 0; }\n")
    run(["cc", "-g", "-Wl,--build-id=0xabcdef12", "app.c", "-o", "app"], cwd=tmp_path)
    [address] = [line.split()[0] for line in run(["nm", "app"], cwd=tmp_path).stdout.splitlines()
                 if line.endswith(" main")]
    site = f"{tmp_path}/app@abcdef12+0x{address}"
    write_process(out, [row(0, A=1, Call_Site=site)], pid=1)
    merge(out)
    [name] = table(out, "Call_Site")
    assert name.startswith("main at ") and name.endswith("app.c:2")
    (tmp_path / "app").unlink()
    write_process(out, [row(5, A=1, Call_Site=site)], pid=2)
    assert "app.c:2" in pmctap("report", out, "--by", "site", "--format", "csv", cwd=out).stdout
    assert "stay addresses" not in merge(out)
    assert table(out, "Call_Site") == [name, name]
    write_process(out, [row(0, A=1, Call_Site="/gone@01+0x10")], pid=3, **LATER)
    merge(out)
    merge(out, "--runs", "all")
    assert table(out, "Call_Site") == [name, name, "gone+0x10"]


def test_several_gpu_models_get_a_warning_that_quiet_does_not_hide(out):
    write_process(out, [row(0, A=1)], pid=1)
    write_process(out, [row(0, A=1)], pid=2, devices=[{**MI100, "arch": "gfx90a", "product": "Other GPU"}])
    assert "can describe only one, Test GPU (gfx908)" in merge(out, "--quiet")
