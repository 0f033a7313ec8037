/* Our side of the SDK's callbacks, with this file for the plug-in, the SDK's packet handler and the runtime. */
#include <string.h>

#include <hsa/amd_hsa_signal.h>

#include "common/memory.h"
#include "intercept/hsa/packet.h"
#include "intercept/sdk/sdk_passes.h"
#include "intercept/sdk/sdk_queues.h"
#include "intercept/sdk/tickets.h"
#include "tests/unit/unit.h"

enum { RING = 32, OBJECT = 0x1000, CONFIGURATION = 5, TCC_HIT = 17, LEVEL = 70, FINE_LEVEL = 71 };

static unsigned warnings;

static void count_warning(const char *format, ...)
{
    (void)format;
    warnings++;
}

const struct intercept_callbacks intercept_callbacks = {.warn = count_warning};
const struct gpu_callbacks gpu_callbacks;

static struct {
    struct aql_packet ring[RING];
    hsa_queue_t hardware, proxy;
    uint64_t written, dispatches;
    packet_handler handler;
    void *context;
    bool is_passive;
    amd_signal_t ready, block, kernel, interrupt, ours, late;
    hsa_amd_signal_handler late_handler;
    void *late_argument;
    struct text yaml;
    bool is_rdna;
} sdk;

static hsa_signal_t handle_of(amd_signal_t *signal)
{
    return (hsa_signal_t){(uintptr_t)signal};
}

/* Two instances of TCC with one place each, and one of SQ with two places. */
static bool find_counter(uint32_t node, const char *name, struct sdk_counter *counter)
{
    (void)node;
    *counter = strcmp(name, "PMCTAP_TCC_17") == 0          ? (struct sdk_counter){TCC_HIT, 2, 1, 1}
               : strcmp(name, "PMCTAP_SQ_7") == 0          ? (struct sdk_counter){LEVEL, 1, 1, 2}
               : strcmp(name, "PMCTAP_SQ_8589934599") == 0 ? (struct sdk_counter){FINE_LEVEL, 1, 1, 2}
                                                           : (struct sdk_counter){0};
    return counter->id != 0;
}

static const char *make_configuration(uint32_t node, const struct sdk_counter *counters, size_t count, uint64_t *made)
{
    (void)node, (void)counters;
    *made = CONFIGURATION;
    return count == 3 ? NULL : "not the three counters";
}

static const struct source_pass *make_pass(uint32_t level, char **why)
{
    static const struct sdk_plugin plugin = {.find_counter = find_counter, .make_configuration = make_configuration};
    struct pass_event events[] = {{"TCC", 0, 17, "TCC_HIT"},
                                  {"TCC", 1, 17, "TCC_HIT"},
                                  {"SQ", 0, level, "SQ_LEVEL_WAVES"},
                                  {"SQ", 0, 185, FINE_ACCUMULATOR}};
    struct plan plan = {.pass_count = 1};
    struct pass pass = {.events = events, .event_count = COUNT_OF(events), .plan = &plan};
    plan.passes = &pass;
    sdk_passes_define(&sdk.yaml, &plan, "gfx90a");
    return sdk_pass_create(
        &plugin,
        &(struct source_gpu){.chip = {.has_gfx9_instructions = true, .has_wave32_registers = sdk.is_rdna},
                             .info.model.arch = "gfx90a"},
        &pass, why);
}

static const struct source_pass *pass;
static const struct sdk_value values[] = {{FINE_LEVEL, 0, 1, 60}, {TCC_HIT, 1, 0, 20}, {LEVEL, 0, 1, 40},
                                          {LEVEL, 0, 0, 30},      {TCC_HIT, 0, 0, 10}, {FINE_LEVEL, 0, 0, 50}};

static void put(struct aql_packet packet)
{
    sdk.ring[sdk.written++ % RING] = packet;
}

/* What SDK 1.0 makes of a kernel while a client counts. */
static void put_kernel(struct aql_packet kernel)
{
    const hsa_signal_t none = {0}, interrupt = handle_of(&sdk.interrupt), own = kernel.completion_signal;
    sdk_queues_enqueued(++sdk.dispatches);
    bool is_counted = tickets_choose(sdk.dispatches) == CONFIGURATION;
    put(barrier_packet(handle_of(&sdk.ready), handle_of(&sdk.ready), true));
    put(barrier_packet(handle_of(&sdk.block), handle_of(&sdk.block), true));
    sdk.kernel.value = is_counted;
    kernel.completion_signal = handle_of(&sdk.kernel);
    put(kernel);
    put(barrier_packet(none, own, true));
    if (is_counted) {
        put((struct aql_packet){.header = HEADER_PM4, .body = {FORMAT_PM4}, .completion_signal = interrupt});
        put(barrier_packet(interrupt, interrupt, true));
    }
}

static void write_through_sdk(const void *packets, uint64_t count)
{
    for (const struct aql_packet *packet = packets, *end = packet + count; packet < end; packet++) {
        struct marker marker = marker_in(packet);
        if (marker.callback)
            marker.callback(&marker, &sdk.hardware, sdk.written);
        else if (packet_kind(packet) == PACKET_DISPATCH && !sdk.is_passive)
            put_kernel(*packet);
        else
            put(*packet);
    }
}

static hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                 queue_error_callback callback, void *data, uint32_t private_size, uint32_t group_size,
                                 hsa_queue_t **queue)
{
    (void)agent, (void)size, (void)type, (void)callback, (void)data, (void)private_size, (void)group_size;
    *queue = &sdk.proxy;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t register_handler(hsa_queue_t *queue, packet_handler handler, void *context)
{
    (void)queue;
    sdk.handler = handler;
    sdk.context = context;
    return HSA_STATUS_SUCCESS;
}

static uint64_t load_write_index(const hsa_queue_t *queue)
{
    (void)queue;
    return 0;
}

static hsa_status_t create_signal(hsa_signal_value_t value, uint32_t count, const hsa_agent_t *agents, uint64_t flags,
                                  hsa_signal_t *signal)
{
    (void)count, (void)agents, (void)flags;
    sdk.late.value = value;
    *signal = handle_of(&sdk.late);
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t destroy_signal(hsa_signal_t signal)
{
    (void)signal;
    return HSA_STATUS_SUCCESS;
}

static void subtract(hsa_signal_t signal, hsa_signal_value_t value)
{
    ((amd_signal_t *)(uintptr_t)signal.handle)->value -= value;
}

static hsa_status_t add_handler(hsa_signal_t signal, hsa_signal_condition_t condition, hsa_signal_value_t value,
                                hsa_amd_signal_handler handler, void *argument)
{
    (void)signal, (void)condition, (void)value;
    sdk.late_handler = handler;
    sdk.late_argument = argument;
    return HSA_STATUS_SUCCESS;
}

static int set_up(void **state)
{
    (void)state;
    hsa = (struct hsa_functions){.queue_create = create_queue,
                                 .amd_queue_intercept_register = register_handler,
                                 .queue_load_write_index_relaxed = load_write_index,
                                 .amd_signal_create = create_signal,
                                 .signal_destroy = destroy_signal,
                                 .signal_subtract_screlease = subtract,
                                 .amd_signal_async_handler = add_handler};
    sdk.hardware = (hsa_queue_t){.base_address = sdk.ring, .size = RING};
    sdk_layer.attach();
    sdk_queues_disarm_serialiser();
    hsa_queue_t *queue = NULL;
    hsa.queue_create((hsa_agent_t){0}, RING, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue);
    OWNED char *why = NULL;
    pass = make_pass(7, &why);
    return pass && sdk_layer.covers(queue) ? 0 : -1;
}

/* Its packets go across the end of the ring. */
static struct ticket *launch(const struct source_pass *counted)
{
    hsa_kernel_dispatch_packet_t kernel = {
        .header = HSA_PACKET_TYPE_KERNEL_DISPATCH, .kernel_object = OBJECT, .completion_signal = handle_of(&sdk.ours)};
    struct aql_packet packets[2];
    memcpy(&packets[1], &kernel, sizeof kernel);
    struct ticket *ticket = sdk_layer.issue(counted, &(struct submission){0}, &packets[0]);
    sdk.written = RING - 3;
    sdk.handler(packets, COUNT_OF(packets), 0, sdk.context, write_through_sdk);
    return ticket;
}

static void assert_signals_in_order(amd_signal_t *const *expected)
{
    for (uint64_t index = RING - 3; index < sdk.written; index++) {
        uint64_t signal = sdk.ring[index % RING].completion_signal.handle;
        if (signal != 0)
            assert_int_equal(signal, (uintptr_t)*expected++);
    }
    assert_null(*expected);
}

static void events_are_defined_by_number_and_an_accumulator_by_its_level(void **state)
{
    (void)state;
    assert_contains(text_string(&sdk.yaml), "architectures: [gfx90a]\n      block: TCC\n      event: 17\n");
    assert_contains(text_string(&sdk.yaml), "block: SQ\n      event: 8589934599\n"); /* 2 << 32 | 7 */
    OWNED char *why = NULL;
    assert_null(make_pass(8, &why));
    assert_contains(why, "not the three counters");
    assert_int_equal(warnings, 2);
}

static void a_row_waits_for_times_and_counts_in_either_order_and_places_each_value(void **state)
{
    (void)state;
    for (int counts_first = 0; counts_first < 2; counts_first++) {
        struct ticket *ticket = launch(pass);
        assert_signals_in_order(
            (amd_signal_t *[]){&sdk.kernel, &sdk.ours, &sdk.interrupt, &sdk.ready, &sdk.block, &sdk.interrupt, NULL});
        sdk.kernel.start_ts = 100 + counts_first;
        sdk.kernel.end_ts = 200;
        for (int step = 0; step < 2; step++) {
            assert_int_equal(sdk_layer.conclude(ticket, handle_of(&sdk.ours)), TICKET_PENDING);
            if (step == counts_first)
                tickets_complete(sdk.dispatches);
            else
                tickets_count(sdk.dispatches, values, COUNT_OF(values));
        }
        assert_int_equal(sdk_layer.conclude(ticket, handle_of(&sdk.ours)), TICKET_TIMED);
        assert_int_equal(sdk.ours.end_ts - sdk.ours.start_ts, 100 - counts_first);
        uint64_t samples[6];
        assert_true(sdk_layer.read(ticket, samples));
        assert_memory_equal(samples, ((uint64_t[]){10, 20, 30, 40, 50, 60}), sizeof samples);
        sdk_layer.release(ticket);
    }
}

static void values_that_are_missing_repeated_or_out_of_place_give_no_counts(void **state)
{
    (void)state;
    uint64_t samples[6];
    assert_false(sdk_pass_place(pass, values, COUNT_OF(values) - 1, samples));
    const struct sdk_value wrong[] = {{LEVEL, 0, 0, 1}, {FINE_LEVEL, 0, 2, 1}, {FINE_LEVEL, 0, 1, -1}};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        struct sdk_value changed[COUNT_OF(values)];
        memcpy(changed, values, sizeof values);
        changed[0] = wrong[i];
        assert_false(sdk_pass_place(pass, changed, COUNT_OF(changed), samples));
    }
}

static void on_rdna_the_order_of_values_tells_their_places(void **state)
{
    (void)state;
    sdk.is_rdna = true;
    OWNED char *why = NULL;
    static const struct source_pass *ordered;
    ordered = make_pass(7, &why);
    const struct sdk_value read[] = {{TCC_HIT, 1, 0, 10}, {TCC_HIT, 0, 0, 20},    {LEVEL, 0, 1, 30},
                                     {LEVEL, 0, 0, 40},   {FINE_LEVEL, 0, 0, 50}, {FINE_LEVEL, 0, 1, 60}};
    uint64_t samples[6];
    assert_true(sdk_pass_place(ordered, read, COUNT_OF(read), samples));
    assert_memory_equal(samples, ((uint64_t[]){10, 20, 30, 40, 50, 60}), sizeof samples);
    assert_false(sdk_pass_place(ordered, read + 1, COUNT_OF(read) - 1, samples));
}

static void the_sdk_hears_of_an_uncounted_kernels_end_only_behind_its_barriers(void **state)
{
    (void)state;
    struct ticket *ticket = launch(NULL);
    assert_signals_in_order((amd_signal_t *[]){&sdk.kernel, &sdk.ours, &sdk.ready, &sdk.block, &sdk.late, NULL});
    /* The SDK waits for -1, and the GPU takes 1. */
    assert_int_equal(--sdk.kernel.value, 0);
    sdk.late_handler(0, sdk.late_argument);
    assert_int_equal(sdk.kernel.value, -1);
    tickets_complete(sdk.dispatches);
    assert_int_equal(sdk_layer.conclude(ticket, handle_of(&sdk.ours)), TICKET_TIMED);
    assert_int_equal(kernels_left_serialised, 0);
    sdk_layer.release(ticket);
}

static void a_kernel_that_the_sdk_passes_over_keeps_its_times_and_is_owned_up_to(void **state)
{
    (void)state;
    sdk.is_passive = true;
    struct ticket *ticket = launch(pass);
    uint64_t samples[6];
    assert_int_equal(sdk_layer.conclude(ticket, handle_of(&sdk.ours)), TICKET_TIMED);
    assert_false(sdk_layer.read(ticket, samples));
    assert_int_equal(tickets_unanswered, 1);
    sdk_layer.release(ticket);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_are_defined_by_number_and_an_accumulator_by_its_level),
        cmocka_unit_test(a_row_waits_for_times_and_counts_in_either_order_and_places_each_value),
        cmocka_unit_test(values_that_are_missing_repeated_or_out_of_place_give_no_counts),
        cmocka_unit_test(on_rdna_the_order_of_values_tells_their_places),
        cmocka_unit_test(the_sdk_hears_of_an_uncounted_kernels_end_only_behind_its_barriers),
        cmocka_unit_test(a_kernel_that_the_sdk_passes_over_keeps_its_times_and_is_owned_up_to),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
