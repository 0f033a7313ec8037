#include "cli/extras/power/least_squares.h"

#include "common/memory.h"

#include <dlfcn.h>
#include <lapacke.h>
#include <math.h>

/* For each unit of the target's length; below it a slope is rounding. */
#define LEAST_SLOPE 1e-10
/* A Cholesky pivot is the part of a unit column that the earlier ones leave unexplained. */
#define LEAST_PIVOT 1e-6

static const char *const library_names[] = {"liblapacke.so.3", "liblapacke.so", "libopenblas.so.0"};

static __typeof__(LAPACKE_dposv_work) *dposv;
static __typeof__(LAPACKE_dsyev) *dsyev;

bool lapack_load(struct problems *problems)
{
    /* The matrices are far too small for threads to pay. */
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    setenv("OMP_NUM_THREADS", "1", 1);
    for (size_t i = 0; i < COUNT_OF(library_names) && !(dposv && dsyev); i++) {
        void *library = dlopen(library_names[i], RTLD_LAZY | RTLD_LOCAL);
        if (library) {
            *(void **)&dposv = dlsym(library, "LAPACKE_dposv_work");
            *(void **)&dsyev = dlsym(library, "LAPACKE_dsyev");
        }
    }
    if (!dposv || !dsyev)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "fitting a model needs %s, which cannot be loaded; install LAPACKE (Debian's liblapacke), or add "
                     "its folder to LD_LIBRARY_PATH",
                     library_names[0]);
    return dposv && dsyev;
}

/* Solves matrix x = vector for a symmetric matrix with a unit diagonal, leaving x in `vector` and overwriting `matrix`.
 * False if a column is all but a combination of the others. */
static bool lapack_solve(size_t size, double *matrix, double *vector)
{
    lapack_int order = (lapack_int)size;
    if (dposv(LAPACK_COL_MAJOR, 'L', order, 1, matrix, order, vector, order) != 0)
        return false;
    for (size_t i = 0; i < size; i++)
        if (!(matrix[i * size + i] > LEAST_PIVOT))
            return false;
    return true;
}

bool lapack_eigenvectors(size_t size, double *matrix, double *values)
{
    return dsyev(LAPACK_COL_MAJOR, 'V', 'L', (lapack_int)size, matrix, (lapack_int)size, values) == 0;
}

struct folds folds_create(const struct dataset *dataset)
{
    struct folds folds = {.count = dataset->group_count < FOLD_LIMIT ? dataset->group_count : FOLD_LIMIT};
    OWNED struct ranked *tickets = allocate(dataset->group_count, sizeof *tickets);
    for (const struct model_run *run = dataset->runs; run < dataset->runs + dataset->run_count; run++) {
        uint64_t number = run->group;
        uint64_t hash =
            run->group_name ? hash_bytes(run->group_name, strlen(run->group_name)) : hash_bytes(&number, sizeof number);
        tickets[run->group] = (struct ranked){(double)hash, run->group};
    }
    sort_ranked(tickets, dataset->group_count);
    OWNED size_t *fold_of = allocate(dataset->group_count, sizeof *fold_of);
    for (size_t i = 0; i < dataset->group_count; i++)
        fold_of[tickets[i].index] = i % FOLD_LIMIT;

    folds.runs = allocate(dataset->run_count, sizeof *folds.runs);
    for (size_t fold = 0; fold < folds.count; fold++) {
        for (const struct model_run *run = dataset->runs; run < dataset->runs + dataset->run_count; run++)
            if (fold_of[run->group] == fold)
                folds.runs[folds.row_count++] = run;
        folds.starts[fold + 1] = folds.row_count;
    }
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

/* Of two columns, for each fold. */
struct products {
    double whole[FOLD_LIMIT];
    double trimmed[FOLD_LIMIT];
    size_t exclusion; /* the one that `trimmed` follows */
};

struct least_squares {
    const struct model_form *form;
    const struct folds *folds;
    /* Each term over the target, so that all rows should add up to 1, and then a column of those ones. */
    size_t column_count;
    double *columns;
    struct products **products; /* for each pair of columns that was asked for */
    const bool *is_excluded;
    size_t exclusion; /* counts the changes of that */
};

/* The normal equations of one fit, with each term scaled to unit length. */
struct system {
    size_t size;
    double matrix[TERM_LIMIT][TERM_LIMIT];
    double right[TERM_LIMIT], lengths[TERM_LIMIT], solution[TERM_LIMIT];
    bool is_used[TERM_LIMIT], is_barred[TERM_LIMIT];
};

struct least_squares *least_squares_create(const struct model_form *form, const struct folds *folds,
                                           size_t counter_count)
{
    struct least_squares *problem = allocate(1, sizeof *problem);
    size_t rows = folds->row_count, columns = form->base_count + counter_count * form->scale_count + 1;
    *problem = (struct least_squares){.form = form, .folds = folds, .column_count = columns};
    problem->columns = allocate(rows * columns, sizeof *problem->columns);
    problem->products = allocate(columns * (columns + 1) / 2, sizeof *problem->products);
    for (size_t row = 0; row < rows; row++) {
        const struct model_run *run = folds->runs[row];
        for (size_t i = 0; i < form->base_count; i++)
            problem->columns[i * rows + row] = factor_value(&form->base[i], &run->conditions) / run->target;
        for (size_t scale = 0; scale < form->scale_count; scale++) {
            struct factor factor = factor_product(form->rate, &form->scales[scale]);
            double weight = factor_value(&factor, &run->conditions) / run->target;
            for (size_t i = 0; i < counter_count; i++)
                problem->columns[(form->base_count + i * form->scale_count + scale) * rows + row] =
                    run->counts[i] * weight;
        }
        problem->columns[(columns - 1) * rows + row] = 1;
    }
    return problem;
}

void least_squares_destroy(struct least_squares *problem)
{
    for (size_t i = 0; i < problem->column_count * (problem->column_count + 1) / 2; i++)
        free(problem->products[i]);
    free(problem->products);
    free(problem->columns);
    free(problem);
}

void least_squares_exclude(struct least_squares *problem, const bool *is_excluded)
{
    problem->is_excluded = is_excluded;
    problem->exclusion++;
}

static void sum_products(const struct least_squares *problem, size_t left, size_t right, const bool *is_excluded,
                         double sums[FOLD_LIMIT])
{
    const struct folds *folds = problem->folds;
    const double *a = problem->columns + left * folds->row_count, *b = problem->columns + right * folds->row_count;
    for (size_t fold = 0; fold < folds->count; fold++) {
        double sum = 0;
        for (size_t row = folds->starts[fold]; row < folds->starts[fold + 1]; row++)
            if (!is_excluded || !is_excluded[row])
                sum += a[row] * b[row];
        sums[fold] = sum;
    }
}

static double product(struct least_squares *problem, fold_set training, size_t left, size_t right)
{
    size_t high = left > right ? left : right, low = left + right - high;
    struct products **known = &problem->products[high * (high + 1) / 2 + low];
    if (!*known) {
        *known = allocate(1, sizeof **known);
        sum_products(problem, high, low, NULL, (*known)->whole);
    }
    if (problem->is_excluded && (*known)->exclusion != problem->exclusion) {
        (*known)->exclusion = problem->exclusion;
        sum_products(problem, high, low, problem->is_excluded, (*known)->trimmed);
    }
    const double *sums = problem->is_excluded ? (*known)->trimmed : (*known)->whole;
    double sum = 0;
    for (size_t fold = 0; fold < problem->folds->count; fold++)
        sum += fold_is_in(training, fold) ? sums[fold] : 0;
    return sum;
}

static size_t list_columns(const struct model_form *form, const struct fit *fit, size_t columns[TERM_LIMIT])
{
    size_t count = 0;
    for (; count < form->base_count; count++)
        columns[count] = count;
    for (size_t i = 0; i < fit->counter_count; i++)
        for (size_t scale = 0; scale < form->scale_count; scale++)
            columns[count++] = form->base_count + fit->counters[i] * form->scale_count + scale;
    return count;
}

static void set_up(struct system *system, struct least_squares *problem, fold_set training, const struct fit *fit)
{
    size_t columns[TERM_LIMIT];
    system->size = list_columns(problem->form, fit, columns);
    for (size_t i = 0; i < system->size; i++) {
        double length = sqrt(product(problem, training, columns[i], columns[i]));
        system->is_barred[i] = !isnormal(length);
        system->is_used[i] = !system->is_barred[i] && (i == 0 || fit->coefficients[i] > 0);
        system->lengths[i] = system->is_barred[i] ? 1 : length;
        system->solution[i] = system->is_used[i] ? fit->coefficients[i] * length : 0;
        system->right[i] = product(problem, training, columns[i], problem->column_count - 1) / system->lengths[i];
        for (size_t j = 0; j <= i; j++)
            system->matrix[i][j] = system->matrix[j][i] =
                product(problem, training, columns[i], columns[j]) / system->lengths[i] / system->lengths[j];
    }
}

static bool solve_used_terms(const struct system *system, double solution[TERM_LIMIT])
{
    size_t used[TERM_LIMIT], count = 0;
    double matrix[TERM_LIMIT * TERM_LIMIT], vector[TERM_LIMIT];
    for (size_t i = 0; i < system->size; i++) {
        solution[i] = 0;
        if (system->is_used[i])
            used[count++] = i;
    }
    for (size_t i = 0; i < count; i++) {
        vector[i] = system->right[used[i]];
        for (size_t j = 0; j < count; j++)
            matrix[i * count + j] = system->matrix[used[i]][used[j]];
    }
    if (count == 0 || !lapack_solve(count, matrix, vector))
        return false;
    for (size_t i = 0; i < count; i++)
        solution[used[i]] = vector[i];
    return true;
}

/* Moves towards the best solution in the terms used, dropping each one that reaches 0 on the way. The constant, which
 * is term 0, may be negative. */
static bool descend(struct system *system)
{
    for (double best[TERM_LIMIT]; solve_used_terms(system, best);) {
        size_t blocking = 0;
        double step = 1;
        for (size_t i = 1; i < system->size; i++) {
            double reach = best[i] < 0 ? system->solution[i] / (system->solution[i] - best[i]) : 1;
            if (best[i] < 0 && reach <= step) {
                step = reach;
                blocking = i;
            }
        }
        for (size_t i = 0; i < system->size; i++)
            system->solution[i] += step * (best[i] - system->solution[i]);
        if (blocking == 0)
            return true;
        system->solution[blocking] = 0;
        system->is_used[blocking] = false;
    }
    return false;
}

static double slope_of(const struct system *system, size_t term)
{
    double slope = system->right[term];
    for (size_t i = 0; i < system->size; i++)
        slope -= system->is_used[i] ? system->matrix[term][i] * system->solution[i] : 0;
    return slope;
}

/* The unused term that would lower the error fastest, or 0. */
static size_t steepest_term(const struct system *system, double least)
{
    size_t steepest = 0;
    for (size_t i = 1; i < system->size; i++) {
        double slope = system->is_used[i] || system->is_barred[i] ? 0 : slope_of(system, i);
        if (slope > least) {
            least = slope;
            steepest = i;
        }
    }
    return steepest;
}

/* Lawson and Hanson's active-set method. */
void least_squares_solve(struct least_squares *problem, fold_set training, struct fit *fit)
{
    enum { ROUND_LIMIT = 3 * TERM_LIMIT };
    struct system system;
    set_up(&system, problem, training, fit);
    double rows = product(problem, training, problem->column_count - 1, problem->column_count - 1);
    descend(&system);
    for (size_t round = 0, term; round < ROUND_LIMIT && (term = steepest_term(&system, LEAST_SLOPE * sqrt(rows)));
         round++) {
        system.is_used[term] = true;
        if (!descend(&system) || !system.is_used[term]) {
            system.is_barred[term] = true;
            system.is_used[term] = system.solution[term] > 0;
        }
    }
    fit->squares = rows;
    for (size_t i = 0; i < system.size; i++) {
        fit->coefficients[i] = system.is_used[i] ? system.solution[i] / system.lengths[i] : 0;
        fit->squares -= system.is_used[i] ? system.solution[i] * (system.right[i] + slope_of(&system, i)) : 0;
    }
}

double least_squares_residual(const struct least_squares *problem, const struct fit *fit, size_t row)
{
    size_t columns[TERM_LIMIT], count = list_columns(problem->form, fit, columns);
    double residual = 1;
    for (size_t i = 0; i < count; i++)
        residual -= fit->coefficients[i] * problem->columns[columns[i] * problem->folds->row_count + row];
    return residual;
}
