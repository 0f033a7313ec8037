#include "intercept/hsa/replay/argument_layout.h"

#include <stdbool.h>
#include <string.h>

#include "common/memory.h"

/* Hidden arguments of 8 bytes that are only read, or not at all. */
static const char *const harmless_kinds[] = {"hidden_none", "hidden_queue_ptr", "hidden_global_offset_x",
                                             "hidden_global_offset_y", "hidden_global_offset_z"};

enum packed_kind { PACKED_OTHER, PACKED_NUMBER, PACKED_TEXT, PACKED_ARRAY, PACKED_MAP };

/* The head of one value. A text is part of it, and the members of an array or map follow it. */
struct packed_value {
    enum packed_kind kind;
    uint64_t number; /* Or the length. */
    const uint8_t *text;
};

struct packed_reader {
    const uint8_t *next, *end;
};

/* The first bytes of MessagePack's forms. Each has its number in that byte, or in so many after it. */
static const struct {
    uint8_t first, last, width;
    enum packed_kind kind;
} forms[] = {
    {0x00, 0x7F, 0, PACKED_NUMBER}, {0x80, 0x8F, 0, PACKED_MAP},    {0x90, 0x9F, 0, PACKED_ARRAY},
    {0xA0, 0xBF, 0, PACKED_TEXT},   {0xC0, 0xC3, 0, PACKED_OTHER},  {0xCA, 0xCA, 4, PACKED_OTHER},
    {0xCB, 0xCB, 8, PACKED_OTHER},  {0xCC, 0xCC, 1, PACKED_NUMBER}, {0xCD, 0xCD, 2, PACKED_NUMBER},
    {0xCE, 0xCE, 4, PACKED_NUMBER}, {0xCF, 0xCF, 8, PACKED_NUMBER}, {0xD0, 0xD0, 1, PACKED_OTHER},
    {0xD1, 0xD1, 2, PACKED_OTHER},  {0xD2, 0xD2, 4, PACKED_OTHER},  {0xD3, 0xD3, 8, PACKED_OTHER},
    {0xD9, 0xD9, 1, PACKED_TEXT},   {0xDA, 0xDA, 2, PACKED_TEXT},   {0xDB, 0xDB, 4, PACKED_TEXT},
    {0xDC, 0xDC, 2, PACKED_ARRAY},  {0xDD, 0xDD, 4, PACKED_ARRAY},  {0xDE, 0xDE, 2, PACKED_MAP},
    {0xDF, 0xDF, 4, PACKED_MAP},    {0xE0, 0xFF, 0, PACKED_OTHER},
};

/* What it cannot read ends the input. */
static struct packed_value read_head(struct packed_reader *in)
{
    for (size_t i = 0; in->next < in->end && i < COUNT_OF(forms); i++) {
        if (*in->next < forms[i].first || *in->next > forms[i].last || in->end - in->next <= forms[i].width)
            continue;
        struct packed_value value = {forms[i].kind, (uint64_t)(*in->next++ - forms[i].first), NULL};
        for (size_t byte = 0; byte < forms[i].width; byte++)
            value.number = value.number << 8 | *in->next++;
        if (value.kind == PACKED_TEXT && value.number > (size_t)(in->end - in->next))
            break;
        value.text = in->next;
        in->next += value.kind == PACKED_TEXT ? value.number : 0;
        return value;
    }
    in->next = in->end;
    return (struct packed_value){0};
}

static uint64_t members_of(struct packed_value value)
{
    return value.kind == PACKED_ARRAY ? value.number : value.kind == PACKED_MAP ? 2 * value.number : 0;
}

static void skip_value(struct packed_reader *in)
{
    for (uint64_t left = 1; left > 0 && in->next < in->end; left--)
        left += members_of(read_head(in));
}

static bool starts_with(struct packed_value value, const char *text)
{
    return value.kind == PACKED_TEXT && value.number >= strlen(text) && memcmp(value.text, text, strlen(text)) == 0;
}

static bool is_text(struct packed_value value, const char *text)
{
    return starts_with(value, text) && value.number == strlen(text);
}

/* From a map to one of its values, or to the end. */
static struct packed_reader member_of(struct packed_reader in, const char *key)
{
    for (uint64_t left = members_of(read_head(&in)) / 2; left > 0 && in.next < in.end; left--) {
        if (is_text(read_head(&in), key))
            return in;
        skip_value(&in);
    }
    return (struct packed_reader){in.end, in.end};
}

static struct packed_value value_of(struct packed_reader map, const char *key)
{
    struct packed_reader member = member_of(map, key);
    return read_head(&member);
}

static void mark(struct argument_layout *layout, uint64_t first, uint64_t end, bool may_be_pointer)
{
    for (uint64_t word = first; word < end && word < DESCRIBED_WORDS; word++) {
        uint64_t *bits = &layout->no_pointers[word / 64], bit = UINT64_C(1) << word % 64;
        *bits = may_be_pointer ? *bits & ~bit : *bits | bit;
    }
}

/* They come in order. What none of them covers before the hidden ones may be a pointer, since metadata that was written
 * by hand may leave arguments out. */
static struct argument_layout read_arguments(struct packed_reader in)
{
    struct argument_layout layout = {0};
    uint64_t next_word = 0;
    for (uint64_t left = members_of(read_head(&in)); left > 0 && in.next < in.end; left--, skip_value(&in)) {
        struct packed_value kind = value_of(in, ".value_kind");
        uint64_t offset = value_of(in, ".offset").number, size = value_of(in, ".size").number;
        uint64_t first = offset / sizeof(void *), end = (offset + size + sizeof(void *) - 1) / sizeof(void *);
        bool may_be_pointer = size >= sizeof(void *);
        for (size_t i = 0; i < COUNT_OF(harmless_kinds); i++)
            may_be_pointer &= !is_text(kind, harmless_kinds[i]);
        if (may_be_pointer)
            mark(&layout, first, end, true);
        else
            mark(&layout, first > next_word ? first : next_word, end, false);
        mark(&layout, end, DESCRIBED_WORDS, !starts_with(kind, "hidden_"));
        next_word = end;
    }
    return in.next < in.end ? layout : (struct argument_layout){0};
}

struct argument_layout argument_layout_find(const void *metadata, size_t bytes, const char *symbol)
{
    struct packed_reader in = {metadata, (const uint8_t *)metadata + bytes};
    in = member_of(in, "amdhsa.kernels");
    for (uint64_t left = members_of(read_head(&in)); left > 0 && in.next < in.end; left--, skip_value(&in)) {
        if (is_text(value_of(in, ".symbol"), symbol))
            return read_arguments(member_of(in, ".args"));
    }
    return (struct argument_layout){0};
}

void argument_layout_keep_pointers(const struct argument_layout *layout, uint64_t *words, size_t count)
{
    for (size_t word = 0; word < count && word < DESCRIBED_WORDS; word++) {
        if (layout->no_pointers[word / 64] >> word % 64 & 1)
            words[word] = 0;
    }
}
