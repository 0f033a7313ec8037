#include "cli/views/roofline_views.h"

#include "cli/render/quantity.h"
#include "common/memory.h"

#include <math.h>

/* A kernel may do better than a benchmark did. That is then said, in place of a share above 100%. */
static bool is_above_roof(const struct roofline_point *point)
{
    return point->percent > 100;
}

static double device_number(const struct roofline *roofline, size_t set)
{
    return set < roofline->description->device_count ? (double)set : NAN;
}

void show_roofs_member(struct renderer *out, const struct roofline *roofline)
{
    render_table(out, "roofs");
    for (size_t set = 0; set < roofline->set_count; set++) {
        for (size_t id = 0; id < ROOF_COUNT; id++) {
            const struct roof *roof = &roofline->roofs[set][id];
            const struct roof_kind *kind = &roof_kinds[id];
            if (roof->value > 0)
                RENDER_ROW(out, {"name", AS_TEXT(kind->name)}, {"label", AS_TEXT(kind->label)},
                           {"kind", AS_TEXT(id < LEVEL_COUNT ? "bandwidth" : "compute")},
                           {"value", AS_NUMBER(roof->value)}, {"unit", AS_TEXT(kind->unit)},
                           {"measured", AS_FLAG(roof->file)}, {"source", AS_TEXT(roof->source)},
                           {"file", AS_TEXT(roof->file)}, {"peak", AS_NUMBER(roof->peak > 0 ? roof->peak : NAN)},
                           {"refused", AS_NUMBER(roof->refused > 0 ? roof->refused : NAN)},
                           {"device", AS_NUMBER(device_number(roofline, set))});
        }
    }
    render_end(out);
}

void show_roofline_member(struct renderer *out, const struct roofline *roofline, const struct group *group)
{
    struct roofline_point point;
    if (!roofline_place(roofline, group, &point))
        return;
    render_object(out, "roofline");
    RENDER(out, {"flop_rate", AS_NUMBER(point.flop_rate)});
    render_object(out, "intensity");
    for (size_t id = 0; id < LEVEL_COUNT; id++)
        if (!isnan(point.intensities[id]))
            RENDER(out, {roof_kinds[id].name, AS_NUMBER(point.intensities[id])});
    render_end(out);
    render_object(out, "rates");
    for (size_t id = 0; id < ROOF_COUNT; id++)
        if (point.rates[id] > 0)
            RENDER(out, {roof_kinds[id].name, AS_NUMBER(point.rates[id])});
    render_end(out);
    RENDER(out, {"roof", AS_TEXT(point.nearest < ROOF_COUNT ? roof_kinds[point.nearest].name : NULL)},
           {"percent_of_roof", AS_NUMBER(is_above_roof(&point) ? NAN : point.percent)},
           {"above_roof", AS_FLAG(is_above_roof(&point))}, {"device", AS_NUMBER(device_number(roofline, point.set))});
    render_end(out);
}

static void show_roofs(struct renderer *out, const struct roofline *roofline, size_t set)
{
    SCOPED(string_list) files = {0};
    const struct roof *roofs = roofline->roofs[set];
    const char *heading = roofline->set_count > 1 ? device_name(&roofline->description->devices[set]) : "Roof";
    size_t count = 0;
    render_table(out, NULL);
    for (size_t id = 0; id < ROOF_COUNT; id++) {
        const struct roof *roof = &roofs[id];
        if (roof->value == 0)
            continue;
        count++;
        if (roof->file)
            string_list_add_once(&files, roof->file);
        RENDER_ROW(out, {.heading = heading, AS_TEXT(roof_kinds[id].label)},
                   {.heading = "Measured", AS_NUMBER(roof->file ? roof->value : NAN), .unit = roof_kinds[id].unit},
                   {.heading = "Data sheet", AS_NUMBER(roof->peak > 0 ? roof->peak : NAN), .unit = roof_kinds[id].unit},
                   {.heading = "In use", AS_TEXT(roof->source)});
    }
    render_end(out);
    render_break(out);
    for (size_t i = 0; i < files.count; i++)
        render_note(out, NOTE_SENTENCE, "Measured roofs are from %s", files.items[i]);
    for (size_t id = 0; id < ROOF_COUNT; id++)
        if (roofs[id].refused > 0)
            render_note(out, NOTE_SENTENCE, "%s was measured as %s, which this GPU cannot reach; that is not used.",
                        roof_kinds[id].label, quantity(roofs[id].refused, roof_kinds[id].unit).text);
    if (files.count == 0)
        render_note(out, NOTE_SENTENCE, "%s; pmctap calibrate measures them on the GPU.",
                    count > 0 ? "These roofs were not measured" : "The roofs of this result's GPU are not known");
}

static void show_place(struct renderer *out, const char *name, const struct roofline_point *point)
{
    static const enum roof_id levels[] = {ROOF_MEMORY, ROOF_L2, ROOF_L1, ROOF_LDS};
    render_object(out, NULL);
    RENDER(out, {.heading = "Name", AS_TEXT(name)},
           {.heading = "Rate", AS_NUMBER(point->flop_rate), .unit = "GFLOP/s"});
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        RENDER(out, {.heading = roof_kinds[levels[i]].label, AS_NUMBER(point->intensities[levels[i]]), .unit = ""});
    RENDER(
        out,
        {.heading = "Nearest roof", AS_TEXT(point->nearest < ROOF_COUNT ? roof_kinds[point->nearest].label : NULL)},
        {.heading = "Of it", AS_NUMBER(point->percent), .unit = "%", .shown = is_above_roof(point) ? "above" : NULL});
    render_end(out);
}

void show_roofline_section(struct renderer *out, const struct roofline *roofline, struct group *const *groups,
                           const struct string_list *names)
{
    for (size_t set = 0; set < roofline->set_count; set++)
        show_roofs(out, roofline, set);
    bool has_flops = false, has_place = false, has_one_above = false, may_be_packed = false;
    render_table(out, NULL);
    for (size_t i = 0; i < names->count; i++) {
        struct roofline_point point;
        if (!roofline_place(roofline, groups[i], &point))
            continue;
        show_place(out, names->items[i], &point);
        has_place = true;
        has_flops |= !isnan(point.flop_rate);
        may_be_packed |= point.rates[ROOF_FP16] > 0 || point.rates[ROOF_FP32] > 0;
        has_one_above |= is_above_roof(&point);
    }
    render_end(out);
    if (has_place)
        render_break(out);
    if (has_flops)
        render_note(out, NOTE_SENTENCE, "Under Memory, L2, L1 and LDS: FLOP for each byte that passes there.");
    else
        render_note(out, NOTE_SENTENCE,
                    "This result has no count of all operations, which intensities need; "
                    "-c roofline counts them where the GPU can.");
    if (may_be_packed)
        render_note(out, NOTE_SENTENCE,
                    "The counters take a packed FP16 or FP32 instruction for a single one, so a kernel that has those "
                    "does up to twice what is shown.");
    if (has_one_above)
        render_note(out, NOTE_SENTENCE, "above: the kernel does better than the benchmark that measured the roof.");
}
