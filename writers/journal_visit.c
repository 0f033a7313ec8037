/* The journal of another process, living or dead. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "common/ascii.h"
#include "common/clock.h"
#include "common/memory.h"
#include "writers/journal_page.h"

/* A shared file that is mapped. */
struct visit {
    struct shared_journal *shared;
    bool is_dead;
    time_t made_at;
};

/* Anyone can put a file into that folder, so only this user's own count. */
static bool visit_begin(struct visit *visit, int folder, const char *name)
{
    int descriptor = openat(folder, name, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    struct stat status;
    *visit = (struct visit){.shared = MAP_FAILED};
    if (fstat(descriptor, &status) == 0 && status.st_uid == geteuid() && status.st_size == sizeof *visit->shared) {
        visit->is_dead = flock(descriptor, LOCK_SH | LOCK_NB) == 0;
        visit->made_at = status.st_mtime;
        visit->shared = mmap(NULL, sizeof *visit->shared, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    }
    close(descriptor);
    return visit->shared != MAP_FAILED;
}

static void visit_end(const struct visit *visit)
{
    munmap(visit->shared, sizeof *visit->shared);
}

/* Calls `act` for each shared file. By the bare system call, since opendir allocates. */
static void for_each_shared(void (*act)(int folder, const char *name, pid_t target), pid_t target)
{
    int folder = open(SHARED_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    struct dirent64 entries[2];
    for (long length; (length = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < length;) {
            const struct dirent64 *entry = (const void *)((const char *)entries + at);
            if (strncmp(entry->d_name, SHARED_PREFIX, strlen(SHARED_PREFIX)) == 0)
                act(folder, entry->d_name, target);
            at += entry->d_reclen;
        }
    }
    close(folder);
}

static bool make_copy_final(const struct journal_page *page, const char *path)
{
    int descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    struct journal_head head;
    bool is_final = pread(descriptor, &head, sizeof head, 0) == sizeof head && head.pid == page->head.pid &&
                    head.token == page->head.token && journal_page_write(page, JOURNAL_FINAL, descriptor);
    return close(descriptor) == 0 && is_final;
}

static void sweep_one(int folder, const char *name, pid_t unused)
{
    (void)unused;
    struct visit visit;
    if (!visit_begin(&visit, folder, name))
        return;
    /* A copy in another container is out of reach, so its own reader gets the time to come. */
    const time_t grace_seconds = 600;
    if (visit.is_dead && (make_copy_final(&visit.shared->page, visit.shared->copy_path) ||
                          visit.shared->root == journal_root() || time(NULL) - visit.made_at > grace_seconds))
        unlinkat(folder, name, 0);
    visit_end(&visit);
}

void journal_sweep(void)
{
    for_each_shared(sweep_one, 0);
}

static uint64_t all_begun(const struct journal_head *head)
{
    uint64_t sum = head->begun;
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        sum += head->owed[kind];
    return sum;
}

/* Rows that go on coming would be lost whenever the signal came, so those are not waited for. */
static bool has_rows_to_await(const struct journal_head *head, uint64_t begun, uint64_t all)
{
    return (head->flushed < begun && head->begun == begun) || (head->is_holding && all_begun(head) == all);
}

static void wait_until_flushed(struct journal_head *head)
{
    const uint64_t patience = 2 * SECOND;
    const uint64_t standstill = 500 * MILLISECOND;
    uint64_t begun = head->begun, all = all_begun(head);
    uint64_t ended = head->ended;
    uint64_t start = clock_now();
    for (uint64_t moved = start; has_rows_to_await(head, begun, all);) {
        uint64_t now = clock_now();
        moved = head->ended != ended ? now : moved;
        ended = head->ended;
        if (now - start > patience || (ended < begun && now - moved > standstill))
            return;
        head->is_awaited = true;
        clock_nap(MILLISECOND);
    }
}

static void await_one(int folder, const char *name, pid_t target)
{
    const char *digits = name + strlen(SHARED_PREFIX);
    uint64_t number;
    pid_t pid = ascii_read_number(&digits, INT_MAX, &number) ? (pid_t)number : getpid();
    bool is_reached = target > 0 ? pid == target : getpgid(pid) == (target == 0 ? getpgrp() : -(int64_t)target);
    struct visit visit;
    if (!is_reached || pid == getpid() || !visit_begin(&visit, folder, name))
        return;
    if (!visit.is_dead)
        wait_until_flushed(&visit.shared->page.head);
    visit_end(&visit);
}

void journal_await_rows(pid_t target)
{
    for_each_shared(await_one, target);
}

static int by_dispatch_id(const void *left, const void *right)
{
    uint64_t first = ((const struct unfinished_dispatch *)left)->dispatch_id;
    uint64_t second = ((const struct unfinished_dispatch *)right)->dispatch_id;
    return (first > second) - (first < second);
}

static void decode(const struct journal_page *page, enum journal_standing standing, struct journal_contents *contents)
{
    uint64_t ended = page->head.ended;
    uint64_t begun = page->head.begun;
    *contents = (struct journal_contents){.standing = standing,
                                          .doubts = page->head.doubts,
                                          .rows_expected = begun,
                                          .unfinished_total = begun > ended ? begun - ended : 0};
    for (enum record_kind kind = RECORD_COPY; page->head.has_kinds && kind < RECORD_KIND_COUNT; kind++) {
        uint64_t cancelled = page->head.cancelled[kind], owed = page->head.owed[kind];
        contents->traced_expected[kind] = owed > cancelled ? owed - cancelled : 0;
    }
    for (size_t i = 0; i < ENTRY_COUNT && contents->unfinished_total > 0; i++) {
        uint64_t owner = page->entries[i].dispatch_id_plus_one;
        uint32_t name = page->entries[i].name;
        if (owner == 0)
            continue;
        size_t length = name < NAME_BYTES ? strnlen(&page->names[name], NAME_BYTES - name) : 0;
        struct unfinished_dispatch *dispatch = APPEND(contents->unfinished, contents->unfinished_count);
        dispatch->dispatch_id = owner - 1;
        dispatch->kernel = length > 0 ? copy_bytes(&page->names[name], length) : NULL;
    }
    if (contents->unfinished)
        qsort(contents->unfinished, contents->unfinished_count, sizeof *contents->unfinished, by_dispatch_id);
}

static bool read_copy(const char *path, struct journal_page *page)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    memset(page, 0, sizeof *page);
    ssize_t length = read(descriptor, page, sizeof *page);
    close(descriptor);
    return (length == sizeof *page || length == sizeof page->head) && page->head.standing <= JOURNAL_FINAL &&
           memcmp(page->head.magic, JOURNAL_MAGIC, sizeof page->head.magic) == 0;
}

static bool read_original(const struct journal_head *head, const char *copy_path, struct journal_contents *contents)
{
    char path[SHARED_PATH_SIZE];
    journal_shared_path(head, path);
    struct visit visit;
    if (!visit_begin(&visit, AT_FDCWD, path))
        return false;
    decode(&visit.shared->page, visit.is_dead ? JOURNAL_FINAL : JOURNAL_CURRENT, contents);
    if (visit.is_dead) {
        /* The folder that is being read may have been moved, or be a duplicate. */
        bool is_kept = make_copy_final(&visit.shared->page, visit.shared->copy_path);
        if (make_copy_final(&visit.shared->page, copy_path) || is_kept)
            unlink(path);
    }
    visit_end(&visit);
    return true;
}

bool journal_read(const char *path, struct journal_contents *contents)
{
    struct journal_page page;
    *contents = (struct journal_contents){0};
    if (!read_copy(path, &page))
        return false;
    if (read_original(&page.head, path, contents))
        return true;
    /* Another process may just have made it final. */
    if (page.head.standing == JOURNAL_LAGGING && !read_copy(path, &page))
        return false;
    decode(&page, page.head.standing, contents);
    return true;
}

void journal_contents_destroy(struct journal_contents *contents)
{
    for (size_t i = 0; i < contents->unfinished_count; i++)
        free(contents->unfinished[i].kernel);
    free(contents->unfinished);
    *contents = (struct journal_contents){0};
}
