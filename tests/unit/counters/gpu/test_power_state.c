#include <stdlib.h>

#include "common/files.h"
#include "common/memory.h"
#include "counters/gpu/driver.h"
#include "tests/unit/unit.h"

static void an_rdna_card_at_the_wrong_level_gets_the_remedy(void **state)
{
    (void)state;
    const struct {
        const char *arch, *level;
        bool warns;
    } cases[] = {{"gfx1100", "auto\n", true},
                 {"gfx1201", "high\n", true},
                 {"gfx1151", "", true},
                 {"gfx1100", "profile_standard\n", false},
                 {"gfx1100", "profile_peak\n", false},
                 {"gfx90a", "auto\n", false}};
    const char *device = "power-state/bus/pci/devices/0000:03:00.0";
    char *root = absolute_path("power-state");
    char *file = format_string("%s/power_dpm_force_performance_level", device);
    setenv("PMCTAP_SYSFS_ROOT", root, 1);
    assert_true(make_directories(device));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct problems problems = {0};
        assert_true(replace_file(file, cases[i].level, strlen(cases[i].level)));
        assert_int_equal(driver_check_power_state(cases[i].arch, "0000:03:00.0", &problems), !cases[i].warns);
        assert_int_equal(problems.count, cases[i].warns);
        if (cases[i].warns)
            assert_contains(problems.items[0].text, "echo profile_standard > /sys/bus/pci/devices/0000:03:00.0/");
        problems_destroy(&problems);
    }
    free(file);
    free(root);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_rdna_card_at_the_wrong_level_gets_the_remedy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
