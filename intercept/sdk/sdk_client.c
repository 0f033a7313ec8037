#include "intercept/sdk/sdk_client.h"

#include <dlfcn.h>
#include <string.h>

#include "common/dynamic_section.h"
#include "common/memory.h"
#include "counters/gpu/sdk_library.h"
#include "intercept/hsa/aqlprofile.h"
#include "intercept/sdk/samples.h"
#include "intercept/sdk/sdk_exit.h"
#include "intercept/sdk/sdk_handlers.h"
#include "intercept/sdk/sdk_queues.h"
#include "intercept/sdk/tickets.h"

#define CLIENTS_VARIABLE "ROCP_TOOL_LIBRARIES"

const struct sdk_plugin *sdk_plugin;
void *sdk_handle;

static struct {
    void *configure; /* The plug-in's rocprofiler_configure. */
    char *obstacle;
    bool (*prepare_counting)(void);
    bool joins;
    bool is_initialized, has_table, has_started, is_alone;
    atomic_bool other_counts;
} client;

/* All of their arguments are words. */
typedef int service_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

#define WATCHER(service)                                                                                               \
    static int watch_##service(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f,           \
                               uintptr_t g)                                                                            \
    {                                                                                                                  \
        client.other_counts = true;                                                                                    \
        return ((service_function *)dlsym(sdk_handle, "rocprofiler_configure_" #service "_service"))(a, b, c, d, e, f, \
                                                                                                     g);               \
    }

WATCHER(callback_dispatch_counting)
WATCHER(buffer_dispatch_counting)
WATCHER(device_counting)
WATCHER(dispatch_thread_trace)
WATCHER(device_thread_trace)

/* A client that has one of these may start it at any time, and would then fail or miscount if we were counting. The SDK
 * tells no client of another's services, so their calls come through us. */
static const struct watched_service {
    const char *name;
    service_function *watcher;
} services[] = {
    {"rocprofiler_configure_callback_dispatch_counting_service", watch_callback_dispatch_counting},
    {"rocprofiler_configure_buffer_dispatch_counting_service", watch_buffer_dispatch_counting},
    {"rocprofiler_configure_device_counting_service", watch_device_counting},
    {"rocprofiler_configure_dispatch_thread_trace_service", watch_dispatch_thread_trace},
    {"rocprofiler_configure_device_thread_trace_service", watch_device_thread_trace},
};

static service_function *watcher_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(services); i++) {
        if (strcmp(name, services[i].name) == 0)
            return services[i].watcher;
    }
    return NULL;
}

static bool is_watched(const struct import *import)
{
    return watcher_of(import->name) != NULL;
}

static void watch(void *library, const char *name)
{
    if (dlsym(sdk_handle, name))
        import_redirect(library, name, (void *)watcher_of(name));
}

/* The file of the first library whose rocprofiler_configure all can see, or NULL. */
static const char *visible_client(void)
{
    Dl_info library;
    void *configure = dlsym(RTLD_DEFAULT, "rocprofiler_configure");
    dlerror(); /* our miss is not for the program to find */
    return configure && dladdr(configure, &library) ? library.dli_fname : NULL;
}

bool sdk_client_is_expected(void)
{
    const char *listed = secure_getenv(CLIENTS_VARIABLE);
    return listed && *listed;
}

static bool configuring(void *sdk, uint32_t major, const char *version)
{
    sdk_handle = sdk;
    if (major != 1) {
        client.obstacle = format_string("the program has loaded rocprofiler-sdk %s, and pmctap knows only version 1; "
                                        "use a newer pmctap",
                                        version);
        return false;
    }
    if (!client.is_alone)
        imports_search(ALL_IMPORTS, is_watched, watch);
    if (client.joins)
        sdk_exit_join(sdk, client.is_alone);
    return client.joins;
}

static bool may_count(void)
{
    return !client.other_counts && client.prepare_counting && client.prepare_counting();
}

static void initialized(const char *failure)
{
    client.is_initialized = true;
    if (failure)
        client.obstacle = format_string("rocprofiler-sdk refuses pmctap's services (%s); see pmctap doctor", failure);
}

static void got_table(void)
{
    client.has_table = true;
}

static const struct sdk_listener listener = {
    .configuring = configuring,
    .may_count = may_count,
    .initialized = initialized,
    .got_table = got_table,
    .enqueued = sdk_queues_enqueued,
    .choose = tickets_choose,
    .completed = tickets_complete,
    .counted = tickets_count,
    .sampling = samples_listener,
};

/* The SDK looks for more clients in all loaded libraries only if one is visible. It drops the last of a list that does
 * not end in a colon, and ends the process for a file that it cannot open. */
static void join_list(void)
{
    Dl_info plugin;
    const char *listed = secure_getenv(CLIENTS_VARIABLE);
    if (!sdk_client_is_expected() || !dladdr(client.configure, &plugin) || strchr(plugin.dli_fname, ':') ||
        strncmp(plugin.dli_fname, "/proc/", strlen("/proc/")) == 0 || strstr(listed, plugin.dli_fname))
        return;
    OWNED char *list = format_string("%s:%s:", listed, plugin.dli_fname);
    setenv(CLIENTS_VARIABLE, list, 1);
}

static void load_plugin(void)
{
    Dl_info self;
    void *handle = sdk_plugin_open(dladdr(&client, &self) ? self.dli_fname : "", &client.obstacle);
    const struct sdk_plugin *plugin = handle ? dlsym(handle, "pmctap_sdk_plugin") : NULL;
    if (plugin && strcmp(plugin->version, PMCTAP_VERSION) == 0 && plugin->size == sizeof *plugin &&
        plugin->listener_size == sizeof listener) {
        sdk_plugin = plugin;
        client.configure = dlsym(handle, "rocprofiler_configure");
        plugin->connect(&listener);
    } else if (handle) {
        client.obstacle = copy_string(SDK_PLUGIN_FILE " is that of another pmctap; install the two together");
        dlclose(handle);
    }
    dlerror(); /* our misses are not for the program to find */
}

#define REGISTER_FUNCTION "rocprofiler_register_library_api_table"

static int (*real_register)(const char *name, void *import, uint32_t version, void **tables, uint64_t count, void *id);

static int register_table(const char *name, void *import, uint32_t version, void **tables, uint64_t count, void *id)
{
    sdk_handlers_offer(tables[0]);
    int status = real_register(name, import, version, tables, count, id);
    sdk_handlers_withdraw(tables[0]);
    return status;
}

/* A runtime that was built with rocprofiler-register gives another client's SDK the table before it loads us. */
static void get_before_register(void)
{
    void *runtime = dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD);
    real_register = runtime ? dlsym(runtime, REGISTER_FUNCTION) : NULL;
    if (real_register)
        import_redirect(runtime, REGISTER_FUNCTION, (void *)register_table);
    if (runtime)
        dlclose(runtime);
    dlerror(); /* our misses are not for the program to find */
}

void sdk_client_announce(bool joins, bool (*prepare_counting)(void))
{
    client.joins = joins;
    client.prepare_counting = prepare_counting;
    if (!sdk_plugin && !client.obstacle)
        load_plugin();
    if (sdk_plugin)
        join_list();
    if (sdk_plugin && joins && !real_register)
        get_before_register();
}

static bool is_in_queues(void)
{
    Dl_info creator;
    return dladdr((void *)hsa.queue_create, &creator) && strstr(creator.dli_fname, "librocprofiler-sdk");
}

/* The other clients have declined, or have asked for nothing. */
static bool is_in_queues_for_us(void)
{
    return client.is_initialized && !client.obstacle && !client.is_alone && under_sdk.queue_create && is_in_queues() &&
           !sdk_plugin->has_other_contexts();
}

void sdk_client_step_aside(void)
{
    if (is_in_queues_for_us())
        hsa_install(
            &(struct hsa_functions){.queue_create = under_sdk.queue_create, .queue_destroy = under_sdk.queue_destroy});
}

struct sdk_company sdk_client_company(void)
{
    bool is_in_runtime = !client.is_alone && (client.has_table || is_in_queues()) && !is_in_queues_for_us();
    /* PAPI looks the SDK's functions up by name, so nothing shows that it counts. */
    const char *visible = is_in_runtime ? visible_client() : NULL;
    bool is_papi = visible && strncmp(basename(visible), "libpapi", strlen("libpapi")) == 0;
    return (struct sdk_company){sdk_plugin != NULL, is_in_runtime, is_in_runtime && (client.other_counts || is_papi)};
}

static void force_configuration(void)
{
    aqlprofile_close();
    sdk_handle = sdk_library_open(hsa_library_path(), &client.obstacle);
    if (!sdk_handle)
        return;
    int (*is_initialized)(int *) = dlsym(sdk_handle, "rocprofiler_is_initialized");
    int status = 0;
    if (!is_initialized || is_initialized(&status) != 0 || status != 0)
        return;
    client.is_alone = !visible_client() && !sdk_client_is_expected();
    sdk_exit_watch(sdk_handle);
    ((int (*)(void *))dlsym(sdk_handle, "rocprofiler_force_configure"))(client.configure);
}

/* As rocprofiler-register would have, had the runtime been built with it and had there been a client by then. */
static void hand_table_over(void *table)
{
    enum { MAJOR_UNIT = 10000, MINOR_UNIT = 100 };
    uint16_t major = 0, minor = 0;
    hsa.system_get_info(HSA_SYSTEM_INFO_VERSION_MAJOR, &major);
    hsa.system_get_info(HSA_SYSTEM_INFO_VERSION_MINOR, &minor);
    int (*set_table)(const char *, uint64_t, uint64_t, void **, uint64_t) =
        dlsym(sdk_handle, "rocprofiler_set_api_table");
    sdk_handlers_offer(table);
    if (!set_table || set_table("hsa", (uint64_t)major * MAJOR_UNIT + (uint64_t)minor * MINOR_UNIT, 0, &table, 1) != 0)
        client.obstacle = copy_string("rocprofiler-sdk refuses this HSA runtime; install the two from one ROCm");
    sdk_handlers_withdraw(table);
}

const char *sdk_client_start(void *table)
{
    if (client.has_started)
        return "the program has shut the HSA runtime down and started it again, which rocprofiler-sdk cannot follow; "
               "have it call hsa_init once more at its start, to keep the runtime up";
    if (!client.obstacle && !hsa_has_mature_interception())
        return "this HSA runtime is older than any that rocprofiler-sdk works with; use ROCm 7";
    if (!client.obstacle && !client.has_table && hsa_queues_are_hooked())
        return "another tool in HSA_TOOLS_LIB makes the queues, and rocprofiler-sdk would pass it by; run without it";
    SCOPED(string_list) variables = sdk_variables_note();
    if (!client.obstacle && !client.is_initialized)
        force_configuration();
    if (!client.obstacle && !client.is_initialized)
        client.obstacle = copy_string("another client has started rocprofiler-sdk, which takes no more after that; "
                                      "name " SDK_PLUGIN_FILE " in " CLIENTS_VARIABLE);
    if (!client.obstacle && !client.has_table)
        hand_table_over(table);
    const char *failure = client.obstacle ? NULL : sdk_plugin->start_tracing();
    if (failure)
        client.obstacle = format_string("rocprofiler-sdk does not trace kernels (%s); see pmctap doctor", failure);
    sdk_variables_restore(&variables);
    client.has_started = !client.obstacle;
    return client.obstacle;
}

/* HIP unloads its kernels at exit. The SDK would first flush their samples, under a lock that the parent may hold. */
void sdk_client_after_fork(void)
{
    if (client.has_started && under_sdk.executable_destroy)
        hsa.executable_destroy = under_sdk.executable_destroy;
}

bool sdk_client_is_alone(void)
{
    return client.is_alone;
}
