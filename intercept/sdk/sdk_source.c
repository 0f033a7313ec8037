#include "intercept/sdk/sdk_source.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <string.h>

#include "common/memory.h"
#include "counters/gpu/sdk_library.h"
#include "intercept/hsa/aqlprofile.h"
#include "intercept/hsa/tool.h"
#include "intercept/sdk/sdk_passes.h"
#include "intercept/sdk/sdk_queues.h"
#include "intercept/sdk/tickets.h"

/* The first SDKs link the separate aqlprofile, and later ones have a copy inside. NULL for those. */
static const char *linked_aqlprofile(void)
{
    Dl_info library;
    void *function = dlsym(sdk_handle, "hsa_ven_amd_aqlprofile_get_info");
    dlerror(); /* our miss is not for the program to find */
    return function && dladdr(function, &library) && strstr(basename(library.dli_fname), "aqlprofile")
               ? library.dli_fname
               : NULL;
}

/* The SDK ends the process when it is asked for a chip or a block that it does not know, so that is found out first. */
static bool knows_gpu(struct source_gpu *gpu, char **why)
{
    const char *aqlprofile = linked_aqlprofile();
    if (!sdk_library_defines(sdk_handle, aqlprofile ? "" : gpu->info.model.arch)) {
        *why = format_string("rocprofiler-sdk defines no counters for %s; install one from a ROCm release that "
                             "supports it",
                             gpu->info.model.arch);
        return false;
    }
    return !aqlprofile || hsa_source.open(gpu, aqlprofile, why);
}

static bool open_gpu(struct source_gpu *gpu, const char *library, char **why)
{
    (void)library;
    static bool is_counting;
    if (!knows_gpu(gpu, why))
        return false;
    const char *failure = is_counting ? NULL : sdk_plugin->start_counting();
    if (failure) {
        *why = format_string("rocprofiler-sdk lets only one of its clients count, and refuses pmctap (%s); run "
                             "without the other profiler",
                             failure);
        return false;
    }
    sdk_queues_disarm_serialiser();
    is_counting = true;
    return true;
}

static bool describe_block(const struct source_gpu *gpu, const char *name, struct chip_block *block)
{
    if (linked_aqlprofile())
        return aqlprofile_describe_block(gpu, name, block);
    struct chip chip = gpu->chip;
    chip.assumes_blocks = !chip.is_known;
    struct sdk_counter any;
    if (!chip_find_block(&chip, name, block))
        return false;
    /* Asking makes the SDK read its definitions, after which it takes none of ours. A new chip needs none. */
    if (!chip.is_known && !sdk_plugin->find_counter((uint32_t)gpu->info.id, name, &any))
        return false;
    block->instances = chip.is_known ? block->instances : any.instances;
    return true;
}

static const struct source_pass *prepare(const struct source_gpu *gpu, const struct pass *pass, char **why)
{
    return sdk_pass_create(sdk_plugin, gpu, pass, why);
}

static const struct settings *counted_settings;
static const struct request *wanted; /* NULL until the runtime loads us. */

static bool ask_block(void *gpu, const char *name, struct chip_block *block)
{
    return describe_block(gpu, name, block);
}

static void define_for_chip(struct text *yaml, const struct request *request, const struct chip *chip)
{
    SCOPED(problems) later = {0};
    struct plan *plan = plan_create(request, chip, &later);
    sdk_passes_define(yaml, plan, chip->device.arch);
    plan_destroy(plan);
}

/* Another client starts the SDK, before the runtime can be asked about its GPUs. */
static bool define_early(void)
{
    SCOPED(problems) later = {0};
    SCOPED(string_list) archs = {0};
    SCOPED(text) yaml = {0};
    struct request *request = request_create(counted_settings, &later);
    bool counts = request_has_gpu_names(request);
    for (size_t i = 0; counts && sdk_plugin->gpu_arch(i); i++)
        string_list_add_once(&archs, sdk_plugin->gpu_arch(i));
    for (size_t i = 0; i < archs.count; i++) {
        struct chip chip;
        if (chip_describe(archs.items[i], &chip) && sdk_library_defines(sdk_handle, archs.items[i]))
            define_for_chip(&yaml, request, &chip);
    }
    request_destroy(request);
    if (strstr(text_string(&yaml), "- name"))
        sdk_plugin->define(text_string(&yaml), true);
    return counts;
}

/* The SDK takes definitions only as it starts, so each kind of GPU is planned for ahead of its first queue. Without its
 * own definitions it starts much sooner. */
static bool define_events(void)
{
    if (!wanted)
        return define_early();
    if (!request_has_gpu_names(wanted))
        return false;
    SCOPED(text) yaml = {0};
    bool knows_any = false;
    for (size_t i = 0; i < hsa_gpu_count; i++) {
        struct source_gpu *gpu = &hsa_gpus[i].shared;
        OWNED char *why = NULL;
        if ((i > 0 && strcmp(gpu->info.model.arch, hsa_gpus[i - 1].shared.info.model.arch) == 0) ||
            !knows_gpu(gpu, &why))
            continue;
        knows_any = true;
        device_describe_chip(&gpu->info.model, &gpu->chip);
        struct chip chip = gpu->chip;
        chip.ask_block = ask_block;
        chip.ask_context = gpu;
        define_for_chip(&yaml, wanted, &chip);
    }
    if (knows_any)
        sdk_plugin->define(text_string(&yaml), !sdk_client_is_alone());
    return knows_any;
}

void sdk_source_announce(bool joins, const struct settings *counted)
{
    counted_settings = counted;
    sdk_client_announce(joins, counted ? define_events : NULL);
}

const char *sdk_source_start(void *table, const struct request *request)
{
    wanted = request;
    const char *obstacle = sdk_client_start(table);
    if (obstacle)
        return obstacle;
    lower_layer = &sdk_layer;
    samples_start(sdk_plugin, sdk_client_company().other_client_counts);
    return NULL;
}

/* The destructors of the libraries under the SDK come next. */
static void drain(enum way_to_end ending)
{
    if (ending == ENDING_EXIT_BEGINS) {
        tickets_stop_counting();
        samples_stop();
    }
    samples_drain();
}

static void explain(struct problems *problems)
{
    if (tickets_too_late > 0)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "%" PRIu64 " kernels were launched while the program exited, when rocprofiler-sdk counts no more, "
                     "and have only their times; use --backend direct",
                     (uint64_t)tickets_too_late);
    if (tickets_unaffordable > 0)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "%" PRIu64 " kernels have only their times, since the process had too little memory left for "
                     "rocprofiler-sdk's buffers; raise the limit (ulimit -v or -d), or use --backend direct",
                     (uint64_t)tickets_unaffordable);
    if (tickets_unanswered > 0)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "rocprofiler-sdk gave no counts, or not those expected, for %" PRIu64
                     " kernels, whose cells are empty; use --backend direct, or a newer pmctap",
                     (uint64_t)tickets_unanswered);
    if (kernels_left_serialised > 0)
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "rocprofiler-sdk ran %" PRIu64 " kernels one at a time in a way that pmctap could not undo, so "
                     "kernels that wait for each other may hang; if they do, use --backend direct",
                     (uint64_t)kernels_left_serialised);
}

const struct gpu_source sdk_source = {
    .name = "sdk",
    .open = open_gpu,
    .describe_block = describe_block,
    .prepare = prepare,
    .drain = drain,
    .explain = explain,
};
