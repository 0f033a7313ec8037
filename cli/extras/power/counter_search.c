#include "cli/extras/power/counter_search.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>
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

struct path_search {
    const struct selector *selector;
    fold_set training;
    double rows;
    struct fit *fits;
    size_t largest;
};

struct selector selector_create(const struct model_form *form, const struct folds *folds, size_t counter_count)
{
    return (struct selector){.form = form,
                             .folds = folds,
                             .counter_count = counter_count,
                             .problem = least_squares_create(form, folds, counter_count),
                             .screening = screening_create(form, folds, counter_count)};
}

void selector_destroy(struct selector *selector)
{
    least_squares_destroy(selector->problem);
    screening_destroy(selector->screening);
}

static bool is_better(const struct path_search *search, const struct fit *fit, const struct fit *than)
{
    return fit->squares < than->squares * (1 - TIE) - EXACT_SQUARES * search->rows;
}

static double *terms_of(const struct model_form *form, struct fit *fit, size_t position)
{
    return fit->coefficients + form->base_count + position * form->scale_count;
}

/* False if no counter helps. */
static bool add_best(const struct path_search *search, const struct fit *fit, struct fit *best)
{
    const struct selector *selector = search->selector;
    size_t shortlist[SHORTLIST_LIMIT];
    size_t count = screening_shortlist(selector->screening, selector->problem, fit, shortlist);
    *best = *fit;
    for (size_t i = 0; i < count; i++) {
        struct fit trial = *fit;
        memset(terms_of(selector->form, &trial, trial.counter_count), 0, selector->form->scale_count * sizeof(double));
        trial.counters[trial.counter_count++] = shortlist[i];
        least_squares_solve(selector->problem, search->training, &trial);
        if (is_better(search, &trial, best))
            *best = trial;
    }
    return best->counter_count > fit->counter_count;
}

/* An early choice may only have stood in for later ones. True if dropping one beats the best fit of that size. */
static bool drop_worst(const struct path_search *search, size_t size)
{
    const struct model_form *form = search->selector->form;
    struct fit *fit = &search->fits[size], *smaller = fit - 1;
    bool improved = false;
    for (size_t i = 0; i + 1 < size; i++) {
        struct fit trial = *fit;
        trial.counters[i] = trial.counters[--trial.counter_count];
        memcpy(terms_of(form, &trial, i), terms_of(form, fit, size - 1), form->scale_count * sizeof(double));
        least_squares_solve(search->selector->problem, search->training, &trial);
        if (is_better(search, &trial, smaller)) {
            *smaller = trial;
            improved = true;
        }
    }
    return improved;
}

/* The size with the least extended Bayesian information criterion, which charges each counter for having been the
 * best of many. It keeps out those that fit by luck; cross-validation then settles on this size or a smaller one. */
static size_t justified_size(const struct path_search *search)
{
    double price = log(search->rows) + 2 * log((double)search->selector->counter_count), least = INFINITY;
    size_t best = 0;
    for (size_t size = 0; size <= search->largest; size++) {
        double squares = fmax(search->fits[size].squares, EXACT_SQUARES * search->rows);
        double criterion = search->rows * log(squares) + price * (double)size;
        if (criterion < least) {
            least = criterion;
            best = size;
        }
    }
    return best;
}

/* Sequential floating forward selection. */
static void search_path(const struct selector *selector, fold_set training, struct selection_path *path)
{
    size_t rows = folds_row_count(selector->folds, training) - path->outlier_count;
    struct path_search search = {.selector = selector, .training = training, .rows = (double)rows, .fits = path->fits};
    path->fits[0] = (struct fit){0};
    least_squares_solve(selector->problem, training, &path->fits[0]);
    screening_train(selector->screening, training, selector->problem, &path->fits[0]);

    /* Two runs for each coefficient. */
    size_t limit = rows > selector->form->base_count ? (rows - selector->form->base_count) / 2 : 0;
    limit /= selector->form->scale_count;
    limit = limit < MODEL_COUNTER_LIMIT ? limit : MODEL_COUNTER_LIMIT;
    struct fit grown;
    for (size_t size = 0, step = 0; size < limit && size <= justified_size(&search) + PATIENCE && step < STEP_LIMIT &&
                                    add_best(&search, &path->fits[size], &grown);
         step++) {
        size++;
        if (size > search.largest || is_better(&search, &grown, &path->fits[size]))
            path->fits[size] = grown;
        search.largest = size > search.largest ? size : search.largest;
        while (size > 1 && drop_worst(&search, size))
            size--;
    }
    for (size_t size = justified_size(&search); size < MODEL_COUNTER_LIMIT; size++)
        path->fits[size + 1] = path->fits[size];
}

/* How a fit does on the training runs. */
struct audit {
    double error; /* the sum of the relative errors */
    size_t outlier_count;
};

static struct audit audit_fit(const struct selector *selector, fold_set training, const struct fit *fit,
                              bool *is_outlier)
{
    const struct folds *folds = selector->folds;
    double *ratios = allocate(folds->starts[folds->count], sizeof *ratios), mean = 0;
    double rows = (double)folds_row_count(folds, training);
    struct audit audit = {0};
    for (size_t fold = 0; fold < folds->count; fold++) {
        for (size_t row = folds->starts[fold]; fold_is_in(training, fold) && row < folds->starts[fold + 1]; row++) {
            ratios[row] = 1 - least_squares_residual(selector->problem, fit, row);
            audit.error += fabs(ratios[row] - 1);
            mean += ratios[row] / rows;
        }
    }
    for (size_t row = 0; row < folds->starts[folds->count]; row++) {
        is_outlier[row] = mean > 0 && ratios[row] > OUTLIER_RATIO * mean;
        audit.outlier_count += is_outlier[row];
    }
    free(ratios);
    return audit;
}

/* Searches without the pilot's outliers, then without that result's, until their number settles. Returns the error of
 * the last search, or infinity if there are none, too many, or no end. */
static double search_trimmed(const struct selector *selector, fold_set training, const struct fit *pilot,
                             struct selection_path *path, bool *is_outlier)
{
    double most = ceil(MOST_OUTLIERS * (double)folds_row_count(selector->folds, training));
    struct audit audit = audit_fit(selector, training, pilot, is_outlier);
    for (size_t round = 0; round < TRIMMING_LIMIT && audit.outlier_count > 0 && (double)audit.outlier_count <= most;
         round++) {
        path->outlier_count = audit.outlier_count;
        least_squares_exclude(selector->problem, is_outlier);
        search_path(selector, training, path);
        least_squares_exclude(selector->problem, NULL);
        audit = audit_fit(selector, training, &path->fits[MODEL_COUNTER_LIMIT], is_outlier);
        if (audit.outlier_count == path->outlier_count)
            return audit.error;
    }
    return INFINITY;
}

/* A meter that once reads a tenth of the truth weighs as much in the squares as a hundred runs. So the search is
 * repeated without such runs, and its result kept if that lowers the absolute error over all training runs. Counters
 * can bend a fit until it hides them, so the fit without any is a pilot too. */
void selector_find_path(const struct selector *selector, fold_set training, struct selection_path *path)
{
    bool *is_outlier = allocate(selector->folds->starts[selector->folds->count], sizeof *is_outlier);
    path->outlier_count = 0;
    search_path(selector, training, path);
    struct fit pilots[] = {path->fits[MODEL_COUNTER_LIMIT], path->fits[0]};
    double least = audit_fit(selector, training, &pilots[0], is_outlier).error;
    for (size_t i = 0; i < COUNT_OF(pilots); i++) {
        struct selection_path trimmed;
        double error = search_trimmed(selector, training, &pilots[i], &trimmed, is_outlier);
        if (error < least) {
            least = error;
            *path = trimmed;
        }
    }
    free(is_outlier);
}
