"""What the tests of the CPU side share."""
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import processes

FAULTS = "perf::PAGE-FAULTS"
CLOCK = "perf::TASK-CLOCK"


def pmus():
    """Those that the system's PAPI finds, which is none on a CPU that is newer than it."""
    report = subprocess.run(["papi_component_avail"], capture_output=True, text=True, check=True).stdout
    listed = re.search(r"PMUs supported: (.*?)\n\s*\n", report, re.DOTALL)
    return listed.group(1).replace(",", " ").split() if listed else []


def need_papi_for_programs():
    if not pmus():
        pytest.skip("the system's PAPI does not know this CPU, so a program cannot count with it")


def define_events(path, kind, events):
    """Writes a file in which PAPI finds new names for software events, so that this CPU can play another."""
    lines = [f"CPU,{pmu}" for pmu in pmus() or ["perf_raw"]]
    lines += [f"{kind},{name},NOT_DERIVED,{native}" for name, native in events.items()]
    path.write_text("\n".join(lines) + "\n")
    # pmctap keeps these variables from PAPI, so it gets a PAPI that reads another.
    variable = "PAPI_CSV_EVENT_FILE" if kind == "PRESET" else "PAPI_USER_EVENTS_FILE"
    renamed = variable.replace("PAPI", "TEST")
    tool = subprocess.run(["ldd", shutil.which("papi_component_avail")], capture_output=True, text=True, check=True)
    papi = Path(re.search(r"libpapi\S* => (\S+)", tool.stdout)[1])
    copy = path.with_name(papi.name)
    copy.write_bytes(papi.read_bytes().replace(variable.encode(), renamed.encode()))
    return {variable: path, renamed: path, "PMCTAP_PAPI_LIB": copy}


def only_process(folder):
    [process] = processes(folder / "pmctap-out")
    return process


def write_tree(root, files):
    for name, line in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{line}\n")
    return root


def node_drawing_250_watts(folder):
    meter = {"class/hwmon/hwmon0/name": "power_meter", "class/hwmon/hwmon0/power1_average": 250_000_000}
    return {"PMCTAP_SYSFS_ROOT": write_tree(folder / "sys", meter)}
