/* The bytes as a cycle-level trace, and as rocprofv3's PC samples. */
#include "cli/extras/instructions/pc_profile.h"

static void write_and_destroy(struct pc_profile *profile, bool is_read)
{
    for (const char *const *form = (const char *const[]){"text", "csv", "json", NULL}; is_read && *form; form++) {
        struct renderer *out = render_open(*form, "/dev/null", NULL);
        pc_profile_show(out, profile, false);
        render_close(out, NULL);
    }
    pc_profile_destroy(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pc_profile of_trace = {0}, of_samples = {0};
    struct stall_trace *trace = stall_trace_open_bytes(data, size, NULL);
    write_and_destroy(&of_trace, pc_profile_add_trace(&of_trace, trace, NULL));
    stall_trace_close(trace);

    struct table *table = table_open_bytes("input", data, size, &pc_sample_table_options, NULL);
    bool is_read = table && pc_profile_add_samples(&of_samples, table, &(struct number_set){0}, NULL);
    write_and_destroy(&of_samples, is_read && of_samples.whole.total > 0);
    table_close(table);
    return 0;
}
