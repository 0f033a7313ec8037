#include "cli/formats/rocprofv3_stats.h"

#include "common/memory.h"
#include "writers/csv.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

struct duration_sum {
    char *name;
    enum record_kind kind;
    uint64_t calls, total, least, most;
    long double squares;
};

/* The longest in total comes first. They do not own their names. */
struct duration_sums {
    struct duration_sum *items;
    size_t count;
    uint64_t total;
};

static void add_sum(struct duration_sum *sum, const struct duration_sum *more)
{
    sum->least = sum->calls > 0 ? MIN(sum->least, more->least) : more->least;
    sum->most = MAX(sum->most, more->most);
    sum->calls += more->calls;
    sum->total += more->total;
    sum->squares += more->squares;
}

void rocprofv3_stats_add(struct rocprofv3_stats *stats, const struct record *record)
{
    stats->untimed += !record->has_duration;
    if (!record->has_duration)
        return;
    stats->kinds |= KIND_BIT(record->kind);
    struct string_map_entry *entry =
        string_map_insert(&stats->names[record->kind], record->kernel, strlen(record->kernel), NULL);
    if (!entry->pointer) {
        struct duration_sum *sum = entry->pointer = allocate(1, sizeof *sum);
        *sum = (struct duration_sum){rocprofv3_name(record->kind, record->kernel), .kind = record->kind};
    }
    uint64_t ns = (uint64_t)record->duration_ns;
    add_sum(entry->pointer,
            &(struct duration_sum){.calls = 1, .total = ns, .least = ns, .most = ns, .squares = (long double)ns * ns});
}

void rocprofv3_stats_destroy(struct rocprofv3_stats *stats)
{
    for (struct string_map *names = stats->names; names < stats->names + RECORD_KIND_COUNT; names++) {
        for (size_t i = 0; i < names->count; i++) {
            OWNED struct duration_sum *sum = names->entries[i].pointer;
            free(sum->name);
        }
        string_map_destroy(names);
    }
}

static int compare_sums(const void *left, const void *right)
{
    const struct duration_sum *a = left, *b = right;
    return a->total != b->total ? (a->total > b->total ? -1 : 1) : strcmp(a->name, b->name);
}

static struct duration_sums collect(const struct rocprofv3_stats *stats, unsigned kinds, bool by_kind)
{
    struct duration_sums sums = {0};
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        for (size_t i = 0; (kinds & KIND_BIT(kind)) && i < stats->names[kind].count; i++) {
            const struct duration_sum *sum = stats->names[kind].entries[i].pointer;
            if (i == 0 || !by_kind)
                *APPEND(sums.items, sums.count) =
                    (struct duration_sum){by_kind ? (char *)rocprofv3_domains[kind].name : sum->name, .kind = kind};
            add_sum(&sums.items[sums.count - 1], sum);
            sums.total += sum->total;
        }
    }
    if (sums.count > 0)
        qsort(sums.items, sums.count, sizeof *sums.items, compare_sums);
    return sums;
}

static void duration_sums_destroy(struct duration_sums *sums)
{
    free(sums->items);
}

static double mean(const struct duration_sum *sum)
{
    return (double)sum->total / (double)sum->calls;
}

/* Of a sample. */
static double deviation(const struct duration_sum *sum)
{
    long double spread = sum->squares - (long double)sum->total * sum->total / sum->calls;
    return sum->calls > 1 ? (double)sqrtl(fabsl(spread) / (sum->calls - 1)) : 0;
}

static double percentage(const struct duration_sum *sum, const struct duration_sums *all)
{
    return all->total > 0 ? 100 * ((double)sum->total / (double)all->total) : 0;
}

void rocprofv3_stats_write(const struct rocprofv3_stats *stats, enum record_kind kind, struct text *out)
{
    const double small = 0.01;
    bool by_kind = kind == RECORD_KIND_COUNT;
    SCOPED(duration_sums) sums = collect(stats, by_kind ? ALL_KINDS : KIND_BIT(kind), by_kind);
    text_append(out,
                "\"Name\",\"Calls\",\"TotalDurationNs\",\"AverageNs\",\"Percentage\",\"MinNs\",\"MaxNs\",\"StdDev\"\n");
    for (size_t i = 0; i < sums.count; i++) {
        const struct duration_sum *sum = &sums.items[i];
        double share = percentage(sum, &sums);
        csv_append_quoted(out, sum->name);
        text_format(out, ",%" PRIu64 ",%" PRIu64, sum->calls, sum->total);
        text_format(out, mean(sum) > small ? ",%.6f" : ",%.8e", mean(sum));
        text_format(out, share >= 1 ? ",%.2f" : share > small ? ",%.4f" : ",%.3e", share);
        text_format(out, ",%" PRIu64 ",%" PRIu64, sum->least, sum->most);
        text_format(out, deviation(sum) > small ? ",%.6f\n" : ",%.8e\n", deviation(sum));
    }
}

/* The summary's layout is rocprofv3's, which scripts cut up. */
enum { NAME_WIDTH = 40, DOMAIN_WIDTH = 12, FIGURE_WIDTH = 15, PERCENT_WIDTH = 13 };

static void append_headings(struct text *out, int name_width, int domain_width, struct summary_style style)
{
    const struct {
        const char *text;
        int width;
        bool has_unit;
    } columns[] = {
        {"NAME", name_width, false},      {"DOMAIN", domain_width, false}, {"CALLS", FIGURE_WIDTH, false},
        {"DURATION", FIGURE_WIDTH, true}, {"AVERAGE", FIGURE_WIDTH, true}, {"PERCENT (INC)", PERCENT_WIDTH, false},
        {"MIN", FIGURE_WIDTH, true},      {"MAX", FIGURE_WIDTH, true},     {"STDDEV", FIGURE_WIDTH, false}};
    SCOPED(text) rule = {0};
    text_append(out, style.indent);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        OWNED char *heading =
            columns[i].has_unit ? format_string("%s (%s)", columns[i].text, style.unit) : copy_string(columns[i].text);
        int before = (columns[i].width - (int)strlen(heading)) / 2;
        text_format(out, "| %*s%-*s ", before, "", columns[i].width - before, heading);
        for (int at = 0; at < columns[i].width + 3; at++)
            text_append_char(&rule, at == 0 ? '|' : '-');
    }
    text_format(out, "|\n%s%s|\n", style.indent, text_string(&rule));
}

static void append_exact(struct text *out, uint64_t ns, double unit_ns)
{
    SCOPED(text) figure = {0};
    struct cell cell = unit_ns > 1 ? exact_cell((double)ns / unit_ns) : count_cell(ns);
    csv_append_cell(&figure, &cell);
    text_format(out, " %*s |", FIGURE_WIDTH, text_string(&figure));
}

static void append_figures(struct text *out, const struct duration_sum *sum, double share, const char *unit)
{
    double unit_ns = *unit == 's' ? 1e9 : *unit == 'm' ? 1e6 : *unit == 'u' ? 1e3 : 1;
    append_exact(out, sum->calls, 1);
    append_exact(out, sum->total, unit_ns);
    text_format(out, " %*.3e | %*f |", FIGURE_WIDTH, mean(sum) / unit_ns, PERCENT_WIDTH, share);
    append_exact(out, sum->least, unit_ns);
    append_exact(out, sum->most, unit_ns);
    text_format(out, " %*.3e |\n", FIGURE_WIDTH, deviation(sum) / unit_ns);
}

void rocprofv3_stats_summarise(const struct rocprofv3_stats *stats, unsigned kinds, bool names_kinds,
                               struct summary_style style, struct text *out)
{
    SCOPED(duration_sums) sums = collect(stats, kinds, false);
    if (sums.count == 0)
        return;
    SCOPED(string_list) domains = {0}, names = {0};
    int name_width = NAME_WIDTH, domain_width = DOMAIN_WIDTH;
    for (const enum record_kind *kind = rocprofv3_order; *kind < RECORD_KIND_COUNT; kind++)
        if (kinds & stats->kinds & KIND_BIT(*kind))
            string_list_add(&domains, rocprofv3_domains[*kind].name);
    for (size_t i = 0; i < sums.count; i++) {
        struct text name = {0};
        text_append_printable(&name, sums.items[i].name);
        name_width = MAX(name_width, (int)name.length);
        domain_width = MAX(domain_width, (int)strlen(rocprofv3_domains[sums.items[i].kind].name));
        string_list_take(&names, text_release(&name));
    }
    OWNED char *title = string_list_join(&domains, " + ");
    text_format(out, "\n%sROCPROFV3 %s%sSUMMARY:\n\n", style.indent, names_kinds ? title : "", names_kinds ? " " : "");
    append_headings(out, name_width, domain_width, style);
    for (size_t i = 0; i < sums.count; i++) {
        text_format(out, "%s| %-*s | %-*s |", style.indent, name_width, names.items[i], domain_width,
                    rocprofv3_domains[sums.items[i].kind].name);
        append_figures(out, &sums.items[i], percentage(&sums.items[i], &sums), style.unit);
    }
    text_append_char(out, '\n');
}
