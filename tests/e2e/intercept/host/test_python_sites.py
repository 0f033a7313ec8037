"""Call sites in Python. PMCTAP_TEST_PYTHONS names further interpreters, joined by colons."""
import os
import shutil
import sys

import pytest

from harness import PMCTAP, compile_c, messages, read_rows, run
from python_programs import profile_script

PYTHONS = [sys.executable, *filter(None, os.environ.get("PMCTAP_TEST_PYTHONS", "").split(":"))]
SITES = ["--call-sites", "-c", "none"]

# Each launch prints where Python itself says that it is.
SCRIPT = """
import ctypes, sys, threading
from ctypes_hip import call, hip, launch, sized

def here(grid):
    frame = sys._getframe(1)
    name = getattr(frame.f_code, "co_qualname", frame.f_code.co_name)
    sys.stdout.buffer.write(f"{grid} {name} at {frame.f_code.co_filename}:{frame.f_lineno}\\n".encode())
    return grid

call(*sized(here(1)))
launch(here(2))

class Net:
    def __init__(self, grid):
        launch(here(grid))

def größe_λ_𠀀(grids):
    for grid in grids:
        if grid % 2:
            launch(here(grid))
""" + "\n" * 300 + """
        else:
            Net(grid)
        yield [launch(here(other)) for other in [grid + 100]]

list(größe_λ_𠀀(range(10, 50)))
threads = [threading.Thread(target=list, args=[größe_λ_𠀀([grid])]) for grid in (3, 4)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
ctypes.PyDLL(hip._name).hipModuleLaunchKernel(*sized(here(5)))
for grid in (6, 7, 8):
    exec(compile("\\n" * grid + "launch(here(grid))", f"/cells/{grid}.py", "exec"))
hip.hipDeviceSynchronize()
"""


def sites_of(rows):
    return {grid: row["Call_Site"] for grid, row in rows.items()}


@pytest.mark.parametrize("python", PYTHONS)
def test_each_launch_has_the_line_that_python_gives_also_where_the_script_is_gone(tmp_path, python):
    result, rows = profile_script(tmp_path, SCRIPT, *SITES, python=python, name="odd; é,@1.py")
    expected = {int(grid): site for grid, site in (line.split(" ", 1) for line in result.stdout.splitlines())}
    assert len(expected) == 90 and sites_of(rows) == expected

    (tmp_path / "odd; é,@1.py").unlink()
    shutil.move(tmp_path / "out", tmp_path / "moved")
    (tmp_path / "moved" / "pmc_perf.csv").unlink()
    assert not [line for line in messages(run([PMCTAP, "merge", "moved"], tmp_path)) if "call sites" in line]
    assert {row["Call_Site"] for row in read_rows(tmp_path / "moved" / "pmc_perf.csv")} >= set(expected.values())
    assert expected[1] in run([PMCTAP, "report", "moved", "--by", "site", "--format", "json"], tmp_path).stdout


def test_an_installed_application_has_the_lines_of_its_own_package(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "site-packages" / "server").mkdir(parents=True)
    (tmp_path / "site-packages" / "server" / "main.py").write_text(
        "from ctypes_hip import hip, launch\ndef serve():\n    launch(1)\n    hip.hipDeviceSynchronize()\n")
    _, rows = profile_script(tmp_path, "from server.main import serve\nserve()", *SITES, name="bin/server")
    assert sites_of(rows) == {1: f"serve at {tmp_path}/site-packages/server/main.py:3"}


NATIVE = """
#include <pthread.h>
#include <stdlib.h>
static int (*launch)(void *, int, int, int, int, int, int, int, void *, void *, void *), (*wait)(void);
static void *kernel, *values;
static void *on_thread(void *unused) { return launch(kernel, 1, 1, 1, 1, 1, 1, 0, 0, values, 0) ? unused : 0; }
static void at_end(void) { launch(kernel, 2, 1, 1, 1, 1, 1, 0, 0, values, 0); wait(); }
void start(void *launcher, void *waiter, void *function, void *arguments)
{
    pthread_t thread;
    launch = launcher, wait = waiter, kernel = function, values = arguments;
    pthread_create(&thread, 0, on_thread, 0);
    pthread_join(thread, 0);
}
void (*ending)(void) = at_end;
"""


@pytest.mark.parametrize("python", PYTHONS)
def test_a_thread_without_python_and_an_interpreter_that_has_ended_give_native_frames(tmp_path, python):
    compile_c(tmp_path / "native.so", NATIVE, "-shared", "-fPIC", "-g", "-pthread")
    script = """
import ctypes
from ctypes_hip import arguments, call, hip, kernel
native = ctypes.CDLL("./native.so")
for kept in (arguments, *__import__("ctypes_hip").__dict__.values()):
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(kept))
native.start(call, hip.hipDeviceSynchronize, kernel, arguments)
ctypes.pythonapi.Py_AtExit(ctypes.c_void_p.in_dll(native, "ending"))
"""
    _, rows = profile_script(tmp_path, script, *SITES, python=python)
    assert {grid: site.split()[0] for grid, site in sites_of(rows).items()} == {1: "on_thread", 2: "at_end"}


@pytest.mark.parametrize("version, note", [("3.99.0 (main)", True), (sys.version, False)], ids=["unknown", "unlike"])
def test_an_interpreter_that_is_unknown_or_not_as_it_says_is_left_alone(tmp_path, version, note):
    """A program with the names of Python's, whose thread state leads nowhere."""
    source = f"""
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
void *PyType_Type[4] = {{0, PyType_Type}}, *PyCode_Type, *PyUnicode_Type, *PyBytes_Type, *_Py_NoneStruct, *state[32];
const char *Py_GetVersion(void) {{ return "{version.split()[0]} (main)"; }}
int Py_IsInitialized(void) {{ return 1; }}
void *PyGILState_GetThisThreadState(void) {{ return memset(state, 0x10, sizeof state); }}
#define HIP(name) ((int (*)(void *, ...))dlsym(dlopen(getenv("HIP_LIBRARY"), RTLD_NOW), #name))
int main(void)
{{
    void *module, *kernel, *total, *values[] = {{&total, &total}};
    return HIP(hipModuleLoad)(&module, getenv("HIP_MODULE")) || HIP(hipModuleGetFunction)(&kernel, module, "module_a")
        || HIP(hipHostMalloc)(&total, 4L, 0) || HIP(hipModuleLaunchKernel)(kernel, 1, 1, 1, 1, 1, 1, 0, 0L, values, 0L)
        || HIP(hipDeviceSynchronize)(0);
}}
"""
    python = compile_c(tmp_path / "python", source, "-g", "-rdynamic", "-ldl")
    result, rows = profile_script(tmp_path, "", *SITES, python=python)
    assert rows[1]["Call_Site"].startswith("main at ")
    assert ("does not know this build of Python 3.99.0" in result.stderr) == note
