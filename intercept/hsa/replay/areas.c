#include "intercept/hsa/replay/areas.h"

#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "intercept/hsa/replay/digests.h"

enum {
    STAGED_PAGES = STAGED_BYTES / PAGE_BYTES,
    /* Each run of pages is a copy of its own. Where there would be more, the closest are joined. */
    RUN_LIMIT = 256,
};

static struct page_run all_pages(const struct area *area)
{
    return (struct page_run){0, (area->extent->bytes + PAGE_BYTES - 1) / PAGE_BYTES};
}

static size_t bytes_of(const struct area *area, struct page_run run)
{
    return MIN(run.end * PAGE_BYTES, area->extent->bytes) - run.first * PAGE_BYTES;
}

static struct placed moved(struct placed place, size_t offset)
{
    return (struct placed){place.memory + offset, place.gpu};
}

static bool take_digests(const struct area *area, struct page_run run, uint64_t *digests, word_reader *look,
                         void *context)
{
    for (struct page_run part = {run.first, run.first}; part.end < run.end; part.first = part.end) {
        part.end = MIN(run.end, part.first + STAGED_PAGES);
        const uint64_t *words = stash_stage(area->extent, part.first * PAGE_BYTES, bytes_of(area, part));
        if (!words)
            return false;
        for (size_t page = part.first; page < part.end; page++)
            digests[page] = digest_page(words + (page - part.first) * PAGE_WORDS);
        if (look)
            look(context, part.first * PAGE_BYTES, words, (part.end - part.first) * PAGE_WORDS);
    }
    return true;
}

enum refusal area_save(struct area *area, word_reader *look, void *context)
{
    size_t pages = all_pages(area).end;
    if (area->role == AREA_RESTORED)
        area->saved = stash_take_near(area->extent->owner, area->extent->bytes);
    area->before = stash_take_plain(3 * pages * sizeof *area->before);
    if (!area->before || (area->role == AREA_RESTORED && !area->saved.memory))
        return REFUSAL_NO_ROOM;
    area->after = area->before + pages;
    bool is_saved = take_digests(area, all_pages(area), area->before, look, context) &&
                    (area->role != AREA_RESTORED || stash_save(area->saved, area->extent, 0, area->extent->bytes));
    return is_saved ? REFUSAL_NONE : REFUSAL_RUNTIME_FAILED;
}

/* Room for a third set of digests. */
static uint64_t *latest(const struct area *area)
{
    return area->after + all_pages(area).end;
}

enum refusal area_shadow(struct hsa_gpu *gpu, struct area *area)
{
    size_t skew = area->extent->address % PAGE_BYTES;
    char *shadow = stash_take_pinned(gpu, area->extent->pool, skew + area->extent->bytes + PAGE_BYTES);
    area->saved.memory = shadow ? stash_take_plain(area->extent->bytes) : NULL;
    if (!area->saved.memory)
        return REFUSAL_NO_ROOM;
    if (!stash_save(area->saved, area->extent, 0, area->extent->bytes))
        return REFUSAL_RUNTIME_FAILED;
    area->role = AREA_SHADOWED;
    area->shadow = memcpy(shadow + skew, area->saved.memory, area->extent->bytes);
    return REFUSAL_NONE;
}

static struct page_runs find_runs(const struct area *area, const uint64_t *one, const uint64_t *other)
{
    struct page_runs runs = {0};
    for (size_t gap = 0, page = 0; page < all_pages(area).end; page++) {
        if (one[page] == other[page])
            continue;
        if (runs.count > 0 && page <= runs.items[runs.count - 1].end + gap) {
            runs.items[runs.count - 1].end = page + 1;
        } else if (runs.count < RUN_LIMIT) {
            *APPEND(runs.items, runs.count) = (struct page_run){page, page + 1};
        } else {
            page = runs.items[0].first - 1;
            gap = 2 * gap + 1;
            free(runs.items);
            runs = (struct page_runs){0};
        }
    }
    return runs;
}

/* Sets `*has_moved` if those pages are no longer as the first run left them. */
static bool look_again(const struct area *area, const struct page_run *runs, size_t count, bool *has_moved)
{
    for (size_t i = 0; i < count; i++) {
        struct page_run run = runs[i];
        if (!take_digests(area, run, latest(area), NULL, NULL))
            return false;
        *has_moved |=
            memcmp(latest(area) + run.first, area->after + run.first, (run.end - run.first) * sizeof *area->after) != 0;
    }
    return true;
}

static bool look_at_all(const struct area *area, bool *has_moved)
{
    struct page_run all = all_pages(area);
    return look_again(area, &all, 1, has_moved);
}

static enum refusal refuse_watched(const struct area *area)
{
    return area->extent->owner ? REFUSAL_FINE_GRAINED : REFUSAL_HOST_CHANGED;
}

/* Who has written there once will do so again, and may not be noticed then. */
static enum refusal leave_to_others(const struct area *area)
{
    ledger_mark(area->extent->address, area->extent->bytes, EXTENT_WRITTEN_BY_OTHERS);
    return REFUSAL_OTHERS_WRITE;
}

static size_t changed_bytes(const struct area *area)
{
    size_t bytes = 0;
    for (size_t i = 0; i < area->changed.count; i++)
        bytes += bytes_of(area, area->changed.items[i]);
    return bytes;
}

/* No kernel or copy runs now, so what changes all the same is a CPU's or a network card's. This is the last moment at
 * which finding that out costs the program nothing. */
static enum refusal keep_changes(struct area *area)
{
    area->result = stash_take_near(area->extent->owner, changed_bytes(area));
    if (!area->result.memory)
        return REFUSAL_NO_ROOM;
    bool is_kept = true, has_moved = false;
    for (size_t i = 0, offset = 0; is_kept && i < area->changed.count; i++) {
        struct page_run run = area->changed.items[i];
        struct word_span whole = {run.first * PAGE_BYTES, run.first * PAGE_BYTES + bytes_of(area, run), offset};
        is_kept = stash_save(moved(area->result, offset), area->extent, whole.first, bytes_of(area, run)) &&
                  spans_find(&area->spans, whole, area->saved, area->result);
        offset += bytes_of(area, run);
    }
    if (!is_kept || !look_at_all(area, &has_moved))
        return REFUSAL_RUNTIME_FAILED;
    return has_moved && !ledger_has_lost(area->extent) ? leave_to_others(area) : REFUSAL_NONE;
}

static enum refusal judge_changes(struct areas *areas, struct area *area)
{
    if (!take_digests(area, all_pages(area), area->after, NULL, NULL))
        return REFUSAL_RUNTIME_FAILED;
    area->changed = find_runs(area, area->before, area->after);
    if (area->changed.count == 0)
        return REFUSAL_NONE;
    areas->needs_shadows |= area->role == AREA_SHADOWED;
    return area->role == AREA_RESTORED  ? keep_changes(area)
           : area->role == AREA_WATCHED ? refuse_watched(area)
                                        : REFUSAL_NONE;
}

enum refusal areas_keep_result(struct areas *areas)
{
    areas->is_result = true;
    for (struct area *area = areas->items; area && area < areas->items + areas->count; area++) {
        enum refusal refusal = area->role == AREA_CONSTANT ? REFUSAL_NONE : judge_changes(areas, area);
        /* The program knows that the kernel does not use what it frees. */
        if (ledger_has_lost(area->extent))
            area->role = AREA_CONSTANT;
        else if (refusal != REFUSAL_NONE)
            return refusal;
    }
    return REFUSAL_NONE;
}

static bool restore_spans(const struct area *area, bool to_result)
{
    bool is_done = true;
    for (size_t i = 0; i < area->spans.count; i++) {
        const struct word_span *span = &area->spans.items[i];
        struct placed from = to_result ? moved(area->result, span->kept_at) : moved(area->saved, span->first);
        is_done &= stash_restore(area->extent, span->first, from, span->end - span->first);
    }
    return is_done;
}

static bool restore_saved(const struct area *area, const struct page_runs *runs)
{
    bool is_done = true;
    for (size_t i = 0; i < runs->count; i++) {
        size_t offset = runs->items[i].first * PAGE_BYTES;
        is_done &= stash_restore(area->extent, offset, moved(area->saved, offset), bytes_of(area, runs->items[i]));
    }
    return is_done;
}

static bool redirect(const struct areas *areas, bool to_shadows)
{
    bool is_done = true;
    for (size_t i = 0; areas->needs_shadows && i < areas->redirection_count; i++) {
        const struct redirected_pointer *pointer = &areas->redirections[i];
        is_done &= stash_restore(pointer->holder, pointer->offset,
                                 (struct placed){(char *)&pointer->values[to_shadows], NULL}, sizeof(uint64_t));
    }
    return is_done;
}

bool areas_rewind(struct areas *areas)
{
    bool is_done = true;
    areas->is_result = false;
    for (const struct area *area = areas->items; area && area < areas->items + areas->count; area++) {
        if (area->role == AREA_RESTORED)
            is_done &= areas->differ ? restore_saved(area, &area->changed) && restore_saved(area, &area->strayed)
                                     : restore_spans(area, false);
    }
    return is_done && redirect(areas, true);
}

/* Also makes them ready for the next run. The first run used the program's own memory, so it is not compared. */
static void compare_shadows(struct areas *areas)
{
    uint64_t digest = 0;
    for (const struct area *area = areas->items; area && area < areas->items + areas->count; area++) {
        for (size_t page = 0; area->role == AREA_SHADOWED && page < all_pages(area).end; page++) {
            size_t offset = page * PAGE_BYTES, bytes = bytes_of(area, (struct page_run){page, page + 1});
            if (memcmp(area->shadow + offset, area->saved.memory + offset, bytes) == 0)
                continue;
            uint64_t words[PAGE_WORDS] = {0};
            digest = digest_stir(digest_stir(digest, page), digest_page(memcpy(words, area->shadow + offset, bytes)));
            memcpy(area->shadow + offset, area->saved.memory + offset, bytes);
        }
    }
    areas->shadows_differ |= areas->has_shadow_digest && digest != areas->shadow_digest;
    areas->shadow_digest = digest;
    areas->has_shadow_digest = true;
}

static enum refusal find_strays(struct areas *areas)
{
    for (struct area *area = areas->items; area && area < areas->items + areas->count; area++) {
        if (area->role != AREA_RESTORED)
            continue;
        if (!take_digests(area, all_pages(area), latest(area), NULL, NULL))
            return REFUSAL_RUNTIME_FAILED;
        for (size_t i = 0; i < area->changed.count; i++) {
            struct page_run run = area->changed.items[i];
            memcpy(latest(area) + run.first, area->after + run.first, (run.end - run.first) * sizeof *area->after);
        }
        free(area->strayed.items);
        area->strayed = find_runs(area, area->after, latest(area));
    }
    return REFUSAL_NONE;
}

/* Sets `*odd` to an area that is not as the first run left it, if there is one. */
static bool check_repetition(const struct areas *areas, struct repetition *found, const struct area **odd)
{
    for (const struct area *area = areas->items; area && area < areas->items + areas->count; area++) {
        if (area->role != AREA_RESTORED)
            continue;
        bool has_moved = false;
        if (!(areas->may_vary ? look_at_all(area, &has_moved)
                              : look_again(area, area->changed.items, area->changed.count, &has_moved)))
            return false;
        if (!has_moved || ledger_has_lost(area->extent))
            continue;
        *odd = area;
        if (!spans_judge(&area->spans, area->extent, area->saved, area->result, found))
            return false;
    }
    return true;
}

enum refusal areas_compare(struct areas *areas)
{
    struct repetition found = {0};
    const struct area *odd = NULL;
    if (!redirect(areas, false) || (!areas->differ && !check_repetition(areas, &found, &odd)))
        return REFUSAL_RUNTIME_FAILED;
    if (areas->needs_shadows)
        compare_shadows(areas);
    /* What a kernel that cannot vary has left alone, its first run did not write either. */
    areas->differ |= found.has_changed_some || (found.has_left_some && areas->may_vary);
    if (areas->differ)
        return find_strays(areas);
    areas->is_result = !found.has_left_some;
    return !odd ? REFUSAL_NONE : areas->may_vary ? REFUSAL_OTHERS_WRITE : leave_to_others(odd);
}

enum refusal areas_check_watched(const struct areas *areas)
{
    for (const struct area *area = areas->items; area && area < areas->items + areas->count; area++) {
        bool has_moved = false;
        if ((area->role == AREA_WATCHED || area->role == AREA_SHADOWED) && !look_at_all(area, &has_moved))
            return REFUSAL_RUNTIME_FAILED;
        if (has_moved && !ledger_has_lost(area->extent))
            return refuse_watched(area);
    }
    return REFUSAL_NONE;
}

bool areas_put_result_back(struct areas *areas)
{
    bool is_done = true;
    for (const struct area *area = areas->items; area && area < areas->items + areas->count; area++) {
        if (area->role != AREA_RESTORED || areas->is_result)
            continue;
        is_done &= areas->differ ? restore_saved(area, &area->strayed) : restore_spans(area, true);
        for (size_t i = 0, offset = 0; areas->differ && i < area->changed.count; i++) {
            struct page_run run = area->changed.items[i];
            is_done &=
                stash_restore(area->extent, run.first * PAGE_BYTES, moved(area->result, offset), bytes_of(area, run));
            offset += bytes_of(area, run);
        }
    }
    return is_done;
}

void areas_destroy(struct areas *areas)
{
    for (size_t i = 0; i < areas->count; i++) {
        free(areas->items[i].changed.items);
        free(areas->items[i].spans.items);
        free(areas->items[i].strayed.items);
    }
    free(areas->items);
    free(areas->redirections);
}
