"""pmctap model on runs that were generated from known formulas, and on a board's measured power."""
import csv
import json
import math
import random
import statistics

import pytest

from generated_results import pmctap, row, write_process, write_table
from harness import PMCTAP, reference_data, run

TRUE = {"c03": 2.0, "c07": 0.5, "c11": 4.0}
VOLTS = {0.6: 0.8, 1.0: 0.85, 1.4: 0.95, 1.8: 1.1, 2.2: 1.3}


def save(path, rows, separator=","):
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=separator)
        writer.writeheader()
        writer.writerows(rows)
    return path


def fit(folder, rows, *options, target="power"):
    table = save(folder / "runs.csv", rows)
    result = pmctap("model", table, "--target", target, "--format", "json", *options, cwd=folder)
    return {**json.loads(result.stdout), "said": result.stderr}


def refusal(folder, rows, *options):
    result = pmctap("model", save(folder / "runs.csv", rows), "--target", "power", *options, cwd=folder, status=2)
    assert result.stdout == ""
    return result.stderr


def coefficients(model):
    return {term["term"]: term["coefficient"] for term in model["terms"]}


def names(model):
    return [counter["name"] for counter in model["counters"]]


def linear_runs(count=200, counters=20, noise=0.01, seed=1):
    """power = 10 + 2 c03 + 0.5 c07 + 4 c11, beside counters that do nothing."""
    chance = random.Random(seed)
    rows = [{"app": f"app{i % 20}", **{f"c{n:02}": chance.uniform(0, 10) for n in range(counters)}}
            for i in range(count)]
    for cells in rows:
        cells["power"] = (10 + sum(cells[name] * value for name, value in TRUE.items())) * chance.gauss(1, noise)
    return rows


def swept_runs(power, seed=2):
    """Thirty programs at five frequencies, with counts that are neither per second nor per cycle."""
    chance = random.Random(seed)
    rows = []
    for app in range(30):
        per_cycle = {f"c{n:02}": chance.uniform(0, 1) for n in range(12)}
        cycles = chance.uniform(1e9, 9e9)
        for frequency, volts in VOLTS.items():
            watts = power(sum(per_cycle[name] * value for name, value in TRUE.items()), frequency, volts)
            rows.append({"name": f"app{app}", "GHz": frequency, "Vdd": volts, "wall": cycles / frequency / 1e9,
                         "clk": cycles, **{name: rate * cycles for name, rate in per_cycle.items()},
                         "power": watts * chance.gauss(1, 0.002)})
    return rows


SWEEP = ["--group", "name", "--frequency", "GHz", "--cycles", "clk", "--features", "^c[0-9]"]


@pytest.mark.parametrize("count, counters", [(200, 20), (30, 44), (1000, 80)])
def test_the_true_counters_and_their_values_are_found_among_noise(tmp_path, count, counters):
    model = fit(tmp_path, linear_runs(count, counters, noise=0.01 if count > 30 else 0.002), "--rates")
    assert names(model) == ["c11", "c03", "c07"]
    assert coefficients(model) == pytest.approx({"1": 10, **TRUE}, rel=0.03)
    assert [counter["share_percent"] for counter in model["counters"]] == pytest.approx([61.5, 30.8, 7.7], abs=6)
    assert model["cv_error_percent"] < 1 and model["no_counters_error_percent"] > 20


def test_a_counter_that_only_stands_in_for_two_true_ones_is_dropped(tmp_path):
    chance = random.Random(3)
    rows = [{"both": cells["c03"] + 2 * cells["c11"] + chance.gauss(0, 1), **cells} for cells in linear_runs()]
    assert set(names(fit(tmp_path, rows, "--rates"))) == set(TRUE)


def test_a_few_readings_far_too_low_count_in_the_error_but_not_in_the_fit(tmp_path):
    rows = linear_runs()
    for cells in rows[7::67]:
        cells["power"] /= 10
    model = fit(tmp_path, rows, "--rates")
    assert coefficients(model) == pytest.approx({"1": 10, **TRUE}, rel=0.03)
    assert model["cv_error_percent"] == pytest.approx(3 * 900 / 200 + 0.8, abs=0.5)
    assert "in 3 runs power is under half" in model["said"]


def test_titles_and_a_row_of_totals_are_no_runs(tmp_path):
    rows = linear_runs(40)
    table = save(tmp_path / "t.csv", rows + [{**rows[0], "app": "Total"}])
    table.write_text("Board 7\nMeasured on Monday\n" + table.read_text())
    result = pmctap("model", table, "--target", "power", cwd=tmp_path)
    assert "from 40 runs in 20 groups" in result.stdout and "the row 'total'" in result.stderr


def test_no_coefficient_is_negative(tmp_path):
    rows = [{**cells, "power": cells["power"] + 30 - 3 * cells["c00"]} for cells in linear_runs()]
    model = fit(tmp_path, rows, "--rates")
    assert "c00" not in names(model) and all(term["coefficient"] > 0 for term in model["terms"][1:])


def test_the_published_form_wins_on_data_that_follows_it(tmp_path):
    model = fit(tmp_path, swept_runs(lambda load, f, v: 20 + 1.5 * f**3 + load * 5), *SWEEP, "--time", "wall")
    assert model["form"] == "e-amom"
    assert coefficients(model) == pytest.approx(
        {"1": 20, "f^3": 1.5, **{f"{name} / cycles": 5 * value for name, value in TRUE.items()}}, rel=0.03)


def switching_power(load, frequency, volts):
    return 3 * volts + volts**2 * frequency * (1 + load)


def test_the_voltage_form_wins_on_switching_power_and_finds_the_least_energy(tmp_path):
    rows = swept_runs(switching_power)
    model = fit(tmp_path, rows, *SWEEP, "--time", "wall", "--voltage", "Vdd")
    assert model["form"] == "voltage" and model["cv_error_percent"] < 0.25
    found = coefficients(model)
    assert [found[f"{name} * V^2 / t"] for name in TRUE] == pytest.approx([v / 1e9 for v in TRUE.values()], rel=0.02)
    energies = {f: sum(cells["power"] * cells["wall"] for cells in rows if cells["GHz"] == f) for f in VOLTS}
    curve = model["least_energy"]
    assert curve["frequency"] == min(energies, key=energies.get) == 1.0
    assert [level["energy_percent"] for level in curve["levels"]] == pytest.approx(
        [100 * energy / energies[2.2] for energy in energies.values()], abs=1.5)
    assert curve["time_exponent_measured"] and curve["time_exponent"] == pytest.approx(1)


def test_without_a_voltage_the_frequency_stands_in_for_it(tmp_path):
    rows = swept_runs(switching_power)
    model = fit(tmp_path, rows, *SWEEP)
    assert (model["form"], set(names(model))) == ("frequency", set(TRUE))
    assert model["cv_error_percent"] < fit(tmp_path, rows, *SWEEP, "--form", "e-amom")["cv_error_percent"] / 4
    assert "which allow per-second, e-amom" in refusal(tmp_path, rows, *SWEEP, "--form", "voltage")


def test_run_time_is_split_between_the_core_and_memory_and_never_explained_by_its_cycles(tmp_path):
    rows = []
    for cells, frequency in zip(linear_runs(), list(VOLTS) * 40):
        seconds = 1 + 2 * cells["c03"] / frequency + 3 * cells["c07"]
        rows.append({**cells, "frequency": frequency, "cycles": seconds * frequency, "seconds": seconds})
    model = fit(tmp_path, rows, target="seconds")
    found = {term: value for term, value in coefficients(model).items() if value > 1e-6}
    assert found == pytest.approx({"1": 1, "c03 / f": 2, "c07": 3}) and model["least_energy"] is None
    assert "leaving out power, cycles" in model["said"]


def test_energy_is_power_times_time(tmp_path):
    rows = [{**cells, "joules": cells["power"] * cells["wall"]} for cells in swept_runs(switching_power)]
    model = fit(tmp_path, rows, *SWEEP, "--time", "wall", "--voltage", "Vdd", target="joules")
    assert coefficients(model)["c11 * V^2"] == pytest.approx(4e-9, rel=0.02)
    assert model["least_energy"]["frequency"] == 1.0


def test_counters_that_only_identify_a_group_get_no_credit(tmp_path):
    """With 100 counters and 12 programs some always fit, which only selection inside each fold sees through. Now and
    then one fits all twelve by chance, which nothing can, hence the median."""
    ratios = []
    for seed in range(5):
        chance = random.Random(seed)
        apps = [{"app": n, "power": chance.uniform(50, 100), **{f"c{c}": chance.random() for c in range(100)}}
                for n in range(12)]
        rows = [{name: value * (chance.gauss(1, 0.001) if name != "app" else 1) for name, value in app.items()}
                for app in apps for _ in range(5)]
        model = fit(tmp_path, rows, "--rates", "--group", "app")
        ratios.append(model["cv_error_percent"] / model["no_counters_error_percent"])
    assert statistics.median(ratios) > 0.9


def test_a_saved_model_predicts_new_runs_with_the_error_that_it_stated(tmp_path):
    model = fit(tmp_path, linear_runs(noise=0.05), "--rates", "--save", "model.json")
    assert model["cv_error_percent"] == pytest.approx(5 * math.sqrt(2 / math.pi), rel=0.15)
    new = linear_runs(1000, noise=0.05, seed=9)
    save(tmp_path / "new.tsv", [dict(reversed(cells.items())) for cells in new], "\t")
    result = json.loads(pmctap("model", "new.tsv", "--predict", "model.json", "--format", "json", cwd=tmp_path).stdout)
    assert result["error_percent"] == pytest.approx(model["cv_error_percent"], rel=0.15)

    save(tmp_path / "one.csv", [{"c03": 1, "c07": 2, "c11": 3}, {"c03": 1000, "c07": 2, "c11": 3}])
    result = pmctap("model", "one.csv", "--predict", "model.json", "--format", "csv", cwd=tmp_path)
    first = next(csv.DictReader(result.stdout.splitlines()))
    assert float(first["predicted"]) == pytest.approx(25, rel=0.03) and first["measured"] == ""
    assert "in 1 run c03 is far above" in result.stderr


SAVED = {"format_version": 1, "target": "W", "form": "voltage", "cv_error_percent": 2.0, "columns": {"voltage": "V"},
         "terms": [{"counter": None, "coefficient": 5.0, "powers": {}, "largest": 1.0},
                   {"counter": "n", "coefficient": 0.5, "powers": {"voltage": 2.0}, "largest": 99.0}]}


@pytest.mark.parametrize("change, expected", [
    ({}, None), ({"format_version": 2}, "has format_version 2"), ({"columns": {}}, '"columns" lacks'),
    ({"terms": []}, "is no saved model"), ({"columns": {"voltage": "volts"}}, "no column 'volts'")])
def test_the_first_saved_format_stays_readable(tmp_path, change, expected):
    (tmp_path / "m.json").write_text(json.dumps({**SAVED, **change}), encoding="utf-8-sig")
    save(tmp_path / "t.csv", [{"n": 4, "V": 3}])
    result = pmctap("model", "t.csv", "--predict", "m.json", "--format", "csv", cwd=tmp_path,
                    status=2 if expected else 0)
    assert expected in result.stderr if expected else "1,,23.0,," in result.stdout


def test_what_if_moves_correlated_counters_along(tmp_path):
    rows = linear_runs(1000, noise=0)
    for cells in rows:
        cells["c07"] = (cells["c07"] + cells["c03"]) / 2
        cells["power"] = 10 + sum(cells[name] * value for name, value in TRUE.items())
    first, second = fit(tmp_path, rows, "--rates", "--what-if", "c03=-20%", "--what-if", "c00=+50%")["what_if"]
    total = {name: sum(cells[name] for cells in rows) for name in ("c03", "c07", "power")}
    link = statistics.correlation([cells["c03"] for cells in rows], [cells["c07"] for cells in rows])
    assert first["correlations"] == pytest.approx({"c07": link})
    assert first["alone_percent"] == pytest.approx(-20 * 2 * total["c03"] / total["power"])
    assert first["target_change_percent"] == pytest.approx(
        -20 * (2 * total["c03"] + link * 0.5 * total["c07"]) / total["power"])
    assert second["target_change_percent"] == 0


def test_constant_collinear_and_empty_columns_are_named(tmp_path):
    rows = [{**cells, "fixed": 7, "twice": 2 * cells["c11"], "sum": cells["c00"] + cells["c01"],
             "rare": i if i % 4 == 0 else "", "remark": "fine"} for i, cells in enumerate(linear_runs())]
    rows[4]["c03"], rows[6]["power"], rows[8]["power"] = "", "NaN", 0
    model = fit(tmp_path, rows, "--rates")
    assert (names(model), model["runs"]) == (["c11", "c03", "c07"], 197)
    assert model["counters"][0]["collinear_with"] == ["twice"]
    for part in ["fixed: constant", "rare: empty in too many", "1 run whose c03 is empty (first: run 5)",
                 "2 runs whose power is empty or not positive"]:
        assert part in model["said"]


@pytest.mark.parametrize("change, options, expected", [
    (lambda rows: rows[:7], [], "too few runs: 7"),
    (lambda rows: [{**cells, "app": i % 2} for i, cells in enumerate(rows)], ["--group", "app"], "too few groups"),
    (lambda rows: [{**cells, "power": 5} for cells in rows], [], "power is constant"),
    (lambda rows: rows[:3] + [{**rows[3], "c05": "12 k"}] + rows[4:], [], "runs.csv:5: '12 k' in column c05"),
    (list, ["--time", "c033"], "did you mean 'c03'"),
    (list, ["--group", "site"], "no column 'site'"),
    (list, ["--features", "^z"], "no column that --features matches"),
    (list, ["--features", "("], "--features '('"),
    (list, ["--what-if", "c03=-20"], "as in PAPI_L2_TCM=-20%"),
    (list, ["--what-if", "z=-20%"], "z is not among the counters"),
    (list, ["--save", "runs.csv"], "would replace what is read")])
def test_what_cannot_be_modelled_is_refused_with_the_reason(tmp_path, change, options, expected):
    assert expected in refusal(tmp_path, change(linear_runs(40)), *options)


@pytest.mark.parametrize("path", ["out", "table.csv"])
def test_a_results_dispatches_need_only_a_target(tmp_path, path):
    chance = random.Random(4)
    rows = []
    for dispatch in range(120):
        counts = {name: chance.randrange(1000) for name in ("SQ_WAVES", "TCC_MISS", "TCC_HIT")}
        ns = 2000 + 3 * counts["SQ_WAVES"] + 5 * counts["TCC_MISS"]
        rows.append(row(dispatch, kernel=f"k{dispatch % 6}", ns=ns, **counts, GRBM_GUI_ACTIVE=ns * 2))
    write_process(tmp_path / "out", rows)
    write_table(tmp_path / "table.csv", rows)
    model = json.loads(pmctap("model", path, "--target", "Duration", "--exclude-kernels", "k5", "--format", "json",
                              cwd=tmp_path).stdout)
    assert coefficients(model) == pytest.approx({"1": 2000, "SQ_WAVES": 3, "TCC_MISS": 5})
    assert (model["group"], model["groups"], model["runs"]) == ("Kernel_Name", 5, 100)


def test_polluted_dispatches_enter_no_model(tmp_path):
    rows = [row(n, f"k{n % 5}", ns=2000 + 30 * n, SQ_WAVES=10 * n + (0 if n % 3 else 777),
                Flags="" if n % 3 else "shared-gpu") for n in range(60)]
    write_process(tmp_path / "out", rows)
    result = pmctap("model", "out", "--target", "Duration", "--format", "json", cwd=tmp_path)
    assert coefficients(json.loads(result.stdout)) == pytest.approx({"1": 2000, "SQ_WAVES": 3})
    assert "20 dispatches flagged" in result.stderr


@pytest.mark.parametrize("are_runs", [False, True], ids=["dispatches", "folders"])
def test_a_metric_is_a_column_once_it_is_named(tmp_path, are_runs):
    rows = [row(n, f"k{n % 5}", ns=2000 + 7 * n, TCC_HIT=n * (n % 7 + 1), TCC_MISS=(100 - n) * (n % 7 + 1))
            for n in range(1, 21)]
    # A dispatch without requests has no hit rate of its own, and leaves that of the sums as it is.
    idle = row(99, ns=500, TCC_HIT=0, TCC_MISS=0)
    for number, part in enumerate([[one] for one in rows] if are_runs else [rows]):
        write_process(tmp_path / f"run{number}", [*part, idle], run_id=str(number))
    paths = sorted(tmp_path.glob("run*"))
    pmctap("model", *paths, "--target", "duration", "--features", "^(l2_hit_rate|memory_read)$", "--save", "model.json",
           cwd=tmp_path)
    assert coefficients(json.loads((tmp_path / "model.json").read_text())) == pytest.approx(
        {"1": 2500 if are_runs else 2000, "l2_hit_rate": 7})
    again = json.loads(pmctap("model", *paths, "--predict", "model.json", "--format", "json", cwd=tmp_path).stdout)
    assert (len(again["predictions"]), again["error_percent"]) == (20, pytest.approx(0, abs=1e-6))


def write_runs(folder, gpu_watts):
    """Output folders whose power follows a PAPI preset, and maybe a GPU counter and a software event."""
    chance = random.Random(5)
    for number in range(24):
        seconds, frequency = chance.uniform(1, 9), chance.choice([1.0, 2.0, 3.0])
        counts = {"PAPI_TOT_CYC": int(seconds * frequency * 1e9),
                  **{name: chance.randrange(10**9) for name in ("PAPI_TOT_INS", "PAPI_L2_TCM", "perf::PAGE-FAULTS")}}
        writes = [chance.randrange(10**9) for _ in range(2)]
        watts = 50 + (counts["PAPI_L2_TCM"] * 4e-8 + (sum(writes) + counts["perf::PAGE-FAULTS"]) * gpu_watts) / seconds
        write_process(folder / f"run{number}", [row(i, TCC_WRITE=count) for i, count in enumerate(writes)],
                      run_id=str(number), command=[f"./app{number % 8}"],
                      run={"seconds": seconds, "frequency_ghz": frequency, "counters": counts,
                           "energy": {"system": {"watts": watts}}})
    return sorted(folder.glob("run*"))


def test_output_folders_are_a_run_each(tmp_path):
    folders = write_runs(tmp_path, 2e-8)
    model = json.loads(pmctap("model", *folders, "--target", "power_sys", "--format", "json", cwd=tmp_path).stdout)
    found = coefficients(model)
    assert [found[f"{name} / t"] for name in ("PAPI_L2_TCM", "TCC_WRITE", "perf::PAGE-FAULTS")] == pytest.approx(
        [4e-8, 2e-8, 2e-8])
    assert (len(names(model)), model["group"], model["groups"]) == (3, "command", 8)


@pytest.mark.parametrize("rates_alone", [False, True])
def test_mummis_tables_need_only_a_target(tmp_path, rates_alone):
    tables = [pmctap("export", folder, "--format", "mummi", cwd=tmp_path).stdout.splitlines(keepends=True)
              for folder in write_runs(tmp_path, 0)]
    (tmp_path / "all.csv").write_text("".join(line for lines in tables for line in lines[2 * rates_alone:]))
    model = json.loads(pmctap("model", "all.csv", "--target", "power_sys", "--format", "json", cwd=tmp_path).stdout)
    assert ([name.upper() for name in names(model)], model["runs"]) == (["PAPI_L2_TCM"], 24)
    assert model["cv_error_percent"] < 0.01


def test_the_text_names_the_winner_and_keeps_users_text_harmless(tmp_path):
    save(tmp_path / "t.csv", [{name.replace("c11", "=c\x1b"): value for name, value in cells.items()}
                              for cells in linear_runs()])
    text = pmctap("model", "t.csv", "--target", "power", cwd=tmp_path).stdout
    assert "the per-second form won, with 3 of 20 counters" in text and "a model with no counters" in text
    assert "=c\\x1b" in text and "\x1b" not in text
    assert "'=c" in pmctap("model", "t.csv", "--target", "power", "--format", "csv", cwd=tmp_path).stdout


def test_no_other_command_loads_lapack(tmp_path):
    loaded = run([PMCTAP, "--version"], tmp_path, env={"LD_DEBUG": "files"}).stderr
    assert "jansson" in loaded and "lapack" not in loaded and "blas" not in loaded


def test_a_cortex_a15s_power_is_predicted_within_five_percent(tmp_path):
    table = reference_data() / "power" / "asrtpm-A15-powmon-data.csv"
    model = json.loads(pmctap("model", table, "--target", "Power A15",
                              "--group", "Workload Name", "--features", "^Average A15", "--voltage", "Voltage A15",
                              "--frequency", "Frequency A15", "--rates", "--format", "json", cwd=tmp_path).stdout)
    assert (model["runs"], model["groups"]) == (2160, 60) and model["cv_error_percent"] < 5


def test_a_selection_from_a_table_of_runs_is_refused_and_not_ignored(tmp_path):
    (tmp_path / "runs.csv").write_text("kernel,power,misses\n" + "".join(f"k{n},{n},{n}\n" for n in range(1, 20)))
    result = run([PMCTAP, "model", "runs.csv", "--target", "power", "--kernels", "k1"], tmp_path, status=2)
    assert "--kernels cannot select from a table of runs" in result.stderr


def test_groups_that_differ_only_in_spelling_are_pointed_out(tmp_path):
    lines = [f"{name},{i * i},{10 + i}" for i, name in enumerate(["fft", "lu", "cg"] * 3 + ["FFT."], 1)]
    (tmp_path / "runs.csv").write_text("\n".join(["app,misses,watts", *lines, ""]))
    assert "'fft' and 'FFT.' in app" in pmctap("model", "runs.csv", "--target", "watts", cwd=tmp_path).stderr


def fit_typed(tmp_path, seconds, count=str, status=0):
    """Power is 10 W and 1 W for each 1000 counts a second."""
    times = [1.125, 2.375, 1.625, 3.875, 2.125, 1.375, 2.625, 3.125, 1.5]
    lines = [f"{seconds(time)};{count(round(1000 * time * i * 8))};{10 + i * 8}" for i, time in enumerate(times, 1)]
    (tmp_path / "runs.csv").write_text("\n".join(["seconds;misses;watts", *lines, ""]))
    return pmctap("model", "runs.csv", "--target", "watts", "--format", "json", cwd=tmp_path, status=status)


def test_one_plain_decimal_comma_settles_the_others_of_a_table_of_runs(tmp_path):
    model = json.loads(fit_typed(tmp_path, lambda time: str(time).replace(".", ",")).stdout)
    assert model["cv_error_percent"] < 1e-3


def test_numbers_with_unclear_separators_are_refused_by_name(tmp_path):
    said = fit_typed(tmp_path, lambda time: f"{time:.3f}".replace(".", ","), status=2).stderr
    assert "'1,125' in column seconds" in said
    for separator in ",' \u202f":
        said = fit_typed(tmp_path, str, lambda n: f"{n:,}".replace(",", separator), status=2).stderr
        assert "in column misses" in said
    assert "leaving out seconds, as text" in fit_typed(tmp_path, lambda time: f"{time} s").stderr


@pytest.mark.parametrize("target, words", [("duration", "cannot stand for one run"), ("power_sys", "has no totals")])
def test_another_tools_folders_are_not_taken_as_runs(tmp_path, target, words):
    for number in range(9):
        (tmp_path / f"run{number}").mkdir()
        write_table(tmp_path / f"run{number}/pmc_perf.csv", [row(0, ns=2000 + 30 * number, SQ_WAVES=10 * number)])
    result = pmctap("model", *sorted(tmp_path.glob("run*")), "--target", target, cwd=tmp_path, status=2)
    assert result.stdout == "" and words in result.stderr
    tables = sorted(tmp_path.glob("run*/pmc_perf.csv"))
    model = json.loads(pmctap("model", *tables, "--target", "duration", "--format", "json", cwd=tmp_path).stdout)
    assert coefficients(model) == pytest.approx({"1": 2000, "SQ_WAVES": 3})


@pytest.mark.parametrize("watts, status", [("{}", 2), ("{},5", 2), ("{}.5", 0)])
def test_points_that_may_set_off_thousands_are_refused(tmp_path, watts, status):
    (tmp_path / "runs.csv").write_text(
        "misses;power\n" + "".join(f"{n}.000;{watts.format(10 + n)}\n" for n in range(1, 13)))
    said = pmctap("model", "runs.csv", "--target", "power", cwd=tmp_path, status=status).stderr
    assert ("runs.csv:2: '1.000' in column misses seems to have a thousands separator" in said) == (status == 2)
