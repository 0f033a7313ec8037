/* Private copies of PAPI, each in a linker namespace of its own. A shared copy would break a program that uses PAPI,
 * and be broken by it. PAPI 5 to 9 are accepted, whichever header we were compiled against. */
#pragma once

#include <locale.h>
#include <papi.h>
#include <stdbool.h>

#define PAPI_FUNCTIONS(X)                                                                                              \
    X(library_init)                                                                                                    \
    X(disable_component_by_name)                                                                                       \
    X(get_component_info)                                                                                              \
    X(thread_init)                                                                                                     \
    X(register_thread)                                                                                                 \
    X(unregister_thread)                                                                                               \
    X(create_eventset)                                                                                                 \
    X(assign_eventset_component)                                                                                       \
    X(set_opt)                                                                                                         \
    X(add_named_event)                                                                                                 \
    X(cleanup_eventset)                                                                                                \
    X(destroy_eventset)                                                                                                \
    X(start)                                                                                                           \
    X(read)                                                                                                            \
    X(stop)                                                                                                            \
    X(event_name_to_code)                                                                                              \
    X(get_event_component)                                                                                             \
    X(get_event_info)                                                                                                  \
    X(enum_event)                                                                                                      \
    X(enum_cmp_event)                                                                                                  \
    X(strerror)

enum { CPU_COMPONENT = 0 };

struct papi {
#define DECLARE_FUNCTION(name) __typeof__(PAPI_##name) *(name);
    PAPI_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
    locale_t (*use_locale)(locale_t);
    struct thread_states *thread_states;
    const char *path;
    int major;
    int minor;
    bool has_guarded_descriptors; /* see descriptors.h */
};

/* A thread can run only one set of events in each copy. */
enum papi_use { USE_FOR_LAUNCHES, USE_FOR_RUN };

/* Held around every call of PAPI but read. Meanwhile the thread takes no signal and no cancellation, and no thread
 * forks. */
void papi_lock(void);
void papi_unlock(void);

/* The copy for that use, loaded at the first call from `papi_lib` or, if that is NULL or empty, from the library path.
 * It is ready for the calling thread. Otherwise NULL, with cause and remedy in `*failure`. Both live as long as the
 * process. Needs the lock. */
const struct papi *papi_open(enum papi_use use, const char *papi_lib, const char **failure);

/* Makes a copy ready for the calling thread, or makes it forget the thread and its sets. Need the lock. */
void papi_enter_thread(const struct papi *papi);
void papi_leave_thread(const struct papi *papi);

/* A copy's glibc never learns that a thread has ended, and so never frees what its malloc keeps for each. A thread
 * therefore borrows that glibc's thread-local variables, and hands them on. Both take NULL, and need the lock. */
struct thread_state *thread_state_borrow(struct thread_states *states);
void thread_state_return(struct thread_state *state);

/* Changes in the child of each fork. Sets made before then are gone. Any thread. */
unsigned papi_fork_count(void);
