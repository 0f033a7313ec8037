/* The plan as --dry-run shows it. */
#include "cli/launch/request/prepared_request.h"

#include <string.h>

#include "cli/render/paragraph.h"
#include "common/memory.h"
#include "common/text.h"
#include "counters/metrics/counter_name.h"
#include "counters/metrics/formula.h"

enum { INDENT = 4 };

static void flush(FILE *out, int indent, struct text *text)
{
    print_paragraph(out, indent, text_string(text));
    text_destroy(text);
}

static void append_slots(struct text *text, const struct pass *pass, const struct chip *chip)
{
    struct string_list blocks = {0};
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
    string_list_destroy(&blocks);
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

static void print_pass(const struct pass *pass, size_t number, const struct chip *chip, FILE *out)
{
    struct text text = {0};
    text_format(&text, "pass %zu:", number);
    append_slots(&text, pass, chip);
    fprintf(out, "  %s\n", text_string(&text));
    text_destroy(&text);
    append_columns(&text, pass);
    flush(out, INDENT, &text);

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
            text_format(&text, "%s --%s %s", text.length ? "" : "only", filters[i].option, filters[i].value);
    flush(out, INDENT, &text);
    if (pass->level_counter)
        fprintf(out, "%*s" FINE_ACCUMULATOR " goes to %s.csv\n", INDENT, "", pass->level_counter);
}

static void print_plan(const struct plan *plan, const struct chip *chip, bool as_rocprof, FILE *out)
{
    fprintf(out, "%s: %zu pass%s%s%s\n", chip->arch, plan->pass_count, plan->pass_count == 1 ? "" : "es",
            plan->pass_count > 1 && plan->is_fewest && !as_rocprof ? ", the fewest possible" : "",
            chip_is_known(chip->arch) ? "" : " (with the slots of older chips)");
    for (size_t i = 0; i < plan->pass_count; i++)
        print_pass(&plan->passes[i], i, chip, out);
    for (const struct plan_column *column = plan->columns; column && column < plan->columns + plan->column_count;
         column++) {
        if (column->joined_formula) {
            fprintf(out, "  %s, once replayed passes are joined:\n", column->name);
            print_paragraph(out, INDENT, column->joined_formula);
        }
    }
}

void prepared_request_print(const struct prepared_request *prepared, FILE *out)
{
    const struct request *request = prepared->request;
    if (prepared->chip_count == 0)
        fputs("No GPU is visible; --arch gfxNNN shows the passes for one.\n", out);
    for (size_t i = 0; i < prepared->chip_count; i++)
        print_plan(prepared->plans[i], &prepared->chips[i], request->as_rocprof, out);

    struct text text = {0};
    for (size_t i = 0; i < request->cpu_event_count; i++)
        text_format(&text, "%s %s", i ? "" : "CPU events, in every pass:", request->cpu_events[i]);
    flush(out, 0, &text);
    for (size_t i = 0; i < prepared->remarks.count; i++) {
        text_format(&text, "Note: %s", prepared->remarks.items[i].text);
        flush(out, 0, &text);
    }
}
