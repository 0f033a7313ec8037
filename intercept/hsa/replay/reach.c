#include "intercept/hsa/replay/reach.h"

#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "intercept/hsa/queue.h"
#include "intercept/hsa/replay/module_hooks.h"
#include "intercept/hsa/replay/shadows.h"

enum {
    STORED_POINTER_LIMIT = 256,
    ARGUMENT_LIMIT = 1 << 20,
};

struct reach_search {
    const struct reach_request *request;
    const struct memory_survey *survey;
    struct kernel_reach *reach;
    struct ways_in ways;
    size_t scanned; /* The area whose words are being followed. */
    enum refusal refusal;
};

static void reach_search_destroy(struct reach_search *search)
{
    free(search->ways.of_extents);
    free(search->ways.pointers);
}

static bool reaches_system_memory(const struct hsa_gpu *gpu)
{
    bool has_xnack = false;
    hsa_profile_t profile = HSA_PROFILE_BASE;
    hsa.system_get_info(HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT, &has_xnack);
    hsa.agent_get_info(gpu->agent, HSA_AGENT_INFO_PROFILE, &profile);
    return has_xnack || profile == HSA_PROFILE_FULL;
}

/* Runtimes before ROCm 6.1 refuse the question. */
static bool is_apu(const struct hsa_gpu *gpu)
{
    enum { AGENT_INFO_MEMORY_PROPERTIES = 0xA114, APU_BIT = 1 };
    uint8_t properties[8] = {0};
    hsa.agent_get_info(gpu->agent, (hsa_agent_info_t)AGENT_INFO_MEMORY_PROPERTIES, properties);
    return properties[0] >> APU_BIT & 1;
}

static enum refusal judge_extent(const struct reach_request *request, const struct memory_extent *extent)
{
    if (extent->traits & EXTENT_SHARED)
        return REFUSAL_SHARED_MEMORY;
    if (extent->traits & EXTENT_WRITTEN_BY_OTHERS)
        return REFUSAL_OTHERS_WRITE;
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
    bool is_open_to_cpu = !extent->owner || holds_arguments || extent->traits & EXTENT_FINE_GRAINED;
    return is_open_to_cpu ? AREA_WATCHED : AREA_RESTORED;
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
    reach->has_gpu_memory |= extent->owner && extent->code == 0;
    reach->has_open_memory |= extent->traits & EXTENT_OPEN;
    *APPEND(reach->areas.items, reach->areas.count) = (struct area){.extent = extent, .role = role_of(request, extent)};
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
}

static void follow_words(void *context, size_t offset, const uint64_t *words, size_t count)
{
    struct reach_search *search = context;
    const struct memory_survey *survey = search->survey;
    const uint64_t lowest = survey->extents[0].address, span = extent_end(&survey->extents[survey->count - 1]) - lowest;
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
static void save_areas(struct reach_search *search, word_reader *look)
{
    struct areas *areas = &search->reach->areas;
    for (size_t i = 0; i < areas->count && search->refusal == REFUSAL_NONE; i++) {
        struct area area = areas->items[i];
        search->scanned = i;
        bool is_needed = look || area.role != AREA_CONSTANT;
        enum refusal refusal = is_needed ? area_save(&area, look, search) : REFUSAL_NONE;
        areas->items[i] = area;
        search->refusal = search->refusal == REFUSAL_NONE ? refusal : search->refusal;
    }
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
                      MIN(arguments.bytes, there))
               ? copy
               : NULL;
}

enum refusal reach_save(struct kernel_reach *reach, const struct reach_request *request)
{
    SCOPED(reach_search)
    search = {.request = request,
              .survey = request->survey,
              .reach = reach,
              .ways.of_extents = allocate(request->survey->count + 1, 1)};
    /* Then any page of the process is open to the kernel, and those cannot be guarded. */
    if (reaches_system_memory(request->gpu))
        return REFUSAL_SYSTEM_MEMORY;
    if (is_apu(request->gpu))
        return REFUSAL_APU;
    reach->arguments = request->arguments.address;
    char *arguments = request->arguments.bytes <= ARGUMENT_LIMIT ? copy_arguments(request) : NULL;
    if (!arguments || (!request->is_runtimes_own && !add_module(&search, request->object)))
        return REFUSAL_UNKNOWN_CODE;
    OWNED char *pointers = copy_bytes(arguments, request->arguments.bytes);
    struct argument_layout layout = module_argument_layout(request->object);
    argument_layout_keep_pointers(&layout, (uint64_t *)(void *)pointers, request->arguments.bytes / sizeof(uint64_t));
    search.ways.arguments = (const uint64_t *)(const void *)pointers;
    follow_arguments(&search, pointers);
    save_areas(&search, request->is_runtimes_own ? NULL : follow_words);
    if (search.refusal == REFUSAL_NONE && !request->is_runtimes_own)
        search.refusal = guards_choose(&reach->guards, request->gpu, request->survey, search.ways.of_extents);
    /* A later run of a kernel that varies may have to stand for the first, so it must write nothing to a copy. */
    if (search.refusal == REFUSAL_NONE && !request->may_vary)
        return shadows_cast(reach, request, &search.ways, (uint64_t *)(void *)arguments);
    return search.refusal;
}

void kernel_reach_destroy(struct kernel_reach *reach)
{
    areas_destroy(&reach->areas);
    free(reach->guards.items);
}
