#include "preload/setup.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/output_path.h"

/* Rows wait meanwhile, and what a reader misses is in process.json. */
enum { MESSAGE_PATIENCE_MS = 50 };

static struct setup setup;

static void anchor_path(enum setting setting, bool bare_name_is_searched)
{
    const char *given = setup.settings.given[setting];
    if (!given || (bare_name_is_searched && !strchr(given, '/')))
        return;
    OWNED char *path = absolute_path(given);
    settings_set(&setup.settings, setting, path, NULL);
}

static char *anchored_output_pattern(void)
{
    struct output_values variables = {.variables = true};
    OWNED char *pattern =
        output_path_expand(settings_text(&setup.settings, SETTING_OUTPUT), &variables, &setup.problems);
    OWNED char *directory = pattern[0] == '/' ? NULL : getcwd(NULL, 0);
    if (!directory)
        return copy_string(pattern);
    OWNED char *escaped = output_path_escape(directory);
    return format_string("%s/%s", escaped, pattern);
}

static void read_setup(void)
{
    struct settings *settings = &setup.settings;
    message_limit_wait(MESSAGE_PATIENCE_MS);
    settings_read_environment(settings, &setup.problems);
    anchor_path(SETTING_INPUT, false);
    anchor_path(SETTING_PAPI_LIB, true);
    anchor_path(SETTING_AQLPROFILE_LIB, true);
    setup.output_pattern = anchored_output_pattern();

    struct selection_spec spec = settings_selection(settings);
    selection_create(&setup.selection, &spec, &setup.problems);
    job_describe(&setup.job);
    held_file_watch(&setup.standard_error, STDERR_FILENO);
    setup.options = (struct launch_options){
        .since_last = settings_is(settings, SETTING_CPU_WINDOW, "since-last"),
        .start_paused = settings_flag(settings, SETTING_START_PAUSED),
        .replays_kernels = settings_is(settings, SETTING_PASSES, "kernel"),
        .replay_check_mib = settings_number(settings, SETTING_REPLAY_CHECK),
        .traced_kinds = KIND_BIT(RECORD_RANGE) |
                        (unsigned)settings_has(settings, SETTING_TRACE, "copies") << RECORD_COPY |
                        (unsigned)settings_has(settings, SETTING_TRACE, "hip") << RECORD_HOST_CALL |
                        (unsigned)settings_has(settings, SETTING_TRACE, "mpi") << RECORD_MPI_CALL,
        .selection = &setup.selection,
    };

    /* Gives the children of a preloaded process its run_id, where no launcher has set one. */
    char fresh[RUN_ID_SIZE];
    const char *inherited = secure_getenv(PARENT_RUN_VARIABLE);
    fresh_run_id(fresh);
    setup.parents_run_id = copy_string(inherited ? inherited : fresh);
    if (!inherited && !settings->given[SETTING_RUN_ID])
        setenv(PARENT_RUN_VARIABLE, fresh, 1);
}

const struct setup *setup_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_setup);
    return &setup;
}
