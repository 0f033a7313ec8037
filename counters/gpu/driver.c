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

/* kfd_pc_sample_info and kfd_ioctl_pc_sample_args, which only AMD's own driver has. Operation 0 is the question. */
struct driver_offer {
    uint64_t interval, least, most, flags;
    uint32_t method, unit;
};

struct driver_question {
    struct driver_offer *offers;
    uint32_t offer_count, operation, gpu_id, session, flags, version;
};

int driver_ask_sampling(uint32_t driver_id, struct sampling_methods *methods)
{
    enum { OFFER_LIMIT = 16, METHOD_HOST_TRAP = 1, METHOD_STOCHASTIC = 2 };
    int driver = open("/dev/kfd", O_RDWR | O_CLOEXEC);
    if (driver < 0)
        return ENODEV;
    struct driver_offer offers[OFFER_LIMIT] = {{0}};
    struct driver_question question = {offers, OFFER_LIMIT, .gpu_id = driver_id};
    int error = ioctl(driver, _IOWR('K', 0x85, struct driver_question), &question) == 0 ? 0 : errno;
    close(driver);
    *methods = (struct sampling_methods){0};
    for (size_t i = 0; i < OFFER_LIMIT; i++) {
        methods->has_host_trap |= offers[i].method == METHOD_HOST_TRAP;
        methods->has_stochastic |= offers[i].method == METHOD_STOCHASTIC;
    }
    return error;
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
