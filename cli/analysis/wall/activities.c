#include "cli/analysis/wall/activities.h"

#include "cli/render/quantity.h"
#include "common/memory.h"
#include "record/row_flags.h"

#include <math.h>
#include <string.h>

static size_t add_activity(struct activities *activities, const struct record *record, const char *name)
{
    bool is_call = record->kind == RECORD_HOST_CALL || record->kind == RECORD_MPI_CALL;
    size_t length = strlen(name), own_length = strlen(record->kernel);
    *APPEND(activities->items, activities->count) =
        (struct activity){record->kind,
                          is_call ? call_sort_of(name) : SORT_OTHER,
                          name,
                          record->kernel_index,
                          .parent_length = length > own_length ? length - own_length - 1 : 0,
                          .total_ns = NAN};
    return activities->count - 1;
}

static size_t find_activity(struct activities *activities, const struct record *record)
{
    bool is_range = record->kind == RECORD_RANGE, is_new;
    const char *path = *record->region ? record->region : record->kernel;
    uint64_t index = record->kernel_index * RECORD_KIND_COUNT + record->kind;
    if (is_range && activities->by_path.count == RANGE_PATH_LIMIT &&
        !activities_find_range(activities, path, strlen(path)))
        return SIZE_MAX;
    struct string_map_entry *entry = is_range ? string_map_insert(&activities->by_path, path, strlen(path), &is_new)
                                              : string_map_insert(&activities->by_index, &index, sizeof index, &is_new);
    if (is_new)
        entry->number = add_activity(activities, record, is_range ? entry->key : record->kernel);
    return entry->number;
}

static void add_bytes(struct cell *sum, struct cell more)
{
    if (more.kind != CELL_EMPTY)
        *sum = exact_cell((sum->kind == CELL_EMPTY ? 0 : cell_value(sum)) + cell_value(&more));
}

static void add_copy(struct activities *activities, struct activity *direction, const struct record *copy)
{
    bool has_size = copy->numbers[FIELD_BYTES].kind != CELL_EMPTY, is_host_timed = copy_is_host_timed(copy);
    activities->untimed_copies += copy->has_duration ? 0 : copy->calls;
    activities->unsized_copies += has_size ? 0 : copy->calls;
    activities->host_timed_copies += is_host_timed;
    if (has_size && copy->has_duration && !is_host_timed) {
        direction->rated_bytes += (double)copy->numbers[FIELD_BYTES].count;
        direction->rated_ns += copy->duration_ns;
    }
}

size_t activities_add(struct activities *activities, const struct record *record)
{
    size_t place = find_activity(activities, record);
    if (place == SIZE_MAX) {
        activities->ranges_left_out += record->calls;
        return place;
    }
    struct activity *activity = &activities->items[place];
    struct cell bytes = record->numbers[FIELD_BYTES];
    activity->calls += record->calls;
    add_bytes(&activity->bytes, bytes);
    add_bytes(&activity->bytes_received, record->numbers[FIELD_BYTES_RECEIVED]);
    if (record->kind == RECORD_COPY)
        add_copy(activities, activity, record);
    if (!record->has_duration)
        return place;
    activity->total_ns = isnan(activity->total_ns) ? 0 : activity->total_ns;
    if (record->kind != RECORD_RANGE || !record_is_placed(record))
        activity->total_ns += record->duration_ns;
    if (bytes.kind != CELL_EMPTY && bytes.count < SMALL_COPY_BYTES) {
        activity->small_calls += record->calls;
        activity->small_ns += record->duration_ns;
    }
    return place;
}

void activities_add_sums(struct activities *activities, const struct record *example, const struct activity *more)
{
    size_t place = find_activity(activities, example);
    if (place == SIZE_MAX) {
        activities->ranges_left_out += more->calls;
        return;
    }
    struct activity *activity = &activities->items[place];
    activity->calls += more->calls;
    if (!isnan(more->total_ns))
        activity->total_ns = more->total_ns + (isnan(activity->total_ns) ? 0 : activity->total_ns);
    add_bytes(&activity->bytes, more->bytes);
    add_bytes(&activity->bytes_received, more->bytes_received);
    activity->small_calls += more->small_calls;
    activity->small_ns += more->small_ns;
    activity->rated_bytes += more->rated_bytes;
    activity->rated_ns += more->rated_ns;
    activity->idle_ns += more->idle_ns;
}

void activities_destroy(struct activities *activities)
{
    free(activities->items);
    string_map_destroy(&activities->by_index);
    string_map_destroy(&activities->by_path);
}

static void note_count(struct string_list *notes, uint64_t count, const char *what)
{
    if (count > 0)
        string_list_take(notes, format_string("%s: %s", what, quantity(count, "").text));
}

void activities_add_notes(const struct activities *activities, struct string_list *notes)
{
    bool has_sizes = false;
    for (size_t i = 0; i < activities->count; i++)
        has_sizes |= activities->items[i].kind == RECORD_COPY && activities->items[i].bytes.kind != CELL_EMPTY;
    note_count(notes, activities->untimed_copies, "Copies without times, which the totals lack");
    note_count(notes, has_sizes ? activities->unsized_copies : 0, "Copies of unknown size, which the bytes lack");
    note_count(notes, activities->host_timed_copies,
               "Copies timed on the host, not by the GPU, and so with any waiting");
    note_count(notes, activities->ranges_left_out, "Ranges left out, as there are too many names (see --regions)");
}

bool copy_is_host_timed(const struct record *copy)
{
    return flags_parse(copy->flags) & FLAG_HOST_TIMED;
}

double activity_rate(const struct activity *activity)
{
    return activity->rated_ns > 0 ? activity->rated_bytes / activity->rated_ns : NAN;
}

const struct activity *activities_find_range(const struct activities *activities, const char *path, size_t length)
{
    const struct string_map_entry *entry = string_map_find(&activities->by_path, path, length);
    return entry ? &activities->items[entry->number] : NULL;
}

static int compare_activities(const void *left, const void *right, void *is_by_idle)
{
    const struct activity *a = *(const struct activity *const *)left, *b = *(const struct activity *const *)right;
    double time_a = fmax(*(bool *)is_by_idle ? a->idle_ns : a->total_ns, 0);
    double time_b = fmax(*(bool *)is_by_idle ? b->idle_ns : b->total_ns, 0);
    return time_a != time_b ? (time_a > time_b ? -1 : 1) : strverscmp(a->name, b->name);
}

static struct activity_list list_activities(const struct activities *activities, enum record_kind kind, bool is_by_idle)
{
    struct activity_list list = {0};
    for (size_t i = 0; i < activities->count; i++)
        if (is_by_idle ? activities->items[i].idle_ns > 0 : activities->items[i].kind == kind)
            *APPEND(list.items, list.count) = &activities->items[i];
    if (list.count > 1)
        qsort_r(list.items, list.count, sizeof *list.items, compare_activities, &is_by_idle);
    return list;
}

struct activity_list activities_of_kind(const struct activities *activities, enum record_kind kind)
{
    return list_activities(activities, kind, false);
}

struct activity_list activities_while_idle(const struct activities *activities)
{
    return list_activities(activities, RECORD_KIND_COUNT, true);
}

void activity_list_destroy(struct activity_list *list)
{
    free(list->items);
}
