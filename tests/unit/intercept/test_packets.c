/* What a real command processor needs of our packets, and the virtual one does not insist on. The expected values are
 * those of the packets that AMD's rocprofiler-sdk sends. */
#include "intercept/hsa/detours.h"
#include "intercept/hsa/packet.h"
#include "tests/unit/intercept/fake_runtime.h"

static const struct release of_7_0 = {3, 2, 608, 33, 37};

enum role { ENABLE = 1, START, READ, STOP };
enum { PM4_WITH_BARRIER = 0x0100, SYSTEM_FENCES = 0x1400, BARRIER_BIT = 0x0100 };
enum { EXECUTABLE = 4 };

static struct aql_packet pm4(enum role role)
{
    /* aqlprofile leaves the header as it finds it. */
    return (struct aql_packet){.header = UINT16_MAX, .body = {1, role}};
}

static bool build_window(const struct gpu_pass *pass, void *memory, struct window_packets *packets, char **why)
{
    (void)pass, (void)why;
    assert_int_equal((uintptr_t)memory % 256, 0); /* The cache flush behind a read takes whole lines. */
    *packets = (struct window_packets){pm4(START), {pm4(READ), pm4(STOP)}, 2};
    return true;
}

static bool build_queue_enable(hsa_agent_t agent, void *memory, struct aql_packet *packet)
{
    (void)agent, (void)memory;
    *packet = pm4(ENABLE);
    return true;
}

static bool read_nothing(const struct gpu_pass *pass, const void *memory, uint64_t *samples)
{
    (void)pass, (void)memory, (void)samples;
    return false;
}

static hsa_status_t pool_allocate(hsa_amd_memory_pool_t pool, size_t bytes, uint32_t flags, void **memory)
{
    (void)pool;
    assert_int_equal(flags, EXECUTABLE);
    return posix_memalign(memory, 4096, bytes) == 0 ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR;
}

static hsa_status_t pool_free(void *memory)
{
    free(memory);
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t allow_access(uint32_t count, const hsa_agent_t *agents, const uint32_t *flags, const void *memory)
{
    (void)flags, (void)memory;
    return count == 1 && agents[0].handle == FAKE_GPU ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR;
}

static struct fake_queue *create_counted_queue(void)
{
    static const struct gpu_backend backend = {
        .build_window = build_window, .read = read_nothing, .build_queue_enable = build_queue_enable};
    static const struct gpu_pass pass = {.window_bytes = WINDOW_ALIGNMENT};
    assert_true(load_into(of_7_0));
    fake.backend = &backend;
    fake.pass = &pass;
    hsa.amd_memory_pool_allocate = pool_allocate;
    hsa.amd_memory_pool_free = pool_free;
    hsa.amd_agents_allow_access = allow_access;
    return create_queue(64);
}

static void assert_pm4(const struct aql_packet *packet, enum role role)
{
    assert_int_equal(packet->header, PM4_WITH_BARRIER);
    assert_int_equal(packet->body[1], role);
}

static void a_queue_is_enabled_once_and_each_packet_of_a_window_waits_for_the_one_before(void **state)
{
    (void)state;
    struct fake_queue *queue = create_counted_queue();
    hsa_kernel_dispatch_packet_t kernels[] = {kernel_of(64), kernel_of(128)};
    kernels[0].header |= SYSTEM_FENCES;
    submit(queue, kernels, COUNT_OF(kernels));

    const struct aql_packet *next = &fake.ring[1]; /* Past the one that wakes the collector. */
    assert_pm4(next++, ENABLE);
    for (size_t i = 0; i < COUNT_OF(kernels); i++, next += 4) {
        assert_pm4(&next[0], START);
        assert_int_equal(next[1].header, kernels[i].header | BARRIER_BIT);
        assert_memory_equal(next[1].body, (const uint16_t *)&kernels[i] + 1, sizeof next->body);
        assert_pm4(&next[2], READ);
        assert_pm4(&next[3], STOP);
        /* The counts may be read only once the stop has completed, which is after the read's cache flush. */
        assert_int_equal(next[2].completion_signal.handle, 0);
        assert_int_not_equal(next[3].completion_signal.handle, 0);
    }
    assert_ptr_equal(next, &fake.ring[fake.written]);
    run_ring();
    assert_int_equal(fake.row_count, 2);
    destroy_queue(queue);
    unload();
}

static void a_value_barrier_waits_only_if_it_names_a_signal(void **state)
{
    (void)state;
    hsa_amd_barrier_value_packet_t barrier = {.header.AmdFormat = HSA_AMD_PACKET_TYPE_BARRIER_VALUE, .value = 1};
    struct aql_packet packet;
    memcpy(&packet, &barrier, sizeof packet);
    assert_int_equal(packet_kind(&packet), PACKET_PLAIN);
    barrier.signal.handle = 0x1000;
    memcpy(&packet, &barrier, sizeof packet);
    assert_int_equal(packet_kind(&packet), PACKET_MAY_WAIT);
}

enum { CORE_INACTIVATE = 10, AMD_SET_CU_MASK = 10, AMD_SET_PRIORITY = 39 };

static hsa_status_t inactivate(hsa_queue_t *queue)
{
    return queue_destroy_fake((struct fake_queue *)queue);
}

static hsa_status_t destroy_signal(hsa_signal_t signal)
{
    (void)signal;
    return HSA_STATUS_SUCCESS;
}

static void the_queue_for_detours_follows_the_programs_before_and_after_it_is_made(void **state)
{
    (void)state;
    assert_true(load_into(of_7_0));
    hsa.queue_inactivate = inactivate;
    hsa.signal_destroy = destroy_signal;
    struct fake_queue *front = create_queue(64);
    __typeof__(hsa_amd_queue_cu_set_mask) *mask = fake.root.amd->slots[AMD_SET_CU_MASK];
    __typeof__(hsa_amd_queue_set_priority) *prioritize = fake.root.amd->slots[AMD_SET_PRIORITY];
    mask(&front->queue, 32, &(uint32_t){0xF0});
    prioritize(&front->queue, HSA_AMD_QUEUE_PRIORITY_HIGH);

    collector_stop();
    struct queue *queue = queue_find(&front->queue);
    detours_add_barrier(queue, &(struct aql_packet){.header = HSA_PACKET_TYPE_BARRIER_AND}, 1);
    assert_true(detours_advance(queue));
    const struct fake_queue *side = front + 1;
    assert_int_equal(side->cu_mask, 0xF0);
    assert_int_equal(side->priority, HSA_AMD_QUEUE_PRIORITY_HIGH);

    mask(&front->queue, 32, &(uint32_t){0x0F});
    prioritize(&front->queue, HSA_AMD_QUEUE_PRIORITY_LOW);
    assert_int_equal(side->cu_mask, 0x0F);
    assert_int_equal(side->priority, HSA_AMD_QUEUE_PRIORITY_LOW);
    ((__typeof__(hsa_queue_inactivate) *)fake.root.core->slots[CORE_INACTIVATE])(&front->queue);
    assert_true(side->is_destroyed && running(front)->is_destroyed);
    destroy_queue(front);
    unload();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_is_enabled_once_and_each_packet_of_a_window_waits_for_the_one_before),
        cmocka_unit_test(a_value_barrier_waits_only_if_it_names_a_signal),
        cmocka_unit_test(the_queue_for_detours_follows_the_programs_before_and_after_it_is_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
