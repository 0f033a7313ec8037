#include "cli/doctor/profiler_lock.h"

#include "common/memory.h"
#include "common/paths.h"
#include "common/sysfs.h"
#include "common/text.h"
#include "record/process.h"

#include <jansson.h>
#include <stdlib.h>

/* By process.json's words. Counting works without the lock, so none is a problem. */
static const struct answer {
    const char *word;
    enum verdict verdict;
    const char *text, *remedy;
} answers[] = {
    {"held", VERDICT_OK, "this user may take the driver's profiler lock", NULL},
    {"absent", VERDICT_OK, "this driver or runtime has no profiler lock, so another profiler goes unnoticed", NULL},
    {"denied", VERDICT_NOTE,
     "this user may not take the driver's profiler lock, which needs CAP_PERFMON; counting works, but an MI300's Peak "
     "TOPS Limiter then stays on, and some counters may be unavailable",
     "docker run --cap-add=PERFMON ...    # or profile as root"},
    {"busy", VERDICT_NOTE,
     "another process holds the driver's profiler lock, for this GPU or another partition of it; counts may include "
     "its work",
     "sudo fuser -v /dev/kfd    # shows who uses the GPUs"},
};

static void report_answer(const json_t *devices, const struct answer *answer, struct findings *findings)
{
    struct text ids = {0};
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        if (same_string(json_string_value(json_object_get(device, "profiler_lock")), answer->word))
            text_format(&ids, "%s%lld", ids.length ? ", " : "", json_integer_value(json_object_get(device, "gpu_id")));
    }
    if (ids.length > 0)
        findings_add(findings, answer->verdict, "lock", "GPU_ID %s: %s", text_string(&ids), answer->text);
    if (ids.length > 0 && answer->remedy)
        findings_remedy(findings, "%s", answer->remedy);
    text_destroy(&ids);
}

void check_profiler_lock(const char *folder, struct findings *findings)
{
    struct string_list processes = sysfs_entries(folder, "*");
    for (size_t i = 0; i < processes.count; i++) {
        char *path = path_join(processes.items[i], PROCESS_FILE_NAME);
        json_t *process = json_load_file(path, 0, NULL);
        for (size_t answer = 0; answer < COUNT_OF(answers); answer++)
            report_answer(json_object_get(process, "devices"), &answers[answer], findings);
        json_decref(process);
        free(path);
    }
    string_list_destroy(&processes);
}
