#include "record/fields.h"

#include "common/ascii.h"
#include "common/memory.h"
#include "record/record.h"

enum {
    KERNELS = 1 << RECORD_KERNEL,
    GPU_WORK = KERNELS | 1 << RECORD_COPY,
    ALL_KINDS = GPU_WORK | 1 << RECORD_HOST_CALL | 1 << RECORD_RANGE,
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

    [FIELD_KERNEL] = {TYPE_TEXT, ALL_KINDS, .names = {"Kernel_Name", "KernelName", NULL, "Name"}, IN(kernel)},
    [FIELD_REGION] = {TYPE_TEXT, ALL_KINDS, .names = {"Region"}, IN(region)},
    [FIELD_CALL_SITE] = {TYPE_TEXT, ALL_KINDS, .names = {"Call_Site"}, IN(call_site)},
    [FIELD_FLAGS] = {TYPE_TEXT, ALL_KINDS, .names = {"Flags"}, IN(flags)},
    [FIELD_HOST] = {TYPE_TEXT, ALL_KINDS, .names = {"Host"}, "Node", IN(host)},
    [FIELD_RUN] = {TYPE_TEXT, ALL_KINDS, .names = {"Run_ID"}, IN(run)},

    [FIELD_COUNTER_NAME] = {TYPE_TEXT, KERNELS, .names = {"Counter_Name"}},
    [FIELD_COUNTER_VALUE] = {TYPE_NUMBER, KERNELS, .names = {"Counter_Value"}},
    [FIELD_GRID_X] = {TYPE_NUMBER, KERNELS, .names = {"Grid_Size_X"}},
    [FIELD_GRID_Y] = {TYPE_NUMBER, KERNELS, .names = {"Grid_Size_Y"}},
    [FIELD_GRID_Z] = {TYPE_NUMBER, KERNELS, .names = {"Grid_Size_Z"}},
    [FIELD_WORKGROUP_X] = {TYPE_NUMBER, KERNELS, .names = {"Workgroup_Size_X"}},
    [FIELD_WORKGROUP_Y] = {TYPE_NUMBER, KERNELS, .names = {"Workgroup_Size_Y"}},
    [FIELD_WORKGROUP_Z] = {TYPE_NUMBER, KERNELS, .names = {"Workgroup_Size_Z"}},
    [FIELD_DURATION] = {TYPE_TIME, ALL_KINDS, .names = {"DurationNs"}},
    [FIELD_CALLS] = {TYPE_NUMBER, ALL_KINDS, .names = {"Calls"}},
    [FIELD_TOTAL_DURATION] = {TYPE_TIME, ALL_KINDS, .names = {"TotalDurationNs"}},
    [FIELD_AVERAGE] = {TYPE_TIME, ALL_KINDS, .names = {"AverageNs"}},
    [FIELD_PERCENTAGE] = {TYPE_NUMBER, ALL_KINDS, .names = {"Percentage"}},
    [FIELD_GUID] = {TYPE_NUMBER, ALL_KINDS, .names = {"GUID"}},
    [FIELD_CORRELATION_ID] = {TYPE_NUMBER, ALL_KINDS, .names = {"Correlation_Id"}},
    [FIELD_KERNEL_ID] = {TYPE_NUMBER, KERNELS, .names = {"Kernel_ID", NULL, "Kernel_Id"}},
    [FIELD_STREAM_ID] = {TYPE_NUMBER, GPU_WORK, .names = {"Stream_Id"}},
    [FIELD_KIND] = {TYPE_TEXT, ALL_KINDS, .names = {"Kind"}},
};

/* Numbers that are no measurements, and pandas' name for a column without one. */
static const char *const ignored[] = {"fbar",   "XCC_Index", "MinNs", "MaxNs",
                                      "StdDev", "Unnamed:0", "key",   "ROCTX_Range"};

const struct header_layout pmc_perf_header = {NAMING_PMC_PERF, FIELD_LIST(DISPATCH_FIELDS, FIELD_MEASURED, TIME_FIELDS),
                                              FIELD_LIST(OWN_FIELDS)};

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

static enum field look_up(const char *name, size_t length)
{
    for (enum field field = 0; field < FIELD_COUNT; field++) {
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

enum field field_of_column(const char *name)
{
    size_t length = strlen(name), stem = length;
    while (stem > 0 && ascii_is_digit(name[stem - 1]))
        stem--;
    /* rocprof-compute's join leaves each further pass's copy of a fixed column, as wave_size_1. */
    if (stem == 0 || (stem < length && name[stem - 1] == '_' && look_up(name, stem) != FIELD_MEASURED))
        return FIELD_IGNORED;
    return look_up(name, length);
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
        if (spec && (!(spec->kinds & 1U << kind) || (has_field && !has_field[*field])))
            continue;
        header->names[header->count] = !spec ? NULL : spec->names[naming] ? spec->names[naming] : field_name(*field);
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
