#include "intercept/host/ranges.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "intercept/callbacks.h"
#include "intercept/host/trace.h"
#include "record/selection.h"

/* A program that opens ranges and never closes them must not make every row longer without end. The ranges beyond the
 * first two limits are left out of the path, but still select by their names. */
enum { DEPTH_LIMIT = 64, SHOWN_RANGE_LIMIT = 64, NAME_LIMIT = 4096, KEPT_DEPTH_LIMIT = 1 << 14 };

struct open_range {
    bool has_row;
    struct traced_row row;
};

struct pushed_range {
    struct open_range range;
    size_t start; /* In its thread's path. */
};

struct started_range {
    struct started_range *older;
    struct open_range range;
    const void *issuer;
    uint64_t id;
    bool is_selected;
    char name[];
};

struct thread_pause {
    uint64_t tid;
    bool is_paused;
};

enum pause_state { AS_AT_START, PAUSED, RESUMED };
enum { NEVER_CHANGED = 1 };

static struct {
    pthread_mutex_t lock;
    _Atomic uint64_t changes;
    struct started_range *newest;
    size_t selected_count;
    atomic_bool was_paused;
    enum pause_state pause;
    struct thread_pause *exceptions;
    size_t exception_count;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER, .changes = NEVER_CHANGED};

struct thread_ranges {
    struct range_state state;
    uint64_t changes_seen;
    struct text pushed; /* "/outer/inner" */
    size_t depth;
    size_t selected_level; /* Of the first range beyond DEPTH_LIMIT that selects, or 0. */
    struct pushed_range *stack;
    size_t kept; /* Of `stack`, which lacks the innermost ranges if they are too many. */
};

_Thread_local unsigned ranges_passing_on;
static _Thread_local struct thread_ranges mine;
static pthread_key_t cleanup_key;
static bool has_cleanup_key;

static void close_range(struct open_range *range)
{
    if (range->has_row)
        trace_end(&range->row);
}

static void forget_thread(void *unused)
{
    (void)unused;
    while (mine.kept > 0)
        close_range(&mine.stack[--mine.kept].range);
    free(mine.stack);
    region_release(mine.state.region);
    text_destroy(&mine.pushed);
    mine = (struct thread_ranges){0};
}

static void create_cleanup_key(void)
{
    has_cleanup_key = pthread_key_create(&cleanup_key, forget_thread) == 0;
}

static bool selects(const char *path)
{
    int saved_errno = errno;
    bool is_selected = selection_takes_region(intercept_callbacks.options()->selection, path);
    errno = saved_errno;
    return is_selected;
}

/* The name of a range whose region this is goes behind the path, where it lives as long. */
static struct region *region_create(const char *path, bool is_selected, const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_cleanup_key);
    if (has_cleanup_key)
        pthread_setspecific(cleanup_key, &mine);

    size_t size = strlen(path) + 1, name_length = strnlen(name, NAME_LIMIT);
    struct region *region = allocate(1, sizeof *region + size + name_length + 1);
    memcpy(mempcpy(region->path, path, size), name, name_length);
    region->references = 1;
    region->is_selected = is_selected || selects(path);
    return region;
}

static void open_range(struct open_range *range, struct range_state around)
{
    const char *name = around.region ? strchr(around.region->path, '\0') + 1 : "";
    range->has_row = trace_begin(&range->row, RECORD_RANGE, name, around);
}

/* For one that there is no room to keep. */
static void lose_range(void)
{
    struct traced_row row;
    if (trace_begin(&row, RECORD_RANGE, "", ranges_current()))
        trace_abandon(&row);
}

static void append_open_ranges(struct text *path, const struct started_range *newest, size_t most)
{
    if (!newest || most == 0)
        return;
    append_open_ranges(path, newest->older, most - 1);
    text_append_char(path, '/');
    text_append(path, newest->name);
}

/* Appends the started ranges, and sets the thread's pause. Returns whether any of them selects. */
static bool read_shared(struct text *path)
{
    const bool starts_paused = intercept_callbacks.options()->start_paused;
    mine.state.is_paused = starts_paused;
    mine.changes_seen = NEVER_CHANGED;
    /* Threads that only push and pop need not wait for each other. */
    if (shared.changes == NEVER_CHANGED)
        return false;
    pthread_mutex_lock(&shared.lock);
    mine.changes_seen = shared.changes;
    bool is_selected = shared.selected_count > 0;
    if (!memory_is_short())
        append_open_ranges(path, shared.newest, SHOWN_RANGE_LIMIT);
    mine.state.is_paused = shared.pause == AS_AT_START ? starts_paused : shared.pause == PAUSED;
    for (size_t i = 0; i < shared.exception_count; i++) {
        if (shared.exceptions[i].tid == current_tid())
            mine.state.is_paused = shared.exceptions[i].is_paused;
    }
    pthread_mutex_unlock(&shared.lock);
    return is_selected;
}

/* `name` is that of the range which has just been opened, or empty. */
static void refresh(const char *name)
{
    int saved_errno = errno;
    SCOPED(text) path = {0};
    bool is_selected = read_shared(&path) || mine.selected_level > 0;
    if (mine.pushed.length > 0 && !memory_is_short())
        text_append_bytes(&path, mine.pushed.bytes, mine.pushed.length);
    region_release(mine.state.region);
    mine.state.region = path.length > 0 ? region_create(text_string(&path) + 1, is_selected, name) : NULL;
    errno = saved_errno;
}

struct range_state ranges_current(void)
{
    if (mine.changes_seen != atomic_load_explicit(&shared.changes, memory_order_acquire))
        refresh("");
    return mine.state;
}

void ranges_after_fork(void)
{
    pthread_mutex_init(&shared.lock, NULL);
}

static void publish_and_unlock(void)
{
    shared.changes++;
    pthread_mutex_unlock(&shared.lock);
    refresh("");
}

static void push(const char *name)
{
    struct pushed_range *top = APPEND(mine.stack, mine.kept);
    top->start = mine.pushed.length;
    if (mine.depth < DEPTH_LIMIT) {
        text_append_char(&mine.pushed, '/');
        text_append_bytes(&mine.pushed, name, strnlen(name, NAME_LIMIT));
    }
    refresh(name);
    open_range(&top->range, mine.state);
}

int ranges_push(const char *name)
{
    if (mine.depth >= DEPTH_LIMIT && mine.selected_level == 0 && !memory_is_short()) {
        OWNED char *shortened = copy_bytes(name, strnlen(name, NAME_LIMIT));
        mine.selected_level = selects(shortened) ? mine.depth : 0;
        mine.changes_seen = 0;
    }
    if (mine.depth < KEPT_DEPTH_LIMIT && !memory_is_short())
        push(name);
    else
        lose_range();
    return (int)mine.depth++;
}

int ranges_pop(void)
{
    if (mine.depth == 0)
        return -1;
    if (--mine.depth < mine.kept) {
        struct pushed_range *top = &mine.stack[--mine.kept];
        close_range(&top->range);
        mine.pushed.length = top->start;
    }
    if (mine.depth == mine.selected_level)
        mine.selected_level = 0;
    refresh("");
    return (int)mine.depth;
}

/* Its own region is made of the started ranges alone, which is how all threads see it. */
void ranges_start(const char *name, const void *issuer, uint64_t id)
{
    if (memory_is_short()) {
        lose_range();
        return;
    }
    size_t length = strnlen(name, NAME_LIMIT);
    struct started_range *started = allocate(1, sizeof *started + length + 1);
    memcpy(started->name, name, length);
    started->issuer = issuer;
    started->id = id;
    started->is_selected = selects(started->name);

    SCOPED(text) path = {0};
    pthread_mutex_lock(&shared.lock);
    started->older = shared.newest;
    append_open_ranges(&path, started, SHOWN_RANGE_LIMIT);
    bool is_selected = shared.selected_count > 0 || started->is_selected;
    pthread_mutex_unlock(&shared.lock);
    struct region *region = region_create(text_string(&path) + 1, is_selected, name);
    open_range(&started->range, (struct range_state){region, ranges_current().is_paused});
    region_release(region);

    pthread_mutex_lock(&shared.lock);
    started->older = shared.newest;
    shared.newest = started;
    shared.selected_count += started->is_selected;
    publish_and_unlock();
}

void ranges_stop(const void *issuer, uint64_t id)
{
    pthread_mutex_lock(&shared.lock);
    struct started_range **link = &shared.newest;
    while (*link && ((*link)->id != id || (*link)->issuer != issuer))
        link = &(*link)->older;
    OWNED struct started_range *started = *link;
    if (started) {
        *link = started->older;
        shared.selected_count -= started->is_selected;
    }
    publish_and_unlock();
    if (started)
        close_range(&started->range);
}

void ranges_set_paused(uint64_t tid, bool is_paused)
{
    pthread_mutex_lock(&shared.lock);
    shared.was_paused = true;
    if (tid == 0) {
        shared.pause = is_paused ? PAUSED : RESUMED;
        shared.exception_count = 0;
    } else {
        size_t i = 0;
        while (i < shared.exception_count && shared.exceptions[i].tid != tid)
            i++;
        if (i == shared.exception_count)
            APPEND(shared.exceptions, shared.exception_count)->tid = tid;
        shared.exceptions[i].is_paused = is_paused;
    }
    publish_and_unlock();
}

bool ranges_were_ever_paused(void)
{
    return shared.was_paused || intercept_callbacks.options()->start_paused;
}
