#include "cli/extras/power/frame.h"

#include "common/ascii.h"
#include "common/memory.h"
#include "common/string_list.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

enum { FRAME_ROW_LIMIT = 500000, FRAME_CELL_LIMIT = 25000000 };

struct frame_column *frame_find(const struct frame *frame, const char *name)
{
    OWNED char *key = name ? ascii_make_upper(copy_string(name)) : NULL;
    const struct string_map_entry *entry = key ? string_map_find(&frame->names, key, strlen(key)) : NULL;
    return entry ? entry->pointer : NULL;
}

struct frame_column *frame_find_or_add(struct frame *frame, const char *name)
{
    OWNED char *key = ascii_make_upper(copy_string(name));
    struct string_map_entry *entry = string_map_insert(&frame->names, key, strlen(key), NULL);
    if (!entry->pointer) {
        struct frame_column *column = allocate(1, sizeof *column);
        column->name = copy_string(name);
        entry->pointer = *APPEND(frame->columns, frame->column_count) = column;
    }
    return entry->pointer;
}

bool frame_add_row(struct frame *frame, const char *path, struct problems *problems)
{
    if (frame->row_count == FRAME_ROW_LIMIT || frame->row_count * frame->column_count > FRAME_CELL_LIMIT) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s: a model takes at most %d rows and %d cells; give it a part, for a result with an option such "
                     "as --iterations 1-100",
                     path, FRAME_ROW_LIMIT, FRAME_CELL_LIMIT);
        return false;
    }
    *APPEND(frame->groups, frame->row_count) = NULL;
    return true;
}

void frame_set(const struct frame *frame, struct frame_column *column, double value)
{
    if (!isfinite(value))
        return;
    column->numbers += column->length < frame->row_count;
    while (column->length < frame->row_count)
        *APPEND(column->values, column->length) = NAN;
    column->values[frame->row_count - 1] = value;
}

void frame_set_group(struct frame *frame, const char *column, struct slice name)
{
    if (!frame->group_column)
        frame->group_column = copy_string(column);
    name = slice_trim(name);
    if (name.length > 0)
        frame->groups[frame->row_count - 1] = string_map_insert(&frame->group_names, name.text, name.length, NULL)->key;
}

double frame_value(const struct frame_column *column, size_t row)
{
    return column && row < column->length ? column->values[row] : NAN;
}

void frame_destroy(struct frame *frame)
{
    for (size_t i = 0; i < frame->column_count; i++) {
        free(frame->columns[i]->name);
        free(frame->columns[i]->values);
        free(frame->columns[i]->first_fault);
        free(frame->columns[i]);
    }
    free(frame->columns);
    free(frame->groups);
    free(frame->group_column);
    string_map_destroy(&frame->names);
    string_map_destroy(&frame->group_names);
}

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

const struct frame_column *usual_column(const struct frame *frame, enum run_condition condition)
{
    const struct frame_column *column = NULL;
    for (const char *const *name = usual_names[condition]; *name && !column; name++)
        column = frame_find(frame, *name);
    return column;
}

const char *target_column_name(const struct frame *frame, const char *name)
{
    static const char *const aliases[] = {"duration", "DurationNs", "time", "runtime", NULL};
    bool is_alias =
        !frame_find(frame, name) && frame_find(frame, DURATION_COLUMN) && is_one_of(name, strlen(name), aliases);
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
        size_t distance = spelling_distance(name, frame->columns[i]->name);
        if (distance < least) {
            least = distance;
            nearest = frame->columns[i]->name;
        }
    }
    if (nearest)
        return format_string("; did you mean '%s'?", nearest);
    struct short_list list = {.limit = LISTED};
    text_append(&list.text, frame->column_count > 0 ? "; the columns are " : "");
    for (size_t i = 0; i < frame->column_count; i++)
        short_list_add(&list, frame->columns[i]->name);
    return short_list_release(&list);
}
