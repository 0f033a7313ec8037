#include "intercept/hsa/replay/attempt.h"

#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "intercept/hsa/packet.h"
#include "intercept/hsa/replay/host_writes.h"
#include "intercept/hsa/replay/reach.h"
#include "intercept/hsa/replay/stage.h"
#include "intercept/hsa/replay/traffic.h"
#include "intercept/hsa/replayer.h"
#include "intercept/hsa/turns.h"

/* How long others may be held back: until what they have started has ended, and during the first run of a kernel that
 * may be waiting for them, or of any other. */
static const uint64_t quiet_patience = 3 * SECOND;
static const uint64_t copier_patience = 20 * MILLISECOND;
static const uint64_t polling_patience = 3 * SECOND;
static const uint64_t usual_patience = 70 * SECOND;
/* A later run may take so many times as long as the first, and so much more. */
static const uint64_t slowest_rerun = 10;
static const uint64_t rerun_grace = 3 * SECOND;

static void open_gate(const struct replay_attempt *attempt)
{
    pthread_mutex_lock(&attempt->queue->gpu->lock);
    attempt->queue->is_being_saved = false;
    pthread_mutex_unlock(&attempt->queue->gpu->lock);
    hsa.signal_store_screlease(attempt->gate, 0);
}

void attempt_skip(const struct replay_attempt *attempt)
{
    turns_end_shelter(attempt->queue, attempt->entry);
    open_gate(attempt);
}

/* Whether kernels that we could not hold back have met this one. */
static enum refusal find_company(const struct replay_attempt *attempt)
{
    const struct entry *entry = attempt->entry;
    struct hsa_gpu *gpu = attempt->queue->gpu;
    pthread_mutex_lock(&gpu->lock);
    bool was_let_past = attempt->queue->spoiled_mark >= entry->done_mark;
    bool has_company = entry->is_disturbed || entry->dispatch.flags & FLAG_OVERLAPPED || gpu->unseen_queues > 0;
    pthread_mutex_unlock(&gpu->lock);
    return was_let_past ? REFUSAL_WAITS : has_company ? REFUSAL_OVERLAPS : REFUSAL_NONE;
}

static bool has_open_memory(const struct memory_survey *survey)
{
    for (size_t i = 0; i < survey->count; i++) {
        if (survey->extents[i].traits & EXTENT_OPEN)
            return true;
    }
    return false;
}

/* The worst state of the other GPUs. */
static enum gpu_use use_of_peers(const struct hsa_gpu *gpu)
{
    enum gpu_use worst = GPU_IDLE;
    for (struct hsa_gpu *peer = hsa_gpus; peer < hsa_gpus + hsa_gpu_count; peer++) {
        enum gpu_use use = peer == gpu ? GPU_IDLE : turns_find_use(peer);
        worst = use > worst ? use : worst;
    }
    return worst;
}

/* Kernels on other GPUs matter only in a program that lets them into each other's memory. */
static enum refusal wait_for_quiet(const struct replay_attempt *attempt)
{
    const struct hsa_gpu *gpu = attempt->queue->gpu;
    bool holds_peers = hsa_gpu_count > 1 && has_open_memory(ledger_survey());
    attempt->signs->sole_gpu = holds_peers ? gpu : NULL;
    for (uint64_t nap = 0, waited = 0; !traffic_is_quiet() || (holds_peers && use_of_peers(gpu) == GPU_BUSY);
         waited += nap) {
        if (attempt->signs->stop != REFUSAL_NONE || waited > quiet_patience)
            return attempt->signs->stop != REFUSAL_NONE ? attempt->signs->stop : REFUSAL_NEVER_QUIET;
        clock_nap_longer(&nap);
    }
    return REFUSAL_NONE;
}

/* What a thread stores to pinned memory between its copies would be blamed on the kernel, so it gets a moment in which
 * to arrive at the next one. */
static void wait_for_copier(const struct replay_attempt *attempt)
{
    const uint64_t patience = host_writes_has_other_copier(attempt->entry->dispatch.tid) ? copier_patience : 0;
    for (uint64_t nap = 0, waited = 0; waited < patience && !traffic_is_waiting(); waited += nap)
        clock_nap_longer(&nap);
}

static void flush_caches(const struct replay_attempt *attempt, struct kernel_reach *reach)
{
    struct hsa_gpu *gpu = attempt->queue->gpu;
    if (gpu->shared.flushes_caches && reach->has_gpu_memory)
        stage_flush_caches(gpu, &reach->filler);
}

/* GCC's kernels read more than they declare, from a piece of memory that each launch has to itself. */
static struct kernel_arguments arguments_of(const struct replay_attempt *attempt, const struct memory_survey *survey)
{
    enum { UNDECLARED_BYTES = 128 };
    struct kernel_arguments arguments = attempt->entry->arguments;
    const struct memory_extent *piece = survey_find(survey, arguments.address);
    bool is_of_clr = attempt->queue->request.may_be_enlarged;
    if (!is_of_clr && piece && piece->address == arguments.address && arguments.bytes < UNDECLARED_BYTES)
        arguments.bytes = UNDECLARED_BYTES;
    return arguments;
}

/* Whether it has the means to write other places in another run. */
static bool may_vary(const struct entry *entry)
{
    return entry->may_poll || (entry->reads_clock && !entry->dispatch.kernel->is_runtimes_own);
}

static enum refusal prepare(const struct replay_attempt *attempt, struct kernel_reach *reach)
{
    const struct entry *entry = attempt->entry;
    struct hsa_gpu *gpu = attempt->queue->gpu;
    enum refusal refusal = find_company(attempt);
    refusal = refusal != REFUSAL_NONE ? refusal : wait_for_quiet(attempt);
    if (refusal != REFUSAL_NONE)
        return refusal;
    wait_for_copier(attempt);
    const struct memory_survey *survey = ledger_survey();
    struct reach_request request = {.gpu = gpu,
                                    .survey = survey,
                                    .object = entry->dispatch.object,
                                    .arguments = arguments_of(attempt, survey),
                                    .may_poll = entry->may_poll,
                                    .may_vary = may_vary(entry),
                                    .is_runtimes_own = entry->dispatch.kernel->is_runtimes_own};
    stash_begin(request.survey, entry->dispatch.scratch_bytes);
    refusal = reach_save(reach, &request);
    if (refusal == REFUSAL_NONE && reach->has_open_memory &&
        (!attempt->signs->sole_gpu || use_of_peers(gpu) != GPU_IDLE))
        return REFUSAL_UNWATCHED_PEER;
    /* What the kernel cannot write, they may go on with. */
    if (!reach->has_open_memory && !reach->guards.has_open_memory)
        attempt->signs->sole_gpu = NULL;
    refusal = refusal != REFUSAL_NONE ? refusal : stage_open(attempt->queue);
    refusal = refusal != REFUSAL_NONE ? refusal : guards_post(&reach->guards, gpu, &attempt->signs->stop);
    if (refusal == REFUSAL_NONE)
        flush_caches(attempt, reach);
    return refusal;
}

static enum refusal wait_for_first_run(const struct replay_attempt *attempt)
{
    const uint64_t patience = attempt->entry->may_poll ? polling_patience : usual_patience;
    for (uint64_t nap = 0, waited = 0; queue_read_progress(attempt->queue) < attempt->entry->done_mark; waited += nap) {
        if (attempt->signs->stop != REFUSAL_NONE || attempt->queue->is_inactive)
            return attempt->signs->stop != REFUSAL_NONE ? attempt->signs->stop : REFUSAL_ENDING;
        if (waited > patience && (attempt->signs->keeps_others_back || traffic_is_waiting()))
            return REFUSAL_WAITS;
        if (find_company(attempt) != REFUSAL_NONE)
            break;
        clock_nap_longer(&nap);
    }
    return find_company(attempt);
}

static struct aql_packet packet_for_reruns(const struct aql_packet *original, uint64_t arguments)
{
    /* The extended form has its arguments there too, and the signal that it waits for in the reserved word. */
    union {
        struct aql_packet plain;
        hsa_kernel_dispatch_packet_t dispatch;
    } packet = {*original};
    packet.dispatch.header = with_system_fences(packet.dispatch.header) | HEADER_BARRIER_BIT;
    packet.dispatch.kernarg_address = (void *)(uintptr_t)arguments;
    packet.dispatch.reserved2 = 0;
    return packet.plain;
}

/* Memory of which we have no copy cannot be put back. If a later run may have written some, the first wrote none, so
 * the program goes on from the later run. */
static enum refusal check_unsaved(const struct replay_attempt *attempt, struct kernel_reach *reach)
{
    struct areas *areas = &reach->areas;
    if (areas->needs_shadows || !(areas->may_vary || areas->differ))
        return REFUSAL_NONE;
    enum refusal refusal = areas_check_watched(areas);
    if (refusal == REFUSAL_NONE)
        refusal = guards_check(&reach->guards, attempt->queue->gpu, &attempt->signs->stop);
    areas->is_result |= refusal != REFUSAL_NONE;
    return refusal;
}

/* The passes that the first run did not count, and then a run without counters. */
static enum refusal run_again(const struct replay_attempt *attempt, struct kernel_reach *reach, uint64_t patience)
{
    const struct entry *entry = attempt->entry;
    const struct slots *slots = &attempt->queue->slots;
    struct hsa_gpu *gpu = attempt->queue->gpu;
    struct replay_order *order = entry->replay;
    uint64_t arguments = reach->areas.needs_shadows ? reach->arguments : entry->arguments.address;
    struct kernel_run run = {packet_for_reruns(&order->packet, arguments), .patience = patience};
    uint64_t *samples = order->samples;
    for (size_t number = 0; number <= gpu->shared.pass_count; number++) {
        const struct source_pass *pass = gpu->shared.passes[number];
        uint64_t *own_samples = samples;
        samples += pass ? pass->sample_count : 0;
        if (number == entry->dispatch.pass)
            continue;
        run.window = pass ? &slots->windows[number * slots->window_count + entry->window] : NULL;
        if (attempt->signs->stop != REFUSAL_NONE)
            return attempt->signs->stop;
        if (!areas_rewind(&reach->areas))
            return REFUSAL_RUNTIME_FAILED;
        flush_caches(attempt, reach);
        enum refusal refusal = stage_run(gpu, &run);
        refusal = refusal != REFUSAL_NONE ? refusal : areas_compare(&reach->areas);
        refusal = refusal != REFUSAL_NONE ? refusal : check_unsaved(attempt, reach);
        if (refusal == REFUSAL_NONE && pass && !aqlprofile_read(pass, run.window, own_samples))
            return REFUSAL_RUNTIME_FAILED;
        if (refusal != REFUSAL_NONE)
            return refusal;
    }
    order->time = run.time;
    return REFUSAL_NONE;
}

static enum refusal replay_and_put_back(const struct replay_attempt *attempt, struct kernel_reach *reach,
                                        uint64_t patience)
{
    struct entry *entry = attempt->entry;
    const struct source_gpu *gpu = &attempt->queue->gpu->shared;
    entry->replay->samples = allocate(gpu->first_of_whole[gpu->whole_pass->event_count], sizeof(uint64_t));
    reach->areas.may_vary = may_vary(entry) || reach->areas.needs_shadows;
    enum refusal refusal = run_again(attempt, reach, patience);
    /* A run that was cut short may have written what a whole one takes back. */
    bool was_cut_short = (refusal == REFUSAL_NO_END || refusal == REFUSAL_RUNTIME_FAILED) && !reach->areas.is_result;
    reach->areas.differ |= was_cut_short;
    bool is_known = !was_cut_short || areas_compare(&reach->areas) == REFUSAL_NONE;
    if (!areas_put_result_back(&reach->areas) || !is_known) {
        intercept_callbacks.warn("the runtime refused a copy after %.200s was replayed, so the program's results may "
                                 "be wrong; run it again without --passes kernel",
                                 entry->dispatch.kernel->name);
        return REFUSAL_RUNTIME_FAILED;
    }
    entry->replay->runs_differ = reach->areas.differ || reach->areas.shadows_differ;
    return refusal;
}

/* Copies within a peer's memory are kernels there, which other processes must hear of. */
static void tell_peers(const struct replay_attempt *attempt, void (*tell)(struct hsa_gpu *gpu),
                       const struct areas *areas)
{
    for (size_t i = 0; i < areas->count; i++) {
        struct hsa_gpu *owner = areas->items[i].extent->owner;
        tell(owner != attempt->queue->gpu ? owner : NULL);
    }
}

enum refusal attempt_replay(const struct replay_attempt *attempt)
{
    SCOPED(kernel_reach) reach = {0};
    traffic_hold();
    enum refusal refusal = prepare(attempt, &reach);
    uint64_t opened_at = clock_now();
    if (refusal == REFUSAL_NONE)
        open_gate(attempt);
    else
        attempt_skip(attempt);
    refusal = refusal != REFUSAL_NONE ? refusal : wait_for_first_run(attempt);
    uint64_t patience = rerun_grace + slowest_rerun * (clock_now() - opened_at);
    if (refusal == REFUSAL_NONE)
        refusal = guards_check(&reach.guards, attempt->queue->gpu, &attempt->signs->stop);
    if (!reach.has_open_memory && !may_vary(attempt->entry))
        attempt->signs->sole_gpu = NULL;
    if (refusal == REFUSAL_NONE) {
        tell_peers(attempt, turns_begin_unseen, &reach.areas);
        refusal = areas_keep_result(&reach.areas);
        refusal = refusal != REFUSAL_NONE ? refusal : replay_and_put_back(attempt, &reach, patience);
        tell_peers(attempt, turns_end_unseen, &reach.areas);
    }
    attempt->signs->sole_gpu = NULL;
    turns_end_shelter(attempt->queue, attempt->entry);
    traffic_release();
    stash_release();
    return refusal;
}
