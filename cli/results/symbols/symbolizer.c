/* libdw is used without libdwfl, whose search for debugging files asks the servers in DEBUGINFOD_URLS. */
#include "cli/results/symbols/symbolizer.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/formats/demangle.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/problems.h"
#include "common/string_list.h"
#include "common/string_map.h"
#include "common/text.h"
#include "record/fields.h"

#define DEBUG_FOLDER "/usr/lib/debug"

enum { INLINE_DEPTH_LIMIT = 64, NESTING_LIMIT = 256 };

enum binary_status { BINARY_FOUND, BINARY_MISSING, BINARY_REBUILT };

/* The strings live as long as the binary, and any may be NULL. */
struct source_frame {
    const char *function; /* mangled, where the language mangles */
    const char *file;
    int line; /* 0 if unknown */
};

struct elf_file {
    Elf *elf;
    int descriptor; /* libdw finds split debugging files through it */
};

struct binary {
    struct elf_file own, separate;
    Dwarf *dwarf;
};

static void close_elf(struct elf_file *file)
{
    if (file->elf) {
        elf_end(file->elf);
        close(file->descriptor);
    }
    file->elf = NULL;
}

static bool has_build_id(Elf *elf, const char *expected)
{
    const void *bytes = NULL;
    ssize_t length = dwelf_elf_gnu_build_id(elf, &bytes);
    SCOPED(text) found = {0};
    for (ssize_t i = 0; i < length; i++)
        text_format(&found, "%02x", ((const unsigned char *)bytes)[i]);
    return strcmp(text_string(&found), expected) == 0;
}

/* The path comes from a results file, so it may name a pipe or a device. */
static enum binary_status open_elf(struct elf_file *file, const char *path, const char *build_id)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return BINARY_MISSING;
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0)
        return BINARY_MISSING;
    file->elf = elf_begin(file->descriptor, ELF_C_READ_MMAP, NULL);
    if (!file->elf)
        close(file->descriptor);
    if (file->elf && elf_kind(file->elf) == ELF_K_ELF && (!build_id || has_build_id(file->elf, build_id)))
        return BINARY_FOUND;
    close_elf(file);
    return BINARY_REBUILT;
}

static void open_separate(struct binary *binary, const char *path, const char *build_id)
{
    SCOPED(string_list) places = {0};
    if (strlen(build_id) > 2)
        string_list_take(&places, format_string(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", build_id, build_id + 2));
    GElf_Word checksum;
    const char *link = binary->own.elf ? dwelf_elf_gnu_debuglink(binary->own.elf, &checksum) : NULL;
    if (link) {
        int folder = (int)(basename(path) - path);
        string_list_take(&places, format_string("%.*s%s", folder, path, link));
        string_list_take(&places, format_string("%.*s.debug/%s", folder, path, link));
        string_list_take(&places, format_string(DEBUG_FOLDER "%.*s%s", folder, path, link));
    }
    for (size_t i = 0; i < places.count && !binary->separate.elf; i++)
        open_elf(&binary->separate, places.items[i], build_id);
}

/* Opens `path` and its separate debugging file, taking neither unless it has that build-id (in hexadecimal; "" takes
 * the file on trust). NULL unless `*status` is BINARY_FOUND. */
static struct binary *binary_open(const char *path, const char *build_id, enum binary_status *status)
{
    elf_version(EV_CURRENT);
    struct binary *binary = allocate(1, sizeof *binary);
    *status = open_elf(&binary->own, path, build_id);
    if (binary->own.elf)
        binary->dwarf = dwarf_begin_elf(binary->own.elf, DWARF_C_READ, NULL);
    if (!binary->dwarf)
        open_separate(binary, path, build_id);
    if (binary->separate.elf) {
        binary->dwarf = dwarf_begin_elf(binary->separate.elf, DWARF_C_READ, NULL);
        *status = BINARY_FOUND;
    }
    if (*status == BINARY_FOUND)
        return binary;
    free(binary);
    return NULL;
}

void binary_close(struct binary *binary)
{
    if (!binary)
        return;
    dwarf_end(binary->dwarf);
    close_elf(&binary->own);
    close_elf(&binary->separate);
    free(binary);
}

static const char *symbol_at(Elf *elf, uint64_t address)
{
    for (Elf_Scn *section = elf ? elf_nextscn(elf, NULL) : NULL; section; section = elf_nextscn(elf, section)) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *symbols = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(symbols, i, &symbol); i++)
            if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && address - symbol.st_value < symbol.st_size)
                return elf_strptr(elf, header.sh_link, symbol.st_name);
    }
    return NULL;
}

/* Goes through all units, since clang writes no table of their addresses. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit, Dwarf_Die *contents)
{
    Dwarf_CU *next = NULL;
    uint8_t type;
    while (dwarf && dwarf_get_units(dwarf, next, &next, NULL, &type, unit, contents) == 0) {
        if (dwarf_haspc(unit, address) <= 0)
            continue;
        if (type != DW_UT_skeleton || !contents->addr)
            *contents = *unit;
        return true;
    }
    return false;
}

struct function_chain {
    Dwarf_Die functions[INLINE_DEPTH_LIMIT]; /* from the outside in */
    size_t count;
};

/* A lambda or an OpenMP region is nested in a function that does not hold its code, so every branch is searched. */
static bool find_functions(Dwarf_Die *parent, uint64_t address, struct function_chain *chain, unsigned nesting)
{
    Dwarf_Die child;
    if (nesting > NESTING_LIMIT || dwarf_child(parent, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        bool holds = (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) && dwarf_haspc(&child, address) > 0;
        if (holds && chain->count < INLINE_DEPTH_LIMIT)
            chain->functions[chain->count++] = child;
        if (find_functions(&child, address, chain, nesting + 1) || holds)
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

static const char *function_name(Dwarf_Die *function)
{
    static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    const char *name = NULL;
    Dwarf_Attribute field;
    for (size_t i = 0; i < COUNT_OF(names) && !name; i++)
        name = dwarf_formstring(dwarf_attr_integrate(function, names[i], &field));
    return name;
}

static struct source_frame place_of_inlining(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    struct source_frame frame = {0};
    Dwarf_Attribute field;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &field), &file) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        frame.file = dwarf_filesrc(files, file, NULL, NULL);
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &field), &line) == 0)
        frame.line = (int)line;
    return frame;
}

/* The function at `address`, then each one that it was inlined into. Returns how many: at least one. */
static size_t binary_frames_at(struct binary *binary, uint64_t address, struct source_frame frames[INLINE_DEPTH_LIMIT])
{
    frames[0] = (struct source_frame){0};
    struct function_chain chain = {.count = 0};
    Dwarf_Die unit, contents;
    if (find_unit(binary->dwarf, address, &unit, &contents)) {
        Dwarf_Line *line = dwarf_getsrc_die(&unit, address);
        if (line && dwarf_lineno(line, &frames[0].line) == 0)
            frames[0].file = dwarf_linesrc(line, NULL, NULL);
        find_functions(&contents, address, &chain, 0);
    }
    for (size_t i = 0; i < chain.count; i++) {
        Dwarf_Die *function = &chain.functions[chain.count - 1 - i];
        if (i > 0)
            frames[i] = place_of_inlining(&unit, function + 1);
        frames[i].function = function_name(function);
    }
    if (!frames[0].function)
        frames[0].function = symbol_at(binary->separate.elf, address);
    if (!frames[0].function)
        frames[0].function = symbol_at(binary->own.elf, address);
    return chain.count > 0 ? chain.count : 1;
}

enum { HEXADECIMAL = 16, ADDRESS_DIGITS_LIMIT = 16, OPEN_BINARIES_LIMIT = 64 };

static const char hex_digits[] = "0123456789abcdefABCDEF";

struct symbolizer {
    struct string_map names;    /* cell -> char * */
    struct string_map binaries; /* path@build-id -> struct binary *, or NULL */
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

static char *describe(const struct source_frame *frame, const char *path, uint64_t address)
{
    OWNED char *function = frame->function ? demangle(frame->function) : NULL;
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
    return own < count ? describe(&frames[own], path, raw->address) : NULL;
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

struct binary *binary_open_any(const char *path)
{
    elf_version(EV_CURRENT);
    struct elf_file file = {0};
    /* One that is cut short has lost its table of sections. */
    if (open_elf(&file, path, NULL) != BINARY_FOUND || !elf_nextscn(file.elf, NULL)) {
        close_elf(&file);
        return NULL;
    }
    struct binary *binary = allocate(1, sizeof *binary);
    *binary = (struct binary){.own = file, .dwarf = dwarf_begin_elf(file.elf, DWARF_C_READ, NULL)};
    return binary;
}

/* Finding what was inlined takes a walk through the whole unit, so only a line of HIP's calls for that. */
char *binary_line(struct binary *binary, uint64_t address)
{
    struct source_frame frames[INLINE_DEPTH_LIMIT] = {{0}};
    Dwarf_Die unit, contents;
    Dwarf_Line *line = find_unit(binary->dwarf, address, &unit, &contents) ? dwarf_getsrc_die(&unit, address) : NULL;
    if (line && dwarf_lineno(line, &frames[0].line) == 0)
        frames[0].file = dwarf_linesrc(line, NULL, NULL);
    size_t count = is_hips_own(frames) ? binary_frames_at(binary, address, frames) : 1, own = 0;
    while (own + 1 < count && is_hips_own(&frames[own]))
        own++;
    if (!frames[own].file || frames[own].line <= 0)
        return copy_string("");
    return format_string("%s:%d", frames[own].file, frames[own].line);
}

size_t binary_read(const struct binary *binary, uint64_t address, void *bytes, size_t size)
{
    Elf *elf = binary->own.elf;
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
        GElf_Shdr header;
        Elf_Data *code =
            gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR ? elf_rawdata(section, NULL) : NULL;
        if (!code || !code->d_buf || address - header.sh_addr >= code->d_size)
            continue;
        size_t offset = address - header.sh_addr, count = size < code->d_size - offset ? size : code->d_size - offset;
        memcpy(bytes, (const char *)code->d_buf + offset, count);
        return count;
    }
    return 0;
}
