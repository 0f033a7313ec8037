#include "tests/unit/unit.h"

#include "common/memory.h"
#include "common/string_list.h"
#include "record/call_sorts.h"

static void each_name_has_its_sort(void **state)
{
    (void)state;
    static const char *const names[SORT_COUNT] = {
        [SORT_OTHER] = "hipStreamWaitEvent hipGraphAddMemcpyNode hipLaunchHostFunc hipMemGetInfo hipModuleLoad "
                       "hsa_signal_wait_scacquire MPI_Init MPI_Finalize MPI_Reduce_local",
        [SORT_LAUNCH] = "hipLaunchKernel hipLaunchKernel_spt hipModuleLaunchKernel hipExtModuleLaunchKernel "
                        "hipHccModuleLaunchKernel hipExtLaunchKernel hipLaunchCooperativeKernelMultiDevice "
                        "hipExtLaunchMultiKernelMultiDevice hipLaunchByPtr hipDrvLaunchKernelEx",
        [SORT_SYNCHRONISE] = "hipDeviceSynchronize hipStreamSynchronize_spt hipEventSynchronize",
        [SORT_COPY] = "hipMemcpy hipMemcpyHtoDAsync hipMemcpyWithStream hipMemsetD8 hipDrvMemcpy3D",
        [SORT_ALLOCATE] = "hipMalloc hipHostMalloc hipExtMallocWithFlags hipFreeAsync hipHostRegister",
        [SORT_GRAPH] = "hipGraphLaunch hipGraphInstantiateWithFlags",
        [SORT_POINT_TO_POINT] = "MPI_Send MPI_Issend MPI_Irecv MPI_Sendrecv_replace MPI_Startall MPI_Put mpi_recv_",
        [SORT_COLLECTIVE] = "MPI_Barrier MPI_Iallreduce MPI_Reduce_scatter MPI_Allgatherv MPI_Alltoallw MPI_Exscan "
                            "MPI_Ineighbor_alltoall ncclAllReduce",
        [SORT_WAIT] = "MPI_Wait MPI_Waitall MPI_Testsome MPI_Iprobe MPI_Mprobe",
    };
    for (enum call_sort sort = 0; sort < SORT_COUNT; sort++) {
        SCOPED(string_list) list = {0};
        string_list_split(&list, names[sort], " ");
        for (size_t i = 0; i < list.count; i++)
            if (call_sort_of(list.items[i]) != sort)
                fail_msg("%s is %s", list.items[i], call_sort_name(call_sort_of(list.items[i])));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_name_has_its_sort)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
