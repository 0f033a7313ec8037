/* A code object's segments hold variables that no symbol names, so those come from its program headers. Its constants
 * matter for the pointers that the host may store there, by their symbols. */
#include "intercept/hsa/replay/module_hooks.h"

#include <elf.h>
#include <string.h>

#include <hsa/hsa_ven_amd_loader.h>

#include "common/memory.h"
#include "common/string_map.h"
#include "intercept/hsa/kernels.h"
#include "intercept/hsa/replay/ledger.h"
#include "intercept/hsa/tool.h"

static __typeof__(hsa.executable_freeze) next_freeze;
static __typeof__(hsa.executable_destroy) next_destroy;

/* The host's copy of a code object's note. */
struct module_metadata {
    struct module_metadata *next;
    struct memory_extent module;
    const void *start;
    size_t bytes;
    struct string_map kernels; /* From those objects that have been asked for to their layouts. */
};

static pthread_mutex_t metadata_lock = PTHREAD_MUTEX_INITIALIZER;
static struct module_metadata *all_metadata;

static void add_metadata(const struct memory_extent *module, const char *notes, size_t bytes)
{
    enum { NOTE_OF_METADATA = 32, NOTE_ALIGNMENT = 4 };
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= bytes && !memory_is_short();) {
        const Elf64_Nhdr *note = (const void *)(notes + at);
        size_t content = at + sizeof *note + note->n_namesz + -note->n_namesz % NOTE_ALIGNMENT;
        at = content + note->n_descsz + -note->n_descsz % NOTE_ALIGNMENT;
        if (note->n_type != NOTE_OF_METADATA || content + note->n_descsz > bytes)
            continue;
        struct module_metadata *metadata = allocate(1, sizeof *metadata);
        pthread_mutex_lock(&metadata_lock);
        *metadata = (struct module_metadata){all_metadata, *module, notes + content, .bytes = note->n_descsz};
        all_metadata = metadata;
        pthread_mutex_unlock(&metadata_lock);
    }
}

/* That of all executables for 0. */
static void remove_metadata(uint64_t executable)
{
    pthread_mutex_lock(&metadata_lock);
    for (struct module_metadata **link = &all_metadata, *metadata; (metadata = *link);) {
        if (executable != 0 && metadata->module.key != executable) {
            link = &metadata->next;
            continue;
        }
        *link = metadata->next;
        for (size_t i = 0; i < metadata->kernels.count; i++)
            free(metadata->kernels.entries[i].pointer);
        string_map_destroy(&metadata->kernels);
        free(metadata);
    }
    pthread_mutex_unlock(&metadata_lock);
}

struct argument_layout module_argument_layout(uint64_t object)
{
    struct argument_layout layout = {0};
    pthread_mutex_lock(&metadata_lock);
    for (struct module_metadata *next = all_metadata; next; next = next->next) {
        if (object - next->module.code >= next->module.code_bytes)
            continue;
        struct string_map_entry *entry = string_map_insert(&next->kernels, &object, sizeof object, NULL);
        if (!entry->pointer) {
            OWNED char *symbol = kernels_symbol(object);
            entry->pointer = allocate(1, sizeof layout);
            *(struct argument_layout *)entry->pointer = argument_layout_find(next->start, next->bytes, symbol);
        }
        /* Linking may leave several notes, of which one has the kernel. */
        const struct argument_layout *known = entry->pointer;
        for (size_t i = 0; i < COUNT_OF(layout.no_pointers); i++)
            layout.no_pointers[i] |= known->no_pointers[i];
    }
    pthread_mutex_unlock(&metadata_lock);
    return layout;
}

/* Constants lie together, before the segments that can be written. */
struct constants {
    uint64_t floor, ceiling;
    uint64_t first, end;
};

static hsa_status_t add_constant(hsa_executable_t executable, hsa_executable_symbol_t symbol, void *context)
{
    (void)executable;
    struct constants *constants = context;
    hsa_symbol_kind_t kind = HSA_SYMBOL_KIND_KERNEL;
    uint64_t address = 0;
    uint32_t bytes = 0;
    hsa.executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_TYPE, &kind);
    if (kind != HSA_SYMBOL_KIND_VARIABLE)
        return HSA_STATUS_SUCCESS;
    hsa.executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS, &address);
    hsa.executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE, &bytes);
    if (address >= constants->floor && address + bytes <= constants->ceiling && bytes >= sizeof(void *)) {
        constants->first = address < constants->first ? address : constants->first;
        constants->end = address + bytes > constants->end ? address + bytes : constants->end;
    }
    return HSA_STATUS_SUCCESS;
}

static void add_part(struct memory_extent part, uint64_t first, uint64_t end, unsigned traits)
{
    part.address = first / sizeof(void *) * sizeof(void *);
    part.bytes = end - part.address;
    part.traits = traits;
    ledger_add(&part);
}

static const Elf64_Phdr *find_segment(const Elf64_Phdr *segments, size_t count, uint32_t type, uint64_t address)
{
    for (size_t i = 0; i < count; i++) {
        if (segments[i].p_type == type && segments[i].p_vaddr == address)
            return &segments[i];
    }
    return NULL;
}

static void add_parts(const struct memory_extent *module, const Elf64_Ehdr *header, uint64_t shift)
{
    const Elf64_Phdr *segments = (const void *)((const char *)header + header->e_phoff);
    struct constants constants = {module->code, module->code + module->code_bytes, UINT64_MAX, 0};
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        uint64_t offset = segment->p_vaddr + shift - module->code;
        if (segment->p_type == PT_NOTE && offset < module->code_bytes &&
            segment->p_memsz <= module->code_bytes - offset)
            add_metadata(module, (const char *)header + offset, segment->p_memsz);
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        uint64_t first = segment->p_vaddr + shift;
        constants.ceiling = first < constants.ceiling ? first : constants.ceiling;
        const Elf64_Phdr *fixed = find_segment(segments, header->e_phnum, PT_GNU_RELRO, segment->p_vaddr);
        const Elf64_Phdr *dynamic = find_segment(segments, header->e_phnum, PT_DYNAMIC, segment->p_vaddr);
        if (!fixed || fixed->p_memsz < segment->p_memsz)
            add_part(*module, first, first + segment->p_memsz, 0);
        else if (!dynamic || dynamic->p_filesz < segment->p_filesz)
            add_part(*module, first, first + segment->p_filesz, EXTENT_CONSTANT);
    }
    hsa.executable_iterate_symbols((hsa_executable_t){module->key}, add_constant, &constants);
    /* Even without any, the ledger must know the code. */
    if (constants.end == 0)
        constants.first = constants.end = module->code;
    add_part(*module, constants.first, constants.end, EXTENT_CONSTANT);
}

static hsa_status_t add_code_object(hsa_executable_t executable, hsa_loaded_code_object_t object, void *context)
{
    const hsa_ven_amd_loader_1_01_pfn_t *loader = context;
    __typeof__(hsa_ven_amd_loader_loaded_code_object_get_info) *ask =
        loader->hsa_ven_amd_loader_loaded_code_object_get_info;
    struct memory_extent module = {.key = executable.handle};
    hsa_agent_t agent = {0};
    uint64_t shift = 0;
    const void *start = NULL;
    ask(object, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_AGENT, &agent);
    ask(object, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_DELTA, &shift);
    ask(object, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE, &module.code);
    ask(object, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE, &module.code_bytes);
    loader->hsa_ven_amd_loader_query_host_address((const void *)(uintptr_t)module.code, &start);
    module.owner = gpus_find(agent);
    const Elf64_Ehdr *header = start;
    if (module.owner && header && module.code_bytes >= sizeof *header &&
        memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_phoff < module.code_bytes &&
        header->e_phnum * sizeof(Elf64_Phdr) <= module.code_bytes - header->e_phoff)
        add_parts(&module, header, shift);
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t freeze_module(hsa_executable_t executable, const char *options)
{
    hsa_status_t status = next_freeze(executable, options);
    hsa_ven_amd_loader_1_01_pfn_t loader = {0};
    if (status == HSA_STATUS_SUCCESS && tool_is_active() &&
        hsa.system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader, &loader) == HSA_STATUS_SUCCESS)
        loader.hsa_ven_amd_loader_executable_iterate_loaded_code_objects(executable, add_code_object, &loader);
    return status;
}

static hsa_status_t destroy_module(hsa_executable_t executable)
{
    if (tool_is_active() && executable.handle != 0) {
        ledger_remove_module(executable);
        remove_metadata(executable.handle);
    }
    return next_destroy(executable);
}

/* The end comes from beneath the other hook, which may first wait for the module's kernels and their replays. */
void module_hooks_add(struct hsa_functions *hooks)
{
    remove_metadata(0);
    next_freeze = hooks->executable_freeze;
    hooks->executable_freeze = freeze_module;
    next_destroy = hsa.executable_destroy;
    hsa.executable_destroy = destroy_module;
}
