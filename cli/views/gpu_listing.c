#include "cli/views/gpu_listing.h"

#include "cli/formats/definitions/definition_files.h"
#include "cli/formats/definitions/installed_rocm.h"
#include "common/ascii.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/text.h"
#include "counters/metrics/formula.h"
#include "counters/plan/plan.h"
#include "counters/plan/user_presets.h"

struct gpu_lister {
    struct definitions definitions;
    struct catalog *catalog;
    struct chip chip;
    struct catalog **per_chip; /* only without a chip */
    size_t chip_count;
    struct string_list *strings; /* the listing's */
};

static void load_user_presets(struct definitions *definitions, struct problems *problems)
{
    SCOPED(string_list) folders = {0}, names = {0};
    struct catalog *builtin = catalog_create(NULL, NULL);
    user_preset_folders(&folders);
    for (size_t i = 0; i < folders.count; i++) {
        SCOPED(string_list) files = {0};
        directory_list(folders.items[i], &files);
        for (size_t f = 0; f < files.count; f++) {
            char *name = files.items[f];
            if (!has_extension(name, ".txt"))
                continue;
            name[strlen(name) - strlen(".txt")] = '\0';
            if (!catalog_find(builtin, name) && string_list_add_once(&names, name))
                user_preset_load(definitions, name, problems);
        }
    }
    catalog_destroy(builtin);
}

static char *describe_slots(const struct formula_set *set, const struct formula *formula)
{
    struct needs needs = {0};
    formula_add_needs(set, formula, &needs);
    struct text text = {0};
    bool fits = true;
    for (size_t b = 0; b < set->block_count; b++) {
        unsigned used = 0;
        for (size_t i = 0; i < needs.count; i++)
            used += set->counters[needs.items[i].counter].block == b;
        if (used > 0)
            text_format(&text, "%s%s %u/%u", text.length ? ", " : "slots: ", set->blocks[b].name, used,
                        set->blocks[b].slots);
        fits &= used <= set->blocks[b].slots;
    }
    if (!fits)
        text_append(&text, ", so only with --passes kernel or replay");
    free(needs.items);
    return text_release(&text);
}

/* Such a metric or section is defined for all chips, whether or not they have its inputs. */
static bool is_the_reports(const struct gpu_lister *lister, const struct definition *entry)
{
    return catalog_is_builtin(lister->catalog, entry) &&
           (entry->kind == DEFINITION_PRESET ? entry->section != NULL
                                             : catalog_find_shown(lister->catalog, entry->name) != NULL);
}

static bool describe_formula(struct gpu_lister *lister, const struct definition *entry, struct listed_name *listed,
                             struct problems *problems)
{
    SCOPED(formula_set) set = {.chip = lister->chip, .catalog = lister->catalog};
    struct counter_name name;
    counter_name_parse(entry->name, &name);
    const struct formula *formula = formula_set_add_alone(&set, &name);
    if (formula) {
        bool is_counter = entry->kind == DEFINITION_COUNTER;
        listed->definition = string_list_take(
            lister->strings, is_counter ? format_string("%s:%u", entry->text, entry->event) : copy_string(entry->text));
        listed->cost = string_list_take(lister->strings, describe_slots(&set, formula));
        if (is_counter)
            chip_find_block(&lister->chip, entry->text, &listed->block);
    } else if (entry->rank != RANK_FALLBACK && !is_the_reports(lister, entry)) {
        problems_add(problems, PROBLEM_WARNING, NULL, "%s", set.error);
    }
    return formula;
}

static bool describe_preset(struct gpu_lister *lister, const struct definition *entry, struct listed_name *listed)
{
    struct request_name name = {.name = entry->name};
    struct request_job job = {0};
    struct request request = {
        .names = &name, .name_count = 1, .jobs = &job, .job_count = 1, .definitions = lister->definitions};
    struct plan *plan = plan_create(&request, &lister->chip, NULL);
    bool is_usable = plan->column_count > 0;
    if (is_usable) {
        enum { MEMBERS_SHOWN = 24 };
        struct text members = {0};
        for (size_t i = 0; i < plan->column_count && plan->column_count <= MEMBERS_SHOWN; i++)
            text_format(&members, "%s%s", i ? " " : "", plan->columns[i].name);
        if (members.length == 0)
            text_format(&members, "%zu columns; pmctap run --dry-run shows them", plan->column_count);
        listed->definition = string_list_take(lister->strings, text_release(&members));
        listed->cost = string_list_take(
            lister->strings, format_string("%zu pass%s", plan->pass_count, plan->pass_count == 1 ? "" : "es"));
    }
    plan_destroy(plan);
    return is_usable;
}

static bool describe_chips(const struct gpu_lister *lister, const struct definition *entry, struct listed_name *listed)
{
    SCOPED(text) chips = {0};
    size_t count = 0;
    for (size_t i = 0; i < lister->chip_count && entry->kind != DEFINITION_PRESET; i++)
        if (formula_exists(lister->per_chip[i], entry->name))
            text_format(&chips, "%s%s", count++ ? " " : "", catalog_arch(lister->per_chip[i]));
    listed->cost = count == lister->chip_count ? "all chips" : string_list_add(lister->strings, text_string(&chips));
    return true;
}

static int compare_listed(const void *left, const void *right)
{
    static const int places[] = {[DEFINITION_PRESET] = 0, [DEFINITION_COUNTER] = 1, [DEFINITION_METRIC] = 2};
    const struct listed_name *a = left;
    const struct listed_name *b = right;
    if (a->kind == b->kind && !a->section != !b->section)
        return a->section ? 1 : -1;
    int order = a->kind == b->kind ? ascii_compare(a->name, b->name) : places[a->kind] - places[b->kind];
    return order ? order : strcmp(a->name, b->name);
}

struct gpu_listing gpu_listing_create(const struct chip *chip, const char *const *files, size_t file_count,
                                      bool for_rocprof, struct problems *problems)
{
    struct gpu_listing listing = {0};
    struct gpu_lister lister = {.strings = &listing.strings};
    struct definitions *definitions = &lister.definitions;
    installed_rocm_add_all(definitions, problems);
    if (chip)
        installed_rocm_add_news(definitions, chip, 1, problems);
    load_user_presets(definitions, problems);
    if (for_rocprof)
        definitions_add_rocprofs(definitions, problems);
    for (size_t i = 0; i < file_count; i++)
        definition_file_read(definitions, files[i], problems);
    lister.catalog = catalog_create(chip ? chip->device.arch : NULL, definitions);
    if (chip) {
        lister.chip = *chip;
        chip_assume_all(&lister.chip);
    }
    for (unsigned i = 0; !chip && chip_known_arch(i); i++)
        *APPEND(lister.per_chip, lister.chip_count) = catalog_create(chip_known_arch(i), definitions);

    for (size_t i = 0; i < catalog_size(lister.catalog); i++) {
        const struct definition *entry = catalog_entry(lister.catalog, i);
        if ((for_rocprof && is_the_reports(&lister, entry)) || catalog_is_term(lister.catalog, entry))
            continue;
        struct listed_name listed = {.kind = entry->kind, .definition = ""};
        bool is_usable = !chip                              ? describe_chips(&lister, entry, &listed)
                         : entry->kind == DEFINITION_PRESET ? describe_preset(&lister, entry, &listed)
                                                            : describe_formula(&lister, entry, &listed, problems);
        if (!is_usable)
            continue;
        if (entry->rank == RANK_CORRECTION)
            catalog_note_corrections(lister.catalog, entry->name, true, &listed.notes);
        const char *description = catalog_description(lister.catalog, entry->name);
        const char *unit = catalog_unit(lister.catalog, entry->name);
        const struct definition *shown = catalog_find_shown(lister.catalog, entry->name);
        if (entry->kind == DEFINITION_PRESET && entry->section)
            listed.section = string_list_add(lister.strings, entry->section);
        listed.name = string_list_add(lister.strings, entry->name);
        listed.description = string_list_add(lister.strings, description ? description : shown ? shown->text : "");
        listed.unit = string_list_add(lister.strings, unit ? unit : "");
        *APPEND(listing.items, listing.count) = listed;
    }
    if (listing.count > 0)
        qsort(listing.items, listing.count, sizeof *listing.items, compare_listed);

    for (size_t i = 0; i < lister.chip_count; i++)
        catalog_destroy(lister.per_chip[i]);
    free(lister.per_chip);
    catalog_destroy(lister.catalog);
    definitions_destroy(definitions);
    return listing;
}

void gpu_listing_destroy(struct gpu_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        string_list_destroy(&listing->items[i].notes);
    free(listing->items);
    string_list_destroy(&listing->strings);
}
