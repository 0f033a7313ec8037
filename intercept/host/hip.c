/* Makes a wrapper of each line in hip_functions.inc. They add context and trace the call: kernels' rows come from the
 * dispatch packets, whoever submits them. */
#include "intercept/host/hip.h"

#include <string.h>

#include <hip/hip_runtime_api.h>

#include "common/memory.h"
#include "common/next_symbol.h"
#include "intercept/callbacks.h"
#include "intercept/host/hip_call.h"
#include "intercept/host/hip_shapes.h"
#include "intercept/host/write_watcher.h"

// NOLINTBEGIN(bugprone-macro-parentheses): types and lists cannot be bracketed.

/* From (int, a)(long, b) these make `int a, long b` and `a, b`. Two macros take turns, as none may expand itself. */
#define DECLARED(list) CLOSED(DECLARE_ODD list)
#define DECLARE_ODD(type, name) , type name DECLARE_EVEN
#define DECLARE_EVEN(type, name) , type name DECLARE_ODD
#define DECLARE_ODD_END
#define DECLARE_EVEN_END
#define PASSED(list) CLOSED(PASS_ODD list)
#define PASS_ODD(type, name) , name PASS_EVEN
#define PASS_EVEN(type, name) , name PASS_ODD
#define PASS_ODD_END
#define PASS_EVEN_END
#define CLOSED(...) WITHOUT_FIRST(__VA_ARGS__)
#define WITHOUT_FIRST(nothing, ...) __VA_ARGS__##_END

#define WATCH_COPY(job)                                                                                                \
    __attribute__((cleanup(write_watcher_leave_copy), unused)) const struct write_watcher *const watcher =             \
        job == JOB_COPY || job == JOB_COPY_SEVERAL ? write_watcher_enter_copy() : NULL;

#define TRACED_CALL(name, job, kernel, stream, facts, list)                                                            \
    struct hip_call call;                                                                                              \
    hip_call_begin(&call, #name, job, real, kernel, stream);                                                           \
    hipError_t status = real(PASSED(list));                                                                            \
    if (status == hipSuccess && call.is_outermost)                                                                     \
        facts;                                                                                                         \
    hip_call_end(&call, status == hipSuccess);                                                                         \
    return status;

/* The exported `symbol` has a C name of its own, since the installed header may declare it with other types, or not at
 * all. The stand-in is for dlsym to hand out: it serves one library, whoever calls it. */
#define WRAPPER(id, symbol, name, job, kernel, stream, facts, list)                                                    \
    static void *_Atomic found_##id;                                                                                   \
    static hipError_t stand_in_##id(DECLARED(list))                                                                    \
    {                                                                                                                  \
        hipError_t (*real)(DECLARED(list)) = found_##id;                                                               \
        WATCH_COPY(job)                                                                                                \
        TRACED_CALL(name, job, kernel, stream, facts, list)                                                            \
    }                                                                                                                  \
    EXPORTED hipError_t wrap_##id(DECLARED(list)) __asm__(symbol);                                                     \
    hipError_t wrap_##id(DECLARED(list))                                                                               \
    {                                                                                                                  \
        static const struct binding *_Atomic bindings;                                                                 \
        hipError_t (*real)(DECLARED(list)) = CALLERS_SYMBOL(&bindings, symbol);                                        \
        if (!real)                                                                                                     \
            return hipErrorNotSupported;                                                                               \
        WATCH_COPY(job)                                                                                                \
        if (hip_calls_are_traced()) {                                                                                  \
            TRACED_CALL(name, job, kernel, stream, facts, list)                                                        \
        }                                                                                                              \
        if (!hip_job_launches(job))                                                                                    \
            return real(PASSED(list));                                                                                 \
        launch_begin(kernel);                                                                                          \
        hipError_t status = real(PASSED(list));                                                                        \
        launch_end(status == hipSuccess);                                                                              \
        return status;                                                                                                 \
    }

#include "intercept/host/hip_functions.inc"

#undef WRAPPER
#define WRAPPER(id, symbol, ...) {symbol, stand_in_##id, &found_##id},
// NOLINTEND(bugprone-macro-parentheses)

static const struct stand_in {
    const char *symbol;
    void *wrapper;
    void *_Atomic *found;
} stand_ins[] = {
#include "intercept/host/hip_functions.inc"
};

void *hip_stand_in(const char *name, void *real)
{
    if (!real || !hip_calls_are_traced())
        return real;
    for (const struct stand_in *entry = stand_ins; entry < stand_ins + COUNT_OF(stand_ins); entry++) {
        void *served = NULL;
        if (strcmp(entry->symbol, name) == 0)
            return atomic_compare_exchange_strong(entry->found, &served, real) || served == real ? entry->wrapper
                                                                                                 : real;
    }
    return real;
}
