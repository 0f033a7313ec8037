/* Each test builds its own stand-in for /sys, and sets the clock. */
#include "tests/unit/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "counters/cpu/energy.h"

#define RAPL "class/powercap/intel-rapl"
#define HWMON "class/hwmon/hwmon"

static const float tolerance = 1e-4F;

static int enter_new_tree(void **state)
{
    *state = format_string("%s/pmctap-energy-XXXXXX", P_tmpdir);
    umask(S_IWGRP | S_IWOTH);
    return mkdtemp(*state) && chdir(*state) == 0 && chmod(".", ACCESSPERMS & ~(S_IWGRP | S_IWOTH)) == 0 ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_tree(void **state)
{
    int status = nftw(*state, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return status;
}

static void put(const char *path, const char *line)
{
    char *folder = copy_bytes(path, (size_t)(basename(path) - path)), *content = format_string("%s\n", line);
    assert_true(make_directories(folder) && replace_file(path, content, strlen(content)));
    free(folder);
    free(content);
}

static void check_total(const struct energy *energy, enum energy_domain domain, double joules, double watts)
{
    double found_joules, found_watts;
    assert_true(energy_total(energy, domain, &found_joules, &found_watts));
    assert_float_equal(found_joules, joules, tolerance);
    assert_float_equal(found_watts, watts, tolerance);
}

static void check_named_fault(struct energy *energy, enum energy_domain domain, const char *words)
{
    double joules, watts;
    struct problems problems = {0};
    assert_false(energy_total(energy, domain, &joules, &watts));
    energy_report(energy, &problems);
    assert_int_equal(problems.count, 1);
    assert_contains(problems.items[0].text, words);
    problems_destroy(&problems);
    energy_destroy(energy);
}

static void rapl_is_right_across_two_wraps_and_counts_no_zone_twice(void **state)
{
    (void)state;
    put(RAPL ":0/name", "package-0");
    put(RAPL ":0/max_energy_range_uj", "100000000");
    put(RAPL ":0:0/name", "core");
    put(RAPL ":0:1/name", "dram");
    put(RAPL ":1/name", "package-1");
    put(RAPL "-mmio:0/name", "package-0");
    struct energy energy = energy_create(".");
    assert_int_equal(energy.count, 4);
    /* 60 J a second, from 90 J, on a counter that holds 100 J. */
    static const char *const wrapping[] = {"90000000", "50000000", "10000000", "70000000"};
    static const char *const steady[] = {"0", "5000000", "10000000", "15000000"};
    for (size_t second = 0; second < COUNT_OF(wrapping); second++) {
        put(RAPL ":0/energy_uj", wrapping[second]);
        put(RAPL ":0:0/energy_uj", steady[second]);
        put(RAPL ":0:1/energy_uj", steady[second]);
        put(RAPL ":1/energy_uj", steady[second]);
        assert_true(energy_sample(&energy, (double)second));
    }
    check_total(&energy, ENERGY_CPU, 180 + 15, 60 + 5);
    check_total(&energy, ENERGY_MEMORY, 15, 5);
    energy_destroy(&energy);
}

static void power_is_integrated_over_a_missed_sample(void **state)
{
    (void)state;
    put(HWMON "0/name", "amdgpu");
    put(HWMON "0/power1_average", "100000000");
    put(HWMON "0/power1_input", "999000000");
    put(HWMON "1/name", "power_meter");
    put(HWMON "1/device/power1_average", "400000000");
    put(HWMON "2/name", "amdgpu");
    put(HWMON "2/power1_average", ""); /* as on chips that have no average */
    put(HWMON "2/power1_input", "50000000");
    put(HWMON "3/name", "k10temp");
    struct energy energy = energy_create(".");
    energy_sample(&energy, 0);
    put(HWMON "0/power1_average", "");
    energy_sample(&energy, 1);
    put(HWMON "0/power1_average", "300000000");
    energy_sample(&energy, 2);
    check_total(&energy, ENERGY_GPU, 400 + 100, 200 + 50);
    check_total(&energy, ENERGY_SYSTEM, 800, 400);
    energy_destroy(&energy);
}

static void put_gpu(int number, const char *device, const char *microwatts)
{
    const char *const files[][2] = {{"name", "amdgpu"}, {"device/device", device}, {"power1_average", microwatts}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char *path = format_string(HWMON "%d/%s", number, files[i][0]);
        put(path, files[i][1]);
        free(path);
    }
}

static struct energy run_for_two_seconds(void)
{
    struct energy energy = energy_create(".");
    energy_sample(&energy, 0);
    energy_sample(&energy, 2);
    return energy;
}

static void an_apu_is_neither_cpu_nor_gpu(void **state)
{
    (void)state;
    put_gpu(0, "0x74a0", "500000000"); /* MI300A */
    put_gpu(1, "0x1586", "60000000");  /* Strix Halo */
    put(HWMON "1/in1_label", "vddnb");
    put_gpu(2, "0x744c", "300000000"); /* RX 7900 XTX */
    struct energy energy = run_for_two_seconds();
    check_total(&energy, ENERGY_APU, 1120, 560);
    check_total(&energy, ENERGY_GPU, 600, 300);
    energy_destroy(&energy);
}

static void crays_accelerator_is_an_apu_where_the_driver_says_so(void **state)
{
    (void)state;
    put_gpu(0, "0x74a0", "500000000");
    put("cray/pm_counters/accel0_energy", "20 J");
    struct energy energy = energy_create(".");
    energy_sample(&energy, 0);
    put("cray/pm_counters/accel0_energy", "1120 J");
    energy_sample(&energy, 2);
    check_total(&energy, ENERGY_APU, 1100, 550);
    assert_false(energy_total(&energy, ENERGY_GPU, &(double){0}, &(double){0}));
    energy_destroy(&energy);
}

static void only_the_second_die_of_an_mi250_may_be_silent(void **state)
{
    (void)state;
    put_gpu(0, "0x7408", "400000000");
    put_gpu(1, "0x7408", "");
    put_gpu(2, "0x7408", "100000000");
    put_gpu(3, "0x7408", "0");
    struct energy energy = run_for_two_seconds();
    struct problems problems = {0};
    check_total(&energy, ENERGY_GPU, 1000, 500);
    energy_report(&energy, &problems);
    assert_int_equal(problems.count, 0);
    energy_destroy(&energy);

    put_gpu(2, "0x7408", "");
    put_gpu(3, "0x7408", "");
    energy = run_for_two_seconds();
    check_named_fault(&energy, ENERGY_GPU, "gives no number");
    energy_destroy(&energy);

    put_gpu(2, "0x740f", "100000000"); /* MI210, of one die */
    put_gpu(3, "0x740f", "");
    energy = run_for_two_seconds();
    check_named_fault(&energy, ENERGY_GPU, "gives no number");
    energy_destroy(&energy);
}

static void crays_counters_come_before_rapl(void **state)
{
    (void)state;
    put(RAPL ":0/name", "package-0");
    put(RAPL ":0/energy_uj", "0");
    put("cray/pm_counters/energy", "9000000000 J 17 us");
    put("cray/pm_counters/cpu_energy", "10 J");
    put("cray/pm_counters/accel0_energy", "20 J");
    struct energy energy = energy_create(".");
    energy_sample(&energy, 0);
    put(RAPL ":0/energy_uj", "1000000");
    put("cray/pm_counters/energy", "9000001000 J 18 us");
    put("cray/pm_counters/cpu_energy", "310 J");
    put("cray/pm_counters/accel0_energy", "520 J");
    energy_sample(&energy, 2);
    check_total(&energy, ENERGY_SYSTEM, 1000, 500);
    check_total(&energy, ENERGY_CPU, 300, 150);
    check_total(&energy, ENERGY_GPU, 500, 250);
    energy_destroy(&energy);
}

static void one_unreadable_package_leaves_no_total_and_is_named(void **state)
{
    (void)state;
    enum { NOBODY = 65534 };
    put(RAPL ":0/name", "package-0");
    put(RAPL ":0/energy_uj", "0");
    put(RAPL ":1/name", "package-1");
    put(RAPL ":1/energy_uj", "0");
    chmod(RAPL ":1/energy_uj", 0);
    struct energy energy = energy_create(".");
    for (int second = 0; second < 2; second++) {
        put(RAPL ":0/energy_uj", second ? "7" : "0");
        setfsuid(NOBODY); /* root could read anything */
        energy_sample(&energy, second);
        setfsuid(geteuid());
    }
    check_named_fault(&energy, ENERGY_CPU, "rapl:package-1: only root may read it; ask an administrator for chmod");
}

static void a_meter_that_stands_falls_or_fails_gives_no_figure(void **state)
{
    (void)state;
    static const struct {
        const char *last_value, *words;
    } cases[] = {{"50 J", "stood still"}, {"3 J", "was reset"}, {"", "only a part of the run"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put("cray/pm_counters/energy", "50 J");
        struct energy energy = energy_create(".");
        energy_sample(&energy, 0);
        put("cray/pm_counters/energy", cases[i].last_value);
        energy_sample(&energy, 1);
        check_named_fault(&energy, ENERGY_SYSTEM, cases[i].words);
    }
}

static void a_machine_without_meters_says_so(void **state)
{
    (void)state;
    struct energy energy = energy_create(".");
    assert_false(energy_sample(&energy, 0));
    check_named_fault(&energy, ENERGY_SYSTEM, "no RAPL, hwmon or Cray meter");
}

#define IN_NEW_TREE(test) cmocka_unit_test_setup_teardown(test, enter_new_tree, remove_tree)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_NEW_TREE(rapl_is_right_across_two_wraps_and_counts_no_zone_twice),
        IN_NEW_TREE(power_is_integrated_over_a_missed_sample),
        IN_NEW_TREE(crays_counters_come_before_rapl),
        IN_NEW_TREE(an_apu_is_neither_cpu_nor_gpu),
        IN_NEW_TREE(crays_accelerator_is_an_apu_where_the_driver_says_so),
        IN_NEW_TREE(only_the_second_die_of_an_mi250_may_be_silent),
        IN_NEW_TREE(one_unreadable_package_leaves_no_total_and_is_named),
        IN_NEW_TREE(a_meter_that_stands_falls_or_fails_gives_no_figure),
        IN_NEW_TREE(a_machine_without_meters_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
