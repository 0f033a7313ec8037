/* An HSA tool that makes the machine look otherwise to the tools loaded after it. ODDITY says how:
 *   name         the GPU is an unheard-of model
 *   fewer-units  it has 12 compute units fewer, as if those were disabled
 *   npu          a device that is neither CPU nor GPU follows it
 *   early, late  its clock is 10 s off
 *   impatient    a wait with a time limit ends at once
 *   plain-queues no queue can be intercepted */
#include <dlfcn.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "tests/workloads/hsa_tool.h"

enum { NPU = 1, DISABLED_UNITS = 12, SKEW_SECONDS = 10 };

static __typeof__(hsa_agent_get_info) *real_get_info;
static __typeof__(hsa_iterate_agents) *real_iterate_agents;
static __typeof__(hsa_amd_profiling_get_dispatch_time) *real_get_time;
static __typeof__(hsa_signal_wait_scacquire) *real_wait;
static __typeof__(hsa_system_get_info) *system_get_info;

static bool is(const char *oddity)
{
    const char *chosen = getenv("ODDITY");
    return chosen && strcmp(chosen, oddity) == 0;
}

static hsa_status_t get_info(hsa_agent_t agent, hsa_agent_info_t attribute, void *value)
{
    if (agent.handle == NPU) {
        *(uint32_t *)value = HSA_DEVICE_TYPE_DSP;
        return attribute == HSA_AGENT_INFO_DEVICE ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
    Dl_info caller;
    hsa_status_t status = real_get_info(agent, attribute, value);
    if (!dladdr(__builtin_return_address(0), &caller) || !strstr(caller.dli_fname, "libpmctap"))
        return status;
    if (is("name") && attribute == HSA_AGENT_INFO_NAME && strncmp(value, "gfx", strlen("gfx")) == 0)
        strcpy(value, "gfx9zz");
    if (is("fewer-units") && (int)attribute == HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT)
        *(uint32_t *)value -= DISABLED_UNITS;
    return status;
}

static hsa_status_t iterate_agents(hsa_status_t (*visit)(hsa_agent_t agent, void *data), void *data)
{
    hsa_status_t status = real_iterate_agents(visit, data);
    return status == HSA_STATUS_SUCCESS && is("npu") ? visit((hsa_agent_t){NPU}, data) : status;
}

static hsa_status_t get_time(hsa_agent_t agent, hsa_signal_t signal, hsa_amd_profiling_dispatch_time_t *time)
{
    int64_t frequency = 0;
    system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &frequency);
    hsa_status_t status = real_get_time(agent, signal, time);
    int64_t skew = frequency * SKEW_SECONDS * (is("late") - is("early"));
    time->start += skew;
    time->end += skew;
    return status;
}

static hsa_signal_value_t wait_briefly(hsa_signal_t signal, hsa_signal_condition_t condition, hsa_signal_value_t value,
                                       uint64_t timeout, hsa_wait_state_t state)
{
    return real_wait(signal, condition, value, timeout == UINT64_MAX ? timeout : 0, state);
}

static hsa_status_t refuse(void)
{
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
}

bool OnLoad(struct tool_root *root)
{
    /* The runtime loads it again when it is preloaded too. */
    if (real_get_info)
        return true;
    system_get_info = root->core->slots[CORE_SYSTEM_GET_INFO];
    real_iterate_agents = root->core->slots[CORE_ITERATE_AGENTS];
    real_get_info = root->core->slots[CORE_AGENT_GET_INFO];
    real_get_time = root->amd->slots[AMD_GET_DISPATCH_TIME];
    root->core->slots[CORE_ITERATE_AGENTS] = iterate_agents;
    root->core->slots[CORE_AGENT_GET_INFO] = get_info;
    root->amd->slots[AMD_GET_DISPATCH_TIME] = get_time;
    real_wait = root->core->slots[CORE_SIGNAL_WAIT];
    if (is("impatient"))
        root->core->slots[CORE_SIGNAL_WAIT] = wait_briefly;
    if (is("plain-queues"))
        intercept_slots(root)[0] = refuse;
    return true;
}
