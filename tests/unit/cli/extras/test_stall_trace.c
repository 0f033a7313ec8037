#include "tests/unit/unit.h"

#include "cli/extras/instructions/pc_profile.h"
#include "common/memory.h"
#include "tests/fuzz/as_file.h"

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
        assert_int_equal(pc_profile_read(&profile, as_file(text.bytes, length), &(struct settings){0}, NULL),
                         whole > 0);
        assert_int_equal(profile.whole.total, whole > 0 ? starts[whole - 1] - starts[0] : 0);
        for (size_t i = 0; i < profile.instructions.count; i++)
            assert_int_equal(profile.instructions.items[i].address, 0xabe);
        pc_profile_destroy(&profile);
    }
    text_destroy(&text);
}

static void test_more_addresses_than_fit_in_memory_are_refused(void **state)
{
    (void)state;
    SCOPED(text) text = {0};
    for (int address = 0; address <= 1000000; address++)
        text_format(&text, "Event(v): 0 0 1 BUS_STALL Chipset: 0 Thread: 0 PC: 0x%x\n", address);
    SCOPED(problems) problems = {0};
    SCOPED(pc_profile) profile = {0};
    assert_false(pc_profile_read(&profile, as_file(text.bytes, text.length), &(struct settings){0}, &problems));
    assert_contains(problems.items[0].text, "at most 1000000 distinct instructions");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_trace_cut_anywhere_keeps_its_whole_records_and_invents_no_address),
        cmocka_unit_test(test_more_addresses_than_fit_in_memory_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
