/* The CPUs and GPUs of a process's machine, as rocprofv3 describes and numbers them. */
#pragma once

#include "cli/formats/rocprofv3.h"
#include "record/process.h"

struct v3_agents {
    struct text table; /* agent_info.csv */
    struct rocprofv3_style style;
};

/* From the driver's topology; for a process of another machine, from what it has recorded of the GPUs that it used.
 * `numbering` is a value of --agent-index. */
struct v3_agents v3_agents_describe(const struct process *process, const char *numbering);
void v3_agents_destroy(struct v3_agents *agents);
