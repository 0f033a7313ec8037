/* The plan as --dry-run shows it. */
#include "cli/launch/request/prepared_request.h"

#include <string.h>

#include "cli/render/render.h"
#include "common/memory.h"
#include "common/text.h"
#include "counters/metrics/counter_name.h"
#include "counters/metrics/formula.h"

enum { INDENT = 4 };

static void append_slots(struct text *text, const struct pass *pass, const struct chip *chip)
{
    SCOPED(string_list) blocks = {0};
    for (size_t i = 0; i < pass->event_count; i++)
        string_list_add_once(&blocks, pass->events[i].block);
    for (size_t b = 0; b < blocks.count; b++) {
        unsigned used[INSTANCE_LIMIT] = {0};
        unsigned most = 0;
        for (const struct pass_event *event = pass->events; event < pass->events + pass->event_count; event++)
            if (strcmp(event->block, blocks.items[b]) == 0 && ++used[event->instance] > most)
                most = used[event->instance];
        struct chip_block block = {0};
        chip_find_block(chip, blocks.items[b], &block);
        text_format(text, "%s %s %u/%u", b ? "," : "", blocks.items[b], most, block.slots);
    }
    if (blocks.count == 0)
        text_append(text, " no GPU counters");
}

/* Channels that follow each other go together, as TCC_HIT[0-31]. */
static void append_columns(struct text *text, const struct pass *pass)
{
    for (size_t i = 0; i < pass->column_count; i++) {
        struct counter_name first;
        struct counter_name next;
        uint32_t more = 0;
        bool is_channel =
            counter_name_parse(pass->columns[i].name, &first) && first.channels == CHANNEL_ONE && !first.is_raw;
        while (is_channel && i + more + 1 < pass->column_count &&
               counter_name_parse(pass->columns[i + more + 1].name, &next) && !next.is_raw &&
               strcmp(next.base, first.base) == 0 && next.channel == first.channel + more + 1)
            more++;
        if (more > 0)
            text_format(text, " %s[%u-%u]", first.base, first.channel, first.channel + more);
        else
            text_format(text, " %s", pass->columns[i].name);
        i += more;
    }
}

static void print_pass(struct renderer *out, const struct pass *pass, size_t number, const struct chip *chip)
{
    SCOPED(text) slots = {0}, columns = {0}, only = {0};
    const struct selection_spec *spec = &pass->selection;
    const struct {
        const char *option, *value;
    } filters[] = {{"kernels", spec->kernels},
                   {"exclude-kernels", spec->exclude_kernels},
                   {"dispatches", spec->dispatches},
                   {"iterations", spec->iterations},
                   {"gpus", spec->gpus}};
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        if (filters[i].value)
            text_format(&only, "%s --%s %s", only.length ? "" : "only", filters[i].option, filters[i].value);
    append_slots(&slots, pass, chip);
    append_columns(&columns, pass);
    render_note(out, NOTE_LINE(2), "pass %zu:%s", number, text_string(&slots));
    render_note(out, NOTE_PARAGRAPH(INDENT), "%s", text_string(&columns));
    render_note(out, NOTE_PARAGRAPH(INDENT), "%s", text_string(&only));
    if (pass->level_counter)
        render_note(out, NOTE_LINE(INDENT), FINE_ACCUMULATOR " goes to %s.csv", pass->level_counter);
}

static void print_plan(struct renderer *out, const struct plan *plan, const struct chip *chip)
{
    render_note(out, NOTE_LINE(0), "%s: %zu pass%s%s%s", chip->device.arch, plan->pass_count,
                plan->pass_count == 1 ? "" : "es",
                plan->pass_count > 1 && plan->is_fewest ? ", the fewest possible" : "",
                chip->is_known ? "" : " (with the slots of older chips)");
    for (size_t i = 0; i < plan->pass_count; i++)
        print_pass(out, &plan->passes[i], i, chip);
    for (size_t i = 0; i < plan->column_count; i++) {
        if (plan->columns[i].joined_formula) {
            render_note(out, NOTE_LINE(2), "%s, once replayed passes are joined:", plan->columns[i].name);
            render_note(out, NOTE_PARAGRAPH(INDENT), "%s", plan->columns[i].joined_formula);
        }
    }
}

void prepared_request_print(const struct prepared_request *prepared, FILE *stream)
{
    struct renderer *out = render_stream(stream);
    if (prepared->chip_count == 0)
        render_note(out, NOTE_LINE(0), "No GPU is visible; --arch gfxNNN shows the passes for one.");
    for (size_t i = 0; i < prepared->chip_count; i++)
        print_plan(out, prepared->plans[i], &prepared->chips[i]);

    SCOPED(text) events = {0};
    for (size_t i = 0; i < prepared->request->cpu_event_count; i++)
        text_format(&events, "%s %s", i ? "" : "CPU events, in every pass:", prepared->request->cpu_events[i]);
    render_note(out, NOTE_PARAGRAPH(0), "%s", text_string(&events));
    for (size_t i = 0; i < prepared->remarks.count; i++)
        render_note(out, NOTE_PARAGRAPH(0), "Note: %s", prepared->remarks.items[i].text);
    render_close(out, NULL);
}
