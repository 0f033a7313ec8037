#include "preload/gpu/counting.h"

#include <string.h>

#include "common/memory.h"
#include "common/string_map.h"
#include "common/text.h"
#include "counters/cpu/papi.h"
#include "preload/gpu/backend.h"

enum { EXTRA_PASSES = 2 };

static bool ask_block(void *context, const char *name, struct chip_block *block)
{
    const struct source_gpu *gpu = context;
    return gpu->source->describe_block(gpu, name, block);
}

static bool are_alike(const struct device *left, const struct device *right)
{
    return strcmp(left->arch, right->arch) == 0 && left->compute_units == right->compute_units &&
           left->shader_engines == right->shader_engines && left->xccs == right->xccs;
}

static void warn_not_counted(const struct pass *pass, const char *why, struct problems *problems)
{
    for (size_t i = 0; i < pass->column_count; i++)
        problems_add(problems, PROBLEM_WARNING, pass->columns[i].name, "not counting GPU counters: %s", why);
}

/* The place among the CPU's counters of the plan's column, or -1 if it is the GPU's or cannot be counted. */
static ptrdiff_t find_cpu_counter(const struct cpu_counters *cpu, const struct plan_column *column)
{
    for (size_t i = 0; i < cpu_counters_count(cpu); i++) {
        if ((ptrdiff_t)cpu_counters_requested_index(cpu, i) == column->cpu_event)
            return (ptrdiff_t)i;
    }
    return -1;
}

static void lay_out_columns(struct row_layout *layout, const struct plan *plan, const struct cpu_counters *cpu)
{
    size_t gpu_count = layout->pass ? layout->pass->column_count : 0;
    size_t next = 0;
    layout->order = allocate(gpu_count + CPU_COUNTER_LIMIT, sizeof *layout->order);
    for (size_t position = 0; position < plan->column_count; position++) {
        ptrdiff_t counter = find_cpu_counter(cpu, &plan->columns[position]);
        if (counter >= 0) {
            layout->order[layout->counters.count] = gpu_count + (size_t)counter;
            string_list_add(&layout->counters, cpu_counters_name(cpu, (size_t)counter));
        }
        for (; next < gpu_count && layout->pass->columns[next].position == position; next++) {
            layout->order[layout->counters.count] = next;
            string_list_add(&layout->counters, layout->pass->columns[next].name);
        }
    }
}

static bool passes_select_alike(const struct plan *plan)
{
    for (size_t i = 1; i < plan->pass_count; i++)
        if (!selection_specs_equal(&plan->passes[0].selection, &plan->passes[i].selection))
            return false;
    return true;
}

static bool can_replay_kernels(const struct gpu_model *model, bool alike, struct problems *problems)
{
    const char *why = !alike ? "the input file's jobs select different dispatches; give them the same filters"
                      : chip_has_disabled_wgps(&model->chip)
                          ? "this GPU has disabled WGPs, so each pass must be checked by itself; use --passes replay"
                          : NULL;
    if (why)
        problems_add(problems, PROBLEM_WARNING, NULL, "no kernel is replayed, and the passes rotate: %s", why);
    return !why;
}

/* Runs, ranks or processes that drew the same steps of a program would be one sample, not many. Only the passes of a
 * replayed program must agree. */
static uint64_t seed_of(const struct process *process)
{
    int64_t own = process->rank >= 0 || process->replay_pass >= 0 ? process->rank : process->pid;
    return hash_bytes(process->run_id, strlen(process->run_id)) + (uint64_t)own;
}

/* Sets each pass's number and filters, and the plan's pass as the one to count. A rank's pass goes by its place
 * among the selected ranks. */
static void choose_passes(struct gpu_model *model, bool can_count, bool can_replay, struct recording *recording,
                          struct problems *problems)
{
    const struct plan *plan = model->plan;
    bool alike = passes_select_alike(plan);
    model->planned_passes = can_count || !alike ? plan->pass_count : 1;
    bool by_rank = strcmp(recording->process.passes, "ranks") == 0, by_replay = recording->process.replay_pass >= 0;
    pthread_mutex_lock(&recording->lock);
    size_t place = number_set_count_below(&recording->setup->selection.ranks, recording->process.rank);
    model->sample_seed = seed_of(&recording->process);
    pthread_mutex_unlock(&recording->lock);
    size_t first = by_rank ? place % model->planned_passes : by_replay ? (size_t)recording->process.replay_pass : 0;
    model->pass_count = by_rank || by_replay ? 1 : model->planned_passes;
    model->replays_kernels = plan->whole && can_count && can_replay_kernels(model, alike, problems);
    if (model->pass_count > 1 && alike && !plan->whole)
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "these counters need %zu passes on %s, so each dispatch of a kernel counts the next pass; to have "
                     "all of them for every dispatch, use %spmctap run --passes replay%s",
                     model->pass_count, model->chip.device.arch, can_replay ? "--passes kernel, or " : "",
                     can_replay ? "" : ", since the back end on rocprofiler-sdk replays no kernels");

    model->passes = allocate(model->pass_count + EXTRA_PASSES, sizeof *model->passes);
    for (size_t i = model->pass_count; i < model->pass_count + EXTRA_PASSES; i++)
        model->passes[i].layout = (struct row_layout){
            .arch = model->chip.device.arch, .pass_number = (size_t)NOT_GIVEN, .own_selection = !alike};
    for (size_t i = 0; i < model->pass_count; i++) {
        /* A replay for another GPU's sake may go on past this one's last pass. */
        const struct pass *pass = first + i < model->planned_passes ? &plan->passes[first + i] : NULL;
        model->passes[i].layout = (struct row_layout){
            .arch = model->chip.device.arch,
            .pass_number = first + i,
            .pass = pass && can_count && pass->event_count > 0 ? pass : NULL,
            .own_selection = !alike,
        };
        selection_create(&model->passes[i].selection, &(pass ? pass : plan->passes)->selection, problems);
    }
}

/* The first GPU of a model decides its columns. Should a later one fail, its cells stay empty. */
static void build_passes(struct source_gpu *gpu, struct gpu_model *model, bool is_first, const char *obstacle,
                         struct problems *problems)
{
    gpu->pass_count = model->pass_count;
    gpu->passes = allocate(model->pass_count + EXTRA_PASSES, sizeof *gpu->passes);
    for (size_t i = 0; i < model->pass_count; i++) {
        struct row_layout *layout = &model->passes[i].layout;
        OWNED char *why = layout->pass && obstacle ? copy_string(obstacle) : NULL;
        const struct source_pass *made = layout->pass && !why ? gpu->source->prepare(gpu, layout->pass, &why) : NULL;
        if (made && !is_first &&
            memcmp(made->first_sample, layout->first_sample, (layout->pass->event_count + 1) * sizeof(uint32_t)) != 0)
            why = format_string("GPU %s gives other samples than the first of its model; select one with --gpus",
                                gpu->info.pci);
        if (why)
            warn_not_counted(layout->pass, why, problems);
        gpu->passes[i] = why ? NULL : made;
        gpu->counts |= gpu->passes[i] != NULL;
        if (is_first) {
            layout->pass = gpu->passes[i] ? layout->pass : NULL;
            layout->first_sample = made ? made->first_sample : NULL;
            model->passes[i].screen =
                made ? screen_create(layout->pass, made->first_sample, &model->chip, gpu->info.model.clock_mhz) : NULL;
        }
    }
}

/* Only a GPU that can count every pass. */
static void build_whole_pass(struct source_gpu *gpu, struct gpu_model *model, const struct settings *settings)
{
    for (size_t i = 0; i < gpu->pass_count; i++) {
        if (!model->replays_kernels || !gpu->passes[i])
            return;
    }
    struct model_pass *whole = &model->passes[pass_of_replay(gpu)];
    const struct pass *pass = model->plan->whole;
    if (!whole->layout.pass) {
        uint32_t *first = allocate(pass->event_count + 1, sizeof *first), *next = first;
        for (size_t i = 0; i < gpu->pass_count; i++) {
            const uint32_t *own = gpu->passes[i]->first_sample;
            for (size_t event = 0; event < model->plan->passes[i].event_count; event++, next++)
                next[1] = next[0] + own[event + 1] - own[event];
        }
        whole->layout.pass = pass;
        whole->layout.first_sample = first;
        whole->screen = screen_create(pass, first, &model->chip, gpu->info.model.clock_mhz);
    }
    gpu->whole_pass = pass;
    gpu->first_of_whole = whole->layout.first_sample;
    gpu->flushes_caches = settings_is(settings, SETTING_CACHE, "flush");
}

static bool is_refused(const char *name, const struct problems *problems)
{
    for (size_t i = 0; i < problems->count; i++) {
        if (problems->items[i].severity > PROBLEM_NOTE && same_string(problems->items[i].subject, name))
            return true;
    }
    return false;
}

/* All of the plan's, even where this process counts one pass: they give the joined table its order. */
static void list_counted(const struct gpu_model *model, bool can_count, struct recording *recording,
                         const struct problems *problems)
{
    const struct cpu_counters *cpu = recording->options.cpu_counters;
    struct process *info = &recording->process;
    pthread_mutex_lock(&recording->lock);
    for (size_t i = 0; i < model->plan->column_count; i++) {
        const struct plan_column *column = &model->plan->columns[i];
        ptrdiff_t counter = find_cpu_counter(cpu, column);
        bool on_gpu = column->cpu_event < 0 && can_count && !is_refused(column->name, problems);
        const char *name = counter >= 0 ? cpu_counters_name(cpu, (size_t)counter) : on_gpu ? column->name : NULL;
        if (name && model->next)
            string_list_add_once(&info->counted, name);
        else if (name)
            string_list_add(&info->counted, name);
        if (on_gpu && column->joined_formula)
            *APPEND(info->joined_metrics, info->joined_metric_count) =
                (struct joined_metric){column->name, model->chip.device.arch, column->joined_formula};
    }
    pthread_mutex_unlock(&recording->lock);
}

static struct gpu_model *model_create(struct source_gpu *gpu, const char *obstacle, struct recording *recording,
                                      struct problems *problems)
{
    struct gpu_model *model = allocate(1, sizeof *model);
    model->next = recording->models;
    struct chip chip = model->chip = gpu->chip;
    bool can_count = request_has_gpu_names(recording->request) && !obstacle;
    chip.ask_block = can_count ? ask_block : NULL;
    chip.ask_context = gpu;
    const struct settings *settings = &recording->setup->settings;
    struct request request = *recording->request;
    request.is_for_one_dispatch = strcmp(recording->process.passes, "kernel") == 0;
    if (settings->given[SETTING_CACHE] && !settings_is(settings, SETTING_PASSES, "kernel"))
        problems_add(problems, PROBLEM_WARNING, NULL, "--cache does nothing without --passes kernel; leave it out");
    model->plan = plan_create(&request, &chip, problems);
    model->sample_period = settings->given[SETTING_SAMPLE] ? settings_number(settings, SETTING_SAMPLE) : 0;
    model->counted_launches = settings->given[SETTING_COUNT_FIRST] ? settings_number(settings, SETTING_COUNT_FIRST)
                                                                   : model->sample_period > 0;
    for (size_t i = 0; obstacle && i < model->plan->pass_count; i++)
        warn_not_counted(&model->plan->passes[i], obstacle, problems);

    choose_passes(model, can_count, gpu->source->can_replay, recording, problems);
    build_passes(gpu, model, true, obstacle, problems);
    build_whole_pass(gpu, model, settings);
    for (size_t i = 0; i < model->pass_count + EXTRA_PASSES; i++)
        lay_out_columns(&model->passes[i].layout, model->plan, recording->options.cpu_counters);
    list_counted(model, can_count, recording, problems);
    return model;
}

struct gpu_model *model_for(struct source_gpu *gpu, struct recording *recording, struct problems *problems)
{
    OWNED char *obstacle = NULL;
    if (request_has_gpu_names(recording->request))
        backend_open(gpu, &obstacle);
    struct gpu_model *model = recording->models;
    while (model && !are_alike(&model->chip.device, &gpu->chip.device))
        model = model->next;
    if (!model)
        return recording->models = model_create(gpu, obstacle, recording, problems);
    build_passes(gpu, model, false, obstacle, problems);
    build_whole_pass(gpu, model, &recording->setup->settings);
    return model;
}
