#include "counters/cpu/private_papi.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "common/dynamic_section.h"
#include "common/memory.h"
#include "common/string_list.h"
#include "counters/cpu/descriptors.h"

enum { OLDEST_MAJOR = 5, NEWEST_MAJOR = 9, NEWEST_MINOR = 9 };

/* The plain name comes first, so that a module on the library path wins over the system's PAPI. */
static const char *const sonames[] = {"libpapi.so",     "libpapi.so.8",   "libpapi.so.8.0", "libpapi.so.7.3",
                                      "libpapi.so.7.2", "libpapi.so.7.1", "libpapi.so.7.0", "libpapi.so.7",
                                      "libpapi.so.6.0", "libpapi.so.6",   "libpapi.so.5.7", "libpapi.so.5"};

/* These would start a second GPU runtime, or take the counters that we program ourselves. */
static const char *const unwanted_components[] = {"rocm", "rocp_sdk",  "rocm_smi",  "amd_smi", "cuda",
                                                  "nvml", "intel_gpu", "sysdetect", "sde"};

/* Meant for the program's own PAPI: they would make ours print, shut itself down, or crash on a file of events. */
static const char *const unwanted_variables[] = {
    "PAPI_VERBOSE=",          "PAPI_DEBUG=",         "PAPI_ALLOW_STOLEN=", "PAPI_DISABLE_COMPONENTS=",
    "PAPI_USER_EVENTS_FILE=", "PAPI_CSV_EVENT_FILE="};

struct papi_copy {
    struct papi papi;
    enum papi_use use;
    char *asked_for;
    bool has_started;
    char *failure;
    struct string_list environment;
    struct papi_copy *next;
};

static struct papi_copy *copies;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sigset_t holder_signals;
static int holder_cancel_state;
static unsigned fork_count;

void papi_lock(void)
{
    sigset_t all, signals;
    int cancel_state;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&mutex);
    holder_signals = signals;
    holder_cancel_state = cancel_state;
}

void papi_unlock(void)
{
    sigset_t signals = holder_signals;
    int cancel_state = holder_cancel_state;
    pthread_mutex_unlock(&mutex);
    pthread_setcancelstate(cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
}

void papi_enter_thread(const struct papi *papi)
{
    /* The copy's libc did not start this thread and has no character tables for it, without which libpfm4 crashes. */
    if (papi->use_locale)
        papi->use_locale(LC_GLOBAL_LOCALE);
    papi->register_thread();
}

void papi_leave_thread(const struct papi *papi)
{
    papi->unregister_thread();
}

/* The child's descriptors still control the parent's counters: stopping them would freeze those, so they are only
 * closed. That must happen now, before the child maps anything where PAPI believes its own pages to be. */
static void drop_sets_in_child(void)
{
    for (const struct papi_copy *copy = copies; copy; copy = copy->next)
        if (copy->has_started)
            papi_leave_thread(&copy->papi);
    descriptors_close(NULL);
    fork_count++;
    papi_unlock();
}

unsigned papi_fork_count(void)
{
    return fork_count;
}

/* Unlike a thread's id this survives fork, and unlike its pthread_t it never comes up again. */
static unsigned long thread_number(void)
{
    static atomic_ulong last;
    static _Thread_local unsigned long number;
    if (!number)
        number = ++last;
    return number;
}

struct thread_state {
    struct thread_states *home;
    struct thread_state *next;
    char bytes[];
};

struct thread_states {
    int *(*find_errno)(void);
    ptrdiff_t errno_offset; /* among the variables */
    const char *first_values;
    size_t first_value_bytes, bytes;
    struct thread_state *spare;
};

static const ElfW(Phdr) * variables_segment(const ElfW(Ehdr) * library)
{
    const ElfW(Phdr) *segments = (const void *)((const char *)library + library->e_phoff);
    for (size_t i = 0; i < library->e_phnum; i++)
        if (segments[i].p_type == PT_TLS)
            return &segments[i];
    return NULL;
}

/* For the glibc in the namespace of `handle`. NULL if it has none of its own. */
static struct thread_states *thread_states_create(void *handle)
{
    int *(*find_errno)(void) = (int *(*)(void))dlsym(handle, "__errno_location");
    Dl_info glibc;
    struct link_map *library;
    char *variables = NULL;
    /* dlinfo knows a thread's variables only once one of them has been looked up. */
    if (!find_errno || find_errno() == &errno || !dlsym(handle, "errno") ||
        !dladdr1((void *)find_errno, &glibc, (void **)&library, RTLD_DL_LINKMAP) ||
        dlinfo(library, RTLD_DI_TLS_DATA, &variables) != 0 || !variables)
        return NULL;
    const ElfW(Phdr) *segment = variables_segment(glibc.dli_fbase);
    struct thread_states *states = allocate(1, sizeof *states);
    *states = (struct thread_states){
        .find_errno = find_errno,
        .errno_offset = (char *)find_errno() - variables,
        .first_values = (const char *)(library->l_addr + segment->p_vaddr),
        .first_value_bytes = segment->p_filesz,
        .bytes = segment->p_memsz,
    };
    return states;
}

static void swap_with_thread(struct thread_state *state)
{
    char *variables = (char *)state->home->find_errno() - state->home->errno_offset;
    for (size_t i = 0; i < state->home->bytes; i++) {
        char byte = variables[i];
        variables[i] = state->bytes[i];
        state->bytes[i] = byte;
    }
}

struct thread_state *thread_state_borrow(struct thread_states *states)
{
    if (!states)
        return NULL;
    struct thread_state *state = states->spare;
    if (state) {
        states->spare = state->next;
    } else {
        state = allocate(1, sizeof *state + states->bytes);
        state->home = states;
        memcpy(state->bytes, states->first_values, states->first_value_bytes);
    }
    swap_with_thread(state);
    return state;
}

void thread_state_return(struct thread_state *state)
{
    if (!state)
        return;
    swap_with_thread(state);
    state->next = state->home->spare;
    state->home->spare = state;
}

static void *load(struct papi_copy *copy)
{
    if (copy->asked_for[0]) {
        void *handle = dlmopen(LM_ID_NEWLM, copy->asked_for, RTLD_NOW);
        if (!handle)
            copy->failure = format_string("PAPI did not load (%s); check --papi-lib", dlerror());
        return handle;
    }
    OWNED char *other_cause = NULL;
    void *handle = NULL;
    for (size_t i = 0; i < COUNT_OF(sonames) && !handle; i++) {
        handle = dlmopen(LM_ID_NEWLM, sonames[i], RTLD_NOW);
        const char *cause = dlerror();
        /* The message starts with the bare name only if no such file was found. */
        if (cause && !other_cause && strncmp(cause, sonames[i], strlen(sonames[i])) != 0)
            other_cause = copy_string(cause);
    }
    if (!handle && other_cause)
        copy->failure = format_string("PAPI did not load (%s); name a working one with --papi-lib", other_cause);
    else if (!handle)
        copy->failure = copy_string("PAPI was not found; install it (libpapi-dev on Debian), load its module, or name "
                                    "its library with --papi-lib");
    return handle;
}

static bool find_functions(struct papi_copy *copy, void *handle)
{
    const char *missing = NULL;
#define FIND_FUNCTION(name)                                                                                            \
    copy->papi.name = (__typeof__(copy->papi.name))dlsym(handle, "PAPI_" #name);                                       \
    missing = missing || copy->papi.name ? missing : "PAPI_" #name;
    PAPI_FUNCTIONS(FIND_FUNCTION)
#undef FIND_FUNCTION
    copy->papi.use_locale = (locale_t(*)(locale_t))dlsym(handle, "uselocale");
    if (missing)
        copy->failure = format_string("%s is not PAPI %d or later, as it has no %s; check --papi-lib", copy->papi.path,
                                      OLDEST_MAJOR, missing);
    return !missing;
}

/* The copy's libc has an `environ` of its own, which would dangle after the program's next setenv. */
static void give_environment(struct papi_copy *copy, void *handle)
{
    for (char **entry = environ; entry && *entry; entry++) {
        bool wanted = true;
        for (size_t i = 0; i < COUNT_OF(unwanted_variables); i++)
            wanted &= strncmp(*entry, unwanted_variables[i], strlen(unwanted_variables[i])) != 0;
        if (wanted)
            string_list_add(&copy->environment, *entry);
    }
    char ***its_environ = dlsym(handle, "environ");
    if (its_environ && its_environ != &environ)
        *its_environ = copy->environment.items;
}

/* PAPI starts only when told its own version, and cannot be asked for it before. */
static int start_any_version(struct papi *papi)
{
    for (papi->major = OLDEST_MAJOR; papi->major <= NEWEST_MAJOR; papi->major++) {
        for (papi->minor = 0; papi->minor <= NEWEST_MINOR; papi->minor++) {
            int version = PAPI_VERSION_NUMBER(papi->major, papi->minor, 0, 0);
            int status = papi->library_init(version);
            if (status != PAPI_EINVAL)
                return status == version ? papi->thread_init(thread_number) : status;
        }
    }
    return PAPI_EINVAL;
}

/* pfm_pmu_info_t, and what goes with it. */
struct pmu {
    const char *name, *description;
    size_t size;
    int id, type, event_count, first_event, encoding_words, counters, fixed_counters;
    unsigned is_present : 1, other_flags : 31;
};
enum { TYPE_CORE = 1, ERROR_PAST_THE_LAST = -2 };

static int (*describe_pmu)(int id, struct pmu *pmu);

static bool knows_this_cpu(void)
{
    for (int id = 0;; id++) {
        struct pmu pmu = {.size = sizeof pmu};
        int status = describe_pmu(id, &pmu);
        if (status == ERROR_PAST_THE_LAST)
            return false;
        /* PAPI does not settle for Intel's architectural events. */
        if (status == 0 && pmu.is_present && pmu.type == TYPE_CORE && strcmp(pmu.name, "ix86arch") != 0)
            return true;
    }
}

/* PAPI wants one PMU to be the core's. This one has no presets, so none can be mapped to a wrong event. */
static int describe_raw_as_core(int id, struct pmu *pmu)
{
    int status = describe_pmu(id, pmu);
    if (status == 0 && strcmp(pmu->name, "perf_raw") == 0 && !knows_this_cpu())
        pmu->type = TYPE_CORE;
    return status;
}

/* On a CPU that is newer than its libpfm4, PAPI would refuse every event, although the kernel's need no table. One that
 * has libpfm4 built in still does. */
static int start_on_any_cpu(struct papi *papi, void *handle)
{
    static const char name[] = "pfm_get_pmu_info";
    describe_pmu = (__typeof__(describe_pmu))dlsym(handle, name);
    bool is_redirected = describe_pmu && import_redirect(handle, name, (void *)describe_raw_as_core);
    int status = start_any_version(papi);
    if (is_redirected)
        import_redirect(handle, name, (void *)describe_pmu);
    return status;
}

static void start_copy(struct papi_copy *copy)
{
    struct papi *papi = &copy->papi;
    if (!malloc_has_room()) {
        copy->failure = copy_string("no memory is left to load PAPI; raise the program's limit (ulimit -v)");
        return;
    }
    void *handle = load(copy);
    if (!handle)
        return;
    struct link_map *library;
    papi->path = dlinfo(handle, RTLD_DI_LINKMAP, &library) == 0 ? library->l_name : "PAPI";
    if (!find_functions(copy, handle)) {
        dlclose(handle);
        return;
    }
    give_environment(copy, handle);
    papi->thread_states = thread_states_create(handle);
    papi->has_guarded_descriptors = descriptors_take_over(handle);
    descriptors_open_for(copy, false);
    if (papi->use_locale)
        papi->use_locale(LC_GLOBAL_LOCALE);
    for (size_t i = 0; i < COUNT_OF(unwanted_components); i++)
        papi->disable_component_by_name(unwanted_components[i]);
    int status = start_on_any_cpu(papi, handle);
    copy->has_started = status == PAPI_OK;
    if (status == PAPI_EINVAL)
        copy->failure = format_string("%s is none of PAPI %d to %d; name one of those with --papi-lib", papi->path,
                                      OLDEST_MAJOR, NEWEST_MAJOR);
    else if (status != PAPI_OK)
        copy->failure = format_string("%s did not start (PAPI error %d); see whether papi_avail runs, or name another "
                                      "with --papi-lib",
                                      papi->path, status);
}

const struct papi *papi_open(enum papi_use use, const char *papi_lib, const char **failure)
{
    const char *asked_for = papi_lib ? papi_lib : "";
    struct papi_copy *copy = copies;
    while (copy && (copy->use != use || strcmp(copy->asked_for, asked_for) != 0))
        copy = copy->next;
    if (!copy) {
        if (!copies)
            pthread_atfork(papi_lock, papi_unlock, drop_sets_in_child);
        copy = allocate(1, sizeof *copy);
        *copy = (struct papi_copy){.use = use, .asked_for = copy_string(asked_for), .next = copies};
        start_copy(copy);
        dlerror(); /* our misses are not for the program to find */
        copies = copy;
    }
    *failure = copy->failure;
    if (!copy->has_started)
        return NULL;
    papi_enter_thread(&copy->papi);
    return &copy->papi;
}
