#include "cli/analysis/report/whole_run.h"

#include "cli/results/runs/owner_totals.h"
#include "common/memory.h"
#include "common/paths.h"

#include <inttypes.h>
#include <math.h>

enum { MEASURE_LIMIT = 512, NOT_COUNTED_LIMIT = 1024 };

static const struct {
    const char *member, *label;
} energy_domains[] = {{"system", "Node"}, {"cpu", "CPU"}, {"memory", "Memory"}, {"gpu", "GPU"}, {"apu", "APU"}};

const struct run_measure *whole_run_find(const struct whole_run *run, const char *key)
{
    for (size_t i = 0; i < run->measure_count; i++)
        if (strcmp(run->measures[i].key, key) == 0)
            return &run->measures[i];
    return NULL;
}

/* Copies the strings of `wanted` if it is new. */
static void add_reading(struct whole_run *run, struct run_measure wanted, const char *owner, long double value)
{
    const struct run_measure *found = whole_run_find(run, wanted.key);
    if (!found && run->measure_count == MEASURE_LIMIT)
        return;
    struct run_measure *measure =
        found ? &run->measures[found - run->measures] : APPEND(run->measures, run->measure_count);
    if (!found) {
        *measure = wanted;
        measure->key = copy_string(wanted.key);
        measure->label = copy_string(wanted.label);
    }
    bool is_new;
    const struct string_map_entry *entry = string_map_insert(&measure->by_owner, owner, strlen(owner), &is_new);
    if (is_new)
        APPEND(measure->readings, measure->reading_count)->owner = entry->key;
    struct run_reading *reading = &measure->readings[entry - measure->by_owner.entries];
    reading->value += (value - reading->value) / ++reading->passes;
}

static double count_of(const struct owner_totals *rank, const char *event)
{
    const struct string_map_entry *entry = string_map_find(&rank->counts, event, strlen(event));
    return entry ? (double)entry->number : 0;
}

static void add_rank(struct whole_run *run, const struct owner_totals *rank)
{
    const struct process *process = rank->longest;
    OWNED char *owner = process->rank == NOT_GIVEN ? copy_string("") : format_string("%" PRId64, process->rank);
    add_reading(run, (struct run_measure){"run_time", "Run time", .unit = "s"}, owner,
                totals_value(process->totals.seconds));
    double clock = totals_value(process->totals.frequency_ghz);
    if (clock > 0)
        add_reading(run, (struct run_measure){"cpu_clock", "CPU clock", .unit = "GHz"}, owner, clock);
    for (size_t i = 0; i < rank->counts.count; i++) {
        char *name = rank->counts.entries[i].key;
        const char *unit = strcasecmp(name, "perf::TASK-CLOCK") == 0 ? "ns" : "";
        add_reading(run, (struct run_measure){name, name, unit, .adds_up = true}, owner,
                    rank->counts.entries[i].number);
    }
    double instructions = count_of(rank, "PAPI_TOT_INS"), cycles = count_of(rank, "PAPI_TOT_CYC");
    if (instructions > 0 && cycles > 0)
        add_reading(
            run,
            (struct run_measure){"cpu_instructions_per_cycle", "Instructions per cycle", .unit = "instructions/cycle"},
            owner, instructions / cycles);
}

static void add_host(struct whole_run *run, const struct process *process)
{
    for (size_t i = 0; i < COUNT_OF(energy_domains); i++) {
        struct energy_use use = process_energy(process, energy_domains[i].member);
        const struct {
            struct cell value;
            const char *noun, *unit;
        } quantities[] = {{use.joules, "energy", "J"}, {use.watts, "power", "W"}};
        for (size_t j = 0; j < COUNT_OF(quantities) && quantities[j].value.kind != CELL_EMPTY; j++) {
            OWNED char *key = format_string("%s_%s", energy_domains[i].member, quantities[j].noun);
            OWNED char *label = format_string("%s %s", energy_domains[i].label, quantities[j].noun);
            add_reading(run, (struct run_measure){key, label, quantities[j].unit, .is_per_host = true, .adds_up = true},
                        process->host, totals_value(quantities[j].value));
        }
    }
}

void whole_run_gather(struct whole_run *run, const struct results_description *description,
                      const struct settings *settings)
{
    const struct process *processes = description->processes;
    bool is_table = !is_directory(description->path) &&
                    (has_extension(description->path, ".csv") || has_extension(description->path, ".csv.gz"));
    size_t count = is_table ? 0 : description->process_count;
    SCOPED(number_set) selected = {0};
    number_set_parse(&selected, settings_text(settings, SETTING_RANKS));
    for (size_t i = 0; i < count; i++) {
        const struct process *process = &processes[i];
        bool is_selected = number_set_contains(&selected, process->rank == NOT_GIVEN ? 0 : process->rank);
        for (size_t j = 0; is_selected && j < process->uncounted_count && run->not_counted.count < NOT_COUNTED_LIMIT;
             j++)
            string_list_add_once(&run->not_counted, process->uncounted[j].name);
    }
    SCOPED(gathered_totals) ranks = totals_gather(processes, count, TOTALS_OF_RANKS, &selected);
    SCOPED(gathered_totals) hosts = totals_gather(processes, count, TOTALS_OF_HOSTS, &selected);
    for (size_t i = 0; i < ranks.count; i++) {
        run->unfinished += ranks.items[i].unread;
        if (owner_totals_are_read(&ranks.items[i]))
            add_rank(run, &ranks.items[i]);
    }
    for (size_t i = 0; i < hosts.count; i++)
        add_host(run, hosts.items[i].longest);
}

void whole_run_destroy(struct whole_run *run)
{
    for (struct run_measure *measure = run->measures; measure && measure < run->measures + run->measure_count;
         measure++) {
        free(measure->key);
        free(measure->label);
        free(measure->readings);
        string_map_destroy(&measure->by_owner);
    }
    free(run->measures);
    string_list_destroy(&run->not_counted);
}

struct run_summary run_measure_summary(const struct run_measure *measure)
{
    struct run_summary summary = {.least = INFINITY, .greatest = -INFINITY};
    for (size_t i = 0; i < measure->reading_count; i++) {
        summary.total += measure->readings[i].value;
        summary.least = fminl(summary.least, measure->readings[i].value);
        summary.greatest = fmaxl(summary.greatest, measure->readings[i].value);
    }
    summary.mean = summary.total / measure->reading_count;
    return summary;
}

const struct run_reading *run_measure_find(const struct run_measure *measure, const char *owner)
{
    const struct string_map_entry *entry = measure ? string_map_find(&measure->by_owner, owner, strlen(owner)) : NULL;
    return entry ? &measure->readings[entry - measure->by_owner.entries] : NULL;
}
