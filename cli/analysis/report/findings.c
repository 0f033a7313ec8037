/* What an expert would point out. Most of it is data, in counters/metrics/data/findings; the rest is detected here. */
#include "cli/analysis/condition.h"
#include "cli/analysis/report/summary.h"
#include "cli/render/quantity.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/text_file.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>

enum {
    KERNELS_EXAMINED = 20,
    LEAST_SHARE_PERCENT = 2,
    NAME_WIDTH = 40,
    UNEVEN_CHANNEL_FACTOR = 2,
    LEAST_CHANNEL_MEAN = 32,
    OUTLIER_FACTOR = 10,
    OUTLIER_SHARE_PERCENT = 25,
    SLOW_RANK_PERCENT = 120,
    LAUNCH_BOUND_PERCENT = 10,
};

/* Counters of requests, which an even spread of addresses shares out evenly. Stalls and levels are never even. */
#define REQUEST_COUNTERS "@(TCC|GL2C)_@(REQ|RW_REQ|READ|WRITE|ATOMIC|HIT|MISS|EA?(0)_@(RD|WR)REQ)"

struct subject {
    struct report *report;
    const struct group *group; /* NULL for the whole run */
    struct shape *shape;       /* the group's with the most time */
    bool used_estimate;        /* by the check at hand */
};

__attribute__((format(printf, 4, 5))) static void add_finding(struct subject *subject, const char *kind, double value,
                                                              const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    if (subject->used_estimate)
        text_append(&text, " ~");
    if (subject->group && subject->group->flagged > 0)
        text_append(&text, " *");
    *APPEND(subject->report->findings, subject->report->finding_count) =
        (struct finding){kind, subject->group ? subject->group->name : NULL, text_release(&text), value};
}

struct imbalance {
    const char *counter;
    size_t channel, channel_count;
    double greatest, mean, factor;
};

static struct imbalance channel_imbalance(struct subject *subject, size_t index)
{
    const struct report *report = subject->report;
    const struct result_counter *counter = &report->description->counters[index];
    const struct device *device = subject->shape->device;
    struct imbalance result = {.counter = counter->name, .channel_count = counter->channel_count};
    /* A table of several GPU models has the channels of the largest. */
    if (device && device->l2_channels > 0 && device->l2_channels < result.channel_count)
        result.channel_count = device->l2_channels;
    struct group main_shape = {.shapes = &subject->shape, .shape_count = 1};
    OWNED double *means = allocate(counter->channel_count, sizeof *means);
    bool is_measured = group_channels(report->groups.aggregate, &main_shape, index, means);
    for (size_t i = 0; is_measured && i < result.channel_count; i++) {
        result.mean += means[i] / result.channel_count;
        if (means[i] > result.greatest) {
            result.greatest = means[i];
            result.channel = i;
        }
    }
    subject->used_estimate |= subject->shape->counters[index].is_estimate;
    result.factor = result.mean >= LEAST_CHANNEL_MEAN ? result.greatest / result.mean : 0;
    return result;
}

/* An uneven counter that is small beside an even one, such as a few hits among many requests, slows nothing down. */
static void check_channels(struct subject *subject)
{
    const struct results_description *description = subject->report->description;
    struct imbalance worst = {0};
    double largest_mean = 0;
    for (size_t i = 0; i < description->counter_count; i++) {
        if (fnmatch(REQUEST_COUNTERS, description->counters[i].name, FNM_EXTMATCH | FNM_CASEFOLD) != 0)
            continue;
        struct imbalance imbalance = channel_imbalance(subject, i);
        largest_mean = fmax(largest_mean, imbalance.mean);
        if (imbalance.factor >= UNEVEN_CHANNEL_FACTOR && imbalance.greatest > worst.greatest)
            worst = imbalance;
    }
    if (worst.counter && worst.greatest >= largest_mean)
        add_finding(subject, "uneven-channels", worst.factor,
                    "Uneven L2 channels. Channel %zu takes %s %s, %.1f times the mean of the %zu. Look for a stride "
                    "that is a large power of two, or an address that all waves use.",
                    worst.channel, quantity(worst.greatest, "").text, worst.counter, worst.factor, worst.channel_count);
}

static void check_waves(struct subject *subject)
{
    const struct shape *shape = subject->shape;
    const struct device *device = shape->device;
    double wave_size = attribute_mean(shape->attributes, FIELD_WAVE_SIZE);
    if (!device || shape->grid_size == 0 || shape->workgroup_size == 0 || !(wave_size > 0))
        return;
    double workgroups = ceil((double)shape->grid_size / shape->workgroup_size);
    double waves = workgroups * ceil((double)shape->workgroup_size / wave_size);
    double simds = (double)device->compute_units * device->simd_per_cu;
    if (workgroups < device->compute_units || waves < simds)
        add_finding(subject, "few-waves", waves,
                    "Too few waves. %s wave%s in %s workgroup%s cannot fill %u compute units with %s SIMDs. Give "
                    "each launch more work-items.",
                    quantity(waves, "").text, waves == 1 ? "" : "s", quantity(workgroups, "").text,
                    workgroups == 1 ? "" : "s", device->compute_units, quantity(simds, "").text);
}

static void check_outlier(struct subject *subject)
{
    const struct times *times = &subject->shape->times;
    if (times->distribution.count < 3 || times->distribution.is_coarse || subject->shape->mixed)
        return;
    double median = (double)distribution_quantile(&times->distribution, 0.5);
    double longest = (double)distribution_quantile(&times->distribution, 1);
    double share = 100 * longest / subject->group->times.total_ns;
    if (median > 0 && longest >= OUTLIER_FACTOR * median && share >= OUTLIER_SHARE_PERCENT)
        add_finding(subject, "outlier", longest / median,
                    "One dispatch took %s, %s of the kernel's time; the median is %s. If that is a warm-up, leave it "
                    "out with --iterations 2-.",
                    quantity(longest, "ns").text, quantity(share, "%").text, quantity(median, "ns").text);
}

/* NaN if some of the rank's kernels could not be kept apart. */
static double kernel_time(const struct group *rank, const char *kernel)
{
    double total = 0;
    for (size_t i = 0; i < rank->shape_count; i++) {
        if (!rank->shapes[i]->kernel)
            return NAN;
        if (strcmp(rank->shapes[i]->kernel, kernel) == 0)
            total += rank->shapes[i]->times.total_ns;
    }
    return total;
}

static void check_ranks(struct subject *subject)
{
    const struct report *report = subject->report;
    OWNED const struct group **ranks = allocate(report->ranks.count, sizeof *ranks);
    size_t count = 0;
    for (size_t i = 0; i < report->ranks.count; i++)
        if (report->ranks.items[i]->rank >= 0 && report->ranks.items[i]->times.total_ns > 0)
            ranks[count++] = report->ranks.items[i];
    if (count < 2 || 100 * ranks[0]->times.total_ns < SLOW_RANK_PERCENT * ranks[count / 2]->times.total_ns)
        return;
    const struct group *slowest = ranks[0], *median = ranks[count / 2];
    const char *culprit = NULL;
    double excess = 0, factor = slowest->times.total_ns / median->times.total_ns;
    for (size_t i = 0; i < report->kernels.count && i < KERNELS_EXAMINED; i++) {
        const char *kernel = report->kernels.items[i]->name;
        double difference = kernel_time(slowest, kernel) - kernel_time(median, kernel);
        culprit = difference > excess ? kernel : culprit;
        excess = fmax(excess, difference);
    }
    OWNED char *name = culprit ? report_kernel_name(report, culprit, NAME_WIDTH) : NULL;
    OWNED char *place =
        name ? format_string(" The largest difference, %s, is in %s.", quantity(excess, "ns").text, name) : NULL;
    add_finding(subject, "slow-rank", factor,
                "Rank %s is slow. Its kernels take %s in %s calls, %.1f times the %s rank's %s in %s.%s", slowest->name,
                quantity(slowest->times.total_ns, "ns").text, quantity(slowest->calls, "").text, factor,
                count == 2 ? "other" : "median", quantity(median->times.total_ns, "ns").text,
                quantity(median->calls, "").text, place ? place : "");
}

static void check_launches(struct subject *subject)
{
    const struct report *report = subject->report;
    const struct stretches *stretches = &report->stretches;
    const struct stretch *longest = &stretches->longest;
    if (stretches->dispatches == 0 || 100 * stretches->idle_ns < LAUNCH_BOUND_PERCENT * report->times.total_ns)
        return;
    OWNED char *rank =
        longest->rank.kind == CELL_EMPTY ? copy_string("") : format_string(" of rank %" PRIu64, longest->rank.count);
    double length = (double)(longest->end_ns - longest->start_ns);
    add_finding(subject, "launch-bound", (double)stretches->dispatches,
                "Launch-bound. The GPU idles for %s between %s short dispatches. In the longest stretch, dispatches "
                "%" PRIu64 "-%" PRIu64 "%s, it is busy for %s of %s. %s",
                quantity(stretches->idle_ns, "ns").text, quantity(stretches->dispatches, "").text, longest->first_id,
                longest->first_id + longest->count - 1, rank, quantity(100 * longest->busy_ns / length, "%").text,
                quantity(length, "ns").text,
                report->description->counter_count > 0
                    ? "Counting widens the gaps: confirm it with --counters none."
                    : "Fuse kernels, synchronize less often, or launch them as a graph.");
}

static struct shape *main_shape(const struct group *group)
{
    struct shape *best = group->shapes[0];
    for (size_t i = 1; i < group->shape_count; i++) {
        struct shape *shape = group->shapes[i];
        if (shape->times.total_ns > best->times.total_ns ||
            (shape->times.total_ns == best->times.total_ns && shape->calls > best->calls))
            best = shape;
    }
    return best;
}

static const struct detector {
    const char *kind;
    void (*check)(struct subject *subject);
} detectors[] = {{"uneven-channels", check_channels}, {"few-waves", check_waves}, {"outlier", check_outlier}};

static const struct detector *find_detector(const char *kind)
{
    for (size_t i = 0; i < COUNT_OF(detectors); i++)
        if (strcmp(detectors[i].kind, kind) == 0)
            return &detectors[i];
    return NULL;
}

/* One line of a finding's definition. */
struct clause {
    const struct definition *line;
    struct condition condition; /* without terms where the line has none */
};

/* Sizes alone are those of the main shape, since a mean over shapes describes no launch. NaN where there is none. */
static double value_of(struct subject *subject, const char *formula)
{
    const struct metric *metric = metric_find_formula(subject->report->vocabulary, formula, FOR_TOTALS);
    struct group main_shape = {.shapes = &subject->shape, .shape_count = 1};
    struct figure figure = metric_of_group(metric, metric_describes_launch(metric) ? &main_shape : subject->group);
    subject->used_estimate |= figure.is_estimate;
    return figure.calls > 0 ? (double)figure.value : NAN;
}

static bool was_found(struct subject *subject, const char *kind)
{
    const struct report *report = subject->report;
    for (size_t i = 0; i < report->finding_count; i++)
        if (report->findings[i].kernel == subject->group->name && strcmp(report->findings[i].kind, kind) == 0)
            return true;
    return false;
}

/* What was not measured does not hold. */
static bool holds(struct subject *subject, const struct clause *clause)
{
    double values[CONDITION_TERM_LIMIT];
    for (size_t i = 0; i < clause->condition.terms.count; i++)
        if (isnan(values[i] = value_of(subject, clause->condition.terms.items[i])))
            return false;
    return clause->condition.terms.count > 0 ? condition_holds(&clause->condition, values)
                                             : was_found(subject, clause->line->text);
}

/* Appends a line with its {FORMULA} or {FORMULA|WORD FOR ZERO} filled in, or nothing if one has no value. */
static void say(struct subject *subject, const char *line, struct text *out)
{
    const struct catalog *catalog = vocabulary_catalog(subject->report->vocabulary);
    size_t start = out->length;
    OWNED char *copy = copy_string(line);
    char *rest = copy;
    text_format(out, "%s%s", start > 0 ? " " : "", strsep(&rest, "{"));
    while (rest) {
        char *zero = strsep(&rest, "}"), *formula = strsep(&zero, "|");
        const struct definition *shown = catalog_find_shown(catalog, formula);
        const char *unit = shown ? shown->unit : catalog_unit(catalog, formula);
        double value = value_of(subject, formula);
        if (isnan(value)) {
            out->length = start;
            break;
        }
        text_format(out, "%s%s", zero && value == 0 ? zero : quantity(value, unit ? unit : "").text,
                    rest ? strsep(&rest, "{") : "");
    }
}

/* `finding` is the first of its clauses. */
static void try_finding(struct subject *subject, const struct clause *finding)
{
    const char *kind = finding->line->name;
    const struct device *device = subject->shape->device;
    if (was_found(subject, kind) || !chip_is_among(finding->line->chips, device ? device->arch : ""))
        return;
    if (finding->condition.terms.count == 0) {
        find_detector(kind)->check(subject);
        return;
    }
    for (const struct clause *clause = finding; clause->line && clause->line->name == kind; clause++)
        if (clause->line->kind != DEFINITION_SAY && holds(subject, clause) == (clause->line->kind == DEFINITION_UNLESS))
            return;
    SCOPED(text) text = {0};
    for (const struct clause *clause = finding; clause->line && clause->line->name == kind; clause++)
        if (clause->line->kind == DEFINITION_SAY)
            say(subject, clause->line->text, &text);
    add_finding(subject, kind, value_of(subject, finding->condition.terms.items[0]), "%s",
                text.length > 0 ? text_string(&text) : finding->line->text);
}

static bool defines_finding(const struct definitions *definitions, const char *kind)
{
    for (size_t i = 0; i < definitions->count; i++)
        if (definitions->items[i].kind == DEFINITION_FINDING && strcmp(definitions->items[i].name, kind) == 0)
            return true;
    return false;
}

static bool read_clause(struct clause *clause, const struct definition *line, struct problems *problems)
{
    clause->line = line;
    if (line->kind == DEFINITION_SAY || (line->kind == DEFINITION_UNLESS && !strpbrk(line->text, "<=>")) ||
        (!*line->text && find_detector(line->name)))
        return true;
    OWNED char *fault = condition_parse(&clause->condition, line->text);
    if (fault)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s:%u: %s", line->file, line->line, fault);
    return !fault;
}

/* A slip in a name would else look like a kernel without that fault. */
static void warn_if_unbound(struct vocabulary *vocabulary, const struct clause *own, struct problems *problems)
{
    for (size_t i = 0; i < own->condition.terms.count && own->line->kind != DEFINITION_UNLESS; i++)
        if (!metric_find_formula(vocabulary, own->condition.terms.items[i], FOR_TOTALS))
            problems_add(problems, PROBLEM_WARNING, NULL, "%s:%u: not looking for %s: %s", own->line->file,
                         own->line->line, own->line->name, vocabulary_failure(vocabulary));
}

/* The built-in findings and then the user's, which replace those of their kind. An empty clause ends them. */
static struct clause *read_clauses(struct report *report, bool *is_sound, struct problems *problems)
{
    static const struct embedded_file files[] = {
#include "counters/builtin_findings.inc"
    };
    for (const struct embedded_file *file = files; file < files + COUNT_OF(files); file++)
        definitions_parse(&report->known_findings, file->text, &(struct definitions_source){.file = file->name},
                          problems);
    const struct definitions *known = &report->known_findings, *own = vocabulary_definitions(report->vocabulary);
    struct clause *clauses = allocate(known->count + own->count + 1, sizeof *clauses), *next = clauses;
    for (size_t i = 0; i < known->count; i++)
        if (known->items[i].kind >= DEFINITION_FINDING && !defines_finding(own, known->items[i].name))
            *is_sound &= read_clause(next++, &known->items[i], problems);
    for (size_t i = 0; i < own->count; i++)
        if (own->items[i].kind >= DEFINITION_FINDING && (*is_sound &= read_clause(next++, &own->items[i], problems)))
            warn_if_unbound(report->vocabulary, next - 1, problems);
    return clauses;
}

bool report_add_findings(struct report *report, struct problems *problems)
{
    bool is_sound = true;
    OWNED struct clause *clauses = read_clauses(report, &is_sound, problems);
    check_ranks(&(struct subject){.report = report});
    check_launches(&(struct subject){.report = report});
    for (size_t i = 0; i < report->kernels.count && i < KERNELS_EXAMINED && is_sound; i++) {
        const struct group *group = report->kernels.items[i];
        if (report_share(report, group) < LEAST_SHARE_PERCENT || kernel_is_runtimes_own(group->name))
            continue;
        struct shape *shape = main_shape(group);
        for (const struct clause *clause = clauses; clause->line; clause++)
            if (clause->line->kind == DEFINITION_FINDING)
                try_finding(&(struct subject){report, group, shape, false}, clause);
    }
    for (struct clause *clause = clauses; clause->line; clause++)
        condition_destroy(&clause->condition);
    return is_sound;
}
