/* One table drives the environment, the launchers' options and --help: --foo-bar X is PMCTAP_FOO_BAR=X. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/problems.h"

#define VARIABLE_PREFIX "PMCTAP_"

enum setting {
    SETTING_COUNTERS,
    SETTING_INPUT,
    SETTING_OUTPUT,
    SETTING_PASSES,
    SETTING_CACHE,
    SETTING_REPLAY_CHECK,
    SETTING_COUNT_FIRST,
    SETTING_SAMPLE,
    SETTING_TRACE,
    SETTING_PC_SAMPLING,
    SETTING_PC_METHOD,
    SETTING_PC_INTERVAL,
    SETTING_KERNELS,
    SETTING_EXCLUDE_KERNELS,
    SETTING_REGIONS,
    SETTING_DISPATCHES,
    SETTING_ITERATIONS,
    SETTING_GPUS,
    SETTING_RANKS,
    SETTING_START_PAUSED,
    SETTING_CPU_WINDOW,
    SETTING_CALL_SITES,
    SETTING_RUN_COUNTERS,
    SETTING_FLUSH_INTERVAL,
    SETTING_PAPI_LIB,
    SETTING_BACKEND,
    SETTING_AQLPROFILE_LIB,
    SETTING_QUIET,
    SETTING_STRICT,
    SETTING_DRY_RUN,
    SETTING_ARCH,
    SETTING_DEFINITIONS,
    SETTING_OVERWRITE,
    SETTING_NO_MERGE,
    SETTING_RUNS,
    SETTING_WORKERS,
    SETTING_MPI_LIB,
    SETTING_RENAMES,
    SETTING_SYSFS_ROOT,
    SETTING_RUN_ID,
    SETTING_REQUEST,
    SETTING_PASS,
    SETTING_SUPERVISED,
    SETTING_MANGLED_NAMES,
    SETTING_SHARE_BYTES,
    SETTING_COUNT
};

/* Who a setting is for. */
enum setting_group {
    GROUP_LIBRARY = 1,
    GROUP_SELECTION = 2, /* The library, and the commands that read results. */
    GROUP_LAUNCHER = 4,  /* Never handed to the library. */
    GROUP_INTERNAL = 8,  /* From a launcher to the library; no option, and no promise that it stays. */
    GROUP_READER = 16,   /* Only for the commands that read results, and so no variable. */
    GROUP_VARIABLE = 32, /* About the machine or the site, and so no option; see settings_variable. */
};

enum setting_kind { KIND_FLAG, KIND_TEXT, KIND_PATH, KIND_NUMBER, KIND_CHOICE, KIND_CHOICES, KIND_SET, KIND_PATTERN };

struct setting_spec {
    const char *option;
    const char *variable;
    const char *argument; /* Its name in --help; for a choice, the words joined by '|', and for several by ','. NULL for
                             a flag. */
    const char *fallback; /* The value when none is given, or NULL. */
    const char *help;
    uint64_t limit; /* The largest number allowed. */
    enum setting_kind kind;
    enum setting_group group;
    char letter;
};

extern const struct setting_spec setting_specs[SETTING_COUNT];

/* Start from {0}. `given` holds the values that passed their check, and NULL for the others. A flag that is on is "1",
 * and one that is off is NULL. */
struct settings {
    char *given[SETTING_COUNT];
};

/* Checks `value` and keeps a copy; NULL or "" unsets. A bad one is a PROBLEM_MISTAKE, and changes nothing. */
bool settings_set(struct settings *settings, enum setting setting, const char *value, struct problems *problems);

/* Takes every PMCTAP_ variable, unless the program is set-uid. A name close to one of ours gets a warning. */
void settings_read_environment(struct settings *settings, struct problems *problems);

/* The same for one variable, straight from the environment and unchecked; or its fallback. Allocates nothing. */
const char *settings_variable(enum setting setting);

/* The given value, else the fallback, else NULL. */
const char *settings_text(const struct settings *settings, enum setting setting);
bool settings_flag(const struct settings *settings, enum setting setting);
uint64_t settings_number(const struct settings *settings, enum setting setting);

/* Whether a choice has that value. */
bool settings_is(const struct settings *settings, enum setting setting, const char *choice);

/* Whether that is among several choices. */
bool settings_has(const struct settings *settings, enum setting setting, const char *choice);

/* For data that cannot be selected from, which `data` names: a selection option other than `allowed`, which may be
 * SETTING_COUNT, is a PROBLEM_MISTAKE. Returns whether there is none. */
bool settings_select_nothing(const struct settings *settings, enum setting allowed, const char *data,
                             struct problems *problems);

void settings_destroy(struct settings *settings);

/* The one of `choices`, which are joined by '|', that `value` spells in any letter case; or NULL. The caller frees it.
 */
char *find_choice(const char *choices, const char *value);
