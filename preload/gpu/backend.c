#include "preload/gpu/backend.h"

#include <sys/auxv.h>

#include "common/memory.h"
#include "intercept/backend_choice.h"
#include "intercept/hsa/tool.h"
#include "intercept/sdk/sdk_source.h"
#include "preload/recording.h"

static bool uses_sdk, other_client_counts;

static bool is_sampling(void)
{
    return settings_flag(&setup_get()->settings, SETTING_PC_SAMPLING);
}

void backend_at_start(void)
{
    tool_announce();
    if (sdk_client_is_expected())
        backend_announce();
}

void backend_announce(void)
{
    const struct settings *settings = &setup_get()->settings;
    tool_announce();
    if (getauxval(AT_SECURE))
        return;
    bool joins = !settings_is(settings, SETTING_BACKEND, "direct");
    if (joins)
        samples_prepare(settings);
    sdk_source_announce(joins, is_sampling() ? NULL : settings);
}

void backend_see_sdk(const void *code)
{
    sdk_exit_see_load(code);
}

struct source_trial {
    struct source_gpu *first;
    void *table;
    char *obstacle;
};

static const char *find_direct_obstacle(void *context)
{
    struct source_trial *attempt = context;
    const char *library = setup_get()->settings.given[SETTING_AQLPROFILE_LIB];
    for (struct source_gpu *gpu = attempt->first; gpu && !attempt->obstacle; gpu = gpu->next)
        hsa_source.open(gpu, library, &attempt->obstacle);
    return attempt->obstacle;
}

static const char *start_sdk(void *context)
{
    return sdk_source_start(((struct source_trial *)context)->table, recording_current()->request);
}

const struct gpu_source *backend_settle(struct source_gpu *first, void *table)
{
    struct recording *recording = recording_current();
    if (!recording)
        return &hsa_source;
    backend_announce();
    struct sdk_company company = sdk_client_company();
    struct source_trial attempt = {first, table, NULL};
    struct backend_choice choice = backend_choose(&(struct backend_facts){
        .asked = settings_text(&recording->setup->settings, SETTING_BACKEND),
        .needs_sdk = is_sampling() ? "--pc-sampling" : NULL,
        .wants_counts = request_has_gpu_names(recording->request),
        .has_plugin = company.has_plugin,
        .has_other_client = company.has_other_client,
        .other_client_counts = company.other_client_counts,
        .direct_obstacle = find_direct_obstacle,
        .start_sdk = start_sdk,
        .context = &attempt,
    });
    free(attempt.obstacle);
    uses_sdk |= choice.is_sdk;
    if (!choice.is_sdk)
        sdk_client_step_aside();
    /* Our start of the SDK may have been that of others too. */
    other_client_counts = sdk_client_company().other_client_counts;
    const struct gpu_source *source = choice.is_sdk ? &sdk_source : &hsa_source;

    pthread_mutex_lock(&recording->lock);
    recording->process.backend = source->name;
    recording->process.backend_reason = choice.reason;
    if (!source->can_replay && same_string(recording->process.passes, "kernel"))
        recording->process.passes = "rotate";
    pthread_mutex_unlock(&recording->lock);
    if (choice.is_refused)
        intercept_callbacks.warn("using the direct back end: %s", choice.reason);
    return source;
}

bool backend_open(struct source_gpu *gpu, char **why)
{
    if (is_sampling()) {
        *why = copy_string("counting beside --pc-sampling can hang the GPU; count in a run of its own");
        return false;
    }
    if (!other_client_counts)
        return gpu->source->open(gpu, setup_get()->settings.given[SETTING_AQLPROFILE_LIB], why);
    *why = copy_string("another profiler in this process counts through rocprofiler-sdk, and a GPU serves only one, so "
                       "rows have times and CPU counters; run without that profiler");
    return false;
}

bool backend_was_called(void)
{
    return tool_was_called();
}

void backend_after_fork(void)
{
    tool_after_fork();
    samples_after_fork();
    sdk_client_after_fork();
    uses_sdk = false;
}

void backend_drain(enum way_to_end ending)
{
    hsa_source.drain(ending);
    if (uses_sdk)
        sdk_source.drain(ending);
}

void backend_explain(struct problems *problems)
{
    hsa_source.explain(problems);
    if (uses_sdk)
        sdk_source.explain(problems);
}
