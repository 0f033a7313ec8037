#include "cli/formats/columns.h"

#include "common/memory.h"

#include <ctype.h>
#include <string.h>

enum { SPELLING_LIMIT = 4 };

/* pmctap's own spelling comes first. */
static const char *const spellings[ROLE_COUNT][SPELLING_LIMIT] = {
    [FIELD_DISPATCH_ID] = {"Dispatch_ID", "Index"},
    [FIELD_GPU_ID] = {"GPU_ID", "Agent_Id"},
    [FIELD_QUEUE_ID] = {"queue-id"},
    [FIELD_QUEUE_INDEX] = {"queue-index"},
    [FIELD_PID] = {"pid", "Process_Id"},
    [FIELD_TID] = {"tid", "Thread_Id"},
    [FIELD_GRID_SIZE] = {"Grid_Size", "grd"},
    [FIELD_WORKGROUP_SIZE] = {"Workgroup_Size", "wgr"},
    [FIELD_LDS] = {"LDS_Per_Workgroup", "lds", "LDS_Block_Size", "Group_Segment_Size"},
    [FIELD_SCRATCH] = {"Scratch_Per_Workitem", "scr", "Scratch_Size", "Private_Segment_Size"},
    [FIELD_ARCH_VGPR] = {"Arch_VGPR", "vgpr", "VGPR_Count"},
    [FIELD_ACCUM_VGPR] = {"Accum_VGPR", "Accum_VGPR_Count"},
    [FIELD_SGPR] = {"SGPR", "SGPR_Count"},
    [FIELD_WAVE_SIZE] = {"wave_size"},
    [FIELD_SIGNAL] = {"sig"},
    [FIELD_OBJECT] = {"obj"},
    [FIELD_DISPATCH_NS] = {"DispatchNs"},
    [FIELD_START_NS] = {"Start_Timestamp", "BeginNs"},
    [FIELD_END_NS] = {"End_Timestamp", "EndNs"},
    [FIELD_COMPLETE_NS] = {"CompleteNs"},
    [FIELD_RANK] = {"MPI_Rank"},
    [FIELD_PASS] = {"Pass"},
    [ROLE_KERNEL] = {"Kernel_Name", "Name"},
    [ROLE_REGION] = {"Region"},
    [ROLE_CALL_SITE] = {"Call_Site"},
    [ROLE_FLAGS] = {"Flags"},
    [ROLE_HOST] = {"Host", "Node"},
    [ROLE_RUN] = {"Run_ID"},
    [ROLE_COUNTER_NAME] = {"Counter_Name"},
    [ROLE_COUNTER_VALUE] = {"Counter_Value"},
    [ROLE_GRID_X] = {"Grid_Size_X"},
    [ROLE_GRID_Y] = {"Grid_Size_Y"},
    [ROLE_GRID_Z] = {"Grid_Size_Z"},
    [ROLE_WORKGROUP_X] = {"Workgroup_Size_X"},
    [ROLE_WORKGROUP_Y] = {"Workgroup_Size_Y"},
    [ROLE_WORKGROUP_Z] = {"Workgroup_Size_Z"},
    [ROLE_DURATION] = {"DurationNs"},
    [ROLE_GUID] = {"GUID"},
    [ROLE_CALLS] = {"Calls"},
    [ROLE_TOTAL_DURATION] = {"TotalDurationNs"},
};

/* Numbers that are no measurements, and pandas' name for a column without one. */
static const char *const ignored[] = {"fbar",   "Correlation_ID", "XCC_Index",  "Kernel_Id",  "Stream_Id",
                                      "Kind",   "AverageNs",      "Percentage", "MinNs",      "MaxNs",
                                      "StdDev", "Unnamed:0",      "key",        "ROCTX_Range"};

const unsigned leading_roles[LEADING_ROLE_COUNT] = {
    FIELD_DISPATCH_ID, ROLE_KERNEL,     FIELD_GPU_ID,         FIELD_QUEUE_ID, FIELD_QUEUE_INDEX, FIELD_PID,
    FIELD_TID,         FIELD_GRID_SIZE, FIELD_WORKGROUP_SIZE, FIELD_LDS,      FIELD_SCRATCH,     FIELD_ARCH_VGPR,
    FIELD_ACCUM_VGPR,  FIELD_SGPR,      FIELD_WAVE_SIZE,      FIELD_SIGNAL,   FIELD_OBJECT};

const unsigned trailing_roles[TRAILING_ROLE_COUNT] = {
    FIELD_DISPATCH_NS, FIELD_START_NS, FIELD_END_NS, FIELD_COMPLETE_NS, ROLE_REGION, ROLE_CALL_SITE,
    ROLE_FLAGS,        FIELD_RANK,     ROLE_HOST,    FIELD_PASS,        ROLE_RUN};

static bool is_joiner(char character)
{
    return character == '_' || character == '-' || character == ' ';
}

static bool is_spelt(struct slice name, const char *spelling)
{
    for (size_t at = 0; at < name.length; at++) {
        if (is_joiner(name.text[at]))
            continue;
        spelling += is_joiner(*spelling);
        if (*spelling == '\0' || tolower((unsigned char)name.text[at]) != tolower((unsigned char)*spelling++))
            return false;
    }
    return *spelling == '\0';
}

static unsigned known_role(struct slice name)
{
    for (unsigned role = 0; role < ROLE_COUNT; role++)
        for (size_t i = 0; i < SPELLING_LIMIT && spellings[role][i]; i++)
            if (is_spelt(name, spellings[role][i]))
                return role;
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        if (is_spelt(name, ignored[i]))
            return ROLE_IGNORED;
    return ROLE_MEASURED;
}

unsigned role_of_column(struct slice name)
{
    name = slice_trim(name);
    if (name.length == 0 || slice_is_digits(name))
        return ROLE_IGNORED;
    unsigned role = known_role(name);
    if (role != ROLE_MEASURED)
        return role;

    /* rocprof-compute's join leaves each further pass's copy of a fixed column, as wave_size_1. */
    const char *underscore = memrchr(name.text, '_', name.length);
    if (!underscore)
        return ROLE_MEASURED;
    struct slice stem = {name.text, underscore - name.text}, suffix = {underscore + 1, name.length - stem.length - 1};
    return slice_is_digits(suffix) && known_role(stem) != ROLE_MEASURED ? ROLE_IGNORED : ROLE_MEASURED;
}

bool is_own_spelling(struct slice name, unsigned role)
{
    return is_spelt(slice_trim(name), role_name(role));
}

const char *role_name(unsigned role)
{
    return spellings[role][0];
}

const char *field_name(enum field field)
{
    return role_name(field);
}
