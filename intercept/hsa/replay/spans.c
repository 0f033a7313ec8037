#include "intercept/hsa/replay/spans.h"

#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "intercept/hsa/replay/digests.h"

enum { SPAN_LIMIT = 256, WORD_BYTES = sizeof(uint64_t) };

static struct memory_extent extent_of(struct placed copy)
{
    uint64_t address = (uintptr_t)copy.memory;
    return (struct memory_extent){.address = address, .on_host = address, .owner = copy.gpu};
}

static bool join(struct word_span *last, struct word_span next, size_t gap)
{
    bool is_close = next.first <= last->end + gap && next.first - last->first == next.kept_at - last->kept_at;
    if (is_close)
        last->end = next.end;
    return is_close;
}

/* Those of different calls of spans_find may stay apart, so their number is the caller's to limit. */
static void add(struct spans *spans, struct word_span next)
{
    if (spans->count > 0 && join(&spans->items[spans->count - 1], next, spans->joined_gap))
        return;
    *APPEND(spans->items, spans->count) = next;
    while (spans->count > SPAN_LIMIT && spans->joined_gap < next.end) {
        size_t kept = 1;
        spans->joined_gap = 2 * spans->joined_gap + WORD_BYTES;
        for (size_t i = 1; i < spans->count; i++) {
            if (!join(&spans->items[kept - 1], spans->items[i], spans->joined_gap))
                spans->items[kept++] = spans->items[i];
        }
        spans->count = kept;
    }
}

static void add_differences(struct spans *spans, struct word_span part, const uint64_t *one, const uint64_t *other)
{
    size_t bytes = part.end - part.first, count = (bytes + WORD_BYTES - 1) / WORD_BYTES;
    for (size_t i = 0; i < count; i++) {
        size_t first = i * WORD_BYTES;
        while (i < count && one[i] != other[i])
            i++;
        size_t end = i < count ? i * WORD_BYTES : bytes;
        if (end > first)
            add(spans, (struct word_span){part.first + first, part.first + end, part.kept_at + first});
    }
}

bool spans_find(struct spans *spans, struct word_span within, struct placed saved, struct placed result)
{
    const struct memory_extent before = extent_of(saved), after = extent_of(result);
    for (struct word_span part = within; part.first < within.end;
         part.first += STAGED_BYTES, part.kept_at += STAGED_BYTES) {
        size_t bytes = MIN(within.end - part.first, STAGED_BYTES);
        part.end = part.first + bytes;
        const uint64_t *staged = stash_stage(&before, part.first, bytes);
        /* The memory for this is not worth ending the program for. */
        uint64_t *old = staged ? malloc(bytes + WORD_BYTES) : NULL;
        if (!old)
            return false;
        memcpy(old, staged, bytes + -bytes % WORD_BYTES);
        staged = stash_stage(&after, part.kept_at, bytes);
        if (staged)
            add_differences(spans, part, old, staged);
        free(old);
        if (!staged)
            return false;
    }
    return true;
}

bool spans_judge(const struct spans *spans, const struct memory_extent *extent, struct placed saved,
                 struct placed result, struct repetition *found)
{
    const struct memory_extent before = extent_of(saved), after = extent_of(result);
    for (size_t i = 0; i < spans->count && !found->has_changed_some; i++) {
        const struct word_span *span = &spans->items[i];
        uint64_t now = 0, wanted = 0, old = 0, bytes = span->end - span->first;
        if (!digest_add(&now, extent, span->first, bytes) || !digest_add(&wanted, &after, span->kept_at, bytes) ||
            (now != wanted && !digest_add(&old, &before, span->first, bytes)))
            return false;
        if (now != wanted)
            *(now == old ? &found->has_left_some : &found->has_changed_some) = true;
    }
    return true;
}
