#include "cli/extras/power/counter_search.h"

#include "common/memory.h"

#include <math.h>
#include <string.h>

/* For each run; a squared relative error below it is rounding. */
#define EXACT_SQUARES 1e-12
/* A rival must be better by this much, so that of two equal counters the first is taken. */
#define TIE 1e-7

/* How many counters in a row may fail to pay before the search ends. */
enum { PATIENCE = 2, STEP_LIMIT = 3 * MODEL_COUNTER_LIMIT };

/* An outlier is predicted as this many times what was measured, once the common bias is taken out. */
#define OUTLIER_RATIO 2
#define MOST_OUTLIERS 0.05
enum { TRIMMING_LIMIT = 3 };

/* Worth a trial fit are the counters whose rank correlation with what is still unexplained is highest, and one for each
 * leading principal component, so that no family of like counters fills the list alone. A sample of the runs tells. */
enum { BY_CORRELATION = 16, BY_COMPONENT = 8, SHORTLIST_LIMIT = BY_CORRELATION + BY_COMPONENT };
enum { SAMPLE_LIMIT = 512, COMPONENT_COUNTER_LIMIT = 40 };
#define VARIANCE_TO_COVER 0.95

struct screened_counter {
    struct ranked sorted[SAMPLE_LIMIT]; /* the samples, by its term */
    double ranks[SAMPLE_LIMIT];         /* for each sample; centred, of unit length, and 0 outside the training */
    bool leads_component;
};

struct selector {
    struct least_squares *problem;
    const struct model_form *form;
    const struct folds *folds;
    size_t counter_count;
    size_t sample_count;
    size_t rows[SAMPLE_LIMIT], sample_folds[SAMPLE_LIMIT];
    struct screened_counter *counters;

    fold_set training;
    struct ranked *by_score; /* the counters */
    bool *is_outlier;        /* for each row */

    struct fit *fits; /* of the path that is being searched, up to the size `largest` */
    size_t largest;
    double row_count; /* that they are fitted to */
};

static struct ranked ranked(double value, size_t index)
{
    return (struct ranked){isnan(value) ? 0 : value, index};
}

/* Selection sampling: an even stride would fall in step with a sweep over frequencies. */
static void draw_samples(struct selector *selector, const struct folds *folds)
{
    for (size_t row = 0, fold = 0; row < folds->row_count; row++) {
        uint64_t number = row;
        while (row >= folds->starts[fold + 1])
            fold++;
        if (hash_bytes(&number, sizeof number) % (folds->row_count - row) < SAMPLE_LIMIT - selector->sample_count) {
            selector->rows[selector->sample_count] = row;
            selector->sample_folds[selector->sample_count++] = fold;
        }
    }
}

struct selector *selector_create(struct least_squares *problem, const struct model_form *form,
                                 const struct folds *folds, size_t counter_count)
{
    struct selector *selector = allocate(1, sizeof *selector);
    *selector = (struct selector){.problem = problem, .form = form, .folds = folds, .counter_count = counter_count};
    draw_samples(selector, folds);
    size_t samples = selector->sample_count;
    selector->counters = allocate(counter_count, sizeof *selector->counters);
    selector->by_score = allocate(counter_count, sizeof *selector->by_score);
    selector->is_outlier = allocate(folds->row_count, sizeof *selector->is_outlier);
    struct factor factor = factor_product(form->rate, &form->scales[0]);
    for (size_t counter = 0; counter < counter_count; counter++) {
        struct ranked *sorted = selector->counters[counter].sorted;
        for (size_t i = 0; i < samples; i++) {
            const struct model_run *run = folds->runs[selector->rows[i]];
            sorted[i] = ranked(run->counts[counter] * factor_value(&factor, &run->conditions), i);
        }
        sort_ranked(sorted, samples);
    }
    return selector;
}

void selector_destroy(struct selector *selector)
{
    free(selector->counters);
    free(selector->by_score);
    free(selector->is_outlier);
    free(selector);
}

static double dot(const double *left, const double *right, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += left[i] * right[i];
    return sum;
}

/* Ranks the training samples so that the dot product of two rankings is Spearman's correlation. Ties share a rank. */
static void rank_training(const struct selector *selector, const struct ranked *sorted, double *ranks)
{
    struct ranked kept[SAMPLE_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < selector->sample_count; i++) {
        ranks[i] = 0;
        if (fold_is_in(selector->training, selector->sample_folds[sorted[i].index]))
            kept[count++] = sorted[i];
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && kept[end].value == kept[first].value)
            end++;
        for (size_t i = first; i < end; i++)
            ranks[kept[i].index] = (double)(first + end) - (double)count;
    }
    double length = sqrt(dot(ranks, ranks, selector->sample_count));
    for (size_t i = 0; length > 0 && i < selector->sample_count; i++)
        ranks[i] /= length;
}

/* Coefficients cannot be negative, so the most positive correlation comes first. */
static void score_counters(struct selector *selector, const struct fit *fit)
{
    struct ranked residuals[SAMPLE_LIMIT];
    double ranks[SAMPLE_LIMIT];
    for (size_t i = 0; i < selector->sample_count; i++)
        residuals[i] = ranked(least_squares_residual(selector->problem, fit, selector->rows[i]), i);
    sort_ranked(residuals, selector->sample_count);
    rank_training(selector, residuals, ranks);
    for (size_t i = 0; i < selector->counter_count; i++)
        selector->by_score[i] = ranked(-dot(selector->counters[i].ranks, ranks, selector->sample_count), i);
    sort_ranked(selector->by_score, selector->counter_count);
}

static void mark_component_leaders(struct selector *selector)
{
    size_t size = selector->counter_count < COMPONENT_COUNTER_LIMIT ? selector->counter_count : COMPONENT_COUNTER_LIMIT;
    const struct ranked *best = selector->by_score;
    double matrix[COMPONENT_COUNTER_LIMIT * COMPONENT_COUNTER_LIMIT], variances[COMPONENT_COUNTER_LIMIT], covered = 0;
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j <= i; j++)
            matrix[i * size + j] = matrix[j * size + i] =
                dot(selector->counters[best[i].index].ranks, selector->counters[best[j].index].ranks,
                    selector->sample_count);
    if (!lapack_eigenvectors(size, matrix, variances))
        return;
    for (size_t taken = 0; taken < size && taken < BY_COMPONENT && covered < VARIANCE_TO_COVER * (double)size;
         taken++) {
        const double *loadings = matrix + (size - 1 - taken) * size;
        size_t leader = 0;
        for (size_t i = 1; i < size; i++)
            leader = fabs(loadings[i]) > fabs(loadings[leader]) ? i : leader;
        selector->counters[best[leader].index].leads_component = true;
        covered += variances[size - 1 - taken];
    }
}

/* Forgets the folds that it looked at before. `fit` is the model without counters. */
static void train(struct selector *selector, const struct fit *fit)
{
    for (size_t i = 0; i < selector->counter_count; i++) {
        rank_training(selector, selector->counters[i].sorted, selector->counters[i].ranks);
        selector->counters[i].leads_component = false;
    }
    score_counters(selector, fit);
    mark_component_leaders(selector);
}

static bool has_counter(const struct fit *fit, size_t counter)
{
    for (size_t i = 0; i < fit->counter_count; i++)
        if (fit->counters[i] == counter)
            return true;
    return false;
}

/* Counters that `fit` lacks, in the table's order. Returns how many. */
static size_t list_promising(struct selector *selector, const struct fit *fit, size_t shortlist[SHORTLIST_LIMIT])
{
    score_counters(selector, fit);
    size_t count = 0;
    for (size_t i = 0; i < selector->counter_count; i++) {
        size_t counter = selector->by_score[i].index;
        if (has_counter(fit, counter) || (count >= BY_CORRELATION && !selector->counters[counter].leads_component))
            continue;
        size_t place = count++;
        for (; place > 0 && shortlist[place - 1] > counter; place--)
            shortlist[place] = shortlist[place - 1];
        shortlist[place] = counter;
    }
    return count;
}

static bool is_better(const struct selector *selector, const struct fit *fit, const struct fit *than)
{
    return fit->squares < than->squares * (1 - TIE) - EXACT_SQUARES * selector->row_count;
}

static double *terms_of(const struct model_form *form, struct fit *fit, size_t position)
{
    return fit->coefficients + form->base_count + position * form->scale_count;
}

/* False if no counter helps. */
static bool add_best(struct selector *selector, const struct fit *fit, struct fit *best)
{
    size_t shortlist[SHORTLIST_LIMIT];
    size_t count = list_promising(selector, fit, shortlist);
    *best = *fit;
    for (size_t i = 0; i < count; i++) {
        struct fit trial = *fit;
        memset(terms_of(selector->form, &trial, trial.counter_count), 0, selector->form->scale_count * sizeof(double));
        trial.counters[trial.counter_count++] = shortlist[i];
        least_squares_solve(selector->problem, selector->training, &trial);
        if (is_better(selector, &trial, best))
            *best = trial;
    }
    return best->counter_count > fit->counter_count;
}

/* An early choice may only have stood in for later ones. True if dropping one beats the best fit of that size. */
static bool drop_worst(const struct selector *selector, size_t size)
{
    const struct model_form *form = selector->form;
    struct fit *fit = &selector->fits[size], *smaller = fit - 1;
    bool improved = false;
    for (size_t i = 0; i + 1 < size; i++) {
        struct fit trial = *fit;
        trial.counters[i] = trial.counters[--trial.counter_count];
        memcpy(terms_of(form, &trial, i), terms_of(form, fit, size - 1), form->scale_count * sizeof(double));
        least_squares_solve(selector->problem, selector->training, &trial);
        if (is_better(selector, &trial, smaller)) {
            *smaller = trial;
            improved = true;
        }
    }
    return improved;
}

/* The size with the least extended Bayesian information criterion, which charges each counter for having been the
 * best of many. It keeps out those that fit by luck; cross-validation then settles on this size or a smaller one. */
static size_t justified_size(const struct selector *selector)
{
    double price = log(selector->row_count) + 2 * log((double)selector->counter_count), least = INFINITY;
    size_t best = 0;
    for (size_t size = 0; size <= selector->largest; size++) {
        double squares = fmax(selector->fits[size].squares, EXACT_SQUARES * selector->row_count);
        double criterion = selector->row_count * log(squares) + price * (double)size;
        if (criterion < least) {
            least = criterion;
            best = size;
        }
    }
    return best;
}

/* Sequential floating forward selection. */
static void search_path(struct selector *selector, struct selection_path *path)
{
    size_t rows = folds_row_count(selector->folds, selector->training) - path->outlier_count;
    selector->row_count = (double)rows;
    selector->fits = path->fits;
    selector->largest = 0;
    path->fits[0] = (struct fit){0};
    least_squares_solve(selector->problem, selector->training, &path->fits[0]);
    train(selector, &path->fits[0]);

    /* Two runs for each coefficient. */
    size_t limit = rows > selector->form->base_count ? (rows - selector->form->base_count) / 2 : 0;
    limit /= selector->form->scale_count;
    limit = limit < MODEL_COUNTER_LIMIT ? limit : MODEL_COUNTER_LIMIT;
    struct fit grown;
    for (size_t size = 0, step = 0; size < limit && size <= justified_size(selector) + PATIENCE && step < STEP_LIMIT &&
                                    add_best(selector, &path->fits[size], &grown);
         step++) {
        size++;
        if (size > selector->largest || is_better(selector, &grown, &path->fits[size]))
            path->fits[size] = grown;
        selector->largest = size > selector->largest ? size : selector->largest;
        while (size > 1 && drop_worst(selector, size))
            size--;
    }
    for (size_t size = justified_size(selector); size < MODEL_COUNTER_LIMIT; size++)
        path->fits[size + 1] = path->fits[size];
}

/* How a fit does on the training runs. */
struct audit {
    double error; /* the sum of the relative errors */
    size_t outlier_count;
};

static struct audit audit_fit(const struct selector *selector, const struct fit *fit)
{
    const struct folds *folds = selector->folds;
    OWNED double *ratios = allocate(folds->row_count, sizeof *ratios);
    double mean = 0, rows = (double)folds_row_count(folds, selector->training);
    struct audit audit = {0};
    for (size_t fold = 0; fold < folds->count; fold++) {
        for (size_t row = folds->starts[fold]; fold_is_in(selector->training, fold) && row < folds->starts[fold + 1];
             row++) {
            ratios[row] = 1 - least_squares_residual(selector->problem, fit, row);
            audit.error += fabs(ratios[row] - 1);
            mean += ratios[row] / rows;
        }
    }
    for (size_t row = 0; row < folds->row_count; row++) {
        selector->is_outlier[row] = mean > 0 && ratios[row] > OUTLIER_RATIO * mean;
        audit.outlier_count += selector->is_outlier[row];
    }
    return audit;
}

/* Searches without the pilot's outliers, then without that result's, until their number settles. Returns the error of
 * the last search, or infinity if there are none, too many, or no end. */
static double search_trimmed(struct selector *selector, const struct fit *pilot, struct selection_path *path)
{
    double most = ceil(MOST_OUTLIERS * (double)folds_row_count(selector->folds, selector->training));
    struct audit audit = audit_fit(selector, pilot);
    for (size_t round = 0; round < TRIMMING_LIMIT && audit.outlier_count > 0 && (double)audit.outlier_count <= most;
         round++) {
        path->outlier_count = audit.outlier_count;
        least_squares_exclude(selector->problem, selector->is_outlier);
        search_path(selector, path);
        least_squares_exclude(selector->problem, NULL);
        audit = audit_fit(selector, &path->fits[MODEL_COUNTER_LIMIT]);
        if (audit.outlier_count == path->outlier_count)
            return audit.error;
    }
    return INFINITY;
}

/* A meter that once reads a tenth of the truth weighs as much in the squares as a hundred runs. So the search is
 * repeated without such runs, and its result kept if that lowers the absolute error over all training runs. Counters
 * can bend a fit until it hides them, so the fit without any is a pilot too. */
void selector_find_path(struct selector *selector, fold_set training, struct selection_path *path)
{
    selector->training = training;
    path->outlier_count = 0;
    search_path(selector, path);
    struct fit pilots[] = {path->fits[MODEL_COUNTER_LIMIT], path->fits[0]};
    double least = audit_fit(selector, &pilots[0]).error;
    for (size_t i = 0; i < COUNT_OF(pilots); i++) {
        struct selection_path trimmed;
        double error = search_trimmed(selector, &pilots[i], &trimmed);
        if (error < least) {
            least = error;
            *path = trimmed;
        }
    }
}
