"""pmctap merge, on generated process folders."""
import json
import random
import shutil

from generated_results import LEADING, TIMES, cells, exported, pmctap, row, write_journal, write_process, write_table
from harness import PMCTAP, read_rows, run


def merge(out, name="pmc_perf.csv"):
    said = pmctap("merge", out.name, cwd=out.parent).stderr
    return read_rows(out / name), said


def test_one_process_joins_to_its_own_bytes(out):
    folder = write_process(out, [row(i, kernel='k<"a, b">\n(int)', A=2**64 - 1, B="0.1") for i in range(3)])
    _, said = merge(out)
    assert (out / "pmc_perf.csv").read_bytes() == (folder / "pmc_perf_0.csv").read_bytes()
    assert said == "pmctap: 3 rows in out/pmc_perf.csv; on Test GPU\n"


def test_rows_come_out_sorted_by_rank_and_dispatch_whatever_their_order(out):
    for rank in (10, 2, 0):
        order = list(range(3000))
        random.Random(rank).shuffle(order)
        write_process(out, [row(i, A=rank * 10000 + i) for i in order[:2000]],
                      [row(i, A=rank * 10000 + i, Region="solve") for i in order[2000:]], rank=rank, pid=50 - rank)
    rows, _ = merge(out)
    assert cells(rows, "MPI_Rank", "Dispatch_ID", "A") == [
        (str(rank), str(i), str(rank * 10000 + i)) for rank in (0, 2, 10) for i in range(3000)]
    assert list(rows[0]) == LEADING + ["A"] + TIMES + ["Region", "MPI_Rank", "Host"]


def test_more_ranks_than_open_files(out):
    for rank in range(200):
        write_process(out, [row(0, A=rank)], rank=rank, ranks=200, pid=rank + 1, warnings=["no PAPI"])
    said = run(["prlimit", "--nofile=16", PMCTAP, "merge", "out"], cwd=out.parent).stderr
    assert cells(read_rows(out / "pmc_perf.csv"), "A") == [str(rank) for rank in range(200)]
    assert said.splitlines() == ["pmctap: no PAPI", "pmctap: 200 rows from 200 ranks in out/pmc_perf.csv; on Test GPU"]


def test_rotated_passes_leave_empty_cells_and_name_kernels_that_ran_too_seldom(out):
    write_process(out, [row(0, A=1), row(2, A=3), row(3, kernel="once", A=4)], [row(1, B=2)], pass_count=2,
                  counted=["B", "A"])
    rows, said = merge(out)
    assert cells(rows, "A", "B", "Pass") == [("1", "", "0"), ("", "2", "1"), ("3", "", "0"), ("4", "", "0")]
    assert list(rows[0])[17:19] == ["B", "A"]
    assert "1 kernel ran too seldom for all passes: once got 1 of 2; --passes kernel or replay" in said


def test_the_joined_table_has_no_wholly_empty_column(out):
    write_process(out, [row(0, A=1, Ratio="", Flags="")], pass_count=2, counted=["A", "Ratio", "Never"])
    rows, said = merge(out)
    assert list(rows[0]) == LEADING + ["A"] + TIMES + ["Pass"]
    assert "no column for Never" in said and "leaves out Ratio" in said


def test_each_rank_of_passes_ranks_shows_its_pass(out):
    write_process(out, [row(0, A=1)], rank=0, ranks=2, passes="ranks", pass_count=3, counted=["A", "B", "C"])
    second = write_process(out, [row(0, B=2)], rank=1, ranks=2, passes="ranks", pass_count=3, pid=8)
    (second / "process.json").write_text((second / "process.json").read_text().replace('"pass": 0', '"pass": 1'))
    rows, said = merge(out)
    assert cells(rows, "MPI_Rank", "Pass", "A", "B") == [("0", "0", "1", ""), ("1", "1", "", "2")]
    assert "no column for C" in said and "needs a rank for each pass" in said


def test_a_killed_rank_is_named_with_its_missing_rows_and_its_kernel_in_flight(out):
    write_process(out, [row(0, A=1)], rank=0, ranks=6)
    folder = write_process(out, [row(i, A=1) for i in range(3)], rank=1, ranks=6, pid=8, finished=False, rows_written=0)
    table = folder / "pmc_perf_0.csv"
    table.write_bytes(table.read_bytes()[:-3])
    write_journal(folder, begun=5, dispatch=4, kernel="hangs()")
    write_process(out, [row(0, A=1)], rank=4, ranks=6, pid=9)
    rows, said = merge(out)
    assert cells(rows, "MPI_Rank", "Dispatch_ID") == [("0", "0"), ("1", "0"), ("1", "1"), ("4", "0")]
    assert "rank 1 (out/rank1-node-8) did not finish" in said
    assert "3 of 5 rows are missing; in flight: hangs() (Dispatch_ID 4)" in said
    assert "ranks 2-3,5 of 6 left no results" in said
    assert "partial: 3 missing" in said


def test_ranks_that_were_not_selected_are_not_missed(out):
    write_process(out, [row(0, A=1)], rank=2, ranks=8, selected_ranks="2")
    assert merge(out)[1] == "pmctap: 1 row from 1 rank in out/pmc_perf.csv; on Test GPU\n"


def test_damage_costs_only_the_rows_that_it_touches(out):
    table = write_process(out, [row(i, A=i) for i in range(4)], rank=0) / "pmc_perf_0.csv"
    lines = table.read_bytes().split(b"\n")
    table.write_bytes(b"\n".join(lines[:2] + [b"\0" * 40] + lines[3:]))
    (write_process(out, [row(0, A=9)], rank=1, pid=8) / "process.json").write_text('{"format_ver')
    (write_process(out, [row(0, A=7)], rank=2, pid=9, finished=False) / "pmc_perf_0.csv").write_text("Dispatch_ID,Ker")
    rows, said = merge(out)
    assert cells(rows, "MPI_Rank", "A") == [("0", "0"), ("0", "2"), ("0", "3"), ("1", "9")]
    assert "1 of 4 rows is missing" in said and "has no readable process.json" in said and "did not finish" in said


def replay(out, *passes, **info):
    for number, rows in enumerate(passes):
        write_process(out, rows, pid=10 + number, replay_pass=number, pass_count=len(passes), **info)


def test_replay_joins_on_kernel_grid_and_occurrence_not_on_position(out):
    replay(out, [row(0, "a", A=1), row(1, "b", A=2), row(2, "a", A=3), row(3, "a", 64, A=4)],
           [row(0, "a", 64, B=40), row(1, "a", B=10, ns=9), row(2, "a", B=30), row(3, "b", B=20)])
    rows, said = merge(out)
    assert cells(rows, "Dispatch_ID", "A", "B") == [
        ("0", "1", "10"), ("1", "2", "20"), ("2", "3", "30"), ("3", "4", "40")]
    assert int(rows[0]["End_Timestamp"]) - int(rows[0]["Start_Timestamp"]) == 500
    assert "Pass" not in rows[0] and "differ in order" in said and "partial" not in said


def test_replay_keeps_and_names_dispatches_without_a_partner(out):
    replay(out, [row(0, "a", A=1), row(1, "b", 100, A=2)], [row(0, "a", B=10), row(1, "b", 200, B=20)],
           [row(0, "b", 200, C=200), row(1, "a", C=100), row(2, "a", C=300)])
    rows, said = merge(out)
    assert cells(rows, "Kernel_Name", "Grid_Size", "A", "B", "C", "Pass") == [
        ("a", "1024", "1", "10", "100", "0"), ("b", "100", "2", "", "", "0"), ("b", "200", "", "20", "200", "1"),
        ("a", "1024", "", "", "300", "2")]
    assert "Dispatch_ID 1 of pass 0, b with grid 100, is not in pass 1" in said and "3 of 4 rows lack a pass" in said


def test_replay_of_random_runs_keeps_every_value_and_pairs_only_like_dispatches(out):
    chance = random.Random(1)
    runs = [[(chance.choice("abc"), chance.choice([64, 128])) for _ in range(chance.randrange(900, 1100))]
            for _ in "ABC"]
    expected = {}
    for name, launches in zip("ABC", runs):
        seen = {}
        for number, launch in enumerate(launches):
            seen[launch] = seen.get(launch, 0) + 1
            expected.setdefault((*launch, seen[launch]), dict.fromkeys("ABC", ""))[name] = str(number)
    replay(out, *[chance.sample([row(i, *launch, **{name: i}) for i, launch in enumerate(launches)], len(launches))
                  for name, launches in zip("ABC", runs)])
    assert sorted(cells(merge(out)[0], "Kernel_Name", "Grid_Size", *"ABC")) == sorted(
        (kernel, str(grid), *values.values()) for (kernel, grid, _), values in expected.items())


def test_replay_passes_with_their_own_filters_pair_on_dispatch_id(out):
    replay(out, [row(0, A=1), row(1, A=2)], [row(1, B=20), row(2, B=30)], own_selection=True)
    rows, said = merge(out)
    assert cells(rows, "Dispatch_ID", "A", "B") == [("0", "1", ""), ("1", "2", "20"), ("2", "", "30")]
    assert "partial" not in said


def test_replay_never_joins_across_ranks_and_names_an_absent_pass(out):
    for pid, (rank, number, name) in enumerate([(1, 0, "A"), (0, 0, "A"), (0, 1, "B"), (1, 1, "B")], 1):
        write_process(out, [row(0, **{name: rank})], rank=rank, ranks=2, pid=pid, replay_pass=number, pass_count=3)
    rows, said = merge(out)
    assert cells(rows, "MPI_Rank", "A", "B") == [("0", "0", "0"), ("1", "1", "1")]
    assert "replay pass 2 (counted from 0) left no results" in said


def test_a_metric_that_spans_passes_is_computed_after_the_join(out):
    replay(out, [row(0, A=1), row(1, A=1)], [row(0, B=4), row(1, B=0)], counted=["Share", "A", "B"],
           joined_metrics=[{"name": "Share", "arch": "gfx908", "formula": "A / B"}])
    assert cells(merge(out)[0], "Share") == ["0.25", ""]


def test_each_level_counter_keeps_its_own_accumulator_in_a_file_with_every_row(out):
    for number, level in enumerate(["SQ_LEVEL_WAVES", "SQ_IFETCH_LEVEL"]):
        rows = [row(i, SQ_WAVES=number, **{level: 0}, SQ_ACCUM_PREV_HIRES=10 * number + i) for i in range(2 - number)]
        write_process(out, rows, pid=10 + number, replay_pass=number, pass_count=2, levels=[level])
    unjoined = exported(out, out.parent)
    rows, _ = merge(out)
    assert "SQ_ACCUM_PREV_HIRES" not in rows[0]
    assert cells(read_rows(out / "SQ_LEVEL_WAVES.csv"), "SQ_WAVES", "SQ_ACCUM_PREV_HIRES") == [("0", "0"), ("0", "1")]
    assert cells(read_rows(out / "SQ_IFETCH_LEVEL.csv"), "SQ_WAVES", "SQ_ACCUM_PREV_HIRES") == [("1", "10"), ("", "")]
    assert exported(out, out.parent) == unjoined
    assert cells(unjoined, "SQ_IFETCH_LEVEL_ACCUM") == ["10", "None"]


def test_sysinfo_has_the_figures_that_rocprof_compute_records_for_an_mi100(out):
    write_process(out, [row(0, A=1)])
    [sysinfo], _ = merge(out, "sysinfo.csv")
    expected = dict(gpu_model="MI100", gpu_arch="gfx908", cu_per_gpu="120", se_per_gpu="8", sqc_per_gpu="64",
                    max_sclk="1502", max_mclk="1200", total_l2_chan="32", num_xcd="1", num_hbm_channels="32",
                    hbm_bw="1228.8", gpu_l1="16", gpu_l2="8192")
    assert {name: sysinfo[name] for name in expected} == expected


def test_a_newer_format_is_refused_and_the_old_table_stays(out):
    write_process(out, [row(0, A=1)])
    before, _ = merge(out)
    write_process(out, [row(0, A=2)], pid=8, format_version=2, pmctap_version="9.0.0")
    for command in (["merge"], ["export", "--format", "long"]):
        assert "format_version 2 is newer" in pmctap(*command, out, cwd=out.parent, status=2).stderr
    assert read_rows(out / "pmc_perf.csv") == before


def test_a_full_disk_leaves_the_old_table_and_no_scraps(out):
    write_process(out, [row(0, A=1)])
    before, _ = merge(out)
    write_process(out, [row(i, A=1) for i in range(100)], pid=8)
    names = sorted(out.iterdir())
    result = run(["sh", "-c", 'trap "" XFSZ; ulimit -f 4; exec "$0" merge out', PMCTAP], cwd=out.parent, status=2)
    assert "cannot write out/pmc_perf.csv" in result.stderr
    assert (read_rows(out / "pmc_perf.csv"), sorted(out.iterdir())) == (before, names)


def test_readers_notice_a_stale_join_and_remember_a_partial_one(out):
    write_process(out, [row(0, A=1)], rank=0, ranks=3)
    merge(out)
    late = write_process(out, [row(0, A=2)], rank=1, ranks=3, pid=8)
    assert cells(exported(out, out.parent), "A") == ["1", "2"]
    assert "out of date" in pmctap("export", out / "pmc_perf.csv", "--format", "long", cwd=out).stderr
    merge(out)
    shutil.rmtree(late)
    shutil.rmtree(out / "rank0-node-7")
    assert "rank 2 of 3 left no results" in pmctap("export", out, "--format", "long", cwd=out).stderr


def test_a_table_keeps_its_gaps_as_codes_and_as_sentences(out):
    write_process(out, [row(0, A=1)], rank=0, ranks=3, rows_lost=2)
    _, said = merge(out)
    sentences = ["rank 0 (out/rank0-node-7) is not whole: 2 of 3 rows are missing", "ranks 1-2 of 3 left no results"]
    [sysinfo] = read_rows(out / "sysinfo.csv")
    gaps = json.loads(sysinfo["pmctap_gaps"])["gaps"]
    assert [(gap["code"], gap["rows_missing"], gap["count"]) for gap in gaps] == [
        ("rows_lost", 2, 0), ("absent_ranks", 0, 2)]
    shutil.rmtree(out / "rank0-node-7")
    from_codes = {**sysinfo, "pmctap_missing": ""}
    unknown_code = {**sysinfo, "pmctap_gaps": sysinfo["pmctap_gaps"].replace("rows_lost", "of_a_later_release")}
    no_codes = {name: cell for name, cell in sysinfo.items() if name != "pmctap_gaps"}
    for description in from_codes, unknown_code, no_codes:
        write_table(out / "sysinfo.csv", [description])
        read = pmctap("export", "out", "--format", "long", cwd=out.parent).stderr
        assert all(sentence in said and sentence in read for sentence in sentences)


def test_a_folder_without_results_is_refused(out):
    assert "is no folder" in pmctap("merge", out, cwd=out.parent, status=2).stderr
    out.mkdir()
    assert "nothing to merge" in pmctap("merge", out, cwd=out.parent, status=2).stderr


def test_a_queued_loop_that_was_killed_names_its_kernel_once(tmp_path):
    folder = write_process(tmp_path / "out", [row(0, TCC_WRITE=1)], finished=False)
    write_journal(folder, begun=7, dispatch=1, kernel="step()", count=6)
    assert "in flight: step() (Dispatch_ID 1) and 5 more\n" in pmctap("merge", "out", cwd=tmp_path).stderr
