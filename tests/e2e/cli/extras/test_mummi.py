"""MuMMI's rows, from its pages and from a job's totals."""
import csv
import json

import pytest

from cpu_support import CLOCK, FAULTS, define_events, node_drawing_250_watts, write_tree
from generated_results import write_process
from harness import PMCTAP, PMCTAP_MPIRUN, mpirun, processes, reference_data, run, workload


def export(folder, path, *options):
    result = run([PMCTAP, "export", path, "--format", "mummi", *options], folder)
    papi_header, papi, eamom_header, eamom = csv.reader(result.stdout.splitlines())
    return dict(zip(papi_header, papi, strict=True)), dict(zip(eamom_header, eamom, strict=True)), result


def filled_events(row):
    return {name: float(value) for name, value in row.items() if name.startswith(("papi_", "unplaced_")) and value}


def page(name):
    """The path, and the PAPI header, PAPI row, E-AMOM header and E-AMOM row as lists of words."""
    path = reference_data() / "mummi" / name
    lines = [line.replace("|", " ").split() for line in path.read_text().splitlines()]
    return path, [words for words in lines if len(words) > 20 and words[0] != "---"]


@pytest.mark.parametrize("only_papi_row", [False, True])
def test_pmlbs_43_rates_follow_from_its_counts(tmp_path, only_papi_row):
    path, (papi_header, papi_row, eamom_header, eamom_row) = page("pmlb-systemg.txt")
    if only_papi_row:
        path = tmp_path / "row.txt"
        path.write_text(" ".join(papi_header) + "\n" + " ".join(papi_row))
    papi, eamom, result = export(tmp_path, path, "--missing", "papi_l3_tcm")
    assert (list(papi), list(eamom)) == (papi_header, eamom_header)
    expected = dict(zip(eamom_header[1:44], map(float, eamom_row[1:44])))
    assert filled_events(eamom) == pytest.approx(expected, abs=1e-11, rel=0)
    assert ("198.793723 s" in result.stderr) != only_papi_row
    assert (eamom["power_sys"], eamom["num_mpi"]) == (("", "") if only_papi_row else ("285.5452", "1"))


def test_a_lost_cell_is_not_guessed_from_the_machines_name(tmp_path):
    _, eamom, result = export(tmp_path, page("pmlb-systemg.txt")[0])
    assert list(filled_events(eamom)) == ["papi_tot_cyc", *(f"unplaced_{place}" for place in range(1, 43))]
    assert "--missing" in result.stderr


def test_gtcs_19_rates_stand_under_no_guessed_name(tmp_path):
    path, (_, _, _, eamom_row) = page("gtc-mira.md")
    _, eamom, result = export(tmp_path, path)
    rates = filled_events(eamom)
    assert list(rates) == ["papi_tot_cyc", *(f"unplaced_{place}" for place in range(1, 19))]
    assert list(rates.values()) == pytest.approx([float(rate) for rate in eamom_row[1:20]], abs=1e-11, rel=0)
    assert "1121.226576 s" in result.stderr and "--missing" in result.stderr
    assert (eamom["power_mem"], eamom["num_mpi"], eamom["num_omppn"]) == ("8.081295", "128", "2")
    (tmp_path / "again.csv").write_text(result.stdout)
    assert export(tmp_path, "again.csv")[2].stdout == result.stdout


def test_a_real_job_gives_both_rows_and_they_read_back(tmp_path):
    env = define_events(tmp_path / "presets.csv", "PRESET", {"PAPI_TOT_CYC": CLOCK, "PAPI_TLB_DM": FAULTS})
    env |= {"OMP_NUM_THREADS": 3, **node_drawing_250_watts(tmp_path)}
    result = run([PMCTAP_MPIRUN, "--run-counters", "mummi", "--", *mpirun("mpich", 2), workload("mpi_ranks.mpich"),
                  "--pages", 5000], tmp_path, env)
    ranks = [process.info for process in processes(tmp_path / "pmctap-out")]
    assert len(ranks[0]["not_counted"]) == 42 and result.stderr.count("PAPI_HW_INT") == 1
    cycles, misses = (sum(rank["run"]["counters"][event] for rank in ranks) / 2
                      for event in ("PAPI_TOT_CYC", "PAPI_TLB_DM"))

    papi, eamom, result = export(tmp_path, "pmctap-out")
    assert filled_events(papi) == {"papi_tot_cyc": cycles, "papi_tlb_dm": misses}
    assert filled_events(eamom) == pytest.approx({"papi_tot_cyc": 1, "papi_tlb_dm": misses / cycles})
    assert float(eamom["nruntime"]) * cycles == pytest.approx(max(rank["run"]["seconds"] for rank in ranks))
    assert float(eamom["power_sys"]) == pytest.approx(250)
    assert [eamom[name] for name in ("power_cpu", "power_mem", "num_mpi", "num_omppn")] == ["", "", "2", "3"]
    (tmp_path / "again.csv").write_text(result.stdout)
    assert export(tmp_path, "again.csv")[2].stdout == result.stdout


def test_ranks_are_averaged_wrappers_added_and_killed_ranks_left_out(tmp_path):
    def measured(seconds, watts, **counters):
        return {"seconds": seconds, "counters": counters, "energy": {"cpu": {"watts": watts}}}

    for pid, rank, host, totals in [(1, 0, "a", measured(10, 100, PAPI_TOT_CYC=100)),
                                    (2, 0, "a", measured(9, 999, PAPI_TOT_CYC=3900)),
                                    (3, 1, "b", measured(8, 200, PAPI_TOT_INS=1000)), (4, 2, "b", {})]:
        write_process(tmp_path, rank=rank, ranks=3, pid=pid, host=host, devices=[], finished=bool(totals),
                      run={"pass": 0, "pass_count": 2, **totals})
    papi, eamom, result = export(tmp_path, ".")
    assert filled_events(papi) == {"papi_tot_cyc": 4000, "papi_tot_ins": 1000}
    assert [eamom[name] for name in ("papi_tot_ins", "nruntime", "power_cpu")] == ["0.25", "0.0025", "150"]
    assert "1 rank ended before" in result.stderr


def test_a_folder_without_totals_is_refused_with_the_remedy(tmp_path):
    write_tree(tmp_path, {"a-1/process.json": json.dumps({"format_version": 1, "pid": 1, "finished": True})})
    result = run([PMCTAP, "export", ".", "--format", "mummi"], tmp_path, status=2)
    assert result.stdout == "" and "--run-counters mummi" in result.stderr


def test_a_selection_is_refused_and_not_ignored(tmp_path):
    (tmp_path / "page.txt").write_text("frequency papi_tot_cyc papi_tot_ins\n2.5 100 50\n")
    assert export(tmp_path, "page.txt")[1]["papi_tot_ins"] == "0.5"
    result = run([PMCTAP, "export", "page.txt", "--format", "mummi", "--ranks", "0"], tmp_path, status=2)
    assert result.stdout == "" and "--ranks cannot select from a MuMMI row" in result.stderr
