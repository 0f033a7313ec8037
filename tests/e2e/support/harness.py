"""Runs the built programs and reads what they wrote, with nothing but Python's own CSV and JSON readers."""
import contextlib
import csv
import json
import os
import re
import signal
import subprocess
import tempfile
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("PMCTAP_TEST_BUILD", ROOT / "build")).resolve()
LIBRARY = Path(os.environ.get("PMCTAP_TEST_LIBRARY", BUILD / "lib" / "libpmctap.so")).resolve()
PMCTAP = BUILD / "bin" / "pmctap"
PMCTAP_MPIRUN = BUILD / "bin" / "pmctap-mpirun"
PMCTAP_ROCPROF = BUILD / "bin" / "pmctap-rocprof"
VGPU = BUILD / "bin" / "vgpu"
ON_HARDWARE = os.environ.get("PMCTAP_TEST_HARDWARE") == "1"
# Folders that hold another ROCm runtime or another aqlprofile, to go first on the library path.
RUNTIME_PATH = os.environ.get("PMCTAP_TEST_LIBRARY_PATH", "")
# An installed rocprofiler-sdk, which puts every test on that back end.
SDK = os.environ.get("PMCTAP_TEST_SDK")
AQLPROFILE = "libhsa-amd-aqlprofile64.so"
# Tests that run side by side get GPUs of their own, or pmctap would rightly take those for shared.
PCI_DOMAIN = zlib.crc32(bytes(BUILD)) % 1000 * 64 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
TIMEOUT = 120
# Reports read the roofs that the user has calibrated, which tests must not see.
CONFIGURATION = tempfile.TemporaryDirectory()

large = pytest.mark.skipif(not os.environ.get("PMCTAP_TEST_LARGE"), reason="slow; set PMCTAP_TEST_LARGE=1")

real_sdk = pytest.mark.skipif(not SDK, reason="PMCTAP_TEST_SDK does not name an installed rocprofiler-sdk")


def direct_only(reason):
    """For a test of what the SDK's back end refuses, or of the direct one's insides."""
    return pytest.mark.skipif(bool(SDK), reason=f"not on --backend sdk: {reason}")


# Both MPIs stay on this machine, and run as root and with more ranks than cores.
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_mapby": ":oversubscribe",
    "PRTE_MCA_prte_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "UCX_TLS": "self,sm",
    "HYDRA_IFACE": "lo",
    "HYDRA_LAUNCHER": "fork",
}
MPIS = ["openmpi", "mpich"]


def workload(name):
    return BUILD / "tests" / "workloads" / name


@cache
def rocm_major():
    """Of the HIP that the workloads run on."""
    listing = run(["ldd", workload("vcopy")], ROOT).stdout
    return int(Path(re.search(r"libamdhip64\S* => (\S+)", listing)[1]).resolve().name.split(".")[2])


def need_rocm(major, why):
    if rocm_major() < major:
        pytest.skip(f"only from ROCm {major} {why}")


def runtime_path_without_aqlprofile():
    return [folder for folder in RUNTIME_PATH.split(":") if folder and not Path(folder, AQLPROFILE).exists()]


def mpirun(mpi, ranks):
    return [f"mpirun.{mpi}", *(["-hosts", "127.0.0.1"] if mpi == "mpich" else []), "-n", str(ranks)]


def gpu(arch=None, gpus=None, counters=None, skip_kernels=False, kernel_ns=None):
    """The words that put a command on a GPU. On hardware, a test that needs the virtual one is skipped."""
    options = {"--arch": arch, "--gpus": gpus, "--counters": counters, "--kernel-ns": kernel_ns}
    words = [str(word) for pair in options.items() if pair[1] is not None for word in pair]
    words += ["--skip-kernels"] if skip_kernels else []
    if ON_HARDWARE and words:
        pytest.skip("needs the virtual GPU with " + " ".join(words))
    return [] if ON_HARDWARE else [str(VGPU), *words, "--"]


def environment(extra=None):
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PMCTAP_")}
    variables.update(MPI_ENVIRONMENT, VGPU_PCI_DOMAIN=str(PCI_DOMAIN), XDG_CONFIG_HOME=CONFIGURATION.name)
    if RUNTIME_PATH:
        variables["LD_LIBRARY_PATH"] = ":".join(filter(None, [RUNTIME_PATH, variables.get("LD_LIBRARY_PATH")]))
    if SDK:
        variables.update(PMCTAP_BACKEND="sdk", LD_LIBRARY_PATH=":".join(
            filter(None, [variables.get("LD_LIBRARY_PATH"), f"{SDK}/lib"])))
    variables.update({name: str(value) for name, value in (extra or {}).items()})
    return variables


def preloaded(**settings):
    """The variables that load the bare library: preloaded(flush_interval=5) sets PMCTAP_FLUSH_INTERVAL too."""
    libraries = filter(None, [os.environ.get("PMCTAP_TEST_SANITIZER"), str(LIBRARY)])
    return {"LD_PRELOAD": ":".join(libraries), **{f"PMCTAP_{name.upper()}": value for name, value in settings.items()}}


def with_variables(variables):
    """The words that give variables to a command alone, and not to what starts it."""
    return ["env", *(f"{name}={value}" for name, value in variables.items())]


def odd_machine(oddity):
    """Variables to go with `preloaded`. tests/workloads/libodd_machine.c lists the oddities."""
    tool = workload("libodd_machine.so")
    return {"ODDITY": oddity, "HSA_TOOLS_LIB": tool, "LD_PRELOAD": f"{preloaded()['LD_PRELOAD']}:{tool}"}


def run(command, cwd, env=None, status=0, stdin="", timeout=TIMEOUT):
    """Runs to the end and checks the exit status, unless `status` is None. A hang fails, and leaves no process."""
    words = [str(word) for word in command]
    with subprocess.Popen(words, cwd=cwd, env=environment(env), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True, errors="replace", start_new_session=True) as process:
        try:
            out, err = process.communicate(stdin, timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            pytest.fail(f"no end after {timeout} s: {words}\n{process.communicate()[1]}")
    assert status is None or process.returncode == status, f"{words} gave {process.returncode}\n{out}\n{err}"
    return subprocess.CompletedProcess(words, process.returncode, out, err)


@contextlib.contextmanager
def started(command, cwd, env=None, stdin=subprocess.DEVNULL, **options):
    """A command that has printed its first line. It is killed at the end of the block, with all that it started."""
    with subprocess.Popen([str(word) for word in command], cwd=cwd, env=environment(env), stdin=stdin, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True, **options) as process:
        try:
            process.first_line = process.stdout.readline()
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def compile_c(path, source, *flags):
    run(["cc", "-x", "c", "-", "-x", "none", "-o", path, *flags], path.parent, stdin=source)
    return path


def messages(result):
    return [line for line in result.stderr.splitlines() if line.startswith("pmctap:")]


def read_rows(path):
    csv.field_size_limit(1 << 24)
    with open(path, newline="", errors="replace") as file:
        return list(csv.DictReader(file))


@dataclass
class Process:
    folder: Path

    @property
    def info(self):
        return json.loads((self.folder / "process.json").read_text())

    @property
    def rows(self):
        """The rows of all its files, by Dispatch_ID."""
        rows = [row for path in self.folder.glob("pmc_perf_*.csv") for row in read_rows(path)]
        return sorted(rows, key=lambda row: int(row["Dispatch_ID"]))

    def traced(self, kind):
        """The rows of "ranges", "mpi_calls" and so on."""
        return read_rows(self.folder / f"{kind}.csv")


def processes(output):
    return [Process(path.parent) for path in sorted(Path(output).glob("*/process.json"))]


def reference_data():
    folder = os.environ.get("PMCTAP_REFERENCE_DATA")
    if not folder:
        pytest.skip("PMCTAP_REFERENCE_DATA does not name the folder of results from real hardware")
    return Path(folder).resolve()
