/* Values on their way between two processes of one build of pmctap. The same calls put them into a message and take
 * them out, so that one function describes both directions. */
#pragma once

#include "common/string_map.h"
#include "common/text.h"

struct wire {
    struct text *out;         /* to send; NULL to receive */
    const char *at, *end;     /* what is still to be received */
    struct string_map *store; /* NULL, or where received texts are to outlive the message; equal ones are kept once */
};

static inline bool wire_has_more(const struct wire *wire)
{
    return wire->at < wire->end;
}

/* Passes over that many received bytes, and gives their address. */
static inline const char *wire_skip(struct wire *wire, size_t size)
{
    wire->at += size;
    return wire->at - size;
}

static inline void wire_bytes(struct wire *wire, void *bytes, size_t size)
{
    if (wire->out)
        text_append_bytes(wire->out, bytes, size);
    else if (size > 0)
        memcpy(bytes, wire_skip(wire, size), size);
}

#define WIRE(wire, value) wire_bytes(wire, &(value), sizeof(value))

/* These two return what was given, or what was received in its place. */
static inline uint64_t wire_number(struct wire *wire, uint64_t number)
{
    WIRE(wire, number);
    return number;
}

/* It may be NULL. */
static inline const char *wire_text(struct wire *wire, const char *text)
{
    uint32_t size = wire->out && text ? strlen(text) + 1 : 0;
    WIRE(wire, size);
    if (wire->out) {
        text_append_bytes(wire->out, text ? text : "", size);
        return text;
    }
    text = size > 0 ? wire_skip(wire, size) : NULL;
    return text && wire->store ? string_map_insert(wire->store, text, size - 1, NULL)->key : text;
}

/* The keys and numbers of a map. The receiver adds them to its own. */
static inline void wire_map(struct wire *wire, struct string_map *map)
{
    for (size_t i = 0, count = wire_number(wire, map->count); i < count; i++) {
        struct string_map_entry *entry = wire->out ? &map->entries[i] : NULL;
        size_t length = wire_number(wire, entry ? entry->length : 0);
        if (entry)
            wire_bytes(wire, entry->key, length);
        else
            entry = string_map_insert(map, wire_skip(wire, length), length, NULL);
        WIRE(wire, entry->number);
    }
}
