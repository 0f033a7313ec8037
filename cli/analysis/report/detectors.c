#include "cli/analysis/report/detectors.h"

#include "cli/analysis/report/channel_figures.h"
#include "cli/render/quantity.h"
#include "common/memory.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>

enum {
    KERNELS_COMPARED = 20,
    NAME_WIDTH = 40,
    UNEVEN_CHANNEL_FACTOR = 2,
    LEAST_CHANNEL_MEAN = 32,
    OUTLIER_FACTOR = 10,
    OUTLIER_SHARE_PERCENT = 25,
    SLOW_RANK_PERCENT = 120,
    LAUNCH_BOUND_PERCENT = 10,
    WAITING_PERCENT = 10,
};

/* Counters of requests, which an even spread of addresses shares out evenly. Stalls and levels are never even. */
#define REQUEST_COUNTERS "@(TCC|GL2C)_@(REQ|RW_REQ|READ|WRITE|ATOMIC|HIT|MISS|EA?(0)_@(RD|WR)REQ)"

__attribute__((format(printf, 3, 4))) static void describe(struct finding *finding, double value, const char *format,
                                                           ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    finding->text = text_release(&text);
    finding->value = value;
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
    struct group alone = {.shapes = &subject->shape, .shape_count = 1};
    struct imbalance result = {counter->name, .channel_count = channels_of_gpus(&alone, counter->channel_count)};
    OWNED double *means = allocate(counter->channel_count, sizeof *means);
    bool is_measured = group_channels(report->kernels.aggregate, &alone, index, means);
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
static bool check_channels(struct subject *subject, struct finding *finding)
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
    if (!worst.counter || worst.greatest < largest_mean)
        return largest_mean > 0;
    finding->saving_ns = subject->shape->times.total_ns * (1 - 1 / worst.factor);
    describe(finding, worst.factor,
             "Uneven L2 channels. Channel %zu takes %s %s, %.1f times the mean of the %zu. Look for a stride "
             "that is a large power of two, or an address that all waves use.",
             worst.channel, quantity(worst.greatest, "").text, worst.counter, worst.factor, worst.channel_count);
    return true;
}

static bool check_waves(struct subject *subject, struct finding *finding)
{
    const struct shape *shape = subject->shape;
    const struct device *device = shape->device;
    double wave_size = attribute_mean(shape->attributes, FIELD_WAVE_SIZE);
    if (!(wave_size > 0) && device)
        wave_size = device->wave_size;
    if (!device || shape->grid_size == 0 || shape->workgroup_size == 0 || !(wave_size > 0))
        return false;
    double workgroups = ceil((double)shape->grid_size / shape->workgroup_size);
    double waves = workgroups * ceil((double)shape->workgroup_size / wave_size);
    double simds = (double)device->compute_units * device->simd_per_cu;
    if (workgroups < device->compute_units || waves < simds)
        describe(finding, waves,
                 "Too few waves. %s wave%s in %s workgroup%s cannot fill %u compute units with %s SIMDs. Give "
                 "each launch more work-items.",
                 quantity(waves, "").text, waves == 1 ? "" : "s", quantity(workgroups, "").text,
                 workgroups == 1 ? "" : "s", device->compute_units, quantity(simds, "").text);
    return true;
}

static bool check_outlier(struct subject *subject, struct finding *finding)
{
    const struct times *times = &subject->shape->times;
    if (times->distribution.count < 3 || subject->shape->mixed)
        return false;
    double median = (double)distribution_quantile(&times->distribution, 0.5);
    double longest = (double)distribution_quantile(&times->distribution, 1);
    double share = 100 * longest / finding->part->whole->times.total_ns;
    finding->saving_ns = longest - median;
    if (median > 0 && longest >= OUTLIER_FACTOR * median && share >= OUTLIER_SHARE_PERCENT)
        describe(finding, longest / median,
                 "One dispatch took %s, %s of the kernel's time; the median is %s. If that is a warm-up, leave it "
                 "out with --iterations 2-.",
                 quantity(longest, "ns").text, quantity(share, "%").text, quantity(median, "ns").text);
    return true;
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

static bool check_ranks(struct subject *subject, struct finding *finding)
{
    const struct report *report = subject->report;
    OWNED const struct group **ranks = allocate(report->ranks.count, sizeof *ranks);
    size_t count = 0;
    for (size_t i = 0; i < report->ranks.count; i++)
        if (report->ranks.items[i]->rank >= 0 && report->ranks.items[i]->times.total_ns > 0)
            ranks[count++] = report->ranks.items[i];
    if (count < 2 || 100 * ranks[0]->times.total_ns < SLOW_RANK_PERCENT * ranks[count / 2]->times.total_ns)
        return count >= 2;
    const struct group *slowest = ranks[0], *median = ranks[count / 2];
    const char *culprit = NULL;
    double excess = 0, factor = slowest->times.total_ns / median->times.total_ns;
    for (size_t i = 0; i < report->kernels.count && i < KERNELS_COMPARED; i++) {
        const char *kernel = report->kernels.items[i]->name;
        double difference = kernel_time(slowest, kernel) - kernel_time(median, kernel);
        culprit = difference > excess ? kernel : culprit;
        excess = fmax(excess, difference);
    }
    OWNED char *name = culprit ? report_kernel_name(report, culprit, NAME_WIDTH) : NULL;
    OWNED char *place =
        name ? format_string(" The largest difference, %s, is in %s.", quantity(excess, "ns").text, name) : NULL;
    finding->rank = count_cell((uint64_t)slowest->rank);
    finding->saving_ns = slowest->times.total_ns - median->times.total_ns;
    describe(finding, factor, "Rank %s is slow. Its kernels take %s in %s calls, %.1f times the %s rank's %s in %s.%s",
             slowest->name, quantity(slowest->times.total_ns, "ns").text, quantity(slowest->calls, "").text, factor,
             count == 2 ? "other" : "median", quantity(median->times.total_ns, "ns").text,
             quantity(median->calls, "").text, place ? place : "");
    return true;
}

static int compare_waiting(const void *left, const void *right)
{
    double a = (*(const struct process_split *const *)left)->split.waiting;
    double b = (*(const struct process_split *const *)right)->split.waiting;
    return (a > b) - (a < b);
}

static double excess_in(const struct process_split *late, const struct process_split *usual, enum wall_part part)
{
    return late->split.parts[part] - usual->split.parts[part];
}

/* The late rank is the one that hardly waits. It is alone in that if the next waits at least half as much longer as the
 * median does. */
static bool check_waiting(struct subject *subject, struct finding *finding)
{
    static const char *const places[WALL_PART_COUNT] = {
        [WALL_KERNELS] = "in kernels", [WALL_COPIES] = "in copies", [WALL_IDLE] = "on the host, with an idle GPU"};
    const struct breakdown *breakdown = &subject->report->breakdown;
    OWNED const struct process_split **ranks = allocate(breakdown->process_count, sizeof *ranks);
    size_t count = 0;
    for (size_t i = 0; i < breakdown->process_count; i++)
        if (breakdown->processes[i].has_mpi && breakdown->processes[i].rank.kind != CELL_EMPTY)
            ranks[count++] = &breakdown->processes[i];
    if (count < 2 || subject->report->description->has_field[FIELD_RUN])
        return false;
    qsort(ranks, count, sizeof *ranks, compare_waiting);
    const struct process_split *late = ranks[0], *usual = ranks[(count + 1) / 2];
    double lead = usual->split.waiting - late->split.waiting;
    double excess = lead - fmax(0, excess_in(late, usual, WALL_COUNTING)) -
                    fmax(0, late->split.starting_runtime - usual->split.starting_runtime);
    /* MPI's own start and end are neither waiting nor work. */
    double length = usual->split.wall - usual->split.rowless - usual->split.parts[WALL_COUNTING] -
                    usual->split.parts[WALL_MPI] + usual->split.waiting;
    if (!(excess > late->split.waiting) || 100 * excess < WAITING_PERCENT * length ||
        2 * (ranks[1]->split.waiting - late->split.waiting) < lead)
        return true;
    enum wall_part worst = WALL_KERNELS;
    for (enum wall_part part = 0; part < WALL_PART_COUNT; part++)
        worst = places[part] && excess_in(late, usual, part) > excess_in(late, usual, worst) ? part : worst;
    OWNED char *cause = 2 * excess_in(late, usual, worst) < excess
                            ? copy_string("")
                            : format_string(" It spends %s more %s.",
                                            quantity(excess_in(late, usual, worst), "ns").text, places[worst]);
    finding->rank = late->rank;
    finding->saving_ns = excess;
    describe(finding, excess,
             "Ranks wait for rank %" PRIu64 ". The %s rank's GPU idles for %s in MPI, and that of rank %" PRIu64
             " for %s.%s",
             late->rank.count, count == 2 ? "other" : "median", quantity(usual->split.waiting, "ns").text,
             late->rank.count, quantity(late->split.waiting, "ns").text, cause);
    return true;
}

static bool check_launches(struct subject *subject, struct finding *finding)
{
    const struct report *report = subject->report;
    const struct stretches *stretches = &report->stretches;
    const struct stretch *longest = &stretches->longest;
    /* Counting makes gaps of its own. */
    if (report->description->counter_count > 0)
        return false;
    if (stretches->dispatches == 0 || 100 * stretches->idle_ns < LAUNCH_BOUND_PERCENT * report->times.total_ns)
        return report->times.count > 0;
    finding->saving_ns = stretches->idle_ns;
    OWNED char *rank =
        longest->rank.kind == CELL_EMPTY ? copy_string("") : format_string(" of rank %" PRIu64, longest->rank.count);
    double length = (double)(longest->end_ns - longest->start_ns);
    describe(finding, (double)stretches->dispatches,
             "Launch-bound. The GPU idles for %s between %s short dispatches. In the longest stretch, dispatches "
             "%" PRIu64 "-%" PRIu64 "%s, it is busy for %s of %s. Fuse kernels, synchronize less often, or "
             "launch them as a graph.",
             quantity(stretches->idle_ns, "ns").text, quantity(stretches->dispatches, "").text, longest->first_id,
             longest->first_id + longest->count - 1, rank, quantity(100 * longest->busy_ns / length, "%").text,
             quantity(length, "ns").text);
    return true;
}

const struct detector *detector_find(const char *kind)
{
    static const struct detector detectors[] = {
        {"uneven-channels", false, check_channels}, {"few-waves", false, check_waves},
        {"outlier", false, check_outlier},          {"slow-rank", true, check_ranks},
        {"launch-bound", true, check_launches},     {"late-rank", true, check_waiting},
    };
    for (size_t i = 0; i < COUNT_OF(detectors); i++)
        if (strcmp(detectors[i].kind, kind) == 0)
            return &detectors[i];
    return NULL;
}
