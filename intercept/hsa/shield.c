#include "intercept/hsa/shield.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

static _Atomic pthread_t shielded;

void shield_raise(void)
{
    shielded = pthread_self();
}

void shield_lower(void)
{
    shielded = 0;
}

static bool is_shielded(void)
{
    return pthread_equal(shielded, pthread_self());
}

struct visitor {
    hsa_status_t (*visit)(hsa_agent_t agent, void *data);
    void *data;
};

static hsa_status_t visit_cpu_or_gpu(hsa_agent_t agent, void *context)
{
    const struct visitor *visitor = context;
    hsa_device_type_t type = HSA_DEVICE_TYPE_DSP;
    hsa.agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type);
    bool is_known = type == HSA_DEVICE_TYPE_CPU || type == HSA_DEVICE_TYPE_GPU;
    return is_known ? visitor->visit(agent, visitor->data) : HSA_STATUS_SUCCESS;
}

static hsa_status_t iterate_agents(hsa_status_t (*visit)(hsa_agent_t agent, void *data), void *data)
{
    return is_shielded() ? hsa.iterate_agents(visit_cpu_or_gpu, &(struct visitor){visit, data})
                         : hsa.iterate_agents(visit, data);
}

static hsa_status_t get_extension_table(uint16_t extension, uint16_t major, size_t bytes, void *table)
{
    if (extension != HSA_EXTENSION_AMD_AQLPROFILE || !is_shielded())
        return hsa.system_get_major_extension_table(extension, major, bytes, table);
    memset(table, 0, bytes);
    return HSA_STATUS_SUCCESS;
}

void shield_add_hooks(struct hsa_functions *hooks)
{
    hooks->iterate_agents = iterate_agents;
    hooks->system_get_major_extension_table = get_extension_table;
}
