/* The bytes as a cycle-level trace, or else as rocprofv3's PC samples. */
#include "cli/extras/instructions/pc_profile.h"
#include "common/memory.h"
#include "tests/fuzz/as_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(pc_profile) profile = {0};
    bool is_read = pc_profile_read(&profile, as_file(data, size), &(struct settings){0}, NULL);
    for (const char *const *form = (const char *const[]){"text", "csv", "json", NULL}; is_read && *form; form++) {
        struct renderer *out = render_open(*form, "/dev/null", NULL);
        pc_profile_show(out, &profile, false);
        render_close(out, NULL);
    }
    return 0;
}
