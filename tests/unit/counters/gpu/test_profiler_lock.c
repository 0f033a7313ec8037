/* The driver's profiler lock, against each known form of its request. This file stands in for open and ioctl. */
#undef _FORTIFY_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "common/memory.h"
#include "counters/gpu/driver.h"
#include "tests/unit/unit.h"

enum { GPU_ID = 0xbeef, IN_AMDS_DRIVER = 0x86, IN_LINUX = 0x28 };
enum { OPERATION_COUNTERS = 0, OPERATION_VERSION = 2 };

static struct driver {
    unsigned number;    /* Of its request, or 0 if it has none. */
    unsigned arguments; /* The byte at which they start. */
    int refusal;
    bool is_locked;
} driver;

int open(const char *path, int flags, ...) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    return openat(AT_FDCWD, strcmp(path, "/dev/kfd") == 0 ? "/dev/null" : path, flags, DEFFILEMODE);
}

static int answer(unsigned number, uint32_t *words)
{
    uint32_t *arguments = words + driver.arguments / sizeof *words;
    if (number != driver.number)
        return EINVAL;
    if (words[0] == OPERATION_VERSION) {
        arguments[0] = 1;
        return 0;
    }
    const uint32_t lock_for_own_queues[] = {GPU_ID, 1, 0};
    assert_int_equal(words[0], OPERATION_COUNTERS);
    assert_memory_equal(arguments, lock_for_own_queues, sizeof lock_for_own_queues);
    driver.is_locked = driver.refusal == 0;
    return driver.refusal;
}

int ioctl(int file, unsigned long request, ...) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    (void)file;
    va_list rest;
    va_start(rest, request);
    errno = answer(_IOC_NR(request), va_arg(rest, uint32_t *));
    va_end(rest);
    return errno == 0 ? 0 : -1;
}

static void the_lock_is_taken_under_either_number_and_layout(void **state)
{
    (void)state;
    const struct driver drivers[] = {{.number = IN_AMDS_DRIVER, .arguments = 8},
                                     {.number = IN_AMDS_DRIVER, .arguments = 4},
                                     {.number = IN_LINUX, .arguments = 4}};
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        driver = drivers[i];
        assert_int_equal(driver_claim_counters(GPU_ID), LOCK_HELD);
        assert_true(driver.is_locked);
    }
}

static void each_refusal_is_told_apart(void **state)
{
    (void)state;
    driver = (struct driver){.number = IN_LINUX, .arguments = 4, .refusal = EBUSY};
    assert_int_equal(driver_claim_counters(GPU_ID), LOCK_BUSY);
    driver.refusal = EPERM;
    assert_int_equal(driver_claim_counters(GPU_ID), LOCK_DENIED);
    driver.refusal = EALREADY;
    assert_int_equal(driver_claim_counters(GPU_ID), LOCK_HELD);
    driver = (struct driver){0};
    assert_int_equal(driver_claim_counters(GPU_ID), LOCK_ABSENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_lock_is_taken_under_either_number_and_layout),
                                       cmocka_unit_test(each_refusal_is_told_apart)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
