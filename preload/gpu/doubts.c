#include "preload/gpu/doubts.h"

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
};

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
