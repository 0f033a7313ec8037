/* The recorder's answers to the runtime's hooks. */
#include <inttypes.h>

#include "common/memory.h"
#include "counters/cpu/papi.h"
#include "intercept/host/launch.h"
#include "intercept/hsa/collector.h"
#include "intercept/hsa/submit.h"
#include "intercept/hsa/tool.h"
#include "preload/gpu/chooser.h"
#include "preload/gpu/doubts.h"
#include "preload/gpu_life.h"
#include "preload/messages.h"
#include "preload/writer.h"

struct gpu_recording {
    struct model *model; /* NULL if the GPU is not selected. */
    struct doubts doubts;
};

static struct gpu_list gpus;
static atomic_bool saw_counts, saw_nonzero;

/* A runtime that is started again finds the same devices. With the recording's lock held. */
static struct device_info *listed_device(struct process_info *info, const struct device_info *device)
{
    for (size_t i = 0; i < info->device_count; i++) {
        if (info->devices[i].gpu_id == device->gpu_id)
            return &info->devices[i];
    }
    struct device_info *listed = APPEND(info->devices, info->device_count);
    const struct chip_peaks *peaks = chip_peaks(device->arch);
    struct chip usual;
    *listed = *device;
    if (chip_describe(device->arch, &usual) && peaks)
        listed->l2_channels = peaks->l2_channels / usual.xccs * device->xccs;
    return listed;
}

static void leave_neighbours(void)
{
    for (size_t i = 0; i < gpus.count; i++) {
        if (gpus.gpus[i].recording)
            neighbours_leave(&gpus.gpus[i].recording->doubts.neighbours);
    }
    gpus = (struct gpu_list){0};
}

static void discovered(struct gpu_list list)
{
    struct recording *recording = recording_current();
    leave_neighbours();
    models_forget_runtime();
    gpus = list;
    if (!recording)
        return;
    journal_set_doubt(recording->journal, DOUBT_NO_RUNTIME, false);
    char *version = hip_version();
    pthread_mutex_lock(&recording->lock);
    if (version && *version && !recording->info.rocm_version)
        recording->info.rocm_version = copy_string(version);
    for (size_t i = 0; i < list.count; i++)
        listed_device(&recording->info, &list.gpus[i].info);
    pthread_mutex_unlock(&recording->lock);
    free(version);
}

static void prepare_counting(struct gpu *gpu, struct recording *recording)
{
    struct gpu_recording *mine = gpu->recording;
    struct problems problems = {0};
    mine->model = model_for(gpu, recording, &problems);
    bool counts = false;
    for (size_t i = 0; i < gpu->pass_count; i++)
        counts |= gpu->passes[i] != NULL;
    const char *lock = counts ? doubts_prepare(&mine->doubts, gpu, &problems) : NULL;
    pthread_mutex_lock(&recording->lock);
    struct device_info *device = listed_device(&recording->info, &gpu->info);
    device->used = true;
    device->profiler_lock = lock;
    device->pass_count = (uint32_t)mine->model->planned_passes;
    pthread_mutex_unlock(&recording->lock);
    recording_report(recording, &problems);
}

static void prepare(struct gpu *gpu)
{
    struct recording *recording = recording_current();
    gpu->recording = allocate(1, sizeof *gpu->recording);
    /* A GPU that is not selected is watched all the same, since its dispatches use up numbers. */
    gpu->is_recorded = recording != NULL;
    messages_print_held();
    if (recording && number_set_contains(&recording->setup->selection.gpus, (uint64_t)gpu->info.index))
        prepare_counting(gpu, recording);
    neighbours_join(&gpu->recording->doubts.neighbours, gpu);
    gpu->cpu_count = recording ? cpu_counters_count(recording->options.cpu_counters) : 0;
}

static enum choice choose(struct gpu *gpu, struct submission *dispatch, bool is_paused)
{
    return chooser_choose(recording_current(), gpu->recording->model, gpu->info.index, dispatch, is_paused);
}

static void note_whether_zero(const struct measurement *record)
{
    saw_counts = true;
    for (uint32_t i = 0; i < record->sample_count; i++) {
        if (record->values[i] != 0)
            saw_nonzero = true;
    }
}

static void deliver(struct gpu *gpu, struct measurement *record)
{
    struct recording *recording = recording_current();
    const struct model *model = gpu->recording->model;
    struct model_pass *pass = &model->passes[record->dispatch.pass];
    struct problems problems = {0};
    record->layout = &pass->layout;
    doubts_apply(&gpu->recording->doubts, gpu, pass->screen, record, &problems);
    if (problems.count > 0)
        recording_report(recording, &problems);
    /* Where each process counts one pass of many, some pass may well be all zero. So only the first one's speaks. */
    if (record->sample_count > 0 && !saw_nonzero && model->passes[0].layout.pass_number == 0)
        note_whether_zero(record);
    writer_push(recording->writer, record);
    journal_end(recording->journal, record->dispatch.journal_ticket, record->dispatch.id);
}

const struct gpu_callbacks gpu_callbacks = {
    .discovered = discovered,
    .prepare = prepare,
    .choose = choose,
    .deliver = deliver,
};

void gpu_at_start(void)
{
    tool_announce();
}

void gpu_at_ending(enum ending ending)
{
    if (ending != ENDING_EXEC_FAILED)
        collector_drain(ending == ENDING_EXIT_BEGINS || ending == ENDING_EXIT ? DRAIN_AT_EXIT : DRAIN_FINISHED);
}

static void explain_missing_rows(const struct recording *recording, struct problems *problems)
{
    if (launch_any_seen() && recording->dispatches == 0)
        recording_miss_kernels();
    if (launch_any_seen() && !tool_was_called())
        tool_explain_absence(problems);
    else if (launch_any_seen() && recording->dispatches == 0 && gpus.count > 0)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "no rows: the program called HIP to launch kernels, but none reached a queue that pmctap sees. "
                     "Unless they went into a graph that never ran, this ROCm makes its queues in a new way; use a "
                     "newer pmctap");
    else if (recording->dispatches > 0 && !chooser_saw_unpaused())
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "no rows: counting was paused for every dispatch; have the program call roctxProfilerResume, or "
                     "leave out --start-paused");
    else if (recording->dispatches > 0 && recording->rows_expected == 0)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "no rows: the filters matched none of the dispatches; check --kernels, --exclude-kernels, "
                     "--regions, --dispatches, --iterations, --gpus and the input file's filters against a run "
                     "without them");
    if (submit_unknown_packets() > 0)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "%" PRIu64 " packets of a kind that pmctap does not know were passed on, and any kernels in them "
                     "have no rows; use a newer pmctap",
                     submit_unknown_packets());
}

void gpu_explain_silence(const struct recording *recording, struct problems *problems)
{
    const struct launch_options *options = &recording->options;
    explain_missing_rows(recording, problems);
    if (memory_is_short())
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "counting has stopped: the process ran out of memory, and its later kernels count as lost; raise "
                     "its limit (ulimit -v)");
    if (saw_counts && !saw_nonzero)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "every GPU counter read zero. Unless these kernels do nothing that they count, the GPU's power "
                     "state or an aqlprofile from another ROCm release is the likely cause; see pmctap doctor");
    if (launch_any_seen() && recording->dispatches > 0 && !launch_any_tied())
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "HIP submitted the kernels from a thread of its own, so rows have that thread's tid and no CPU "
                     "counters, call sites or pushed ranges; unset AMD_DIRECT_DISPATCH=0");
    else if (!launch_any_seen() && recording->rows_expected > 0 && (options->cpu_counters || options->call_sites))
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "no kernel came through HIP's exported launch functions (as with dlsym, Triton or plain HSA), so "
                     "CPU counters and call sites are empty; --run-counters counts the CPU over the whole run");
    const char *failure = options->cpu_counters ? cpu_counters_failure(options->cpu_counters) : NULL;
    if (failure)
        problems_add(problems, PROBLEM_WARNING, NULL, "%s", failure);
}

bool gpu_has_called(void)
{
    return tool_was_called();
}

void gpu_after_fork(void)
{
    tool_after_fork();
    models_after_fork();
    leave_neighbours();
    saw_counts = false;
}
