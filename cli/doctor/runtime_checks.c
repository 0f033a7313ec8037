#include "cli/doctor/runtime_checks.h"

#include "cli/doctor/child_run.h"
#include "cli/files/scratch.h"
#include "cli/launch/backend_check.h"
#include "cli/launch/handover.h"
#include "cli/launch/rocm_libraries.h"
#include "cli/launch/target.h"
#include "cli/results/merge/merging.h"
#include "common/memory.h"
#include "common/output_path.h"
#include "counters/gpu/aqlprofile_library.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>

/* Every chip has it. */
#define PROBE_COUNTER "GRBM_COUNT"

#if PMCTAP_GPU
#include <hsa/hsa.h>

enum { QUEUE_PACKETS = 1024 };

#define CALL(runtime, function, ...) ((__typeof__(function) *)dlsym((runtime), #function))(__VA_ARGS__)

static hsa_status_t try_agent(hsa_agent_t agent, void *runtime)
{
    hsa_device_type_t type = HSA_DEVICE_TYPE_CPU;
    hsa_status_t status = CALL(runtime, hsa_agent_get_info, agent, HSA_AGENT_INFO_DEVICE, &type);
    if (status != HSA_STATUS_SUCCESS || type != HSA_DEVICE_TYPE_GPU)
        return status;
    /* It is left to the exit, since the runtime can miss its own wake-up in destroying a new queue, and hang. */
    hsa_queue_t *queue = NULL;
    return CALL(runtime, hsa_queue_create, agent, QUEUE_PACKETS, HSA_QUEUE_TYPE_MULTI, NULL, NULL, UINT32_MAX,
                UINT32_MAX, &queue);
}

int probe_runtime(const char *library)
{
    void *runtime = dlopen(library, RTLD_NOW | RTLD_GLOBAL);
    if (!runtime || !dlsym(runtime, "hsa_init")) {
        message("%s is no HSA runtime", library);
        return EXIT_FAILURE;
    }
    hsa_status_t status = CALL(runtime, hsa_init, );
    if (status == HSA_STATUS_SUCCESS)
        status = CALL(runtime, hsa_iterate_agents, try_agent, runtime);
    if (status == HSA_STATUS_SUCCESS)
        return EXIT_SUCCESS;
    const char *text = "an unknown error";
    CALL(runtime, hsa_status_string, status, &text);
    message("the runtime says %s", text);
    return EXIT_FAILURE;
}
#else
int probe_runtime(const char *library)
{
    message("this pmctap was built without GPU support, so it cannot try %s", library);
    return EXIT_FAILURE;
}
#endif

static char *check_hip(const char *runtime, struct diagnoses *diagnoses)
{
    char *path = rocm_find_hip(runtime);
    if (path)
        diagnose(diagnoses, GRADE_OK, "runtime", "HIP: %s", path);
    else
        diagnose(diagnoses, GRADE_NOTE, "runtime", "no HIP on the library path; programs may bring their own");
    return path;
}

static bool check_sdk(const struct settings *settings, struct diagnoses *diagnoses)
{
    if (!PMCTAP_GPU || settings_is(settings, SETTING_BACKEND, "direct"))
        return false;
    OWNED char *why = NULL, *path = backend_find_sdk(&why);
    if (path)
        diagnose(diagnoses, GRADE_OK, "SDK", "%s", path);
    else if (settings_is(settings, SETTING_BACKEND, "sdk"))
        diagnose(diagnoses, GRADE_PROBLEM, "SDK", "%s", why);
    else
        diagnose(diagnoses, GRADE_OK, "SDK", "not in use, so all goes through the direct back end: %.*s",
                 (int)strcspn(why, ";"), why);
    return path != NULL;
}

static bool check_aqlprofile(const struct settings *settings, const char *runtime, bool has_sdk,
                             struct diagnoses *diagnoses)
{
    if (!PMCTAP_GPU) /* such a build has no aqlprofile_library_open() to link */
        return false;
    OWNED char *why = NULL;
    void *library = aqlprofile_library_open(settings->given[SETTING_AQLPROFILE_LIB], runtime, &why);
    OWNED char *path = rocm_library_file(library);
    if (library) {
        diagnose(diagnoses, GRADE_OK, "aqlprofile", "%s", path ? path : "found");
    } else if (has_sdk) {
        diagnose(diagnoses, GRADE_NOTE, "aqlprofile", "counting goes through rocprofiler-sdk: %s", why);
    } else {
        diagnose(diagnoses, GRADE_PROBLEM, "aqlprofile", "kernels are timed, but not counted: %s", why);
        prescribe(diagnoses,
                  "sudo apt-get install hsa-amd-aqlprofile    # or dnf; Debian calls it libhsa-amd-aqlprofile64-1");
    }
    return library || has_sdk;
}

/* By process.json's words. Counting works without the lock, so none is a problem. */
static const struct lock_answer {
    const char *word;
    enum grade grade;
    const char *text, *remedy;
} answers[] = {
    {"held", GRADE_OK, "this user may take the driver's profiler lock", NULL},
    {"absent", GRADE_OK, "this driver or runtime has no profiler lock, so another profiler goes unnoticed", NULL},
    {"denied", GRADE_NOTE,
     "this user may not take the driver's profiler lock, which needs CAP_PERFMON; counting works, but an MI300's Peak "
     "TOPS Limiter then stays on, and some counters may be unavailable",
     "docker run --cap-add=PERFMON ...    # or profile as root"},
    {"busy", GRADE_NOTE,
     "another process holds the driver's profiler lock, for this GPU or another partition of it; counts may include "
     "its work",
     "sudo fuser -v /dev/kfd    # shows who uses the GPUs"},
};

static void check_profiler_lock(const struct process *process, struct diagnoses *diagnoses)
{
    for (const struct lock_answer *answer = answers; answer < answers + COUNT_OF(answers); answer++) {
        SCOPED(text) ids = {0};
        for (size_t i = 0; i < process->gpu_count; i++)
            if (strcmp(process->gpus[i].profiler_lock, answer->word) == 0)
                text_format(&ids, "%s%" PRIu64, ids.length ? ", " : "", process->gpus[i].id);
        if (ids.length > 0)
            diagnose(diagnoses, answer->grade, "lock", "GPU_ID %s: %s", text_string(&ids), answer->text);
        if (ids.length > 0 && answer->remedy)
            prescribe(diagnoses, "%s", answer->remedy);
    }
}

static void read_probe(const char *folder, struct diagnoses *diagnoses)
{
    SCOPED(merge_summary) summary = {0};
    merge_folder(folder, MERGE_SURVEY, &summary);
    for (size_t i = 0; i < summary.problems.count; i++)
        if (summary.problems.items[i].severity != PROBLEM_NOTE)
            diagnose(diagnoses, GRADE_PROBLEM, "runtime", "%s", summary.problems.items[i].text);
    if (summary.processes == 0) {
        diagnose(diagnoses, GRADE_PROBLEM, "runtime", "it starts, but does not let pmctap in");
        prescribe(diagnoses, "unset HSA_TOOLS_LIB ROCP_TOOL_LIBRARIES");
    } else if (!problems_any(&summary.problems, PROBLEM_WARNING)) {
        const char *version = summary.contents.rocm_version;
        diagnose(diagnoses, GRADE_OK, "runtime", "ROCm%s%s starts, and lets pmctap in", *version ? " " : "", version);
    }
    for (size_t i = 0; i < summary.products.count; i++)
        diagnose(diagnoses, GRADE_OK, "GPU", "%s", summary.products.items[i]);
    for (size_t i = 0; i < summary.contents.process_count; i++) {
        const struct process *process = &summary.contents.processes[i];
        if (*process->backend)
            diagnose(diagnoses, GRADE_OK, "back end", "%s: %s", process->backend, process->backend_reason);
        check_profiler_lock(process, diagnoses);
    }
}

static void run_probe(char *runtime, const char *folder, struct settings *settings, unsigned patience_seconds,
                      struct diagnoses *diagnoses)
{
    SCOPED(string_list) environment = environment_copy();
    SCOPED(problems) problems = {0};
    if (!handover_preload(&environment, &problems)) {
        diagnose(diagnoses, GRADE_PROBLEM, "runtime", "not tried: %s", problems.items[0].text);
        return;
    }
    OWNED char *pattern = output_path_escape(folder), *command = installed_command();
    settings_begin_run(settings, pattern);
    handover_set_variables(&environment, settings);
    char *words[] = {command, "doctor", PROBE_MARKER, runtime, NULL};
    SCOPED(child_run) run = child_run(words, environment.items, patience_seconds);
    if (run.is_clean) {
        read_probe(folder, diagnoses);
        return;
    }
    OWNED char *how = child_run_describe(&run);
    diagnose(diagnoses, GRADE_PROBLEM, "runtime", "a program that only starts it %s", how);
    prescribe(diagnoses, "rocminfo    # if that fails too, install the ROCm that goes with this driver");
}

static void try_runtime(char *runtime, struct settings *settings, unsigned patience_seconds,
                        struct diagnoses *diagnoses)
{
    OWNED char *folder = scratch_folder_create(scratch_place(), "pmctap-doctor-");
    if (!folder) {
        diagnose(diagnoses, GRADE_PROBLEM, "runtime", "cannot write to %s, as HIP must too: %s", scratch_place(),
                 strerror(errno));
        prescribe(diagnoses, "export TMPDIR=\"$HOME\"");
        return;
    }
    child_catch_stop_signals();
    run_probe(runtime, folder, settings, patience_seconds, diagnoses);
    scratch_folder_remove(folder);
    child_release_stop_signals();
}

struct rocm check_runtime(struct settings *settings, bool has_usable_gpu, unsigned patience_seconds,
                          struct diagnoses *diagnoses)
{
    OWNED char *runtime = rocm_find_runtime();
    struct rocm rocm = {.can_run = runtime && has_usable_gpu};
    if (runtime) {
        diagnose(diagnoses, GRADE_OK, "runtime", "HSA: %s", runtime);
        rocm.hip = check_hip(runtime, diagnoses);
    } else {
        diagnose(diagnoses, GRADE_PROBLEM, "runtime", "no libhsa-runtime64.so.1 on the library path or in ROCM_PATH");
        prescribe(diagnoses, "module load rocm    # or: sudo apt-get install libamdhip64-dev");
    }
    rocm.has_aqlprofile = check_aqlprofile(settings, runtime, check_sdk(settings, diagnoses), diagnoses);
    settings_set(settings, SETTING_COUNTERS, rocm.has_aqlprofile ? PROBE_COUNTER : "none", NULL);
    if (rocm.can_run)
        try_runtime(runtime, settings, patience_seconds, diagnoses);
    return rocm;
}
