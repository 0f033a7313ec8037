#include "record/call_sorts.h"

#include "common/memory.h"
#include "record/fields.h"

#include <fnmatch.h>
#include <string.h>

/* The first that matches counts, in any letter case. Suffixes such as _spt, _c and Fortran's _ change nothing. */
static const struct {
    enum call_sort sort;
    const char *pattern;
} patterns[] = {
    {SORT_GRAPH, "hipGraph@(Launch|Instantiate|Upload|ExecUpdate)*"},
    {SORT_OTHER, "hip?(Drv)Graph*"},
    {SORT_LAUNCH, "hip*Launch@(Kernel|CooperativeKernel|MultiKernel|ModuleKernel|ByPtr)*"},
    {SORT_LAUNCH, "hip@(Ext|Hcc)ModuleLaunch*"},
    {SORT_SYNCHRONISE, "hip@(Device|Stream|Event|Ctx)Synchronize*"},
    {SORT_COPY, "hip?(Drv)Mem@(cpy|set|Prefetch)*"},
    {SORT_ALLOCATE, "hip?(Ext|Host)@(Malloc|Free|Alloc)*"},
    {SORT_ALLOCATE, "hip@(HostRegister|HostUnregister|MemAlloc|MemCreate|MemRelease|ArrayCreate|Array3DCreate)*"},
    {SORT_WAIT, "MPI_@(Wait|Test|?(I)?(M)probe|Win_@(wait|test|flush))*"},
    {SORT_POINT_TO_POINT, "MPI_?(I)@(?([BSRP])send|?([MP])recv)*"},
    {SORT_POINT_TO_POINT, "MPI_@(Start|?(R)@(put|get|accumulate|get_accumulate))?(all|_c|_)"},
    {SORT_OTHER, "MPI_Reduce_local*"},
    {SORT_COLLECTIVE, "MPI_?(I)?(Neighbor_)@(barrier|bcast|?(all)@(reduce|gather)|scatter|alltoall|?(ex)scan)*"},
    {SORT_COLLECTIVE, "MPI_Win_fence*"},
    {SORT_POINT_TO_POINT, "nccl@(Send|Recv)"},
    {SORT_COLLECTIVE, "nccl@(?(All)@(Reduce|Gather)|AllToAll|Broadcast|Bcast|Scatter)*"},
};

enum call_sort call_sort_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i].pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return patterns[i].sort;
    return SORT_OTHER;
}

const char *call_sort_name(enum call_sort sort)
{
    static const char *const names[SORT_COUNT] = {"other", "launch",         "synchronise", "copy", "allocate",
                                                  "graph", "point-to-point", "collective",  "wait"};
    return names[sort];
}

bool kernel_is_copy(const char *kernel)
{
    static const char prefix[] = RUNTIME_KERNEL_PREFIX "copy";
    return strncmp(kernel, prefix, strlen(prefix)) == 0;
}
