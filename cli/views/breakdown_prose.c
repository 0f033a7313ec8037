#include "cli/views/breakdown_views.h"

#include "cli/render/quantity.h"
#include "cli/render/width.h"
#include "common/memory.h"

#include <math.h>

enum {
    PROCESSES_SHOWN = 4,
    ACTIVITIES_NAMED = 4,
    CALLS_SHOWN = 4,
    REGIONS_SHOWN = 10,
    PROCESS_WIDTH = 20,
    CALL_WIDTH = 36,
    RANGE_WIDTH = 28,
    MARKDOWN_WIDTH = 72,
    TRIFLE_DIVISOR = 100,
    IDLING_DIVISOR = 20,
    ENDS_DIVISOR = 4,
};

static const char *fitted(struct renderer *out, const char *name, size_t terminal_width)
{
    return render_take(out, fit_to_width(name, render_is_terminal(out) ? terminal_width : MARKDOWN_WIDTH));
}

static void put_part(struct renderer *out, const struct breakdown *breakdown, const struct wall_split *split,
                     enum wall_part part, const char *heading)
{
    double time = breakdown_part(breakdown, split, part);
    RENDER(out, {.heading = heading,
                 AS_NUMBER(100 * time / split->wall),
                 .unit = "%",
                 .shown = isnan(time) ? "untraced" : NULL});
}

/* `split` is that of `count` processes. */
static void put_split(struct renderer *out, const struct breakdown *breakdown, const char *name,
                      const struct wall_split *split, size_t count)
{
    render_object(out, NULL);
    if (breakdown->process_count > 1)
        RENDER(out, {.heading = "Process", AS_TEXT(fitted(out, name, PROCESS_WIDTH))});
    RENDER(out, {.heading = "Wall time", AS_NUMBER(split->wall / (double)count), .unit = "ns"});
    put_part(out, breakdown, split, WALL_KERNELS, "Kernels");
    put_part(out, breakdown, split, WALL_COPIES, "Copies");
    put_part(out, breakdown, split, WALL_MPI, "MPI");
    put_part(out, breakdown, split, WALL_IDLE, "Idle GPU");
    if (breakdown->total.parts[WALL_COUNTING] > 0)
        put_part(out, breakdown, split, WALL_COUNTING, "Counting");
    render_end(out);
}

static double busy_time(const struct process_split *process)
{
    return process->split.parts[WALL_KERNELS] + process->split.parts[WALL_COPIES];
}

static void put_extremes(struct renderer *out, const struct breakdown *breakdown)
{
    const struct process_split *most = breakdown->processes, *end = most + breakdown->process_count, *least = end - 1;
    for (const struct process_split *process = breakdown->processes; process < end; process++) {
        most = busy_time(process) > busy_time(most) ? process : most;
        least = busy_time(process) < busy_time(least) ? process : least;
    }
    put_split(out, breakdown, render_words(out, "mean of %s", quantity(breakdown->process_count, "").text),
              &breakdown->total, breakdown->process_count);
    put_split(out, breakdown, render_words(out, "busiest: %s", most->name), &most->split, 1);
    put_split(out, breakdown, render_words(out, "idlest: %s", least->name), &least->split, 1);
}

static void say_list(struct text *words, const struct string_list *items)
{
    for (size_t i = 0; i < items->count; i++)
        text_format(words, "%s%s", i == 0 ? "" : i + 1 < items->count ? ", " : " and ", items->items[i]);
}

static void say_host(struct text *words, const struct breakdown *breakdown, double idle)
{
    SCOPED(activity_list) list = activities_while_idle(&breakdown->activities);
    SCOPED(string_list) items = {0};
    double own = breakdown->total.own_code, rest = idle;
    bool has_calls = breakdown->has_hip;
    if (list.count == 0 && !has_calls)
        return;
    for (size_t i = 0; items.count < ACTIVITIES_NAMED;) {
        const struct activity *next = i < list.count && list.items[i]->idle_ns > own ? list.items[i++] : NULL;
        double time = next ? next->idle_ns : own;
        if (!(time > 0) || (items.count > 0 && TRIFLE_DIVISOR * time < idle))
            break;
        OWNED char *name = fit_to_width(next ? next->name : has_calls ? "its own code" : "untraced code", CALL_WIDTH);
        string_list_take(&items, format_string("%s%s (%s)", next && next->kind == RECORD_RANGE ? "range " : "", name,
                                               quantity(100 * time / idle, "%").text));
        own = next ? own : 0;
        rest -= time;
    }
    if (TRIFLE_DIVISOR * rest >= idle)
        string_list_take(&items, format_string("others (%s)", quantity(100 * rest / idle, "%").text));
    text_append(words, "While the GPU idled, the host was in ");
    say_list(words, &items);
    text_append(words, ". ");
}

static void say_idling(struct text *words, const struct breakdown *breakdown)
{
    const struct wall_split *total = &breakdown->total;
    double idle = total->parts[WALL_MPI] + total->parts[WALL_IDLE];
    if (IDLING_DIVISOR * idle < total->wall)
        return;
    say_host(words, breakdown, idle);
    SCOPED(string_list) ends = {0};
    if (ENDS_DIVISOR * total->starting >= idle)
        string_list_take(&ends, format_string("%s before its first work",
                                              quantity(total->starting / (double)breakdown->process_count, "ns").text));
    if (ENDS_DIVISOR * total->ending >= idle)
        string_list_take(&ends, format_string("%s after its last%s",
                                              quantity(total->ending / (double)breakdown->process_count, "ns").text,
                                              ends.count > 0 ? "" : " work"));
    text_append(words, ends.count == 0                ? ""
                       : breakdown->process_count > 1 ? "On average the GPU idled for "
                                                      : "The GPU idled for ");
    say_list(words, &ends);
    text_append(words, ends.count > 0 ? ". " : "");
}

static void say_overlaps(struct text *words, const struct breakdown *breakdown)
{
    const struct wall_split *total = &breakdown->total;
    if (TRIFLE_DIVISOR * total->hidden_copies >= total->wall)
        text_format(words, "Copies also ran beside kernels, for %s of the time. ",
                    quantity(100 * total->hidden_copies / total->wall, "%").text);
    if (TRIFLE_DIVISOR * total->hidden_mpi >= total->wall)
        text_format(words, "MPI calls also ran beside the GPU's work, for %s of the time. ",
                    quantity(100 * total->hidden_mpi / total->wall, "%").text);
    if (total->gpu_wall > total->wall)
        text_format(words, "A process has several GPUs, and idles only if all do; on average each ran kernels for %s. ",
                    quantity(100 * total->gpu_kernels / total->gpu_wall, "%").text);
    if (TRIFLE_DIVISOR * breakdown->copy_kernel_ns >= total->wall)
        text_format(words, "HIP's copy kernels, %s in all, count as %s. ",
                    quantity(breakdown->copy_kernel_ns, "ns").text,
                    breakdown_has(breakdown, RECORD_COPY) ? "copies" : "kernels");
}

static void say_doubts(struct text *words, const struct breakdown *breakdown)
{
    if (breakdown->unrecorded > 0)
        text_format(words, "The idle time includes %s dispatch%s without a row. ",
                    quantity(breakdown->unrecorded, "").text, breakdown->unrecorded == 1 ? "" : "es");
    if (breakdown->hides_counting)
        text_append(words, "The idle time includes what counting added. ");
}

static void say_untraced(struct text *words, const struct breakdown *breakdown)
{
    static const char *const options[RECORD_KIND_COUNT] = {
        [RECORD_COPY] = "copies", [RECORD_HOST_CALL] = "hip", [RECORD_MPI_CALL] = "mpi"};
    SCOPED(string_list) untraced = {0};
    bool has_ranks = breakdown->processes->rank.kind != CELL_EMPTY;
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        if (options[kind] && !breakdown_has(breakdown, kind) && (kind != RECORD_MPI_CALL || has_ranks))
            string_list_add(&untraced, options[kind]);
    OWNED char *list = string_list_join(&untraced, ",");
    if (!breakdown_has(breakdown, RECORD_KERNEL))
        text_append(words, "Kernels are untraced, and count as idle time. ");
    else if (untraced.count > 0)
        text_format(words, "What is untraced counts as idle; --trace %s records it. ", list);
}

static void put_sentences(struct renderer *out, struct note_style style, struct text *words)
{
    if (words->length == 0)
        return;
    words->length--;
    render_note(out, style, "%s", text_string(words));
}

void show_wall_line(struct renderer *out, const struct breakdown *breakdown)
{
    static const char *const names[WALL_PART_COUNT] = {"kernels", "copies", "counting", "MPI", "idle GPU"};
    const struct wall_split *total = &breakdown->total;
    if (breakdown->process_count == 0)
        return;
    SCOPED(text) words = {0};
    SCOPED(string_list) untraced = {0};
    text_append(&words, quantity(total->wall / (double)breakdown->process_count, "ns").text);
    if (breakdown->process_count > 1)
        text_format(&words, ", the mean of %s", quantity(breakdown->process_count, "").text);
    const char *separator = ":";
    for (enum wall_part part = 0; part < WALL_PART_COUNT; part++) {
        double time = breakdown_part(breakdown, total, part);
        if (part == WALL_COUNTING && !(time > 0))
            continue;
        if (isnan(time)) {
            string_list_add(&untraced, names[part]);
            continue;
        }
        text_format(&words, "%s %s %s", separator, quantity(100 * time / total->wall, "%").text, names[part]);
        separator = ",";
    }
    text_append(&words, untraced.count > 0 ? "; " : "");
    say_list(&words, &untraced);
    text_append(&words, untraced.count > 0 ? " untraced. " : ". ");
    say_idling(&words, breakdown);
    say_overlaps(&words, breakdown);
    say_doubts(&words, breakdown);
    put_sentences(out, NOTE_FIELD("Wall:"), &words);
}

void show_wall_table(struct renderer *out, const struct breakdown *breakdown, bool shows_all)
{
    if (breakdown->process_count == 0)
        return;
    render_table(out, NULL);
    if (!shows_all && breakdown->process_count > PROCESSES_SHOWN)
        put_extremes(out, breakdown);
    else
        for (size_t i = 0; i < breakdown->process_count; i++)
            put_split(out, breakdown, breakdown->processes[i].name, &breakdown->processes[i].split, 1);
    render_end(out);
    SCOPED(text) words = {0};
    say_idling(&words, breakdown);
    say_overlaps(&words, breakdown);
    say_doubts(&words, breakdown);
    say_untraced(&words, breakdown);
    if (words.length > 0 && !render_is_terminal(out))
        render_break(out);
    put_sentences(out, NOTE_SENTENCE, &words);
}

static void put_activity(struct renderer *out, const char *heading, const struct activity *activity, const char *name)
{
    bool is_mpi = activity->kind == RECORD_MPI_CALL;
    long double bytes = cell_or_nan(activity->bytes);
    render_object(out, NULL);
    RENDER(out, {.heading = heading, AS_TEXT(fitted(out, name, CALL_WIDTH))},
           {.heading = "Calls", AS_NUMBER(activity->calls), .unit = ""},
           {.heading = "Total", AS_NUMBER(activity->total_ns), .unit = "ns"},
           {.heading = is_mpi ? "Sent" : "Bytes", AS_NUMBER(bytes), .unit = "bytes"});
    if (is_mpi)
        RENDER(out, {.heading = "Received", AS_NUMBER(cell_or_nan(activity->bytes_received)), .unit = "bytes"});
    if (activity->kind == RECORD_COPY)
        RENDER(out, {.heading = "Rate", AS_NUMBER(activity_rate(activity)), .unit = "GB/s"});
    render_end(out);
}

static void show_activities(struct renderer *out, const struct breakdown *breakdown, enum record_kind kind,
                            bool shows_all)
{
    const char *heading = kind == RECORD_COPY       ? "Copy"
                          : kind == RECORD_MPI_CALL ? "MPI call"
                          : breakdown->has_hip      ? "HIP call"
                                                    : "Runtime call";
    SCOPED(activity_list) list = activities_of_kind(&breakdown->activities, kind);
    size_t shown = shows_all || list.count <= CALLS_SHOWN + 1 ? list.count : CALLS_SHOWN;
    struct activity rest = {kind, .total_ns = 0};
    render_table(out, NULL);
    for (size_t i = 0; i < shown; i++)
        put_activity(out, heading, list.items[i], list.items[i]->name);
    for (size_t i = shown; i < list.count; i++) {
        rest.calls += list.items[i]->calls;
        rest.total_ns += list.items[i]->total_ns;
    }
    if (shown < list.count)
        put_activity(out, heading, &rest, render_words(out, "(%s more)", quantity(list.count - shown, "").text));
    render_end(out);
}

void show_copies_and_calls(struct renderer *out, const struct breakdown *breakdown, bool shows_all)
{
    for (enum record_kind kind = RECORD_COPY; kind <= RECORD_MPI_CALL; kind++)
        show_activities(out, breakdown, kind, shows_all);
}

void show_regions(struct renderer *out, const struct report *report, bool shows_all)
{
    const struct regions *regions = &report->regions;
    size_t shown = 0, hidden = 0;
    render_table(out, NULL);
    for (const struct region_total *region = regions->items; region < regions->items + regions->count; region++) {
        if (!region->ranges)
            continue;
        if (!shows_all && shown++ >= REGIONS_SHOWN) {
            hidden++;
            continue;
        }
        RENDER_ROW(out, {.heading = "Range", AS_TEXT(fitted(out, region->path, RANGE_WIDTH))},
                   {.heading = "Count", AS_NUMBER(region_ranges(region)), .unit = ""},
                   {.heading = "Inclusive", AS_NUMBER(region_time(region)), .unit = "ns"},
                   {.heading = "Mean", AS_NUMBER(region_time(region) / region_ranges(region)), .unit = "ns"},
                   {.heading = "Launched", AS_NUMBER(region->inclusive_calls), .unit = ""},
                   {.heading = "Kernels", AS_NUMBER(region->inclusive_kernel_ns), .unit = "ns"});
    }
    render_end(out);
    if (hidden > 0)
        render_note(out, NOTE_SENTENCE, "And %s more, which --all lists.", quantity(hidden, "").text);
}
