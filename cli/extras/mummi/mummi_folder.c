/* A MuMMI run from the totals of an output folder's processes. */
#include <strings.h>
#include <sys/param.h>

#include "cli/extras/mummi/mummi.h"
#include "cli/results/runs/owner_totals.h"
#include "common/memory.h"
#include "common/text.h"
#include "record/result.h"

enum { POWER_COUNT = 3 };

/* In the order of MUMMI_POWER_SYS and the two after it. */
static const char *const power_domains[POWER_COUNT] = {"system", "cpu", "memory"};

struct mean {
    long double sum;
    size_t count;
};

static void mean_add(struct mean *mean, long double value, bool is_measured)
{
    mean->sum += is_measured ? value : 0;
    mean->count += is_measured;
}

static struct cell mean_cell(struct mean mean)
{
    return mean.count > 0 ? exact_cell(mean.sum / mean.count) : (struct cell){.kind = CELL_EMPTY};
}

/* A pass takes as long as its slowest rank. */
static struct cell mean_seconds(const struct gathered_totals *ranks)
{
    struct string_map slowest = {0};
    for (const struct owner_totals *rank = ranks->items; rank < ranks->items + ranks->count; rank++) {
        if (rank->unread > 0)
            continue;
        const struct cell *seconds = &rank->longest->totals.seconds;
        void **longest = &string_map_insert(&slowest, &rank->longest->replay_pass, sizeof(int64_t), NULL)->pointer;
        if (!*longest || cell_value(seconds) > cell_value(*longest))
            *longest = (void *)seconds;
    }
    struct mean seconds = {0};
    for (size_t i = 0; i < slowest.count; i++)
        mean_add(&seconds, cell_value(slowest.entries[i].pointer), true);
    string_map_destroy(&slowest);
    return mean_cell(seconds);
}

static void add_figure(struct mean *mean, struct cell figure)
{
    mean_add(mean, totals_value(figure), totals_value(figure) > 0);
}

static void add_counts(struct mean counts[MUMMI_EVENT_COUNT], const struct string_map *sums)
{
    for (size_t i = 0; i < sums->count; i++)
        for (size_t event = 0; event < MUMMI_EVENT_COUNT; event++)
            mean_add(&counts[event], sums->entries[i].number,
                     strcasecmp(sums->entries[i].key, mummi_events[event]) == 0);
}

/* Returns how many ranks were left out as partial. */
static size_t average(const struct gathered_totals *ranks, const struct gathered_totals *hosts, struct mummi_run *run)
{
    struct mean counts[MUMMI_EVENT_COUNT] = {{0}}, figures[MUMMI_FIGURE_COUNT] = {{0}};
    size_t partial = 0;
    int64_t job_size = 0;
    for (size_t i = 0; i < ranks->count; i++) {
        const struct process *process = ranks->items[i].longest;
        partial += ranks->items[i].unread > 0;
        if (ranks->items[i].unread == 0)
            add_counts(counts, &ranks->items[i].counts);
        add_figure(&figures[MUMMI_FREQUENCY], process->totals.frequency_ghz);
        add_figure(&figures[MUMMI_NUM_OMPPN], process->totals.openmp_threads);
        job_size = MAX(job_size, MAX(process->ranks, process->rank == NOT_GIVEN));
    }
    for (size_t i = 0; i < hosts->count; i++)
        for (size_t power = 0; power < POWER_COUNT; power++)
            add_figure(&figures[MUMMI_POWER_SYS + power],
                       process_energy(hosts->items[i].longest, power_domains[power]).watts);
    add_figure(&figures[MUMMI_NUM_MPI], count_cell(job_size));
    for (size_t event = 0; event < MUMMI_EVENT_COUNT; event++)
        run->counts[event] = mean_cell(counts[event]);
    for (size_t figure = 0; figure < MUMMI_FIGURE_COUNT; figure++)
        run->figures[figure] = mean_cell(figures[figure]);
    run->seconds = mean_seconds(ranks);
    return partial;
}

static void add_run(struct mummi_runs *runs, const struct process *first, const struct process *end, const char *path,
                    struct problems *problems)
{
    struct gathered_totals ranks = totals_gather(first, end - first, TOTALS_OF_RANKS, NULL);
    struct gathered_totals hosts = totals_gather(first, end - first, TOTALS_OF_HOSTS, NULL);
    struct mummi_run run = {0};
    size_t partial = average(&ranks, &hosts, &run);
    if (partial > 0)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "%s: %zu rank%s ended before the totals were read, and the means leave %s out; run the job again",
                     path, partial, plural(partial), partial == 1 ? "it" : "them");
    if (partial < ranks.count) {
        /* The key that ties the two rows together, short enough for a spreadsheet. */
        run.figures[MUMMI_FK_APFID] = count_cell((uint32_t)hash_bytes(first->run_id, strlen(first->run_id)));
        mummi_derive(&run);
        *APPEND(runs->items, runs->count) = run;
    }
    gathered_totals_destroy(&ranks);
    gathered_totals_destroy(&hosts);
}

bool mummi_take_totals(struct mummi_runs *runs, const struct results_description *result, struct problems *problems)
{
    const struct process *processes = result->processes;
    size_t earlier = runs->count;
    for (size_t first = 0, end = 0; first < result->process_count; first = end) {
        while (end < result->process_count && processes[end].run == processes[first].run)
            end++;
        add_run(runs, processes + first, processes + end, result->path, problems);
    }
    if (runs->count == earlier)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s has no totals of a whole run; profile the program with --run-counters " MUMMI_PRESET,
                     result->path);
    return runs->count > earlier;
}
