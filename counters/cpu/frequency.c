#include "counters/cpu/frequency.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/ascii.h"
#include "common/files.h"
#include "common/sysfs.h"

enum { BYTES_PER_PROCESSOR = 4096 };

static const double kilohertz_per_gigahertz = 1e6, kilohertz_per_megahertz = 1e3;

/* What follows the colon in a line about `key`, or NULL. */
static const char *value_of(const char *line, const char *key)
{
    const char *colon = strchr(line, ':');
    return colon && strncmp(line, key, strlen(key)) == 0 ? colon + 1 + strspn(colon + 1, " \t") : NULL;
}

/* The kernel prints MHz with three decimals, and strtod would want the program's decimal mark. */
static double kilohertz_in_cpuinfo(int cpu)
{
    /* Not stdio, which needs malloc: the process may be ending in a signal handler. */
    struct text file = {0};
    read_file("/proc/cpuinfo", (size_t)(cpu + 1) * BYTES_PER_PROCESSOR, &file);
    char *lines = text_release(&file), *rest = lines;
    uint64_t processor = UINT64_MAX, megahertz = 0, kilohertz = 0;
    for (const char *line; megahertz == 0 && (line = strsep(&rest, "\n"));) {
        const char *number = value_of(line, "processor"), *clock = value_of(line, "cpu MHz");
        if (number)
            ascii_read_number(&number, INT_MAX, &processor);
        if (clock && processor == (uint64_t)cpu && ascii_read_number(&clock, INT_MAX, &megahertz) && *clock++ == '.')
            ascii_read_number(&clock, (uint64_t)kilohertz_per_megahertz, &kilohertz);
    }
    free(lines);
    return (double)megahertz * kilohertz_per_megahertz + (double)kilohertz;
}

double cpu_frequency_now(void)
{
    int cpu = sched_getcpu();
    char path[PATH_MAX];
    uint64_t kilohertz;
    snprintf(path, sizeof path, "%s/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", sysfs_root(), cpu);
    return (sysfs_number(path, &kilohertz) ? (double)kilohertz : kilohertz_in_cpuinfo(cpu)) / kilohertz_per_gigahertz;
}
