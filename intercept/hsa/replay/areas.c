#include "intercept/hsa/replay/areas.h"

#include <string.h>

#include "common/clock.h"
#include "common/memory.h"

enum {
    PAGE_WORDS = PAGE_BYTES / sizeof(uint64_t),
    STAGED_PAGES = STAGED_BYTES / PAGE_BYTES,
    /* Each run of pages is a copy of its own. Where there would be more, the closest are joined. */
    RUN_LIMIT = 256,
    /* Above this, what the kernel wrote does not cross the bus after every run. */
    COMPARED_BYTES = 16 << 20,
    IDLE_LOOKS = 20,
};

static uint64_t stir(uint64_t state, uint64_t word)
{
    state += word * UINT64_C(0xD6E8FEB86659FD93);
    return (state << 29 | state >> 35) * UINT64_C(0x9E3779B97F4A7C15);
}

static uint64_t digest_page(const uint64_t *words)
{
    uint64_t lanes[] = {1, 2, 3, 4};
    for (size_t i = 0; i < PAGE_WORDS; i += COUNT_OF(lanes)) {
        lanes[0] = stir(lanes[0], words[i]);
        lanes[1] = stir(lanes[1], words[i + 1]);
        lanes[2] = stir(lanes[2], words[i + 2]);
        lanes[3] = stir(lanes[3], words[i + 3]);
    }
    return stir(stir(stir(stir(0, lanes[0]), lanes[1]), lanes[2]), lanes[3]);
}

static struct page_run all_pages(const struct area *area)
{
    return (struct page_run){0, (area->bytes + PAGE_BYTES - 1) / PAGE_BYTES};
}

static size_t bytes_of(const struct area *area, struct page_run run)
{
    return (run.end * PAGE_BYTES < area->bytes ? run.end * PAGE_BYTES : area->bytes) - run.first * PAGE_BYTES;
}

static struct placed moved(struct placed place, size_t offset)
{
    return (struct placed){place.memory + offset, place.gpu};
}

static bool take_digests(const struct area *area, struct page_run run, uint64_t *digests, word_reader *look,
                         void *context)
{
    for (struct page_run part = {run.first, run.first}; part.end < run.end; part.first = part.end) {
        part.end = run.end - part.first < STAGED_PAGES ? run.end : part.first + STAGED_PAGES;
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
        area->saved = stash_take_near(area->extent->owner, area->bytes);
    area->before = stash_take_plain(3 * pages * sizeof *area->before);
    if (!area->before || (area->role == AREA_RESTORED && !area->saved.memory))
        return REFUSAL_NO_ROOM;
    area->after = area->before + pages;
    bool is_saved = take_digests(area, all_pages(area), area->before, look, context) &&
                    (area->role != AREA_RESTORED || stash_save(area->saved, area->extent, 0, area->bytes));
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
    char *shadow = stash_take_pinned(gpu, area->extent->pool, skew + area->bytes + PAGE_BYTES);
    area->saved.memory = shadow ? stash_take_plain(area->bytes) : NULL;
    if (!area->saved.memory)
        return REFUSAL_NO_ROOM;
    if (!stash_save(area->saved, area->extent, 0, area->bytes))
        return REFUSAL_RUNTIME_FAILED;
    area->role = AREA_SHADOWED;
    area->shadow = memcpy(shadow + skew, area->saved.memory, area->bytes);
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

/* Sets `*has_moved` if the pages that the first run changed are no longer as it left them. */
static bool look_at_changes(const struct area *area, bool *has_moved)
{
    for (size_t i = 0; i < area->changed.count; i++) {
        struct page_run run = area->changed.items[i];
        if (!take_digests(area, run, latest(area), NULL, NULL))
            return false;
        *has_moved |=
            memcmp(latest(area) + run.first, area->after + run.first, (run.end - run.first) * sizeof *area->after) != 0;
    }
    return true;
}

static size_t changed_bytes(const struct area *area)
{
    size_t bytes = 0;
    for (size_t i = 0; i < area->changed.count; i++)
        bytes += bytes_of(area, area->changed.items[i]);
    return bytes;
}

/* No kernel or copy runs now, so what changes all the same is a CPU's or a network card's. */
static enum refusal keep_changes(struct area *area)
{
    area->result = stash_take_near(area->extent->owner, changed_bytes(area));
    if (!area->result.memory)
        return REFUSAL_NO_ROOM;
    bool is_kept = true, has_moved = false;
    for (size_t i = 0, offset = 0; is_kept && i < area->changed.count; i++) {
        struct page_run run = area->changed.items[i];
        is_kept = stash_save(moved(area->result, offset), area->extent, run.first * PAGE_BYTES, bytes_of(area, run));
        offset += bytes_of(area, run);
    }
    if (!is_kept || !look_at_changes(area, &has_moved))
        return REFUSAL_RUNTIME_FAILED;
    return has_moved ? REFUSAL_OTHERS_WRITE : REFUSAL_NONE;
}

/* Likewise, which clears the kernel of having written there. */
static bool changes_by_itself(const struct area *area)
{
    bool has_moved = false;
    for (int look = 0; look < IDLE_LOOKS && !has_moved && look_at_changes(area, &has_moved); look++)
        clock_nap(MILLISECOND);
    return has_moved;
}

static bool is_gone(const struct area *area)
{
    bool is_there = ledger_pin(area->extent);
    if (is_there)
        ledger_unpin();
    return !is_there;
}

static enum refusal judge_changes(struct area *area)
{
    if (!take_digests(area, all_pages(area), area->after, NULL, NULL))
        return REFUSAL_RUNTIME_FAILED;
    area->changed = find_runs(area, area->before, area->after);
    if (area->changed.count == 0)
        return REFUSAL_NONE;
    if (area->role == AREA_WATCHED)
        return REFUSAL_HOST_CHANGED;
    if (area->role == AREA_GUARDED)
        return changes_by_itself(area) ? REFUSAL_NONE : REFUSAL_CHANGED_ELSEWHERE;
    return keep_changes(area);
}

enum refusal areas_keep_result(struct areas *areas)
{
    areas->is_result = true;
    for (struct area *area = areas->items; area && area < areas->items + areas->count; area++) {
        enum refusal refusal =
            area->role == AREA_SHADOWED || area->role == AREA_CONSTANT ? REFUSAL_NONE : judge_changes(area);
        /* The program knows that the kernel does not use what it frees. */
        if (is_gone(area))
            area->role = AREA_CONSTANT;
        else if (refusal != REFUSAL_NONE)
            return refusal;
    }
    return REFUSAL_NONE;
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
    for (size_t i = 0; i < areas->redirection_count; i++) {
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
            is_done &= restore_saved(area, &area->changed) && restore_saved(area, &area->strayed);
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
            digest = stir(stir(digest, page), digest_page(memcpy(words, area->shadow + offset, bytes)));
            memcpy(area->shadow + offset, area->saved.memory + offset, bytes);
        }
    }
    areas->differ |= areas->has_shadow_digest && digest != areas->shadow_digest;
    areas->shadow_digest = digest;
    areas->has_shadow_digest = true;
}

/* What a later run has made of the pages that the first one changed. */
struct repetition {
    bool has_left_some, has_changed_some;
};

static bool check_repetition(const struct area *area, struct repetition *found)
{
    bool has_moved = false;
    if (!look_at_changes(area, &has_moved))
        return false;
    for (size_t i = 0; has_moved && i < area->changed.count; i++) {
        for (size_t page = area->changed.items[i].first; page < area->changed.items[i].end; page++) {
            uint64_t digest = latest(area)[page];
            if (digest != area->after[page])
                *(digest == area->before[page] ? &found->has_left_some : &found->has_changed_some) = true;
        }
    }
    return true;
}

static enum refusal find_strays(struct areas *areas)
{
    for (struct area *area = areas->items; area && area < areas->items + areas->count; area++) {
        if (area->role != AREA_RESTORED)
            continue;
        if (!take_digests(area, all_pages(area), latest(area), NULL, NULL))
            return REFUSAL_RUNTIME_FAILED;
        for (const struct page_run *run = area->changed.items; run && run < area->changed.items + area->changed.count;
             run++) {
            size_t bytes = (run->end - run->first) * sizeof *area->after;
            areas->differ |= memcmp(latest(area) + run->first, area->after + run->first, bytes) != 0;
            memcpy(latest(area) + run->first, area->after + run->first, bytes);
        }
        free(area->strayed.items);
        area->strayed = find_runs(area, area->after, latest(area));
        areas->differ |= area->strayed.count > 0;
    }
    return REFUSAL_NONE;
}

static enum refusal compare(struct areas *areas, bool is_last)
{
    bool checks_all = is_last || !areas->has_shadow_digest;
    if (!redirect(areas, false))
        return REFUSAL_RUNTIME_FAILED;
    compare_shadows(areas);
    if (areas->differ || (is_last && areas->may_vary))
        return find_strays(areas);
    struct repetition found = {0};
    for (const struct area *area = areas->items; area && area < areas->items + areas->count; area++) {
        bool is_checked = area->role == AREA_RESTORED && (checks_all || changed_bytes(area) <= COMPARED_BYTES);
        if (is_checked && !check_repetition(area, &found))
            return REFUSAL_RUNTIME_FAILED;
    }
    /* Then the first run did not write them either. */
    if (found.has_left_some && !found.has_changed_some && !areas->may_vary)
        return REFUSAL_OTHERS_WRITE;
    /* A kernel that writes other things may write other places too. */
    areas->differ = found.has_left_some || found.has_changed_some;
    return areas->differ ? find_strays(areas) : REFUSAL_NONE;
}

enum refusal areas_compare(struct areas *areas)
{
    return compare(areas, false);
}

enum refusal areas_compare_last(struct areas *areas)
{
    enum refusal refusal = areas->is_result ? REFUSAL_NONE : compare(areas, true);
    areas->is_result = refusal == REFUSAL_NONE && !areas->differ;
    return refusal;
}

bool areas_put_result_back(struct areas *areas)
{
    bool is_done = true;
    for (const struct area *area = areas->items; area && area < areas->items + areas->count; area++) {
        if (area->role != AREA_RESTORED || areas->is_result)
            continue;
        is_done &= restore_saved(area, &area->strayed);
        for (size_t i = 0, offset = 0; i < area->changed.count; i++) {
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
        free(areas->items[i].strayed.items);
    }
    free(areas->items);
    free(areas->redirections);
}
