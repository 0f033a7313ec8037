#include "cli/extras/power/screening.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLE_LIMIT = 512, COMPONENT_COUNTER_LIMIT = 40 };

#define VARIANCE_TO_COVER 0.95

struct ranked {
    double value;
    size_t index;
};

struct screening {
    size_t counter_count;
    size_t sample_count;
    size_t rows[SAMPLE_LIMIT], folds[SAMPLE_LIMIT];
    struct ranked *sorted; /* for each counter, the samples by its term */

    fold_set training;
    double *ranks;           /* for each counter and sample; centred, of unit length, and 0 outside the training */
    struct ranked *by_score; /* the counters */
    bool *leads_component;
};

static int rising(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static struct ranked ranked(double value, size_t index)
{
    return (struct ranked){isnan(value) ? 0 : value, index};
}

/* Selection sampling: an even stride would fall in step with a sweep over frequencies. */
static void draw_samples(struct screening *screening, const struct folds *folds)
{
    size_t row_count = folds->starts[folds->count];
    for (size_t row = 0, fold = 0; row < row_count; row++) {
        uint64_t number = row;
        while (row >= folds->starts[fold + 1])
            fold++;
        if (hash_bytes(&number, sizeof number) % (row_count - row) < SAMPLE_LIMIT - screening->sample_count) {
            screening->rows[screening->sample_count] = row;
            screening->folds[screening->sample_count++] = fold;
        }
    }
}

struct screening *screening_create(const struct model_form *form, const struct folds *folds, size_t counter_count)
{
    struct screening *screening = allocate(1, sizeof *screening);
    draw_samples(screening, folds);
    size_t samples = screening->sample_count;
    screening->counter_count = counter_count;
    screening->sorted = allocate(counter_count * samples, sizeof *screening->sorted);
    screening->ranks = allocate(counter_count * samples, sizeof *screening->ranks);
    screening->by_score = allocate(counter_count, sizeof *screening->by_score);
    screening->leads_component = allocate(counter_count, sizeof *screening->leads_component);
    struct factor factor = factor_product(form->rate, &form->scales[0]);
    for (size_t counter = 0; counter < counter_count; counter++) {
        struct ranked *sorted = screening->sorted + counter * samples;
        for (size_t i = 0; i < samples; i++) {
            const struct model_run *run = folds->runs[screening->rows[i]];
            sorted[i] = ranked(run->counts[counter] * factor_value(&factor, &run->conditions), i);
        }
        qsort(sorted, samples, sizeof *sorted, rising);
    }
    return screening;
}

void screening_destroy(struct screening *screening)
{
    free(screening->sorted);
    free(screening->ranks);
    free(screening->by_score);
    free(screening->leads_component);
    free(screening);
}

static double dot(const double *left, const double *right, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += left[i] * right[i];
    return sum;
}

/* Ranks the training samples so that the dot product of two rankings is Spearman's correlation. Ties share a rank. */
static void rank_training(const struct screening *screening, const struct ranked *sorted, double *ranks)
{
    struct ranked kept[SAMPLE_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < screening->sample_count; i++) {
        ranks[i] = 0;
        if (fold_is_in(screening->training, screening->folds[sorted[i].index]))
            kept[count++] = sorted[i];
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && kept[end].value == kept[first].value)
            end++;
        for (size_t i = first; i < end; i++)
            ranks[kept[i].index] = (double)(first + end) - (double)count;
    }
    double length = sqrt(dot(ranks, ranks, screening->sample_count));
    for (size_t i = 0; length > 0 && i < screening->sample_count; i++)
        ranks[i] /= length;
}

static const double *ranks_of(const struct screening *screening, size_t counter)
{
    return screening->ranks + counter * screening->sample_count;
}

/* Coefficients cannot be negative, so the most positive correlation comes first. */
static void score_counters(struct screening *screening, const struct least_squares *problem, const struct fit *fit)
{
    struct ranked residuals[SAMPLE_LIMIT];
    double ranks[SAMPLE_LIMIT];
    for (size_t i = 0; i < screening->sample_count; i++)
        residuals[i] = ranked(least_squares_residual(problem, fit, screening->rows[i]), i);
    qsort(residuals, screening->sample_count, sizeof *residuals, rising);
    rank_training(screening, residuals, ranks);
    for (size_t i = 0; i < screening->counter_count; i++)
        screening->by_score[i] = ranked(-dot(ranks_of(screening, i), ranks, screening->sample_count), i);
    qsort(screening->by_score, screening->counter_count, sizeof *screening->by_score, rising);
}

static void mark_component_leaders(struct screening *screening)
{
    size_t size =
        screening->counter_count < COMPONENT_COUNTER_LIMIT ? screening->counter_count : COMPONENT_COUNTER_LIMIT;
    const struct ranked *counters = screening->by_score;
    double matrix[COMPONENT_COUNTER_LIMIT * COMPONENT_COUNTER_LIMIT], variances[COMPONENT_COUNTER_LIMIT], covered = 0;
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j <= i; j++)
            matrix[i * size + j] = matrix[j * size + i] =
                dot(ranks_of(screening, counters[i].index), ranks_of(screening, counters[j].index),
                    screening->sample_count);
    if (!lapack_eigenvectors(size, matrix, variances))
        return;
    for (size_t taken = 0; taken < size && taken < BY_COMPONENT && covered < VARIANCE_TO_COVER * (double)size;
         taken++) {
        const double *loadings = matrix + (size - 1 - taken) * size;
        size_t leader = 0;
        for (size_t i = 1; i < size; i++)
            leader = fabs(loadings[i]) > fabs(loadings[leader]) ? i : leader;
        screening->leads_component[counters[leader].index] = true;
        covered += variances[size - 1 - taken];
    }
}

void screening_train(struct screening *screening, fold_set training, const struct least_squares *problem,
                     const struct fit *fit)
{
    screening->training = training;
    for (size_t i = 0; i < screening->counter_count; i++) {
        size_t start = i * screening->sample_count;
        rank_training(screening, screening->sorted + start, screening->ranks + start);
        screening->leads_component[i] = false;
    }
    score_counters(screening, problem, fit);
    mark_component_leaders(screening);
}

static bool has_counter(const struct fit *fit, size_t counter)
{
    for (size_t i = 0; i < fit->counter_count; i++)
        if (fit->counters[i] == counter)
            return true;
    return false;
}

size_t screening_shortlist(struct screening *screening, const struct least_squares *problem, const struct fit *fit,
                           size_t shortlist[SHORTLIST_LIMIT])
{
    score_counters(screening, problem, fit);
    size_t count = 0;
    for (size_t i = 0; i < screening->counter_count; i++) {
        size_t counter = screening->by_score[i].index;
        if (has_counter(fit, counter) || (count >= BY_CORRELATION && !screening->leads_component[counter]))
            continue;
        size_t place = count++;
        for (; place > 0 && shortlist[place - 1] > counter; place--)
            shortlist[place] = shortlist[place - 1];
        shortlist[place] = counter;
    }
    return count;
}
