#include "cli/formats/definitions/installed_rocm.h"

#include <string.h>
#include <unistd.h>

#include "cli/formats/definitions/definition_files.h"
#include "common/memory.h"
#include "common/text_file.h"
#include "counters/metrics/definition_trial.h"

/* Each list has the oldest first, so that the newest wins. */
static const char *const xml_files[] = {
    "rocprofiler/lib/metrics.xml",
    "lib/rocprofiler/metrics.xml",
    "libexec/rocprofiler/counters/basic_counters.xml",
    "libexec/rocprofiler/counters/derived_counters.xml",
    "share/rocprofiler-sdk/basic_counters.xml",
    "share/rocprofiler-sdk/derived_counters.xml",
};
static const char *const yaml_files[] = {
    "share/rocprofiler-sdk/counter_defs.yaml",
    "share/rocprofiler-sdk/config.yaml",
};

/* `only_recent` skips the YAML layout that ended with ROCm 6, all of whose files are older than the catalog. */
static void read_installed(struct definitions *definitions, const char *file, bool only_recent,
                           struct problems *problems)
{
    const char *root = getenv("ROCM_PATH");
    if (!root || !*root)
        root = access("/opt/rocm", F_OK) == 0 ? "/opt/rocm" : "/usr";
    size_t first = definitions->count;
    SCOPED(problems) found = {0};
    OWNED char *path = format_string("%s/%s", root, file);
    OWNED char *text = access(path, F_OK) == 0 ? text_file_read(path, DEFINITIONS_FILE_LIMIT, &found) : NULL;
    if (text && !only_recent)
        definition_file_parse(definitions, text, path, &found);
    else if (text && !yaml_definitions_parse(definitions, text, path, &found))
        definitions->count = first;
    for (size_t i = first; i < definitions->count; i++)
        definitions->items[i].rank = RANK_FALLBACK;
    for (size_t i = 0; i < found.count; i++)
        if (found.items[i].severity == PROBLEM_MISTAKE)
            problems_add(problems, PROBLEM_NOTE, NULL, "not using all of ROCm's definitions: %s", found.items[i].text);
}

void installed_rocm_add_all(struct definitions *definitions, struct problems *problems)
{
    for (size_t i = 0; i < COUNT_OF(xml_files); i++)
        read_installed(definitions, xml_files[i], false, problems);
    for (size_t i = 0; i < COUNT_OF(yaml_files); i++)
        read_installed(definitions, yaml_files[i], false, problems);
}

bool installed_rocm_knows(const char *arch)
{
    SCOPED(definitions) installed = {0};
    installed_rocm_add_all(&installed, NULL);
    bool knows = false;
    for (size_t i = 0; i < installed.count && !knows; i++)
        knows = installed.items[i].kind == DEFINITION_COUNTER && chips_include(installed.items[i].chips, arch);
    return knows;
}

struct rocm_comparison {
    struct definitions installed, superseded;
    struct chip chip;
    struct catalog *catalog; /* the built-in names, and the installed ones that those lack */
    struct problems *problems;
};

static bool is_correction(const struct rocm_comparison *comparison, const struct definition *theirs,
                          const struct definition *ours)
{
    const struct chip *chip = &comparison->chip;
    const struct catalog *catalog = comparison->catalog;
    if (ours->kind == DEFINITION_PRESET || definitions_agree(catalog, chip, theirs, ours))
        return false;
    for (size_t i = 0; i < comparison->superseded.count; i++) {
        const struct definition *wrong = &comparison->superseded.items[i];
        if (strcmp(wrong->name, theirs->name) == 0 && chips_include(wrong->chips, chip->device.arch) &&
            definitions_agree(catalog, chip, theirs, wrong))
            return false;
    }
    OWNED char *flaw = definition_find_flaw(catalog, chip, theirs);
    if (flaw)
        problems_add(comparison->problems, PROBLEM_NOTE, NULL,
                     "keeping the built-in %s on %s, as ROCm's is unusable: %s", ours->name, chip->device.arch, flaw);
    return !flaw;
}

static void add_copy(struct definitions *definitions, struct definition definition, const char *arch,
                     enum definition_rank rank)
{
    definition.name = definitions_copy(definitions, definition.name);
    definition.text = definitions_copy(definitions, definition.text);
    definition.file = definitions_copy(definitions, definition.file);
    definition.chips = definitions_copy(definitions, arch);
    definition.rank = rank;
    definitions_add(definitions, &definition);
}

static void add_news_of_chip(struct definitions *definitions, struct rocm_comparison *comparison, const char *arch)
{
    chip_describe(arch, &comparison->chip);
    chip_assume_all(&comparison->chip);
    comparison->catalog = catalog_create(arch, &comparison->installed);
    for (size_t i = 0; i < comparison->installed.count; i++) {
        const struct definition *theirs = &comparison->installed.items[i];
        if (theirs->kind > DEFINITION_METRIC || !chips_include(theirs->chips, arch))
            continue;
        const struct definition *ours = catalog_find(comparison->catalog, theirs->name);
        if (ours == theirs)
            add_copy(definitions, *theirs, arch, RANK_FALLBACK);
        else if (ours->rank != RANK_FALLBACK && is_correction(comparison, theirs, ours))
            add_copy(definitions, *theirs, arch, RANK_CORRECTION);
    }
    catalog_destroy(comparison->catalog);
}

void installed_rocm_add_news(struct definitions *definitions, const struct chip *chips, size_t chip_count,
                             struct problems *problems)
{
    struct rocm_comparison comparison = {.problems = problems};
    for (size_t i = COUNT_OF(yaml_files); i-- > 0 && comparison.installed.count == 0;)
        read_installed(&comparison.installed, yaml_files[i], true, problems);
    definitions_add_superseded(&comparison.superseded);

    SCOPED(string_list) archs = {0};
    for (size_t i = 0; i < chip_count; i++)
        string_list_add_once(&archs, chips[i].device.arch);
    for (unsigned i = 0; chip_count == 0 && chip_known_arch(i); i++)
        string_list_add(&archs, chip_known_arch(i));
    for (size_t i = 0; i < archs.count && comparison.installed.count > 0; i++)
        add_news_of_chip(definitions, &comparison, archs.items[i]);
    definitions_destroy(&comparison.superseded);
    definitions_destroy(&comparison.installed);
}
