#include "common/visible_devices.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>

const char *hip_visible_devices(void)
{
    const char *list = secure_getenv("HIP_VISIBLE_DEVICES");
    return list && *list ? list : secure_getenv("CUDA_VISIBLE_DEVICES");
}

static size_t find_listed(const char *entry, const char *const *uuids, size_t count)
{
    uint64_t number = 0;
    bool has_leading_zero = entry[0] == '0' && entry[1] != '\0';
    if (!has_leading_zero && parse_decimal(entry, &number))
        return number;
    size_t i = 0;
    while (i < count && !(uuids && strncmp(entry, "GPU-", strlen("GPU-")) == 0 && strstr(uuids[i], entry)))
        i++;
    return i;
}

size_t visible_devices_number(const char *list, const char *const *uuids, size_t count, int64_t *numbers)
{
    bool shows_all = !list || !*list;
    for (size_t i = 0; i < count; i++)
        numbers[i] = shows_all ? (int64_t)i : -1;
    if (shows_all)
        return count;
    OWNED char *entries = copy_string(list);
    size_t visible = 0, listed;
    /* HIP stops at the first entry that names no GPU, even an empty one, and skips repeats. */
    for (char *rest = entries; rest && (listed = find_listed(strsep(&rest, ","), uuids, count)) < count;)
        if (numbers[listed] < 0)
            numbers[listed] = (int64_t)visible++;
    return visible;
}
