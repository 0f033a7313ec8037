/* pmctap as a client of rocprofiler-sdk. */
#include "intercept/sdk/plugin/client.h"

#include <dlfcn.h>

#include <rocprofiler-sdk/callback_tracing.h>
#include <rocprofiler-sdk/context.h>
#include <rocprofiler-sdk/intercept_table.h>
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>

#define VISIBLE __attribute__((visibility("default")))

const struct sdk_listener *listener;

static void *sdk;
static rocprofiler_context_id_t tracing;
static bool has_counting_context;

static rocprofiler_status_t lacking(void)
{
    return ROCPROFILER_STATUS_ERROR_NOT_IMPLEMENTED;
}

void *client_function(const char *name)
{
    void *function = dlsym(sdk, name);
    dlerror(); /* our miss is not for the program to find */
    return function ? function : (void *)lacking;
}

const char *client_failure(rocprofiler_status_t status)
{
    if (status == ROCPROFILER_STATUS_SUCCESS)
        return NULL;
    bool has_words = (void *)SDK(rocprofiler_get_status_string) != (void *)lacking;
    const char *words = has_words ? SDK(rocprofiler_get_status_string)(status) : NULL;
    return words ? words : "it gives no reason";
}

struct node_search {
    bool is_by_order;
    size_t number; /* Of the node, or else among the GPUs. */
    const rocprofiler_agent_v0_t *found;
};

static rocprofiler_status_t take_agent(rocprofiler_agent_version_t version, const void **agents, size_t count,
                                       void *context)
{
    (void)version;
    struct node_search *search = context;
    for (size_t i = 0, order = 0; i < count; i++) {
        const rocprofiler_agent_v0_t *agent = agents[i];
        if (agent->type == ROCPROFILER_AGENT_TYPE_GPU &&
            (search->is_by_order ? order++ : (size_t)agent->logical_node_id) == search->number)
            search->found = agent;
    }
    return ROCPROFILER_STATUS_SUCCESS;
}

static const rocprofiler_agent_v0_t *find_agent(struct node_search search)
{
    /* An SDK refuses a size above its own, and this one is enough for what we read. */
    size_t size = offsetof(rocprofiler_agent_v0_t, logical_node_type_id);
    SDK(rocprofiler_query_available_agents)(ROCPROFILER_AGENT_INFO_VERSION_0, take_agent, size, &search);
    return search.found;
}

const rocprofiler_agent_v0_t *client_agent(uint32_t node)
{
    return find_agent((struct node_search){.number = node});
}

static const char *gpu_arch(size_t index)
{
    const rocprofiler_agent_v0_t *agent = find_agent((struct node_search){.is_by_order = true, .number = index});
    return agent ? agent->name : NULL;
}

static bool is_unused(uint64_t handle)
{
    int is_valid = 0;
    return SDK(rocprofiler_context_is_valid)((rocprofiler_context_id_t){handle}, &is_valid) ==
           ROCPROFILER_STATUS_ERROR_CONTEXT_NOT_FOUND;
}

/* The SDK numbers all clients' contexts in one sequence. */
static bool has_other_contexts(void)
{
    return is_unused(tracing.handle) || is_unused(tracing.handle + has_counting_context) ||
           !is_unused(tracing.handle - 1) || !is_unused(tracing.handle + has_counting_context + 1);
}

static void see_dispatch(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *data, void *unused)
{
    (void)data;
    (void)unused;
    const rocprofiler_callback_tracing_kernel_dispatch_data_t *dispatch = record.payload;
    if (record.operation == ROCPROFILER_KERNEL_DISPATCH_COMPLETE)
        listener->completed(dispatch->dispatch_info.dispatch_id);
    else if (record.operation == ROCPROFILER_KERNEL_DISPATCH_ENQUEUE &&
             record.phase == ROCPROFILER_CALLBACK_PHASE_ENTER)
        listener->enqueued(dispatch->dispatch_info.dispatch_id);
}

static void see_table(rocprofiler_intercept_table_t type, uint64_t version, uint64_t instance, void **tables,
                      uint64_t count, void *unused)
{
    (void)type, (void)version, (void)instance, (void)tables, (void)count, (void)unused;
    listener->got_table();
}

/* Services can be added only now. Their contexts start once the library has chosen this back end. */
static int initialize(rocprofiler_client_finalize_t finalize, void *unused)
{
    (void)finalize;
    (void)unused;
    rocprofiler_status_t status = SDK(rocprofiler_create_context)(&tracing);
    if (status == ROCPROFILER_STATUS_SUCCESS)
        status = SDK(rocprofiler_configure_callback_tracing_service)(
            tracing, ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH, NULL, 0, see_dispatch, NULL);
    has_counting_context = status == ROCPROFILER_STATUS_SUCCESS && listener->may_count();
    if (has_counting_context)
        status = counting_initialize();
    if (status == ROCPROFILER_STATUS_SUCCESS)
        status = sampling_initialize();
    listener->initialized(client_failure(status));
    return 0;
}

/* The caller is the SDK to use: a Python wheel brings its own. Without the library there is no listener, as in a child
 * that has inherited ROCP_TOOL_LIBRARIES alone. */
VISIBLE rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version, const char *runtime_version,
                                                                   uint32_t priority, rocprofiler_client_id_t *client)
{
    (void)priority;
    enum { MAJOR_UNIT = 10000 };
    static rocprofiler_tool_configure_result_t result = {
        .size = sizeof result, .initialize = initialize, .finalize = sampling_finalize};
    Dl_info caller;
    if (!listener || sdk || !dladdr(__builtin_return_address(0), &caller))
        return NULL;
    sdk = dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!sdk || !listener->configuring(sdk, version / MAJOR_UNIT, runtime_version))
        return NULL;
    client->name = "pmctap";
    SDK(rocprofiler_at_intercept_table_registration)(see_table, ROCPROFILER_HSA_TABLE, NULL);
    return &result;
}

static void connect_to(const struct sdk_listener *library)
{
    listener = library;
}

static const char *start_tracing(void)
{
    return client_failure(SDK(rocprofiler_start_context)(tracing));
}

VISIBLE const struct sdk_plugin pmctap_sdk_plugin = {
    .version = PMCTAP_VERSION,
    .size = sizeof(struct sdk_plugin),
    .listener_size = sizeof(struct sdk_listener),
    .connect = connect_to,
    .start_tracing = start_tracing,
    .start_counting = counting_start,
    .has_other_contexts = has_other_contexts,
    .gpu_arch = gpu_arch,
    .define = counting_define,
    .find_counter = counting_find,
    .make_configuration = counting_configure,
    .start_sampling = sampling_start,
    .stop_sampling = sampling_stop,
    .flush_samples = sampling_flush,
};
