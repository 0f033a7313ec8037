#include "cli/launch/request/prepared_request.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/formats/definitions/definition_files.h"
#include "cli/formats/definitions/installed_rocm.h"
#include "cli/launch/request/input_file.h"
#include "cli/launch/request/sampling_check.h"
#include "cli/launch/request/visible_gpus.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/output_path.h"
#include "common/string_list.h"
#include "counters/cpu/papi.h"
#include "counters/cpu/run_counters.h"
#include "counters/metrics/catalog.h"
#include "counters/metrics/counter_name.h"
#include "counters/plan/request_text.h"

enum { UNKNOWN_NAME_LIMIT = 20, TRIED_CHIP_LIMIT = 64 };

/* A bare name is the loader's to find. */
static void settle_library(struct settings *settings, enum setting setting, struct problems *problems)
{
    const char *path = settings->given[setting];
    if (!path || !strchr(path, '/'))
        return;
    if (access(path, R_OK) != 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "--%s: cannot read %s: %s; name the library's file, or leave the option out to have it searched",
                     setting_specs[setting].option, path, strerror(errno));
    OWNED char *absolute = absolute_path(path);
    settings_set(settings, setting, absolute, problems);
}

static void check_other_settings(struct settings *settings, struct problems *problems)
{
    settle_library(settings, SETTING_PAPI_LIB, problems);
    settle_library(settings, SETTING_AQLPROFILE_LIB, problems);
    free(output_path_expand(settings_text(settings, SETTING_OUTPUT), &(struct output_values){0}, problems));
    if (settings->given[SETTING_RUN_COUNTERS])
        run_counters_check(settings->given[SETTING_RUN_COUNTERS], settings->given[SETTING_PAPI_LIB], problems);
}

static struct request *read_request(const struct settings *settings, bool as_rocprof, struct problems *problems)
{
    struct request *request = allocate(1, sizeof *request);
    request->has_fixed_passes = request->channels_span_xccs = as_rocprof;
    request->knows_cpu_event = cpu_event_is_known;
    request->papi_lib = settings_text(settings, SETTING_PAPI_LIB);
    if (as_rocprof)
        definitions_add_rocprofs(&request->definitions, problems);
    if (settings->given[SETTING_DEFINITIONS])
        definition_file_read(&request->definitions, settings->given[SETTING_DEFINITIONS], problems);

    request_check_rivals(settings, problems);
    if (settings->given[SETTING_INPUT])
        input_file_read(request, settings->given[SETTING_INPUT], problems);
    else if (settings->given[SETTING_REQUEST] && !settings->given[SETTING_COUNTERS] && !as_rocprof)
        request_text_parse(request, settings->given[SETTING_REQUEST], problems);
    else if (as_rocprof)
        request_add_job(request, &(struct selection_spec){0}, NULL, problems);
    else
        request_add_list(request, settings, problems);

    catalog_destroy(request->all_chips);
    request->all_chips = NULL;
    request->papi_lib = NULL;
    return request;
}

static bool same_chip(const struct device *a, const struct device *b)
{
    return strcmp(a->arch, b->arch) == 0 && a->compute_units == b->compute_units && a->xccs == b->xccs;
}

static void add_chip(struct prepared_request *prepared, const struct chip *chip)
{
    for (size_t i = 0; i < prepared->chip_count; i++)
        if (same_chip(&prepared->chips[i].device, &chip->device))
            return;
    struct chip *added = APPEND(prepared->chips, prepared->chip_count);
    *added = *chip;
    added->assumes_blocks = true;
}

static void find_chips(struct prepared_request *prepared, const struct settings *settings, struct problems *problems)
{
    if (!settings->given[SETTING_ARCH]) {
        SCOPED(visible_gpus) gpus = visible_gpus_find(KFD_TOPOLOGY_NODES);
        for (size_t i = 0; i < gpus.count; i++)
            add_chip(prepared, &gpus.items[i].chip);
        return;
    }
    SCOPED(string_list) names = {0};
    string_list_split(&names, settings->given[SETTING_ARCH], ", ");
    OWNED char *known = chip_known_arch_list();
    for (size_t i = 0; i < names.count; i++) {
        struct chip chip;
        /* Definitions, the user's or ROCm's, may bring a chip that is newer than pmctap. */
        if (chip_describe(names.items[i], &chip) || settings->given[SETTING_DEFINITIONS] ||
            installed_rocm_knows(chip.device.arch))
            add_chip(prepared, &chip);
        else
            problems_add(problems, PROBLEM_MISTAKE, NULL, "--arch: no GPU architecture %s; choose from %s",
                         names.items[i], known);
    }
}

static bool is_same_mistake(const struct problem *a, const struct problem *b)
{
    if (a->severity != PROBLEM_MISTAKE || b->severity != PROBLEM_MISTAKE)
        return false;
    return a->subject && b->subject ? strcmp(a->subject, b->subject) == 0 : strcmp(a->text, b->text) == 0;
}

/* What one of several GPUs can count is no mistake. This keeps the mistakes that every chip so far has shown. */
static void keep_common_mistakes(struct problems *common, const struct problems *found, bool is_first)
{
    struct problems kept = {0};
    for (size_t f = 0; f < found->count; f++) {
        const struct problem *latest = &found->items[f];
        const struct problem *earlier = is_first && latest->severity == PROBLEM_MISTAKE ? latest : NULL;
        for (size_t i = 0; !earlier && i < common->count; i++)
            earlier = is_same_mistake(&common->items[i], latest) ? &common->items[i] : NULL;
        if (!earlier)
            continue;
        /* A chip that has the name knows better what is wrong with it. */
        problems_put(&kept, earlier->cause != CAUSE_OTHER && latest->cause == CAUSE_OTHER ? latest : earlier);
    }
    problems_destroy(common);
    *common = kept;
}

static void plan_for_chips(struct prepared_request *prepared, struct problems *mistakes)
{
    problems_destroy(&prepared->remarks);
    prepared->pass_count = 0;
    for (size_t i = 0; i < prepared->chip_count; i++) {
        SCOPED(problems) found = {0};
        plan_destroy(prepared->plans[i]);
        prepared->plans[i] = plan_create(prepared->request, &prepared->chips[i], &found);
        if (prepared->plans[i]->pass_count > prepared->pass_count)
            prepared->pass_count = prepared->plans[i]->pass_count;
        keep_common_mistakes(mistakes, &found, i == 0);
        for (size_t p = 0; p < found.count; p++)
            problems_add(&prepared->remarks, found.items[p].severity, NULL, "%s", found.items[p].text);
    }
}

static void find_unknown_names(const struct request *request, struct problems *mistakes)
{
    struct catalog *catalog = catalog_create(NULL, &request->definitions);
    for (size_t i = 0; i < request->name_count && mistakes->count < UNKNOWN_NAME_LIMIT; i++) {
        const struct request_name *name = &request->names[i];
        struct counter_name parsed;
        double constant = 0;
        if (name->is_cpu || !counter_name_parse(name->name, &parsed) || parsed.is_raw ||
            catalog_find(catalog, parsed.base) || chip_constant(&(struct chip){0}, parsed.base, &constant))
            continue;
        OWNED char *text = catalog_explain_missing(catalog, parsed.base);
        problems_add(mistakes, PROBLEM_MISTAKE, name->name, "%s%s%s", name->origin ? name->origin : "",
                     name->origin ? ": " : "", text);
    }
    catalog_destroy(catalog);
}

/* With no GPU at hand, as on a login node, a name has to work on just one of the chips that anything defines. */
static void check_on_any_chip(const struct request *request, struct problems *mistakes)
{
    find_unknown_names(request, mistakes);
    if (mistakes->count > 0)
        return;
    SCOPED(string_list) archs = {0};
    string_list_split(&archs, "gfx90a gfx942", " "); /* the likeliest to end the search */
    for (unsigned i = 0; chip_known_arch(i); i++)
        string_list_add_once(&archs, chip_known_arch(i));
    for (size_t i = 0; i < request->definitions.count; i++) {
        SCOPED(string_list) words = {0};
        string_list_split(&words, request->definitions.items[i].chips, " \t,");
        for (size_t w = 0; w < words.count && archs.count < TRIED_CHIP_LIMIT; w++)
            if (strlen(words.items[w]) >= strlen("gfx900") && !strchr(words.items[w], '*'))
                string_list_add_once(&archs, words.items[w]);
    }
    for (size_t i = 0; i < archs.count && (i == 0 || mistakes->count > 0); i++) {
        SCOPED(problems) found = {0};
        struct chip chip;
        chip_describe(archs.items[i], &chip);
        chip.assumes_blocks = true;
        plan_destroy(plan_create(request, &chip, &found));
        /* An unknown chip only warns of names that it lacks, which must not excuse them. */
        for (size_t p = 0; p < found.count; p++)
            if (found.items[p].cause == CAUSE_UNKNOWN_CHIP)
                found.items[p].severity = PROBLEM_MISTAKE;
        keep_common_mistakes(mistakes, &found, i == 0);
    }
}

static void check_gpu_names(struct prepared_request *prepared, struct problems *mistakes)
{
    problems_destroy(mistakes);
    if (prepared->chip_count > 0)
        plan_for_chips(prepared, mistakes);
    else if (request_has_gpu_names(prepared->request))
        check_on_any_chip(prepared->request, mistakes);
}

/* New names wait until one is missed, unless a correction may rest on them. */
static void add_corrections(struct prepared_request *prepared, struct problems *problems)
{
    struct definitions *definitions = &prepared->request->definitions;
    size_t first = definitions->count;
    installed_rocm_add_news(definitions, prepared->chips, prepared->chip_count, problems);
    for (size_t i = first; i < definitions->count; i++)
        if (definitions->items[i].rank == RANK_CORRECTION)
            return;
    definitions->count = first;
}

static void note_corrections(const struct request *request, struct problems *problems)
{
    SCOPED(string_list) archs = {0}, notes = {0};
    for (size_t i = 0; i < request->definitions.count; i++)
        if (request->definitions.items[i].rank == RANK_CORRECTION)
            string_list_add_once(&archs, request->definitions.items[i].chips);
    for (size_t a = 0; a < archs.count; a++) {
        struct catalog *catalog = catalog_create(archs.items[a], &request->definitions);
        for (size_t i = 0; i < request->name_count; i++)
            catalog_note_corrections(catalog, request->names[i].name, true, &notes);
        catalog_destroy(catalog);
    }
    for (size_t i = 0; i < notes.count; i++)
        problems_add(problems, PROBLEM_NOTE, NULL, "%s", notes.items[i]);
}

struct prepared_request prepared_request_create(struct settings *settings, const struct chip *chip, bool as_rocprof,
                                                struct problems *problems)
{
    struct prepared_request prepared = {0};
    check_other_settings(settings, problems);
    if (chip)
        add_chip(&prepared, chip);
    else
        find_chips(&prepared, settings, problems);
    prepared.plans = allocate(prepared.chip_count + 1, sizeof(struct plan *));
    struct request *request = prepared.request = read_request(settings, as_rocprof, problems);
    bool is_readable = !problems_any(problems, PROBLEM_MISTAKE);

    if (is_readable && request_has_gpu_names(request))
        add_corrections(&prepared, problems);

    /* ROCm's older files take long to read, and can only add what is missing. */
    SCOPED(problems) mistakes = {0};
    check_gpu_names(&prepared, &mistakes);
    if (is_readable && (mistakes.count > 0 || problems_any(&prepared.remarks, PROBLEM_WARNING))) {
        size_t count = request->definitions.count;
        installed_rocm_add_all(&request->definitions, problems);
        if (request->definitions.count > count)
            check_gpu_names(&prepared, &mistakes);
    }
    for (size_t i = 0; is_readable && i < mistakes.count; i++)
        problems_put(problems, &mistakes.items[i]);
    note_corrections(request, problems);
    sampling_check(settings, request, problems);

    if (request->cpu_event_count > 0 && !request->is_default)
        cpu_counters_check_names(request->cpu_events, request->cpu_event_count,
                                 settings_text(settings, SETTING_PAPI_LIB), problems);
    prepared.text = request_text_create(request);
    if (strlen(prepared.text) > REQUEST_TEXT_LIMIT)
        problems_add(
            problems, PROBLEM_MISTAKE, NULL,
            "the counters and their definitions take more than the 128 KiB that an environment variable holds; "
            "ask for fewer, or write NAME[*] for all channels");
    return prepared;
}

void prepared_request_settle(const struct prepared_request *prepared, struct settings *settings)
{
    settings_set(settings, SETTING_REQUEST, prepared->text, NULL);
    settings_set(settings, SETTING_COUNTERS, NULL, NULL);
    settings_set(settings, SETTING_INPUT, NULL, NULL);
}

void prepared_request_destroy(struct prepared_request *prepared)
{
    for (size_t i = 0; i < prepared->chip_count; i++)
        plan_destroy(prepared->plans[i]);
    problems_destroy(&prepared->remarks);
    request_destroy(prepared->request);
    free(prepared->plans);
    free(prepared->chips);
    free(prepared->text);
}
