#include "intercept/hsa/replay/reach.h"

#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "intercept/hsa/queue.h"
#include "intercept/hsa/replay/module_hooks.h"
#include "intercept/hsa/replay/shadows.h"

enum {
    /* What one more copy costs, in bytes copied. */
    LEAST_GUARDED = 64 << 10,
    STORED_POINTER_LIMIT = 256,
    ARGUMENT_LIMIT = 1 << 20,
    MAPS_LIMIT = 64 << 20,
};

struct reach_search {
    const struct reach_request *request;
    const struct memory_survey *survey;
    struct kernel_reach *reach;
    struct ways_in ways;
    size_t scanned;              /* The area whose words are being followed. */
    struct memory_survey system; /* What else the kernel could write, under XNACK. */
    uint64_t lowest, highest;
    enum refusal refusal;
};

static void reach_search_destroy(struct reach_search *search)
{
    free(search->ways.of_extents);
    free(search->ways.pointers);
    free(search->system.extents);
}

static bool reaches_system_memory(const struct hsa_gpu *gpu)
{
    bool has_xnack = false;
    hsa_profile_t profile = HSA_PROFILE_BASE;
    hsa.system_get_info(HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT, &has_xnack);
    hsa.agent_get_info(gpu->agent, HSA_AGENT_INFO_PROFILE, &profile);
    return has_xnack || profile == HSA_PROFILE_FULL;
}

static bool list_writable_mappings(struct memory_survey *system)
{
    SCOPED(text) maps = {0};
    if (!read_file("/proc/self/maps", MAPS_LIMIT, &maps))
        return false;
    for (const char *line = text_string(&maps); *line; line += strcspn(line, "\n"), line += *line == '\n') {
        char *rest = NULL;
        uint64_t first = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if (strncmp(rest, " rw", strlen(" rw")) == 0)
            *APPEND(system->extents, system->count) = (struct memory_extent){.address = first, .bytes = end - first};
    }
    return true;
}

static void widen_bounds(struct reach_search *search, const struct memory_survey *survey)
{
    if (survey->count == 0)
        return;
    uint64_t first = survey->extents[0].address, end = extent_end(&survey->extents[survey->count - 1]);
    search->lowest = first < search->lowest ? first : search->lowest;
    search->highest = end > search->highest ? end : search->highest;
}

static enum refusal judge_extent(const struct reach_request *request, const struct memory_extent *extent)
{
    if (extent->traits & EXTENT_SHARED)
        return REFUSAL_SHARED_MEMORY;
    if (request->may_poll && !extent->owner)
        return REFUSAL_TALKS_TO_HOST;
    if (request->may_poll && (extent->owner != request->gpu || extent->traits & EXTENT_FINE_GRAINED))
        return REFUSAL_TALKS_TO_PEER;
    return REFUSAL_NONE;
}

static enum area_role role_of(const struct reach_request *request, const struct memory_extent *extent)
{
    bool holds_arguments = extent->traits & EXTENT_ARGUMENTS;
    if (extent->traits & EXTENT_CONSTANT || (holds_arguments && extent->owner && request->is_runtimes_own))
        return AREA_CONSTANT;
    return extent->owner && !holds_arguments ? AREA_RESTORED : AREA_WATCHED;
}

static bool add_alone(struct reach_search *search, const struct memory_extent *extent, unsigned char way)
{
    const struct reach_request *request = search->request;
    struct kernel_reach *reach = search->reach;
    unsigned char *ways = &search->ways.of_extents[extent - search->survey->extents];
    bool is_new = *ways == 0;
    *ways |= way;
    if (!is_new || extent->bytes == 0)
        return is_new;
    if (search->refusal == REFUSAL_NONE)
        search->refusal = judge_extent(request, extent);
    reach->has_host_memory |= !extent->owner;
    reach->has_gpu_memory |= extent->owner && extent->code == 0;
    reach->has_open_memory |= extent->traits & EXTENT_OPEN;
    *APPEND(reach->areas.items, reach->areas.count) =
        (struct area){.extent = extent, .bytes = extent->bytes, .role = role_of(request, extent)};
    return true;
}

static bool are_one_array(const struct memory_extent *left, const struct memory_extent *right)
{
    return left->traits & right->traits & EXTENT_MAPPED && extent_end(left) == right->address;
}

static void add(struct reach_search *search, const struct memory_extent *extent, unsigned char way)
{
    const struct memory_extent *first = search->survey->extents, *last = first + search->survey->count - 1;
    if (!add_alone(search, extent, way))
        return;
    for (const struct memory_extent *left = extent; left > first && are_one_array(left - 1, left); left--)
        add_alone(search, left - 1, way);
    for (const struct memory_extent *right = extent; right < last && are_one_array(right, right + 1); right++)
        add_alone(search, right + 1, way);
}

/* Returns whether the address lies in a code object. */
static bool add_module(struct reach_search *search, uint64_t address)
{
    bool found = false;
    for (size_t i = 0; i < search->survey->count; i++) {
        const struct memory_extent *extent = &search->survey->extents[i];
        if (address - extent->code < extent->code_bytes) {
            add(search, extent, BY_ANY_WORD);
            found = true;
        }
    }
    return found;
}

static void refuse_system_memory(struct reach_search *search, uint64_t word)
{
    if (search->refusal == REFUSAL_NONE && survey_find(&search->system, word))
        search->refusal = REFUSAL_SYSTEM_MEMORY;
}

/* A word that holds the very start of the host's memory is surely a pointer. Any other may be two numbers. */
static void follow(struct reach_search *search, size_t offset, uint64_t word)
{
    const struct memory_extent *extent = survey_find(search->survey, word);
    struct ways_in *ways = &search->ways;
    bool is_known = extent && !extent->owner && word == extent->address && ways->pointer_count < STORED_POINTER_LIMIT;
    if (is_known)
        *APPEND(ways->pointers, ways->pointer_count) = (struct stored_pointer){search->scanned, offset, extent};
    if (extent)
        add(search, extent, is_known ? BY_KNOWN_POINTER : BY_ANY_WORD);
    else
        refuse_system_memory(search, word);
}

static void follow_words(void *context, size_t offset, const uint64_t *words, size_t count)
{
    struct reach_search *search = context;
    const uint64_t lowest = search->lowest, span = search->highest - lowest;
    for (size_t i = 0; i < count; i++) {
        if (words[i] - lowest < span)
            follow(search, offset + i * sizeof *words, words[i]);
    }
}

/* Signals lie there. A queue is among the hidden arguments, and is only read. */
static bool is_runtimes_memory(uint64_t word)
{
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    return word > UINT32_MAX && !queue_find((const hsa_queue_t *)(uintptr_t)word) &&
           hsa.amd_pointer_info((void *)(uintptr_t)word, &info, NULL, NULL, NULL) == HSA_STATUS_SUCCESS &&
           info.type == HSA_EXT_POINTER_TYPE_HSA && !gpus_find(info.agentOwner);
}

static void follow_argument(struct reach_search *search, uint64_t word)
{
    const struct memory_extent *extent = survey_find(search->survey, word);
    if (word == 0 || queue_find((const hsa_queue_t *)(uintptr_t)word) || (!extent && add_module(search, word)))
        return;
    if (!extent && search->refusal == REFUSAL_NONE && is_runtimes_memory(word))
        search->refusal = REFUSAL_RUNTIMES_MEMORY;
    if (!extent)
        refuse_system_memory(search, word);
    extent = survey_find_near(search->survey, word);
    if (extent)
        add(search, extent, BY_KNOWN_POINTER);
}

static uint64_t word_at(const char *bytes)
{
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Those in a packed structure are not changed for the later runs, and so count as stored. */
static void follow_arguments(struct reach_search *search, const char *arguments)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= search->request->arguments.bytes; at++) {
        const struct memory_extent *extent = survey_find(search->survey, word_at(arguments + at));
        if (at % sizeof(uint64_t) == 0)
            follow_argument(search, word_at(arguments + at));
        else if (extent)
            add(search, extent, BY_ANY_WORD);
    }
}

/* Saving an area may add others, and so move them all. */
static void save_areas(struct reach_search *search, size_t first, word_reader *look)
{
    struct areas *areas = &search->reach->areas;
    for (size_t i = first; i < areas->count && search->refusal == REFUSAL_NONE; i++) {
        struct area area = areas->items[i];
        search->scanned = i;
        bool is_needed = look || area.role != AREA_CONSTANT;
        enum refusal refusal = is_needed ? area_save(&area, look, search) : REFUSAL_NONE;
        areas->items[i] = area;
        search->refusal = search->refusal == REFUSAL_NONE ? refusal : search->refusal;
    }
}

struct guard_candidate {
    uint64_t distance;
    const struct memory_extent *extent;
};

static int compare_distances(const void *left, const void *right)
{
    const struct guard_candidate *one = left, *other = right;
    return (one->distance > other->distance) - (one->distance < other->distance);
}

static uint64_t distance_from_arguments(const struct memory_extent *extent, const char *arguments, size_t bytes)
{
    uint64_t least = UINT64_MAX;
    for (size_t at = 0; at + sizeof(uint64_t) <= bytes; at += sizeof(uint64_t)) {
        uint64_t word = word_at(arguments + at);
        uint64_t distance = word < extent->address ? extent->address - word : word - extent->address;
        least = distance < least ? distance : least;
    }
    return least;
}

static void add_guards(struct reach_search *search, const char *arguments)
{
    const struct reach_request *request = search->request;
    struct areas *areas = &search->reach->areas;
    OWNED struct guard_candidate *candidates = allocate(search->survey->count + 1, sizeof *candidates);
    size_t count = 0, first = areas->count;
    for (size_t i = 0; i < search->survey->count; i++) {
        const struct memory_extent *extent = &search->survey->extents[i];
        if (search->ways.of_extents[i] == 0 && extent->owner == request->gpu &&
            !(extent->traits & (EXTENT_SHARED | EXTENT_CONSTANT | EXTENT_ARGUMENTS)))
            candidates[count++] =
                (struct guard_candidate){distance_from_arguments(extent, arguments, request->arguments.bytes), extent};
    }
    qsort(candidates, count, sizeof *candidates, compare_distances);
    for (size_t i = 0, left = request->guarded_bytes; i < count && left >= 2 * (size_t)LEAST_GUARDED; i++) {
        size_t bytes = candidates[i].extent->bytes < left / 2 ? candidates[i].extent->bytes : left / 2;
        left -= bytes > LEAST_GUARDED ? bytes : LEAST_GUARDED;
        *APPEND(areas->items, areas->count) =
            (struct area){.extent = candidates[i].extent, .bytes = bytes, .role = AREA_GUARDED};
    }
    save_areas(search, first, NULL);
}

/* Into memory that the GPU can read, with room after them, since kernels load more than they use. */
static char *copy_arguments(const struct reach_request *request)
{
    struct kernel_arguments arguments = request->arguments;
    const struct memory_extent *extent = survey_find(request->survey, arguments.address);
    char *copy = stash_take_pinned(request->gpu, (hsa_amd_memory_pool_t){0}, arguments.bytes + PAGE_BYTES);
    if (!copy || arguments.bytes == 0 || arguments.address == 0)
        return copy ? memset(copy, 0, arguments.bytes) : NULL;
    if (!extent)
        return read_host_memory(copy, arguments.address, arguments.bytes) ? copy : NULL;
    /* A program need not allocate the hidden arguments that its kernel does not use. */
    size_t there = extent_end(extent) - arguments.address;
    memset(copy, 0, arguments.bytes);
    return stash_save((struct placed){copy, NULL}, extent, arguments.address - extent->address,
                      arguments.bytes < there ? arguments.bytes : there)
               ? copy
               : NULL;
}

enum refusal reach_save(struct kernel_reach *reach, const struct reach_request *request)
{
    SCOPED(reach_search)
    search = {.request = request,
              .survey = request->survey,
              .reach = reach,
              .ways.of_extents = allocate(request->survey->count + 1, 1),
              .lowest = UINT64_MAX};
    if (reaches_system_memory(request->gpu) && !list_writable_mappings(&search.system))
        return REFUSAL_SYSTEM_MEMORY;
    widen_bounds(&search, search.survey);
    widen_bounds(&search, &search.system);
    reach->arguments = request->arguments.address;
    char *arguments = request->arguments.bytes <= ARGUMENT_LIMIT ? copy_arguments(request) : NULL;
    if (!arguments || (!request->is_runtimes_own && !add_module(&search, request->object)))
        return REFUSAL_UNKNOWN_CODE;
    OWNED char *pointers = copy_bytes(arguments, request->arguments.bytes);
    struct argument_layout layout = module_argument_layout(request->object);
    argument_layout_keep_pointers(&layout, (uint64_t *)(void *)pointers, request->arguments.bytes / sizeof(uint64_t));
    search.ways.arguments = (const uint64_t *)(const void *)pointers;
    follow_arguments(&search, pointers);
    save_areas(&search, 0, request->is_runtimes_own ? NULL : follow_words);
    if (search.refusal == REFUSAL_NONE && !request->is_runtimes_own)
        add_guards(&search, pointers);
    if (search.refusal == REFUSAL_NONE)
        return shadows_cast(reach, request, &search.ways, (uint64_t *)(void *)arguments);
    return search.refusal;
}
