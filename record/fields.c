#include "record/fields.h"

#include "common/ascii.h"
#include "common/memory.h"
#include "record/record.h"

enum {
    KERNELS = KIND_BIT(RECORD_KERNEL),
    COPIES = KIND_BIT(RECORD_COPY),
    HOST_CALLS = KIND_BIT(RECORD_HOST_CALL),
    MPI_CALLS = KIND_BIT(RECORD_MPI_CALL),
    GPU_WORK = KERNELS | COPIES,
};

#define IN(text) .member = offsetof(struct record, text)

/* The names are those of pmc_perf, rocprof, rocprofv3 and a table of statistics. */
const struct field_spec field_specs[FIELD_COUNT] = {
    [FIELD_DISPATCH_ID] = {TYPE_NUMBER, KERNELS, .names = {"Dispatch_ID", "Index", "Dispatch_Id"}},
    [FIELD_GPU_ID] = {TYPE_NUMBER, GPU_WORK, .names = {"GPU_ID", "gpu-id", "Agent_Id"}},
    [FIELD_QUEUE_ID] = {TYPE_NUMBER, KERNELS, .names = {"queue-id", NULL, "Queue_Id"}},
    [FIELD_QUEUE_INDEX] = {TYPE_NUMBER, KERNELS, .names = {"queue-index"}},
    [FIELD_PID] = {TYPE_NUMBER, ALL_KINDS, .names = {"pid", NULL, "Process_Id"}},
    [FIELD_TID] = {TYPE_NUMBER, ALL_KINDS, .names = {"tid", NULL, "Thread_Id"}},
    [FIELD_GRID_SIZE] = {TYPE_NUMBER, KERNELS, .names = {"Grid_Size", "grd"}},
    [FIELD_WORKGROUP_SIZE] = {TYPE_NUMBER, KERNELS, .names = {"Workgroup_Size", "wgr"}},
    [FIELD_LDS] = {TYPE_NUMBER, KERNELS, .names = {"LDS_Per_Workgroup", "lds", "LDS_Block_Size"}, "Group_Segment_Size"},
    [FIELD_SCRATCH] = {TYPE_NUMBER, KERNELS, .names = {"Scratch_Per_Workitem", "scr", "Scratch_Size"},
                       "Private_Segment_Size"},
    [FIELD_ARCH_VGPR] = {TYPE_NUMBER, KERNELS, .names = {"Arch_VGPR", "arch_vgpr", "VGPR_Count"}, "vgpr"},
    [FIELD_ACCUM_VGPR] = {TYPE_NUMBER, KERNELS, .names = {"Accum_VGPR", "accum_vgpr", "Accum_VGPR_Count"}},
    [FIELD_SGPR] = {TYPE_NUMBER, KERNELS, .names = {"SGPR", "sgpr", "SGPR_Count"}},
    [FIELD_WAVE_SIZE] = {TYPE_NUMBER, KERNELS, .names = {"wave_size"}},
    [FIELD_SIGNAL] = {TYPE_HANDLE, KERNELS, .names = {"sig"}},
    [FIELD_OBJECT] = {TYPE_HANDLE, KERNELS, .names = {"obj"}},
    [FIELD_DISPATCH_NS] = {TYPE_TIME, GPU_WORK, .names = {"DispatchNs"}},
    [FIELD_START_NS] = {TYPE_TIME, ALL_KINDS, .names = {"Start_Timestamp", "BeginNs"}},
    [FIELD_END_NS] = {TYPE_TIME, ALL_KINDS, .names = {"End_Timestamp", "EndNs"}},
    [FIELD_COMPLETE_NS] = {TYPE_TIME, GPU_WORK, .names = {"CompleteNs"}},
    [FIELD_RANK] = {TYPE_NUMBER, ALL_KINDS, .names = {"MPI_Rank"}},
    [FIELD_PASS] = {TYPE_NUMBER, ALL_KINDS, .names = {"Pass"}},
    [FIELD_GRID_X] = {TYPE_NUMBER, KERNELS, .names = {"Grid_Size_X"}},
    [FIELD_GRID_Y] = {TYPE_NUMBER, KERNELS, .names = {"Grid_Size_Y"}},
    [FIELD_GRID_Z] = {TYPE_NUMBER, KERNELS, .names = {"Grid_Size_Z"}},
    [FIELD_WORKGROUP_X] = {TYPE_NUMBER, KERNELS, .names = {"Workgroup_Size_X"}},
    [FIELD_WORKGROUP_Y] = {TYPE_NUMBER, KERNELS, .names = {"Workgroup_Size_Y"}},
    [FIELD_WORKGROUP_Z] = {TYPE_NUMBER, KERNELS, .names = {"Workgroup_Size_Z"}},
    [FIELD_CORRELATION_ID] = {TYPE_NUMBER, ALL_KINDS, .names = {"Correlation_Id"}},
    [FIELD_STREAM_ID] = {TYPE_NUMBER, GPU_WORK | HOST_CALLS, .names = {"Stream_Id"}},
    [FIELD_BYTES] = {TYPE_NUMBER, COPIES | HOST_CALLS | MPI_CALLS, .names = {"Bytes"}, "Size"},
    [FIELD_BYTES_RECEIVED] = {TYPE_NUMBER, MPI_CALLS, .names = {"Bytes_Received"}},
    [FIELD_SOURCE_GPU] = {TYPE_NUMBER, COPIES, .names = {"Source_GPU_ID", NULL, "Source_Agent_Id"}},
    [FIELD_DESTINATION_GPU] = {TYPE_NUMBER, COPIES, .names = {"Destination_GPU_ID", NULL, "Destination_Agent_Id"}},
    [FIELD_PEER] = {TYPE_NUMBER, MPI_CALLS, .names = {"Peer"}},

    [FIELD_KERNEL] = {TYPE_TEXT, ALL_KINDS, .names = {"Kernel_Name", "KernelName", NULL, "Name"}, IN(kernel)},
    [FIELD_REGION] = {TYPE_TEXT, ALL_KINDS, .names = {"Region"}, IN(region)},
    [FIELD_CALL_SITE] = {TYPE_TEXT, ALL_KINDS, .names = {"Call_Site"}, IN(call_site)},
    [FIELD_FLAGS] = {TYPE_TEXT, ALL_KINDS, .names = {"Flags"}, IN(flags)},
    [FIELD_HOST] = {TYPE_TEXT, ALL_KINDS, .names = {"Host"}, "Node", IN(host)},
    [FIELD_RUN] = {TYPE_TEXT, ALL_KINDS, .names = {"Run_ID"}, IN(run)},

    [FIELD_COUNTER_NAME] = {TYPE_TEXT, KERNELS, .names = {"Counter_Name"}},
    [FIELD_COUNTER_VALUE] = {TYPE_NUMBER, KERNELS, .names = {"Counter_Value"}},
    [FIELD_DURATION] = {TYPE_TIME, ALL_KINDS, .names = {"DurationNs"}},
    [FIELD_CALLS] = {TYPE_NUMBER, ALL_KINDS, .names = {"Calls"}},
    [FIELD_TOTAL_DURATION] = {TYPE_TIME, ALL_KINDS, .names = {"TotalDurationNs"}},
    [FIELD_AVERAGE] = {TYPE_TIME, ALL_KINDS, .names = {"AverageNs"}},
    [FIELD_PERCENTAGE] = {TYPE_NUMBER, ALL_KINDS, .names = {"Percentage"}},
    [FIELD_GUID] = {TYPE_NUMBER, ALL_KINDS, .names = {"GUID"}},
    [FIELD_KERNEL_ID] = {TYPE_NUMBER, KERNELS, .names = {"Kernel_ID", NULL, "Kernel_Id"}},
    [FIELD_KIND] = {TYPE_TEXT, ALL_KINDS, .names = {"Kind"}, "Domain"},
};

/* Numbers that are no measurements, and pandas' name for a column without one. */
static const char *const ignored[] = {"fbar",      "XCC_Index", "MinNs",       "MaxNs",         "StdDev",
                                      "Unnamed:0", "key",       "ROCTX_Range", "Graph_Exec_Id", "Graph_Node_Id"};

const struct header_layout pmc_perf_header = {NAMING_PMC_PERF, FIELD_LIST(DISPATCH_FIELDS, FIELD_MEASURED, TIME_FIELDS),
                                              FIELD_LIST(OWN_FIELDS, SHAPE_FIELDS)};

#define SPAN_FIELDS FIELD_PID, FIELD_TID, FIELD_START_NS, FIELD_END_NS, FIELD_REGION
#define FURTHER_FIELDS FIELD_STREAM_ID, FIELD_CALL_SITE, FIELD_FLAGS, FIELD_RANK, FIELD_HOST, FIELD_RUN

const struct header_layout copies_header = {
    NAMING_PMC_PERF,
    FIELD_LIST(FIELD_KERNEL, FIELD_BYTES, FIELD_SOURCE_GPU, FIELD_DESTINATION_GPU, FIELD_CORRELATION_ID, SPAN_FIELDS),
    FIELD_LIST(FURTHER_FIELDS)};
/* Its measured columns are the CPU's counts of a graph's launch. */
const struct header_layout hip_calls_header = {
    NAMING_PMC_PERF, FIELD_LIST(FIELD_KERNEL, FIELD_BYTES, FIELD_CORRELATION_ID, SPAN_FIELDS, FIELD_MEASURED),
    FIELD_LIST(FURTHER_FIELDS)};
const struct header_layout mpi_calls_header = {
    NAMING_PMC_PERF, FIELD_LIST(FIELD_KERNEL, FIELD_BYTES, FIELD_BYTES_RECEIVED, FIELD_PEER, SPAN_FIELDS),
    FIELD_LIST(FURTHER_FIELDS)};
const struct header_layout ranges_header = {NAMING_PMC_PERF, FIELD_LIST(FIELD_KERNEL, SPAN_FIELDS),
                                            FIELD_LIST(FURTHER_FIELDS)};
const struct header_layout causes_header = {NAMING_PMC_PERF, FIELD_LIST(FIELD_DISPATCH_ID, FIELD_CORRELATION_ID),
                                            FIELD_LIST(FIELD_PID, FIELD_RANK, FIELD_HOST, FIELD_RUN)};

const struct kind_spec kind_specs[RECORD_KIND_COUNT] = {
    [RECORD_KERNEL] = {"kernels", "kernels", NULL, "Kernel_Name", &pmc_perf_header, "kernel"},
    [RECORD_COPY] = {"copies", "copies", "copies.csv", "Direction", &copies_header, "copy"},
    [RECORD_HOST_CALL] = {"hip_calls", "HIP calls", "hip_calls.csv", "Function", &hip_calls_header, "HIP call"},
    [RECORD_MPI_CALL] = {"mpi_calls", "MPI calls", "mpi_calls.csv", "Function", &mpi_calls_header, "MPI call"},
    [RECORD_RANGE] = {"ranges", "ranges", "ranges.csv", "Name", &ranges_header, "range"},
};

const char *copy_direction(bool is_from_gpu, bool is_to_gpu)
{
    static const char *const names[2][2] = {{"host-to-host", "host-to-device"}, {"device-to-host", "device-to-device"}};
    return names[is_from_gpu][is_to_gpu];
}

const char *field_name(enum field field)
{
    return field_specs[field].names[NAMING_PMC_PERF];
}

static bool is_joiner(char character)
{
    return character == '_' || character == '-' || character == ' ';
}

static bool is_spelt(const char *name, size_t length, const char *spelling)
{
    for (size_t at = 0; spelling && at < length; at++) {
        if (is_joiner(name[at]))
            continue;
        spelling += is_joiner(*spelling);
        if (ascii_upper(name[at]) != ascii_upper(*spelling++))
            return false;
    }
    return spelling && *spelling == '\0';
}

static enum field look_up(enum record_kind kind, const char *name, size_t length)
{
    if (is_spelt(name, length, kind_specs[kind].name_column))
        return FIELD_KERNEL;
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        if (!(field_specs[field].kinds & KIND_BIT(kind)))
            continue;
        bool is_it = is_spelt(name, length, field_specs[field].other_spelling);
        for (enum naming naming = 0; naming < NAMING_COUNT; naming++)
            is_it = is_it || is_spelt(name, length, field_specs[field].names[naming]);
        if (is_it)
            return field;
    }
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        if (is_spelt(name, length, ignored[i]))
            return FIELD_IGNORED;
    return FIELD_MEASURED;
}

enum field field_of_kind_column(enum record_kind kind, const char *name)
{
    size_t length = strlen(name), stem = length;
    while (stem > 0 && ascii_is_digit(name[stem - 1]))
        stem--;
    /* rocprof-compute's join leaves each further pass's copy of a fixed column, as wave_size_1. */
    if (stem == 0 || (stem < length && name[stem - 1] == '_' && look_up(kind, name, stem) != FIELD_MEASURED))
        return FIELD_IGNORED;
    return look_up(kind, name, length);
}

enum field field_of_column(const char *name)
{
    return field_of_kind_column(RECORD_KERNEL, name);
}

enum field field_of_value(const char *name)
{
    enum field field = ascii_compare(name, TIME_VALUE) == 0 ? FIELD_DURATION : field_of_column(name);
    return field < NUMBER_FIELD_COUNT || field == FIELD_DURATION ? field : FIELD_IGNORED;
}

bool field_is_named(enum field field, const char *name)
{
    return is_spelt(name, strlen(name), field_name(field));
}

static void add_columns(struct column_header *header, const enum field *field, enum naming naming,
                        enum record_kind kind, const bool *has_field)
{
    for (; field && *field != FIELD_COUNT; field++) {
        const struct field_spec *spec = *field == FIELD_MEASURED ? NULL : &field_specs[*field];
        if (spec && (!(spec->kinds & KIND_BIT(kind)) || (has_field && !has_field[*field])))
            continue;
        const char *name = !spec ? NULL : spec->names[naming] ? spec->names[naming] : field_name(*field);
        header->names[header->count] = *field == FIELD_KERNEL && kind != RECORD_KERNEL && naming != NAMING_STATS
                                           ? kind_specs[kind].name_column
                                           : name;
        header->fields[header->count++] = *field;
    }
}

struct column_header header_of_layout(const struct header_layout *layout, enum record_kind kind, const bool *has_field)
{
    struct column_header header = {0};
    add_columns(&header, layout->always, layout->naming, kind, NULL);
    add_columns(&header, layout->optional, layout->naming, kind, has_field);
    return header;
}
