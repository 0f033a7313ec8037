#include "intercept/hsa/replay/stage.h"

#include "common/clock.h"
#include "common/memory.h"
#include "intercept/hsa/detours.h"
#include "intercept/hsa/packet.h"
#include "intercept/hsa/replay/stash.h"
#include "intercept/hsa/replay/traffic.h"
#include "intercept/hsa/replayer.h"

enum { STAGE_RING = 64 };

struct stage {
    struct relay *relay;
    hsa_signal_t timing, done;
    const struct queue *masked_like; /* The queue whose CU mask it may have. */
    atomic_bool has_failed;
};

static struct stage *stages; /* For each GPU. */

static struct stage *stage_of(const struct hsa_gpu *gpu)
{
    stages = stages ? stages : allocate(hsa_gpu_count, sizeof *stages);
    return &stages[gpu - hsa_gpus];
}

static void close_stage(struct stage *stage)
{
    if (stage->relay)
        hsa.queue_destroy(stage->relay->target);
    relay_destroy(stage->relay);
    if (stage->timing.handle != 0)
        hsa.signal_destroy(stage->timing);
    if (stage->done.handle != 0)
        hsa.signal_destroy(stage->done);
    *stage = (struct stage){0};
}

/* Without a callback, the runtime would end the process. */
static void note_failure(hsa_status_t status, hsa_queue_t *source, void *stage)
{
    (void)status;
    (void)source;
    ((struct stage *)stage)->has_failed = true;
}

static bool create_signal(hsa_signal_t *signal)
{
    return signal->handle != 0 ||
           hsa.amd_signal_create(1, 0, NULL, HSA_AMD_SIGNAL_AMD_GPU_ONLY, signal) == HSA_STATUS_SUCCESS;
}

static bool send_and_wait(struct stage *stage, struct aql_packet *packets, size_t count, uint64_t patience)
{
    hsa.signal_store_screlease(stage->done, 1);
    packets[count] = barrier_packet((hsa_signal_t){0}, stage->done, true);
    packets[count].header = with_system_fences(packets[count].header);
    relay_send(stage->relay, packets, count + 1);
    /* The naps are added up, so that the time for which the process was stopped does not count. */
    for (uint64_t nap = 0, waited = 0; hsa.signal_load_scacquire(stage->done) > 0; waited += nap) {
        if (waited > patience || stage->has_failed)
            return false;
        clock_nap_longer(&nap);
    }
    return true;
}

enum refusal stage_open(struct queue *queue)
{
    struct stage *stage = stage_of(queue->gpu);
    if (stage->masked_like && stage->masked_like != queue)
        close_stage(stage);
    if (!create_signal(&stage->timing) || !create_signal(&stage->done))
        return REFUSAL_RUNTIME_FAILED;
    if (!stage->relay) {
        struct queue_request request = {STAGE_RING, .callback = note_failure, .data = stage,
                                        .private_segment_size = UINT32_MAX, .group_segment_size = UINT32_MAX};
        stage->relay = relay_open(queue->gpu->agent, &request);
        if (!stage->relay)
            return REFUSAL_RUNTIME_FAILED;
        hsa.amd_profiling_set_profiler_enabled(stage->relay->target, 1);
        struct aql_packet packets[2] = {queue->slots.enable};
        if (!send_and_wait(stage, packets, queue->slots.has_enable, UINT64_MAX))
            return REFUSAL_RUNTIME_FAILED;
    }
    bool is_masked = detours_copy_cu_mask(queue, stage->relay->target);
    if (!is_masked && stage->masked_like) {
        close_stage(stage);
        return stage_open(queue);
    }
    stage->masked_like = is_masked ? queue : NULL;
    return REFUSAL_NONE;
}

/* No fence takes the GPU's own memory out of the L2 of an MI200 or later. */
void stage_flush_caches(struct hsa_gpu *gpu, void **filler)
{
    const struct device *device = &gpu->shared.info.model;
    size_t bytes = (size_t)device->l2_bytes * device->xccs * 3 / 2;
    static bool has_warned;
    if (!*filler && bytes > 0)
        *filler = stash_take_on_gpu(gpu, bytes, true);
    if ((*filler && unheld.amd_memory_fill(*filler, 0, bytes / sizeof(uint32_t)) == HSA_STATUS_SUCCESS) || has_warned)
        return;
    has_warned = true;
    intercept_callbacks.warn("some kernels were replayed as under --cache keep, since %s",
                             bytes == 0 ? "the runtime does not tell the size of the L2"
                                        : "the GPU had no memory left with which to empty its L2; leave 64 MB free");
}

enum refusal stage_run(struct hsa_gpu *gpu, struct kernel_run *run)
{
    struct stage *stage = stage_of(gpu);
    struct aql_packet packets[3 + COUNT_OF(run->window->end)];
    size_t count = 0;
    if (run->window)
        packets[count++] = run->window->start;
    packets[count] = run->packet;
    packets[count++].completion_signal = stage->timing;
    for (size_t i = 0; run->window && i < run->window->end_count; i++)
        packets[count++] = run->window->end[i];
    hsa.signal_store_screlease(stage->timing, 1);
    if (!send_and_wait(stage, packets, count, run->patience)) {
        enum refusal refusal = stage->has_failed ? REFUSAL_RUNTIME_FAILED : REFUSAL_NO_END;
        close_stage(stage);
        return refusal;
    }
    if (hsa.amd_profiling_get_dispatch_time(gpu->agent, stage->timing, &run->time) != HSA_STATUS_SUCCESS)
        run->time.start = run->time.end = 0;
    return REFUSAL_NONE;
}

void stage_close_all(void)
{
    for (size_t i = 0; stages && i < hsa_gpu_count; i++)
        close_stage(&stages[i]);
    free(stages);
    stages = NULL;
}
