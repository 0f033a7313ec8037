/* The part of baseline.h that says how far each figure may move before check fails. */
#include "cli/analysis/check/baseline.h"

#include "cli/formats/csv/slice.h"
#include "common/memory.h"

#include <math.h>

/* Between identical dispatches on MI100, MI200 and MI300X, exact counters do not differ at all. Of the counters behind
 * a cache, the larger value is up to 1.52 times the smaller, or they differ by under 200 events. Twice as much must
 * fail. */
#define EXACT_PERCENT 0.5
#define CACHE_RATIO 1.75
#define CACHE_NOISE_EVENTS 400.0
#define BYTES_PER_EVENT 64
#define CACHE_NOISE_POINTS 5.0

static bool parse_one(struct tolerances *tolerances, const char *value)
{
    const char *equals = strrchr(value, '=');
    struct slice number = slice_trim(slice_of(equals ? equals + 1 : value));
    number.length -= number.length > 0 && number.text[number.length - 1] == '%';
    struct cell cell;
    if (slice_parse_number(number, DECIMAL_POINT, &cell) || cell.kind == CELL_EMPTY || cell_value(&cell) < 0 ||
        equals == value)
        return false;
    double percent = (double)cell_value(&cell);
    if (equals) {
        struct slice name = slice_trim((struct slice){value, equals - value});
        *APPEND(tolerances->named, tolerances->named_count) =
            (struct named_tolerance){.figure = slice_copy(name), .percent = percent};
    } else {
        tolerances->has_general = true;
        tolerances->general_percent = percent;
    }
    return true;
}

bool tolerances_parse(struct tolerances *tolerances, const struct string_list *values, struct problems *problems)
{
    size_t done = 0;
    while (done < values->count && parse_one(tolerances, values->items[done]))
        done++;
    if (done < values->count)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "--tolerance %s: expected a percentage such as 5, or a counter and one such as TCC_HIT=20",
                     values->items[done]);
    return done == values->count;
}

void tolerances_destroy(struct tolerances *tolerances)
{
    for (size_t i = 0; i < tolerances->named_count; i++) {
        free(tolerances->named[i].figure);
        free(tolerances->named[i].failure);
    }
    free(tolerances->named);
}

double stray_amount(const char *unit)
{
    static const struct {
        const char *unit;
        double noise;
    } noises[] = {{"cycles", CACHE_NOISE_EVENTS},
                  {"bytes", CACHE_NOISE_EVENTS * BYTES_PER_EVENT},
                  {"KiB", CACHE_NOISE_EVENTS * BYTES_PER_EVENT / 1024},
                  {"%", CACHE_NOISE_POINTS}};
    for (size_t i = 0; unit && i < COUNT_OF(noises); i++)
        if (strcmp(unit, noises[i].unit) == 0)
            return noises[i].noise;
    return unit ? 0 : CACHE_NOISE_EVENTS;
}

static struct gate two_sided_gate(struct tolerances *tolerances, const struct catalog *catalog, const char *figure)
{
    struct gate gate = {0};
    for (size_t i = 0; i < tolerances->named_count; i++) {
        struct named_tolerance *named = &tolerances->named[i];
        if (name_means_counter(named->figure, figure)) {
            named->was_used = true;
            gate = (struct gate){.is_on = true, .rise_percent = named->percent, .fall_percent = named->percent};
        }
    }
    if (gate.is_on || strcmp(figure, CALLS_FIGURE) == 0)
        return gate.is_on ? gate : (struct gate){.is_on = true};

    enum repeatability repeatability = catalog_repeatability(catalog, figure);
    if (repeatability == REPEATS_EXACTLY)
        gate = (struct gate){true, EXACT_PERCENT, EXACT_PERCENT, .noise = 0};
    else if (repeatability == REPEATS_WITH_CACHE)
        gate = (struct gate){true, 100 * (CACHE_RATIO - 1), 100 * (1 - 1 / CACHE_RATIO),
                             .noise = stray_amount(catalog_unit(catalog, figure))};
    if (tolerances->has_general)
        gate.rise_percent = gate.fall_percent = tolerances->general_percent;
    return gate;
}

struct gate tolerances_gate(struct tolerances *tolerances, const struct catalog *catalog,
                            const struct definitions *more, const char *figure)
{
    struct gate gate = two_sided_gate(tolerances, catalog, figure);
    if (tolerances->is_one_sided && gate.is_on)
        gate.free_way = better_way_of(catalog, more, figure);
    return gate;
}

bool gate_passes(const struct gate *gate, long double expected, long double found)
{
    long double distance = fabsl(found - expected);
    return distance <= gate->noise ||
           100 * distance <= (found > expected ? gate->rise_percent : gate->fall_percent) * fabsl(expected);
}
