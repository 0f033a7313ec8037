/* The profile for programs: CSV and JSON. */
#include "cli/extras/instructions/pc_views.h"

#include "writers/csv.h"
#include "writers/json.h"

enum { FORMAT_VERSION = 1 };

static const char *const source_names[] = {
    [PC_TRACE] = "trace", [PC_HOST_TRAP] = "host-trap", [PC_STOCHASTIC] = "stochastic"};

static void append_kind_names(struct text *out, const struct pc_profile *profile, const char *suffix)
{
    for (size_t kind = 0; kind < profile->kinds.count; kind++) {
        struct text name = {0};
        text_format(&name, "%s%s", profile->kinds.items[kind], suffix);
        text_append_char(out, ',');
        csv_append_text(out, text_string(&name));
        text_destroy(&name);
    }
}

static void append_counts(struct text *out, const uint64_t *counts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        text_append_char(out, ',');
        text_append_decimal(out, counts[i]);
    }
}

void pc_write_csv(const struct pc_profile *profile, struct text *out)
{
    bool is_trace = profile->source == PC_TRACE;
    text_append(out, is_trace ? "address,cycles" : "line,instruction,samples");
    append_kind_names(out, profile, "");
    if (is_trace) {
        append_kind_names(out, profile, "_events");
        text_append(out, ",cycles_per_instruction");
    }
    text_append_char(out, '\n');
    for (size_t i = 0; i < profile->instructions.count; i++) {
        const struct pc_place *place = &profile->instructions.items[i];
        csv_append_text(out, place->name);
        if (place->instruction) {
            text_append_char(out, ',');
            csv_append_text(out, place->instruction);
        }
        append_counts(out, &place->total, 1);
        append_counts(out, place->amounts, profile->kinds.count);
        if (is_trace) {
            append_counts(out, place->events, profile->kinds.count);
            text_append_char(out, ',');
            csv_append_cell(out, &(struct cell){.kind = CELL_REAL, .real = pc_cycles_per_instruction(place)});
        }
        text_append_char(out, '\n');
    }
}

static void put_by_kind(struct json_writer *json, const char *key, const struct pc_profile *profile,
                        const uint64_t *counts)
{
    json_put_object(json, key);
    for (size_t kind = 0; kind < profile->kinds.count; kind++)
        json_put_count(json, profile->kinds.items[kind], counts[kind]);
    json_put_end(json);
}

static void put_figures(struct json_writer *json, const struct pc_profile *profile, const struct pc_place *place)
{
    json_put_count(json, profile->source == PC_TRACE ? "cycles" : "samples", place->total);
    if (profile->source != PC_HOST_TRAP)
        put_by_kind(json, "states", profile, place->amounts);
    if (profile->source == PC_TRACE) {
        put_by_kind(json, "events", profile, place->events);
        json_put_real(json, "cycles_per_instruction", pc_cycles_per_instruction(place));
    }
}

static void put_places(struct json_writer *json, const struct pc_profile *profile, const struct pc_places *places,
                       const char *key, const char *name_key)
{
    json_put_array(json, key);
    for (size_t i = 0; i < places->count; i++) {
        json_put_object(json, NULL);
        json_put_string(json, name_key, places->items[i].name);
        if (places->items[i].instruction)
            json_put_string(json, "instruction", places->items[i].instruction);
        put_figures(json, profile, &places->items[i]);
        json_put_end(json);
    }
    json_put_end(json);
}

static void put_address(struct json_writer *json, const char *key, uint64_t address)
{
    struct text text = {0};
    text_append_hex(&text, address);
    json_put_string(json, key, text_string(&text));
    text_destroy(&text);
}

static void put_loop(struct json_writer *json, const struct pc_loop *loop)
{
    json_put_object(json, NULL);
    put_address(json, "first", loop->first);
    put_address(json, "last", loop->last);
    json_put_count(json, "iterations", loop->iterations);
    json_put_real(json, "instructions", (double)loop->instructions / (double)loop->iterations);
    json_put_real(json, "period", (double)loop->cycles / (double)loop->iterations);
    json_put_count(json, "shortest_period", loop->shortest);
    json_put_count(json, "longest_period", loop->longest);
    json_put_count(json, "own_cycles", loop->own_cycles);
    json_put_end(json);
}

void pc_write_json(const struct pc_profile *profile, struct text *out)
{
    struct json_writer json = {.out = out, .indented_levels = 2};
    json_put_object(&json, NULL);
    json_put_count(&json, "format_version", FORMAT_VERSION);
    json_put_string(&json, "source", source_names[profile->source]);
    put_figures(&json, profile, &profile->whole);
    if (profile->source == PC_TRACE) {
        put_places(&json, profile, &profile->instructions, "addresses", "address");
        put_places(&json, profile, &profile->groups, "threads", "thread");
        json_put_array(&json, "loops");
        for (size_t i = 0; i < profile->loop_count; i++)
            put_loop(&json, &profile->loops[i]);
        json_put_end(&json);
    } else {
        put_places(&json, profile, &profile->groups, "lines", "line");
        put_places(&json, profile, &profile->instructions, "instructions", "line");
    }
    json_put_end(&json);
}
