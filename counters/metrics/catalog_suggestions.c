/* What to tell a user whose name is not in the catalog. */
#include "counters/metrics/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/text.h"

enum { SUGGESTION_LIMIT = 3, SLIP_DISTANCE = 2 };

/* Beginnings that mean the same on different chips. */
static const char *const renamings[][4] = {
    {"TCC_EA_", "TCC_EA0_", "GL2C_EA_", "GL2C_MC_"},
    {"TCC_", "GL2C_"},
    {"SQ_LDS_", "SQC_LDS_"},
    {"TA_FLAT_READ_", "TA_FLAT_LOAD_"},
    {"TA_FLAT_WRITE_", "TA_FLAT_STORE_"},
    {"TA_BUFFER_READ_", "TA_BUFFER_LOAD_"},
    {"TA_BUFFER_WRITE_", "TA_BUFFER_STORE_"},
};

static const struct definition *find_with_beginning(const struct catalog *catalog, const char *const *beginnings,
                                                    const char *ending)
{
    const struct definition *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(renamings[0]) && beginnings[i]; i++) {
        char *candidate = format_string("%s%s", beginnings[i], ending);
        found = catalog_find(catalog, candidate);
        free(candidate);
    }
    return found;
}

static const struct definition *find_renamed(const struct catalog *catalog, const char *name)
{
    const struct definition *found = NULL;
    for (size_t row = 0; row < COUNT_OF(renamings); row++) {
        for (size_t i = 0; !found && i < COUNT_OF(renamings[0]) && renamings[row][i]; i++) {
            size_t length = strlen(renamings[row][i]);
            if (ascii_compare_part(name, renamings[row][i], length) == 0)
                found = find_with_beginning(catalog, renamings[row], name + length);
        }
    }
    return found;
}

static size_t least_distance(const struct catalog *catalog, const char *name)
{
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < catalog_size(catalog); i++) {
        size_t distance = spelling_distance(name, catalog_entry(catalog, i)->name);
        least = distance < least ? distance : least;
    }
    return least;
}

bool catalog_has_similar(const struct catalog *catalog, const char *name)
{
    size_t distance = least_distance(catalog, name);
    return distance <= SLIP_DISTANCE && distance * 2 <= strlen(name);
}

static bool append_nearest(struct text *text, const struct catalog *catalog, const char *name)
{
    size_t least = least_distance(catalog, name);
    if (least > (strlen(name) + 2) / 3)
        return false;
    size_t shown = 0;
    for (size_t distance = least; distance <= least + (least > 1); distance++)
        for (size_t i = 0; i < catalog_size(catalog) && shown < SUGGESTION_LIMIT; i++)
            if (spelling_distance(name, catalog_entry(catalog, i)->name) == distance)
                text_format(text, "%s%s", shown++ ? " or " : "; did you mean ", catalog_entry(catalog, i)->name);
    text_append_char(text, '?');
    return true;
}

static bool append_other_chips(struct text *text, const char *name)
{
    struct definitions all = {0};
    definitions_add_builtin(&all, NULL, NULL);
    struct string_list chips = {0};
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i].kind > DEFINITION_PRESET || ascii_compare(all.items[i].name, name) != 0)
            continue;
        for (unsigned c = 0; chip_known_arch(c); c++)
            if (chip_is_among(all.items[i].chips, chip_known_arch(c)))
                string_list_add_once(&chips, chip_known_arch(c));
    }
    for (size_t i = 0; i < chips.count; i++)
        text_format(text, "%s%s", i ? ", " : "; it exists on ", chips.items[i]);
    bool exists = chips.count > 0;
    string_list_destroy(&chips);
    definitions_destroy(&all);
    return exists;
}

char *catalog_explain_missing(const struct catalog *catalog, const char *name)
{
    const char *arch = catalog_arch(catalog);
    struct text text = {0};
    text_format(&text, "no counter %.*s%s%s", NAME_LENGTH_LIMIT, name, arch ? " on " : "", arch ? arch : "");

    /* Names that differ in letter case alone are the nearest of all. */
    bool is_ambiguous = least_distance(catalog, name) == 0;
    const struct definition *renamed = arch ? find_renamed(catalog, name) : NULL;
    if (renamed)
        text_format(&text, "; there it is called %s", renamed->name);
    else if ((arch && !is_ambiguous && append_other_chips(&text, name)) || !append_nearest(&text, catalog, name))
        text_format(&text, "; see pmctap list%s%s", arch ? " --arch " : "", arch ? arch : "");
    return text_release(&text);
}
