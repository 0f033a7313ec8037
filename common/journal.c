#include "common/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"

enum { ENTRY_COUNT = 2048, NAME_LIMIT = 255, NAME_BYTES = 32000, NO_ENTRY = ENTRY_COUNT };

static const char magic[8] = {'p', 'm', 'c', 't', 'a', 'p', 'J', '1'};

struct entry {
    _Atomic uint64_t dispatch_id_plus_one; /* 0 while the entry is free. */
    _Atomic uint32_t name;                 /* Offset into `names`, where 0 is the empty name. */
    uint32_t reserved;
};

/* The file's layout, in the machine's byte order. The two counts have a cache line each, as two threads write them. */
struct journal {
    char magic[8];
    _Atomic uint32_t names_used;
    _Alignas(64) _Atomic uint64_t begun;
    _Alignas(64) _Atomic uint64_t ended;
    _Alignas(64) struct entry entries[ENTRY_COUNT];
    char names[NAME_BYTES];
};

/* Maps a new file with these contents, at `place` unless that is NULL. The bytes are really written: a store into a
 * hole on a full disk would kill the program with SIGBUS. */
static struct journal *map_new_file(const char *path, const struct journal *contents, struct journal *place)
{
    int descriptor = create_file(path);
    if (descriptor < 0)
        return NULL;
    void *map = MAP_FAILED;
    if (write_all(descriptor, contents, sizeof *contents) == sizeof *contents)
        map =
            mmap(place, sizeof *contents, PROT_READ | PROT_WRITE, MAP_SHARED | (place ? MAP_FIXED : 0), descriptor, 0);
    int error = errno;
    close(descriptor);
    if (map == MAP_FAILED)
        unlink(path);
    errno = error;
    return map == MAP_FAILED ? NULL : map;
}

struct journal *journal_create(const char *path)
{
    struct journal empty = {.names_used = 1};
    memcpy(empty.magic, magic, sizeof magic);
    return map_new_file(path, &empty, NULL);
}

uint32_t journal_add_name(struct journal *journal, const char *name)
{
    if (!journal || atomic_load(&journal->names_used) >= NAME_BYTES)
        return 0;
    uint32_t length = (uint32_t)strnlen(name, NAME_LIMIT);
    uint32_t offset = atomic_fetch_add(&journal->names_used, length + 1);
    if (offset + length >= NAME_BYTES)
        return 0;
    memcpy(&journal->names[offset], name, length);
    return offset;
}

uint32_t journal_begin(struct journal *journal, uint64_t dispatch_id, uint32_t name)
{
    if (!journal)
        return NO_ENTRY;
    uint32_t ticket = atomic_fetch_add_explicit(&journal->begun, 1, memory_order_relaxed) % ENTRY_COUNT;
    struct entry *entry = &journal->entries[ticket];
    /* An older dispatch keeps its entry: it is the likelier cause of a hang or a fault. */
    if (atomic_load_explicit(&entry->dispatch_id_plus_one, memory_order_relaxed) != 0)
        return NO_ENTRY;
    atomic_store_explicit(&entry->name, name, memory_order_relaxed);
    atomic_store_explicit(&entry->dispatch_id_plus_one, dispatch_id + 1, memory_order_release);
    return ticket;
}

void journal_end(struct journal *journal, uint32_t ticket, uint64_t dispatch_id)
{
    if (!journal)
        return;
    atomic_fetch_add_explicit(&journal->ended, 1, memory_order_relaxed);
    if (ticket == NO_ENTRY)
        return;
    _Atomic uint64_t *owner = &journal->entries[ticket].dispatch_id_plus_one;
    if (atomic_load_explicit(owner, memory_order_relaxed) == dispatch_id + 1)
        atomic_store_explicit(owner, 0, memory_order_relaxed);
}

void journal_restore(struct journal *journal, const char *path)
{
    if (journal)
        map_new_file(path, journal, journal);
}

static int by_dispatch_id(const void *left, const void *right)
{
    uint64_t first = ((const struct unfinished_dispatch *)left)->dispatch_id;
    uint64_t second = ((const struct unfinished_dispatch *)right)->dispatch_id;
    return (first > second) - (first < second);
}

static void decode(struct journal *journal, struct journal_contents *contents)
{
    uint64_t begun = journal->begun;
    uint64_t ended = journal->ended;
    contents->rows_expected = begun;
    contents->unfinished_total = begun > ended ? begun - ended : 0;
    journal->names[NAME_BYTES - 1] = '\0';
    for (size_t i = 0; i < ENTRY_COUNT; i++) {
        uint64_t owner = journal->entries[i].dispatch_id_plus_one;
        uint32_t name = journal->entries[i].name;
        if (owner == 0)
            continue;
        struct unfinished_dispatch *dispatch = APPEND(contents->unfinished, contents->unfinished_count);
        dispatch->dispatch_id = owner - 1;
        dispatch->kernel = name > 0 && name < NAME_BYTES ? copy_string(&journal->names[name]) : NULL;
    }
    if (contents->unfinished)
        qsort(contents->unfinished, contents->unfinished_count, sizeof *contents->unfinished, by_dispatch_id);
}

bool journal_read(const char *path, struct journal_contents *contents)
{
    struct text file = {0};
    *contents = (struct journal_contents){0};
    int error = read_file(path, sizeof(struct journal), &file) ? 0 : errno;
    if (error == EFBIG ||
        (error == 0 && (file.length != sizeof(struct journal) || memcmp(file.bytes, magic, sizeof magic) != 0)))
        error = EINVAL;
    if (error == 0) {
        struct journal journal;
        memcpy(&journal, file.bytes, sizeof journal);
        decode(&journal, contents);
    }
    text_destroy(&file);
    errno = error;
    return error == 0;
}

void journal_contents_destroy(struct journal_contents *contents)
{
    for (size_t i = 0; i < contents->unfinished_count; i++)
        free(contents->unfinished[i].kernel);
    free(contents->unfinished);
    *contents = (struct journal_contents){0};
}
