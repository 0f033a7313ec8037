/* pmctap's command line, a job's, rocprof's and rocprofv3's, as words between zero bytes; and the first word as
 * rocprof's defaults file, as rocprofv3's input, and as a name with keys. */
#include "cli/analysis/check/baseline.h"
#include "cli/formats/rocprof.h"
#include "cli/launch/job_command.h"
#include "cli/launch/rocprof/flags.h"
#include "cli/launch/rocprof/v3/v3_names.h"
#include "cli/options/options.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdint.h>
#include <stdlib.h>

/* The linker puts this in the place of message(), so that refusals do not flood the log. */
void say_nothing(const char *format, ...) __asm__("__wrap_message");
void say_nothing(const char *format, ...)
{
    (void)format;
}

static void try_own(const struct string_list *words)
{
    for (const struct command *const *command = all_commands; *command; command++) {
        if (strcmp(words->items[0], (*command)->name) != 0)
            continue;
        SCOPED(invocation) invocation = {0};
        options_parse(&invocation, *command, words->items + 1);
    }
    SCOPED(tolerances) tolerances = {0};
    tolerances_parse(&tolerances, words, NULL);
}

static void try_job(const struct string_list *words)
{
    struct job_command command;
    struct string_list line = {0};
    if (job_command_parse(words->items, &command, NULL))
        job_command_wrap(&command, &(struct string_list){0}, &line);
    string_list_destroy(&line);
    job_command_destroy(&command);
}

static void try_rocprof(const struct string_list *words)
{
    struct rocprof_flags flags = {.quotes_command = true};
    rocprof_flags_read_defaults(&flags, words->items[0]);
    if (rocprof_flags_parse(&flags, words->items, NULL) && flags.action == ROCPROF_PROFILE) {
        free(rocprof_flags_output(&flags));
        free(rocprof_flags_shell_command(&flags));
    }
    free(rocprof_kernel_name(words->items[0], true));
}

static void try_rocprofv3(const struct string_list *words)
{
    static const char *const paths[] = {"in.txt", "in.yaml", "in.json"};
    SCOPED(v3_flags) flags = {0};
    v3_flags_parse(&flags, words->items + 1, NULL);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        SCOPED(v3_jobs) jobs = {0};
        if (v3_jobs_parse(&jobs, words->items[0], paths[i], NULL) && v3_jobs_complete(&jobs, &flags, NULL))
            free(v3_job_bare_counters(jobs.items));
    }
    free(v3_expand_keys(words->items[0], &(struct process){.host = "", .start_time = "", .arguments = *words}));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *bytes = allocate(size + 1, 1);
    if (size > 0)
        memcpy(bytes, data, size);
    struct string_list words = {0};
    string_list_add(&words, bytes);
    for (size_t at = strlen(bytes) + 1; at < size; at += strlen(bytes + at) + 1)
        string_list_add(&words, bytes + at);
    try_own(&words);
    try_job(&words);
    try_rocprof(&words);
    try_rocprofv3(&words);
    percent_decode(bytes);
    string_list_destroy(&words);
    free(bytes);
    return 0;
}
