#include "cli/extras/power/validation.h"

#include "cli/extras/power/counter_search.h"
#include "common/memory.h"

#include <math.h>

enum { SIZE_COUNT = MODEL_COUNTER_LIMIT + 1, NO_FOLD = FOLD_LIMIT };

/* Errors that differ by less are a draw whatever their spread: a share of the lower one, and rounding. */
#define DRAW_SHARE 0.01
#define DRAW_FLOOR 1e-6

struct form_trials {
    /* [hidden][tested][size]: the summed error on fold `tested` of a fit that saw neither it nor `hidden`. */
    double errors[FOLD_LIMIT + 1][FOLD_LIMIT][SIZE_COUNT];
    struct selection_path paths[FOLD_LIMIT + 1]; /* [hidden] */
};

struct trials {
    const struct folds *folds;
    const struct model_form *forms;
    struct form_trials *by_form;
};

struct candidate {
    size_t form, size;
};

/* The candidates that may compete. */
struct contest {
    size_t first_form, end_form, size_count;
};

static void test_path(const struct least_squares *problem, const struct folds *folds, const struct selection_path *path,
                      size_t fold, double errors[SIZE_COUNT])
{
    for (size_t size = 0; size < SIZE_COUNT; size++) {
        bool repeats = path->fits[size].counter_count < size;
        errors[size] = repeats ? errors[size - 1] : 0;
        for (size_t row = folds->starts[fold]; !repeats && row < folds->starts[fold + 1]; row++)
            errors[size] += fabs(least_squares_residual(problem, &path->fits[size], row));
    }
}

/* Leaving out folds i and j is one fit, whichever of them is the outer one. */
static void try_form(const struct model_form *form, const struct folds *folds, size_t counter_count,
                     struct form_trials *trials)
{
    struct least_squares *problem = least_squares_create(form, folds, counter_count);
    struct selector *selector = selector_create(problem, form, folds, counter_count);
    fold_set all = (1U << folds->count) - 1;
    selector_find_path(selector, all, &trials->paths[NO_FOLD]);
    for (size_t i = 0; i < folds->count; i++) {
        selector_find_path(selector, all & ~(1U << i), &trials->paths[i]);
        test_path(problem, folds, &trials->paths[i], i, trials->errors[NO_FOLD][i]);
        for (size_t j = 0; j < i; j++) {
            struct selection_path path;
            selector_find_path(selector, all & ~(1U << i | 1U << j), &path);
            test_path(problem, folds, &path, j, trials->errors[i][j]);
            test_path(problem, folds, &path, i, trials->errors[j][i]);
        }
    }
    selector_destroy(selector);
    least_squares_destroy(problem);
}

static double fold_error(const struct trials *trials, size_t hidden, size_t fold, struct candidate candidate)
{
    return trials->by_form[candidate.form].errors[hidden][fold][candidate.size];
}

static double total_error(const struct trials *trials, size_t hidden, struct candidate candidate)
{
    double total = 0;
    for (size_t fold = 0; fold < trials->folds->count; fold++)
        total += fold == hidden ? 0 : fold_error(trials, hidden, fold, candidate);
    return total;
}

/* Whether the rival trails the best by less than the standard error of their difference from fold to fold. */
static bool draws(const struct trials *trials, size_t hidden, struct candidate rival, struct candidate best)
{
    const struct folds *folds = trials->folds;
    double least = total_error(trials, hidden, best), gap = total_error(trials, hidden, rival) - least;
    double rows = (double)folds_row_count(folds, ~(1U << hidden)), squares = 0, count = 0;
    for (size_t fold = 0; fold < folds->count; fold++) {
        if (fold == hidden)
            continue;
        double expected = gap * (double)folds_row_count(folds, 1U << fold) / rows;
        squares += pow(fold_error(trials, hidden, fold, rival) - fold_error(trials, hidden, fold, best) - expected, 2);
        count++;
    }
    return gap <= fmax(sqrt(squares * count / (count - 1)), DRAW_SHARE * least + DRAW_FLOOR * rows);
}

static size_t term_count(const struct trials *trials, struct candidate candidate)
{
    return candidate.size * trials->forms[candidate.form].scale_count;
}

/* The one with the fewest terms among those that draw with the best, judged without the hidden fold. */
static struct candidate choose(const struct trials *trials, size_t hidden, struct contest contest)
{
    struct candidate best = {contest.first_form, 0}, rival;
    for (rival.size = 0; rival.size < contest.size_count; rival.size++)
        for (rival.form = contest.first_form; rival.form < contest.end_form; rival.form++)
            if (total_error(trials, hidden, rival) < total_error(trials, hidden, best))
                best = rival;
    struct candidate chosen = best;
    for (rival.size = 0; rival.size < contest.size_count; rival.size++) {
        for (rival.form = contest.first_form; rival.form < contest.end_form; rival.form++) {
            size_t terms = term_count(trials, rival), chosen_terms = term_count(trials, chosen);
            bool is_simpler =
                terms < chosen_terms ||
                (terms == chosen_terms && total_error(trials, hidden, rival) < total_error(trials, hidden, chosen));
            if (is_simpler && draws(trials, hidden, rival, best))
                chosen = rival;
        }
    }
    return chosen;
}

static double nested_error(const struct trials *trials, struct contest contest)
{
    double total = 0;
    for (size_t fold = 0; fold < trials->folds->count; fold++)
        total += fold_error(trials, NO_FOLD, fold, choose(trials, fold, contest));
    return 100 * total / (double)trials->folds->row_count;
}

static void find_worst_group(const struct trials *trials, struct contest contest, const struct dataset *dataset,
                             struct validation *validation)
{
    OWNED struct group_error {
        double error, runs;
        const char *name;
    } *groups = allocate(dataset->group_count, sizeof *groups);
    for (size_t fold = 0; fold < trials->folds->count; fold++) {
        struct candidate chosen = choose(trials, fold, contest);
        SCOPED(power_model) model = model_from_fit(dataset, &trials->forms[chosen.form],
                                                   &trials->by_form[chosen.form].paths[fold].fits[chosen.size]);
        for (size_t row = trials->folds->starts[fold]; row < trials->folds->starts[fold + 1]; row++) {
            const struct model_run *run = trials->folds->runs[row];
            groups[run->group].error += fabs(model_predict(&model, run) / run->target - 1);
            groups[run->group].runs++;
            groups[run->group].name = run->group_name;
        }
    }
    for (const struct group_error *group = groups; group < groups + dataset->group_count; group++) {
        if (100 * group->error / group->runs >= validation->worst_group_error) {
            validation->worst_group_error = 100 * group->error / group->runs;
            validation->worst_group = group->name;
        }
    }
}

static bool list_forms(const struct dataset *dataset, const char *only_form, struct validation *validation,
                       struct problems *problems)
{
    struct model_form forms[FORM_LIMIT];
    size_t count = forms_list(dataset->quantity, dataset->are_rates, dataset->known, dataset->varying, forms);
    SCOPED(text) names = {0};
    for (size_t i = 0; i < count; i++) {
        text_format(&names, "%s%s", i > 0 ? ", " : "", forms[i].name);
        if (!only_form || strcmp(only_form, forms[i].name) == 0)
            validation->forms[validation->form_count++] = forms[i];
    }
    if (validation->form_count == 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "--form %s does not go with these columns, which allow %s",
                     only_form, text_string(&names));
    return validation->form_count > 0;
}

bool validate(const struct dataset *dataset, const char *only_form, struct validation *validation,
              struct power_model *model, struct problems *problems)
{
    *validation = (struct validation){0};
    if (!list_forms(dataset, only_form, validation, problems) || !lapack_load(problems))
        return false;
    SCOPED(folds) folds = folds_create(dataset);
    OWNED struct form_trials *by_form = allocate(validation->form_count, sizeof *by_form);
    struct trials trials = {&folds, validation->forms, by_form};
    for (size_t i = 0; i < validation->form_count; i++) {
        try_form(&trials.forms[i], &folds, dataset->counter_count, &by_form[i]);
        validation->form_errors[i] = nested_error(&trials, (struct contest){i, i + 1, SIZE_COUNT});
    }
    struct contest all = {0, validation->form_count, SIZE_COUNT};
    struct candidate winner = choose(&trials, NO_FOLD, all);
    const struct selection_path *path = &by_form[winner.form].paths[NO_FOLD];
    validation->form = &validation->forms[winner.form];
    validation->outlier_count = path->outlier_count;
    validation->fold_count = folds.count;
    validation->error_without_counters = nested_error(&trials, (struct contest){0, all.end_form, 1});
    find_worst_group(&trials, all, dataset, validation);
    *model = model_from_fit(dataset, validation->form, &path->fits[winner.size]);
    model->cv_error_percent = nested_error(&trials, all);

    bool is_sound = isfinite(model->cv_error_percent) && path->fits[winner.size].squares < (double)dataset->run_count;
    if (!is_sound)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "the numbers are too large or too small to fit a model to; give them in other units");
    return is_sound;
}
