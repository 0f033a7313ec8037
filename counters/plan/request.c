#include "counters/plan/request.h"

#include <stdlib.h>
#include <string.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/text.h"
#include "common/text_file.h"
#include "counters/metrics/catalog.h"
#include "counters/metrics/counter_name.h"
#include "counters/plan/request_text.h"
#include "counters/plan/rocprof_input.h"
#include "counters/plan/user_presets.h"

enum { CPU_NAME_LIMIT = 64, UNKNOWN_NAME_LIMIT = 200 };

struct selection_spec selection_spec_copy(const struct selection_spec *spec, struct string_list *strings)
{
    return (struct selection_spec){
        .kernels = string_list_add(strings, spec->kernels),
        .exclude_kernels = string_list_add(strings, spec->exclude_kernels),
        .regions = string_list_add(strings, spec->regions),
        .dispatches = string_list_add(strings, spec->dispatches),
        .iterations = string_list_add(strings, spec->iterations),
        .gpus = string_list_add(strings, spec->gpus),
    };
}

static bool is_too_long(const char *filter)
{
    return filter && strlen(filter) > FILTER_LENGTH_LIMIT;
}

static bool check_filters(const struct selection_spec *spec, const char *origin, struct problems *problems)
{
    SCOPED(problems) found = {0};
    SCOPED(selection) selection = {0};
    if (is_too_long(spec->kernels) || is_too_long(spec->exclude_kernels) || is_too_long(spec->iterations) ||
        is_too_long(spec->gpus))
        problems_add(&found, PROBLEM_MISTAKE, NULL, "a filter is longer than %d characters", FILTER_LENGTH_LIMIT);
    else
        selection_create(&selection, spec, &found);
    for (size_t i = 0; i < found.count; i++)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s: %s", origin ? origin : "the request", found.items[i].text);
    return found.count == 0;
}

bool request_add_job(struct request *request, const struct selection_spec *selection, const char *origin,
                     struct problems *problems)
{
    if (request->job_count == REQUEST_JOB_LIMIT) {
        problems_add(problems, PROBLEM_MISTAKE, NULL, "the input has more than %d lines or jobs", REQUEST_JOB_LIMIT);
        return false;
    }
    if (!check_filters(selection, origin, problems))
        return false;
    struct request_job job = {selection_spec_copy(selection, &request->strings),
                              string_list_add(&request->strings, origin)};
    *APPEND(request->jobs, request->job_count) = job;
    return true;
}

void request_add_name(struct request *request, size_t job, const char *name, bool is_cpu, const char *origin)
{
    const struct request_name *last = request->name_count ? &request->names[request->name_count - 1] : NULL;
    bool has_same_origin = origin && last && last->origin && strcmp(last->origin, origin) == 0;
    struct request_name added = {.name = string_list_add(&request->strings, name), .is_cpu = is_cpu, .job = job};
    added.origin = has_same_origin ? last->origin : string_list_add(&request->strings, origin);
    *APPEND(request->names, request->name_count) = added;
    if (!is_cpu)
        return;
    for (size_t i = 0; i < request->cpu_event_count; i++)
        if (strcmp(request->cpu_events[i], name) == 0)
            return;
    *APPEND(request->cpu_events, request->cpu_event_count) = added.name;
}

bool request_names_papi(const char *name)
{
    return ascii_starts_with(name, "PAPI_") || strstr(name, "::");
}

/* Of either(a,b) it takes a. Returns whether all are PAPI's. */
static bool list_inputs(const struct expression *expression, int index, struct string_list *names)
{
    const struct expression_node *node = &expression->nodes[index];
    if (node->left >= 0)
        return list_inputs(expression, node->left, names) &&
               (node->right < 0 || node->operation == OPERATION_EITHER || list_inputs(expression, node->right, names));
    return node->operation == OPERATION_NUMBER ||
           request_names_papi(string_list_add(names, expression->names[node->name]));
}

bool request_find_cpu_events(const struct catalog *catalog, const char *name, struct string_list *events)
{
    if (request_names_papi(name))
        return string_list_add(events, name);
    const struct definition *metric = catalog_has(catalog, name) ? catalog_find(catalog, name) : NULL;
    if (!metric || metric->kind != DEFINITION_METRIC || !(strstr(metric->text, "PAPI_") || strstr(metric->text, "::")))
        return false;
    OWNED char *error = NULL;
    struct expression *expression = expression_create(metric->text, metric->dialect, &error);
    bool are_all_papis = expression && list_inputs(expression, expression->root, events);
    expression_destroy(expression);
    return are_all_papis;
}

char *request_explain_malformed(const char *name)
{
    return format_string("'%.*s' is not a counter; write NAME, NAME[3], NAME[*], BLOCK:13 or BLOCK[3]:13",
                         NAME_LENGTH_LIMIT, name);
}

static bool starts_with_block(const char *name)
{
    char block[BLOCK_NAME_SIZE] = "";
    size_t length = strcspn(name, "_[:");
    if (length < sizeof block)
        memcpy(block, name, length);
    return name[length] && (chip_is_block_name(block) || ascii_compare(block, "SQC") == 0);
}

bool request_is_basic(const struct request *request)
{
    for (size_t i = 0; i < request->name_count; i++) {
        const char *name = request->names[i].name;
        if (!request->names[i].is_cpu && (*name != ascii_upper(*name) || !starts_with_block(name)))
            return false;
    }
    return request->definitions.count == 0;
}

static const struct catalog *all_chips(struct request *request)
{
    if (!request->all_chips)
        request->all_chips = catalog_create(NULL, &request->definitions);
    return request->all_chips;
}

/* PAPI takes native events without a prefix too, so what resembles nothing of a GPU's is left for it to judge. */
static bool is_cpu_event(struct request *request, const char *word)
{
    struct counter_name name;
    double constant = 0;
    bool is_well_formed = counter_name_parse(word, &name);
    if ((is_well_formed && (name.is_raw || name.channels != CHANNELS_SUMMED)) || !*name.base ||
        chip_constant(&(struct chip){0}, word, &constant))
        return false;
    if (request->knows_cpu_event)
        return request->knows_cpu_event(word, request->papi_lib);
    return !catalog_find(all_chips(request), name.base) && !catalog_has_similar(all_chips(request), name.base);
}

/* Returns whether the name stands for CPU events alone. */
static bool add_cpu_events(struct request *request, size_t job, const char *name, const char *origin)
{
    SCOPED(string_list) events = {0};
    if (!request_find_cpu_events(all_chips(request), name, &events))
        return false;
    for (size_t i = 0; i < events.count; i++)
        request_add_name(request, job, events.items[i], true, origin);
    return true;
}

/* The planner expands a preset for each chip. Its CPU events are the same on all, and must be known sooner. */
static void add_preset(struct request *request, size_t job, const struct definition *preset, const char *origin)
{
    SCOPED(string_list) pending = {0};
    string_list_add(&pending, preset->name);
    request_add_name(request, job, preset->name, false, origin);
    for (size_t next = 0; next < pending.count && next < CPU_NAME_LIMIT; next++) {
        SCOPED(string_list) members = {0};
        catalog_preset_members(all_chips(request), catalog_find(all_chips(request), pending.items[next]), &members);
        for (size_t i = 0; i < members.count && request->cpu_event_count <= CPU_NAME_LIMIT; i++) {
            const struct definition *inner =
                strchr(members.items[i], '[') ? NULL : catalog_find(all_chips(request), members.items[i]);
            if (!add_cpu_events(request, job, members.items[i], origin) && inner && inner->kind == DEFINITION_PRESET)
                string_list_add_once(&pending, inner->name);
        }
    }
}

static bool is_users_own(const struct request *request, const char *name)
{
    for (size_t i = 0; i < request->definitions.count; i++)
        if (request->definitions.items[i].rank == RANK_USER && strcmp(request->definitions.items[i].name, name) == 0)
            return true;
    return false;
}

static void add_word(struct request *request, size_t job, const char *word, const char *origin,
                     struct problems *problems)
{
    /* The library's quick way, which loads no catalog. */
    bool looks_like_gpu = !request->knows_cpu_event && *word == ascii_upper(*word) && starts_with_block(word) &&
                          !user_preset_is_path(word);
    struct counter_name name;
    bool is_channel_or_raw = counter_name_parse(word, &name) &&
                             (name.channels != CHANNELS_SUMMED || (name.is_raw && chip_is_block_name(name.base)));
    if (request_names_papi(word) || looks_like_gpu || is_channel_or_raw) {
        request_add_name(request, job, word, request_names_papi(word), origin);
        return;
    }
    const struct definition *known = catalog_find(all_chips(request), word);
    if (!known && ++request->unknown_count > UNKNOWN_NAME_LIMIT) {
        /* Asking PAPI and the file system is slow, and no real list has this many names for them. */
        request_add_name(request, job, word, false, origin);
        return;
    }
    /* The user's file comes first, so that a name that pmctap learns later does not take its place. */
    if (!is_users_own(request, word) && user_preset_load(&request->definitions, word, problems)) {
        /* The catalog points into the definitions, which have just moved. */
        catalog_destroy(request->all_chips);
        request->all_chips = NULL;
        known = catalog_find(all_chips(request), word);
        if (!known)
            return;
    }
    if (known && known->kind == DEFINITION_PRESET)
        add_preset(request, job, known, origin);
    else if (!add_cpu_events(request, job, word, origin))
        request_add_name(request, job, word, !known && is_cpu_event(request, word), origin);
}

/* Returns the job for rocprofv3's NAME:device=N and cuts that ending off; for other words, `job`. */
static size_t find_device_job(struct request *request, size_t job, char *word, struct problems *problems)
{
    static const char qualifier[] = ":device=";
    char *ending = strstr(word, qualifier);
    uint64_t device = 0;
    if (!ending || request->has_fixed_passes || request_names_papi(word) ||
        !parse_decimal(ending + strlen(qualifier), &device))
        return job;
    struct selection_spec selection = request->jobs[job].selection;
    selection.gpus = ending + strlen(qualifier);
    *ending = '\0';
    return request_add_job(request, &selection, request->jobs[job].origin, problems) ? request->job_count - 1 : job;
}

void request_add_names(struct request *request, size_t job, const char *list, const char *origin,
                       struct problems *problems)
{
    SCOPED(string_list) words = {0};
    string_list_split(&words, list, " \t\n,;");
    for (size_t i = 0; i < words.count; i++) {
        if (request->name_count >= REQUEST_NAME_LIMIT || request->cpu_event_count > CPU_NAME_LIMIT ||
            (problems && problems->count > REQUEST_JOB_LIMIT)) {
            problems_add(problems, PROBLEM_MISTAKE, NULL,
                         "more than %d names, or more than %d that are no GPU counters; leaving out the rest",
                         REQUEST_NAME_LIMIT, CPU_NAME_LIMIT);
            break;
        }
        char *word = words.items[i];
        size_t own_job = find_device_job(request, job, word, problems);
        if (ascii_compare(word, "none") != 0)
            add_word(request, own_job, word, origin, problems);
    }
}

static bool joins_passes(const struct settings *settings)
{
    return settings_is(settings, SETTING_PASSES, "kernel") || settings_is(settings, SETTING_PASSES, "replay");
}

void request_add_list(struct request *request, const struct settings *settings, struct problems *problems)
{
    request->joins_passes = joins_passes(settings);
    request->is_default = !settings->given[SETTING_COUNTERS];
    bool only_samples = request->is_default && settings_flag(settings, SETTING_PC_SAMPLING);
    const char *list = only_samples ? "none" : settings_text(settings, SETTING_COUNTERS);
    if (request_add_job(request, &(struct selection_spec){0}, NULL, problems))
        request_add_names(request, request->job_count - 1, list, NULL, problems);
}

void request_check_rivals(const struct settings *settings, struct problems *problems)
{
    if (settings->given[SETTING_COUNTERS] && settings->given[SETTING_INPUT])
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "both --input and --counters are set; counting only what %s asks for",
                     settings->given[SETTING_INPUT]);
}

static void add_input_file(struct request *request, const char *path, struct problems *problems)
{
    static const char *const launchers_formats[] = {".xml", ".yaml", ".yml", ".json"};
    for (size_t i = 0; i < COUNT_OF(launchers_formats); i++) {
        if (has_extension(path, launchers_formats[i])) {
            problems_add(problems, PROBLEM_MISTAKE, NULL,
                         "%s: the library alone reads only rocprof's text input; use pmctap run -i or pmctap env -i",
                         path);
            return;
        }
    }
    OWNED char *text = text_file_read(path, INPUT_FILE_LIMIT, problems);
    if (text)
        rocprof_input_parse(request, text, path, problems);
}

struct request *request_create(const struct settings *settings, struct problems *problems)
{
    struct request *request = allocate(1, sizeof *request);
    request->joins_passes = joins_passes(settings);
    if (settings->given[SETTING_REQUEST]) {
        request_text_parse(request, settings->given[SETTING_REQUEST], problems);
    } else if (settings->given[SETTING_INPUT]) {
        request_check_rivals(settings, problems);
        add_input_file(request, settings->given[SETTING_INPUT], problems);
    } else {
        request_add_list(request, settings, problems);
    }
    catalog_destroy(request->all_chips);
    request->all_chips = NULL;
    return request;
}

void request_destroy(struct request *request)
{
    if (!request)
        return;
    catalog_destroy(request->all_chips);
    definitions_destroy(&request->definitions);
    string_list_destroy(&request->strings);
    free(request->cpu_events);
    free(request->jobs);
    free(request->names);
    free(request);
}

bool request_has_gpu_names(const struct request *request)
{
    for (size_t i = 0; i < request->name_count; i++)
        if (!request->names[i].is_cpu)
            return true;
    return false;
}
