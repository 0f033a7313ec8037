#include "cli/doctor/runtime_check.h"

#include "cli/files/scratch.h"
#include "cli/launch/handover.h"
#include "cli/launch/target.h"
#include "cli/results/merge/merging.h"
#include "common/memory.h"
#include "common/output_path.h"
#include "common/paths.h"
#include "common/text.h"
#include "counters/gpu/aqlprofile_library.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

/* Every chip has it. */
#define PROBE_COUNTER "GRBM_COUNT"

#if PMCTAP_GPU
#include <hsa/hsa.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60, QUEUE_PACKETS = 1024 };

#define CALL(runtime, function, ...) ((__typeof__(function) *)dlsym((runtime), #function))(__VA_ARGS__)

static hsa_status_t try_agent(hsa_agent_t agent, void *runtime)
{
    hsa_device_type_t type = HSA_DEVICE_TYPE_CPU;
    hsa_status_t status = CALL(runtime, hsa_agent_get_info, agent, HSA_AGENT_INFO_DEVICE, &type);
    if (status != HSA_STATUS_SUCCESS || type != HSA_DEVICE_TYPE_GPU)
        return status;
    hsa_queue_t *queue = NULL;
    status = CALL(runtime, hsa_queue_create, agent, QUEUE_PACKETS, HSA_QUEUE_TYPE_MULTI, NULL, NULL, UINT32_MAX,
                  UINT32_MAX, &queue);
    return status == HSA_STATUS_SUCCESS ? CALL(runtime, hsa_queue_destroy, queue) : status;
}

int probe_runtime(const char *library)
{
    alarm(PATIENCE_SECONDS);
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

void *rocm_library_open(const char *const *names, const char *neighbour)
{
    const char *rocm = getenv("ROCM_PATH");
    OWNED char *beside = neighbour ? path_directory(neighbour) : NULL;
    OWNED char *in_rocm = path_join(rocm && rocm[0] == '/' ? rocm : "/opt/rocm", "lib");
    const char *const folders[] = {beside, NULL, in_rocm}; /* NULL leaves the search to the loader */
    void *library = NULL;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        for (const char *const *name = names; *name && !library; name++) {
            OWNED char *path = folders[i] ? path_join(folders[i], *name) : copy_string(*name);
            library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
        }
    }
    return library;
}

/* The file behind a handle from dlopen, whose name ends in the library's version; or NULL. The caller frees it. */
static char *rocm_library_file(void *library)
{
    const struct link_map *map = NULL;
    return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? realpath(map->l_name, NULL) : NULL;
}

static char *check_hip(const char *runtime, struct diagnoses *findings)
{
    static const char *const names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so",
                                        NULL};
    char *path = rocm_library_file(rocm_library_open(names, runtime));
    if (path)
        diagnose(findings, GRADE_OK, "runtime", "HIP: %s", path);
    else
        diagnose(findings, GRADE_NOTE, "runtime", "no HIP on the library path; programs may bring their own");
    return path;
}

static bool check_aqlprofile(const struct settings *settings, const char *runtime, struct diagnoses *findings)
{
    OWNED char *why = NULL;
    void *library = aqlprofile_library_open(settings->given[SETTING_AQLPROFILE_LIB], runtime, &why);
    OWNED char *path = rocm_library_file(library);
    if (library) {
        diagnose(findings, GRADE_OK, "aqlprofile", "%s", path ? path : "found");
    } else {
        diagnose(findings, GRADE_PROBLEM, "aqlprofile", "kernels are timed, but not counted: %s", why);
        prescribe(findings,
                  "sudo apt-get install hsa-amd-aqlprofile    # or dnf; Debian calls it libhsa-amd-aqlprofile64-1");
    }
    return library != NULL;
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

static void check_profiler_lock(const struct process *process, struct diagnoses *findings)
{
    for (const struct lock_answer *answer = answers; answer < answers + COUNT_OF(answers); answer++) {
        SCOPED(text) ids = {0};
        for (size_t i = 0; i < process->gpu_count; i++)
            if (strcmp(process->gpus[i].profiler_lock, answer->word) == 0)
                text_format(&ids, "%s%" PRIu64, ids.length ? ", " : "", process->gpus[i].id);
        if (ids.length > 0)
            diagnose(findings, answer->grade, "lock", "GPU_ID %s: %s", text_string(&ids), answer->text);
        if (ids.length > 0 && answer->remedy)
            prescribe(findings, "%s", answer->remedy);
    }
}

static void read_probe(const char *folder, struct diagnoses *findings)
{
    SCOPED(merge_summary) summary = {0};
    merge_folder(folder, MERGE_SURVEY, &summary);
    for (size_t i = 0; i < summary.problems.count; i++)
        if (summary.problems.items[i].severity != PROBLEM_NOTE)
            diagnose(findings, GRADE_PROBLEM, "runtime", "%s", summary.problems.items[i].text);
    if (summary.processes == 0) {
        diagnose(findings, GRADE_PROBLEM, "runtime", "it starts, but does not let pmctap in");
        prescribe(findings, "unset HSA_TOOLS_LIB ROCP_TOOL_LIBRARIES");
    } else if (!problems_any(&summary.problems, PROBLEM_WARNING)) {
        const char *version = summary.contents.rocm_version;
        diagnose(findings, GRADE_OK, "runtime", "ROCm%s%s starts, and lets pmctap in", *version ? " " : "", version);
    }
    for (size_t i = 0; i < summary.products.count; i++)
        diagnose(findings, GRADE_OK, "GPU", "%s", summary.products.items[i]);
    for (size_t i = 0; i < summary.contents.process_count; i++)
        check_profiler_lock(&summary.contents.processes[i], findings);
}

static void run_probe(char *runtime, const char *folder, struct settings *settings, struct diagnoses *findings)
{
    OWNED char *pattern = output_path_escape(folder);
    settings_begin_run(settings, pattern);

    OWNED char *command = installed_command();
    SCOPED(target) target = {.words = (char *[]){command, "doctor", PROBE_MARKER, runtime, NULL}};
    SCOPED(problems) problems = {0};
    struct ending ending = {0};
    if (target_prepare(&target, &problems))
        ending = target_run(&target, settings, NULL, &problems);
    if (problems.count > 0) {
        diagnose(findings, GRADE_PROBLEM, "runtime", "not tried: %s", problems.items[0].text);
    } else if (ending.status != 0) {
        OWNED char *how = ending_describe(ending);
        diagnose(findings, GRADE_PROBLEM, "runtime", "a program that only starts it %s", how);
        prescribe(findings, "rocminfo    # if that fails too, install the ROCm that goes with this driver");
    } else {
        read_probe(folder, findings);
    }
}

static void try_runtime(char *runtime, struct settings *settings, struct diagnoses *findings)
{
    OWNED char *folder = scratch_folder_create(scratch_place(), "pmctap-doctor-");
    if (!folder) {
        diagnose(findings, GRADE_PROBLEM, "runtime", "cannot write to %s, as HIP must too: %s", scratch_place(),
                 strerror(errno));
        prescribe(findings, "export TMPDIR=\"$HOME\"");
        return;
    }
    /* The self-test also runs programs without the library. */
    const char *preloaded = getenv("LD_PRELOAD");
    OWNED char *before = copy_string(preloaded ? preloaded : "");
    run_probe(runtime, folder, settings, findings);
    setenv("LD_PRELOAD", before, true);
    scratch_folder_remove(folder);
}

struct rocm check_runtime(struct settings *settings, bool has_usable_gpu, struct diagnoses *findings)
{
    OWNED char *runtime = rocm_library_file(rocm_library_open((const char *[]){"libhsa-runtime64.so.1", NULL}, NULL));
    struct rocm rocm = {.can_run = runtime && has_usable_gpu};
    if (runtime) {
        diagnose(findings, GRADE_OK, "runtime", "HSA: %s", runtime);
        rocm.hip = check_hip(runtime, findings);
    } else {
        diagnose(findings, GRADE_PROBLEM, "runtime", "no libhsa-runtime64.so.1 on the library path or in ROCM_PATH");
        prescribe(findings, "module load rocm    # or: sudo apt-get install libamdhip64-dev");
    }
    rocm.has_aqlprofile = check_aqlprofile(settings, runtime, findings);
    settings_set(settings, SETTING_COUNTERS, rocm.has_aqlprofile ? PROBE_COUNTER : "none", NULL);
    if (rocm.can_run)
        try_runtime(runtime, settings, findings);
    return rocm;
}
