#include "cli/results/symbols/symbolizer.h"

#include <dlfcn.h>
#include <inttypes.h>

#include "cli/results/symbols/binary.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/problems.h"
#include "common/string_map.h"
#include "common/text.h"
#include "record/call_site_cell.h"

enum { HEXADECIMAL = 16, ADDRESS_DIGITS_LIMIT = 16, OPEN_BINARIES_LIMIT = 64 };

static const char hex_digits[] = "0123456789abcdefABCDEF";

typedef char *demangler(const char *name, char *buffer, size_t *length, int *status);

struct symbolizer {
    struct string_map names;    /* cell -> char * */
    struct string_map binaries; /* path@build-id -> struct binary *, or NULL */
    demangler *demangle;
};

struct raw_frame {
    const char *module; /* path@build-id, still escaped */
    uint64_t address;
};

struct symbolizer *symbolizer_create(void)
{
    return allocate(1, sizeof(struct symbolizer));
}

static void close_binaries(struct symbolizer *symbolizer)
{
    for (size_t i = 0; i < symbolizer->binaries.count; i++)
        binary_close(symbolizer->binaries.entries[i].pointer);
    string_map_destroy(&symbolizer->binaries);
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    for (size_t i = 0; i < symbolizer->names.count; i++)
        free(symbolizer->names.entries[i].pointer);
    string_map_destroy(&symbolizer->names);
    close_binaries(symbolizer);
    free(symbolizer);
}

static bool is_hex(const char *text)
{
    return text[strspn(text, hex_digits)] == '\0';
}

/* Cuts `cell` up. Returns 0 unless all of it has the library's form. */
static size_t parse_cell(char *cell, struct raw_frame frames[CALL_SITE_FRAMES])
{
    size_t count = 0;
    for (char *part; (part = strsep(&cell, ";")); count++) {
        char *plus = strrchr(part, '+');
        if (count == CALL_SITE_FRAMES || !plus || strncmp(plus, "+0x", strlen("+0x")) != 0)
            return 0;
        const char *digits = plus + strlen("+0x");
        *plus = '\0';
        const char *at = strchr(part, '@');
        bool has_module = part[0] ? at && is_hex(at + 1) : count > 0;
        if (!has_module || !digits[0] || strlen(digits) > ADDRESS_DIGITS_LIMIT || !is_hex(digits))
            return 0;
        frames[count] =
            (struct raw_frame){part[0] ? part : frames[count - 1].module, strtoull(digits, NULL, HEXADECIMAL)};
    }
    return count;
}

static char *path_of(const char *module)
{
    char *path = copy_bytes(module, strcspn(module, "@"));
    percent_decode(path);
    return path;
}

static struct binary *find_binary(struct symbolizer *symbolizer, const char *module, const char *path,
                                  struct problems *problems)
{
    const struct string_map_entry *known = string_map_find(&symbolizer->binaries, module, strlen(module));
    if (known)
        return known->pointer;
    if (symbolizer->binaries.count == OPEN_BINARIES_LIMIT)
        close_binaries(symbolizer);
    enum binary_status status;
    struct binary *binary = binary_open(path, strchr(module, '@') + 1, &status);
    if (!binary)
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "call sites in %s stay addresses, as that file %s; run pmctap merge where the profiled one is",
                     path, status == BINARY_REBUILT ? "has been rebuilt since" : "cannot be read here");
    string_map_insert(&symbolizer->binaries, module, strlen(module), NULL)->pointer = binary;
    return binary;
}

static char *readable_name(struct symbolizer *symbolizer, const char *function)
{
    if (strncmp(function, "_Z", strlen("_Z")) != 0)
        return copy_string(function);
    if (!symbolizer->demangle) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
        symbolizer->demangle = library ? (demangler *)dlsym(library, "__cxa_demangle") : NULL;
    }
    int status;
    char *name = symbolizer->demangle ? symbolizer->demangle(function, NULL, NULL, &status) : NULL;
    return name ? name : copy_string(function);
}

/* The stub that the compiler writes for each kernel, and the launch templates of HIP's headers. */
static bool is_hips_own(const struct source_frame *frame)
{
    static const char *const marks[] = {"__device_stub__", "hipLaunchKernelGGL", "hipExtLaunchKernelGGL",
                                        "hipLaunchCooperativeKernel", "hipExtLaunchMultiKernelMultiDevice"};
    for (size_t i = 0; frame->function && i < COUNT_OF(marks); i++)
        if (strstr(frame->function, marks[i]))
            return true;
    return frame->file && strstr(frame->file, "/include/hip/");
}

static char *describe(struct symbolizer *symbolizer, const struct source_frame *frame, const char *path,
                      uint64_t address)
{
    OWNED char *function = frame->function ? readable_name(symbolizer, frame->function) : NULL;
    struct text text = {0};
    if (frame->file && frame->line > 0)
        text_format(&text, "%s at %s:%d", function ? function : path_name(path), frame->file, frame->line);
    else if (function)
        text_format(&text, "%s (%s+0x%" PRIx64 ")", function, path_name(path), address);
    else
        text_format(&text, "%s+0x%" PRIx64, path_name(path), address);
    return text_release(&text);
}

enum site_detail site_detail(const char *name)
{
    const char *colon = strrchr(name, ':');
    if (colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")])
        return SITE_LINE;
    return *name && name[strlen(name) - 1] == ')' ? SITE_FUNCTION : SITE_ADDRESS;
}

/* NULL if all the functions at that address are HIP's, unless it is the last resort. */
static char *name_frame(struct symbolizer *symbolizer, const struct raw_frame *raw, bool is_last_resort,
                        struct problems *problems)
{
    struct source_frame frames[INLINE_DEPTH_LIMIT] = {{0}};
    OWNED char *path = path_of(raw->module);
    struct binary *binary = find_binary(symbolizer, raw->module, path, problems);
    size_t count = binary ? binary_frames_at(binary, raw->address, frames) : 1;
    size_t own = 0;
    while (own < count && !is_last_resort && is_hips_own(&frames[own]))
        own++;
    return own < count ? describe(symbolizer, &frames[own], path, raw->address) : NULL;
}

static char *name_cell(struct symbolizer *symbolizer, const char *cell, struct problems *problems)
{
    struct raw_frame frames[CALL_SITE_FRAMES];
    OWNED char *pieces = copy_string(cell);
    size_t count = parse_cell(pieces, frames);
    char *name = count == 0 ? copy_string(cell) : NULL;
    for (size_t i = 0; i < count && !name; i++)
        name = name_frame(symbolizer, &frames[i], i + 1 == count, problems);
    return name;
}

const char *symbolizer_name(struct symbolizer *symbolizer, const char *cell, struct problems *problems)
{
    bool is_new;
    struct string_map_entry *entry = string_map_insert(&symbolizer->names, cell, strlen(cell), &is_new);
    if (is_new)
        entry->pointer = name_cell(symbolizer, cell, problems);
    return entry->pointer;
}
