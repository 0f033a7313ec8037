/* Sums a vector over two GPUs with RCCL, whose two kernels wait for each other, and checks what comes back. */
#include <rccl/rccl.h>
#include <stdio.h>
#include <stdlib.h>

enum { GPUS = 2, COUNT = 1024, ROUNDS = 3 };

static void check(int status, const char *what)
{
    if (status == 0)
        return;
    fprintf(stderr, "cannot %s: error %d\n", what, status);
    exit(2);
}

int main(void)
{
    static int values[COUNT];
    ncclComm_t ranks[GPUS];
    hipStream_t streams[GPUS];
    void *vectors[GPUS];
    check(ncclCommInitAll(ranks, GPUS, NULL), "join the GPUs");
    for (int gpu = 0; gpu < GPUS; gpu++) {
        for (int i = 0; i < COUNT; i++)
            values[i] = (gpu + 1) * i;
        check(hipSetDevice(gpu), "choose a GPU");
        check(hipStreamCreate(&streams[gpu]), "make a stream");
        check(hipMalloc(&vectors[gpu], sizeof values), "allocate");
        check(hipMemcpy(vectors[gpu], values, sizeof values, hipMemcpyHostToDevice), "copy to a GPU");
    }

    for (int round = 0; round < ROUNDS; round++) {
        check(ncclGroupStart(), "begin a group");
        for (int gpu = 0; gpu < GPUS; gpu++)
            check(ncclAllReduce(vectors[gpu], vectors[gpu], COUNT, ncclInt, ncclSum, ranks[gpu], streams[gpu]), "sum");
        check(ncclGroupEnd(), "end a group");
    }

    int wrong = 0;
    for (int gpu = 0; gpu < GPUS; gpu++) {
        check(hipStreamSynchronize(streams[gpu]), "wait");
        check(hipMemcpy(values, vectors[gpu], sizeof values, hipMemcpyDeviceToHost), "copy from a GPU");
        /* The first round makes i + 2i, and each further one doubles that. */
        for (int i = 0; i < COUNT; i++)
            wrong += values[i] != 3 * i << (ROUNDS - 1);
    }
    for (int gpu = 0; gpu < GPUS; gpu++)
        check(ncclCommDestroy(ranks[gpu]), "part the GPUs");
    printf("%d of %d elements are wrong\n", wrong, GPUS * COUNT);
    return wrong != 0;
}
