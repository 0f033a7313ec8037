/* Another profiler built on MPI's profiling interface. It says when it is reached. */
#include <stdint.h>
#include <stdio.h>

/* Weak, so that mpirun and other programs without MPI can load this too. */
__attribute__((weak)) int PMPI_Init(int *argc, char ***argv);
__attribute__((weak)) int PMPI_Finalize(void);
__attribute__((weak)) int PMPI_Barrier(uintptr_t communicator);
__attribute__((weak)) int PMPI_Bcast(void *buffer, int count, uintptr_t type, int root, uintptr_t communicator);

/* With a call of its own, by which such tools tell waiting from transfer. */
int MPI_Bcast(void *buffer, int count, uintptr_t type, int root, uintptr_t communicator)
{
    PMPI_Barrier(communicator);
    int status = PMPI_Bcast(buffer, count, type, root, communicator);
    puts("tool: bcast");
    return status;
}

int MPI_Init(int *argc, char ***argv)
{
    puts("tool: init");
    return PMPI_Init(argc, argv);
}

int MPI_Finalize(void)
{
    puts("tool: finalize");
    return PMPI_Finalize();
}
