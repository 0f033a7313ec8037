/* The roctx entry points. Each is passed on to the program's own roctx library, if it has one. */
#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "common/memory.h"
#include "common/next_symbol.h"
#include "common/text.h"
#include "intercept/callbacks.h"
#include "intercept/host/launch.h"
#include "record/selection.h"

/* A program that opens ranges and never closes them must not make every row longer without end. The ranges beyond
 * these limits are left out of the path, but still select by their names. */
enum { DEPTH_LIMIT = 64, SHOWN_RANGE_LIMIT = 64, NAME_LIMIT = 4096 };

/* From roctxRangeStartA: it belongs to no thread, and so encloses the launches of all. */
struct started_range {
    struct started_range *older;
    uint64_t id;
    bool is_selected;
    char name[];
};

struct thread_pause {
    uint64_t tid;
    bool is_paused;
};

enum pause_state { AS_AT_START, PAUSED, RESUMED };

static struct {
    pthread_mutex_t lock;
    _Atomic uint64_t changes;
    struct started_range *newest;
    size_t selected_count;
    uint64_t last_id;
    enum pause_state pause;
    struct thread_pause *exceptions;
    size_t exception_count;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER, .changes = 1};

struct thread_ranges {
    struct range_state state;
    uint64_t changes_seen;
    struct text pushed; /* "/outer/inner" */
    size_t depth;
    size_t selected_level; /* Of the first range beyond DEPTH_LIMIT that selects, or 0. */
    size_t starts[DEPTH_LIMIT];
};

static _Thread_local struct thread_ranges mine;
static pthread_key_t cleanup_key;
static bool has_cleanup_key;

static void forget_thread(void *unused)
{
    (void)unused;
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

static struct region *region_create(const char *path, bool is_selected)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_cleanup_key);
    if (has_cleanup_key)
        pthread_setspecific(cleanup_key, &mine);

    size_t size = strlen(path) + 1;
    struct region *region = allocate(1, sizeof *region + size);
    memcpy(region->path, path, size);
    region->references = 1;
    region->is_selected = is_selected || selects(path);
    return region;
}

static void append_open_ranges(struct text *path, const struct started_range *newest, size_t most)
{
    if (!newest || most == 0)
        return;
    append_open_ranges(path, newest->older, most - 1);
    text_append_char(path, '/');
    text_append(path, newest->name);
}

static void refresh(void)
{
    int saved_errno = errno;
    const struct launch_options *options = intercept_callbacks.options();
    SCOPED(text) path = {0};
    pthread_mutex_lock(&shared.lock);
    mine.changes_seen = shared.changes;
    bool is_selected = shared.selected_count > 0 || mine.selected_level > 0;
    if (!memory_is_short())
        append_open_ranges(&path, shared.newest, SHOWN_RANGE_LIMIT);
    mine.state.is_paused = shared.pause == AS_AT_START ? options->start_paused : shared.pause == PAUSED;
    for (size_t i = 0; i < shared.exception_count; i++) {
        if (shared.exceptions[i].tid == current_tid())
            mine.state.is_paused = shared.exceptions[i].is_paused;
    }
    pthread_mutex_unlock(&shared.lock);

    if (mine.pushed.length > 0 && !memory_is_short())
        text_append_bytes(&path, mine.pushed.bytes, mine.pushed.length);
    region_release(mine.state.region);
    mine.state.region = path.length > 0 ? region_create(text_string(&path) + 1, is_selected) : NULL;
    errno = saved_errno;
}

struct range_state ranges_current(void)
{
    if (mine.changes_seen != atomic_load_explicit(&shared.changes, memory_order_acquire))
        refresh();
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
    refresh();
}

/* Looks once only, since most programs that get here without a roctx library call very often. */
static void *find_real(void *_Atomic *cache, const char *name)
{
    static char none;
    void *real = *cache;
    if (!real) {
        real = next_symbol(name);
        *cache = real ? real : &none;
    }
    return real == &none ? NULL : real;
}

static void push(const char *name)
{
    if (mine.depth < DEPTH_LIMIT) {
        mine.starts[mine.depth] = mine.pushed.length;
        text_append_char(&mine.pushed, '/');
        text_append_bytes(&mine.pushed, name, strnlen(name, NAME_LIMIT));
        refresh();
    } else if (mine.selected_level == 0) {
        OWNED char *shortened = copy_bytes(name, strnlen(name, NAME_LIMIT));
        if (selects(shortened)) {
            mine.selected_level = mine.depth;
            refresh();
        }
    }
}

EXPORTED int roctxRangePushA(const char *name)
{
    static void *_Atomic cache;
    int (*real)(const char *) = find_real(&cache, __func__);
    if (!memory_is_short())
        push(name ? name : "");
    int level = (int)mine.depth++;
    return real ? real(name) : level;
}

EXPORTED int roctxRangePop(void)
{
    static void *_Atomic cache;
    int (*real)(void) = find_real(&cache, __func__);
    int level = mine.depth > 0 ? (int)--mine.depth : -1;
    if (level >= 0 && level < DEPTH_LIMIT && !memory_is_short()) {
        mine.pushed.length = mine.starts[level];
        refresh();
    } else if (level >= DEPTH_LIMIT && (size_t)level == mine.selected_level) {
        mine.selected_level = 0;
        refresh();
    }
    return real ? real() : level;
}

static struct started_range *started_range_create(const char *name)
{
    size_t length = strnlen(name, NAME_LIMIT);
    struct started_range *range = allocate(1, sizeof *range + length + 1);
    memcpy(range->name, name, length);
    range->is_selected = selects(range->name);
    return range;
}

EXPORTED uint64_t roctxRangeStartA(const char *name)
{
    static void *_Atomic cache;
    uint64_t (*real)(const char *) = find_real(&cache, __func__);
    uint64_t id = real ? real(name) : 0;
    struct started_range *range = memory_is_short() ? NULL : started_range_create(name ? name : "");
    pthread_mutex_lock(&shared.lock);
    id = real ? id : ++shared.last_id;
    if (range) {
        range->id = id;
        range->older = shared.newest;
        shared.newest = range;
        shared.selected_count += range->is_selected;
    }
    publish_and_unlock();
    return id;
}

EXPORTED void roctxRangeStop(uint64_t id)
{
    static void *_Atomic cache;
    void (*real)(uint64_t) = find_real(&cache, __func__);
    pthread_mutex_lock(&shared.lock);
    struct started_range **link = &shared.newest;
    while (*link && (*link)->id != id)
        link = &(*link)->older;
    struct started_range *range = *link;
    if (range) {
        *link = range->older;
        shared.selected_count -= range->is_selected;
    }
    publish_and_unlock();
    free(range);
    if (real)
        real(id);
}

/* A thread id of 0 stands for the whole process. */
static int set_paused(uint64_t tid, bool is_paused, int (*real)(uint64_t))
{
    pthread_mutex_lock(&shared.lock);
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
    return real ? real(tid) : 0;
}

EXPORTED int roctxProfilerPause(uint64_t tid)
{
    static void *_Atomic cache;
    return set_paused(tid, true, find_real(&cache, __func__));
}

EXPORTED int roctxProfilerResume(uint64_t tid)
{
    static void *_Atomic cache;
    return set_paused(tid, false, find_real(&cache, __func__));
}
