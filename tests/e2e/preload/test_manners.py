"""The library stays out of the program's way."""
import collections
import re
import shutil
import signal
import sys

import pytest

from cpu_support import CLOCK, only_process
from fingerprint import COUNTERS, SANITIZED, SCRIPTED, profile
from harness import LIBRARY, PMCTAP, SDK, compile_c, direct_only, gpu, preloaded, run, workload

not_under_sanitizers = pytest.mark.skipif(SANITIZED, reason="a sanitizer has files, threads and memory of its own")


def test_our_threads_take_no_signals_and_a_launch_keeps_errno(tmp_path):
    outcome = profile(tmp_path, "launch repeat:20 [ launch-keeping-errno ] threads", counters=f"{COUNTERS},{CLOCK}",
                      call_sites=1)
    outcome.assert_whole()
    ours = {name: int(mask, 16) for name, mask in map(str.split, outcome.said("thread")) if name.startswith("pmctap")}
    assert set(ours) == {"pmctap-collect", "pmctap-write", *(["pmctap-sdk"] if SDK else [])}
    for number in set(signal.valid_signals()) - {signal.SIGKILL, signal.SIGSTOP}:
        assert all(mask >> (number - 1) & 1 for mask in ours.values()), number


@not_under_sanitizers
def test_of_two_copies_of_the_library_one_does_the_work_and_neither_passes_for_mpi(tmp_path):
    both = {"LD_PRELOAD": f"{LIBRARY}:{shutil.copy(LIBRARY, tmp_path)}"}
    outcome = profile(tmp_path, "launch:3 stream:1 launch:3", env=both, trace="hip")
    outcome.assert_whole()
    assert len(outcome.rows) == 6 and outcome.info["warnings"] == []
    run([sys.executable, "-c", "import ctypes; assert not hasattr(ctypes.CDLL(None), 'MPI_Init')"], tmp_path, both)


@not_under_sanitizers
def test_no_signal_handler_is_installed_and_no_signal_blocked(tmp_path):
    script = "launch sync status:SigCgt status:SigIgn status:SigBlk"
    bare, profiled = (profile(tmp_path, script, env=variables) for variables in ({"LD_PRELOAD": ""}, {}))
    for mask in ("SigCgt", "SigIgn", "SigBlk"):
        assert profiled.said(mask) == bare.said(mask) != []


def test_a_locale_with_a_decimal_comma_changes_no_cell(tmp_path):
    (tmp_path / "comma").write_text('LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n')
    # It complains of the categories that are left out.
    run(["localedef", "-c", "-i", "comma", "./xx_XX"], tmp_path, status=None)
    if not (tmp_path / "xx_XX" / "LC_NUMERIC").exists():
        pytest.skip("localedef cannot make a locale here; install the package locales")
    outcome = profile(tmp_path, "locale:xx_XX say-half launch:3", env={"LOCPATH": tmp_path},
                      counters=f"{COUNTERS},TCC_HIT,TCC_MISS,L2CacheHit")
    assert outcome.said("0,500000") == [""]
    outcome.assert_whole()
    for row in outcome.rows:
        hits, misses = int(row["TCC_HIT"]), int(row["TCC_MISS"])
        assert float(row["L2CacheHit"]) == pytest.approx(100 * hits / (hits + misses))


@pytest.mark.parametrize("is_first", [True, False], ids=["before", "after"])
def test_another_preloaded_library_sees_each_launch_and_range_once(tmp_path, is_first):
    *sanitizer, ours = preloaded()["LD_PRELOAD"].split(":")
    libraries = [str(workload("libbystander.so")), ours][::1 if is_first else -1]
    outcome = profile(tmp_path, "push:range launch:3", env={"LD_PRELOAD": ":".join(sanitizer + libraries)},
                      counters=f"{COUNTERS},{CLOCK}")
    outcome.assert_whole()
    assert outcome.said("bystander") == ["3 launches, 1 ranges"]
    assert all(row[CLOCK] and row["Region"] == "range" for row in outcome.rows)


@not_under_sanitizers
def test_only_intercepted_symbols_are_exported_and_only_glibc_is_needed(tmp_path):
    intercepted = re.compile(r"(_Z24)?hip[A-Z]\w+|roctx(Range|Profiler|Mark)\w+|P?MPI_[A-Z]\w+|clEnqueueNDRangeKernel"
                             r"|OnLoad|OnUnload|HSA_AMD_TOOL_PRIORITY|_[eE]xit|abort|f?exec[lv]p?e?"
                             r"|kill(pg)?|hsa_init|__assert_fail|__hip(Push|Pop)CallConfiguration"
                             r"|dlsym|getenv|__asan_default_options|__tsan_default_suppressions")
    symbols = [line.split()[-1] for line in run(["nm", "-D", "--defined-only", LIBRARY], tmp_path).stdout.splitlines()]
    assert "hipLaunchKernel" in symbols and [name for name in symbols if not intercepted.fullmatch(name)] == []
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run(["readelf", "-d", LIBRARY], tmp_path).stdout)
    assert needed and all(re.match(r"(lib(c|m|dl|pthread|rt)\.|ld-linux)", name) for name in needed), needed


@not_under_sanitizers
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_process_without_hip_or_mpi_opens_nothing_starts_no_thread_and_writes_nothing(tmp_path):
    def calls(*options):
        traced = "trace=%file,clone,clone3,write,socket,perf_event_open,rt_sigaction"
        lines = run(["strace", "-qq", "-e", traced, *options, "sh", "-c", "exit 3"], tmp_path, status=3).stderr
        ignored = re.compile(r"libpmctap|/lib(m|dl|pthread|rt)\.so|AT_EMPTY_PATH|^getcwd")
        return [re.sub(r"0x\w+.*", "", line) for line in lines.splitlines() if not ignored.search(line)]

    assert calls("-E", f"LD_PRELOAD={LIBRARY}") == calls()
    assert list(tmp_path.iterdir()) == []


def test_a_hip_program_that_never_starts_hip_leaves_no_trace(tmp_path):
    outcome = profile(tmp_path, [SCRIPTED, "push:range", "pop", "threads"])
    assert not any("pmctap" in thread for thread in outcome.said("thread"))
    assert outcome.result.stderr == "" and list(tmp_path.iterdir()) == []


def test_a_program_that_starts_hip_and_launches_nothing_hears_nothing(tmp_path):
    outcome = profile(tmp_path, [workload("shortages"), "only-ask"], counters="memory,l2,NO_SUCH_COUNTER")
    assert outcome.messages == "" and outcome.info["warnings"]


@not_under_sanitizers
@direct_only("the SDK keeps buffers for as many kernels as were ever in flight")
def test_memory_does_not_grow_with_launches(tmp_path):
    """Once HIP has warmed up, waiting now and then keeps its own memory flat. 2 MiB would be 14 bytes a launch."""
    def rounds(count):
        return f"repeat:{count} [ push:step launch:500 pop sync ] status:VmRSS"

    outcome = profile(tmp_path, f"quiet unchecked grid-sizes:1024 stream:1 {rounds(300)} {rounds(300)}",
                      on={"skip_kernels": True}, counters=f"GRBM_COUNT,{CLOCK}", call_sites=1)
    assert (outcome.info["rows_written"], outcome.info["rows_lost"]) == (300000, 0)
    early, late = map(int, outcome.said("VmRSS"))
    assert late - early < 2048


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.parametrize("counters, reads_a_launch", [("none", 0), ("SQ_WAVES", 0), ("SQ_WAVES,perf::PAGE-FAULTS", 2)])
@direct_only("the SDK makes system calls of its own")
def test_a_launch_makes_no_system_call_but_papis_reads(tmp_path, counters, reads_a_launch):
    launches = 1000
    settings = [word for name, value in preloaded(counters=counters).items() for word in ("-E", f"{name}={value}")]
    run(["strace", "-o", "calls", *settings, *gpu(), workload("launches"), "plain", launches, 1], tmp_path)
    # The program reads its thread's clock before and after its loop, and HIP's heap grows in between.
    loop = (tmp_path / "calls").read_text().split("clock_gettime(CLOCK_THREAD_CPUTIME_ID")[-2].splitlines()[1:]
    # A reading that comes late, as under strace, first checks that the descriptor is still the counter's.
    calls = collections.Counter(line.split("(")[0] for line in loop if "PERF_EVENT_IOC_ID" not in line)
    assert calls.pop("read", 0) == reads_a_launch * launches
    assert sum(count for name, count in calls.items() if name not in ("brk", "mmap")) < launches / 20, calls


@not_under_sanitizers
@pytest.mark.parametrize("sanitizer", ["address", "thread"])
@pytest.mark.parametrize("is_bare", [True, False], ids=["bare", "launcher"])
def test_a_program_with_a_sanitizer_runs(tmp_path, sanitizer, is_bare):
    own_options = "" if is_bare else 'const char *__asan_default_options(void) { return "exitcode=9"; }'
    program = compile_c(tmp_path / "program", own_options + "int main(void) { return 5; }", f"-fsanitize={sanitizer}")
    if run([program], tmp_path, status=None).returncode != 5:
        pytest.skip(f"the {sanitizer} sanitizer does not work here even without pmctap")
    if is_bare:
        result = run([program], tmp_path, preloaded(run_counters=CLOCK), status=5)
    else:
        result = run([PMCTAP, "run", "--run-counters", CLOCK, program], tmp_path, status=5)
    assert "Sanitizer" not in result.stderr and only_process(tmp_path).info["run"]["counters"][CLOCK] > 0


@not_under_sanitizers
@pytest.mark.parametrize("libraries", [[], ["libown_hip.so"]], ids=["no-hip", "hip-with-graphs-alone"])
def test_dlsym_finds_only_the_functions_that_the_program_has(tmp_path, libraries):
    script = """import ctypes, sys
for path in sys.argv[1:]: ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
names = "hipGraphLaunch hipLaunchKernelExC __hipPushCallConfiguration hsa_init MPI_Init".split()
for scope in ctypes.CDLL(None), ctypes.CDLL(None, handle=0):
    print([name for name in names if hasattr(scope, name)])"""
    found = run([sys.executable, "-c", script, *map(workload, libraries)], tmp_path, preloaded()).stdout
    assert found == 2 * f"{['hipGraphLaunch'] * len(libraries)}\n"


@not_under_sanitizers
def test_weak_references_stay_null_and_read_only_and_a_later_librarys_fail_harmlessly(tmp_path):
    names = ("hipLaunchKernel hipGraphLaunch hipMalloc __hipPopCallConfiguration hsa_init MPI_Init MPI_Init_thread "
             "MPI_Finalize PMPI_Send clEnqueueNDRangeKernel").split()
    declarations = "".join(f"__attribute__((weak)) int {name}(long, ...);" for name in names)
    calls = "".join(f"if (!{name} || {name}(0, 0L, 0L, 0L) == 0) return 1;" for name in names)
    later = compile_c(tmp_path / "later.so", f"{declarations} int call(void) {{ {calls} return 0; }}",
                      "-shared", "-fPIC")
    program = compile_c(tmp_path / "program", f"""#include <dlfcn.h>
        #include <stdio.h>
        {declarations}
        int main(int count, char **words) {{
            FILE *maps = fopen("/proc/self/maps", "r");
            for (int letter; (letter = getc(maps)) != EOF;) putchar(letter);
            return {" || ".join(names)} || (count > 1 && ((int (*)(void))dlsym(dlopen(words[1], RTLD_NOW), "call"))());
        }}""", "-fPIE", "-pie", "-Wl,-z,relro,-z,now")
    alone, under = run([program], tmp_path), run([program, later], tmp_path, preloaded())
    assert under.stderr == "" and sorted(tmp_path.iterdir()) == [later, program]
    rights = [[line.split()[1:3] for line in result.stdout.splitlines() if line.endswith(str(program))]
              for result in (alone, under)]
    assert rights[0] == rights[1] != []
