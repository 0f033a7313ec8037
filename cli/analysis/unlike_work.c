/* Finds where the dispatches that measured a counter cannot well stand for the others of their launch shape. */
#include "cli/analysis/aggregate_inside.h"
#include "common/memory.h"
#include "counters/metrics/catalog.h"

#include <math.h>

#define EXACT_COUNTER_FACTOR 1.05
#define ANY_COUNTER_FACTOR 1.5

/* Times are noisy, and counting changes them, so it takes several that are all far apart. */
enum { TIME_FACTOR = 2, LEAST_TIMED_SAMPLES = 3 };

static bool are_apart(long double least, long double greatest, double factor)
{
    return greatest - least > (factor - 1) * fminl(fabsl(least), fabsl(greatest));
}

bool samples_disagree(long double least, long double greatest)
{
    return are_apart(least, greatest, ANY_COUNTER_FACTOR);
}

/* The measured dispatches that stand for the others, if they are enough to differ. */
static const struct tally *stand_ins(const struct shape *shape, size_t counter)
{
    return &(shape->drawn && shape->drawn->counters[counter].count > 1 ? shape->drawn : shape)->counters[counter];
}

/* A pass that was in step with the program saw one kind of call, so its counts agree. Only the times tell. */
static bool passes_took_unlike_times(const struct shape *shape, size_t counter_count)
{
    double slowest_pass = 0, fastest_pass = INFINITY;
    for (size_t i = 0; i < counter_count; i++) {
        const struct tally *tally = stand_ins(shape, i);
        if (tally->count >= LEAST_TIMED_SAMPLES && !isnan(tally->duration_ns)) {
            slowest_pass = fmax(slowest_pass, tally->shortest_ns);
            fastest_pass = fmin(fastest_pass, tally->longest_ns);
        }
    }
    return slowest_pass > TIME_FACTOR * fastest_pass;
}

static bool *find_exact_counters(const struct results_description *description)
{
    struct catalog *catalog = catalog_create(description->device_count == 1 ? description->devices->arch : NULL, NULL);
    bool *is_exact = allocate(description->counter_count, sizeof *is_exact);
    for (size_t i = 0; i < description->counter_count; i++)
        is_exact[i] = catalog_repeatability(catalog, description->counters[i].name) == REPEATS_EXACTLY;
    catalog_destroy(catalog);
    return is_exact;
}

static bool is_sampled(const struct shape *shape, size_t counter)
{
    return shape->counters[counter].count > 0 && shape->counters[counter].count < shape->calls;
}

static bool has_sampled_counter(const struct shape *shape, size_t counter_count)
{
    for (size_t i = 0; shape->counters && i < counter_count; i++)
        if (is_sampled(shape, i))
            return true;
    return false;
}

/* A counter that follows from the code speaks for the work, and so for all others. The rest speak for themselves. */
static void examine(struct shape *shape, const bool *is_exact, size_t counter_count)
{
    shape->has_unlike_work = passes_took_unlike_times(shape, counter_count);
    for (size_t i = 0; i < counter_count; i++)
        shape->has_unlike_work |=
            is_exact[i] && are_apart(stand_ins(shape, i)->least, stand_ins(shape, i)->greatest, EXACT_COUNTER_FACTOR);
    for (size_t i = 0; i < counter_count; i++) {
        const struct tally *tally = stand_ins(shape, i);
        shape->counters[i].is_estimate =
            is_sampled(shape, i) && (shape->has_unlike_work || samples_disagree(tally->least, tally->greatest));
    }
}

void find_unlike_work(const struct results_description *description, struct group *const *groups, size_t count)
{
    OWNED bool *is_exact = NULL;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < groups[i]->shape_count; j++) {
            struct shape *shape = groups[i]->shapes[j];
            if (shape->mixed || !has_sampled_counter(shape, description->counter_count))
                continue;
            is_exact = is_exact ? is_exact : find_exact_counters(description);
            examine(shape, is_exact, description->counter_count);
        }
    }
}
