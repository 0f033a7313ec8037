/* The fixed fields of a record, and the columns that hold them in each tool's tables. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum record_kind {
    RECORD_KERNEL,
    RECORD_COPY,
    RECORD_HOST_CALL, /* of HIP; in other tools' files also of HSA and RCCL */
    RECORD_MPI_CALL,
    RECORD_RANGE, /* another tool's mark is one that ends as it starts */
    RECORD_KIND_COUNT,
};

/* A set of kinds is an unsigned with these bits. */
#define KIND_BIT(kind) (1U << (kind))
enum { KERNELS_ALONE = KIND_BIT(RECORD_KERNEL), ALL_KINDS = KIND_BIT(RECORD_KIND_COUNT) - 1 };

enum field {
    /* A record's whole numbers. */
    FIELD_DISPATCH_ID, /* as the file has it: rocprofv3 counts from 1 */
    FIELD_GPU_ID,
    FIELD_QUEUE_ID,
    FIELD_QUEUE_INDEX,
    FIELD_PID,
    FIELD_TID,
    FIELD_GRID_SIZE, /* in work-items */
    FIELD_WORKGROUP_SIZE,
    FIELD_LDS,
    FIELD_SCRATCH,
    FIELD_ARCH_VGPR,
    FIELD_ACCUM_VGPR,
    FIELD_SGPR,
    FIELD_WAVE_SIZE,
    FIELD_SIGNAL,
    FIELD_OBJECT,
    FIELD_DISPATCH_NS,
    FIELD_START_NS, /* without the fraction that averaged files have; duration_ns keeps it */
    FIELD_END_NS,
    FIELD_COMPLETE_NS,
    FIELD_RANK,
    FIELD_PASS,
    FIELD_GRID_X,
    FIELD_GRID_Y,
    FIELD_GRID_Z,
    FIELD_WORKGROUP_X,
    FIELD_WORKGROUP_Y,
    FIELD_WORKGROUP_Z,
    FIELD_CORRELATION_ID, /* of a host call, from 1 in its process; a kernel or copy has that of its cause */
    FIELD_STREAM_ID,
    FIELD_BYTES, /* copied, allocated or sent */
    FIELD_BYTES_RECEIVED,
    FIELD_SOURCE_GPU, /* these two as GPU_ID, and empty for the host */
    FIELD_DESTINATION_GPU,
    FIELD_PEER, /* a rank in MPI_COMM_WORLD; empty where there is no single one */
    NUMBER_FIELD_COUNT,
    /* Its texts. */
    FIELD_KERNEL = NUMBER_FIELD_COUNT,
    FIELD_REGION,
    FIELD_CALL_SITE,
    FIELD_FLAGS,
    FIELD_HOST,
    FIELD_RUN,
    RECORD_FIELD_COUNT,
    /* Columns of other tools, which a reader folds into a record and a writer derives from one. */
    FIELD_COUNTER_NAME = RECORD_FIELD_COUNT,
    FIELD_COUNTER_VALUE,
    FIELD_DURATION,
    FIELD_CALLS,
    FIELD_TOTAL_DURATION,
    FIELD_AVERAGE,
    FIELD_PERCENTAGE,
    FIELD_GUID,
    FIELD_KERNEL_ID,
    FIELD_KIND,
    FIELD_COUNT,
    FIELD_IGNORED = FIELD_COUNT, /* a column that is neither a field nor a measurement */
    FIELD_MEASURED,              /* a counter's column; in a header, all of them */
};

/* The hardware sums the LEVEL counter before it into a column of this name. */
#define ACCUMULATOR_COLUMN "SQ_ACCUM_PREV_HIRES"
/* Where a result has several, each is called by its LEVEL counter and this. */
#define ACCUMULATOR_SUFFIX "_ACCUM"

/* What formulas call a dispatch's duration in nanoseconds. Its sizes have the names of their columns. */
#define TIME_VALUE "time"

/* The names of HIP's own copy, fill and wait kernels start with this. */
#define RUNTIME_KERNEL_PREFIX "__amd_rocclr_"

/* The Call_Site cell as the library writes it: frames from the inside out, joined by ';'.
 *
 *     /opt/app/solver@3f9a01c2+0x1a2b;+0x1c07;/opt/app/libmesh.so@93ac61ec+0x27249
 *
 * A frame is a module's path, its build-id (which may be empty) and an address inside the call instruction, as the
 * module's file has it. A frame in the same module as the one before gives only the address. In paths, the characters
 * of CALL_SITE_ESCAPED and control characters are written %XX. A line of Python is written already named:
 * coarse at /home/me/launch.py:35. */
#define CALL_SITE_ESCAPED "%;@"

enum { CALL_SITE_FRAMES = 4 };

enum field_type { TYPE_NUMBER, TYPE_HANDLE, TYPE_TIME, TYPE_TEXT };
enum naming { NAMING_PMC_PERF, NAMING_ROCPROF, NAMING_ROCPROFV3, NAMING_STATS, NAMING_COUNT };

struct field_spec {
    enum field_type type;
    unsigned kinds;                  /* a bit for each record_kind that has it */
    const char *names[NAMING_COUNT]; /* NULL where it is pmc_perf's */
    const char *other_spelling;      /* which is only read */
    size_t member;                   /* of a text, its offset in struct record */
};

extern const struct field_spec field_specs[FIELD_COUNT];

/* Its name in pmc_perf.csv. */
const char *field_name(enum field field);

/* In a table of kernels, whatever the tool, the letter case, and the blanks, hyphens and underscores. */
enum field field_of_column(const char *name);
/* Likewise in a table of that kind. */
enum field field_of_kind_column(enum record_kind kind, const char *name);
/* What a name in a formula means if no column has it: one of a record's numbers, FIELD_DURATION, or FIELD_IGNORED. */
enum field field_of_value(const char *name);
/* Whether `name` is in that way pmc_perf's name of the field, as dispatch-id is and Index is not. */
bool field_is_named(enum field field, const char *name);

#define FIELD_LIST(...) ((const enum field[]){__VA_ARGS__, FIELD_COUNT})
#define RESOURCE_FIELDS FIELD_LDS, FIELD_SCRATCH, FIELD_ARCH_VGPR, FIELD_ACCUM_VGPR, FIELD_SGPR
#define DISPATCH_FIELDS                                                                                                \
    FIELD_DISPATCH_ID, FIELD_KERNEL, FIELD_GPU_ID, FIELD_QUEUE_ID, FIELD_QUEUE_INDEX, FIELD_PID, FIELD_TID,            \
        FIELD_GRID_SIZE, FIELD_WORKGROUP_SIZE, RESOURCE_FIELDS, FIELD_WAVE_SIZE, FIELD_SIGNAL, FIELD_OBJECT
#define TIME_FIELDS FIELD_DISPATCH_NS, FIELD_START_NS, FIELD_END_NS, FIELD_COMPLETE_NS
#define OWN_FIELDS FIELD_REGION, FIELD_CALL_SITE, FIELD_FLAGS, FIELD_RANK, FIELD_HOST, FIELD_PASS, FIELD_RUN
#define SHAPE_FIELDS FIELD_GRID_X, FIELD_GRID_Y, FIELD_GRID_Z, FIELD_WORKGROUP_X, FIELD_WORKGROUP_Y, FIELD_WORKGROUP_Z

/* The columns that a kind of table can have. Each list is a FIELD_LIST, or NULL. */
struct header_layout {
    enum naming naming;
    const enum field *always, *optional;
};

extern const struct header_layout pmc_perf_header, copies_header, hip_calls_header, mpi_calls_header, ranges_header;

/* Which call launched each kernel. Its header is one for RECORD_KERNEL. */
#define CAUSES_FILE_NAME "causes.csv"
extern const struct header_layout causes_header;

struct kind_spec {
    const char *key;         /* in JSON: "hip_calls" */
    const char *plural;      /* for people: "HIP calls" */
    const char *file_name;   /* in a process's folder, and of the joined table. NULL for kernels, which have several. */
    const char *name_column; /* what its tables call FIELD_KERNEL */
    const struct header_layout *header;
    const char *singular;
};

extern const struct kind_spec kind_specs[RECORD_KIND_COUNT];

/* The name of a copy: "host-to-device" and so on. */
const char *copy_direction(bool is_from_gpu, bool is_to_gpu);

/* The columns of one table, in their order. */
struct column_header {
    enum field fields[FIELD_COUNT];
    const char *names[FIELD_COUNT]; /* NULL for FIELD_MEASURED */
    size_t count;
};

/* For records of that kind. `has_field` says for each field whether it gets a column where that is optional;
 * NULL takes all. */
struct column_header header_of_layout(const struct header_layout *layout, enum record_kind kind, const bool *has_field);
