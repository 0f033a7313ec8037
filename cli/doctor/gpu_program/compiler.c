#include "cli/doctor/gpu_program/compiler.h"

#include "cli/launch/rocm_libraries.h"
#include "common/memory.h"
#include "common/problems.h"
#include "common/string_list.h"

#include <dlfcn.h>
#include <stdio.h>

#define BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define TRIPLE "amdgcn-amd-amdhsa--"

/* comgr's header describes one version, and the version at hand may be another. These hold for 2 and 3. */
typedef struct {
    uint64_t value;
} handle;

enum { LANGUAGE_OPENCL_1_2 = 1, KIND_SOURCE = 1, KIND_LOG = 5, KIND_EXECUTABLE = 8, CODE_ALIGNMENT = 4096 };

/* From source to bitcode, to an object file, to an executable. Version 3 numbered the actions anew. */
static const struct step {
    int action_in_2, action_in_3;
    const char *options[2];
    size_t option_count;
} steps[] = {
    {.action_in_2 = 2, .action_in_3 = 2, .options = {"-O2", "-nogpulib"}, .option_count = 2},
    {.action_in_2 = 6, .action_in_3 = 4, .options = {"-O2", "-nogpulib"}, .option_count = 2},
    {.action_in_2 = 9, .action_in_3 = 7},
};

struct compiler {
    const char *source;
    void *library;
    size_t major, minor;
};

/* Calls a function with those parameters, and gives whether it succeeded. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define COMGR(function, parameters, ...)                                                                               \
    (((int(*) parameters)dlsym(compiler->library, "amd_comgr_" #function))(__VA_ARGS__) == 0)
// NOLINTEND(bugprone-macro-parentheses)

/* The one that HIP has loaded, since two copies of LLVM in one process clash. */
static bool open_compiler(struct compiler *compiler, const char *hip_path)
{
    static const char *const names[] = {"libamd_comgr.so.3", "libamd_comgr.so.2", NULL};
    for (const char *const *name = names; *name && !compiler->library; name++)
        compiler->library = dlopen(*name, RTLD_LAZY | RTLD_NOLOAD);
    if (!compiler->library)
        compiler->library = rocm_library_open(names, hip_path);
    if (!compiler->library) {
        message("found neither %s nor %s, to compile the kernels with; install the comgr that goes with this HIP",
                names[0], names[1]);
        return false;
    }
    void (*get_version)(size_t *, size_t *) = dlsym(compiler->library, "amd_comgr_get_version");
    get_version(&compiler->major, &compiler->minor);
    printf("compiling with comgr %zu.%zu\n", compiler->major, compiler->minor);
    fflush(stdout);
    return true;
}

static bool append_output(const struct compiler *compiler, handle set, int kind, struct text *out)
{
    handle data;
    size_t size = 0;
    if (!COMGR(action_data_get_data, (handle, int, size_t, handle *), set, kind, 0, &data))
        return false;
    bool is_read = COMGR(get_data, (handle, size_t *, char *), data, &size, NULL) &&
                   COMGR(get_data, (handle, size_t *, char *), data, &size, text_reserve(out, size));
    out->length += is_read ? size : 0;
    return COMGR(release_data, (handle), data) && is_read;
}

static bool add_source(const struct compiler *compiler, handle set)
{
    handle data;
    return COMGR(create_data, (int, handle *), KIND_SOURCE, &data) &&
           COMGR(set_data, (handle, size_t, const char *), data, strlen(compiler->source), compiler->source) &&
           COMGR(set_data_name, (handle, const char *), data, "kernels.cl") &&
           COMGR(data_set_add, (handle, handle), set, data) && COMGR(release_data, (handle), data);
}

/* Replaces `set` with the step's output, which after a failure holds its log. */
static bool take_step(const struct compiler *compiler, const struct step *step, handle action, handle *set)
{
    handle input = *set;
    if (!COMGR(create_data_set, (handle *), set))
        return false;
    bool is_done = COMGR(action_info_set_option_list, (handle, const char *const *, size_t), action, step->options,
                         step->option_count) &&
                   COMGR(do_action, (int, handle, handle, handle),
                         compiler->major < 3 ? step->action_in_2 : step->action_in_3, action, input, *set);
    return COMGR(destroy_data_set, (handle), input) && is_done;
}

static bool compile_for(const struct compiler *compiler, const char *arch, struct text *code)
{
    handle action, set;
    if (!COMGR(create_action_info, (handle *), &action) || !COMGR(create_data_set, (handle *), &set))
        return false;
    OWNED char *isa = format_string(TRIPLE "%s", arch);
    bool is_done = COMGR(action_info_set_isa_name, (handle, const char *), action, isa) &&
                   COMGR(action_info_set_language, (handle, int), action, LANGUAGE_OPENCL_1_2) &&
                   COMGR(action_info_set_logging, (handle, bool), action, true) && add_source(compiler, set);
    for (size_t i = 0; i < COUNT_OF(steps) && is_done; i++)
        is_done = take_step(compiler, &steps[i], action, &set);
    is_done = is_done && append_output(compiler, set, KIND_EXECUTABLE, code);
    SCOPED(text) log = {0};
    if (!is_done && append_output(compiler, set, KIND_LOG, &log))
        fputs(text_string(&log), stderr);
    return COMGR(destroy_data_set, (handle), set) && COMGR(destroy_action_info, (handle), action) && is_done;
}

static void append_number(struct text *out, uint64_t number)
{
    text_append_bytes(out, (const char *)&number, sizeof number);
}

static void align(struct text *out)
{
    while (out->length % CODE_ALIGNMENT != 0)
        text_append_char(out, 0);
}

/* The table of a bundle gives each entry's offset, size and name. It fits the first page, as there are few chips. */
static bool add_entry(const struct compiler *compiler, const char *arch, struct text *table, struct text *code)
{
    align(code);
    size_t start = code->length;
    if (!compile_for(compiler, arch, code)) {
        message("comgr cannot compile the kernels for %s; if it is too old for that GPU, load a newer ROCm, or hide "
                "the GPU with ROCR_VISIBLE_DEVICES",
                arch);
        return false;
    }
    append_number(table, CODE_ALIGNMENT + start);
    append_number(table, code->length - start);
    append_number(table, strlen("hipv4-" TRIPLE) + strlen(arch));
    text_format(table, "hipv4-" TRIPLE "%s", arch);
    return true;
}

bool compile_kernels(const char *hip_path, const char *source, const struct test_gpu *gpus, size_t count,
                     struct text *bundle)
{
    SCOPED(string_list) archs = {0};
    for (size_t i = 0; i < count; i++)
        string_list_add_once(&archs, gpus[i].model.arch);
    text_append(bundle, BUNDLE_MAGIC);
    append_number(bundle, archs.count);

    struct compiler compiler = {.source = source};
    SCOPED(text) code = {0};
    bool is_done = open_compiler(&compiler, hip_path);
    for (size_t i = 0; i < archs.count && is_done; i++)
        is_done = add_entry(&compiler, archs.items[i], bundle, &code);
    align(bundle);
    text_append_bytes(bundle, code.bytes, code.length);
    return is_done;
}
