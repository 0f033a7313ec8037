#include "intercept/hsa/replay/shadows.h"

#include <string.h>

#include "common/memory.h"

static bool can_be_shadowed(const struct memory_survey *survey, const struct ways_in *ways,
                            const struct memory_extent *extent)
{
    return !extent->owner && ways->of_extents[extent - survey->extents] == BY_KNOWN_POINTER;
}

/* A pointer that lies where we must not write cannot be changed, and nor can those that it leads to. */
static void rule_out_fixed_pointers(const struct areas *areas, const struct memory_survey *survey, struct ways_in *ways)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < ways->pointer_count; i++) {
            const struct stored_pointer *pointer = &ways->pointers[i];
            const struct area *holder = &areas->items[pointer->holder];
            if (holder->role == AREA_RESTORED || holder->extent->code != 0 ||
                can_be_shadowed(survey, ways, holder->extent) || !can_be_shadowed(survey, ways, pointer->target))
                continue;
            ways->of_extents[pointer->target - survey->extents] |= BY_ANY_WORD;
            has_changed = true;
        }
    }
}

/* Whether some argument counts the elements from `base` to the start of another allocation. */
static bool has_distance(const struct reach_request *request, const uint64_t *arguments, uint64_t base)
{
    enum { LARGEST_ELEMENT = 16 };
    for (size_t i = 0; i < request->arguments.bytes / sizeof *arguments * 2; i++) {
        int32_t half = 0;
        memcpy(&half, (const char *)arguments + i * sizeof half, sizeof half);
        const uint64_t distances[] = {(uint64_t)(int64_t)half, arguments[i / 2]};
        for (size_t form = 0; form < COUNT_OF(distances); form++) {
            for (uint64_t element = 1; element <= LARGEST_ELEMENT; element *= 2) {
                uint64_t target = base + distances[form] * element;
                const struct memory_extent *other = survey_find(request->survey, target);
                if (other && other->address == target && other != survey_find(request->survey, base))
                    return true;
            }
        }
    }
    return false;
}

/* From a shadow, the same distance would lead nowhere. */
static void rule_out_bases(const struct reach_request *request, struct ways_in *ways)
{
    const uint64_t *arguments = ways->arguments;
    for (size_t i = 0; i < request->arguments.bytes / sizeof *arguments; i++) {
        const struct memory_extent *extent = survey_find(request->survey, arguments[i]);
        if (extent && !extent->owner && !request->is_runtimes_own && has_distance(request, arguments, arguments[i]))
            ways->of_extents[extent - request->survey->extents] |= BY_ANY_WORD;
    }
}

/* What to add to a pointer to that extent, which may be NULL. */
static uint64_t shift_of(const struct areas *areas, const struct memory_extent *extent)
{
    for (size_t i = 0; extent && !extent->owner && i < areas->count; i++) {
        if (areas->items[i].extent == extent && areas->items[i].role == AREA_SHADOWED)
            return (uintptr_t)areas->items[i].shadow - extent->address;
    }
    return 0;
}

static enum refusal redirect_stored(struct areas *areas, struct hsa_gpu *gpu, const struct ways_in *ways)
{
    if (ways->pointer_count == 0)
        return REFUSAL_NONE;
    uint64_t *values = stash_take_pinned(gpu, (hsa_amd_memory_pool_t){0}, 2 * ways->pointer_count * sizeof *values);
    for (size_t i = 0; values && i < ways->pointer_count; i++, values += 2) {
        const struct stored_pointer *pointer = &ways->pointers[i];
        const struct area *holder = &areas->items[pointer->holder];
        values[0] = pointer->target->address;
        values[1] = values[0] + shift_of(areas, pointer->target);
        if (holder->role == AREA_SHADOWED) {
            memcpy(holder->saved.memory + pointer->offset, &values[1], sizeof *values);
            memcpy(holder->shadow + pointer->offset, &values[1], sizeof *values);
        } else if (values[1] != values[0]) {
            *APPEND(areas->redirections, areas->redirection_count) =
                (struct redirected_pointer){holder->extent, pointer->offset, values};
        }
    }
    return values ? REFUSAL_NONE : REFUSAL_NO_ROOM;
}

enum refusal shadows_cast(struct kernel_reach *reach, const struct reach_request *request, struct ways_in *ways,
                          uint64_t *arguments)
{
    struct areas *areas = &reach->areas;
    rule_out_bases(request, ways);
    rule_out_fixed_pointers(areas, request->survey, ways);
    for (size_t i = 0; i < areas->count; i++) {
        enum refusal refusal = can_be_shadowed(request->survey, ways, areas->items[i].extent)
                                   ? area_shadow(request->gpu, &areas->items[i])
                                   : REFUSAL_NONE;
        if (refusal != REFUSAL_NONE)
            return refusal;
    }
    for (size_t i = 0; i < request->arguments.bytes / sizeof *arguments; i++) {
        uint64_t shift = shift_of(areas, survey_find_near(request->survey, ways->arguments[i]));
        arguments[i] += shift;
        reach->arguments = shift != 0 ? (uintptr_t)arguments : reach->arguments;
    }
    return redirect_stored(areas, request->gpu, ways);
}
