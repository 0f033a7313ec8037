/* The recorder's answers to the sources of GPU rows. */
#include <link.h>
#include <string.h>

#include "common/memory.h"
#include "common/visible_devices.h"
#include "counters/cpu/papi.h"
#include "intercept/host/delivery.h"
#include "intercept/host/hip_call.h"
#include "intercept/host/launch.h"
#include "intercept/host/traced_copy.h"
#include "preload/gpu/backend.h"
#include "preload/gpu/counting.h"
#include "preload/gpu_life.h"
#include "preload/messages.h"
#include "preload/writer.h"
#include "record/call_sorts.h"

static struct source_gpu *gpus;

static int take_hip_path(struct dl_phdr_info *object, size_t size, void *path)
{
    (void)size;
    if (strncmp(basename(object->dlpi_name), "libamdhip64", strlen("libamdhip64")) != 0)
        return 0;
    *(char **)path = copy_string(object->dlpi_name);
    return 1;
}

/* Such as "6.3"; "" if its file's name tells no version, and NULL if the process has no HIP. The caller frees it. */
static char *hip_version(void)
{
    OWNED char *path = NULL;
    if (!dl_iterate_phdr(take_hip_path, &path))
        return NULL;
    OWNED char *file = realpath(path, NULL);
    const char *numbers = file ? strstr(basename(file), ".so.") : NULL;
    SCOPED(string_list) parts = {0};
    string_list_split(&parts, numbers ? numbers + strlen(".so.") : "", ".");
    return parts.count >= 2 ? format_string("%s.%s", parts.items[0], parts.items[1]) : copy_string("");
}

/* The runtime has applied ROCR_VISIBLE_DEVICES already. HIP's own variables count only where HIP is. */
static void number_gpus(bool has_hip)
{
    SCOPED(string_list) uuids = {0};
    for (const struct source_gpu *gpu = gpus; gpu; gpu = gpu->next)
        string_list_add(&uuids, gpu->uuid);
    OWNED int64_t *numbers = allocate(uuids.count, sizeof *numbers);
    visible_devices_number(has_hip ? hip_visible_devices() : NULL, (const char *const *)uuids.items, uuids.count,
                           numbers);
    const int64_t *next = numbers;
    for (struct source_gpu *gpu = gpus; gpu; gpu = gpu->next)
        gpu->info.index = *next++;
}

/* A runtime that is started again finds the same devices. With the recording's lock held. */
static struct numbered_gpu *listed_gpu(struct process *process, const struct numbered_gpu *gpu)
{
    struct numbered_gpu *listed = process_find_gpu(process, gpu->id);
    if (listed)
        return listed;
    listed = APPEND(process->gpus, process->gpu_count);
    struct chip chip;
    chip_describe(gpu->model.arch, &chip);
    *listed = *gpu;
    listed->model.l2_channels = chip.l2_channels_per_xcc * gpu->model.xccs;
    return listed;
}

static void leave_neighbours(void)
{
    for (; gpus; gpus = gpus->next) {
        if (gpus->recording)
            neighbours_leave(&gpus->recording->doubts.neighbours);
    }
}

static void discovered(struct source_gpu *first)
{
    struct recording *recording = recording_current();
    leave_neighbours();
    gpus = first;
    if (!recording)
        return;
    journal_set_doubt(recording->journal, DOUBT_NO_RUNTIME, false);
    OWNED char *version = hip_version();
    number_gpus(version != NULL);
    pthread_mutex_lock(&recording->lock);
    if (version && *version && !recording->process.rocm_version)
        recording->process.rocm_version = copy_string(version);
    for (const struct source_gpu *gpu = first; gpu; gpu = gpu->next)
        listed_gpu(&recording->process, &gpu->info);
    pthread_mutex_unlock(&recording->lock);
}

static void prepare_counting(struct source_gpu *gpu, struct recording *recording)
{
    struct gpu_recording *mine = gpu->recording;
    struct problems problems = {0};
    mine->model = model_for(gpu, recording, &problems);
    const char *lock = gpu->counts ? doubts_prepare(&mine->doubts, gpu, &problems) : NULL;
    pthread_mutex_lock(&recording->lock);
    struct numbered_gpu *listed = listed_gpu(&recording->process, &gpu->info);
    listed->used = true;
    listed->profiler_lock = lock;
    listed->pass_count = (uint32_t)mine->model->planned_passes;
    pthread_mutex_unlock(&recording->lock);
    recording_report(recording, &problems);
}

static bool prepare(struct source_gpu *gpu)
{
    struct recording *recording = recording_current();
    gpu->recording = allocate(1, sizeof *gpu->recording);
    device_describe_chip(&gpu->info.model, &gpu->chip);
    messages_print_held();
    if (recording && number_set_contains(&recording->setup->selection.gpus, (uint64_t)gpu->info.index))
        prepare_counting(gpu, recording);
    neighbours_join(&gpu->recording->doubts.neighbours, gpu);
    /* A GPU that is not selected is watched all the same, since its dispatches use up numbers. */
    return recording != NULL;
}

static void note_whether_zero(struct recording *recording, const struct measurement *record)
{
    recording->saw_counts = true;
    for (uint32_t i = 0; i < record->sample_count; i++) {
        if (record->values[i] != 0)
            recording->saw_nonzero = true;
    }
}

/* A copy needs the times of its kernels, even of those that get no row. */
static enum choice choose(struct source_gpu *gpu, struct submission *dispatch)
{
    enum choice choice = chooser_choose(gpu, dispatch);
    if (!dispatch->copy)
        return choice;
    if (!kernel_is_copy(dispatch->kernel->name)) {
        traced_copy_release(dispatch->copy);
        dispatch->copy = NULL;
        return choice;
    }
    traced_copy_await_piece(dispatch->copy);
    dispatch->is_only_timed = choice != CHOSEN;
    return CHOSEN;
}

static void add_to_copy(const struct source_gpu *gpu, struct measurement *record)
{
    struct submission *dispatch = &record->dispatch;
    unsigned flags = (dispatch->flags & FLAG_CLOCK_SKEW) | (dispatch->is_only_timed ? 0 : FLAG_BY_KERNEL);
    traced_copy_add_piece(dispatch->copy, &gpu->info, record->start_ns, record->end_ns, flags);
    traced_copy_release(dispatch->copy);
    dispatch->copy = NULL;
}

static void deliver(struct source_gpu *gpu, struct measurement *record)
{
    if (record->dispatch.copy)
        add_to_copy(gpu, record);
    if (record->dispatch.is_only_timed) {
        region_release(record->dispatch.region);
        return;
    }
    struct recording *recording = recording_current();
    const struct gpu_model *model = gpu->recording->model;
    struct model_pass *pass = &model->passes[record->dispatch.pass];
    struct problems problems = {0};
    record->layout = &pass->layout;
    doubts_apply(&gpu->recording->doubts, gpu, pass->screen, record, &problems);
    if (problems.count > 0)
        recording_report(recording, &problems);
    /* Where each process counts one pass of many, some pass may well be all zero. So only the first one's speaks. */
    if (record->sample_count > 0 && !recording->saw_nonzero && model->passes[0].layout.pass_number == 0)
        note_whether_zero(recording, record);
    writer_push(recording->writer, record);
    journal_end(recording->journal, record->dispatch.journal_ticket, record->dispatch.id);
}

const struct gpu_callbacks gpu_callbacks = {
    .announce = backend_announce,
    .sdk_loaded = backend_see_sdk,
    .settle = backend_settle,
    .discovered = discovered,
    .prepare = prepare,
    .choose = choose,
    .deliver = deliver,
};

void gpu_at_start(void)
{
    backend_at_start();
}

void gpu_at_ending(enum way_to_end ending)
{
    if (ending != ENDING_EXEC_FAILED)
        backend_drain(ending);
}

static void explain_missing_rows(const struct recording *recording, struct problems *problems)
{
    if (launch_any_seen() && recording->dispatches == 0)
        recording_miss_kernels();
    if (launch_any_seen() && recording->dispatches == 0 && gpus)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "no rows: the program called HIP to launch kernels, but none reached a queue that pmctap sees. "
                     "Unless they went into a graph that never ran, this ROCm makes its queues in a new way; use a "
                     "newer pmctap");
    else if (recording->dispatches > 0 && !recording->saw_unpaused)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "no rows: counting was paused for every dispatch; have the program call roctxProfilerResume, or "
                     "leave out --start-paused");
    else if (recording->dispatches > 0 && recording->rows_expected == 0)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "no rows: the filters matched none of the dispatches; check --kernels, --exclude-kernels, "
                     "--regions, --dispatches, --iterations, --gpus and the input file's filters against a run "
                     "without them");
    backend_explain(problems);
}

void gpu_explain_silence(const struct recording *recording, struct problems *problems)
{
    const struct launch_options *options = &recording->options;
    explain_missing_rows(recording, problems);
    if (memory_is_short())
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "counting has stopped: the process ran out of memory, and its later kernels count as lost; raise "
                     "its limit (ulimit -v)");
    if (recording->saw_counts && !recording->saw_nonzero)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "every GPU counter read zero. Unless these kernels do nothing that they count, the GPU's power "
                     "state or an aqlprofile from another ROCm release is the likely cause; see pmctap doctor");
    if (launch_any_seen() && recording->dispatches > 0 && !launch_any_tied())
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "HIP submitted the kernels from a thread of its own, so rows have that thread's tid and no CPU "
                     "counters, call sites or ranges; unset AMD_DIRECT_DISPATCH=0");
    else if (!launch_any_seen() && recording->rows_expected > 0 && options->cpu_counters && !options->since_last)
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "no kernel came through HIP's exported launch functions (as with ctypes, Triton, OpenMP, OpenCL "
                     "or plain HSA), so CPU counters are empty; --cpu-window since-last counts from each launch to "
                     "the next, and --run-counters over the whole run");
    const char *failure = options->cpu_counters ? cpu_counters_failure(options->cpu_counters) : NULL;
    if (failure)
        problems_add(problems, PROBLEM_WARNING, NULL, "%s", failure);
}

bool gpu_has_called(void)
{
    return backend_was_called();
}

void gpu_after_fork(void)
{
    backend_after_fork();
    delivery_after_fork();
    hip_calls_after_fork();
    traced_copies_after_fork();
    leave_neighbours();
}
