#include "cli/render/quantity.h"

#include "common/memory.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { STEP_LIMIT = 7 };

static const struct scale {
    const char *unit;
    double first; /* how many of the first step make one `unit` */
    double factor;
    const char *steps[STEP_LIMIT];
} scales[] = {
    {"bytes", 1, 1024, {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"}},
    {"KiB", 1024, 1024, {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"}},
    {"ns", 1, 1000, {" ns", " us", " ms", " s"}},
    {"s", 1e9, 1000, {" ns", " us", " ms", " s"}},
    {"GB/s", 1e6, 1000, {" kB/s", " MB/s", " GB/s", " TB/s"}},
    {"FLOP", 1, 1000, {" FLOP", " kFLOP", " MFLOP", " GFLOP", " TFLOP", " PFLOP"}},
    {"GFLOP/s", 1e6, 1000, {" kFLOP/s", " MFLOP/s", " GFLOP/s", " TFLOP/s", " PFLOP/s"}},
    {"J", 1, 1000, {" J", " kJ", " MJ", " GJ"}},
    {"W", 1, 1000, {" W", " kW", " MW"}},
    {"GHz", 1, 1000, {" GHz"}},
    {"%", 1, 1, {"%"}},
};

static const struct scale *find_scale(const char *unit)
{
    for (size_t i = 0; i < COUNT_OF(scales); i++)
        if (strcmp(scales[i].unit, unit) == 0)
            return &scales[i];
    return NULL;
}

bool unit_is_shown(const char *unit)
{
    return find_scale(unit) != NULL;
}

static struct quantity with_commas(long double value, const char *suffix)
{
    char digits[16];
    struct quantity result = {"-"};
    int count = snprintf(digits, sizeof digits, "%.0Lf", fabsl(value)), length = value < 0;
    for (int i = 0; i < count; i++) {
        if (i > 0 && (count - i) % 3 == 0)
            result.text[length++] = ',';
        result.text[length++] = digits[i];
    }
    snprintf(result.text + length, sizeof result.text - length, "%s", suffix);
    return result;
}

static struct quantity number(long double value, bool may_be_whole, const char *suffix)
{
    struct quantity result;
    long double size = fabsl(value);
    if (!(size < 999999999.5L) || (size > 0 && size < 0.001L))
        snprintf(result.text, sizeof result.text, "%.2Le%s", value, suffix);
    else if (size >= 99.95L || size == 0 || (may_be_whole && value == floorl(value)))
        return with_commas(value, suffix);
    else
        snprintf(result.text, sizeof result.text, "%.*Lf%s", size >= 9.995L ? 1 : size >= 0.1L ? 2 : 3, value, suffix);
    return result;
}

struct quantity quantity(long double value, const char *unit)
{
    const struct scale *scale = find_scale(unit);
    if (!scale)
        return number(value, true, "");
    if (scale->factor == 1) {
        struct quantity result = {"<0.1%"};
        if (fabsl(value) >= 99.95L || value == 0)
            return number(value, true, "%");
        if (value >= 0.05L || value < 0)
            snprintf(result.text, sizeof result.text, "%.1Lf%%", value);
        return result;
    }
    if (value == 0)
        return (struct quantity){"0"};
    size_t step = 0;
    for (value *= scale->first; fabsl(value) >= scale->factor - 0.5 && step + 1 < STEP_LIMIT && scale->steps[step + 1];
         step++)
        value /= scale->factor;
    return number(value, step == 0, scale->steps[step]);
}

struct quantity quantity_change(long double before, long double after)
{
    struct quantity result = {"same"};
    if (before == after)
        return result;
    if (before == 0)
        return (struct quantity){"from 0"};
    if (after / before >= 10)
        snprintf(result.text, sizeof result.text, "x%.20s", number(after / before, false, "").text);
    else
        snprintf(result.text, sizeof result.text, "%+.1Lf%%", fmaxl(100 * (after - before) / fabsl(before), -9999));
    return result;
}
