/* A MuMMI run from the "run" members of an output folder's process.json files. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "cli/extras/mummi/mummi.h"
#include "cli/results/runs/description.h"
#include "common/memory.h"
#include "common/text.h"

enum { POWER_COUNT = 3 };

/* In the order of MUMMI_POWER_SYS and the two after it. */
static const char *const power_domains[POWER_COUNT] = {"system", "cpu", "memory"};

struct mean {
    long double sum;
    size_t count;
};

/* One rank in one replay pass: its processes' counts added up, and the other figures from the one that ran longest,
 * which is the wrapper script if there is one. */
struct rank_total {
    long double counts[MUMMI_EVENT_COUNT];
    bool has_count[MUMMI_EVENT_COUNT];
    double seconds, frequency, threads;
    int64_t pass;
    bool is_partial;
};

/* One host in one replay pass, from the process that read its meters longest. 0 watts are none. */
struct host_power {
    double seconds;
    double watts[POWER_COUNT];
};

struct totals {
    struct string_map ranks; /* -> struct rank_total * */
    struct string_map hosts; /* -> struct host_power * */
    int64_t job_size;
};

static void *entry_for(struct string_map *map, const void *key, size_t key_size, size_t size)
{
    struct string_map_entry *entry = string_map_insert(map, key, key_size, NULL);
    if (!entry->pointer)
        entry->pointer = allocate(1, size);
    return entry->pointer;
}

static void destroy_entries(struct string_map *map)
{
    for (size_t i = 0; i < map->count; i++)
        free(map->entries[i].pointer);
    string_map_destroy(map);
}

static double number_in(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static void add_counts(struct rank_total *rank, json_t *counters)
{
    const char *name;
    json_t *count;
    json_object_foreach (counters, name, count) {
        for (size_t event = 0; event < MUMMI_EVENT_COUNT; event++) {
            if (strcasecmp(name, mummi_events[event]) == 0 && json_is_integer(count)) {
                rank->counts[event] += json_integer_value(count);
                rank->has_count[event] = true;
            }
        }
    }
}

static void add_power(struct totals *totals, const struct process *process, const json_t *run)
{
    const json_t *energy = json_object_get(run, "energy");
    if (!energy)
        return;
    int64_t key[] = {(int64_t)(intptr_t)process->host, process->replay_pass};
    struct host_power *host = entry_for(&totals->hosts, key, sizeof key, sizeof *host);
    if (number_in(run, "seconds") < host->seconds)
        return;
    host->seconds = number_in(run, "seconds");
    for (size_t i = 0; i < POWER_COUNT; i++)
        host->watts[i] = number_in(json_object_get(energy, power_domains[i]), "watts");
}

static void add_readings(struct totals *totals, const struct process *process, const json_t *run)
{
    int64_t key[] = {process->rank, process->replay_pass};
    struct rank_total *rank = entry_for(&totals->ranks, key, sizeof key, sizeof *rank);
    rank->pass = process->replay_pass;
    rank->is_partial |= !json_is_number(json_object_get(run, "seconds"));
    add_counts(rank, json_object_get(run, "counters"));
    if (number_in(run, "seconds") >= rank->seconds) {
        rank->seconds = number_in(run, "seconds");
        rank->frequency = number_in(run, "frequency_ghz");
        rank->threads = number_in(run, "openmp_threads");
    }
    add_power(totals, process, run);
    totals->job_size = process->ranks > totals->job_size ? process->ranks : totals->job_size;
}

static void add_process(struct totals *totals, const struct process *process)
{
    json_t *run = run_member_load(process);
    if (run)
        add_readings(totals, process, run);
    json_decref(run);
}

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
static struct cell mean_seconds(const struct totals *totals)
{
    struct string_map passes = {0};
    for (size_t i = 0; i < totals->ranks.count; i++) {
        const struct rank_total *rank = totals->ranks.entries[i].pointer;
        if (!rank->is_partial) {
            double *longest = entry_for(&passes, &rank->pass, sizeof rank->pass, sizeof *longest);
            *longest = fmax(*longest, rank->seconds);
        }
    }
    struct mean seconds = {0};
    for (size_t i = 0; i < passes.count; i++)
        mean_add(&seconds, *(const double *)passes.entries[i].pointer, true);
    destroy_entries(&passes);
    return mean_cell(seconds);
}

/* Returns how many ranks were left out as partial. */
static size_t average(const struct totals *totals, struct mummi_run *run)
{
    struct mean counts[MUMMI_EVENT_COUNT] = {{0}}, figures[MUMMI_FIGURE_COUNT] = {{0}};
    size_t partial = 0;
    for (size_t i = 0; i < totals->ranks.count; i++) {
        const struct rank_total *rank = totals->ranks.entries[i].pointer;
        partial += rank->is_partial;
        for (size_t event = 0; event < MUMMI_EVENT_COUNT; event++)
            mean_add(&counts[event], rank->counts[event], rank->has_count[event] && !rank->is_partial);
        mean_add(&figures[MUMMI_FREQUENCY], rank->frequency, rank->frequency > 0);
        mean_add(&figures[MUMMI_NUM_OMPPN], rank->threads, rank->threads > 0);
    }
    for (size_t i = 0; i < totals->hosts.count; i++) {
        const struct host_power *host = totals->hosts.entries[i].pointer;
        for (size_t power = 0; power < POWER_COUNT; power++)
            mean_add(&figures[MUMMI_POWER_SYS + power], host->watts[power], host->watts[power] > 0);
    }
    mean_add(&figures[MUMMI_NUM_MPI], totals->job_size, totals->job_size > 0);
    for (size_t event = 0; event < MUMMI_EVENT_COUNT; event++)
        run->counts[event] = mean_cell(counts[event]);
    for (size_t figure = 0; figure < MUMMI_FIGURE_COUNT; figure++)
        run->figures[figure] = mean_cell(figures[figure]);
    run->seconds = mean_seconds(totals);
    return partial;
}

static void add_run(struct mummi_runs *runs, const struct process *first, const struct process *end, const char *path,
                    struct problems *problems)
{
    bool has_ranks = processes_have_ranks(first, (size_t)(end - first));
    struct totals totals = {.job_size = has_ranks ? NOT_GIVEN : 1};
    for (const struct process *process = first; process < end; process++)
        if (!has_ranks || process->rank != NOT_GIVEN)
            add_process(&totals, process);

    struct mummi_run run = {0};
    size_t partial = average(&totals, &run);
    if (partial > 0)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "%s: %zu rank%s ended before the totals were read, and the means leave %s out; run the job again",
                     path, partial, plural(partial), partial == 1 ? "it" : "them");
    if (partial < totals.ranks.count) {
        /* The key that ties the two rows together, short enough for a spreadsheet. */
        run.figures[MUMMI_FK_APFID] =
            (struct cell){.kind = CELL_COUNT, .count = (uint32_t)hash_bytes(first->run_id, strlen(first->run_id))};
        mummi_derive(&run);
        *APPEND(runs->items, runs->count) = run;
    }
    destroy_entries(&totals.ranks);
    destroy_entries(&totals.hosts);
}

bool mummi_read_folder(struct mummi_runs *runs, const char *path, enum runs which, struct problems *problems)
{
    struct output_folder folder = {0};
    size_t earlier = runs->count;
    bool is_read = output_folder_choose(&folder, &path, 1, which, problems);
    for (size_t first = 0, end = 0; is_read && first < folder.process_count; first = end) {
        while (end < folder.process_count && folder.processes[end].run == folder.processes[first].run)
            end++;
        add_run(runs, folder.processes + first, folder.processes + end, path, problems);
    }
    output_folder_release(&folder);
    if (is_read && runs->count == earlier)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s has no totals of a whole run; profile the program with --run-counters " MUMMI_PRESET, path);
    return runs->count > earlier;
}
