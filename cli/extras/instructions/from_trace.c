#include "cli/extras/instructions/loops.h"
#include "cli/extras/instructions/pc_profile.h"
#include "common/memory.h"

#include <inttypes.h>
#include <stdlib.h>

static void charge(struct pc_place *place, const struct trace_span *span)
{
    place->total += span->cycles;
    place->amounts[span->kind] += span->cycles;
    place->events[span->kind]++;
}

static bool add_span(struct pc_profile *profile, struct loop_finder *loops, const struct trace_span *span,
                     struct problems *problems)
{
    if (span->cycles > UINT64_MAX - profile->whole.total) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "the cycles add up to more than 64 bits hold; look for a damaged record after cycle %" PRIu64,
                     span->start);
        return false;
    }
    struct pc_place *place = pc_places_get(&profile->instructions, &span->address, sizeof span->address, problems);
    if (!place)
        return false;
    if (!place->name) {
        place->name = format_string("0x%" PRIx64, span->address);
        place->address = span->address;
    }
    while (profile->groups.count <= span->thread_index)
        (void)APPEND(profile->groups.items, profile->groups.count);
    struct pc_place *thread = &profile->groups.items[span->thread_index];
    if (!thread->name)
        thread->name = format_string("chipset %" PRIu64 " thread %" PRIu64, span->chipset, span->thread);
    charge(place, span);
    charge(thread, span);
    charge(&profile->whole, span);
    return span->kind != TRACE_EXECUTE ||
           loop_finder_add(loops, span, (size_t)(place - profile->instructions.items), problems);
}

/* A stall that a trace ends in has no cycles, and its address may have been cut short. */
static void drop_idle_addresses(struct pc_places *places)
{
    size_t kept = 0;
    for (size_t i = 0; i < places->count; i++) {
        if (places->items[i].total > 0 || places->items[i].events[TRACE_EXECUTE] > 0)
            places->items[kept++] = places->items[i];
        else
            free(places->items[i].name);
    }
    places->count = kept;
}

bool pc_profile_add_trace(struct pc_profile *profile, struct stall_trace *trace, struct problems *problems)
{
    struct loop_finder loops = {0};
    struct trace_span span;
    enum trace_status status;
    while ((status = stall_trace_next(trace, &span)) == TRACE_SPAN && add_span(profile, &loops, &span, problems)) {
    }
    loop_finder_finish(&loops, profile);
    drop_idle_addresses(&profile->instructions);
    profile->source = PC_TRACE;
    for (size_t i = 0; i < stall_trace_kind_count(trace); i++)
        string_list_add(&profile->kinds, stall_trace_kind_name(trace, i));
    return status == TRACE_END;
}
