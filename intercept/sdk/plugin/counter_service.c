/* The SDK's counting of dispatches. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <rocprofiler-sdk/context.h>
#include <rocprofiler-sdk/counter_config.h>
#include <rocprofiler-sdk/counters.h>
#include <rocprofiler-sdk/dispatch_counting_service.h>
#include <rocprofiler-sdk/experimental/counters.h>

#include "intercept/sdk/plugin/client.h"

/* From the slowest to the fastest in the numbering of places. */
enum { XCC, AID, ENGINE, ARRAY, WGP, INSTANCE, DIMENSION_COUNT };

static const char *const dimension_names[DIMENSION_COUNT] = {
    "DIMENSION_XCC",          "DIMENSION_AID", "DIMENSION_SHADER_ENGINE",
    "DIMENSION_SHADER_ARRAY", "DIMENSION_WGP", "DIMENSION_INSTANCE",
};

/* A size of 0 for a dimension that the counter lacks. */
struct counter_shape {
    const struct counter_shape *next;
    uint64_t counter;
    rocprofiler_counter_dimension_id_t ids[DIMENSION_COUNT];
    size_t sizes[DIMENSION_COUNT];
};

static rocprofiler_context_id_t counting;
static const struct counter_shape *_Atomic shapes;

static const struct counter_shape *shape_of(uint64_t counter)
{
    const struct counter_shape *shape = shapes;
    while (shape && shape->counter != counter)
        shape = shape->next;
    return shape;
}

static void choose(rocprofiler_dispatch_counting_service_data_t dispatch, rocprofiler_counter_config_id_t *chosen,
                   rocprofiler_user_data_t *data, void *unused)
{
    (void)data;
    (void)unused;
    chosen->handle = listener->choose(dispatch.dispatch_info.dispatch_id);
}

static void place_value(const struct counter_shape *shape, rocprofiler_counter_instance_id_t id,
                        struct sdk_value *value)
{
    for (size_t i = 0; i < DIMENSION_COUNT; i++) {
        size_t position = 0;
        if (shape->sizes[i] > 1)
            SDK(rocprofiler_query_record_dimension_position)(id, shape->ids[i], &position);
        if (i == INSTANCE)
            value->instance = (uint32_t)position;
        else if (shape->sizes[i] > 1)
            value->place = (uint32_t)(value->place * shape->sizes[i] + position);
    }
}

static void take_records(rocprofiler_dispatch_counting_service_data_t dispatch, rocprofiler_counter_record_t *records,
                         size_t count, rocprofiler_user_data_t data, void *unused)
{
    (void)data;
    (void)unused;
    struct sdk_value *values = calloc(count, sizeof *values);
    const struct counter_shape *shape = NULL;
    size_t taken = 0;
    for (size_t i = 0; values && i < count; i++) {
        rocprofiler_counter_id_t counter = {0};
        SDK(rocprofiler_query_record_counter_id)(records[i].id, &counter);
        shape = shape && shape->counter == counter.handle ? shape : shape_of(counter.handle);
        if (!shape)
            continue;
        values[taken] = (struct sdk_value){.counter = counter.handle, .count = records[i].counter_value};
        place_value(shape, records[i].id, &values[taken++]);
    }
    listener->counted(dispatch.dispatch_info.dispatch_id, values, taken);
    free(values);
}

rocprofiler_status_t counting_initialize(void)
{
    rocprofiler_status_t status = SDK(rocprofiler_create_context)(&counting);
    if (status != ROCPROFILER_STATUS_SUCCESS)
        return status;
    return SDK(rocprofiler_configure_callback_dispatch_counting_service)(counting, choose, NULL, take_records, NULL);
}

const char *counting_start(void)
{
    return client_failure(SDK(rocprofiler_start_context)(counting));
}

bool counting_define(const char *yaml, bool keeps_own)
{
    rocprofiler_counter_flag_t flags =
        keeps_own ? ROCPROFILER_COUNTER_FLAG_APPEND_DEFINITION : ROCPROFILER_COUNTER_FLAG_NONE;
    return SDK(rocprofiler_load_counter_definition)(yaml, strlen(yaml), flags) == ROCPROFILER_STATUS_SUCCESS;
}

struct counter_search {
    const char *name;
    rocprofiler_counter_info_v1_t info;
    bool is_found;
};

/* A derived counter may have the name of one of our events, and mean something else. */
static rocprofiler_status_t take_named(rocprofiler_agent_id_t agent, rocprofiler_counter_id_t *counters, size_t count,
                                       void *context)
{
    (void)agent;
    struct counter_search *search = context;
    for (size_t i = 0; i < count && !search->is_found; i++) {
        rocprofiler_counter_info_v0_t brief = {0};
        SDK(rocprofiler_query_counter_info)(counters[i], ROCPROFILER_COUNTER_INFO_VERSION_0, &brief);
        bool is_named = brief.name && (strcmp(brief.name, search->name) == 0 || strcmp(brief.block, search->name) == 0);
        search->is_found = is_named && !brief.is_derived &&
                           SDK(rocprofiler_query_counter_info)(counters[i], ROCPROFILER_COUNTER_INFO_VERSION_1,
                                                               &search->info) == ROCPROFILER_STATUS_SUCCESS;
    }
    return ROCPROFILER_STATUS_SUCCESS;
}

bool counting_find(uint32_t node, const char *name, struct sdk_counter *counter)
{
    const rocprofiler_agent_v0_t *agent = client_agent(node);
    struct counter_search search = {.name = name};
    if (agent)
        SDK(rocprofiler_iterate_agent_supported_counters)(agent->id, take_named, &search);
    struct counter_shape *shape = search.is_found ? calloc(1, sizeof *shape) : NULL;
    if (!shape)
        return false;
    *counter = (struct sdk_counter){.id = search.info.id.handle, .instances = 1, .places = 1};
    for (size_t i = 0; i < search.info.dimensions_count; i++) {
        const rocprofiler_counter_record_dimension_info_t *dimension = search.info.dimensions[i];
        for (size_t known = 0; known < DIMENSION_COUNT; known++) {
            if (dimension->instance_size == 0 || strcmp(dimension->name, dimension_names[known]) != 0)
                continue;
            shape->ids[known] = dimension->id;
            shape->sizes[known] = dimension->instance_size;
            *(known == INSTANCE ? &counter->instances : &counter->places) *= (uint32_t)dimension->instance_size;
        }
    }
    counter->xccs = shape->sizes[XCC] > 0 ? (uint32_t)shape->sizes[XCC] : 1;
    shape->counter = counter->id;
    shape->next = shapes;
    shapes = shape;
    return true;
}

const char *counting_configure(uint32_t node, const struct sdk_counter *counters, size_t count, uint64_t *made)
{
    rocprofiler_counter_id_t *ids = calloc(count, sizeof *ids);
    if (!ids)
        return client_failure(ROCPROFILER_STATUS_ERROR_OUT_OF_RESOURCES);
    for (size_t i = 0; i < count; i++)
        ids[i].handle = counters[i].id;
    rocprofiler_counter_config_id_t configuration = {0};
    rocprofiler_status_t status =
        SDK(rocprofiler_create_counter_config)(client_agent(node)->id, ids, count, &configuration);
    free(ids);
    *made = configuration.handle;
    return client_failure(status);
}
