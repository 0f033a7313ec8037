/* A code object's segments hold variables that no symbol names, so those come from its program headers. Its constants
 * matter for the pointers that the host may store there, by their symbols. */
#include <elf.h>
#include <string.h>

#include <hsa/hsa_ven_amd_loader.h>

#include "intercept/hsa/replay/ledger.h"
#include "intercept/hsa/replay/memory_hooks.h"
#include "intercept/hsa/tool.h"

static __typeof__(hsa.executable_freeze) next_freeze;
static __typeof__(hsa.executable_destroy) next_destroy;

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

static void add_part(struct extent part, uint64_t first, uint64_t end, unsigned traits)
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

static void add_parts(const struct extent *module, const Elf64_Ehdr *header, uint64_t shift)
{
    const Elf64_Phdr *segments = (const void *)((const char *)header + header->e_phoff);
    struct constants constants = {module->code, module->code + module->code_bytes, UINT64_MAX, 0};
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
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
    struct extent module = {.key = executable.handle};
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
    if (tool_is_active())
        ledger_remove_module(executable);
    return next_destroy(executable);
}

/* The end comes from beneath the other hook, which may first wait for the module's kernels and their replays. */
void module_hooks_add(struct hsa_functions *hooks)
{
    next_freeze = hooks->executable_freeze;
    hooks->executable_freeze = freeze_module;
    next_destroy = hsa.executable_destroy;
    hsa.executable_destroy = destroy_module;
}
