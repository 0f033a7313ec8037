"""What docs/install.md promises for a machine that others use too."""
import os
import shutil
import stat

import pytest

from cpu_support import CLOCK
from generated_results import pmctap, row, write_process, write_table
from harness import LIBRARY, PMCTAP, PMCTAP_ROCPROF, RUNTIME_PATH, SDK, gpu, processes, run, workload
from users_files import WRITERS, contents, needs_root, plant

VCOPY = [workload("vcopy"), "--elements", 256]

WRITES = [[*words, name] for name, words in WRITERS.items()]
UPDATE = ["check", "out", "--update", "--baseline", "baseline.json"]
JOINED = ["out/pmc_perf.csv", "out/sysinfo.csv"]


def write_inputs(folder):
    (folder / "rules").write_text(".*: SQ_WAVES > 0\n")
    (folder / "in.txt").write_text("pmc: SQ_WAVES\n")


def with_umask(mask):
    return ["sh", "-c", f'umask {mask:o}; exec "$@"', "sh"]


@pytest.mark.parametrize("mask", [0o002, 0o027])
def test_all_output_follows_the_umask_and_holds_nothing_from_the_environment(tmp_path, mask):
    secret = "hunter2-not-for-files"
    variables = {name: secret for name in ["API_TOKEN", "PMCTAP_SITE_TOKEN", "SLURM_JWT", "OMPI_MCA_key", "USER"]}
    write_inputs(tmp_path)
    inputs = set(tmp_path.iterdir())
    for command in [
        [*gpu(), PMCTAP, "run", "-c", "SQ_WAVES", "--call-sites", "--run-counters", CLOCK, "-o", "out", "--", *VCOPY],
        [*gpu(), PMCTAP_ROCPROF, "-i", "in.txt", "--stats", "-d", "data", "-o", "new/rocprof.csv", *VCOPY],
        # Its journal stays behind.
        [PMCTAP, "run", "--run-counters", CLOCK, "--", "sh", "-c", "sh -c 'kill -9 $$'; true"],
        *([PMCTAP, *words] for words in [*WRITES, UPDATE]),
    ]:
        run([*with_umask(mask), *command], tmp_path, variables)

    made = set(tmp_path.rglob("*")) - inputs
    assert {"pmc_perf_0.csv", "process.json", "in_flight", "sysinfo.csv", "rocprof.stats.csv"} <= {p.name for p in made}
    for path in made:
        assert stat.S_IMODE(path.stat().st_mode) == (0o777 if path.is_dir() else 0o666) & ~mask, path
        assert path.is_dir() or secret.encode() not in path.read_bytes(), path


def test_temporary_files_are_private_and_go_away(tmp_path):
    (tmp_path / "tmp").mkdir()
    (tmp_path / "in.txt").write_text("pmc: SQ_WAVES\npmc: TCC_WRITE\n")
    (tmp_path / "look").write_text("#!/bin/sh\nstat -c 'mode %a' tmp/*\n")
    (tmp_path / "look").chmod(0o755)
    result = run([*with_umask(0), *gpu(), PMCTAP_ROCPROF, "-t", "tmp", "-i", "in.txt", "./look"], tmp_path,
                 {"TMPDIR": tmp_path / "tmp"}, stdin="input to replay")
    assert [line for line in result.stdout.splitlines() if line.startswith("mode")] == ["mode 700"] * 2
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize("target", ["file", "nothing", "pipe"])
def test_a_link_in_an_output_files_place_is_replaced_and_not_followed(tmp_path, target):
    write_inputs(tmp_path)
    write_process(tmp_path / "out", [row(0, SQ_WAVES=16)])
    (tmp_path / "file").write_text("precious")
    os.mkfifo(tmp_path / "pipe")
    names = [*JOINED, *WRITERS, "in.csv", "in.stats.csv"]
    for name in names:
        (tmp_path / name).symlink_to(tmp_path / target)

    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        for words in [["merge", "out"], *WRITES]:
            run([PMCTAP, *words], tmp_path, timeout=20)
        run([*gpu(), PMCTAP_ROCPROF, "-i", "in.txt", "--stats", *VCOPY], tmp_path)
        assert not pipe.read()
    assert (tmp_path / "file").read_text() == "precious" and not (tmp_path / "nothing").exists()
    assert [name for name in names if not stat.S_ISREG((tmp_path / name).lstat().st_mode)] == []


def test_a_baseline_is_not_updated_through_a_link(tmp_path):
    write_table(tmp_path / "other.csv", [row(0, SQ_WAVES=1)])
    write_process(tmp_path / "out", [row(0, SQ_WAVES=16)])
    pmctap("check", "other.csv", "--update", "--baseline", "precious.json", cwd=tmp_path)
    before = (tmp_path / "precious.json").read_text()
    (tmp_path / "baseline.json").symlink_to("precious.json")
    pmctap(*UPDATE, cwd=tmp_path)
    assert (tmp_path / "precious.json").read_text() == before != (tmp_path / "baseline.json").read_text()


def test_the_links_to_ones_own_descriptors_still_work(tmp_path):
    write_table(tmp_path / "in.csv", [row(0, SQ_WAVES=16)])
    run(["sh", "-c", '"$0" export in.csv --format long -o /dev/fd/3 3>long.csv', PMCTAP], tmp_path)
    assert "SQ_WAVES" in (tmp_path / "long.csv").read_text()


@needs_root
@pytest.mark.parametrize("link, options", [
    ("pmctap-out", ["--overwrite"]),
    ("out", ["--overwrite", "-o", "out"]),
    ("out", ["--overwrite", "-o", "out/."]),
    ("out-99", ["--overwrite", "-o", "out-%r/"]),
])
def test_another_users_link_is_no_output_folder(tmp_path, link, options):
    write_process(tmp_path / "precious", [row(0, SQ_WAVES=16)])
    before = contents(tmp_path / "precious")
    plant(tmp_path / link, "precious")
    result = pmctap("run", "--run-counters", CLOCK, *options, "--", "true", cwd=tmp_path, status=125)
    assert "symbolic link that another user made" in result.stderr
    assert contents(tmp_path / "precious") == before


def test_ones_own_link_is_a_good_output_folder(tmp_path):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "out").symlink_to("scratch")
    for _ in range(2):
        pmctap("run", "--run-counters", CLOCK, "--overwrite", "-o", "out", "--", "true", cwd=tmp_path)
    assert len(processes(tmp_path / "scratch")) == 1


@pytest.mark.parametrize("link", ["node-7", "node-7/pmc_perf_0.csv", "node-7/process.json", "pmc_perf.csv"])
def test_overwrite_removes_nothing_through_a_link_inside_the_folder(tmp_path, link):
    for name in ["precious", "out"]:
        write_process(tmp_path / name, [row(0, SQ_WAVES=16)])
        pmctap("merge", name, cwd=tmp_path)
    before = contents(tmp_path / "precious")
    (tmp_path / "out" / link).rename(tmp_path / "moved")
    (tmp_path / "out" / link).symlink_to(tmp_path / "precious" / link)
    pmctap("run", "--run-counters", CLOCK, "--overwrite", "-o", "out", "--", "true", cwd=tmp_path,
           status=125 if link == "node-7" else 0)
    assert contents(tmp_path / "precious") == before


@pytest.mark.parametrize("prefix", ["plain", "with blank"])
def test_no_library_is_looked_for_in_the_working_directory(tmp_path, prefix):
    """The loader logs each file that it tries, in every process and namespace."""
    for path in [PMCTAP, *LIBRARY.parent.glob("libpmctap*.so")]:
        (tmp_path / prefix / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / prefix / path.parent.name)
    work = tmp_path / "work"
    work.mkdir()
    variables = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": tmp_path / "loader", "LD_LIBRARY_PATH": "", "ROCM_PATH": ""}
    if SDK:
        variables |= {"LD_LIBRARY_PATH": RUNTIME_PATH, "ROCM_PATH": SDK}
    command = tmp_path / prefix / "bin/pmctap"
    run([command, "run", "--run-counters", CLOCK, "--", "true"], work, variables)
    run([*gpu(), command, "run", "-c", f"SQ_WAVES,{CLOCK}", "--call-sites", "--", *VCOPY], work, variables)
    run([*gpu(), command, "doctor"], work, variables, status=None)
    run([command, "report", "pmctap-out", "--by", "site"], work, variables)

    tried = {line.split("trying file=")[1] for log in tmp_path.glob("loader.*")
             for line in log.read_text(errors="replace").splitlines() if "trying file=" in line}
    assert all(any(name in path for path in tried) for name in ["libpapi", "libunwind", "aqlprofile"])
    assert [path for path in tried if not path.startswith("/") or path.startswith(f"{work}/")] == []
