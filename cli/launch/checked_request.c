#include "cli/launch/checked_request.h"

#include "cli/formats/definitions/installed_rocm.h"
#include "cli/launch/visible_gpus.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/output_path.h"
#include "common/string_list.h"
#include "counters/cpu/run_counters.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static void refuse_arch(const char *arch, struct problems *problems)
{
    char *list = chip_known_arch_list();
    problems_add(problems, PROBLEM_MISTAKE, NULL, "--arch: no GPU architecture %s; choose from %s", arch, list);
    free(list);
}

static struct chip *find_chips(const struct settings *settings, size_t *count, struct problems *problems)
{
    if (!settings->given[SETTING_ARCH])
        return visible_chips(count);
    struct string_list names = {0};
    string_list_split(&names, settings->given[SETTING_ARCH], ", ");
    struct chip *chips = allocate(names.count + 1, sizeof *chips);
    for (*count = 0; *count < names.count; ++*count) {
        /* Definitions, the user's or ROCm's, may bring a chip that is newer than pmctap. */
        if (!chip_describe(names.items[*count], &chips[*count]) && !settings->given[SETTING_DEFINITIONS] &&
            !installed_rocm_knows(chips[*count].device.arch))
            refuse_arch(names.items[*count], problems);
    }
    string_list_destroy(&names);
    return chips;
}

/* A bare name is the loader's to find. */
static void settle_library(struct settings *settings, enum setting setting, struct problems *problems)
{
    const char *path = settings->given[setting];
    if (!path || !strchr(path, '/'))
        return;
    if (access(path, R_OK) != 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "--%s: cannot read %s: %s; name the library's file, or leave the option out to have it searched",
                     setting_specs[setting].option, path, strerror(errno));
    char *absolute = absolute_path(path);
    settings_set(settings, setting, absolute, problems);
    free(absolute);
}

struct prepared_request *checked_request_create(struct settings *settings, bool as_rocprof, struct problems *problems)
{
    settle_library(settings, SETTING_PAPI_LIB, problems);
    settle_library(settings, SETTING_AQLPROFILE_LIB, problems);
    free(output_path_expand(settings_text(settings, SETTING_OUTPUT), &(struct output_values){0}, problems));
    if (settings->given[SETTING_RUN_COUNTERS])
        run_counters_check(settings->given[SETTING_RUN_COUNTERS], settings->given[SETTING_PAPI_LIB], problems);

    const char *definitions = settings->given[SETTING_DEFINITIONS];
    struct request_options options = {
        .settings = settings, .definitions = &definitions, .definition_count = !!definitions, .as_rocprof = as_rocprof};
    size_t problems_before = problems->count;
    struct chip *chips = find_chips(settings, &options.chip_count, problems);
    options.chips = chips;
    /* On a chip that does not exist every counter would be a mistake too. */
    options.chip_count = problems->count > problems_before ? 0 : options.chip_count;
    struct prepared_request *prepared = prepared_request_create(&options, problems);
    free(chips);
    return prepared;
}

void checked_request_settle(const struct prepared_request *prepared, struct settings *settings)
{
    settings_set(settings, SETTING_REQUEST, prepared->text, NULL);
    settings_set(settings, SETTING_COUNTERS, NULL, NULL);
    settings_set(settings, SETTING_INPUT, NULL, NULL);
}

bool problems_report(struct problems *problems, const struct settings *settings)
{
    bool is_fine = !problems_any(problems, PROBLEM_MISTAKE);
    problems_print(problems, settings_flag(settings, SETTING_QUIET) ? PROBLEM_WARNING : PROBLEM_NOTE);
    problems_destroy(problems);
    return is_fine;
}
