#include "intercept/sdk/samples.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/settings.h"
#include "common/string_map.h"
#include "intercept/sdk/sampled_code.h"
#include "intercept/thread.h"

/* The GPU drops what does not fit this buffer, and the SDK keeps that to itself. The runtime empties it in time only
 * while nobody else does, as the SDK does for each code object. So we do, and trust no round that brings this many. */
enum { GPU_BUFFER_SAMPLES = 32768, BACKLOG_SUMS = 1 << 19 };

static const uint64_t shortest_period = 2 * MILLISECOND, longest_period = 100 * MILLISECOND;

/* What samples are added up by. */
struct sample_place {
    uint64_t code, address;
    const char *state;
};

struct awaited_dispatch {
    uint64_t dispatch, id;
    size_t gpu;
    uint64_t ended_in; /* The round, or 0. */
    bool may_lack_samples;
    struct string_map counts; /* By struct sample_place. */
};

struct sampling_gpu {
    struct sdk_sampling how;
    uint64_t in_this_round;
    bool is_used;
};

static struct sampler {
    bool is_on;
    struct sdk_sample_listener listener;
    const struct sdk_plugin *plugin;
    const char *failure;
    uint64_t period;

    _Atomic uint32_t asked, served;
    _Atomic size_t ended_count;
    atomic_bool is_running, must_stop;

    pthread_mutex_t lock;
    uint64_t round; /* A round empties all buffers once. */
    struct sampling_gpu *gpus;
    size_t gpu_count;
    struct awaited_dispatch *awaited; /* In order of `dispatch`. */
    size_t awaited_count;
    struct string_map code; /* By number, a struct kept_code. */
    size_t unloaded_count;

    /* A lock of its own, so that the writer never waits for a thread that a signal handler has interrupted. */
    pthread_mutex_t ready_lock;
    struct sample_batch ready;
} sampler = {.lock = PTHREAD_MUTEX_INITIALIZER, .ready_lock = PTHREAD_MUTEX_INITIALIZER, .round = 1};

#define WARN(...)                                                                                                      \
    (pthread_mutex_lock(&sampler.ready_lock),                                                                          \
     problems_add(&sampler.ready.problems, PROBLEM_WARNING, NULL, __VA_ARGS__),                                        \
     pthread_mutex_unlock(&sampler.ready_lock))

static int compare_dispatch(const void *number, const void *item)
{
    uint64_t left = *(const uint64_t *)number, right = ((const struct awaited_dispatch *)item)->dispatch;
    return (left > right) - (left < right);
}

static struct awaited_dispatch *find_awaited(uint64_t dispatch)
{
    return sampler.awaited_count == 0
               ? NULL
               : bsearch(&dispatch, sampler.awaited, sampler.awaited_count, sizeof *sampler.awaited, compare_dispatch);
}

static struct sampling_gpu *find_gpu(uint32_t node)
{
    for (size_t i = 0; i < sampler.gpu_count; i++)
        if (sampler.gpus[i].how.node == node)
            return &sampler.gpus[i];
    return NULL;
}

static struct kept_code *find_code(uint64_t number)
{
    const struct string_map_entry *entry = string_map_find(&sampler.code, &number, sizeof number);
    return entry ? entry->pointer : NULL;
}

/* Each compute unit gives at most a sample in each interval. A round is due when the buffer may be half full. */
static void add_gpu(const struct sdk_sampling *how)
{
    APPEND(sampler.gpus, sampler.gpu_count)->how = *how;
    if (!how->failure)
        sampler.period =
            MIN(sampler.period, MAX(shortest_period, MIN(how->interval_ns, SECOND) * (GPU_BUFFER_SAMPLES / 2) /
                                                         MAX(how->compute_units, 1)));
}

static void see_load(const struct sdk_code *loaded)
{
    struct kept_code *kept = kept_code_create(loaded);
    pthread_mutex_lock(&sampler.lock);
    string_map_insert(&sampler.code, &loaded->number, sizeof loaded->number, NULL)->pointer = kept;
    pthread_mutex_unlock(&sampler.lock);
}

static void see_unload(uint64_t number)
{
    pthread_mutex_lock(&sampler.lock);
    struct kept_code *kept = find_code(number);
    if (kept && kept->code.mapping) {
        kept->unloaded_in = sampler.round;
        sampler.unloaded_count++;
    }
    pthread_mutex_unlock(&sampler.lock);
}

static void hand_on_code(struct kept_code *kept)
{
    kept->is_sampled = true;
    if (!kept->code.mapping) {
        WARN("a code object could not be copied, so its samples will show only their addresses; keep its file in place "
             "while the program runs");
        return;
    }
    pthread_mutex_lock(&sampler.ready_lock);
    *APPEND(sampler.ready.code, sampler.ready.code_count) = kept->code;
    pthread_mutex_unlock(&sampler.ready_lock);
    kept->code.mapping = NULL;
}

static void count_sample(const struct sdk_sample *sample)
{
    struct awaited_dispatch *awaited = find_awaited(sample->dispatch);
    if (!awaited)
        return;
    awaited->may_lack_samples |= memory_is_short();
    if (memory_is_short())
        return;
    struct kept_code *kept = find_code(sample->code);
    if (kept && !kept->is_sampled)
        hand_on_code(kept);
    struct sample_place place = {kept ? sample->code : 0, kept ? kept->first_address + sample->offset : 0,
                                 sample->state};
    string_map_insert(&awaited->counts, &place, sizeof place, NULL)->number++;
}

static void take_samples(uint32_t node, const struct sdk_sample *samples, size_t count, uint64_t invalid)
{
    pthread_mutex_lock(&sampler.lock);
    for (size_t i = 0; i < count; i++)
        count_sample(&samples[i]);
    find_gpu(node)->in_this_round += count + invalid;
    pthread_mutex_unlock(&sampler.lock);
    pthread_mutex_lock(&sampler.ready_lock);
    sampler.ready.invalid += invalid;
    pthread_mutex_unlock(&sampler.ready_lock);
}

/* Even one without samples gets a row, to say that none is missing. */
static void append_sums(struct sample_batch *batch, const struct awaited_dispatch *awaited)
{
    const struct string_map *counts = &awaited->counts;
    if (counts->count == 0)
        *APPEND(batch->sums, batch->sum_count) = (struct sample_sum){awaited->id, .state = ""};
    for (size_t i = 0; i < counts->count; i++) {
        struct sample_place place;
        memcpy(&place, counts->entries[i].key, sizeof place);
        *APPEND(batch->sums, batch->sum_count) =
            (struct sample_sum){awaited->id, place.code, place.address, place.state, counts->entries[i].number, false};
    }
    batch->sums[batch->sum_count - 1].completes = !awaited->may_lack_samples;
}

static void hand_on_dispatches(uint64_t round)
{
    size_t kept = 0;
    pthread_mutex_lock(&sampler.ready_lock);
    for (size_t i = 0; i < sampler.awaited_count; i++) {
        struct awaited_dispatch *awaited = &sampler.awaited[i];
        if (awaited->ended_in == 0 || awaited->ended_in > round) {
            sampler.awaited[kept++] = *awaited;
            continue;
        }
        if (sampler.ready.sum_count < BACKLOG_SUMS)
            append_sums(&sampler.ready, awaited);
        string_map_destroy(&awaited->counts);
        sampler.ended_count--;
    }
    pthread_mutex_unlock(&sampler.ready_lock);
    sampler.awaited_count = kept;
}

static void release_unloaded_code(uint64_t round)
{
    for (size_t i = 0; sampler.unloaded_count > 0 && i < sampler.code.count; i++) {
        struct kept_code *kept = sampler.code.entries[i].pointer;
        if (kept->unloaded_in != 0 && kept->unloaded_in <= round) {
            sampled_code_unmap(&kept->code);
            kept->unloaded_in = 0;
            sampler.unloaded_count--;
        }
    }
}

static void judge_round(size_t gpu, const char *failure)
{
    bool may_have_overflowed = sampler.gpus[gpu].in_this_round >= GPU_BUFFER_SAMPLES;
    sampler.gpus[gpu].in_this_round = 0;
    bool has_victims = false;
    for (size_t i = 0; (failure || may_have_overflowed) && i < sampler.awaited_count; i++)
        if (sampler.awaited[i].gpu == gpu)
            has_victims = sampler.awaited[i].may_lack_samples = true;
    if (has_victims && failure)
        WARN("rocprofiler-sdk did not hand over its PC samples: %s", failure);
    else if (has_victims)
        WARN("PC samples came so fast that the GPU may have dropped some; raise --pc-interval");
}

static void run_round(void)
{
    pthread_mutex_lock(&sampler.lock);
    uint64_t round = sampler.round++;
    pthread_mutex_unlock(&sampler.lock);
    for (size_t i = 0; i < sampler.gpu_count; i++) {
        const char *failure =
            sampler.gpus[i].how.failure ? NULL : sampler.plugin->flush_samples(sampler.gpus[i].how.node);
        pthread_mutex_lock(&sampler.lock);
        judge_round(i, failure);
        pthread_mutex_unlock(&sampler.lock);
    }
    pthread_mutex_lock(&sampler.lock);
    hand_on_dispatches(round);
    release_unloaded_code(round);
    pthread_mutex_unlock(&sampler.lock);
}

static void *run_rounds(void *unused)
{
    const struct timespec period = {.tv_nsec = (long)sampler.period};
    for (bool is_last = false; !is_last;) {
        syscall(SYS_futex, &sampler.asked, FUTEX_WAIT_PRIVATE, sampler.served, &period);
        uint32_t asked = sampler.asked;
        is_last = sampler.must_stop;
        run_round();
        sampler.served = asked;
    }
    /* The driver would go on interrupting waves after the runtime has freed the buffers. */
    sampler.plugin->stop_sampling();
    sampler.is_running = false;
    return unused;
}

/* Not before the first dispatch, when the SDK has surely finished setting up. */
static void start_rounds(void)
{
    pthread_t thread;
    sampler.is_running = true;
    if (start_quiet_thread(&thread, "pmctap-sample", run_rounds, NULL) == 0) {
        pthread_detach(thread);
        return;
    }
    sampler.is_running = false;
    sampler.failure = "a thread cannot be started; raise the limit on processes (ulimit -u)";
}

static void begin_to_use(struct sampling_gpu *gpu)
{
    gpu->is_used = true;
    pthread_mutex_lock(&sampler.ready_lock);
    *APPEND(sampler.ready.gpus, sampler.ready.gpu_count) = (struct sampled_gpu){
        gpu->how.node, gpu->how.is_stochastic ? "stochastic" : "host-trap", gpu->how.unit, gpu->how.interval};
    pthread_mutex_unlock(&sampler.ready_lock);
    if (!sampler.is_running)
        start_rounds();
}

/* Threads may get here in another order than the SDK numbered their dispatches. */
static void await(struct awaited_dispatch awaited)
{
    size_t place = sampler.awaited_count;
    *APPEND(sampler.awaited, sampler.awaited_count) = awaited;
    for (; place > 0 && sampler.awaited[place - 1].dispatch > awaited.dispatch; place--)
        sampler.awaited[place] = sampler.awaited[place - 1];
    sampler.awaited[place] = awaited;
}

void samples_expect(uint64_t dispatch, uint64_t dispatch_id, uint32_t gpu_id)
{
    if (!sampler.is_on || memory_is_short())
        return;
    pthread_mutex_lock(&sampler.lock);
    struct sampling_gpu *gpu = find_gpu(gpu_id);
    const char *failure = sampler.failure ? sampler.failure
                          : gpu           ? gpu->how.failure
                                          : "rocprofiler-sdk does not list it";
    if (failure && !(gpu && gpu->is_used))
        WARN("no PC samples on GPU_ID %" PRIu32 ": %s", gpu_id, failure);
    else if (!gpu->is_used && !sampler.must_stop)
        begin_to_use(gpu);
    if (gpu)
        gpu->is_used = true;
    if (!failure && !sampler.must_stop)
        await((struct awaited_dispatch){dispatch, dispatch_id, .gpu = (size_t)(gpu - sampler.gpus)});
    pthread_mutex_unlock(&sampler.lock);
}

void samples_see_end(uint64_t dispatch)
{
    if (!sampler.is_on)
        return;
    pthread_mutex_lock(&sampler.lock);
    struct awaited_dispatch *awaited = find_awaited(dispatch);
    if (awaited && awaited->ended_in == 0) {
        awaited->ended_in = sampler.round;
        sampler.ended_count++;
    }
    pthread_mutex_unlock(&sampler.lock);
}

/* A round needs the GPU and the SDK's threads, which a crash may have stopped. */
static void wait_for_round(void)
{
    const uint64_t patience = 5 * SECOND;
    int saved_errno = errno;
    uint32_t asked = ++sampler.asked;
    syscall(SYS_futex, &sampler.asked, FUTEX_WAKE_PRIVATE, 1);
    for (uint64_t start = clock_now(); sampler.is_running &&
                                       (sampler.must_stop || (int32_t)(asked - sampler.served) > 0) &&
                                       clock_now() - start < patience;)
        clock_nap(100 * MICROSECOND);
    errno = saved_errno;
}

void samples_drain(void)
{
    if (sampler.ended_count > 0 && !sampler.must_stop)
        wait_for_round();
}

void samples_stop(void)
{
    if (!sampler.plugin || sampler.failure || sampler.must_stop)
        return;
    if (!sampler.is_running)
        start_rounds();
    sampler.must_stop = true;
    wait_for_round();
}

void samples_prepare(const struct settings *settings)
{
    if (sampler.is_on || !settings_flag(settings, SETTING_PC_SAMPLING))
        return;
    sampler.is_on = true;
    setenv("ROCPROFILER_PC_SAMPLING_BETA_ENABLED", "1", 1);
    sampler.period = longest_period;
    sampler.listener = (struct sdk_sample_listener){
        .may_trap = !settings_is(settings, SETTING_PC_METHOD, "stochastic"),
        .may_be_stochastic = !settings_is(settings, SETTING_PC_METHOD, "host-trap"),
        .cycles = settings_number(settings, SETTING_PC_INTERVAL),
        .configured = add_gpu,
        .loaded = see_load,
        .unloaded = see_unload,
        .sampled = take_samples,
        .finalizing = samples_stop,
    };
}

const struct sdk_sample_listener *samples_listener(void)
{
    return sampler.is_on ? &sampler.listener : NULL;
}

void samples_start(const struct sdk_plugin *plugin, bool other_client_counts)
{
    if (!sampler.is_on || sampler.plugin)
        return;
    sampler.plugin = plugin;
    sampler.failure = other_client_counts ? "another profiler in this process counts, and the two together can hang "
                                            "the GPU; run without that profiler"
                                          : plugin->start_sampling();
}

void samples_after_fork(void)
{
    sampler = (struct sampler){.lock = PTHREAD_MUTEX_INITIALIZER, .ready_lock = PTHREAD_MUTEX_INITIALIZER, .round = 1};
}

struct sample_batch samples_take(void)
{
    pthread_mutex_lock(&sampler.ready_lock);
    struct sample_batch batch = sampler.ready;
    sampler.ready = (struct sample_batch){0};
    pthread_mutex_unlock(&sampler.ready_lock);
    return batch;
}
