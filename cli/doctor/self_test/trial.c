#include "cli/doctor/self_test/trial.h"

#include "cli/results/results.h"
#include "common/memory.h"
#include "common/paths.h"

#include <stdio.h>

void trial_take_launches(struct test_trial *trial, const char *folder)
{
    trial->launches = exchange_read(folder, LAUNCHES_FILE, &trial->launch_count, sizeof *trial->launches);
    trial->rows = allocate(trial->launch_count + 1, sizeof *trial->rows);
    OWNED char *path = path_join(folder, LAUNCHES_FILE);
    remove(path);
}

/* Launches of one kernel and size are all on one stream, so their rows come in their order. */
static struct trial_row *place_of(struct test_trial *trial, const struct record *dispatch, size_t *first_free)
{
    while (*first_free < trial->launch_count && trial->rows[*first_free].is_there)
        ++*first_free;
    for (size_t i = *first_free; i < trial->launch_count; i++)
        if (!trial->rows[i].is_there && strcmp(dispatch->kernel, trial->launches[i].kernel) == 0 &&
            dispatch->numbers[FIELD_GRID_SIZE].count == trial->launches[i].work_items)
            return &trial->rows[i];
    return NULL;
}

/* The reader leaves out a column that is empty in every row, which is a failure and no excuse. */
static bool had_column(const struct results_description *description, const char *counter)
{
    for (size_t i = 0; i < description->process_count; i++)
        if (string_list_find(&description->processes[i].counted, counter) >= 0)
            return true;
    return false;
}

void trial_read_rows(struct test_trial *trial, const char *output, const char *const counters[JUDGED_COUNTER_LIMIT])
{
    SCOPED(problems) problems = {0};
    struct results *results = results_open(output, NULL, &problems);
    size_t places[JUDGED_COUNTER_LIMIT], first_free = 0;
    for (size_t i = 0; i < JUDGED_COUNTER_LIMIT; i++) {
        places[i] = results && counters[i] ? results_find_counter(results, counters[i]) : RESULTS_NONE;
        trial->has_column[i] =
            places[i] != RESULTS_NONE || (results && counters[i] && had_column(results_describe(results), counters[i]));
    }
    for (const struct record *dispatch; results && results_next(results, &dispatch) == RESULTS_RECORD;) {
        trial->row_count += strncmp(dispatch->kernel, KERNEL_PREFIX, strlen(KERNEL_PREFIX)) == 0;
        struct trial_row *row = place_of(trial, dispatch, &first_free);
        if (!row)
            continue;
        *row = (struct trial_row){.is_there = true, .flags = copy_string(dispatch->flags)};
        memcpy(row->numbers, dispatch->numbers, sizeof row->numbers);
        for (size_t i = 0; i < JUDGED_COUNTER_LIMIT; i++)
            if (places[i] != RESULTS_NONE)
                row->counters[i] = dispatch->counters[places[i]];
    }
    results_close(results);
    for (size_t i = 0; i < problems.count; i++)
        if (problems.items[i].severity == PROBLEM_MISTAKE && trial->launch_count > 0)
            string_list_add(&trial->run.lines, problems.items[i].text);
}

uint64_t trial_wrong_words(const struct test_trial *trial)
{
    uint64_t wrong = 0;
    for (size_t i = 0; i < trial->launch_count; i++)
        wrong += trial->launches[i].wrong_words;
    return wrong;
}

void test_trial_destroy(struct test_trial *trial)
{
    for (size_t i = 0; i < trial->launch_count; i++)
        free(trial->rows[i].flags);
    free(trial->rows);
    free(trial->launches);
    child_run_destroy(&trial->run);
}
