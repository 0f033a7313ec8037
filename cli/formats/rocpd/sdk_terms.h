/* What rocprofv3's database and its JSON have in common: the words for kinds of records, and the form of an agent. */
#pragma once

#include "record/process.h"
#include "record/record.h"
#include "writers/json.h"

#define SDK_JSON_ROOT "rocprofiler-sdk-tool"

/* Of a span on the host. RECORD_KIND_COUNT if records have no such kind. */
enum record_kind sdk_kind_of_category(const char *category);

enum sdk_domain { SDK_KERNELS, SDK_HIP, SDK_HSA, SDK_MARKERS, SDK_RCCL, SDK_COPIES, SDK_MPI, SDK_DOMAIN_COUNT };

struct sdk_domain_spec {
    const char *category;
    const char *array; /* among the JSON's buffer_records */
    unsigned number;   /* the JSON's `kind` */
};

extern const struct sdk_domain_spec sdk_domains[SDK_DOMAIN_COUNT];

enum sdk_domain sdk_domain_of(const struct record *record);

/* By the number of the operation. */
enum { SDK_DIRECTION_COUNT = 5 };
extern const char *const sdk_directions[SDK_DIRECTION_COUNT];

/* 0 for a copy whose name is no direction. */
unsigned sdk_direction_of(const struct record *copy);

/* LDS is given to a workgroup in blocks. */
struct cell sdk_lds_allocated(struct cell bytes);

struct sdk_agent {
    bool is_gpu;
    struct numbered_gpu gpu; /* of the host, only the id and the index count */
};

/* The agents of the process that is being written. Start from {0}, and free `items`. */
struct sdk_agents {
    struct sdk_agent *items;
    size_t count;
};

/* The place of the agent that FIELD_GPU_ID, FIELD_SOURCE_GPU or FIELD_DESTINATION_GPU means, which is added if it is
 * new. `process` may be NULL. Sets that field of `stated` to what a reader makes of the agent. */
size_t sdk_agent_of(struct sdk_agents *agents, const struct process *process, const struct record *record,
                    enum field field, struct record *stated);

const char *sdk_agent_name(const struct sdk_agent *agent);

/* `rocpd convert` aborts on an agent that lacks a member or has null for one, so only the JSON can say "unknown". */
enum unknown_form { UNKNOWN_AS_NULL, UNKNOWN_AS_ZERO };

/* A figure of 0 is one that is not known. */
void sdk_put_figure(struct json_writer *json, const char *key, uint64_t figure, enum unknown_form form);
/* These two take the members' names, with blanks between. */
void sdk_put_unknown(struct json_writer *json, const char *keys, enum unknown_form form);
void sdk_put_empty_arrays(struct json_writer *json, const char *keys);

/* With every member that AMD's readers insist on. Its own member has only what is known. */
void sdk_put_agent(struct json_writer *json, const struct sdk_agent *agent, uint64_t handle, enum unknown_form form);

/* `json` may be anything. */
struct device sdk_read_agent(const char *json, const char *arch, const char *product);

/* What tells kernel symbols apart. It has no padding, and so can be a key. */
struct sdk_symbol {
    uint64_t name, code_object;
    uint64_t resources[5]; /* RESOURCE_FIELDS */
};

/* Sets those fields of `stated`. */
struct sdk_symbol sdk_symbol_of(const struct record *kernel, uint64_t code_object, struct record *stated);
/* Adds the forms of a kernel's name to the open object. */
void sdk_put_symbol_names(struct json_writer *json, const char *name);
