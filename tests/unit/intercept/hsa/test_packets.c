/* What a real command processor needs of our packets, and the virtual one does not insist on. The expected values are
 * those of the packets that AMD's rocprofiler-sdk sends. */
#include <malloc.h>
#include <sys/resource.h>

#include "common/clock.h"
#include "intercept/board.h"
#include "intercept/hsa/aqlprofile.c" // NOLINT(bugprone-suspicious-include): to stand in for its library.
#include "intercept/hsa/copies.h"
#include "intercept/hsa/packet.h"
#include "intercept/hsa/turns.h"
#include "tests/unit/intercept/hsa/fake_runtime.h"
#include "tests/unit/intercept/hsa/own_boards.h"

static const struct release of_7_0 = {3, 2, 608, 33, 37};

enum role { ENABLE = 1, START, READ, STOP };
enum { PM4_WITH_BARRIER = 0x0100, SYSTEM_FENCES = 0x1400, BARRIER_BIT = 0x0100 };
enum { EXECUTABLE = 4 };

static hsa_status_t make(enum role role, void *packet)
{
    /* aqlprofile leaves the header as it finds it. */
    memcpy(packet, &(struct aql_packet){.header = UINT16_MAX, .body = {1, role}}, sizeof(struct aql_packet));
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t make_start(profile_t *profile, hsa_ext_amd_aql_pm4_packet_t *packet)
{
    profile->command_buffer.size = 100;
    profile->output_buffer.size = sizeof(uint64_t);
    return make(START, packet);
}

static hsa_status_t make_read(const profile_t *profile, hsa_ext_amd_aql_pm4_packet_t *packet)
{
    /* The cache flush behind a read takes whole lines. */
    assert_int_equal((uintptr_t)profile->output_buffer.ptr % 256, 0);
    return make(READ, packet);
}

static hsa_status_t make_stop(const profile_t *profile, hsa_ext_amd_aql_pm4_packet_t *packet)
{
    (void)profile;
    return make(STOP, packet);
}

static hsa_status_t get_info(const profile_t *profile, hsa_ven_amd_aqlprofile_info_type_t question, void *answer)
{
    if (question != HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD)
        return HSA_STATUS_SUCCESS;
    ((profile_t *)profile)->command_buffer.size = 100;
    return answer ? make(ENABLE, answer) : HSA_STATUS_SUCCESS;
}

static hsa_status_t give_one_sample(const profile_t *profile, hsa_ven_amd_aqlprofile_data_callback_t take, void *data)
{
    hsa_ven_amd_aqlprofile_info_data_t sample = {.pmc_data.event = profile->events[0]};
    return take(HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA, &sample, data);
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
    static const struct source_pass *pass;
    assert_true(load_into(of_7_0));
    library.start = make_start, library.read = make_read, library.stop = make_stop;
    library.get_info = get_info, library.iterate_data = give_one_sample;
    const struct pass one_event = {.events = &(struct pass_event){.block = "SQ"}, .event_count = 1};
    char *why = NULL;
    assert_non_null(fake.pass = pass = pass ? pass : aqlprofile_prepare(&hsa_gpus->shared, &one_event, &why));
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

static void commands_that_set_their_queues_registers_stay_on_it(void **state)
{
    (void)state;
    enum { AT_FORMAT = 2, AT_ADDRESS = 8, AT_WORDS = 16 };
    const uint32_t nop = 0xC0011000, set_sh_reg = 0xC0017600;
    for (int sets = 0; sets < 2; sets++) {
        const uint32_t commands[] = {nop, 0, 0, sets ? set_sh_reg : nop, 0, 0};
        struct aql_packet packet = {.header = HSA_PACKET_TYPE_VENDOR_SPECIFIC};
        FIELD(uint8_t, &packet, AT_FORMAT) = FORMAT_PM4;
        memcpy((char *)&packet + AT_ADDRESS, &(const uint32_t *){commands}, sizeof(void *));
        memcpy((char *)&packet + AT_WORDS, &(uint32_t){COUNT_OF(commands)}, sizeof(uint32_t));
        assert_int_equal(packet_is_movable(&packet), !sets);
    }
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

static void complete(hsa_signal_t signal)
{
    signal_subtract((amd_signal_t *)(uintptr_t)signal.handle, 1);
}

static void a_kernel_that_names_a_signal_is_let_past_one_that_waits_for_it_once_that_has_fired(void **state)
{
    (void)state;
    enum { AT_FORMAT = 2, AT_DEPENDENCY = 48, AT_BARRIERS_DEPENDENCY = 8, DEPENDENCY = 0xd00 };
    struct fake_queue *front = create_counted_queue();
    hsa.signal_destroy = destroy_signal;
    collector_stop();
    struct queue *queue = queue_find(&front->queue);
    hsa_kernel_dispatch_packet_t kernels[] = {kernel_of(64), kernel_of(128)};
    ((struct known_object *)kernels_find(&queue->kernels, kernels[0].kernel_object, &queue->gpu->shared.chip))
        ->may_poll = true;
    kernels[1].header = HSA_PACKET_TYPE_VENDOR_SPECIFIC;
    FIELD(uint8_t, &kernels[1], AT_FORMAT) = FORMAT_EXTENDED_DISPATCH;
    FIELD(uint64_t, &kernels[1], AT_DEPENDENCY) = DEPENDENCY;
    submit(front, kernels, COUNT_OF(kernels));

    /* The first has started, and never ends. From here on the ring is that of the second queue. */
    complete(queue->progress);
    const struct aql_packet *barrier = &fake.ring[1], *kernel = &fake.ring[2];
    for (int has_fired = 0; has_fired < 2; has_fired++) {
        for (uint64_t minute = 1; minute < 4; minute++) {
            detours_advance(queue);
            turns_watch(queue->gpu, minute * 100 * SECOND);
        }
        assert_int_equal(front[1].write_index, 2 + has_fired);
        assert_int_equal(FIELD(uint64_t, barrier, AT_BARRIERS_DEPENDENCY), DEPENDENCY);
        complete(barrier->completion_signal);
    }
    assert_memory_equal(kernel->body, (const uint16_t *)&kernels[1] + 1, sizeof kernel->body);
    destroy_queue(front);
    unload();
}

static unsigned flags_of_next_kernel(struct fake_queue *queue)
{
    hsa_kernel_dispatch_packet_t kernel = kernel_of(64);
    size_t before = fake.row_count;
    submit(queue, &kernel, 1);
    run_ring();
    assert_int_equal(fake.row_count, before + 1);
    return fake.rows[before].flags;
}

static void counts_are_flagged_while_the_program_has_a_queue_that_is_not_watched(void **state)
{
    (void)state;
    struct fake_queue *watched = create_counted_queue();
    assert_int_equal(flags_of_next_kernel(watched), 0);
    hsa.amd_queue_intercept_create = (void *)not_provided;
    struct fake_queue *unwatched = create_queue(64);
    assert_false(unwatched->is_intercept);
    assert_int_equal(flags_of_next_kernel(watched), FLAG_OVERLAPPED);
    destroy_queue(unwatched);
    assert_int_equal(flags_of_next_kernel(watched), 0);
    destroy_queue(watched);
    unload();
}

static hsa_queue_t *cooperative;

static hsa_status_t share_cooperative(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                      queue_error_callback callback, void *data, uint32_t private_size,
                                      uint32_t group_size, hsa_queue_t **queue)
{
    if (!cooperative)
        plain_create(agent, size, type, callback, data, private_size, group_size, &cooperative);
    *queue = cooperative;
    return HSA_STATUS_SUCCESS;
}

static void a_cooperative_queue_that_could_not_be_watched_is_owned_up_to_and_gets_no_second_producer(void **state)
{
    (void)state;
    struct fake_queue *watched = create_counted_queue();
    __typeof__(hsa_queue_create) *create = fake.root.core->slots[7];
    hsa.queue_create = share_cooperative;
    for (int is_refused = 1; is_refused >= 0; is_refused--) {
        hsa.amd_queue_intercept_register = is_refused ? (void *)not_provided : (void *)intercept_register;
        hsa_queue_t *queue = NULL;
        assert_int_equal(create((hsa_agent_t){FAKE_GPU}, 64, HSA_QUEUE_TYPE_COOPERATIVE, NULL, NULL, 0, 0, &queue), 0);
        assert_ptr_equal(queue, cooperative);
        assert_int_equal(flags_of_next_kernel(watched), FLAG_OVERLAPPED);
    }
    destroy_queue(watched);
    unload();
}

/* So many that glibc overwrites their list when it is freed. */
enum { DEPENDENCY_COUNT = 200 };
static amd_signal_t awaited;

/* Before the runtime has read its arguments, the copy becomes ready and another takes 1 from its signal. */
static hsa_status_t copy_late(void *to, hsa_agent_t to_agent, const void *from, hsa_agent_t from_agent, size_t bytes,
                              uint32_t count, const hsa_signal_t *dependencies, hsa_signal_t completion)
{
    (void)to, (void)to_agent, (void)from, (void)from_agent, (void)bytes;
    signal_store(&awaited, 0);
    complete(completion);
    while (copies_are_pending())
        copies_advance();
    assert_int_equal(count, DEPENDENCY_COUNT + 1);
    assert_int_equal(dependencies[DEPENDENCY_COUNT / 2].handle, (uintptr_t)&awaited);
    return HSA_STATUS_SUCCESS;
}

static void a_copys_dependencies_last_until_the_runtime_has_them(void **state)
{
    (void)state;
    enum { AMD_ASYNC_COPY = 15 };
    static amd_signal_t completion = {.value = 2};
    struct fake_queue *queue = create_counted_queue();
    hsa.amd_memory_async_copy = copy_late;
    awaited.value = 1;
    hsa_signal_t dependencies[DEPENDENCY_COUNT];
    for (size_t i = 0; i < DEPENDENCY_COUNT; i++)
        dependencies[i].handle = (uintptr_t)&awaited;
    mallopt(M_PERTURB, 1);
    __typeof__(hsa_amd_memory_async_copy) *copy = fake.root.amd->slots[AMD_ASYNC_COPY];
    const hsa_agent_t gpu = {FAKE_GPU};
    copy(NULL, gpu, NULL, gpu, 1, DEPENDENCY_COUNT, dependencies, (hsa_signal_t){(uintptr_t)&completion});
    destroy_queue(queue);
    unload();
}

static atomic_bool has_uploaded;

static hsa_status_t freeze(hsa_executable_t executable, const char *options)
{
    (void)executable, (void)options;
    has_uploaded = true;
    return HSA_STATUS_ERROR;
}

static hsa_status_t iterate_one_symbol(hsa_executable_t executable,
                                       hsa_status_t (*visit)(hsa_executable_t, hsa_executable_symbol_t, void *),
                                       void *data)
{
    return visit(executable, (hsa_executable_symbol_t){1}, data);
}

static hsa_status_t tell_agent(hsa_executable_symbol_t symbol, hsa_executable_symbol_info_t attribute, void *agent)
{
    (void)symbol;
    assert_int_equal(attribute, HSA_EXECUTABLE_SYMBOL_INFO_AGENT);
    *(hsa_agent_t *)agent = (hsa_agent_t){FAKE_GPU};
    return HSA_STATUS_SUCCESS;
}

static void *upload(void *unused)
{
    enum { CORE_FREEZE = 86 };
    ((__typeof__(hsa_executable_freeze) *)fake.root.core->slots[CORE_FREEZE])((hsa_executable_t){1}, NULL);
    return unused;
}

static void an_upload_before_the_first_queue_waits_for_the_counted_kernel_of_another_process(void **state)
{
    (void)state;
    assert_true(load_into(of_7_0));
    hsa.executable_freeze = freeze;
    hsa.executable_iterate_symbols = iterate_one_symbol;
    hsa.executable_symbol_get_info = tell_agent;
    hsa_gpus->shared.driver_id = (uint32_t)clock_now();
    struct board *other = board_open(board_key(&hsa_gpus->shared));
    board_attend(other, clock_now());
    assert_true(board_take_turn(other, true, false, clock_now()));

    pthread_t thread;
    pthread_create(&thread, NULL, upload, NULL);
    for (; !has_uploaded && !board_has_waiter(other, false, clock_now()); clock_nap(MILLISECOND))
        board_attend(other, clock_now());
    /* If this thread stood still for a second, it was taken for stopped. */
    assert_true(!has_uploaded || board_was_disturbed(other, board_stamp(other)));
    board_leave(other);
    pthread_join(thread, NULL);
    doom_own_boards();
    assert_true(has_uploaded);
    board_close(other);
    unload();
}

static void without_memory_a_relay_waits_for_room_in_its_ring(void **state)
{
    (void)state;
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    print_message("a sanitizer ends the program when memory runs out\n");
    skip();
#endif
    enum { COUNT = 1 << 20, RING = 1 << 16 };
    assert_true(load_into(of_7_0));
    hsa.queue_load_read_index_scacquire = hsa.queue_load_write_index_relaxed;
    struct aql_packet *packets = allocate(COUNT, sizeof *packets), *ring = allocate(RING, sizeof *ring);
    struct fake_queue target = {
        .queue = {.size = RING, .base_address = ring, .doorbell_signal = {(uintptr_t)fake.signals}}};
    struct relay *relay = relay_create(&target.queue);
    packets[COUNT - 1].header = 7;

    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    setrlimit(RLIMIT_AS, &(struct rlimit){0, limit.rlim_max});
    relay_send(relay, packets, COUNT);
    setrlimit(RLIMIT_AS, &limit);
    while (relay->sent < relay->count)
        relay_send(relay, NULL, 0);
    assert_int_equal(target.write_index, COUNT);
    assert_int_equal(ring[RING - 1].header, 7);
    relay_destroy(relay);
    free(ring);
    free(packets);
    unload();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_is_enabled_once_and_each_packet_of_a_window_waits_for_the_one_before),
        cmocka_unit_test(a_value_barrier_waits_only_if_it_names_a_signal),
        cmocka_unit_test(the_queue_for_detours_follows_the_programs_before_and_after_it_is_made),
        cmocka_unit_test(a_kernel_that_names_a_signal_is_let_past_one_that_waits_for_it_once_that_has_fired),
        cmocka_unit_test(counts_are_flagged_while_the_program_has_a_queue_that_is_not_watched),
        cmocka_unit_test(commands_that_set_their_queues_registers_stay_on_it),
        cmocka_unit_test(a_copys_dependencies_last_until_the_runtime_has_them),
        cmocka_unit_test(a_cooperative_queue_that_could_not_be_watched_is_owned_up_to_and_gets_no_second_producer),
        cmocka_unit_test(an_upload_before_the_first_queue_waits_for_the_counted_kernel_of_another_process),
        cmocka_unit_test(without_memory_a_relay_waits_for_room_in_its_ring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
