#include "cli/views/section_tables.h"

#include "cli/analysis/report/channel_figures.h"
#include "cli/render/quantity.h"
#include "common/ascii.h"
#include "common/memory.h"
#include "common/text.h"

enum { GROUPS_WITH_CHANNELS = 3, CHANNELS_NAME_WIDTH = 28 };

struct report_section {
    const char *title;
    const char *name; /* of the preset that counts it, or NULL */
};

struct report_sections {
    struct report_section *items;
    size_t count;
};

static void report_sections_destroy(struct report_sections *sections)
{
    free(sections->items);
}

static void add_once(struct report_sections *sections, struct report_section section)
{
    for (size_t i = 0; i < sections->count; i++)
        if (strcmp(sections->items[i].title, section.title) == 0)
            return;
    *APPEND(sections->items, sections->count) = section;
}

/* The panels, whether or not they were counted, and then the other sections that the result has. */
static struct report_sections list_sections(const struct report *report)
{
    const struct catalog *catalog = vocabulary_catalog(report->vocabulary);
    struct report_sections sections = {0};
    for (size_t i = 0; i < catalog_size(catalog); i++) {
        const struct definition *entry = catalog_entry(catalog, i);
        if (entry->kind == DEFINITION_PRESET && entry->section)
            add_once(&sections, (struct report_section){entry->section, entry->name});
    }
    for (size_t i = 0; i < report->measures.count; i++)
        add_once(&sections, (struct report_section){report->measures.items[i].section, NULL});
    return sections;
}

static const struct report_section *find_section(const struct report_sections *sections, const char *word)
{
    const struct report_section *begun = NULL;
    size_t beginnings = 0;
    for (const struct report_section *section = sections->items; section < sections->items + sections->count;
         section++) {
        if (ascii_compare(section->title, word) == 0 || (section->name && ascii_compare(section->name, word) == 0))
            return section;
        if (section->name && ascii_starts_with(section->name, word) && beginnings++ == 0)
            begun = section;
    }
    return beginnings == 1 ? begun : NULL;
}

static bool is_all(const char *word)
{
    return ascii_compare(word, "all") == 0;
}

static bool is_named(const struct string_list *names, const struct report_sections *sections, const char *title)
{
    for (size_t i = 0; i < names->count; i++) {
        const struct report_section *section = find_section(sections, names->items[i]);
        if (is_all(names->items[i]) || (section && strcmp(section->title, title) == 0))
            return true;
    }
    return false;
}

bool sections_check(const struct string_list *names, const struct report *report, struct problems *problems)
{
    SCOPED(report_sections) sections = list_sections(report);
    for (size_t i = 0; names && i < names->count; i++) {
        if (is_all(names->items[i]) || find_section(&sections, names->items[i]))
            continue;
        SCOPED(text) known = {0};
        for (size_t s = 0; s < sections.count; s++)
            if (sections.items[s].name)
                text_format(&known, "%s, ", sections.items[s].name);
        problems_add(problems, PROBLEM_MISTAKE, NULL, "--section: '%.100s' names no one section; choose from %sor all",
                     names->items[i], text_string(&known));
        return false;
    }
    return true;
}

bool has_sections(const struct presentation *presentation)
{
    return presentation->sections && presentation->sections->count > 0;
}

bool sections_include(const struct string_list *names, const struct report *report, const struct measure *measure)
{
    if (!names || names->count == 0)
        return true;
    SCOPED(report_sections) sections = list_sections(report);
    return is_named(names, &sections, measure->section);
}

bool *choose_by_section(const struct presentation *presentation, const struct report *report)
{
    bool *is_chosen = allocate(report->measures.count, sizeof *is_chosen);
    for (size_t i = 0; i < report->measures.count; i++) {
        const struct measure *measure = &report->measures.items[i];
        is_chosen[i] = measure->kind == MEASURE_TIME || sections_include(presentation->sections, report, measure);
    }
    return is_chosen;
}

static bool has_figure(const struct report *report, const struct measure *measure)
{
    for (size_t i = 0; i < report->groups.count; i++)
        if (measure_figure(measure, report->groups.items[i]).calls > 0)
            return true;
    return false;
}

static void put_meaning(struct renderer *out, const struct measure *measure)
{
    bool tells_unit = *measure->unit && !unit_is_shown(measure->unit);
    render_note(out, NOTE_ITEM, "%s (%s%s%s): %s", measure->label, measure->key, tells_unit ? ", in " : "",
                tells_unit ? measure->unit : "", measure->description);
}

/* False if the section has no figure. */
static bool show_figures(struct renderer *out, const struct presentation *presentation, const char *title)
{
    const struct report *report = presentation->report;
    bool has_any = false;
    for (const struct measure *measure = report->measures.items;
         measure < report->measures.items + report->measures.count; measure++) {
        if (strcmp(measure->section, title) != 0 || !has_figure(report, measure))
            continue;
        if (!has_any) {
            show_figures_of_section(out, presentation, title);
            render_break(out);
        }
        has_any = true;
        if (measure->description)
            put_meaning(out, measure);
    }
    return has_any;
}

static void put_channel(struct renderer *out, const char *heading, const struct channel_figure *figure,
                        const char *unit)
{
    RENDER(out, {.heading = heading,
                 .shown = render_words(out, "%s [%zu]", quantity(figure->value, unit).text, figure->channel)});
}

/* False if no metric has its inputs by channel. */
static bool show_channels_of(struct renderer *out, const struct report *report, size_t place)
{
    const struct catalog *catalog = vocabulary_catalog(report->vocabulary);
    SCOPED(string_list) name = {0};
    name_some_groups(report->view, &report->groups, place, 1, CHANNELS_NAME_WIDTH, &name);
    bool has_any = false;
    render_table(out, NULL);
    for (const struct measure *measure = report->measures.items;
         measure < report->measures.items + report->measures.count; measure++) {
        if (!measure->metric || !catalog_has_style(catalog, measure->key, "by_channel"))
            continue;
        SCOPED(channel_figures) figures = channel_figures_find(report, report->groups.items[place], measure->key);
        if (figures.count == 0)
            continue;
        has_any = true;
        render_object(out, NULL);
        RENDER(out, {.heading = name.items[0], AS_TEXT(measure->label)});
        put_channel(out, "Least [channel]", &figures.items[0], measure->unit);
        RENDER(out,
               {.heading = "Median",
                AS_NUMBER((figures.items[(figures.count - 1) / 2].value + figures.items[figures.count / 2].value) / 2),
                .unit = measure->unit});
        put_channel(out, "Most [channel]", &figures.items[figures.count - 1], measure->unit);
        render_end(out);
    }
    render_end(out);
    return has_any;
}

static bool show_channels(struct renderer *out, const struct presentation *presentation)
{
    const struct report *report = presentation->report;
    bool has_any = false;
    for (size_t i = 0; i < report->groups.count && (presentation->shows_all || i < GROUPS_WITH_CHANNELS); i++)
        has_any |= show_channels_of(out, report, i);
    if (has_any && !presentation->shows_all && report->groups.count > GROUPS_WITH_CHANNELS) {
        render_break(out);
        render_note(out, NOTE_SENTENCE, "--all adds the channels of the others.");
    }
    return has_any;
}

static void show_section(struct renderer *out, const struct presentation *presentation,
                         const struct report_section *section)
{
    const struct catalog *catalog = vocabulary_catalog(presentation->report->vocabulary);
    const char *help = section->name ? catalog_description(catalog, section->name) : NULL;
    render_break(out);
    render_note(out, NOTE_SENTENCE, "%s%s%s", section->title, help ? ": " : "", help ? help : "");
    bool is_by_channel = section->name && catalog_has_style(catalog, section->name, "by_channel");
    if (is_by_channel ? show_channels(out, presentation) : show_figures(out, presentation, section->title))
        return;
    if (section->name)
        render_note(out, NOTE_SENTENCE, "None of its figures was measured; -c %s counts those that the GPU has.",
                    section->name);
    else
        render_note(out, NOTE_SENTENCE, "None of its figures was measured.");
}

void show_sections(struct renderer *out, const struct presentation *presentation)
{
    SCOPED(report_sections) sections = list_sections(presentation->report);
    for (size_t i = 0; has_sections(presentation) && i < sections.count; i++)
        if (is_named(presentation->sections, &sections, sections.items[i].title))
            show_section(out, presentation, &sections.items[i]);
}
