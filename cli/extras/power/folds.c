#include "cli/extras/power/folds.h"

#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

struct ticket {
    uint64_t hash;
    size_t group;
};

static int by_hash(const void *left, const void *right)
{
    const struct ticket *a = left, *b = right;
    if (a->hash != b->hash)
        return a->hash < b->hash ? -1 : 1;
    return a->group < b->group ? -1 : 1;
}

struct folds folds_create(const struct dataset *dataset)
{
    struct folds folds = {.count = dataset->group_count < FOLD_LIMIT ? dataset->group_count : FOLD_LIMIT};
    struct ticket *tickets = allocate(dataset->group_count, sizeof *tickets);
    for (const struct model_run *run = dataset->runs; run < dataset->runs + dataset->run_count; run++) {
        uint64_t number = run->group;
        tickets[run->group].group = run->group;
        tickets[run->group].hash =
            run->group_name ? hash_bytes(run->group_name, strlen(run->group_name)) : hash_bytes(&number, sizeof number);
    }
    qsort(tickets, dataset->group_count, sizeof *tickets, by_hash);
    size_t *fold_of = allocate(dataset->group_count, sizeof *fold_of);
    for (size_t i = 0; i < dataset->group_count; i++)
        fold_of[tickets[i].group] = i % FOLD_LIMIT;

    folds.runs = allocate(dataset->run_count, sizeof *folds.runs);
    for (size_t fold = 0, row = 0; fold < folds.count; fold++) {
        for (const struct model_run *run = dataset->runs; run < dataset->runs + dataset->run_count; run++)
            if (fold_of[run->group] == fold)
                folds.runs[row++] = run;
        folds.starts[fold + 1] = row;
    }
    free(fold_of);
    free(tickets);
    return folds;
}

void folds_destroy(struct folds *folds)
{
    free(folds->runs);
}

size_t folds_row_count(const struct folds *folds, fold_set set)
{
    size_t count = 0;
    for (size_t fold = 0; fold < folds->count; fold++)
        count += fold_is_in(set, fold) ? folds->starts[fold + 1] - folds->starts[fold] : 0;
    return count;
}
