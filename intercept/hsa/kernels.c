#include "intercept/hsa/kernels.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include <hsa/hsa_ven_amd_loader.h>

#include "common/memory.h"
#include "common/string_map.h"
#include "intercept/board.h"
#include "intercept/host/launch.h"
#include "intercept/hsa/collector.h"
#include "intercept/hsa/partners.h"
#include "intercept/hsa/tool.h"
#include "intercept/hsa/turns.h"
#include "intercept/kernel_names.h"

enum { AT_CODE_OFFSET = 16, SCANNED_WORDS = 1 << 16 };

struct loaded_kernel {
    struct kernel *kernel; /* NULL until its first dispatch: libraries load thousands that never run. */
    const uint32_t *code;  /* The host's copy, until it has been looked through. */
    size_t code_words;
    uint32_t argument_bytes;
    bool may_poll, reads_clock;
    bool has_descriptor;
    uint8_t descriptor[KERNEL_DESCRIPTOR_BYTES];
    char symbol[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct string_map by_object;
static _Atomic uint64_t unloads;

static uint32_t bits(const uint8_t *descriptor, size_t offset, unsigned first, unsigned count)
{
    uint32_t word = 0;
    memcpy(&word, descriptor + offset, sizeof word);
    return (word >> first) & ((1U << count) - 1);
}

struct kernel_registers kernel_registers_decode(const uint8_t descriptor[KERNEL_DESCRIPTOR_BYTES],
                                                const struct chip *chip)
{
    enum { RESOURCES_3 = 44, RESOURCES_1 = 48, PROPERTIES = 56, WAVE_32_BIT = 10 };
    uint32_t vector_blocks = bits(descriptor, RESOURCES_1, 0, 6) + 1;
    bool is_wave_32 = bits(descriptor, PROPERTIES, WAVE_32_BIT, 1);
    struct kernel_registers registers = {
        .arch_vgprs = 4 * vector_blocks,
        .sgprs = 16 * (bits(descriptor, RESOURCES_1, 6, 4) / 2 + 1),
        .wave_size = is_wave_32 ? 32 : 64,
    };
    if (chip->has_wave32_registers) {
        registers.arch_vgprs = (is_wave_32 ? 8 : 4) * vector_blocks;
        registers.sgprs = 128;
    } else if (chip->has_accum_registers) {
        registers.accum_vgprs = registers.arch_vgprs;
    } else if (chip->has_unified_registers) {
        /* One file holds both kinds. The offset has six bits; AMD's tools read five, and so err above 128. */
        uint32_t total = 8 * vector_blocks;
        registers.arch_vgprs = 4 * (bits(descriptor, RESOURCES_3, 0, 6) + 1);
        registers.accum_vgprs = total > registers.arch_vgprs ? total - registers.arch_vgprs : 0;
    }
    return registers;
}

static struct known_object look_up(uint64_t object, const struct chip *chip)
{
    static struct kernel nameless = {.name = "a kernel"};
    struct known_object known = {.object = object, .kernel = &nameless};
    if (memory_is_short())
        return known;
    pthread_mutex_lock(&lock);
    struct string_map_entry *entry = string_map_find(&by_object, &object, sizeof object);
    struct loaded_kernel *loaded = entry ? entry->pointer : NULL;
    if (loaded && !loaded->kernel)
        loaded->kernel = kernel_of_symbol(loaded->symbol);
    if (loaded && loaded->code) {
        loaded->may_poll =
            !loaded->kernel->is_runtimes_own && partners_may_poll(loaded->code, loaded->code_words, chip);
        loaded->reads_clock = partners_reads_clock(loaded->code, loaded->code_words, chip);
        loaded->code = NULL;
    }
    if (loaded && loaded->has_descriptor) {
        known.registers = kernel_registers_decode(loaded->descriptor, chip);
        known.may_poll = loaded->may_poll;
        known.reads_clock = loaded->reads_clock;
        known.argument_bytes = loaded->argument_bytes;
    }
    OWNED char *address = loaded ? NULL : format_string("unnamed kernel at 0x%" PRIx64, object);
    known.kernel = loaded ? loaded->kernel : kernel_of_symbol(address);
    pthread_mutex_unlock(&lock);
    return known;
}

const struct known_object *kernels_find(struct kernel_cache *cache, uint64_t object, const struct chip *chip)
{
    uint64_t unloads_now = atomic_load_explicit(&unloads, memory_order_acquire);
    if (cache->unloads_seen != unloads_now)
        *cache = (struct kernel_cache){.unloads_seen = unloads_now};
    struct known_object *known = &cache->objects[object / KERNEL_DESCRIPTOR_BYTES % KERNEL_CACHE_SIZE];
    if (known->object != object || !known->kernel)
        *known = look_up(object, chip);
    return known;
}

char *kernels_symbol(uint64_t object)
{
    pthread_mutex_lock(&lock);
    const struct string_map_entry *entry = string_map_find(&by_object, &object, sizeof object);
    const struct loaded_kernel *loaded = entry ? entry->pointer : NULL;
    char *symbol = copy_string(loaded ? loaded->symbol : "");
    pthread_mutex_unlock(&lock);
    return symbol;
}

/* 0 for a symbol that is no kernel. */
static uint64_t kernel_object_of(hsa_executable_symbol_t symbol)
{
    hsa_symbol_kind_t kind = HSA_SYMBOL_KIND_VARIABLE;
    uint64_t object = 0;
    hsa.executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_TYPE, &kind);
    if (kind == HSA_SYMBOL_KIND_KERNEL)
        hsa.executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &object);
    return object;
}

static void replace(uint64_t object, struct loaded_kernel *loaded)
{
    pthread_mutex_lock(&lock);
    struct string_map_entry *entry = string_map_insert(&by_object, &object, sizeof object, NULL);
    if (entry->pointer)
        unloads++;
    free(entry->pointer);
    entry->pointer = loaded;
    pthread_mutex_unlock(&lock);
}

static const uint32_t *host_copy(const hsa_ven_amd_loader_1_00_pfn_t *loader, uint64_t address)
{
    const void *copy = NULL;
    if (loader->hsa_ven_amd_loader_query_host_address)
        loader->hsa_ven_amd_loader_query_host_address((const void *)(uintptr_t)address, &copy);
    return copy;
}

/* Nothing tells a kernel's length, so this finds out how far its code object can be read. */
static void find_code(const hsa_ven_amd_loader_1_00_pfn_t *loader, uint64_t object, struct loaded_kernel *loaded)
{
    uint64_t offset = 0;
    memcpy(&offset, loaded->descriptor + AT_CODE_OFFSET, sizeof offset);
    loaded->code = host_copy(loader, object + offset);
    for (size_t step = SCANNED_WORDS; loaded->code && step > 0 && loaded->code_words < SCANNED_WORDS; step /= 2) {
        size_t bytes = (loaded->code_words + step - 1) * sizeof *loaded->code;
        if ((uintptr_t)host_copy(loader, object + offset + bytes) == (uintptr_t)loaded->code + bytes)
            loaded->code_words += step;
    }
}

static hsa_status_t add_symbol(hsa_executable_t executable, hsa_executable_symbol_t symbol, void *context)
{
    (void)executable;
    const hsa_ven_amd_loader_1_00_pfn_t *loader = context;
    uint64_t object = kernel_object_of(symbol);
    uint32_t length = 0;
    if (object == 0 || memory_is_short())
        return HSA_STATUS_SUCCESS;
    hsa.executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH, &length);
    struct loaded_kernel *loaded = allocate(1, sizeof *loaded + length + 1);
    hsa.executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME, loaded->symbol);
    hsa.executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE,
                                   &loaded->argument_bytes);

    /* The object itself is in the GPU's memory, which the host may be unable to read. */
    const void *descriptor = host_copy(loader, object);
    loaded->has_descriptor = descriptor != NULL;
    if (descriptor) {
        memcpy(loaded->descriptor, descriptor, sizeof loaded->descriptor);
        find_code(loader, object, loaded);
    }
    replace(object, loaded);
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t remove_symbol(hsa_executable_t executable, hsa_executable_symbol_t symbol, void *context)
{
    (void)executable;
    (void)context;
    uint64_t object = kernel_object_of(symbol);
    if (object != 0 && !memory_is_short())
        replace(object, NULL);
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t take_gpu(hsa_executable_t executable, hsa_executable_symbol_t symbol, void *found)
{
    (void)executable;
    hsa_agent_t agent = {0};
    hsa.executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_AGENT, &agent);
    *(struct hsa_gpu **)found = gpus_find(agent);
    return *(struct hsa_gpu **)found ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

/* Before its first queue on a GPU, other processes do not know of this one, so it asks them for a turn by itself. */
static hsa_status_t upload(hsa_executable_t executable, const char *options)
{
    struct hsa_gpu *gpu = NULL;
    int saved_errno = errno;
    if (tool_is_active())
        hsa.executable_iterate_symbols(executable, take_gpu, &gpu);
    struct board *board = gpu && !gpu->is_prepared ? board_visit(board_key(&gpu->shared)) : NULL;
    errno = saved_errno;
    hsa_status_t status = hsa.executable_freeze(executable, options);
    board_leave(board);
    board_close(board);
    return status;
}

static hsa_status_t freeze_executable(hsa_executable_t executable, const char *options)
{
    if (!tool_is_active())
        return hsa.executable_freeze(executable, options);
    turns_begin_upload();
    collector_make_way_for_upload();
    hsa_status_t status = upload(executable, options);
    turns_end_upload();
    if (status != HSA_STATUS_SUCCESS)
        return status;
    hsa_ven_amd_loader_1_00_pfn_t loader = {0};
    hsa.system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader, &loader);
    kernel_names_prepare();
    hsa.executable_iterate_symbols(executable, add_symbol, &loader);
    return status;
}

static hsa_status_t destroy_executable(hsa_executable_t executable)
{
    if (tool_is_active()) {
        /* HIP unloads the program's kernels at exit without waiting for those that its destructors launched. */
        if (collector_is_exiting())
            collector_drain(DRAIN_AT_EXIT);
        hsa.executable_iterate_symbols(executable, remove_symbol, NULL);
        launch_forget_unwanted();
    }
    return hsa.executable_destroy(executable);
}

void kernels_add_hooks(struct hsa_functions *hooks, bool records)
{
    hooks->executable_freeze = records ? freeze_executable : upload;
    hooks->executable_destroy = records ? destroy_executable : NULL;
}
