#include "cli/doctor/runtime_check.h"

#include "cli/doctor/probe.h"
#include "cli/doctor/profiler_lock.h"
#include "cli/doctor/rocm_libraries.h"
#include "cli/files/scratch.h"
#include "cli/launch/installation.h"
#include "cli/launch/target.h"
#include "cli/results/merge/merging.h"
#include "cli/results/results.h"
#include "common/memory.h"
#include "common/output_path.h"
#include "counters/gpu/aqlprofile_library.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Every chip has it. */
#define PROBE_COUNTER "GRBM_COUNT"

static char *check_hip(const char *runtime, struct findings *findings)
{
    static const char *const names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so",
                                        NULL};
    char *path = rocm_library_file(rocm_library_open(names, runtime));
    if (path)
        findings_add(findings, VERDICT_OK, "runtime", "HIP: %s", path);
    else
        findings_add(findings, VERDICT_NOTE, "runtime", "no HIP on the library path; programs may bring their own");
    return path;
}

static bool check_aqlprofile(const struct settings *settings, const char *runtime, struct findings *findings)
{
    char *why = NULL;
    void *library = aqlprofile_library_open(settings->given[SETTING_AQLPROFILE_LIB], runtime, &why);
    char *path = rocm_library_file(library);
    if (library) {
        findings_add(findings, VERDICT_OK, "aqlprofile", "%s", path ? path : "found");
    } else {
        findings_add(findings, VERDICT_PROBLEM, "aqlprofile", "kernels are timed, but not counted: %s", why);
        findings_remedy(
            findings, "sudo apt-get install hsa-amd-aqlprofile    # or dnf; Debian calls it libhsa-amd-aqlprofile64-1");
    }
    free(path);
    free(why);
    return library != NULL;
}

static void read_probe(const char *folder, struct findings *findings)
{
    struct merge_summary summary;
    merge_folder(folder, MERGE_SURVEY, &summary);
    size_t problems_before = findings_count_problems(findings);
    for (size_t i = 0; i < summary.problems.count; i++)
        if (summary.problems.items[i].severity != PROBLEM_NOTE)
            findings_add(findings, VERDICT_PROBLEM, "runtime", "%s", summary.problems.items[i].text);
    if (summary.processes == 0) {
        findings_add(findings, VERDICT_PROBLEM, "runtime", "it starts, but does not let pmctap in");
        findings_remedy(findings, "unset HSA_TOOLS_LIB ROCP_TOOL_LIBRARIES");
    } else if (findings_count_problems(findings) == problems_before) {
        struct results *results = results_open(folder, NULL, NULL);
        const char *version = results ? results_describe(results)->rocm_version : "";
        findings_add(findings, VERDICT_OK, "runtime", "ROCm%s%s starts, and lets pmctap in", *version ? " " : "",
                     version);
        if (results)
            results_close(results);
    }
    for (size_t i = 0; i < summary.products.count; i++)
        findings_add(findings, VERDICT_OK, "GPU", "%s", summary.products.items[i]);
    merge_summary_release(&summary);
    check_profiler_lock(folder, findings);
}

static void run_probe(char *runtime, const char *folder, struct settings *settings, struct findings *findings)
{
    char *pattern = output_path_escape(folder);
    settings_begin_run(settings, pattern);
    free(pattern);

    char *command = installed_command();
    struct target target = {.words = (char *[]){command, "doctor", PROBE_MARKER, runtime, NULL}};
    struct problems problems = {0};
    struct ending ending = {0};
    if (target_prepare(&target, &problems))
        ending = target_run(&target, settings, NULL, &problems);
    if (problems.count > 0) {
        findings_add(findings, VERDICT_PROBLEM, "runtime", "not tried: %s", problems.items[0].text);
    } else if (ending.status != 0) {
        char *how = ending_describe(ending);
        findings_add(findings, VERDICT_PROBLEM, "runtime", "a program that only starts it %s", how);
        findings_remedy(findings, "rocminfo    # if that fails too, install the ROCm that goes with this driver");
        free(how);
    } else {
        read_probe(folder, findings);
    }
    problems_destroy(&problems);
    target_release(&target);
    free(command);
}

static void try_runtime(char *runtime, struct settings *settings, struct findings *findings)
{
    char *folder = scratch_folder_create(scratch_place(), "pmctap-doctor-");
    if (!folder) {
        findings_add(findings, VERDICT_PROBLEM, "runtime", "cannot write to %s, as HIP must too: %s", scratch_place(),
                     strerror(errno));
        findings_remedy(findings, "export TMPDIR=\"$HOME\"");
        return;
    }
    /* The self-test also runs programs without the library. */
    const char *preloaded = getenv("LD_PRELOAD");
    char *before = copy_string(preloaded ? preloaded : "");
    run_probe(runtime, folder, settings, findings);
    setenv("LD_PRELOAD", before, true);
    free(before);
    scratch_folder_remove(folder);
    free(folder);
}

struct rocm check_runtime(struct settings *settings, bool has_usable_gpu, struct findings *findings)
{
    char *runtime = rocm_library_file(rocm_library_open((const char *[]){"libhsa-runtime64.so.1", NULL}, NULL));
    struct rocm rocm = {.can_run = runtime && has_usable_gpu};
    if (runtime) {
        findings_add(findings, VERDICT_OK, "runtime", "HSA: %s", runtime);
        rocm.hip = check_hip(runtime, findings);
    } else {
        findings_add(findings, VERDICT_PROBLEM, "runtime",
                     "no libhsa-runtime64.so.1 on the library path or in ROCM_PATH");
        findings_remedy(findings, "module load rocm    # or: sudo apt-get install libamdhip64-dev");
    }
    rocm.has_aqlprofile = check_aqlprofile(settings, runtime, findings);
    settings_set(settings, SETTING_COUNTERS, rocm.has_aqlprofile ? PROBE_COUNTER : "none", NULL);
    if (rocm.can_run)
        try_runtime(runtime, settings, findings);
    free(runtime);
    return rocm;
}
