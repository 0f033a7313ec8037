#include "intercept/hsa/queue.h"

#include <string.h>
#include <sys/mman.h>

#include "common/memory.h"
#include "intercept/host/launch.h"
#include "intercept/hsa/detours.h"

enum {
    QUEUE_LIMIT = 1024,
    /* Room in the hardware's ring for our rare extra packets, and for a read index that lags. */
    RING_RESERVE = 16,
    UNTRACKED_LIMIT = 32,
    /* More slots let the collector sleep longer. Large passes get fewer windows, to bound memory and start-up time. */
    SLOT_COUNT = 256,
    FEWEST_WINDOWS = 8,
    WINDOW_BUDGET = 2 << 20,
    LARGEST_SAFE_BATCH = 256,
};

const struct lower_layer *lower_layer;

/* A key of 0 marks a free place. Only queues with a relay are kept by their doorbell. */
static struct registry {
    _Atomic size_t used;
    _Atomic uint64_t keys[QUEUE_LIMIT];
    struct queue *queues[QUEUE_LIMIT];
} by_handle, by_doorbell;

/* The first unused place if it is not there. */
static size_t place_of(const struct registry *registry, uint64_t key)
{
    size_t place = 0;
    for (size_t used = registry->used; place < used && registry->keys[place] != key;)
        place++;
    return place;
}

static struct queue *find(const struct registry *registry, uint64_t key)
{
    size_t place = place_of(registry, key);
    return key != 0 && place < registry->used && registry->keys[place] == key ? registry->queues[place] : NULL;
}

static void enter(struct registry *registry, uint64_t key, struct queue *queue)
{
    size_t place = place_of(registry, 0);
    registry->queues[place] = queue;
    registry->keys[place] = key;
    registry->used += place == registry->used;
}

void queue_register(struct queue *queue)
{
    if (queue->relay)
        enter(&by_doorbell, queue->handle->doorbell_signal.handle, queue);
    enter(&by_handle, (uintptr_t)queue->handle, queue);
}

void queue_unregister(struct queue *queue)
{
    if (queue->relay)
        by_doorbell.keys[place_of(&by_doorbell, queue->handle->doorbell_signal.handle)] = 0;
    by_handle.keys[place_of(&by_handle, (uintptr_t)queue->handle)] = 0;
}

void queue_unregister_all(void)
{
    by_handle.used = by_doorbell.used = 0;
}

struct queue *queue_find(const hsa_queue_t *handle)
{
    return find(&by_handle, (uintptr_t)handle);
}

/* The runtime takes packets up to the first invalid one. */
static void ring_up_to_end(const hsa_queue_t *handle, void (*store)(hsa_signal_t, hsa_signal_value_t))
{
    uint64_t first = hsa.queue_load_read_index_scacquire(handle), end = hsa.queue_load_write_index_relaxed(handle);
    uint64_t ring_end = (first / handle->size + 1) * handle->size;
    uint16_t *header = handle->base_address, shown = __atomic_load_n(header, __ATOMIC_ACQUIRE);
    if (end <= ring_end || end - first <= LARGEST_SAFE_BATCH || (uint8_t)shown == HSA_PACKET_TYPE_INVALID)
        return;
    __atomic_store_n(header, HSA_PACKET_TYPE_INVALID, __ATOMIC_RELAXED);
    store(handle->doorbell_signal, (hsa_signal_value_t)(ring_end - 1));
    __atomic_store_n(header, shown, __ATOMIC_RELEASE);
}

void queue_store_signal(hsa_signal_t signal, hsa_signal_value_t value, void (*store)(hsa_signal_t, hsa_signal_value_t))
{
    struct queue *queue = find(&by_doorbell, signal.handle);
    if (!queue) {
        store(signal, value);
        return;
    }
    pthread_mutex_lock(&queue->relay->doorbell_lock);
    ring_up_to_end(queue->handle, store);
    store(signal, value);
    if (queue->relay->is_to_layer)
        relay_send(queue->relay, NULL, 0);
    pthread_mutex_unlock(&queue->relay->doorbell_lock);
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

static bool build_windows(struct slots *slots, const struct hsa_gpu *gpu, char **why)
{
    char *memory = slots->memory;
    slots->has_enable = aqlprofile_build_enable(gpu->agent, memory, &slots->enable);
    memory += QUEUE_ENABLE_BYTES;
    slots->windows = allocate(gpu->shared.pass_count * slots->window_count, sizeof *slots->windows);
    for (size_t i = 0; i < gpu->shared.pass_count * slots->window_count; i++) {
        const struct source_pass *pass = gpu->shared.passes[i / slots->window_count];
        if (pass && !aqlprofile_build_window(pass, memory, &slots->windows[i], why))
            return false;
        memory += aqlprofile_window_bytes(pass);
    }
    return true;
}

static bool create_slots(struct slots *slots, const struct hsa_gpu *gpu, char **why)
{
    size_t window_bytes = 0;
    for (size_t i = 0; !lower_layer && i < gpu->shared.pass_count; i++)
        window_bytes += aqlprofile_window_bytes(gpu->shared.passes[i]);
    slots->count = slots->window_count = SLOT_COUNT;
    while (slots->window_count > FEWEST_WINDOWS && slots->window_count * window_bytes > WINDOW_BUDGET)
        slots->window_count /= 2;
    slots->timing = allocate(slots->count, sizeof *slots->timing);
    if (!create_signals(slots->timing, slots->count, 1))
        return false;
    if (window_bytes == 0)
        return true;
    slots->memory = gpu_allocate(gpu, QUEUE_ENABLE_BYTES + slots->window_count * window_bytes);
    return slots->memory && build_windows(slots, gpu, why);
}

/* How many of the program's packets may be on their way at once. */
static size_t capacity_for(uint32_t ring)
{
    return (ring - RING_RESERVE) / (PACKET_GROWTH + (lower_layer ? lower_layer->growth : 0));
}

bool queue_is_affordable(uint32_t ring, size_t spare)
{
    size_t bytes =
        2 * sizeof(struct aql_packet) * ring + WINDOW_BUDGET + spare + capacity_for(ring) * sizeof(struct entry);
    void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

void queue_grow(struct queue *queue)
{
    if (queue->grown_from != UINT64_MAX)
        return;
    size_t size = queue_table_size(queue, UINT64_MAX);
    struct entry *entries = calloc(size, sizeof *entries);
    pthread_mutex_lock(&queue->gpu->lock);
    bool grows = entries && queue->grown_from == UINT64_MAX;
    if (grows) {
        queue->grown_entries = entries;
        queue->grown_from = queue->retired + queue->capacity;
    }
    pthread_mutex_unlock(&queue->gpu->lock);
    if (!grows)
        free(entries);
}

struct queue *queue_create(struct hsa_gpu *gpu, hsa_queue_t *handle, uint32_t ring, char **why)
{
    if (memory_is_short()) {
        *why = copy_string("the process has run out of memory; raise its limit (ulimit -v)");
        return NULL;
    }
    if (place_of(&by_handle, 0) == QUEUE_LIMIT) {
        *why = format_string("the program has more than %d queues at once", QUEUE_LIMIT);
        return NULL;
    }
    struct queue *queue = allocate(1, sizeof *queue);
    queue->handle = handle;
    queue->gpu = gpu;
    queue->capacity = capacity_for(ring);
    queue->grown_from = UINT64_MAX;
    queue->untracked_limit = queue->capacity / 2 < UNTRACKED_LIMIT ? queue->capacity / 2 : UNTRACKED_LIMIT;
    /* Touched at once, so that neither memory nor page faults come later, in step with the launches. */
    queue->entries = allocate(queue->capacity, sizeof *queue->entries);
    explicit_bzero(queue->entries, queue->capacity * sizeof *queue->entries);
    launch_expect(queue->capacity);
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
    free(queue->grown_entries);
    free(queue->entries);
    free(queue);
}
