import re
import shutil
import socket

import pytest

from cpu_support import only_process
from fingerprint import programs_own
from harness import PMCTAP, ROOT, gpu, messages, read_rows, run, workload

SOURCE = ROOT / "tests" / "workloads" / "host_side.hip"
LINES = {match.group(1): number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
         if (match := re.search(r"// site: (\w+)", line))}


def profile(folder, *command, merge=True):
    options = ["--call-sites", "-c", "none", *([] if merge else ["--no-merge"])]
    assert run([*gpu(), PMCTAP, "run", *options, "--", *command], folder).stdout == "ok\n"


def named_sites(folder):
    return [row["Call_Site"] for row in programs_own(read_rows(folder / "pmctap-out" / "pmc_perf.csv"))]


@pytest.mark.parametrize("program", ["host_side", "host_side.unoptimised"])
def test_sites_are_the_programs_own_function_file_and_line(tmp_path, program):
    profile(tmp_path, workload(program), "sites")
    expected = [("plain(int)", "plain"), ("inlined(int)", "inlined"), ("operator()", "lambda"), ("sites()", "template"),
                ("plain(int)", "plain")]
    sites = named_sites(tmp_path)
    assert len(sites) == len(expected)
    for site, (function, line) in zip(sites, expected):
        assert function in site and site.endswith(f"host_side.hip:{LINES[line]}")


def test_the_library_stores_module_build_id_and_offset(tmp_path):
    program = tmp_path / 'odd;name@1%41,"x"'
    shutil.copy(workload("host_side"), program)
    profile(tmp_path, program, "sites")
    build_id = re.search(r"Build ID: (\w+)", run(["readelf", "-n", program], tmp_path).stdout).group(1)
    assert only_process(tmp_path).rows[0]["Call_Site"].startswith(f'{tmp_path}/odd%3Bname%401%2541,"x"@{build_id}+0x')
    assert named_sites(tmp_path)[0].endswith(f"host_side.hip:{LINES['plain']}")


@pytest.mark.parametrize("change, site, note", [
    ("objcopy --only-keep-debug app app.debug && objcopy -g --add-gnu-debuglink=app.debug app",
     r"plain\(int\) at .*host_side.hip:\d+", ""),
    ("strip -g app", r"plain\(int\) \(app\+0x\w+\)", ""),
    ("strip app", r"app\+0x\w+", ""),
    ("cp /bin/sh app", r"app\+0x\w+", "has been rebuilt"),
    ("rm app && mkfifo app", r"app\+0x\w+", "cannot be read"),
])
def test_a_changed_program_gives_what_is_still_true_and_asks_no_server(tmp_path, change, site, note):
    shutil.copy(workload("host_side"), tmp_path / "app")
    profile(tmp_path, "./app", "sites", merge=False)
    run(["sh", "-c", change], tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}", "DEBUGINFOD_TIMEOUT": 1}
        result = run([PMCTAP, "merge", "pmctap-out"], tmp_path, env)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert re.fullmatch(site, named_sites(tmp_path)[0])
    assert [note in line for line in messages(result) if "call sites" in line] == ([True] if note else [])


def test_a_program_that_uses_libunwind_is_undisturbed(tmp_path):
    profile(tmp_path, workload("host_side"), "unwind")
    assert named_sites(tmp_path)[0].startswith("plain(int) at ")


def test_a_c_programs_plugin_can_still_throw_and_end_threads(tmp_path):
    profile(tmp_path, workload("plugin_host"), workload("libhip_plugin.so"), "launch", "unwind", "launch")
    assert [site.split()[0] for site in named_sites(tmp_path)] == ["launch", "launch"]


def test_a_plugin_at_an_unloaded_ones_address_gets_its_own_sites(tmp_path):
    for name in ("one", "two"):
        shutil.copy(workload("libhip_plugin.so"), tmp_path / f"lib{name}.so")
    profile(tmp_path, workload("plugin_host"), "./libone.so", "launch", "./libtwo.so", "launch")
    modules = [row["Call_Site"].split("@")[0] for row in only_process(tmp_path).rows]
    assert modules == [f"{tmp_path}/libone.so", f"{tmp_path}/libtwo.so"]
