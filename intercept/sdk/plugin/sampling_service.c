/* The SDK's samples of program counters, and the code objects that they point into. */
#include "intercept/sdk/plugin/client.h"

#include <stdlib.h>
#include <sys/param.h>

#include <rocprofiler-sdk/buffer.h>
#include <rocprofiler-sdk/callback_tracing.h>
#include <rocprofiler-sdk/context.h>
#include <rocprofiler-sdk/pc_sampling.h>

enum { GPU_LIMIT = 256, BUFFER_BYTES = 1 << 20, SAMPLES_AT_ONCE = 256, NS_PER_US = 1000, USUAL_MHZ = 2000 };

static const struct sdk_sample_listener *library;
static rocprofiler_context_id_t sampling, loading;
static bool has_sessions;

static struct sampled_agent {
    uint32_t node;
    rocprofiler_buffer_id_t buffer;
} agents[GPU_LIMIT];
static size_t agent_count;

/* The words of rocprofv3's files. */
static const char *state_of(const rocprofiler_pc_sampling_record_stochastic_v0_t *record)
{
#define REASON(name) [ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_##name]
    static const char *const reasons[1 << 4] = {
        REASON(NO_INSTRUCTION_AVAILABLE) = "no_instruction_available",
        REASON(ALU_DEPENDENCY) = "alu_dependency",
        REASON(WAITCNT) = "waitcnt",
        REASON(INTERNAL_INSTRUCTION) = "internal_instruction",
        REASON(BARRIER_WAIT) = "barrier_wait",
        REASON(ARBITER_NOT_WIN) = "arbiter_not_win",
        REASON(ARBITER_WIN_EX_STALL) = "arbiter_win_ex_stall",
        REASON(OTHER_WAIT) = "other_wait",
        REASON(SLEEP_WAIT) = "sleep_wait",
    };
    const char *reason = reasons[record->snapshot.reason_not_issued];
    return record->wave_issued ? "issued" : reason ? reason : "unknown";
}

static bool translate(const rocprofiler_record_header_t *header, struct sdk_sample *sample)
{
    const rocprofiler_pc_sampling_record_host_trap_v0_t *trap = header->payload;
    const rocprofiler_pc_sampling_record_stochastic_v0_t *snapshot = header->payload;
    if (header->kind == ROCPROFILER_PC_SAMPLING_RECORD_HOST_TRAP_V0_SAMPLE)
        *sample = (struct sdk_sample){trap->dispatch_id, trap->pc.code_object_id, trap->pc.code_object_offset, ""};
    else if (header->kind == ROCPROFILER_PC_SAMPLING_RECORD_STOCHASTIC_V0_SAMPLE)
        *sample = (struct sdk_sample){snapshot->dispatch_id, snapshot->pc.code_object_id,
                                      snapshot->pc.code_object_offset, state_of(snapshot)};
    else
        return false;
    return true;
}

/* The buffer is lossless, so it drops nothing. */
static void see_samples(rocprofiler_context_id_t context, rocprofiler_buffer_id_t buffer,
                        rocprofiler_record_header_t **headers, size_t count, void *data, uint64_t dropped)
{
    (void)context, (void)buffer, (void)dropped;
    const struct sampled_agent *agent = data;
    struct sdk_sample samples[SAMPLES_AT_ONCE];
    for (size_t first = 0; first < count; first += SAMPLES_AT_ONCE) {
        size_t part = MIN(count - first, SAMPLES_AT_ONCE), valid = 0;
        for (size_t i = 0; i < part; i++)
            valid += translate(headers[first + i], &samples[valid]);
        library->sampled(agent->node, samples, valid, part - valid);
    }
}

static void see_code(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *data, void *unused)
{
    (void)data, (void)unused;
    const rocprofiler_callback_tracing_code_object_load_data_t *code = record.payload;
    if (record.phase == ROCPROFILER_CALLBACK_PHASE_UNLOAD) {
        library->unloaded(code->code_object_id);
        return;
    }
    bool is_in_memory = code->storage_type == ROCPROFILER_CODE_OBJECT_STORAGE_TYPE_MEMORY;
    library->loaded(&(struct sdk_code){.number = code->code_object_id,
                                       .first_address = code->load_base - (uint64_t)code->load_delta,
                                       .uri = code->uri,
                                       .bytes = is_in_memory ? (const void *)(uintptr_t)code->memory_base : NULL,
                                       .size = is_in_memory ? code->memory_size : 0});
}

/* Stochastic samples say more, and disturb less. */
static rocprofiler_status_t pick_offer(const rocprofiler_pc_sampling_configuration_t *offers, size_t count, void *data)
{
    rocprofiler_pc_sampling_configuration_t *best = data;
    for (const rocprofiler_pc_sampling_configuration_t *offer = offers; offer < offers + count; offer++) {
        bool has_unit =
            offer->unit == ROCPROFILER_PC_SAMPLING_UNIT_TIME || offer->unit == ROCPROFILER_PC_SAMPLING_UNIT_CYCLES;
        bool is_allowed = offer->method == ROCPROFILER_PC_SAMPLING_METHOD_STOCHASTIC
                              ? library->may_be_stochastic
                              : offer->method == ROCPROFILER_PC_SAMPLING_METHOD_HOST_TRAP && library->may_trap;
        if (has_unit && is_allowed && best->method != ROCPROFILER_PC_SAMPLING_METHOD_STOCHASTIC)
            *best = *offer;
    }
    return ROCPROFILER_STATUS_SUCCESS;
}

/* Where another process samples the GPU already, its interval is the only one on offer. */
static void choose_interval(const rocprofiler_pc_sampling_configuration_t *offer, uint64_t mhz,
                            struct sdk_sampling *how)
{
    bool is_time = offer->unit == ROCPROFILER_PC_SAMPLING_UNIT_TIME;
    uint64_t interval = MAX(is_time ? (library->cycles + mhz / 2) / mhz : library->cycles, 1);
    if (offer->flags & ROCPROFILER_PC_SAMPLING_CONFIGURATION_FLAGS_INTERVAL_POW2)
        interval = UINT64_C(1) << (63 - __builtin_clzll(interval + interval / 3));
    how->interval = MIN(MAX(interval, offer->min_interval), offer->max_interval);
    how->interval_ns = how->interval * NS_PER_US / (is_time ? 1 : mhz);
    how->unit = is_time ? "microseconds" : "cycles";
    how->is_stochastic = offer->method == ROCPROFILER_PC_SAMPLING_METHOD_STOCHASTIC;
}

static const char *explain(rocprofiler_status_t status)
{
    switch (status) {
    case ROCPROFILER_STATUS_ERROR_NOT_AVAILABLE:
        return "it cannot be sampled, or a debugger or a process with other settings has it";
    case ROCPROFILER_STATUS_ERROR_INCOMPATIBLE_KERNEL:
        return "the driver is too old; install AMD's amdgpu of ROCm 6.4 or later";
    case ROCPROFILER_STATUS_ERROR_NOT_IMPLEMENTED:
        return "this rocprofiler-sdk cannot sample; use that of ROCm 6.4 or later";
    case ROCPROFILER_STATUS_ERROR:
        return "the driver refuses, or another tool in this process samples already";
    default:
        return client_failure(status);
    }
}

static const char *configure(const rocprofiler_agent_v0_t *agent, struct sdk_sampling *how)
{
    rocprofiler_pc_sampling_configuration_t offer = {0};
    rocprofiler_status_t status =
        SDK(rocprofiler_query_pc_sampling_agent_configurations)(agent->id, pick_offer, &offer);
    if (status != ROCPROFILER_STATUS_SUCCESS)
        return explain(status);
    if (offer.method == ROCPROFILER_PC_SAMPLING_METHOD_NONE)
        return library->may_trap && library->may_be_stochastic
                   ? "rocprofiler-sdk has no method for this GPU and driver"
                   : "it does not offer that --pc-method; leave the option out";
    choose_interval(&offer, agent->max_engine_clk_fcompute ? agent->max_engine_clk_fcompute : USUAL_MHZ, how);
    struct sampled_agent *sampled = &agents[agent_count++];
    sampled->node = how->node;
    status = SDK(rocprofiler_create_buffer)(sampling, BUFFER_BYTES, BUFFER_BYTES, ROCPROFILER_BUFFER_POLICY_LOSSLESS,
                                            see_samples, sampled, &sampled->buffer);
    if (status == ROCPROFILER_STATUS_SUCCESS)
        status = SDK(rocprofiler_configure_pc_sampling_service)(sampling, agent->id, offer.method, offer.unit,
                                                                how->interval, sampled->buffer, 0);
    has_sessions |= status == ROCPROFILER_STATUS_SUCCESS;
    return explain(status);
}

static rocprofiler_status_t configure_all(rocprofiler_agent_version_t version, const void **listed, size_t count,
                                          void *unused)
{
    (void)version, (void)unused;
    for (size_t i = 0; i < count && agent_count < GPU_LIMIT; i++) {
        const rocprofiler_agent_v0_t *agent = listed[i];
        if (agent->type != ROCPROFILER_AGENT_TYPE_GPU)
            continue;
        struct sdk_sampling how = {.node = (uint32_t)agent->logical_node_id, .compute_units = agent->cu_count};
        how.failure = configure(agent, &how);
        library->configured(&how);
    }
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t sampling_initialize(void)
{
    library = listener->sampling();
    if (!library)
        return ROCPROFILER_STATUS_SUCCESS;
    rocprofiler_tracing_operation_t operation = ROCPROFILER_CODE_OBJECT_LOAD;
    rocprofiler_status_t status = SDK(rocprofiler_create_context)(&loading);
    if (status == ROCPROFILER_STATUS_SUCCESS)
        status = SDK(rocprofiler_configure_callback_tracing_service)(loading, ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT,
                                                                     &operation, 1, see_code, NULL);
    if (status == ROCPROFILER_STATUS_SUCCESS)
        status = SDK(rocprofiler_start_context)(loading);
    if (status == ROCPROFILER_STATUS_SUCCESS)
        status = SDK(rocprofiler_create_context)(&sampling);
    if (status == ROCPROFILER_STATUS_SUCCESS)
        status = SDK(rocprofiler_query_available_agents)(ROCPROFILER_AGENT_INFO_VERSION_0, configure_all,
                                                         offsetof(rocprofiler_agent_v0_t, logical_node_type_id), NULL);
    return status;
}

const char *sampling_start(void)
{
    return has_sessions ? client_failure(SDK(rocprofiler_start_context)(sampling)) : NULL;
}

void sampling_stop(void)
{
    if (has_sessions)
        SDK(rocprofiler_stop_context)(sampling);
}

const char *sampling_flush(uint32_t node)
{
    for (size_t i = 0; i < agent_count; i++)
        if (agents[i].node == node)
            return client_failure(SDK(rocprofiler_flush_buffer)(agents[i].buffer));
    return NULL;
}

void sampling_finalize(void *unused)
{
    (void)unused;
    if (library)
        library->finalizing();
}
