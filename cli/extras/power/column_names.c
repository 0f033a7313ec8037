#include "cli/extras/power/column_names.h"

#include "cli/extras/power/sources.h"
#include "common/memory.h"
#include "common/string_list.h"
#include "common/text.h"

#include <ctype.h>
#include <strings.h>

/* Each list ends with NULL. The first that the table has is taken. */
static const char *const usual_names[CONDITION_COUNT][8] = {
    [CONDITION_VOLTAGE] = {"voltage", "volts"},
    [CONDITION_FREQUENCY] = {"frequency", "freq"},
    [CONDITION_TIME] = {SECONDS_COLUMN, "time", "runtime", "duration", DURATION_COLUMN},
    [CONDITION_CYCLES] = {"cycles", "GRBM_GUI_ACTIVE", "GRBM_COUNT", "PAPI_TOT_CYC", "cpu-cycles", "perf::CYCLES"},
};

static const char *const power_words[] = {"power", "watt", "watts", NULL};
static const char *const energy_words[] = {"energy", "joule", "joules", NULL};
static const char *const time_words[] = {"time",    "runtime", "nruntime", "walltime", "duration",
                                         "elapsed", "seconds", "latency",  NULL};
static const char *const other_words[] = {"id",    "index",       "eamomid",   "papiaid",   "apfid",
                                          "omppn", "voltage",     "volts",     "frequency", "freq",
                                          "temp",  "temperature", "timestamp", NULL};
static const char *const other_names[] = {"run", "rep", "repeat", "trial", "num_mpi", NULL};
static const char *const clock_names[] = {"GRBM_COUNT",       "GRBM_GUI_ACTIVE", "PAPI_TOT_CYC", "PAPI_REF_CYC",
                                          "perf::TASK-CLOCK", "perf::CPU-CLOCK", "perf::CYCLES", "cycles",
                                          "cpu-cycles",       "SQ_CYCLES",       "TCC_CYCLE",    NULL};

static bool is_one_of(const char *name, size_t length, const char *const *list)
{
    for (; *list; list++)
        if (strlen(*list) == length && strncasecmp(name, *list, length) == 0)
            return true;
    return false;
}

/* Words end at anything but a letter, and where a capital follows a small letter. */
static bool has_word(const char *name, const char *const *words)
{
    while (*name) {
        size_t length = 0;
        while (isalpha((unsigned char)name[length]) &&
               !(length > 0 && isupper((unsigned char)name[length]) && islower((unsigned char)name[length - 1])))
            length++;
        if (is_one_of(name, length, words))
            return true;
        name += length > 0 ? length : 1;
    }
    return false;
}

size_t usual_column(const struct frame *frame, enum run_condition condition)
{
    size_t column = FRAME_NONE;
    for (const char *const *name = usual_names[condition]; *name && column == FRAME_NONE; name++)
        column = frame_find(frame, *name);
    return column;
}

const char *target_column_name(const struct frame *frame, const char *name)
{
    static const char *const aliases[] = {"duration", "DurationNs", "time", "runtime", NULL};
    bool is_alias = frame_find(frame, name) == FRAME_NONE && frame_find(frame, DURATION_COLUMN) != FRAME_NONE &&
                    is_one_of(name, strlen(name), aliases);
    return is_alias ? DURATION_COLUMN : name;
}

bool name_speaks_of_power(const char *name)
{
    return has_word(name, power_words);
}

enum target_quantity quantity_of_name(const char *name)
{
    if (name_speaks_of_power(name))
        return QUANTITY_POWER;
    if (has_word(name, energy_words))
        return QUANTITY_ENERGY;
    return has_word(name, time_words) ? QUANTITY_TIME : QUANTITY_POWER;
}

bool name_suits_counter(const char *name, enum target_quantity target)
{
    return !name_speaks_of_power(name) && quantity_of_name(name) == QUANTITY_POWER && !has_word(name, other_words) &&
           !is_one_of(name, strlen(name), other_names) &&
           !(target == QUANTITY_TIME && is_one_of(name, strlen(name), clock_names));
}

char *suggest_column(const struct frame *frame, const char *name)
{
    enum { NEAR = 3, LISTED = 12 };
    const char *nearest = NULL;
    for (size_t i = 0, least = NEAR; i < frame->column_count; i++) {
        size_t distance = spelling_distance(name, frame->columns[i].name);
        if (distance < least) {
            least = distance;
            nearest = frame->columns[i].name;
        }
    }
    if (nearest)
        return format_string("; did you mean '%s'?", nearest);
    struct short_list list = {.limit = LISTED};
    text_append(&list.text, frame->column_count > 0 ? "; the columns are " : "");
    for (size_t i = 0; i < frame->column_count; i++)
        short_list_add(&list, frame->columns[i].name);
    return short_list_release(&list);
}
