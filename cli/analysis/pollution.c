#include "cli/analysis/pollution.h"

#include "cli/formats/csv/slice.h"

static bool pollutes(struct slice field)
{
    return slice_is(field, "overlapped") || slice_is(field, "shared-gpu") || slice_is(field, "waves-differ");
}

bool dispatch_is_polluted(const struct record *dispatch)
{
    for (const char *flag = dispatch->flags; *flag; flag += *flag == '|') {
        size_t length = strcspn(flag, "|");
        if (pollutes((struct slice){flag, length}))
            return true;
        flag += length;
    }
    return false;
}
