#include "counters/cpu/descriptors.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/dynamic_section.h"
#include "common/memory.h"

enum {
    HIGH_NUMBERS_START = 512, /* any higher would make the kernel's table of descriptors large */
    SHARE_OF_FILE_LIMIT = 4,  /* the program keeps three quarters */
    SYSCALL_ARGUMENTS = 6,
    GROUP_READING_LIMIT = 512,
};

static struct descriptor *descriptors;
static size_t descriptor_count;
static const void *next_owner;
static bool next_inherits;
static int last_error;
static struct perf_event_attr last_asked_for;
/* Each copy of PAPI has a libc of its own, and reads errno there. */
typedef int *errno_location(void);
static errno_location **errno_locations;
static size_t errno_location_count;

/* Once a process has threads, the kernel makes it wait 10 ms or more to grow its table of descriptors. Before main
 * that takes microseconds. */
__attribute__((constructor)) static void make_room_for_high_numbers(void)
{
    int saved_errno = errno;
    int copy = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, HIGH_NUMBERS_START);
    if (copy >= 0)
        close(copy);
    errno = saved_errno;
}

static struct descriptor *find(int number)
{
    for (size_t i = 0; i < descriptor_count; i++)
        if (descriptors[i].number == number)
            return &descriptors[i];
    return NULL;
}

bool descriptor_is_intact(const struct descriptor *descriptor)
{
    uint64_t event_id;
    return ioctl(descriptor->number, PERF_EVENT_IOC_ID, &event_id) == 0 && event_id == descriptor->event_id;
}

static void close_and_forget(struct descriptor *descriptor)
{
    if (descriptor_is_intact(descriptor))
        close(descriptor->number);
    if (descriptor->clock_page)
        munmap((void *)descriptor->clock_page, (size_t)getpagesize());
    descriptor_count--;
    memmove(descriptor, descriptor + 1, (size_t)(descriptors + descriptor_count - descriptor) * sizeof *descriptor);
}

static long fail(int error)
{
    last_error = error;
    for (size_t i = 0; i < errno_location_count; i++)
        *errno_locations[i]() = error;
    return -1;
}

/* Skips numbers that the program has closed but another thread's counters still believe in. */
static int duplicate_from(int number, int lowest)
{
    for (;;) {
        int copy = fcntl(number, F_DUPFD_CLOEXEC, lowest);
        if (copy < 0 || !find(copy))
            return copy;
        close(copy);
        lowest = copy + 1;
    }
}

static long keep(int opened, bool is_task_clock, rlim_t file_limit)
{
    int start = file_limit / 2 < HIGH_NUMBERS_START ? (int)(file_limit / 2) : HIGH_NUMBERS_START;
    struct descriptor descriptor = {.number = duplicate_from(opened, start), .owner = next_owner};
    if (descriptor.number < 0)
        descriptor.number = duplicate_from(opened, 0);
    close(opened);
    if (descriptor.number < 0)
        return fail(EMFILE);
    descriptor.is_high = opened < start / 2 && descriptor.number >= start;
    ioctl(descriptor.number, PERF_EVENT_IOC_ID, &descriptor.event_id);
    void *page =
        is_task_clock ? mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, descriptor.number, 0) : MAP_FAILED;
    descriptor.clock_page = page == MAP_FAILED ? NULL : page;
    *APPEND(descriptors, descriptor_count) = descriptor;
    return descriptor.number;
}

/* Linux 5.13 can leave child processes out, which count for themselves. Older headers have no name for the bit. */
static void set_inherit_thread(struct perf_event_attr *attributes, bool value)
{
    static const uint64_t inherit_thread = UINT64_C(1) << 35;
    char *place = (char *)attributes + offsetof(struct perf_event_attr, read_format) + sizeof attributes->read_format;
    uint64_t flags;
    memcpy(&flags, place, sizeof flags);
    flags = value ? flags | inherit_thread : flags & ~inherit_thread;
    memcpy(place, &flags, sizeof flags);
}

static long open_event(struct perf_event_attr *attributes, int pid, int cpu, int leader, unsigned long flags)
{
    memcpy(&last_asked_for, attributes, PERF_ATTR_SIZE_VER0);
    last_asked_for.size = PERF_ATTR_SIZE_VER0;
    if (attributes->sample_period != 0)
        return fail(EINVAL);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || descriptor_count >= files.rlim_cur / SHARE_OF_FILE_LIMIT)
        return fail(EMFILE);
    attributes->inherit = next_inherits;
    set_inherit_thread(attributes, next_inherits);
    flags |= PERF_FLAG_FD_CLOEXEC;
    long opened = syscall(SYS_perf_event_open, attributes, pid, cpu, leader, flags);
    if (opened < 0 && errno == EINVAL && next_inherits) {
        set_inherit_thread(attributes, false);
        opened = syscall(SYS_perf_event_open, attributes, pid, cpu, leader, flags);
    }
    bool is_task_clock = attributes->type == PERF_TYPE_SOFTWARE && attributes->config == PERF_COUNT_SW_TASK_CLOCK &&
                         pid == 0 && cpu == -1 && !next_inherits;
    return opened < 0 ? fail(errno) : keep((int)opened, is_task_clock, files.rlim_cur);
}

static long papi_syscall(long number, ...)
{
    long word[SYSCALL_ARGUMENTS];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
        word[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_perf_event_open)
        return open_event((struct perf_event_attr *)word[0], (int)word[1], (int)word[2], (int)word[3],
                          (unsigned)word[4]);
    return syscall(number, word[0], word[1], word[2], word[3], word[4], word[5]);
}

static int papi_close(int number)
{
    struct descriptor *descriptor = find(number);
    if (!descriptor)
        return close(number);
    close_and_forget(descriptor);
    return 0;
}

bool descriptors_take_over(void *handle)
{
    errno_location *location = (errno_location *)dlsym(handle, "__errno_location");
    if (!location || !import_redirect(handle, "close", (void *)papi_close))
        return false;
    *APPEND(errno_locations, errno_location_count) = location;
    return import_redirect(handle, "syscall", (void *)papi_syscall);
}

void descriptors_open_for(const void *owner, bool inherit)
{
    next_owner = owner;
    next_inherits = inherit;
    last_asked_for.size = 0;
}

int descriptors_take_error(void)
{
    int error = last_error;
    last_error = 0;
    return error;
}

char *descriptors_last_encoding(void)
{
    const struct perf_event_attr *event = &last_asked_for;
    if (event->size == 0)
        return copy_string("");
    if (event->config1 == 0)
        return format_string("%u:0x%llx", event->type, event->config);
    return format_string("%u:0x%llx:0x%llx", event->type, event->config, event->config1);
}

bool descriptors_leader(const void *owner, struct descriptor *leader)
{
    for (size_t i = 0; i < descriptor_count; i++) {
        if (descriptors[i].owner == owner) {
            *leader = descriptors[i];
            return true;
        }
    }
    return false;
}

/* A group that has lost its counters to another reads as an empty file, which PAPI does not always notice. */
bool descriptors_are_counting(const void *owner)
{
    uint64_t reading[GROUP_READING_LIMIT];
    for (const struct descriptor *each = descriptors; each && each < descriptors + descriptor_count; each++)
        if (each->owner == owner && (!descriptor_is_intact(each) || read(each->number, reading, sizeof reading) <= 0))
            return false;
    return true;
}

void descriptors_close(const void *owner)
{
    for (size_t i = descriptor_count; i-- > 0;)
        if (!owner || descriptors[i].owner == owner)
            close_and_forget(&descriptors[i]);
}
