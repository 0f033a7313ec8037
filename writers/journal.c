#include "writers/journal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/memory.h"
#include "writers/journal_page.h"

enum { NAME_LIMIT = 255, NO_ENTRY = ENTRY_COUNT, CACHE_LINE = 64 };

/* The page can move while other threads write to it, so the true counts are here and the page follows them. */
struct journal {
    struct shared_journal *_Atomic current;
    struct shared_journal *unshared; /* Stands in until shared memory can be had. */
    _Atomic uint32_t names_used, doubts;
    bool is_shared, is_saved;
    uint64_t saved_progress;
    uint32_t saved_doubts;
    _Atomic uint64_t begun, owed[RECORD_KIND_COUNT], cancelled[RECORD_KIND_COUNT];
    char apart[CACHE_LINE];
    _Atomic uint64_t ended;
    char room[sizeof(struct shared_journal) + CACHE_LINE];
};

static struct journal_page *page_of(const struct journal *journal)
{
    return &journal->current->page;
}

struct journal *journal_create(void)
{
    struct journal *journal = allocate(1, sizeof *journal);
    journal->current = journal->unshared = (void *)(journal->room + -(uintptr_t)journal->room % CACHE_LINE);
    journal->names_used = 1;
    struct journal_head *head = &page_of(journal)->head;
    memcpy(head->magic, JOURNAL_MAGIC, sizeof head->magic);
    head->has_kinds = true;
    head->pid = (uint32_t)getpid();
    head->token = clock_now();
    return journal;
}

uint32_t journal_add_name(struct journal *journal, const char *name)
{
    if (atomic_load(&journal->names_used) >= NAME_BYTES)
        return 0;
    uint32_t length = (uint32_t)strnlen(name, NAME_LIMIT);
    uint32_t offset = atomic_fetch_add(&journal->names_used, length + 1);
    if (offset + length >= NAME_BYTES)
        return 0;
    memcpy(&page_of(journal)->names[offset], name, length);
    return offset;
}

static void raise_to(_Atomic uint64_t *count, uint64_t value)
{
    for (uint64_t seen = *count; seen < value && !atomic_compare_exchange_weak(count, &seen, value);)
        continue;
}

uint32_t journal_begin(struct journal *journal, uint64_t dispatch_id, uint32_t name)
{
    uint64_t number = journal->begun++;
    struct journal_page *page = page_of(journal);
    raise_to(&page->head.begun, number + 1);
    struct journal_entry *entry = &page->entries[number % ENTRY_COUNT];
    /* An older dispatch keeps its entry: it is the likelier cause of a hang or a fault. */
    if (atomic_load_explicit(&entry->dispatch_id_plus_one, memory_order_relaxed) != 0)
        return NO_ENTRY;
    atomic_store_explicit(&entry->name, name, memory_order_relaxed);
    atomic_store_explicit(&entry->dispatch_id_plus_one, dispatch_id + 1, memory_order_release);
    return number % ENTRY_COUNT;
}

void journal_end(struct journal *journal, uint32_t ticket, uint64_t dispatch_id)
{
    uint64_t ended = ++journal->ended;
    struct journal_page *page = page_of(journal);
    raise_to(&page->head.ended, ended);
    if (ticket == NO_ENTRY)
        return;
    _Atomic uint64_t *owner = &page->entries[ticket].dispatch_id_plus_one;
    if (atomic_load_explicit(owner, memory_order_relaxed) == dispatch_id + 1)
        atomic_store_explicit(owner, 0, memory_order_relaxed);
}

void journal_owe(struct journal *journal, enum record_kind kind, uint64_t count)
{
    uint64_t owed = atomic_fetch_add(&journal->owed[kind], count) + count;
    raise_to(&page_of(journal)->head.owed[kind], owed);
}

void journal_cancel(struct journal *journal, enum record_kind kind, uint64_t count)
{
    uint64_t cancelled = atomic_fetch_add(&journal->cancelled[kind], count) + count;
    raise_to(&page_of(journal)->head.cancelled[kind], cancelled);
}

uint64_t journal_owed(const struct journal *journal, enum record_kind kind)
{
    uint64_t cancelled = journal->cancelled[kind];
    return journal->owed[kind] - cancelled;
}

void journal_hold(struct journal *journal)
{
    page_of(journal)->head.is_holding = true;
}

static void publish_doubts(struct journal *journal)
{
    uint32_t doubts;
    do {
        doubts = journal->doubts;
        page_of(journal)->head.doubts = doubts;
    } while (doubts != journal->doubts);
}

void journal_set_doubt(struct journal *journal, enum journal_doubt doubt, bool holds)
{
    if (holds)
        journal->doubts |= doubt;
    else
        journal->doubts &= ~(uint32_t)doubt;
    publish_doubts(journal);
}

bool journal_has_doubt(const struct journal *journal, enum journal_doubt doubt)
{
    return journal->doubts & doubt;
}

bool journal_is_awaited(const struct journal *journal)
{
    return page_of(journal)->head.is_awaited;
}

uint64_t journal_ended(const struct journal *journal)
{
    return journal->ended;
}

void journal_flushed(struct journal *journal, uint64_t ended)
{
    page_of(journal)->head.is_awaited = false;
    page_of(journal)->head.is_holding = false;
    page_of(journal)->head.flushed = ended;
}

void journal_shared_path(const struct journal_head *head, char path[SHARED_PATH_SIZE])
{
    snprintf(path, SHARED_PATH_SIZE, SHARED_FOLDER "/" SHARED_PREFIX "%" PRIu32 "-%" PRIx64, head->pid, head->token);
}

/* The bytes are really written, as a store into a hole could raise SIGBUS. The mapping keeps the lock, and no child
 * gets the mapping. */
static void share(struct journal *journal)
{
    char path[SHARED_PATH_SIZE];
    journal_shared_path(&page_of(journal)->head, path);
    int descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return;
    struct shared_journal *place = journal->current == journal->unshared ? NULL : journal->current;
    struct shared_journal *map = MAP_FAILED;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 &&
        write_all(descriptor, journal->current, sizeof *map) == sizeof *map)
        map = mmap(place, sizeof *map, PROT_READ | PROT_WRITE, MAP_SHARED | (place ? MAP_FIXED : 0), descriptor, 0);
    if (map == MAP_FAILED) {
        unlink(path);
    } else {
        madvise(map, sizeof *map, MADV_DONTFORK);
        journal->current = map;
        journal->is_shared = true;
        raise_to(&map->page.head.begun, journal->begun);
        raise_to(&map->page.head.ended, journal->ended);
        for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++) {
            raise_to(&map->page.head.owed[kind], journal->owed[kind]);
            raise_to(&map->page.head.cancelled[kind], journal->cancelled[kind]);
        }
        publish_doubts(journal);
    }
    close(descriptor);
}

bool journal_shrink(int descriptor)
{
    return ftruncate(descriptor, sizeof(struct journal_head)) == 0;
}

static bool write_head(const struct journal_page *page, enum journal_standing standing, int descriptor)
{
    struct journal_head head = {.has_kinds = page->head.has_kinds,
                                .standing = standing,
                                .doubts = page->head.doubts,
                                .pid = page->head.pid,
                                .token = page->head.token,
                                .ended = page->head.ended,
                                .begun = page->head.begun};
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        head.cancelled[kind] = page->head.cancelled[kind];
        head.owed[kind] = page->head.owed[kind];
    }
    memcpy(head.magic, JOURNAL_MAGIC, sizeof head.magic);
    return pwrite(descriptor, &head, sizeof head, 0) == sizeof head;
}

bool journal_page_write(const struct journal_page *page, enum journal_standing standing, int descriptor)
{
    const ssize_t rest = sizeof *page - sizeof page->head;
    /* The head goes last, so that it never vouches for older entries. */
    return (pwrite(descriptor, (const char *)page + sizeof page->head, rest, sizeof page->head) == rest ||
            journal_shrink(descriptor)) &&
           write_head(page, standing, descriptor);
}

static uint64_t progress(const struct journal *journal)
{
    uint64_t sum = journal->begun + journal->ended;
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        sum += journal->owed[kind] + journal->cancelled[kind];
    return sum;
}

bool journal_has_news(const struct journal *journal)
{
    return !journal->is_saved || journal->saved_progress != progress(journal) ||
           journal->saved_doubts != journal->doubts;
}

uint64_t journal_root(void)
{
    struct stat status;
    return stat("/", &status) == 0 ? (uint64_t)status.st_dev << 32 ^ status.st_ino : 0;
}

void journal_save(struct journal *journal, const char *path, int descriptor)
{
    journal->saved_progress = progress(journal);
    journal->saved_doubts = journal->doubts;
    snprintf(journal->current->copy_path, sizeof journal->current->copy_path, "%s", path);
    journal->current->root = journal->current->root ? journal->current->root : journal_root();
    journal->is_saved = journal_page_write(page_of(journal), JOURNAL_LAGGING, descriptor);
    if (!journal->is_shared)
        share(journal);
}

void journal_seal(struct journal *journal, int descriptor)
{
    if (journal_page_write(page_of(journal), JOURNAL_FINAL, descriptor))
        journal_withdraw(journal);
}

void journal_withdraw(struct journal *journal)
{
    char path[SHARED_PATH_SIZE];
    journal_shared_path(&page_of(journal)->head, path);
    if (journal->is_shared)
        journal->is_shared = unlink(path) != 0;
    journal->is_saved = false;
}
