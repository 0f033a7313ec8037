#include "intercept/hsa/replay/ledger.h"

#include <string.h>

#include "common/memory.h"

/* The first is taken before the second, and guards the survey's `is_gone`. */
static pthread_mutex_t pin_lock = PTHREAD_MUTEX_INITIALIZER, lock = PTHREAD_MUTEX_INITIALIZER;
static struct memory_survey all, surveyed;
static atomic_uint removals_waiting;

/* The place of the first extent that starts after `address`. */
static size_t place_after(const struct memory_survey *survey, uint64_t address)
{
    size_t low = 0;
    for (size_t high = survey->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (survey->extents[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct memory_extent *survey_find(const struct memory_survey *survey, uint64_t address)
{
    size_t place = place_after(survey, address);
    return place > 0 && address < extent_end(&survey->extents[place - 1]) ? &survey->extents[place - 1] : NULL;
}

const struct memory_extent *survey_find_near(const struct memory_survey *survey, uint64_t address)
{
    enum { LEAD_BYTES = 4096 };
    size_t place = place_after(survey, address);
    if (place > 0 && address <= extent_end(&survey->extents[place - 1]))
        return &survey->extents[place - 1];
    return place < survey->count && survey->extents[place].address - address <= LEAD_BYTES ? &survey->extents[place]
                                                                                           : NULL;
}

void ledger_add(const struct memory_extent *extent)
{
    /* No dispatch is chosen any more. */
    if (memory_is_short())
        return;
    pthread_mutex_lock(&lock);
    size_t place = place_after(&all, extent->address);
    const struct memory_extent *last = APPEND(all.extents, all.count);
    memmove(&all.extents[place + 1], &all.extents[place], (size_t)(last - &all.extents[place]) * sizeof *extent);
    all.extents[place] = *extent;
    pthread_mutex_unlock(&lock);
}

static bool matches(const struct memory_extent *extent, uint64_t address, uint64_t bytes)
{
    return bytes == 0 ? extent->key == address : extent->address < address + bytes && address < extent_end(extent);
}

static void remove_at(size_t place)
{
    struct memory_extent *extent = &all.extents[place];
    struct memory_extent *twin = (struct memory_extent *)survey_find(&surveyed, extent->address);
    if (twin && twin->owner)
        twin->is_gone = true;
    memmove(extent, extent + 1, (--all.count - place) * sizeof *extent);
}

static void remove_matches(uint64_t address, uint64_t bytes, bool takes_all)
{
    removals_waiting++;
    pthread_mutex_lock(&pin_lock);
    removals_waiting--;
    pthread_mutex_lock(&lock);
    /* Most keys are addresses. */
    size_t likely = place_after(&all, address);
    bool is_there = !takes_all && likely > 0 && matches(&all.extents[likely - 1], address, bytes);
    for (size_t place = is_there ? likely : all.count; place-- > 0;) {
        if (!matches(&all.extents[place], address, bytes))
            continue;
        remove_at(place);
        if (!takes_all)
            break;
    }
    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&pin_lock);
}

void ledger_remove(uint64_t key)
{
    remove_matches(key, 0, false);
}

void ledger_remove_module(hsa_executable_t executable)
{
    remove_matches(executable.handle, 0, true);
}

void ledger_remove_range(uint64_t address, uint64_t bytes)
{
    remove_matches(address, bytes, true);
}

bool ledger_change(uint64_t address, uint64_t bytes, void (*change)(struct memory_extent *extent, const void *context),
                   const void *context)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    size_t after = bytes == 0 ? 0 : place_after(&all, address);
    size_t end = bytes == 0 ? all.count : place_after(&all, address + bytes - 1);
    for (size_t place = after > 0 ? after - 1 : 0; place < end; place++) {
        if (matches(&all.extents[place], address, bytes)) {
            change(&all.extents[place], context);
            found = true;
        }
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static void add_traits(struct memory_extent *extent, const void *traits)
{
    extent->traits |= *(const unsigned *)traits;
}

bool ledger_mark(uint64_t address, uint64_t bytes, unsigned traits)
{
    return ledger_change(address, bytes, add_traits, &traits);
}

void ledger_clear(void)
{
    all.count = surveyed.count = 0;
}

/* Registered ranges may overlap, and a pointer to the end of one is also one to the start of the next. */
static bool join_host_memory(struct memory_extent *last, const struct memory_extent *next)
{
    if (last->owner || next->owner || next->address > extent_end(last) ||
        next->on_host - next->address != last->on_host - last->address)
        return false;
    if (next->address == extent_end(last) && (last->traits ^ next->traits) & (EXTENT_ARGUMENTS | EXTENT_MANAGED))
        return false;
    if (extent_end(next) > extent_end(last))
        last->bytes = extent_end(next) - last->address;
    /* These excuse memory from being guarded, so both must have them. */
    unsigned lacking = (last->traits ^ next->traits) & (EXTENT_OF_COPY | EXTENT_MANAGED);
    last->traits = (last->traits | next->traits) & ~lacking;
    return true;
}

const struct memory_survey *ledger_survey(void)
{
    pthread_mutex_lock(&pin_lock);
    pthread_mutex_lock(&lock);
    surveyed.extents = reallocate(surveyed.extents, all.count, sizeof *surveyed.extents);
    surveyed.count = 0;
    for (const struct memory_extent *next = all.extents; next && next < all.extents + all.count; next++) {
        struct memory_extent *last = surveyed.count > 0 ? &surveyed.extents[surveyed.count - 1] : NULL;
        if (next->traits & EXTENT_NO_ACCESS || (last && join_host_memory(last, next)))
            continue;
        /* Managed memory is unmapped without a word to the runtime, so its addresses may have gone to other memory. */
        if (last && !last->owner && extent_end(last) > next->address)
            last->bytes = next->address - last->address;
        else if (last && extent_end(last) > next->address)
            continue;
        surveyed.extents[surveyed.count++] = *next;
    }
    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&pin_lock);
    return &surveyed;
}

bool ledger_pin(const struct memory_extent *extent)
{
    /* A mutex is not fair, and pins follow each other closely. */
    while (removals_waiting > 0)
        sched_yield();
    pthread_mutex_lock(&pin_lock);
    bool is_there = !extent->is_gone;
    if (!is_there)
        pthread_mutex_unlock(&pin_lock);
    return is_there;
}

void ledger_unpin(void)
{
    pthread_mutex_unlock(&pin_lock);
}

bool ledger_has_lost(const struct memory_extent *extent)
{
    bool is_there = ledger_pin(extent);
    if (is_there)
        ledger_unpin();
    return !is_there;
}
