/* ROCm's comgr disassembles. It is opened when needed, so that the command runs on machines without ROCm. */
#include "cli/extras/instructions/code_object.h"

#include "cli/formats/csv/slice.h"
#include "cli/launch/rocm_libraries.h"
#include "cli/results/symbols/symbolizer.h"
#include "common/memory.h"

#include <dlfcn.h>
#include <inttypes.h>

typedef uint64_t memory_reader(uint64_t address, char *bytes, uint64_t size, void *context);

/* Each returns 0 for success. */
static struct disassembly_calls {
    int (*create)(const char *isa, memory_reader *read, void (*print)(const char *, void *),
                  void (*annotate)(uint64_t, void *), uint64_t *disassembler);
    int (*disassemble)(uint64_t disassembler, uint64_t address, void *context, uint64_t *size);
    int (*destroy)(uint64_t disassembler);
} comgr;

struct code_object {
    struct binary *binary;
    uint64_t disassembler; /* 0 for none */
    char *text;            /* what it has printed */
    uint64_t target;       /* of that branch, or 0 */
};

static bool load_comgr(void)
{
    static const char *const names[] = {"libamd_comgr.so", "libamd_comgr.so.3", "libamd_comgr.so.2", NULL};
    void *library = comgr.create ? NULL : rocm_library_open(names, NULL);
    if (library)
        comgr = (struct disassembly_calls){dlsym(library, "amd_comgr_create_disassembly_info"),
                                           dlsym(library, "amd_comgr_disassemble_instruction"),
                                           dlsym(library, "amd_comgr_destroy_disassembly_info")};
    return comgr.create && comgr.disassemble && comgr.destroy;
}

static uint64_t read_code(uint64_t address, char *bytes, uint64_t size, void *context)
{
    const struct code_object *code = context;
    return binary_read(code->binary, address, bytes, size);
}

static void keep_text(const char *text, void *context)
{
    struct code_object *code = context;
    free(code->text);
    code->text = slice_copy(slice_trim(slice_of(text)));
}

static void keep_target(uint64_t address, void *context)
{
    struct code_object *code = context;
    code->target = address;
}

struct code_object *code_object_open(const char *path, const char *arch, struct problems *problems)
{
    struct code_object *code = allocate(1, sizeof *code);
    OWNED char *isa = format_string("amdgcn-amd-amdhsa--%s", arch);
    code->binary = binary_open_any(path);
    if (!code->binary)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "%s is missing or damaged, so its samples show only their addresses; copy process folders whole",
                     path);
    else if (!load_comgr())
        problems_add(
            problems, PROBLEM_NOTE, NULL,
            "the instructions' text takes ROCm's libamd_comgr, which is not on the library path or in ROCM_PATH");
    else if (comgr.create(isa, read_code, keep_text, keep_target, &code->disassembler) != 0)
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "this machine's libamd_comgr does not know the instructions of %s; for their text, report with a "
                     "newer ROCm",
                     *arch ? arch : "an unknown GPU");
    return code;
}

void code_object_close(struct code_object *code)
{
    if (code->disassembler)
        comgr.destroy(code->disassembler);
    binary_close(code->binary);
    free(code->text);
    free(code);
}

char *code_object_instruction(struct code_object *code, uint64_t address)
{
    uint64_t size;
    code->target = 0;
    bool is_read = code->disassembler && comgr.disassemble(code->disassembler, address, code, &size) == 0;
    if (!is_read || !code->text)
        return copy_string("");
    return code->target ? format_string("%s <0x%" PRIx64 ">", code->text, code->target) : copy_string(code->text);
}

char *code_object_line(struct code_object *code, uint64_t address)
{
    return code->binary ? binary_line(code->binary, address) : copy_string("");
}
