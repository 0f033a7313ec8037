#include "tests/unit/unit.h"

#include "cli/extras/instructions/pc_profile.h"
#include "common/text.h"

#include <inttypes.h>

enum { RECORD_COUNT = 12 };

static void test_a_trace_cut_anywhere_keeps_its_whole_records_and_invents_no_address(void **state)
{
    (void)state;
    uint64_t seed = 1, starts[RECORD_COUNT];
    size_t address_ends[RECORD_COUNT];
    struct text text = {0};
    for (size_t i = 0; i < RECORD_COUNT; i++) {
        starts[i] = (i > 0 ? starts[i - 1] : 990) + 1 + random_below(&seed, 9);
        bool executes = random_below(&seed, 2);
        text_format(&text, "Event(v): 0 0 %" PRIu64 " %s Chipset: 0 Thread: 0 PC: 0xabe", starts[i],
                    executes ? "EXEC" : "BUS_STALL");
        /* A stall's cycle counts from the first digit of its address, an execution's from the blank after it. */
        address_ends[i] = executes ? text.length + 1 : text.length - 2;
        text_append(&text, executes ? " Class: 1" : "");
    }
    for (size_t length = 0, whole = 0; length <= text.length; length++) {
        whole += whole < RECORD_COUNT && length >= address_ends[whole];
        struct pc_profile profile = {0};
        struct stall_trace *trace = stall_trace_open_bytes(text.bytes, length, NULL);
        assert_int_equal(pc_profile_add_trace(&profile, trace, NULL), whole > 0);
        assert_int_equal(profile.whole.total, whole > 0 ? starts[whole - 1] - starts[0] : 0);
        for (size_t i = 0; i < profile.instructions.count; i++)
            assert_int_equal(profile.instructions.items[i].address, 0xabe);
        stall_trace_close(trace);
        pc_profile_destroy(&profile);
    }
    text_destroy(&text);
}

static void test_too_many_threads_or_kinds_are_refused(void **state)
{
    (void)state;
    for (int varies_kind = 0; varies_kind < 2; varies_kind++) {
        struct text text = {0};
        for (int i = 0; i <= TRACE_THREAD_LIMIT; i++)
            text_format(&text, "Event(v): 0 0 1 K%d Chipset: 0 Thread: %d PC: 0x1\n", varies_kind ? i : 0, i);
        struct problems problems = {0};
        struct pc_profile profile = {0};
        struct stall_trace *trace = stall_trace_open_bytes(text.bytes, text.length, &problems);
        assert_false(pc_profile_add_trace(&profile, trace, &problems));
        assert_contains(problems.items[0].text, varies_kind ? "at most 16 kinds" : "at most 4096 threads");
        stall_trace_close(trace);
        pc_profile_destroy(&profile);
        problems_destroy(&problems);
        text_destroy(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_trace_cut_anywhere_keeps_its_whole_records_and_invents_no_address),
        cmocka_unit_test(test_too_many_threads_or_kinds_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
