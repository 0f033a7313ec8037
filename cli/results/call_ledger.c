#include "cli/results/call_ledger.h"

#include "common/kernel_name.h"
#include "common/memory.h"
#include "record/process.h"

#include <inttypes.h>

enum { NAMES_SHOWN = 4, NAME_WIDTH = 40 };

static bool repeats_earlier_pass(struct call_ledger *ledger, const struct result_file *file,
                                 const struct record *record)
{
    if (file->is_traced)
        return file->pass > 0;
    bool is_new;
    uint64_t key[] = {file->program, record->kernel_index};
    struct string_map_entry *first = string_map_insert(&ledger->first_passes, key, sizeof key, &is_new);
    if (is_new)
        first->number = file->pass;
    return first->number != (uint64_t)file->pass;
}

static void enter_shape(struct call_ledger *ledger, const struct record *record)
{
    bool is_new;
    uint64_t key[] = {record->kernel_index, record->numbers[FIELD_GRID_SIZE].count,
                      record->numbers[FIELD_WORKGROUP_SIZE].count};
    string_map_insert(&ledger->shapes, key, sizeof key, &is_new);
    if (!is_new || !record->is_later_pass)
        return;
    OWNED char *whole = kernel_name_qualified(record->kernel);
    OWNED char *name = format_string("%.*s%s", NAME_WIDTH, whole, strlen(whole) > NAME_WIDTH ? CUT_MARK : "");
    string_map_insert(&ledger->uncalled_kernels, name, strlen(name), NULL);
    ledger->uncalled_shapes++;
}

bool call_ledger_enter(struct call_ledger *ledger, const struct result_file *file, bool is_summary,
                       struct record *record)
{
    while (ledger->name_count <= record->kernel_index) {
        bool is_other =
            record->numbers[FIELD_GRID_SIZE].count == 0 && names_no_kernel(record->kernel, file->path, is_summary);
        *APPEND(ledger->is_kernel, ledger->name_count) = !is_other;
        if (is_other)
            string_list_add(&ledger->others, record->kernel);
        ledger->has_host_calls |= is_other && is_summary;
    }
    if (!ledger->is_kernel[record->kernel_index])
        return false;
    if (file->pass != NOT_GIVEN) {
        record->is_later_pass |= repeats_earlier_pass(ledger, file, record);
        enter_shape(ledger, record);
    }
    return true;
}

void call_ledger_pass(struct call_ledger *ledger, size_t name_count)
{
    while (ledger->name_count < name_count)
        *APPEND(ledger->is_kernel, ledger->name_count) = true;
}

void call_ledger_note(const struct call_ledger *ledger, const char *path, struct problems *problems)
{
    struct short_list others = {.limit = NAMES_SHOWN}, uncalled = {.limit = NAMES_SHOWN};
    for (size_t i = 0; i < ledger->others.count; i++)
        short_list_add(&others, ledger->others.items[i]);
    for (size_t i = 0; i < ledger->uncalled_kernels.count; i++)
        short_list_add(&uncalled, ledger->uncalled_kernels.entries[i].key);
    OWNED char *other_names = short_list_release(&others);
    OWNED char *uncalled_names = short_list_release(&uncalled);
    if (others.count > 0)
        problems_add(problems, PROBLEM_NOTE, NULL, "%s: left out %s: barriers, copies and API calls are not kernels",
                     path, other_names);
    if (uncalled.count > 0)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "%s: the calls and times lack %" PRIu64 " launch shape%s that only a pass of counters has, of %s; "
                     "name that pass's file to see %s",
                     path, ledger->uncalled_shapes, plural(ledger->uncalled_shapes), uncalled_names,
                     ledger->uncalled_shapes == 1 ? "it" : "them");
}

void call_ledger_destroy(struct call_ledger *ledger)
{
    free(ledger->is_kernel);
    string_list_destroy(&ledger->others);
    string_map_destroy(&ledger->first_passes);
    string_map_destroy(&ledger->shapes);
    string_map_destroy(&ledger->uncalled_kernels);
}
