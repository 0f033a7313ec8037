#include "counters/cpu/renames.h"

#include <stdlib.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/settings.h"
#include "common/text_file.h"

enum { RENAMES_FILE_LIMIT = 1 << 20, RENAME_CHAIN_LIMIT = 16 };

#define MONAKA_REMARK "FUJITSU-MONAKA specification 1.1, in libpfm4 since June 2025"
#define MONAKA_MISS(old_end, new_end)                                                                                  \
    "L2D_CACHE_REFILL_L3D_MISS_" old_end " => L2D_CACHE_REFILL_L3D_MISS_" new_end " # " MONAKA_REMARK

static const char *const builtin_lines[] = {
    "L2D_CACHE_REFILL_L3D_MISS_PFTGT_HIT => removed # " MONAKA_REMARK,
    MONAKA_MISS("PFTGT_HIT_DM", "DM_PFTGT_HIT"),
    MONAKA_MISS("PFTGT_HIT_DM_RD", "DM_RD_PFTGT_HIT"),
    MONAKA_MISS("PFTGT_HIT_DM_WR", "DM_WR_PFTGT_HIT"),
    MONAKA_MISS("L_MEM", "DM_L_MEM"),
    MONAKA_MISS("FR_MEM", "DM_FR_MEM"),
    MONAKA_MISS("L_L2", "DM_L_L2"),
    MONAKA_MISS("NR_L2", "DM_NR_L2"),
    MONAKA_MISS("NR_L3", "DM_NR_L3"),
    MONAKA_MISS("FR_L2", "DM_FR_L2"),
    MONAKA_MISS("FR_L3", "DM_FR_L3"),
};

static const char blanks[] = " \t";

/* In a list of changes, a heading says what the bare names below it are. */
enum section { SECTION_NONE, SECTION_REMOVED, SECTION_OTHER };

static char *trim(char *text)
{
    text += strspn(text, blanks);
    size_t length = strlen(text);
    while (length > 0 && strchr(blanks, text[length - 1]))
        text[--length] = '\0';
    return text;
}

static bool is_name(const char *text)
{
    return text[0] && !strpbrk(text, " \t>");
}

static void add(struct renames *renames, const char *old_name, const char *new_name, const char *remark)
{
    *APPEND(renames->items, renames->count) =
        (struct rename){copy_string(old_name), new_name ? copy_string(new_name) : NULL, copy_string(remark)};
}

static bool parse_line(struct renames *renames, char *line, enum section *section, bool is_change_list)
{
    char *remark = line + strcspn(line, "#");
    if (*remark)
        *remark++ = '\0';
    line = trim(line);
    bool is_item = line[0] == '-';
    line = trim(line + is_item);

    char *arrow = strstr(line, "=>");
    if (arrow) {
        *arrow = '\0';
        const char *old_name = trim(line), *new_name = trim(arrow + strlen("=>"));
        if (!is_name(old_name) || !is_name(new_name))
            return false;
        add(renames, old_name, ascii_compare(new_name, "removed") == 0 ? NULL : new_name, trim(remark));
    } else if (is_item && *section == SECTION_REMOVED && is_name(line)) {
        add(renames, line, NULL, trim(remark));
    } else if (!is_item && line[0]) {
        *section = ascii_starts_with(line, "removed") ? SECTION_REMOVED : SECTION_OTHER;
        return is_change_list;
    }
    return !line[0] || *section != SECTION_NONE || arrow;
}

void renames_parse(struct renames *renames, const char *text, const char *origin, struct problems *problems)
{
    OWNED char *lines = copy_string(text);
    char *rest = lines;
    bool is_change_list = strstr(text, "\n- ") != NULL;
    enum section section = SECTION_NONE;
    bool has_warned = false;
    for (size_t number = 1; rest; number++) {
        if (!parse_line(renames, strsep(&rest, "\n"), &section, is_change_list) && !has_warned) {
            problems_add(problems, PROBLEM_WARNING, NULL,
                         "%s:%zu: no rename, so it is ignored; write OLD => NEW or OLD => removed", origin, number);
            has_warned = true;
        }
    }
}

/* A bad file is no reason to refuse a run. */
static void load_file(struct renames *renames, const char *path, struct problems *problems)
{
    SCOPED(problems) found = {0};
    OWNED char *text = text_file_read(path, RENAMES_FILE_LIMIT, &found);
    if (text)
        renames_parse(renames, text, path, problems);
    else
        problems_add(problems, PROBLEM_WARNING, NULL, "ignoring a file of renamed events: %s", found.items->text);
}

void renames_load(struct renames *renames, struct problems *problems)
{
    for (size_t i = 0; i < COUNT_OF(builtin_lines); i++)
        renames_parse(renames, builtin_lines[i], "built-in renames", problems);

    OWNED char *path = user_configuration_path("renames.txt");
    if (path && is_regular_file(path))
        load_file(renames, path, problems);
    if (settings_variable(SETTING_RENAMES))
        load_file(renames, settings_variable(SETTING_RENAMES), problems);
}

static const char *without_pmu(const char *event)
{
    const char *separator = strstr(event, "::");
    return separator ? separator + strspn(separator, ":") : event;
}

/* If `event` is `name`, perhaps with a PMU before it and qualifiers after it, where those qualifiers start. */
static const char *match(const char *event, const char *name)
{
    bool both_name_a_pmu = without_pmu(event) != event && without_pmu(name) != name;
    const char *start = both_name_a_pmu ? event : without_pmu(event);
    const char *wanted = both_name_a_pmu ? name : without_pmu(name);
    size_t length = strlen(wanted);
    if (length == 0 || ascii_compare_part(start, wanted, length) != 0)
        return NULL;
    return start[length] == '\0' || start[length] == ':' ? start + length : NULL;
}

static void add_if_renamed(struct string_list *names, const char *event, const char *from, const char *to)
{
    const char *qualifiers = match(event, from);
    if (!qualifiers || names->count > RENAME_CHAIN_LIMIT)
        return;
    int pmu_length = without_pmu(to) == to ? (int)(without_pmu(event) - event) : 0;
    OWNED char *other = format_string("%.*s%s%s", pmu_length, event, to, qualifiers);
    for (size_t i = 0; i < names->count; i++)
        if (ascii_compare(without_pmu(names->items[i]), without_pmu(other)) == 0)
            return;
    string_list_add(names, other);
}

void renames_alternatives(const struct renames *renames, const char *event, struct string_list *alternatives)
{
    SCOPED(string_list) names = {0};
    string_list_add(&names, event);
    for (size_t i = 0; i < names.count; i++) {
        for (const struct rename *each = renames->items; each && each < renames->items + renames->count; each++) {
            if (each->new_name) {
                add_if_renamed(&names, names.items[i], each->old_name, each->new_name);
                add_if_renamed(&names, names.items[i], each->new_name, each->old_name);
            }
        }
        if (i > 0)
            string_list_add(alternatives, names.items[i]);
    }
}

const struct rename *renames_find_removal(const struct renames *renames, const char *event)
{
    for (size_t i = 0; i < renames->count; i++)
        if (!renames->items[i].new_name && match(event, renames->items[i].old_name))
            return &renames->items[i];
    return NULL;
}

void renames_destroy(struct renames *renames)
{
    for (size_t i = 0; i < renames->count; i++) {
        free(renames->items[i].old_name);
        free(renames->items[i].new_name);
        free(renames->items[i].remark);
    }
    free(renames->items);
    *renames = (struct renames){0};
}
