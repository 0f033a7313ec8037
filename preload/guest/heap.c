/* The library's own heap. The program's may be used up, or locked by a thread that a signal handler has interrupted, so
 * this one shares nothing with it and takes no lock. It grows by mapping chunks. While the system gives none it lives
 * on a reserve, and when half of that is gone it raises memory_is_short, so that the rest lasts to the end. */
#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "common/clock.h"
#include "common/memory.h"

enum {
    RESERVE_BYTES = 24 << 20,
    CHUNK_BYTES = 8 << 20,
    /* All that a process has which records nothing. */
    FIRST_CHUNK_BYTES = 64 << 10,
    FIRST_RESERVE_BYTES = 768 << 10,
    SMALLEST_ORDER = 4,
    ORDER_LIMIT = 48,
    /* A block's number is its chunk and its offset there, counted in headers. */
    OFFSET_BITS = 21,
    CHUNK_LIMIT = (1 << (32 - OFFSET_BITS)) - 1,
};

/* The header before 2^order bytes. */
struct block {
    _Alignas(16) uint32_t order;
    uint32_t number; /* Plus one, as 0 ends a list. */
    _Atomic uint32_t next_free;
};

struct chunk {
    struct block *_Atomic start;
    size_t size;
    _Atomic size_t used;
};

enum { FIRST_RESERVE, RESERVE, FIRST_CHUNK };

static struct block first_reserve[FIRST_RESERVE_BYTES / sizeof(struct block)];
static struct block first_chunk[FIRST_CHUNK_BYTES / sizeof(struct block)];

static struct chunk chunks[CHUNK_LIMIT] = {
    [FIRST_RESERVE] = {.start = first_reserve, .size = sizeof first_reserve},
    [RESERVE] = {.size = RESERVE_BYTES},
    [FIRST_CHUNK] = {.start = first_chunk, .size = sizeof first_chunk},
};
static _Atomic size_t chunk_count = FIRST_CHUNK + 1;
static atomic_bool is_short;

/* The low half is a block's number. The high half counts changes, lest a list that has changed and changed back pass
 * for the same. */
static _Atomic uint64_t free_lists[ORDER_LIMIT];

static uint64_t changed(uint64_t list, uint32_t first)
{
    return ((list >> 32) + 1) << 32 | first;
}

static struct block *reuse(unsigned order)
{
    uint64_t list = free_lists[order];
    while ((uint32_t)list != 0) {
        uint32_t number = (uint32_t)list - 1;
        struct block *block = chunks[number >> OFFSET_BITS].start + number % (1 << OFFSET_BITS);
        if (atomic_compare_exchange_weak(&free_lists[order], &list, changed(list, block->next_free)))
            return block;
    }
    return NULL;
}

static size_t block_bytes(unsigned order)
{
    return sizeof(struct block) + ((size_t)1 << order);
}

static struct block *carve(size_t place, unsigned order)
{
    struct chunk *chunk = &chunks[place];
    size_t used = chunk->used;
    while (chunk->start && block_bytes(order) <= chunk->size - used) {
        if (atomic_compare_exchange_weak(&chunk->used, &used, used + block_bytes(order))) {
            struct block *block = chunk->start + used / sizeof *block;
            block->order = order;
            block->number = (uint32_t)(place << OFFSET_BITS | used / sizeof *block) + 1;
            return block;
        }
    }
    return NULL;
}

/* A program's leak checker must see our pointers to what glibc has allocated for us. */
void __lsan_register_root_region(const void *start, size_t size) __attribute__((weak, visibility("default")));

/* It costs address space, but no memory until it is used. */
static struct block *map(size_t size)
{
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    if (__lsan_register_root_region)
        __lsan_register_root_region(start, size);
    return start;
}

bool memory_take_reserve(void)
{
    if (!chunks[RESERVE].start && !is_short) {
        int saved_errno = errno;
        struct block *none = NULL, *start = map(RESERVE_BYTES);
        if (!start)
            is_short = true;
        else if (!atomic_compare_exchange_strong(&chunks[RESERVE].start, &none, start))
            munmap(start, RESERVE_BYTES);
        errno = saved_errno;
    }
    return chunks[RESERVE].start != NULL;
}

static bool add_chunk(unsigned order)
{
    size_t size = block_bytes(order) > CHUNK_BYTES ? block_bytes(order) : CHUNK_BYTES;
    memory_take_reserve();
    struct block *start = map(size);
    if (!start)
        return false;
    for (size_t place = chunk_count; place < CHUNK_LIMIT;) {
        if (atomic_compare_exchange_weak(&chunk_count, &place, place + 1)) {
            chunks[place].size = size;
            chunks[place].start = start;
            return true;
        }
    }
    munmap(start, size);
    return false;
}

static struct block *try_to_take(unsigned order)
{
    struct block *block = reuse(order);
    do {
        for (size_t place = chunk_count - 1; !block && place >= FIRST_CHUNK; place--)
            block = carve(place, order);
    } while (!block && add_chunk(order));
    if (block)
        return block;
    block = carve(RESERVE, order);
    if (!block || chunks[RESERVE].used > RESERVE_BYTES / 2)
        is_short = true;
    block = block ? block : carve(FIRST_RESERVE, order);
    while (!block && ++order < ORDER_LIMIT)
        block = reuse(order);
    return block;
}

static void *take(size_t bytes)
{
    int saved_errno = errno;
    unsigned order = SMALLEST_ORDER;
    while (order < ORDER_LIMIT - 1 && (size_t)1 << order < bytes)
        order++;
    struct block *block;
    /* Only work that ignores memory_is_short can use the reserve up. It then waits, which ends no program. */
    while (!(block = try_to_take(order)))
        clock_nap(MILLISECOND);
    errno = saved_errno;
    return block + 1;
}

static bool is_ours(const void *memory)
{
    for (size_t place = 0; place < chunk_count; place++) {
        uintptr_t start = (uintptr_t)chunks[place].start;
        if (start && (uintptr_t)memory - start < chunks[place].size)
            return true;
    }
    return false;
}

/* The linker sends the library's calls of free here. Some are for what glibc has allocated, as in realpath. For our own
 * it leaves errno alone, so a function may fail with its cause there while its locals free themselves. */
void __real_free(void *memory);
void __wrap_free(void *memory);

void __wrap_free(void *memory)
{
    if (!memory)
        return;
    if (!is_ours(memory)) {
        __real_free(memory);
        return;
    }
    struct block *block = (struct block *)memory - 1;
    _Atomic uint64_t *free_list = &free_lists[block->order];
    uint64_t list = *free_list;
    do
        block->next_free = (uint32_t)list;
    while (!atomic_compare_exchange_weak(free_list, &list, changed(list, block->number)));
}

void *heap_allocate(size_t count, size_t size)
{
    return memset(take(count * size), 0, count * size);
}

void *heap_reallocate(void *items, size_t count, size_t size)
{
    size_t room = items ? (size_t)1 << ((struct block *)items - 1)->order : 0;
    if (count * size <= room)
        return items;
    void *larger = take(count * size);
    if (items)
        memcpy(larger, items, room);
    __wrap_free(items);
    return larger;
}

bool memory_is_short(void)
{
    return atomic_load_explicit(&is_short, memory_order_relaxed);
}
