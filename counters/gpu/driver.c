#include "counters/gpu/driver.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/sysfs.h"
#include "counters/metrics/chip.h"

/* kfd_ioctl_profiler_args, which only the kernel headers of 2026 have: an operation, and a union of arguments. That
 * starts at byte 4 in Linux, and at byte 8 in AMD's own driver, where one of its members holds addresses. */
struct profiler_request {
    uint32_t operation;
    uint32_t words[9];
};

enum { OPERATION_COUNTERS = 0, OPERATION_VERSION = 2 };

/* The words of OPERATION_COUNTERS, from the union's start. */
enum { WORD_GPU_ID = 0, WORD_LOCK = 1 };

/* The first is its number in AMD's own driver, the second in Linux. */
static const unsigned long profiler_ioctls[] = {_IOWR('K', 0x86, struct profiler_request),
                                                _IOWR('K', 0x28, struct profiler_request)};

/* The word at which the driver writes its version is where the union starts. -1 if it lacks this request. */
static int find_arguments(int driver, unsigned long number)
{
    struct profiler_request request = {.operation = OPERATION_VERSION};
    if (ioctl(driver, number, &request) != 0)
        return -1;
    return request.words[0] != 0 ? 0 : request.words[1] != 0 ? 1 : -1;
}

const char *const profiler_lock_names[] = {
    [LOCK_ABSENT] = "absent", [LOCK_HELD] = "held", [LOCK_DENIED] = "denied", [LOCK_BUSY] = "busy"};

static enum profiler_lock lock_counters(int driver, unsigned long number, int first, uint32_t driver_id)
{
    struct profiler_request request = {.operation = OPERATION_COUNTERS};
    request.words[first + WORD_GPU_ID] = driver_id;
    request.words[first + WORD_LOCK] = 1;
    if (ioctl(driver, number, &request) == 0 || errno == EALREADY)
        return LOCK_HELD;
    return errno == EBUSY ? LOCK_BUSY : errno == EPERM || errno == EACCES ? LOCK_DENIED : LOCK_ABSENT;
}

enum profiler_lock driver_claim_counters(uint32_t driver_id)
{
    int driver = driver_id ? open("/dev/kfd", O_RDWR | O_CLOEXEC) : -1;
    if (driver < 0)
        return LOCK_ABSENT;
    enum profiler_lock lock = LOCK_ABSENT;
    for (size_t i = 0; i < COUNT_OF(profiler_ioctls) && lock == LOCK_ABSENT; i++) {
        int first = find_arguments(driver, profiler_ioctls[i]);
        if (first >= 0)
            lock = lock_counters(driver, profiler_ioctls[i], first, driver_id);
    }
    close(driver);
    return lock;
}

/* A partition's number stands in for the PCI function, and only function 0 has a folder. */
static char *package_line(const char *pci, const char *name)
{
    OWNED char *folder = format_string("%s/bus/pci/devices/%.*s.0", sysfs_root(), (int)strcspn(pci, "."), pci);
    return sysfs_line(folder, name);
}

bool driver_is_partition(const char *pci, bool looks_partial)
{
    OWNED char *mode = package_line(pci, "current_compute_partition");
    return *mode ? strcmp(mode, "SPX") != 0 : looks_partial;
}

bool driver_check_power_state(const char *arch, const char *pci, struct problems *problems)
{
    struct chip chip;
    chip_describe(arch, &chip);
    if (!chip.needs_power_level)
        return true;
    OWNED char *level = package_line(pci, "power_dpm_force_performance_level");
    bool is_right = power_level_is_for_profiling(level);
    if (!is_right)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "most counters of %s read zero unless its performance level is for profiling, and it is %s, so "
                     "rows are flagged power-level and zeros are left empty; have root run: echo profile_standard > "
                     "/sys/bus/pci/devices/%s/power_dpm_force_performance_level",
                     arch, *level ? level : "not to be read here", pci);
    return is_right;
}
