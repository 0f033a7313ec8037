#include "intercept/hsa/queue.h"

#include <string.h>
#include <sys/mman.h>

#include "common/memory.h"
#include "intercept/hsa/detours.h"
#include "intercept/hsa/packet.h"

enum {
    QUEUE_LIMIT = 1024,
    /* Room in the hardware's ring for our rare extra packets, and for a read index that lags. */
    RING_RESERVE = 16,
    UNTRACKED_LIMIT = 32,
    /* More slots let the collector sleep longer. Large passes get fewer, to bound memory and start-up time. */
    MOST_SLOTS = 256,
    FEWEST_SLOTS = 8,
    WINDOW_BUDGET = 2 << 20,
};

static struct {
    const hsa_queue_t *_Atomic handle;
    _Atomic uint64_t doorbell;
    struct queue *queue;
} registry[QUEUE_LIMIT];

static _Atomic size_t registry_used;

bool queue_register(struct queue *queue)
{
    size_t place = 0;
    while (place < registry_used && registry[place].handle)
        place++;
    if (place == QUEUE_LIMIT)
        return false;
    registry[place].queue = queue;
    registry[place].doorbell = queue->handle->doorbell_signal.handle;
    registry[place].handle = queue->handle;
    if (place == registry_used)
        registry_used++;
    return true;
}

void queue_publish(const hsa_queue_t *handle)
{
    for (size_t i = 0; i < registry_used; i++) {
        if (registry[i].handle == handle)
            registry[i].handle = handle;
    }
}

void queue_unregister(struct queue *queue)
{
    for (size_t i = 0; i < registry_used; i++) {
        if (registry[i].handle == queue->handle)
            registry[i].handle = NULL;
    }
}

void queue_unregister_all(void)
{
    registry_used = 0;
}

struct queue *queue_find(const hsa_queue_t *handle)
{
    size_t used = handle ? atomic_load_explicit(&registry_used, memory_order_acquire) : 0;
    for (size_t i = 0; i < used; i++) {
        if (atomic_load_explicit(&registry[i].handle, memory_order_acquire) == handle)
            return registry[i].queue;
    }
    return NULL;
}

struct queue *queue_find_by_doorbell(hsa_signal_t doorbell)
{
    for (size_t i = 0; i < registry_used; i++) {
        if (registry[i].handle && registry[i].doorbell == doorbell.handle)
            return registry[i].queue;
    }
    return NULL;
}

/* The host only polls these, so they raise no interrupt and use up none of the driver's events. */
static bool create_signals(hsa_signal_t *signals, size_t count, hsa_signal_value_t value)
{
    for (size_t i = 0; i < count; i++) {
        if (hsa.amd_signal_create(value, 0, NULL, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &signals[i]) != HSA_STATUS_SUCCESS)
            return false;
    }
    return true;
}

static void destroy_signals(const hsa_signal_t *signals, size_t count)
{
    for (size_t i = 0; i < count && signals[i].handle != 0; i++)
        hsa.signal_destroy(signals[i]);
}

static bool build_windows(struct slots *slots, const struct gpu *gpu, char **why)
{
    char *memory = slots->memory;
    slots->has_enable = gpu->backend->build_queue_enable(gpu->agent, memory, &slots->enable);
    slots->enable.header = HEADER_PM4;
    memory += QUEUE_ENABLE_BYTES;
    slots->windows = allocate(gpu->pass_count * slots->count, sizeof *slots->windows);
    for (size_t i = 0; i < gpu->pass_count * slots->count; i++) {
        const struct gpu_pass *pass = gpu->passes[i / slots->count];
        struct window_packets *packets = &slots->windows[i].packets;
        if (!pass)
            continue;
        if (!gpu->backend->build_window(pass, memory, packets, why))
            return false;
        packets->start.header = packets->end[0].header = packets->end[1].header = HEADER_PM4;
        slots->windows[i].memory = memory;
        memory += pass->window_bytes;
    }
    return true;
}

static bool create_slots(struct slots *slots, const struct gpu *gpu, char **why)
{
    size_t slot_bytes = 0;
    for (size_t i = 0; i < gpu->pass_count; i++)
        slot_bytes += gpu->passes[i] ? gpu->passes[i]->window_bytes : 0;
    slots->count = MOST_SLOTS;
    while (slots->count > FEWEST_SLOTS && slots->count * slot_bytes > WINDOW_BUDGET)
        slots->count /= 2;
    slots->timing = allocate(slots->count, sizeof *slots->timing);
    if (!create_signals(slots->timing, slots->count, 1))
        return false;
    if (slot_bytes == 0)
        return true;
    slots->memory = gpu_allocate(gpu, QUEUE_ENABLE_BYTES + slots->count * slot_bytes);
    return slots->memory && build_windows(slots, gpu, why);
}

/* Touched at once, so that neither memory nor page faults come later, in step with the launches. */
static void *allocate_resident(size_t count, size_t size)
{
    void *memory = allocate(count, size);
    explicit_bzero(memory, count * size);
    return memory;
}

/* How many of the program's packets may be on their way at once. */
static size_t capacity_for(uint32_t ring)
{
    return (ring - RING_RESERVE) / PACKET_GROWTH;
}

bool queue_is_affordable(const struct gpu *gpu, uint32_t ring, size_t spare)
{
    size_t bytes = 2 * sizeof(struct aql_packet) * ring + WINDOW_BUDGET + spare +
                   capacity_for(ring) * (sizeof(struct entry) + gpu->cpu_count * sizeof(uint64_t));
    void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

void queue_grow(struct queue *queue)
{
    if (queue->grown_from != UINT64_MAX)
        return;
    size_t size = queue_table_size(queue, UINT64_MAX);
    struct entry *entries = calloc(size, sizeof *entries);
    uint64_t *cpu_values = calloc(size * queue->gpu->cpu_count + 1, sizeof *cpu_values);
    pthread_mutex_lock(&queue->gpu->lock);
    bool grows = entries && cpu_values && queue->grown_from == UINT64_MAX;
    if (grows) {
        queue->grown_entries = entries;
        queue->grown_cpu_values = cpu_values;
        queue->grown_from = queue->retired + queue->capacity;
    }
    pthread_mutex_unlock(&queue->gpu->lock);
    if (!grows) {
        free(entries);
        free(cpu_values);
    }
}

struct queue *queue_create(struct gpu *gpu, hsa_queue_t *handle, uint32_t ring, char **why)
{
    if (memory_is_short()) {
        *why = copy_string("the process has run out of memory; raise its limit (ulimit -v)");
        return NULL;
    }
    struct queue *queue = allocate(1, sizeof *queue);
    queue->handle = handle;
    queue->gpu = gpu;
    queue->capacity = capacity_for(ring);
    queue->grown_from = UINT64_MAX;
    queue->untracked_limit = queue->capacity / 2 < UNTRACKED_LIMIT ? queue->capacity / 2 : UNTRACKED_LIMIT;
    queue->entries = allocate_resident(queue->capacity, sizeof *queue->entries);
    queue->cpu_values = allocate_resident(queue->capacity * gpu->cpu_count, sizeof *queue->cpu_values);
    uint64_t start = hsa.queue_load_write_index_relaxed(handle);
    queue->submitted = start;
    queue->admitted = start;
    queue->collected = start;
    queue->retired = start;
    queue->needs_alarm = true;

    *why = NULL;
    if (!create_signals(&queue->progress, 1, PROGRESS_AT_START) || !create_signals(queue->gates, GATE_COUNT, 1) ||
        !create_signals(queue->resumes, COUNT_OF(queue->resumes), 1) || !create_slots(&queue->slots, gpu, why)) {
        *why = *why ? *why : copy_string("the runtime has no memory left for signals and counter buffers");
        queue_destroy(queue);
        return NULL;
    }
    queue->needs_enable = queue->slots.has_enable;
    return queue;
}

void queue_destroy(struct queue *queue)
{
    detours_destroy(queue);
    destroy_signals(&queue->progress, 1);
    destroy_signals(queue->gates, GATE_COUNT);
    destroy_signals(queue->resumes, COUNT_OF(queue->resumes));
    destroy_signals(queue->slots.timing, queue->slots.count);
    if (queue->slots.memory)
        hsa.amd_memory_pool_free(queue->slots.memory);
    relay_destroy(queue->relay);
    free(queue->slots.timing);
    free(queue->slots.windows);
    free(queue->grown_cpu_values);
    free(queue->grown_entries);
    free(queue->cpu_values);
    free(queue->entries);
    free(queue);
}
