"""The choice of back end, and that on rocprofiler-sdk beside the direct one and beside the SDK's other clients."""
import os
import shutil

import pytest

from fingerprint import COLUMNS, SCRIPTED, fingerprint, flags, profile, programs_own, tally
from harness import (LIBRARY, PMCTAP, SDK, compile_c, environment, gpu, messages, odd_machine, processes, read_rows,
                     real_sdk, run, workload)

KERNEL_NS = 1_000_000
STREAMS = "launch:3 stream:1 launch:3 record:1 stream:2 wait-event:1 launch:3"
COPY = [workload("vcopy"), "--elements", 4096]
VARYING = {"pid", "tid", "sig", "obj", "DispatchNs", "Start_Timestamp", "End_Timestamp", "CompleteNs"}
AUTO = {"PMCTAP_BACKEND": "auto"}
# A folder with an HSA runtime that was built with rocprofiler-register, as AMD's are.
REGISTERING_RUNTIME = os.environ.get("PMCTAP_TEST_REGISTERING_RUNTIME")

# Prints each kernel's length, and under CLIENT_COUNTS its SQ_WAVES. In HSA_TOOLS_LIB it also hands the SDK the
# runtime's table.
CLIENT = r"""
#define __HIP_PLATFORM_AMD__
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>

static void traced(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *data, void *unused) {
    rocprofiler_callback_tracing_kernel_dispatch_data_t *kernel = record.payload;
    if (record.operation == ROCPROFILER_KERNEL_DISPATCH_COMPLETE)
        printf("client-time %lu\n", kernel->end_timestamp - kernel->start_timestamp);
}
static rocprofiler_status_t find(rocprofiler_agent_id_t agent, rocprofiler_counter_id_t *ids, size_t count,
                                 void *made) {
    rocprofiler_counter_info_v0_t info;
    for (size_t i = 0; i < count; i++)
        if (!rocprofiler_query_counter_info(ids[i], ROCPROFILER_COUNTER_INFO_VERSION_0, &info) &&
            !strcmp(info.name, "SQ_WAVES"))
            return rocprofiler_create_counter_config(agent, &ids[i], 1, made);
    abort();
}
static void choose(rocprofiler_dispatch_counting_service_data_t kernel, rocprofiler_counter_config_id_t *chosen,
                   rocprofiler_user_data_t *data, void *unused) {
    static rocprofiler_counter_config_id_t made;
    if (!made.handle)
        rocprofiler_iterate_agent_supported_counters(kernel.dispatch_info.agent_id, find, &made);
    *chosen = made;
}
static void counted(rocprofiler_dispatch_counting_service_data_t kernel, rocprofiler_counter_record_t *records,
                    size_t count, rocprofiler_user_data_t data, void *unused) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += records[i].counter_value;
    printf("client-count %u %.0f\n", kernel.dispatch_info.grid_size.x, sum);
}
static int initialize(rocprofiler_client_finalize_t finalize, void *unused) {
    rocprofiler_context_id_t context = {0};
    if (getenv("CLIENT_IDLES"))
        return 0;
    rocprofiler_create_context(&context);
    rocprofiler_configure_callback_tracing_service(context, ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH, NULL, 0,
                                                   traced, NULL);
    if (getenv("CLIENT_COUNTS"))
        rocprofiler_configure_callback_dispatch_counting_service(context, choose, NULL, counted, NULL);
    if (rocprofiler_start_context(context))
        abort();
    return 0;
}
rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version, const char *text, uint32_t priority,
                                                           rocprofiler_client_id_t *id) {
    static rocprofiler_tool_configure_result_t result = {sizeof result, initialize};
    return &result;
}
int rocprofiler_set_api_table(const char *, uint64_t, uint64_t, void **, uint64_t);
_Bool OnLoad(void *table) { return !rocprofiler_set_api_table("hsa", 10000, 0, &table, 1); }
"""

EARLY_HANDLER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void leave(void) { printf("early-handler %d\n", getpid()); }
__attribute__((constructor)) static void enter(void) { atexit(leave); }
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("client") / "libclient.so", CLIENT, "-shared", "-fPIC", f"-I{SDK}/include",
                     f"-L{SDK}/lib", "-lrocprofiler-sdk")


def beside(client, counts=False):
    """As a tool of the runtime's it is the bridge that one without rocprofiler-register needs."""
    return {**AUTO, "ROCP_TOOL_LIBRARIES": client, "HSA_TOOLS_LIB": client, **({"CLIENT_COUNTS": 1} if counts else {})}


def lengths(rows):
    return sorted(int(row["End_Timestamp"]) - int(row["Start_Timestamp"]) for row in rows)


def assert_same_times(outcome):
    ours, theirs = lengths(outcome.rows), sorted(map(int, outcome.said("client-time")))
    # The runtime converts the same ticks twice.
    assert ours == pytest.approx(theirs, rel=0.01, abs=1000) and min(lengths(programs_own(outcome.rows))) >= KERNEL_NS


@pytest.fixture
def without_plugin(tmp_path):
    """The command of an installation that was built without the SDK's headers."""
    for folder, file in [("bin", PMCTAP), ("lib", LIBRARY)]:
        (tmp_path / folder).mkdir()
        shutil.copy(file, tmp_path / folder)
    return tmp_path / "bin" / "pmctap"


def test_without_the_sdk_it_is_refused_before_the_run(tmp_path, without_plugin):
    result = run([without_plugin, "run", "--backend", "sdk", "--", "touch", "ran"], tmp_path, status=125)
    assert "--backend sdk: this pmctap has no libpmctap-sdk.so" in result.stderr and not (tmp_path / "ran").exists()


def test_without_the_sdk_the_bare_library_says_so_and_counts_directly(tmp_path, without_plugin):
    outcome = profile(tmp_path, "launch:3", backend="sdk", env={"LD_PRELOAD": str(tmp_path / "lib" / LIBRARY.name)})
    assert outcome.info["backend"] == "direct" and "libpmctap-sdk.so" in outcome.info["backend_reason"]
    assert outcome.messages.count("using the direct back end") == 1
    assert [row["SQ_WAVES"] for row in outcome.rows] == [str(fingerprint("SQ_WAVES", grid)) for grid in (1, 2, 3)]


def test_kernel_replay_is_refused_before_the_run(tmp_path):
    result = run([PMCTAP, "run", "--backend", "sdk", "--passes", "kernel", "--", "touch", "ran"], tmp_path, status=125)
    assert "takes no --passes kernel" in result.stderr and not (tmp_path / "ran").exists()


def test_auto_is_direct_where_that_counts_and_the_doctor_says_so(tmp_path):
    outcome = profile(tmp_path, "launch", backend="auto")
    outcome.assert_whole()
    assert (outcome.info["backend"], outcome.info["backend_reason"]) == ("direct", "it is the usual one")
    assert "back end     direct: it is the usual one" in run([*gpu(), PMCTAP, "doctor"], tmp_path, AUTO).stdout


@real_sdk
@pytest.mark.parametrize("counters", ["fingerprint", None], ids=["fingerprints", "modelled"])
@pytest.mark.parametrize("arch", ["gfx90a", "gfx942"])
def test_both_back_ends_give_the_same_cells(tmp_path, arch, counters):
    def is_by_unit(column):
        """A fingerprint counts also in units that the chip lacks, which only the direct back end reads."""
        return column.startswith(("TA_", "TD_", "TCP_"))

    def cells(backend):
        run([*gpu(arch, counters=counters), PMCTAP, "run", "--backend", backend, "-c", "full", "-o", backend, "--",
             *COPY, "--launches", 40], tmp_path)
        [process] = processes(tmp_path / backend)
        assert process.info["backend"] == backend and process.info["warnings"] == []
        assert len(process.info["files"]) == process.info["devices"][0]["pass_count"] > 5
        return [{name: cell for name, cell in row.items()
                 if name not in VARYING and not (counters and is_by_unit(name))} for row in process.rows]

    assert cells("sdk") == cells("direct")


@real_sdk
def test_without_aqlprofile_auto_counts_through_the_sdk_and_passes_rotate_with_one_message(tmp_path):
    hidden = compile_c(tmp_path / "libnothing.so", "int nothing;", "-shared")
    outcome = profile(tmp_path, STREAMS, backend="auto", aqlprofile_lib=hidden)
    outcome.assert_whole()
    assert outcome.info["backend"] == "sdk" and "lacks the functions of aqlprofile" in outcome.info["backend_reason"]
    result = run([*gpu("gfx90a"), PMCTAP, "diagnose", "--aqlprofile-lib", hidden, "-o", "diagnosis", "--", *COPY],
                 tmp_path, AUTO)
    assert sum("passes on gfx90a" in line and "replays no kernels" in line for line in messages(result)) == 1
    assert [process.info["passes"] for process in processes(tmp_path / "diagnosis")] == ["rotate"]


@real_sdk
def test_beside_a_client_that_traces_both_get_true_times_and_pmctap_counts(tmp_path, client):
    outcome = profile(tmp_path, STREAMS, on={"kernel_ns": KERNEL_NS}, env=beside(client))
    outcome.assert_whole()
    assert outcome.info["backend"] == "sdk" and "may trace" in outcome.info["backend_reason"]
    assert_same_times(outcome)


@real_sdk
def test_beside_a_client_that_started_the_sdk_levels_and_raw_events_are_counted_too(tmp_path, client):
    def cells(name, variables):
        run([*gpu("gfx90a", counters="fingerprint"), PMCTAP, "run", "-c", "SQ_LEVEL_WAVES,SQ_ACCUM_PREV_HIRES,TCC:250",
             "-o", name, "--", *COPY], tmp_path, variables)
        [process] = processes(tmp_path / name)
        assert process.info["backend"] == name and process.info["warnings"] == []
        return [{column: cell for column, cell in row.items() if column not in VARYING} for row in process.rows]

    assert cells("sdk", beside(client)) == cells("direct", AUTO)


def assert_only_the_client_counted(outcome):
    assert outcome.info["backend"] == "sdk"
    assert not any(row.get(name) or flags(row) for row in outcome.rows for name in COLUMNS)
    assert outcome.messages.count("another profiler in this process counts") == 1
    assert sorted(outcome.said("client-count")) == sorted(
        f"{row['Grid_Size']} {fingerprint('SQ_WAVES', int(row['Grid_Size']))}" for row in outcome.rows) != []
    assert_same_times(outcome)


@real_sdk
def test_beside_a_client_that_counts_pmctap_gives_times_and_leaves_its_counts_alone(tmp_path, client):
    outcome = profile(tmp_path, STREAMS, on={"kernel_ns": KERNEL_NS}, env=beside(client, counts=True))
    assert tally(outcome.rows) == outcome.launched
    assert_only_the_client_counted(outcome)


@real_sdk
@pytest.mark.parametrize("options", [["--kernel-trace"], ["--kernel-trace", "--pmc", "SQ_WAVES"]], ids=["trace", "pmc"])
def test_under_rocprofv3_both_tools_are_right(tmp_path, options):
    tool = [f"{SDK}/bin/rocprofv3", *options, "-f", "csv", "-d", ".", "-o", "v3", "--"]
    bridge = compile_c(tmp_path / "libbridge.so", CLIENT[CLIENT.index("int rocprofiler_set_api"):], "-shared", "-fPIC",
                       "-include", "stdint.h", f"-L{SDK}/lib", "-lrocprofiler-sdk")
    outcome = profile(tmp_path, [*tool, SCRIPTED, *STREAMS.split()], on={"kernel_ns": KERNEL_NS},
                      env={**AUTO, "HSA_TOOLS_LIB": bridge})
    traced = read_rows(tmp_path / "v3_kernel_trace.csv")
    assert lengths(outcome.rows) == pytest.approx(lengths(traced), rel=0.01, abs=1000)
    assert min(lengths(programs_own(outcome.rows))) >= KERNEL_NS
    if "--pmc" not in options:
        outcome.assert_whole()
        return
    assert not any(row.get(name) for row in outcome.rows for name in COLUMNS)
    theirs = read_rows(tmp_path / "v3_counter_collection.csv")
    assert len(theirs) == len(outcome.rows)
    assert all(float(row["Counter_Value"]) == fingerprint("SQ_WAVES", int(row["Grid_Size"])) for row in theirs)


@real_sdk
@pytest.mark.parametrize("has_company", [False, True], ids=["alone", "beside-a-client"])
def test_a_forked_child_can_exit_and_runs_the_handlers_from_before_the_sdk(tmp_path, client, has_company):
    early = compile_c(tmp_path / "libearly.so", EARLY_HANDLER, "-shared", "-fPIC")
    outcome = profile(tmp_path, "launch:3 fork [ exit ] launch:3", on={"kernel_ns": 100 * KERNEL_NS},
                      env={**(beside(client) if has_company else {}), "LD_PRELOAD": f"{LIBRARY}:{early}"})
    outcome.assert_whole()
    assert len(set(outcome.said("early-handler"))) == 2


@real_sdk
def test_a_unit_that_the_sdk_does_not_read_has_an_empty_cell_and_no_part_in_a_sum(tmp_path):
    units = [f"TA_TA_BUSY[{unit}]" for unit in range(16)]
    run([*gpu("gfx90a", counters="fingerprint"), PMCTAP, "run", "-c", ",".join([*units, "TA_TA_BUSY_sum"]), "--",
         *COPY], tmp_path)
    row = programs_own(processes(tmp_path / "pmctap-out")[0].rows)[0]
    read = [int(row[unit]) for unit in units if row[unit]]
    assert 0 < len(read) < len(units) and min(read) > 0 and float(row["TA_TA_BUSY_sum"]) == sum(read)


@real_sdk
def test_a_new_queue_that_is_slow_to_answer_ends_nothing(tmp_path):
    profile(tmp_path, STREAMS, env=odd_machine("impatient")).assert_whole()


def test_where_no_queue_can_be_intercepted_the_program_runs_and_is_told(tmp_path):
    outcome = profile(tmp_path, STREAMS, env=odd_machine("plain-queues"))
    assert len(outcome.launches) == 9 and outcome.rows == []
    assert "the kernels of one queue get no rows" in outcome.messages


@real_sdk
@pytest.mark.skipif(not REGISTERING_RUNTIME, reason="PMCTAP_TEST_REGISTERING_RUNTIME does not name a runtime's folder")
@pytest.mark.parametrize("company", ["alone", "listed", "preloaded", "counting", "idle"])
def test_on_a_runtime_with_rocprofiler_register(tmp_path, client, company):
    variables = {"LD_LIBRARY_PATH": f"{environment()['LD_LIBRARY_PATH']}:{REGISTERING_RUNTIME}"}
    variables |= {"alone": {},
                  "listed": {**AUTO, "ROCP_TOOL_LIBRARIES": client},
                  "preloaded": {**AUTO, "LD_PRELOAD": f"{LIBRARY}:{client}"},
                  "idle": {**AUTO, "LD_PRELOAD": f"{LIBRARY}:{client}", "CLIENT_IDLES": 1},
                  "counting": {**AUTO, "ROCP_TOOL_LIBRARIES": client, "CLIENT_COUNTS": 1}}[company]
    outcome = profile(tmp_path, [workload("hsa_only"), workload("module"), "add"], on={"kernel_ns": KERNEL_NS},
                      env=variables)
    if company == "counting":
        assert_only_the_client_counted(outcome)
        return
    outcome.assert_whole()
    assert outcome.info["backend"] == ("direct" if company == "idle" else "sdk")
    if company not in ("alone", "idle"):
        assert_same_times(outcome)
