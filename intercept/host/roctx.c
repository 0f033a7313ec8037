/* The roctx entry points. Each is passed on to the program's own roctx library, if it has one. */
#include <dlfcn.h>
#include <string.h>

#include "common/memory.h"
#include "common/next_symbol.h"
#include "intercept/callbacks.h"
#include "intercept/host/ranges.h"
#include "intercept/host/stand_ins.h"

enum roctx_call { PUSH, POP, START, STOP, PAUSE, RESUME, MARK, CALL_COUNT };

static const char *const call_names[CALL_COUNT] = {
    "roctxRangePushA",    "roctxRangePop",       "roctxRangeStartA", "roctxRangeStop",
    "roctxProfilerPause", "roctxProfilerResume", "roctxMarkA",
};

/* A process may have several libraries: the old one, the SDK's, and copies that came with Python packages. The first
 * route is that of our exported functions, and the others are for those that the program asks dlsym for. */
enum { EXPORTED_ROUTE, ROUTE_COUNT = 5 };
static void *_Atomic routes[ROUTE_COUNT][CALL_COUNT];

/* Looks once only, since most programs that get here without a roctx library call very often. */
static void *find_real(size_t route, enum roctx_call call)
{
    static char none;
    void *real = routes[route][call];
    if (!real) {
        real = next_symbol(call_names[call]);
        routes[route][call] = real ? real : &none;
    }
    return real == &none ? NULL : real;
}

/* Each library numbers its ranges by itself. */
static const void *issuer_of(size_t route, enum roctx_call call)
{
    static void *_Atomic known[ROUTE_COUNT][CALL_COUNT];
    void *real = find_real(route, call);
    Dl_info library;
    if (real && !known[route][call] && dladdr(real, &library))
        known[route][call] = library.dli_fbase;
    return known[route][call];
}

static int push(size_t route, const char *name)
{
    int (*real)(const char *) = find_real(route, PUSH);
    int level = ranges_passing_on ? 0 : ranges_push(name ? name : "");
    if (real)
        PASS_ON(level = real(name));
    return level;
}

static int pop(size_t route)
{
    int (*real)(void) = find_real(route, POP);
    int level = ranges_passing_on ? 0 : ranges_pop();
    if (real)
        PASS_ON(level = real());
    return level;
}

static uint64_t start(size_t route, const char *name)
{
    static _Atomic uint64_t last_id;
    uint64_t (*real)(const char *) = find_real(route, START);
    uint64_t id;
    PASS_ON(id = real ? real(name) : ++last_id);
    if (!ranges_passing_on)
        ranges_start(name ? name : "", issuer_of(route, START), id);
    return id;
}

static void stop(size_t route, uint64_t id)
{
    void (*real)(uint64_t) = find_real(route, STOP);
    if (!ranges_passing_on)
        ranges_stop(issuer_of(route, STOP), id);
    if (real)
        PASS_ON(real(id));
}

/* It is a range with nothing in it. */
static void mark(size_t route, const char *name)
{
    void (*real)(const char *) = find_real(route, MARK);
    if (!ranges_passing_on) {
        ranges_push(name ? name : "");
        ranges_pop();
    }
    if (real)
        PASS_ON(real(name));
}

static int set_paused(size_t route, enum roctx_call call, uint64_t tid)
{
    int (*real)(uint64_t) = find_real(route, call);
    ranges_set_paused(tid, call == PAUSE);
    return real ? real(tid) : 0;
}

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define ROUTE(linkage, prefix, route)                                                                                  \
    linkage int prefix##RangePushA(const char *name) { return push(route, name); }                                     \
    linkage int prefix##RangePop(void) { return pop(route); }                                                          \
    linkage uint64_t prefix##RangeStartA(const char *name) { return start(route, name); }                              \
    linkage void prefix##RangeStop(uint64_t id) { stop(route, id); }                                                   \
    linkage void prefix##MarkA(const char *name) { mark(route, name); }                                                \
    linkage int prefix##ProfilerPause(uint64_t tid) { return set_paused(route, PAUSE, tid); }                          \
    linkage int prefix##ProfilerResume(uint64_t tid) { return set_paused(route, RESUME, tid); }
// NOLINTEND(bugprone-macro-parentheses)

#define FUNCTIONS(prefix)                                                                                              \
    {prefix##RangePushA, prefix##RangePop, prefix##RangeStartA, prefix##RangeStop, prefix##ProfilerPause,              \
     prefix##ProfilerResume, prefix##MarkA}

ROUTE(EXPORTED, roctx, EXPORTED_ROUTE)
ROUTE(static, first, 1)
ROUTE(static, second, 2)
ROUTE(static, third, 3)
ROUTE(static, fourth, 4)

static void *const stand_ins[ROUTE_COUNT][CALL_COUNT] = {
    [1] = FUNCTIONS(first), FUNCTIONS(second), FUNCTIONS(third), FUNCTIONS(fourth),
};
// clang-format on

void *roctx_stand_in(const char *name, void *real)
{
    size_t call = 0;
    while (call < CALL_COUNT && strcmp(name, call_names[call]) != 0)
        call++;
    if (call == CALL_COUNT || !real)
        return real;
    for (size_t route = EXPORTED_ROUTE + 1; route < ROUTE_COUNT; route++) {
        void *taken = NULL;
        if (atomic_compare_exchange_strong(&routes[route][call], &taken, real) || taken == real)
            return stand_ins[route][call];
    }
    intercept_callbacks.warn("some roctx calls are not seen, as the program has opened more than %d roctx libraries; "
                             "have its parts share one",
                             ROUTE_COUNT - 1);
    return real;
}
