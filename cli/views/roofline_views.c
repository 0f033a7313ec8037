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
                           {"file", AS_TEXT(roof->file)}, {"peak", AS_KNOWN(roof->peak)},
                           {"refused", AS_KNOWN(roof->refused)}, {"device", AS_NUMBER(device_number(roofline, set))});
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
                   {.heading = "Data sheet", AS_KNOWN(roof->peak), .unit = roof_kinds[id].unit},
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
    if (count == 0)
        render_note(out, NOTE_SENTENCE, "The result says too little of its GPU for it to have roofs.");
    else if (files.count == 0)
        render_note(out, NOTE_SENTENCE, "These roofs were not measured; pmctap calibrate measures them on the GPU.");
}

static void show_nearest_roofs(struct renderer *out, const struct roofline_point *points,
                               const struct string_list *names)
{
    bool has_one_above = false;
    render_table(out, NULL);
    for (size_t i = 0; i < names->count; i++) {
        const struct roofline_point *point = &points[i];
        if (point->nearest == ROOF_COUNT)
            continue;
        const struct roof_kind *kind = &roof_kinds[point->nearest];
        has_one_above |= is_above_roof(point);
        RENDER_ROW(out, {.heading = "Name", AS_TEXT(names->items[i])},
                   {.heading = "Nearest roof", AS_TEXT(kind->label)},
                   {.heading = "Reaches", AS_NUMBER(point->rates[point->nearest]), .unit = kind->unit},
                   {.heading = "Of the roof",
                    AS_NUMBER(point->percent),
                    .unit = "%",
                    .shown = is_above_roof(point) ? "above" : NULL});
    }
    render_end(out);
    if (has_one_above) {
        render_break(out);
        render_note(out, NOTE_SENTENCE, "above: the kernel does better than the figure that its roof has.");
    }
}

static void show_intensities(struct renderer *out, const struct roofline_point *points, const struct string_list *names)
{
    static const enum roof_id levels[] = {ROOF_MEMORY, ROOF_L2, ROOF_L1, ROOF_LDS};
    bool may_be_packed = false;
    render_table(out, NULL);
    for (size_t i = 0; i < names->count; i++) {
        const struct roofline_point *point = &points[i];
        if (!(point->flop_rate > 0))
            continue;
        may_be_packed |= point->rates[ROOF_FP16] > 0 || point->rates[ROOF_FP32] > 0;
        render_object(out, NULL);
        RENDER(out, {.heading = "FLOP per byte", AS_TEXT(names->items[i])});
        for (size_t j = 0; j < COUNT_OF(levels); j++)
            RENDER(out, {.heading = roof_kinds[levels[j]].label, AS_NUMBER(point->intensities[levels[j]]), .unit = ""});
        RENDER(out, {.heading = "Rate", AS_NUMBER(point->flop_rate), .unit = "GFLOP/s"});
        render_end(out);
    }
    render_end(out);
    if (may_be_packed) {
        render_break(out);
        render_note(out, NOTE_SENTENCE,
                    "The counters take a packed FP16 or FP32 instruction for a single one, so a kernel that has those "
                    "does up to twice what is shown.");
    }
}

void show_roofline_section(struct renderer *out, const struct roofline *roofline, struct group *const *groups,
                           const struct string_list *names)
{
    for (size_t set = 0; set < roofline->set_count; set++)
        show_roofs(out, roofline, set);
    OWNED struct roofline_point *points = allocate(names->count, sizeof *points);
    size_t uncounted = 0;
    for (size_t i = 0; i < names->count; i++) {
        roofline_place(roofline, groups[i], &points[i]);
        uncounted += isnan(points[i].flop_rate) != 0;
    }
    show_nearest_roofs(out, points, names);
    show_intensities(out, points, names);
    if (uncounted > 0) {
        render_break(out);
        render_note(out, NOTE_SENTENCE,
                    "For %zu of these %zu, not all operations were counted, so a roof of arithmetic may be nearer; -c "
                    "roofline counts them from MI200 on.",
                    uncounted, names->count);
    }
}
