#include "counters/cpu/unknown_cpu.h"

#include <dlfcn.h>
#include <string.h>

#include "counters/cpu/imports.h"

#define DESCRIBE_PMU "pfm_get_pmu_info"

/* pfm_pmu_info_t, and what goes with it. */
struct pmu {
    const char *name, *description;
    size_t size;
    int id, type, event_count, first_event, encoding_words, counters, fixed_counters;
    unsigned is_present : 1, other_flags : 31;
};
enum { TYPE_CORE = 1, ERROR_PAST_THE_LAST = -2 };

static int (*describe)(int id, struct pmu *pmu);

static bool knows_this_cpu(void)
{
    for (int id = 0;; id++) {
        struct pmu pmu = {.size = sizeof pmu};
        int status = describe(id, &pmu);
        if (status == ERROR_PAST_THE_LAST)
            return false;
        /* PAPI does not settle for Intel's architectural events. */
        if (status == 0 && pmu.is_present && pmu.type == TYPE_CORE && strcmp(pmu.name, "ix86arch") != 0)
            return true;
    }
}

/* PAPI wants one PMU to be the core's. This one has no presets, so none can be mapped to a wrong event. */
static int describe_raw_as_core(int id, struct pmu *pmu)
{
    int status = describe(id, pmu);
    if (status == 0 && strcmp(pmu->name, "perf_raw") == 0 && !knows_this_cpu())
        pmu->type = TYPE_CORE;
    return status;
}

void unknown_cpu_begin_start(void *handle)
{
    describe = (__typeof__(describe))dlsym(handle, DESCRIBE_PMU);
    if (describe)
        import_redirect(handle, DESCRIBE_PMU, (void *)describe_raw_as_core);
}

void unknown_cpu_end_start(void *handle)
{
    if (describe)
        import_redirect(handle, DESCRIBE_PMU, (void *)describe);
}
