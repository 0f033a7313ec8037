#include "preload/gpu/doubts.h"

#include <fnmatch.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "counters/gpu/driver.h"
#include "intercept/board.h"

static const struct {
    unsigned flag;
    const char *text;
} explanations[] = {
    {FLAG_SHARED_GPU,
     "several processes used one GPU at once, so those rows are flagged shared-gpu; only one user's running processes "
     "that all count there can take turns, so count in every rank, or give each a GPU of its own with "
     "ROCR_VISIBLE_DEVICES"},
    {FLAG_OTHER_TOOL,
     "another profiler in this process, such as rocprofv3 or torch.profiler, takes over the times or "
     "the counters of kernels, so those rows are flagged other-tool and those cells are empty; run one "
     "profiler at a time"},
    {FLAG_OVERFLOW,
     "this GPU's SQ counters have 32 bits, which some kernels ran long enough to overflow, so their rows "
     "are flagged overflow and those cells are empty; profile a smaller problem, with kernels under 20 ms"},
    {FLAG_DISABLED_UNITS,
     "this GPU has disabled WGPs, and aqlprofile may read a working one twice or not at all, so counts of WGPs are "
     "left empty and their rows flagged disabled-units, unless SQ_WAVES in the same pass equals the grid's waves; "
     "count SQ_WAVES beside them, in one pass"},
    {FLAG_CLOCK_SKEW,
     "the GPU's clock is over 1 ms off the host's, so those rows are flagged clock-skew; their durations "
     "hold, but their places in time are only the nearest possible; see pmctap doctor --self-test"},
    {FLAG_WAVES_DIFFER,
     "SQ_WAVES differs from the waves of the grid, so those rows are flagged waves-differ; something "
     "else, such as a desktop, may be using the GPU; see pmctap doctor --self-test"},
    {FLAG_PASSES_DIFFER,
     "some replayed kernels did not do the same in each run, as happens with atomics, clocks and races, so their rows "
     "are flagged passes-differ; each count was measured, but a ratio of two from different passes may be off"},
};

/* The most that one cycle adds to an SQ counter of one WGP: so much for the WGP, and so much for each wave on it. The
 * first pattern that matches holds. */
static const struct rate {
    const char *pattern;
    uint32_t for_wgp, for_wave;
} rates[] = {
    {"SQ_WAVES", 0, 0},
    {"SQ_BUSY_CYCLES", 1, 0},
    {"SQ_CYCLES", 1, 0},
    /* A wave has up to 64 lanes, and as many instructions in flight. */
    {"*LEVEL*", 0, 64},
    {"*ACCUM*", 0, 64},
    {"*THREAD*", 0, 64},
    {"SQ_INSTS_WAVE32", 0, 1},
    /* Each of four SIMDs issues up to two instructions of a kind. */
    {"SQ_INSTS_*", 8, 0},
    {"*", 0, 1},
};

/* Cards boost beyond the clock that the driver gives. */
static const double boost = 1.25;
enum { FASTEST_CLOCK_MHZ = 3200, CUS_PER_WGP = 2 };

/* One counter, in all of its instances. */
struct screened {
    uint32_t first_event, end_event;
    const struct rate *rate; /* NULL if it is too wide to overflow. */
    bool is_read_by_wgp;
    bool counts_waves;
};

struct screen {
    const uint32_t *first_sample;
    double cycles_per_ns;
    uint32_t waves_per_wgp;
    bool has_disabled_wgps;
    size_t count;
    struct screened counters[];
};

static const struct rate *rate_of(const char *name)
{
    const struct rate *rate = rates;
    while (fnmatch(rate->pattern, name, 0) != 0)
        rate++;
    return rate;
}

struct screen *screen_create(const struct pass *pass, const uint32_t *first_sample, const struct chip *chip,
                             uint32_t clock_mhz)
{
    if (!chip->needs_power_level)
        return NULL;
    struct screen *screen = allocate(1, sizeof *screen + pass->event_count * sizeof *screen->counters);
    screen->first_sample = first_sample;
    screen->cycles_per_ns = boost * (clock_mhz ? clock_mhz : FASTEST_CLOCK_MHZ) / 1000;
    screen->waves_per_wgp = CUS_PER_WGP * chip->device.max_waves_per_cu;
    screen->has_disabled_wgps = chip_has_disabled_wgps(chip);
    for (uint32_t i = 0; i < pass->event_count; i++) {
        const struct pass_event *event = &pass->events[i];
        if (i == 0 || event->instance <= event[-1].instance || strcmp(event->name, event[-1].name) != 0) {
            struct chip_block block;
            chip_find_block(chip, event->block, &block);
            screen->counters[screen->count++] = (struct screened){
                .first_event = i,
                .rate = block.has_32_bits ? rate_of(event->name) : NULL,
                .is_read_by_wgp = block.is_read_by_wgp,
                .counts_waves = strcmp(event->name, "SQ_WAVES") == 0,
            };
        }
        screen->counters[screen->count - 1].end_event = i + 1;
    }
    return screen;
}

struct summary {
    uint64_t sum;
    bool has_all_ones;
};

static struct summary summarise(const struct screen *screen, const struct screened *counter, const uint64_t *samples)
{
    struct summary summary = {0};
    for (uint32_t i = screen->first_sample[counter->first_event]; i < screen->first_sample[counter->end_event]; i++) {
        summary.sum += samples[i];
        summary.has_all_ones |= samples[i] == UINT32_MAX;
    }
    return summary;
}

/* 0 if the packet does not tell, as when the last workgroups are partial. */
static uint64_t waves_of(const struct submission *dispatch)
{
    uint32_t wave = dispatch->registers.wave_size;
    uint32_t group = dispatch->workgroup_size;
    if (wave == 0 || group == 0 || dispatch->grid_size % group != 0)
        return 0;
    return dispatch->grid_size / group * ((group + wave - 1) / wave);
}

static bool may_have_overflowed(const struct screen *screen, const struct rate *rate, const struct measurement *record)
{
    uint64_t waves = waves_of(&record->dispatch);
    uint64_t resident = waves > 0 && waves < screen->waves_per_wgp ? waves : screen->waves_per_wgp;
    uint64_t ns =
        record->end_ns ? record->end_ns - record->start_ns : record->complete_ns - record->dispatch.dispatch_ns;
    return (double)ns * screen->cycles_per_ns * (double)(rate->for_wgp + rate->for_wave * resident) > UINT32_MAX;
}

/* Whether the WGPs that were read are shown to have run the grid's waves, no more and no fewer. */
static bool check_waves(const struct screen *screen, struct measurement *record)
{
    uint64_t waves = waves_of(&record->dispatch);
    for (size_t i = 0; i < screen->count && waves > 0; i++) {
        if (!screen->counters[i].counts_waves)
            continue;
        uint64_t counted = summarise(screen, &screen->counters[i], record->values).sum;
        record->dispatch.flags |= counted != waves ? FLAG_WAVES_DIFFER : 0;
        return counted == waves;
    }
    return false;
}

/* Flags the record, and puts SAMPLE_UNMEASURED in the place of each event that cannot be believed. Zeros cannot if the
 * record comes with FLAG_POWER_LEVEL. Allocates nothing. */
static void screen_apply(const struct screen *screen, struct measurement *record)
{
    bool trusts_wgps = check_waves(screen, record) || !screen->has_disabled_wgps;
    for (const struct screened *counter = screen->counters; counter < screen->counters + screen->count; counter++) {
        struct summary summary = summarise(screen, counter, record->values);
        unsigned doubts = summary.sum == 0 ? record->dispatch.flags & FLAG_POWER_LEVEL : 0;
        if (counter->rate && (summary.has_all_ones || may_have_overflowed(screen, counter->rate, record)))
            doubts |= FLAG_OVERFLOW;
        if (counter->is_read_by_wgp && !trusts_wgps)
            doubts |= FLAG_DISABLED_UNITS;
        record->dispatch.flags |= doubts;
        for (uint32_t event = counter->first_event; doubts && event < counter->end_event; event++) {
            if (screen->first_sample[event] < screen->first_sample[event + 1])
                record->values[screen->first_sample[event]] = SAMPLE_UNMEASURED;
        }
    }
}

const char *doubts_prepare(struct doubts *doubts, const struct source_gpu *gpu, struct problems *problems)
{
    enum profiler_lock lock = driver_claim_counters(gpu->driver_id);
    struct chip whole;
    chip_describe(gpu->info.model.arch, &whole);
    /* The driver keeps one lock for a whole package, so on a partition its holder is most likely counting another. */
    if (lock == LOCK_BUSY && driver_is_partition(gpu->info.pci, 2 * gpu->info.model.xccs <= whole.device.xccs))
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "another process holds the driver's profiler lock, which all partitions of a GPU share; the "
                     "counts are right as long as it keeps to another partition");
    else
        doubts->has_other_profiler = lock == LOCK_BUSY;
    if (lock == LOCK_HELD && whole.lock_lifts_limiter)
        problems_add(
            problems, PROBLEM_NOTE, NULL,
            "pmctap holds the driver's profiler lock, for which drivers of 2026 switch off this GPU's Peak TOPS "
            "Limiter, so kernels may run at another speed than usual; for their usual times use --counters none");
    return profiler_lock_names[lock];
}

/* The level can change under a long run, as when another profiler that had set it ends. */
static bool has_wrong_power_level(struct doubts *doubts, const struct source_gpu *gpu, uint64_t now,
                                  struct problems *problems)
{
    if (doubts->power_checked_at == 0 || now >= doubts->power_checked_at + SECOND / 10) {
        doubts->power_checked_at = now;
        doubts->has_wrong_power_level = !driver_check_power_state(
            gpu->info.model.arch, gpu->info.pci, doubts->explained & FLAG_POWER_LEVEL ? NULL : problems);
    }
    return doubts->has_wrong_power_level;
}

static void tell_of_neighbours(struct doubts *doubts, struct problems *problems)
{
    if (!doubts->has_told_of_turns && board_has_company(doubts->neighbours.board)) {
        doubts->has_told_of_turns = true;
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "this process shares a GPU with another under pmctap, and their kernels take turns so that each "
                     "is counted alone");
    }
    if (!doubts->has_told_of_blindness && doubts->neighbours.is_blind) {
        doubts->has_told_of_blindness = true;
        problems_add(
            problems, PROBLEM_WARNING, NULL,
            "cannot tell whether other processes share this GPU, since neither file locks in /dev/shm nor System V "
            "semaphores work here, so their work may be in the counts unflagged; give each process a GPU of its own");
    }
}

void doubts_apply(struct doubts *doubts, const struct source_gpu *gpu, const struct screen *screen,
                  struct measurement *record, struct problems *problems)
{
    struct submission *dispatch = &record->dispatch;
    if (record->sample_count > 0 &&
        (doubts->has_other_profiler ||
         neighbours_were_there(&doubts->neighbours, dispatch->dispatch_ns, record->complete_ns)))
        dispatch->flags |= FLAG_SHARED_GPU;
    if (record->sample_count > 0)
        tell_of_neighbours(doubts, problems);
    if (record->sample_count > 0 && screen) {
        dispatch->flags |= has_wrong_power_level(doubts, gpu, record->complete_ns, problems) ? FLAG_POWER_LEVEL : 0;
        screen_apply(screen, record);
    }
    unsigned fresh = dispatch->flags & ~doubts->explained;
    doubts->explained |= fresh;
    for (size_t i = 0; fresh && i < COUNT_OF(explanations); i++) {
        if (fresh & explanations[i].flag)
            problems_add(problems, PROBLEM_WARNING, NULL, "%s", explanations[i].text);
    }
}
