/* The runtimes that we cannot install, from tables and packets built here. */
#include "common/visible_devices.h"
#include "intercept/hsa/queue_hooks.h"
#include "tests/unit/intercept/hsa/fake_runtime.h"

static const struct release of_2026 = {3, 2, 712, 33, 37};

static void every_known_layout_gives_rows(void **state)
{
    (void)state;
    const struct release releases[] = {
        {1, 1, 400, 31, 35}, /* 5.2 to 5.4 */
        {1, 1, 424, 31, 35}, /* 5.5 */
        {1, 1, 456, 33, 37}, /* 5.6 and 5.7 */
        {2, 2, 552, 33, 37}, /* 6.0 */
        {3, 2, 560, 33, 37}, /* 6.1 */
        {3, 2, 608, 33, 37}, /* 7.0 */
        of_2026,
    };
    for (size_t i = 0; i < COUNT_OF(releases); i++) {
        assert_true(load_into(releases[i]));
        struct fake_queue *queue = create_queue(4096);
        assert_true(queue->is_intercept && running(queue)->is_timed);
        assert_int_equal(queue->queue.size, 4096);
        assert_int_equal(running(queue)->queue.size, 8 * 4096);
        hsa_kernel_dispatch_packet_t packet = kernel_of(640);
        submit(queue, &packet, 1);
        run_ring();
        assert_int_equal(fake.row_count, 1);
        assert_int_equal(fake.rows[0].grid_size, 640);
        assert_int_equal(fake.problems.count, 0);
        destroy_queue(queue);
        unload();
    }
}

static void an_unknown_layout_is_refused_and_left_untouched(void **state)
{
    (void)state;
    const struct release releases[] = {{4, 2, 712, 33, 37}, {3, 3, 712, 33, 37}, {1, 1, 392, 31, 35}};
    for (size_t i = 0; i < COUNT_OF(releases); i++) {
        assert_false(load_into(releases[i]));
        assert_int_equal(fake.problems.count, 1);
        assert_contains(fake.problems.items[0].text, "does not know");
        assert_ptr_equal(fake.root.core->slots[7], plain_create);
        assert_ptr_equal(fake.root.core->slots[24], add_write_index);
        unload();
    }
}

static void described_queues_are_replaced_with_their_priority_and_mask(void **state)
{
    (void)state;
    assert_true(load_into(of_2026));
    enum { COMPUTE, COPY, FAILING, COUNT };
    const uint32_t mask = 0xf0f0;
    uint64_t descriptors[COUNT][DESCRIPTOR_BYTES / sizeof(uint64_t)] = {{1}, {1}, {1}};
    FIELD(uint32_t, descriptors[COMPUTE], AT_RING_BYTES) = 1024 * 64;
    FIELD(uint32_t, descriptors[COMPUTE], AT_PRIORITY) = HSA_AMD_QUEUE_PRIORITY_HIGH;
    FIELD(const uint32_t *, descriptors[COMPUTE], AT_CU_MASK) = &mask;
    FIELD(uint32_t, descriptors[COMPUTE], AT_CU_MASK_BITS) = 32;
    FIELD(uint8_t, descriptors[COPY], AT_ENGINE) = 1;
    FIELD(uint32_t, descriptors[COPY], AT_RING_BYTES) = 4096;
    FIELD(const void *, descriptors[FAILING], AT_QUEUE) = "left over";

    hsa_status_t (*create)(hsa_agent_t, void *, uint32_t) = fake.root.amd->slots[SLOT_AMD_QUEUE_CREATE];
    assert_int_equal(create((hsa_agent_t){FAKE_GPU}, descriptors, COUNT), HSA_STATUS_ERROR_INVALID_ARGUMENT);
    struct fake_queue *compute = FIELD(struct fake_queue *, descriptors[COMPUTE], AT_QUEUE);
    struct fake_queue *copy = FIELD(struct fake_queue *, descriptors[COPY], AT_QUEUE);
    assert_true(compute->is_intercept && fake.queues[0].is_destroyed);
    assert_int_equal(compute->queue.size, 1024);
    assert_int_equal(running(compute)->priority, HSA_AMD_QUEUE_PRIORITY_HIGH);
    assert_int_equal(running(compute)->cu_mask, mask);
    assert_false(copy->is_intercept || copy->is_destroyed);
    assert_null(FIELD(void *, descriptors[FAILING], AT_QUEUE));

    hsa_kernel_dispatch_packet_t packet = kernel_of(64);
    submit(compute, &packet, 1);
    run_ring();
    assert_int_equal(fake.row_count, 1);
    destroy_queue(compute);
    unload();
}

static void a_queue_that_cannot_be_intercepted_is_owned_up_to(void **state)
{
    (void)state;
    assert_true(load_into(of_2026));
    __typeof__(hsa.amd_counted_queue_acquire) acquire = fake.root.amd->slots[SLOT_COUNTED_ACQUIRE];
    assert_int_equal(acquire((hsa_agent_t){FAKE_GPU}, 0, 0, NULL, NULL, 0, NULL), not_provided());
    assert_int_equal(fake.problems.count, 1);
    assert_contains(fake.problems.items[0].text, "hsa_amd_counted_queue_acquire");
    unload();
}

static struct aql_packet extended_dispatch(void)
{
    struct aql_packet packet = {0};
    FIELD(uint8_t, &packet, 2) = 3;
    const uint16_t workgroup[] = {32, 2, 1};
    memcpy((uint8_t *)&packet + 4, workgroup, sizeof workgroup);
    const uint32_t clusters_x = 100000;
    const uint16_t clusters_y_z[] = {300, 5};
    memcpy((uint8_t *)&packet + 12, &clusters_x, sizeof clusters_x);
    memcpy((uint8_t *)&packet + 16, clusters_y_z, sizeof clusters_y_z);
    memcpy((uint8_t *)&packet + 20, (const uint8_t[]){2, 3, 1}, 3);
    memcpy((uint8_t *)&packet + 24, (const uint32_t[]){48, 513}, 8);
    memcpy((uint8_t *)&packet + 32, (const uint64_t[]){0xabc0}, 8);
    return packet;
}

static void a_batch_gives_a_row_for_each_kernel_of_either_form(void **state)
{
    (void)state;
    assert_true(load_into(of_2026));
    struct fake_queue *queue = create_queue(64);
    hsa_kernel_dispatch_packet_t first = kernel_of(128);
    struct aql_packet batch[] = {{0}, {.header = HSA_PACKET_TYPE_BARRIER_AND}, extended_dispatch(), {.body = {4, 99}}};
    memcpy(&batch[0], &first, sizeof first);
    uint64_t unknown_before = unknown_packets;
    submit(queue, batch, COUNT_OF(batch));
    run_ring();

    assert_int_equal(fake.row_count, 2);
    assert_int_equal(fake.rows[0].grid_size, 128);
    const struct submission *extended = &fake.rows[1];
    assert_int_equal(extended->queue_index, 2);
    assert_int_equal(extended->workgroup_size, 64);
    assert_int_equal(extended->grid_size, UINT64_C(100000) * 300 * 5 * 6 * 64);
    assert_int_equal(extended->scratch_bytes, 48);
    assert_int_equal(extended->lds_bytes, 1024);
    assert_string_equal(extended->kernel->name, "unnamed kernel at 0xabc0");
    assert_int_equal(extended->registers.wave_size, 0);

    assert_memory_equal(&fake.ring[fake.written - 1], &batch[3], sizeof batch[3]);
    assert_int_equal(unknown_packets, unknown_before + 1);
    destroy_queue(queue);
    unload();
}

static void registers_follow_each_architectures_rule(void **state)
{
    (void)state;
    const struct {
        const char *arch;
        uint32_t vector, scalar, offset;
        bool is_wave_32;
        struct kernel_registers expected;
    } cases[] = {
        /* The first three are what real cards report for a vector copy. */
        {"gfx908", 1, 1, 0, false, {8, 8, 16, 64}},   {"gfx90a", 0, 1, 1, false, {8, 0, 16, 64}},
        {"gfx942", 0, 1, 0, false, {4, 4, 16, 64}},   {"gfx90a", 25, 12, 49, false, {200, 8, 112, 64}},
        {"gfx950", 0, 1, 0, false, {4, 4, 16, 64}},   {"gfx906", 5, 4, 0, false, {24, 0, 48, 64}},
        {"gfx1100", 2, 0, 0, true, {24, 0, 128, 32}}, {"gfx1030", 2, 0, 0, false, {12, 0, 128, 64}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint32_t words[16] = {
            [11] = cases[i].offset, [12] = cases[i].vector | cases[i].scalar << 6, [14] = cases[i].is_wave_32 << 10};
        struct chip chip;
        chip_describe(cases[i].arch, &chip);
        struct kernel_registers found = kernel_registers_decode((const uint8_t *)words, &chip);
        assert_memory_equal(&found, &cases[i].expected, sizeof found);
    }
}

static void gpus_are_numbered_as_hip_does(void **state)
{
    (void)state;
    const struct {
        const char *visible;
        int64_t indexes[3];
    } cases[] = {
        {NULL, {0, 1, 2}},          {"2,0", {1, -1, 0}},   {"1,1,2", {-1, 0, 1}}, {"1,7,0", {-1, 0, -1}},
        {"GPU-cc33,1", {-1, 1, 0}}, {"-1", {-1, -1, -1}},  {"", {0, 1, 2}},       {"2,,0", {-1, -1, 0}},
        {"2,01", {-1, -1, 0}},      {"2, 1", {-1, -1, 0}}, {"1,0,", {1, 0, -1}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t found[3];
        visible_devices_number(cases[i].visible, (const char *[]){"GPU-aa11", "GPU-bb22", "GPU-cc33"}, 3, found);
        assert_memory_equal(found, cases[i].indexes, sizeof found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_known_layout_gives_rows),
        cmocka_unit_test(an_unknown_layout_is_refused_and_left_untouched),
        cmocka_unit_test(described_queues_are_replaced_with_their_priority_and_mask),
        cmocka_unit_test(a_queue_that_cannot_be_intercepted_is_owned_up_to),
        cmocka_unit_test(a_batch_gives_a_row_for_each_kernel_of_either_form),
        cmocka_unit_test(registers_follow_each_architectures_rule),
        cmocka_unit_test(gpus_are_numbered_as_hip_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
