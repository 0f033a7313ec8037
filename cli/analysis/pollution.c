#include "cli/analysis/pollution.h"

#include "cli/readers/field.h"

static bool pollutes(struct field field)
{
    return field_is(field, "overlapped") || field_is(field, "shared-gpu") || field_is(field, "waves-differ");
}

bool dispatch_is_polluted(const struct dispatch *dispatch)
{
    for (const char *flag = dispatch->flags; *flag; flag += *flag == '|') {
        size_t length = strcspn(flag, "|");
        if (pollutes((struct field){flag, length}))
            return true;
        flag += length;
    }
    return false;
}
