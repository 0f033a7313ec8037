/* What report --by pc shows. */
#include "cli/extras/instructions/pc_profile.h"

#include "cli/render/width.h"
#include "common/memory.h"
#include "common/paths.h"

#include <inttypes.h>
#include <math.h>

enum { FORMAT_VERSION = 1, ROWS_SHOWN = 20, LOOPS_SHOWN = 3, KERNEL_WIDTH = 24 };

static const char *const source_names[] = {
    [PC_TRACE] = "trace", [PC_HOST_TRAP] = "host-trap", [PC_STOCHASTIC] = "stochastic"};

struct pc_view {
    struct renderer *out;
    struct pc_profile *profile;
    bool is_trace, is_prose, shows_all;
    struct string_list event_keys; /* for each kind */
    char **short_kernels;          /* in the order of the kernels' indices; NULL for whole names */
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

static double cycles_per_instruction(const struct pc_place *place)
{
    return place->events[TRACE_EXECUTE] > 0 ? (double)place->total / (double)place->events[TRACE_EXECUTE] : NAN;
}

static void put_amount(const struct pc_view *view, uint64_t amount)
{
    uint64_t whole = view->profile->whole.total;
    RENDER(view->out, {view->is_trace ? "cycles" : "samples", view->is_trace ? "Cycles" : "Samples", AS_NUMBER(amount)},
           {.heading = "Share", AS_REAL(whole > 0 ? 100 * (double)amount / (double)whole : 0), .format = "%.1f%%"});
}

static void show_summary(const struct pc_view *view)
{
    const struct pc_profile *profile = view->profile;
    uint64_t total = profile->whole.total, executed = profile->whole.events[TRACE_EXECUTE];
    if (view->is_trace && executed > 0)
        render_note(view->out, NOTE_SENTENCE,
                    "%" PRIu64 " cycles in %zu thread%s: %" PRIu64 " instruction%s, %.2f cycles per instruction", total,
                    profile->groups.count, plural(profile->groups.count), executed, plural(executed),
                    cycles_per_instruction(&profile->whole));
    else if (view->is_trace)
        render_note(view->out, NOTE_SENTENCE, "%" PRIu64 " cycles, and no instruction executed", total);
    else if (profile->source == PC_STOCHASTIC)
        render_note(view->out, NOTE_SENTENCE,
                    "%" PRIu64 " stochastic sample%s: %" PRIu64 " issued, %" PRIu64 " stalled", total, plural(total),
                    profile->whole.amounts[0], total - profile->whole.amounts[0]);
    else
        render_note(view->out, NOTE_SENTENCE, "%" PRIu64 " host-trap sample%s, which do not say whether a wave stalled",
                    total, plural(total));
    render_table(view->out, NULL);
    for (size_t kind = 0; kind < profile->kinds.count; kind++) {
        if (!is_shown(profile, kind))
            continue;
        render_object(view->out, NULL);
        RENDER(view->out, {.heading = "State", AS_TEXT(profile->kinds.items[kind])});
        put_amount(view, profile->whole.amounts[kind]);
        if (view->is_trace)
            RENDER(view->out, {.heading = "Events", AS_NUMBER(profile->whole.events[kind])});
        render_end(view->out);
    }
    render_end(view->out);
}

static bool same_file(const char *left, const char *right)
{
    size_t length = strcspn(left, ":");
    return length == strcspn(right, ":") && strncmp(left, right, length) == 0;
}

/* A source line without its folders, unless another file has the same name. */
static const char *short_line(const struct pc_view *view, const char *line)
{
    const struct pc_places *lines = &view->profile->groups;
    for (size_t i = 0; !view->shows_all && i < lines->count; i++)
        if (same_file(path_name(line), path_name(lines->items[i].name)) && !same_file(line, lines->items[i].name))
            return line;
    return !*line ? "(no line)" : view->shows_all ? line : path_name(line);
}

static const char *short_kernel(const struct pc_view *view, const char *kernel)
{
    const struct string_map *kernels = &view->profile->kernels.indices;
    return view->short_kernels
               ? view->short_kernels[string_map_find(kernels, kernel, strlen(kernel)) - kernels->entries]
               : NULL;
}

static void put_figures(const struct pc_view *view, const struct pc_place *place)
{
    struct renderer *out = view->out;
    const struct string_list *kinds = &view->profile->kinds;
    put_amount(view, place->total);
    if (kinds->count == 0)
        return;
    render_object(out, "states");
    for (size_t kind = 0; kind < kinds->count; kind++)
        RENDER(out, {kinds->items[kind],
                     view->is_prose && is_shown(view->profile, kind) ? short_kind(kinds->items[kind]) : NULL,
                     AS_NUMBER(place->amounts[kind])});
    render_end(out);
    if (!view->is_trace)
        return;
    render_object(out, "events");
    for (size_t kind = 0; kind < kinds->count; kind++)
        RENDER(out,
               {view->event_keys.items[kind], kind == TRACE_EXECUTE ? "Runs" : NULL, AS_NUMBER(place->events[kind])});
    render_end(out);
    RENDER(out, {"cycles_per_instruction", "CPI", AS_REAL(cycles_per_instruction(place)), .format = "%.2f"});
}

static int largest_first(const void *left, const void *right)
{
    const struct pc_place *a = left, *b = right;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    int order = strverscmp(a->name, b->name);
    order = order != 0 || !a->kernel ? order : strcmp(a->kernel, b->kernel);
    return order != 0 || !a->instruction ? order : strcmp(a->instruction, b->instruction);
}

static void put_origin(const struct pc_view *view, const struct pc_place *place)
{
    bool is_only_kernel = view->is_prose && view->profile->kernels.count == 1;
    RENDER(
        view->out,
        {"kernel", is_only_kernel ? NULL : "Kernel", AS_TEXT(place->kernel),
         .shown = short_kernel(view, place->kernel)},
        {"address", "Address", AS_TEXT(place->address ? render_words(view->out, "0x%" PRIx64, place->address) : "")});
}

/* `name_key` and `heading` are those of the places' names. */
static void show_places(const struct pc_view *view, struct pc_places *places, const char *key, const char *name_key,
                        const char *heading)
{
    struct renderer *out = view->out;
    size_t shown = view->is_prose && !view->shows_all && places->count > ROWS_SHOWN ? ROWS_SHOWN : places->count;
    if (places->count > 0)
        qsort(places->items, places->count, sizeof *places->items, largest_first);
    render_table(out, key);
    for (const struct pc_place *place = places->items; place && place < places->items + shown; place++) {
        render_object(out, NULL);
        if (place->kernel)
            put_origin(view, place);
        if (place->instruction)
            RENDER(out, {.heading = "Instruction", AS_TEXT(*place->instruction ? place->instruction : "(unknown)")});
        const char *shown_name = places == &view->profile->kernels   ? short_kernel(view, place->name)
                                 : view->is_prose && !view->is_trace ? short_line(view, place->name)
                                                                     : NULL;
        RENDER(out, {name_key, heading, AS_TEXT(place->name), .shown = shown_name});
        if (place->instruction)
            RENDER(out, {"instruction", AS_TEXT(place->instruction)});
        put_figures(view, place);
        render_end(out);
    }
    render_end(out);
    if (shown < places->count) {
        render_break(out);
        render_note(out, NOTE_SENTENCE, "%zu more; --all shows them", places->count - shown);
    }
}

static void show_loop(struct renderer *out, const struct pc_loop *loop, const char *title)
{
    double instructions = (double)loop->instructions / (double)loop->iterations;
    double period = (double)loop->cycles / (double)loop->iterations;
    RENDER_ROW(out, {"first", AS_TEXT(render_words(out, "0x%" PRIx64, loop->first))},
               {"last", AS_TEXT(render_words(out, "0x%" PRIx64, loop->last))},
               {"iterations", AS_NUMBER(loop->iterations)}, {"instructions", AS_REAL(instructions)},
               {"period", AS_REAL(period)}, {"shortest_period", AS_NUMBER(loop->shortest)},
               {"longest_period", AS_NUMBER(loop->longest)}, {"own_cycles", AS_NUMBER(loop->own_cycles)});
    const char *spread =
        render_words(out, ", from %" PRIu64 " to %" PRIu64 " cycles each", loop->shortest, loop->longest);
    render_note(out, NOTE_SENTENCE,
                "%s 0x%" PRIx64 "-0x%" PRIx64 ": %.6g instructions in %.6g cycles, %" PRIu64 " iteration%s%s", title,
                loop->first, loop->last, instructions, period, loop->iterations, plural(loop->iterations),
                loop->shortest < loop->longest ? spread : "");
}

static int hottest_first(const void *left, const void *right)
{
    const struct pc_loop *a = left, *b = right;
    if (a->own_cycles != b->own_cycles)
        return a->own_cycles > b->own_cycles ? -1 : 1;
    return a->first < b->first ? -1 : 1;
}

static void show_trace(const struct pc_view *view)
{
    struct renderer *out = view->out;
    struct pc_profile *profile = view->profile;
    show_places(view, &profile->instructions, "addresses", "address", "Address");
    if (render_shape(out) == SHAPE_ROWS)
        return;
    if (!view->is_prose || profile->groups.count > 1)
        show_places(view, &profile->groups, "threads", "thread", "Thread");
    render_break(out);
    if (profile->loop_count == 0)
        render_note(out, NOTE_SENTENCE, "No loop ran a whole iteration");
    else
        qsort(profile->loops, profile->loop_count, sizeof *profile->loops, hottest_first);
    render_table(out, "loops");
    for (size_t i = 0; i < profile->loop_count && (!view->is_prose || view->shows_all || i < LOOPS_SHOWN); i++)
        show_loop(out, &profile->loops[i], i == 0 ? "Hottest loop" : "Loop");
    render_end(out);
}

static void show_samples(const struct pc_view *view)
{
    struct pc_places *lines = &view->profile->groups;
    bool has_lines = lines->count > 1 || *lines->items[0].name;
    if (view->profile->kernels.count > 0 && render_shape(view->out) != SHAPE_ROWS)
        show_places(view, &view->profile->kernels, "kernels", "kernel", "Kernel");
    if (view->is_prose ? has_lines : render_shape(view->out) == SHAPE_TREE)
        show_places(view, lines, "lines", "line", "Source line");
    show_places(view, &view->profile->instructions, "instructions", "line", "Source line");
    if (!has_lines) {
        render_break(view->out);
        render_note(view->out, NOTE_SENTENCE, "The samples have no source lines; compile with -g to get them");
    }
}

static char **shorten_kernels(const struct string_map *kernels)
{
    if (kernels->count == 0)
        return NULL;
    OWNED const char **names = allocate(kernels->count, sizeof *names);
    for (size_t i = 0; i < kernels->count; i++)
        names[i] = kernels->entries[i].key;
    char **short_names = allocate(kernels->count, sizeof *short_names);
    short_kernel_names(names, kernels->count, KERNEL_WIDTH, short_names);
    return short_names;
}

void pc_profile_show(struct renderer *out, struct pc_profile *profile, bool shows_all)
{
    struct pc_view view = {out, profile, profile->source == PC_TRACE, render_shape(out) == SHAPE_PROSE, shows_all,
                           {0}, NULL};
    if (view.is_prose && !shows_all)
        view.short_kernels = shorten_kernels(&profile->kernels.indices);
    for (size_t i = 0; i < profile->kinds.count; i++)
        string_list_take(&view.event_keys,
                         format_string(render_shape(out) == SHAPE_ROWS ? "%s_events" : "%s", profile->kinds.items[i]));
    render_object(out, NULL);
    RENDER(out, {"format_version", AS_NUMBER(FORMAT_VERSION)}, {"source", AS_TEXT(source_names[profile->source])});
    put_figures(&view, &profile->whole);
    if (view.is_prose)
        show_summary(&view);
    (view.is_trace ? show_trace : show_samples)(&view);
    string_list_destroy(&view.event_keys);
    for (size_t i = 0; view.short_kernels && i < profile->kernels.count; i++)
        free(view.short_kernels[i]);
    free(view.short_kernels);
}
