#include "cli/analysis/report/findings.h"

#include "cli/analysis/report/summary.h"
#include "cli/render/quantity.h"
#include "common/memory.h"
#include "common/text.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    KERNELS_EXAMINED = 20,
    LEAST_SHARE_PERCENT = 2,
    NAME_WIDTH = 40,
    UNEVEN_CHANNEL_FACTOR = 2,
    LEAST_CHANNEL_MEAN = 32,
    COALESCED_ACCESSES = 16, /* a wave's 64 lanes go through the L1 four at a time */
    LOW_OCCUPANCY_PERCENT = 25,
    FEW_LANES_PERCENT = 50,
    MANY_CONFLICTS_PERCENT = 20,
    NEAR_PEAK_PERCENT = 60,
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
    const struct shape *shape; /* the group's with the most time */
    bool *used_estimate;       /* by the check at hand; NULL for the whole run */
};

__attribute__((format(printf, 4, 5))) static void add_finding(const struct subject *subject, const char *kind,
                                                              double value, const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    if (subject->group && *subject->used_estimate)
        text_append(&text, " ~");
    if (subject->group && subject->group->flagged > 0)
        text_append(&text, " *");
    *APPEND(subject->report->findings, subject->report->finding_count) =
        (struct finding){kind, subject->group ? subject->group->name : NULL, text_release(&text), value};
}

/* NaN where there is none, which fails every comparison. */
static double metric_value(const struct subject *subject, const char *key)
{
    struct figure figure;
    if (!measure_figure(measures_find(&subject->report->measures, key, false), subject->group, &figure))
        return NAN;
    *subject->used_estimate |= figure.is_estimate;
    return (double)figure.value;
}

struct imbalance {
    const char *counter;
    size_t channel, channel_count;
    double greatest, mean, factor;
};

static struct imbalance channel_imbalance(const struct subject *subject, size_t index)
{
    const struct report *report = subject->report;
    const struct result_counter *counter = &report->description->counters[index];
    const struct device *device = subject->shape->device;
    struct imbalance result = {.counter = counter->name, .channel_count = counter->channel_count};
    /* A table of several GPU models has the channels of the largest. */
    if (device && device->l2_channels > 0 && device->l2_channels < result.channel_count)
        result.channel_count = device->l2_channels;
    struct group main_shape = {.shapes = (struct shape **)&subject->shape, .shape_count = 1};
    const struct aggregate *aggregate =
        report->kernels.aggregate ? report->kernels.aggregate : report->groups.aggregate;
    double *means = allocate(counter->channel_count, sizeof *means);
    bool is_measured = group_channels(aggregate, &main_shape, index, means);
    for (size_t i = 0; is_measured && i < result.channel_count; i++) {
        result.mean += means[i] / result.channel_count;
        if (means[i] > result.greatest) {
            result.greatest = means[i];
            result.channel = i;
        }
    }
    free(means);
    *subject->used_estimate |= subject->shape->counters[index].is_estimate;
    result.factor = result.mean >= LEAST_CHANNEL_MEAN ? result.greatest / result.mean : 0;
    return result;
}

/* An uneven counter that is small beside an even one, such as a few hits among many requests, slows nothing down. */
static void check_channels(const struct subject *subject)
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

static void check_coalescing(const struct subject *subject)
{
    double accesses = metric_value(subject, "l1_accesses_per_instruction");
    double writes = metric_value(subject, "l2_writes_per_store");
    if (accesses > 2 * COALESCED_ACCESSES)
        add_finding(subject, "uncoalesced", accesses,
                    "Uncoalesced access. A memory instruction makes %s L1 accesses, where neighbouring addresses need "
                    "%d. Let consecutive work-items touch consecutive elements.",
                    quantity(accesses, "").text, COALESCED_ACCESSES);
    else if (writes > 1.5 * COALESCED_ACCESSES)
        add_finding(subject, "uncoalesced", writes,
                    "Uncoalesced stores. A store makes %s L2 write requests, where neighbouring addresses need at most "
                    "%d. Let consecutive work-items write consecutive elements.",
                    quantity(writes, "").text, COALESCED_ACCESSES);
}

/* Around a short kernel, the clock counters also run through much of the profiler's own work. */
static bool cycles_outlast_kernel(const struct subject *subject)
{
    const struct device *device = subject->shape->device;
    double kernel_cycles = metric_value(subject, "mean_time") * (device ? device->clock_mhz / 1e3 : 0);
    return kernel_cycles > 0 && metric_value(subject, "cycles") > 2 * kernel_cycles;
}

static const char *describe_resources(const struct shape *shape, struct text *out)
{
    double grid = shape_attribute(shape, FIELD_GRID_SIZE), registers = shape_attribute(shape, FIELD_ARCH_VGPR);
    double lds = shape_attribute(shape, FIELD_LDS);
    if (!isnan(grid + registers + lds))
        text_format(out, " The kernel has %s work-items, %s vector registers and %s LDS per workgroup.",
                    quantity(grid, "").text, quantity(registers, "").text,
                    lds > 0 ? quantity(lds, "bytes").text : "no");
    return text_string(out);
}

static void check_waves(const struct subject *subject)
{
    const struct shape *shape = subject->shape;
    const struct device *device = shape->device;
    double occupancy = metric_value(subject, "occupancy"), wave_size = shape_attribute(shape, FIELD_WAVE_SIZE);
    if (device && shape->grid_size > 0 && shape->workgroup_size > 0 && wave_size > 0) {
        double workgroups = ceil((double)shape->grid_size / shape->workgroup_size);
        double waves = workgroups * ceil((double)shape->workgroup_size / wave_size);
        double simds = (double)device->compute_units * device->simd_per_cu;
        if (workgroups < device->compute_units || waves < simds) {
            add_finding(subject, "few-waves", waves,
                        "Too few waves. %s wave%s in %s workgroup%s cannot fill %u compute units with %s SIMDs. Give "
                        "each launch more work-items.",
                        quantity(waves, "").text, waves == 1 ? "" : "s", quantity(workgroups, "").text,
                        workgroups == 1 ? "" : "s", device->compute_units, quantity(simds, "").text);
            return;
        }
    }
    struct text resources = {0};
    if (occupancy < LOW_OCCUPANCY_PERCENT && !cycles_outlast_kernel(subject))
        add_finding(subject, "low-occupancy", occupancy,
                    "Low occupancy. Waves fill %s of the slots, which hides little latency.%s",
                    quantity(occupancy, "%").text, describe_resources(shape, &resources));
    text_destroy(&resources);
}

static void check_lanes(const struct subject *subject)
{
    const struct shape *shape = subject->shape;
    double lanes = metric_value(subject, "active_lanes"), wave_size = shape_attribute(shape, FIELD_WAVE_SIZE);
    if (shape->workgroup_size > 0 && shape->grid_size > shape->workgroup_size && shape->workgroup_size <= wave_size / 2)
        add_finding(subject, "small-workgroups", (double)shape->workgroup_size,
                    "Small workgroups. Each has %" PRIu64 " work-items, and a wave has %.0f"
                    " lanes. Make the size a multiple of that.",
                    shape->workgroup_size, wave_size);
    else if (lanes < FEW_LANES_PERCENT)
        add_finding(subject, "divergence", lanes,
                    "Idle lanes. Only %s of a wave's lanes are active in its vector instructions. Look for branches "
                    "that part neighbouring work-items.",
                    quantity(lanes, "%").text);
}

static void check_lds(const struct subject *subject)
{
    double rate = metric_value(subject, "lds_conflict_rate");
    if (rate >= MANY_CONFLICTS_PERCENT)
        add_finding(subject, "bank-conflicts", rate,
                    "Bank conflicts take %s of the LDS's busy cycles. Pad the rows of shared arrays by one element.",
                    quantity(rate, "%").text);
}

static void check_scratch(const struct subject *subject)
{
    double scratch = shape_attribute(subject->shape, FIELD_SCRATCH);
    if (scratch > 0)
        add_finding(subject, "scratch", scratch,
                    "Scratch memory. Each work-item keeps %s there: spilled registers, private arrays or a stack.",
                    quantity(scratch, "bytes").text);
}

static void check_bandwidth(const struct subject *subject)
{
    double share = metric_value(subject, "memory_bandwidth_of_peak");
    if (share >= NEAR_PEAK_PERCENT)
        add_finding(subject, "bandwidth-bound", share,
                    "Bound by memory. It moves %s, %s of the peak, so the gain lies in moving fewer bytes.",
                    quantity(metric_value(subject, "memory_bandwidth"), "GB/s").text, quantity(share, "%").text);
}

static void check_outlier(const struct subject *subject)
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

static void check_ranks(const struct subject *subject)
{
    const struct report *report = subject->report;
    const struct group **ranks = allocate(report->ranks.count, sizeof *ranks);
    size_t count = 0;
    for (size_t i = 0; i < report->ranks.count; i++)
        if (report->ranks.items[i]->rank >= 0 && report->ranks.items[i]->times.total_ns > 0)
            ranks[count++] = report->ranks.items[i];
    const struct group *slowest = count > 1 ? ranks[0] : NULL, *median = count > 1 ? ranks[count / 2] : NULL;
    free(ranks);
    if (!slowest || 100 * slowest->times.total_ns < SLOW_RANK_PERCENT * median->times.total_ns)
        return;
    const char *culprit = NULL;
    double excess = 0, factor = slowest->times.total_ns / median->times.total_ns;
    for (size_t i = 0; i < report->kernels.count && i < KERNELS_EXAMINED; i++) {
        const char *kernel = report->kernels.items[i]->name;
        double difference = kernel_time(slowest, kernel) - kernel_time(median, kernel);
        culprit = difference > excess ? kernel : culprit;
        excess = fmax(excess, difference);
    }
    char *name = culprit ? report_kernel_name(report, culprit, NAME_WIDTH) : NULL;
    char *place =
        name ? format_string(" The largest difference, %s, is in %s.", quantity(excess, "ns").text, name) : NULL;
    add_finding(subject, "slow-rank", factor,
                "Rank %s is slow. Its kernels take %s in %s calls, %.1f times the %s rank's %s in %s.%s", slowest->name,
                quantity(slowest->times.total_ns, "ns").text, quantity(slowest->calls, "").text, factor,
                count == 2 ? "other" : "median", quantity(median->times.total_ns, "ns").text,
                quantity(median->calls, "").text, place ? place : "");
    free(place);
    free(name);
}

static void check_launches(const struct subject *subject)
{
    const struct report *report = subject->report;
    const struct stretches *stretches = &report->stretches;
    const struct stretch *longest = &stretches->longest;
    if (stretches->dispatches == 0 || 100 * stretches->idle_ns < LAUNCH_BOUND_PERCENT * report->times.total_ns)
        return;
    char *rank =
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
    free(rank);
}

static const struct shape *main_shape(const struct group *group)
{
    const struct shape *best = group->shapes[0];
    for (size_t i = 1; i < group->shape_count; i++) {
        const struct shape *shape = group->shapes[i];
        if (shape->times.total_ns > best->times.total_ns ||
            (shape->times.total_ns == best->times.total_ns && shape->calls > best->calls))
            best = shape;
    }
    return best;
}

void findings_make(struct report *report)
{
    static void (*const kernel_checks[])(const struct subject *) = {check_coalescing, check_channels, check_lds,
                                                                    check_bandwidth,  check_waves,    check_lanes,
                                                                    check_scratch,    check_outlier};
    check_ranks(&(struct subject){.report = report});
    check_launches(&(struct subject){.report = report});
    for (size_t i = 0; i < report->kernels.count && i < KERNELS_EXAMINED; i++) {
        const struct group *group = report->kernels.items[i];
        if (report_share(report, group) < LEAST_SHARE_PERCENT || kernel_is_runtimes_own(group->name))
            continue;
        const struct shape *shape = main_shape(group);
        for (size_t j = 0; j < COUNT_OF(kernel_checks); j++)
            kernel_checks[j](&(struct subject){report, group, shape, &(bool){false}});
    }
}
