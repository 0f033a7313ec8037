#include "tests/vgpu/aqlprofile/agents.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { AGENT_LIMIT = 64, AGENT_NAME_SIZE = 64, AGENT_INFO_XCC_COUNT = 0xa111 };

/* ROCm 5.2's hsa_ven_amd_aqlprofile.h defines a variable, so only one file of a library can include it. */
enum { TABLE_VERSION = 1, TABLE_FUNCTIONS = 10 };

static struct known_agent {
    hsa_agent_t agent;
    struct virtual_chip chip; /* without a name, if there is none */
} agents[AGENT_LIMIT];
static unsigned agent_count;

void stand_in_abort(const char *reason)
{
    fprintf(stderr, "aqlprofile stand-in: aborting, as AMD's library does: %s\n", reason);
    abort();
}

/* Not linked, so that one build serves whichever runtime the process has loaded. */
static void *runtime_function(const char *name)
{
    void *runtime = dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!runtime)
        stand_in_abort("the HSA runtime is not loaded");
    return dlsym(runtime, name);
}

static hsa_status_t add_agent(hsa_agent_t agent, void *unused)
{
    (void)unused;
    __typeof__(hsa_agent_get_info) *get_info = runtime_function("hsa_agent_get_info");
    hsa_device_type_t type;
    if (get_info(agent, HSA_AGENT_INFO_DEVICE, &type) != HSA_STATUS_SUCCESS ||
        (type != HSA_DEVICE_TYPE_CPU && type != HSA_DEVICE_TYPE_GPU))
        stand_in_abort("an agent is neither a CPU nor a GPU");
    if (agent_count == AGENT_LIMIT)
        return HSA_STATUS_ERROR_OUT_OF_RESOURCES;

    struct known_agent *known = &agents[agent_count++];
    known->agent = agent;
    char name[AGENT_NAME_SIZE] = "";
    get_info(agent, HSA_AGENT_INFO_NAME, name);
    const struct virtual_chip *chip = virtual_chip_find(name, strnlen(name, sizeof name));
    if (chip) {
        known->chip = *chip;
        /* The forms of gfx942 share their name. A runtime too old for the question leaves the number as it is. */
        get_info(agent, (hsa_agent_info_t)AGENT_INFO_XCC_COUNT, &known->chip.xccs);
    }
    return HSA_STATUS_SUCCESS;
}

static void meet_runtime(void)
{
    __typeof__(hsa_iterate_agents) *iterate_agents = runtime_function("hsa_iterate_agents");
    if (iterate_agents(add_agent, NULL) != HSA_STATUS_SUCCESS)
        stand_in_abort("the runtime does not list its agents");

    /* The runtime answers only if it can open libhsa-amd-aqlprofile64.so by that bare name. */
    __typeof__(hsa_system_get_major_extension_table) *get_table =
        runtime_function("hsa_system_get_major_extension_table");
    void *table[TABLE_FUNCTIONS];
    if (get_table(HSA_EXTENSION_AMD_AQLPROFILE, TABLE_VERSION, sizeof table, table) != HSA_STATUS_SUCCESS)
        stand_in_abort("the runtime refuses the aqlprofile extension table");
}

const struct virtual_chip *agents_find_chip(hsa_agent_t agent)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, meet_runtime);
    for (const struct known_agent *known = agents; known < agents + agent_count; known++) {
        if (known->agent.handle == agent.handle)
            return known->chip.name ? &known->chip : NULL;
    }
    stand_in_abort("the agent was not there at the first call; has the runtime been initialised anew?");
}
