#include "cli/extras/instructions/pc_views.h"

#include "common/memory.h"
#include "common/paths.h"

#include <inttypes.h>

enum { ROWS_SHOWN = 20, LOOPS_SHOWN = 3 };

struct page {
    const struct pc_profile *profile;
    const struct printer *printer;
    bool shows_all;
};

/* Headings that keep a table within a terminal. */
static const char *short_kind(const char *kind)
{
    static const char *const names[][2] = {
        {"instruction_stall", "inst stall"},
        {"bus_stall", "bus stall"},
        {"coprocessor_stall", "cop stall"},
        {"no_instruction_available", "no inst"},
        {"alu_dependency", "alu dep"},
        {"internal_instruction", "internal"},
        {"barrier_wait", "barrier"},
        {"arbiter_not_win", "arbiter"},
        {"arbiter_win_ex_stall", "pipe"},
        {"other_wait", "other"},
        {"sleep_wait", "sleep"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(names[i][0], kind) == 0)
            return names[i][1];
    return kind;
}

static bool is_shown(const struct pc_profile *profile, size_t kind)
{
    return kind == 0 || profile->whole.amounts[kind] > 0;
}

static void add_count(struct grid *grid, uint64_t count)
{
    grid_add(grid, "%" PRIu64, count);
}

static void add_share(struct grid *grid, const struct pc_profile *profile, uint64_t amount)
{
    grid_add(grid, "%.1f%%", profile->whole.total > 0 ? 100 * (double)amount / (double)profile->whole.total : 0);
}

static void print_summary(const struct page *page)
{
    const struct pc_profile *profile = page->profile;
    const struct pc_place *whole = &profile->whole;
    uint64_t executed = whole->events[TRACE_EXECUTE];
    if (profile->source == PC_TRACE && executed > 0)
        print_line(page->printer, LINE_PLAIN,
                   "%" PRIu64 " cycles in %zu thread%s: %" PRIu64 " instruction%s, %.2f cycles per instruction",
                   whole->total, profile->groups.count, plural(profile->groups.count), executed, plural(executed),
                   pc_cycles_per_instruction(whole));
    else if (profile->source == PC_TRACE)
        print_line(page->printer, LINE_PLAIN, "%" PRIu64 " cycles, and no instruction executed", whole->total);
    else if (profile->source == PC_STOCHASTIC)
        print_line(page->printer, LINE_PLAIN,
                   "%" PRIu64 " stochastic sample%s: %" PRIu64 " issued, %" PRIu64 " stalled", whole->total,
                   plural(whole->total), whole->amounts[0], whole->total - whole->amounts[0]);
    else
        print_line(page->printer, LINE_PLAIN, "%" PRIu64 " host-trap sample%s, which do not say whether a wave stalled",
                   whole->total, plural(whole->total));
}

static void print_kinds(const struct page *page)
{
    const struct pc_profile *profile = page->profile;
    bool is_trace = profile->source == PC_TRACE;
    struct grid grid = {.column_count = is_trace ? 4 : 3, .text_columns = 1};
    const char *headings[] = {"State", is_trace ? "Cycles" : "Samples", "Share", "Events"};
    for (size_t i = 0; i < grid.column_count; i++)
        grid_add(&grid, "%s", headings[i]);
    for (size_t kind = 0; kind < profile->kinds.count; kind++) {
        if (!is_shown(profile, kind))
            continue;
        grid_add(&grid, "%s", profile->kinds.items[kind]);
        add_count(&grid, profile->whole.amounts[kind]);
        add_share(&grid, profile, profile->whole.amounts[kind]);
        if (is_trace)
            add_count(&grid, profile->whole.events[kind]);
    }
    print_grid(page->printer, &grid);
}

static bool same_file(const char *left, const char *right)
{
    size_t length = strcspn(left, ":");
    return length == strcspn(right, ":") && strncmp(left, right, length) == 0;
}

/* A source line without its folders, unless another file has the same name. */
static const char *short_line(const struct page *page, const char *line)
{
    const struct pc_places *lines = &page->profile->groups;
    for (size_t i = 0; !page->shows_all && i < lines->count; i++)
        if (same_file(path_name(line), path_name(lines->items[i].name)) && !same_file(line, lines->items[i].name))
            return line;
    return !*line ? "(no line)" : page->shows_all ? line : path_name(line);
}

static void add_headings(struct grid *grid, const struct pc_profile *profile)
{
    grid_add(grid, profile->source == PC_TRACE ? "Cycles" : "Samples");
    grid_add(grid, "Share");
    for (size_t kind = 0; kind < profile->kinds.count; kind++)
        if (is_shown(profile, kind))
            grid_add(grid, "%s", short_kind(profile->kinds.items[kind]));
    if (profile->source == PC_TRACE) {
        grid_add(grid, "Runs");
        grid_add(grid, "CPI");
    }
    grid->column_count = grid->cells.count;
}

static void add_place(struct grid *grid, const struct page *page, const struct pc_place *place)
{
    const struct pc_profile *profile = page->profile;
    if (place->instruction)
        grid_add(grid, "%s", *place->instruction ? place->instruction : "(unknown)");
    grid_add(grid, "%s", profile->source == PC_TRACE ? place->name : short_line(page, place->name));
    add_count(grid, place->total);
    add_share(grid, profile, place->total);
    for (size_t kind = 0; kind < profile->kinds.count; kind++)
        if (is_shown(profile, kind))
            add_count(grid, place->amounts[kind]);
    if (profile->source != PC_TRACE)
        return;
    add_count(grid, place->events[TRACE_EXECUTE]);
    if (place->events[TRACE_EXECUTE] > 0)
        grid_add(grid, "%.2f", pc_cycles_per_instruction(place));
    else
        grid_add(grid, "-");
}

static void print_places(const struct page *page, const struct pc_places *places, const char *heading)
{
    struct grid grid = {0};
    if (places->count > 0 && places->items[0].instruction)
        grid_add(&grid, "Instruction");
    grid_add(&grid, "%s", heading);
    grid.text_columns = grid.cells.count;
    add_headings(&grid, page->profile);
    size_t shown = page->shows_all || places->count < ROWS_SHOWN ? places->count : ROWS_SHOWN;
    for (size_t i = 0; i < shown; i++)
        add_place(&grid, page, &places->items[i]);
    print_grid(page->printer, &grid);
    if (shown < places->count) {
        print_break(page->printer);
        print_line(page->printer, LINE_PLAIN, "%zu more; --all shows them", places->count - shown);
    }
}

static void print_loop(const struct page *page, const struct pc_loop *loop, const char *title)
{
    double iterations = (double)loop->iterations;
    struct text spread = {0};
    if (loop->shortest < loop->longest)
        text_format(&spread, ", from %" PRIu64 " to %" PRIu64 " cycles each", loop->shortest, loop->longest);
    print_line(page->printer, LINE_PLAIN,
               "%s 0x%" PRIx64 "-0x%" PRIx64 ": %.6g instructions in %.6g cycles, %" PRIu64 " iteration%s%s", title,
               loop->first, loop->last, (double)loop->instructions / iterations, (double)loop->cycles / iterations,
               loop->iterations, plural(loop->iterations), text_string(&spread));
    text_destroy(&spread);
}

static void print_trace(const struct page *page)
{
    const struct pc_profile *profile = page->profile;
    print_places(page, &profile->instructions, "Address");
    if (profile->groups.count > 1)
        print_places(page, &profile->groups, "Thread");
    print_break(page->printer);
    if (profile->loop_count == 0)
        print_line(page->printer, LINE_PLAIN, "No loop ran a whole iteration");
    for (size_t i = 0; i < profile->loop_count && (page->shows_all || i < LOOPS_SHOWN); i++)
        print_loop(page, &profile->loops[i], i == 0 ? "Hottest loop" : "Loop");
}

static void print_samples(const struct page *page)
{
    const struct pc_places *lines = &page->profile->groups;
    bool has_lines = lines->count > 1 || *lines->items[0].name;
    if (has_lines)
        print_places(page, lines, "Source line");
    print_places(page, &page->profile->instructions, "Source line");
    if (!has_lines) {
        print_break(page->printer);
        print_line(page->printer, LINE_PLAIN, "The samples have no source lines; compile with -g to get them");
    }
}

void pc_write_text(const struct pc_profile *profile, const struct printer *printer, bool shows_all)
{
    struct page page = {profile, printer, shows_all};
    print_summary(&page);
    if (profile->kinds.count > 0)
        print_kinds(&page);
    if (profile->source == PC_TRACE)
        print_trace(&page);
    else
        print_samples(&page);
}
