#include "intercept/host/python.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/next_symbol.h"
#include "common/problems.h"
#include "intercept/host/launch.h"

/* How a code object tells the line of an instruction. */
enum line_format { LINES_BY_START, LINES_BY_LENGTH, LINES_WITH_COLUMNS };

/* Byte offsets in CPython's structures, which stay the same within a minor version. */
struct python_layout {
    int minor;
    bool is_free_threaded;
    enum line_format lines;
    struct {
        uint16_t frame; /* Or, if `is_indirect`, a structure that has the frame at `inner`. */
        bool is_indirect;
        uint16_t inner;
    } thread;
    struct {
        uint16_t caller, code, instruction, copy_number;
    } frame;
    struct {
        uint16_t first_line, file, function, lines, instructions, copies;
    } code;
    struct {
        uint16_t kind_bit, ascii_size, size;
    } string;
};

// clang-format off
static const struct python_layout python_layouts[] = {
    {8,  false, LINES_BY_START,     {24, false, 0}, {24, 32, 104, 0}, {40, 104, 112, 120, 0,   0},   {2, 48, 72}},
    {9,  false, LINES_BY_START,     {24, false, 0}, {24, 32, 104, 0}, {40, 104, 112, 120, 0,   0},   {2, 48, 72}},
    {10, false, LINES_BY_LENGTH,    {24, false, 0}, {24, 32, 96,  0}, {40, 104, 112, 120, 0,   0},   {2, 48, 72}},
    {11, false, LINES_WITH_COLUMNS, {56, true,  8}, {48, 32, 56,  0}, {72, 112, 128, 136, 184, 0},   {2, 48, 72}},
    {12, false, LINES_WITH_COLUMNS, {56, true,  0}, {8,  0,  56,  0}, {68, 112, 128, 136, 192, 0},   {2, 40, 56}},
    {13, false, LINES_WITH_COLUMNS, {72, false, 0}, {8,  0,  56,  0}, {68, 112, 128, 136, 200, 0},   {2, 40, 56}},
    {13, true,  LINES_WITH_COLUMNS, {72, false, 0}, {8,  0,  56,  0}, {84, 128, 144, 152, 216, 0},   {2, 56, 72}},
    {14, false, LINES_WITH_COLUMNS, {72, false, 0}, {8,  0,  56,  0}, {68, 112, 128, 136, 208, 0},   {2, 40, 56}},
    {14, true,  LINES_WITH_COLUMNS, {72, false, 0}, {8,  0,  56, 72}, {84, 128, 144, 152, 232, 224}, {8, 56, 72}},
    {15, false, LINES_WITH_COLUMNS, {72, false, 0}, {8,  0,  56,  0}, {68, 112, 128, 136, 208, 0},   {2, 40, 56}},
};
// clang-format on

enum {
    TYPE_OFFSET = 8,
    FREE_THREADED_TYPE_OFFSET = 24,
    /* From an object's type on, in strings and bytes alike. */
    LENGTH_AFTER_TYPE = 8,
    STATE_AFTER_TYPE = 24,
    BYTES_AFTER_TYPE = 24,
    REFERENCE_TAGS = 7,
    INSTRUCTION_BYTES = 2,
    FRAME_LIMIT = 4096,
    LINE_TABLE_LIMIT = 1 << 24,
    READ_AHEAD = 256,
};

static struct {
    const struct python_layout *layout; /* NULL without an interpreter that we know. */
    size_t type_offset;
    int (*is_initialized)(void);
    void *(*thread_state)(void);
    uintptr_t code_type, string_type, bytes_type, none;
    pid_t pid;
    atomic_bool is_proven; /* A whole stack has been found to be as the layout says. */
} python;

/* Reads through the kernel, where a bad address is only an error, unless `is_direct`. After an error all reads as 0. */
struct memory_reader {
    bool is_direct, has_failed;
    uintptr_t start;
    size_t length;
    unsigned char bytes[READ_AHEAD];
};

static bool read_ahead(struct memory_reader *reader, uintptr_t address, size_t size)
{
    if (address >= reader->start && reader->length >= size && address - reader->start <= reader->length - size)
        return true;
    struct iovec from = {(void *)address, READ_AHEAD}, to = {reader->bytes, READ_AHEAD};
    ssize_t length = process_vm_readv((pid_t)current_tid(), &to, 1, &from, 1, 0);
    reader->start = address;
    reader->length = length > 0 ? (size_t)length : 0;
    return reader->length >= size;
}

/* An unsigned number of up to 8 bytes. */
static inline uint64_t peek(struct memory_reader *reader, uintptr_t address, size_t size)
{
    uint64_t number = 0;
    if (!reader->has_failed && reader->is_direct)
        memcpy(&number, (const void *)address, size);
    else if (!reader->has_failed && read_ahead(reader, address, size))
        memcpy(&number, reader->bytes + (address - reader->start), size);
    else
        reader->has_failed = true;
    return number;
}

static uintptr_t peek_word(struct memory_reader *reader, uintptr_t address)
{
    return peek(reader, address, sizeof(uintptr_t));
}

static int32_t peek_int(struct memory_reader *reader, uintptr_t address)
{
    return (int32_t)peek(reader, address, sizeof(int32_t));
}

static uint8_t peek_byte(struct memory_reader *reader, uintptr_t address)
{
    return (uint8_t)peek(reader, address, 1);
}

/* The length of a string or of bytes. Anything else is an error. */
static size_t length_of(struct memory_reader *reader, uintptr_t object, uintptr_t type)
{
    reader->has_failed |= !object || peek_word(reader, object + python.type_offset) != type;
    return peek_word(reader, object + python.type_offset + LENGTH_AFTER_TYPE);
}

static char *put_utf8(char *out, uint32_t letter)
{
    /* Python keeps a file name's undecodable bytes as these surrogates. */
    if (letter < 0x80 || (letter >= 0xDC80 && letter <= 0xDCFF)) {
        *out = (char)letter;
        return out + 1;
    }
    unsigned more = 1 + (letter >= 0x800) + (letter >= 0x10000);
    *out++ = (char)(0xFF80 >> more | letter >> 6 * more);
    while (more-- > 0)
        *out++ = (char)(0x80 | (letter >> 6 * more & 0x3F));
    return out;
}

static void read_string(struct memory_reader *reader, uintptr_t string, char *out, size_t size)
{
    enum { WIDTH_MASK = 7, IS_COMPACT = 8, IS_ASCII = 16, UTF8_LIMIT = 4 };
    const struct python_layout *layout = python.layout;
    size_t length = length_of(reader, string, python.string_type);
    uint32_t state = (uint32_t)peek_int(reader, string + python.type_offset + STATE_AFTER_TYPE);
    state >>= layout->string.kind_bit;
    size_t width = state & WIDTH_MASK;
    reader->has_failed |= !(state & IS_COMPACT) || (width != 1 && width != 2 && width != 4);
    uintptr_t letters = string + (state & IS_ASCII ? layout->string.ascii_size : layout->string.size);
    if (reader->is_direct && !reader->has_failed && state & IS_ASCII && length < size) {
        out = mempcpy(out, (const void *)letters, length);
    } else {
        const char *end = out + size - UTF8_LIMIT;
        for (size_t i = 0; i < length && out < end && !reader->has_failed; i++)
            out = put_utf8(out, (uint32_t)peek(reader, letters + i * width, width));
    }
    *out = '\0';
}

/* Each of these is given a table from `at` to `end`, and returns 0 for an instruction without a line. */
static int line_by_start(struct memory_reader *reader, uintptr_t at, uintptr_t end, int64_t offset, int64_t line)
{
    for (; at + 1 < end && (offset -= peek_byte(reader, at)) >= 0; at += 2)
        line += (int8_t)peek_byte(reader, at + 1);
    return (int)line;
}

static int line_by_length(struct memory_reader *reader, uintptr_t at, uintptr_t end, int64_t offset, int64_t line)
{
    for (; at + 1 < end; at += 2) {
        offset -= peek_byte(reader, at);
        int step = (int)(int8_t)peek_byte(reader, at + 1);
        line += step == INT8_MIN ? 0 : step;
        if (offset < 0)
            return step == INT8_MIN ? 0 : (int)line;
    }
    return 0;
}

static int64_t read_signed(struct memory_reader *reader, uintptr_t at, uintptr_t end)
{
    enum { DIGIT_BITS = 6, GOES_ON = 1 << DIGIT_BITS };
    int64_t number = 0;
    unsigned digit = GOES_ON;
    for (unsigned shift = 0; digit & GOES_ON && at < end && shift < 32; shift += DIGIT_BITS) {
        digit = peek_byte(reader, at++);
        number |= (int64_t)(digit % GOES_ON) << shift;
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

static int line_with_columns(struct memory_reader *reader, uintptr_t at, uintptr_t end, int64_t offset, int64_t line)
{
    enum { BEGINS_ENTRY = 0x80, SAME_LINE = 10, ANY_LINE = 13, NO_LINE = 15 };
    while (at < end) {
        unsigned head = peek_byte(reader, at++), form = head >> 3 & 15;
        if (!(head & BEGINS_ENTRY))
            continue;
        if (form >= SAME_LINE && form != NO_LINE)
            line += form < ANY_LINE ? form - SAME_LINE : read_signed(reader, at, end);
        offset -= (int64_t)((head & 7) + 1) * INSTRUCTION_BYTES;
        if (offset < 0)
            return form == NO_LINE ? 0 : (int)line;
    }
    return 0;
}

/* Without the GIL each thread may run a copy of the instructions. Other threads replace the list of those copies. */
static uintptr_t first_instruction(struct memory_reader *reader, uintptr_t frame, uintptr_t code)
{
    const struct python_layout *layout = python.layout;
    int32_t number = layout->code.copies ? peek_int(reader, frame + layout->frame.copy_number) : 0;
    if (number <= 0)
        return code + layout->code.instructions;
    struct memory_reader careful = {0};
    return peek_word(&careful, peek_word(reader, code + layout->code.copies) + (number + 1) * sizeof(uintptr_t));
}

static int line_of(struct memory_reader *reader, uintptr_t frame, uintptr_t code)
{
    const struct python_layout *layout = python.layout;
    uintptr_t instruction = frame + layout->frame.instruction;
    int64_t offset = layout->lines == LINES_WITH_COLUMNS
                         ? (int64_t)(peek_word(reader, instruction) - first_instruction(reader, frame, code))
                         : (int64_t)peek_int(reader, instruction) * (layout->lines == LINES_BY_LENGTH ? 2 : 1);
    int first_line = peek_int(reader, code + layout->code.first_line);
    uintptr_t table = peek_word(reader, code + layout->code.lines);
    size_t length = length_of(reader, table, python.bytes_type);
    if (reader->has_failed || offset < 0 || length > LINE_TABLE_LIMIT)
        return 0;
    static __typeof__(line_by_start) *const decoders[] = {
        [LINES_BY_START] = line_by_start, [LINES_BY_LENGTH] = line_by_length, [LINES_WITH_COLUMNS] = line_with_columns};
    uintptr_t start = table + python.type_offset + BYTES_AFTER_TYPE;
    return decoders[layout->lines](reader, start, start + length, offset, first_line);
}

/* A thread's frames, from the inside out. */
struct python_walk {
    struct memory_reader *reader;
    uintptr_t next, frame, code;
    size_t depth;
};

/* Steps to the next frame that runs code, and reads its file's name. */
static bool step_out(struct python_walk *walk, struct python_place *place)
{
    const struct python_layout *layout = python.layout;
    struct memory_reader *reader = walk->reader;
    while (walk->next && walk->depth++ < FRAME_LIMIT) {
        walk->frame = walk->next;
        size_t first = layout->frame.code < layout->frame.caller ? layout->frame.code : layout->frame.caller;
        peek_word(reader, walk->frame + first); /* One read for both. */
        walk->next = peek_word(reader, walk->frame + layout->frame.caller);
        walk->code = peek_word(reader, walk->frame + layout->frame.code) & ~(uintptr_t)REFERENCE_TAGS;
        if (walk->code == python.none)
            continue;
        reader->has_failed |= !walk->code || peek_word(reader, walk->code + python.type_offset) != python.code_type;
        read_string(reader, peek_word(reader, walk->code + layout->code.file), place->file, sizeof place->file);
        return !reader->has_failed;
    }
    return false;
}

/* False for one of the frames that the interpreter puts in between, which have no line. */
static bool read_place(struct python_walk *walk, struct python_place *place)
{
    uintptr_t function = peek_word(walk->reader, walk->code + python.layout->code.function);
    read_string(walk->reader, function, place->function, sizeof place->function);
    place->line = line_of(walk->reader, walk->frame, walk->code);
    return place->line > 0 && !walk->reader->has_failed;
}

static bool prove_layout(struct python_walk walk, struct python_place *place)
{
    bool has_line = false;
    while (step_out(&walk, place))
        has_line |= read_place(&walk, place);
    return has_line && !walk.reader->has_failed;
}

static bool contains_any(const char *text, const char *const *parts)
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts != NULL;
}

/* How much of `file` names the installed package that it belongs to, or 0. */
static size_t package_length(const char *file)
{
    const char *found = strstr(file, "/site-packages/");
    found = found ? found : strstr(file, "/dist-packages/");
    const char *name = found ? strchr(found + 1, '/') + 1 : NULL;
    return name ? (size_t)(strchrnul(name, '/') - file) : 0;
}

/* Code without a file is generated, unless the user typed it. torch.compile generates files. */
static bool is_users_file(const char *file)
{
    static const char *const typed[] = {"<string>", "<stdin", "<python-input-", "<ipython-input-", NULL};
    static const char *const others[] = {"/lib/python3.", "/lib64/python3.", "/torchinductor_", NULL};
    return file[0] == '<' ? contains_any(file, typed) : !contains_any(file, others);
}

/* The few lines through which an installed application starts. */
static bool is_entry_point(const struct python_place *place)
{
    const char *folder = strstr(place->file, "/bin/");
    return folder && !strpbrk(folder + strlen("/bin/"), "./") && strcmp(place->function, "<module>") == 0;
}

static bool choose_place(const struct python_walk start, struct python_place *place)
{
    char application[PATH_MAX];
    size_t application_length = 0;
    for (struct python_walk walk = start; step_out(&walk, place);) {
        size_t length = package_length(place->file);
        if (length > 0)
            memcpy(application, place->file, application_length = length + 1);
        else if (is_users_file(place->file) && read_place(&walk, place) && !is_entry_point(place))
            return true;
    }
    for (struct python_walk walk = start; step_out(&walk, place);)
        if (strncmp(place->file, application, application_length) == 0 && read_place(&walk, place))
            return true;
    return false;
}

bool python_find_place(struct python_place *place)
{
    const struct python_layout *layout = python.layout;
    uintptr_t thread = python.is_initialized() ? (uintptr_t)python.thread_state() : 0;
    if (!thread)
        return false;
    /* When the main thread ends the interpreter, it frees the frames of the others under their feet. */
    struct memory_reader reader = {.is_direct = python.is_proven && current_tid() == (uint32_t)python.pid};
    struct python_walk walk = {.reader = &reader, .next = peek_word(&reader, thread + layout->thread.frame)};
    if (layout->thread.is_indirect && walk.next)
        walk.next = peek_word(&reader, walk.next + layout->thread.inner);
    if (!python.is_proven && prove_layout(walk, place))
        python.is_proven = true;
    return python.is_proven && choose_place(walk, place) && (reader.is_direct || python.is_initialized());
}

/* The type of types is its own, which shows how long an object's header is. */
static const struct python_layout *find_layout(const char *version)
{
    const char *type = any_symbol("PyType_Type");
    for (size_t i = 0; type && i < COUNT_OF(python_layouts); i++) {
        const struct python_layout *layout = &python_layouts[i];
        char prefix[sizeof "3.-2147483648."];
        snprintf(prefix, sizeof prefix, "3.%d.", layout->minor);
        python.type_offset = layout->is_free_threaded ? FREE_THREADED_TYPE_OFFSET : TYPE_OFFSET;
        if (strncmp(version, prefix, strlen(prefix)) == 0 && memcmp(type + python.type_offset, &type, sizeof type) == 0)
            return layout;
    }
    return NULL;
}

bool python_start(struct problems *problems)
{
    const char *(*get_version)(void) = any_symbol("Py_GetVersion");
    if (!get_version)
        return false;
    python.pid = getpid();
    python.is_initialized = any_symbol("Py_IsInitialized");
    python.thread_state = any_symbol("PyGILState_GetThisThreadState");
    python.code_type = (uintptr_t)any_symbol("PyCode_Type");
    python.string_type = (uintptr_t)any_symbol("PyUnicode_Type");
    python.bytes_type = (uintptr_t)any_symbol("PyBytes_Type");
    python.none = (uintptr_t)any_symbol("_Py_NoneStruct");
    const char *version = get_version();
    bool has_all = python.is_initialized && python.thread_state && python.code_type && python.string_type &&
                   python.bytes_type && python.none;
    python.layout = has_all ? find_layout(version) : NULL;
    if (!python.layout)
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "call sites are not Python's lines, as pmctap does not know this build of Python %.*s; use "
                     "CPython 3.%d to 3.%d, or a newer pmctap",
                     (int)strcspn(version, " "), version, python_layouts[0].minor,
                     python_layouts[COUNT_OF(python_layouts) - 1].minor);
    return python.layout != NULL;
}
