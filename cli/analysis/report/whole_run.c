#include "cli/analysis/report/whole_run.h"

#include "cli/results/runs/choice.h"
#include "cli/results/runs/description.h"
#include "cli/results/runs/folder.h"
#include "common/memory.h"
#include "common/number_set.h"
#include "common/paths.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MEASURE_LIMIT = 512, NOT_COUNTED_LIMIT = 1024 };

static const struct {
    const char *member, *label;
} energy_domains[] = {{"system", "Node"}, {"cpu", "CPU"}, {"memory", "Memory"}, {"gpu", "GPU"}, {"apu", "APU"}};

static double number_in(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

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

/* What the processes of one rank, or one host, read in one pass of one run. */
struct gathered {
    char *owner;
    json_t *longest; /* the "run" of the one that ran longest, which is the wrapper script if there is one */
    json_t *counts;
};

static void gather(struct string_map *map, const struct process *process, const char *owner, json_t *totals)
{
    char *key = format_string("%zu %" PRId64 " %s", process->run, process->replay_pass, owner);
    struct string_map_entry *entry = string_map_insert(map, key, strlen(key), NULL);
    free(key);
    if (!entry->pointer)
        entry->pointer = allocate(1, sizeof(struct gathered));
    struct gathered *gathered = entry->pointer;
    if (!gathered->owner)
        *gathered = (struct gathered){copy_string(owner), .counts = json_object()};
    if (!gathered->longest || number_in(totals, "seconds") > number_in(gathered->longest, "seconds")) {
        json_decref(gathered->longest);
        gathered->longest = json_incref(totals);
    }
    const char *name;
    json_t *count;
    json_object_foreach (json_object_get(totals, "counters"), name, count) {
        json_int_t sum, earlier = json_integer_value(json_object_get(gathered->counts, name));
        if (json_is_integer(count) && !__builtin_add_overflow(earlier, json_integer_value(count), &sum))
            json_object_set_new(gathered->counts, name, json_integer(sum));
    }
}

static void add_rank(struct whole_run *run, const struct gathered *rank)
{
    add_reading(run, (struct run_measure){"run_time", "Run time", .unit = "s"}, rank->owner,
                number_in(rank->longest, "seconds"));
    if (number_in(rank->longest, "frequency_ghz") > 0)
        add_reading(run, (struct run_measure){"cpu_clock", "CPU clock", .unit = "GHz"}, rank->owner,
                    number_in(rank->longest, "frequency_ghz"));
    const char *name;
    json_t *count;
    json_object_foreach (rank->counts, name, count) {
        const char *unit = strcasecmp(name, "perf::TASK-CLOCK") == 0 ? "ns" : "";
        add_reading(run, (struct run_measure){(char *)name, (char *)name, unit, .adds_up = true}, rank->owner,
                    json_integer_value(count));
    }
    double instructions = number_in(rank->counts, "PAPI_TOT_INS"), cycles = number_in(rank->counts, "PAPI_TOT_CYC");
    if (instructions > 0 && cycles > 0)
        add_reading(
            run,
            (struct run_measure){"cpu_instructions_per_cycle", "Instructions per cycle", .unit = "instructions/cycle"},
            rank->owner, instructions / cycles);
}

static void add_host(struct whole_run *run, const struct gathered *host)
{
    static const struct {
        const char *member, *noun, *unit;
    } quantities[] = {{"joules", "energy", "J"}, {"watts", "power", "W"}};
    for (size_t i = 0; i < COUNT_OF(energy_domains); i++) {
        const json_t *domain = json_object_get(json_object_get(host->longest, "energy"), energy_domains[i].member);
        for (size_t j = 0; j < COUNT_OF(quantities) && json_is_number(json_object_get(domain, quantities[j].member));
             j++) {
            struct run_measure measure = {format_string("%s_%s", energy_domains[i].member, quantities[j].noun),
                                          format_string("%s %s", energy_domains[i].label, quantities[j].noun),
                                          quantities[j].unit, .is_per_host = true, .adds_up = true};
            add_reading(run, measure, host->owner, number_in(domain, quantities[j].member));
            free(measure.key);
            free(measure.label);
        }
    }
}

static void add_all(struct whole_run *run, struct string_map *map,
                    void (*add)(struct whole_run *, const struct gathered *))
{
    for (size_t i = 0; i < map->count; i++) {
        struct gathered *gathered = map->entries[i].pointer;
        add(run, gathered);
        json_decref(gathered->longest);
        json_decref(gathered->counts);
        free(gathered->owner);
        free(gathered);
    }
    string_map_destroy(map);
}

static void read_process(struct whole_run *run, const struct process *process, struct string_map *ranks,
                         struct string_map *hosts)
{
    json_t *description = description_load(process), *totals = json_object_get(description, "run");
    const json_t *missing = json_object_get(description, "not_counted");
    for (size_t i = 0; i < json_array_size(missing) && run->not_counted.count < NOT_COUNTED_LIMIT; i++) {
        const char *name = json_string_value(json_object_get(json_array_get(missing, i), "name"));
        if (name)
            string_list_add_once(&run->not_counted, name);
    }
    if (json_is_number(json_object_get(totals, "seconds"))) {
        char *rank = process->rank == NOT_GIVEN ? copy_string("") : format_string("%" PRId64, process->rank);
        gather(ranks, process, rank, totals);
        free(rank);
        if (json_object_get(totals, "energy"))
            gather(hosts, process, process->host, totals);
    } else if (totals) {
        run->unfinished++;
    }
    json_decref(description);
}

void whole_run_read(struct whole_run *run, const char *path, const struct settings *settings)
{
    *run = (struct whole_run){0};
    struct output_folder folder = {0};
    struct number_set selected = {0};
    struct string_map ranks = {0}, hosts = {0};
    bool is_read = is_directory(path) && output_folder_choose(&folder, &path, 1, runs_asked_for(settings), NULL);
    number_set_parse(&selected, settings_text(settings, SETTING_RANKS));
    bool has_ranks = processes_have_ranks(folder.processes, folder.process_count);
    for (size_t i = 0; is_read && i < folder.process_count; i++) {
        const struct process *process = &folder.processes[i];
        if ((process->rank != NOT_GIVEN) == has_ranks && number_set_contains(&selected, has_ranks ? process->rank : 0))
            read_process(run, process, &ranks, &hosts);
    }
    add_all(run, &ranks, add_rank);
    add_all(run, &hosts, add_host);
    number_set_destroy(&selected);
    output_folder_release(&folder);
}

void whole_run_release(struct whole_run *run)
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
    struct run_summary summary = {.least = measure->readings, .greatest = measure->readings};
    for (size_t i = 0; i < measure->reading_count; i++) {
        const struct run_reading *reading = &measure->readings[i];
        summary.total += reading->value;
        summary.least = reading->value < summary.least->value ? reading : summary.least;
        summary.greatest = reading->value > summary.greatest->value ? reading : summary.greatest;
    }
    summary.mean = summary.total / measure->reading_count;
    return summary;
}

const struct run_reading *run_measure_find(const struct run_measure *measure, const char *owner)
{
    const struct string_map_entry *entry = measure ? string_map_find(&measure->by_owner, owner, strlen(owner)) : NULL;
    return entry ? &measure->readings[entry - measure->by_owner.entries] : NULL;
}
