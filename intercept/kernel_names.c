#include "intercept/kernel_names.h"

#include <dlfcn.h>
#include <string.h>

#include "common/memory.h"
#include "common/settings.h"
#include "common/string_map.h"

/* The part of ROCm's code object manager that demangles. Its data objects are 64-bit handles, and 0 is success. */
struct comgr {
    int (*create_data)(int kind, uint64_t *data);
    int (*set_data)(uint64_t data, size_t size, const char *bytes);
    int (*get_data)(uint64_t data, size_t *size, char *bytes);
    int (*release_data)(uint64_t data);
    int (*demangle_symbol_name)(uint64_t mangled, uint64_t *demangled);
};

enum { COMGR_DATA_KIND_BYTES = 9 };

typedef char *(*cxa_demangler)(const char *mangled, char *buffer, size_t *length, int *status);

static const struct comgr *_Atomic comgr;
static _Atomic cxa_demangler cxa_demangle;
static _Atomic bool keeps_mangled;

/* At load, since the program may change its environment at any time later. */
__attribute__((constructor)) static void read_setting(void)
{
    keeps_mangled = settings_variable(SETTING_MANGLED_NAMES) != NULL;
}

/* HIP has loaded comgr by the time it loads a kernel. We never do: it brings all of LLVM. */
static void *find_loaded(const char *const *names)
{
    void *library = NULL;
    for (; *names && !library; names++)
        library = dlopen(*names, RTLD_LAZY | RTLD_NOLOAD);
    return library;
}

static void find_comgr(void)
{
    void *library = find_loaded((const char *[]){"libamd_comgr.so.2", "libamd_comgr.so.3", "libamd_comgr.so", NULL});
    if (!library)
        return;
    struct comgr *found = allocate(1, sizeof *found);
    found->create_data = dlsym(library, "amd_comgr_create_data");
    found->set_data = dlsym(library, "amd_comgr_set_data");
    found->get_data = dlsym(library, "amd_comgr_get_data");
    found->release_data = dlsym(library, "amd_comgr_release_data");
    found->demangle_symbol_name = dlsym(library, "amd_comgr_demangle_symbol_name");
    const struct comgr *none = NULL;
    if (!found->create_data || !found->set_data || !found->get_data || !found->release_data ||
        !found->demangle_symbol_name || !atomic_compare_exchange_strong(&comgr, &none, found))
        free(found);
}

void kernel_names_prepare(void)
{
    if (!comgr)
        find_comgr();
    if (!cxa_demangle) {
        void *library = find_loaded((const char *[]){"libstdc++.so.6", "libc++abi.so.1", NULL});
        cxa_demangle = (cxa_demangler)dlsym(library ? library : RTLD_DEFAULT, "__cxa_demangle");
    }
    dlerror();
}

/* NULL if it holds no more than the mangled name. */
static char *read_name(const struct comgr *library, uint64_t data, const char *mangled)
{
    size_t size = 0;
    if (library->get_data(data, &size, NULL) != 0 || size == 0)
        return NULL;
    OWNED char *bytes = allocate(size + 1, 1);
    return library->get_data(data, &size, bytes) == 0 && strcmp(bytes, mangled) != 0 ? copy_string(bytes) : NULL;
}

/* Unlike __cxa_demangle, it copes with very long names and with _Float16. */
static char *demangle_by_comgr(const char *mangled)
{
    const struct comgr *library = comgr;
    uint64_t input = 0;
    uint64_t output = 0;
    char *name = NULL;
    if (!library || !malloc_has_room() || library->create_data(COMGR_DATA_KIND_BYTES, &input) != 0)
        return NULL;
    if (library->set_data(input, strlen(mangled), mangled) == 0 && library->demangle_symbol_name(input, &output) == 0) {
        name = read_name(library, output, mangled);
        library->release_data(output);
    }
    library->release_data(input);
    return name;
}

static char *demangle(const char *symbol)
{
    size_t length = strlen(symbol);
    if (length > strlen(".kd") && strcmp(symbol + length - strlen(".kd"), ".kd") == 0)
        length -= strlen(".kd");
    OWNED char *plain = copy_bytes(symbol, length);
    /* Without this check, a C kernel called "f" would come out as "float". */
    if (keeps_mangled || strncmp(plain, "_Z", strlen("_Z")) != 0)
        return copy_string(plain);

    int status = 0;
    cxa_demangler fallback = cxa_demangle;
    char *name = demangle_by_comgr(plain);
    if (!name && fallback)
        name = fallback(plain, NULL, NULL, &status);
    return name ? name : copy_string(plain);
}

struct kernel *kernel_of_symbol(const char *symbol)
{
    static struct string_map by_name;
    OWNED char *name = demangle(symbol);
    struct string_map_entry *entry = string_map_insert(&by_name, name, strlen(name), NULL);
    if (!entry->pointer) {
        struct kernel *kernel = entry->pointer = allocate(1, sizeof *kernel);
        kernel->name = entry->key;
        kernel->is_runtimes_own = strncmp(name, "__amd_rocclr_", strlen("__amd_rocclr_")) == 0;
        kernel->waits_by_design =
            strcmp(name, "__amd_rocclr_streamOpsWait") == 0 || strcmp(name, "__amd_rocclr_batchMemOp") == 0;
    }
    return entry->pointer;
}
