#include "intercept/hsa/tool.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/next_symbol.h"
#include "common/text.h"
#include "intercept/host/launch.h"
#include "intercept/hsa/collector.h"
#include "intercept/hsa/copies.h"
#include "intercept/hsa/queue_hooks.h"
#include "intercept/hsa/replayer.h"
#include "intercept/hsa/turns.h"
#include "intercept/hsa/witness.h"

/* From ROCm 5.3 this makes the runtime load us even if the program has replaced HSA_TOOLS_LIB. Tools with a lower value
 * load first, and we go after AMD's, so as to see the program's packets before they add theirs. */
EXPORTED const uint32_t HSA_AMD_TOOL_PRIORITY = 2000;

static const char never_loaded[] =
    "no rows: the HSA runtime never loaded pmctap. Another profiler in the process (PyTorch has one) keeps it out "
    "unless HSA_TOOLS_ROCPROFILER_V1_TOOLS=1, and ROCm 5.2 needs pmctap in HSA_TOOLS_LIB; see that neither is changed "
    "before the program starts HIP";

static atomic_bool was_called;
static atomic_bool is_active;
/* The runtime's own count of its users is hidden. Ours may come out higher, but not lower. */
static atomic_int users, threads_starting;
static pthread_mutex_t users_lock = PTHREAD_MUTEX_INITIALIZER;

/* The runtime splits the list at blanks, and takes a backslash to protect the next character. */
static char *quoted_own_path(void)
{
    Dl_info self;
    if (!dladdr(&was_called, &self))
        return NULL;
    OWNED char *path = absolute_path(self.dli_fname);
    struct text quoted = {0};
    for (const char *next = path; *next; next++) {
        if (strchr(" \"\\", *next))
            text_append_char(&quoted, '\\');
        text_append_char(&quoted, *next);
    }
    return text_release(&quoted);
}

void tool_announce(void)
{
    /* A set-uid program records nothing, so its runtime has no need of us. */
    if (getauxval(AT_SECURE))
        return;
    /* The first call finds the path, while a relative one still means what it meant to the dynamic linker. */
    static char *path;
    path = path ? path : quoted_own_path();
    const char *tools = secure_getenv("HSA_TOOLS_LIB");
    bool allows_both = secure_getenv("HSA_TOOLS_ROCPROFILER_V1_TOOLS") != NULL;
    if (path && !(tools && strstr(tools, path))) {
        OWNED char *list = format_string("%s%s%s", tools ? tools : "", tools && *tools ? " " : "", path);
        setenv("HSA_TOOLS_LIB", list, 1);
    }
    /* Else a rocprofiler-sdk tool in the process, such as PyTorch's, keeps all others from being loaded. */
    if (!allows_both)
        setenv("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1", 1);
}

/* A library's constructor can start the runtime before ours has run, and a program can change the variables. */
EXPORTED hsa_status_t hsa_init(void)
{
    static const struct binding *_Atomic bindings;
    hsa_status_t (*real)(void) = CALLERS_SYMBOL(&bindings, __func__);
    if (!real)
        return HSA_STATUS_ERROR;
    if (!is_active && !is_second_copy()) {
        intercept_callbacks.options();
        gpu_callbacks.announce();
    }
    threads_starting++;
    hsa_status_t status = real();
    threads_starting--;
    if (status == HSA_STATUS_SUCCESS && !was_called) {
        intercept_callbacks.gpu_used();
        intercept_callbacks.miss_kernels();
        intercept_callbacks.warn("%s", never_loaded);
    }
    return status;
}

static void begin_exit(void)
{
    intercept_callbacks.ending(ENDING_EXIT_BEGINS);
}

/* Waits while the last user is leaving, which would else take the newcomer's queues along. */
static hsa_status_t add_user(void)
{
    pthread_mutex_lock(&users_lock);
    users++;
    pthread_mutex_unlock(&users_lock);
    return hsa.init();
}

static void give_all_back(void)
{
    queue_hooks_destroy_all();
    replayer_stop();
    collector_stop();
    copies_forget();
    if (lower_layer)
        lower_layer->detach();
}

/* By the time that ROCm 7.2 calls OnUnload, it neither tells a kernel's times nor takes anything back. */
static hsa_status_t drop_user(void)
{
    pthread_mutex_lock(&users_lock);
    if (--users == 0 && is_active)
        give_all_back();
    pthread_mutex_unlock(&users_lock);
    return hsa.shut_down();
}

/* Kernels may run on any GPU from now on, and get neither a row nor a turn. */
static void miss_kernels_for_good(const char *why)
{
    for (size_t i = 0; i < hsa_gpu_count; i++) {
        hsa_gpus[i].unseen_queues++;
        turns_begin_unseen(&hsa_gpus[i]);
    }
    intercept_callbacks.miss_kernels();
    intercept_callbacks.warn("%s", why);
}

/* The recorder may start the SDK, which puts its own functions into the table. */
static void settle_source(struct root_table *table)
{
    aqlprofile_restart();
    lower_layer = NULL;
    const struct gpu_source *source = gpu_callbacks.settle(hsa_gpus ? &hsa_gpus->shared : NULL, table);
    hsa_bind(table);
    if (lower_layer)
        lower_layer->attach();
    for (size_t i = 0; i < hsa_gpu_count; i++)
        hsa_gpus[i].shared.source = source;
}

static bool attach(struct root_table *table)
{
    bool records = intercept_callbacks.gpu_used() != NULL;
    if (!hsa_bind(table)) {
        intercept_callbacks.miss_kernels();
        return false;
    }
    witness_prepare();
    gpus_discover();
    settle_source(table);
    const char *direct = secure_getenv("DEBUG_CLR_DIRECT_DOORBELL");
    if (direct && strcmp(direct, "0") != 0)
        miss_kernels_for_good("DEBUG_CLR_DIRECT_DOORBELL hides kernels from every profiler; unset it");

    /* A process that records nothing still tells the others which GPUs it uses. */
    struct hsa_functions hooks = {.init = add_user, .shut_down = drop_user};
    gpu_callbacks.discovered(hsa_gpus ? &hsa_gpus->shared : NULL);
    queue_hooks_add(&hooks);
    kernels_add_hooks(&hooks, records);
    if (records) {
        copies_add_hooks(&hooks);
        reserve_add_hooks(&hooks);
        aqlprofile_add_hooks(&hooks);
    }
    if (records && !lower_layer)
        replayer_add_hooks(&hooks);
    is_active = true;
    users = 0;
    hsa_install(&hooks);
    users += threads_starting > 1 ? threads_starting : 1;
    /* Registered this late, it runs while the program's kernels and memory are still there. */
    atexit(begin_exit);
    return true;
}

EXPORTED bool OnLoad(struct root_table *table, uint64_t version, uint64_t failed_count, const char *const *failed_names)
{
    (void)version;
    (void)failed_count;
    (void)failed_names;
    /* ROCm 5.2 calls us once for each spelling of our path in its list. */
    if (is_second_copy() || (is_active && hsa_is_bound_to(table)))
        return true;
    int saved_errno = errno;
    was_called = true;
    bool is_second = is_active;
    if (is_second)
        miss_kernels_for_good(
            "the kernels of a second HSA runtime in this process get no rows; have all its parts use one ROCm");
    bool attached = !is_second && attach(table);
    errno = saved_errno;
    return attached;
}

EXPORTED void OnUnload(void)
{
    if (!is_active)
        return;
    give_all_back();
    is_active = false;
}

bool tool_is_active(void)
{
    return atomic_load_explicit(&is_active, memory_order_acquire);
}

bool tool_was_called(void)
{
    return was_called;
}

/* While the source is being settled, the hooks that aqlprofile needs are not in the table yet, and must not stay. */
static bool open_gpu(struct source_gpu *gpu, const char *library, char **why)
{
    if (is_active)
        return aqlprofile_open(gpu, library, why);
    struct hsa_functions hooks = {0};
    aqlprofile_add_hooks(&hooks);
    hsa_install(&hooks);
    bool is_open = aqlprofile_open(gpu, library, why);
    hsa_install(&hsa);
    return is_open;
}

static void drain(enum way_to_end ending)
{
    collector_drain(ending == ENDING_EXIT_BEGINS || ending == ENDING_EXIT ? DRAIN_AT_EXIT : DRAIN_FINISHED);
}

static void explain(struct problems *problems)
{
    if (launch_any_seen() && !was_called)
        problems_add(problems, PROBLEM_WARNING, NULL, "%s", never_loaded);
    if (unknown_packets > 0)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "%" PRIu64 " packets of a kind that pmctap does not know were passed on, and any kernels in them "
                     "have no rows; use a newer pmctap",
                     (uint64_t)unknown_packets);
}

void tool_after_fork(void)
{
    is_active = false;
    pthread_mutex_init(&users_lock, NULL);
    queue_unregister_all();
    collector_after_fork();
}

const struct gpu_source hsa_source = {
    .name = "direct",
    .can_replay = true,
    .open = open_gpu,
    .describe_block = aqlprofile_describe_block,
    .prepare = aqlprofile_prepare,
    .drain = drain,
    .explain = explain,
};
