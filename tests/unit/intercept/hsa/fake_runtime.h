/* An HSA runtime of any release, with one GPU that runs packets only when told to, and a recorder that keeps rows. It
 * stands in for the releases that cannot be installed. Slot numbers and sizes are those of AMD's hsa_api_trace.h. */
#pragma once

#include <string.h>

#include <hsa/amd_hsa_signal.h>

#include "common/memory.h"
#include "common/text.h"
#include "intercept/hsa/collector.h"
#include "intercept/hsa/tool.h"
#include "tests/unit/unit.h"

bool OnLoad(struct root_table *table, uint64_t version, uint64_t failed_count, const char *const *failed_names);
void OnUnload(void);

struct release {
    uint32_t root_major, table_major, amd_bytes;
    unsigned signal_create_slot, intercept_create_slot;
};

enum { FAKE_GPU = 7, FAKE_CAPACITY = 64, SLOT_COUNTED_ACQUIRE = 76, SLOT_AMD_QUEUE_CREATE = 86 };

struct fake_queue {
    hsa_queue_t queue;
    bool is_intercept, is_destroyed, is_timed;
    packet_handler handler;
    void *context;
    uint64_t write_index;
    int priority;
    uint32_t cu_mask;
};

static struct {
    amd_signal_t signals[4096];
    size_t signal_count;
    struct root_table root;
    struct fake_queue queues[FAKE_CAPACITY];
    size_t queue_count;
    struct aql_packet ring[FAKE_CAPACITY];
    size_t written, executed;
    struct submission rows[FAKE_CAPACITY];
    _Atomic size_t row_count;
    uint64_t dispatches;
    struct problems problems;
    const struct source_pass *pass; /* If set before the first queue is made, kernels are counted. */
} fake;

static const struct launch_options *fake_options(void)
{
    static const struct selection everything;
    static const struct launch_options options = {.selection = &everything};
    return &options;
}

__attribute__((format(printf, 1, 2))) static void keep_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    OWNED char *text = format_printable(format, arguments);
    va_end(arguments);
    problems_add(&fake.problems, PROBLEM_WARNING, NULL, "%s", text);
}

static void ignore_ending(enum way_to_end ending)
{
    (void)ending;
}

static void ignore_missed_kernels(void)
{
}

const struct intercept_callbacks intercept_callbacks = {.gpu_used = fake_options,
                                                        .options = fake_options,
                                                        .warn = keep_warning,
                                                        .miss_kernels = ignore_missed_kernels,
                                                        .ending = ignore_ending};

/* Kept, as the recorder keeps them. */
static void keep_gpus(struct source_gpu *first)
{
    static struct source_gpu **lists;
    static size_t count;
    *APPEND(lists, count) = first;
}

static bool prepare_one_pass(struct source_gpu *gpu)
{
    gpu->passes = &fake.pass;
    gpu->pass_count = 1;
    gpu->counts = fake.pass != NULL;
    return true;
}

static enum choice choose_all(struct source_gpu *gpu, struct submission *dispatch)
{
    (void)gpu;
    dispatch->id = fake.dispatches++;
    return dispatch->is_paused ? PASSED_OVER : CHOSEN;
}

static void keep_row(struct source_gpu *gpu, struct measurement *record)
{
    (void)gpu;
    fake.rows[fake.row_count] = record->dispatch;
    fake.row_count++;
}

static const struct gpu_source *settle_source(struct source_gpu *first, void *table)
{
    (void)first, (void)table;
    return &hsa_source;
}

const struct gpu_callbacks gpu_callbacks = {.settle = settle_source,
                                            .discovered = keep_gpus,
                                            .prepare = prepare_one_pass,
                                            .choose = choose_all,
                                            .deliver = keep_row};

static hsa_status_t not_provided(void)
{
    return HSA_STATUS_ERROR;
}

static hsa_status_t iterate_agents(hsa_status_t (*callback)(hsa_agent_t, void *), void *data)
{
    return callback((hsa_agent_t){FAKE_GPU}, data);
}

static hsa_status_t agent_get_info(hsa_agent_t agent, hsa_agent_info_t attribute, void *value)
{
    assert_int_equal(agent.handle, FAKE_GPU);
    if (attribute != HSA_AGENT_INFO_DEVICE && attribute != HSA_AGENT_INFO_QUEUE_MAX_SIZE)
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    *(uint32_t *)value = attribute == HSA_AGENT_INFO_DEVICE ? HSA_DEVICE_TYPE_GPU : 131072;
    return HSA_STATUS_SUCCESS;
}

static struct fake_queue *new_queue(uint32_t size, bool is_intercept)
{
    struct fake_queue *queue = &fake.queues[fake.queue_count++];
    *queue = (struct fake_queue){.queue.size = size, .is_intercept = is_intercept, .priority = -1};
    return queue;
}

static hsa_status_t intercept_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                     queue_error_callback callback, void *data, uint32_t private_size,
                                     uint32_t group_size, hsa_queue_t **queue)
{
    (void)agent, (void)type, (void)callback, (void)data, (void)private_size, (void)group_size;
    *queue = &new_queue(size, true)->queue;
    return HSA_STATUS_SUCCESS;
}

/* Where the kernels of a program that is not HIP run. Only one at a time may be used. */
static hsa_status_t plain_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                 queue_error_callback callback, void *data, uint32_t private_size, uint32_t group_size,
                                 hsa_queue_t **queue)
{
    (void)agent, (void)type, (void)callback, (void)data, (void)private_size, (void)group_size;
    *queue = &new_queue(size, false)->queue;
    (*queue)->base_address = fake.ring;
    (*queue)->doorbell_signal.handle = (uintptr_t)&fake.signals[fake.signal_count++];
    return HSA_STATUS_SUCCESS;
}

/* The queue behind the program's. */
static struct fake_queue *running(struct fake_queue *queue)
{
    return queue - 1;
}

static hsa_status_t intercept_register(struct fake_queue *queue, packet_handler handler, void *context)
{
    if (!queue->is_intercept)
        return HSA_STATUS_ERROR_INVALID_QUEUE;
    queue->handler = handler;
    queue->context = context;
    return HSA_STATUS_SUCCESS;
}

/* Byte offsets as in hsa_amd_queue_create_desc_t. */
enum { DESCRIPTOR_BYTES = 96, AT_ENGINE = 4, AT_RING_BYTES = 8, AT_PRIORITY = 12, AT_QUEUE = 32, AT_CU_MASK = 40 };
enum { AT_CU_MASK_BITS = 56 };

#define FIELD(type, bytes, offset) (*(type *)(void *)((uint8_t *)(bytes) + (offset))) // NOLINT: `type` is a type.

static hsa_status_t amd_queue_create(hsa_agent_t agent, uint8_t *descriptors, uint32_t count)
{
    (void)agent;
    hsa_status_t status = HSA_STATUS_SUCCESS;
    for (uint8_t *next = descriptors; next < descriptors + count * DESCRIPTOR_BYTES; next += DESCRIPTOR_BYTES) {
        uint32_t bytes = FIELD(uint32_t, next, AT_RING_BYTES);
        if (bytes == 0)
            status = HSA_STATUS_ERROR_INVALID_ARGUMENT;
        else
            FIELD(struct fake_queue *, next, AT_QUEUE) = new_queue(bytes / sizeof(struct aql_packet), false);
    }
    return status;
}

static hsa_status_t queue_destroy_fake(struct fake_queue *queue)
{
    queue->is_destroyed = true;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t set_timed(struct fake_queue *queue, int enable)
{
    queue->is_timed = enable;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t set_priority(struct fake_queue *queue, int priority)
{
    queue->priority = priority;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t set_cu_mask(struct fake_queue *queue, uint32_t bits, const uint32_t *mask)
{
    assert_int_equal(bits, 32);
    queue->cu_mask = *mask;
    return HSA_STATUS_SUCCESS;
}

static uint64_t add_write_index(struct fake_queue *queue, uint64_t count)
{
    return (queue->write_index += count) - count;
}

static uint64_t add_to_ring(struct fake_queue *queue, uint64_t count)
{
    fake.written += count;
    return add_write_index(queue, count);
}

static uint64_t load_read_index(struct fake_queue *queue)
{
    (void)queue;
    return 0;
}

static uint64_t load_write_index(struct fake_queue *queue)
{
    return queue->write_index;
}

static hsa_status_t signal_create(int64_t value, uint32_t count, const void *consumers, uint64_t flags,
                                  amd_signal_t **signal)
{
    (void)count, (void)consumers, (void)flags;
    *signal = &fake.signals[fake.signal_count++];
    (*signal)->value = value;
    return HSA_STATUS_SUCCESS;
}

static int64_t signal_load(amd_signal_t *signal)
{
    return __atomic_load_n(&signal->value, __ATOMIC_ACQUIRE);
}

static void signal_store(amd_signal_t *signal, int64_t value)
{
    __atomic_store_n(&signal->value, value, __ATOMIC_RELEASE);
}

static void signal_add(amd_signal_t *signal, int64_t value)
{
    __atomic_fetch_add(&signal->value, value, __ATOMIC_ACQ_REL);
}

static void signal_subtract(amd_signal_t *signal, int64_t value)
{
    signal_add(signal, -value);
}

static struct function_table *new_table(uint32_t major, uint32_t bytes)
{
    /* Of its exact size, so that a sanitizer sees any access past its end. */
    struct function_table *table = allocate(1, bytes);
    table->header = (struct table_header){.major = major, .bytes = bytes};
    for (size_t i = 0; i < (bytes - sizeof table->header) / sizeof(void *); i++)
        table->slots[i] = not_provided;
    return table;
}

static bool load_into(struct release release)
{
    memset(&fake, 0, sizeof fake);
    fake.root.header = (struct table_header){.major = release.root_major, .bytes = sizeof fake.root};
    void **core = (fake.root.core = new_table(release.table_major, 1016))->slots;
    void **amd = (fake.root.amd = new_table(release.table_major, release.amd_bytes))->slots;
    core[5] = iterate_agents, core[6] = agent_get_info, core[9] = queue_destroy_fake;
    core[7] = plain_create, core[11] = load_read_index, core[21] = add_to_ring;
    core[14] = load_write_index, core[24] = add_write_index;
    core[40] = signal_load, core[42] = signal_store, core[67] = signal_subtract;
    amd[2] = set_timed, amd[10] = set_cu_mask, amd[release.signal_create_slot] = signal_create;
    amd[release.intercept_create_slot] = intercept_create;
    amd[release.intercept_create_slot + 1] = intercept_register;
    amd[release.intercept_create_slot + 2] = set_priority;
    if (release.amd_bytes >= 712)
        amd[SLOT_AMD_QUEUE_CREATE] = amd_queue_create;
    return OnLoad(&fake.root, release.root_major, 0, NULL);
}

static void unload(void)
{
    OnUnload();
    problems_destroy(&fake.problems);
    free(fake.root.core);
    free(fake.root.amd);
}

static struct fake_queue *create_queue(uint32_t size)
{
    hsa_queue_t *queue = NULL;
    __typeof__(hsa_queue_create) *create = fake.root.core->slots[7];
    assert_int_equal(create((hsa_agent_t){FAKE_GPU}, size, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue), 0);
    return (struct fake_queue *)queue;
}

static void destroy_queue(struct fake_queue *queue)
{
    assert_int_equal(((hsa_status_t(*)(void *))fake.root.core->slots[9])(queue), 0);
    assert_true(queue->is_destroyed && running(queue)->is_destroyed);
}

static hsa_kernel_dispatch_packet_t kernel_of(uint32_t grid)
{
    return (hsa_kernel_dispatch_packet_t){.header = HSA_PACKET_TYPE_KERNEL_DISPATCH,
                                          .workgroup_size_x = 64,
                                          .workgroup_size_y = 1,
                                          .workgroup_size_z = 1,
                                          .grid_size_x = grid,
                                          .grid_size_y = 1,
                                          .grid_size_z = 1,
                                          .kernel_object = 0x1000};
}

/* Hands all the packets to the handler in one call, as runtimes do from 2026. */
static void submit(struct fake_queue *queue, const void *packets, uint64_t count)
{
    uint64_t first = ((uint64_t(*)(void *, uint64_t))fake.root.core->slots[24])(queue, count);
    queue->handler(packets, count, first, queue->context, NULL);
}

/* Completes every packet in the ring, and waits for the rows. */
static void run_ring(void)
{
    for (; fake.executed < fake.written; fake.executed++) {
        amd_signal_t *signal = (amd_signal_t *)(uintptr_t)fake.ring[fake.executed].completion_signal.handle;
        if (signal)
            signal_subtract(signal, 1);
    }
    collector_drain(DRAIN_FINISHED);
}
