#include "cli/extras/instructions/pc_profile.h"

#include "common/memory.h"
#include "common/text.h"

#include <ctype.h>

/* The place of "issued" among the kinds. */
enum { ISSUED };

static bool find_reason(struct pc_profile *profile, const struct table *table, struct slice reason, size_t *kind)
{
    for (*kind = ISSUED + 1; *kind < profile->kinds.count; ++*kind)
        if (slice_is(reason, profile->kinds.items[*kind]))
            return true;
    if (profile->kinds.count == PC_KIND_LIMIT)
        return table_refuse_cell(table, "Stall_Reason", reason, "is one reason more than a report can take");
    char *name = copy_bytes(reason.text, reason.length);
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    string_list_take(&profile->kinds, name);
    return true;
}

static void charge(struct pc_place *place, size_t kind)
{
    place->total++;
    place->amounts[kind]++;
}

/* The files give no addresses, so an instruction is known by its text and its source line. */
static bool add_sample(struct pc_profile *profile, const struct pc_sample *sample, size_t kind, struct text *key,
                       struct problems *problems)
{
    key->length = 0;
    text_append_bytes(key, sample->source.text, sample->source.length);
    text_append_char(key, '\0');
    text_append_bytes(key, sample->instruction.text, sample->instruction.length);
    struct pc_place *instruction = pc_places_get(&profile->instructions, key->bytes, key->length, problems);
    struct pc_place *line = pc_places_get(&profile->groups, key->bytes, sample->source.length, problems);
    if (!instruction || !line)
        return false;
    if (!instruction->name) {
        instruction->name = copy_bytes(sample->source.text, sample->source.length);
        instruction->instruction = copy_bytes(sample->instruction.text, sample->instruction.length);
    }
    if (!line->name)
        line->name = copy_string(instruction->name);
    charge(instruction, kind);
    charge(line, kind);
    charge(&profile->whole, kind);
    return true;
}

static bool is_selected(const struct pc_sample *sample, const struct number_set *dispatches)
{
    return dispatches->count == 0 ||
           (sample->dispatch.kind == CELL_COUNT && number_set_contains(dispatches, sample->dispatch.count));
}

bool pc_profile_add_samples(struct pc_profile *profile, struct table *table, const struct number_set *dispatches,
                            struct problems *problems)
{
    struct pc_samples samples = pc_samples_in(table);
    enum pc_source source = samples.is_stochastic ? PC_STOCHASTIC : PC_HOST_TRAP;
    if (profile->whole.total > 0 && profile->source != source) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s: host-trap and stochastic samples cannot be added up; name one of the files",
                     table_path(table));
        return false;
    }
    profile->source = source;
    if (profile->whole.total == 0)
        string_list_destroy(&profile->kinds);
    if (samples.is_stochastic && profile->kinds.count == 0)
        string_list_add(&profile->kinds, "issued");

    struct text key = {0};
    struct pc_sample sample;
    enum table_status status;
    while ((status = pc_samples_next(&samples, &sample)) == TABLE_ROW) {
        size_t kind = ISSUED;
        bool is_stalled = samples.is_stochastic && !sample.is_issued;
        if (is_selected(&sample, dispatches) &&
            ((is_stalled && !find_reason(profile, table, sample.stall_reason, &kind)) ||
             !add_sample(profile, &sample, kind, &key, problems)))
            break;
    }
    text_destroy(&key);
    return status == TABLE_END;
}
